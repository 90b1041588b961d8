"""Inspect's epoch reducers, which turn the scores of a sample's epochs into one."""

from __future__ import annotations

import math
import re
import statistics
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from jurat.formats.cells import NOT_APPLICABLE
from jurat.formats.rows import Row
from jurat.formats.tools.log import ToolLog
from jurat.text import listing

Reduced = Mapping[tuple[str, str, str], Any]
"""The values that Inspect itself computed, by reducer, score and sample id."""
Reducer = Callable[[Sequence[float]], float | None]


def reduce_epochs(log: ToolLog, path: Path, reducers: Sequence[str], stored: Reduced) -> None:
    """Put each reduced score in the row of its sample's first epoch.

    The mean needs nothing done, since epochs are repeats. A score's own name goes to the mean if the task
    has it, and else to the first reducer. The others are named as `match/max` is.
    """
    others = [name for name in dict.fromkeys(reducers) if name != "mean"]
    if not others:
        return
    samples: dict[str, list[Row]] = {}
    for row in sorted(log.rows, key=lambda row: row.cells["repeat"]):
        samples.setdefault(row.text("id"), []).append(row)
    for rows in (rows for case, rows in samples.items() if case in log.errors):
        # Epochs are alike, so one with an output may come first. A score on a blank output is not trusted.
        numbers = [row.cells["repeat"] for row in rows]
        for number, row in zip(numbers, sorted(rows, key=lambda row: not row.text("output")), strict=True):
            row.cells["repeat"] = number
    for score in list(log.scores):
        epochs = {case: [row.cells[score] for row in rows] for case, rows in samples.items()}
        for reducer in others:
            name = f"{score}/{reducer}"
            if reducer == others[0] and "mean" not in reducers:
                name, log.reducers[score] = score, reducer
                for row in log.rows:
                    row.cells[f"{score}/mean"] = row.cells[score]
            else:
                log.scores.append(name)
            values = _reduced(reducer, epochs, {case: stored.get((reducer, score, case)) for case in epochs})
            for case, rows in samples.items():
                first, *rest = sorted(rows, key=lambda row: row.cells["repeat"])
                reason = log.errors.get(case, "") if values[case] is None else ""
                shown = ", ".join("missing" if value is None else str(value) for value in epochs[case])
                first.cells[name] = values[case]
                first.cells[f"{name}_reason"] = f"{reducer} of the epochs {shown}. {reason}".strip()
                for row in rest:
                    row.cells[name] = NOT_APPLICABLE
    log.warnings.append(
        f"{path}: each sample's epochs are reduced as in Inspect, by {listing(reducers, 20)}."
    )


def _reduced(reducer: str, epochs: Mapping[str, Sequence[Any]], stored: Mapping[str, Any]) -> dict[str, Any]:
    """Inspect's own value where every epoch has a score, which covers a user's reducers too.

    Inspect reduces whatever epochs are left, so that a lost one lowers a `max`. Here such a sample has a
    score only if the lost epochs could not have changed it.
    """
    numbers = [value for values in epochs.values() for value in values if isinstance(value, int | float)]
    ends, function = (min([0, *numbers]), max([1, *numbers])), _built_in(reducer)

    def computed(values: Sequence[Any]) -> float | None:
        if function is None or not all(isinstance(value, int | float | None) for value in values):
            return None
        low, high = (function([end if value is None else value for value in values]) for end in ends)
        return low if low == high else None

    own = {case: computed(values) for case, values in epochs.items()}
    theirs = {case: value for case, value in stored.items() if value is not None and None not in epochs[case]}
    # A reducer's threshold is not in the log, and shows only in the values that it gave.
    both = [(own[case], value) for case, value in theirs.items() if isinstance(value, int | float)]
    if any(mine is not None and abs(mine - value) > 1e-9 for mine, value in both):
        own = dict.fromkeys(own)
    return own | theirs


def _built_in(name: str) -> Reducer | None:
    simple: dict[str, Reducer] = {
        "median": statistics.median,
        "mode": statistics.mode,
        "max": max,
        "min": min,
    }
    named = re.fullmatch(r"(at_least|pass_at|pass_k)_([0-9]{1,6})", name)
    if not named:
        return {**simple, "majority": _majority}.get(name)
    kind, k = named[1], int(named[2])

    def of_passes(values: Sequence[float]) -> float | None:
        n, passes = len(values), sum(value >= 1 for value in values)
        if kind == "at_least" or n < k:
            return None if n < k else int(passes >= k)
        if kind == "pass_k":
            return math.comb(passes, k) / math.comb(n, k)
        return 1 - math.comb(n - passes, k) / math.comb(n, k)

    return of_passes


def _majority(values: Sequence[float]) -> float | None:
    most = statistics.mode(values)
    return most if 2 * values.count(most) > len(values) else None
