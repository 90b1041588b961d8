"""How to draw a text's Markdown, without hiding anything that it says.

A layout is a small tree of tags whose leaves are stretches of the text. So a page needs no HTML from a user,
and marks on the text keep their places when it is drawn. Only the signs of what is drawn are left out. A
block that would lose anything else, such as a table with a cell too many, stays as it was typed.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

from jurat.display.json_text import is_json

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

Layout: TypeAlias = list[Any]
"""Each item is `[tag, *items]`, or `[start, end]` for a stretch of the text, counted in code points."""

MAX_CHARS = 100_000
"""A longer text stays as it was typed."""

_LINE_WITH_A_SIGN = re.compile(r"\n[ \t]*(?:[-+>]\s|#{1,6}\s|\d{1,9}[.)]\s|---|~~~)")
_MOST_NESTED = 30
_LINE_END = re.compile(r"\r\n?|\n")
_STARS = re.compile(r"\*+")
_RULE = re.compile(r"-[- \t]*")
_CLOSING_HASHES = re.compile("#+")
_ROW_OF_DASHES = re.compile(r"[-:][-:| \t]*")
_BEFORE_EMPHASIS, _AFTER_EMPHASIS = "(\"'“„‘«—–", ").,;:!?\"'”’»—–…-"
_NEVER_FIRST = ",.;:!?)/，。、；：！？）"
_ALIGNED = {"text-align:right": "-right", "text-align:center": "-center"}


def may_be_markdown(text: str) -> bool:
    """A quick look for its signs, which spares plain texts the parser."""
    signs = "*" in text or "`" in text or "|" in text or _LINE_WITH_A_SIGN.search(f"\n{text}")
    return bool(signs) and len(text) <= MAX_CHARS and not is_json(text)


def layout_of(text: str) -> Layout | None:
    """`None` for a text with no Markdown to draw."""
    if not may_be_markdown(text):
        return None
    starts = [0, *(found.end() for found in _LINE_END.finditer(text)), len(text)]
    blocks: list[list[Token]] = []
    for token in _parser().parse(text):
        if token.level == 0 and token.map:
            blocks.append([])
        blocks[-1].append(token)
    # Each block reaches to the next, so that no line of the text can fall between two.
    edges = [0, *(starts[own[0].map[0]] for own in blocks[1:] if own[0].map), len(text)]
    layout = [
        _block(text, own, start, end) for own, start, end in zip(blocks, edges, edges[1:], strict=False)
    ]
    only_text = all(
        block[0] == "p" and all(isinstance(item[0], int) for item in block[1:]) for block in layout
    )
    return None if only_text else layout


def _block(text: str, tokens: Sequence[Token], start: int, end: int) -> Layout:
    try:
        return _BlockReader(text, start, end).read(tokens)
    except _WouldHide:
        return ["pre" if tokens[0].tag == "table" else "p", [start, start + len(text[start:end].rstrip())]]


class _WouldHide(Exception):
    """Drawing the block would leave out more than its own signs."""


class _BlockReader:
    """Finds each of a block's tokens in the text, in order, and so accounts for every character."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self._text, self._at, self._end = text, start, end
        self._open: list[Layout] = [[""]]
        self._ignored = " \t\r\n"

    def read(self, tokens: Sequence[Token]) -> Layout:
        for token in tokens:
            self._block_token(token)
        if self._text[self._at : self._end].strip(self._ignored):
            raise _WouldHide
        block: Layout = self._open[0][1]
        return block

    def _block_token(self, token: Token) -> None:
        if token.nesting < 0:
            self._open.pop()
            if token.tag == "thead":
                self._pass(_ROW_OF_DASHES)
            elif token.type == "heading_close" and len(self._open) == 1:
                self._pass(_CLOSING_HASHES, optional=True)
        elif token.nesting > 0:
            self._enter(token)
        elif token.type == "inline":
            self._keep_indentation()
            for child in token.children or ():
                self._inline_token(child)
        elif token.type == "hr":
            self._pass(_RULE)
            self._open[-1].append(["hr"])
        else:
            self._code_block(token)

    def _enter(self, token: Token) -> None:
        tag = token.tag + _ALIGNED.get(str(token.attrs.get("style")), "")
        if token.type == "heading_open":
            self._find(token.markup)
            tag = "heading" if len(token.markup) <= 2 else "subheading"
        elif tag == "blockquote":
            # `>5` is a comparison, and `>>>` is Python's prompt.
            self._find("> ")
            self._ignored += ">"
        elif tag == "table":
            self._ignored += "|"
        self._push(tag)
        if tag == "li":
            # Numbers and signs stay as typed, since a list may be numbered wrongly, or be a diff.
            marker = self._find(token.info + token.markup)
            self._open[-1].append(["bullet"] if token.markup == "*" else ["marker", marker])

    def _code_block(self, token: Token) -> None:
        if token.type != "fence" and token.level == 0:
            # Indented lines go on with code that has no fence, so they keep all their indentation.
            raise _WouldHide
        self._push("pre")
        if token.type == "fence":
            self._find(token.markup)
            if language := token.info.strip():
                self._open[-1].append(["language", self._find(language)])
        for line in token.content.rstrip("\n").split("\n") if token.content.strip() else ():
            if len(self._open[-1]) > 1 and self._open[-1][-1][0] != "language":
                self._line_break()
            self._show(line)
        self._open.pop()
        if token.type == "fence":
            self._pass(re.compile(f"{token.markup}+"), optional=True)

    def _inline_token(self, token: Token) -> None:
        if token.type in ("softbreak", "hardbreak"):
            if self._text.startswith("\\", self._at):
                self._show("\\")
            self._line_break()
            self._keep_indentation()
        elif token.nesting:
            self._find(token.markup)
            if token.nesting > 0:
                self._push(token.tag)
            else:
                self._open.pop()
        elif token.type == "code_inline":
            self._code_span(token.markup)
        elif token.type == "text_special":
            # A backslash stays, as in `\(x\)` or `\\server`.
            self._show(token.markup)
        else:
            self._show(token.content)

    def _code_span(self, ticks: str) -> None:
        start, inner = self._find(ticks)
        closing = re.compile(f"(?<!`){ticks}(?!`)").search(self._text, inner, self._end)
        if not closing:
            raise _WouldHide
        self._at = closing.end()
        # A backtick inside a word stands for an apostrophe.
        if _is_narrow_letter(self._text[start - 1 : start]):
            self._add(start, self._at)
        else:
            self._open[-1].append(["code", [inner, closing.start()]])

    def _push(self, tag: str) -> None:
        if len(self._open) > _MOST_NESTED:
            raise _WouldHide
        self._open[-1].append([tag])
        self._open.append(self._open[-1][-1])

    def _show(self, piece: str) -> None:
        """In a table's cell, the parser has taken the backslash from each `\\|`."""
        if piece:
            in_cell = any(node[0] == "tr" for node in self._open)
            self._add(*self._find(piece.replace("|", "\\|") if in_cell else piece))

    def _add(self, start: int, end: int) -> None:
        items = self._open[-1]
        if len(items) > 1 and isinstance(items[-1][0], int) and items[-1][1] == start:
            items[-1][1] = end
        elif start < end:
            items.append([start, end])

    def _line_break(self) -> None:
        found = _LINE_END.search(self._text, self._at, self._end)
        if not found or self._text[self._at : found.start()].strip(self._ignored):
            raise _WouldHide
        self._add(*found.span())
        self._at = found.end()

    def _keep_indentation(self) -> None:
        """Outside lists and quotations it may be that of code with no fence around it."""
        if self._open[1][0] == "p":
            start = self._at
            while self._text.startswith((" ", "\t"), self._at):
                self._at += 1
            self._add(start, self._at)

    def _find(self, piece: str) -> list[int]:
        while not self._text.startswith(piece, self._at, self._end):
            self._skip()
        self._at += len(piece)
        return [self._at - len(piece), self._at]

    def _pass(self, sign: re.Pattern[str], optional: bool = False) -> None:
        at = self._at
        while at < self._end and self._text[at] in self._ignored:
            at += 1
        if found := sign.match(self._text, at, self._end):
            self._at = found.end()
        elif not optional:
            raise _WouldHide

    def _skip(self) -> None:
        if self._at >= self._end or self._text[self._at] not in self._ignored:
            raise _WouldHide
        self._at += 1


@cache
def _parser() -> MarkdownIt:
    """Links, images, HTML, entities and reference definitions are off, so they stay as they were typed."""
    from markdown_it import MarkdownIt

    blocks = ["table", "code", "fence", "blockquote", "hr", "list", "heading"]
    parser = MarkdownIt("zero").enable([*blocks, "newline", "escape", "backticks", "emphasis"])
    parser.disable("text_join").inline.ruler.at("emphasis", _emphasis)
    return parser


def _emphasis(state: StateInline, silent: bool) -> bool:
    """Takes the place of CommonMark's rule, which eats the signs in `2*3*4` and `__init__`.

    That rule also misses `**注意：**请`, as it expects a space where Chinese and Korean have none.
    """
    from markdown_it.rules_inline.state_inline import Delimiter

    stars = _STARS.match(state.src, state.pos, state.posMax)
    if silent or not stars:
        return False
    before, after = state.src[stars.start() - 1 : stars.start()], state.src[stars.end() : stars.end() + 1]
    size = len(stars[0])
    opens = after not in _NEVER_FIRST and _is_an_edge(size, before, after, _BEFORE_EMPHASIS)
    opens = opens and (size > 1 or not after.isdigit())
    closes = _is_an_edge(size, after, before, _AFTER_EMPHASIS)
    for _ in range(size):
        state.push("text", "", 0).content = "*"
        place = len(state.tokens) - 1
        state.delimiters.append(
            Delimiter(marker=ord("*"), length=size, token=place, end=-1, open=opens, close=closes)
        )
    state.pos = stars.end()
    return True


def _is_an_edge(stars: int, outside: str, inside: str, punctuation: str) -> bool:
    """Whether that many stars, between these two characters, can begin or end an emphasis."""
    if stars > 3 or not inside.strip():
        return False
    return (
        not outside.strip() or outside in punctuation or (stars > 1 and any(map(_is_wide, outside + inside)))
    )


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF"


def _is_narrow_letter(character: str) -> bool:
    return character.isalpha() and not _is_wide(character)
