"""An import or an accepted run, in the terminal."""

from __future__ import annotations

from jurat.console.printing import out
from jurat.text import command, count, excerpt, listing
from jurat.transfer.accept import Accepted
from jurat.transfer.importing import Imported


def print_accepted(result: Accepted) -> None:
    what, files = f"{result.system} of run {result.run}", listing(result.files)
    if not result.changed:
        out.line((f"{files} already holds the outputs of {what}. Nothing changed.", "bold"), indent=0)
        return
    out.line((f"Accepted {what} as the baseline: {count(result.cases, 'case')}.", "bold"), indent=0)
    out.field("Verdict", *filter(None, [result.verdict]), width=10)
    changes = {"Broken": result.broken, "Fixed": result.fixed, "New": result.new, "Removed": result.removed}
    for label, ids in changes.items() if result.compared_with else ():
        out.field(label, f"{count(len(ids), 'case')}: {listing(ids, 10)}." if ids else "none", width=10)
    out.field("Next", f"Commit {files}. Each case is in it, with its outputs and scores.", width=10)


def print_import(result: Imported) -> None:
    written = f"{count(result.rows, 'row')} of {count(result.cases, 'case')} from {result.tool}"
    cases = f", and the cases in {result.cases_file}" if result.cases_file else ""
    out.line((f"{written} are in {result.file}{cases}.", "bold"), indent=0)
    out.line()
    if result.systems:
        out.table(
            ["system", f"in {result.tool}"],
            [[n, excerpt(long, 70)] for n, long in result.systems.items()],
            "lw",
        )
        out.line()
    if not result.scores:
        out.line(
            f"There are no scores. To score the outputs, give a project's system `outputs: {result.file}`,"
        )
        out.line("with `where: {system: NAME}` if there are several. --cases FILE writes the cases.")
        return
    out.table(
        ["score", "scored", "missing"],
        [[name, f"{score.scored:,}", f"{score.missing:,}"] for name, score in result.scores.items()],
    )
    if len(result.systems) > 1:
        flags = [part for name in result.scores for part in ("--score", name)]
        for name, score in result.scores.items():
            if score.scale:
                flags += ["--scale", f"{name}={'0:1' if score.scale == (0, 1) else 'LOW:HIGH'}"]
        out.line()
        out.next_steps(command("compare", *list(result.systems)[:2], "--from", result.file, *flags))
