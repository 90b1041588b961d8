"""What an anchor does to the error rates, and to a chain of small drops. Prints Markdown tables.

    python benchmarks/anchor.py [--quick]

It exits 1 when a promise is missed by more than simulation error explains.
"""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from dataclasses import replace
from functools import cached_property

import numpy as np
from validity import QUICK_SHARE, SIMULATION_Z
from validity_suite_runs import MAX_REPEATS, Suite, settle

from jurat.gate.anchor import against_anchor, with_anchor
from jurat.gate.decision import worst
from jurat.gate.evaluate import evaluate
from jurat.records import Case, MetricInfo, Signature, Verdict
from jurat.scores import ScoreColumn, ScoreTable
from jurat.settings.gate import GateConfig
from jurat.stats import wilson

SYSTEMS = ("anchor", "old", "new")
ANCHORED = GateConfig(baseline="old", candidate="new", anchor="anchor")
PLAIN = GateConfig(baseline="old", candidate="new")
CHAIN, STEP = 10, 0.02


class AnchoredSuite(Suite):
    @cached_property
    def gate(self) -> GateConfig:
        return super().gate.model_copy(update={"anchor": "anchor"})


def rates(n: int, disagreement: float, rng: np.random.Generator) -> np.ndarray:
    """Cases drawn from traffic in which some pass half the time, and most of the others always."""
    return np.where(rng.random(n) < 2 * disagreement, 0.5, rng.random(n) < 0.85)


def verdict(
    blank: ScoreTable, scores: np.ndarray, gate: GateConfig, *, shared: bool = True
) -> Verdict | None:
    """`scores` are by metric, system and case. Without `shared`, each comparison has the whole budget."""
    system, case = np.indices(scores.shape[1:]).reshape(2, -1)
    columns = {
        name: ScoreColumn(SYSTEMS, system, case, 0 * case, own.ravel().astype(float))
        for name, own in zip(blank.metrics, scores, strict=True)
    }
    table, signature = replace(blank, scores=columns), Signature.of()
    gates = [gate, against_anchor(gate)][: gate.comparisons]
    gates = gates if shared else [each.model_copy(update={"anchor": None}) for each in gates]
    found = [evaluate(table, each, signature=signature) for each in gates]
    return (with_anchor(*found) if found[1:] else found[0]).verdict


def table_of(n: int, metrics: int = 1, slices: int = 0) -> ScoreTable:
    cases = [
        Case(f"c{i:04}", f"question {i}", slices=(f"s{i % slices}",) if slices else ()) for i in range(n)
    ]
    return ScoreTable.of(cases, [MetricInfo(f"m{i}") for i in range(metrics)], (), systems=SYSTEMS)


def error_rates(n: int, metrics: int, slices: int, runs: int, rng: np.random.Generator) -> Counter[str]:
    """An unchanged system; and one that is the margin below its anchor, with the baseline half-way."""
    blank, counts = table_of(n, metrics, slices), Counter(runs=runs)
    for _ in range(runs):
        own = np.array([rates(n, 0.2, rng) for _ in range(metrics)])
        scores = rng.random((metrics, 3, n)) < own[:, None]
        counts["block"] += verdict(blank, scores, ANCHORED) == "block"
        counts["block, unshared"] += verdict(blank, scores, ANCHORED, shared=False) == "block"
        pass_rate = 0.4 * 0.5 + 0.6 * 0.85
        scores[0] &= rng.random(n) >= np.array([[0], [0.5], [1]]) * ANCHORED.margin / pass_rate
        counts["pass"] += verdict(blank, scores, ANCHORED) == "pass"
    return counts


def settled_rates(n: int, runs: int, rng: np.random.Generator) -> Counter[str]:
    """The same, where both are committed files with 30 repeats and the candidate is settled."""
    suite, held, counts = AnchoredSuite("Anchor", n), np.full(n, MAX_REPEATS), Counter(runs=runs)
    for _ in range(runs):
        own = rates(n, 0.1, rng)
        for outcome, drops in (("block", (0, 0, 0)), ("pass", (0, 0.5, 1))):
            kept = 1 - np.array(drops) * suite.margin / own.mean()
            tries = (rng.random((3, 1, n, MAX_REPEATS)) < (kept[:, None] * own)[:, None, :, None]).astype(
                float
            )
            found = worst([settle(suite, tries[[older, 2]], held).verdict for older in (0, 1)])
            counts[outcome] += found == outcome
            counts["unchanged passes"] += outcome == "block" and found == "pass"
    return counts


def decay(n: int, gate: GateConfig, rng: np.random.Generator) -> float:
    """The points lost when ten changes each break 2% of traffic, and only a pass is accepted."""
    blank, fragile, own = table_of(n), rng.random(n), rates(n, 0.025, rng)
    pass_rate, lost = 0.05 * 0.5 + 0.95 * 0.85, 0.0
    anchor = old = rng.random(n) < own
    for _ in range(CHAIN):
        new = (rng.random(n) < own) & (fragile >= (lost + STEP) / pass_rate)
        if verdict(blank, np.array([[anchor, old, new]]), gate if lost else PLAIN) == "pass":
            old, lost = new, lost + STEP
    return 100 * lost


def heading(columns: str) -> None:
    print(f"\n{columns}\n|{'---|' * (columns.count('|') - 1)}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help=f"one run in {QUICK_SHARE}, for CI")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, share, missed = np.random.default_rng(options.seed), QUICK_SHARE if options.quick else 1, []

    def row(name: str, counts: Counter[str], *more: str) -> None:
        shown = (f"{counts[key] / counts['runs']:.1%}" for key in ("block", "pass", *more))
        print(f"| {name} | {counts['runs']:,} | {' | '.join(shown)} |", flush=True)
        for key, limit in (("block", 0.05), ("pass", 0.035)):
            if wilson(counts[key], counts["runs"], z=SIMULATION_Z).low > limit:
                missed.append(f"{name}: {key}")

    heading("| Cases, metrics, slices | Runs | False blocks | False passes | Blocks with two budgets |")
    for n, metrics, slices, runs in (
        (100, 1, 0, 2000),
        (400, 1, 0, 2000),
        (2000, 1, 0, 2000),
        (400, 3, 4, 1000),
        (1000, 3, 5, 1000),
    ):
        row(
            f"{n:,}, {metrics}, {slices}",
            error_rates(n, metrics, slices, runs // share, rng),
            "block, unshared",
        )
    heading("| Settled cases | Runs | False blocks | False passes | Unchanged passes |")
    for n in (50, 100):
        row(str(n), settled_rates(n, 600 // share, rng), "unchanged passes")
    heading("| Cases | Points lost with no anchor | With one | Chains that lose more than the margin |")
    for n in (400, 2000):
        plain, anchored = ([decay(n, gate, rng) for _ in range(200 // share)] for gate in (PLAIN, ANCHORED))
        beyond = np.mean(np.array(anchored) > 100 * ANCHORED.margin)
        print(f"| {n:,} | {np.mean(plain):.1f} | {np.mean(anchored):.1f} | {beyond:.1%} |")
    print("\n" + ("\n".join(f"MISSED {miss}" for miss in missed) or "Both promises hold."))
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
