"""Which columns of a table hold scores, where `--score` names none."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

from jurat.errors import InputError
from jurat.formats.harvested import WEIGHT
from jurat.formats.meanings import OF_SCORES, values_hint
from jurat.formats.rows import fold, spelt_as_in
from jurat.formats.scores.columns import CodedTable
from jurat.formats.scores.copies import numbered
from jurat.formats.scores.scales import Scales
from jurat.formats.scores.values import ScoreCells
from jurat.formats.source import Source
from jurat.formats.tools.log import OUTPUT_COLUMNS, SCORE_LIST, TABLE_COLUMNS
from jurat.scores import Ints
from jurat.text import listing

_REASONS = ("reason", "raw", "explanation", "rationale", "reasoning", "comment")
"""After another column's name, these mark the text that explains it, which may well be `Yes` or `1`."""
_ANSWERS = (*_REASONS, "answer", "response", "completion", "prediction", "expected", "target", "gold")
"""In a column of such a name, `Yes` and `No` are what somebody said, and not a pass and a fail."""
ROW_NUMBERS = re.compile(r"unnamed:[0-9]+|index|level0|#")
"""The names under which pandas saves its index."""


def find_scores(
    source: Source, columns: CodedTable, humans: Sequence[str], scales: Scales, warnings: list[str]
) -> dict[str, ScoreCells]:
    """A column named `score`; or else every column of passes and fails, or of numbers on the scale."""
    spare = [name for name in spare_columns(source, columns) if name in columns and name not in humans]
    no_scores = {*source.layout.OTHERS, *[WEIGHT] * source.options.unpaired}
    spare = [name for name in spare if name not in no_scores]
    imported = columns[SCORE_LIST].members() if SCORE_LIST in columns else {}
    every = {name: scales.cells(columns, name) for name in spare}
    known = [
        name
        for name, column in every.items()
        if (scale := source.layout.scale(name))
        and not (scales.shared or column.unknown)
        and (column.mostly(scale) or not column.has_values)
    ]
    numeric = {
        name: column
        for name, column in every.items()
        if (column.has_values and not ROW_NUMBERS.fullmatch(fold(name))) or name in imported or name in known
    }

    def holds_scores(name: str, column: ScoreCells) -> bool:
        shares = source.meanings and column.has_words and column.mostly((0, 1))
        fits = name in ("score", *known) or not column.has_values or bool(shares)
        fits = fits or column.mostly(None) or column.mostly(scales.shared)
        return fits and (name in imported if imported else not (column.has_words and fold(name) in _ANSWERS))

    found = {name: c for name, c in numeric.items() if scales.names(name) or holds_scores(name, c)}
    if not found and len(numeric) == 1 and not next(iter(numeric.values())).has_words:
        found = numeric
    if not found and "winner" in map(fold, spare):
        raise InputError(
            f"{source.name}: a table of winners needs each row's two systems, in system_a and system_b. Map "
            "yours with --column system_a=COL --column system_b=COL. "
            f"The file has {', '.join(columns.header)}."
        )
    if not found:
        others = ", ".join(map(repr, spare[:20])) or "only " + ", ".join(columns.header)
        fewest = min(
            filter(None, (_class_labels(source, columns, name) for name in spare)), key=len, default=[]
        )
        raise InputError(
            f"{source.name}: no column holds passes and fails. Name one with --score, and give a graded one "
            f"its range, such as --scale 1:5. The file has {others}."
            + values_hint(fewest, OF_SCORES)
            + " If the outputs have no scores yet, a project can score them, as systems with `outputs: FILE`."
            * ("output" in columns.header and not source.options.unpaired)
            + " If this is a production log, `jurat score LOG` scores it." * source.options.unpaired
        )
    if len(numeric) > 1 and list(numeric) != known:
        left = [name for name in numeric if name not in found]
        warnings.append(
            f"No --score was given, so these columns are read as scores: {', '.join(found)}."
            + (f" Left out: {', '.join(left)}." if left else "")
        )
    return found


def spare_columns(source: Source, columns: CodedTable) -> list[str]:
    """The columns that have no role of their own, as a mapped column or a score's reason has."""
    mapped = [spelt_as_in(columns.header, column) for column in source.copied]
    reasons = {fold(name) + ending for name in columns.header for ending in _REASONS}
    taken = (*TABLE_COLUMNS, SCORE_LIST, *mapped)
    return [name for name in columns.header if name not in taken and fold(name) not in reasons]


def about_class_labels(
    source: Source, columns: CodedTable, read: Collection[str], case: Ints
) -> Iterator[str]:
    """A warning where columns of class labels were left out, which may be what the user came to compare.

    Such a column differs between the rows of a case, unlike a category. `case` has each row's case.
    """
    spare = [name for name in spare_columns(source, columns) if name in columns and name not in read]
    classes = [
        name
        for name in spare
        if SCORE_LIST not in columns
        and 2 * len(columns[name].cells) < len(columns)
        and _class_labels(source, columns, name)
        and _varies_within(columns[name].codes, case)
    ]
    if classes:
        yield (
            f"Only {listing(map(repr, read))} can be read as scores. Left out, as they hold class labels: "
            f"{listing(map(repr, classes))}. To compare one, name it with --score."
        )


def _class_labels(source: Source, columns: CodedTable, name: str) -> list[object]:
    """The words of a column that may class the outputs. One that only names each system's model has none."""
    if fold(name) in _ANSWERS or name in OUTPUT_COLUMNS:
        return []
    column = columns[name]
    repeats = len(column.cells) < len(columns)
    if "system" in columns and repeats and not _varies_within(column.codes, columns["system"].codes):
        return []
    words: list[object] = Scales(source).cells(columns, name).unknown
    return words if words[1:] and values_hint(words, OF_SCORES) else []


def _varies_within(cells: Ints, groups: Ints) -> bool:
    return bool(numbered([groups, cells]).max() > numbered([groups]).max())
