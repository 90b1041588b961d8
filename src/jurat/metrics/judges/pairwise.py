"""`type: pairwise`: one output against another, in both orders, so that position bias cancels out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from pydantic import model_validator

from jurat.metrics.base import Reading, Subject
from jurat.metrics.judges.asking import JudgePrompt
from jurat.metrics.judges.criterion import CriterionConfig
from jurat.metrics.judges.judging import orders_disagree
from jurat.metrics.judges.replies import LabelReader
from jurat.records import MetricInfo

DEFAULT_CRITERION = "The output does what the input asks: correctly, completely, and with nothing misleading."


class PairwiseConfig(CriterionConfig):
    """A model picks the better of two outputs. A win counts only when both orders agree."""

    type: str = "pairwise"

    OUTPUTS = ("output_a", "output_b")
    READER = LabelReader("winner", {"A": 1.0, "B": -1.0, "TIE": 0.0})
    DEFAULT_CHOICES = ("A", "B")
    VALUES = (1.0, -1.0, 0.0)
    USUAL_WORDS = {"a": 1, "b": -1, "tie": 0}

    @model_validator(mode="after")
    def _check_pairwise(self) -> Self:
        self._check_preset("pairwise")
        return self

    def describe(self, name: str) -> MetricInfo:
        return self._signed(MetricInfo(name, "pairwise", (-1.0, 1.0), criterion=self._for_raters()))

    def prompts(self, subject: Subject) -> Sequence[JudgePrompt]:
        own, other = subject.reply, subject.opponent_reply
        if other is None:
            raise ValueError("a pairwise judge needs the opponent's output")
        if own.digest == other.digest:
            return []
        return [self._prompt_about(subject.case, order) for order in ((own, other), (other, own))]

    def combine(self, readings: Sequence[Reading]) -> Reading:
        """In the result and in both its parts, 1 means that the subject's own output is the better."""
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

    def _built_in_prompt(self) -> str:
        return "pairwise" if self.scoring == "text" else "pairwise_word"

    def _criterion(self) -> str:
        return super()._criterion() or DEFAULT_CRITERION
