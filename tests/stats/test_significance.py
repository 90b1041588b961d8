"""Tests and the bootstrap, against scipy, statsmodels and plain enumeration."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from jurat.stats import bootstrap_difference, bootstrap_interval, holm, mcnemar, sign_flip

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=50)


@pytest.mark.parametrize(("b", "c"), [(6, 0), (0, 6), (12, 3), (5, 5), (700, 100), (50_400, 49_600)])
def test_mcnemar_is_the_exact_binomial_test(b, c):
    for ours, theirs in (("drop", "less"), ("gain", "greater"), ("two-sided", "two-sided")):
        assert mcnemar(b, c, ours) == pytest.approx(
            stats.binomtest(c, b + c, alternative=theirs).pvalue, abs=0, rel=1e-6
        )


def test_known_values():
    assert sign_flip([1] * 12 + [0] * 38) == pytest.approx(0.00049, abs=5e-6)
    assert sign_flip([0, 0]) == mcnemar(0, 0) == 1


@seeded
@given(st.lists(st.integers(-12, 12), min_size=1, max_size=10))
def test_sign_flip_is_exact_on_scores_in_steps(steps):
    sums = np.array(list(product([-1, 1], repeat=len(steps)))) @ steps
    thirds = np.array(steps) / 3
    assert sign_flip(thirds, "drop") == pytest.approx((sums <= sum(steps)).mean())
    assert sign_flip(thirds, "gain") == pytest.approx(sign_flip(-thirds[::-1], "drop"))


@pytest.mark.parametrize(("n", "outliers"), [(12, 0), (80, 0), (900, 0), (900, 4)])
def test_sign_flip_agrees_with_random_flips_on_any_scores(n, outliers):
    rng = np.random.default_rng(n)
    differences = np.append(rng.normal(-1.5 / n**0.5, 1, n), [-40] * outliers)
    sums = (rng.integers(2, size=(10_000, differences.size), dtype=np.int8) * 2 - 1) @ differences
    expected = (sums <= differences.sum() + 1e-9).mean()
    assert sign_flip(differences, "drop") == pytest.approx(
        expected, abs=3.5 * (expected / 10_000) ** 0.5 + 1e-4
    )


@pytest.mark.parametrize("p", [[0.01, 0.04, 0.03, 0.005], [0.5, 0.5, 0], [0.2]])
def test_holm_is_that_of_statsmodels(p):
    assert holm(p) == pytest.approx(multipletests(p, method="holm")[1])


@pytest.mark.parametrize("method", ["percentile", "bca"])
def test_the_bootstrap_agrees_with_scipy(method):
    values = np.random.default_rng(0).lognormal(0, 1, 40)
    found = bootstrap_interval(values, method=method, resamples=10_000)
    expected = stats.bootstrap([values], np.mean, method=method, random_state=1).confidence_interval
    assert (found.low, found.high) == pytest.approx(expected, rel=0.025)


def test_the_bootstrap_is_seeded_and_ignores_row_order():
    values = np.random.default_rng(0).random(30)
    first, again, other = (
        bootstrap_interval(rows, np.median, resamples=200, seed=seed)
        for rows, seed in ((values, 1), (values[::-1], 1), (values, 2))
    )
    assert first == again != other


def test_pairing_narrows_an_interval_and_groups_widen_it():
    rng = np.random.default_rng(0)
    old = rng.normal(0, 1, 100)
    new = old + 0.1 + np.repeat(rng.normal(0, 0.2, 10), 10)
    paired, grouped, unpaired = (
        bootstrap_difference(old, new, resamples=500, **how)
        for how in ({}, {"groups": np.repeat(range(10), 10)}, {"paired": False})
    )
    assert paired.estimate == pytest.approx((new - old).mean())
    assert 2 * (paired.high - paired.low) < grouped.high - grouped.low < unpaired.high - unpaired.low
    assert paired.p_value < 0.01 < grouped.p_value
    assert unpaired.p_value == pytest.approx(stats.ttest_ind(old, new).pvalue, abs=0.07)


@pytest.mark.parametrize("paired", [True, False])
def test_identical_samples_give_a_p_value_of_one(paired):
    found = bootstrap_difference([0.1, 0.7, 0.3], [0.1, 0.7, 0.3], paired=paired, resamples=200)
    assert (found.estimate, found.p_value) == (0, 1)
