"""`type: judge`: one output against one criterion."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Self

from pydantic import model_validator

from jurat.metrics.base import Reading, Subject
from jurat.metrics.judges.asking import JudgePrompt
from jurat.metrics.judges.criterion import CriterionConfig
from jurat.metrics.judges.prompting import shipped
from jurat.metrics.judges.replies import LabelReader
from jurat.records import Case, Kind, MetricInfo
from jurat.settings.base import Fraction


class JudgeConfig(CriterionConfig):
    """A model decides whether each output meets one criterion."""

    type: str = "judge"
    scale: tuple[float, float] | None = None
    """The lowest and highest score, where your own prompt asks for a number. The metric is then graded."""
    threshold: Fraction = 0.5
    """With `scoring: probabilities`, the share that the word for a pass must reach."""

    OUTPUTS = ("output",)
    READER = LabelReader("verdict", {"PASS": 1.0, "FAIL": 0.0})
    DEFAULT_CHOICES = ("Yes", "No")
    VALUES = (1.0, 0.0)
    USUAL_WORDS = {
        "pass": 1,
        "fail": 0,
        "yes": 1,
        "no": 0,
        "true": 1,
        "false": 0,
        "correct": 1,
        "incorrect": 0,
    }

    @model_validator(mode="after")
    def _check_judge(self) -> Self:
        if self.scoring == "text" and not (self.criterion.strip() or self.prompt or self.prompt_file):
            raise ValueError("a judge needs a criterion: one sentence that a good output makes true")
        if self.scale and (not self.pattern or self.choices):
            raise ValueError("scale needs your own prompt and a pattern for its number; or use type: rubric")
        if self.scale and self.scale[0] >= self.scale[1]:
            raise ValueError("write the scale from low to high, such as [1, 10]")
        if "threshold" in self.model_fields_set and self.scoring == "text":
            raise ValueError("threshold needs scoring: probabilities")
        self._check_preset("graded" if self.scale else "pass_fail")
        return self

    def describe(self, name: str) -> MetricInfo:
        criterion = self._for_raters() or self._own_prompt or shipped("criteria/correctness.txt").strip()
        kind: Kind = "graded" if self.scale else "pass_fail"
        return self._signed(MetricInfo(name, kind, self.scale or (0.0, 1.0), criterion=criterion))

    def applies(self, case: Case) -> bool:
        return bool(case.references) if self._by_entailment else super().applies(case)

    def prompts(self, subject: Subject) -> Sequence[JudgePrompt]:
        case, replies = subject.case, [subject.reply]
        if self._by_entailment:
            return [self._prompt_about(case, replies, reference=each) for each in case.references]
        return [self._prompt_about(case, replies)]

    def combine(self, readings: Sequence[Reading]) -> Reading:
        # Matching any one reference is enough, so a failure needs an answer on all of them.
        return max(
            readings, key=lambda r: (0.5 if r.value is None else r.value, r.details.get("probability", 0))
        )

    @cached_property
    def _by_entailment(self) -> bool:
        """Whether the model is asked, for each reference in turn, if the output entails it."""
        shipped_by_word = self.scoring == "probabilities" and self._own_prompt is None
        return shipped_by_word and self.criterion in ("", "correctness")

    def _built_in_prompt(self) -> str:
        if self._by_entailment:
            return "entails"
        return "pass_fail" if self.scoring == "text" else "pass_fail_word"

    def _scale(self) -> tuple[float, float] | None:
        return self.scale

    def _threshold(self) -> float | None:
        return None if self.scoring == "text" else self.threshold
