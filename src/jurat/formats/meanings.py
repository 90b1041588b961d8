"""`--values`: what a user's own words for scores, labels and winners mean."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from jurat.errors import InputError
from jurat.formats.cells import NO_VALUE, NOT_APPLICABLE, VERDICTS, WINNERS, word
from jurat.formats.rows import cell_text, fold
from jurat.text import flag

OF_SCORES, OF_WINNERS = "pass, fail, a number or missing", "a, b, tie or missing"
"""The meanings that a message offers."""
_EXAMPLE = "--values complied=pass,refused=fail"
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")
_SIDES = {1.0: "system_a", -1.0: "system_b", 0.0: "tie"}
"""The longer words, since a system may itself be called `a`."""
_MOST_WORDS, _LONGEST_WORD = 12, 60


class Meanings:
    """Turns a cell into a word that Jurat knows. It is false where the user gave no `--values`."""

    def __init__(self, given: Sequence[str] | Mapping[Any, Any]) -> None:
        self._known: dict[str, str] = {}
        for said, meant in given.items() if isinstance(given, Mapping) else _pairs(given):
            meaning = _meaning(said, meant)
            if self._known.setdefault(_key(said), meaning) != meaning:
                raise InputError(f"--values gives {cell_text(said)!r} two meanings. Keep one.")

    def __bool__(self) -> bool:
        return bool(self._known)

    def of(self, cell: Any) -> Any:
        """What the cell means, or the cell itself where nothing was said about it."""
        return self._known.get(_key(cell), cell) if self._known else cell


def values_hint(cells: Iterable[Any], choices: str) -> str:
    """A sentence that offers the flag for these unknown words. It is empty where they are free text."""
    words = list({_key(cell): cell_text(cell).strip() for cell in cells}.values())
    if not 0 < len(words) <= _MOST_WORDS or any(len(each) > _LONGEST_WORD for each in words):
        return ""
    given = flag("--values", ",".join(f"{each}=..." for each in words))
    return f" To keep your own words, add {given} with {choices} in place of the dots."


def _pairs(given: Sequence[str]) -> Iterator[tuple[str, str]]:
    """A word may hold commas and equals signs, as `yes, partly` and `A=B` do. A meaning holds neither."""
    for text in [given] if isinstance(given, str) else given:
        start: list[str] = []
        for part in unicodedata.normalize("NFKC", text).rstrip(", ").split(","):
            said, equals, meant = part.rpartition("=")
            if equals and meant.strip():
                yield ",".join([*start, said]), meant
            start = [] if equals and meant.strip() else [*start, part]
            if equals and start:
                break
        if start:
            raise InputError(f"--values {text}: give each word a meaning, as in {_EXAMPLE}.")


def _key(cell: Any) -> str:
    """pandas writes 1 as `1.0` in a column that has gaps, and a Polish sheet writes 1.5 as `1,5`."""
    text = word(cell)
    return repr(float(number)) if _NUMBER.fullmatch(number := text.replace(",", ".")) else text


def _meaning(said: Any, meant: Any) -> str:
    text = word(meant)
    if fold(text) in WINNERS:
        return _SIDES[WINNERS[fold(text)]]
    if text in VERDICTS or text in NO_VALUE or text == NOT_APPLICABLE or _NUMBER.fullmatch(text):
        return text
    raise InputError(
        f"--values: {cell_text(said).strip()!r} cannot mean {cell_text(meant)!r}. A score means {OF_SCORES}, "
        f"and a winner {OF_WINNERS}."
    )
