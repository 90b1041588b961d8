"""The columns that tie a row to its item and hold its label: what they offer, and what their cells mean."""

from __future__ import annotations

import re
from functools import cache

from jurat.formats import cells
from jurat.formats.files.workbooks import Entry
from jurat.formats.rows import Row, fold
from jurat.labels import question
from jurat.labels.batch import Answer, Batch
from jurat.metrics.judges.per_case import names_in
from jurat.records import HARD_FAIL, MetricInfo, digest
from jurat.store.labels import ContentKey

_OFFERED = {"pass_fail": {"pass": 1, "fail": 0}, "pairwise": {"a": 1, "b": -1, "tie": 0}}
_UNDERSTOOD = {"pass_fail": cells.VERDICTS | {"p": 1.0, "f": 0.0}, "pairwise": cells.WINNERS, "graded": {}}
_MOST_OFFERED = 51
"""A longer list of grades is slower than typing, and Excel holds only 255 characters of it."""
_FILLED_BY_JURAT = re.compile(
    r"(item|choices|criterion|input|context|reference|case .*|(output|passages|trajectory)(_[ab])?)"
    r"( \(part \d+\))?"
)


class BadRow(Exception):
    """What is wrong with a row, and how to mend it."""

    def __init__(self, fault: str, remedy: str) -> None:
        super().__init__(fault, remedy)
        self.fault, self.remedy = fault, remedy


def item_code(batch: Batch, key: ContentKey) -> str:
    """The code that ties a row to its content. Its `x` stops a spreadsheet reading it as a number."""
    return "x" + digest(batch.draw.property, [float(end) for end in batch.info.scale], key)[:14]


def is_filled_by_jurat(column: str) -> bool:
    return bool(_FILLED_BY_JURAT.fullmatch(column.casefold()))


@cache
def part_columns(info: MetricInfo) -> dict[str, MetricInfo]:
    """A rubric's parts, by the names of their columns."""

    def column(name: str) -> str:
        taken = is_filled_by_jurat(name) or fold(name) in ("label", "note")
        # A spreadsheet would take a name such as "+size" for a formula.
        return f"score {name}" if taken or not name[0].isalnum() else name

    return {column(part.name): part for part in question.parts(info)}


def entries(info: MetricInfo) -> dict[str, Entry]:
    """The columns to fill in, each with its drop-down list and the text to judge by."""
    if parts := part_columns(info):
        own = {name: Entry(_offered_for(part), _hint(part.criterion)) for name, part in parts.items()}
        return own | {
            "label": Entry(("skip",), "Leave this empty unless you skip. Jurat works out the total.")
        }
    offered = [*_OFFERED.get(info.kind, ())]
    # Outside a rubric, a scale from 0 to 1 asks for a fraction.
    if info.kind == "graded" and (info.dimensions or info.scale[1] - info.scale[0] > 1):
        offered = _levels(info)
    return {"label": Entry([*offered, "skip"] if offered else (), _hint(question.criterion(info)))}


def _hint(criterion: str) -> str:
    """One hint serves a whole column, so it cannot be filled from a case."""
    return "Judge by this row's criterion." if names_in(criterion) else criterion


def choices(info: MetricInfo) -> str:
    """What to write, for a sheet that has no drop-down lists."""
    if parts := part_columns(info):
        each = [f"{name}: {_part_choices(part)}" for name, part in parts.items()]
        return "; ".join([*each, "label: empty, or skip"])
    return _label_choices(info)


def answer_in(row: Row, info: MetricInfo) -> Answer | None:
    """`None` for a row that is still to do. A rubric's total comes from its parts, or stands alone."""
    word, note = cells.word(row.cells.get("label")), row.text("note").strip()
    value = None if word in cells.NO_VALUE else _label(row, info)
    columns = part_columns(info)
    given = {name: _part(row, name, part) for name, part in columns.items() if row.text(name).strip()}
    # A column of conditions may have been filled down with "no" before the work began.
    begun = any(columns[name].kind == "graded" or found for name, found in given.items())
    empty = [name for name, part in columns.items() if part.kind == "graded" and name not in given]
    unfinished = empty and not given.get(HARD_FAIL)
    if not begun or (unfinished and word and value is None):
        return Answer(value, note) if word else None
    if absent := [name for name in columns if name not in row.cells]:
        remedy = "Put it back or, if the rubric has changed, name the sheet's own run with --run."
        raise BadRow(f"the sheet has no column {absent[0]!r}.", remedy)
    if unfinished:
        raise BadRow(f"there is no score for {', '.join(empty)}.", "Score every dimension, or none.")
    parts = {part.name: given.get(name, 0.0) for name, part in columns.items() if name not in empty}
    total = question.total(info, parts)
    if word and value != total:
        fault = f"the scores come to {total:g}, but the label is {row.text('label')[:40]!r}."
        raise BadRow(fault, "Leave the label empty, since Jurat works out the total.")
    return Answer(total, note, question.capped(info, parts))


def as_written(info: MetricInfo, answer: Answer) -> str:
    """An answer in the sheet's own words, for a message."""
    if answer.value is None:
        return "skip"
    words = {value: word for word, value in _OFFERED.get(info.kind, {}).items()}
    graded = {part.name for part in info.dimensions if part.kind == "graded"}
    parts = [f"{name} {v:g}" if name in graded else name for name, v in answer.parts if v or name in graded]
    label = words[int(answer.value)] if words else f"{answer.value:g}"
    return f"{label} ({', '.join(parts)})" if parts else label


def _levels(info: MetricInfo) -> list[str]:
    low, high = info.scale
    whole = low == int(low) and high == int(high) and high - low < _MOST_OFFERED
    return [str(level) for level in range(int(low), int(high) + 1)] if whole else []


def _offered_for(part: MetricInfo) -> list[str]:
    return _levels(part) if part.kind == "graded" else ["no", "yes"]


def _label_choices(info: MetricInfo) -> str:
    if info.kind != "graded":
        return f"{', '.join(_OFFERED[info.kind])} or skip"
    worst, best = info.scale[:: -1 if info.lower_is_better else 1]
    what = "the dimensions' total" if question.adds_up(info) else "a number"
    return f"{what} from {worst:g} (worst) to {best:g} (best) or skip"


def _part_choices(part: MetricInfo) -> str:
    low, high = part.scale
    return (
        f"a whole number from {low:g} to {high:g}" if part.kind == "graded" else "yes or no (empty means no)"
    )


def _label(row: Row, info: MetricInfo) -> float:
    word, words = cells.word(row.cells.get("label")), _UNDERSTOOD[info.kind]
    numbers = set() if info.kind == "pairwise" else cells.readings(word, info.scale)
    on_scale = [number for number in numbers if question.is_allowed(info, number)]
    values = [float(words[fold(word)])] if fold(word) in words else on_scale
    if len(values) != 1:
        raise BadRow(f"{row.text('label')[:40]!r} is not a label.", f"Write {_label_choices(info)}.")
    return values[0]


def _part(row: Row, column: str, part: MetricInfo) -> float:
    """A condition takes no "pass" or "fail", since either could mean that it holds."""
    word = cells.word(row.cells[column])
    if part.kind != "graded" and word in cells.YES_OR_NO:
        return cells.YES_OR_NO[word]
    values = [n for n in cells.readings(word, part.scale) if n == int(n) and question.is_allowed(part, n)]
    if len(values) != 1:
        raise BadRow(f"{row.text(column)[:40]!r} is no answer for {column}.", f"Write {_part_choices(part)}.")
    return values[0]
