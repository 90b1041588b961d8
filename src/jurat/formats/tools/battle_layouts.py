"""The battles of AlpacaEval and Chatbot Arena, which each name the sides in their own way."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, ClassVar

from jurat.formats.cells import VERDICTS, readings, word
from jurat.formats.rows import Row
from jurat.formats.tools.layout import Layout


class AlpacaEval(Layout):
    """A `preference` is 1 plus the probability that the second output is the better one."""

    NAMES: ClassVar = {"system_a": ("generator_1",), "system_b": ("generator_2",), "prompt": ("instruction",)}
    OTHERS = ("preference",)

    def fits(self) -> bool:
        if self._has("preference") and not self._has("winner"):
            self.winner = "preference"
        return self._has("generator_1", "generator_2") and not self._has("system")

    def meaning(self, cell: Any) -> Any:
        """Old files have 0 for a draw, and -1 is a reply that could not be read."""
        for number in sorted(readings(word(cell), (1, 2))):
            if number in (0, 1.5):
                return "tie"
            if number == -1:
                return None
            if 1 <= number <= 2:
                return "system_a" if number < 1.5 else "system_b"
        return cell


class Arena(Layout):
    """Some of Chatbot Arena's data sets have a column of 1 and 0 for each outcome, and no `winner`."""

    OTHERS = ("winner_model_a", "winner_model_b", "winner_tie")

    def fits(self) -> bool:
        return self._has("model_a", "model_b", *self.OTHERS) and not self._has("winner")

    def rows(self, row: Row) -> Iterator[Row]:
        cells = {name: word(row.cell(name)) for name in self.OTHERS}
        marked = [name for name, text in cells.items() if VERDICTS.get(text) or readings(text, (0, 1)) == {1}]
        if len(marked) > 1:
            raise row.error(f"{marked[0]} and {marked[1]} are both set. A battle has one outcome.")
        row.cells["winner"] = marked[0].removeprefix("winner_") if marked else None
        yield row
