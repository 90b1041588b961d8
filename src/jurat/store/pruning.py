"""`jurat prune`: drop old runs, and the replies that no remaining run uses."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import get_args

from jurat.errors import RunStopped
from jurat.records import Signature
from jurat.store import connection
from jurat.store.database import WITH_VERDICT, Store
from jurat.store.runs import CODE_OF_CALLS, DigestsKind, baseline_files, lock_file

_USED_CALLS = """
    SELECT call FROM outputs WHERE call
    UNION SELECT used.value FROM scores, json_each(scores.calls) AS used
"""
_UNUSED = f"""
    WITH used (id) AS ({_USED_CALLS})
    DELETE FROM calls WHERE id NOT IN used
        AND run NOT IN (SELECT number FROM runs WHERE finished IS NULL)
        AND NOT (shared AND (run < 0 OR key IN (SELECT key FROM calls WHERE id IN used)))
    RETURNING 1
"""
"""An unfinished run keeps its calls to resume with. So do calibrations, audits and rankings, whose runs are
negative. A used call may be a baseline file's copy, and then the one that the cache offers stays too."""


@dataclass(frozen=True)
class Pruned:
    """The result of `jurat prune`."""

    dry_run: bool
    runs: Sequence[int]
    """Those that were dropped."""
    replies: int
    kept: Mapping[str, Sequence[int]]
    """The other runs, by why they stay: `recent`, `labelled`, `named` by the gate, or `needed` by those."""
    bytes_before: int
    bytes_after: int
    signature: Signature


class _DryRun(Exception):
    """Rolls the transaction back."""


def prune(store: Store, keep: int, named: Collection[int] = (), *, dry_run: bool = False) -> Pruned:
    """Keep the last `keep` runs, the `named` ones, and every run that a label was drawn from."""
    before = _bytes(store)
    try:
        with store.transaction(), ExitStack() as held:
            for (number,) in store.db.execute("SELECT number FROM runs WHERE finished IS NULL").fetchall():
                if not held.enter_context(connection.lock(lock_file(store, number))):
                    raise RunStopped(f"Run {number} is in progress, and may use any reply. Prune after it.")
            kept = _kept(store, keep, named)
            staying = json.dumps([number for numbers in kept.values() for number in numbers])
            query = "DELETE FROM runs WHERE number NOT IN (SELECT value FROM json_each(?)) RETURNING number"
            dropped = sorted(number for (number,) in store.db.execute(query, (staying,)).fetchall())
            replies = _drop_orphans(store)
            if dry_run:
                after = _bytes(store) - _bytes(store, "freelist_count")
                raise _DryRun
    except _DryRun:
        pass
    else:
        for number in dropped:
            lock_file(store, number).unlink(missing_ok=True)
        store.db.execute("VACUUM")
        store.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        after = _bytes(store)
    return Pruned(dry_run, dropped, replies, kept, before, after, Signature.of(runs=dropped, replies=replies))


def _kept(store: Store, keep: int, named: Collection[int]) -> dict[str, list[int]]:
    recent = [*store.runs(keep, unfinished=True, origins=WITH_VERDICT), *store.runs(1, origins=["run"])]
    oldest = min((run.number for run in recent), default=0)
    recent += store.runs_where("finished IS NULL AND number > ?", [oldest])
    reasons = {
        "recent": {run.number for run in recent},
        "labelled": {number for (number,) in store.db.execute("SELECT DISTINCT run FROM draws")},
        "named": set(named),
    }
    found: dict[int, str] = {}
    waiting = [(number, reason) for reason, numbers in reasons.items() for number in numbers]
    for number, reason in waiting:
        if number in found or not (runs := store.runs_where("number = ?", [number])):
            continue
        found[number], run = reason, runs[0]
        needed = [run.edits and run.edits.run, run.anchor_run, run.main_run, *baseline_files(store, run)]
        waiting += [(other, "needed") for other in needed if other]
    return {reason: sorted(n for n in found if found[n] == reason) for reason in (*reasons, "needed")}


def _drop_orphans(store: Store) -> int:
    """Delete what belonged to the dropped runs, and count the replies."""
    db = store.db
    for table in ("outputs", "scores"):
        db.execute(f"DELETE FROM {table} WHERE run NOT IN (SELECT number FROM runs)")
    db.execute("DELETE FROM cases WHERE case_set NOT IN (SELECT case_set FROM runs)")
    db.execute("DELETE FROM case_sets WHERE id NOT IN (SELECT case_set FROM runs)")
    for kind in get_args(DigestsKind):
        used = f"SELECT coalesce(json_extract(setup, '$.{kind}'), '') FROM runs"
        db.execute(f"DELETE FROM results WHERE kind = ? AND key NOT IN ({used})", (kind,))
    replies = sum(1 for _ in db.execute(_UNUSED))
    query = "DELETE FROM results WHERE kind = ? AND CAST(key AS INTEGER) NOT IN (SELECT run FROM calls)"
    db.execute(query, (CODE_OF_CALLS,))
    return replies


def _bytes(store: Store, pages: str = "page_count") -> int:
    count, size = (store.db.execute(f"PRAGMA {name}").fetchone()[0] for name in (pages, "page_size"))
    return int(count * size)
