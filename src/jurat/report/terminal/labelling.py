"""What `jurat label` says before and after the labelling."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from jurat.console.printing import Screen, err, out
from jurat.gate.results import Evaluation
from jurat.labels.batch import LabelProgress, RaterProgress
from jurat.report.terminal.verdict import print_evaluation
from jurat.text import command, count, listing


def print_page(progress: LabelProgress, address: str) -> None:
    """On standard error, so that `--json` stays one document."""
    _print_draw(err, progress)
    err.line()
    err.console.print(f"  Open {address}", soft_wrap=True)
    err.line("Each label is saved at once. Ctrl-C stops, and the same command resumes.")
    err.line()


def print_sheet(
    progress: LabelProgress, path: Path, rows: int, flags: Sequence[object], config: Path
) -> None:
    _print_draw(out, progress)
    out.line(f"Wrote {count(rows, 'row')} to {path}. Fill in the label column from the top down.")
    out.next_steps(command("label", "--from", path, *flags, *_project(config)))


def print_kept(labels_file: str, run_file: str = "", unpinned: Sequence[str] = ()) -> None:
    """Which files to commit, and which texts they hold. On standard error, like `print_page`."""
    if not labels_file:
        remedy = "For CI and other clones, add `labels: labels.jsonl` to the project."
        err.field("Note", f"Labels are kept only in this machine's store. {remedy}", width=9)
        return
    lines = [
        f"{labels_file}, with .gitattributes: labels, names and notes, and each labelled case and output."
    ]
    if run_file:
        lines.append(f"{run_file}: all the run's cases, outputs and judge's replies, for CI to decide on.")
    err.field("Commit", *lines, width=9)
    if unpinned:
        err.field(
            "Note",
            f"If {listing(unpinned)} gives other outputs each time, no later run will have the labelled "
            "ones. Add --pin to commit them.",
            width=9,
        )


def print_progress(
    progress: LabelProgress, evaluation: Evaluation | None, flags: Sequence[object], config: Path
) -> None:
    """`flags` are those that the next commands must repeat, beside the ones that find this draw."""
    skipped = f", {progress.skipped:,} skipped" if progress.skipped else ""
    left = f", {progress.left:,} to go" if progress.left else ""
    out.line(
        f'"{progress.metric}": {progress.labelled:,} of {progress.items:,} labelled{skipped}{left}.', indent=0
    )
    for name, rater in progress.raters.items():
        out.line(_rater(name, rater))

    which = ["--split"] if progress.hand_picked else ["--system", progress.system] if progress.system else []
    again = ["label", "--run", progress.run, "--metric", progress.metric, *which, *flags, *_project(config)]
    steps = [command(*again)] if progress.left else []
    if progress.disputed:
        out.line(
            f"The raters disagree on {count(progress.disputed, 'item')}. An even split counts as a skip."
        )
        steps.append(command(*again, "--settle"))
    corrects = evaluation and _corrects(progress, evaluation)
    if evaluation and not corrects:
        steps.append(command("calibrate", "--metric", progress.metric, *_project(config)))
    out.next_steps(*steps)
    if evaluation and corrects:
        out.line()
        print_evaluation(evaluation, config=config)


def _corrects(progress: LabelProgress, evaluation: Evaluation) -> bool:
    """Whether this draw is the one behind the run's corrected figures."""
    if progress.system is None:
        return not progress.hand_picked and progress.metric in evaluation.metrics
    summary = evaluation.systems[progress.system].metrics.get(progress.metric)
    return bool(summary and summary.corrected)


def _project(config: Path) -> list[object]:
    return [] if config == Path("jurat.yaml") else ["--config", config]


def _print_draw(screen: Screen, progress: LabelProgress) -> None:
    what = f'{count(progress.items, "item")} to label for "{progress.metric}" in run {progress.run}'
    if progress.hand_picked:
        screen.line(f"{what}. They split the panel, so they serve to tune it and correct nothing.", indent=0)
    else:
        same = f", and {progress.identical:,} whose output did not change" if progress.identical else ""
        screen.line(f"{what}: a random draw of {count(progress.cases, 'case')}{same}.", indent=0)
    if progress.labelled:
        screen.line(f"Already labelled: {progress.labelled:,}.")


def _rater(name: str, rater: RaterProgress) -> str:
    given = f"{name}: {count(rater.labelled, 'label')}" + (", model-labelled" if rater.by_model else "")
    drift = f"; the same label on {rater.consistent} of {rater.rechecked} shown twice"
    return given + drift if rater.rechecked else given
