"""`jurat run`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from jurat.cli import options
from jurat.cli.verdict_output import VerdictOutput

if TYPE_CHECKING:
    from jurat.analysis.results import Evaluation
    from jurat.project import Project
    from jurat.workflows.run import RunOptions


def command(
    config: Annotated[Path, Argument(help="The project file.")] = options.DEFAULT_CONFIG,
    no_cache: Annotated[
        bool, Option("--no-cache", help="Start a new run that reads no cached reply.")
    ] = False,
    strict: options.Strict = False,
    stop_early: Annotated[
        bool, Option("--stop-early", help="Stop calling models once the verdict is settled.")
    ] = False,
    max_cost: Annotated[
        float | None, Option(metavar="DOLLARS", help="Stop at this spend, ready to resume.")
    ] = None,
    ray: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Send local models and your Python code to this Ray cluster."),
    ] = None,
    json: options.Json = False,
    html: options.Html = None,
    markdown: options.Markdown = None,
    junit: options.Junit = None,
) -> None:
    """Run the systems on the cases, score the outputs and, with a gate, decide."""
    from jurat.project import load_project
    from jurat.store.database import Store
    from jurat.workflows.history import findings_of
    from jurat.workflows.run import RunOptions

    output = VerdictOutput(json, html, markdown, junit, strict, config)
    project = load_project(config)
    evaluation = run_with_progress(project, RunOptions(no_cache, stop_early, max_cost, ray))
    with Store.open(project.store_path) as store:
        output.finish(evaluation, lambda: findings_of(store, evaluation))


def run_with_progress(project: Project, how: RunOptions) -> Evaluation:
    from dataclasses import replace

    from jurat.report.console import err, warn
    from jurat.report.progress import progress_bar
    from jurat.running.blocking import wait_for
    from jurat.workflows.run import run_project

    try:
        with progress_bar() as progress:
            return wait_for(
                run_project(
                    project,
                    replace(
                        how, progress=progress, notify=lambda message: err.line(message, indent=0), warn=warn
                    ),
                )
            )
    except KeyboardInterrupt:
        err.line("Interrupted. Every reply so far is saved, and `jurat run` goes on from here.", indent=0)
        raise Exit(130) from None
