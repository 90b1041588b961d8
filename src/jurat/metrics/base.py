"""What a metric is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

from jurat.models.config import ModelConfig
from jurat.models.request import Model
from jurat.records import Case, MetricInfo, MissingCause, Reply, Score
from jurat.settings.base import Settings

ASKED_FOR = "asked_for"
"""The detail of a passing score whose check asks for this very reply, although it may hold no answer."""
UNREAD_TOOL_CALLS = "unread_tool_calls"
"""The detail of a passing score whose check looked for something forbidden, but not in the tool calls."""


@dataclass(frozen=True, slots=True)
class Reading:
    """What a metric found in one output: a value with its reason, or the cause of there being none."""

    value: float | None
    reason: str = ""
    missing: MissingCause | None = None
    parts: Mapping[str, Reading] = field(default_factory=dict)
    """The metric's dimensions or, for a pair, its two orders."""
    details: Mapping[str, Any] = field(default_factory=dict)

    def with_details(self, **details: Any) -> Reading:
        return replace(self, details={**self.details, **details})


@dataclass(frozen=True, slots=True)
class Subject:
    """An output to score and, for a pairwise metric, the one that it is set against."""

    case: Case
    reply: Reply
    system: str = ""
    repeat: int = 0
    opponent: str = ""
    opponent_reply: Reply | None = None

    def scores(self, info: MetricInfo, reading: Reading, **where: Any) -> list[Score]:
        """A reading as records: the metric's own score, and then one for each part."""
        own = Score(
            self.case.id,
            self.system,
            info.name,
            reading.value,
            reading.reason,
            reading.missing,
            self.repeat,
            opponent=self.opponent,
            details=reading.details or None,
            **where,
        )
        scores = [own]
        for name, part in reading.parts.items():
            place = "order" if info.kind == "pairwise" else "dimension"
            scores += self.scores(info, part, **where, **{place: name})
        return scores

    def missing(self, info: MetricInfo, cause: MissingCause, reason: str) -> list[Score]:
        """A missing score and one for each dimension, so that a gate on one dimension sees the gap too."""
        gap = Reading(None, reason, cause)
        return self.scores(info, replace(gap, parts={part.name: gap for part in info.dimensions}))


class Unmeasured(Exception):
    """The metric could not tell, so its score is missing. The message is the score's reason."""

    def __init__(self, cause: MissingCause, reason: str) -> None:
        super().__init__(reason)
        self.cause = cause


@dataclass(frozen=True)
class Metric:
    """A way to score an output, with what the rest of Jurat must know about it."""

    info: MetricInfo
    score: Callable[[Subject, Model], Awaitable[Sequence[Score]]]
    """Scores one output, given an `ask` for cached model calls. No scores means that the metric does not
    apply to the case. A `CallFailed` that escapes becomes a missing score."""
    applies: Callable[[Case], bool] = lambda case: True
    """`MetricConfig.applies`. It is asked of every case before the first paid call."""
    models: tuple[ModelConfig, ...] = ()
    """The models that it asks."""
    warnings: tuple[str, ...] = ()
    heavy: bool = False
    """Scoring may take real CPU time, so it is worth sending to another machine."""
    loads_model: bool = False
    """It runs a model in its own process, of which one copy on each machine is enough."""

    @property
    def families(self) -> set[str]:
        """The model families of its judges, where they are known."""
        return {model.family for model in self.models if model.family}


class MetricConfig(Settings):
    """One entry under `metrics`. Each `type` has a subclass."""

    type: str
    """Which metric this is."""
    VARIES: ClassVar[bool] = False
    """It reads something of a call that differs each time, even where the output does not."""

    def for_cases(self, cases: Sequence[Case]) -> Self:
        """The config to build from, with whatever it must learn from all the cases, such as IDF weights."""
        return self

    def applies(self, case: Case) -> bool:
        """Whether the case has what the metric needs. Raises `InputError` for a case that is at fault."""
        return True

    def describe(self, name: str) -> MetricInfo:
        """The metric's kind, scale, dimensions and signature."""
        raise NotImplementedError

    def build(self, name: str) -> Metric:
        raise NotImplementedError
