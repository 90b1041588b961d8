"""LangSmith: runs, their feedback, and the batches in which the SDK uploads them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from jurat.formats.chats import latest_steps, request_context, request_messages, response_text, response_turns
from jurat.formats.files.json_file import decoded
from jurat.formats.paths import pick
from jurat.formats.shapes import mapping, mappings, text_at, text_of
from jurat.formats.traces.entries import Exchange, LogEntry, Signal, SignalKind, with_operation
from jurat.formats.traces.operations import Operation, OperationKind, logged_passages
from jurat.formats.traces.times import epoch_seconds

NAME = "LangSmith"
_FROM_PEOPLE = re.compile("user|thumb|feedback|rating|human", re.IGNORECASE)
_KINDS: dict[str, OperationKind] = {"llm": "model", "tool": "tool", "retriever": "retrieval"}


def recognises(keys: frozenset[str]) -> bool:
    return {"run_type", "inputs"} <= keys or {"run_id", "key"} <= keys or {"post", "patch"} <= keys


def entries(record: dict[str, Any]) -> Iterator[LogEntry]:
    if "run_id" in record and "key" in record:
        name, source = text_of(record["key"]), pick(decoded(record.get("feedback_source")), "type")
        value = record.get("value") if record.get("score") in (None, "") else record["score"]
        kind: SignalKind = "score" if source in ("model", "auto_eval") else "feedback"
        about = text_of(record.get("trace_id"), record["run_id"])
        yield Signal(kind, name, value, text_at(record, "comment"), about)
    elif "run_type" in record:
        yield from _run(record)
    else:
        runs: dict[str, dict[str, Any]] = {}
        for part in mappings(record, "post") + mappings(record, "patch"):
            runs.setdefault(text_at(part, "dotted_order", "id"), {}).update(part)
        for run in runs.values():
            yield from _run(run)


def _run(run: dict[str, Any]) -> list[LogEntry]:
    metadata, kind = mapping(pick(decoded(run.get("extra")), "metadata")), run.get("run_type")
    exchange = Exchange(
        request_messages(run.get("inputs")) if kind in ("llm", "chain", None) else [],
        response_text(run["outputs"]) if run.get("outputs") else None,
        id=text_at(run, "id"),
        trace=text_at(run, "trace_id", "id"),
        depth=0 if not run.get("parent_run_id") else 1 if kind == "llm" else 2,
        time=epoch_seconds(run.get("start_time")),
        customer=text_at(metadata, "customer_id", "user_id"),
        session=text_at(metadata, "thread_id", "session_id", "conversation_id"),
        context=request_context(run.get("inputs")),
    )
    signals = [Signal("error", "error", run["error"])] if run.get("error") else []
    for name, stats in mapping(decoded(run.get("feedback_stats"))).items():
        # The totals do not say who gave the feedback, so its name must.
        source: SignalKind = "feedback" if _FROM_PEOPLE.search(name) else "score"
        mean = pick(stats, "avg")
        values = list(mapping(pick(stats, "values"))) if mean is None else [mean]
        signals += [Signal(source, name, value) for value in values]
    operation = _operation(run, exchange.trace, text_at(run, "parent_run_id"))
    return [*with_operation(exchange, signals, operation), *_children(run, exchange.trace)]


def _children(run: dict[str, Any], trace: str) -> Iterator[Operation]:
    """A run that was read with `load_child_runs` holds those below it."""
    for child in mappings(decoded(run.get("child_runs"))) if trace else ():
        yield _operation(child, trace, text_at(run, "id"))
        yield from _children(child, trace)


def _operation(run: dict[str, Any], trace: str, parent: str) -> Operation:
    """The output of the root may be an agent's final state with all its messages."""
    operation = Operation(
        _KINDS.get(text_at(run, "run_type"), "other" if parent else "agent"),
        text_at(run, "id"),
        parent,
        trace,
        epoch_seconds(run.get("start_time")),
        epoch_seconds(run.get("end_time")),
        name=text_of(run.get("name"), "tool"),
        error=text_at(run, "error").partition("\n")[0],
    )
    given, output = decoded(run.get("inputs")), decoded(run.get("outputs"))
    if operation.kind == "tool":
        operation.arguments = text_of(given) or None
        operation.set_result(mapping(output).get("output", output))
    elif operation.kind == "retrieval":
        operation.passages = logged_passages(output)
    elif operation.kind != "other":
        operation.earlier, operation.said = latest_steps(given), response_turns(output)
    return operation
