"""The figures that only a comparison of two samples has."""

from __future__ import annotations

import math

import numpy as np

from jurat.gate.compared import Compared
from jurat.gate.evidence.weak_labels import known_labels
from jurat.gate.pairing import NormalisedScale, chosen
from jurat.gate.results import Sample, TwoSamples, Unpaired
from jurat.gate.unpaired.contrast import UnpairedContrast
from jurat.gate.unpaired.evidence import UnpairedQuestion
from jurat.gate.unpaired.mix import Mix
from jurat.stats.intervals import Z
from jurat.stats.planning import POWER, quantile

_LEAST_EFFECTIVE = 0.1
"""With an effective size under this share of the cases, one group is so large that more would not help."""


def unpaired(compared: Compared) -> Unpaired | None:
    if not (samples := compared.table.samples):
        return None
    old, new = (chosen(samples[system or ""]) for system in (compared.baseline, compared.candidate))
    return Unpaired(Sample(old.size), Sample(new.size), tuple(Mix(compared).moved((old, new))))


def two_samples(question: UnpairedQuestion) -> TwoSamples:
    old, new = question.contrast.sides
    change = question.at_baseline_mix.interval if question.at_baseline_mix else None
    at_mix = change and NormalisedScale.of(question.contrast.info).difference(change)
    labels = known_labels(question.contrast.compared.table, question.metric)
    labelled = int(np.isin(labels.settled.case, question.contrast.applicable).sum()) if labels else 0
    return TwoSamples(old.size, new.size, at_mix, labelled)


def more_on_each_side(contrast: UnpairedContrast) -> float | None:
    """About how many more cases each system needs for a pass or a block, if the change is as it seems."""
    seen, worst = contrast.scored.interval, contrast.worst.interval
    if not (seen and worst and contrast.scored.smaller > _LEAST_EFFECTIVE * contrast.size):
        return None
    # Each pair is how far an interval reaches, and how far it may reach. A reach falls as 1 / sqrt(n).
    reaches = [(worst.estimate - worst.low, worst.estimate + contrast.margin)]
    if not contrast.scored.non_inferior:
        reaches.append((seen.high - seen.estimate, -seen.estimate))
    factors = [(reach * (1 + quantile(POWER) / Z) / room) ** 2 for reach, room in reaches if room > 1e-9]
    if not factors:
        return None
    harmonic_mean = 2 / math.fsum(1 / side.size for side in contrast.sides)
    return max(min(factors) * harmonic_mean - contrast.size, contrast.size / 10, 1)
