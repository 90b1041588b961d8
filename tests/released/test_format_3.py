"""The project of format 2 with an anchor, an accepted baseline, a labels file and a pinned run.

Its store and baseline have format 3, and its labels file and run file have format 1. The files in `format-3`
never change. Every later version must open them whole.
"""

import gzip
import shutil
from pathlib import Path

import pytest

FILES = Path(__file__).with_name("format-3")


@pytest.fixture(autouse=True)
def project(jurat):
    for version in (1, 2, 3):
        shutil.copytree(FILES.with_name(f"format-{version}"), Path(), dirs_exist_ok=True)
    shutil.copy(FILES.with_name("format-2") / "baseline.jsonl", "release-1.jsonl")
    Path("calibration.jsonl").unlink()


def accounts(found):
    anchor = found["anchor"]
    return (
        found["metrics"]["good"]["corrected"]["labels"],
        anchor["metrics"]["good"]["labelled"]["broken"],
        (anchor["new_cases"], anchor["retired_cases"]),
    )


EXPECTED = (20, 6, (["024"], ["002"]))


def test_the_store_keeps_its_anchor_and_its_copies_of_the_labels(jurat):
    Path(".jurat").mkdir()
    Path(".jurat/jurat.db").write_bytes(gzip.decompress(Path("store.db.gz").read_bytes()))
    assert accounts(jurat("report", "--json").json) == EXPECTED
    Path("labels.jsonl").unlink()
    assert accounts(jurat("report", "--json").json) == EXPECTED
    assert jurat("report", "--run", 1, "--json").json["metrics"]["good"]["corrected"]["labels"] == 23


def test_the_baseline_the_labels_and_the_pinned_run_need_no_store(jurat):
    found = jurat("run", "--json").json
    assert accounts(found) == EXPECTED
    assert found["systems"]["new"]["usage"]["reused"] == found["systems"]["new"]["usage"]["calls"] == 23
    assert jurat("calibrate", "--metric", "good", "--json").json["metrics"]["good"]["n"] >= 16


def test_the_run_file_is_read_whole(jurat):
    (run,) = Path("labels-runs").iterdir()
    assert accounts(jurat("import", run, "--json").json) == EXPECTED
    assert len(jurat("show", "--json", "--limit", 100).json["cases"]) == 24
