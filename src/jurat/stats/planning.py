"""How many cases a question needs, at 5% two-sided and 80% power unless `power` says otherwise.

`disagreement` is the share of cases that differ between the two systems. `change` and `margin` are
fractions of the scale. For graded scores, give as `disagreement` the mean squared difference, also in
fractions of the scale: the answer is then approximate.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from jurat.scores import Floats
from jurat.stats.arguments import between, within
from jurat.stats.intervals import Z, tango, wilson
from jurat.stats.significance import mcnemar, normal_cdf

POWER = 0.8

ENUMERATE_UP_TO = 20_000
"""Beyond this many cases the normal formulas are as good as adding up every outcome."""


def unpaired_cases(baseline_rate: float, candidate_rate: float, *, power: float = POWER) -> int:
    """Cases per system to tell two pass rates apart on different cases."""
    within("baseline_rate", baseline_rate, 0, 1)
    within("candidate_rate", candidate_rate, 0, 1)
    between("the gap between the rates", abs(candidate_rate - baseline_rate), 0)
    variance = baseline_rate * (1 - baseline_rate) + candidate_rate * (1 - candidate_rate)
    return max(_up((Z + quantile(power)) ** 2 * variance / (candidate_rate - baseline_rate) ** 2), 2)


def disagreements_needed(won: float, *, power: float = POWER) -> int:
    """Differing cases to show that one system wins the share `won` of them."""
    within("won", won, 0, 1)
    between("the gap between won and 0.5", abs(won - 0.5), 0)
    return _up(((Z / 2 + quantile(power) * math.sqrt(won * (1 - won))) / (won - 0.5)) ** 2)


def paired_cases(change: float, disagreement: float, *, power: float = POWER, exact: bool = False) -> int:
    """The cases needed to show a change in pass rate on the same cases, at 5% two-sided.

    Args:
        change: The true difference in pass rate: 0.05 is 5 points.
        disagreement: The share of cases that one system passes and the other fails.
        power: How often the test should show the change.
        exact: Plan for McNemar's exact test, and not for the normal approximation.

    Example:
        >>> paired_cases(change=0.05, disagreement=0.2)
        620
    """
    broken, fixed = _shares(disagreement, change)
    between("the size of change", abs(change), 0)
    n = _up(disagreements_needed(fixed / (broken + fixed), power=power) / disagreement)
    if exact and n <= ENUMERATE_UP_TO:
        return fewest(lambda cases: _exact_power(cases, broken, fixed) >= power, n)
    return n


def graded_cases(change: float, spread: float, *, paired: bool = True, power: float = POWER) -> int:
    """The cases needed, for each system, to show a change in a graded score at 5% two-sided.

    Args:
        change: The true difference, in the score's own units.
        spread: A standard deviation in those units: of the differences when paired, else of the scores.
        paired: Whether both systems answer the same cases.

    Example:
        >>> graded_cases(change=0.5, spread=1)
        32
    """
    between("the size of change", abs(change), 0)
    between("spread", spread, 0)
    # Under 6 differing cases no sign-flip test is significant.
    return max(_up((1 if paired else 2) * ((Z + quantile(power)) * spread / change) ** 2), 6)


def rate_width_cases(width: float, rate: float = 0.5) -> int:
    """Cases for a pass rate's interval to be `width` wide from end to end."""
    between("width", width, 0, 1)
    within("rate", rate, 0, 1)
    return fewest(lambda n: (found := wilson(rate * n, n)).high - found.low <= width)


def difference_width_cases(width: float, disagreement: float) -> int:
    """Cases for a paired difference's interval to be `width` wide from end to end."""
    between("width", width, 0, 2)
    half, _ = _shares(disagreement, 0)
    return fewest(lambda n: 2 * tango(half * n, half * n, n).high <= width)


def smallest_change(n: int, disagreement: float, *, power: float = POWER) -> float | None:
    """The minimum detectable change in pass rate, or `None` when the cases are too few to show any.

    Where too few cases differ to show any change, it is one in which every differing case goes one way.

    Args:
        n: The cases that both systems answer.
        disagreement: As in `paired_cases`. So is `power`.

    Example:
        >>> round(smallest_change(n=200, disagreement=0.2), 3)
        0.086
    """
    between("n", n, 0)
    within("disagreement", disagreement, 0, 1)
    if n < 6:
        return None
    differing, z_power = n * disagreement, quantile(power)
    one_way = _bisect(lambda share: binomial(n, share)[:6].sum() <= 1 - power, 0, min(1, 50 / n))
    if one_way >= disagreement:
        return one_way
    lead = _bisect(lambda x: x * math.sqrt(differing) >= Z + z_power * math.sqrt(1 - x * x), 0, 1)
    return max(lead * disagreement, one_way)


def fewest_to_pass(margin: float) -> int:
    """With fewer cases, even identical scores cannot earn `pass`."""
    between("margin", margin, 0, 1)
    return math.floor(Z * Z * (1 - margin) / margin) + 1


def pass_chance(
    n: int, disagreement: float, margin: float = 0.05, *, change: float = 0.0, missing: float = 0.0
) -> float:
    """How often `n` cases earn `pass`, when the share `missing` of each system's scores is lost."""
    between("n", n, 0)
    between("margin", margin, 0, 1)
    broken, fixed = _shares(disagreement, change, missing)
    if n > ENUMERATE_UP_TO:
        lead = (fixed - broken + margin) * math.sqrt(n) - Z * float(_spread_at(broken, fixed, margin))
        return normal_cdf(lead / max(_spread(broken, fixed), 1e-12))
    b, c, chances = likely_outcomes(n, broken, fixed)
    return min(float(chances[(c - b + margin) * math.sqrt(n) > Z * _spread_at(b, c, margin)].sum()), 1.0)


def cases_to_pass(
    disagreement: float,
    margin: float = 0.05,
    *,
    change: float = 0.0,
    missing: float = 0.0,
    power: float = POWER,
) -> int | None:
    """The cases needed for one metric to earn `pass`, which is a non-inferiority test.

    A gate of several metrics or slices needs more: `jurat.plan` plans for all of them at once.
    It is `None` when the change and the missing scores use up the margin.

    Args:
        disagreement: As in `paired_cases`. So is `power`.
        margin: The drop in pass rate that you can live with.
        change: The true difference, negative for a drop.
        missing: The share of each system's scores that is lost.

    Example:
        >>> cases_to_pass(disagreement=0.2, margin=0.05)
        639
    """
    between("margin", margin, 0, 1)
    n = _roughly_to_pass(*_shares(disagreement, change, missing), margin, power)
    if n is None or n > ENUMERATE_UP_TO:
        return n
    return fewest(lambda k: pass_chance(k, disagreement, margin, change=change, missing=missing) >= power, n)


def roughly_to_pass(change: float, disagreement: float, margin: float) -> int | None:
    """`cases_to_pass` by the normal formula: within about 8%, and quick enough for every slice."""
    return _roughly_to_pass(*_shares(max(disagreement, abs(change)), change), margin, POWER)


def roughly_to_block(change: float, disagreement: float, level: float) -> int | None:
    """Cases to show this `change` as a drop at a one-sided `level`, or `None` when it is no drop."""
    if change >= 0:
        return None
    spread, z = math.sqrt(max(disagreement - change * change, 0)), NormalDist().inv_cdf(1 - level)
    return max(_up(((z * math.sqrt(disagreement) + quantile(POWER) * spread) / change) ** 2), 6)


def noise_chance(n: int, disagreement: float, drop: float) -> float:
    """How often an unchanged system falls by more than `drop` on `n` cases."""
    between("n", n, 0)
    half, _ = _shares(disagreement, 0)
    if n > ENUMERATE_UP_TO:
        return normal_cdf(-drop * math.sqrt(n / disagreement)) if disagreement else 0.0
    b, c, chances = likely_outcomes(n, half, half)
    return float(chances[b - c > drop + 1e-9].sum())


def quantile(power: float) -> float:
    within("power", power, 0.5, 0.999)
    return NormalDist().inv_cdf(power)


def _up(number: float) -> int:
    return math.ceil(number - 1e-9)


def _shares(disagreement: float, change: float, missing: float = 0.0) -> tuple[float, float]:
    """The shares of broken and fixed cases, with the missing scores at their worst."""
    within("disagreement", disagreement, 0, 1)
    within("missing", missing, 0, 1)
    if not abs(change) <= disagreement + 1e-12:
        raise ValueError(f"a change of {change:g} needs a disagreement of at least {abs(change):g}")
    kept = (1 - missing) ** 2
    # A pair that lacks one score is broken at worst when the other allows it: half of such pairs.
    return max(disagreement - change, 0) / 2 * kept + missing, max(disagreement + change, 0) / 2 * kept


def _spread(broken: float, fixed: float) -> float:
    return math.sqrt(max(broken + fixed - (fixed - broken) ** 2, 0))


def _spread_at(broken: Floats | float, fixed: Floats | float, margin: float) -> Floats:
    """Tango's standard deviation of one difference, were the drop exactly the margin."""
    linear = -(broken + fixed) - (2 - fixed + broken) * margin
    constant = broken * margin * (1 + margin)
    share = (np.sqrt(np.maximum(linear * linear - 8 * constant, 0)) - linear) / 4
    return np.asarray(np.sqrt(np.maximum(2 * share - margin * (1 + margin), 0)))


def _roughly_to_pass(broken: float, fixed: float, margin: float, power: float) -> int | None:
    room = fixed - broken + margin
    if room <= 1e-9:
        return None
    needed = Z * float(_spread_at(broken, fixed, margin)) + quantile(power) * _spread(broken, fixed)
    return _up((needed / room) ** 2)


def _log_factorials(n: int) -> Floats:
    return np.concatenate([[0.0], np.log(np.arange(1, n + 1)).cumsum()])


def _log(chance: float) -> float:
    return math.log(max(chance, 1e-300))


def binomial(n: int, chance: float) -> Floats:
    """The chance of each count from 0 to `n`."""
    k, logs = np.arange(n + 1), _log_factorials(n)
    return np.asarray(np.exp(logs[n] - logs - logs[::-1] + k * _log(chance) + (n - k) * _log(1 - chance)))


def likely_outcomes(
    n: int, broken: float, fixed: float, least: float = 1e-12
) -> tuple[Floats, Floats, Floats]:
    """Every likely pair of broken and fixed shares among `n` cases, with its chance."""
    likely = [(binomial(n, share) > least).nonzero()[0] for share in (broken, fixed)]
    b, c = (counts.ravel() for counts in np.meshgrid(*likely))
    b, c = b[b + c <= n], c[b + c <= n]
    same, logs = n - b - c, _log_factorials(n)
    ways = logs[n] - logs[b] - logs[c] - logs[same]
    return b / n, c / n, np.exp(ways + b * _log(broken) + c * _log(fixed) + same * _log(1 - broken - fixed))


def _exact_power(n: int, broken: float, fixed: float) -> float:
    chances, lesser = binomial(n, broken + fixed), min(broken, fixed) / (broken + fixed)
    power, most = 0.0, -1
    for differing in (chances > 1e-9).nonzero()[0].tolist():
        while mcnemar(differing - most - 1, most + 1, "drop") <= 0.025:
            most += 1
        power += chances[differing] * binomial(differing, lesser)[: most + 1].sum()
    return float(power)


def fewest(enough: Callable[[int], bool], guess: int = 1) -> int:
    """The least whole number that is enough, by bisection."""
    low, high = 0, guess
    while not enough(high):
        low, high = high, high + high // 2 + 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


def _bisect(enough: Callable[[float], bool], low: float, high: float) -> float:
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high
