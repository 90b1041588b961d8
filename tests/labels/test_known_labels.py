"""Labels that cannot correct a run are still found on its outputs, and those that are lost are reported."""

import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support.every_metric import GATE, METRICS, decided, label, write_project
from support.labelling import label_by_sheet, read_csv, write_csv, write_lines

from jurat.labels.known import KnownLabels
from jurat.store.database import Store

CASES, BROKEN = 30, 12
SYSTEMS = {"old": {}, "new": {"hidden": range(BROKEN)}}
EVERY_LABEL = {("old", 1): CASES, ("new", 1): CASES - BROKEN, ("new", 0): BROKEN}


def project(systems=SYSTEMS, metric="judge", cases=CASES, case=lambda i: {}, **settings):
    write_project(systems, [metric], cases, case, **{"gate": GATE | {"margin": 0.2}} | settings)


def with_metrics(**metrics):
    settings = json.loads(Path("jurat.yaml").read_text())
    Path("jurat.yaml").write_text(json.dumps(settings | {"metrics": metrics}))


def known(metric="judge"):
    """Those of the latest run."""
    with Store.open(Path(".jurat/jurat.db")) as store:
        run = store.run()
        return KnownLabels(store, run).by_metric(store.table(run)).get(metric)


def tally(labels):
    """How many rows each system has with each value."""
    rows = zip(labels.settled.system.tolist(), labels.settled.value.tolist(), strict=True)
    return Counter((labels.settled.systems[system], value) for system, value in rows)


def warnings(jurat):
    """Those of a new run that are about labels that no longer fit."""
    return [text for text in decided(jurat, "run")["warnings"] if text.startswith("The labels for")]


@pytest.fixture
def labelled(jurat):
    project()
    assert decided(jurat, "run")["verdict"] == "pass"
    label(jurat, "judge")


@pytest.fixture
def frozen(jurat, labelled):
    jurat("calibrate", "--freeze")


def test_a_run_that_its_draw_corrects_has_every_label_and_no_warning(jurat, labelled):
    assert warnings(jurat) == []
    assert tally(known()) == EVERY_LABEL
    assert known().design.weights.tolist() == [1] * 2 * CASES


@pytest.mark.parametrize(
    "change",
    [
        {"cases": CASES + 1},
        {"case": lambda i: {"id": f"renamed{i}"}},
        {"case": lambda i: {"slice": "moved", "group": f"pair{i // 2}"}},
    ],
    ids=["case added", "renamed", "regrouped"],
)
def test_labels_outlive_their_draw(jurat, labelled, change):
    project(**change)
    (warning,) = warnings(jurat)
    assert "from run 1 do not correct this run" in warning and "draws afresh" in warning
    assert tally(known()) == EVERY_LABEL


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"source": "logs"}),
        ({"source": "logs"}, {}),
        ({"exported": "May"}, {"exported": "June"}),
        ({"reference": None}, {}),
        ({"id": None}, {"id": None, "source": "logs"}),
    ],
    ids=["added", "dropped", "changed", "first reference", "added without ids"],
)
def test_labels_survive_a_change_of_columns(jurat, before, after):
    project(case=lambda i: before)
    jurat("run")
    label(jurat, "judge")
    project(case=lambda i: after)
    assert "on 30 cases were given before the cases' columns changed" in warnings(jurat)[-1]
    assert tally(known()) == EVERY_LABEL


def test_a_label_does_not_spread_to_a_case_that_differs_only_in_a_column(jurat):
    project(case=lambda i: {"tone": "formal"})
    jurat("run")
    label(jurat, "judge")
    rows = [json.loads(line) for line in Path("cases.jsonl").read_text().splitlines()]
    twins = [row | {"id": f"twin-{row['id']}", "tone": "casual"} for row in rows]
    write_lines("cases.jsonl", [row | {"source": "logs"} for row in [*rows[1:], *twins]])
    jurat("run")
    assert tally(known()) == EVERY_LABEL | {("old", 1): CASES - 1, ("new", 0): BROKEN - 1}


@pytest.mark.parametrize("edit", [{"reference": "another answer"}, {"context": "A passage."}])
def test_labels_on_edited_cases_are_reported_as_lost(jurat, labelled, edit):
    project(case=lambda i: edit if i < BROKEN else {})
    assert "on 12 cases, such as 'c0', no longer count: the outputs are the same" in warnings(jurat)[-1]
    assert ("new", 0) not in tally(known())


@pytest.mark.parametrize("clone", [False, True])
def test_labels_on_deleted_cases_are_reported_as_lost(jurat, frozen, clone):
    if clone:
        shutil.rmtree(".jurat")
    Path("cases.jsonl").write_text("".join(Path("cases.jsonl").read_text().splitlines(True)[BROKEN:]))
    assert "on 12 cases, such as 'c0', no longer count, because this run does not have" in warnings(jurat)[-1]


def test_labels_on_another_change_bring_no_warning(jurat, frozen):
    project({"new": SYSTEMS["new"], "newer": {}}, cases=20, gate={"baseline": "new", "candidate": "newer"})
    assert warnings(jurat) == []
    assert tally(known()) == {("new", 0): BROKEN, ("new", 1): 20 - BROKEN}


def test_labels_follow_a_property_to_a_renamed_and_reworded_metric(jurat, labelled):
    with_metrics(sound=METRICS["judge"] | {"criterion": "It is sound.", "property": "judge"})
    assert warnings(jurat) == []
    assert tally(known("sound")) == EVERY_LABEL


@pytest.mark.parametrize(
    ("change", "clone"),
    [({}, False), ({}, True), ({"python": "kinds:lenient"}, False), ({"property": "p"}, False)],
)
def test_labels_follow_the_judge_or_the_criterion_to_a_renamed_metric(jurat, frozen, change, clone):
    if clone:
        shutil.rmtree(".jurat")
    with_metrics(sound=METRICS["judge"] | change)
    (warning,) = warnings(jurat)
    assert "Give it `property: judge`" in warning
    assert tally(known("sound")) == EVERY_LABEL


def test_a_metric_does_not_take_the_labels_of_one_that_is_still_there(jurat, labelled):
    with_metrics(judge=METRICS["judge"], sound=METRICS["judge"])
    assert warnings(jurat) == []
    assert known("sound") is None


@pytest.mark.parametrize(
    ("name", "metric", "said"),
    [
        ("sound", METRICS["judge"] | {"criterion": "It is sound."}, "give it `property: judge`"),
        ("judge", METRICS["stars"], "on a scale from 0 to 1"),
    ],
)
def test_labels_that_fit_no_metric_are_reported(jurat, labelled, name, metric, said):
    with_metrics(**{name: metric})
    (warning,) = warnings(jurat)
    assert "on 30 cases of this run do not count" in warning and said in warning
    assert known(name) is None


def test_labels_given_to_one_system_are_found_under_any_name_and_on_every_repeat(jurat):
    project({"new": SYSTEMS["new"]}, gate=None)
    jurat("run")
    label(jurat, "judge")
    project(repeats=2, gate=GATE | {"candidate": "next"})
    Path("jurat.yaml").write_text(Path("jurat.yaml").read_text().replace('"new": {', '"next": {'))
    jurat("run")
    assert tally(known()) == {("next", 0): 2 * BROKEN, ("next", 1): 2 * (CASES - BROKEN)}


@pytest.mark.parametrize("clone", [False, True])
def test_a_pair_is_filed_under_the_candidate_whichever_side_it_was_drawn_from(jurat, clone):
    project(metric="pairwise")
    jurat("run")
    label(jurat, "pairwise")
    if clone:
        jurat("calibrate", "--freeze")
        shutil.rmtree(".jurat")
    for baseline, candidate, value in (("old", "new", -1), ("new", "old", 1)):
        project(metric="pairwise", cases=CASES + 1, gate={"baseline": baseline, "candidate": candidate})
        jurat("run")
        found = known("pairwise")
        assert tally(found) == {(candidate, value): BROKEN, (candidate, 0): CASES - BROKEN}
        assert {found.settled.systems[i] for i in found.settled.opponent} == {baseline}


def test_only_outputs_that_no_random_draw_took_are_marked_as_picked_by_hand(jurat):
    project({"old": {}, "new": {"bad": range(5)}}, "panel")
    jurat("run")
    label(jurat, "panel", "--split")
    assert tally(known("panel")) == {("new", 0): 5}
    assert np.isnan(known("panel").design.weights).all()
    label(jurat, "panel")
    assert np.isfinite(known("panel").design.weights).sum() == 2 * CASES


def test_labels_beyond_a_gap_in_a_draw_are_known_and_skips_are_not(jurat):
    project()
    jurat("run")
    jurat("label", "--sheet", "sheet.csv")
    rows = read_csv("sheet.csv")[10:20]
    write_csv("sheet.csv", [row | {"label": "pass" if i else "skip"} for i, row in enumerate(rows)])
    jurat("label", "--from", "sheet.csv")
    assert known().design.weights.tolist() == [1] * 9


def test_the_frozen_file_gives_the_same_labels_as_the_store_and_none_twice(jurat, frozen):
    assert tally(known()) == EVERY_LABEL
    shutil.rmtree(".jurat")
    jurat("run")
    assert tally(known()) == EVERY_LABEL
    assert known().design.weights.tolist() == [1] * 2 * CASES


def test_a_label_that_was_corrected_in_the_store_outranks_its_frozen_copy(jurat, frozen):
    write_csv("sheet.csv", [row | {"label": "pass"} for row in read_csv("sheet.csv")])
    jurat("label", "--from", "sheet.csv", "--rater", "ana")
    assert tally(known()) == {("old", 1): CASES, ("new", 1): CASES}


@pytest.mark.parametrize(("rater", "answer"), [("--model", "pass"), ("--rater", "skip")])
def test_neither_a_model_nor_a_skip_outranks_a_persons_frozen_label(jurat, frozen, rater, answer):
    shutil.rmtree(".jurat")
    jurat("run")
    label_by_sheet(jurat, rater=(rater, "other"), label=lambda row: answer)
    assert tally(known()) == EVERY_LABEL
    assert not known().by_model
