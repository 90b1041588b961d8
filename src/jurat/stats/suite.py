"""The mean of a fixed suite of cases, from repeats: a score test for a stratified sample.

Each case of each system is a stratum, and its repeats are the sample. The cases themselves are not sampled,
so only the variation within a case counts. As in Wilson's and Tango's intervals, the variance is the one that
would hold at the interval's end, which allows for failures too rare to have been seen. That end is found with
one Lagrange multiplier for all the strata, as in the score test for a linear combination of proportions.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from jurat.records import Estimate
from jurat.scores import Flags, Floats
from jurat.stats.intervals import Z

_TINY = 1e-12
_LOG_ODDS = 4.3
"""The log likelihood ratio that ends Wald's sequential test. See `boundary`."""
_HIGHEST_BOUNDARY = 3.5
LOWEST_BOUNDARY = math.sqrt(2 * _LOG_ODDS)


@dataclass(frozen=True)
class Samples:
    """One system's tries on a suite. Each array has a value for each distinct case."""

    count: Floats
    """How many independent tries there are. It is infinite where the mean is exact."""
    mean: Floats
    variance: Floats
    """Between tries. NaN where there is only one."""


@dataclass(frozen=True)
class Strata:
    """A weighted sum of the means of independent samples, whose values lie between 0 and 1."""

    weight: Floats
    """Below 0 for a stratum that is subtracted."""
    count: Floats
    """Infinite where the mean is known exactly."""
    mean: Floats
    variance: Floats
    """Of one value. It must not be an underestimate, so a stratum of one value needs it from elsewhere."""
    constant: float = 0.0

    @cached_property
    def estimate(self) -> float:
        return round(float(self.constant + self.weight @ self.mean), 12)

    @cached_property
    def standard_error(self) -> float:
        return math.sqrt(float(self.weight**2 @ (self.variance / self.count)))

    @cached_property
    def exact(self) -> bool:
        return bool(np.isinf(self.count).all())

    @cached_property
    def negated(self) -> Strata:
        return replace(self, weight=-self.weight, constant=-self.constant)

    def knowing(self, strata: Flags) -> Strata:
        """The same, as if these strata's means were exact."""
        return replace(self, count=np.where(strata, np.inf, self.count))

    def exceeds(self, value: float, z: float) -> bool:
        """Whether the true sum is above `value`, by a score statistic of at least `z`."""
        gap = round(self.estimate - value, 12)
        return bool(gap > 0 and self._fall(z * z / gap) < gap)

    def score(self, value: float) -> float:
        """The score statistic against a true sum of `value` or less. It is infinite where none could be."""
        gap = round(self.estimate - value, 12)
        return math.sqrt(gap * _root(lambda multiplier: self._fall(multiplier) / gap)) if gap > 0 else 0.0

    def interval(self, z: float) -> Estimate:
        return Estimate(self.estimate, self.low(z), 0.0 - self.negated.low(z))

    def information(self, margin: float) -> float:
        """How many standard errors the margin is, at the variance that a drop of that size would have."""
        return self.score(self.estimate - margin)

    def low(self, z: float) -> float:
        """The lower end of the interval."""
        return self.estimate - z * z / _root(lambda multiplier: multiplier * self._fall(multiplier) / (z * z))

    def _fall(self, multiplier: float) -> float:
        """How far below the estimate the most likely sum lies, under this Lagrange multiplier."""
        size, rate, per_value, unseen = self._two_point
        pull = multiplier * per_value
        pulled = 2 * rate / (1 + pull + np.sqrt(np.maximum((1 + pull) ** 2 - 4 * pull * rate, 0)))
        return float(size @ (rate - pulled)) + multiplier * unseen

    @cached_property
    def _two_point(self) -> tuple[Floats, Floats, Floats, float]:
        """Each stratum as the worst case for its mean and variance: a scaled coin with one side at the end.

        A sample of k values shows (k - 1) / k of the variance. The rest is summed, to be taken as normal.
        """
        room = np.where(self.weight > 0, self.mean, 1 - self.mean)
        top = np.minimum(room + self.variance * (1 - 1 / self.count) / np.maximum(room, _TINY), 1)
        size = np.abs(self.weight) * top
        unseen = float(self.weight**2 @ (self.variance / self.count**2))
        return size, room / np.maximum(top, _TINY), size / self.count, unseen


def boundary(information: float) -> float:
    """The score statistic that rules out a drop of the margin, however many rounds are looked at.

    It is the boundary of Wald's (1945) sequential probability ratio test between no change and a drop of the
    margin, which needs the fewest rounds on average. It is capped, so that a clear gain passes at once and a
    small drop passes in the end. `information` is the margin in standard errors. The constants were set by
    simulation, to leave room for the ordinary test that comes first.
    """
    return min(_LOG_ODDS / max(information, _TINY) + information / 2, _HIGHEST_BOUNDARY)


def pass_chances(
    cases: float, disagreement: float, margin: float, rounds: int, stored: int | None = None
) -> Floats:
    """For an unchanged system, the chance that one test has passed by each round, from the first look on.

    `disagreement` is the mean square of a case's difference in one round. A `stored` baseline has that many
    repeats from the start, and gains none. The differences are taken as normal, and the chances come from a
    fixed set of random walks.
    """
    own = np.arange(1, rounds + 1)
    other = np.full(rounds, stored) if stored else own
    done = 2 / (1 / own + 1 / other)
    # At a drop of the margin, even cases that now always agree would sometimes differ.
    information = margin * np.sqrt(cases * done / max(math.hypot(disagreement, margin) - margin**2, _TINY))
    needed = np.array([Z, *map(boundary, information[1:])])
    new, old = _walks(max(rounds, stored or 0))
    means = (new[:, own - 1] / own - old[:, other - 1] / other) * math.sqrt(disagreement / cases / 2)
    return np.asarray(np.logical_or.accumulate((means / margin + 1) * information > needed, axis=1).mean(0))


@lru_cache(maxsize=4)
def _walks(rounds: int) -> Floats:
    """For each of two systems, 2,000 walks of so many steps."""
    return np.random.default_rng(0).standard_normal((rounds, 2, 2000)).cumsum(axis=0).transpose(1, 2, 0)


def _root(rising: Callable[[float], float]) -> float:
    """Where a function that rises from 0 reaches 1, to 7 digits. Infinite if it never does."""
    low, high = 1e-6, 1e12
    if rising(high) < 1:
        return math.inf
    for _ in range(29):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if rising(middle) < 1 else (low, middle)
    return high
