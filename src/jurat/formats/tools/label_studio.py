"""Label Studio's JSON export: a task's data, with a column for each control and one for each rater of it."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from jurat.formats.cells import VERDICTS, word
from jurat.formats.paths import pick
from jurat.formats.rows import Row, cell_text
from jurat.formats.shapes import mapping, mappings
from jurat.formats.tools.log import ToolLog, free_name

TOOL = "Label Studio"


def recognises(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)


def read(path: Path, tasks: Iterable[Row]) -> ToolLog:
    answered = [(task, _answers(task.cells)) for task in tasks]
    data_keys = {key for task, _ in answered for key in mapping(task.cells.get("data"))}
    raters: dict[str, set[str]] = {}
    for _, answers in answered:
        for control, by_rater in answers.items():
            raters.setdefault(control, set()).update(by_rater)
    names = {c: f"{c}_label" if c in data_keys else free_name(c) for c in raters}
    rows = []
    for task, answers in answered:
        cells = {"id": task.cells.get("id", task.line), **mapping(task.cells.get("data"))}
        for control, name in names.items():
            by_rater = answers.get(control, {})
            cells[name] = _agreed(list(by_rater.values()))
            if len(raters[control]) > 1:
                cells |= {f"{name}_{rater}": by_rater.get(rater) for rater in sorted(raters[control])}
        rows.append(Row(task.line, cells, task.origin))
    scores = [name for name in names.values() if _holds_scores([row.cells[name] for row in rows])]
    columns = [name + ending for c, name in names.items() for ending in ("", *(f"_{r}" for r in raters[c]))]
    return ToolLog(TOOL, rows, scores, [name for name in columns if name not in scores])


def _answers(task: Any) -> dict[str, dict[str, Any]]:
    """By control and rater. Cancelled annotations and a model's predictions are no labels."""
    found: dict[str, dict[str, Any]] = {}
    for annotation in mappings(task, "annotations"):
        rater = cell_text(pick(annotation, "completed_by.id") or annotation.get("completed_by"))
        for result in [] if annotation.get("was_cancelled") else mappings(annotation, "result"):
            value = mapping(result.get("value"))
            answer = next(
                (value[k] for k in ("choices", "rating", "number", "selected", "text") if k in value), None
            )
            if isinstance(answer, list) and len(answer) == 1:
                answer = answer[0]
            if answer is not None:
                found.setdefault(cell_text(result.get("from_name")), {})[rater] = answer
    return found


def _agreed(answers: Sequence[Any]) -> Any:
    """The mean of ratings, or the most given of other answers. An even split is no answer."""
    if len(answers) > 1 and all(isinstance(answer, int | float) for answer in answers):
        return statistics.fmean(answers)
    modes = statistics.multimode(map(cell_text, answers))
    return next(answer for answer in answers if cell_text(answer) in modes) if len(modes) == 1 else None


def _holds_scores(cells: Sequence[Any]) -> bool:
    given = [cell for cell in cells if cell is not None]
    return bool(given) and all(
        isinstance(c, int | float) or word(c) in VERDICTS or word(c).isdigit() for c in given
    )
