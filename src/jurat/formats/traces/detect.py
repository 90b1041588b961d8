"""Telling which tracer wrote a record."""

from __future__ import annotations

from typing import Any


def tracer_of(record: Any) -> Any:
    return None
