import sys
from pathlib import Path

import pytest
from support.endpoint import Endpoint, completion, error
from support.projects import answers, judged_pair, numbered, write_project


def test_a_second_run_repeats_no_call_and_keeps_the_first_latency(jurat, stand_in):
    write_project(numbered(20), **judged_pair(stand_in))
    first = jurat("run", "--json").json
    assert stand_in.count == 80
    second = jurat("run", "--json").json
    for system in first["systems"].values():
        for usage in (system["usage"], system["judge_usage"]):
            assert usage["reused"] == 0
            usage |= {"reused": usage["calls"], "spent": 0.0}
    assert second == {**first, "run": 2}
    assert stand_in.count == 80
    jurat("run", "--no-cache")
    assert stand_in.count == 160


@pytest.mark.parametrize(
    ("change", "calls"),
    [
        ({"new": {"prompt": "newer: {{ input }}"}}, 10),
        ({"new": {"params": {"temperature": 0.5}}}, 5),
        ({"judge": {"criterion": "It is kind."}}, 10),
        ({"new": {"timeout": 9}}, 0),
    ],
)
def test_only_what_changed_is_asked_again(jurat, stand_in, change, calls):
    write_project(numbered(5), **judged_pair(stand_in))
    jurat("run")
    write_project(numbered(5), **judged_pair(stand_in, **change))
    jurat("run")
    assert stand_in.count == 20 + calls


def test_another_endpoint_is_asked_again(jurat, stand_in):
    write_project(numbered(5), **judged_pair(stand_in))
    jurat("run")
    with Endpoint(answers()) as other:
        write_project(numbered(5), **judged_pair(other))
        jurat("run")
        assert other.count == 20


def test_a_failure_is_never_cached(jurat, stand_in):
    write_project(numbered(5), **judged_pair(stand_in))
    stand_in.script = lambda call: error(500) if call.prompt == "new: question 1" else answers()(call)
    assert jurat("run").code == 4
    stand_in.script, before = answers(), stand_in.count
    assert jurat("run").code == 0
    assert stand_in.count - before == 2


def test_five_repeats_are_five_calls_and_then_none(jurat, stand_in):
    system = {"model": "openai/bot", "base_url": stand_in.url}
    write_project(numbered(1), systems={"bot": system}, metrics={"said": "not_empty"}, repeats=5)
    stand_in.script = "x"
    for _ in range(2):
        jurat("run")
        assert stand_in.count == 5


@pytest.mark.parametrize(("version", "calls"), [({}, 6), ({"version": "1"}, 3)])
def test_own_code_is_cached_only_under_a_version(jurat, version, calls):
    Path("counted.py").write_text(
        "calls = []\ndef answer(input):\n    calls.append(input)\n    return input\n"
    )
    write_project(
        numbered(3), systems={"bot": {"python": "counted:answer", **version}}, metrics={"said": "not_empty"}
    )
    jurat("run"), jurat("run")
    assert len(sys.modules["counted"].calls) == calls


def test_identical_outputs_share_one_verdict(jurat, stand_in):
    stand_in.script = lambda call: ["PASS", "FAIL"][call.number % 2] if call.model == "judge" else "same"
    stand_in.delay = 0.01
    write_project(numbered(20), **judged_pair(stand_in))
    good = jurat("run", "--json").json["metrics"]["good"]
    assert (good["broken"], good["fixed"], stand_in.count) == (0, 0, 60)


def test_a_judge_that_became_another_model_judges_the_baseline_again(jurat, stand_in):
    write_project(numbered(80), **judged_pair(stand_in))
    jurat("run")
    stand_in.script = lambda call: (
        completion("FAIL", model="judge-2") if call.model == "judge" else answers()(call)
    )
    write_project(numbered(80), **judged_pair(stand_in, new={"prompt": "newer: {{ input }}"}))
    done = jurat("run", "--json")
    good = done.json["metrics"]["good"]
    assert (good["baseline"]["estimate"], good["broken"], good["notes"]) == (0, 0, ["every case fails"])
    assert done.json["signature_parts"]["reported_versions"]["judges"] == {"good": ["judge-2"]}
    assert stand_in.count == 320 + 80 + 160
    across = jurat("compare", "old@1", "new@2")
    assert across.code == 4 and "judge-1" in across.out and "judge-2" in across.out


def test_a_stop_for_quota_resumes(jurat, stand_in):
    write_project(numbered(30), **judged_pair(stand_in, concurrency=1))
    quota = error(429, "No credit", type="insufficient_quota")
    stand_in.script = lambda call: quota if call.number > 50 else answers()(call)
    stopped = jurat("run")
    assert stopped.code == 4 and stand_in.count < 55
    stand_in.script = answers()
    done = jurat("run", "--json")
    assert (done.code, done.json["run"], done.json["metrics"]["good"]["n"]) == (0, 1, 30)
    assert "Resuming run 1" in done.err and stand_in.count <= 120 + 3


def test_a_resumed_run_is_the_latest_though_another_began_later(jurat, stand_in):
    write_project(numbered(3), **judged_pair(stand_in))
    stand_in.script = error(429, "No credit", type="insufficient_quota")
    assert jurat("run").code == 4
    stand_in.script = answers()
    write_project(numbered(4), **judged_pair(stand_in))
    assert jurat("run", "--json").json["run"] == 2
    write_project(numbered(3), **judged_pair(stand_in))
    assert jurat("run", "--json").json["run"] == 1
    assert jurat("show", "--json").json["run"] == jurat("compare", "old", "new", "--json").json["run"] == 1


def test_a_run_stops_at_its_budget_and_resumes(jurat, stand_in):
    config = judged_pair(stand_in)
    for model in (*config["systems"].values(), *config["metrics"].values()):
        model["price"] = {"input": 1000, "output": 0}
    write_project(numbered(30), **config)
    stopped = jurat("run", "--max-cost", 0.505)
    assert (stopped.code, stand_in.count) == (4, 50) and "budget" in stopped.err
    done = jurat("run", "--json", "--max-cost", 1)
    assert (done.code, done.json["run"], stand_in.count) == (0, 1, 120)


def test_a_budget_needs_a_price(jurat, stand_in):
    write_project(numbered(30), **judged_pair(stand_in))
    done = jurat("run", "--max-cost", 1)
    assert (done.code, stand_in.count) == (4, 1) and "price" in done.err
