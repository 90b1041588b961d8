"""What a cell means: a list, a name, a verdict or a number, as people write them."""

from __future__ import annotations

import ast
import math
import re
import unicodedata
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from jurat.errors import InputError
from jurat.formats.files.json_file import decoded, whole_characters
from jurat.formats.rows import cell_text

Scale = tuple[float, float]

NOT_APPLICABLE = "not applicable"
"""In a score column: the metric does not apply to this case, so nothing is missing."""


def _opposites(*pairs: tuple[str, str]) -> dict[str, float]:
    return {word: value for pair in pairs for word, value in zip(pair, (1.0, 0.0), strict=True)}


YES_OR_NO = _opposites(
    ("true", "false"), ("yes", "no"), ("y", "n"), ("是", "否"), ("예", "아니오"), ("네", "아니요"),
    ("tak", "nie"), ("prawda", "fałsz"), ("wahr", "falsch"), ("vrai", "faux"),
)  # fmt: skip
VERDICTS = YES_OR_NO | _opposites(
    ("pass", "fail"), ("passed", "failed"), ("correct", "incorrect"), ("✓", "✗"), ("✔", "✘"), ("✅", "❌"),
    ("通过", "不通过"), ("通过", "未通过"), ("通过", "失败"), ("合格", "不合格"),
    ("통과", "실패"), ("합격", "불합격"),
)  # fmt: skip
_TIES = (
    *("tie", "draw", "bothbad", "bothgood", "平", "平局", "무승부", "remis"),
    *("tie(bothbad)", "tie(inconsistent)", "tievote", "bothbadvote", "a=b"),
)
WINNERS = {
    **dict.fromkeys(("a", "modela", "systema", "outputa", "left", "leftvote", "a>b", "a>>b"), 1.0),
    **dict.fromkeys(("b", "modelb", "systemb", "outputb", "right", "rightvote", "b>a", "b>>a"), -1.0),
    **dict.fromkeys(_TIES, 0.0),
}
"""Who won a battle: 1 for `a`, -1 for `b` and 0 for a tie. Look a cell up as `fold(word(cell))`."""
NO_VALUE = {
    *("", "-", "--", "–", "—", "?", "n/a", "na", "#n/a", "<na>", "nan", "none", "null", "\\n"),
    *("missing", "error", "skip", "skipped"),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
}

_TOTALS = (
    *("total", "totals", "grand total", "sum", "average", "mean", "avg"),
    *("合计", "总计", "平均", "합계", "총계", "평균", "razem", "suma", "średnia"),
)
_PLAIN = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([, '][0-9]{3})+(\.[0-9]*)?")
_SWAP_MARKS = str.maketrans(",.", ".,")


def word(cell: Any) -> str:
    """A cell without what typing varies: spacing, letter case, full-width forms and a closing full stop."""
    text = unicodedata.normalize("NFKC", cell_text(cell)).replace("\ufe0f", "").casefold()
    return " ".join(text.split()).removesuffix(".").removesuffix("。")


def total_word(cells: Iterable[Any]) -> str:
    """The word, such as "total", that opens a row which otherwise holds only numbers. Empty for other rows.

    A case may well be called `sum` or `mean`, but it has further texts, such as its input or its verdict.
    """
    # A mapped column is in the row twice.
    first, *rest = [text for text in dict.fromkeys(map(word, cells)) if text not in NO_VALUE] or [""]
    if first.rstrip(":") not in _TOTALS:
        return ""
    return first if all(readings(text.partition("/")[0], (0, 1)) for text in rest) else ""


def readings(text: str, scale: Scale) -> set[float]:
    """The numbers that a `word` can stand for: `1,250` has two. `80%` and `4/5` depend on the scale."""
    text = text.replace("−", "-")
    divisor = 1
    if text.endswith("%"):
        text, divisor = text[:-1].strip(), 1 if scale[1] == 100 else 100
    text = text.removesuffix(f"/{scale[1]:g}")
    found = set()
    for spelling in (text, text.translate(_SWAP_MARKS)):
        if _GROUPED.fullmatch(spelling):
            spelling = re.sub("[, ']", "", spelling)
        if _PLAIN.fullmatch(spelling) and math.isfinite(number := float(spelling)):
            found.add(number / divisor)
    return found


def parse_scale(scale: str | Scale) -> Scale:
    """`LOW:HIGH` or, from Python, a pair."""
    text = scale if isinstance(scale, str) else ":".join(map(str, scale))
    try:
        low, high = (float(end.replace(",", ".")) for end in text.split(":"))
    except ValueError:
        low = high = math.nan
    if not (low < high and math.isfinite(high - low)):
        raise InputError(f"--scale {text}: write the lowest and the highest possible score, such as 1:5.")
    return low, high


def listed(cell: Any, *, from_text: bool = True) -> list[Any]:
    """A cell's items. Text is one item, unless it spells a list of texts as JSON or pandas writes it."""
    if from_text and isinstance(cell, str):
        items = list_spelt(cell)
        if isinstance(items, list) and all(isinstance(item, str) for item in items):
            return [whole_characters(item) for item in items]
    return list(cell) if isinstance(cell, list | tuple) else [cell]


def list_spelt(cell: Any) -> Any:
    """The list that a text spells as JSON or pandas writes it. Any other cell comes back as it is."""
    if not (isinstance(cell, str) and cell.lstrip().startswith("[")):
        return cell
    items = decoded(cell)
    if items is cell and cell.lstrip().startswith(("['", '["', "[{'")):
        not_a_list = suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError)
        with not_a_list, warnings.catch_warnings(action="ignore"):
            items = ast.literal_eval(cell.strip())
    return items


def name_of(cell: Any) -> str:
    """An id or a name. macOS and Windows compose Hangul and Polish letters differently."""
    return unicodedata.normalize("NFC", cell_text(cell).strip())


def names_in(cell: Any) -> list[str]:
    return [name for item in listed(cell) if (name := name_of(item))]


def usual_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Each name, to the most used of those that differ from it only as `word` allows."""
    usual: dict[str, str] = {}
    for name, _ in sorted(counts.items(), key=lambda item: (-item[1], item[0].swapcase())):
        usual.setdefault(word(name) or name, name)
    return {name: usual[word(name) or name] for name in counts}
