"""The gate's evidence on two samples, with the findings that only they have."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from jurat.gate.compared import Compared
from jurat.gate.evidence.contrast import contrasts
from jurat.gate.evidence.gather import Evidence, MarginQuestion, gather
from jurat.gate.evidence.judges import Judges
from jurat.gate.evidence.weak_labels import known_labels, label_shift
from jurat.gate.findings import Finding, Role
from jurat.gate.non_inferiority import LEVEL
from jurat.gate.pairing import chosen, tally_in
from jurat.gate.results import SliceShare
from jurat.gate.unpaired.contrast import TwoSampleTest, UnpairedContrast
from jurat.gate.unpaired.mix import Mix
from jurat.settings.gate import GateConfig
from jurat.stats.intervals import Z

_FEWEST_VANISHED = 10
"""A slice that should have had this many cases for both systems does not vanish by chance."""
_MIX_EFFECT = 0.5
"""In standard errors, how far the mix must move the change to matter where no single slice has moved."""


@dataclass(frozen=True, eq=False)
class UnpairedQuestion(MarginQuestion):
    contrast: UnpairedContrast
    at_baseline_mix: TwoSampleTest | None
    moved: tuple[SliceShare, ...]
    """Where the verdict would differ at the baseline's mix, the slices whose share has moved."""
    label_shift: float
    """How far the labels move the change, in normalised scores."""
    coverage: tuple[float, float] | None
    """Where that could hide a drop, the share of each system's cases that the metric applies to."""


def unpaired_evidence(compared: Compared, gate: GateConfig, judges: Judges) -> Evidence:
    tested = [UnpairedContrast.of(contrast) for contrast in contrasts(compared, gate)]
    found, mix = gather(compared, gate, judges, tested=tested), Mix(compared)
    return replace(found, margins=[_asked(*both, mix) for both in zip(found.margins, tested, strict=True)])


def _asked(question: MarginQuestion, contrast: UnpairedContrast, mix: Mix) -> UnpairedQuestion:
    standardised, shift, coverage = mix.at_baseline(contrast), _label_shift(contrast), _coverage(contrast)
    findings, moved = {*question.findings, *_doubts(contrast, shift, mix)}, []
    if standardised and _differs(question, standardised):
        moved = mix.moved(contrast.sides)
        if moved or _is_large(contrast.scored, standardised):
            findings.add(Finding.MIX_DECIDES)
    if coverage:
        findings.add(Finding.LOSSES_COULD_FAIL)
    return UnpairedQuestion(
        question.metric,
        question.slice,
        question.role,
        frozenset(findings),
        contrast,
        corrected=None,
        labelled=None,
        at_baseline_mix=standardised,
        moved=tuple(moved),
        label_shift=shift,
        coverage=coverage,
    )


def _differs(question: MarginQuestion, standardised: TwoSampleTest) -> bool:
    """Whether the scores' block or pass does not hold at the baseline's mix."""
    change = question.contrast.scored.mean
    if Finding.SCORES_FAIL in question.findings:
        return standardised.mean > change and (standardised.non_inferior or standardised.p_values[0] > LEVEL)
    passes = Finding.SCORES_PASS in question.findings and question.role is Role.REQUIRED
    return passes and standardised.mean < change and not standardised.non_inferior


def _is_large(plain: TwoSampleTest, standardised: TwoSampleTest) -> bool:
    """Small moves of many slices can add up."""
    assert plain.interval
    error = (plain.interval.high - plain.interval.low) / (2 * Z)
    return abs(standardised.mean - plain.mean) > _MIX_EFFECT * error


def _coverage(contrast: UnpairedContrast) -> tuple[float, float] | None:
    """A metric that now skips more cases, or fewer, is no longer about the same traffic."""
    if contrast.role is not Role.REQUIRED or not (contrast.worst.non_inferior and contrast.worst.interval):
        return None
    compared, cases = contrast.compared, contrast.compared.coverage.cases(contrast.slice)
    applies = contrast.pairs.applies.astype(np.float64)
    before, after = (
        tally_in(compared.table, applies, chosen(compared.had(system or ""), cases))
        for system in (compared.baseline, compared.candidate)
    )
    if not (before and after and TwoSampleTest.of(before, after, 0).direction):
        return None
    unmatched = 1 - min(before.mean, after.mean) / max(before.mean, after.mean)
    return (before.mean, after.mean) if contrast.worst.interval.low - unmatched <= -contrast.margin else None


def _doubts(contrast: UnpairedContrast, shift: float, mix: Mix) -> Iterator[Finding]:
    if contrast.role is Role.GUARD and contrast.slice in mix.names and _has_vanished(contrast):
        yield Finding.LOSSES_COULD_BLOCK
    if shift < 0 and (change := contrast.worst.interval):
        would_block = change.estimate + shift <= -contrast.margin and change.high + shift < 0
        withdrawn = contrast.worst.non_inferior and change.low + shift <= -contrast.margin
        if would_block or (withdrawn and contrast.role is not Role.GUARD):
            yield Finding.WEAK_LABELS_DOUBT


def _has_vanished(contrast: UnpairedContrast) -> bool:
    """Whether the candidate has no case in a slice that holds a good many of the baseline's."""
    old, new = contrast.pairs.baseline.applies, contrast.pairs.candidate.applies
    if new[contrast.applicable].any():
        return False
    return bool(old[contrast.applicable].sum() * min(new.sum() / max(old.sum(), 1), 1) >= _FEWEST_VANISHED)


def _label_shift(contrast: UnpairedContrast) -> float:
    """Labels here are no sample of pairs, so they can withhold a pass and never grant one.

    What they find against the baseline helps the candidate, and so counts only as far as it is sure.
    """
    compared, (old, new) = contrast.compared, contrast.sides
    if not known_labels(compared.table, contrast.metric) or not contrast.size:
        return 0.0
    after = label_shift(compared, compared.candidate or "", contrast.pairs.candidate.tries, new)
    return after - label_shift(
        compared, compared.baseline or "", contrast.pairs.baseline.tries, old, least=True
    )
