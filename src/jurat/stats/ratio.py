"""The ratio of two means that have no upper bound, such as costs, with Fieller's interval.

Fieller, "Some problems in interval estimation", JRSS B 16 (1954). The interval holds each ratio r for which
the mean of `new - r * old` does not differ significantly from 0.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from jurat.records import Estimate
from jurat.scores import Floats
from jurat.stats.suite import Samples

_UNSEEN = 1.5
"""A sample with no spread does not show that there is none. So the variance allows for one more observation
that is off by this many times the mean. Identical samples of n then leave room for 3 in n to double, which is
the rule of three."""


@dataclass(frozen=True)
class Ratio:
    """Two estimated means, with the variances and the covariance of those estimates."""

    old: float
    new: float
    old_variance: float
    new_variance: float
    covariance: float
    critical: float
    """The quantile of Student's t that the interval reaches."""
    skewness: float = 0.0
    """Of the estimated excess of the new mean over its share of the old."""

    @classmethod
    def paired(cls, old: Floats, new: Floats, tail: float = 0.025) -> Ratio:
        """From two or more independent pairs, which are a sample of a larger population."""
        n = old.size
        (old_variance, covariance), (_, new_variance) = (np.cov(old, new) / n).tolist()
        means = float(old.mean()), float(new.mean())
        new_variance += (_UNSEEN * max(means) / n) ** 2
        excess = new - (means[1] / means[0] if means[0] else 0.0) * old
        excess -= excess.mean()
        squares = float(excess @ excess)
        skewness = float((excess**3).sum()) / squares**1.5 if squares > (1e-9 * max(means)) ** 2 else 0.0
        return cls(*means, old_variance, new_variance, covariance, _student(n - 1, tail), skewness)

    @classmethod
    def stratified(cls, weight: Floats, old: Samples, new: Samples, tail: float) -> Ratio:
        """For a fixed set of cases, each with a `weight` and with two or more tries by each system."""
        means = float(weight @ old.mean), float(weight @ new.mean)
        parts = [weight**2 * own.variance / own.count for own in (old, new)]
        counts = np.concatenate([old.count, new.count])
        if not (random := np.isfinite(counts)).any():
            return cls(*means, 0.0, 0.0, 0.0, 0.0)
        every, fewest = np.concatenate(parts)[random], min(old.count.sum(), new.count.sum())
        unseen = (_UNSEEN * max(means) / fewest) ** 2
        # Satterthwaite's degrees of freedom: few, where one erratic case holds most of the variance.
        spread = float((every**2 / (counts[random] - 1)).sum())
        freedom = (every.sum() + unseen) ** 2 / spread if spread else math.inf
        critical = _student(min(freedom, (counts[random] - 1).sum()), tail)
        return cls(*means, float(parts[0].sum()), float(parts[1].sum()) + unseen, 0.0, critical)

    def side(self, ratio: float) -> int:
        """1 where the true ratio is shown to be above this one, -1 where it is at most that, else 0."""
        variance = self.new_variance - 2 * ratio * self.covariance + ratio**2 * self.old_variance
        excess, error, rounding = self.new - ratio * self.old, math.sqrt(max(variance, 0)), 1e-12 * self.old
        down, up = (self._reach(way) * error for way in (-1, 1))
        return int(excess - down > rounding) - int(excess + up <= rounding)

    @property
    def interval(self) -> Estimate | None:
        """`None` where the old mean could be 0, so that the ratio has no upper end."""
        ends = []
        for way in (-1, 1):
            square = self._reach(way) ** 2
            a = self.old**2 - square * self.old_variance
            b, c = self.old * self.new - square * self.covariance, self.new**2 - square * self.new_variance
            if a <= 0:
                return None
            ends.append((b + way * math.sqrt(max(b * b - a * c, 0))) / a if square else self.new / self.old)
        ratio = self.new / self.old
        return Estimate(ratio, max(min(ends[0], ratio), 0.0), max(ends[1], ratio))

    def _reach(self, way: int) -> float:
        """In standard errors. Student's t falls short on the side of a long tail (Johnson, JASA 73, 1978)."""
        return self.critical + max(way * self.skewness, 0) * (2 * self.critical**2 + 1) / 6


def _student(freedom: float, tail: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - tail))
