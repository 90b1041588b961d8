"""What the reference metrics share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from jurat.metrics.base import Metric, Subject, Unmeasured
from jurat.metrics.fields import FieldConfig, NotFound
from jurat.models.request import Model
from jurat.records import Kind, MetricInfo, Score

PRECISION_AND_RECALL = ("precision", "recall")


@dataclass(frozen=True, slots=True)
class Measure:
    value: float
    reason: str = ""
    dimensions: Mapping[str, float] = field(default_factory=dict)
    details: Mapping[str, Any] | None = None


class ReferenceConfig(FieldConfig):
    """Scores an output from 0 to 1 against the references of its case. A case with none is skipped."""

    kind: ClassVar[Kind] = "graded"
    dimensions: ClassVar[tuple[str, ...]] = ()
    heavy: ClassVar[bool] = False

    def method(self) -> object:
        """What decides the scores beside the keys, such as the tokeniser. It goes into the signature."""
        raise NotImplementedError

    async def measure(self, text: str, references: Sequence[str]) -> Measure:
        raise NotImplementedError

    def build(self, name: str) -> Metric:
        async def score(subject: Subject, ask: Model) -> Sequence[Score]:
            if not subject.case.references:
                return ()
            try:
                text, absence = self.text_of(subject.reply), ""
            except NotFound as error:
                text, absence = "", str(error)
            try:
                found = await self.measure(text, subject.case.references)
            except Unmeasured as error:
                parts = ("", *self.dimensions)
                return [
                    subject.score(name, None, str(error), missing=error.cause, dimension=p) for p in parts
                ]
            return (
                subject.score(name, _bounded(found.value), absence or found.reason, details=found.details),
                *(subject.score(name, _bounded(v), dimension=part) for part, v in found.dimensions.items()),
            )

        signature = self.signature(self.method())
        parts = tuple(MetricInfo(part, "graded", signature=signature) for part in self.dimensions)
        info = MetricInfo(name, self.kind, signature=signature, dimensions=parts)
        return Metric(info, score, applies=lambda case: bool(case.references), heavy=self.heavy)


def _bounded(value: float) -> float:
    """Rounding leaves a perfect match a hair off 1, and a cosine below 0 means unrelated all the same."""
    return min(1.0, max(0.0, round(value, 12)))


def f_measure(precision: float, recall: float, beta: float = 1.0) -> Measure:
    weighted = beta**2 * precision + recall
    value = (1 + beta**2) * precision * recall / weighted if weighted > 0 else 0.0
    reason = f"Precision {precision:.2f}, recall {recall:.2f}."
    return Measure(value, reason, {"precision": precision, "recall": recall})
