"""How often is the verdict wrong? Simulates comparisons whose truth is known, and prints Markdown tables.

    python benchmarks/validity.py [--quick] [--cells] [--plot docs/images/error-rates.svg]

It exits 1 when a promise is missed by more than simulation error explains.
"""

from __future__ import annotations

import argparse
import math
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import MISSING, fields, replace
from pathlib import Path

from validity_plot import Panel, plot
from validity_runs import RIVALS, Cell, simulate

from jurat.stats import wilson

Results = dict[Cell, Counter[str]]

SIZES = (30, 60, 100, 200, 400, 1000, 2000)
SIMULATION_Z = 3.3
"""Each of some 200 checks then raises a false alarm once in 2,000 seeds at most."""
QUICK_SHARE = 20
RULES = {
    "threshold": "Falls 3 points",
    "wilson": "Wilson bound",
    "overlap": "No overlap",
}

ONE, STOP, POWER = "One pass/fail metric", "Stopping early", "Power"
BLOCKS_TEN = Cell(POWER, 300, drop=0.1)
PASSES_UNCHANGED = Cell(POWER, 400)
SAVINGS = {
    Cell(STOP, 2000, stop=True): 0.65,
    Cell(STOP, 2000, drop=0.1, stop=True): 0.65,
    Cell(STOP, 2000, drop=0.2, stop=True): 0.90,
}


def cells() -> dict[Cell, int]:
    """Every cell with its number of runs: fewer where a run takes longer."""
    found: dict[Cell, int] = {}

    def both(runs: int, family: str, n: int, **how: object) -> None:
        """An unchanged system, and one that drops by exactly the margin."""
        cell = Cell(family, n, **how)
        found[cell] = found[replace(cell, drop=cell.margin)] = runs

    for n in SIZES:
        both(4000, ONE, n)
    for n, disagreement in ((100, 0.02), (400, 0.02), (100, 0.3), (1000, 0.3)):
        both(2000, ONE, n, disagreement=disagreement)
    for n in (30, 100, 400, 2000):
        both(1500, "Graded", n, scores="steps", disagreement=0.4)
        both(1500, "Graded", n, scores="collapse", disagreement=0.04)
    for n in (30, 100, 1000):
        both(1000, "Graded", n, scores="smooth")
    both(2000, "Pairwise", 300, scores="pairwise", disagreement=0.5)
    for n, metrics, slices in ((100, 5, 0), (400, 1, 10), (400, 3, 3), (1000, 5, 10)):
        found[Cell("Metrics and slices", n, disagreement=0.2, metrics=metrics, slices=slices)] = 2000
    found[Cell("Metrics and slices", 2000, disagreement=0.3, metrics=2, slices=5)] = 2000
    found[Cell("Metrics and slices", 400, scores="steps", disagreement=0.5, metrics=2, slices=5)] = 1000
    # So noisy that the margins protect nothing, and the tests use up their whole level.
    found[Cell("Metrics and slices", 600, disagreement=0.8, metrics=3, slices=3)] = 4000
    found[Cell("Metrics and slices", 300, disagreement=0.8, metrics=3, slices=5, repeats=3)] = 3000
    found[Cell("Metrics and slices", 400, drop=0.05, metrics=3, slices=3)] = 1000
    for n in (200, 1000):
        both(1500, "A critical slice", n, slices=4, critical=True)
    for n in (60, 400):
        both(1500, "Repeats", n, repeats=4)
    for n, group in ((300, 10), (1000, 5)):
        both(1500, "Groups", n, group=group)
    both(1000, "Groups", 400, group=4, repeats=2, scores="steps", disagreement=0.4)
    for n in (200, 2000):
        both(1500, "Missing scores", n, missing=0.02)
    found[Cell("Missing scores", 400, drop=0.05, missing=0.04, hidden=True)] = 2000
    for n, labels in ((300, 100), (600, 200)):
        both(1000, "Labels", n, labels=labels)
    found[Cell("Labels", 300, disagreement=0.4, slices=3, labels=150)] = 1000
    found |= dict.fromkeys(SAVINGS, 600)
    found[Cell(STOP, 2000, drop=0.025, stop=True)] = 300
    found[Cell(STOP, 600, drop=0.05, stop=True)] = 1000
    both(300, STOP, 400, stop=True, scores="steps", disagreement=0.4, missing=0.01)
    both(300, STOP, 600, stop=True, scores="pairwise", group=2)
    both(300, STOP, 600, stop=True, slices=2, critical=True, metrics=2)
    found[Cell(STOP, 600, stop=True, slices=5, metrics=2)] = 300
    found[PASSES_UNCHANGED] = found[BLOCKS_TEN] = 2000
    for n, drop in ((100, 0.1), (400, 0.025), (2000, 0.025)):
        found[Cell(POWER, n, drop)] = 2000
    found[Cell(POWER, 300, 0.1, metrics=3, slices=3)] = 1000
    found[Cell(POWER, 100, 0.1, scores="steps", disagreement=0.5)] = 1000
    found[Cell(POWER, 200, 0.3, slices=4, critical=True)] = 1000
    return found


def misses(cell: Cell, counts: Counter[str]) -> Iterator[str]:
    """The promises and targets that this cell misses beyond simulation error."""
    most, least = {}, {}
    if not cell.drop:
        most["block"] = 0.05
    if cell.drop >= cell.margin:
        most["watched passes"] = 0.045 if cell.labels or (cell.graded and cell.n < 100) else 0.035
    if not cell.hidden:
        least["covered"] = 0.93
    if cell in SAVINGS:
        most["differs"] = 0.01
    least |= {BLOCKS_TEN: {"block": 0.95}, PASSES_UNCHANGED: {"pass": 0.80}}.get(cell, {})
    for name in most | least:
        rate = wilson(counts[name], counts["runs"], z=SIMULATION_Z)
        if rate.low > most.get(name, 1) or rate.high < least.get(name, 0):
            yield f"{describe(cell)}: {name} {rate.estimate:.1%}, against {(most | least)[name]:.1%}"
    saved = share(counts, "saved")
    error = math.sqrt(max(share(counts, "saved squared") - saved**2, 0) / counts["runs"])
    if saved + SIMULATION_Z * error < SAVINGS.get(cell, 0):
        yield f"{describe(cell)}: saved {saved:.1%}, against {SAVINGS[cell]:.0%}"


def share(counts: Counter[str], name: str) -> float:
    """`passes RULE` is how often a rival rule lets a change through."""
    rule = name.removeprefix("passes ")
    return counts[name] / counts["runs"] if rule == name else 1 - counts[rule] / counts["runs"]


def describe(cell: Cell) -> str:
    given = [
        field
        for field in fields(cell)[1:]
        if field.default is MISSING or field.default != getattr(cell, field.name)
    ]
    values = {field.name: getattr(cell, field.name) for field in given if field.name != "stop"}
    return ", ".join(name if value is True else f"{name} {value}" for name, value in values.items())


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n## {title}\n")
    for row in (header, ["---"] + ["--:"] * (len(header) - 1), *rows):
        print("| " + " | ".join(f"{x:.1%}" if isinstance(x, float) else str(x) for x in row) + " |")


def report(results: Results, every_cell: bool) -> None:
    def worst(keep: Callable[[Cell], bool], names: Sequence[str]) -> Iterator[list[object]]:
        for family in dict.fromkeys(cell.family for cell in results if cell.family != POWER):
            kept = [counts for cell, counts in results.items() if cell.family == family and keep(cell)]
            yield [family, len(kept), *(max(share(counts, name) for counts in kept) for name in names)]

    def listed(keep: Callable[[Cell], bool], *names: str) -> list[list[object]]:
        return [[describe(c), *(share(results[c], name) for name in names)] for c in results if keep(c)]

    header = ["Worst cell of", "Cells", "Jurat", *RULES.values()]
    table("False blocks", header, worst(lambda cell: not cell.drop, ["block", *RULES]))
    passes = ["watched passes", *(f"passes {rule}" for rule in RULES)]
    table("False passes", header, worst(lambda cell: cell.drop >= cell.margin, passes))
    verdicts = ["pass", "inconclusive", "block"]
    table("Power", ["Cell", *verdicts], listed(lambda cell: cell.family == POWER, *verdicts))
    rows = listed(lambda cell: cell.stop, "pass", "block", "saved", "differs")
    table("Stopping early", ["Cell", "pass", "block", "Calls saved", "Differs from the full run"], rows)
    covered = sorted((share(counts, "covered"), describe(c)) for c, counts in results.items() if not c.hidden)
    print(f"\n{len(results)} cells, {sum(counts['runs'] for counts in results.values()):,} runs.")
    print(f"Coverage of the 95% interval: median {covered[len(covered) // 2][0]:.1%}.")
    print(f"Lowest: {covered[0][0]:.1%} ({covered[0][1]}).")
    if every_cell:
        names = [*verdicts, "invalid", "watched passes", "covered", *RIVALS]
        table("Every cell", ["Cell", *names], listed(lambda cell: True, *names))


def panels(results: Results) -> list[Panel]:
    def lines(drop: float, own: str, prefix: str) -> dict[str, list[float]]:
        names = {"Jurat": own} | {label: prefix + rule for rule, label in RULES.items()}
        return {
            label: [share(results[Cell(ONE, n, drop)], name) for n in SIZES] for label, name in names.items()
        }

    return [
        Panel("An unchanged system is blocked", lines(0.0, "block", ""), top=0.4, promise=0.05),
        Panel("A 5-point drop is passed", lines(0.05, "pass", "passes "), top=1.0, promise=0.035),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help=f"one run in {QUICK_SHARE}, for CI")
    parser.add_argument("--cells", action="store_true", help="also print every cell")
    parser.add_argument("--plot", type=Path, metavar="SVG", help="write the plot to this file")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    results = {
        cell: simulate(cell, runs // QUICK_SHARE if options.quick else runs, options.seed)
        for cell, runs in cells().items()
    }
    report(results, options.cells)
    if options.plot:
        options.plot.write_text(plot(SIZES, panels(results)), encoding="utf-8")
    missed = [miss for cell, counts in results.items() for miss in misses(cell, counts)]
    # One cell of a quick run can only show a gross fault. Together they can show a small one.
    for drop, name, limit in ((False, "block", 0.05), (True, "watched passes", 0.035)):
        kept = [c for cell, c in results.items() if (cell.drop >= cell.margin if drop else not cell.drop)]
        total = sum(kept, Counter())
        if wilson(total[name], total["runs"], z=SIMULATION_Z).low > limit:
            missed.append(f"all cells together: {name} {share(total, name):.1%}, against {limit:.1%}")
    print("\n" + ("\n".join(f"MISSED {miss}" for miss in missed) or "Every promise and target holds."))
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
