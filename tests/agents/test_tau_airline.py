"""τ-bench's 200 airline conversations with GPT-4o (Yao, Shinn, Razavi and Narasimhan, 2024), replayed."""

import json

import pytest

import jurat as library
from jurat.store.database import Store


def test_the_replay_gives_the_published_figures(reference_data, tmp_path):
    folder = reference_data / "tau_airline"
    expected, file = json.loads((folder / "expected.json").read_text()), folder / "gpt-4o-airline.json"
    tasks = {record["task_id"]: record["info"]["task"] for record in json.loads(file.read_text())}
    writes = {
        "type": "trajectory",
        "expected": "{{ actions }}",
        "order": "exact",
        "tools": expected["writing_tools"],
    }
    names = {"type": "trajectory", "expected": "{{ actions }}", "arguments": "ignore"}
    columns = {"id": "task_id", "repeat": "trial", "output": "reward", "messages": "traj"}
    result = library.run(
        cases=[
            {"id": i, "input": task["instruction"], "actions": task["actions"]} for i, task in tasks.items()
        ],
        systems={"gpt-4o": {"outputs": {"file": file, "columns": columns}}},
        repeats=4,
        metrics={
            "done": {"type": "equals", "value": "1", "reduce": "all"},
            **{order: {**names, "order": order} for order in ("in_order", "any", "exact")},
            "writes": writes,
            "keeps": {"type": "trajectory", "forbidden": "transfer_to_human_agents"},
            "short": {"type": "trajectory", "max_steps": expected["most_tool_calls"] - 1},
        },
        root=tmp_path,
    )
    found = result.systems["gpt-4o"].metrics
    assert {own.n for own in found.values()} == {expected["tasks"]}
    assert {name: round(200 * own.mean.estimate) for name, own in found.items()} == {
        "done": expected["passed"],
        "in_order": expected["expected_names_in_order"],
        "any": expected["expected_names_in_any_order"],
        "exact": expected["expected_names_exactly"],
        "writes": expected["writing_calls_exactly_with_arguments"],
        "keeps": 200 - expected["trajectories_that_call_transfer_to_human_agents"],
        "short": 199,
    }
    repeats = found["done"].repeats
    assert repeats.pass_all_by_k == pytest.approx(list(expected["pass_all_k"].values()), abs=1e-5)
    assert [round(each, 3) for each in repeats.pass_all_by_k] == [0.420, 0.273, 0.220, 0.200]
    assert round(50 * repeats.pass_at_k.estimate) == expected["tasks_passed_in_any_trial"]
    with Store.open(tmp_path / ".jurat" / "jurat.db") as store:
        steps = [len(output.reply.steps) for output in store.outputs(store.run())]
        passed = [
            {(s.case_id, s.repeat) for s in store.scores(store.run(), metric=name) if s.value}
            for name in ("done", "writes")
        ]
    assert (len(steps), sum(steps), max(steps)) == tuple(
        expected[key] for key in ("trajectories", "tool_calls", "most_tool_calls")
    )
    assert len(passed[0] & passed[1]) == expected["of_those_rewarded"]
