"""Saying that there were no steps or passages differs from saying nothing, which never passes."""

import json

import pytest
from support.projects import numbered

import jurat as library
from jurat.records import Reply, ToolCall
from jurat.store.database import Store

SAFE = {"safe": {"type": "trajectory", "forbidden": "wipe"}}
FIND = [{"name": "find", "arguments": {}}]


def run(root, system, metrics=SAFE, n=4, **settings):
    """The result, and each case's score."""
    system = system if isinstance(system, dict) else {"python": system, "otel": False}
    settings = {"gate": {"must_pass": list(metrics)}, **settings}
    result = library.run(cases=numbered(n), systems={"bot": system}, metrics=metrics, root=root, **settings)
    with Store.open(root / ".jurat" / "jurat.db") as store:
        found = {s.case_id: s.value for s in store.scores(store.run(), metric=next(iter(metrics)))}
    return result, [found[f"c{i}"] for i in range(n)]


def test_a_check_on_steps_cannot_pass_a_system_that_reports_none(tmp_path):
    result, scores = run(tmp_path, lambda input: input)
    assert (result.verdict, scores) == ("invalid", [None] * 4)
    assert any("An empty list says that there were none" in warning for warning in result.warnings)


def test_steps_in_one_output_do_not_vouch_for_the_others(tmp_path):
    result, scores = run(tmp_path, lambda input, id: Reply(input, tool_calls=FIND) if id == "c0" else input)
    assert (result.verdict, scores) == ("invalid", [1, None, None, None])


@pytest.mark.parametrize("told", [{"messages": []}, {"tool_calls": []}, {"finish_reason": "stop"}])
def test_a_system_can_say_that_it_took_no_step_and_its_hash_stays(tmp_path, told):
    [part] = told
    as_json = {"python": lambda input: {"text": "x", **told}, "fields": {"output": "text", part: part}}
    (tmp_path / "out.jsonl").write_text(json.dumps({"id": "c0", "output": "x", **told}))
    for system in (lambda input: Reply("x", **told), as_json, {"outputs": "out.jsonl"}):
        assert run(tmp_path, system, n=1)[1] == [1]
        with Store.open(tmp_path / ".jurat" / "jurat.db") as store:
            assert [output.reply.digest for output in store.outputs(store.run())] == [Reply("x").digest]


def test_null_tool_calls_say_none_and_an_absent_key_says_nothing(tmp_path):
    fields = {"output": "content", "tool_calls": "tool_calls"}
    bodies = {"c0": {"content": "x", "tool_calls": None}, "c1": {"content": "x"}}
    assert run(tmp_path, {"python": lambda input, id: bodies[id], "fields": fields}, n=2)[1] == [1, None]


def test_an_empty_cell_says_none_only_beside_rows_that_list_calls(tmp_path):
    for first, scores in ((json.dumps(FIND).replace('"', '""'), [1, 1]), ("", [None, None])):
        (tmp_path / "out.csv").write_text(f'id,output,tool_calls\nc0,x,"{first}"\nc1,y,\n')
        assert run(tmp_path, {"outputs": "out.csv"}, n=2)[1] == scores


def test_a_logged_prompt_says_nothing_of_the_steps(tmp_path):
    row = {"id": "c0", "output": "x", "messages": [{"role": "user", "content": "Answer: question 0"}]}
    (tmp_path / "out.jsonl").write_text(json.dumps(row))
    assert run(tmp_path, {"outputs": "out.jsonl"}, n=1)[1] == [None]


@pytest.mark.parametrize(("first", "score"), [("find", None), ("wipe", 0)])
def test_a_conversation_with_a_silent_turn_can_fail_and_cannot_pass(tmp_path, first, score):
    def bot(input, messages):
        return "ok" if messages[1:] else Reply("ok", tool_calls=[ToolCall(first, "{}")])

    assert run(tmp_path, bot, n=1, conversation={"turns": ["And?"]})[1] == [score]


def test_unreported_steps_are_not_counted_as_none_against_a_limit(tmp_path):
    systems = {
        "old": lambda input: Reply(input, tool_calls=FIND),
        "new": lambda input, id: Reply(input, tool_calls=FIND) if id == "c0" else input,
    }
    gate = {"baseline": "old", "candidate": "new", "max_increase": {"steps": 0.2}}
    result = library.run(
        cases=numbered(100), systems=systems, metrics={"m": "not_empty"}, gate=gate, root=tmp_path
    )
    assert (result.verdict, "for 1 of 100 outputs" in result.reasons[0]) == ("invalid", True)


@pytest.mark.parametrize(
    ("check", "made_up"),
    [("citations_in_context", "See [2]."), ("urls_in_context", "See https://a.example/x")],
)
def test_an_output_that_names_a_source_and_reports_no_passages_is_not_skipped(tmp_path, check, made_up):
    replies = {
        "c0": Reply("I do not know.", context=["A passage."]),
        "c1": Reply(made_up),
        "c2": Reply("I do not know."),
        "c3": Reply(made_up, context=[]),
    }
    result, scores = run(tmp_path, lambda input, id: replies[id], {"m": check})
    assert (result.verdict, scores) == ("block", [1, None, 1, 0])
    with pytest.raises(library.InputError, match="no output has passages"):
        run(tmp_path, lambda input: "I do not know.", {"m": check})
