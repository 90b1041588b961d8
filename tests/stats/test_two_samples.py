import numpy as np
import pytest
from scipy.stats import binom
from statsmodels.stats.proportion import confint_proportions_2indep

from jurat.stats.intervals import Tally
from jurat.stats.two_samples import effective_tally, newcombe, p_of_a_drop


def passes(passed, n):
    return Tally.of((np.arange(n) < passed).astype(float))


def test_newcombes_own_example():
    found = newcombe(passes(56, 70), passes(48, 80))
    assert (found.estimate, found.low, found.high) == pytest.approx((-0.2, -0.3339, -0.0524), abs=5e-5)


@pytest.mark.parametrize(
    "counts", [(0, 10, 0, 20), (10, 10, 0, 20), (9, 10, 3, 10), (990, 1000, 19, 20), (5, 56, 0, 29)]
)
def test_newcombe_agrees_with_statsmodels(counts):
    before, of, after, among = counts
    found = newcombe(passes(before, of), passes(after, among))
    expected = confint_proportions_2indep(after, among, before, of, method="newcomb")
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-9)


def test_a_significant_drop_has_an_interval_below_zero():
    drops = [after for after in range(81) if p_of_a_drop(passes(56, 70), passes(after, 80)) <= 0.025]
    assert drops == list(range(max(drops) + 1)) and max(drops) >= 48
    assert newcombe(passes(56, 70), passes(max(drops), 80)).high < 0
    assert p_of_a_drop(passes(48, 80), passes(56, 70)) == 1


@pytest.mark.parametrize("rate", [0.5, 0.9, 0.98, 0.995])
@pytest.mark.parametrize("sizes", [(30, 30), (300, 10), (10, 300)])
def test_the_exact_size_of_the_test_of_a_drop(rate, sizes):
    """Summed over every likely pair of counts."""
    old, new = (
        [(passes(k, n), p) for k, p in enumerate(binom.pmf(range(n + 1), n, rate)) if p > 1e-4] for n in sizes
    )
    size = sum(p * q for before, p in old for after, q in new if p_of_a_drop(before, after) <= 0.025)
    assert size <= 0.025


def test_equal_weights_change_nothing():
    found = effective_tally(np.array([1.0, 0, 1, 1]), np.full(4, 3.0))
    assert (found.n, found.mean) == (4, 0.75)


def test_the_effective_size_is_kishs_or_smaller_where_the_heavy_values_are_extreme():
    weights = np.array([4.0, 1, 1, 1, 1, 1, 1])
    usual = effective_tally(np.array([1.0, 1, 1, 1, 1, 0, 0]), weights)
    assert (usual.mean, usual.n) == pytest.approx((0.8, 100 / 22))
    extreme = effective_tally(np.array([0.0, 1, 1, 1, 1, 1, 1]), weights)
    assert (extreme.mean, extreme.n) == pytest.approx((0.6, 0.24 / (0.16 * 0.36 + 6 * 0.01 * 0.16)))


def test_a_cluster_is_one_observation_with_the_weight_of_its_values():
    found = effective_tally(np.array([1.0, 0, 1, 1]), np.ones(4), np.array([7, 7, 9, 9]))
    assert (found.values.tolist(), found.n, found.mean) == ([0.5, 1], 2, 0.75)
