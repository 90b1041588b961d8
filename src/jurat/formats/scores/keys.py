"""Which case, system and repeat each row of a score table is about."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from jurat.errors import InputError
from jurat.formats.rows import cell_text
from jurat.formats.scores.columns import CodedColumn, CodedTable
from jurat.formats.scores.pairing import Pairing, pair_rows
from jurat.formats.scores.values import ScoreValues
from jurat.formats.source import Source
from jurat.formats.tools.log import TABLE_COLUMNS
from jurat.records import digest
from jurat.scores import Flags, Ints, OutputColumn, ScoreColumn

KEY_COLUMNS = ("id", "system", "repeat", "slice", "slices", "group")


@dataclass(frozen=True)
class RowKeys:
    """`case` and `repeat` have an entry for each row, in the file's order. The rest is as in `ScoreTable`."""

    case_ids: list[str]
    case: Ints
    repeat: Ints
    rows: dict[str, Ints]
    """Each system's rows, sorted by case and repeat."""
    slices: dict[str, Ints]
    groups: Ints | None
    warnings: Sequence[str] = ()

    def column(self, values: ScoreValues, kept: Flags | None = None) -> ScoreColumn:
        """The scores by system, then by case and repeat."""
        parts = [rows if kept is None else rows[kept[rows]] for rows in self.rows.values()]
        system, rows = np.repeat(np.arange(len(parts)), [len(part) for part in parts]), np.concatenate(parts)
        return ScoreColumn(
            list(self.rows),
            system,
            self.case[rows],
            self.repeat[rows],
            values.value[rows],
            values.cause[rows],
        )

    def digest(self, values: Mapping[str, ScoreValues], outputs: Iterable[OutputColumn] = ()) -> str:
        """A hash of the content, whatever the order of the rows. It enters a result's signature."""
        content = hashlib.sha256("\n".join(self.case_ids).encode())
        order = np.concatenate(list(self.rows.values()))
        content.update(self.case[order].tobytes())
        content.update(self.repeat[order].tobytes())
        for array in (*self.slices.values(), self.groups):
            content.update(b"" if array is None else array.tobytes())
        for name in sorted(values):
            content.update(np.nan_to_num(values[name].value[order], nan=np.inf, copy=False).tobytes())
            content.update(values[name].applies[order].tobytes())
        for output in outputs:
            content.update("".join(output.digest).encode())
        sizes = {system: len(rows) for system, rows in self.rows.items()}
        return digest(content.hexdigest(), sizes, list(self.slices), sorted(values))


def row_keys(columns: CodedTable, source: Source, others: Collection[str] = ()) -> RowKeys:
    """Without `system`, the file is one system. Without `id` too, each row is a case.

    `others` are the columns that may tell apart two cases with the same input.
    """
    count = len(columns)
    same = np.zeros(count, dtype=np.int64)
    has_ids = "id" in columns and (bool(source.log) or columns.in_every_file("id"))
    given = required_names(columns, "id") if has_ids else None
    systems = CodedColumn([source.default_system], same)
    if "system" in columns:
        systems = required_names(columns, "system", any_case=True)
    if "system" in columns and not source.options.unpaired:
        pairing = pair_rows(columns, source, systems, given, others)
    else:
        pairing = Pairing(_own_ids(columns, given, systems if "system" in columns else None))
    ids, repeat = pairing.ids, _repeats(columns["repeat"]) if "repeat" in columns else same
    if pairing.by_input:
        repeat = _counted(systems.codes * len(ids.cells) + ids.codes, repeat)
    key = (systems.codes * len(ids.cells) + ids.codes) * (int(repeat.max()) + 1) + repeat
    order = np.argsort(key, kind="stable")
    twice = np.flatnonzero(np.diff(key[order]) == 0)
    if twice.size:
        at = twice[np.argmin(order[twice + 1])]
        raise _duplicate(columns, source, int(order[at]), int(order[at + 1]))
    slices: dict[str, Ints] = {}
    for name in ("slices", "slice"):
        if name in columns:
            slices |= {s: _distinct(ids.codes[rows]) for s, rows in columns[name].members().items()}
    rows = dict(zip(systems.cells, np.split(order, np.cumsum(systems.counts())[:-1]), strict=True))
    return RowKeys(ids.cells, ids.codes, repeat, rows, slices, _groups(columns, ids), pairing.warnings)


def _own_ids(columns: CodedTable, ids: CodedColumn | None, systems: CodedColumn | None) -> CodedColumn:
    """Ids for rows that are not paired. No two `systems` share one, as in `q7 (old)` or `row 8 (old)`."""
    if ids and not systems:
        return ids
    lines = map(columns.line, range(len(columns)))
    names = [ids.cells[code] for code in ids.codes] if ids else [f"row {line}" for line in lines]
    if systems:
        names = [f"{name} ({systems.cells[code]})" for name, code in zip(names, systems.codes, strict=True)]
    return CodedColumn(names, np.arange(len(names))).names()


def _counted(key: Ints, repeat: Ints) -> Ints:
    """For each row, how many rows with its key come before it, by their `repeat` and then in the file."""
    order = np.lexsort((repeat, key))
    counted = np.empty_like(order)
    counted[order] = np.arange(len(key)) - np.searchsorted(key[order], key[order])
    return counted


def required_names(columns: CodedTable, name: str, *, any_case: bool = False) -> CodedColumn:
    column = columns[name].names(any_case=any_case)
    if column.cells[0] == "":
        raise InputError(
            f"{columns.place(column.first_row(0))}: the {name} is empty. Fill it in, or remove the row."
        )
    return column


def _distinct(values: Ints) -> Ints:
    """The same as `np.unique`, which takes several times as long on a large table."""
    ordered = np.sort(values)
    return np.asarray(ordered[np.diff(ordered, prepend=-1) != 0])


def _repeats(column: CodedColumn) -> Ints:
    """Repeats numbered from 0. Shorter names come first, so that 2 comes before 10."""
    names = column.names()
    order = sorted(range(len(names.cells)), key=lambda i: len(names.cells[i]))
    return np.asarray(np.argsort(order)[names.codes])


def _groups(columns: CodedTable, ids: CodedColumn) -> Ints | None:
    """A number for each case. One with no group stands alone."""
    if "group" not in columns or (named := columns["group"].names()).cells == [""]:
        return None
    rows = np.flatnonzero(named.codes >= (named.cells[0] == ""))
    groups = np.arange(len(ids.cells)) + len(named.cells)
    groups[ids.codes[rows]] = named.codes[rows]
    for row in rows[groups[ids.codes[rows]] != named.codes[rows]][:1].tolist():
        case = ids.codes[row]
        here, elsewhere = named.cells[named.codes[row]], named.cells[groups[case]]
        raise InputError(
            f"{columns.place(row)}: case {ids.cells[case]!r} is in the group {here!r} "
            f"here, and in {elsewhere!r} in another row. A case has one group."
        )
    return np.asarray(np.unique(groups, return_inverse=True)[1], dtype=np.int64)


def _duplicate(columns: CodedTable, source: Source, first: int, second: int) -> InputError:
    one, other = islice(source.rows(TABLE_COLUMNS), first, second + 1, second - first)
    of_system = f" of the system {other.text('system')!r}" if "system" in columns else ""
    remedy = "Remove one, or number them in a `repeat` column."
    if differing := [
        name for name, cell in one.cells.items() if cell_text(cell) != other.text(name) and name != "output"
    ]:
        remedy += (
            f" They differ in {', '.join(differing[:5])}: if one of those tells them apart, keep one value "
            "with --where COL=VALUE, or map it with --column system=COL or --column id=COL."
        )
    return InputError(
        f"{other.place}: the id {other.text('id')!r}{of_system} is also at {one.place}. {remedy}"
    )
