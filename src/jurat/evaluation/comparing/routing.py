"""What the two names in `jurat compare OLD NEW` stand for: systems of a table, result files or the store."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from jurat.errors import InputError
from jurat.evaluation.system_refs import run_named
from jurat.formats.baseline import is_baseline
from jurat.formats.files.text_files import existing, file_type
from jurat.formats.source import Source
from jurat.formats.table_options import TableOptions
from jurat.formats.tables import TABLE_TYPES
from jurat.store.database import Store, store_beside


def what_to_compare(
    table: TableOptions, baseline: str, candidate: str, config: Path | None
) -> tuple[TableOptions, str, str]:
    """The table to read, and the names of its two systems. The table is false where the store has them.

    Two result files become one table, in which each file is a system. No store is created.
    """
    if table:
        return table, baseline, candidate
    store = store_beside(config or Path("jurat.yaml"))
    paths = [Path(text) for text in (baseline, candidate) if _names_a_file(text, store)]
    results = [path for path in paths if not is_baseline(existing(path))]
    if not results:
        return table, baseline, candidate
    if len(results) == 1:
        raise _unlike(results[0], candidate if results[0] == Path(baseline) else baseline, len(paths) == 2)
    if results[0].samefile(results[1]):
        raise InputError(f"{baseline} and {candidate} are the same file. Name one file for each run.")
    table = replace(table, files=results, one_system_each=True)
    old, new = Source(table).file_systems
    return table, old, new


def _names_a_file(text: str, store: Path) -> bool:
    """A stored system or run outranks a file of its name, unless that name is plainly a file's."""
    if len(text.encode()) > 1000 or max(map(len, text.encode().split(b"/"))) > 255 or run_named(text):
        return False
    if not (plainly := file_type(Path(text)) in (*TABLE_TYPES, ".eval")) and not Path(text).exists():
        return False
    if (plainly and Path(text).exists()) or not store.exists():
        return True
    with Store.open(store, create=False) as opened:
        return not any(opened.runs(1, origins=["run", "log"], system=text))


def _unlike(result: Path, other: str, other_is_file: bool) -> InputError:
    kind = "an exported baseline" if other_is_file else "no file"
    return InputError(
        f"{result} is a table or another tool's log, and {other} is {kind}. Name two result files, one for "
        f"each run. To set the outputs in {result} against a baseline of Jurat's, let the same metrics score "
        f"both: give the project a system with `outputs: {result}`, and `baseline: {other}` in its gate."
    )
