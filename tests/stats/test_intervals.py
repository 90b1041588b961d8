"""Score intervals against published values, other implementations and their own definitions."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.stats import multinomial
from statsmodels.stats.proportion import proportion_confint
from support.tables import ends

import jurat.stats
from jurat.stats import bounded_mean, tango, wilson
from jurat.stats.intervals import Tally, Z
from jurat.stats.sequential import anytime_interval, evidence

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
scores = st.lists(st.floats(-4, 4) | st.integers(-4, 4), min_size=1, max_size=40)


@pytest.mark.parametrize(("x", "n"), [(17, 20), (51, 60), (170, 200), (850, 1000), (0, 5), (1, 1)])
def test_wilson_is_that_of_statsmodels(x, n):
    assert ends(wilson(x, n)) == pytest.approx((x / n, *proportion_confint(x, n, method="wilson")))


def test_known_values():
    assert ends(tango(12, 3, 100)) == pytest.approx((-0.09, -0.17374, -0.01598), abs=1e-5)
    assert ends(tango(0, 0, 100)) == pytest.approx((0, -0.03699, 0.03699), abs=1e-5)
    assert ends(bounded_mean([1] * 12 + [0] * 38, -4, 4)) == pytest.approx((0.24, -0.063, 0.508), abs=5e-4)


@seeded
@given(st.integers(0, 300), st.integers(0, 300), st.integers(1, 10**6))
def test_tangos_statistic_is_z_at_both_ends(b, c, same):
    n = b + c + same

    def statistic(d):
        linear, constant = -(b + c) + (2 * n - c + b) * d, -b * d * (1 - d)
        q = (math.sqrt(linear**2 - 8 * n * constant) - linear) / (4 * n)
        return (c - b - n * d) / math.sqrt(n * (2 * q + d * (1 - d)))

    found = tango(b, c, n)
    assert (statistic(found.low), statistic(found.high)) == pytest.approx((Z, -Z), rel=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_the_bounded_interval_meets_its_definition(seed):
    values = np.random.default_rng(seed).beta(0.3 + seed, 1, 5 + 20 * seed) * 8 - 4

    def statistic(mu):
        gaps, cap = values - mu, (1 - 1e-12) / (4 + mu)

        def slope(stake):
            return (gaps / (1 + stake * gaps)).sum()

        return (cap if slope(cap) > 0 else brentq(slope, 0, cap, xtol=1e-14)) * gaps.sum()

    assert statistic(bounded_mean(values, -4, 4).low) == pytest.approx(Z**2, rel=1e-6)


def test_the_bounded_interval_is_wilsons_on_two_ends_and_takes_weights():
    assert ends(bounded_mean([10] * 17 + [0] * 3, 0, 10)) == pytest.approx(
        [10 * x for x in ends(wilson(17, 20))]
    )
    assert bounded_mean([1, 0, 3], -4, 4, weights=[12, 38, 0]) == bounded_mean([1] * 12 + [0] * 38, -4, 4)


@seeded
@given(scores)
def test_bounds_symmetry_row_order_and_more_data(values):
    found, mirrored = bounded_mean(values, -4, 4), bounded_mean([-v for v in values], -4, 4)
    assert -4 <= found.low <= found.estimate <= found.high <= 4 and found.low < found.high
    assert (mirrored.low, mirrored.high) == pytest.approx((-found.high, -found.low), abs=1e-7)
    assert bounded_mean(values[::-1], -4, 4) == found
    more = bounded_mean(values * 3, -4, 4)
    assert found.low - 1e-9 <= more.low and more.high <= found.high + 1e-9


@pytest.mark.parametrize(("n", "broken", "fixed"), [(30, 0.05, 0), (40, 0.1, 0.1), (50, 0.15, 0.05)])
def test_tango_covers_when_every_outcome_is_added_up(n, broken, fixed):
    outcomes = [(b, c, n - b - c) for b in range(n // 2) for c in range(n // 2)]
    chances = multinomial.pmf(outcomes, n, [broken, fixed, 1 - broken - fixed])
    assert (
        chances @ [tango(b, c, n).low <= fixed - broken <= tango(b, c, n).high for b, c, _ in outcomes] > 0.94
    )


def test_known_e_values():
    tally = Tally.of(np.repeat([-1.0, 1, 0], [20, 4, 76]))
    found = [evidence(tally, 0, 1), evidence(tally, -0.05, 1), evidence(tally, -0.05, -1)]
    assert np.exp(found) == pytest.approx([107.36, 7.537, 0.1460], rel=1e-4)


@seeded
@given(scores)
def test_an_anytime_interval_holds_the_ordinary_one(values):
    wide, plain = (
        anytime_interval(Tally.of(np.array(values, dtype=float)), -4, 4),
        bounded_mean(values, -4, 4),
    )
    assert -4 <= wide.low <= plain.low and plain.high <= wide.high <= 4


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("wilson", (0, 0)), ("wilson", (6, 5)), ("wilson", (math.nan, 5)), ("tango", (-1, 0, 5)),
        ("tango", (3, 3, 5)), ("bounded_mean", ([], 0, 1)), ("bounded_mean", ([2], 0, 1)),
        ("bounded_mean", ([1, None], 0, 1)), ("bounded_mean", ([1], 1, 1)), ("mcnemar", (1.5, 2)),
        ("mcnemar", (1, 2, "less")), ("sign_flip", ([[1]],)), ("holm", ([0.1, 2],)),
        ("bootstrap_interval", ([1],)), ("bootstrap_difference", ([1, 2], [1, 2, 3])),
        ("paired_cases", (0.3, 0.2)), ("paired_cases", (0, 0.2)), ("cases_to_pass", (0.1, 0)),
    ],
)  # fmt: skip
def test_bad_arguments_are_refused(name, arguments):
    with pytest.raises(ValueError, match=r"must|needs|holds"):
        getattr(jurat.stats, name)(*arguments)


def test_every_export_exists():
    assert all(callable(getattr(jurat.stats, name)) for name in dir(jurat.stats))
    assert not hasattr(jurat.stats, "nothing")
