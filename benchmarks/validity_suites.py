"""The cells, targets and tables of `validity.py` that are about settling on a fixed suite."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from validity_suite_runs import Suite, tau_rates

SHAPES, KINDS, CALLS = "Rates of every shape", "Kinds of metric and gate", "Calls"
CHAINS, TAU = "A committed baseline", "τ-bench airline"
ONE_METRIC = Suite(CALLS, 50)
THREE_METRICS = Suite(CALLS, 100, disagreement=0.15, metrics=3)
MOST_ROUNDS = {ONE_METRIC: 9, THREE_METRICS: 10}
"""The median, for an unchanged system."""


def suites() -> dict[Suite, int]:
    """Every suite with its number of runs. Those with a drop of the margin come nearest to their limit."""
    found: dict[Suite, int] = {}

    def both(runs: int, family: str, n: int, harm: str = "spread", **how: object) -> None:
        suite = Suite(family, n, **how)
        found[suite] = max(runs // 4, 300)
        found[replace(suite, drop=suite.margin, harm=harm)] = runs

    for n in (30, 80, 200):
        for harm in ("breaks", "spread"):
            both(1000, SHAPES, n, harm)
        both(1500, SHAPES, n, disagreement=0.3)
        both(4000, SHAPES, n, rates=0.5)
        for rates in (0.9, "beta"):
            both(1500, SHAPES, n, rates=rates)
        for rates, harm in ((0.05, "spread"), (1.0, "spread"), (0.9, "moves"), ("even", "moves")):
            both(500, SHAPES, n, harm, rates=rates)
    both(1000, KINDS, 50, scores="steps", disagreement=0.3)
    both(1000, KINDS, 50, scores="collapse", rates=0.98)
    both(1000, KINDS, 100, scores="pairwise", disagreement=0.3)
    both(1000, KINDS, 60, group=4)
    both(1000, KINDS, 100, missing=0.01)
    both(1000, KINDS, 100, metrics=3, disagreement=0.15)
    both(500, KINDS, 120, metrics=2, slices=4, critical=True, disagreement=0.15)
    found[Suite(KINDS, 100, metrics=2, slices=10, disagreement=0.2)] = 300
    found[Suite(KINDS, 200, metrics=3, slices=3, rates=0.5)] = 1500
    for suite in MOST_ROUNDS:
        found[suite] = 1000
        found[replace(suite, drop=0.1)] = found[replace(suite, drop=0.1, harm="spread")] = 500
        for stored in ("as settled", "topped up"):
            chain = replace(suite, family=CHAINS, stored=stored)
            found[chain] = found[replace(chain, drop=0.05, harm="spread")] = 900 // suite.metrics
            found[replace(chain, drop=0.1)] = 200
    for n, rates in ((60, 0.1), (200, "flaky"), (200, 0.5)):
        chain = Suite(CHAINS, n, rates=rates, stored="as settled")
        found[chain] = found[replace(chain, drop=0.05, harm="spread")] = 500
    for drop in (0, 0.05, 0.1, 0.2) if tau_rates() is not None else ():
        found[Suite(TAU, 50, drop, "tau", "spread")] = 500
    return found


def limits(suite: Suite) -> tuple[dict[str, float], dict[str, float]]:
    """The most and the least that each share may be."""
    most, least = {}, {}
    if not suite.drop:
        most["block"] = 0.05
    if suite.drop >= suite.margin:
        most["watched passes"] = 0.035
    if suite.family == CALLS:
        least["block" if suite.drop else "pass"] = 0.95
    return most, least


def median_rounds(counts: Counter[str]) -> float:
    taken = {int(name.removeprefix("rounds ")): n for name, n in counts.items() if name.startswith("rounds ")}
    return float(np.median(np.repeat(list(taken), list(taken.values()))))


def slow_to_settle(suite: Suite, counts: Counter[str]) -> bool:
    """Whether it takes more rounds than its target, by more than a quick run's few draws explain."""
    return median_rounds(counts) > MOST_ROUNDS.get(suite, np.inf) + (counts["runs"] < 500)


def cost_row(counts: Counter[str]) -> Iterator[object]:
    """The verdicts, the median rounds and the mean calls."""
    runs = counts["runs"]
    yield from (counts[verdict] / runs for verdict in ("pass", "inconclusive", "block"))
    yield f"{median_rounds(counts):g}"
    yield f"{counts['calls'] / runs:,.0f}"


def e_value_row(counts: Counter[str]) -> Iterator[object]:
    """The same runs by the e-value rule, and Jurat's calls as a share of its."""
    runs = counts["runs"]
    yield from (counts[f"e-values {verdict}"] / runs for verdict in ("pass", "block"))
    yield f"{counts['e-values calls'] / runs:,.0f}"
    yield counts["calls"] / counts["e-values calls"]
