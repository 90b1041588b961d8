"""What Undo can take back: the answers that one browser tab gave, while nothing has been built on them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from jurat.labels.batch import Answer
from jurat.labels.page.steps import SessionStep
from jurat.store.labels import GivenLabel


class AnsweredStep(NamedTuple):
    step: SessionStep
    answer: Answer
    label: GivenLabel | None
    """`None` for a dispute that was left for later, which saves nothing."""


@dataclass
class TabHistory:
    """The answers of one tab since it was opened, oldest first."""

    answered: list[AnsweredStep] = field(default_factory=list)
    reopened: AnsweredStep | None = None
    """The answer that was just undone. Its step is shown next, filled in as it was."""

    def add(self, answered: AnsweredStep) -> None:
        self.answered.append(answered)
        self.reopened = None

    def clear(self) -> None:
        self.answered, self.reopened = [], None

    def forget_own_labels(self) -> None:
        """Keep only the latest run of disputes.

        A rater who has seen the others' labels must not change their own: agreement would look too good.
        """
        own = [i for i, answered in enumerate(self.answered) if answered.step.role != "settled"]
        del self.answered[: max(own, default=-1) + 1]

    def undoable(self, labels: Sequence[GivenLabel]) -> AnsweredStep | None:
        """The last answer, unless its item has since been settled, or labelled again under the same name.

        `labels` are those that count for this metric, oldest first.
        """
        if not self.answered:
            return None
        last = self.answered[-1]
        on_item = [given for given in labels if last.step.key in (given.key, given.key.mirrored())]
        if last.label is None:
            return None if any(given.role == "settled" for given in on_item) else last
        rater = last.label.label.rater
        binding = [given.id for given in on_item if given.role == "settled" or given.label.rater == rater]
        return last if binding[-1:] == [last.label.id] else None
