"""What happened to each case, so that those worth a look come first."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from jurat.gate.pairing import CaseScores, Pairs, case_scores, chosen, pair
from jurat.gate.results import RELIABILITIES, Reliability, Tries
from jurat.gate.suite.cases import RepeatedCases
from jurat.records import ANSWERED, HARD_FAIL
from jurat.scores import Flags, ScoreTable

CaseChange: TypeAlias = Literal["broken", "missing", "failed", "removed", "new", "fixed", "same", "skipped"]
"""In order of interest. `failed` is a candidate's failure, whether or not the baseline failed too."""

CHANGES: tuple[CaseChange, ...] = get_args(CaseChange)


class ChangedCase(NamedTuple):
    id: str
    """As the table has it."""
    change: CaseChange
    """The first that it shows on any metric."""
    metrics: Mapping[str, CaseChange]
    """The first that it shows on each metric on which it is not simply the same."""
    new: bool
    tries: Mapping[str, Tries] = {}
    """By metric, the repeats of a case that changed or flickers."""
    reliability: Reliability | None = None
    """For a broken or fixed case with repeats, the most that any metric's tries say of that change."""


def case_changes(
    table: ScoreTable,
    baseline: str | None,
    candidate: str | None,
    *,
    metric: str | None = None,
    slice_name: str | None = None,
    only: Collection[CaseChange] = (),
    exact: Collection[str] = (),
) -> Iterator[ChangedCase]:
    """Every case in the order of `CaseChange`, or those that show one of the changes in `only`.

    Among the broken and the fixed, the confirmed come first and the flaky last. `exact` names the metrics on
    which one try confirms a change.
    """
    everything = np.arange(len(table.case_ids))
    new, removed = (np.isin(everything, cases) for cases in (table.new, table.removed))
    by_metric = {name: _changes(table, name, baseline, candidate, new) for name in table.metrics}
    found = {change: np.zeros_like(new) for change in CHANGES} | {"new": new, "removed": removed}
    whole = [
        name for name, info in table.metrics.items() if not info.parent or name.endswith(f".{HARD_FAIL}")
    ]
    for name in [metric] if metric else whole:
        for change, flags in by_metric[name].items():
            found[change] |= flags & ~removed
    if metric == ANSWERED:
        found["same"] = ~removed
    first = {name: _first(changes) for name, changes in by_metric.items()}
    left = np.isin(everything, everything if slice_name is None else table.slices[slice_name])
    repeated = {
        name: RepeatedCases(_pairs(table, name, baseline, candidate).tries, name in exact)
        for name in ([metric] if metric else whole)
        if baseline
        and candidate
        and name in table.scores
        and (name in exact or table.scores[name].repeat.any())
    }

    def reliability(i: int, change: CaseChange) -> Reliability | None:
        showing = [own for name, own in repeated.items() if own.shown[i] and by_metric[name][change][i]]
        return min((own.reliability(i) for own in showing), key=RELIABILITIES.index, default=None)

    for change in (change for change in CHANGES if not only or change in only):
        cases = chosen(found[change] & left).tolist()
        sure = (
            {i: reliability(i, change) for i in cases} if repeated and change in ("broken", "fixed") else {}
        )
        if sure:
            cases.sort(key=lambda i: RELIABILITIES.index(sure[i] or "unconfirmed"))
        for i in cases:
            shown = {} if removed[i] else {name: own[i] for name, own in first.items() if own[i] != "same"}
            tries = {name: own.tries(i) for name, own in repeated.items() if own.shown[i]}
            yield ChangedCase(table.case_ids[i], change, shown, bool(new[i]), tries, sure.get(i))
        left &= ~found[change]


def _pairs(table: ScoreTable, metric: str, baseline: str, candidate: str) -> Pairs:
    pairs = pair(table, metric, baseline, candidate)
    if metric != ANSWERED:
        return pairs
    # A run records only the failures of `answered`, so every other case is given a pass.
    before = pairs.baseline.with_passes(baseline, chosen(~pairs.baseline.applies))
    after = pairs.candidate.with_passes(candidate, chosen(~pairs.candidate.applies))
    return replace(pairs, baseline=before, candidate=after)


def _changes(
    table: ScoreTable, metric: str, baseline: str | None, candidate: str | None, new: Flags
) -> dict[CaseChange, Flags]:
    """For each change, the cases that show it on this metric. A case can show several."""
    found: dict[CaseChange, Flags] = {c: np.zeros_like(new) for c in ("missing", "failed", "same")}
    for system in table.systems:
        scores = case_scores(table, metric, system, baseline if system == candidate else None)
        found["missing"] |= scores.scored_rows < scores.rows
        if candidate in (None, system):
            found["same"] |= scores.applies
            found["failed"] |= _failed(scores)
    if baseline and candidate:
        pairs = _pairs(table, metric, baseline, candidate)
        found["broken"] = pairs.paired & ~new & (pairs.difference < 0)
        found["fixed"] = pairs.paired & ~new & (pairs.difference > 0)
        found["missing"] |= pairs.applies & ~new & ~pairs.paired
    if metric != ANSWERED:
        found["skipped"] = ~(found["same"] | found["missing"])
    return found


def _failed(scores: CaseScores) -> Flags:
    """A failure on any repeat or, for a grade, the worse half of the scale."""
    return scores.scored & (scores.normalised < (1 if scores.info.kind == "pass_fail" else 0.5))


def _first(changes: Mapping[CaseChange, Flags]) -> list[CaseChange]:
    """For each case, the first change that it shows."""
    ranks = [rank for rank, change in enumerate(CHANGES) if change in changes]
    first = np.select([changes[CHANGES[rank]] for rank in ranks], ranks, CHANGES.index("same"))
    return [CHANGES[rank] for rank in first.tolist()]
