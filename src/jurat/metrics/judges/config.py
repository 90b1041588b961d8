"""The base of every type of judge: the keys that they all take, and the methods that each implements."""

from __future__ import annotations

import builtins
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, ValidationInfo, model_validator

from jurat.metrics.base import Metric, MetricConfig, Reading, Subject
from jurat.metrics.judges.asking import JudgePrompt
from jurat.metrics.judges.judging import Judging
from jurat.metrics.judges.panel import panel_warnings, rater_names
from jurat.metrics.judges.per_case import filled_from, is_filled_from, names_in, why_not_filled
from jurat.metrics.judges.prompting import prompt, tagged, trajectory_sections
from jurat.metrics.judges.replies import READING_VERSION
from jurat.models.config import ModelConfig
from jurat.records import Case, MetricInfo, Reply, digest
from jurat.trajectories import every_passage, without_steps


def as_model_section(value: Any) -> Any:
    if isinstance(value, str):
        return {"model": value}
    return {"python": value} if callable(value) else value


ModelEntry = Annotated[ModelConfig, BeforeValidator(as_model_section)]
"""A model's section, or for short its name or a function."""


class JudgedConfig(MetricConfig, ModelConfig):
    """A metric that asks a model, or a panel of them."""

    panel: tuple[ModelEntry, ...] = ()
    """Several judges in place of `model`, each a model's name or a section. The median vote counts."""
    rounds: Annotated[int, Field(ge=1, le=5)] = 1
    """With 2 or more, the judge reviews its own verdict. The last round counts, and all are kept."""
    review: Literal["all", "disputed"] = "all"
    """Which cases get more `rounds`. Disputed: a panel splits, the orders disagree or the judge is unsure."""
    property: str = ""
    """What labels are bound to. By default, the metric's name."""
    trajectory: bool | None = None
    """With `false`, the judge is not shown an agent's tool calls and their results, which saves tokens."""
    READS_CONTEXT: ClassVar[bool] = True

    _judges: tuple[ModelConfig, ...] = PrivateAttr(())
    _as_written: bool = PrivateAttr(False)
    """The wording has braces that name nothing in the cases."""
    _unfilled: tuple[str, ...] = PrivateAttr(())
    """Why, for each text that keeps its braces."""

    @model_validator(mode="after")
    def _check_source(self, info: ValidationInfo) -> Self:
        """Replaces the validator of this name in `ModelConfig`, since a panel has no model of its own."""
        own = {
            name: getattr(self, name) for name in ModelConfig.model_fields if name in self.model_fields_set
        }
        if self.panel and own:
            raise ValueError(f"with a panel, give {next(iter(own))} under each of its judges")
        if len(self.panel) == 1:
            raise ValueError("a panel needs at least two judges; for one, use model")
        if len({member.signature for member in self.panel}) < len(self.panel):
            raise ValueError("the panel has the same judge twice, which would only repeat its vote")
        if not (self.panel or self.model or self.python):
            raise ValueError("a judge needs a model, such as openai/gpt-5-mini; or python, or a panel")
        if self.review == "disputed" and self.rounds == 1:
            raise ValueError("review needs rounds: 2 or more")
        if not self._judges:
            # A plain ModelConfig keeps the criterion or rubric out of every request.
            self._judges = self.panel or (ModelConfig.model_validate(own, context=info.context),)
        return self

    @builtins.property
    def needs_steps(self) -> bool:
        return bool(self.trajectory)

    def _wording(self) -> str:
        """What the judge is to judge by, before it is filled from a case."""
        raise NotImplementedError

    def _written(self) -> dict[str, str]:
        """By its key, each text that can be filled from a case, as the user wrote it."""
        raise NotImplementedError

    def for_cases(self, cases: Sequence[Case]) -> Self:
        reasons = tuple(filter(None, (why_not_filled(v, key, cases) for key, v in self._written().items())))
        as_written = bool(names_in(self._wording())) and not is_filled_from(self._wording(), cases)
        if not (reasons or as_written):
            return self
        copy = self.model_copy()
        copy._as_written, copy._unfilled = as_written, reasons
        return copy

    def _is_per_case(self) -> bool:
        return bool(names_in(self._wording())) and not self._as_written

    def _for_case(self, text: str, case: Case) -> str:
        """The wording, or a portion of it, as the judge reads it for a case that it `applies` to."""
        return (filled_from(text, case) or text) if self._is_per_case() else text

    def applies(self, case: Case) -> bool:
        return not self._is_per_case() or filled_from(self._wording(), case) is not None

    def shown(self, reply: Reply) -> Reply:
        """As much of an output as the judge may see."""
        return without_steps(reply) if self.trajectory is False else reply

    def _whole(self, case: Case, reply: Reply) -> Reply:
        """A judge needs what the user said too."""
        reply = self.shown(reply)
        if not reply.has_trajectory:
            return reply
        text = tagged(trajectory_sections(reply))
        return replace(reply, text=text, context=every_passage(case, reply), messages=(), tool_calls=())

    def prompts(self, subject: Subject) -> Sequence[JudgePrompt]:
        """What each judge is asked about an output, one call for each."""
        raise NotImplementedError

    def combine(self, readings: Sequence[Reading]) -> Reading:
        """One judge's result from its reading for each prompt. Its parts are there even if it is missing."""
        raise NotImplementedError

    def _build(self, name: str) -> Metric:
        info, judges = self.describe(name), self._judges
        scorer = Judging(self, info, dict(zip(rater_names(judges), judges, strict=True)))
        heavy = any(judge.heavy for judge in judges)
        warnings = (*panel_warnings(info, judges), *(f'The metric "{name}": {why}' for why in self._unfilled))
        return Metric(info, scorer, self.applies, judges, warnings, heavy)

    def _asked(self) -> Mapping[str, Any]:
        """For the signature: all that decides the prompts and how their replies are read."""
        raise NotImplementedError

    def _signed(self, info: MetricInfo) -> MetricInfo:
        """`info` and its dimensions as judged, with the signature and what their labels are bound to."""
        judges = [judge.signature for judge in self._judges]
        review = (self.rounds, self.review, prompt("review")) if self.rounds > 1 else None
        # These keys count only when they are set, so that the signatures of other judges stay as they are.
        seen = [self.apply_to] * (self.apply_to != "last") + ["no steps"] * (self.trajectory is False)
        seen += ["per case"] * self._is_per_case()
        signature = digest(judges, self._asked(), review, prompt("ask_again"), READING_VERSION, *seen)[:16]
        labelled_as = self.property or info.name
        parts = tuple(
            replace(part, signature=signature, judged=True, property=f"{labelled_as}.{part.name}")
            for part in info.dimensions
        )
        return replace(info, signature=signature, judged=True, property=self.property, dimensions=parts)

    def _close_call(self) -> tuple[str, dict[str, Any]]:
        """A sentence for a built-in prompt and a key for its schema, with which a judge says it is unsure."""
        if self.review == "all":
            return "", {}
        return prompt("close_call"), {"close_call": {"type": "boolean"}}
