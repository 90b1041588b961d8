"""`jurat compare` on the store: two systems, runs or exported files, with no model call."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from jurat.analysis.gate_config import GateConfig
from jurat.analysis.results import Evaluation
from jurat.config_errors import checked
from jurat.documents import document
from jurat.errors import InputError
from jurat.project import Standards, read_standards
from jurat.records import ANSWERED, Case, MetricInfo, Score, digest
from jurat.store import runs
from jurat.store.database import Store
from jurat.store.journal import Journal
from jurat.store.rows import RunRecord
from jurat.workflows.evaluate import evaluate_run
from jurat.workflows.sides import Side, find_side

_CASES_PER_COMMIT = 500


def compare_stored(
    store: Store, baseline: str, candidate: str, config: Path, settings: Mapping[str, Any]
) -> Evaluation:
    """The gate is the project file's or, without one, that of the candidate's run. `settings` override it."""
    old, new = find_side(store, baseline), find_side(store, candidate)
    if (old.run.number, old.system) == (new.run.number, new.system):
        raise InputError(
            f"{baseline} and {candidate} are both {old.system} in run {old.run.number}. Name two."
        )
    standards = read_standards(config) or checked(
        Standards, {"gate": new.run.gate, "calibration": new.run.calibration}
    )
    if old.run.number == new.run.number:
        old, new = replace(old, name=old.system), replace(new, name=new.system)
    elif old.name == new.name:
        old = replace(old, name=f"{old.name}@{old.run.number}")
    stated = standards.gate.model_dump(mode="json") if standards.gate else {}
    gate = checked(GateConfig, {**stated, **settings, "baseline": old.name, "candidate": new.name})
    held = {
        "gate": gate.model_dump(mode="json"),
        "calibration": standards.calibration.model_dump(mode="json"),
    }
    if old.run.number == new.run.number and (not new.run.stop or held["gate"] == new.run.gate):
        return evaluate_run(store, replace(new.run, **held))
    for side in (old, new):
        if side.run.stop:
            raise InputError(
                f"Run {side.run.number} stopped early for its own gate, so its cases are no fair sample for "
                "another comparison. Run it again without --stop-early: the replies so far are cached."
            )
    return _across_runs(store, old, new, replace(new.run, **held))


def _across_runs(store: Store, old: Side, new: Side, settings: RunRecord) -> Evaluation:
    """Copy both sides into a run of their own, on which `show`, `label` and `report` then work."""
    cases = list(new.cases.values())
    same = {
        case.id for case in cases if old.was_asked(case) and old.cases[case.id].references == case.references
    }
    if not same:
        raise InputError(
            f"{old.name} and {new.name} share no case: the ids, or the cases behind them, differ."
        )
    olds, news = (
        {info.name: info for info in side.run.metrics if info.kind != "pairwise"} for side in (old, new)
    )
    if not olds.keys() & news.keys() - {ANSWERED}:
        raise InputError(f"{old.name} and {new.name} share no metric. {_rescore(old)}")
    shared = news | {name: info for name, info in olds.items() if name == ANSWERED}
    unlike = dict(_unlike(old, new, olds, news))
    systems = {side.name: side.run.systems[side.system] for side in (old, new)}
    record = RunRecord(
        systems,
        list(shared.values()),
        settings.gate,
        settings.calibration,
        settings.seed,
        {
            "cases": runs.cases_digest(cases),
            "systems": systems,
            "metrics": {n: i.signature for n, i in shared.items()},
        },
        warnings=list(_warnings(old, new, len(same))),
        unlike=unlike,
        origin="compare",
    )
    key = digest(
        "compare", old.run.number, old.system, new.run.number, new.system, settings.gate, list(systems)
    )
    done = runs.finished_run(store, key)
    if done and done.number == store.run().number:
        return evaluate_run(store, replace(done, calibration=settings.calibration))
    with runs.start_run(store, record, cases, key) as run:
        runs.forget_cases(store, run, runs.saved_positions(store, run))
        journal = Journal(store, run.number)
        for position, case in enumerate(cases):
            scores = [s for s in new.scores(case) if s.metric in shared and not s.opponent]
            comparable = shared.keys() - unlike.keys() if case.id in same else set()
            journal.add_case(
                position,
                old.outputs(case) + new.outputs(case),
                _old_scores(old, case, comparable, scores) + scores,
            )
            if position % _CASES_PER_COMMIT == 0:
                journal.flush()
        journal.flush()
        evaluation = evaluate_run(store, run, cases=cases)
        runs.finish_run(store, run, document(evaluation))
        return evaluation


def _unlike(
    old: Side, new: Side, olds: Mapping[str, MetricInfo], news: Mapping[str, MetricInfo]
) -> Iterator[tuple[str, str]]:
    for name, info in news.items():
        if name == ANSWERED:
            continue
        if name not in olds:
            yield name, f'{old.name} was not scored on "{name}". {_rescore(old)}'
        elif olds[name].signature != info.signature:
            rater = "judge" if info.judged else "check"
            yield (
                name,
                f'"{name}" had one {rater} for {old.name} and another for {new.name}. {_rescore(old)}',
            )


def _old_scores(old: Side, case: Case, comparable: set[str], news: Sequence[Score]) -> list[Score]:
    """The baseline's scores, with a missing one in the place of each that must not be compared."""
    lost = dict.fromkeys((s.metric, s.dimension) for s in news if s.metric not in {ANSWERED, *comparable})
    return [
        *(score for score in old.scores(case) if score.metric in comparable),
        *(
            Score(case.id, old.name, name, None, missing="not comparable", dimension=part)
            for name, part in lost
        ),
    ]


def _warnings(old: Side, new: Side, shared: int) -> Iterator[str]:
    if shared < len(new.cases):
        yield f"{len(new.cases) - shared} cases are new or changed since {old.name}, and count as missing."
    if dropped := len(old.cases.keys() - new.cases.keys()):
        yield f"{new.name} was not run on {dropped} of the cases of {old.name}. They are left out."
    for info in new.run.metrics:
        if info.kind == "pairwise":
            yield f'"{info.name}" is left out: a pairwise judge must see both outputs. {_rescore(old)}'


def _rescore(old: Side) -> str:
    return f"To score both alike, put `baseline: {old.name}` in the gate and use `jurat run`."
