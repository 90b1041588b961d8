import difflib
import json
from pathlib import Path

import pytest
from support.labelling import JUDGES, PAIRWISE
from support.projects import answers, judged_pair, numbered, write_project
from support.shop import JUDGE, calls, configure, write_cases, write_prompt, write_shop

BASELINE = Path("baseline.jsonl")


def accepted_diff(jurat, *flags):
    """The ids of the cases whose lines `accept` changes. The header's is `None`."""
    before = BASELINE.read_text().splitlines()
    jurat("run", *flags)
    assert jurat("accept").code == 0
    diff = difflib.unified_diff(before, BASELINE.read_text().splitlines(), n=0)
    return {json.loads(line[1:]).get("id") for line in diff if line[1:2] == "{"}


def test_the_first_run_scores_the_candidate_and_points_to_accept(jurat):
    pairwise = {"type": "pairwise", "criterion": "It is kinder.", "python": "shop:judge"}
    gate = {"settle": True, "metrics": ["good", "kinder"], "margins": {"kinder": 0.1}}
    write_shop(cases=20, metrics={"good": JUDGE, "kinder": pairwise}, gate=gate, labels=None)
    first = jurat("run", "--stop-early", "--junit", "junit.xml")
    assert (first.code, first.err, calls()) == (4, "Wrote junit.xml\n", 20)
    assert "The baseline baseline.jsonl does not exist" in first.out
    assert "Next:  jurat accept" in first.out
    assert "<error" in Path("junit.xml").read_text()
    done = jurat("accept", "--json").json
    assert (done["compared_with"], done["cases"], done["files"], calls()) == (None, 20, ["baseline.jsonl"], 0)
    assert "too few to settle" in done["warnings"][0]


def test_a_project_with_only_a_pairwise_judge_gets_its_first_baseline(jurat):
    Path("judges.py").write_text(JUDGES)
    write_shop(metrics={"kinder": PAIRWISE})
    assert [jurat(command).code for command in ("run", "accept", "run")] == [4, 0, 0]


def test_a_first_run_that_breaks_a_hard_rule_is_refused(jurat):
    write_shop(cases=20, gate={"must_pass": ["good"]})
    write_prompt(wrong=[3])
    assert jurat("run").code == 1
    assert (jurat("accept").code, BASELINE.exists()) == (2, False)


@pytest.mark.parametrize(
    ("faults", "metric", "word"),
    [({"wrong": range(40)}, JUDGE, "blocked"), ({}, JUDGE | {"python": "shop:answer"}, "invalid")],
)
def test_a_blocked_or_invalid_run_takes_a_flag(jurat, shop, faults, metric, word):
    shop()
    write_prompt(**faults)
    configure(metrics={"good": metric})
    jurat("run")
    before, refused = BASELINE.read_bytes(), jurat("accept")
    assert (refused.code, f"is {word}" in refused.err, BASELINE.read_bytes()) == (2, True, before)
    assert "ended in" in jurat("export", "--baseline", "bot", "other.jsonl").err
    forced = jurat("accept", "--force")
    assert (forced.code, f"is {word}" in forced.err, BASELINE.read_bytes() != before) == (0, True, True)


def test_it_says_what_it_accepts_and_the_diff_shows_only_that(jurat, shop):
    shop()
    assert accepted_diff(jurat) == set()
    assert "Nothing changed" in jurat("accept").out
    jurat("export", "--baseline", "bot", "other.jsonl")
    assert Path("other.jsonl").read_bytes() == BASELINE.read_bytes()
    write_prompt(wrong=[1])
    assert accepted_diff(jurat) == {"q1"}
    write_prompt(wrong=[2])
    write_cases([*range(199), 300], edited=[7])
    assert accepted_diff(jurat) == {"q1", "q2", "q7", "q199", "q300"}
    found = jurat("accept", "--json").json
    assert [found[key] for key in ("broken", "fixed", "new", "removed")] == [
        ["q2"],
        ["q1"],
        ["q300", "q7"],
        ["q199", "q7"],
    ]


def test_a_model_that_is_asked_again_changes_no_line_unless_its_speed_does(jurat):
    write_shop(cases=9, bot={"python": "timed:answer"})
    Path("timed.py").write_text(
        "import jurat, pathlib, random\n"
        "def answer(input):\n"
        "    usual = float(pathlib.Path('usual').read_text())\n"
        "    return jurat.Reply(input, latency_ms=usual * random.uniform(0.95, 1.05))\n"
    )
    Path("usual").write_text("500")
    jurat("run")
    jurat("accept")
    assert accepted_diff(jurat) == set()
    Path("usual").write_text("900")
    assert len(accepted_diff(jurat)) == 9


def test_the_repeats_of_an_unchanged_system_stay(jurat, stand_in):
    settings = judged_pair(stand_in, gate={"baseline": "baseline.jsonl"})
    del settings["systems"]["old"]
    write_project(numbered(6), **settings)
    jurat("run", "--repeats", 4)
    jurat("accept")
    write_project(numbered(7), **settings)
    assert accepted_diff(jurat) == {None, "c6"}
    stand_in.script = answers()
    settings["systems"]["new"]["prompt"] = "new: so, {{ input }}"
    write_project(numbered(7), **settings)
    accepted_diff(jurat)
    assert BASELINE.read_text().count('"output"') == 7


def test_the_check_of_a_deterministic_system_leaves_no_trace(jurat, shop):
    shop(cases=30, bot={"deterministic": True}, gate={"settle": True})
    write_prompt(wrong=[4])
    assert accepted_diff(jurat) == {"q4"}
    assert accepted_diff(jurat) == set()


def test_a_run_against_an_older_baseline_takes_a_flag(jurat, shop):
    shop()
    old = jurat("run", "--json").json["run"]
    write_prompt(greeting="Hi")
    jurat("run")
    jurat("accept")
    assert "was not compared with baseline.jsonl as it is now" in jurat("accept", "--run", old).err


def test_a_baseline_with_conflict_markers_is_mended_by_force(jurat, shop):
    shop(cases=5)
    whole = BASELINE.read_text()
    BASELINE.write_text(whole + "=======\n")
    assert jurat("run").code == 2
    assert jurat("accept", "--force").code == 0
    assert BASELINE.read_text().count("\n") == whole.count("\n")


@pytest.mark.parametrize(
    ("gate", "flags", "message"),
    [
        ({"baseline": "1"}, [], "baseline is 1, which is no file"),
        ({"baseline": None}, [], "has no baseline"),
        ({"baseline": "cases.jsonl"}, ["--force"], "left alone"),
        ({}, ["--anchor"], "has no anchor"),
    ],
)
def test_it_writes_only_a_file_that_the_gate_names(jurat, shop, gate, flags, message):
    shop(cases=5)
    configure(gate=gate)
    done = jurat("accept", *flags)
    assert (done.code, message in done.err) == (2, True), done.err
