"""The entry point of a ranking: it checks the options, and loads the battles from a file or a project."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from jurat.errors import InputError
from jurat.formats.scores.battles import read_battle_table
from jurat.formats.source import Source
from jurat.formats.table_options import TableOptions
from jurat.project.provenance import Provenance
from jurat.ranking.analysis import rank
from jurat.ranking.results import Ranking, RankSettings, RatingMethod

if TYPE_CHECKING:
    from jurat.running.rescore import Progress


def run_ranking(
    table: TableOptions,
    config: Path,
    *,
    metric: str | None = None,
    run: int | None = None,
    method: RatingMethod = "bradley-terry",
    k: float | None = None,
    start: float = 1500,
    resamples: int = 1000,
    seed: int | None = None,
    progress: Progress | None = None,
) -> Ranking:
    """Rank the systems of `table` or, where it names none, those of the project file `config`."""
    if k is not None and method != "elo":
        raise InputError("--k is Elo's step. Add --method elo.")
    _refuse_what_battles_lack(table)
    table.check_unused()
    if table and (metric or run is not None):
        raise InputError(
            "--metric and --run belong to a project. With --from, name the winners with --score."
        )
    # 1500 and 1500.0 would give different signatures.
    step = RankSettings.k if k is None else float(k)
    settings = RankSettings(method, float(start), step, resamples, seed or 0)
    if table:
        return _rank_file(table, settings)

    from jurat.project.file import load_project
    from jurat.ranking.project import rank_project

    project = load_project(config)
    settings = replace(settings, seed=project.seed) if seed is None else settings
    return rank_project(project, metric, run, settings, progress)


def _refuse_what_battles_lack(options: TableOptions) -> None:
    if options.human or options.model_labels:
        raise InputError(
            f"{'--human' if options.human else '--model-labels'} does not apply to a ranking, which reads "
            "one column of winners. To rank by a column of labels, name it with --score."
        )
    if options.grading_flag:
        raise InputError(
            f"{options.grading_flag} does not apply to a ranking: a battle "
            "has a winner and no grade. Leave it out."
        )


def _rank_file(options: TableOptions, settings: RankSettings) -> Ranking:
    file = read_battle_table(Source(replace(options, score=options.score[-1:])))
    [(metric, verdicts)] = file.table.scores.items()
    if (verdicts.system == verdicts.opponent).all():
        raise InputError(
            f"{options.name}: every row sets a system against itself. Check the two system columns."
        )
    warnings = list(file.warnings)
    if len(set(options.score)) > 1:
        warnings.append(f"A ranking reads one column of winners, so only the last --score counts: {metric}.")
    ranking = rank(file.table, metric, settings, {"battles": file.digest}, warnings)
    return replace(ranking, source=Provenance.of_table(options, [metric]))
