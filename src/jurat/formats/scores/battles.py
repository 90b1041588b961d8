"""A table with a row for each pair: battles, or a judge's verdicts in both orders."""

from __future__ import annotations

import filecmp
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from jurat.errors import InputError
from jurat.formats.cells import NO_VALUE, WINNERS, word
from jurat.formats.meanings import OF_WINNERS, values_hint
from jurat.formats.rows import Row, fold, no_column
from jurat.formats.scores.columns import CONTENT_COLUMNS, CodedColumn, CodedTable
from jurat.formats.scores.copies import numbered, with_copies
from jurat.formats.scores.file import ScoreFile, case_records, labels_of
from jurat.formats.scores.keys import RowKeys, required_names
from jurat.formats.scores.values import EMPTY_CELL, ScoreValues
from jurat.formats.source import SIDE_COLUMNS, Source, holds_battles, names_sides
from jurat.records import MetricInfo, digest
from jurat.scores import Flags, Floats, Ints, ScoreColumn, ScoreTable

_UNITS = ("group", "prompt", "question_id", "id")
"""The first of these that a file has marks the battles that are not independent."""
_KEYS = ("order", "slice", *_UNITS, *SIDE_COLUMNS[0], *SIDE_COLUMNS[1])


class _BattleNames(Sequence[str]):
    """`battle 1`, `battle 2` and so on, without a million strings in memory."""

    def __init__(self, size: int) -> None:
        self._numbers = range(1, size + 1)

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, row: Any) -> Any:
        return f"battle {self._numbers[row]}"


def is_battle_table(source: Source) -> bool:
    """Whether the rows are about pairs: they name two systems, or an order."""
    return holds_battles(source.header(_KEYS))


def read_battle_table(source: Source, *, orders: bool = False, flips: bool = False) -> ScoreFile:
    """Each row is a case, scored from the side of `a`, in the file's order, which Elo depends on.

    A table that has an `order` and names no systems has the systems `a` and `b`. With `orders`, the rows are
    a judge's single calls, and so are also the table's `votes`. With `flips`, the rows of a pair that was
    judged in both orders are flagged `inconsistent` if the two disagree.
    """
    options = source.options
    named = list(options.score or [source.layout.winner])
    asked = [*named, *options.human]
    in_both_orders = orders and "order" in source.header(_KEYS)
    columns = _read_columns(source, named, in_both_orders, repeats=orders or flips)

    systems, a, b = _systems(columns, source)
    verdicts = {name: _verdicts(columns, source, name, systems, a, b) for name in asked}
    ids = None
    if "id" in columns:
        ids = required_names(columns, "id") if in_both_orders else columns["id"].names()
    swapped = _swapped(columns) if "order" in columns and (orders or systems == ["a", "b"]) else None
    case = None if ids is None else _group_numbers(ids)
    unit = next((name for name in _UNITS if name in columns), None)
    groups = case if unit in (None, "id") else _group_numbers(columns[str(unit)].names())
    slices = columns["slice"].members() if "slice" in columns else {}

    rows = np.arange(len(a))
    repeat = columns["repeat"].names().codes if orders and "repeat" in columns else np.zeros_like(rows)
    cause = np.full(len(a), EMPTY_CELL)
    given = {
        name: ScoreColumn(systems, a, rows, repeat, v, cause, b, swapped) for name, v in verdicts.items()
    }
    labels = {}
    if raters := {name: given[name] for name in options.human}:
        labels = dict.fromkeys(named, labels_of(raters, graded=False, by_model=options.model_labels))
    table = ScoreTable(
        case_ids=_BattleNames(len(a)) if ids is None else [ids.cells[code] for code in ids.codes.tolist()],
        systems=systems,
        metrics={name: MetricInfo(name, "pairwise", (-1.0, 1.0), judged=bool(raters)) for name in named},
        scores={name: given[name] for name in named},
        slices=slices,
        groups=groups,
        labels=labels,
        votes={name: {"": given[name]} for name in named if orders},
    )
    table, warnings = with_copies(table, columns, rows)
    if flips and (both := _both_orders(columns, table, a, b)):
        table = replace(table, scores={n: _with_flips(c, a < b, *both) for n, c in table.scores.items()})
    content = _digest([a, b, case, table.groups, swapped, *slices.values()], verdicts.values())
    # Battles share their prompts as a matter of course, so that needs no warning.
    warnings = warnings if table.contents is None else []
    return ScoreFile(table, source, digest(content, systems, list(slices), asked), warnings)


def _read_columns(source: Source, named: Sequence[str], needs_ids: bool, *, repeats: bool) -> CodedTable:
    options = source.options
    asked = [*named, *options.human]
    keys = [*_KEYS, "repeat"] if repeats else _KEYS
    columns = CodedTable([*keys, *asked])
    columns.read(source, [*asked, *keys, *CONTENT_COLUMNS], ("id", "order") if needs_ids else ())
    if not columns:
        raise InputError(f"{source.name}: there are no rows.")
    if not (names_sides(columns.header) or "order" in columns):
        raise _no_sides(columns, source)
    columns.require(asked, source.name, "" if options.score else " Name the column of winners with --score.")
    columns.require_in_every_file([*named, *keys])
    # Two systems may meet any number of times, so no row can show that a file is a copy.
    for one, other in combinations(options.files, 2):
        if filecmp.cmp(one, other, shallow=False):
            raise InputError(
                f"{other}: this is a copy of {one}, so every battle would count twice. Remove one."
            )
    return columns


def _no_sides(columns: CodedTable, source: Source) -> InputError:
    offered = [name for name in columns.header if name != "system"]
    lacking = no_column(source.name, "system_b" if "system_a" in columns else "system_a", offered)
    return InputError(
        f"{lacking} Each battle names its two systems, in system_a and system_b. If each row scores one "
        "output instead, there is nothing to rank: `jurat compare` takes such a table."
    )


def _digest(keys: Iterable[Ints | Flags | None], verdicts: Iterable[Floats]) -> str:
    content = hashlib.sha256()
    for array in keys:
        content.update(b"" if array is None else array.tobytes())
    for value in verdicts:
        content.update(np.nan_to_num(value).tobytes() + (~np.isnan(value)).tobytes())
    return content.hexdigest()


def _group_numbers(column: CodedColumn) -> Ints:
    """The column's codes, with a new one for each empty cell: such rows stand alone."""
    codes = column.codes.copy()
    if column.cells[0] == "":
        empty = np.flatnonzero(codes == 0)[1:]
        codes[empty] = len(column.cells) + np.arange(len(empty))
    return codes


def _systems(columns: CodedTable, source: Source) -> tuple[list[str], Ints, Ints]:
    sides = next((sides for sides in SIDE_COLUMNS if all(name in columns for name in sides)), None)
    if sides is None:
        return ["a", "b"], np.zeros(len(columns), dtype=np.int64), np.ones(len(columns), dtype=np.int64)
    left, right = (required_names(columns, name) for name in sides)
    codes = np.concatenate([left.codes, right.codes + len(left.cells)])
    both = CodedColumn(left.cells + right.cells, codes).names(any_case=True)
    a, b = np.split(both.codes, 2)
    return both.cells, a, b


def _verdicts(
    columns: CodedTable, source: Source, name: str, systems: Sequence[str], a: Ints, b: Ints
) -> Floats:
    """A cell says which side won, or names the system that did: 1 for `a`, -1 for `b` and 0 for a tie."""
    column = columns[name]
    words = [word(source.layout.meaning(source.meanings.of(cell))) for cell in column.cells]
    position = {word(system): i for i, system in enumerate(systems)}
    value = np.array([WINNERS.get(fold(text), np.nan) for text in words])[column.codes]
    named = np.array([position.get(text, -1) for text in words])[column.codes]
    by_name = np.select([named == a, named == b], [1.0, -1.0], np.nan)
    can_only_be_side = np.isnan(by_name) & (abs(value) == 1)
    # Systems may be called A, B and C. If any cell can only be a system's name, then all of them are names.
    if (np.isnan(value) & ~np.isnan(by_name)).any():
        value = np.where(named >= 0, by_name, value)
    elif (clash := np.flatnonzero(value == -by_name)).size and not can_only_be_side.any():
        cause = "is both a side and a system's name. Write system_a or system_b."
        raise InputError(columns.about_cell(name, clash[0], cause))
    empty = np.array([text in NO_VALUE for text in words])[column.codes]
    if (unreadable := np.flatnonzero(np.isnan(value) & ~empty)).size:
        unknown = (column.cells[i] for i in np.unique(column.codes[unreadable]))
        cause = "is no winner. Write a, b or tie, or leave it empty." + values_hint(unknown, OF_WINNERS)
        raise InputError(columns.about_cell(name, unreadable[0], cause))
    return value


def _swapped(columns: CodedTable) -> Flags:
    column = columns["order"]
    orders = [fold(word(cell)) for cell in column.cells]
    for i, order in enumerate(orders):
        if order not in ("ab", "ba"):
            raise InputError(columns.about_cell("order", column.first_row(i), "is no order. Write ab or ba."))
    return np.array([order == "ba" for order in orders])[column.codes]


def _both_orders(columns: CodedTable, table: ScoreTable, a: Ints, b: Ints) -> tuple[Ints, Flags] | None:
    """For each row, a number for its pair, or -1 if that was judged in one order only; and the row's order.

    A pair is two systems on one id or, failing that, one prompt. With no `order` column it needs exactly one
    row each way round, since more rows are several raters' votes.
    """
    cells = columns["order"].cells if "order" in columns else [""]
    stated = all(fold(word(cell)) in ("ab", "ba") for cell in cells)
    order = (a < b) != (_swapped(columns) if stated else False)
    repeat = columns["repeat"].names().codes if "repeat" in columns else np.zeros_like(a)
    items = [_group_numbers(columns[n].names()) for n in ("id", "question_id", "prompt") if n in columns]
    for item in items if table.contents is None else [*items, table.contents]:
        pair = numbered([item, repeat, np.minimum(a, b), np.maximum(a, b)])
        one, other = np.bincount(pair, order), np.bincount(pair, ~order)
        both = (one * other > 0) if stated else (one * other == 1)
        if both.any():
            return np.where(both[pair], pair, -1), order
    return None


def _with_flips(column: ScoreColumn, forward: Flags, pair: Ints, order: Flags) -> ScoreColumn:
    """`forward` says whether a row lists its two systems in sorted order."""
    value = np.where(forward, column.value, -column.value)
    winners = []
    for rows in (order & column.scored, ~order & column.scored):
        calls, total = (
            np.bincount(pair + 1, weights)[pair + 1] for weights in (rows, np.where(rows, value, 0))
        )
        winners.append(np.where((pair >= 0) & (calls > 0), np.sign(total), np.nan))
    return replace(column, details={"inconsistent": np.sign(abs(winners[0] - winners[1]))})


def battles_between(file: ScoreFile, baseline: str, candidate: str) -> ScoreFile:
    """Each battle of the two is a case, scored from the candidate's side, and grouped by its prompt."""
    table = file.table
    baseline, candidate = file.system(baseline), file.system(candidate)
    old, new = table.systems.index(baseline), table.systems.index(candidate)
    sides = next(iter(table.scores.values()))
    new_is_a = (sides.system == new) & (sides.opponent == old)
    met = np.flatnonzero(new_is_a | ((sides.system == old) & (sides.opponent == new)))
    if not met.size or old == new:
        raise InputError(
            f"{file.source.name}: {baseline} and {candidate} never meet. `jurat rank` can place both."
        )
    keys = _battle_keys(table, met, candidate)
    sign, every = np.where(new_is_a[met], 1, -1), np.ones(len(met), dtype=np.bool_)
    cause = np.full(len(met), EMPTY_CELL)
    # Adding zero turns the -0.0 of a reversed tie into 0.0, which has other bytes in the digest.
    values = {name: ScoreValues(c.value[met] * sign + 0.0, every, cause) for name, c in table.scores.items()}
    systems, zeros = [baseline, candidate], np.zeros_like(met)
    scores = {
        name: replace(
            keys.column(column),
            systems=systems,
            system=zeros + 1,
            opponent=zeros,
            details=table.scores[name].take(met).details,
        )
        for name, column in values.items()
    }
    pair = ScoreTable(keys.case_ids, systems, table.metrics, scores, keys.slices, keys.groups)
    if table.contents is not None:
        pair = pair.with_contents(table.contents[met])
    groups = [None] * len(met) if table.groups is None else table.groups[met].tolist()
    records = partial(case_records, lambda: (Row(0, {"group": group}) for group in groups), keys, values, ())
    return ScoreFile(pair, file.source, keys.digest(values), file.warnings, records)


def _battle_keys(table: ScoreTable, battles: Ints, candidate: str) -> RowKeys:
    """Some battles as the cases of one system. Each is named by its place in the file, as in `battle 007`."""
    digits, cases = len(str(len(table.case_ids))), np.arange(len(battles))
    case_ids = [f"battle {row + 1:0{digits}}" for row in battles.tolist()]
    slices = {name: cases[np.isin(battles, members)] for name, members in table.slices.items()}
    slices = {name: members for name, members in slices.items() if members.size}
    groups = (
        None if table.groups is None else CodedColumn(table.groups[battles].tolist(), cases).names().codes
    )
    return RowKeys(case_ids, cases, np.zeros_like(cases), {candidate: cases}, slices, groups)
