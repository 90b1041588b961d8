"""`jurat calibrate --from`: judges and labels that stand side by side in a table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from jurat import __version__
from jurat.errors import InputError
from jurat.formats.scores.file import ScoreFile
from jurat.formats.scores.reading import read_table
from jurat.formats.source import Source
from jurat.labels.calibration.aligned import values_beside
from jurat.labels.calibration.analysis import calibrate
from jurat.labels.calibration.results import CalibrationReport, Disagreement
from jurat.project.provenance import Provenance
from jurat.records import Case, CaseRecords, Reply, Signature, digest
from jurat.settings.calibration import CalibrationConfig


def calibrate_table(
    source: Source, thresholds: CalibrationConfig, *, pass_mark: float | None, listed: bool, seed: int
) -> CalibrationReport:
    """Every label counts: nothing is held back. Only with `listed` are the disagreements listed."""
    humans = source.options.human
    if not humans:
        raise InputError("Name the column of labels with --human COL, and the judge's with --score COL.")
    if both := [name for name in source.options.score if name in humans]:
        raise InputError(f"{both[0]!r} is given as --score and as --human. A column agrees with itself.")
    file = read_table(source)
    judges = {n: replace(i, property=", ".join(humans)) for n, i in file.table.metrics.items() if i.judged}
    table = replace(file.table, metrics=judges)
    if pass_mark is not None:
        thresholds = thresholds.model_copy(update={"pass_marks": dict.fromkeys(judges, pass_mark)})

    metrics, scales, labels = {}, {}, set()
    for name, info in judges.items():
        scales[name] = (info.scale, info.lower_is_better, thresholds.pass_mark(info))
        given = [values_beside(table.scores[name], column) for column in table.labels[name].raters.values()]
        if np.isnan(given).all():
            raise InputError(f"{source.name}: no row has a label in {humans[0]!r} beside {name!r}.")
        if not table.scores[name].scored.any():
            raise InputError(f"{source.name}: the column {name!r} holds no scores.")
        found = calibrate(table, name, thresholds, seed=seed)
        shown = _with_texts(file, name, found.disagreements) if listed else ()
        metrics[name] = replace(found, disagreements=tuple(shown))
        labels.add(digest(np.nan_to_num(given, nan=np.inf).tolist()))

    warnings = list(file.warnings)
    for name in file.table.metrics:
        if name not in judges:
            warnings.append(f"{name!r} is left out: grades cannot be set against passes and fails.")
    if any(found.reweighted for found in metrics.values()):
        warnings.append(
            "Only some rows have a label. They are taken as drawn at random within each verdict of the "
            "judge, and reweighted to all rows. Labels that were picked by hand make these figures wrong."
        )
    signature = Signature.of(
        table=file.digest,
        labels=digest(sorted(labels)),
        by_model=source.options.model_labels,
        scales=scales,
        marks=thresholds.thresholds(),
        seed=seed,
        method=f"jurat {__version__}",
    )
    origin = Provenance.of_table(source.options, metrics, pass_mark=pass_mark)
    return CalibrationReport.of(metrics, signature, warnings, origin)


def _with_texts(file: ScoreFile, metric: str, listed: Sequence[Disagreement]) -> Iterator[Disagreement]:
    column = file.table.scores[metric]
    records = file.records({each.case_id for each in listed}, column.systems)
    for each in listed:
        record = records.get(each.case_id) or CaseRecords(Case(each.case_id, ""))
        where = each.system, column.repeat[each._row]
        outputs = (o.reply for o in record.outputs if o.reply and (o.system, o.repeat) == where)
        reasons = (s.reason for s in record.scores if s.metric == metric and (s.system, s.repeat) == where)
        yield each.with_texts(record.case, next(outputs, Reply("")), reason=next(reasons, ""))
