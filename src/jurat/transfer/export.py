"""`jurat export`: a baseline for a clean machine, or a run's scores as a table."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from jurat.errors import InputError
from jurat.evaluation.removed import removed_records, with_former_slices
from jurat.evaluation.system_refs import SystemRef
from jurat.formats.baseline import BaselineCase, BaselineHeader, read_header, write_baseline
from jurat.formats.cells import NOT_APPLICABLE
from jurat.formats.tables import read_rows, write_rows
from jurat.records import ANSWERED, Case, CaseRecords, MetricInfo
from jurat.scores import with_dimensions
from jurat.store.database import Store
from jurat.store.journal import shared_key
from jurat.store.rows import RunRecord
from jurat.store.runs import most_repeats
from jurat.text import count

_KEY_COLUMNS = ("id", "system", "slice", "group", "repeat")
_TEXT_COLUMNS = ("input", "output", "error")


def export_baseline(ref: SystemRef, path: Path) -> int:
    """Write one system's outputs and scores, and say how many cases that is."""
    store, run = ref.store, ref.run
    if run.stop:
        raise InputError(
            f"Run {run.number} stopped early, so it lacks cases that a baseline needs. "
            "Run it again without --stop-early: the replies so far are cached."
        )
    _overwrite_only(path, "baseline", lambda: read_header(path))
    metrics = {info.name: info for info in run.metrics if info.kind != "pairwise"}
    # Recorded outputs give the same text for each repeat, which a later run must not take for fresh tries.
    fresh = math.inf if ref.deterministic else ref.limit or math.inf

    def entry(case: Case) -> BaselineCase:
        scores = [score for score in ref.scores(case) if score.metric in metrics and score.repeat < fresh]
        calls = list(dict.fromkeys(call for score in scores for call in score.calls))
        return BaselineCase(
            case,
            [output for output in ref.outputs(case) if output.repeat < fresh],
            [replace(score, calls=tuple(map(calls.index, score.calls))) for score in scores],
            [(shared_key(store, call), reply) for call, reply in store.replies(calls).items()],
        )

    header = BaselineHeader(
        ref.system, run.systems[ref.system], list(metrics.values()), len(ref.cases), ref.deterministic
    )
    write_baseline(path, header, (entry(ref.cases[case_id]) for case_id in sorted(ref.cases)))
    return header.cases


def too_few_repeats(ref: SystemRef) -> list[str]:
    """A warning where the gate settles, since a later run cannot add to a baseline's repeats."""
    gate, repeats = ref.run.gate, most_repeats(ref.store, ref.run, ref.system)
    if not (gate and gate.settle) or ref.deterministic or ref.limit or 2 * repeats > gate.max_repeats:
        return []
    return [
        f"This baseline has up to {count(repeats, 'repeat')} of a case, which may be too few to settle the "
        f"next change. For more, run `jurat run --repeats {gate.max_repeats}` and export again."
    ]


def export_scores(store: Store, run: RunRecord, path: Path) -> int:
    """Write a score table that `--from` reads back, and say how many cases that is.

    A removed case has rows for the baseline alone, so that the table cannot pass where the run did not.
    """
    _overwrite_only(
        path, "score table", lambda: next(read_rows(path, required=("id", "system", "repeat")), None)
    )
    cases = sorted(with_former_slices(run, store.cases(run)), key=lambda case: case.id)
    names = {name: _column(info) for name, info in with_dimensions(run.metrics).items()}
    columns = [*_KEY_COLUMNS, *names.values(), *_TEXT_COLUMNS, *(f"{name}_reason" for name in names.values())]

    def records() -> Iterator[CaseRecords]:
        for case in cases:
            outputs, scores = store.outputs(run, case_id=case.id), store.scores(run, case_id=case.id)
            yield CaseRecords(case, list(outputs), list(scores))
        yield from removed_records(store, run, cases)

    def rows(found: CaseRecords) -> Iterator[dict[str, Any]]:
        case = found.case
        scores = [score for score in found.scores if not (score.rater or score.order)]
        scores += [replace(s, system=s.opponent, value=s.value and -s.value) for s in scores if s.opponent]
        for output in found.outputs:
            row = {
                "id": case.id,
                "system": output.system,
                "repeat": output.repeat,
                "group": case.group,
                "slice": list(case.slices),
                "input": case.input,
                "error": output.error,
                "output": output.reply and output.reply.text,
            }
            row |= dict.fromkeys(names.values(), NOT_APPLICABLE)
            if ANSWERED in names:
                row[ANSWERED] = 1
            own = [s for s in scores if (s.system, s.repeat) == (output.system, output.repeat)]
            for metric, name in names.items():
                if given := [score for score in own if score.column == metric]:
                    values = [score.value for score in given if score.value is not None]
                    mean = fmean(values) if values else None
                    row[name] = int(mean) if mean is not None and mean.is_integer() else mean
                    row[f"{name}_reason"] = given[0].reason or given[0].missing
            yield row

    write_rows(path, columns, (row for found in records() for row in rows(found)))
    return len(cases) + (len(run.edits.removed) if run.edits else 0)


def _column(info: MetricInfo) -> str:
    """A metric's column. Its name carries the direction, as a table has no other place for it."""
    if info.lower_is_better:
        return f"{info.name}_lower_is_better"
    return f"{info.name}_score" if info.name in (*_KEY_COLUMNS, *_TEXT_COLUMNS) else info.name


def _overwrite_only(path: Path, what: str, read: Callable[[], object]) -> None:
    """Refuse to replace a file that `read` rejects, so that a mistyped name cannot destroy the cases."""
    try:
        if path.exists() and path.stat().st_size:
            read()
    except InputError:
        raise InputError(
            f"{path}: this is no exported {what}, so it was left alone. Choose another name."
        ) from None
