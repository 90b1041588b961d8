"""What a metric is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

from jurat.errors import InputError
from jurat.metrics.turns import as_one_reply, on_every_reply
from jurat.models.config import ModelConfig
from jurat.models.request import Model
from jurat.records import Case, MetricInfo, MissingCause, Reduce, Reply, Score
from jurat.settings.base import Settings
from jurat.trajectories import as_answered, each_turn

ASKED_FOR = "asked_for"
"""The detail of a passing score whose check asks for this very reply, although it may hold no answer."""
UNREAD_TOOL_CALLS = "unread_tool_calls"
"""The detail of a passing score whose check looked for something forbidden, but not in the tool calls."""
HOW_TO_REPORT_STEPS = (
    "Return them as a Reply's `messages`, name them under the system's `fields`, or collect them with "
    "`otel: true`. An empty list says that there were none."
)
FOUND = "relevant_found"
"""The detail of a retrieval score that lists the relevant passages retrieved, by their place in the case."""
FOR_RATERS = {
    "every": "This must hold for every reply in the conversation.",
    "whole": "Judge the conversation as a whole.",
}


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
    applies_to_output: Callable[[Case, Reply], bool] | None = None
    """For a metric that can take what a case lacks, such as its context, from the output."""

    def scores(self, case: Case, reply: Reply) -> bool:
        """Whether it applies, once this output's passages and trajectory are taken into account."""
        if self.applies(case):
            return True
        return bool(self.applies_to_output and self.applies_to_output(case, reply))

    @property
    def families(self) -> set[str]:
        """The model families of its judges, where they are known."""
        return {model.family for model in self.models if model.family}


class MetricConfig(Settings):
    """One entry under `metrics`. Each `type` has a subclass."""

    type: str
    """Which metric this is."""
    reduce: Reduce = "mean"
    """What the gate makes of a case's repeats: their mean, whether `all` pass (pass^k), or `any` (pass@k)."""
    apply_to: Literal["last", "every", "whole"] = "last"
    """In a conversation, score the last reply, every reply, or the whole as one text."""
    SCORES_WITHOUT_CONTEXT: ClassVar[bool] = False
    """It reads the context, and still scores an output that has none."""
    VARIES: ClassVar[bool] = False
    """It reads something of a call that differs each time, even where the output does not."""
    READS_STEPS: ClassVar[bool] = False
    """It is about an output's passages or steps, and has nothing to score without them."""
    READS_CONTEXT: ClassVar[bool] = False
    """It sees the case as it was answered, with what was retrieved in place of its context."""

    @property
    def needs_steps(self) -> bool:
        """Whether a system's spans are worth collecting for it."""
        return self.READS_STEPS

    @property
    def varies(self) -> bool:
        """`VARIES`, for a type in which that depends on the keys."""
        return self.VARIES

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
        """The metric, with the keys that every type has put into effect."""
        metric = self._build(name)
        if self.READS_CONTEXT:
            metric = replace(metric, applies_to_output=self._applies_to_output)
        if self.reduce == "mean" and self.apply_to == "last":
            return metric
        info = replace(metric.info, reduce=self.reduce)
        if self.reduce != "mean" and (info.kind != "pass_fail" or info.lower_is_better):
            raise InputError(f"`reduce: {self.reduce}` counts passes, and {name!r} is no pass/fail metric.")
        if self.apply_to == "every" and info.kind == "pairwise":
            raise InputError("Two conversations cannot be compared reply by reply. Use `apply_to: whole`.")
        if info.criterion and self.apply_to != "last":
            info = replace(info, criterion=f"{info.criterion}\n\n{FOR_RATERS[self.apply_to]}")
        scorer = {"every": on_every_reply(metric.score, info), "whole": self._on_the_whole(metric)}
        return replace(metric, info=info, score=scorer.get(self.apply_to, metric.score))

    def _build(self, name: str) -> Metric:
        raise NotImplementedError

    def _whole(self, case: Case, reply: Reply) -> Reply:
        """A conversation as the one reply that `apply_to: whole` scores."""
        return as_one_reply(case, reply)

    def _on_the_whole(self, metric: Metric) -> Callable[[Subject, Model], Awaitable[Sequence[Score]]]:
        def score(subject: Subject, ask: Model) -> Awaitable[Sequence[Score]]:
            own, other = (r and self._whole(subject.case, r) for r in (subject.reply, subject.opponent_reply))
            assert own
            return metric.score(replace(subject, reply=own, opponent_reply=other), ask)

        return score

    def _applies_to_output(self, case: Case, reply: Reply) -> bool:
        if reply.context is None and not reply.messages:
            return False
        turns = [(case, reply)] if self.apply_to == "last" else each_turn(case, reply)
        return any(self.applies(as_answered(*turn)) for turn in turns)
