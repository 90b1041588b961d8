import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.endpoint import error
from support.projects import answers, judged_pair, numbered, write_project
from support.shop import configure, decided, label, write_cases, write_prompt

from jurat.store import connection, runs
from jurat.store.database import Store

STORE = Path(".jurat/jurat.db")


def numbers(jurat):
    return [run["run"] for run in jurat("runs", "--json", "--limit", 1000).json["runs"]]


def test_labels_and_all_that_they_rest_on_stay(jurat, shop):
    shop(labels=None)
    write_cases(range(3, 200))
    write_prompt(greeting="Hi", promises=range(40))
    labelled = jurat("run", "--json").json["run"]
    label(jurat)
    jurat("accept", "--force")
    for edition in range(5):
        write_prompt(greeting=f"Edition {edition}")
        jurat("run")

    def kept():
        return (
            decided(jurat("report", "--json", "--run", labelled).json),
            jurat("show", "--json", "--run", labelled, "--limit", 300).json,
            jurat("calibrate", "--json").json["metrics"]["good"]["kappa"],
        )

    kept()
    before, listed, size = kept(), numbers(jurat), STORE.stat().st_size
    planned = jurat("prune", "--keep", 2, "--dry-run", "--json").json
    assert numbers(jurat) == listed
    done = jurat("prune", "--keep", 2, "--json").json
    assert (done["runs"], done["replies"]) == ([1, 5, 6, 7], planned["replies"])
    assert planned["runs"] == done["runs"]
    assert done["kept"] == {"recent": [8, 9], "labelled": [3], "named": [], "needed": [2, 4]}
    assert (numbers(jurat), kept()) == ([2, 3, 4, 8, 9], before)
    assert STORE.stat().st_size < 0.75 * size
    with closing(sqlite3.connect(STORE)) as db:
        lost = "SELECT count(*) FROM outputs WHERE call NOT IN (SELECT id FROM calls)"
        assert db.execute(lost).fetchone() == (0,)


def test_replies_in_use_stay_cached_and_an_unfinished_run_resumes(jurat, stand_in):
    for prompt in ("first: {{ input }}", "new: {{ input }}"):
        write_project(numbered(10), **judged_pair(stand_in, new={"prompt": prompt}))
        jurat("run")
    assert "Dropped 1 run and 20 replies" in jurat("prune", "--keep", 1).out
    asked = stand_in.count
    jurat("run")
    assert stand_in.count == asked

    write_project(numbered(10), **judged_pair(stand_in, new={"prompt": "third: {{ input }}"}))
    stand_in.script = lambda call: error(401) if call.model == "judge" else answers()(call)
    assert jurat("run").code == 4
    with closing(sqlite3.connect(STORE)) as db:
        saved, last = db.execute(
            "SELECT count(*), max(id) FROM calls WHERE text LIKE 'third says%'"
        ).fetchone()
    jurat("prune", "--keep", 1)
    stand_in.script = answers()
    assert jurat("run", "--json").json["systems"]["new"]["usage"]["calls"] == 10
    with closing(sqlite3.connect(STORE)) as db:
        query = "SELECT count(*) FROM calls WHERE text LIKE 'third says%' AND id <= ?"
        assert db.execute(query, (last,)).fetchone() == (saved,) != (0,)


def test_runs_that_the_gate_names_and_the_anchors_run_stay(jurat, shop):
    shop(cases=20)
    shutil.copy("baseline.jsonl", "release.jsonl")
    configure(gate={"baseline": "bot@1", "anchor": "release.jsonl"})
    for _ in range(3):
        last = jurat("run", "--json").json
    assert jurat("prune", "--keep", 1, "--json").json["kept"]["named"] == [1]
    assert decided(jurat("report", "--json").json) == decided(last) == decided(jurat("run", "--json").json)


def test_it_waits_for_a_run_in_progress(jurat, stand_in):
    write_project(numbered(3), **judged_pair(stand_in))
    stand_in.script = error(401)
    jurat("run")
    with Store.open(STORE) as store, connection.lock(runs.lock_file(store, 1)):
        done = jurat("prune")
    assert (done.code, "Run 1 is in progress" in done.err) == (4, True)


@pytest.mark.slow
def test_no_command_reads_more_runs_as_the_history_grows(jurat, shop, monkeypatch):
    shop(cases=10)
    jurat("run")
    label(jurat)
    read, real = [], Store.runs_where
    monkeypatch.setattr(Store, "runs_where", lambda *given: read.extend(found := real(*given)) or found)
    commands = [
        "run",
        "compare baseline.jsonl bot",
        "export --baseline bot b.jsonl",
        "export s.csv",
        "accept",
    ]
    commands += ["calibrate", "show", "report", "plan"]

    def runs_read_after(editions):
        for edition in editions:
            write_prompt(greeting=f"Edition {edition}")
            jurat("run")
        jurat("accept")
        jurat("run")
        read.clear()
        assert {jurat(*command.split()).code for command in commands} == {0}
        return len(read)

    assert runs_read_after(range(30)) >= runs_read_after(range(30, 45))
