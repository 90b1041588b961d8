"""Each folder in `stores` is a project with the store that an earlier format left. None may ever change."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.outcomes import query, store_in

from jurat.store.migrations import MIGRATIONS


@pytest.fixture(params=range(1, len(MIGRATIONS) + 1))
def old_store(request, jurat):
    shutil.copytree(Path(__file__).parent / "stores" / f"format-{request.param}", ".", dirs_exist_ok=True)
    store_in(".").parent.mkdir()
    with closing(sqlite3.connect(store_in("."))) as db:
        db.executescript(Path("store.sql").read_text(encoding="utf-8"))
        db.execute("PRAGMA journal_mode = WAL")


def test_its_runs_and_labels_are_read(jurat, old_store):
    assert [run["verdict"] for run in jurat("runs", "--json").json["runs"]] == ["inconclusive"]
    assert "Dobrze 好 question 1" in jurat("show", "c1").out
    good = jurat("report", "--json").json["metrics"]["good"]
    assert (good["n"], good["broken"], good["fixed"]) == (6, 3, 0) and good["corrected"]
    assert query(".", "PRAGMA user_version") == [(len(MIGRATIONS),)]


def test_its_outputs_are_still_found_in_the_cache(jurat, old_store):
    assert jurat("run", "--json").json["run"] == 2
    assert query(".", "SELECT count(*), count(DISTINCT call) FROM outputs") == [(24, 12)]
