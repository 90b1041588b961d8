"""Two samples of different requests whose truth is known, decided by Jurat's own gate. See `validity.py`."""

from __future__ import annotations

import zlib
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from jurat.gate.compared import Compared
from jurat.gate.coverage import Coverage
from jurat.gate.decision import decide
from jurat.gate.evidence.judges import Judges
from jurat.gate.unpaired.evidence import unpaired_evidence
from jurat.records import MetricInfo
from jurat.scores import ScoreColumn, ScoreTable
from jurat.settings.gate import GateConfig

SYSTEMS = ("old", "new")
POWER, MOVED = "Power", "Traffic that moves"
HARD_SLICE = 0.3
"""Where traffic moves, a hard slice's mean is this much lower than the others'."""


@dataclass(frozen=True)
class Periods:
    """One kind of comparison. The drop is in the first metric, and is a part of the scale."""

    family: str
    before: int
    after: int
    drop: float = 0.0
    mean: float = 0.8
    """The baseline's normalised mean."""
    scores: str = "pass/fail"
    """Or from 1 to 5: whole `steps`, `rare` falls from a high grade to 1, or `smooth`."""
    metrics: int = 1
    slices: int = 0
    critical: bool = False
    """The first slice is critical, and the drop is in it alone."""
    moved: float = 0.0
    """How much the share of the first `hard` slices grows. They are then harder than the others."""
    hard: int = 1
    session: int = 1
    """The mean number of requests in a session. They go well or badly together, and long ones do worse."""
    merged: bool = False
    """As in a harvest, a case stands for several requests, and a few stand for very many."""
    missing: float = 0.0
    hidden: bool = False
    """The missing scores are those of the candidate's failures."""

    @property
    def margin(self) -> float:
        return 0.10 if self.critical else 0.05

    @property
    def estimates_truth(self) -> bool:
        return not (self.hidden or self.moved)


def cells() -> dict[Periods, int]:
    """Every cell with its number of runs."""
    found: dict[Periods, int] = {}

    def both(runs: int, family: str, before: int, after: int, **how: object) -> None:
        """An unchanged system, and one that drops by exactly the margin."""
        cell = Periods(family, before, after, **how)
        found[cell] = found[replace(cell, drop=cell.margin)] = runs

    for n in (30, 100, 400, 2000):
        for mean in (0.5, 0.8, 0.98):
            both(3000, "One pass/fail metric", n, n, mean=mean)
    for before, after in ((2000, 20), (2000, 200), (20, 2000), (200, 2000)):
        for mean in (0.8, 0.99):
            both(3000, "Unequal sizes", before, after, mean=mean)
    for scores in ("steps", "rare", "smooth"):
        for before, after in ((40, 40), (400, 400), (1000, 30)):
            both(1000, "Graded", before, after, scores=scores)
    for n, metrics, slices, mean in (
        (200, 5, 0, 0.8),
        (400, 3, 5, 0.5),
        (1000, 2, 20, 0.8),
        (300, 3, 5, 0.97),
    ):
        found[Periods("Metrics and slices", n, n, mean=mean, metrics=metrics, slices=slices)] = 1000
    found[Periods("Metrics and slices", 2000, 200, mean=0.97, metrics=2, slices=10)] = 1000
    found[Periods("Metrics and slices", 1000, 1000, 0.05, metrics=2, slices=5)] = 1000
    for n in (400, 2000):
        both(1000, "Critical slices", n, n, slices=4, critical=True)
    for n in (300, 3000):
        both(1500, "Sessions", n, n, session=5)
        both(1500, "Merged requests", n, n, merged=True)
    both(1500, "Missing scores", 1000, 1000, missing=0.02)
    found[Periods("Missing scores", 2000, 2000, 0.05, missing=0.04, hidden=True)] = 1500
    for n, slices in ((300, 2), (1000, 2), (1000, 8)):
        for moved in (0.1, 0.3):
            found[Periods(MOVED, n, n, slices=slices, moved=moved)] = 1000
        for moved in (-0.05, -0.1):
            found[Periods(MOVED, n, n, 0.05, slices=slices, moved=moved)] = 1000
    found[Periods(MOVED, 1000, 1000, slices=40, moved=0.2, hard=20)] = 500
    found[Periods(MOVED, 1000, 1000, 0.05, slices=40, moved=-0.2, hard=20)] = 500
    found[Periods("Metrics and slices", 5000, 5000, slices=200)] = 200
    for n in (100, 300, 1000, 2000):
        found[Periods(POWER, n, n)] = found[Periods(POWER, n, n, 0.1)] = 1000
    found[Periods(POWER, 1000, 1000, slices=5)] = found[Periods(POWER, 300, 300, 0.1, slices=5)] = 1000
    found[Periods(POWER, 300, 300, mean=0.95)] = found[Periods(POWER, 300, 300, scores="steps")] = 1000
    return found


def limits(cell: Periods) -> tuple[dict[str, float], dict[str, float]]:
    """The most and the least that some shares of the runs may be."""
    most = {} if cell.drop else {"block": 0.05}
    if cell.drop >= cell.margin:
        most["watched passes"] = 0.035
    return most, {"covered": 0.93} if cell.estimates_truth else {}


def simulate(cell: Periods, runs: int, seed: int = 0) -> Counter[str]:
    rng, counts = np.random.default_rng([seed, zlib.crc32(repr(cell).encode())]), Counter(runs=runs)
    watched = "s0" if cell.critical else None
    gate = GateConfig(baseline="old", candidate="new", critical_slices=[watched] if watched else ())
    for _ in range(runs):
        evidence = unpaired_evidence(Compared(Coverage(_table(cell, rng)), *SYSTEMS), gate, Judges())
        decision = decide(evidence.questions)
        question = next(q for q in evidence.margins if (q.metric, q.slice) == ("m0", watched))
        change = question.contrast.scored.interval
        counts[decision.verdict] += 1
        counts["watched passes"] += decision.outcomes[question].verdict == "pass"
        counts["covered"] += bool(change and change.low <= -cell.drop <= change.high)
    return counts


def _table(cell: Periods, rng: np.random.Generator) -> ScoreTable:
    size = cell.before + cell.after
    is_new = np.arange(size) >= cell.before
    in_slice = np.concatenate(
        [_slices(cell, cell.before, 0, rng), _slices(cell, cell.after, cell.moved, rng)]
    )
    means = cell.mean - HARD_SLICE * (in_slice < cell.hard) * bool(cell.moved)
    groups = None
    if cell.session > 1:
        # A request's session has 2s - 1 requests on average, so the effect of length has a mean of about 0.
        groups = np.cumsum(rng.random(size) < 1 / cell.session) + is_new * size
        lengths = np.bincount(groups)[groups]
        means = means - 0.01 * (np.minimum(lengths, 40) - (2 * cell.session - 1))
    metrics, scores = {}, {}
    for name in (f"m{i}" for i in range(cell.metrics)):
        dropped = is_new & (name == "m0") & ((in_slice == 0) | (not cell.critical))
        luck = rng.random(size) if groups is None else rng.random(groups.max() + 1)[groups]
        values = _scores(cell, means - cell.drop * dropped, luck, rng)
        if cell.hidden:
            values[np.flatnonzero(is_new & (values == 0))[: int(cell.missing * cell.after)]] = np.nan
        else:
            values[rng.random(size) < cell.missing] = np.nan
        graded = cell.scores != "pass/fail"
        metrics[name] = MetricInfo(name, kind="graded", scale=(1, 5)) if graded else MetricInfo(name)
        scores[name] = ScoreColumn(
            SYSTEMS,
            is_new.astype(np.int64),
            np.arange(size),
            np.zeros(size, np.int64),
            1 + 4 * values if graded else values,
        )
    return ScoreTable(
        [""] * size,
        SYSTEMS,
        metrics,
        scores,
        {f"s{i}": cases for i in range(cell.slices) if (cases := np.flatnonzero(in_slice == i)).size},
        groups,
        samples={"old": ~is_new, "new": is_new},
        weights=np.minimum(rng.zipf(2.2, size), 50).astype(np.float64) if cell.merged else np.ones(size),
    )


def _slices(cell: Periods, size: int, moved: float, rng: np.random.Generator) -> np.ndarray:
    if not cell.slices:
        return np.zeros(size, np.int64)
    hard, easy = cell.hard / cell.slices + moved, cell.slices - cell.hard
    return rng.choice(cell.slices, size, p=[hard / cell.hard] * cell.hard + [(1 - hard) / easy] * easy)


def _scores(cell: Periods, means: np.ndarray, luck: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Normalised scores with these means."""
    if cell.scores == "steps":
        return rng.binomial(4, means) / 4
    if cell.scores == "smooth":
        return rng.beta(10 * means, 10 * (1 - means))
    if cell.scores == "rare":
        return (luck < means / 0.8125) * np.where(rng.random(means.size) < 0.25, 1.0, 0.75)
    return (luck < means).astype(np.float64)
