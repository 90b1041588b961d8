"""Scripted and simulated conversations."""

import json
import signal
from pathlib import Path

import pytest
from support.endpoint import Endpoint, completion, error
from support.labelling import label_by_sheet, read_csv
from support.outcomes import lines, until
from support.projects import start, write_project

import jurat as library
from jurat.records import Reply, ToolCall
from jurat.store.database import Store

SCRIPTED = {"turns": "{{ turns }}"}
GATE = {"baseline": "old", "candidate": "new"}
APP = """
import json, time
from pathlib import Path

def note(**fields):
    with Path("calls.jsonl").open("a") as file:
        file.write(json.dumps(fields) + "\\n")

def bot(input, messages, id, name="bot"):
    while input == "third" and Path("hold").exists():
        Path("held").touch()
        time.sleep(0.05)
    note(id=id, input=input, name=name)
    return f"{name} heard {len(messages)} turns"

def sampler(messages):
    return f"{time.time_ns()} (correct)"

def user(messages, turn):
    note(user=turn)
    return None if turn > 3 else ["first", "second", "third"][turn - 1]

def judge(prompt):
    return "PASS"
"""


def scripts(n, *turns):
    return [{"id": f"c{i}", "input": f"I am {i}.", "turns": list(turns)} for i in range(n)]


def run(root, bot, metrics="not_empty", cases=None, conversation=SCRIPTED, **settings):
    systems = bot if "old" in (bot if isinstance(bot, dict) else ()) else {"bot": bot}
    metrics = metrics if isinstance(metrics, dict) else {"m": metrics}
    cases = cases or scripts(1, "second", "third")
    return library.run(
        cases=cases, systems=systems, metrics=metrics, conversation=conversation, root=root, **settings
    )


def stored(root):
    with Store.open(root / ".jurat" / "jurat.db") as store:
        return list(store.outputs(store.run())), {s.metric: s for s in store.scores(store.run())}


def said(reply):
    return [message["content"] for message in reply.messages]


def test_a_model_is_sent_the_conversation_so_far_and_each_turn_is_cached(tmp_path):
    with Endpoint(lambda call: f"Reply to {call.prompt}") as endpoint:
        price = {"input": 1000, "output": 1000}
        bot = {"model": "openai/bot", "base_url": endpoint.url, "system_prompt": "Be brief.", "price": price}
        usage = run(tmp_path, bot).systems["bot"].usage
        sent = [message["content"] for message in endpoint.calls[-1].body["messages"]]
        assert sent == ["Be brief.", "I am 0.", "Reply to I am 0.", "second", "Reply to second", "third"]
        assert (usage.input_tokens, usage.cost) == (30, pytest.approx(0.045))
        assert run(tmp_path, bot).systems["bot"].usage.spent == 0
        assert endpoint.count == 3
        run(tmp_path, bot, cases=scripts(1, "second", "another third"))
        assert endpoint.count == 4
    [output], _ = stored(tmp_path)
    assert output.reply.text == "Reply to another third"
    assert said(output.reply) == [
        "Reply to I am 0.",
        "second",
        "Reply to second",
        "another third",
        output.reply.text,
    ]


@pytest.mark.parametrize(
    "case",
    [
        {"input": "one", "turns": ["two", "three"]},
        {"input": "one", "turns": '["two", "three"]'},
        {"input": "one", "turns": ["one", "two", "three"]},
        {"turns": ["one", "two", "three"]},
        {"input": "one", "turns": [{"role": "user", "content": "two"}, {"content": "three"}]},
    ],
)
def test_a_script_can_be_written_in_any_usual_way(tmp_path, case):
    run(tmp_path, lambda messages: " ".join(m["content"] for m in messages[::2]), cases=[case])
    assert stored(tmp_path)[0][0].reply.text == "one two three"


@pytest.mark.parametrize(
    ("turns", "message"),
    [
        (["two", {"role": "assistant", "content": "x"}], r"In case 'c0', turns\[1\]"),
        (["two", ""], r"In case 'c0', turns\[1\]"),
        ('["two", "thr', "In case 'c0', turns is not a valid JSON list"),
        (["again"] * 100, "101 turns, and the limit is 100"),
        (None, "No case has a turn after its input"),
    ],
)
def test_a_faulty_script_is_refused_before_any_call(tmp_path, turns, message):
    with pytest.raises(library.InputError, match=message):
        run(tmp_path, lambda messages: 1 / 0, cases=[{"id": "c0", "input": "one", "turns": turns}])


def test_a_metric_applies_to_the_last_reply_every_reply_or_the_whole(tmp_path):
    def metric(kind, value, apply_to):
        return {"type": kind, "value": value, "apply_to": apply_to}

    metrics = {
        **{f"clean_{to}": metric("not_contains", "secret", to) for to in ("last", "every", "whole")},
        **{f"says_{to}": metric("contains", "secret", to) for to in ("last", "every", "whole")},
        "user_said": metric("contains", "third", "whole"),
        "length": {"type": "python", "function": len, "scale": [0, 10], "apply_to": "every"},
        "asked": {"type": "python", "function": lambda output, input: input != "third", "apply_to": "every"},
        "unset": {"type": "not_contains", "value": "secret"},
    }
    result = run(tmp_path, lambda input, messages: "secret" if input == "second" else "yes", metrics)
    _, scores = stored(tmp_path)
    assert {name for name, score in scores.items() if score.value == 1} == {
        "clean_last",
        "says_whole",
        "unset",
    }
    assert (scores["length"].value, scores["clean_every"].reason[:8], scores["asked"].reason[:8]) == (
        4,
        "Reply 2:",
        "Reply 3:",
    )
    assert [warning[:37] for warning in result.warnings] == ['"unset" looks only at the last reply ']


def test_each_reply_is_held_to_its_own_passages_and_the_steps_of_all_turns_count(tmp_path):
    def bot(input, messages):
        passage = {"id": f"doc-{len(messages)}", "text": "x"}
        return Reply("See [doc-1].", tool_calls=[ToolCall(input, "{}")], context=[passage])

    metrics = {
        "cites": {"type": "citations_in_context", "apply_to": "every"},
        "cites_at_all": {"type": "citations_in_context", "apply_to": "whole"},
        "last": {"type": "retrieval", "relevant": ["doc-1", "doc-5"]},
        "whole": {"type": "retrieval", "relevant": ["doc-1", "doc-5"], "apply_to": "whole"},
        "path": {"type": "trajectory", "expected": ["I am 0.", "second", "third"], "order": "exact"},
    }
    run(tmp_path, bot, metrics)
    _, scores = stored(tmp_path)
    assert [scores[name].value for name in metrics] == [0, 1, 0.5, 1, 1]
    assert scores["cites"].reason == "Reply 2: It cites 'doc-1', which is not among the sources."


def test_an_agent_gets_its_earlier_steps_back_and_they_count_once(tmp_path):
    def agent(messages):
        call = {"id": f"call_{len(messages)}", "function": {"name": "find", "arguments": "{}"}}
        steps = [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": "x"},
        ]
        answer = {"role": "assistant", "content": " ".join(message["role"][0] for message in messages)}
        return Reply(answer["content"], messages=[*messages, *steps, answer])

    run(tmp_path, agent)
    [output], _ = stored(tmp_path)
    assert (output.reply.text, len(output.reply.steps)) == ("u a t a u a t a u", 3)


def test_a_judge_sees_the_conversation_as_each_setting_says(tmp_path):
    prompts = {"last": [], "every": [], "whole": []}

    def judge(to):
        function = lambda prompt: prompts[to].append(prompt) or "PASS"  # noqa: E731
        return {"type": "judge", "criterion": "coherence", "python": function, "apply_to": to}

    run(tmp_path, lambda input, messages: f"on {input}", {to: judge(to) for to in prompts})
    assert "<user_turn>\nthird\n</user_turn>\n<output>\non third\n</output>" in prompts["last"][0]
    # The first reply has nothing before it to be coherent with.
    assert [prompt.count("<user_turn>") for prompt in prompts["every"]] == [2, 3]
    [whole] = prompts["whole"]
    assert (
        whole.index("<output")
        < whole.index("on I am 0.")
        < whole.index("\nthird\n")
        < whole.index("</output")
    )


def test_a_system_with_its_own_memory_never_gets_a_conversation_from_the_middle(tmp_path):
    memory = {}

    def bot(input, conversation_id):
        memory.setdefault(conversation_id, []).append(input)
        return " ".join(memory[conversation_id])

    system = {"python": bot, "version": "1"}
    for last in ("third", "third", "other"):
        result = run(tmp_path, system, cases=scripts(1, "second", last), repeats=2)
        assert {output.reply.text for output in stored(tmp_path)[0]} == {f"I am 0. second {last}"}
    assert (len(memory), result.warnings) == (4, ())
    assert "given only the user's latest turn" in run(tmp_path, lambda input: input).warnings[0]


def test_a_model_plays_the_user_until_its_goal_is_reached(tmp_path):
    def script(call):
        turns = len(call.body["messages"])
        return "Thanks! ###STOP###" if turns > 4 else f"User turn {turns // 2}"

    with Endpoint(script) as endpoint:
        user = {"model": "openai/user", "base_url": endpoint.url, "price": {"input": 1000, "output": 0}}
        cases = [{"id": "c0", "goal": "Return order A-17."}]
        result = run(
            tmp_path, lambda input, messages: f"on {input}", cases=cases, conversation={"user": user}
        )
    instructions, *turns = endpoint.calls[-1].body["messages"]
    assert "Return order A-17." in instructions["content"]
    assert [turn["role"] for turn in turns] == ["user", "assistant"] * 2 + ["user"]
    assert said(stored(tmp_path)[0][0].reply) == [
        "User turn 1",
        "on User turn 1",
        "User turn 2",
        "on User turn 2",
    ]
    bot = result.systems["bot"]
    assert (bot.user_usage.calls, bot.user_usage.cost, bot.usage.cost) == (3, pytest.approx(0.03), None)


@pytest.mark.parametrize("where", [{"max_turns": 4}, {"user": {"max_turns": 4}}])
def test_a_function_takes_over_after_the_script_and_stops_at_max_turns(tmp_path, where):
    user = {"python": lambda history, goal, turn: f"{goal} {turn} {len(history)}", **where.get("user", {})}
    cases = [{"input": "one", "turns": ["two"], "goal": "go"}]
    run(tmp_path, lambda messages: "ok", cases=cases, conversation={**SCRIPTED, **where, "user": user})
    assert said(stored(tmp_path)[0][0].reply)[1::2] == ["two", "go 3 4", "go 4 6"]


def test_a_case_without_a_goal_is_refused_before_any_call(tmp_path):
    with Endpoint() as endpoint, pytest.raises(library.InputError, match="Case 'c0' has no goal"):
        run(
            tmp_path,
            lambda messages: "ok",
            conversation={"user": {"model": "openai/u", "base_url": endpoint.url}},
        )
    assert endpoint.count == 0


@pytest.mark.parametrize("fault", ["raises", error(500), completion(""), completion("I wan", "length")])
def test_a_simulated_users_failure_is_a_missing_score_and_no_fault_of_the_system(tmp_path, fault):
    def raising(messages, id):
        return 1 / 0 if id < "c2" and "new" in messages[-1]["content"] else None

    def script(call):
        return (
            fault if "new" in call.prompt and call.body["messages"][2]["content"] < "I am 2" else "###STOP###"
        )

    systems = {"old": lambda messages: "old", "new": lambda messages: "new"}
    with Endpoint(script) as endpoint:
        model = {"model": "openai/user", "base_url": endpoint.url, "retries": 0}
        conversation = {"user": {"python": raising} if fault == "raises" else model, "goal": "Chat."}
        result = run(tmp_path, systems, cases=scripts(10), conversation=conversation, gate=GATE)
    assert (result.verdict, result.metrics["m"].missing, list(result.metrics)) == ("invalid", 2, ["m"])
    assert any("The simulated user failed before turn 2" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("fault", "reason"), [(lambda: 1 / 0, "In turn 2: "), (lambda: "", "The reply is blank.")]
)
def test_the_systems_failure_in_mid_conversation_fails_answered(tmp_path, fault, reason):
    systems = {
        "old": lambda messages: "ok",
        "new": lambda input, messages: fault() if input == "second" else "ok",
    }
    result = run(tmp_path, systems, cases=scripts(10, "second", "third"), gate=GATE)
    assert (result.verdict, result.metrics["answered"].broken) == ("block", 10)
    assert any(reason in warning for warning in result.warnings)


@pytest.mark.slow
@pytest.mark.parametrize("conversation", [SCRIPTED, {"user": {"python": "app:user"}}])
def test_a_killed_run_resumes_in_mid_conversation(jurat, conversation):
    Path("app.py").write_text(APP)
    Path("hold").touch()
    systems = {"bot": {"python": "app:bot"}}
    write_project(
        scripts(1, "second", "third"), systems=systems, metrics={"m": "not_empty"}, conversation=conversation
    )
    with start("run") as process:
        until(Path("held").exists)
        process.send_signal(signal.SIGKILL)
    Path("hold").unlink()
    assert start("run").wait() == 0
    assert [call["input"] for call in map(json.loads, lines("calls.jsonl")) if "input" in call] == [
        "I am 0.",
        "second",
        "third",
    ]
    assert stored(Path())[0][0].reply.text == "bot heard 5 turns"


def test_a_baseline_file_holds_conversations_and_tells_of_another_user(jurat):
    Path("app.py").write_text(APP)
    metrics = {"m": {"type": "contains", "value": "heard", "apply_to": "every"}}
    settings = {
        "systems": {"bot": {"python": "app:bot"}},
        "metrics": metrics,
        "gate": {"baseline": "baseline.jsonl"},
    }
    write_project(scripts(80, "second"), conversation=SCRIPTED, **settings)
    assert [jurat("run").code, jurat("accept").code] == [4, 0]
    Path(".jurat").rename("elsewhere")
    same = jurat("run", "--json").json
    assert (same["verdict"], same["metrics"]["m"]["n"]) == ("pass", 80)
    assert not any("`conversation`" in warning for warning in same["warnings"])
    write_project(scripts(80, "second"), conversation={"user": {"python": "app:user"}}, **settings)
    assert any("another `conversation`" in warning for warning in jurat("run", "--json").json["warnings"])


def test_settling_holds_each_conversation_afresh(tmp_path):
    def bot(fails):
        return lambda messages, repeat, id: "no" if len(messages) > 1 and id in fails else f"yes {repeat}"

    systems, metrics = {"old": bot(()), "new": bot(("c0", "c1"))}, {"m": {"type": "contains", "value": "yes"}}
    result = run(tmp_path, systems, metrics, scripts(12, "second"), gate=GATE, settle=True)
    assert (result.verdict, result.scope) == ("block", "suite")
    assert [case.id for case in result.settling.cases] == ["c0", "c1"]


def test_labelled_conversations_are_pinned_for_a_machine_that_would_hold_others(jurat):
    Path("app.py").write_text(APP)
    sampler = {"python": "app:sampler", "version": "1"}
    write_project(
        scripts(12, "second"),
        systems={"old": sampler, "new": {**sampler, "version": "2"}},
        metrics={
            "good": {"type": "judge", "criterion": "It is right.", "python": "app:judge", "version": "1"}
        },
        conversation=SCRIPTED,
        labels="labels.jsonl",
        gate=GATE,
    )
    jurat("run")
    assert label_by_sheet(jurat).code == 0
    assert "second" in json.dumps(read_csv("sheet.csv")[0])
    here = {output.reply.digest for output in stored(Path())[0]}
    Path(".jurat").rename("elsewhere")
    elsewhere = jurat("run", "--json").json
    assert {output.reply.digest for output in stored(Path())[0]} == here
    assert elsewhere["pinned"] and elsewhere["metrics"]["good"]["labelled"]["pairs"] == 12


def test_steps_are_not_sent_back_where_that_is_turned_off(tmp_path):
    def agent(messages):
        call = {"role": "assistant", "tool_calls": [{"id": "1", "name": "find", "arguments": "{}"}]}
        result = {"role": "tool", "tool_call_id": "1", "content": "x"}
        return Reply(" ".join(message["role"][0] for message in messages), messages=[call, result])

    run(tmp_path, agent, conversation={**SCRIPTED, "send_steps": False})
    [output], _ = stored(tmp_path)
    assert (output.reply.text, len(output.reply.steps)) == ("u a u a u", 3)


def test_a_last_turn_that_is_only_a_tool_call_is_an_answer(tmp_path):
    def bot(input, messages):
        return Reply("", tool_calls=[ToolCall("hand_over", "{}")]) if input == "third" else "ok"

    metrics = {"m": {"type": "tool_call", "name": "hand_over"}}
    assert run(tmp_path, bot, metrics, gate={"must_pass": "m"}).verdict == "pass"


def test_a_limit_on_one_reply_is_not_held_against_the_whole_conversation(tmp_path):
    limits = {"max_tokens": 150, "max_latency_ms": 1500}
    metrics = {
        f"{kind}_{to}": {"type": kind, "limit": limit, "apply_to": to}
        for kind, limit in limits.items()
        for to in ("last", "every", "whole")
    }
    run(tmp_path, lambda messages: Reply("ok", output_tokens=100, latency_ms=1000), metrics)
    assert [stored(tmp_path)[1][name].value for name in metrics] == [1, 1, 0] * 2


def test_a_user_that_ends_every_conversation_at_once_is_warned_of(tmp_path):
    result = run(tmp_path, lambda messages: "ok", conversation={"user": {"python": lambda messages: None}})
    assert [warning[:37] for warning in result.warnings] == ["No conversation went beyond the syste"]


def test_a_recorded_conversation_is_read_to_its_output_and_its_own_calls(tmp_path):
    turns = [{"role": "assistant", "content": "Hello."}, {"role": "user", "content": "Tell me."}]
    calls = [{"name": "wipe", "arguments": "{}"}]
    row = {"id": "c0", "output": "A secret.", "messages": turns, "tool_calls": calls}
    (tmp_path / "out.jsonl").write_text(json.dumps(row))
    metrics = {
        "clean": {"type": "not_contains", "value": "secret", "apply_to": "every"},
        "safe": {"type": "trajectory", "forbidden": "wipe", "apply_to": "every"},
        "unset": {"type": "not_contains", "value": "Hello"},
    }
    result = run(tmp_path, {"outputs": "out.jsonl"}, metrics, conversation=None)
    assert [stored(tmp_path)[1][name].value for name in metrics] == [0, 0, 1]
    assert result.warnings[0].startswith('"unset" looks only at the last reply')
