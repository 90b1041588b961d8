import shutil
from pathlib import Path

from support.endpoint import completion
from support.projects import answers, judged_pair, numbered, write_project
from support.shop import JUDGE, calls, configure, write_cases, write_prompt

VERSIONED = {"version": "1"}


def said(done):
    return " ".join(done.out.split())


def warnings(jurat, *flags):
    return jurat("run", "--json", *flags).json["warnings"]


def test_code_that_changed_under_one_version_is_named_until_it_is_asked_again(jurat, shop):
    shop(bot=VERSIONED, labels=None)
    Path("scratch.py").write_text("print('Nothing imports this.')")
    Path("notes.md").write_text("No code names this.")
    assert warnings(jurat) == []
    write_prompt(wrong=range(100))
    write_cases(range(201))
    for _ in range(2):
        (warning,) = warnings(jurat)
        assert warning.startswith("The replies of bot were reused from before prompt.txt changed")
    assert jurat("run", "--no-cache").code == 1
    assert not any("reused" in warning for warning in warnings(jurat))


def test_a_new_version_needs_no_warning_and_a_versioned_judge_gets_one(jurat, shop):
    shop(bot=VERSIONED, metrics={"good": JUDGE | VERSIONED}, labels=None)
    write_prompt(wrong=[1])
    configure(bot={"version": "2"}, metrics={"good": JUDGE | VERSIONED}, labels=None)
    (warning,) = warnings(jurat)
    assert warning.startswith('The replies of the judge of "good" were reused')


def test_what_was_spent_now_is_told_from_what_was_reused(jurat, stand_in):
    price = {"price": {"input": 1000, "output": 0}}
    write_project(numbered(10), **judged_pair(stand_in, new=price))
    first = jurat("run", "--json").json["systems"]["new"]["usage"]
    assert (first["reused"], first["spent"], first["cost"]) == (0, 0.1, 0.1)
    assert "new: nothing spent, 10 calls reused ($0.10 saved)" in said(jurat("run"))
    write_project(numbered(15), **judged_pair(stand_in, new=price))
    assert "new: 5 calls, $0.0500, and 10 calls reused ($0.10 saved)" in said(jurat("run"))


def test_a_change_that_is_tried_again_shows_its_earlier_verdicts(jurat, shop, monkeypatch):
    shop(labels=None)
    Path("lucky.py").write_text(
        "import os\n"
        "def answer(input):\n"
        "    return 'WRONG ' * (int(input.split()[1]) < int(os.environ['LUCK'])) + input\n"
    )
    configure(bot={"python": "lucky:answer"}, labels=None)
    for luck in ("30", "25", "25"):
        monkeypatch.setenv("LUCK", luck)
        last = jurat("run", "--json").json
    assert ([each["run"] for each in last["earlier"]], last["warnings"]) == ([3], [])
    jurat("prune", "--keep", 1)
    monkeypatch.setenv("LUCK", "0")
    configure(bot={"python": "lucky:answer"}, gate={"margin": 0.1}, seed=7, labels=None)
    done = jurat("run", "--markdown", "r.md")
    assert done.code == 0
    assert "did worse in 2 earlier tries: block in run 4 and block in run 3" in done.err
    assert (
        "**Earlier:** This same change ended in block in run 4 and block in run 3" in Path("r.md").read_text()
    )

    write_prompt(greeting="Hi")
    assert jurat("run", "--json").json["earlier"] == []


def test_settling_a_cached_run_is_no_second_try(jurat, shop):
    shop(cases=30, bot=VERSIONED | {"deterministic": True}, labels=None)
    write_prompt(wrong=[3])
    configure(bot={"version": "2", "deterministic": True}, labels=None)
    jurat("run")
    found = jurat("run", "--settle", "--json").json
    assert (found["verdict"], found["earlier"][0]["verdict"], found["warnings"]) == (
        "pass",
        "inconclusive",
        [],
    )
    assert calls() == 31


def test_asking_some_cases_again_does_not_vouch_for_the_rest(jurat, shop):
    shop(bot=VERSIONED, labels=None)
    write_prompt(wrong=range(100))
    write_cases(range(50))
    assert not any("were reused" in warning for warning in warnings(jurat, "--no-cache"))
    jurat("prune", "--keep", 2)
    write_cases(range(200))
    assert "before prompt.txt changed" in warnings(jurat)[0]
    assert "before prompt.txt changed" in jurat("accept", "--force").err


def test_a_clone_warns_of_a_stale_judge_whose_replies_are_in_the_baseline(jurat, shop, clone):
    shop(metrics={"good": JUDGE | VERSIONED}, labels=None)
    with clone():
        assert warnings(jurat) == []
        with Path("shop.py").open("a") as code:
            code.write("# Stricter now.\n")
        assert 'the judge of "good" were reused from before shop.py changed' in warnings(jurat)[0]


def test_the_judges_replies_in_the_baseline_come_before_this_machines_own(jurat, stand_in, clone):
    settings = judged_pair(stand_in, gate={"baseline": "baseline.jsonl"})
    del settings["systems"]["old"]
    write_project(numbered(100), **settings)
    stand_in.script = lambda call: (
        completion("FAIL", model="judge-1") if call.model == "judge" else answers()(call)
    )
    jurat("run")
    stand_in.script = answers()
    with clone() as colleague:
        jurat("run")
        jurat("accept")
    shutil.copy(colleague / "baseline.jsonl", "baseline.jsonl")
    assert jurat("run", "--json").json["metrics"]["good"]["baseline"]["estimate"] == 1
