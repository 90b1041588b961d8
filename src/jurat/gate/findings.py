"""What the gate asks, and what its sources of evidence can find."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, StrEnum, auto


class Finding(StrEnum):
    """One fact about a question. No source gives a verdict: `decision.TABLE` does that."""

    # From the scores.
    SCORES_PASS = auto()
    """They are within the margin, or keep to the rule."""
    SCORES_FAIL = auto()
    """They show a significant drop that may be past the margin, or break the rule."""
    TOO_MANY_MISSING = auto()
    """More of the metric's scores are missing than `max_missing` allows."""
    UNMEASURED = auto()
    """The very cases that the question is about have no scores."""
    LOSSES_COULD_FAIL = auto()
    """With missing scores and removed cases at their worst, the drop could be past the margin."""
    LOSSES_COULD_BLOCK = auto()
    """With those at their worst, or with the cases that a stop left out, the slice could block."""
    CASES_FAIL = auto()
    """Counted one by one, and not by group, the cases are not within the margin."""
    ALWAYS_FAILS = auto()
    """The candidate has the worst score on every case, so the metric cannot show that it is safe."""
    OFF_SCALE = auto()
    """The candidate has scores beyond the bad end of the scale, which are worse than a missing one can be."""
    WIDE_SCALE = auto()
    """The score got much worse, and a default margin on so wide a scale would let that pass."""
    MIX_DECIDES = auto()
    """Traffic has moved between slices, and the scores' pass or block does not hold at the baseline's mix."""
    UNSETTLED = auto()
    """A hard rule is neither kept nor broken for sure."""

    # From the labels.
    LABELS_PASS = auto()
    LABELS_FAIL = auto()
    LABELS_UNSURE = auto()
    """There are enough labels to correct the judge, and the corrected interval is too wide."""
    LABELLED = auto()
    """The metric has enough labels to correct its judge, though perhaps not in this slice."""
    WEAK_LABELS_FAIL = auto()
    """Labels that cannot correct the judge show, by themselves, a drop past the margin."""
    WEAK_LABELS_DOUBT = auto()
    """Such labels put a pass in doubt."""

    # From what is known about the judge.
    NOT_COMPARABLE = auto()
    """The two systems were not scored alike."""
    TRUST_REQUIRED = auto()
    """`require_trusted_judge` is set, and the judge is not trusted."""
    UNTRUSTED = auto()
    FLIPS = auto()
    """A pairwise judge too often changes its choice with the order of the answers."""
    FAILED_AUDIT = auto()
    LOST_LABELS = auto()
    """Labels found harm in this very system, on outputs that it has not given again."""


class Role(Enum):
    """What a question's outcome does to the whole verdict."""

    REQUIRED = auto()
    """It must pass: a gated metric, a critical slice or a hard rule."""
    PRECONDITION = auto()
    """It must pass, but is no ground for a pass by itself: that the system answered, and was scored."""
    GUARD = auto()
    """It need not pass, but bad news in it counts: any slice, where none is named as critical."""
    INFORMATIVE = auto()
    """It is only reported."""


@dataclass(frozen=True, eq=False)
class Question:
    """Something that the gate asks about a metric, overall or in a slice, with all that was found."""

    metric: str
    slice: str | None
    role: Role
    findings: frozenset[Finding]
