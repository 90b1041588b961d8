"""Keeps users' texts in the report, each once, with the layouts of those that have Markdown."""

from __future__ import annotations

from collections.abc import Callable

import orjson

from jurat.display.markdown import layout_of, may_be_markdown

MAX_MARKDOWN = 2_000_000
"""Characters of Markdown that one report lays out. Parsing it takes far longer than embedding a text."""


def cut_note(text: str, start: int, limit: int) -> str:
    """Which characters are shown, where `limit` of them from `start` are not the whole text."""
    if not start and len(text) <= limit:
        return ""
    return f"characters {start + 1:,} to {min(start + limit, len(text)):,} of {len(text):,}"


class EmbeddedTexts:
    """Gives each text its number in the page."""

    def __init__(self, embed: Callable[[str], int]) -> None:
        """`embed` keeps a text in the page, and gives its number."""
        self.verbatim = embed
        self._known: dict[int, int | None] = {}
        self._of_this_case: dict[int, int] = {}
        self._room = MAX_MARKDOWN
        self.full = False
        """No more Markdown is laid out. It changes only between cases, so that a pair is drawn alike."""

    def prose(self, text: str) -> int:
        """A text that may be Markdown. Its layout is embedded as a text too, to be read when it is drawn."""
        number = self.verbatim(text)
        if self.full or not may_be_markdown(text):
            return number
        if number not in self._known:
            layout = layout_of(text)
            self._known[number] = None if layout is None else self.verbatim(orjson.dumps(layout).decode())
            self._room -= len(text)
        if (known := self._known[number]) is not None:
            self._of_this_case[number] = known
        return number

    def end_case(self) -> dict[int, int]:
        """By the number of each text in the case that has Markdown, the number of its layout."""
        layouts, self._of_this_case = self._of_this_case, {}
        self.full = self._room <= 0
        return layouts
