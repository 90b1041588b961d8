"""Numbers in, estimates out. A bad argument raises `ValueError`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jurat.stats.bootstrap import bootstrap_difference as bootstrap_difference
    from jurat.stats.bootstrap import bootstrap_interval as bootstrap_interval
    from jurat.stats.intervals import bounded_mean as bounded_mean
    from jurat.stats.intervals import tango as tango
    from jurat.stats.intervals import wilson as wilson
    from jurat.stats.significance import holm as holm
    from jurat.stats.significance import mcnemar as mcnemar
    from jurat.stats.significance import sign_flip as sign_flip

_EXPORTS = {
    "bootstrap": ("bootstrap_difference", "bootstrap_interval"),
    "intervals": ("bounded_mean", "tango", "wilson"),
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
