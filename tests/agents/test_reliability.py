"""`reduce`: gating on pass^k and pass@k."""

import random
from pathlib import Path

import numpy as np
import pytest
from support.labelling import label_by_sheet
from support.labelling import write_project as write_judged_project
from support.projects import numbered, write_project

import jurat as library
from jurat.gate.pairing import case_scores
from jurat.records import MetricInfo
from jurat.scores import ScoreColumn, ScoreTable

GATE = {"baseline": "old", "candidate": "new"}
APP = "def bot(input):\n    return 'ok'\n"


def steady(id):
    return "ok" if int(id[1:]) % 5 else "no"


def flaky(id, repeat):
    return "ok" if random.Random(f"{id}-{repeat}").random() > 0.17 else "no"


def gated(root, reduce, old=steady, new=flaky, n=400, repeats=5, gate=GATE, **more):
    metrics = {"done": {"type": "equals", "reduce": reduce}}
    systems, cases = {"old": old, "new": new}, numbered(n, reference="ok")
    return library.run(
        cases=cases, systems=systems, metrics=metrics, repeats=repeats, gate=gate, root=root, **more
    )


def test_an_agent_whose_mean_holds_and_whose_pass_k_halves_is_blocked(tmp_path):
    by_mean, by_all, by_any = (gated(tmp_path, reduce) for reduce in ("mean", "all", "any"))
    assert [each.verdict for each in (by_mean, by_all, by_any)] == ["pass", "block", "pass"]
    assert any("give the metric `reduce: all`" in warning for warning in by_mean.warnings)
    always = np.mean([all(flaky(f"c{i}", r) == "ok" for r in range(5)) for i in range(400)])
    done = by_all.metrics["done"]
    assert (done.reduce, done.k, done.baseline.estimate, done.candidate.estimate) == ("all", 5, 0.8, always)
    assert by_all.reasons[0].startswith('new is worse than old on pass^5 of "done"')
    own = by_all.systems["new"].metrics["done"]
    assert (own.repeats.pass_all_k.estimate, own.mean) == (
        always,
        by_mean.systems["new"].metrics["done"].mean,
    )


@pytest.mark.parametrize(
    ("reduce", "tries", "trials"),
    [
        ("all", [1, 1, 1, 0, 1], [1, 0]),
        ("all", [np.nan, 0, 1, np.nan], [0, np.nan]),
        ("any", [np.nan, 1, 0, np.nan, 0, 0], [1, np.nan, 0]),
        ("all", [1], [np.nan]),
        ("all", [0], [0]),
        ("all", [], []),
    ],
)
def test_each_k_repeats_are_one_trial_and_a_missing_score_is_never_a_pass(reduce, tries, trials):
    zeros = np.zeros(len(tries), dtype=np.int64)
    column = ScoreColumn(["s"], zeros, zeros, np.arange(len(tries)), np.array(tries, dtype=float))
    table = ScoreTable(["c"], ["s"], {"m": MetricInfo("m", reduce=reduce, k=2)}, {"m": column})
    np.testing.assert_equal(case_scores(table, "m", "s").column.value, trials)


def test_settling_keeps_k_and_adds_whole_trials(tmp_path):
    def sometimes(id, repeat):
        return "no" if id in ("c1", "c2", "c3") and repeat % 3 == 1 else steady(id)

    worse = gated(tmp_path, "all", new=sometimes, n=20, repeats=3, settle=True)
    assert (worse.verdict, worse.scope, worse.metrics["done"].k) == ("block", "suite", 3)
    assert worse.metrics["done"].difference.estimate == pytest.approx(-0.15)
    assert gated(tmp_path, "all", new=lambda id: steady(id), n=40, repeats=3, settle=True).verdict == "pass"


def test_min_is_about_pass_k(tmp_path):
    gate = {"candidate": "new", "min": {"done": 0.7}}
    assert [gated(tmp_path, reduce, n=100, gate=gate).verdict for reduce in ("mean", "all")] == [
        "pass",
        "block",
    ]


def test_a_baseline_with_fewer_repeats_grants_no_pass(jurat):
    Path("app.py").write_text(APP)
    metrics, systems = {"done": {"type": "equals", "reduce": "all"}}, {"bot": {"python": "app:bot"}}
    write_project(
        numbered(100, reference="ok"), systems=systems, metrics=metrics, gate={"baseline": "b.jsonl"}
    )
    assert "changes nothing until `repeats`" in jurat("run").err
    jurat("accept")
    short = jurat("run", "--repeats", 3, "--json").json
    assert (short["verdict"], "pass^3 needs 3 repeats" in short["reasons"][0]) == ("invalid", True)
    assert "accept it again with `--force`" in short["reasons"][0]
    assert jurat("accept", "--force").code == 0
    assert [jurat("run", "--repeats", k, "--json").json["verdict"] for k in (3, 2)] == ["pass", "pass"]


def test_one_recording_cannot_stand_for_k_repeats(tmp_path):
    (tmp_path / "out.csv").write_text("id,output\nc0,ok\n")
    with pytest.raises(library.InputError, match="needs 5 repeats of each case"):
        gated(tmp_path, "all", new={"outputs": "out.csv"})


def test_a_grade_has_no_pass_k(tmp_path):
    metrics = {"f1": {"type": "token_f1", "reduce": "all"}}
    with pytest.raises(library.InputError, match=r"metrics\.f1: `reduce: all` counts passes"):
        library.run(cases=numbered(1, reference="a"), systems={"bot": steady}, metrics=metrics, root=tmp_path)


@pytest.mark.parametrize(
    ("new", "verdicts"),
    [
        ("'Fine. (wrong)' if repeat and i % 3 == 0 else 'Fine. (correct)'", ("block", "block")),
        ("'Certainly. (wrong)' if i % 3 == 0 else 'Fine. (correct)'", ("pass", "block")),
        ("'Fine. (correct)'", ("pass", "pass")),
    ],
)
def test_labels_on_the_first_repeat_can_block_pass_k_and_cannot_lift_its_block(jurat, new, verdicts):
    Path("agents.py").write_text(
        "def old(input):\n    return f'{input} (correct)'\n"
        f"def new(input, id, repeat):\n    i = int(id.split('-')[-1])\n    return input + ({new})\n"
    )
    metric = {"type": "judge", "python": "judges:tone", "criterion": "The answer is right.", "reduce": "all"}
    systems = {name: {"python": f"agents:{name}"} for name in ("old", "new")}
    write_judged_project(metric=metric, systems=systems, repeats=3, gate={**GATE, "margin": 0.1})
    before = jurat("run", "--json").json["verdict"]
    label_by_sheet(jurat)
    assert (before, jurat("compare", "old", "new", "--json").json["verdict"]) == verdicts
