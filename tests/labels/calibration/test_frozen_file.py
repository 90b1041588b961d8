"""`format-1.jsonl` stands for the files that teams have committed. Never rewrite it."""

import json
import re
from pathlib import Path

import pytest
from support.calibrated import STRICT, write_project

from jurat.labels.calibration import saved as saved_calibrations
from jurat.project.file import load_project

FORMAT_1 = Path(__file__).with_name("format-1.jsonl")
FROZEN = Path("calibration.jsonl")


@pytest.fixture
def frozen(jurat):
    write_project(STRICT, cases=4, calibration={"expiry_days": 10**9})
    # A change to the judges' own prompts rightly changes every signature. That is not the format's concern.
    signature = load_project(Path("jurat.yaml")).metrics["right"].info.signature
    text = re.sub(r'(?<="judge_signature": ")\w+', signature, FORMAT_1.read_text(encoding="utf-8"))
    FROZEN.write_text(text, encoding="utf-8")
    return FROZEN.read_text(encoding="utf-8").splitlines()


def test_format_1_still_holds_its_judge_trusted(jurat, frozen):
    status = jurat("run", "--json").json["judges"]["right"]
    assert (status["trust"], status["labels"], status["by_model"]) == ("trusted", 36, True)


def test_format_1_can_be_judged_again(jurat, frozen):
    found = jurat("calibrate", "--json").json["metrics"]["right"]
    assert (found["trust"], found["n"], found["drift"]["n"], found["drift"]["changed"]) == (
        "trusted",
        36,
        60,
        0,
    )


def test_ids_follow_from_content_as_they_did(frozen):
    written = [record["id"] for record in map(json.loads, frozen) if record.get("record") == "label"]
    assert [example.id for example in saved_calibrations.frozen_outputs(FROZEN)] == written


def test_a_checkout_with_other_line_ends_is_read(jurat, frozen):
    FROZEN.write_bytes("\r\n\r\n".join(frozen).encode("utf-8-sig"))
    assert jurat("calibrate", "--strict").code == 0


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        (1, '{"id": "q1"}', "not a frozen calibration"),
        (1, '{"jurat_calibration": 5}', "a newer Jurat"),
        (2, "<<<<<<< HEAD", "not valid JSON"),
        (2, '{"record": "calibration", "metric": "right"}', "Field required"),
        (3, '{"record": "scores", "metric": "right", "scores": 1}', "Restore the file"),
        (5, "[]", "not a record"),
    ],
)
def test_a_damaged_file_is_refused_and_left_alone(jurat, frozen, line, text, message):
    frozen[line - 1] = text
    FROZEN.write_text("\n".join(frozen), encoding="utf-8")
    done = jurat("calibrate", "--freeze")
    assert (done.code, f"calibration.jsonl:{line}: " in done.err, message in done.err) == (2, True, True)
    assert FROZEN.read_text(encoding="utf-8").splitlines() == frozen
