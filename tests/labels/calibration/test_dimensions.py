"""Calibration by dimension. `format-4.jsonl` stands for the files that teams commit. Never rewrite it."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, recall_score
from support.rubric_project import app, label, write_project

from jurat.labels.calibration.labelled import is_held_back
from jurat.labels.calibration.saved import frozen_outputs
from jurat.project.file import load_project

FORMAT_4 = Path(__file__).with_name("format-4.jsonl")
FROZEN = Path("calibration.jsonl")
LEVELS = {"facts": range(3), "tone": range(4), "hard_fail": range(2)}


def calibrated(jurat, count=120, cases=300, **how):
    write_project(cases)
    jurat("run")
    label(count, **how)
    return jurat("calibrate", "--freeze", "--json").json["metrics"]["quality"]


def counted():
    return [output for output in frozen_outputs(FROZEN) if is_held_back(output.case.digest)]


def assert_as_scikit_learn_has_it(found, outputs, weights):
    names = app()
    for name, levels in LEVELS.items():
        truth, judge = (
            np.array([names[f](o.output.text)[name] for o in outputs]) for f in ("truth", "opinion")
        )
        failed, flagged = (v == 1 if name == "hard_fail" else v < max(levels) / 2 for v in (truth, judge))
        expected = {
            "kappa": cohen_kappa_score(
                truth, judge, labels=levels, weights="quadratic", sample_weight=weights
            ),
            "accuracy": np.average(truth == judge, weights=weights),
            "mean_bias": np.average(judge - truth, weights=weights),
            "failure_recall": recall_score(failed, flagged, sample_weight=weights),
        }
        part = found["dimensions"][name]
        assert {key: part[key]["estimate"] for key in expected} == pytest.approx(expected)
        assert all(part[key]["low"] <= part[key]["estimate"] <= part[key]["high"] for key in expected)
        assert (part["n"], part["failures"]) == (len(outputs), failed.sum())


def test_each_dimension_is_measured_on_the_held_back_labels_with_their_weights(jurat):
    found = calibrated(jurat)
    weights = [output.weight for output in counted()]
    assert max(weights) > 2 * min(weights)
    assert_as_scikit_learn_has_it(found, counted(), weights)
    assert found["weakest_dimension"] == "tone"
    assert found["dimensions"]["tone"]["trust"] == "untrusted"

    done = jurat("calibrate", "--disagreements", "--html", "page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert 'The judge is weakest on "tone", where its weighted kappa is' in done.out
    assert re.search(r"tone: label \d, judge \d\. The tone seem so\.", done.out)
    assert re.search(r"hard_fail: label (yes|no), judge (yes|no)", done.out)
    assert "By dimension" in page and "they differ on tone" in page and "The tone seem so." in page


def test_disagreements_hold_the_parts_and_those_that_cancel_out_in_the_total(jurat):
    listed = calibrated(jurat)["disagreements"]
    names = app()
    tuning = [output for output in frozen_outputs(FROZEN) if not output.held_back]
    differing = {o.id for o in tuning if names["truth"](o.output.text) != names["opinion"](o.output.text)}
    assert {each["id"] for each in listed} == differing
    assert any(each["label"] == each["judge"] for each in listed)
    for each in listed:
        for side, function in (("label", "truth"), ("judge", "opinion")):
            assert {name: part[side] for name, part in each["parts"].items()} == names[function](
                each["output"]
            )


def test_labels_with_parts_stand_for_the_totals_that_were_drawn_like_them(jurat):
    judge_gives_full_marks = lambda text: sum(app()["opinion"](text).values()) == 5  # noqa: E731
    found = calibrated(jurat, in_parts=lambda i, text: i % 3 == 0 or not judge_gives_full_marks(text))
    in_parts = [output for output in counted() if output.parts]
    every, these = (Counter(output.weight for output in outputs) for outputs in (counted(), in_parts))
    assert len(in_parts) < found["n"] == len(counted())
    assert_as_scikit_learn_has_it(
        found, in_parts, [o.weight * every[o.weight] / these[o.weight] for o in in_parts]
    )


def test_it_warns_where_one_kind_of_output_has_only_totals(jurat):
    found = calibrated(jurat, 60, 150, in_parts=lambda i, text: app()["opinion"](text)["hard_fail"])
    assert any("may not hold for all outputs" in warning for warning in found["warnings"])


def test_totals_alone_give_the_same_overall_figures_and_the_older_format(jurat):
    totals = calibrated(jurat, 40, 80, in_parts=lambda i, text: False)
    assert (totals["dimensions"], totals["weakest_dimension"]) == ({}, None)
    assert "only totals" in totals["dimension_summary"]
    assert all(each["parts"] == {} for each in totals["disagreements"])
    assert FROZEN.read_text(encoding="utf-8").startswith('{"jurat_calibration": 2}')

    label(40)
    parts = jurat("calibrate", "--freeze", "--json").json["metrics"]["quality"]
    assert list(parts["dimensions"]) == list(LEVELS)
    assert all(parts[key] == totals[key] for key in ("trust", "kappa", "failure_recall", "n"))
    assert FROZEN.read_text(encoding="utf-8").startswith('{"jurat_calibration": 4}')

    shutil.rmtree(".jurat")
    assert jurat("calibrate", "--json").json["metrics"]["quality"]["dimensions"] == parts["dimensions"]


@pytest.fixture
def frozen(jurat):
    write_project(4, calibration={"expiry_days": 10**9})
    signature = load_project(Path("jurat.yaml")).metrics["quality"].info.signature
    text = re.sub(r'(?<="judge_signature": ")\w+', signature, FORMAT_4.read_text(encoding="utf-8"))
    FROZEN.write_text(text, encoding="utf-8")
    return text.splitlines()


def test_format_4_is_calibrated_by_dimension_with_no_store(jurat, frozen):
    found = jurat("calibrate", "--json").json["metrics"]["quality"]
    assert_as_scikit_learn_has_it(found, counted(), [output.weight for output in counted()])


def test_a_merge_that_left_a_label_with_and_without_its_parts_keeps_them(frozen):
    records = [json.loads(line) for line in frozen]
    totals = [{k: v for k, v in record.items() if k != "parts"} for record in records if "parts" in record]
    FROZEN.write_text("\n".join([*map(json.dumps, totals), *frozen]), encoding="utf-8")
    assert [bool(output.parts) for output in frozen_outputs(FROZEN)] == [True] * len(totals)


def test_labels_from_before_a_dimension_was_narrowed_do_not_count_for_it(jurat, frozen):
    write_project(4, facts=3, tone=2)
    found = jurat("calibrate", "--json").json["metrics"]["quality"]
    assert "tone" not in found["dimensions"]
    assert 'No label that counts has a value for "tone"' in found["dimension_summary"]
