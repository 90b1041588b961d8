"""The difference between the means of two independent samples."""

from __future__ import annotations

import math

import numpy as np

from jurat.records import Estimate
from jurat.scores import Floats, Ints
from jurat.stats.intervals import Tally, Z, score_interval
from jurat.stats.significance import normal_cdf

_LARGEST_Z = 38.0
"""Beyond it, a normal tail is 0 in floating point."""


def newcombe(before: Tally, after: Tally, z: float = Z) -> Estimate:
    """`after` minus `before`, for values from 0 to 1, with Newcombe's (1998) hybrid score interval.

    It adds the reaches of the two score intervals in squares. Those are Wilson's on passes and failures, and
    the same construction holds for grades (MOVER: Zou and Donner, 2008).
    """
    old, new = (score_interval(sample, 0.0, 1.0, z) for sample in (before, after))
    change = new.estimate - old.estimate
    below = math.hypot(new.estimate - new.low, old.high - old.estimate)
    above = math.hypot(new.high - new.estimate, old.estimate - old.low)
    return Estimate(change, change - below, change + above)


def continuity_correction(higher: Tally, lower: Tally) -> float:
    """How much less `higher` would lead `lower` if each sample's most telling value lay at its mean.

    Without it, one failure in a small sample would be taken for evidence beside a large sample with hardly
    any. For rates near a half, it is Yates's correction.
    """
    return float((higher.values[-1] - higher.mean) / higher.n + (lower.mean - lower.values[0]) / lower.n)


def p_of_a_drop(before: Tally, after: Tally) -> float:
    """The one-sided p-value at which `newcombe` just excludes 0, after the `continuity_correction`."""
    correction = continuity_correction(before, after)
    if after.mean - before.mean + correction >= 0:
        return 1.0
    excluded, included = 0.0, _LARGEST_Z
    while included - excluded > 1e-4:
        z = (excluded + included) / 2
        is_drop = newcombe(before, after, z).high + correction < 0
        excluded, included = (z, included) if is_drop else (excluded, z)
    return normal_cdf(-excluded)


def effective_tally(values: Floats, weights: Floats, clusters: Ints | None = None) -> Tally:
    """A weighted sample as an ordinary one, with the same mean and its effective size.

    The values of one cluster count as one observation, with all their weight. The size is the smaller of
    Kish's and of that which gives the mean its observed variance (Korn and Graubard, 1998).
    """
    if clusters is not None:
        clusters = np.unique(clusters, return_inverse=True)[1]
        totals = np.bincount(clusters, weights).astype(np.float64)
        values, weights = (np.bincount(clusters, weights * values) / totals).round(12), totals
    if weights.min() == weights.max():
        return Tally.of(values)
    shares = weights / weights.sum()
    squares = (values - shares @ values) ** 2
    size = 1 / float(shares @ shares)
    if (variance := float(shares @ squares)) > 1e-18:
        size = min(size, variance / float(shares**2 @ squares))
    return Tally.weighted(values, shares * size)
