"""Applying a metric to every reply of a conversation, or to the conversation as a whole."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import TYPE_CHECKING

from jurat.models.request import Model
from jurat.records import Case, MetricInfo, Reply, Score
from jurat.trajectories import each_turn, every_passage

if TYPE_CHECKING:
    from jurat.metrics.base import Subject

_Scorer = Callable[["Subject", Model], Awaitable[Sequence[Score]]]


def on_every_reply(score: _Scorer, info: MetricInfo) -> _Scorer:
    """One failing reply fails the conversation. Grades are averaged."""
    parts = {"": info, **{part.name: part for part in info.dimensions}}

    async def score_every(subject: Subject, ask: Model) -> Sequence[Score]:
        by_part: dict[tuple[str, str], list[tuple[int, Score]]] = {}
        for number, (case, reply) in enumerate(each_turn(subject.case, subject.reply), 1):
            for found in await score(replace(subject, case=case, reply=reply), ask):
                by_part.setdefault((found.dimension, found.rater), []).append((number, found))
        return [_joined(turns, parts[part]) for (part, _), turns in by_part.items()]

    return score_every


def _joined(turns: Sequence[tuple[int, Score]], info: MetricInfo) -> Score:
    """The worst turn gives the reason. A missing score stays missing, unless another turn has failed."""
    sign = -1 if info.lower_is_better else 1
    values = {number: score.value for number, score in turns if score.value is not None}
    worst = min(values, key=lambda number: sign * values[number], default=None)
    failed = info.kind == "pass_fail" and worst is not None and values[worst] == info.lower_is_better
    number = worst if failed else next((n for n, score in turns if score.value is None), worst)
    score = next(score for n, score in turns if n == number)
    if info.kind == "graded" and score.value is not None:
        score = replace(score, value=fmean(values.values()))
    # A corpus score cannot be added up from the counts of one turn.
    details = {name: value for name, value in (score.details or {}).items() if name != "statistics"}
    return replace(score, reason=score.reason and f"Reply {number}: {score.reason}", details=details or None)


def as_one_reply(case: Case, reply: Reply) -> Reply:
    """All that the system said and retrieved. What the user said must not pass or fail a check."""
    said = [own.text for _, own in each_turn(case, reply)]
    return replace(reply, text="\n\n".join(filter(None, said)), context=every_passage(case, reply))
