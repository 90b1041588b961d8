"""One column of a score table as numbers."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jurat.errors import InputError
from jurat.formats.cells import NO_VALUE, NOT_APPLICABLE, VERDICTS, Scale, readings, word
from jurat.formats.meanings import Meanings
from jurat.formats.scores.columns import CodedTable
from jurat.records import MissingCause
from jurat.scores import CAUSES, Flags, Floats
from jurat.text import flag

MAX_OFF_SCALE = 0.05
"""A few scores off the scale are a judge's slips. A larger share means that the scale is wrong."""
EMPTY_CELL = np.int8(CAUSES.index(MissingCause.NO_SCORE))
_OFF_SCALE = np.int8(CAUSES.index(MissingCause.OFF_SCALE))
_ROUNDING = 1e-6
"""A score may be off the scale by this share of it, as a cosine of 1.0000001 is."""
_UNIT = (0.0, 1.0)
_USUAL_SCALES = ((0, 1), (1, 5), (0, 5), (1, 10), (0, 10), (0, 100), (-1, 1))
_PASS_WORDS = ("pass", "fail", "passed", "failed", "correct", "incorrect", "通过", "合格", "통과", "합격")


@dataclass(frozen=True)
class ScoreValues:
    """A column's scores, row by row."""

    value: Floats
    """NaN where there is none."""
    applies: Flags
    cause: NDArray[np.int8]
    """Where a score is missing, the position of its cause in `CAUSES`."""
    warning: str | None = None
    off_scale: Floats | None = None
    """Where some scores are off the scale: by how much, as a share of it. Negative below it, and 0 on it."""


class ScoreCells:
    """Reads a column as pass/fail or as graded. Its arrays have an entry for each distinct cell."""

    def __init__(
        self, table: CodedTable, name: str, scale: Scale | None, prefix: str, meanings: Meanings
    ) -> None:
        """`prefix` is `NAME=` where a message should suggest a scale for this column alone."""
        self._table, self._name, self._scale, self._prefix = table, name, scale or _UNIT, prefix
        column = table[name]
        self._column = column = (
            replace(column, cells=list(map(meanings.of, column.cells))) if meanings else column
        )
        self._counts = column.counts()
        self._applies = np.ones(len(column.cells), dtype=np.bool_)
        self._words, self._unreadable, self._ambiguous = np.zeros((3, len(column.cells)), dtype=np.bool_)
        self._numbers = np.array([self._number(i, cell) for i, cell in enumerate(column.cells)], np.float64)
        on_scale = self._numbers.clip(*self._scale)
        rounded = abs(self._numbers - on_scale) < _ROUNDING * (self._scale[1] - self._scale[0])
        self._numbers[rounded] = on_scale[rounded]
        self._read = ~np.isnan(self._numbers)
        self._grades = self._read & ~np.isin(self._numbers, _UNIT)
        self.has_values = bool(self._read.any())
        self.has_words = bool(self._words.any())
        self.has_grades = bool(self._grades.any())
        self.says_pass = any(word(column.cells[i]) in _PASS_WORDS for i in np.flatnonzero(self._words))

    @property
    def unknown(self) -> list[Any]:
        """The cells that are no score, and that no `--values` explains."""
        cells = self._table[self._name].cells if self._unreadable.any() else []
        return [cells[i] for i in np.flatnonzero(self._unreadable)]

    def _number(self, index: int, cell: Any) -> float:
        if type(cell) in (int, float):
            return float(cell)
        if type(cell) is str and "," not in cell and cell.replace(".", "", 1).isdecimal() and len(cell) < 300:
            return float(cell)
        text = word(cell)
        if text in VERDICTS:
            self._words[index] = True
            return VERDICTS[text]
        if text == NOT_APPLICABLE:
            self._applies[index] = False
        elif text not in NO_VALUE:
            if found := readings(text, self._scale):
                self._ambiguous[index] = self._is_ambiguous(found)
                return min(found, key=lambda number: (not self._scale[0] <= number <= self._scale[1], number))
            self._unreadable[index] = True
        return math.nan

    def mostly(self, scale: Scale | None) -> bool:
        """Whether most filled cells are scores: on the scale, or with none, passes and fails."""
        if scale is None:
            fits = np.isin(self._numbers, _UNIT)
        else:
            fits = (self._numbers >= scale[0]) & (self._numbers <= scale[1])
        return bool(self._counts[fits].sum() > self._counts[self._read | self._unreadable].sum() / 2)

    def pass_fail(self, hint: str) -> ScoreValues:
        """`hint` ends the message about a cell that cannot be read."""
        self._refuse(
            self._unreadable,
            "is neither a pass nor a fail. Write 1/0, true/false, PASS/FAIL or yes/no, or leave it empty."
            + hint,
        )
        if self.has_words:
            self._refuse(self._grades, "stands among passes and fails. Write one kind of score in a column.")
        example = flag("--scale", self._prefix + self._likely_scale())
        self._refuse(
            self._grades, f"is neither a pass nor a fail. A graded column needs its range: {example}."
        )
        return self._values(np.zeros_like(self._read))

    def graded(self, hint: str) -> ScoreValues:
        self._refuse(
            self._unreadable, "is not a number. Write the score alone, or leave the cell empty." + hint
        )
        if self._scale != _UNIT:
            self._refuse(self._words, "stands among numbers. Write it as a number.")
        for cells in (self._ambiguous, self._dotted_thousands()):
            self._refuse(cells, "can be read in two ways. Write numbers with no thousands separator.")
        low, high = self._scale
        off = (self._numbers < low) | (self._numbers > high)
        if not off.any():
            return self._values(off)
        found = self._numbers[self._read]
        count, total = self._counts[off].sum(), self._counts[self._read].sum()
        cause = f"is off the scale {low:g}:{high:g} ({count:,} of {total:,} scores are)."
        ends = min(low, math.floor(found.min())), max(high, math.ceil(found.max()))
        wider = flag("--scale", f"{self._prefix}{ends[0]:.15g}:{ends[1]:.15g}")
        if count > MAX_OFF_SCALE * total:
            self._refuse(off, f"{cause} To keep them, give {wider}. If they are errors, empty those cells.")
        warning = self._about(off, f"{cause} Such scores count as missing. To keep them, give {wider}.")
        distance = np.where(off, self._numbers - self._numbers.clip(low, high), 0) / (high - low)
        return replace(self._values(off), warning=warning, off_scale=distance[self._column.codes])

    def _likely_scale(self) -> str:
        """The narrowest of the usual scales that a message can offer, and that would then be accepted."""
        numbers, counts = self._numbers[self._read], self._counts[self._read]
        for low, high in _USUAL_SCALES:
            if counts[(numbers < low) | (numbers > high)].sum() <= MAX_OFF_SCALE * counts.sum():
                return f"{low}:{high}"
        return "LOW:HIGH"

    def _dotted_thousands(self) -> Flags:
        """Beside `2,5`, the cell `1.250` may be over a thousand."""
        cells, scale = self._column.cells, self._scale
        if scale[1] < 1000 or not any(isinstance(cell, str) and "," in cell for cell in cells):
            return np.zeros_like(self._read)
        return np.array([isinstance(c, str) and self._is_ambiguous(readings(word(c), scale)) for c in cells])

    def _is_ambiguous(self, numbers: set[float]) -> bool:
        return sum(self._scale[0] <= number <= self._scale[1] for number in numbers) > 1

    def _values(self, off_scale: Flags) -> ScoreValues:
        codes = self._column.codes
        numbers = np.where(off_scale, np.nan, self._numbers) + 0.0
        causes = np.where(off_scale, _OFF_SCALE, EMPTY_CELL)
        return ScoreValues(numbers[codes], self._applies[codes], causes[codes])

    def _refuse(self, cells: Flags, cause: str) -> None:
        if cells.any():
            raise InputError(self._about(cells, cause))

    def _about(self, cells: Flags, cause: str) -> str:
        """A message about the first of these cells."""
        return self._table.about_cell(self._name, self._column.first_row(int(cells.argmax())), cause)
