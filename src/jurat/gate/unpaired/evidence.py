"""The gate's evidence on two samples, with the findings that only they have."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from jurat.gate.compared import Compared
from jurat.gate.evidence.contrast import contrasts
from jurat.gate.evidence.gather import Evidence, MarginQuestion, gather
from jurat.gate.evidence.judges import Judges
from jurat.gate.evidence.weak_labels import known_labels, label_shift
from jurat.gate.findings import Finding, Role
from jurat.gate.non_inferiority import LEVEL
from jurat.gate.results import SliceShare
from jurat.gate.unpaired.contrast import TwoSampleTest, UnpairedContrast
from jurat.gate.unpaired.mix import Mix
from jurat.settings.gate import GateConfig

_FEWEST_VANISHED = 10
"""A slice that should have had this many cases for both systems does not vanish by chance."""


@dataclass(frozen=True, eq=False)
class UnpairedQuestion(MarginQuestion):
    contrast: UnpairedContrast
    at_baseline_mix: TwoSampleTest | None
    moved: tuple[SliceShare, ...]
    """Where the verdict would differ at the baseline's mix, the slices whose share has moved."""
    label_shift: float
    """How far the labels move the change, in normalised scores."""


def unpaired_evidence(compared: Compared, gate: GateConfig, judges: Judges) -> Evidence:
    tested = [UnpairedContrast.of(contrast) for contrast in contrasts(compared, gate)]
    found, mix = gather(compared, gate, judges, tested=tested), Mix(compared)
    return replace(found, margins=[_asked(*both, mix) for both in zip(found.margins, tested, strict=True)])


def _asked(question: MarginQuestion, contrast: UnpairedContrast, mix: Mix) -> UnpairedQuestion:
    standardised, shift = mix.at_baseline(contrast), _label_shift(contrast)
    moved = mix.moved(contrast.sides) if standardised and _differs(question, standardised) else []
    findings = {*question.findings, *_findings(contrast, shift), *[Finding.MIX_DECIDES] * bool(moved)}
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
    )


def _differs(question: MarginQuestion, standardised: TwoSampleTest) -> bool:
    """Whether the scores' block or pass does not hold at the baseline's mix."""
    change = question.contrast.scored.mean
    if Finding.SCORES_FAIL in question.findings:
        return standardised.mean > change and (standardised.non_inferior or standardised.p_values[0] > LEVEL)
    passes = Finding.SCORES_PASS in question.findings and question.role is Role.REQUIRED
    return passes and standardised.mean < change and not standardised.non_inferior


def _findings(contrast: UnpairedContrast, shift: float) -> Iterator[Finding]:
    if _has_vanished(contrast) and contrast.role is Role.GUARD:
        yield Finding.LOSSES_COULD_BLOCK
    if shift < 0 and (change := contrast.worst.interval):
        would_block = change.estimate + shift <= -contrast.margin and change.high + shift < 0
        withdrawn = contrast.worst.non_inferior and change.low + shift <= -contrast.margin
        if would_block or (withdrawn and contrast.role is not Role.GUARD):
            yield Finding.WEAK_LABELS_DOUBT


def _has_vanished(contrast: UnpairedContrast) -> bool:
    """Whether the candidate has no case in a slice that holds a good part of the baseline's, but not all."""
    old, new = contrast.pairs.baseline.applies, contrast.pairs.candidate.applies
    before, total = int(old[contrast.applicable].sum()), int(old.sum())
    expected = before * min(int(new.sum()) / max(total, 1), 1)
    return before < total and expected >= _FEWEST_VANISHED and not new[contrast.applicable].any()


def _label_shift(contrast: UnpairedContrast) -> float:
    """Labels here are no sample of pairs, so they can withhold a pass and never grant one."""
    compared, metric = contrast.compared, contrast.metric
    if not known_labels(compared.table, metric) or not contrast.size:
        return 0.0
    before, after = (
        label_shift(compared, system or "", compared.scores(system or "", metric).tries, cases)
        for system, cases in zip((compared.baseline, compared.candidate), contrast.sides, strict=True)
    )
    return after - before
