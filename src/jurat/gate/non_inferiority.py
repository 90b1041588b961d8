"""The paired non-inferiority test.

A non-inferiority test asks whether the candidate is worse than the baseline by less than a margin. It passes
when the lower end of the 95% interval for the mean difference lies above minus the margin, so a pass needs
positive evidence: too few cases cannot give one. What does not pass can block only if a second, one-sided
test finds a significant drop.

While cases are still to run, both tests use e-values, which stay valid wherever the run is stopped.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from jurat.records import Estimate
from jurat.stats import sequential
from jurat.stats.intervals import Tally, score_interval, score_statistic
from jurat.stats.significance import holm, normal_cdf, sign_flip_tails

LEVEL = 0.025
"""The significance level of a drop. The metrics share one such chance of a false block, and the slices
share another."""

LOG_E_TO_SETTLE = math.log(200)
"""The log e-value that settles a question before the last case. It adds 0.5% to the chance of an error."""

_LOG_E_BEYOND_MARGIN = math.log(20)
"""An early block also needs this much evidence that the drop is more than the margin."""


@dataclass(frozen=True, eq=False)
class NonInferiorityTest:
    """The test on one sample of differences in normalised scores."""

    differences: Tally | None
    margin: float
    anytime: bool = False
    """More cases could follow, so the test must hold wherever the sample was stopped."""
    exact: bool = True
    """Without it, passes and wins get Tango's score test, which needs fewer differing cases."""
    symmetric: bool = True
    """With no change, each difference is as likely as its negative, which the sign-flip test assumes. That
    fails where the two systems have different numbers of repeats, so a second test must then agree."""
    first_repeats: Tally | None = None
    """The differences between single tries, for that second test. Without them it is the score test, which
    is strong on passes and failures, and weak on grades that move by small steps."""

    @property
    def mean(self) -> float:
        return self.differences.mean if self.differences else 0.0

    @cached_property
    def interval(self) -> Estimate | None:
        method = sequential.anytime_interval if self.anytime else score_interval
        return method(self.differences, -1.0, 1.0) if self.differences else None

    @cached_property
    def non_inferior(self) -> bool:
        """Whether the sample rules out a drop as large as the margin."""
        if self.anytime:
            return self._log_e_value(-self.margin, -1.0) >= LOG_E_TO_SETTLE
        return self.interval is not None and self.interval.low > -self.margin

    @cached_property
    def differing(self) -> float:
        """How many of the differences are not 0."""
        found = self.differences
        return float(found.counts @ (found.values != 0)) if found else 0.0

    @cached_property
    def p_values(self) -> tuple[float, float]:
        """One-sided, for a drop and for a gain, before Holm's correction.

        The exact test is the paired sign-flip test, which on passes and failures is McNemar's.
        """
        found = self.differences
        if found is None or not self.differing:
            return 1.0, 1.0
        if self.anytime:
            drop, gain = (math.exp(-max(self._log_e_value(0.0, end), 0)) for end in (1.0, -1.0))
            return drop, gain
        if not self.exact and set(found.values.tolist()) <= {-1, 0, 1}:
            score = found.mean * found.n / math.sqrt(self.differing)
            return normal_cdf(score), normal_cdf(-score)
        drop, gain = sign_flip_tails(found)
        if self.symmetric:
            return drop, gain
        if self.first_repeats:
            first_drop, first_gain = sign_flip_tails(self.first_repeats)
            return max(drop, first_drop), max(gain, first_gain)
        score = score_statistic(found, -1.0, 1.0)
        return max(drop, normal_cdf(score)), max(gain, normal_cdf(-score))

    @property
    def may_block(self) -> bool:
        """Whether a significant drop would block. One that is known to be within the margin does not."""
        return not self.non_inferior

    @property
    def direction(self) -> int:
        """1 for a significant gain, -1 for a significant drop, else 0."""
        drop, gain = self.p_values
        return (gain <= LEVEL) - (drop <= LEVEL)

    def drops_early(self, among: int) -> bool:
        """Whether it shows a drop before the last case. Bonferroni's correction splits the 0.5% `among`."""
        return (
            self._log_e_value(0.0, 1.0) >= LOG_E_TO_SETTLE + math.log(among)
            and self._log_e_value(-self.margin, 1.0) >= _LOG_E_BEYOND_MARGIN
        )

    def _log_e_value(self, mean: float, bound: float) -> float:
        """The evidence against a true mean from `mean` to `bound`: none while the sample's lies there."""
        if self.differences is None or (self.differences.mean - mean) * bound >= 0:
            return 0.0
        return sequential.evidence(self.differences, mean, bound)


def can_be_significant(test: NonInferiorityTest, level: float = LEVEL) -> bool:
    """An exact test needs 6 differences at 2.5%. One with fewer would only dilute the others in a family."""
    return 0.5**test.differing <= level if test.exact else test.differing > 0


def significant_drops(family: Sequence[NonInferiorityTest], level: float = LEVEL) -> set[NonInferiorityTest]:
    """The tests that show a drop, after Holm's correction for their number.

    A test with cases still to run takes a place in the family, as it may yet need one, and shows nothing.
    """
    counted = [test for test in family if test.anytime or can_be_significant(test, level)]
    adjusted = holm([1.0 if test.anytime else test.p_values[0] for test in counted])
    return {test for test, p in zip(counted, adjusted, strict=True) if p <= level}
