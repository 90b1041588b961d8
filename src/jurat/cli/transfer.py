"""`jurat import` and `jurat export`"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jurat.cli import options


def import_(
    files: Annotated[
        list[Path],
        Argument(metavar="FILES...", help="From promptfoo, Inspect, OpenAI Batch or Label Studio."),
    ],
    out: Annotated[
        Path, Option("--out", "-o", metavar="FILE", help="The table to write: .jsonl, .csv, .tsv or .xlsx.")
    ] = Path("scores.jsonl"),
    cases: Annotated[
        Path | None, Option("--cases", metavar="FILE", help="Also write the cases, for a project.")
    ] = None,
    system: Annotated[
        list[str] | None, Option("--system", metavar="NAME", help="The system's name. Once for each file.")
    ] = None,
    requests: Annotated[
        list[Path] | None,
        Option("--requests", metavar="FILE", help="An OpenAI batch's request file. Once for each file."),
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace files that exist.")] = False,
    encoding: options.Encoding = "utf-8",
    json: options.Json = False,
) -> None:
    """Turn other tools' results into one table of outputs and scores."""
    from jurat.console.printing import print_json, warn
    from jurat.transfer.explain import print_import
    from jurat.transfer.importing import import_results

    result = import_results(
        files, out, cases=cases, systems=system or (), requests=requests or (), encoding=encoding, force=force
    )
    warn(*result.warnings)
    if json:
        print_json(result)
    else:
        print_import(result)


def export(
    file: Annotated[
        Path, Argument(help="The file to write: .csv, .tsv, .jsonl or .xlsx. A baseline is .jsonl.")
    ],
    baseline: Annotated[
        str | None, Option(metavar="SYSTEM", help="Write this system as a baseline that CI can gate against.")
    ] = None,
    run: options.Run = None,
    config: options.Config = options.DEFAULT_CONFIG,
) -> None:
    """Write a run's scores as a table, or one of its systems as a baseline."""
    from jurat.console.printing import out, warn
    from jurat.evaluation.system_refs import find_system
    from jurat.store.database import Store, store_beside
    from jurat.store.runs import unfinished_since
    from jurat.text import count
    from jurat.transfer.export import export_baseline, export_scores, too_few_repeats

    with Store.open(store_beside(config), create=False) as store:
        if baseline is None:
            found = store.run(run)
            if run is None:
                warn(*unfinished_since(store, found))
            if found.stop:
                warn(
                    f"Run {found.number} stopped early, so the table has only the cases that it took. "
                    "`jurat compare --from` does not allow for that: export a full run to compare."
                )
            if (found.document or {}).get("settling"):
                warn(
                    f"Run {found.number} was settled, so its cases have different numbers of repeats. "
                    "`jurat compare --from` can take the absent ones for missing scores."
                )
            cases = count(export_scores(store, found, file), "case")
            out.line(f"Wrote the scores of run {found.number} to {file}: {cases}.", indent=0)
            return
        ref = find_system(store, baseline if run is None else f"{baseline}@{run}")
        if run is None:
            warn(*ref.outdated(baseline))
        cases = count(export_baseline(ref, file), "case")
        warn(*too_few_repeats(ref))
    out.line(f"Wrote {ref.system} of run {ref.run.number} to {file}: {cases}.", indent=0)
    # The project file's paths start from its own folder.
    named = Path(os.path.relpath(file, config.parent)).as_posix()
    out.line(f"Commit it, and put `baseline: {named}` in the gate.", indent=0)
