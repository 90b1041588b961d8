"""Online Elo, in points gained since the start. Unlike everything else here, it depends on row order."""

from __future__ import annotations

import numpy as np

from jurat.stats.arguments import Floats
from jurat.stats.ranks import Results

_BATTLES_AT_ONCE = 30_000_000


def elo(results: Results, k: float, *, reverse: bool = False) -> Floats:
    ratings, order = [0.0] * results.size, slice(None, None, -1 if reverse else 1)
    for a, b, score in zip(*(c[order].tolist() for c in (results.a, results.b, results.score)), strict=True):
        change = k * (score - 1 / (1 + 10 ** ((ratings[b] - ratings[a]) / 400)))
        ratings[a] += change
        ratings[b] -= change
    return np.array(ratings)


def resampled_elo(results: Results, k: float, resamples: int, rng: np.random.Generator) -> Floats:
    """A row of ratings for each resample: prompts drawn with replacement, their battles in a random order."""
    batch = max(1, _BATTLES_AT_ONCE // len(results.a))
    counts = [min(batch, resamples - done) for done in range(0, resamples, batch)]
    return np.concatenate([_side_by_side(results, k, count, rng) for count in counts])


def _side_by_side(results: Results, k: float, count: int, rng: np.random.Generator) -> Floats:
    rows = np.arange(len(results.a), dtype=np.int32)
    unit = results.prompt if results.by_prompt else rows
    units = int(unit.max()) + 1
    orders = [
        rng.permutation(np.repeat(rows, np.bincount(rng.integers(units, size=units), minlength=units)[unit]))
        for _ in range(count)
    ]
    # A shorter resample is filled up with a system's ties against itself, which change nothing.
    steps = np.full((max(map(len, orders)), count), len(rows), dtype=np.int32)
    for column, order in enumerate(orders):
        steps[: len(order), column] = order
    all_a, all_b, scores = np.append(results.a, 0), np.append(results.b, 0), np.append(results.score, 0.5)
    ratings, offsets = np.zeros(count * results.size), np.arange(count) * results.size
    for battles in steps:
        a, b = all_a[battles] + offsets, all_b[battles] + offsets
        change = k * (scores[battles] - 1 / (1 + 10 ** ((ratings[b] - ratings[a]) / 400)))
        ratings[a] += change
        ratings[b] -= change
    return ratings.reshape(count, results.size)
