"""The frozen result of a ranking. Its field names are the fields of `jurat rank --json`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Literal, TypeAlias, get_args

from jurat.errors import InputError, unknown
from jurat.project.provenance import Provenance
from jurat.records import Estimate, Signature

RatingMethod: TypeAlias = Literal["bradley-terry", "elo"]

FEW_BATTLES = 50
MAX_CIRCLES = 10


@dataclass(frozen=True)
class RankSettings:
    method: RatingMethod = "bradley-terry"
    start: float = 1500
    """The mean rating, and the one that Elo starts from."""
    k: float = 32
    """Elo's K: the most that one battle can move a rating."""
    resamples: int = 1000
    seed: int = 0

    def __post_init__(self) -> None:
        if self.method not in get_args(RatingMethod):
            raise InputError(f"--method: {unknown('method', self.method, get_args(RatingMethod))}")
        if not 0 < self.k <= 400:
            raise InputError(
                f"--k must be over 0 and at most 400, not {self.k:g}. Values from 4 to 32 are usual."
            )
        if not abs(self.start) <= 1e6:
            raise InputError(f"--start must be a rating such as 1000 or 1500, not {self.start:g}.")
        if not (isinstance(self.resamples, Integral) and 100 <= self.resamples <= 20_000):
            raise InputError(f"--resamples must be a whole number from 100 to 20,000, not {self.resamples}.")
        if not (isinstance(self.seed, Integral) and self.seed >= 0):
            raise InputError(f"--seed must be a whole number of 0 or more, not {self.seed}.")


@dataclass(frozen=True)
class RatedSystem:
    name: str
    rating: Estimate
    rank: int
    """Within its part. Equal ratings share a rank."""
    rank_low: int
    rank_high: int
    """With `rank_low`, a 95% interval for its place among all the systems."""
    strength: float
    """The rating as odds: a system beats another in proportion to these. They add up to 1 in a part."""
    wins: int
    ties: int
    losses: int
    part: int
    """Its connected component, from 1 for the largest. Parts never met, so their ratings do not compare."""


@dataclass(frozen=True)
class Standings:
    """The order of the systems, overall or in a slice."""

    summary: str
    systems: tuple[RatedSystem, ...]
    """Best first, part by part."""
    battles: int
    prompts: int | None
    """How many prompts the battles share. `None` where each battle stands alone."""
    too_close: tuple[tuple[str, str], ...]
    """Neighbours that cannot be told apart."""
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class HeadToHead:
    """All the battles of a pair, from the side of `system`, which is the one listed higher."""

    system: str
    opponent: str
    wins: int
    ties: int
    losses: int
    win_rate: float
    """A tie counts as half."""
    few: bool
    """Under `FEW_BATTLES`, which leaves the win rate rough."""


@dataclass(frozen=True)
class PreferenceCycle:
    """Each of these systems beats the next more often than not, and the last beats the first."""

    systems: tuple[str, ...]
    beyond_chance: bool


@dataclass(frozen=True)
class Ranking(Standings):
    """The overall standings, with those of each slice and the results of each pair."""

    settings: RankSettings
    head_to_head: tuple[HeadToHead, ...]
    never_met: int
    """How many pairs have no battle."""
    circles: tuple[PreferenceCycle, ...]
    """Up to ten, the clearest first."""
    slices: Mapping[str, Standings]
    missing: int
    """Battles with no result. They count for neither side."""
    signature: Signature
    metric: str = ""
    run: int | None = None
    source: Provenance | None = None
