import krippendorff
import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats import inter_rater

from jurat.stats import agreement
from jurat.stats.rater_table import RaterTable

TWO_RATER_FIGURES = {
    "kappa": agreement.cohen_kappa,
    "linear": lambda table: agreement.cohen_kappa(table, "linear"),
    "quadratic": lambda table: agreement.cohen_kappa(table, "quadratic"),
    "pearson": agreement.pearson,
    "spearman": agreement.spearman,
    "kendall": agreement.kendall,
    "bias": agreement.mean_bias,
    "mae": agreement.mean_absolute_error,
}
PANEL_FIGURES = {
    "fleiss": agreement.fleiss_kappa,
    "nominal": agreement.krippendorff_alpha,
    "ordinal": lambda table: agreement.krippendorff_alpha(table, "ordinal"),
    "interval": lambda table: agreement.krippendorff_alpha(table, "interval"),
    "icc": agreement.intraclass,
}


def from_counts(counts):
    return RaterTable([np.repeat([0, 0, 1, 1], counts), np.repeat([0, 1, 0, 1], counts)])


def recall(table):
    return agreement.rate(table, *(table.values < 0.5).T)


def grades(generator, n, raters=2, noise=0.7):
    truth = generator.normal(3.4, 1, n)
    return np.clip(np.round(truth + generator.normal(0, noise, (raters, n))), 1, 5)


def test_kappa_of_a_two_by_two_table():
    assert agreement.cohen_kappa(from_counts([45, 15, 10, 30])).estimate == pytest.approx(0.4898, abs=5e-5)


@pytest.mark.parametrize(
    ("weighting", "value"), [("plain", 0.4521), ("linear", 0.6296), ("quadratic", 0.7895)]
)
def test_weighted_kappas(weighting, value):
    table = RaterTable([[4, 5, 3, 4, 2, 5, 3, 4, 4, 3], [4, 4, 3, 5, 2, 5, 2, 4, 3, 3]], (1, 5))
    assert agreement.cohen_kappa(table, weighting).estimate == pytest.approx(value, abs=5e-5)


def test_weights_follow_the_declared_scale_and_not_the_scores_seen():
    columns = [[1, 2, 2, 5, 5, 1, 2, 5], [2, 1, 5, 5, 2, 1, 2, 5]]
    table = RaterTable(columns, (1, 5))
    assert agreement.cohen_kappa(table, "quadratic").estimate == pytest.approx(0.5628, abs=5e-5)
    linear = cohen_kappa_score(*columns, labels=range(1, 6), weights="linear")
    assert agreement.cohen_kappa(table, "linear").estimate == pytest.approx(linear)


def test_fleiss_kappa():
    table = RaterTable([[0, 0, 1, 0, 0], [0, 0, 1, 1, 0], [0, 1, 1, 1, 0]])
    assert agreement.fleiss_kappa(table).estimate == pytest.approx(0.4444, abs=5e-5)


def test_four_of_five_failures_caught():
    found = recall(from_counts([4, 0, 1, 20]))
    assert (found.estimate, round(found.low, 2), round(found.high, 2)) == (0.8, 0.38, 0.96)


@pytest.mark.parametrize("value", [1.0, 3.3, 5.0])
@pytest.mark.parametrize("n", [0, 1, 7])
def test_constant_scores_have_no_kappa_and_no_correlation(value, n):
    table = RaterTable([[value] * n] * 2, (1, 5), weights=np.arange(1, n + 1) / 3)
    for name, figure in {**TWO_RATER_FIGURES, **PANEL_FIGURES}.items():
        assert (figure(table) is None) == (n == 0 or name not in ("bias", "mae")), name


@pytest.mark.parametrize("seed", range(3))
def test_two_raters_match_the_oracles(seed):
    judge, label = grades(np.random.default_rng(seed), 60)
    table = RaterTable([judge, label], (1, 5))
    expected = {
        **{
            name: cohen_kappa_score(judge, label, labels=range(1, 6), weights=weights)
            for name, weights in [("kappa", None), ("linear", "linear"), ("quadratic", "quadratic")]
        },
        "pearson": stats.pearsonr(judge, label)[0],
        "spearman": stats.spearmanr(judge, label)[0],
        "kendall": stats.kendalltau(judge, label)[0],
        "bias": np.mean(judge - label),
        "mae": np.mean(abs(judge - label)),
    }
    assert {name: f(table).estimate for name, f in TWO_RATER_FIGURES.items()} == pytest.approx(expected)
    assert agreement.band_bias(table, 2).estimate == pytest.approx(np.mean(judge[label == 3]) - 3)


def test_a_weight_counts_as_that_many_copies():
    generator = np.random.default_rng(0)
    columns, weights = grades(generator, 40), generator.integers(1, 6, 40)
    weighted = RaterTable(list(columns), (1, 5), weights=weights)
    copied = RaterTable(list(np.repeat(columns, weights, axis=1)), (1, 5))
    for figure in TWO_RATER_FIGURES.values():
        assert figure(weighted).estimate == pytest.approx(figure(copied).estimate)


@pytest.mark.parametrize("seed", range(3))
def test_several_raters_match_the_oracles(seed):
    generator = np.random.default_rng(seed)
    columns = grades(generator, 50, raters=4)
    counts, _ = inter_rater.aggregate_raters(columns.T)
    found = agreement.fleiss_kappa(RaterTable(list(columns), (1, 5)))
    assert found.estimate == pytest.approx(inter_rater.fleiss_kappa(counts))
    columns[generator.random(columns.shape) < 0.4] = np.nan
    for level in ("nominal", "ordinal", "interval"):
        found = agreement.krippendorff_alpha(RaterTable(list(columns), (1, 5)), level)
        assert found.estimate == pytest.approx(krippendorff.alpha(columns, level_of_measurement=level))


def test_kappas_interval_approaches_the_large_sample_one():
    counts = [900, 300, 200, 2600]
    found = agreement.cohen_kappa(from_counts(counts))
    oracle = inter_rater.cohens_kappa(np.reshape(counts, (2, 2)))
    assert (found.low, found.high) == pytest.approx((oracle.kappa_low, oracle.kappa_upp), abs=0.004)


@pytest.mark.parametrize("n", [4, 10, 40])
def test_a_perfect_sample_leaves_room_for_doubt(n):
    table = RaterTable([np.resize([1, 5, 2, 4], n)] * 2, (1, 5))
    for name, figure in {**TWO_RATER_FIGURES, **PANEL_FIGURES}.items():
        found = figure(table)
        assert found.high - found.low > 1.5 / n, name
        assert found.low <= found.estimate <= found.high


def test_no_miss_among_a_few_heavy_labels_does_not_prove_recall():
    # 10 labels stand for 50 judge fails and 20 for 950 passes: one miss would have halved the recall.
    table = RaterTable([[0] * 10 + [1] * 20] * 2, weights=[5] * 10 + [47.5] * 20)
    assert recall(table).estimate == 1
    assert recall(table).low < 0.4


def test_copies_of_an_output_add_no_evidence():
    columns = grades(np.random.default_rng(1), 50)
    once = RaterTable(list(columns), (1, 5), units=range(50))
    copied = RaterTable(list(np.tile(columns, 5)), (1, 5), units=np.tile(range(50), 5))
    assert vars_of(agreement.cohen_kappa(copied)) == pytest.approx(vars_of(agreement.cohen_kappa(once)))


def test_row_order_changes_nothing():
    columns = grades(np.random.default_rng(2), 50)
    forwards, backwards = RaterTable(list(columns), (1, 5)), RaterTable(list(columns[:, ::-1]), (1, 5))
    for figure in TWO_RATER_FIGURES.values():
        assert vars_of(figure(forwards)) == pytest.approx(vars_of(figure(backwards)))


def vars_of(found):
    return found.estimate, found.low, found.high
