"""MT-Bench's judgments: a grade for each answer, or a winner for each pair in both orders."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

from jurat.formats.cells import Scale, readings, word
from jurat.formats.rows import Row, fold
from jurat.formats.tools.layout import Layout

_OF_WINNERS = re.compile("win|prefer|choice|vote|better")
"""In the name of a column, these say that it holds winners."""


class MtBenchGrades(Layout):
    """The judge's `score` runs from 1 to 10, and is -1 where its reply could not be read."""

    NAMES: ClassVar = {"system": ("model",), "score_reason": ("judgment",)}
    OTHERS = ("question_id", "turn", "tstamp")

    def fits(self) -> bool:
        # A user who maps `id` has said what a case is.
        return self._has("question_id", "model", "judgment", "score", "turn") and not self._has("id")

    def rows(self, row: Row) -> Iterator[Row]:
        row = next(super().rows(row))
        row.cells = _of_one_turn(row, row.cell("question_id"))
        if readings(word(row.cell("score")), (1, 10)) == {-1}:
            row.cells[str(self._own("score"))] = None
        yield row

    def scale(self, column: str) -> Scale | None:
        return (1.0, 10.0) if fold(column) == "score" else None


class MtBenchPairs(Layout):
    """A row has two calls: `g1_winner` with `model_1` shown first, and `g2_winner` with it shown second."""

    NAMES: ClassVar = {"system_a": ("model_1",), "system_b": ("model_2",)}
    OTHERS = ("g1_winner", "g2_winner", "question_id", "turn")

    def fits(self) -> bool:
        # Beside one another, `model_1` and `model_2` may also be two systems' scores, or describe a case.
        says_winner = self._own("g1_winner", "winner") or any(map(_OF_WINNERS.search, self._named))
        return self._has("model_1", "model_2") and bool(says_winner) and not self._has("system")

    def rows(self, row: Row) -> Iterator[Row]:
        row = next(super().rows(row))
        if self._has("winner") or not self._has("g1_winner") or self._named - {"winner"}:
            yield row
            return
        cells = _of_one_turn(row, row.cell("id" if self._has("id") else "question_id"))
        for order, call in (("ab", "g1_winner"), ("ba", "g2_winner")):
            if self._has(call):
                yield replace(row, cells=cells | {"order": order, "winner": row.cell(call)})

    def meaning(self, cell: Any) -> Any:
        return {"model1": "system_a", "model2": "system_b"}.get(fold(word(cell)), cell)


def _of_one_turn(row: Row, question: Any) -> dict[str, Any]:
    """The row's cells, with an id and a group: a question's turns are cases that are not independent."""
    cells = {"group": question, **row.cells}
    if question is not None:
        turn = word(row.cell("turn"))
        cells["id"] = f"{word(question)} turn {turn}" if turn else question
    return cells
