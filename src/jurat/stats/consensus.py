"""One value from several raters."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from statistics import fmean


def consensus(values: Sequence[float], *, graded: bool) -> float | None:
    """The mean of grades, or else the value that more than half gave. `None` where there is none."""
    if not values:
        return None
    if graded:
        return fmean(values)
    value, count = Counter(values).most_common(1)[0]
    return value if 2 * count > len(values) else None
