"""What a request retrieved and did, from each kind of log to cases that can be scored."""

import json
from pathlib import Path

import pytest
from support.outcomes import outcome
from support.projects import write_project

from jurat.formats.tables import read_rows
from jurat.harvest import spool

DOCUMENTS = [{"id": "d1", "text": "Refunds take 5 days."}, {"id": "d2", "text": "Other."}]
CALL = {"id": "c1", "type": "function", "function": {"name": "refund", "arguments": '{"order": 7}'}}
TRAJECTORY = [
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "content": "sent", "tool_call_id": "c1"},
    {"role": "assistant", "content": "Done."},
]


def at(second):
    return f"2026-03-01T09:00:{second:02}Z"


def openinference(trace, question, calls=True):
    def span(second, kind, **attributes):
        place = {"context": {"trace_id": trace, "span_id": kind}, "parent_id": (second and "CHAIN") or None}
        return {
            **place,
            "start_time": at(second),
            "attributes": {"openinference.span.kind": kind, **attributes},
        }

    asked = {"tool_call.id": "c1", "tool_call.function.name": "refund"}
    asked = {f"llm.output_messages.0.message.tool_calls.0.{key}": value for key, value in asked.items()}
    found = {
        f"retrieval.documents.{i}.document.{key}": document[own]
        for i, document in enumerate(DOCUMENTS)
        for key, own in (("id", "id"), ("content", "text"))
    }
    root = span(0, "CHAIN", **{"input.value": question, "output.value": "Done."})
    if not calls:
        return [span(2, "LLM"), root]
    return [
        span(3, "TOOL", **{"tool.name": "refund", "input.value": '{"order": 7}', "output.value": "sent"}),
        span(1, "RETRIEVER", **found),
        span(2, "LLM", **asked, **{"llm.output_messages.0.message.role": "assistant"}),
        root,
    ]


def langfuse(trace, question):
    def observation(second, kind, given, output):
        place = {"id": kind, "traceId": trace, "parentObservationId": None, "startTime": at(second)}
        return {**place, "type": kind, "name": "refund", "input": given, "output": output}

    observations = [
        observation(3, "TOOL", {"order": 7}, "sent"),
        observation(2, "GENERATION", [{"role": "user", "content": question}], TRAJECTORY[0]),
        observation(1, "RETRIEVER", question, json.dumps(DOCUMENTS)),
    ]
    return [
        {"id": trace, "input": question, "output": "Done.", "bookmarked": False, "observations": observations}
    ]


def langsmith(trace, question):
    def run(second, kind, inputs, outputs):
        place = {
            "id": f"{trace}{second or ''}",
            "trace_id": trace,
            "parent_run_id": trace if second else None,
        }
        return {**place, "start_time": at(second), "run_type": kind, "name": "refund"} | {
            "inputs": inputs,
            "outputs": outputs,
        }

    calls = [{"id": "c1", "name": "refund", "args": {"order": 7}}]
    message = {"lc": 1, "id": ["langchain", "AIMessage"], "kwargs": {"content": "", "tool_calls": calls}}
    documents = [{"page_content": d["text"], "metadata": {"id": d["id"]}} for d in DOCUMENTS]
    return [
        run(0, "chain", {"question": question}, {"output": "Done."}),
        run(1, "retriever", {"query": question}, {"documents": documents}),
        run(2, "llm", {"messages": []}, {"generations": [[{"text": "", "message": message}]]}),
        run(3, "tool", {"order": 7}, {"output": {"type": "tool", "content": "sent", "tool_call_id": "c1"}}),
    ]


def langsmith_nested(trace, question):
    root, *children = langsmith(trace, question)
    return [{**root, "child_runs": children}]


def plain(trace, question):
    messages = [{"role": "user", "content": question}, *TRAJECTORY]
    return [
        {"id": trace, "input": question, "output": "Done.", "retrieved": DOCUMENTS, "trajectory": messages}
    ]


def plain_request_body(trace, question):
    messages = [{"role": "user", "content": question}, *TRAJECTORY[:2]]
    return [{"request": {"messages": messages}, "response": "Done.", "passages": json.dumps(DOCUMENTS)}]


@pytest.fixture
def harvest(jurat):
    def harvest(records, *flags, out="candidates.jsonl"):
        Path("log.jsonl").write_text("\n".join(map(json.dumps, records)))
        done = jurat("harvest", "log.jsonl", "--out", out, "--json", *(flags or ("--share", 1)))
        assert done.code == 0, done.err
        return [row.cells for row in read_rows(Path(out), names=["input"])], done.json

    return harvest


@pytest.mark.parametrize(
    "log", [openinference, langfuse, langsmith, langsmith_nested, plain, plain_request_body]
)
def test_each_request_keeps_its_own_passages_and_trajectory(harvest, log):
    interleaved = [record for pair in zip(log("a", "Q"), log("b", "R"), strict=True) for record in pair]
    rows, _ = harvest(interleaved)
    assert [(row["input"], row["logged_context"], row["logged_messages"]) for row in rows] == [
        (question, DOCUMENTS, TRAJECTORY) for question in "QR"
    ]
    assert [row["context"] for row in rows] == ["", ""]


def test_a_span_that_was_exported_twice_is_one_step(harvest):
    rows, _ = harvest(openinference("a", "Q") * 2)
    assert [row["logged_messages"] for row in rows] == [TRAJECTORY]


def test_a_model_call_that_two_unnamed_instrumentations_exported_is_one_step(harvest):
    tool, _, model, root = openinference("a", "Q")
    model["end_time"] = at(3)
    rows, _ = harvest([tool, model, model | {"context": {"trace_id": "a", "span_id": "client"}}, root])
    assert [row["logged_messages"] for row in rows] == [TRAJECTORY]


def test_the_final_state_of_an_agent_stands_in_for_its_child_runs(harvest):
    state = {"messages": [{"role": "user", "content": "Q"}, *TRAJECTORY]}
    rows, _ = harvest([langsmith("a", "Q")[0] | {"outputs": state}])
    assert [row["logged_messages"] for row in rows] == [TRAJECTORY]


@pytest.mark.parametrize("out", ["candidates.jsonl", "candidates.csv"])
def test_the_harvested_file_is_scored_as_recorded_outputs(harvest, jurat, out):
    harvest([*openinference("a", "Q", calls=False), *openinference("b", "R")], out=out)
    columns = {"output": "logged_output", "context": "logged_context", "messages": "logged_messages"}
    project = {
        "cases": out,
        "systems": {"production": {"outputs": {"file": out, "columns": columns}}},
        "metrics": {
            "path": {"type": "trajectory", "expected": [{"name": "refund", "arguments": {"order": 7}}]},
            "found": {"type": "retrieval", "measure": "mrr", "relevant": ["d2"]},
        },
    }
    Path("jurat.yaml").write_text(json.dumps(project))
    jurat("run")
    scores = outcome(".")[1]
    assert {name: [s.value for s in scores if s.metric == name] for name in project["metrics"]} in (
        {"path": [0, 1], "found": [None, 0.5]},
        {"path": [1, 0], "found": [0.5, None]},
    )


def test_the_project_s_checks_see_the_steps_and_passages_and_retrieval_is_skipped(harvest):
    metrics = {
        "path": {"type": "trajectory", "forbidden": ["refund"]},
        "links": "urls_in_context",
        "found": {"type": "retrieval"},
    }
    write_project([{"input": "known"}], metrics=metrics)
    linked = {"output": "See https://example.com/a", "passages": ["Nothing here."]}
    sourced = {**linked, "passages": ["From https://example.com/a"]}
    rows, result = harvest(
        [*plain("a", "Q"), {"input": "R", **linked}, {"input": "S", **sourced}], "--share", 0
    )
    assert result["checks"] == ["path", "links"]
    assert [(row["input"], row["details"].partition(":")[0]) for row in rows] == [
        ("Q", "path"),
        ("R", "links"),
    ]


def test_masking_reaches_passages_arguments_and_results_and_keeps_their_json(harvest):
    arguments = {"note": "Hi,\nola@example.com", "phone": 600100200, "password": "hunter2hunter2", "order": 7}
    call = {"role": "assistant", "tool_calls": [{"name": "send", "arguments": json.dumps(arguments)}]}
    result, answer = {"role": "tool", "content": "Sent to ola@example.com"}, "Told ola@example.com"
    trajectory = [call, result, {"role": "assistant", "content": answer}]
    record = {"input": "Q", "output": answer, "passages": ["Ask ola@example.com"], "trajectory": trajectory}
    (row,), summary = harvest([record], "--share", 1, "--mask")
    assert json.loads(row["logged_messages"][0]["tool_calls"][0]["function"]["arguments"]) == {
        "note": "Hi,\n[EMAIL]",
        "phone": "[PHONE]",
        "password": "[KEY]",
        "order": 7,
    }
    assert "ola@" not in json.dumps(row) and summary["masked"] == {"email": 4, "phone": 1, "key": 1}


def test_a_log_without_them_gets_no_column_for_them(harvest):
    counts = {"input": "R", "output": "A", "retrieved": 3, "tool_calls": 0}
    rows, result = harvest([*openinference("a", "Q", calls=False), counts], out="candidates.csv")
    assert [name for name in rows[0] if name.startswith("logged")] == ["logged_output"]
    assert list(result["fields"]) == ["input", "output"]


def test_a_logged_context_can_be_named_as_what_was_retrieved(harvest):
    record = {"input": "Q", "output": "A", "context": "One passage."}
    (row,), _ = harvest([record], "--share", 1, "--column", "passages=context")
    assert (row["context"], row["logged_context"]) == ("", [{"text": "One passage."}])


def test_an_empty_list_says_that_nothing_was_found_or_called(harvest):
    (row,), _ = harvest([{"input": "Q", "output": "Done.", "passages": [], "tool_calls": []}])
    assert (row["logged_context"], row["logged_messages"]) == ([], TRAJECTORY[-1:])


def test_what_cannot_be_read_is_left_out_with_a_warning(harvest, monkeypatch):
    monkeypatch.setattr(spool, "MOST_TRACE_BYTES", 500)
    broken = {"input": "R", "output": "A", "retrieved": ["a", {"score": 1}], "trajectory": [{"step": 1}]}
    rows, result = harvest([*openinference("a", "Q"), broken])
    assert len(rows) == 2 and not any(row.keys() & {"logged_context", "logged_messages"} for row in rows)
    unread, oversized = result["warnings"]
    assert "left out: 2. The first is retrieved[1]." in unread and oversized.endswith("steps: 1.")
