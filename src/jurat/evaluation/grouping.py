"""A stored run's cases in groups, for `jurat show --by`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from jurat.evaluation.full_result import CaseDetail
from jurat.evaluation.history import CaseList, ShownCase
from jurat.evaluation.stored import streamed_records
from jurat.formats.rows import fold
from jurat.gate.case_changes import CaseChange
from jurat.gate.causes.groups import BY_CAUSE, CaseGroup, by_cause, by_column
from jurat.gate.causes.search import Breakage
from jurat.gate.causes.traits import Traits
from jurat.gate.compared import Compared
from jurat.gate.coverage import Coverage
from jurat.gate.results import Evaluation
from jurat.store.database import Store


@dataclass(frozen=True)
class GroupedCaseList(CaseList):
    """The result of `jurat show --by`. Its `cases` are the first of each group."""

    by: str
    groups: Sequence[CaseGroup]


def grouped_cases(
    store: Store,
    evaluation: Evaluation,
    column: str,
    details: Callable[[], Iterable[CaseDetail]],
    limit: int,
    *,
    metric: str | None = None,
    slice_name: str | None = None,
    only: Collection[CaseChange] = (),
) -> GroupedCaseList:
    """`details` streams the cases that the last three arguments chose. `limit` groups get an example."""
    listed = list(dict.fromkeys(detail.case.id for detail in details()))
    groups = _groups(store, evaluation, column, listed, metric, slice_name, set(only) == {"broken"})
    first = {group.cases[0] for group in groups[:limit]}
    shown = [ShownCase.of(store, detail) for detail in details() if detail.case.id in first]
    return GroupedCaseList(evaluation.signature.digest, evaluation.run, shown, column, groups)


def _groups(
    store: Store,
    evaluation: Evaluation,
    column: str,
    listed: Sequence[str],
    metric: str | None,
    slice_name: str | None,
    broken: bool,
) -> list[CaseGroup]:
    """Broken cases are set against the cases that could break, as in a cause."""
    run = store.run(evaluation.run)
    cases = store.cases(run)
    table, systems = store.table(run, cases), (evaluation.baseline, evaluation.candidate)
    counted = np.ones(len(table.case_ids), dtype=np.bool_)
    if broken:
        compared = Compared(Coverage(table), *systems)
        metrics = [metric] if metric else [name for name, own in evaluation.metrics.items() if own.broken]
        counted = np.any([~counted, *(Breakage.of(compared, name).at_risk for name in metrics)], axis=0)
    places = range(len(counted)) if slice_name is None else table.slices.get(slice_name, ())
    among = [table.case_ids[i] for i in places if counted[i]]
    if fold(column) == BY_CAUSE and not any(column in case.columns for case in cases):
        return by_cause(evaluation.causes, listed)
    traits = Traits(table, *systems, streamed_records(store, run, cases))
    return by_column(traits, column, table.case_ids, listed, among)
