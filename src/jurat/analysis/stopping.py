"""Stopping a run as soon as its verdict is settled, with the error rates intact."""

from __future__ import annotations

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from jurat.analysis.decision import Decision, decide
from jurat.analysis.gate_config import GateConfig
from jurat.analysis.results import JudgeStatus, Verdict
from jurat.analysis.scope import Scope
from jurat.errors import InputError
from jurat.records import ANSWERED, Case, MetricInfo, Score
from jurat.score_table import ScoreColumn, ScoreTable

_LOOK_EVERY = 10
_LOOK_SHARE = 50
"""A long run looks after each further fiftieth of the cases, as a look takes time in proportion."""
_SLICE_GLIMPSE = 10
"""No early pass before this many cases of every slice that could block."""


@dataclass(frozen=True)
class Stop:
    verdict: Verdict
    cases: int
    """How many of the cases, in run order, the verdict rests on."""


def run_order(cases: Iterable[Case], seed: int) -> list[Case]:
    """A seeded shuffle that keeps each group's cases together, and does not depend on the file's order."""
    units: dict[tuple[bool, str], list[Case]] = defaultdict(list)
    for case in sorted(cases, key=lambda case: case.id):
        units[bool(case.group), case.group or case.id].append(case)
    listed = list(units.values())
    return [case for i in np.random.default_rng(seed).permutation(len(listed)).tolist() for case in listed[i]]


@dataclass
class _Rows:
    opponent: str
    case: array[int] = field(default_factory=lambda: array("q"))
    value: array[float] = field(default_factory=lambda: array("d"))

    def column(self) -> ScoreColumn:
        case, value = np.array(self.case, dtype=np.int64), np.array(self.value)
        scored = ~np.isnan(value)
        return ScoreColumn(
            case, np.zeros_like(case), np.where(scored, value, 0), scored, opponent=self.opponent
        )


class Stopper:
    """Takes each case's scores in run order, never in order of arrival, and says when to stop.

    It applies the rules that `evaluate` applies when told which cases are `unseen`, so the two agree.
    """

    def __init__(
        self,
        gate: GateConfig,
        metrics: Mapping[str, MetricInfo],
        cases: Sequence[Case],
        judges: Mapping[str, JudgeStatus] = {},
    ) -> None:
        if not (gate.baseline and gate.candidate):
            raise InputError("Stopping early needs a gate with a baseline and a candidate.")
        self._gate, self._cases, self._judges = gate, cases, judges
        self._table = ScoreTable.of(cases, {ANSWERED: MetricInfo(ANSWERED), **metrics}.values(), ())
        self._position = {name: i for i, name in enumerate(self._table.case_ids)}
        self._unseen = np.ones(len(cases), dtype=np.bool_)
        self._rows: dict[tuple[str, str], _Rows] = {}
        self._left_in_group = Counter(case.group for case in cases if case.group)
        self._open_groups: set[str] = set()
        self._crashed = False
        self._seen, self._next_look = 0, _LOOK_EVERY

    def add(self, scores: Iterable[Score]) -> Stop | None:
        """Take all of the next case's scores, for both systems and every repeat."""
        case = self._cases[self._seen]
        for score in scores:
            if score.case_id != case.id:
                raise ValueError(f"the next case in run order is {case.id!r}, not {score.case_id!r}")
            self._record(score)
        self._unseen[self._position[case.id]] = False
        self._seen += 1
        if case.group:
            self._left_in_group[case.group] -= 1
            self._open_groups.add(case.group)
            if not self._left_in_group[case.group]:
                self._open_groups.remove(case.group)
        if self._open_groups or not self._next_look <= self._seen < len(self._cases):
            return None
        self._next_look = self._seen + max(_LOOK_EVERY, self._seen // _LOOK_SHARE)
        decision = decide(Scope(self._so_far(), self._gate, self._judges, self._unseen))
        if decision.verdict == "block" or (decision.verdict == "pass" and _slices_look_safe(decision)):
            return Stop(decision.verdict, self._seen)
        return None

    def _record(self, score: Score) -> None:
        name = f"{score.metric}.{score.dimension}" if score.dimension else score.metric
        if name not in self._table.metrics or score.rater or score.order:
            return
        if (rows := self._rows.get((score.system, name))) is None:
            rows = self._rows[score.system, name] = _Rows(score.opponent)
        rows.case.append(self._position[score.case_id])
        rows.value.append(np.nan if score.value is None else score.value)
        self._crashed |= name == ANSWERED and score.value == 0

    def _so_far(self) -> ScoreTable:
        metrics = {
            name: info for name, info in self._table.metrics.items() if name != ANSWERED or self._crashed
        }
        return replace(
            self._table, metrics=metrics, scores={k: rows.column() for k, rows in self._rows.items()}
        )


def _slices_look_safe(decision: Decision) -> bool:
    """A slice that is not critical need not pass, but the rest of the run might show it to block."""
    unseen = decision.scope.unseen
    for item in decision.evidence:
        if item.can_block and item.cases is not None and unseen is not None:
            if (~unseen[item.cases]).sum() < min(_SLICE_GLIMPSE, item.cases.size // 2):
                return False
            if item.differences and item.differences.mean < -item.margin:
                return False
    return True
