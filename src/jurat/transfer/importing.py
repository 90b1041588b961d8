"""Other tools' results to a score table and a file of cases."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jurat.errors import InputError
from jurat.formats.cells import NO_VALUE, NOT_APPLICABLE, VERDICTS, readings
from jurat.formats.meanings import Meanings
from jurat.formats.rows import Row, is_blank
from jurat.formats.tables import check_writable, write_rows
from jurat.formats.tools import label_studio, openai_batch
from jurat.formats.tools.detect import joined_logs, read_tool_log
from jurat.formats.tools.log import OUTPUT_COLUMNS, SCORE_LIST, TABLE_COLUMNS, ToolLog
from jurat.records import Signature, digest

_OF_THE_OUTPUT = ("system", "repeat", "output", *OUTPUT_COLUMNS)
"""The columns that describe an output, and so do not belong in a file of cases."""


@dataclass(frozen=True)
class ImportedScore:
    scored: int
    missing: int
    scale: tuple[float, float] | None
    """The lowest and highest value, where they are not just passes and fails."""


@dataclass(frozen=True)
class Imported:
    tool: str
    file: str
    cases_file: str | None
    rows: int
    cases: int
    systems: Mapping[str, str]
    """Each system's name in the table, to the tool's own name for it."""
    scores: Mapping[str, ImportedScore]
    warnings: Sequence[str]
    signature: Signature


def import_results(
    files: Sequence[Path],
    out: Path,
    *,
    cases: Path | None = None,
    systems: Sequence[str] = (),
    requests: Sequence[Path] = (),
    values: Sequence[str] = (),
    encoding: str = "utf-8",
    force: bool = False,
) -> Imported:
    """Write one table of all the files. It serves as a score table, and as recorded outputs."""
    for flag, given in (("--system", systems), ("--requests", requests)):
        if given and len(given) != len(files):
            raise InputError(f"Give {flag} once for each of the {len(files)} files, in their order.")
    _check_targets([out, *filter(None, [cases])], [*files, *requests], force)
    logs = [_read(path, encoding, requests[i] if requests else None) for i, path in enumerate(files)]
    names = systems or [path.name.rpartition(".")[0] for path in files]
    log = joined_logs(list(zip(files, logs, strict=True)), names, rename=True if systems else None)
    _explain_scores(log, Meanings(values))
    _warn_of_unlike_inputs(log)
    _refuse_duplicates(log.rows)
    case_rows = _case_rows(log) if cases else []
    # A Label Studio task's data may hold scores too, so its own list of them is not the whole.
    listed = {SCORE_LIST: log.scores} if log.scores and label_studio.TOOL not in log.tool else {}
    rows = [row.cells | listed for row in log.rows]
    write_rows(out, _columns(rows), rows)
    if cases:
        write_rows(cases, _columns(case_rows), case_rows)
    return Imported(
        tool=log.tool,
        file=str(out),
        cases_file=str(cases) if cases else None,
        rows=len(log.rows),
        cases=len({row.text("id") for row in log.rows}),
        systems=log.systems,
        scores={name: _score([row.cells[name] for row in log.rows]) for name in log.scores},
        warnings=[*log.warnings, *log.about_scores],
        signature=Signature.of(tool=log.tool, rows=digest(sorted(digest(row.cells) for row in log.rows))),
    )


def _check_targets(targets: Sequence[Path], inputs: Sequence[Path], force: bool) -> None:
    used = {path.resolve() for path in inputs}
    for target in targets:
        check_writable(target)
        if target.resolve() in used:
            raise InputError(f"{target}: this file is named twice. Write to another one.")
        if target.exists() and not force:
            raise InputError(f"{target}: the file exists. Name another, or replace it with --force.")
        used.add(target.resolve())


def _read(path: Path, encoding: str, requests: Path | None) -> ToolLog:
    log = read_tool_log(path, encoding)
    if log is None:
        raise InputError(
            f"{path}: this is not the JSON of promptfoo, Inspect, DeepEval, lm-evaluation-harness, OpenAI "
            "Batch or Label Studio. A plain table needs no import, nor do those of Ragas, MT-Bench and "
            "AlpacaEval. Give it to `jurat compare` or `jurat rank` with --from, or give two to "
            "`jurat compare OLD NEW`."
        )
    if requests:
        if log.tool != openai_batch.TOOL:
            raise InputError(
                f"{path}: --requests goes with OpenAI Batch output, and this is from {log.tool}."
            )
        openai_batch.add_inputs(log, requests, encoding)
    return log


def _explain_scores(log: ToolLog, meanings: Meanings) -> None:
    """Write the scores as what the user's words mean, so that the table needs no `--values`."""
    for row in log.rows if meanings else ():
        for name in filter(row.cells.__contains__, dict.fromkeys([*log.scores, *log.classes])):
            if (meant := meanings.of(row.cells[name])) is not row.cells[name]:
                row.cells[name] = _as_score(meant)


def _as_score(meaning: str) -> float | str | None:
    numbers = readings(meaning, (0, 1))
    return None if meaning in NO_VALUE else VERDICTS.get(meaning, min(numbers) if numbers else meaning)


def _warn_of_unlike_inputs(log: ToolLog) -> None:
    asked = {(row.text("id"), row.text("input")) for row in log.rows if "input" in row.cells}
    inputs = Counter(case_id for case_id, _ in asked)
    if unlike := [case_id for case_id, count in inputs.items() if count > 1]:
        log.warnings.append(
            f"Ids that have different inputs in different logs: {len(unlike):,}, such as {min(unlike)!r}. "
            "The table pairs rows by id, so use it only if these are the same cases in other words. "
            "`jurat compare` on the logs themselves can pair them by input."
        )


def _refuse_duplicates(rows: Sequence[Row]) -> None:
    seen: dict[tuple[str, ...], Row] = {}
    for row in rows:
        first = seen.setdefault((row.text("id"), row.text("system"), row.text("repeat")), row)
        if first is not row:
            raise row.error(
                f"case {row.text('id')!r} is also at {first.place}, for the same system. "
                "Give each file a --system of its own."
            )


def _case_rows(log: ToolLog) -> list[dict[str, Any]]:
    results = {*_OF_THE_OUTPUT, *log.scores}
    results |= {name + ending for name in log.scores for ending in ("_reason", "/mean", "/score")}
    cases: dict[str, dict[str, Any]] = {}
    for row in log.rows:
        if is_blank(row.cells.get("input")) and log.tool == openai_batch.TOOL:
            raise row.error("a batch's output holds no inputs. Name its request file with --requests.")
        if "input" not in row.cells and row.text("id") in log.errors:
            continue  # The run never reached this case, so the log does not say what it asks.
        cases.setdefault(row.text("id"), {name: v for name, v in row.cells.items() if name not in results})
    return list(cases.values())


def _columns(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    present = dict.fromkeys(name for row in rows for name in row)
    return list(dict.fromkeys([*(name for name in TABLE_COLUMNS if name in present), *present]))


def _score(cells: Sequence[Any]) -> ImportedScore:
    applying = [cell for cell in cells if cell != NOT_APPLICABLE]
    numbers = {float(cell) for cell in applying if isinstance(cell, int | float)}
    scale = None if numbers <= {0, 1} else (min(0.0, *numbers), max(1.0, *numbers))
    return ImportedScore(len(applying) - applying.count(None), applying.count(None), scale)
