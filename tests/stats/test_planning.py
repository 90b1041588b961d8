"""Sample sizes against known values, and against what the tests then really do."""

import numpy as np
import pytest
from statsmodels.stats.power import NormalIndPower

from jurat.stats import planning, tango, wilson


def test_cases_to_see_a_change():
    assert planning.unpaired_cases(0.80, 0.85) == 903
    assert planning.disagreements_needed(0.7) == 47
    assert planning.paired_cases(0.08, 0.2) == planning.paired_cases(-0.08, 0.2) == 235
    assert planning.paired_cases(0.08, 0.2, exact=True) == 258
    assert planning.paired_cases(0.05, 0.2) == 620
    assert planning.graded_cases(0.2, 1, paired=False) == np.ceil(
        NormalIndPower().solve_power(0.2, None, 0.05, 0.8)
    )


@pytest.mark.parametrize(("disagreement", "about"), [(0.02, 130), (0.1, 340), (0.2, 640)])
def test_cases_for_an_unchanged_system_to_pass(disagreement, about):
    exact = planning.cases_to_pass(disagreement)
    assert exact == pytest.approx(about, abs=7)
    assert planning.roughly_to_pass(0, disagreement, 0.05) == pytest.approx(exact, rel=0.13)


def test_identical_scores_need_73_cases_and_35_in_a_slice():
    assert (planning.fewest_to_pass(0.05), planning.fewest_to_pass(0.1)) == (73, 35)
    assert planning.cases_to_pass(0) == 73


def test_missing_scores_cut_the_chance_of_a_pass():
    assert planning.pass_chance(340, 0.1) == pytest.approx(0.80, abs=0.01)
    assert planning.pass_chance(340, 0.1, missing=0.02) == pytest.approx(0.35, abs=0.01)
    assert planning.cases_to_pass(0.1, missing=0.05) is None
    assert planning.cases_to_pass(0.1, change=-0.05) is None


def test_the_chance_of_a_pass_is_what_the_interval_gives():
    draws = np.random.default_rng(0).multinomial(200, [0.06, 0.04, 0.9], 20_000).tolist()
    passes = np.mean([tango(b, c, 200).low > -0.05 for b, c, _ in draws])
    assert planning.pass_chance(200, 0.1, change=-0.02) == pytest.approx(passes, abs=0.01)


def test_the_formulas_take_over_smoothly_on_many_cases():
    for chance in (
        lambda n: planning.pass_chance(n, 0.3, 0.01),
        lambda n: planning.noise_chance(n, 0.3, 0.005),
    ):
        assert chance(20_001) == pytest.approx(chance(20_000), abs=0.005)


def test_cases_for_a_width_are_the_fewest():
    n = planning.rate_width_cases(0.1, 0.85)
    assert [(e := wilson(0.85 * k, k)).high - e.low <= 0.1 for k in (n - 1, n)] == [False, True]
    n = planning.difference_width_cases(0.1, 0.2)
    assert [tango(0.1 * k, 0.1 * k, k).high <= 0.05 for k in (n - 1, n)] == [False, True]


def test_the_smallest_change_undoes_the_cases_needed():
    assert planning.smallest_change(235, 0.2) == pytest.approx(0.08, abs=0.001)
    assert planning.smallest_change(30, 0.02) > 6 / 30
    assert planning.smallest_change(5, 0.5) is None


def test_noise_breaks_max_drop_in_2_percent_of_small_slices():
    assert planning.noise_chance(30, 0.1, 0.1) == pytest.approx(0.02, abs=0.003)


@pytest.mark.parametrize("rates", [(0.8, 0.8), (80, 85)])
def test_equal_rates_and_percentages_are_refused(rates):
    with pytest.raises(ValueError, match="must"):
        planning.unpaired_cases(*rates)
