"""Makes missing the scores of a table that stand for nothing: on blank outputs, and of vanished repeats."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from jurat.formats.scores.file import ScoreFile
from jurat.gate.pairing import NormalisedScale
from jurat.records import MetricInfo, MissingCause
from jurat.scores import Flags, ScoreColumn
from jurat.text import count

_FEWEST_SHOWN = 0.9
"""Where a smaller share of the baseline's rows has an output, an empty cell only means that none was kept."""
_BLANKS = (
    "A blank passes any check that only forbids something, so those scores count as missing. If the outputs "
    "were just not recorded, remove the `output` column."
)


def with_lost_rows(file: ScoreFile, baseline: str, candidate: str) -> ScoreFile:
    scores, blanks, absent = dict(file.table.scores), 0, Counter[str]()
    for name, column in file.table.scores.items():
        info = file.table.metrics[name]
        if info.kind == "pairwise":
            continue
        if name in file.blank:
            unearned = _on_new_blanks(column, info, file.blank[name], baseline, candidate)
            column = column.made_missing(unearned, MissingCause.NO_OUTPUT)
            blanks = max(blanks, int(unearned.sum()))
        for system, other in ((baseline, candidate), (candidate, baseline)):
            if vanished := _vanished_repeats(column, system, other):
                column = column.joined(vanished)
                absent[system] = max(absent[system], len(vanished))
        scores[name] = column
    warnings = [
        f"{system} lacks {count(n, 'row')} for repeats that it has on other cases. They count as missing."
        for system in (baseline, candidate)
        if (n := absent[system])
    ]
    if blanks:
        warnings.append(
            f"{candidate} has {count(blanks, 'blank output')} where {baseline} has an answer. {_BLANKS}"
        )
    return replace(file, table=replace(file.table, scores=scores), warnings=[*file.warnings, *warnings])


def without_passing_blanks(file: ScoreFile, baseline: str, candidate: str) -> ScoreFile:
    """For two samples, in which no blank output has an answer to be set against."""
    scores, blanks = dict(file.table.scores), 0
    for name, blank in file.blank.items():
        column = scores[name]
        old, new = (column.system == column.systems.index(system) for system in (baseline, candidate))
        if old.any() and blank[old].mean() <= 1 - _FEWEST_SHOWN:
            gains = NormalisedScale.of(file.table.metrics[name]).normalised(column.value) > 0
            scores[name] = column.made_missing(
                unearned := blank & gains & (old | new), MissingCause.NO_OUTPUT
            )
            blanks = max(blanks, int(unearned.sum()))
    warning = f"The table has {count(blanks, 'blank output')} with scores that are not the worst. {_BLANKS}"
    warnings = [*file.warnings, *[warning] * bool(blanks)]
    return replace(file, table=replace(file.table, scores=scores), warnings=warnings)


def _on_new_blanks(
    column: ScoreColumn, info: MetricInfo, blank: Flags, baseline: str, candidate: str
) -> Flags:
    """The candidate's blank outputs on cases that the baseline answered, unless they score worse anyway."""
    old, new = (column.system == column.systems.index(system) for system in (baseline, candidate))
    if not (old.any() and blank[new].any()) or blank[old].mean() > 1 - _FEWEST_SHOWN:
        return np.zeros(len(column), dtype=np.bool_)
    normalised = replace(column, value=NormalisedScale.of(info).normalised(column.value))
    before = normalised.take(old & ~blank).case_means(int(column.case.max()) + 1)
    return np.asarray(new & blank & (normalised.value > 0) & (normalised.value >= before[column.case]))


def _vanished_repeats(column: ScoreColumn, system: str, other: str) -> ScoreColumn | None:
    """Missing rows that even out this system's repeats, if the other's are even."""
    if not column.repeat.any():
        return None
    own, theirs = (np.bincount(column.of_system(name).case) for name in (system, other))
    if np.unique(theirs[theirs > 0]).size != 1 or not own.size:
        return None
    lacking = np.where(own > 0, min(own.max(), theirs.max()) - own, 0).clip(0)
    case = np.repeat(np.arange(own.size), lacking)
    if not case.size:
        return None
    lost = ScoreColumn.of_grid([system], np.zeros(case.size), case)
    repeat = column.repeat.max() + 1 + np.arange(case.size) - np.searchsorted(case, case)
    return replace(lost, repeat=repeat).made_missing(lost.scored, MissingCause.NO_SCORE)
