"""The rules that a release is held to."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field

from jurat.records import ANSWERED, Figure, MetricInfo
from jurat.settings.base import Fraction, OneOrMore, Settings

Margin = Annotated[float, Field(gt=0, lt=1)]

DEFAULT_MAX_DROP = 0.10


class GateConfig(Settings):
    """The `gate` section. Margins and `max_drop` are fractions of each metric's scale."""

    baseline: str | None = None
    """A system, a run, or the file that `jurat accept` writes. Without one, only the hard rules apply."""
    anchor: str | None = None
    """A second, older baseline that must hold too, so that many small drops cannot add up."""
    candidate: str | None = None
    """The system that would ship."""
    margin: Margin = 0.05
    """The drop that you can live with."""
    slice_margin: Margin = 0.10
    """The drop that you can live with in one slice."""
    margins: dict[str, Margin] = {}
    """By metric, a margin of its own. One that is wider than `slice_margin` holds in its slices too."""
    critical_slices: OneOrMore[str] = ()
    """These block and the others only warn. With none named, any slice can block."""
    metrics: OneOrMore[str] | None = None
    """The metrics that gate: all, unless named here."""
    max_missing: Fraction = 0.05
    """With a larger share of missing scores, what is not a block is invalid."""
    max_drop: Fraction | Literal["auto"] | None = "auto"
    """A critical slice that falls by more than this number blocks, with no statistics. With `auto`, a fall
    of more than 0.10 withholds a pass, and blocks if it is significant. `null` turns the rule off."""
    max_hard_fail_rate: Fraction | None = 0.05
    """A larger share of a rubric's hard fails blocks. `null` turns the rule off."""
    must_pass: OneOrMore[str] = ()
    """Pass/fail metrics that no case may fail."""
    must_pass_cases: OneOrMore[str] = ()
    """Ids of cases that must pass every gated pass/fail metric."""
    min: dict[str, float] = {}
    """By metric, the worst mean allowed, in the metric's own units."""
    min_per_slice: dict[str, float] = {}
    """The same, in every slice."""
    max_increase: dict[Figure, Annotated[float, Field(gt=0)]] = {}
    """For `cost`, `latency`, `steps` or `tokens`, how far the mean may rise: 0.2 is 20% over the baseline."""
    require_trusted_judge: bool = False
    """A judged metric is invalid unless its judge has a current calibration that says `trusted`."""
    strict: bool = False
    """An inconclusive verdict fails the build, as with `--strict`."""
    settle: bool = False
    """Where the verdict is inconclusive, repeat the cases until it is settled for them, as with
    `--settle`."""
    max_repeats: Annotated[int, Field(ge=1, le=1_000)] = 30
    """The most times that settling has a system answer one case."""

    def gated(self, metrics: Mapping[str, MetricInfo]) -> list[str]:
        """`answered` always gates, and a rubric's dimensions only when they are named."""
        return [
            name
            for name, info in metrics.items()
            if name == ANSWERED or (info.parent is None if self.metrics is None else name in self.metrics)
        ]

    @property
    def comparisons(self) -> int:
        """How many comparisons share the chance of a false block."""
        return 2 if self.anchor and self.baseline else 1

    def too_missing(self, share: float) -> bool:
        return share > self.max_missing + 1e-12

    def margin_of(self, metric: str, *, in_slice: bool = False) -> float:
        if in_slice:
            return max(self.slice_margin, self.margins.get(metric, 0))
        return self.margins.get(metric, self.margin)

    def named_metrics(self) -> list[tuple[str, str]]:
        """Each metric that a key of this section names, after that key."""
        keys = ("metrics", "margins", "must_pass", "min", "min_per_slice")
        return [(key, name) for key in keys for name in getattr(self, key) or ()]
