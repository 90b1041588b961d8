"""One rater's labelling session. Its progress is kept in the store, so it resumes where it was left."""

from __future__ import annotations

import random
import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from jurat.labels import blind, question
from jurat.labels.batch import Answer, Batch, Rater
from jurat.records import digest
from jurat.store import labels
from jurat.store.labels import ContentKey, GivenLabel, LabelRole, Ratings, Subject

SHARED_ROUND = 10
"""Raters compare their labels after this many, before a difference of view spreads through the rest."""

_RECHECK_EVERY = 30
_RECHECK_GAP = 15
"""An output comes back no sooner than this, so that it is judged again and not remembered."""


@dataclass(frozen=True)
class SessionStep:
    """One screen of the page: an item to label, to look at again, or to settle."""

    key: ContentKey
    role: LabelRole
    early: bool = False
    """It is part of the shared round."""


class LabellingSession:
    """Hands out one step at a time, as the JSON that the page draws."""

    def __init__(
        self,
        batch: Batch,
        rater: Rater,
        *,
        settle: bool = False,
        columns: Sequence[str] = (),
        second_opinion: bool = True,
    ) -> None:
        """Without `second_opinion`, the rater is not shown what others have labelled."""
        self.batch, self._rater, self._columns = batch, rater, columns
        self._second_opinion = second_opinion
        disputes = (SessionStep(key, "settled") for key in batch.items)
        self._steps = list(disputes if settle else _plan(batch, rater))
        self._secret = secrets.token_hex()
        self._put_off: list[ContentKey] = []
        self._just_put_off = 0
        self._again: set[ContentKey] = set()

    def state(self, note: str = "") -> dict[str, Any]:
        info, ratings = self.batch.info, self.batch.ratings()
        waiting = self._waiting(ratings)
        total = sum(step.role != "settled" for step in self._steps)
        own = self.batch.progress().raters.get(self._rater.name) if not waiting else None
        return {
            "rater": self._rater.name,
            "by_model": self._rater.by_model,
            "criterion": question.criterion(info),
            "kind": info.kind,
            "scale": info.scale,
            "lower_is_better": info.lower_is_better,
            "adds_up": question.adds_up(info),
            "total": total,
            "done": total - sum(step.role != "settled" for step in waiting),
            "can_undo": bool(self._just_put_off or self._history()),
            "step": self._describe(waiting, ratings, note) if waiting else None,
            "summary": vars(own) if own and total else None,
        }

    def answer(self, handle: str, value: float | None, note: str) -> bool:
        """Save a label, or a skip for `None`. False when another tab has answered this step already."""
        with self.batch.book.writing():
            waiting = self._waiting(self.batch.ratings())
            step = next((step for step in waiting if self._handle(step) == handle), None)
            if step is None:
                return False
            if step.role == "settled" and value is None:
                self._put_off.append(step.key)
                self._just_put_off += 1
            else:
                self.batch.save(self._rater, {step.key: Answer(value, note)}, step.role)
                self._again.discard(step.key)
                self._just_put_off = 0
        return True

    def undo(self) -> str:
        """Take back the last answer, and return its note."""
        if self._just_put_off:
            self._just_put_off -= 1
            self._put_off.pop()
            return ""
        if not (history := self._history()):
            return ""
        last = history[-1]
        self.batch.book.undo(last)
        # A label that replaced a skip leaves the skip in force, which would hide the output.
        if last.key in self._skipped():
            self._again.add(last.key)
        return last.label.note

    def revisit(self) -> None:
        """Show the skipped outputs again."""
        self._again = self._skipped()

    def _skipped(self) -> set[ContentKey]:
        own = {key: rated.labels.get(self._rater.name) for key, rated in self.batch.ratings().items()}
        return {key for key, label in own.items() if label and label.value is None}

    def _history(self) -> list[GivenLabel]:
        """The labels that this rater could undo, oldest first."""
        own = Subject.of(self.batch.info), self._rater.name
        every = self.batch.book.labels()
        return [g for g in every if (g.subject, g.label.rater) == own and g.key in self.batch.items]

    def _waiting(self, ratings: Mapping[ContentKey, Ratings]) -> list[SessionStep]:
        def due(step: SessionStep, rated: Ratings) -> bool:
            if step.role == "settled":
                return rated.disputed() and step.key not in self._put_off
            own = rated.labels.get(self._rater.name)
            if own is None and rated.votes() and not self._second_opinion:
                return False
            if step.role == "recheck":
                return self._rater.name not in rated.rechecks and not (own and own.value is None)
            return own is None or step.key in self._again

        return [step for step in self._steps if due(step, ratings[step.key])]

    def _handle(self, step: SessionStep) -> str:
        return digest(self._secret, step.key, step.role)

    def _describe(
        self, waiting: Sequence[SessionStep], ratings: Mapping[ContentKey, Ratings], note: str
    ) -> dict[str, Any]:
        """The first waiting step. A second look is sent exactly as a first, so the rater cannot tell."""
        step = waiting[0]
        shown = blind.shown(self.batch, step.key, self._columns)
        described = {"handle": self._handle(step), "note": note, **shown}
        if step.role == "settled":
            in_round = [s for s in self._steps if s.role == "settled" and s.early == step.early]
            shared = [ratings[s.key].votes() for s in in_round if len(ratings[s.key].votes()) > 1]
            described["dispute"] = {
                "early": step.early,
                "shared": len(shared),
                "agreed": sum(labels.agree(self.batch.info, (v.value for v in votes)) for votes in shared),
                "left": sum(s.role == "settled" and s.early == step.early for s in waiting),
                "votes": [
                    {"rater": vote.rater, "value": vote.value, "note": vote.note}
                    for vote in ratings[step.key].votes()
                ],
            }
        return described


def _plan(batch: Batch, rater: Rater) -> Iterator[SessionStep]:
    """The shared round and its disputes, the rest with a few second looks, then the remaining disputes.

    A top-up only adds to the end, so earlier steps keep their places.
    """
    rng = random.Random(digest(batch.draw.seed, rater.name))
    seen: list[ContentKey] = []
    rechecked: list[ContentKey] = []
    shared = 0
    for _, keys in groupby(batch.items, key=batch.items.get):
        for key in keys:
            seen.append(key)
            yield SessionStep(key, "label")
        if not shared and len(seen) >= SHARED_ROUND:
            shared = len(seen)
            yield from (SessionStep(key, "settled", early=True) for key in seen)
        due = len(seen) >= _RECHECK_EVERY * (len(rechecked) + 1) and not rater.by_model
        # The shared round was talked over, so a change of mind there is no drift.
        if due and (earlier := [key for key in seen[shared:-_RECHECK_GAP] if key not in rechecked]):
            rechecked.append(rng.choice(earlier))
            yield SessionStep(rechecked[-1], "recheck")
    yield from (SessionStep(key, "settled") for key in seen[shared:])
