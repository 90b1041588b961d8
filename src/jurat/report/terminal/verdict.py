"""The verdict in words, then the evidence, then the next step."""

from __future__ import annotations

import io
from collections.abc import Sequence
from pathlib import Path

from jurat.analysis.results import Evaluation, Summary
from jurat.report import sentences
from jurat.report.console import STYLES, Cell, Screen, out, styled, warn
from jurat.report.next_steps import next_steps
from jurat.report.rows import SUMMARY_COLUMNS, Row, comparison_rows, scored, summary_figures, uncompared
from jurat.report.wording import count, excerpt

MAX_SLICES = 8
MAX_LINES = 8
"""Of the reasons, and under each label."""


def print_evaluation(evaluation: Evaluation, *, strict: bool = False, config: Path | None = None) -> None:
    """Its warnings go to standard error first, so that the verdict is what stays on the screen."""
    warn(*evaluation.warnings)
    _write(out, evaluation, strict, config)


def evaluation_text(evaluation: Evaluation, *, strict: bool = False, config: Path | None = None) -> str:
    """The same as plain text, with the warnings at the end."""
    text = io.StringIO()
    screen = Screen(file=text)
    _write(screen, evaluation, strict, config)
    screen.field("Warning", *evaluation.warnings, width=9)
    return text.getvalue().rstrip()


def _write(screen: Screen, evaluation: Evaluation, strict: bool, config: Path | None) -> None:
    word = sentences.verdict_word(evaluation)
    first, *others = _few(sentences.reasons(evaluation))
    screen.headline(word, first)
    for reason in others:
        screen.line(reason, indent=len(word) + 2)
    if caution := sentences.caution(evaluation, strict):
        screen.line((caution, f"bold {STYLES[word]}"), indent=len(word) + 2)
    notes = sentences.footnotes(evaluation)
    if evaluation.metrics:
        screen.line()
        notes = _comparisons(screen, evaluation) | notes
    for system in uncompared(evaluation):
        screen.line()
        _summaries(screen, system, evaluation)
    screen.line()
    width = max(map(len, [*notes, "Next"])) + 2
    for label, lines in notes.items():
        screen.field(label, *(lines if label == "Basis" else _few(lines)), width=width)
    steps = next_steps(evaluation, config)
    if evaluation.run is None:
        screen.field("Next", *(f"{step.purpose}: {step.command}" for step in steps), width=width)
    else:
        screen.next_steps(*(step.command for step in steps), width=width)


def _few(lines: list[str]) -> list[str]:
    if len(lines) <= MAX_LINES:
        return lines
    return [*lines[: MAX_LINES - 1], f"And {len(lines) - MAX_LINES + 1:,} more, in --html and --json."]


def _comparisons(screen: Screen, evaluation: Evaluation) -> dict[str, list[str]]:
    """Print the table. What a narrow screen has no room for is returned, to go below it."""
    groups = comparison_rows(evaluation, MAX_SLICES)
    names = [evaluation.baseline or "", evaluation.candidate or ""]
    below: dict[str, list[str]] = {}
    if screen.console.width < 120 and max(map(len, names)) > 6:
        below["Systems"] = [f"before is {names[0]}; after is {names[1]}."]
        names = ["before", "after"]
    head = ["metric", *names, "change", "95% interval"]
    wide: list[Sequence[Cell]] = []
    narrow: list[Sequence[Cell]] = []
    for group in groups:
        for row in group.rows:
            start, outcome = [_name(row), *row.figures], styled(row.outcome)
            wide.append([*start, *row.counts, outcome, row.scored, ("; ".join(row.notes), "dim")])
            labels = row.comparison.corrected if row.corrected else None
            narrow.append([*start, f"{labels.labels if labels else row.comparison.n:,}", outcome])
        if group.more:
            wide.append([(f"  ({group.more})", "dim")])
            narrow.append(wide[-1])
    if screen.console.width >= 120:
        screen.table([*head, "broken", "fixed", "", "", ""], wide, "wrrrrrrlrw")
        return below
    screen.table([*head, "cases", ""], narrow, "wrrrrrl")
    changed = [row for group in groups for row in group.rows if _worth_a_line(row)]
    return below | ({"Cases": [_changes(row) for row in changed]} if changed else {})


def _name(row: Row) -> Cell:
    return "  " * row.depth + excerpt(row.name, 60), "" if row.depth else "bold"


def _worth_a_line(row: Row) -> bool:
    found = row.comparison
    noted = row.slice is None or row.outcome in ("block", "warn") or found.critical
    return noted and not row.corrected and bool(found.broken or found.fixed or found.lower_is_better)


def _changes(row: Row) -> str:
    where = row.metric if row.slice is None else f"{row.metric} in {row.slice}"
    return "; ".join(["{}: {} broken, {} fixed".format(where, *row.counts), *row.notes]) + "."


def _summaries(screen: Screen, system: str, evaluation: Evaluation) -> None:
    metrics = evaluation.systems[system].metrics
    graded = any(summary.kind == "graded" for summary in metrics.values())
    shown = 2 if not graded else 3 if screen.console.width < 100 else len(SUMMARY_COLUMNS)
    small = sum(len(summary.slices) for summary in metrics.values()) <= MAX_SLICES
    rows: list[Sequence[Cell]] = []
    for metric, summary in metrics.items():
        rows.append([(metric, "bold"), *summary_figures(summary)[:shown], scored(summary)])
        names = list(summary.slices) if small else _extremes(summary)
        for name in names:
            part = summary.slices[name]
            rows.append([f"  {excerpt(name, 60)}", *summary_figures(part)[:shown], scored(part)])
        if names and (hidden := len(summary.slices) - len(names)):
            rows.append([(f"  ({count(hidden, 'slice')} in between)", "dim")])
    screen.table([system, *SUMMARY_COLUMNS[:shown], ""], rows)


def _extremes(summary: Summary) -> list[str]:
    """The lowest and the highest slices, or none where all are level."""
    means = {name: part.mean.estimate for name, part in summary.slices.items() if part.mean}
    ranked = sorted(means, key=means.__getitem__) if len(set(means.values())) > 1 else []
    return ranked if len(ranked) <= MAX_SLICES else [*ranked[: MAX_SLICES - 3], *ranked[-2:]]
