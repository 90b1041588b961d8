"""A table's columns as arrays of codes, so that each distinct cell is interpreted once."""

from __future__ import annotations

import hashlib
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, groupby, islice, repeat
from operator import attrgetter
from typing import Any

import numpy as np

from jurat.errors import InputError, unknown
from jurat.formats.cells import name_of, names_in, total_word, usual_spellings
from jurat.formats.rows import Row, cell_text, is_blank
from jurat.formats.scores.lead_ups import LEAD_UP_COLUMNS, output_columns
from jurat.formats.source import Source
from jurat.formats.tools.log import OUTPUT_LIST, TABLE_COLUMNS
from jurat.scores import Ints

INPUT_COLUMNS = ("input", "messages")
CONTENT_COLUMNS = (*INPUT_COLUMNS, "context", "reference", "references")

_BATCH_ROWS = 512
_PROSE_CHARS = 40


@dataclass(frozen=True)
class CodedColumn:
    """Row `i` holds `cells[codes[i]]`."""

    cells: list[Any]
    codes: Ints

    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.cells))

    def first_row(self, cell: int) -> int:
        return int(np.argmax(self.codes == cell))

    def names(self, *, any_case: bool = False) -> CodedColumn:
        """The cells as sorted names. Those that differ only in spaces, or in `any_case`, become one."""
        names = [c.strip() if type(c) is str and c.isascii() else name_of(c) for c in self.cells]
        if any_case:
            usual = _usual([[name] for name in names], self.counts())
            names = [usual[name] for name in names]
        ordered = sorted(dict.fromkeys(names))
        position = dict(zip(ordered, count(), strict=False))
        codes = np.fromiter(map(position.__getitem__, names), np.int64, len(names))
        return CodedColumn(ordered, codes[self.codes])

    def members(self) -> dict[str, Ints]:
        """The rows of each name, where a cell may list several."""
        lists, counts = [names_in(cell) for cell in self.cells], self.counts()
        usual = _usual(lists, counts)
        rows = np.split(np.argsort(self.codes, kind="stable"), np.cumsum(counts)[:-1])
        found: dict[str, list[Ints]] = {}
        for names, some in zip(lists, rows, strict=True):
            for name in {usual[name] for name in names}:
                found.setdefault(name, []).append(some)
        return {name: np.sort(np.concatenate(found[name])) for name in sorted(found)}


def _usual(lists: Sequence[Sequence[str]], counts: Ints) -> dict[str, str]:
    totals: dict[str, int] = defaultdict(int)
    for names, rows in zip(lists, counts.tolist(), strict=True):
        for name in names:
            totals[name] += rows
    return usual_spellings(totals)


class CodedTable:
    """The columns of a source that a reader needs. A million rows take a few bytes for each cell."""

    def __init__(self, wanted: Collection[str], *, find_scores: bool = False) -> None:
        """With `find_scores`, any column that may hold scores is kept too, until it turns out to be prose."""
        self.header: dict[str, None] = {}
        """Every column seen, kept or not."""
        self.output_digests: list[str] = []
        self.output_chars: list[int] = []
        self.output_blank = bytearray()
        """For each row, what is kept of its `output`. All three are empty where no row has that column."""
        self.hashed: dict[str, array[int]] = {}
        """In a table with inputs, a hash of each cell of the columns that may tell two cases apart."""
        self.totals: dict[str, int | None] = {}
        """By the `origin` of a file's rows: the line of the last one, if it seems to sum up the others."""
        self._wanted, self._find_scores = wanted, find_scores
        self._coders: dict[str, tuple[dict[Any, int], array[int]]] = {}
        self._file_systems: Sequence[str] = ()
        """The names that the source puts into the rows of files that have no `system` column."""
        self._lines = array("q")
        self._files: dict[str, tuple[int, set[str]]] = {}
        """By the `origin` of a file's rows: the first of them, and their columns."""

    def __len__(self) -> int:
        return len(self._lines)

    def __contains__(self, name: str) -> bool:
        return name in self._coders

    def __getitem__(self, name: str) -> CodedColumn:
        coder, codes = self._coders[name]
        return CodedColumn(list(coder), np.array(codes, dtype=np.int64))

    def read(self, source: Source, names: Sequence[str], required: Sequence[str] = ()) -> None:
        """Take in every row. Working on some rows of a column at a time leaves each cell to C."""
        self._file_systems = source.file_systems
        if source.is_grid:
            with source.grid(names, required) as grid:
                for lines, cells in grid.columns(_BATCH_ROWS):
                    self._add(grid.origin, lines, cells)
        else:
            for origin, rows in groupby(source.rows(names, required), key=attrgetter("origin")):
                while some := list(islice(rows, _BATCH_ROWS)):
                    self._add(origin, [row.line for row in some], _by_column(some))

    def _add(self, origin: str, lines: Sequence[int], batch: Mapping[str, Sequence[Any]]) -> None:
        before, empty = len(self), [None] * len(lines)
        last_rows = ([cells[i] for cells in batch.values()] for i in range(len(lines))[-2:])
        *others, last = (total_word(c for c in row if c not in self._file_systems) for row in last_rows)
        self.totals[origin] = lines[-1] if last and last not in others else None
        batch, lead_ups = _without_lead_ups(batch, len(lines))
        for name, cells in batch.items():
            may_be_score = self._find_scores and name not in TABLE_COLUMNS
            if name not in self.header and (name in self._wanted or may_be_score):
                coder: dict[Any, int] = defaultdict(count().__next__)
                self._coders[name] = coder, array("i", repeat(coder[None], before) if before else ())
            if name in self and name not in self._wanted and _is_prose(cells):
                del self._coders[name]
            self.header[name] = None
        for name, (coder, codes) in self._coders.items():
            try:
                codes.fromlist(list(map(coder.__getitem__, batch.get(name, empty))))
            except TypeError:
                codes.fromlist([coder[_hashable(cell)] for cell in batch[name]])
        if "output" in self.header:
            texts = [""] * (before - len(self.output_chars))
            texts += map(cell_text, batch.get("output", empty))
            self.output_chars += map(len, texts)
            # An output with steps is not blank, though one with nothing but passages is.
            for i, own in lead_ups.items():
                texts[i - len(lines)] += own.get("messages", "") + own.get("tool_calls", "")
            self.output_blank += bytes(not text or text.isspace() for text in texts)
            for i, own in lead_ups.items():
                texts[i - len(lines)] += f"\0{own.get('context', '')}"
            self.output_digests += [hashlib.blake2s(t.encode(), digest_size=12).hexdigest() for t in texts]
        if any(name in self.header for name in INPUT_COLUMNS):
            self._add_hashes(batch, before)
        self._lines.fromlist(list(lines))
        self._files.setdefault(origin, (before, set()))[1].update(batch)

    def _add_hashes(self, batch: Mapping[str, Sequence[Any]], before: int) -> None:
        for name, cells in batch.items():
            if name in CONTENT_COLUMNS or not (name in TABLE_COLUMNS or name in self._wanted):
                hashes = self.hashed.setdefault(name, array("q"))
                hashes.extend(repeat(0, before - len(hashes)))
                try:
                    hashes.fromlist(list(map(hash, map(str.strip, cells))))
                except TypeError:
                    hashes.fromlist([0 if is_blank(c) else hash(cell_text(c).strip()) for c in cells])

    def hashes(self, name: str) -> Ints:
        """For each row, a positive number that is equal for equal cells, or 0 for an empty cell."""
        hashes = np.array(self.hashed[name], dtype=np.int64)
        return np.pad(hashes & np.iinfo(np.int64).max, (0, len(self) - len(hashes)))

    def require(self, names: Iterable[str], table: str, remedy: str = "") -> None:
        """Refuse a table that lacks a column which the user named."""
        for name in names:
            if name not in self:
                raise InputError(f"{table}: {unknown('column', name, self.header)}{remedy}")

    def in_every_file(self, name: str) -> bool:
        return all(name in header for _, header in self._files.values())

    def require_in_every_file(self, names: Iterable[str], remedy: str = "Add it, or remove it there") -> None:
        """Refuse a column that only some of the files have, as the others' rows would be read as empty."""
        for name in filter(self.__contains__, names):
            for first_row, header in self._files.values():
                if name not in header:
                    cause = f"this file has no column {name!r}, and another has"
                    raise InputError(f"{self.place(first_row)}: {cause}. {remedy}.")

    def line(self, row: int) -> int:
        return self._lines[row]

    def place(self, row: int) -> str:
        origin = next(origin for origin, (start, _) in reversed(self._files.items()) if start <= row)
        return f"{origin}{self._lines[row]}"

    def about_cell(self, name: str, row: int, cause: str) -> str:
        """A message that names a cell's place, column and content."""
        coder, codes = self._coders[name]
        shown = cell_text(list(coder)[codes[row]])[:60]
        return f"{self.place(row)}: {shown!r} in the column {name!r} {cause}"


def _without_lead_ups(
    batch: Mapping[str, Sequence[Any]], size: int
) -> tuple[Mapping[str, Sequence[Any]], dict[int, dict[str, str]]]:
    """Take out the cells that belong to a row's output, as they are no scores and tell no cases apart.

    They are returned by row and column, as text.
    """
    if OUTPUT_LIST not in batch:
        return batch, {}
    rest = {name: list(cells) for name, cells in batch.items() if name != OUTPUT_LIST}
    taken: dict[int, dict[str, str]] = {}
    for i, named in enumerate(batch[OUTPUT_LIST]):
        for name in filter(rest.__contains__, output_columns(named)):
            if text := cell_text(rest[name][i]):
                taken.setdefault(i, {})[name] = text
            rest[name][i] = None
    emptied = [name for name in LEAD_UP_COLUMNS if rest.get(name) == [None] * size]
    return {name: cells for name, cells in rest.items() if name not in emptied}, taken


def _by_column(rows: Sequence[Row]) -> dict[str, list[Any]]:
    """A key that a row lacks is `None` there."""
    records = [row.cells for row in rows]
    keys = dict.fromkeys(key for shape in dict.fromkeys(map(tuple, records)) for key in shape)
    return {key: [record.get(key) for record in records] for key in keys}


def _is_prose(cells: Sequence[object]) -> bool:
    return sum(len(cell_text(cell)) > _PROSE_CHARS for cell in cells[:20]) > 10


def _hashable(cell: Any) -> Any:
    if isinstance(cell, list):
        return tuple(map(cell_text, cell))
    return cell_text(cell) if isinstance(cell, dict) else cell
