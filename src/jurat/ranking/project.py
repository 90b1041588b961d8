"""A project's battles: its pairwise judge compares a run's stored outputs, through the cache."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from jurat.documents import document
from jurat.errors import InputError, JuratError, unknown
from jurat.evaluation.stored import judges_of
from jurat.evaluation.system_refs import latest_run
from jurat.gate.evidence.judges import MAX_FLIP_RATE
from jurat.metrics.base import Metric, Subject
from jurat.project.file import Project
from jurat.project.provenance import Provenance
from jurat.ranking.analysis import rank
from jurat.ranking.results import Ranking, RankSettings
from jurat.records import Case, MetricInfo, MissingCause, Output, Score, digest
from jurat.running.rescore import Progress, score_subjects
from jurat.scores import ScoreTable
from jurat.store.database import Store
from jurat.store.rows import RunRecord
from jurat.store.runs import unfinished_since


def rank_project(
    project: Project, name: str | None, number: int | None, settings: RankSettings, progress: Progress | None
) -> Ranking:
    """Every two systems of run `number` meet on every case, before the judge of the metric `name`."""
    metric = _pairwise_metric(project, name)
    with Store.open(project.store_path, create=False) as store:
        run = latest_run(store) if number is None else store.run(number)
        if len(run.systems) < 2:
            raise InputError(
                f"Run {run.number} has one system. Add another under `systems`, then `jurat run`."
            )
        cases, outputs = _judged(metric, store.cases(run), store.outputs(run))
        if not cases:
            raise InputError(f"The metric {metric.info.name!r} applies to no case of run {run.number}.")
        subjects, unplayed = _matches(metric, cases, outputs)
        jobs = ((metric, subject) for subject in subjects)
        judged = score_subjects(store, jobs, concurrency=project.concurrency, progress=progress)
        scores = [each.scores[0] for each in judged]
        if all(score.value is None for score in scores):
            cause = scores[0].reason if scores else "no two systems have an output for the same case"
            raise JuratError(
                f"None of the {len(scores) + len(unplayed):,} battles has a result. The first: {cause}"
            )
        versions = {reply.model_version for each in judged for reply in each.replies if reply.model_version}
        source = {
            "cases": digest(sorted(case.digest for case in cases.values())),
            "outputs": digest(sorted(store.output_digests(run))),
            "judge": metric.info.signature,
            "judge_versions": sorted(versions),
        }
        warnings = [
            *(unfinished_since(store, run) if number is None else ()),
            *_about_judge(store, project, run, metric),
            *_about_verdicts(subjects, scores),
            *_about_outputs(project, run, outputs),
        ]
        table = _table(cases, metric.info, [*scores, *unplayed], sorted(run.systems))
        ranking = replace(
            rank(table, metric.info.name, settings, source, warnings),
            run=run.number,
            source=Provenance.of_project(project.path, [metric], run=run.number),
        )
        store.save_result("ranking", metric.info.name, document(ranking))
    return ranking


def _pairwise_metric(project: Project, name: str | None) -> Metric:
    pairwise = {key: metric for key, metric in project.metrics.items() if metric.info.kind == "pairwise"}
    if not pairwise:
        raise project.error(
            "ranking needs a pairwise metric. Add one with `type: pairwise`, or rank a battle table with "
            "--from FILE. `jurat compare A B` compares two systems on the metrics that you have.",
            "metrics",
        )
    if name is None and len(pairwise) > 1:
        raise InputError(f"There are several pairwise metrics. Choose with --metric: {', '.join(pairwise)}.")
    if name is not None and name not in pairwise:
        raise InputError(unknown("pairwise metric", name, pairwise))
    return pairwise[name or next(iter(pairwise))]


def _judged(
    metric: Metric, cases: Sequence[Case], outputs: Iterable[Output]
) -> tuple[dict[str, Case], list[Output]]:
    """The cases that the metric applies to, if only with some output's passages, and their outputs."""
    by_id = {case.id: case for case in cases}
    own = [output for output in outputs if output.case_id in by_id]
    scored = {o.case_id for o in own if o.reply and metric.scores(by_id[o.case_id], o.reply)}
    judged = {case.id: case for case in cases if case.id in scored or metric.applies(case)}
    return judged, [output for output in own if output.case_id in judged]


def _matches(
    metric: Metric, cases: Mapping[str, Case], outputs: Sequence[Output]
) -> tuple[list[Subject], list[Score]]:
    """The battles for the judge, and a missing score for each battle in which a side has no output."""
    subjects, unplayed = [], []
    for one, other in _pairs(outputs):
        case = cases[one.case_id]
        if one.reply and other.reply:
            if not (metric.scores(case, one.reply) or metric.scores(case, other.reply)):
                continue
            subjects.append(Subject(case, one.reply, one.system, one.repeat, other.system, other.reply))
        else:
            missing = Score(one.case_id, one.system, metric.info.name, None, missing=MissingCause.NO_OUTPUT)
            unplayed.append(replace(missing, repeat=one.repeat, opponent=other.system))
    return subjects, unplayed


def _pairs(outputs: Sequence[Output]) -> Iterator[tuple[Output, Output]]:
    """On each case, two systems' repeats are paired in order. The system with fewer uses its own again."""
    by_case: dict[str, dict[str, list[Output]]] = {}
    for output in sorted(outputs, key=lambda o: (o.case_id, o.system, o.repeat)):
        by_case.setdefault(output.case_id, {}).setdefault(output.system, []).append(output)
    for systems in by_case.values():
        for ones, others in combinations(systems.values(), 2):
            for i in range(max(len(ones), len(others))):
                yield ones[i % len(ones)], others[i % len(others)]


def _table(
    cases: Mapping[str, Case], info: MetricInfo, scores: Sequence[Score], systems: Sequence[str]
) -> ScoreTable:
    table = ScoreTable.of(cases.values(), [info], scores, systems=systems)
    # A seed's resamples depend on how the prompts are numbered: lone cases by id, then groups by name.
    prompts = [f"group {cases[i].group}" if cases[i].group else f"case {i}" for i in table.case_ids]
    ranked = {name for score in scores if score.value is not None for name in cases[score.case_id].slices}
    slices = {name: table.slices[name] for name in sorted(ranked)}
    return replace(table, groups=np.unique(prompts, return_inverse=True)[1], slices=slices)


def _about_judge(store: Store, project: Project, run: RunRecord, metric: Metric) -> Iterator[str]:
    yield from metric.warnings
    name = metric.info.name
    metrics = [each.info for each in project.metrics.values()]
    status = judges_of(store, replace(run, metrics=metrics, calibration=project.config.calibration))[name]
    if status.trust == "untrusted":
        yield f'The judge of "{name}" is untrusted: it disagrees with the labels. Do not act on this order.'
    elif status.trust != "trusted":
        yield f'Nothing shows yet that the judge of "{name}" agrees with people. See `jurat calibrate`.'
    yield from filter(None, (status.warning, status.audit))
    related = [system for system, config in project.systems.items() if config.family in metric.families]
    if 0 < len(related) < len(run.systems):
        yield f"The judge is of one model family with {', '.join(related)}, and may rank its own too high."


def _about_outputs(project: Project, run: RunRecord, outputs: Sequence[Output]) -> Iterator[str]:
    for system, lacking in sorted(Counter(output.system for output in outputs if not output.reply).items()):
        yield f"{system} lacks {lacking:,} of its outputs. Those battles are not counted as its losses."
    if absent := [name for name in project.systems if name not in run.systems]:
        yield f"Run {run.number} has no outputs of {', '.join(absent)}. `jurat run` makes them."


def _about_verdicts(subjects: Sequence[Subject], scores: Sequence[Score]) -> Iterator[str]:
    if first := next((score for score in scores if score.value is None), None):
        yield f"The first battle with no result, on {first.case_id!r}: {first.missing}: {first.reason:.300}"
    # Position bias. Identical outputs are left out: they tie without a call, and would hide it.
    flips = [
        bool((score.details or {}).get("inconsistent"))
        for subject, score in zip(subjects, scores, strict=True)
        if score.value is not None
        and subject.opponent_reply
        and subject.opponent_reply.digest != subject.reply.digest
    ]
    if sum(flips) > MAX_FLIP_RATE * len(flips):
        yield (
            f"The judge's verdict changed with the order of the outputs in {sum(flips) / len(flips):.0%} of "
            "the battles between different outputs. Those count as ties. `jurat audit` looks into it."
        )
