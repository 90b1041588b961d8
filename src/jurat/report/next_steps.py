"""What to do about a verdict, as commands that can be pasted."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from jurat.gate.results import Evaluation, all_summaries
from jurat.report.increases import MAX_INCREASE
from jurat.report.tables import shown_rows
from jurat.text import command, project_flags


@dataclass(frozen=True)
class NextStep:
    purpose: str
    command: str


def next_steps(
    evaluation: Evaluation, config: Path | None = None, *, in_report: bool = False
) -> list[NextStep]:
    """`in_report` leaves out the steps that lead to the HTML report."""
    if evaluation.run is None:
        return [] if in_report else list(_table_steps(evaluation))
    steps = list(
        _project_steps(evaluation.anchor if evaluation.anchor and evaluation._anchor_decides else evaluation)
    )
    if evaluation._absent_baseline:
        steps.insert(0, ("Make this run the baseline", ["accept"]))
    if not in_report:
        steps.append(("Write the full report", ["report", "--run", evaluation.run, "--html", "report.html"]))
    found = [NextStep(purpose, command(*words, *project_flags(config))) for purpose, words in steps]
    if not evaluation._can_settle:
        return found
    settle = command("run", *project_flags(config)[1:], "--settle")
    return [NextStep("Repeat these cases until it is settled for them", settle), *found]


def _project_steps(evaluation: Evaluation) -> Iterator[tuple[str, list[object]]]:
    run = ["--run", evaluation.run]
    rows = [row for row in shown_rows(evaluation) if row.comparison.broken]
    unmet = [rule for rule in evaluation.rules if rule.verdict == "block"]
    ruled = [(rule.metric, rule.slice) for rule in unmet if rule.rule != MAX_INCREASE]
    blocked = [row for row in rows if row.outcome == "block"]
    if blocked:
        where = [] if blocked[0].slice is None else ["--slice", blocked[0].slice]
        yield "Read the cases that broke", ["show", *run, "--broken", "--metric", blocked[0].metric, *where]
    elif ruled:
        metric, name = ruled[0]
        where = [] if name is None else ["--slice", name]
        yield "Read the cases that failed", ["show", *run, "--metric", metric, *where]
    elif unmet:
        yield "Read what the two systems did on each case", ["show", *run]
    elif rows:
        yield "Read the cases that broke", ["show", *run, "--broken"]
    elif not evaluation.metrics:
        yield from _steps_without_a_pair(evaluation)
    if any(summary.missing for _, _, summary in all_summaries(evaluation)):
        yield "See why scores are missing", ["show", *run, "--missing"]
    if evaluation.removed_cases:
        yield "Read the cases that were removed or edited", ["show", *run, "--removed"]
    doubted = [row.metric for row in blocked] + list(evaluation.judges)
    for metric in filter(evaluation.judges.__contains__, doubted):
        status, comparison = evaluation.judges[metric], evaluation.metrics.get(metric)
        corrected = comparison and comparison.corrected
        if corrected and corrected.labels_needed:
            more = ["--more", corrected.labels_needed]
            yield "Label more outputs, to settle it", ["label", *run, "--metric", metric, *more]
        elif status.lost_labels and not corrected:
            yield "Label these outputs too", ["label", *run, "--metric", metric]
        elif status.stale or (corrected and status.trust is None):
            yield "Measure the judge against the labels", ["calibrate", "--metric", metric]
        elif status.trust == "untrusted":
            yield "Read where the judge goes wrong", ["calibrate", "--metric", metric, "--disagreements"]
        elif status.failed_audit and not corrected:
            yield "Decide by labels, as the judge failed its audit", ["label", *run, "--metric", metric]
        elif corrected and status.trust != "trusted":
            yield "See what the judge needs to be trusted", ["calibrate", "--metric", metric]
        elif status.trust != "trusted":
            yield "Check the judge with labels of your own", ["label", *run, "--metric", metric]
        else:
            continue
        break


def _steps_without_a_pair(evaluation: Evaluation) -> Iterator[tuple[str, list[object]]]:
    rates = (found.mean for _, _, found in all_summaries(evaluation) if found.kind == "pass_fail")
    if any(rate and rate.estimate < 1 for rate in rates):
        yield "Read the cases that failed", ["show", "--run", evaluation.run, "--failed"]
    if len(evaluation.systems) > 1:
        pair = [f"{name}@{evaluation.run}" for name in evaluation.systems][:2]
        if not any(name.startswith("-") for name in pair):
            yield "Decide between two systems", ["compare", *pair]


def _table_steps(evaluation: Evaluation) -> Iterator[NextStep]:
    """With no project there is no stored run to look into, only flags to add to the same command."""
    if evaluation._can_settle:
        yield NextStep("Decide for these cases, from their repeats", "add --settle")
    yield NextStep("Read the cases side by side", "add --html report.html")
    if any(
        found.basis in ("scores", "judge") and not found.corrected for found in evaluation.metrics.values()
    ):
        yield NextStep("Correct a judge with a column of people's labels", "add --human COLUMN")
