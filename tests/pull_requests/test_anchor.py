import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.labelling import JUDGES, PAIRWISE, write_lines
from support.shop import JUDGE, calls, configure, label, write_cases, write_prompt, write_shop

import jurat as library

ANCHORED = {"anchor": "release.jsonl"}


@pytest.fixture
def decayed(jurat, shop):
    """Accepts so many lost cases since the anchor, and leaves a change that loses some more."""

    def lose(accepted, more, gate=(), **settings):
        shop(**settings)
        shutil.copy("baseline.jsonl", "release.jsonl")
        write_prompt(wrong=range(accepted))
        jurat("run")
        assert jurat("accept", "--force").code == 0
        configure(gate=ANCHORED | dict(gate), **{k: v for k, v in settings.items() if k != "cases"})
        write_prompt(wrong=range(accepted + more))
        calls()

    return lose


def test_small_drops_add_up_to_a_block_in_every_format(jurat, decayed):
    decayed(18, 2)
    done = jurat("run", "--markdown", "r.md", "--junit", "r.xml", "--html", "r.html")
    assert (done.code, calls()) == (1, 200)
    found = jurat("report", "--json").json
    assert (found["metrics"]["good"]["verdict"], found["anchor"]["metrics"]["good"]["broken"]) == ("pass", 20)
    assert found["reasons"] == [
        'Against the anchor release.jsonl: bot is worse than release.jsonl on "good", by 10 points.',
        "Against baseline.jsonl alone, the verdict would be pass.",
    ]
    assert f"jurat show --run {found['anchor']['run']} --broken" in done.out
    assert len(jurat("show", "--run", found["anchor"]["run"], "--broken", "--json").json["cases"]) == 20
    assert "| against the anchor | release.jsonl | bot |" in Path("r.md").read_text()
    assert "good, against the anchor" in Path("r.html").read_text()
    failed = [case.get("name") for case in ElementTree.parse("r.xml").iterfind(".//testcase[failure]")]
    assert failed == ["verdict", "anchor"]
    assert jurat("compare", "baseline.jsonl", "bot").code == 1
    assert jurat("compare", "baseline.jsonl", "bot", "--margin", 0.06).code == 1
    assert jurat("accept").code == 2
    assert jurat("accept", "--force", "--anchor").code == 0
    found = jurat("run", "--json").json
    assert (found["verdict"], found["anchor"]) == ("pass", None)


def test_a_pass_needs_both(jurat, decayed):
    decayed(3, 2)
    found = jurat("run", "--json").json
    assert (found["verdict"], found["metrics"]["good"]["verdict"]) == ("inconclusive", "pass")
    write_prompt(wrong=range(2))
    assert (
        jurat("run", "--json").json["reasons"][-1]
        == "Against the anchor release.jsonl, the verdict is pass too."
    )


def test_the_two_comparisons_share_one_chance_of_a_false_block():
    """14 cases broke and 5 were fixed: p is 1.9%, under 2.5% and over half of it."""
    rows = [
        {"id": i, "system": system, "score": i >= 14 if system == "new" else not 14 <= i < 19}
        for i in range(100)
        for system in ("oldest", "old", "new")
    ]
    assert library.compare("old", "new", table=rows).verdict == "block"
    assert library.compare("old", "new", table=rows, anchor="old").verdict == "block"
    anchored = library.compare("old", "new", table=rows, anchor="oldest")
    assert (anchored.verdict, anchored.anchor.verdict) == ("inconclusive", "inconclusive")
    assert "is not checked" in library.compare("old", "new", table=rows, anchor="other").warnings[0]


def test_deleting_the_decayed_cases_counts_until_it_is_accepted(jurat, decayed):
    decayed(18, 2)
    write_cases(range(20, 200))
    found = jurat("run", "--json").json
    assert (found["verdict"], len(found["anchor"]["removed_cases"])) == ("inconclusive", 20)
    jurat("accept")
    done = jurat("run")
    assert (done.code, "20 cases of the anchor went with accepted changes" in done.out) == (0, True)


def test_a_failed_call_is_not_tried_again_for_the_anchor(jurat, decayed):
    decayed(1, 0)
    write_prompt(crashes=range(60), crash_rate=0.5)
    found = jurat("run", "--json").json
    assert calls() == 200
    assert found["anchor"]["metrics"]["answered"]["broken"] == found["metrics"]["answered"]["broken"] > 0


@pytest.mark.parametrize(("more", "expected"), [(0, "pass"), (1, "block")])
def test_a_small_suite_is_settled_against_both(jurat, decayed, more, expected):
    decayed(1, more, {"settle": True}, cases=30, bot={"deterministic": True})
    found = jurat("run", "--json").json
    assert (found["verdict"], found["scope"], found["metrics"]["good"]["verdict"]) == (
        expected,
        "suite",
        "pass",
    )


def test_labels_on_the_anchors_run_find_what_the_judge_missed(jurat, shop, clone):
    shop()
    shutil.copy("baseline.jsonl", "release.jsonl")
    write_prompt(promises=range(30))
    jurat("run")
    jurat("accept")
    configure(gate=ANCHORED)
    found = jurat("run", "--json").json
    label(jurat, "ana", "--run", found["anchor"]["run"])
    with clone():
        assert (found["verdict"], jurat("run").code) == ("pass", 1)


def test_a_live_system_or_a_run_can_be_the_anchor(jurat, shop):
    shop()
    Path("old.py").write_text("def answer(input): return input\n")
    write_prompt(wrong=range(20))
    jurat("run")
    jurat("accept", "--force")
    configure(gate={"anchor": 1})
    assert jurat("run", "--json").json["anchor"]["baseline"] == "bot@1"
    configure(
        systems={"bot": {"python": "shop:answer"}, "v1": {"python": "old:answer"}}, gate={"anchor": "v1"}
    )
    assert jurat("run", "--stop-early").code == 1


def test_deleting_the_baseline_is_no_way_round_the_anchor(jurat, decayed):
    decayed(18, 2)
    Path("baseline.jsonl").unlink()
    assert (jurat("run").code, jurat("accept").code) == (1, 2)
    write_cases(range(20, 200))
    assert jurat("run").code == 4
    assert len(jurat("accept", "--json").json["removed"]) == 20


def test_a_case_counts_in_its_old_slice_until_the_move_is_accepted(jurat):
    def write_slices(vip):
        rows = [
            {"id": f"q{i}", "input": f"order {i}", "slice": "vip" if i in vip else "rest"} for i in range(600)
        ]
        write_lines("cases.jsonl", rows)

    write_shop(labels=None)
    write_slices(range(100))
    for wrong in (0, 12):
        write_prompt(wrong=range(wrong))
        jurat("run")
        jurat("accept", "--force")
        if not wrong:
            shutil.copy("baseline.jsonl", "release.jsonl")
    configure(gate=ANCHORED | {"critical_slices": ["vip"]}, labels=None)
    write_slices(range(12, 100))
    assert jurat("run").code == 1
    jurat("accept", "--force")
    assert jurat("run", "--json").json["verdict"] == "pass"


def test_a_case_that_a_sample_left_out_is_not_taken_for_retired(jurat, shop):
    shop(cases=400)
    shutil.copy("baseline.jsonl", "release.jsonl")
    configure(cases={"file": "cases.jsonl", "sample": 150})
    jurat("run")
    assert "goes from 400 cases to 150" in jurat("accept").err
    drawn = {json.loads(line).get("id") for line in Path("baseline.jsonl").read_text().splitlines()}
    write_cases(i for i in range(400) if f"q{i}" in drawn or i > 100)
    configure(gate=ANCHORED)
    found = jurat("run", "--json").json
    assert (found["verdict"], found["anchor"]["retired_cases"]) == ("inconclusive", [])
    assert "jurat accept --anchor" in found["reasons"][-1]


def test_a_skip_that_was_accepted_no_longer_counts_against_the_anchor(jurat, shop):
    Path("checks.py").write_text(
        "def every(output): return True\n"
        "def some(output, id): return None if len(id) == 2 or '9' in id else True\n"
    )
    shop(metrics={"fine": {"type": "python", "function": "checks:every"}})
    shutil.copy("baseline.jsonl", "release.jsonl")
    configure(metrics={"fine": {"type": "python", "function": "checks:some"}}, gate=ANCHORED)
    assert jurat("run", "--json").json["verdict"] == "inconclusive"
    jurat("accept")
    assert jurat("run", "--json").json["verdict"] == "pass"


def test_compare_finds_the_pairs_that_were_judged_against_the_anchor(jurat, decayed):
    Path("judges.py").write_text(JUDGES)
    decayed(1, 1, metrics={"good": JUDGE, "kinder": PAIRWISE})
    assert (jurat("run").code, jurat("compare", "baseline.jsonl", "bot").code) == (0, 0)
    assert "lacks the comparison with the anchor" in jurat("export", "scores.csv").err
