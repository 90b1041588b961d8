"""A labelled output with its texts, and many of them as a score table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import AfterValidator, ConfigDict, Field

from jurat.documents import reply_from, sparse
from jurat.labels.calibration.results import Mark
from jurat.labels.question import is_allowed
from jurat.records import Case, MetricInfo, Reply, digest
from jurat.scores import Labels, SamplingDesign, ScoreColumn, ScoreTable, with_dimensions
from jurat.store.labels import ContentKey

_CheckedReply: TypeAlias = Annotated[Reply, AfterValidator(lambda reply: reply_from(sparse(reply)))]
"""A reply's own types let any passages and messages through, and those of a file may be damaged."""


def is_held_back(case_digest: str) -> bool:
    """Half of all cases, by content alone. It must never change, or labels that tuned a judge would count."""
    return int(digest("held back", case_digest), 16) % 2 == 0


@dataclass(frozen=True)
class LabelledOutput:
    """An output or pair with its labels and its texts, so that it can be judged again without a store.

    Its fields, in this order, are those of a label in the frozen file.
    """

    __pydantic_config__ = ConfigDict(allow_inf_nan=False)

    property: str
    scale: tuple[float, float]
    system: str
    label: float | None
    """`None` while the raters are evenly split."""
    raters: Mapping[str, float]
    by_model: bool
    weight: Annotated[float, Field(gt=0)] | None
    """How many outputs it stands for. `None` when it was hand-picked."""
    case: Case
    output: _CheckedReply
    opponent: str = ""
    opponent_output: _CheckedReply | None = None
    system_models: tuple[str, ...] = ()
    note: str = ""
    mark: Mark | None = None
    top_up: int = 0
    """Which top-up of its draw added it. 0 for the first draw."""
    parts: Mapping[str, float] = field(default_factory=dict)
    """Of a rubric, what the raters agree on for each dimension and for the hard fail."""

    @cached_property
    def id(self) -> str:
        opponent = self.opponent_output and self.opponent_output.digest
        return digest(self.property, self.scale, self.case.digest, self.output.digest, opponent)[:10]

    @cached_property
    def key(self) -> ContentKey:
        opponent = self.opponent_output.digest if self.opponent_output else ""
        return ContentKey(self.case.digest, self.output.digest, opponent)

    @cached_property
    def held_back(self) -> bool:
        return is_held_back(self.case.digest)


def score_table(
    info: MetricInfo,
    outputs: Sequence[LabelledOutput],
    scores: Sequence[float | None],
    part_scores: Sequence[Mapping[str, float | None]],
) -> ScoreTable:
    """Each output is a case of the table, with the judge's score. Those of one case or group are a group.

    A pair counts for the system from whose side it was labelled, so the table names no opponents.
    `part_scores` has the judge's scores of each output on a rubric's dimensions, which become metrics too.
    """
    systems, rows = sorted({output.system for output in outputs}), np.arange(len(outputs))
    system = np.array([systems.index(output.system) for output in outputs], dtype=np.int64)

    def column(values: Sequence[float | None]) -> ScoreColumn:
        return ScoreColumn(systems, system, rows, np.zeros_like(rows), np.array(values, dtype=np.float64))

    raters = sorted({rater for output in outputs for rater in output.raters})
    labels = Labels(
        settled=column([output.label for output in outputs]),
        raters={rater: column([output.raters.get(rater) for output in outputs]) for rater in raters},
        design=SamplingDesign(weights=np.array([output.weight for output in outputs], dtype=np.float64)),
        by_model=any(output.by_model for output in outputs),
    )
    columns, labelled = {info.name: column(scores)}, {info.name: labels}
    for part in info.dimensions:
        name, given = f"{info.name}.{part.name}", [output.parts.get(part.name) for output in outputs]
        # A level that the dimension lacks shows that the labels are from before an edit of its scale.
        if (levels := {v for v in given if v is not None}) and all(is_allowed(part, v) for v in levels):
            columns[name] = column([each.get(part.name) for each in part_scores])
            labelled[name] = replace(labels, settled=column(given), raters={})
    slices = sorted({name for output in outputs for name in output.case.slices})
    groups = [f"group {o.case.group}" if o.case.group else o.case.digest for o in outputs]
    return ScoreTable(
        case_ids=[output.id for output in outputs],
        systems=systems,
        metrics={name: each for name, each in with_dimensions([info]).items() if name in columns},
        scores=columns,
        slices={name: np.flatnonzero([name in output.case.slices for output in outputs]) for name in slices},
        groups=np.unique(groups, return_inverse=True)[1],
        labels=labelled,
    )


def system_models(systems: Mapping[str, Mapping[str, Any]], names: Iterable[str]) -> tuple[str, ...]:
    """The models behind these systems. Nothing is known of the model inside the user's own code."""
    return tuple(sorted({model for name in names if (model := systems.get(name, {}).get("model"))}))
