"""Cases sorted by one column, or by the causes that were found. Nothing here is tested for significance."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from jurat.errors import InputError, unknown
from jurat.formats.rows import fold
from jurat.gate.causes.explain import heading
from jurat.gate.causes.traits import DERIVED, EMPTY, ERROR, FAILURE_REASON, Traits
from jurat.gate.results import Cause
from jurat.scores import Floats

BY_CAUSE = "cause"
_MOST_NUMBERS = 10
"""A column with more distinct numbers than this is cut into quarters."""


@dataclass(frozen=True)
class CaseGroup:
    """The listed cases that have one value. A case with several values is in several groups."""

    value: str | None
    """`None` holds the cases that have none."""
    cases: tuple[str, ...]
    of: int | None
    """How many cases have the value, listed or not. It is `None` for the cases that no cause covers."""


def by_column(
    traits: Traits, column: str, case_ids: Sequence[str], listed: Sequence[str], among: Collection[str]
) -> list[CaseGroup]:
    """The groups with the most `listed` cases first. `among` holds the cases that could have been listed."""
    members: dict[str, set[str]] = {}
    for value, own in _values(traits, column):
        members.setdefault(value, set()).update(case_ids[i] for i in own)
    return _groups(members, listed, {*among, *listed})


def by_cause(causes: Sequence[Cause], listed: Sequence[str]) -> list[CaseGroup]:
    """The strongest cause first."""
    groups = [CaseGroup(heading(own), tuple(filter(own.covers, listed)), own.of) for own in causes]
    rest = tuple(case for case in listed if not any(own.covers(case) for own in causes))
    return [group for group in [*groups, CaseGroup(None, rest, None)] if group.cases]


def _values(traits: Traits, asked: str) -> Iterator[tuple[str, list[int]]]:
    """A column of the user's own takes the place of a derived one of the same name."""
    own = dict.fromkeys(trait.column for trait in (*traits.cases, *traits.numbers) if not trait.derived)
    names = [(name, False) for name in own] + [(name, True) for name in DERIVED]
    column = next((name for name in names if fold(name[0]) == fold(asked)), None)
    if column is None:
        raise InputError(f"--by: {unknown('column', asked, [BY_CAUSE, *own, *DERIVED])}")
    numbers = next(
        (n for trait, n in traits.numbers.items() if (trait.column, trait.derived) == column), None
    )
    if numbers is not None:
        yield from _bands(numbers)
        return
    values = {t: cases for t, cases in traits.cases.items() if (t.column, t.derived) == column}
    if column in ((ERROR, True), (FAILURE_REASON, True)):
        yield from ((traits.worded(t).value, own) for t, own in values.items() if traits.is_kind_of_reason(t))
    else:
        yield from ((t.value, own) for t, own in values.items() if t.derived or t.value != EMPTY)


def _bands(numbers: Floats) -> Iterator[tuple[str, list[int]]]:
    edges = np.unique(given := numbers[~np.isnan(numbers)])
    if edges.size > _MOST_NUMBERS:
        edges = np.unique(np.quantile(given, [0.25, 0.5, 0.75, 1], method="lower"))
    for low, high in pairwise([-np.inf, *edges]):
        (cases,) = ((numbers > low) & (numbers <= high)).nonzero()
        ends = dict.fromkeys(f"{end:,.15g}" for end in (numbers[cases].min(), high))
        yield " to ".join(ends), cases.tolist()


def _groups(members: Mapping[str, set[str]], listed: Sequence[str], among: set[str]) -> list[CaseGroup]:
    place = {case: i for i, case in enumerate(listed)}

    def group(value: str | None, own: set[str]) -> CaseGroup:
        return CaseGroup(value, tuple(sorted(own & place.keys(), key=place.__getitem__)), len(own & among))

    groups = sorted(
        (group(*item) for item in members.items()), key=lambda own: (-len(own.cases), own.of or 0)
    )
    return [own for own in [*groups, group(None, among.difference(*members.values()))] if own.cases]
