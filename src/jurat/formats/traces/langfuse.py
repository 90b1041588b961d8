"""Langfuse: a downloaded trace, the API's traces and observations, and the bulk export with its scores."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from jurat.formats.chats import latest_steps, request_context, request_messages, response_text, response_turns
from jurat.formats.rows import fold
from jurat.formats.shapes import mappings, text_at, text_of
from jurat.formats.traces.entries import Exchange, LogEntry, Signal, with_operation
from jurat.formats.traces.operations import Operation, OperationKind, logged_passages
from jurat.formats.traces.times import epoch_seconds

NAME = "Langfuse"
_NOT_REQUESTS = ("TOOL", "RETRIEVER", "EMBEDDING", "EVALUATOR", "GUARDRAIL", "EVENT")
_KINDS: dict[str, OperationKind] = {"GENERATION": "model", "TOOL": "tool", "RETRIEVER": "retrieval"}


def recognises(keys: frozenset[str]) -> bool:
    own = {fold(key) for key in keys}
    trace = {"trace", "observations"} <= own or ("input" in own and bool(own & {"bookmarked", "htmlpath"}))
    return trace or {"traceid", "type", "starttime", "parentobservationid"} <= own or _is_score(own)


def _is_score(keys: set[str]) -> bool:
    return {"traceid", "name", "value", "source"} <= keys


def entries(record: dict[str, Any]) -> Iterator[LogEntry]:
    # The API writes `traceId` and the bulk export `trace_id`.
    fields = {fold(key): value for key, value in record.items()}
    if _is_score(set(fields)):
        yield _score(fields)
        return
    for inner in (
        mappings([fields.get("trace")]) + mappings(fields, "observations") + mappings(fields, "scores")
    ):
        yield from entries(inner)
    kind = fields.get("type")
    exchange = Exchange(
        [] if kind in _NOT_REQUESTS else request_messages(fields.get("input")),
        None if fields.get("output") is None else response_text(fields["output"]),
        id=text_at(fields, "id"),
        trace=text_at(fields, "traceid", "id"),
        depth=_depth(fields),
        time=epoch_seconds(text_at(fields, "timestamp", "starttime")),
        customer=text_at(fields, "userid"),
        session=text_at(fields, "sessionid"),
        context=request_context(fields.get("input")),
    )
    error = Signal("error", "error", text_of(fields.get("statusmessage"), "the observation failed"))
    errors = [error] if fields.get("level") == "ERROR" else []
    yield from with_operation(exchange, errors, _operation(fields, exchange, error.value if errors else ""))


def _operation(fields: dict[str, Any], exchange: Exchange, error: str) -> Operation:
    """The output of a trace, or of its root, may be an agent's final state with all its messages."""
    operation = Operation(
        _KINDS.get(text_of(fields.get("type")), "agent" if exchange.depth < 2 else "other"),
        exchange.id,
        text_of(fields.get("parentobservationid"), fields.get("traceid")),
        exchange.trace,
        exchange.time,
        epoch_seconds(fields.get("endtime")),
        name=text_of(fields.get("name"), "tool"),
        error=error,
    )
    given, output = fields.get("input"), fields.get("output")
    if operation.kind == "tool":
        operation.arguments = text_of(given) or None
        operation.set_result(output)
    elif operation.kind == "retrieval":
        operation.passages = logged_passages(output)
    elif operation.kind != "other":
        operation.earlier, operation.said = latest_steps(given), response_turns(output)
    return operation


def _depth(fields: dict[str, Any]) -> int:
    """A trace comes first, then its root observation, then a generation, then any other."""
    if "traceid" not in fields:
        return 0
    if not fields.get("parentobservationid"):
        return 1
    return 2 if fields.get("type") == "GENERATION" else 3


def _score(fields: dict[str, Any]) -> Signal:
    """Applications send their users' feedback through the API, so only `EVAL` is a judge's score."""
    value = fields.get("stringvalue") if fields.get("datatype") == "CATEGORICAL" else None
    return Signal(
        "score" if fields["source"] == "EVAL" else "feedback",
        text_of(fields["name"]),
        value or fields["value"],
        text_at(fields, "comment"),
        about=text_of(fields["traceid"]),
    )
