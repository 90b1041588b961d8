"""What it takes to improve a judge: where it disagrees, what an edit did, and whether it is steady."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from jurat.labels.calibration.aligned import AlignedScores
from jurat.labels.calibration.results import (
    MAX_LISTED,
    Disagreement,
    PartScores,
    Retest,
    Revision,
    RevisionEffect,
)
from jurat.scores import Flags, Floats, Ints
from jurat.stats.agreement import mean_bias, rate
from jurat.stats.significance import sign_flip


@dataclass(frozen=True)
class Tuning:
    """What is known where a judge is tuned on its labels. Each array has a row for each of its scores."""

    held_back: Flags
    """These rows alone earn trust, and they are never listed. The others are open for tuning."""
    marked: Flags
    """Someone has read the disagreement and marked it."""
    excused: Flags
    """Its mark says that the judge is not at fault."""
    previous: Floats
    """The scores of the judge before its last edit."""
    previous_signature: str | None


def disagreements(
    scores: AlignedScores, parts: Mapping[str, AlignedScores], tuning: Tuning | None
) -> tuple[int, tuple[Disagreement, ...]]:
    """How many there are, and the first of them: unmarked first, then the newly broken, then the largest.

    Mistakes on two of a rubric's `parts` can cancel out in the total, and such an output is listed too.
    """
    errors = scores.errors(scores.judge)
    wrong = np.any([errors > 0, *(part.errors(part.judge) > 0 for part in parts.values())], axis=0)
    marked = broken = np.zeros_like(wrong)
    if tuning:
        wrong, marked, broken = wrong & ~tuning.held_back, tuning.marked, _gains(scores, tuning) < 0
    rows = np.flatnonzero(wrong)
    ordered = rows[np.lexsort((-errors[rows], ~broken[rows], marked[rows]))]
    return len(rows), _listed(scores, parts, ordered, broken)


def revision(scores: AlignedScores, parts: Mapping[str, AlignedScores], tuning: Tuning) -> Revision | None:
    """What the judge's last edit fixed and broke. `None` where it has no earlier version."""
    if not tuning.previous_signature:
        return None
    gains, tuned = _gains(scores, tuning), ~(tuning.held_back | tuning.excused)

    def effect(rows: Flags) -> RevisionEffect:
        rows = rows & ~np.isnan(gains)
        fixed, broken = int((gains[rows] > 0).sum()), int((gains[rows] < 0).sum())
        return RevisionEffect(int(rows.sum()), fixed, broken, _p_value(scores, gains, rows))

    return Revision(
        tuning.previous_signature,
        held_back=effect(tuning.held_back & scores.at_random),
        tuning=effect(tuned),
        fixed=_listed(scores, parts, np.flatnonzero(tuned & (gains > 0)), gains < 0),
    )


def retest(scores: AlignedScores, other: Floats) -> Retest | None:
    """How the judge's scores differ from `other` scores that it gave to the same outputs."""
    rows = ~np.isnan(scores.judge - other)
    if not rows.any():
        return None
    table = scores.rater_table([scores.judge, other], rows)
    changed = np.not_equal(*table.categories.T)
    return Retest(
        n=table.n,
        changed=int(changed[: table.n].sum()),
        changed_rate=rate(table, changed),
        mean_shift=mean_bias(table),
        p_value=_p_value(scores, scores.judge - other, rows),
    )


def _gains(scores: AlignedScores, tuning: Tuning) -> Floats:
    """Per output: 1 where the edited judge comes closer to the label, -1 where it came closer before."""
    return np.sign(scores.errors(tuning.previous) - scores.errors(scores.judge))


def _listed(
    scores: AlignedScores, parts: Mapping[str, AlignedScores], rows: Ints, broken: Flags
) -> tuple[Disagreement, ...]:
    differs = {name: part.errors(part.judge) > 0 for name, part in parts.items()}

    def parts_of(row: int) -> dict[str, PartScores]:
        found = {
            name: PartScores(_value(part.label[row]), _value(part.judge[row]), bool(differs[name][row]))
            for name, part in parts.items()
        }
        return found if any(part.label is not None for part in found.values()) else {}

    return tuple(
        Disagreement(
            id=None,
            case_id=scores.case_ids[scores.column.case[row]],
            system=scores.column.systems[scores.column.system[row]],
            label=float(scores.label[row]),
            judge=float(scores.judge[row]),
            broken=bool(broken[row]),
            parts=parts_of(row),
            _row=row,
        )
        for row in rows[:MAX_LISTED].tolist()
    )


def _value(score: float) -> float | None:
    return None if np.isnan(score) else float(score)


def _p_value(scores: AlignedScores, differences: Floats, rows: Flags) -> float:
    return sign_flip(np.bincount(scores.clusters[rows], differences[rows])) if rows.any() else 1.0
