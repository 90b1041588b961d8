"""JavaScript's regular expressions, with no flags, in the syntax of the `regex` package."""

from __future__ import annotations

import re
from functools import lru_cache

from jurat.metrics.checks.patterns import TimedPattern, timed_pattern

SPACE = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
"""What `\\s` and `trim` take for white space, as the inside of a character class."""

_NOT_SPACE = (
    r"\x00-\x08\x0e-\x1f!-\x9f\xa1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e"
    r"\u2060-\u2fff\u3001-\ufefe\uff00-\uffff"
)
_SETS = {"s": SPACE, "S": _NOT_SPACE, "d": r"\d", "D": r"\D", "w": r"\w", "W": r"\W"}
_ESCAPE = r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|c[A-Za-z]|[0-3][0-7]{0,2}|[4-7][0-7]?|.)"
_PIECE = re.compile(
    rf"\\k<(?P<named>\w+)>|\\(?P<numbered>[1-9][0-9]*)|{_ESCAPE}|\[(?P<members>(?:\\.|[^\]\\])*+)\]"
    r"|(?P<group>\(\?(?:[:=!]|<[=!]|<\w+>))|(?P<repeat>(?:[*+?]|\{[0-9]+(?:,[0-9]*)?\})\??)|.",
    re.DOTALL,
)
_MEMBER = re.compile(rf"({_ESCAPE}|.)(?:-({_ESCAPE}|.))?", re.DOTALL)
_OUTSIDE_A_CLASS = {
    ".": r"[^\n\r\u2028\u2029]",
    "$": r"\Z",
    **{same: same for same in ("^", "|", "(", ")", r"\b", r"\B")},
}
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


def code_units(text: str) -> str:
    """The text as JavaScript counts it, in which an emoji is two characters."""

    def halves(found: re.Match[str]) -> str:
        high, low = divmod(ord(found[0]) - 0x10000, 0x400)
        return chr(0xD800 + high) + chr(0xDC00 + low)

    return _ASTRAL.sub(halves, text)


@lru_cache(maxsize=1024)
def js_pattern(source: str) -> TimedPattern:
    """To be searched for in `code_units`. Raises `ValueError` where JavaScript would refuse the pattern."""
    pieces, repeatable = ["(?a)"], False
    for found in _PIECE.finditer(code_units(source)):
        piece = found[0]
        if (found["repeat"] and not repeatable) or piece in ("[", "\\"):
            raise ValueError(f"{source!r} is not a regular expression in JavaScript")
        repeatable = not (found["repeat"] or found["group"] or piece in ("^", "$", "|", "(", r"\b", r"\B"))
        if group := found["named"] or found["numbered"]:
            # A group that took no part in the match stands for the empty text.
            piece = rf"(?({group})\g<{group}>)"
        elif found["members"] is not None:
            piece = _class(found["members"])
        elif not (found["repeat"] or found["group"]):
            piece = _OUTSIDE_A_CLASS.get(piece) or f"[{_member(piece)}]"
        pieces.append(piece)
    try:
        return timed_pattern("".join(pieces))
    except ValueError as error:
        cause = getattr(error.__cause__, "msg", "its counted repeats are too long")
        raise ValueError(f"{source!r} cannot be used as a regular expression: {cause}") from None


def _class(members: str) -> str:
    negated, inside = members.startswith("^"), ""
    for first, last in _MEMBER.findall(members.removeprefix("^")):
        dash = r"\-" if first[1:] in _SETS or last[1:] in _SETS else "-"
        inside += _member(first) + (dash + _member(last) if last else "")
    if not inside:
        negated, inside = not negated, r"\x00-\uffff"
    return f"[{'^' * negated}{inside}]"


def _member(piece: str) -> str:
    """One character or escape, as it is written inside a class."""
    escaped = piece[1:]
    if escaped in _SETS:
        return _SETS[escaped]
    if escaped in tuple("bfnrtv") or (len(escaped) > 1 and escaped[0] in "ux"):
        return piece
    if escaped[:1] in tuple("01234567"):
        code = int(escaped, 8)
    else:
        code = ord(piece[-1]) % 32 if len(escaped) == 2 else ord(piece[-1])
    return rf"\u{code:04x}"
