"""What the store holds: the list of runs, and what pruning drops."""

from __future__ import annotations

from collections.abc import Sequence

from jurat.console.printing import out, styled
from jurat.evaluation.full_result import PastRun
from jurat.store.pruning import Pruned
from jurat.text import count, excerpt, moment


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


def print_pruned(result: Pruned) -> None:
    what = f"{count(len(result.runs), 'run')} and {count(result.replies, 'reply', 'replies')}"
    before, after = (f"{size / 1e6:,.1f} MB" for size in (result.bytes_before, result.bytes_after))
    if result.dry_run:
        out.line(f"This would drop {what}, and take the store from {before} to about {after}.", indent=0)
    else:
        out.line(f"Dropped {what}. The store went from {before} to {after}.", indent=0)
    reasons = {
        "recent": "from the end of the history",
        "labelled": "with labels",
        "named": "named by the gate",
        "needed": "with the baselines and anchors of the others",
    }
    kept = (f"{count(len(runs), 'run')} {reasons[why]}" for why, runs in result.kept.items() if runs)
    out.field("Kept", *kept)
