"""Ranking the systems of a battle table."""

from __future__ import annotations

import numpy as np

from jurat.analysis.ranking import Tournament, rank
from jurat.analysis.ranking_results import Ranking, RankSettings
from jurat.errors import InputError
from jurat.formats.battles import read_battles
from jurat.formats.source import Source
from jurat.stats.ranks import Results


def rank_table(source: Source, score: str | None, settings: RankSettings) -> Ranking:
    battles = read_battles(source, score)
    [(name, verdicts)] = battles.verdicts.items()
    against_itself = battles.a == battles.b
    if against_itself.all():
        raise InputError(
            f"{source.path}: every row sets a system against itself. Check the two system columns."
        )
    kept = verdicts.scored & ~against_itself
    prompt = np.arange(len(kept)) if battles.groups is None else battles.groups
    results = Results(
        len(battles.systems),
        battles.a[kept],
        battles.b[kept],
        (verdicts.value[kept] + 1) / 2,
        np.unique(prompt[kept], return_inverse=True)[1],
    )
    row, mirrored = np.cumsum(kept) - 1, int(against_itself.sum())
    tournament = Tournament(
        battles.systems,
        results,
        source={"battles": battles.digest},
        slices={name: row[rows[kept[rows]]] for name, rows in battles.slices.items()},
        missing=int((~verdicts.scored & ~against_itself).sum()),
        warnings=[f"Left out for setting a system against itself: {mirrored:,} of the rows."]
        if mirrored
        else [],
        metric=name,
    )
    return rank(tournament, settings)
