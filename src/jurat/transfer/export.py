"""`jurat export`: a run's scores as a table, or the whole run for another machine."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from jurat.errors import InputError
from jurat.evaluation.removed import removed_records, with_former_slices
from jurat.evaluation.reuse.run_file import read_run_file, write_run_file
from jurat.formats.cells import NOT_APPLICABLE
from jurat.formats.tables import read_rows, write_rows
from jurat.records import ANSWERED, CaseRecords, MetricInfo
from jurat.scores import with_dimensions
from jurat.store.database import Store
from jurat.store.rows import RunRecord

_KEY_COLUMNS = ("id", "system", "slice", "group", "repeat")
_TEXT_COLUMNS = ("input", "output", "error")


def export_run(store: Store, run: RunRecord, path: Path) -> int:
    """Write a run file that `jurat import` reads on another machine, and say how many cases that is."""
    if run.origin == "file":
        raise InputError(f"Run {run.number} is a copy of a baseline. Name a run with a verdict.")
    if path.suffix.lower() != ".jsonl":
        raise InputError(f"{path}: a whole run is written as JSON Lines. Give it a name such as run.jsonl.")
    overwrite_only(path, "run", lambda: read_run_file(path))
    write_run_file(store, store.run(run.main_run) if run.main_run else run, path)
    return store.case_count(run)


def export_scores(store: Store, run: RunRecord, path: Path) -> int:
    """Write a score table that `--from` reads back, and say how many cases that is.

    A removed case has rows for the baseline alone, so that the table cannot pass where the run did not.
    """
    overwrite_only(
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


def table_cautions(run: RunRecord) -> Iterator[str]:
    """Warnings about what a score table of this run cannot say."""
    if run.stop:
        yield (
            f"Run {run.number} stopped early, so the table has only the cases that it took. "
            "`jurat compare --from` does not allow for that: export a full run to compare."
        )
    if run.anchor_run:
        yield (
            f"The table lacks the comparison with the anchor, so its verdict can be better than the run's. "
            f"That comparison is run {run.anchor_run}."
        )
    if (run.document or {}).get("settling"):
        yield (
            f"Run {run.number} was settled, so its cases have different numbers of repeats. "
            "`jurat compare --from` can take the absent ones for missing scores."
        )


def _column(info: MetricInfo) -> str:
    """A metric's column. Its name carries the direction, as a table has no other place for it."""
    if info.lower_is_better:
        return f"{info.name}_lower_is_better"
    return f"{info.name}_score" if info.name in (*_KEY_COLUMNS, *_TEXT_COLUMNS) else info.name


def overwrite_only(path: Path, what: str, read: Callable[[], object]) -> None:
    """Refuse to replace a file that `read` rejects, so that a mistyped name cannot destroy the cases."""
    try:
        if path.exists() and path.stat().st_size:
            read()
    except InputError:
        raise InputError(
            f"{path}: this is no exported {what}, so it was left alone. Choose another name."
        ) from None
