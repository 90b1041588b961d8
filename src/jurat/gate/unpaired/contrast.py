"""The non-inferiority test on two independent samples, and the contrast that uses it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from jurat.gate.evidence.contrast import Contrast
from jurat.gate.non_inferiority import NonInferiorityTest
from jurat.gate.pairing import DIGITS, chosen, tally_in
from jurat.records import Estimate
from jurat.scores import Ints
from jurat.stats.intervals import Tally
from jurat.stats.two_samples import continuity_correction, newcombe, p_of_a_drop


@dataclass(frozen=True, eq=False)
class TwoSampleTest(NonInferiorityTest):
    """Only the two `samples` decide. `differences` holds one value, the difference of their means."""

    samples: tuple[Tally, Tally] | None = field(kw_only=True)
    """The baseline's normalised scores and the candidate's, or `None` where either has none."""

    @classmethod
    def of(cls, before: Tally | None, after: Tally | None, margin: float) -> TwoSampleTest:
        if not (before and after):
            return cls(None, margin, samples=None)
        change, size = round(after.mean - before.mean, DIGITS), before.n + after.n
        return cls(Tally(np.array([change]), np.array([size]), size, change), margin, samples=(before, after))

    @cached_property
    def interval(self) -> Estimate | None:
        return newcombe(*self.samples) if self.samples else None

    @cached_property
    def non_inferior(self) -> bool:
        if not (self.samples and self.interval):
            return False
        before, after = self.samples
        return self.interval.low - continuity_correction(after, before) > -self.margin

    @cached_property
    def differing(self) -> float:
        """The size of the smaller sample, so that a block takes as many cases as in a paired test."""
        if not self.samples or len({*self.samples[0].values, *self.samples[1].values}) == 1:
            return 0.0
        return self.smaller

    @property
    def smaller(self) -> float:
        """The effective size of the smaller sample."""
        return min(sample.n for sample in self.samples) if self.samples else 0.0

    @cached_property
    def p_values(self) -> tuple[float, float]:
        if not self.samples:
            return 1.0, 1.0
        before, after = self.samples
        return p_of_a_drop(before, after), p_of_a_drop(after, before)


@dataclass(frozen=True, eq=False)
class UnpairedContrast(Contrast):
    """A contrast in which every case has only one system's scores. `paired` holds those of both systems."""

    @cached_property
    def sides(self) -> tuple[Ints, Ints]:
        """The scored cases of the baseline, and those of the candidate."""
        old, new = self.pairs.baseline, self.pairs.candidate
        return chosen(old.scored, self.applicable), chosen(new.scored, self.applicable)

    @cached_property
    def scored(self) -> TwoSampleTest:
        table, (old, new) = self.compared.table, self.sides
        before = tally_in(table, self.pairs.baseline.normalised, old)
        return TwoSampleTest.of(before, tally_in(table, self.pairs.candidate.normalised, new), self.margin)

    @cached_property
    def worst(self) -> TwoSampleTest:
        if not chosen(self.pairs.incomplete, self.applicable).size:
            return self.scored
        table, old, new = self.compared.table, self.pairs.baseline, self.pairs.candidate
        before = tally_in(table, old.best, chosen(old.applies, self.applicable))
        after = tally_in(table, new.worst, chosen(new.applies, self.applicable))
        return TwoSampleTest.of(before, after, self.margin)

    @cached_property
    def by_case(self) -> None:
        """The means are already over cases, so a large group can hide nothing."""
        return None

    @property
    def size(self) -> int:
        return min(side.size for side in self.sides)
