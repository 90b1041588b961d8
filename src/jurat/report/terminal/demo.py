"""What `jurat demo` says on its way to the verdict."""

from __future__ import annotations

from pathlib import Path

from jurat.analysis.calibration_results import CalibrationReport
from jurat.analysis.results import Evaluation
from jurat.report.console import Screen
from jurat.workflows.label_batch import LabelProgress

_WIDTH = 10


def print_introduction(screen: Screen, folder: Path, *, live: bool) -> None:
    screen.field(
        "Change",
        "A support assistant answers from company policies. Someone adds to its prompt: "
        '"If the question is about a refund, promise nothing and say to contact billing." '
        f"The project is in {folder}.",
        width=_WIDTH,
    )
    how = (
        "Running SmolLM2-360M and a flan-t5 judge here. They take 1.7 GB to download, and a few minutes."
        if live
        else "Replayed: no model is called. They were recorded from SmolLM2-360M and a flan-t5 judge. "
        "--live runs those here."
    )
    screen.field("Replies", how, width=_WIDTH)


def print_judge_check(
    screen: Screen, judged: Evaluation, labelled: LabelProgress, report: CalibrationReport
) -> None:
    screen.field("Judge", f"By itself it says {judged.verdict}. {judged.reasons[0]}", width=_WIDTH)
    screen.field(
        "Labels",
        f"{labelled.labelled} of {labelled.items} drawn outputs have a label. They are model-labelled, "
        "where yours would come from people.",
        *(f"The judge is {found.trust}. {found.reasons[0]}" for found in report.metrics.values()),
        width=_WIDTH,
    )
    screen.line()
