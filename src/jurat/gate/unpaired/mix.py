"""The mix of slices in two samples. Traffic that moves between slices moves the mean of an unchanged system.

For the change at the baseline's mix, the candidate's cases are weighted so that each slice has the share that
it has for the baseline. Where slices do not overlap, that is direct standardisation. Where they do, the
weights are found by raking (Deming and Stephan, 1940), which needs no cases in every combination of slices.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jurat.gate.compared import Compared
from jurat.gate.pairing import tally_in
from jurat.gate.results import SliceShare
from jurat.gate.unpaired.contrast import TwoSampleTest, UnpairedContrast
from jurat.scores import Flags, Floats, Ints
from jurat.stats.significance import holm

_LEVEL = 0.05
"""The chance of finding that an unchanged mix has moved."""
_LEAST_COVERED = 0.5
"""The share of the baseline's cases that must be in slices which the candidate has too."""
_MOST_ROUNDS = 30


@dataclass(frozen=True)
class Mix:
    compared: Compared

    @cached_property
    def names(self) -> list[str]:
        """The slices, less those that only say which sample a case is in, as dates do.

        Each of those has the cases of one system alone, and together they hold all its cases.
        """
        table, naming = self.compared.table, set[str]()
        for own in table.samples.values():
            alone = {name: cases for name, cases in table.slices.items() if own[cases].all()}
            if alone and np.unique(np.concatenate(list(alone.values()))).size == own.sum():
                naming |= alone.keys()
        return [name for name in table.slices if name not in naming]

    @cached_property
    def _strata(self) -> tuple[Ints, Flags]:
        """Each case's combination of slices, and a row for each slice that flags the combinations in it.

        The last row is for the cases that are in no slice.
        """
        table = self.compared.table
        strata = np.zeros(len(table.case_ids), dtype=np.int64)
        for name in self.names:
            cases = table.slices[name]
            strata[cases] += strata.max() + 1
            strata = np.unique(strata, return_inverse=True)[1]
        members = np.zeros((len(self.names) + 1, int(strata.max()) + 1), dtype=np.bool_)
        for row, name in enumerate(self.names):
            members[row, strata[table.slices[name]]] = True
        members[-1] = ~members.any(axis=0)
        return strata, members

    def at_baseline(self, contrast: UnpairedContrast) -> TwoSampleTest | None:
        """The contrast's test at the baseline's mix, on the slices that both systems have cases in."""
        table, (strata, members), weights = self.compared.table, self._strata, self.compared.table.weights
        assert weights is not None
        before, after = (
            np.bincount(strata[cases], weights[cases], members.shape[1]).astype(np.float64)
            for cases in contrast.sides
        )
        (present,) = (before + after).nonzero()
        if present.size < 2:
            return None
        factors = np.zeros(before.size)
        factors[present] = _raked(members[:, present], before[present], after[present])
        if before[factors > 0].sum() <= _LEAST_COVERED * before.sum():
            return None
        old, new = (cases[factors[strata[cases]] > 0] for cases in contrast.sides)
        standardised = replace(table, weights=weights * factors[strata])
        return TwoSampleTest.of(
            tally_in(table, contrast.pairs.baseline.normalised, old),
            tally_in(standardised, contrast.pairs.candidate.normalised, new),
            contrast.margin,
        )

    def moved(self, sides: tuple[Ints, Ints]) -> list[SliceShare]:
        """The slices whose share of these two sets of cases differs beyond chance, the largest move first."""
        table, tests = self.compared.table, {}
        for name in self.names:
            inside = np.zeros(len(table.case_ids))
            inside[table.slices[name]] = 1
            test = TwoSampleTest.of(tally_in(table, inside, sides[0]), tally_in(table, inside, sides[1]), 0)
            if test.differing:
                tests[name] = test
        adjusted = holm([min(2 * min(test.p_values), 1.0) for test in tests.values()])
        found = [
            SliceShare(name, test.samples[0].mean, test.samples[1].mean)
            for (name, test), p in zip(tests.items(), adjusted, strict=True)
            if p <= _LEVEL and test.samples
        ]
        return sorted(found, key=lambda share: (-round(abs(share.after - share.before), 9), -share.after))


def _raked(members: Flags, before: Floats, after: Floats) -> Floats:
    """For each stratum, the factor that gives `after` the shares of the slices that `before` has.

    It is 0 for the strata of a slice that one of the two lacks, which are then left out of both.
    """
    factors = np.ones(before.size)
    while (lacking := ((members @ (before * factors) > 0) != (members @ (after * factors) > 0))).any():
        factors[members[lacking].any(axis=0)] = 0
    if not (total := before @ factors):
        return factors
    targets = [
        (inside, share)
        for inside in members
        if 1e-9 < (share := before @ (factors * inside) / total) < 1 - 1e-9
    ]
    for _ in range(_MOST_ROUNDS):
        furthest = 0.0
        for inside, target in targets:
            if (share := after @ (factors * inside) / (after @ factors)) < 1 - 1e-9:
                factors *= np.where(inside, target / share, (1 - target) / (1 - share))
                furthest = max(furthest, abs(share - target))
        if furthest < 1e-9:
            break
    return factors
