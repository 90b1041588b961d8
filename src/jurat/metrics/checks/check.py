"""What all checks share. A new check is a subclass with one method, and a line in `registry.TYPES`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from jurat.metrics.base import Metric, Subject, Unmeasured
from jurat.metrics.fields import FieldConfig, NotFound
from jurat.models.request import Model
from jurat.records import Case, MetricInfo, Reply, Score


class Check(FieldConfig):
    """A pass/fail metric that asks no model."""

    def expected(self, case: Case) -> Any:
        """What this case's output is held to. `None` where the case has nothing to compare against."""
        return True

    def failure(self, reply: Reply, expected: Any) -> str | None:
        """Why the output fails, or `None` when it passes."""
        raise NotImplementedError

    def build(self, name: str) -> Metric:
        async def score(subject: Subject, ask: Model) -> Sequence[Score]:
            expected = self.expected(subject.case)
            if expected is None:
                return ()
            try:
                reason = self.failure(subject.reply, expected)
            except NotFound as absence:
                reason = str(absence)
            except Unmeasured as error:
                return (subject.score(name, None, str(error), missing=error.cause),)
            return (subject.score(name, 0.0 if reason else 1.0, reason or ""),)

        info = MetricInfo(name, signature=self.signature())
        return Metric(info, score, applies=lambda case: self.expected(case) is not None)
