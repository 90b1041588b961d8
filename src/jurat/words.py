"""Counts and lists in a sentence, for every layer that explains something to a user."""

from __future__ import annotations

from collections.abc import Sequence


def count(n: float, noun: str, plural: str | None = None) -> str:
    """`1 case`, `1,200 cases`"""
    return f"{n:,.0f} {noun if n == 1 else plural or noun + 's'}"


def first_few(names: Sequence[str], limit: int) -> str:
    """`a, b, c`, or `a, b, ...` past the limit."""
    return ", ".join(names[:limit]) + (", ..." if len(names) > limit else "")
