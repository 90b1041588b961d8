"""Numbers in, estimates out. A bad argument raises `ValueError`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jurat.stats.agreement import cohen_kappa as cohen_kappa
    from jurat.stats.agreement import fleiss_kappa as fleiss_kappa
    from jurat.stats.agreement import intraclass as intraclass
    from jurat.stats.agreement import kendall as kendall
    from jurat.stats.agreement import krippendorff_alpha as krippendorff_alpha
    from jurat.stats.agreement import mean_absolute_error as mean_absolute_error
    from jurat.stats.agreement import mean_bias as mean_bias
    from jurat.stats.agreement import pearson as pearson
    from jurat.stats.agreement import spearman as spearman
    from jurat.stats.bootstrap import bootstrap_difference as bootstrap_difference
    from jurat.stats.bootstrap import bootstrap_interval as bootstrap_interval
    from jurat.stats.correction import CorrectedDifference as CorrectedDifference
    from jurat.stats.correction import Stratum as Stratum
    from jurat.stats.correction import corrected_rate as corrected_rate
    from jurat.stats.correction import labels_to_pass as labels_to_pass
    from jurat.stats.intervals import bounded_mean as bounded_mean
    from jurat.stats.intervals import tango as tango
    from jurat.stats.intervals import wilson as wilson
    from jurat.stats.planning import cases_to_pass as cases_to_pass
    from jurat.stats.planning import difference_width_cases as difference_width_cases
    from jurat.stats.planning import fewest_to_pass as fewest_to_pass
    from jurat.stats.planning import graded_cases as graded_cases
    from jurat.stats.planning import paired_cases as paired_cases
    from jurat.stats.planning import pass_chance as pass_chance
    from jurat.stats.planning import rate_width_cases as rate_width_cases
    from jurat.stats.planning import smallest_change as smallest_change
    from jurat.stats.planning import unpaired_cases as unpaired_cases
    from jurat.stats.rater_table import RaterTable as RaterTable
    from jurat.stats.significance import holm as holm
    from jurat.stats.significance import mcnemar as mcnemar
    from jurat.stats.significance import sign_flip as sign_flip

_EXPORTS = {
    "agreement": (
        "cohen_kappa",
        "fleiss_kappa",
        "intraclass",
        "kendall",
        "krippendorff_alpha",
        "mean_absolute_error",
        "mean_bias",
        "pearson",
        "spearman",
    ),
    "bootstrap": ("bootstrap_difference", "bootstrap_interval"),
    "correction": ("CorrectedDifference", "Stratum", "corrected_rate", "labels_to_pass"),
    "intervals": ("bounded_mean", "tango", "wilson"),
    "planning": (
        "cases_to_pass",
        "difference_width_cases",
        "fewest_to_pass",
        "graded_cases",
        "paired_cases",
        "pass_chance",
        "rate_width_cases",
        "smallest_change",
        "unpaired_cases",
    ),
    "rater_table": ("RaterTable",),
    "significance": ("holm", "mcnemar", "sign_flip"),
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
