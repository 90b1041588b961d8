"""A project as format 1 stored it: a run, model-labelled labels, a calibration, an audit and a ranking.

The files in `format-1` never change. Every later version must open them whole.
"""

import gzip
import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from jurat.project.file import load_project
from jurat.store.database import Store
from jurat.store.migrations import MIGRATIONS

FILES = Path(__file__).with_name("format-1")


@pytest.fixture(autouse=True)
def project(jurat):
    shutil.copytree(FILES, Path(), dirs_exist_ok=True)
    Path(".jurat").mkdir()
    Path(".jurat/jurat.db").write_bytes(gzip.decompress(Path("store.db.gz").read_bytes()))


def test_the_run_and_its_labels_give_the_same_verdict(jurat):
    assert [run["verdict"] for run in jurat("runs", "--json").json["runs"]] == ["block"]
    found = jurat("report", "--json").json
    good = found["metrics"]["good"]
    assert (found["verdict"], good["n"], good["missing"], good["slices"]["配送"]["broken"]) == (
        "block",
        23,
        1,
        6,
    )
    assert (good["corrected"]["labels"], good["corrected"]["by_model"]) == (23, True)
    assert good["corrected"]["difference"]["estimate"] == pytest.approx(-6 / 23)
    assert found["metrics"]["better"]["battles"]["ties"] == 23
    assert found["judges"]["good"]["labels"] == 16
    assert jurat("report").code == 0


def test_cases_replies_and_reasons_are_whole(jurat):
    (case,) = jurat("show", "005", "--json").json["cases"]
    old, new = (output["reply"] for output in case["outputs"])
    assert (old["text"], new["text"], new["cost"]) == ("退款 order 5", "WRONG order 5", 0.001)
    assert new["tool_calls"] == [{"name": "refund", "arguments": '{"order": 7}'}]
    assert {score["reason"] for score in case["scores"] if score["metric"] == "good"} == {"이유"}
    assert "no such order" in jurat("show", "000").out


def test_calibration_audit_and_ranking_are_there():
    with Store.open(Path(".jurat/jurat.db")) as store:
        assert all(store.results(kind) for kind in ("calibration", "audit", "ranking"))


def test_cached_replies_and_labels_reach_a_new_run(jurat):
    found = jurat("run", "--json").json
    assert sys.modules["shop"].asked == ["order 0"]
    assert found["metrics"]["good"]["corrected"]["labels"] == 23


def test_an_unchanged_judge_keeps_its_signature():
    """Otherwise an upgrade would make every frozen calibration stale, and fail the CI that demands one."""
    with Store.open(Path(".jurat/jurat.db")) as store:
        stored = {info.name: info.signature for info in store.run(1).metrics}
    metrics = load_project(Path("jurat.yaml")).metrics
    assert {name: metric.info.signature for name, metric in metrics.items()}.items() <= stored.items()


def test_the_exported_baseline_still_gates(jurat):
    shutil.rmtree(".jurat")
    config = Path("jurat.yaml")
    config.write_text(config.read_text().replace("baseline: old", "baseline: baseline.jsonl"))
    done = jurat("run", "--json")
    assert (done.code, done.json["metrics"]["good"]["broken"]) == (1, 6)


def schema(db):
    return db.execute("SELECT type, name, tbl_name, sql FROM sqlite_master ORDER BY name").fetchall()


def test_the_first_migration_makes_the_released_schema():
    with closing(sqlite3.connect(".jurat/jurat.db")) as released, closing(sqlite3.connect(":memory:")) as new:
        MIGRATIONS[0](new)
        assert schema(new) == schema(released)


def test_a_new_store_has_the_schema_of_a_released_one_that_was_opened(jurat):
    assert jurat("runs").code == 0
    with closing(sqlite3.connect(".jurat/jurat.db")) as db:
        released = schema(db)
    shutil.rmtree(".jurat")
    assert jurat("run").code == 1
    with closing(sqlite3.connect(".jurat/jurat.db")) as db:
        assert schema(db) == released


def test_every_format_of_the_store_has_its_files():
    assert len(list(FILES.parent.glob("format-*/store.db.gz"))) == len(MIGRATIONS)


def test_a_baseline_keeps_what_the_users_own_code_reported(jurat):
    """Format 1 wrote estimated tokens, and a tool's arguments that were no text, as they were given."""
    path = Path("baseline.jsonl")
    lines = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    at = next(i for i, line in enumerate(lines) if line.get("output"))
    lines[at]["tool_calls"] = [{"name": "refund", "arguments": {"order": 7}}]
    lines[at + 1]["figures"]["input_tokens"] = 1.25
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines), encoding="utf-8")
    number = jurat("compare", path, "new", "--json").json["run"]
    (case,) = jurat("show", lines[at]["id"], "--run", number, "--json").json["cases"]
    reply = case["outputs"][0]["reply"]
    assert (reply["input_tokens"], reply["tool_calls"]) == (1.25, lines[at]["tool_calls"])
