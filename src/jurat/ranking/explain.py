"""A ranking in the terminal."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from jurat.console.printing import Cell, out
from jurat.ranking.results import FEW_BATTLES, MAX_CIRCLES, Ranking, RatedSystem, Standings
from jurat.text import command, count, interval, listing, number, percent, point, project_flags

MAX_GRID = 10
"""A larger head-to-head table would not fit a terminal. `--json` holds all of it."""
MAX_SLICE_COLUMNS = 6

_whole = partial(number, digits=0)


def print_ranking(ranking: Ranking, config: Path | None = None) -> None:
    """`config` is the project file, for the command that is suggested next."""
    out.line((ranking.summary, "bold"), indent=0)
    out.line()
    _print_standings(ranking)
    out.line()
    _print_head_to_head(ranking)
    if ranking.slices:
        out.line()
        _print_slices(ranking)
    out.line()
    out.field("Sparse", *_sparse(ranking), width=9)
    out.field("Circles", *_circles(ranking), width=9)
    out.field("Basis", _basis(ranking), width=9)
    if ranking.source:
        out.field("Source", ranking.source.description, width=9)
    if ranking.run is not None and ranking.too_close:
        plan = command("plan", "--metric", ranking.metric, *project_flags(config))
        out.next_steps(plan, width=9)


def _print_standings(standings: Standings) -> None:
    in_parts = standings.systems[-1].part > 1
    too_close = {lower for _, lower in standings.too_close}
    rows = [
        [
            f"{system.part}.{system.rank}" if in_parts else str(system.rank),
            system.name,
            point(system.rating, _whole),
            interval(system.rating, _whole),
            _places(system),
            *(f"{n:,}" for n in (system.wins, system.ties, system.losses)),
            "~" if system.name in too_close else "",
        ]
        for system in standings.systems
    ]
    first = "part.rank" if in_parts else "rank"
    columns = [first, "system", "rating", "95% interval", "could rank", "wins", "ties", "losses", ""]
    out.table(columns, rows, align="rwrrrrrrl")
    if too_close:
        out.line(("~ cannot be told apart from the system above it.", "dim"))


def _places(system: RatedSystem) -> str:
    best, worst = system.rank_low, system.rank_high
    return str(best) if best == worst else f"{best} to {worst}"


def _print_head_to_head(ranking: Ranking) -> None:
    names = [system.name for system in ranking.systems[:MAX_GRID]]
    cells: dict[tuple[str, str], Cell] = {(name, name): "" for name in names}
    for met in ranking.head_to_head:
        mark, style = ("*", "dim") if met.few else ("", "")
        cells[met.system, met.opponent] = mark + percent(met.win_rate, 0), style
        cells[met.opponent, met.system] = mark + percent(1 - met.win_rate, 0), style
    rows = [
        [f"{i}. {name}", *(cells.get((name, other), "-") for other in names)]
        for i, name in enumerate(names, 1)
    ]
    out.table(["win rate of", *(f"vs {i}" for i in range(1, len(names) + 1))], rows)
    shown = [met for met in ranking.head_to_head if met.system in names and met.opponent in names]
    few = f" * marks a pair with under {FEW_BATTLES} battles." * any(met.few for met in shown)
    unmet = " A dash is a pair that never met." * any("-" in row[1:] for row in rows)
    out.line((f"A tie counts as half.{few}{unmet}", "dim"))
    _print_cut(ranking)


def _print_cut(ranking: Ranking) -> None:
    if ranking.systems[MAX_GRID:]:
        cut = f"This table has the top {MAX_GRID} of {len(ranking.systems):,} systems. --json has them all."
        out.line((cut, "dim"))


def _print_slices(ranking: Ranking) -> None:
    rows = [[name, f"{standings.battles:,}", standings.summary] for name, standings in ranking.slices.items()]
    out.table(["slice", "battles", ""], rows, align="wrw")
    if len(ranking.slices) > MAX_SLICE_COLUMNS:
        out.line(("The order within each slice is in --html and --json.", "dim"))
        return
    places = [{s.name: f"{s.rank} ({_places(s)})" for s in each.systems} for each in ranking.slices.values()]
    rows = [[s.name, *(each.get(s.name, "-") for each in places)] for s in ranking.systems[:MAX_GRID]]
    out.line()
    out.table(["rank (could rank)", *ranking.slices], rows)
    _print_cut(ranking)


def _sparse(ranking: Ranking) -> Iterator[str]:
    if few := [f"{met.system} v {met.opponent}" for met in ranking.head_to_head if met.few]:
        yield f"{count(len(few), 'pair')} with under {FEW_BATTLES} battles: {listing(few, 3)}."
    if ranking.never_met:
        yield f"{count(ranking.never_met, 'pair')} never met."


def _circles(ranking: Ranking) -> Iterator[str]:
    shown = [circle for circle in ranking.circles if circle.beyond_chance] or ranking.circles[:2]
    for circle in shown:
        finding = "beyond chance, so no one order fits" if circle.beyond_chance else "could be chance"
        yield f"{' > '.join([*circle.systems, circle.systems[0]])}: {finding}."
    if shown:
        more = ranking.circles[len(shown) :] or len(shown) == MAX_CIRCLES
        yield "In a circle, each system beats the next." + " These are only the clearest." * bool(more)


def _basis(ranking: Ranking) -> str:
    settings = ranking.settings
    method = f"Online Elo with K = {settings.k:g}" if settings.method == "elo" else "Bradley–Terry"
    prompts = f" on {count(ranking.prompts, 'prompt')}" if ranking.prompts else ""
    start = f"{method}, from {count(ranking.battles, 'battle')}{prompts}"
    if ranking.run is None:
        return f"{start}, decided by the column {ranking.metric!r}."
    return f"{start} of run {ranking.run}, decided by the judge {ranking.metric!r} alone."
