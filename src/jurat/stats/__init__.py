"""Numbers in, estimates out. A bad argument raises `ValueError`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jurat.stats.bootstrap import Difference as Difference
    from jurat.stats.bootstrap import bootstrap_difference as bootstrap_difference
    from jurat.stats.bootstrap import bootstrap_interval as bootstrap_interval
    from jurat.stats.intervals import bounded_mean as bounded_mean
    from jurat.stats.intervals import tango as tango
    from jurat.stats.intervals import wilson as wilson
    from jurat.stats.planning import cases_to_pass as cases_to_pass
    from jurat.stats.planning import graded_cases as graded_cases
    from jurat.stats.planning import paired_cases as paired_cases
    from jurat.stats.planning import smallest_change as smallest_change
    from jurat.stats.raters import cohen_kappa as cohen_kappa
    from jurat.stats.raters import fleiss_kappa as fleiss_kappa
    from jurat.stats.raters import krippendorff_alpha as krippendorff_alpha
    from jurat.stats.significance import holm as holm
    from jurat.stats.significance import mcnemar as mcnemar
    from jurat.stats.significance import sign_flip as sign_flip

_EXPORTS = {
    "bootstrap": ("Difference", "bootstrap_difference", "bootstrap_interval"),
    "intervals": ("bounded_mean", "tango", "wilson"),
    "planning": ("cases_to_pass", "graded_cases", "paired_cases", "smallest_change"),
    "raters": ("cohen_kappa", "fleiss_kappa", "krippendorff_alpha"),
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
