"""Files of OpenTelemetry GenAI and OpenInference spans: OTLP JSON, or one span a record."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from jurat.formats.chats import request_context
from jurat.formats.files.json_file import decoded
from jurat.formats.paths import pick
from jurat.formats.shapes import mappings, text_at, text_of
from jurat.formats.traces.entries import Exchange, LogEntry, Signal, with_operation
from jurat.formats.traces.spans import Span, flat_attributes, nested

NAME = "OpenTelemetry"
_PREFIXES = ("gen_ai.", "openinference.", "llm.input_messages", "attributes.")
_NOT_REQUESTS = (
    *("TOOL", "RETRIEVER", "EMBEDDING", "RERANKER", "GUARDRAIL", "EVALUATOR", "PROMPT"),
    *("execute_tool", "embeddings", "retrieval"),
)


def recognises(keys: frozenset[str]) -> bool:
    if keys & {"resourceSpans", "resourceLogs"} or any(key.startswith(_PREFIXES) for key in keys):
        return True
    return "attributes" in keys and bool(keys & {"spanId", "span_id", "parent_id"})


def entries(record: dict[str, Any]) -> Iterator[LogEntry]:
    if not record.keys() & {"resourceSpans", "resourceLogs"}:
        yield from _span(record)
    for group in mappings(record, "resourceSpans", "scopeSpans"):
        for span in mappings(group, "spans"):
            yield from _span({"scope": group["scope"], **span} if "scope" in group else span)
    # Content may be logged as events of its own. Those of one span are read as that span.
    spans: dict[str, dict[str, Any]] = {}
    for event in mappings(record, "resourceLogs", "scopeLogs", "logRecords"):
        own = {key: event.get(key) for key in ("traceId", "spanId", "timeUnixNano")}
        span = spans.setdefault(text_of(own["spanId"], len(spans)), {**own, "attributes": {}, "events": []})
        span["events"].append(event)
    for span in spans.values():
        yield from _span(span)


def _span(record: dict[str, Any]) -> list[LogEntry]:
    span = Span(record)
    found = span.attributes
    exchange = Exchange(
        [] if span.kind in _NOT_REQUESTS else span.request(),
        span.answer(),
        id=span.id or text_at(found, "gen_ai.response.id"),
        trace=span.trace,
        depth=0 if not span.parent else 2 if span.kind == "CHAIN" else 1,
        time=span.start,
        customer=text_at(found, "user.id", "enduser.id"),
        session=text_at(found, "gen_ai.conversation.id", "session.id"),
        context=request_context(found.get("input.value")),
        finish_reason=pick(found, "gen_ai.response.finish_reasons.0"),
    )
    signals = list(map(_evaluation, span.evaluations))
    for name in ("annotations", "evaluations"):
        signals += map(_annotation, mappings(decoded(record.get(name))) or mappings(nested(found, name)))
    if span.error:
        signals.append(Signal("error", "error", span.error))
    return with_operation(exchange, signals, span.operation())


def _evaluation(fields: Mapping[str, Any]) -> Signal:
    name, value, label, why = (
        fields.get(f"gen_ai.evaluation.{key}")
        for key in ("name", "score.value", "score.label", "explanation")
    )
    return Signal("score", text_of(name, "evaluation"), label if value is None else value, text_of(why))


def _annotation(item: dict[str, Any]) -> Signal:
    fields = {key.rpartition(".")[2]: value for key, value in flat_attributes(item).items()}
    value = fields.get("label") if fields.get("score") is None else fields["score"]
    human = fields.get("annotator_kind") == "HUMAN"
    name, why = text_of(fields.get("name"), "evaluation"), text_of(fields.get("explanation"))
    return Signal("feedback" if human else "score", name, value, why)
