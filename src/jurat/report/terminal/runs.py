"""The history of runs."""

from __future__ import annotations

from collections.abc import Sequence

from jurat.report.console import out, styled
from jurat.report.wording import excerpt, moment
from jurat.workflows.findings import PastRun


def print_runs(runs: Sequence[PastRun]) -> None:
    """In the order given. A run with an empty document has not finished."""
    if not runs:
        out.line("There are no runs yet.", indent=0)
        out.next_steps("jurat run")
        return
    rows, room = [], min(max(out.console.width - 55, 50), 200)
    for past in runs:
        found = past.document
        verdict = (found.get("verdict") or "no verdict") if found else "unfinished"
        compared = [found.get("baseline"), found.get("candidate")]
        systems = " -> ".join(map(str, compared)) if all(compared) else ", ".join(found.get("systems", ()))
        reason = excerpt(next(iter(found.get("reasons", ())), ""), room)
        rows.append([str(past.run), moment(past.created), styled(verdict), systems, reason])
    out.table(["run", "started (UTC)", "verdict", "systems", "reason"], rows, "rllww")
