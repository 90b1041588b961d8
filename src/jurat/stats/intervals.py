"""Score intervals for a rate, a paired difference and any bounded mean.

They are one method: `bounded_mean` gives Wilson's interval on 0s and 1s, and Tango's on -1s, 0s and 1s.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from jurat.records import Estimate
from jurat.scores import Floats
from jurat.stats.arguments import between, sample, within

Z = NormalDist().inv_cdf(0.975)
"""The normal quantile of a 95% interval."""


@dataclass(frozen=True, slots=True)
class Tally:
    """A sample as its distinct values, ascending, with how often each occurs."""

    values: Floats
    counts: Floats
    n: float
    mean: float

    @classmethod
    def of(cls, numbers: Floats) -> Tally:
        ordered = np.sort(numbers)
        edges = np.ones(ordered.size + 1, dtype=np.bool_)
        np.not_equal(ordered[1:], ordered[:-1], out=edges[1:-1])
        starts = edges.nonzero()[0]
        values, counts = ordered[starts[:-1]], (starts[1:] - starts[:-1]).astype(np.float64)
        return cls(values, counts, ordered.size, float(values @ counts) / ordered.size)

    @classmethod
    def weighted(cls, numbers: Floats, weights: Floats) -> Tally:
        if weights.size != numbers.size or weights.min() < 0 or not weights.any():
            raise ValueError("weights must hold one count for each value: none negative, and not all 0")
        values, position = np.unique(numbers[weights > 0], return_inverse=True)
        counts = np.bincount(position, weights[weights > 0]).astype(np.float64)
        return cls(values, counts, float(counts.sum()), float(values @ counts / counts.sum()))

    @property
    def mean_square(self) -> float:
        return float(self.values**2 @ self.counts) / self.n


def wilson(successes: float, n: float, *, z: float = Z) -> Estimate:
    """A rate with Wilson's (1927) score interval.

    Args:
        successes: How many of the `n` cases passed. Both counts may be fractional.
        z: The normal quantile: 1.96 gives a 95% interval, and 2.58 a 99% one.

    Example:
        >>> found = wilson(45, 50)
        >>> round(found.estimate, 2), round(found.low, 2), round(found.high, 2)
        (0.9, 0.79, 0.96)
    """
    between("n", n, 0)
    within("successes", successes, 0, n)
    between("z", z, 0)
    rate, k = float(successes / n), float(z * z / n)
    middle, half = (rate + k / 2) / (1 + k), math.sqrt(k * rate * (1 - rate) + k * k / 4) / (1 + k)
    return Estimate(rate, middle - half if rate > 0 else 0.0, middle + half if rate < 1 else 1.0)


@lru_cache(maxsize=1 << 16)
def tango(broken: float, fixed: float, n: float, *, z: float = Z) -> Estimate:
    """Candidate minus baseline in pass rate on the same cases, with Tango's (1998) score interval.

    Args:
        broken: The cases that the baseline passes and the candidate fails.
        fixed: The cases that the baseline fails and the candidate passes.
        n: All the cases, with those on which the two agree. The counts may be fractional.
        z: As in `wilson`.

    Example:
        >>> found = tango(broken=16, fixed=4, n=200)
        >>> round(found.estimate, 2), round(found.low, 2), round(found.high, 2)
        (-0.06, -0.11, -0.02)
    """
    between("n", n, 0)
    within("broken", broken, 0)
    within("fixed", fixed, 0)
    within("broken + fixed", broken + fixed, 0, n * (1 + 1e-9))
    between("z", z, 0)
    counts = np.array([broken, n - broken - fixed, fixed], dtype=np.float64)
    seen = counts > 0
    tally = Tally(np.array([-1.0, 0.0, 1.0])[seen], counts[seen], float(n), float((fixed - broken) / n))
    return _solve(tally, -1.0, 1.0, z)


def bounded_mean(
    values: ArrayLike, low: float, high: float, *, weights: ArrayLike | None = None, z: float = Z
) -> Estimate:
    """The mean of values on a known scale, with its score interval.

    The interval allows for extreme values that the sample happens to lack, which t and the bootstrap do not.

    Args:
        low: The least that a value could be, and never the least observed. For differences on a scale of
            1 to 5, `low` is -4 and `high` is 4.
        weights: How often each value occurs. They may be fractional.
        z: As in `wilson`.

    Example:
        >>> found = bounded_mean([3, 4, 5], low=1, high=5, weights=[4, 10, 6])
        >>> round(found.estimate, 2), round(found.low, 2), round(found.high, 2)
        (4.1, 3.6, 4.39)
    """
    numbers = sample("values", values)
    tally = Tally.of(numbers) if weights is None else Tally.weighted(numbers, sample("weights", weights))
    between("high - low", high - low, 0)
    within("every value", tally.values[0], low, high)
    within("every value", tally.values[-1], low, high)
    between("z", z, 0)
    return score_interval(tally, low, high, z)


def score_interval(tally: Tally, low: float, high: float, z: float = Z) -> Estimate:
    """`bounded_mean` for a sample that is already checked and tallied."""
    if tally.values.size <= 3:
        counts = dict(zip(tally.values.tolist(), tally.counts.tolist(), strict=True))
        if (low, high) == (0, 1) and counts.keys() <= {0, 1}:
            return wilson(counts.get(1, 0), tally.n, z=z)
        if (low, high) == (-1, 1) and counts.keys() <= {-1, 0, 1}:
            return tango(counts.get(-1, 0), counts.get(1, 0), tally.n, z=z)
    return _solve(tally, low, high, z)


def score_statistic(tally: Tally, low: float, high: float) -> float:
    """The `z` at which `score_interval` just reaches 0, with the sign of the mean. It is at most 38."""
    inside, outside = 0.0, 38.0
    while outside - inside > 1e-6:
        z = (inside + outside) / 2
        found = _solve(tally, low, high, z)
        inside, outside = (inside, z) if found.low <= 0 <= found.high else (z, outside)
    return math.copysign(inside, tally.mean)


def _solve(tally: Tally, low: float, high: float, z: float) -> Estimate:
    mean, k, shares = min(max(tally.mean, low), high), z * z / tally.n, tally.counts / tally.n
    below = _reach(tally.values - mean, shares, mean - low, k)
    above = _reach(mean - tally.values[::-1], shares[::-1], high - mean, k)
    return Estimate(float(mean), float(max(mean - below, low)), float(min(mean + above, high)))


def _reach(deviations: Floats, shares: Floats, room: float, k: float) -> float:
    """How far below the mean the interval ends, given the `room` between the mean and the bound.

    Setting the empirical-likelihood score statistic to z^2 = k*n leaves one equation in one unknown,
    mean(e^2 / (u + e)) = k*u with u >= room, and the reach is u*k / (1 + k). The left side is convex and
    falling, so Newton's method climbs to the root from any point below it.
    """
    squares = shares * deviations * deviations
    variance, u = float(squares.sum()), room
    if deviations.size > 1 and variance > 0:
        # Two points below the root: from the lowest value alone, and from Jensen's inequality.
        for mass, shift in ((squares[0], deviations[0]), (variance, float(squares @ deviations) / variance)):
            u = max(u, (math.sqrt(shift * shift + 4 * mass / k) - shift) / 2)
        u = max(u, -deviations[0] * (1 + 1e-15))
        for _ in range(100):
            inverse = 1 / (u + deviations)
            terms = squares * inverse
            step = float((terms.sum() - k * u) / (terms @ inverse + k))
            if step <= 1e-15 * u:
                break
            u += step
    return u * k / (1 + k)
