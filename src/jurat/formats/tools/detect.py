"""Telling which tool wrote a file, and joining several logs into one table."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from jurat.errors import InputError
from jurat.formats.files.text_files import existing, file_type
from jurat.formats.tables import has_header, raw_rows
from jurat.formats.tools import inspect_ai, label_studio, openai_batch, promptfoo
from jurat.formats.tools.log import ToolLog


def read_tool_log(path: Path, encoding: str) -> ToolLog | None:
    """The results in a file of promptfoo, Inspect, OpenAI Batch or Label Studio; `None` for a plain table."""
    if existing(path).suffix.lower() == ".eval":
        return inspect_ai.read_archive(path)
    if has_header(path, encoding) or file_type(path) == ".parquet":
        return None
    rows = raw_rows(path, encoding)
    first = next(rows, None)
    if first is None:
        return None
    for tool in (inspect_ai, promptfoo, openai_batch, label_studio):
        if tool.recognises(first.cells):
            log: ToolLog = tool.read(path, chain([first], rows))
            return log
    # Only a file of results comes this far, so a plain run never loads the readers of traces.
    from jurat.formats.traces.reading import tracer_of

    tracer = tracer_of(tuple(first.cells))
    if tracer and not first.cells.keys() & {"system", "system_a", "model_a"}:
        raise InputError(
            f"{path}: these are {tracer.NAME} traces, not the results of an evaluation. "
            "`jurat harvest` turns them into cases."
        )
    return None


def joined_logs(
    logs: Sequence[tuple[Path, ToolLog]], names: Sequence[str], *, rename: bool = False
) -> ToolLog:
    """One table of several logs.

    `names` has a name for each log. Its systems take that name where another log has the same system, or
    always with `rename`.
    """
    owners = Counter(system for _, log in logs for system in log.systems)
    joined = ToolLog(" and ".join(dict.fromkeys(log.tool for _, log in logs)))
    named = {row.text("id") for _, log in logs for row in log.rows if row.text("id") not in log.unnamed}
    for (path, log), name in zip(logs, names, strict=True):
        renamed = {}
        for system in log.systems:
            own = f"{name}/{system}" if len(log.systems) > 1 else name
            renamed[system] = own if rename or owners[system] > 1 else system
        for row in log.rows:
            if "system" in row.cells or rename or len(logs) > 1:
                row.cells["system"] = renamed.get(row.text("system"), row.text("system") or name)
        for score, judge in log.judges.items():
            if joined.judges.setdefault(score, judge) != judge:
                raise InputError(
                    f"{path}: {score!r} was judged by {judge} here and by {joined.judges[score]} in "
                    "another log, so they cannot be compared. Score both with one judge (`inspect score`)."
                )
        # The cases that one log only counts are first of all those that another log has by their ids.
        joined.rows += [row for row in log.rows if log.unnamed.get(row.text("id"), math.inf) > len(named)]
        joined.errors |= log.errors
        joined.scores += [score for score in log.scores if score not in joined.scores]
        joined.systems |= {renamed[system]: long for system, long in log.systems.items()}
        joined.warnings += log.warnings
    joined.fill_absent(joined.scores)
    asked = {(row.text("id"), row.text("input")) for row in joined.rows if "input" in row.cells}
    inputs = Counter(case_id for case_id, _ in asked)
    unlike = [case_id for case_id, count in inputs.items() if count > 1]
    if unlike:
        joined.warnings.append(
            f"Ids that have different inputs in different logs: {len(unlike):,}, such as {min(unlike)!r}. "
            "Rows are paired by id, so compare the logs only if these are the same cases in other words."
        )
    return joined
