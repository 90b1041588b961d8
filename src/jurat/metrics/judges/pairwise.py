"""`type: pairwise`: one output against another, in both orders."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from pydantic import model_validator

from jurat.metrics.base import Metric, Subject
from jurat.metrics.judges.asking import Question
from jurat.metrics.judges.criterion import Asker, CriterionConfig
from jurat.metrics.judges.judging import orders_disagree
from jurat.metrics.judges.prompting import reply_sections
from jurat.metrics.judges.replies import LabelReader, Reading
from jurat.records import Case, Reply

DEFAULT_CRITERION = "The output does what the input asks: correctly, completely, and with nothing misleading."

read_winner = LabelReader("winner", {"A": 1.0, "B": -1.0, "TIE": 0.0})


class PairwiseConfig(CriterionConfig):
    """A model picks the better of two outputs. A win counts only when both orders agree."""

    type: str = "pairwise"

    _OUTPUTS = ("output_a", "output_b")
    _VALUES = (1.0, -1.0, 0.0)
    _USUAL_WORDS = {"a": 1, "b": -1, "tie": 0}

    @model_validator(mode="after")
    def _check_pairwise(self) -> Self:
        self._check_preset("pairwise")
        return self

    def _criterion(self) -> str:
        return super()._criterion() or DEFAULT_CRITERION

    def build(self, name: str) -> Metric:
        built_in = "pairwise" if self.scoring == "text" else "pairwise_word"
        asker, asked = self._asker(built_in, read_winner, ("A", "B"))
        form = _BothOrders(asker)
        applies = self._applies(lambda case, reply: form.question(case, reply, reply))
        return self._metric(
            name, form, applies, asked, kind="pairwise", scale=(-1.0, 1.0), criterion=self._criterion()
        )


@dataclass(frozen=True)
class _BothOrders:
    asker: Asker

    def question(self, case: Case, first: Reply, second: Reply) -> Question:
        shown = [*reply_sections(first, "output_a"), *reply_sections(second, "output_b")]
        return self.asker.question(case, shown, output_a=first.text, output_b=second.text)

    def questions(self, subject: Subject, /) -> Sequence[Question]:
        own, other = subject.reply, subject.opponent_reply
        if other is None:
            raise ValueError("a pairwise judge needs the opponent's output")
        if (own.text, own.tool_calls) == (other.text, other.tool_calls):
            return []
        return [self.question(subject.case, own, other), self.question(subject.case, other, own)]

    def combine(self, readings: Sequence[Reading], /) -> Reading:
        """Every value, the single calls' too, is from the side of the subject's own output."""
        if not readings:
            tie = Reading(0.0, "The two outputs are identical.", details={"reasked": False})
            return replace(tie, parts={"ab": tie, "ba": tie}, details={**tie.details, "inconsistent": False})
        first, second = readings
        if second.value:
            second = replace(second, value=-second.value)
        parts = {"ab": first, "ba": second}
        inconsistent = orders_disagree(first, second)
        details = {"inconsistent": inconsistent, "reasked": any(r.details["reasked"] for r in readings)}
        for reading in readings:
            if reading.value is None:
                return Reading(None, reading.reason, reading.missing, parts, details)
        reason = f"Shown first, as A: {first.reason}\nShown second, as B: {second.reason}"
        if inconsistent:
            return Reading(0.0, f"A tie, because the two orders disagree.\n{reason}", None, parts, details)
        return Reading(first.value, reason, None, parts, details)
