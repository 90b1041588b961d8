"""A plain table whose columns have another tool's names, and what that tool means by them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from jurat.formats.cells import Scale
from jurat.formats.rows import Row, fold, spelt_as_in


class Layout:
    """Gives rows the columns that Jurat reads. The tool's own stay, and what `--column` mapped is kept."""

    NAMES: ClassVar[Mapping[str, Sequence[str]]] = {}
    """For each of Jurat's columns, the tool's names for it. The first that a file has counts."""
    OTHERS: ClassVar[Sequence[str]] = ()
    """The tool's further columns, which help to find the header too. None is taken for an output's score."""

    winner = "winner"
    """In a table of battles, the column to read when none is named."""
    fallback_scale: Scale | None = None
    """The scale of a graded column that nothing else gives one."""

    def __init__(self, header: Collection[str], named: Collection[str] = ()) -> None:
        """`header` has a file's columns, and `named` those that `--score` names."""
        self._header, self._folded, self._named = header, set(map(fold, header)), set(map(fold, named))
        self.copied = {
            name: own
            for name, theirs in self.NAMES.items()
            if not self._has(name) and (own := self._own(*theirs))
        }
        """Jurat's names, to the file's columns that they are read from."""

    def fits(self) -> bool:
        return bool(self.copied)

    def rows(self, row: Row) -> Iterator[Row]:
        """The rows that one of the tool's stands for."""
        row.cells.update({name: row.cells.get(own) for name, own in self.copied.items()})
        yield row

    def meaning(self, cell: Any) -> Any:
        """A cell in a column of winners, in words that Jurat knows."""
        return cell

    def scale(self, column: str) -> Scale | None:
        """The scale of a column that is known to be one of the tool's metrics."""
        return None

    def lower_is_better(self, column: str) -> bool:
        return False

    def _has(self, *names: str) -> bool:
        return all(fold(name) in self._folded for name in names)

    def _own(self, *names: str) -> str | None:
        """The file's spelling of the first of these columns that it has."""
        return next((spelt_as_in(self._header, name) for name in names if self._has(name)), None)


class Spreadsheet(Layout):
    """The names that people give the input and the output. They are looked for only to pair two runs."""

    NAMES: ClassVar = {
        "input": (
            *("user_input", "question", "query", "instruction", "prompt"),
            *("问题", "输入", "질문", "입력", "pytanie"),
        ),
        "output": ("response", "actual_output", "model_output", "completion"),
    }

    def fits(self) -> bool:
        if self._has("messages"):
            self.copied.pop("input", None)
        return super().fits()
