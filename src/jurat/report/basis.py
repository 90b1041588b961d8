"""What a verdict rests on, and how far its judges can be trusted."""

from __future__ import annotations

from jurat.analysis.results import Comparison, Evaluation, JudgeStatus
from jurat.report.rows import metric_names, parent
from jurat.report.wording import count, listing, number, percent


def basis(evaluation: Evaluation) -> list[str]:
    """A line for each kind of evidence, the judges first. Metrics are named where they differ."""
    names = metric_names(evaluation)
    said = {name: _basis(evaluation, name, parent(name, names)) for name in names}
    groups: dict[str, list[str]] = {}
    for name in sorted(names, key=lambda name: name not in evaluation.judges):
        if not (
            (rubric := parent(name, names)) and (said[rubric] == said[name] or rubric in evaluation.judges)
        ):
            groups.setdefault(said[name], []).append(name)
    if len(groups) == 1:
        return [sentence[0].upper() + sentence[1:] for sentence in groups]
    return [f"{listing(metrics)}: {sentence}" for sentence, metrics in groups.items()]


def _basis(evaluation: Evaluation, name: str, rubric: str | None) -> str:
    comparison = evaluation.metrics.get(name)
    status = evaluation.judges.get(name) or evaluation.judges.get(rubric or "")
    kind = comparison.basis if comparison else "judge" if status else "checks" if evaluation.run else "scores"
    if kind == "checks":
        return "checks in code, with no judge."
    if kind == "scores" and status is None:
        return "the scores as they were given. If a judge gave them, nobody has checked that judge here."
    evidence = _evidence(comparison)
    labelled = kind.endswith("_labels")
    return " ".join(
        filter(None, [evidence, trust(status or JudgeStatus(), labelled), status and status.audit])
    )


def _evidence(comparison: Comparison | None) -> str:
    if not comparison or not comparison.corrected:
        return "the judge's verdicts only."
    pairs = count(comparison.corrected.labels, "pair")
    if skipped := comparison.corrected.skipped:
        pairs += f" ({skipped:,} more skipped)"
    if comparison.basis == "human_labels":
        return f"the judge's verdicts, corrected by people's labels on {pairs}."
    if comparison.basis == "model_labels":
        return f"the judge's verdicts, corrected by labels on {pairs}, model-labelled and not by people."
    if comparison.corrected.verdict is None:
        return f"the judge's verdicts only; labels on {pairs} are too few to decide."
    return f"the judge's verdicts; labels on {pairs} do not overturn them."


def trust(status: JudgeStatus, labelled: bool = False) -> str:
    if status.stale:
        return f"The judge's calibration no longer counts: {status.stale.rstrip('.')}."
    if status.trust is None:
        return "The judge itself is not calibrated." if labelled else "Nobody has checked this judge yet."
    labels = count(status.labels, "label") + (" (model-labelled)" if status.by_model else " from people")
    figures = []
    if status.failure_recall:
        figures.append(f"it catches {percent(status.failure_recall.estimate, 0)} of failures")
    if status.kappa:
        figures.append(f"kappa is {number(status.kappa.estimate)}")
    found = f": {' and '.join(figures)}" if figures else ""
    return f"Checked against {labels}, the judge is {status.trust}{found}."
