"""How `jurat harvest` marks its cases, and which of them are a random sample of the traffic."""

from __future__ import annotations

import re
from collections.abc import Iterable

from jurat.errors import InputError
from jurat.formats.cells import NO_VALUE, readings, word
from jurat.records import Case

RANDOM = "random"
FAILURE = "failure"
"""The two slices of a harvest. A case is in both if it was drawn at random and also went wrong."""
WEIGHT = "weight"
"""The column that says how many of the requests that were drawn at random a case stands for."""
ID_PREFIX = "log-"

_ID = re.compile(rf"{ID_PREFIX}[0-9a-f]{{12}}\b")


def has_harvested_id(ids: Iterable[str]) -> bool:
    return any(map(_ID.match, ids))


def is_harvested(case: Case) -> bool:
    return bool(_ID.match(case.id) or {RANDOM, FAILURE} & {*case.slices})


def stated_weight(case: Case) -> float | None:
    if (stated := word(case.columns.get(WEIGHT))) in NO_VALUE:
        return None
    numbers = readings(stated, (0.0, 1.0))
    if len(numbers) != 1 or min(numbers) < 0:
        raise InputError(
            f"Case {case.id!r} has the {WEIGHT} {stated[:40]!r}. Write a number, such as 0 or 3."
        )
    return min(numbers)


def drawn_weight(case: Case) -> float:
    """Of a case among harvested ones, how many randomly drawn requests it stands for. It may be none."""
    stated = stated_weight(case) if is_harvested(case) else None
    return float(RANDOM in case.slices) if stated is None else stated
