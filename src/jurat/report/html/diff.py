"""Where two outputs differ."""

from __future__ import annotations

import re
from itertools import accumulate

from rapidfuzz.distance import Indel, Postfix, Prefix

_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)
_TOKEN = re.compile(rf"[^\W{_UNSPACED}]+|\s+|.")
"""A word; or one character, in the scripts that put no spaces between words."""
_WORD_END = re.compile(r"\S(?=\s)")

MIN_SHARED = 0.3
"""Texts that share less than this were written anew, and marking them would mark nearly everything."""


def differing_spans(before: str, after: str) -> tuple[list[int], list[int]] | None:
    """For each text, the start and end of every stretch that the other lacks. `None` for unrelated texts."""
    old, new = _tokens(before, after)
    old_at, new_at = ([0, *accumulate(map(len, tokens))] for tokens in (old, new))
    kept = []
    for i, j, size in Indel.opcodes(old, new).as_matching_blocks():
        shared = before[old_at[i] : old_at[i + size]]
        at_an_end = i == j == 0 or (i + size, j + size) == (len(old), len(new))
        # A space or a lone character between two changes is chance, and would cut one change into many.
        if at_an_end or len(shared.strip()) > 1:
            kept.append((old_at[i], new_at[j], len(shared)))
    if sum(size for _, _, size in kept) < MIN_SHARED * min(len(before), len(after)):
        return None
    removed: list[int] = []
    added: list[int] = []
    old_end = new_end = 0
    for old_start, new_start, size in kept:
        removed += [old_end, old_start] if old_start > old_end else []
        added += [new_end, new_start] if new_start > new_end else []
        old_end, new_end = old_start + size, new_start + size
    return removed, added


def _tokens(before: str, after: str) -> list[list[str]]:
    """The whole words with which both texts begin are one token, and so are those with which both end."""
    alike = Prefix.similarity(before, after)
    head = before[: before.rfind(" ", 0, alike) + 1].rstrip()
    found = _WORD_END.search(before, len(before) - Postfix.similarity(before[alike:], after[alike:]))
    tail = before[found.end() :] if found else ""
    return [
        [
            *filter(None, [head]),
            *_TOKEN.findall(text, len(head), len(text) - len(tail)),
            *filter(None, [tail]),
        ]
        for text in (before, after)
    ]
