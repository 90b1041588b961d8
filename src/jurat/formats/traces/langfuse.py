"""Langfuse: a downloaded trace, the API's traces and observations, and the bulk export with its scores."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from jurat.formats.chats import request_context, request_messages, response_text
from jurat.formats.rows import fold
from jurat.formats.shapes import mappings
from jurat.formats.traces.entries import Entry, Exchange, Signal, seconds, text_of, with_signals

_NOT_REQUESTS = ("TOOL", "RETRIEVER", "EMBEDDING", "EVALUATOR", "GUARDRAIL", "EVENT")


def recognises(keys: frozenset[str]) -> bool:
    own = {fold(key) for key in keys}
    trace = {"trace", "observations"} <= own or ("input" in own and bool(own & {"bookmarked", "htmlpath"}))
    return trace or {"traceid", "type", "starttime", "parentobservationid"} <= own or _is_score(own)


def _is_score(keys: set[str]) -> bool:
    return {"traceid", "name", "value", "source"} <= keys


def entries(record: dict[str, Any]) -> Iterator[Entry]:
    # The API writes `traceId` and the bulk export `trace_id`.
    said = {fold(key): value for key, value in record.items()}
    if _is_score(set(said)):
        yield _score(said)
        return
    for inner in (
        mappings([said.get("trace")]) + mappings(said.get("observations")) + mappings(said.get("scores"))
    ):
        yield from entries(inner)
    kind = said.get("type")
    exchange = Exchange(
        [] if kind in _NOT_REQUESTS else request_messages(said.get("input")),
        None if said.get("output") is None else response_text(said["output"]),
        id=text_of(said.get("id")),
        trace=text_of(said.get("traceid"), said.get("id")),
        depth=_depth(said),
        time=seconds(text_of(said.get("timestamp"), said.get("starttime"))),
        customer=text_of(said.get("userid")),
        session=text_of(said.get("sessionid")),
        context=request_context(said.get("input")),
    )
    error = Signal("error", "error", text_of(said.get("statusmessage"), "the observation failed"))
    yield from with_signals(exchange, [error] if said.get("level") == "ERROR" else [])


def _depth(said: dict[str, Any]) -> int:
    """A trace comes first, then its root observation, then a generation, then any other."""
    if "traceid" not in said:
        return 0
    if not said.get("parentobservationid"):
        return 1
    return 2 if said.get("type") == "GENERATION" else 3


def _score(said: dict[str, Any]) -> Signal:
    """Applications send their users' feedback through the API, so only `EVAL` is a judge's score."""
    value = said.get("stringvalue") if said.get("datatype") == "CATEGORICAL" else None
    return Signal(
        "score" if said["source"] == "EVAL" else "feedback",
        text_of(said["name"]),
        value or said["value"],
        text_of(said.get("comment")),
        about=text_of(said["traceid"]),
    )
