"""The rows that `--from` names: tables or other tools' logs, narrowed by `--where`."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from jurat.errors import InputError
from jurat.formats.cells import word
from jurat.formats.files.grids import Grid
from jurat.formats.row_filter import RowFilter
from jurat.formats.rows import ColumnNames, Row
from jurat.formats.table_options import TableOptions, name_value_pairs
from jurat.formats.tables import file_rows, has_header, json_value, open_grid, table_rows
from jurat.formats.tools.detect import joined_logs, read_tool_log
from jurat.formats.tools.log import ToolLog

SIDE_COLUMNS = (("system_a", "system_b"), ("model_a", "model_b"))
"""The two ways to name the systems of a battle."""
_SYSTEM_COLUMNS = ("system", "order", *SIDE_COLUMNS[0], *SIDE_COLUMNS[1])


@dataclass(frozen=True)
class Source:
    """The rows that some table options name. Each call of `rows` reads the files again."""

    options: TableOptions
    _headers: dict[tuple[str, ...], list[str]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        files = [path.resolve() for path in self.options.files]
        for i, path in enumerate(files):
            if path in files[:i]:
                raise InputError(f"{self.options.files[i]}: --from names this file twice. Remove one.")

    @property
    def name(self) -> str:
        return self.options.name

    @cached_property
    def file_systems(self) -> list[str]:
        """For each file, the name of its system if it has no `system` column.

        That is the file's name up to the first dot or, where two files would get one name, the path as given.
        """
        files = self.options.files
        stems = [path.name.partition(".")[0] or "system" for path in files]
        taken = [word(stem) for stem in stems]
        return [s if taken.count(word(s)) == 1 else str(path) for path, s in zip(files, stems, strict=True)]

    @property
    def default_system(self) -> str:
        """The name of the one system in a table that has no `system` column."""
        return next(iter(self.file_systems), "table")

    @cached_property
    def log(self) -> ToolLog | None:
        """The results, where another tool wrote the files."""
        read = {path: read_tool_log(path, self.options.encoding) for path in self.options.files}
        logs = {path: log for path, log in read.items() if log}
        if len(read) == 1 or not logs:
            return next(iter(logs.values()), None)
        if other := next((path for path in read if path not in logs), None):
            path, log = next(iter(logs.items()))
            raise InputError(
                f"{other}: this is no tool's log, so it cannot be read together with {path}, a log of "
                f"{log.tool}. `jurat import` turns a log into a plain table."
            )
        return joined_logs(list(logs.items()), self.file_systems, rename=self.options.one_system_each)

    @cached_property
    def mapping(self) -> dict[str, str]:
        """Jurat's names, to the user's columns."""
        return dict(name_value_pairs(self.options.columns, "--column", "id=question_id"))

    def rows(self, names: Sequence[str] = (), required: Sequence[str] = ()) -> Iterator[Row]:
        """Stream the rows that `--where` keeps. `names` and `required` are as in `read_rows`."""
        if self.is_grid:
            with self.grid(names, required) as grid:
                yield from grid.rows()
            return
        where = RowFilter(self.options.where)
        for place, rows in self._parts(ColumnNames(names, required, self.mapping, where.columns)):
            yield from where.rows(rows, place) if where.columns else rows
        where.finish(self.name)

    def header(self, names: tuple[str, ...] = ()) -> list[str]:
        """The columns of the first row that is kept. They are remembered, as that row may come late."""
        if names not in self._headers:
            self._headers[names] = next((list(row.cells) for row in self.rows(names)), [])
        return self._headers[names]

    @cached_property
    def is_grid(self) -> bool:
        """Whether the source is one CSV file or sheet."""
        files = self.options.files
        return not self.log and len(files) == 1 and has_header(files[0], self.options.encoding)

    @contextmanager
    def grid(self, names: Sequence[str], required: Sequence[str]) -> Iterator[Grid]:
        """The same cells as `rows`, which can then be read by column too. Only where `is_grid`."""
        options, where = self.options, RowFilter(self.options.where)
        asked = ColumnNames(names, required, self.mapping, where.columns)
        with open_grid(options.files[0], asked, options.encoding, options.sheet) as grid:
            if where.columns:
                grid.lines = where.lines(grid.lines, grid.positions, self.name)
            yield grid
        where.finish(self.name)

    @cached_property
    def _in_memory(self) -> list[Any]:
        rows = self.options.rows
        if hasattr(rows, "to_dicts"):
            rows = rows.to_dicts()
        elif hasattr(rows, "to_dict"):
            rows = rows.to_dict("records")
        return [json_value(row) for row in rows]

    def _parts(self, asked: ColumnNames) -> Iterator[tuple[object, Iterator[Row]]]:
        """The rows of each file, with the name that a message gives them. Logs are already one table."""
        files = self.options.files
        if self.log:
            copies = (Row(row.line, dict(row.cells), row.origin) for row in self.log.rows)
            yield self.name, asked.apply(copies, self.name)
        elif not files:
            rows = (Row.of(number, copy(row), "table: row ") for number, row in enumerate(self._in_memory, 1))
            yield self.name, table_rows(rows, asked, self.name)
        elif len(files) == 1:
            yield self.name, file_rows(files[0], asked, self.options.encoding, self.options.sheet)
        else:
            yield from self._several_files(replace(asked, names=[*asked.names, *_SYSTEM_COLUMNS]))

    def _several_files(self, asked: ColumnNames) -> Iterator[tuple[Path, Iterator[Row]]]:
        """A file's first row says whether it holds battles, the scores of named systems, or one system."""
        kinds: dict[bool, Path] = {}
        for path, system in zip(self.options.files, self.file_systems, strict=True):
            rows = file_rows(path, asked, self.options.encoding, self.options.sheet)
            first = next(rows, None)
            if first is None:
                raise InputError(f"{path}: there are no rows. Fill the file, or leave it out of --from.")
            battles = holds_battles(first.cells)
            kinds[battles] = path
            if len(kinds) > 1:
                raise InputError(
                    f"{kinds[True]}: this is a table of battles and {kinds[False]} is one of scores, so they "
                    "cannot be read as one. Give --from one kind at a time."
                )
            # A later file may spell `Correct` as `correct`.
            asked = replace(asked, names=[*asked.names, *first.cells])
            names_systems = battles or "system" in first.cells
            if self.options.one_system_each and "system" in first.cells:
                yield (
                    path,
                    (replace(row, cells=row.cells | {"system": system}) for row in chain([first], rows)),
                )
                continue
            yield path, chain([first], rows) if names_systems else _of_system(system, first, rows)


def _of_system(system: str, first: Row, rest: Iterator[Row]) -> Iterator[Row]:
    for row in chain([first], rest):
        if "system" in row.cells:
            raise first.error("the system is empty. Fill it in, or remove the row.")
        row.cells["system"] = system
        yield row


def holds_battles(header: Collection[str]) -> bool:
    """Whether rows with these columns are about pairs: they name two systems, or an order."""
    names_sides = any(a in header and b in header for a, b in SIDE_COLUMNS)
    return names_sides or ("order" in header and "system" not in header)
