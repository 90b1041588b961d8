"""The figures of the calls behind a run, read without their texts."""

from __future__ import annotations

from jurat.records import CallFigures
from jurat.store.database import Store

_FIGURES = "calls.id, calls.run, input_tokens, output_tokens, latency_ms, cost, model_version"


def system_calls(store: Store, run: int, system: str) -> list[CallFigures]:
    """A call that stands for several repeats of a case is listed once."""
    query = (
        f"SELECT {_FIGURES} FROM outputs JOIN calls ON calls.id = call WHERE outputs.run = ? AND system = ? "
        "GROUP BY position, call"
    )
    return [CallFigures(*row) for row in store.db.execute(query, (run, system))]


def judge_calls(store: Store, run: int, system: str, metric: str) -> list[CallFigures]:
    query = (
        f"SELECT {_FIGURES} FROM calls WHERE id IN "
        "(SELECT used.value FROM scores, json_each(scores.calls) AS used "
        "WHERE scores.run = ? AND system = ? AND metric = ?)"
    )
    return [CallFigures(*row) for row in store.db.execute(query, (run, system, metric))]
