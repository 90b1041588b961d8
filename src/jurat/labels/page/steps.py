"""The order in which the page shows a rater's items, second looks and disputes."""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from jurat.labels.assignment import Assignment
from jurat.records import digest
from jurat.store.labels import ContentKey, LabelRole

_RECHECK_EVERY = 30
_RECHECK_GAP = 15
"""An output comes back no sooner than this, so that it is judged again and not remembered."""


@dataclass(frozen=True)
class SessionStep:
    """One screen of the page: an item to label, to look at again, or to settle."""

    key: ContentKey
    role: LabelRole
    early: bool = False
    """It is a dispute that is settled straight after the common round."""


def labelling_steps(assignment: Assignment) -> Iterator[SessionStep]:
    """The common round and its disputes, the rest with a few second looks, then the remaining disputes.

    A top-up only adds to the end, so earlier steps keep their places.
    """
    batch, rater, common = assignment.batch, assignment.rater, len(assignment.common_round)
    rng = random.Random(digest(batch.draw.seed, rater.name))
    seen: list[ContentKey] = []
    rechecked: list[ContentKey] = []
    for _, keys in groupby(assignment.dealt, key=batch.items.get):
        for key in keys:
            seen.append(key)
            yield SessionStep(key, "label")
        if len(seen) == common < len(assignment.dealt):
            yield from (SessionStep(key, "settled", early=True) for key in seen)
        due = len(seen) >= _RECHECK_EVERY * (len(rechecked) + 1) and not rater.by_model
        # The common round was talked over, so a change of mind there is no drift.
        if due and (earlier := [key for key in seen[common:-_RECHECK_GAP] if key not in rechecked]):
            rechecked.append(rng.choice(earlier))
            yield SessionStep(rechecked[-1], "recheck")
    yield from (SessionStep(key, "settled") for key in seen)


def settling_steps(assignment: Assignment) -> Iterator[SessionStep]:
    """A step for each item of any share, which is shown only while the raters disagree on it."""
    return (SessionStep(key, "settled") for key in assignment.batch.items)
