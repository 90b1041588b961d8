"""What a random sample of labels on these very outputs says, once it has corrected the judge."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from jurat.gate.evidence.contrast import Contrast, grouped
from jurat.gate.findings import Finding
from jurat.gate.pairing import DIGITS, chosen
from jurat.labels.correction import BLOCK_LEVEL, Correction, Corrector
from jurat.labels.results import Corrected
from jurat.records import Verdict
from jurat.settings.gate import GateConfig
from jurat.stats.significance import holm

_VERDICTS: dict[Finding, Verdict] = {
    Finding.LABELS_PASS: "pass",
    Finding.LABELS_FAIL: "block",
    Finding.LABELS_UNSURE: "inconclusive",
}


@dataclass(frozen=True)
class CorrectedContrast:
    correction: Correction
    finding: Finding | None = None
    """`None` where the labels are too few to decide."""

    @property
    def figures(self) -> Corrected:
        """The corrected figures, with what the labels alone would say."""
        figures = self.correction.figures
        if self.finding is None:
            return figures
        needed = figures.labels_needed if self.finding is Finding.LABELS_UNSURE else None
        return replace(figures, verdict=_VERDICTS[self.finding], labels_needed=needed)


def corrected_contrasts(
    contrasts: Sequence[Contrast], correctors: Mapping[str, Corrector], gate: GateConfig
) -> dict[Contrast, CorrectedContrast]:
    """Those of the contrasts that have labelled pairs. `correctors` are the candidate's, by metric."""
    found = {}
    for contrast in contrasts:
        if corrector := correctors.get(contrast.metric):
            cases = contrast.compared.coverage.planned(contrast.slice)
            if correction := corrector.correct(cases, contrast.margin, removed=contrast.removed.size):
                found[contrast] = CorrectedContrast(correction)
    deciding = [contrast for contrast in found if found[contrast].correction.decides]
    for family in grouped(deciding, lambda contrast: contrast.can_block):
        p_values = [found[contrast].correction.figures.p_value for contrast in family]
        for contrast, p in zip(family, holm([1.0 if p is None else p for p in p_values]), strict=True):
            correction = found[contrast].correction
            finding = _finding(correction, gate, dropped=p <= BLOCK_LEVEL / gate.comparisons)
            if finding is Finding.LABELS_PASS and drop_beyond_the_draw(contrast, correctors[contrast.metric]):
                del found[contrast]
            # The corrected interval does not allow for an early stop, so there it grants no pass.
            elif not (contrast.pending and finding is Finding.LABELS_PASS):
                found[contrast] = CorrectedContrast(correction, finding)
    return found


def drop_beyond_the_draw(contrast: Contrast, corrector: Corrector) -> bool:
    """Whether the judge or the labels show a significant drop where the correction does not look.

    The correction takes a case's first repeat to stand for the others, and identical texts to score alike.
    Neither holds for a system that goes wrong on a second call, or for an agent that is judged by its steps.
    """
    pairs, changed = contrast.pairs, contrast.compared.outputs_differ
    seen = np.where(changed, pairs.first_repeat.difference, 0)
    cases = chosen(pairs.first_repeat.paired, contrast.paired)
    by_judge = contrast.test((pairs.difference - seen).round(DIGITS), cases)
    by_labels = contrast.test(
        corrector.gains, chosen(~changed & ~np.isnan(corrector.gains), contrast.applicable)
    )
    return by_judge.direction < 0 or by_labels.direction < 0


def _finding(correction: Correction, gate: GateConfig, dropped: bool) -> Finding:
    if not correction.within_margin:
        return Finding.LABELS_FAIL if dropped else Finding.LABELS_UNSURE
    complete = correction.survives_missing and not gate.too_missing(correction.missing_share)
    return Finding.LABELS_PASS if complete else Finding.LABELS_UNSURE
