"""A stretch of time in a log, as `--period` names it."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from jurat.errors import InputError
from jurat.formats.traces.times import epoch_seconds

_WEEK = re.compile(r"(\d{4})-?W(\d\d?)", re.IGNORECASE)
_MONTH = re.compile(r"(\d{4})-(\d\d?)")
_DAY = 86_400


@dataclass(frozen=True)
class Period:
    """From `start` up to, but not including, `end`. Both are in seconds since 1970."""

    name: str
    start: float
    end: float

    @classmethod
    def named(cls, text: str) -> Period:
        """A day, an ISO week or a month; or `FROM..TO`, which holds both ends and may leave one open."""
        first, dots, last = (part.strip() for part in text.partition(".."))
        try:
            start = _span(first)[0] if first else -math.inf
            end = _span(last or first)[1] if last or not dots else math.inf
        except (ValueError, OverflowError):
            start = end = math.nan
        if not ((first or last) and start < end):
            raise InputError(
                f"--period {text}: write a week, a month, a day, or the first and the last day, as in "
                "2026-W10, 2026-03, 2026-03-02 or 2026-03-02..2026-03-08."
            )
        return cls(text.strip(), start, end)


def _span(text: str) -> tuple[float, float]:
    """A time of day is one instant, and so is not part of a period that ends with it."""
    if found := _WEEK.fullmatch(text):
        monday = datetime.fromisocalendar(int(found[1]), int(found[2]), 1).replace(tzinfo=UTC)
        return monday.timestamp(), monday.timestamp() + 7 * _DAY
    if found := _MONTH.fullmatch(text):
        first = datetime(int(found[1]), int(found[2]), 1, tzinfo=UTC)
        return first.timestamp(), (first + timedelta(days=31)).replace(day=1).timestamp()
    if (start := epoch_seconds(text)) is None:
        raise ValueError(text)
    return start, start + (_DAY if ":" not in text and start % _DAY == 0 else 0)
