"""`jurat compare --from`: the verdict on a score table or another tool's log."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from jurat import __version__
from jurat.analysis.case_changes import case_changes
from jurat.analysis.gate import evaluate
from jurat.analysis.gate_config import GateConfig
from jurat.formats.scores import ScoreFile
from jurat.records import Signature
from jurat.workflows.findings import CaseDetail, Findings

_CASES_PER_READ = 20_000


def compare_table(
    file: ScoreFile, baseline: str, candidate: str, gate: GateConfig, *, model_labels: bool = False
) -> Findings:
    systems = file.system(baseline), file.system(candidate)
    gate = gate.model_copy(update={"baseline": systems[0], "candidate": systems[1]})
    labels = {name: replace(sample, by_model=model_labels) for name, sample in file.table.labels.items()}
    table = replace(file.table, systems=list(dict.fromkeys(systems)), labels=labels)
    signature = Signature.of(
        scores=file.digest,
        gate=gate.model_dump(mode="json", exclude_defaults=True),
        model_labels=model_labels,
        method=f"jurat {__version__}",
    )
    evaluation = evaluate(table, gate, signature=signature, own_checks=False)

    def details() -> Iterator[CaseDetail]:
        changes = case_changes(table, *systems)
        for start in range(0, len(changes), _CASES_PER_READ):
            some = dict(changes[start : start + _CASES_PER_READ])
            records = file.records(some, systems)
            for case_id, change in some.items():
                found = records[case_id]
                yield CaseDetail(found.case, change, found.outputs, found.scores)

    warned = replace(evaluation, warnings=(*file.warnings, *evaluation.warnings))
    return Findings(warned, max(found.n + found.missing for found in evaluation.metrics.values()), details)
