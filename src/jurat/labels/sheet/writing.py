"""Writing the items of a draw that are still to do as a sheet."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from jurat.errors import InputError
from jurat.formats.files.workbooks import CELL_CHARS
from jurat.formats.rows import Row
from jurat.formats.tables import read_rows, write_rows
from jurat.labels import blind, question
from jurat.labels.batch import Batch
from jurat.labels.sheet.columns import choices, entries, is_filled_by_jurat, item_code
from jurat.store.labels import ContentKey

_CELL_ROOM = CELL_CHARS // 2
"""Excel counts an emoji, or a rare Chinese character, as two."""


def write_sheet(
    batch: Batch,
    path: Path,
    *,
    rater: str | None = None,
    columns: Sequence[str] = (),
    only: Collection[ContentKey] | None = None,
) -> int:
    """Write the items that lack this rater's label, or with no rater anybody's. Returns how many.

    `columns` are the cases' further columns to show, and `only` is the rater's share of the items.
    """
    _check_unfilled(path)
    rows, criteria = [], []
    for key, rated in batch.ratings().items():
        given = {name for name, label in rated.labels.items() if label.value is not None}
        if not (rater in given if rater else given) and (only is None or key in only):
            rows.append({"item": item_code(batch, key), **blind.shown_as_cells(batch, key, columns)})
            criteria.append(question.criterion(batch.info, batch.asked(key)))
    if not rows:
        raise InputError(
            f"Every item of {'the draw' if only is None else 'this share'} has its label, and `jurat run` "
            "uses them. Add cases with --more, or name another rater with --rater."
        )
    if path.suffix.lower() == ".xlsx":
        rows = _spread_over_cells(rows)
    texts = [name for name in rows[0] if name.startswith("output") or any(row[name] for row in rows)]
    asked = entries(batch.info)
    # A criterion that differs by case must be read in each row, so it stands before the label.
    own = ["criterion"] * (len(set(criteria)) > 1)
    guide = ["choices", *(() if own else ["criterion"])]
    # A line of JSON has only the keys that it is given, so an answer that is left out is no missing column.
    blank = dict.fromkeys(asked.keys() - {"label"}, "")
    blank["choices"] = choices(batch.info)
    filled = (row | blank | {"criterion": text} for row, text in zip(rows, criteria, strict=True))
    write_rows(path, [*texts, *own, *asked, "note", *guide], filled, wide=[*texts[1:], *own], entries=asked)
    return len(rows)


def _spread_over_cells(rows: Sequence[Mapping[str, str]]) -> list[dict[str, str]]:
    """Passages or a trajectory that a cell of XLSX cannot hold go on in further columns."""
    spread: list[dict[str, str]] = [{} for _ in rows]
    for name in rows[0]:
        longest = max(len(row[name]) for row in rows) if name.startswith(("passages", "trajectory")) else 0
        for row, own in zip(rows, spread, strict=True):
            own[name] = row[name][: _CELL_ROOM if longest else None]
            for part, start in enumerate(range(_CELL_ROOM, longest, _CELL_ROOM), 2):
                own[f"{name} (part {part})"] = row[name][start : start + _CELL_ROOM]
    return spread


def _check_unfilled(path: Path) -> None:
    """Refuse to overwrite any file except a sheet that nobody has begun to fill in."""
    if not path.exists():
        return
    try:
        rows = list(read_rows(path, names=("criterion",), required=("item",)))
    except InputError:
        rows = []
    if not (rows and rows[0].cells.keys() & {"label", "criterion"}):
        raise InputError(f"{path}: this file exists and is no labelling sheet. Choose another name.")
    if any(map(_is_begun, rows)):
        raise InputError(f"{path}: this sheet holds labels. Read it with --from, or choose another name.")


def _is_begun(row: Row) -> bool:
    """The sheet may be another metric's, so anything counts that is not in a column which Jurat fills."""
    return any(row.text(name).strip() for name in row.cells if not is_filled_by_jurat(name))
