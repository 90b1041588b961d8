"""The figures of the calls behind a run, read without their texts."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from jurat.records import CallFigures, Figure
from jurat.scores import ScoreColumn, ScoreTable
from jurat.store.database import Store

_USER_TOTALS = ("calls", "input_tokens", "output_tokens", "cost")
_FIGURES = "calls.id, calls.run, input_tokens, output_tokens, latency_ms, cost, model_version"
_STEPS = "coalesce(json_extract(details, '$.steps'), json_array_length(details, '$.tool_calls'))"
_TAKEN: Mapping[Figure, str] = {
    "cost": "cost",
    "latency": "latency_ms",
    "tokens": "input_tokens + output_tokens",
    # A provider's reply has a finish reason, and all its calls are there.
    "steps": f"coalesce({_STEPS}, CASE WHEN finish_reason IS NOT NULL THEN 0 END)",
}


def figure_column(store: Store, run: int, table: ScoreTable, figure: Figure) -> ScoreColumn:
    """A row for each of the run's outputs. A call that stands for several repeats of a case has one."""
    query = (
        f"SELECT system, case_id, min(repeat), {_TAKEN[figure]}, calls.run FROM outputs LEFT JOIN calls "
        "ON calls.id = call WHERE outputs.run = ? GROUP BY position, system, coalesce(call, -1 - repeat)"
    )
    position, found = {name: i for i, name in enumerate(table.case_ids)}, store.db.execute(query, (run,))
    rows = [(table.systems.index(system), position[case], *rest) for system, case, *rest in found]
    system, case, repeat, value, made_in = np.array(rows, dtype=np.float64).reshape(-1, 5).T
    value = np.where(np.isfinite(value) & (value >= 0), value, np.nan)
    if figure == "steps":
        # From a system that tells its steps, a reply with none took none.
        value[np.isnan(value) & ~np.isnan(made_in) & np.isin(system, system[~np.isnan(value)])] = 0
    whose, which, when = (column.astype(np.int64) for column in (system, case, repeat))
    return ScoreColumn(table.systems, whose, which, when, value, details={"run": made_in})


def user_calls(store: Store, run: int, system: str) -> list[tuple[int, CallFigures]]:
    """For each conversation with a simulated user's model, how many calls that took, and their totals."""
    totals = ", ".join(f"json_extract(details, '$.sent.user.{name}')" for name in _USER_TOTALS)
    query = (
        f"SELECT calls.id, calls.run, {totals} FROM outputs JOIN calls ON calls.id = call "
        "WHERE outputs.run = ? AND system = ? GROUP BY call"
    )
    return [
        (calls, CallFigures(call, made_in, sent, received, None, cost, None))
        for call, made_in, calls, sent, received, cost in store.db.execute(query, (run, system))
        if calls
    ]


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
