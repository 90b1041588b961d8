"""An agent in conversations, with passages, `reduce` and `max_increase`.

Its store and baseline have format 4, its frozen calibration format 3, and its labels file and run file
format 2. The files in `format-4` never change. Every later version must open them whole.
"""

import gzip
import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def project(jurat):
    shutil.copytree(Path(__file__).with_name("format-4"), Path(), dirs_exist_ok=True)


def check_whole(jurat, found):
    good = found["metrics"]["good"]
    assert (good["reduce"], good["k"], good["labelled"]["pairs"]) == ("all", 2, 6)
    assert [rule["increase"]["baseline"] for rule in found["rules"]] == [0.02, 2]
    outputs = [output for case in jurat("show", "--json").json["cases"] for output in case["outputs"]]
    assert len(outputs) == 24
    for reply in (output["reply"] for output in outputs):
        assert (reply["context"], len(reply["messages"]), reply["messages"][1]["content"]) == ([], 7, "张伟")
        assert reply["messages"][2]["jurat"]["context"] == [{"id": "faq", "text": "Zwroty trwają 5 dni."}]


def test_the_store(jurat):
    Path(".jurat").mkdir()
    Path(".jurat/jurat.db").write_bytes(gzip.decompress(Path("store.db.gz").read_bytes()))
    check_whole(jurat, jurat("report", "--json").json)


def test_the_baseline_the_labels_the_calibration_and_the_pinned_run_need_no_store(jurat):
    found = jurat("run", "--json").json
    check_whole(jurat, found)
    assert (found["systems"]["bot"]["usage"]["reused"], found["judges"]["good"]["labels"]) == (12, 4)


def test_the_run_file(jurat):
    (run,) = Path("labels-runs").iterdir()
    check_whole(jurat, jurat("import", run, "--json").json)
