import inspect

import krippendorff
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats import inter_rater

from jurat import stats


def grades(raters, high):
    generator = np.random.default_rng(0)
    truth = generator.uniform(1, high, 60)
    return np.clip(np.round(truth + generator.normal(0, 1, (raters, 60))), 1, high).astype(int).tolist()


@pytest.mark.parametrize("high", [5, 20])
@pytest.mark.parametrize("weighting", ["plain", "linear", "quadratic"])
def test_kappa_of_two_lists_equals_scikit_learns(weighting, high):
    a, b = grades(2, high)
    found = stats.cohen_kappa(a, b, scale=(1, high), weighting=weighting)
    weights = None if weighting == "plain" else weighting
    assert found.estimate == pytest.approx(
        cohen_kappa_score(a, b, labels=range(1, high + 1), weights=weights)
    )
    assert found.low < found.estimate < found.high


def test_passes_and_fails_need_no_scale():
    assert stats.cohen_kappa([True, True, False, False], [1, 0, 0, 0]).estimate == pytest.approx(0.5)


def test_fleiss_kappa_equals_statsmodels():
    raters = grades(3, 20)
    expected = inter_rater.fleiss_kappa(inter_rater.aggregate_raters(np.transpose(raters))[0])
    assert stats.fleiss_kappa(raters, scale=(1, 20)).estimate == pytest.approx(expected)


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval"])
def test_alpha_with_gaps_equals_the_krippendorff_package(level):
    raters = grades(3, 20)
    raters[0][:10] = [None] * 10
    expected = krippendorff.alpha(np.array(raters, dtype=float), level_of_measurement=level)
    assert stats.krippendorff_alpha(raters, scale=(1, 20), level=level).estimate == pytest.approx(expected)


def test_agreement_is_undefined_with_one_category_or_no_shared_output():
    apart = [[1, None], [None, 0]]
    assert stats.cohen_kappa([1, 1], [1, 1]) is None
    assert stats.fleiss_kappa(apart) is None
    assert stats.krippendorff_alpha(apart, level="ordinal") is None


@pytest.mark.parametrize(
    ("a", "b", "options", "message"),
    [
        ([1, 5], [2, 4], {}, "off the scale"),
        ([0, 0.4], [0, 1], {}, "whole numbers"),
        ([0, 1], [0, 1, 1], {}, "one length"),
        ([0, None], [0, 1], {}, "leave missing scores out"),
        ([], [], {}, "one or more"),
        ([0, 1], [0, 1], {"weighting": "square"}, "weighting"),
        ([0, 1], [0, 1], {"scale": (0, 5000)}, "number of points"),
    ],
)
def test_what_does_not_fit_is_refused(a, b, options, message):
    with pytest.raises(ValueError, match=message):
        stats.cohen_kappa(a, b, **options)


@pytest.mark.parametrize("name", stats.__all__)
def test_every_export_has_a_docstring(name):
    assert inspect.getdoc(getattr(stats, name))
