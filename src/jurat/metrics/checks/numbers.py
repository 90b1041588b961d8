"""Finding numbers in text, as they are written in English, Polish, Chinese, Japanese and Korean."""

from __future__ import annotations

import re
from dataclasses import dataclass
from decimal import Decimal

MAX_LENGTH = 10_000
"""A longer run of digits is a model stuck in a loop, and would overflow a `Decimal`."""

_UNITS = {
    **dict.fromkeys("百백", 10**2),
    **dict.fromkeys("千천", 10**3),
    **dict.fromkeys("万萬만", 10**4),
    **dict.fromkeys("亿億억", 10**8),
    "조": 10**12,
}
# 千克 is a kilogram, 百分 a percentage, and 조 mostly an article of a law.
_UNIT = r"(?:百(?!分)|千(?![克米瓦卡])|[万萬亿億백천만억]|조(?= ?원| ?[\d,]+[천억]))"
_FIGURE = r"\d+(?:[.,]\d+)*"
_SPACED = r"\d{1,3}(?:[ \u00a0\u2009\u202f]\d{3}(?!\d))+(?:[.,]\d+)?"
_NUMBER = re.compile(
    r"(?P<minus>(?<![0-9A-Za-z%)\-])[-\u2212\u2013][$€£¥₩]?)?"
    rf"(?:(?P<units>{_FIGURE} ?(?=[百千万萬亿億]){_UNIT}+(?:{_FIGURE}{_UNIT}+)*(?:\d{{3,4}}(?![\d年]))?"
    rf"|{_FIGURE}{_UNIT}+(?: ?{_FIGURE}{_UNIT}+)*(?: ?\d,?\d{{2,3}}(?= ?원))?)"
    r"|(?<![\d/])(?P<over>\d{1,9})/(?P<under>[1-9]\d{0,8})(?![\d/]|[.,]\d)"
    rf"|(?P<plain>{_SPACED}|{_FIGURE}|(?<![\w.)\]])\.\d+)(?:[eE](?P<exponent>[-+]?\d{{1,3}})(?!\w))?)"
)
_WIDE = re.compile("[０-９]+(?:[．，][０-９]+)*|(?<=\\d)．(?=\\d)|－")
_NARROW = str.maketrans("０１２３４５６７８９．，－", "0123456789.,-")
_GROUPED = {
    mark: re.compile(rf"([1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}|\d*)(?:[{mark}](\d+))?")
    for mark, group in (".,", ",.")
}
_IN_A_NAME_OR_CITATION = re.compile(r"(?:[A-Za-z]-?|[\[【])\Z")


@dataclass(frozen=True, slots=True)
class Number:
    value: Decimal
    written: str

    def __str__(self) -> str:
        plain = f"{self.value:f}"
        return plain[:40] if plain == self.written else f"{self.written[:40]} (read as {plain[:40]})"


def numbers_in(text: str, decimal_mark: str = ".") -> list[Number]:
    """The numbers in order. `decimal_mark` settles only what could be read both ways, such as 1,234.

    Digits in a name (GPT-4) or a citation ([1]) count only where there is no other number.
    """
    text = _WIDE.sub(lambda run: run[0].translate(_NARROW), text)
    free: list[Number] = []
    bound: list[Number] = []
    for found in _NUMBER.finditer(text):
        if len(found[0]) > MAX_LENGTH:
            continue
        is_bound = _IN_A_NAME_OR_CITATION.search(text, max(0, found.start() - 2), found.start())
        values = _values(found, decimal_mark)
        if found["minus"]:
            values[0] = values[0].copy_negate()
        (bound if is_bound else free).extend(
            Number(v, f"{v:f}" if len(values) > 1 else found[0]) for v in values
        )
    return free or bound


def _values(found: re.Match[str], mark: str) -> list[Decimal]:
    if found["units"]:
        return [_with_units(found["units"], mark)]
    if found["over"]:
        return [Decimal(found["over"]) / Decimal(found["under"])]
    values = _figures("".join(found["plain"].split()), mark)
    return [*values[:-1], values[-1].scaleb(int(found["exponent"]))] if found["exponent"] else values


def _figures(written: str, mark: str) -> list[Decimal]:
    """One number or, for a list or a date such as 1,2,3 or 1.02.2026, its parts."""
    for each in (mark, "," if mark == "." else "."):
        if parts := _GROUPED[each].fullmatch(written):
            return [Decimal(re.sub("[.,]", "", parts[1]) + (f".{parts[2]}" if parts[2] else ""))]
    return [Decimal(part) for part in re.split("[.,]", written)]


def _with_units(written: str, mark: str) -> Decimal:
    """A unit multiplies all the smaller terms before it: 1억 2천만 is 120,000,000."""
    terms: list[Decimal] = []
    for piece in re.findall(rf"{_FIGURE}|\S", written):
        if piece not in _UNITS:
            terms.append(_figures(piece, mark)[-1])
            continue
        size = terms.pop()
        while terms and terms[-1] < _UNITS[piece]:
            size += terms.pop()
        terms.append(size * _UNITS[piece])
    return sum(terms, Decimal(0))
