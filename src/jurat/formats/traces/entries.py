"""What a production log says, whoever wrote it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, TypeAlias

from jurat.formats.rows import cell_text

SignalKind: TypeAlias = Literal["feedback", "score", "check", "retry", "error"]

_YEAR_FIRST = re.compile(r"([0-9]{4})[-/.年년] ?([0-9]{1,2})[-/.月월] ?([0-9]{1,2})[.日일]?")
_COMPACT = re.compile(r"(20[0-9]{6})([0-9]{6})?")
_NAMED_MONTH = re.compile(
    r"(?:([0-9]{1,2})[ -]([A-Za-z]{3})[a-z]*|([A-Za-z]{3})[a-z]* ([0-9]{1,2}),?)[ -]([0-9]{4}),?"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAY_FIRST = re.compile(r"([0-9]{1,2})\.([0-9]{1,2})\.([0-9]{4}),?")


@dataclass(slots=True)
class Signal:
    """Something that the log says about how a request went."""

    kind: SignalKind
    name: str
    value: Any
    """A number, a word such as `down`, or an error's message."""
    comment: str = ""
    about: str = ""
    """A trace's or a request's id, where the signal is logged apart from the request."""


@dataclass(slots=True)
class Exchange:
    """One logged request and its answer."""

    messages: list[dict[str, Any]]
    """Up to the last user turn."""
    output: str | None = None
    id: str = ""
    trace: str = ""
    """Of the exchanges of one trace, the one with the least `depth` stands for the request."""
    depth: int = 0
    time: float | None = None
    customer: str = ""
    session: str = ""
    context: str = ""
    slices: list[str] = field(default_factory=list)
    finish_reason: str | None = None
    signals: list[Signal] = field(default_factory=list)


Entry: TypeAlias = Exchange | Signal


def text_of(*values: Any) -> str:
    """The first value that is there, as text."""
    return next((cell_text(value).strip() for value in values if value not in (None, "")), "")


def with_signals(exchange: Exchange, signals: Iterable[Signal]) -> list[Entry]:
    """A span may hold no messages, and still say how its trace went."""
    exchange.signals = list(signals)
    if exchange.messages:
        return [exchange]
    for signal in exchange.signals:
        signal.about = signal.about or exchange.trace or exchange.id
    return [signal for signal in exchange.signals if signal.about]


def seconds(value: Any) -> float | None:
    """A time as seconds since 1970. `01/02/2026` has two readings, so it gives `None`."""
    text = cell_text(value).strip()
    try:
        if text.replace(".", "", 1).isdecimal() and not _COMPACT.fullmatch(text):
            return _from_number(float(text[:30]))
        if text[4:5] != "-" or text[7:8] != "-" or text[10:11] not in ("", "T"):
            text = _as_iso(text)
        moment = datetime.fromisoformat(text)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return None


def _from_number(number: float) -> float | None:
    """Spreadsheets count days from 1900. Tracers count seconds, or milliseconds and so on, from 1970."""
    if 30_000 < number < 80_000:
        return round((number - 25_569) * 86_400)
    while number > 1e11:
        number /= 1000
    return number if number > 1e8 else None


def _as_iso(text: str) -> str:
    if found := _COMPACT.fullmatch(text):
        return "T".join(filter(None, found.groups()))
    if (found := _NAMED_MONTH.match(text)) and (name := (found[2] or found[3]).lower()) in _MONTHS:
        day, month, year = found[1] or found[4], str(_MONTHS.index(name) + 1), found[5]
    elif found := _YEAR_FIRST.match(text):
        year, month, day = found.groups()
    elif found := _DAY_FIRST.match(text):
        day, month, year = found.groups()
    else:
        return text
    clock = text[found.end() :].strip().removesuffix("UTC").strip()
    return f"{year}-{month:0>2}-{day:0>2} {'0' * (clock[1:2] == ':')}{clock}".strip()
