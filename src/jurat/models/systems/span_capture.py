"""Catching the OpenTelemetry spans that one call of the user's function starts, in this process.

Jurat adds no provider, processor or span. It wraps the place where the SDK starts a span, so it sees those of
every provider, whenever that is made. Where the application would record nothing, because it has no provider
or its sampler drops the span, it gets a span that records but reaches no processor. That span has the ids and
flags of the one that it stands in for, so what the application exports and propagates stays the same.
"""

from __future__ import annotations

import asyncio
import importlib
import itertools
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, wraps
from types import ModuleType
from typing import Any

from opentelemetry import context as otel_context
from opentelemetry import trace
from opentelemetry.sdk import trace as sdk
from opentelemetry.sdk.resources import Resource

from jurat.formats.tables import json_value
from jurat.side_loop import in_async_code
from jurat.usercode import THREAD_NAME

_CONTEXT_KEY = otel_context.create_key("jurat")
_MOST_STRAYS = 100
_current: ContextVar[Capture | None] = ContextVar("span_capture", default=None)
_running: set[Capture] = set()
_numbers = itertools.count(1)
_installing = threading.Lock()


@dataclass(slots=True)
class _Caught:
    """What Jurat notes on a span. It has an id of its own, as spans that no provider made have none."""

    capture: Capture | None
    id: int
    parent: int | None
    scope: str
    attributes: dict[str, Any]
    """All that were set. A span keeps only 128 by default, which a long chat in OpenInference exceeds."""
    events: list[dict[str, Any]] = field(default_factory=list)
    """Those sent as log records."""


class Capture:
    """The spans of one call. Use it in `with` for the whole call, and enter `scope` where the code runs."""

    def __init__(self) -> None:
        with _installing:
            _install()
        self.spans: list[sdk.Span] = []
        self._thread: int | None = None
        self._task: asyncio.Task[Any] | None = None

    def __enter__(self) -> Capture:
        _running.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        _running.discard(self)
        self.spans, self._task = [], None

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Threads pass on either Python's context or only OpenTelemetry's, so the call is noted in both."""
        self._thread, self._task = threading.get_ident(), asyncio.current_task() if in_async_code() else None
        own, carried = _current.set(self), otel_context.attach(otel_context.set_value(_CONTEXT_KEY, self))
        try:
            yield
        finally:
            otel_context.detach(carried)
            _current.reset(own)

    def runs_here(self) -> bool:
        """Whether this is the call's own thread or task, and not one that it has started."""
        return self._thread == threading.get_ident() and (
            self._task is None or self._task is asyncio.current_task()
        )

    def records(self) -> list[dict[str, Any]]:
        """The spans so far, as an export would have them."""
        return [_record(span) for span in list(self.spans)]


_strays: deque[sdk.Span] = deque(maxlen=_MOST_STRAYS)


def take_strays() -> list[dict[str, Any]]:
    """The spans that have ended on the application's own threads, and that no call can be sure of."""
    ended = []
    for _ in range(len(_strays)):
        try:
            span = _strays.popleft()
        except IndexError:
            break
        if span.end_time is None:
            _strays.append(span)
        else:
            ended.append(_record(span))
    return ended


def _note_on(span: object) -> _Caught | None:
    caught: _Caught | None = getattr(span, "_jurat", None)
    return caught


def _record(span: sdk.Span) -> dict[str, Any]:
    caught = _note_on(span)
    assert caught
    events = [{"name": event.name, "attributes": event.attributes} for event in span.events]
    return {
        "name": span.name,
        "spanId": caught.id,
        "parentSpanId": caught.parent,
        "scope": {"name": caught.scope},
        "startTimeUnixNano": span.start_time,
        "endTimeUnixNano": span.end_time,
        "status": {"code": span.status.status_code.name, "message": span.status.description},
        "attributes": json_value(dict(caught.attributes)),
        "events": json_value([*events, *caught.events]),
    }


def _owner(parent: _Caught | None, context: Any) -> Capture | None:
    """A worker that one call has started inherits that call, but may be handed the context of another."""
    inherited = _current.get()
    if inherited and inherited in _running and inherited.runs_here():
        return inherited
    handed = otel_context.get_value(_CONTEXT_KEY, context), otel_context.get_value(_CONTEXT_KEY)
    claims = (parent and parent.capture, *handed, inherited)
    return next((claim for claim in claims if isinstance(claim, Capture) and claim in _running), None)


class _UnexportedSpan(sdk.Span):
    """It records, and has no processor."""


def _catch(
    span: Any,
    scope: str,
    name: str,
    context: Any = None,
    kind: trace.SpanKind = trace.SpanKind.INTERNAL,
    attributes: Mapping[str, Any] | None = None,
    links: Any = (),
    start_time: int | None = None,
    *_: Any,
    **__: Any,
) -> Any:
    """The span to hand to the application. After `scope` come the arguments of `Tracer.start_span`."""
    parent = _note_on(trace.get_current_span(context))
    capture = _owner(parent, context)
    # Judges and systems without `otel` run on Jurat's threads and loops, and their spans concern no call.
    if not capture and (threading.current_thread().name == THREAD_NAME or in_async_code()):
        return span
    if not isinstance(span, sdk.Span):
        span = _UnexportedSpan(
            name, span.get_span_context(), resource=Resource.get_empty(), kind=kind, limits=_no_limits()
        )
        span.start(start_time)
        span.set_attributes(attributes or {})
    above = parent.id if parent and parent.capture is capture else None
    span._jurat = _Caught(capture, next(_numbers), above, scope, {**span.attributes, **(attributes or {})})
    (capture.spans if capture else _strays).append(span)
    return span


@cache
def _no_limits() -> sdk.SpanLimits:
    return sdk.SpanLimits(max_span_attributes=sdk.SpanLimits.UNSET, max_events=sdk.SpanLimits.UNSET)


class _TracerWithoutProvider(trace.Tracer):
    """Stands in, during a call, for the tracer that does nothing until the application sets a provider."""

    def __init__(self, idle: trace.Tracer, scope: str) -> None:
        self._idle, self._scope = idle, scope

    def start_span(self, *args: Any, **kwargs: Any) -> Any:
        return _catch(self._idle.start_span(*args, **kwargs), self._scope, *args, **kwargs)

    @contextmanager
    def start_as_current_span(self, *args: Any, end_on_exit: bool = True, **kwargs: Any) -> Iterator[Any]:  # type: ignore[override]
        on_error = {
            key: kwargs[key] for key in ("record_exception", "set_status_on_exception") if key in kwargs
        }
        with trace.use_span(self.start_span(*args, **kwargs), end_on_exit, **on_error) as span:
            yield span


def _after(owner: type, method: str, then: Callable[..., Any]) -> None:
    """While a call runs, pass a method's result through `then`, which also gets the method's arguments."""
    original = getattr(owner, method)

    @wraps(original)
    def wrapper(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = original(self, *args, **kwargs)
        return then(result, self, *args, **kwargs) if _running else result

    setattr(owner, method, wrapper)


def _span_started(span: Any, tracer: Any, /, *args: Any, **kwargs: Any) -> Any:
    scope = getattr(tracer, "_instrumentation_scope", None)
    return _catch(span, getattr(scope, "name", ""), *args, **kwargs)


def _attributes_set(_: None, span: sdk.Span, /, attributes: Mapping[str, Any]) -> None:
    if (caught := _note_on(span)) and span.is_recording():
        caught.attributes.update(attributes)


def _attribute_set(_: None, span: sdk.Span, /, key: str, value: Any) -> None:
    _attributes_set(None, span, {key: value})


def _event_emitted(_: None, logger: object, /, record: Any = None, **parts: Any) -> None:
    """The GenAI conventions also allow a span's messages to be sent as log records."""
    for part in ("context", "event_name", "attributes", "body") if record else ():
        parts[part] = getattr(record, part, None)
    name = parts.get("event_name") or (parts.get("attributes") or {}).get("event.name")
    if str(name).startswith("gen_ai.") and (caught := _note_on(trace.get_current_span(parts.get("context")))):
        caught.events.append({"name": name, "attributes": parts.get("attributes"), "body": parts.get("body")})


def _logs_in(package: str) -> ModuleType:
    """Older releases have the module only under a private name."""
    try:
        return importlib.import_module(f"{package}.logs")
    except ImportError:
        return importlib.import_module(f"{package}._logs")


@cache
def _install() -> None:
    """Once for the process. Between calls, each wrapper only passes its arguments on."""
    _after(sdk.Tracer, "start_span", _span_started)
    _after(sdk.Span, "set_attribute", _attribute_set)
    _after(sdk.Span, "set_attributes", _attributes_set)
    _after(_logs_in("opentelemetry.sdk").Logger, "emit", _event_emitted)
    _after(_logs_in("opentelemetry").NoOpLogger, "emit", _event_emitted)
    chosen = vars(trace.ProxyTracer)["_tracer"].fget

    def tracer(proxy: Any) -> Any:
        found = chosen(proxy)
        waits = _running and found is proxy._noop_tracer
        return _TracerWithoutProvider(found, proxy._instrumenting_module_name) if waits else found

    trace.ProxyTracer._tracer = property(tracer)  # type: ignore[assignment, method-assign]
