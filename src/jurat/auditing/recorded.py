"""Auditing a judge from verdicts that were recorded elsewhere. No call is made and nothing is stored."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice
from statistics import fmean

import numpy as np

from jurat.auditing import probes
from jurat.auditing.material import SIDES, AuditSubject
from jurat.auditing.results import AuditReport, JudgeAudit, Probe
from jurat.errors import InputError
from jurat.formats.scores.battles import read_battle_table
from jurat.formats.scores.reading import read_scores
from jurat.formats.source import Source
from jurat.records import Signature, digest
from jurat.scores import ScoreColumn, ScoreTable

_ONE_ORDER = (
    "Verdicts in one order alone cannot be audited. To have the judge asked in both, make it a `pairwise` "
    "metric of a project, and give the outputs to `jurat audit --pairs FILE`."
)


def audit_battles(source: Source, pairs: Sequence[AuditSubject], wanted: Collection[str]) -> AuditReport:
    """Position, from verdicts in both orders; stability, where they repeat; length, with labelled `pairs`."""
    table, names = _read_calls(source)
    by_id = {pair.case.id: pair for pair in pairs}
    if twice := [pair.case.id for pair in pairs if by_id[pair.case.id] != pair]:
        raise InputError(f"--pairs: two different pairs have the id {twice[0]!r}. Give each its own.")
    if pairs and by_id.keys().isdisjoint(table.case_ids):
        raise InputError(f"{source.name}: no id here is among those of --pairs.")

    audits, content = {}, []
    for metric in table.metrics:
        calls = probes.calls_by_case(table, metric).values()
        content.append(list(zip(names, calls, strict=True)))
        found: dict[str, Probe | str] = {}
        if "position" in wanted:
            found["position"] = probes.position(table, metric)
        if "stability" in wanted and any(len(repeats) > 1 for repeats in calls):
            found["stability"] = probes.stability(table, metric)
        over_labels = probes.length_over_labels(table, metric, by_id)
        if over_labels.n and "length" in wanted:
            found["length"] = over_labels
        elif not over_labels.n and (pairs or "length" in wanted):
            found["length"] = "It needs the outputs and people's verdicts: --pairs FILE --human COL."
        audits[metric] = JudgeAudit.of(metric, "pairwise", found, f"{len(names):,} recorded pairs.")
    labels = sorted(((pair.case.id, pair.label, *pair.digests[1:]) for pair in pairs), key=str)
    return AuditReport(audits, Signature.of(verdicts=digest(content), pairs=digest(labels)))


def _read_calls(source: Source) -> tuple[ScoreTable, list[tuple[str, str, str]]]:
    """The file's calls as a table with a case for each pair, and each pair's id and two systems.

    Whichever way round a row lists a pair, the system that sorts first becomes side `a`.
    """
    battles = read_battle_table(source, orders=True).table
    if "id" not in source.header(("id",)):
        raise InputError(
            f"{source.name}: the two orders of a pair are matched by the column id, which is absent. If "
            f"each pair was judged twice, name what the two rows share with --column id=COL. {_ONE_ORDER}"
        )
    rows = next(iter(battles.scores.values()))
    assert rows.opponent is not None
    exchanged = rows.system > rows.opponent
    swapped = exchanged if rows.swapped is None else rows.swapped != exchanged
    pair_of_row = [
        (battles.case_ids[case], battles.systems[min(a, b)], battles.systems[max(a, b)])
        for case, a, b in zip(rows.case.tolist(), rows.system.tolist(), rows.opponent.tolist(), strict=True)
    ]
    _check_orders(source, pair_of_row, rows.repeat.tolist(), swapped.tolist())

    position = {pair: i for i, pair in enumerate(sorted(set(pair_of_row)))}
    case = np.array([position[pair] for pair in pair_of_row])
    groups = np.arange(len(position))
    if battles.groups is not None:
        groups[case] = battles.groups[rows.case]
    a = np.zeros_like(case)
    calls = replace(rows, systems=SIDES, system=a, opponent=a + 1, case=case, swapped=swapped)
    votes = {
        metric: {"": replace(calls, value=np.where(exchanged, -column.value, column.value))}
        for metric, column in battles.scores.items()
    }
    ids = [case_id for case_id, _, _ in position]
    return ScoreTable(ids, SIDES, battles.metrics, {}, groups=groups, votes=votes), list(position)


def _check_orders(
    source: Source, pairs: Sequence[tuple[str, str, str]], repeats: Sequence[int], swapped: Sequence[bool]
) -> None:
    """No call may be in the file twice, and some pair must have been judged in both orders."""
    row_of: dict[tuple[tuple[str, str, str], int, bool], int] = {}
    for i, call in enumerate(zip(pairs, repeats, swapped, strict=True)):
        if (earlier := row_of.setdefault(call, i)) != i:
            first, second = (next(islice(source.rows(("id", "order")), row, None)) for row in (earlier, i))
            raise second.error(
                f"the pair {pairs[i][0]!r} was already judged in this order, at {first.place}. "
                "Keep one judge's rows with --where COL=VALUE, or number repeated calls in a `repeat` column."
            )
    if not any((pair, repeat, not order) in row_of for pair, repeat, order in row_of):
        raise InputError(
            f"{source.name}: no pair was judged in both orders. An id needs one row with ab and one with ba. "
            + _ONE_ORDER
        )


def audit_scores(source: Source, own_systems: Sequence[str]) -> AuditReport:
    """Self-preference, from a table of a judge's scores and labels."""
    if not source.header():
        raise InputError(f"{source.name}: there are no rows.")
    if not (source.options.human and own_systems):
        raise InputError(
            f"{source.name}: to audit position, the table needs the columns id and order. "
            "To audit self-preference in a score table, give --human COL, and --own SYSTEM for each system "
            "of the judge's family."
        )
    file = read_scores(source)
    own = {file.system(name) for name in own_systems}
    if own >= set(file.table.systems):
        raise InputError("--own names every system. Self-preference needs one of another family too.")
    # A file has one set of labels, and every column of scores is measured against it.
    labels = next(iter(file.table.labels.values()))
    table = replace(
        file.table,
        scores={metric: _mean_over_repeats(column) for metric, column in file.table.scores.items()},
        labels=dict.fromkeys(file.table.metrics, replace(labels, settled=_mean_over_repeats(labels.settled))),
    )
    audits, reference = {}, "a model's labels" if labels.by_model else "the labels"
    for metric, info in table.metrics.items():
        probe = probes.self_preference(table, metric, own, reference)
        material = f"{probe.n:,} labelled cases."
        audits[metric] = JudgeAudit.of(metric, info.kind, {"self_preference": probe}, material)
    return AuditReport(audits, Signature.of(scores=file.digest, own=sorted(own)), file.warnings)


def _mean_over_repeats(column: ScoreColumn) -> ScoreColumn:
    """A row for each system and case that has a score."""
    scored, values = column.take(column.scored), defaultdict(list)
    outputs = zip(scored.system.tolist(), scored.case.tolist(), strict=True)
    for output, value in zip(outputs, scored.value.tolist(), strict=True):
        values[output].append(value)
    system, case = np.array(list(values), dtype=np.int64).reshape(-1, 2).T
    means = np.array([fmean(repeats) for repeats in values.values()])
    return ScoreColumn(column.systems, system, case, np.zeros_like(case), means)
