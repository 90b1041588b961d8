"""The mix of slices in two samples. Traffic that moves between slices moves the mean of an unchanged system.

The change at the baseline's mix is found by direct standardisation. A stratum is a combination of slices,
and the candidate's cases are weighted so that each stratum has the share that it has for the baseline.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jurat.gate.compared import Compared
from jurat.gate.pairing import tally_in
from jurat.gate.results import SliceShare
from jurat.gate.unpaired.contrast import TwoSampleTest, UnpairedContrast
from jurat.scores import Ints
from jurat.stats.significance import holm

_LEVEL = 0.05
"""The chance of finding that an unchanged mix has moved."""
_LEAST_COVERED = 0.5
"""The share of the baseline's cases that must be in strata which the candidate has too."""


@dataclass(frozen=True)
class Mix:
    compared: Compared

    @cached_property
    def _strata(self) -> Ints:
        """A number for each case. A slice that only one system has, such as a date, is no part of it."""
        table = self.compared.table
        strata = np.zeros(len(table.case_ids), dtype=np.int64)
        for cases in table.slices.values():
            if all(own[cases].any() for own in table.samples.values()):
                strata *= 2
                strata[cases] += 1
                strata = np.unique(strata, return_inverse=True)[1]
        return strata

    def at_baseline(self, contrast: UnpairedContrast) -> TwoSampleTest | None:
        """The contrast's test at the baseline's mix, where its cases lie in several strata."""
        table, strata, weights = self.compared.table, self._strata, self.compared.table.weights
        assert weights is not None
        before, after = (np.bincount(strata[c], weights[c], strata.max() + 1) for c in contrast.sides)
        shared = (before > 0) & (after > 0)
        if np.count_nonzero(before + after) < 2 or before[shared].sum() <= _LEAST_COVERED * before.sum():
            return None
        old, new = (cases[shared[strata[cases]]] for cases in contrast.sides)
        standardised = replace(table, weights=weights * (before / np.where(shared, after, 1))[strata])
        return TwoSampleTest.of(
            tally_in(table, contrast.pairs.baseline.normalised, old),
            tally_in(standardised, contrast.pairs.candidate.normalised, new),
            contrast.margin,
        )

    def moved(self, sides: tuple[Ints, Ints]) -> list[SliceShare]:
        """The slices whose share of these two sets of cases differs beyond chance, the largest move first."""
        table, tests = self.compared.table, {}
        for name, cases in table.slices.items():
            inside = np.zeros(len(table.case_ids))
            inside[cases] = 1
            test = TwoSampleTest.of(tally_in(table, inside, sides[0]), tally_in(table, inside, sides[1]), 0)
            # A slice that holds all of one system's cases and none of the other's only names the system.
            if test.differing and abs(test.mean) < 1:
                tests[name] = test
        adjusted = holm([min(2 * min(test.p_values), 1.0) for test in tests.values()])
        found = [
            SliceShare(name, test.samples[0].mean, test.samples[1].mean)
            for (name, test), p in zip(tests.items(), adjusted, strict=True)
            if p <= _LEVEL and test.samples
        ]
        return sorted(found, key=lambda share: (-round(abs(share.after - share.before), 9), -share.after))
