"""A draw as a spreadsheet, as blind as the page, and the filled sheet back as labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from jurat.errors import InputError
from jurat.formats import cells
from jurat.formats.files.workbooks import CELL_CHARS
from jurat.formats.rows import Row, fold
from jurat.formats.tables import read_rows, write_rows
from jurat.labels import blind, question
from jurat.labels.batch import Answer, Batch, Rater
from jurat.labels.book import LabelBook
from jurat.labels.draws import earlier_batches
from jurat.records import MetricInfo, digest
from jurat.store.labels import ContentKey
from jurat.store.rows import RunRecord

_VERDICTS = cells.VERDICTS | {"p": 1.0, "f": 0.0}
_CELL_ROOM = CELL_CHARS // 2
"""Excel counts an emoji, or a rare Chinese character, as two."""


class _SheetLabel(NamedTuple):
    row: Row
    value: float | None
    given: bool
    """False for an empty cell. A skip is given, and has no value."""


def write_sheet(batch: Batch, path: Path, *, rater: str | None = None, columns: Sequence[str] = ()) -> int:
    """Write the items that lack this rater's label, or with no rater anybody's. Returns how many."""
    _check_unfilled(path)
    rows = []
    for key, rated in batch.ratings().items():
        given = {name for name, label in rated.labels.items() if label.value is not None}
        if not (rater in given if rater else given):
            rows.append(_row(batch, key, columns))
    if not rows:
        raise InputError(
            "Every item of the draw has its label, and `jurat run` uses them. Add cases with --more, or name "
            "another rater with --rater."
        )
    if path.suffix.lower() == ".xlsx":
        rows = _spread_over_cells(rows)
    texts = [name for name in rows[0] if name.startswith("output") or any(row[name] for row in rows)]
    shown = [name for name in texts if name not in ("item", "criterion", "choices")]
    write_rows(path, ["item", *shown, "label", "note", "choices", "criterion"], rows, wide=shown)
    return len(rows)


def read_sheet(
    book: LabelBook,
    run: RunRecord,
    path: Path,
    rater: Rater,
    *,
    metric: str | None = None,
    encoding: str = "utf-8",
) -> tuple[Batch, list[str]]:
    """Save all of a sheet's labels or none. Returns the draw that it was made from, and warnings."""
    rater.check(book)
    draws = [(batch, _by_code(batch)) for batch in earlier_batches(book, run, metric)]
    newest = {code: batch for batch, keys in draws[::-1] for code in keys}
    answers: dict[str, _SheetLabel] = {}
    for row in read_rows(
        path, encoding=encoding, names=("item", "label", "note"), required=("item", "label")
    ):
        code = cells.word(row.text("item"))
        if not (code or row.text("label").strip()):
            continue
        if code not in newest:
            raise row.error(
                f"the item {row.text('item')[:40]!r} is in no draw of this project. Keep the item column as "
                "`jurat label --sheet` wrote it, and read the sheet where it was written, or after "
                "a run with the same outputs."
            )
        answer = _answer(row, newest[code].info)
        first = answers.setdefault(code, answer)
        if first.given and answer.given and first.value != answer.value:
            raise row.error(
                f"this item has another label on line {first.row.line}. Keep one of the two rows."
            )
        answers[code] = first if first.given else answer
    if not any(answer.given for answer in answers.values()):
        raise InputError(f"{path}: the label column is empty. Fill it in and save the file.")

    batch, keys = max(draws, key=lambda found: (len(found[1].keys() & answers), -len(found[1])))
    with book.writing():
        for source, own in draws:
            filled = {c: a for c, a in answers.items() if a.given and newest[c] is source}
            _save(source, own, filled, rater)
        gaps = _skip_gaps(batch, keys, answers, rater)
    warnings = []
    if gaps:
        warnings.append(
            f"{gaps[0].place}: this row has no label though later ones do, so it counts as skipped"
            + (f", as do {len(gaps) - 1:,} more." if len(gaps) > 1 else ".")
        )
    if batch.run.number != run.number:
        warnings.append(
            f"These labels are on the outputs of run {batch.run.number}, not of run {run.number}."
        )
    return batch, warnings


def _by_code(batch: Batch) -> dict[str, ContentKey]:
    return {_code(batch, key): key for key in batch.items}


def _code(batch: Batch, key: ContentKey) -> str:
    """The code that ties a row to its content. Its `x` stops a spreadsheet reading it as a number."""
    return "x" + digest(batch.draw.property, [float(end) for end in batch.info.scale], key)[:14]


def _row(batch: Batch, key: ContentKey, columns: Sequence[str]) -> dict[str, str]:
    return {
        "item": _code(batch, key),
        **blind.shown_as_cells(batch, key, columns),
        "choices": _choices(batch.info),
        "criterion": question.criterion(batch.info),
    }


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


def _choices(info: MetricInfo) -> str:
    worst, best = info.scale[:: -1 if info.lower_is_better else 1]
    what = "the dimensions' total" if question.adds_up(info) else "a number"
    graded = f"{what} from {worst:g} (worst) to {best:g} (best)"
    return {"pass_fail": "pass, fail", "pairwise": "a, b, tie", "graded": graded}[info.kind] + " or skip"


def _answer(row: Row, info: MetricInfo) -> _SheetLabel:
    word = cells.word(row.cells.get("label"))
    if word in cells.NO_VALUE:
        return _SheetLabel(row, None, bool(word))
    words = {"pass_fail": _VERDICTS, "pairwise": cells.WINNERS, "graded": {}}[info.kind]
    numbers = set() if info.kind == "pairwise" else cells.readings(word, info.scale)
    on_scale = [number for number in numbers if question.is_allowed(info, number)]
    values = [float(words[fold(word)])] if fold(word) in words else on_scale
    if len(values) != 1:
        raise row.error(f"{row.text('label')[:40]!r} is not a label. Write {_choices(info)}.")
    return _SheetLabel(row, values[0], True)


def _save(
    batch: Batch, keys: Mapping[str, ContentKey], answers: Mapping[str, _SheetLabel], rater: Rater
) -> None:
    """Save the labels that are new, so that reading the same sheet twice adds nothing."""
    ratings = batch.ratings() if answers else {}
    new = {}
    for code, (row, value, _) in answers.items():
        earlier, note = ratings[keys[code]].labels.get(rater.name), row.text("note").strip()
        if not earlier or (earlier.value, earlier.note) != (value, note):
            new[keys[code]] = Answer(value, note)
    batch.save(rater, new)


def _skip_gaps(
    batch: Batch, keys: Mapping[str, ContentKey], answers: Mapping[str, _SheetLabel], rater: Rater
) -> list[Row]:
    """Save empty rows among filled ones as skips: they may have been passed over for being hard."""
    ratings, codes = batch.ratings(), [code for code in keys if code in answers]
    last = max((i for i, code in enumerate(codes) if answers[code].given), default=0)
    gaps = [code for code in codes[:last] if not ratings[keys[code]].labels]
    batch.save(rater, {keys[code]: Answer(None, answers[code].row.text("note").strip()) for code in gaps})
    return [answers[code].row for code in gaps]


def _check_unfilled(path: Path) -> None:
    """Refuse to overwrite any file except a sheet that nobody has begun to fill in."""
    if not path.exists():
        return
    try:
        rows = read_rows(path, names=("note",), required=("item", "label"))
        begun = any((row.text("label") + row.text("note")).strip() for row in rows)
    except InputError:
        raise InputError(
            f"{path}: this file exists and is no labelling sheet. Choose another name."
        ) from None
    if begun:
        raise InputError(f"{path}: this sheet holds labels. Read it with --from, or choose another name.")
