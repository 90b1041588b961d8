"""What is known about the judge behind a metric: its calibration, its audit and its consistency."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from jurat.gate.compared import Compared
from jurat.gate.evidence.contrast import Contrast
from jurat.gate.findings import Finding
from jurat.gate.pairing import chosen, mean_by, tally
from jurat.labels.results import JudgeStatus
from jurat.records import MetricInfo
from jurat.scores import Ints
from jurat.stats.intervals import Tally, score_interval

MAX_FLIP_RATE = 0.15
"""A pairwise judge that flips more often turns too many wins and losses into ties, which earn a pass."""


@dataclass(frozen=True)
class Judges:
    """Both mappings are by metric. A rubric's dimensions share the rubric's entry."""

    statuses: Mapping[str, JudgeStatus] = field(default_factory=dict)
    incomparable: Mapping[str, str] = field(default_factory=dict)
    """Why the two systems' scores on a metric cannot be compared."""

    def status(self, info: MetricInfo) -> JudgeStatus | None:
        if not info.judged:
            return None
        status = self.statuses.get(info.parent or info.name, JudgeStatus())
        untrusted = info.parent and info.name.removeprefix(f"{info.parent}.") in status.untrusted_dimensions
        return replace(status, trust="untrusted") if untrusted else status

    def trusted(self, info: MetricInfo) -> bool:
        status = self.status(info)
        return status is not None and status.trust == "trusted" and not status.stale

    def flips_in_slice(self, contrast: Contrast) -> bool:
        """A slice is small, so its flips count only where they are over the limit beyond chance."""
        if contrast.slice is None or self.trusted(contrast.info):
            return False
        found = flips(contrast.compared, contrast.info, contrast.paired)
        return found is not None and score_interval(found, 0.0, 1.0).low > MAX_FLIP_RATE

    def why_incomparable(self, info: MetricInfo) -> str | None:
        return self.incomparable.get(info.parent or info.name)

    def findings(self, compared: Compared, info: MetricInfo, require_trust: bool) -> Iterator[Finding]:
        status = self.status(info)
        trusted = self.trusted(info)
        if self.why_incomparable(info):
            yield Finding.NOT_COMPARABLE
        if status and require_trust and not trusted:
            yield Finding.TRUST_REQUIRED
        if status and status.trust == "untrusted":
            yield Finding.UNTRUSTED
        if status and status.failed_audit:
            yield Finding.FAILED_AUDIT
        if status and status.lost_labels:
            yield Finding.LOST_LABELS
        if not trusted and (found := flips(compared, info)) and found.mean > MAX_FLIP_RATE + 1e-9:
            yield Finding.FLIPS


def flips(compared: Compared, info: MetricInfo, cases: Ints | None = None) -> Tally | None:
    """For each pair among `cases`, or all, whether a pairwise judge changed its choice with their order."""
    if info.kind != "pairwise" or not compared.baseline:
        return None
    pairs = compared.pairs(info.name)
    column = pairs.candidate.column
    if "inconsistent" not in column.flags:
        return None
    case, flipped = column.case[column.scored], column.flags["inconsistent"][column.scored]
    # Equal outputs tie with no call, and would make a judge that always flips look steady.
    judged = chosen(compared.outputs_differ & pairs.paired, cases)
    return tally(mean_by(case, flipped, len(compared.table.case_ids)), judged, compared.table.groups)
