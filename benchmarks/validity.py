"""How often is the verdict wrong? Simulates comparisons whose truth is known, and prints Markdown tables.

    python benchmarks/validity.py [--quick] [--cells] [--only traffic|suite|unpaired] [--plot FILE.svg]

It exits 1 when a promise is missed by more than simulation error explains.
"""

from __future__ import annotations

import argparse
import math
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import MISSING, fields, replace
from functools import partial
from pathlib import Path

import validity_suites as settling
import validity_unpaired as unpaired
from validity_plot import Panel, plot
from validity_runs import RIVALS, Cell, simulate
from validity_suite_runs import Suite
from validity_suite_runs import simulate as simulate_suite
from validity_unpaired import Periods

from jurat.stats import wilson

Results = dict[Cell, Counter[str]]

SIZES = (30, 60, 100, 200, 400, 1000, 2000)
SIMULATION_Z = 3.3
"""Each of some 400 checks then raises a false alarm once in 2,000 seeds at most."""
QUICK_SHARE = 20
RULES = {
    "threshold": "Falls 3 points",
    "wilson": "Wilson bound",
    "overlap": "No overlap",
}

ONE, STOP, POWER = "One pass/fail metric", "Stopping early", "Power"
CRITICAL, WEAK = "Critical slices", "Weak labels"
SET_LIMIT, LENIENT = "A max_drop that is set", "Weak labels on a lenient judge"
OUTSIDE_THE_PROMISES = (SET_LIMIT, LENIENT)
"""A hard rule blocks on noise, as the user asked. Weak labels cannot make up for all that a judge misses."""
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
        both(1500, CRITICAL, n, slices=4, critical=1)
    for count, size, disagreement in ((3, 30, 0.1), (3, 30, 0.2), (5, 20, 0.2), (5, 20, 0.3), (5, 100, 0.3)):
        how = {"slices": count, "critical": count, "slice_size": size, "disagreement": disagreement}
        both(2000, CRITICAL, 600, metrics=3, **how)
        if size < 100:
            found[Cell(SET_LIMIT, 600, metrics=3, max_drop=0.1, **how)] = 500
    for n, copies in ((200, 5), (1200, 3)):
        both(1500, "Copies", n, copies=copies)
    found[Cell("Copies", 600, disagreement=0.3, metrics=3, slices=3, copies=3)] = 1500
    found[Cell("Removed cases", 400, drop=0.05, removed=True)] = 1500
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
    few, stale, picked = {"labels": 19}, {"labels": 150, "weak": "stale"}, {"labels": 30, "weak": "picked"}
    for how in (few, stale, picked, {"labels": 300, "group": 2}):
        found[Cell(WEAK, 600, **how)] = found[Cell(WEAK, 600, 0.05, judge="exact", **how)] = 1000
        found[Cell(WEAK, 200, disagreement=0.4, slices=3, **how)] = 1000
        found[Cell(LENIENT, 600, 0.05, **how)] = found[Cell(LENIENT, 600, 0.15, **how)] = 300
    found |= dict.fromkeys(SAVINGS, 600)
    found[Cell(STOP, 2000, drop=0.025, stop=True)] = 300
    found[Cell(STOP, 600, drop=0.05, stop=True)] = 1000
    both(300, STOP, 400, stop=True, scores="steps", disagreement=0.4, missing=0.01)
    both(300, STOP, 600, stop=True, scores="pairwise", group=2)
    both(300, STOP, 600, stop=True, slices=2, critical=1, metrics=2)
    found[Cell(STOP, 600, stop=True, slices=5, metrics=2)] = 300
    for drop, size in ((0, 100), (0.1, 100), (0.2, 100), (0.3, 30)):
        found[Cell(STOP, 2000, drop, slices=4, slice_size=size, harmed=True, stop=True)] = 300
    both(300, STOP, 2000, slices=3, slice_size=100, critical=3, stop=True)
    found[Cell(STOP, 600, disagreement=0.3, metrics=3, slices=5, slice_size=20, critical=5, stop=True)] = 600
    found[PASSES_UNCHANGED] = found[BLOCKS_TEN] = 2000
    for n, drop in ((100, 0.1), (400, 0.025), (2000, 0.025)):
        found[Cell(POWER, n, drop)] = 2000
    found[Cell(POWER, 300, 0.1, metrics=3, slices=3)] = 1000
    found[Cell(POWER, 100, 0.1, scores="steps", disagreement=0.5)] = 1000
    found[Cell(POWER, 200, 0.3, slices=4, critical=1)] = 1000
    return found


def misses(cell: Cell, counts: Counter[str]) -> Iterator[str]:
    """The promises and targets that this cell misses beyond simulation error."""
    if cell.family in OUTSIDE_THE_PROMISES:
        return
    most, least = {"passes a block": 0.01}, {}
    if not cell.drop:
        most["block"] = 0.05
    if cell.drop >= cell.margin:
        most["watched passes"] = 0.045 if cell.corrects or (cell.graded and cell.n < 100) else 0.035
    if estimates_truth(cell):
        least["covered"] = 0.93
    if cell in SAVINGS:
        most["differs"] = 0.01
    least |= {BLOCKS_TEN: {"block": 0.95}, PASSES_UNCHANGED: {"pass": 0.80}}.get(cell, {})
    yield from beyond(describe(cell), counts, most, least)
    saved = share(counts, "saved")
    error = math.sqrt(max(share(counts, "saved squared") - saved**2, 0) / counts["runs"])
    if saved + SIMULATION_Z * error < SAVINGS.get(cell, 0):
        yield f"{describe(cell)}: saved {saved:.1%}, against {SAVINGS[cell]:.0%}"


def beyond(
    title: str, counts: Counter[str], most: dict[str, float], least: dict[str, float]
) -> Iterator[str]:
    """The shares that are above `most` or below `least`, by more than simulation error."""
    for name in most | least:
        rate = wilson(counts[name], counts["runs"], z=SIMULATION_Z)
        if rate.low > most.get(name, 1) or rate.high < least.get(name, 0):
            yield f"{title}: {name} {rate.estimate:.1%}, against {(most | least)[name]:.1%}"


def missed_together(title: str, results: dict[Cell | Suite | Periods, Counter[str]]) -> Iterator[str]:
    """One cell of a quick run can only show a gross fault. Together they can show a small one."""
    unchanged = sum((counts for cell, counts in results.items() if not cell.drop), Counter())
    dropped = sum((counts for cell, counts in results.items() if cell.drop >= cell.margin), Counter())
    yield from beyond(title, unchanged, {"block": 0.05}, {})
    yield from beyond(title, dropped, {"watched passes": 0.035}, {})


def estimates_truth(cell: Cell) -> bool:
    """The interval is for the scores given, so it misses where broken cases are lost or misjudged."""
    misjudged = cell.labels and not cell.corrects and cell.judge != "exact" and cell.drop
    return not (cell.hidden or cell.removed or misjudged)


def share(counts: Counter[str], name: str) -> float:
    """`passes RULE` is how often a rival rule lets a change through."""
    rule = name.removeprefix("passes ") if name.removeprefix("passes ") in RULES else name
    return counts[name] / counts["runs"] if rule == name else 1 - counts[rule] / counts["runs"]


def describe(cell: Cell | Suite | Periods) -> str:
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
        for family in dict.fromkeys(cell.family for cell in results if keep(cell)):
            kept = [counts for cell, counts in results.items() if cell.family == family and keep(cell)]
            if family not in (POWER, *OUTSIDE_THE_PROMISES):
                yield [family, len(kept), *(max(share(counts, name) for counts in kept) for name in names)]

    def listed(keep: Callable[[Cell], bool], *names: str) -> list[list[object]]:
        return [[describe(c), *(share(results[c], name) for name in names)] for c in results if keep(c)]

    header = ["Worst cell of", "Cells", "Jurat", *RULES.values()]
    table("False blocks", header, worst(lambda cell: not cell.drop, ["block", *RULES]))
    passes = ["watched passes", *(f"passes {rule}" for rule in RULES)]
    table("False passes", header, worst(lambda cell: cell.drop >= cell.margin, passes))
    verdicts = ["pass", "inconclusive", "block"]
    table("Power", ["Cell", *verdicts], listed(lambda cell: cell.family == POWER, *verdicts))
    rows = listed(lambda cell: cell.stop, "pass", "block", "saved", "differs", "passes a block")
    differs = ["Differs from the full run", "Passes what it blocks"]
    table("Stopping early", ["Cell", "pass", "block", "Calls saved", *differs], rows)
    table(SET_LIMIT, ["Cell", "block"], listed(lambda cell: cell.family == SET_LIMIT, "block"))
    rows = listed(lambda cell: cell.family in (WEAK, LENIENT), "judge passes", *verdicts)
    table(WEAK, ["Cell", "The judge alone passes", *verdicts], rows)
    covered = sorted(
        (share(counts, "covered"), describe(c)) for c, counts in results.items() if estimates_truth(c)
    )
    print(f"\n{len(results)} cells, {sum(counts['runs'] for counts in results.values()):,} runs.")
    print(f"Coverage of the 95% interval: median {covered[len(covered) // 2][0]:.1%}.")
    print(f"Lowest: {covered[0][0]:.1%} ({covered[0][1]}).")
    if every_cell:
        names = [*verdicts, "invalid", "watched passes", "covered", *RIVALS]
        table("Every cell", ["Cell", *names], listed(lambda cell: True, *names))


def report_suites(results: dict[Suite, Counter[str]], every_cell: bool) -> None:
    def worst(family: str, keep: Callable[[Suite], bool], name: str) -> list[object]:
        kept = {s: counts for s, counts in results.items() if s.family == family and keep(s)}
        rates = [share(counts, name) for counts in kept.values()]
        return [len(kept), max(rates), share(sum(kept.values(), Counter()), name)]

    rows = [
        [
            family,
            *worst(family, lambda s: not s.drop, "block"),
            *worst(family, lambda s: s.drop == s.margin, "watched passes"),
        ]
        for family in (settling.SHAPES, settling.KINDS, settling.CHAINS)
    ]
    header = ["Suites", "Cells", "Worst false block", "All", "Cells", "Worst false pass", "All"]
    table("Settling: error rates", header, rows)
    cost = ["Suite", "pass", "inconclusive", "block", "Median rounds", "Calls"]
    for family in (settling.CALLS, settling.TAU):
        kept = {describe(suite): counts for suite, counts in results.items() if suite.family == family}
        rows = [[name, *settling.cost_row(c), *settling.e_value_row(c)] for name, c in kept.items()]
        table(f"Settling: {family}", [*cost, "e-values: pass", "block", "Calls", "Share of those"], rows)
    chains = [[describe(s), *settling.cost_row(c)] for s, c in results.items() if s.family == settling.CHAINS]
    table(f"Settling: {settling.CHAINS}", cost, chains)
    print(f"\n{len(results)} suites, {sum(counts['runs'] for counts in results.values()):,} runs.")
    if every_cell:
        rows = [
            [describe(s), *settling.cost_row(c), share(c, "watched passes"), c["runs"]]
            for s, c in results.items()
        ]
        table("Every suite", [*cost, "watched passes", "Runs"], rows)


def report_unpaired(results: dict[Periods, Counter[str]], every_cell: bool) -> None:
    def worst(family: str, keep: Callable[[Periods], bool], name: str) -> list[object]:
        rates = [
            share(counts, name) for cell, counts in results.items() if cell.family == family and keep(cell)
        ]
        return [len(rates), max(rates, default="")]

    rows = [
        [
            family,
            *worst(family, lambda cell: not cell.drop, "block"),
            *worst(family, lambda cell: cell.drop >= cell.margin, "watched passes"),
        ]
        for family in dict.fromkeys(cell.family for cell in results if cell.family != unpaired.POWER)
    ]
    table(
        "Two samples: error rates",
        ["Samples", "Cells", "Worst false block", "Cells", "Worst false pass"],
        rows,
    )
    names = ["pass", "inconclusive", "block", *(["watched passes", "covered"] if every_cell else [])]
    shown = {c: counts for c, counts in results.items() if every_cell or c.family == unpaired.POWER}
    rows = [[describe(cell), *(share(counts, name) for name in names)] for cell, counts in shown.items()]
    table("Two samples: verdicts", ["Cell", *names], rows)
    covered = sorted(share(counts, "covered") for cell, counts in results.items() if cell.estimates_truth)
    print(f"\n{len(results)} pairs of samples, {sum(counts['runs'] for counts in results.values()):,} runs.")
    print(f"Coverage of the 95% interval: median {covered[len(covered) // 2]:.1%}, lowest {covered[0]:.1%}.")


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
    parser.add_argument("--jobs", type=int, default=1, help="processes to use; the figures are the same")
    parser.add_argument(
        "--only", choices=["traffic", "suite", "unpaired"], help="the ordinary gate, settling, or two samples"
    )
    options, missed = parser.parse_args(), []

    def run(simulation: Callable[..., Counter[str]], planned: dict) -> dict:
        runs = [runs // QUICK_SHARE if options.quick else runs for runs in planned.values()]
        with ProcessPoolExecutor(options.jobs) as pool:
            return dict(
                zip(planned, pool.map(partial(simulation, seed=options.seed), planned, runs), strict=True)
            )

    if options.only in (None, "traffic"):
        results = run(simulate, cells())
        report(results, options.cells)
        if options.plot:
            options.plot.write_text(plot(SIZES, panels(results)), encoding="utf-8")
        missed += [miss for cell, counts in results.items() for miss in misses(cell, counts)]
        promised = {cell: c for cell, c in results.items() if cell.family not in OUTSIDE_THE_PROMISES}
        missed += missed_together("all cells together", promised)
    if options.only in (None, "suite"):
        settled = run(simulate_suite, settling.suites())
        report_suites(settled, options.cells)
        for suite, counts in settled.items():
            missed += beyond(describe(suite), counts, *settling.limits(suite))
            if settling.slow_to_settle(suite, counts):
                missed.append(f"{describe(suite)}: a median of {settling.median_rounds(counts):g} rounds")
        missed += missed_together("all suites together", settled)
    if options.only in (None, "unpaired"):
        sampled = run(unpaired.simulate, unpaired.cells())
        report_unpaired(sampled, options.cells)
        for periods, counts in sampled.items():
            missed += beyond(describe(periods), counts, *unpaired.limits(periods))
        missed += missed_together("all pairs of samples together", sampled)
    print("\n" + ("\n".join(f"MISSED {miss}" for miss in missed) or "Every promise and target holds."))
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
