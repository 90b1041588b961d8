"""Paired significance tests, and Holm's correction for several of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from jurat.scores import Floats
from jurat.stats.arguments import sample, within
from jurat.stats.intervals import Tally

Alternative: TypeAlias = Literal["two-sided", "drop", "gain"]

_NORMAL_FROM = 200
"""With the weight of this many equal differences, the normal curve is within 0.0001 of a tail of 2.5%."""


def normal_cdf(x: float) -> float:
    """Accurate far into the lower tail, where `NormalDist.cdf` rounds to 0."""
    return math.erfc(-x / math.sqrt(2)) / 2


def mcnemar(broken: int, fixed: int, alternative: Alternative = "two-sided") -> float:
    """The p-value of McNemar's exact test, for two systems' passes and fails on the same cases.

    Args:
        broken: The cases that the baseline passes and the candidate fails.
        fixed: The cases that the baseline fails and the candidate passes.
        alternative: "two-sided", or "drop" or "gain" for a one-sided test.

    Example:
        >>> round(mcnemar(broken=12, fixed=4, alternative="drop"), 3)
        0.038
    """
    for name, count in (("broken", broken), ("fixed", fixed)):
        within(name, count, 0)
        if count != int(count):
            raise ValueError(f"{name} must be a whole number, not {count:g}")
    n = int(broken + fixed)
    return _side(_coin_tail(int(fixed), n), _coin_tail(int(broken), n), alternative)


def sign_flip(differences: ArrayLike, alternative: Alternative = "two-sided") -> float:
    """The p-value of the sign-flip test, a paired permutation test, with no random draws.

    It is exact for scores in steps, such as 1 to 5. Other sizes are first rounded to a fortieth of the
    largest or finer, and some hundreds of differences or more are summed by the normal curve.

    Args:
        differences: Candidate minus baseline, for each case.
        alternative: As in `mcnemar`.

    Example:
        >>> round(sign_flip([-1, -2, 0, -1, 1, -1, -2, -1]), 3)
        0.094
    """
    return _side(*sign_flip_tails(Tally.of(sample("differences", differences))), alternative)


def sign_flip_tails(tally: Tally) -> tuple[float, float]:
    """The one-sided p-values for a drop and for a gain."""
    differ = tally.values != 0
    values, counts = tally.values[differ], tally.counts[differ]
    if not values.size:
        return 1.0, 1.0
    n, sizes = int(counts.sum()), np.abs(values)
    largest = sizes.max()
    if sizes.min() == largest:
        gains = int(counts @ (values > 0))
        return _coin_tail(gains, n), _coin_tail(n - gains, n)
    steps = _whole_steps(sizes / largest, n)
    observed, variance = float(np.copysign(steps, values) @ counts), float(steps**2 @ counts)
    if variance**2 / float(steps**4 @ counts) > _NORMAL_FROM:
        spread = math.sqrt(variance)
        return normal_cdf((observed + 1) / spread), normal_cdf((1 - observed) / spread)
    return _flip_tails(steps, counts, int(observed), variance)


def fisher_excess(hits: int, size: int, all_hits: int, total: int) -> float:
    """The one-sided p-value of Fisher's exact test, that some cases hold more than their share of the hits.

    Args:
        hits: The hits among these cases.
        size: How many these cases are.
        all_hits: The hits among all the cases, these included.
        total: How many cases there are in all.

    Example:
        >>> round(fisher_excess(hits=4, size=5, all_hits=6, total=20), 4)
        0.0139
    """

    def log_choose(n: int, k: int) -> float:
        return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    misses, most = total - all_hits, min(size, all_hits)
    if hits <= max(size - misses, 0):
        return 1.0
    if hits * total < size * all_hits:
        # The other tail is the short one, whose first term cannot underflow while the sum still matters.
        return 1 - fisher_excess(size - hits + 1, size, misses, total)
    term = math.exp(log_choose(all_hits, hits) + log_choose(misses, size - hits) - log_choose(total, size))
    tail = term
    while hits < most and term > tail * 1e-17:
        term *= (all_hits - hits) * (size - hits) / ((hits + 1) * (misses - size + hits + 1))
        tail += term
        hits += 1
    return min(tail, 1.0)


def holm(p_values: Sequence[float]) -> tuple[float, ...]:
    """Holm's (1979) adjusted p-values for a family of tests, in the order given.

    Compare each with the level for the whole family, such as 0.05.

    Example:
        >>> [round(p, 2) for p in holm([0.01, 0.04, 0.03])]
        [0.03, 0.06, 0.06]
    """
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, i in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        within("every p-value", p_values[i], 0, 1)
        highest = max(highest, float(p_values[i]) * (len(p_values) - rank))
        adjusted[i] = min(highest, 1.0)
    return tuple(adjusted)


def _side(drop: float, gain: float, alternative: Alternative) -> float:
    sides = {"drop": drop, "gain": gain, "two-sided": min(1.0, 2 * min(drop, gain))}
    if alternative not in sides:
        raise ValueError(f"alternative must be 'two-sided', 'drop' or 'gain', not {alternative!r}")
    return sides[alternative]


def _coin_tail(heads: int, n: int) -> float:
    """The chance of at most `heads` in `n` tosses of a fair coin."""
    if heads >= n:
        return 1.0
    if 2 * heads > n:
        return 1 - _coin_tail(n - heads - 1, n)
    term = math.exp(
        math.lgamma(n + 1) - math.lgamma(heads + 1) - math.lgamma(n - heads + 1) - n * math.log(2)
    )
    total = term
    while heads and term > total * 1e-17:
        term *= heads / (n - heads + 1)
        total += term
        heads -= 1
    return total


def _whole_steps(ratios: Floats, n: int) -> Floats:
    """Sizes as whole numbers. Rounding ignores the signs, so the test keeps its level."""
    if ratios.size <= 200:
        scaled = np.arange(2, 101)[:, None] * ratios
        fits = (np.abs(scaled - np.rint(scaled)) < 1e-7).all(axis=1)
        if fits.any():
            return np.asarray(np.rint(scaled[fits.argmax()]))
    return np.rint(ratios * max(40, 4000 // n))


def _flip_tails(steps: Floats, counts: Floats, observed: int, variance: float) -> tuple[float, float]:
    """Both tails of a sum of whole steps with random signs, from its characteristic function."""
    # Hoeffding's bound leaves less than 1e-15 beyond 8.5 standard deviations.
    reach = int(min(float(steps @ counts), 8.5 * math.sqrt(variance)))
    size = 1 << (2 * reach).bit_length()
    repeats, frequencies = np.bincount(steps.astype(np.int64), counts), np.arange(size // 2 + 1)
    cosines, transform = np.cos(np.arange(size) * (2 * math.pi / size)), np.ones(frequencies.size)
    for step in repeats.nonzero()[0].tolist():
        factor = cosines[step * frequencies & (size - 1)]
        if repeats[step] % 2:
            transform *= factor
        if repeats[step] > 1:
            transform *= (factor * factor) ** (repeats[step] // 2)
    chances = np.fft.irfft(transform, size)[: reach + 1]
    beyond = max(float(chances[abs(observed) :].sum()), 1e-15)
    before = min(1 - float(chances[abs(observed) + 1 :].sum()), 1.0)
    return (beyond, before) if observed < 0 else (before, beyond)
