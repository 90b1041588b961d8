"""The battles of MT-Bench, AlpacaEval and Chatbot Arena, which each name the sides in their own way."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

from jurat.formats.cells import VERDICTS, readings, word
from jurat.formats.rows import Row, fold
from jurat.formats.tools.layout import Layout


class MtBench(Layout):
    """A row has two calls: `g1_winner` with `model_1` shown first, and `g2_winner` with it shown second."""

    NAMES: ClassVar = {"system_a": ("model_1",), "system_b": ("model_2",)}
    OTHERS = ("g1_winner", "g2_winner", "question_id", "turn")

    def fits(self) -> bool:
        # Beside one another, `model_1` and `model_2` may also be two systems' scores.
        says_winner = self._own("g1_winner", "winner") or self._named - {"model1", "model2"}
        return self._has("model_1", "model_2") and bool(says_winner) and not self._has("system")

    def rows(self, row: Row) -> Iterator[Row]:
        row = next(super().rows(row))
        if self._has("winner") or not self._has("g1_winner") or self._named - {"winner"}:
            yield row
            return
        # The two turns of a question are two pairs, which are not independent.
        question = row.cell("id" if self._has("id") else "question_id")
        cells = {"group": question, **row.cells}
        if question is not None:
            turn = word(row.cell("turn"))
            cells["id"] = f"{word(question)} turn {turn}" if turn else question
        for order, call in (("ab", "g1_winner"), ("ba", "g2_winner")):
            if self._has(call):
                yield replace(row, cells=cells | {"order": order, "winner": row.cell(call)})

    def meaning(self, cell: Any) -> Any:
        return {"model1": "system_a", "model2": "system_b"}.get(fold(word(cell)), cell)


class AlpacaEval(Layout):
    """A `preference` is 1 plus the probability that the second output is the better one."""

    NAMES: ClassVar = {"system_a": ("generator_1",), "system_b": ("generator_2",), "prompt": ("instruction",)}
    OTHERS = ("preference",)

    def fits(self) -> bool:
        if self._has("preference") and not self._has("winner"):
            self.winner = "preference"
        return self._has("generator_1", "generator_2")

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
