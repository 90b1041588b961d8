import json
from pathlib import Path

import pytest

from jurat.formats.tables import read_rows, write_rows
from jurat.formats.traces.times import epoch_seconds


@pytest.fixture
def harvest(jurat):
    def harvest(*files, share=0):
        Path("logs").mkdir()
        for i, records in enumerate(files):
            Path(f"logs/{i}.jsonl").write_text("\n".join(map(json.dumps, records)))
        done = jurat("harvest", "logs", "--share", share, "--json")
        rows = [row.cells for row in read_rows(Path("candidates.jsonl"))]
        return done.json["requests"], [(row["input"], row["logged_output"], row["details"]) for row in rows]

    return harvest


def typed(attributes):
    return [
        {"key": key, "value": {"stringValue" if isinstance(value, str) else "doubleValue": value}}
        for key, value in attributes.items()
    ]


def said(role, text):
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


def spans(*items):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(items)}]}]}


def events(*items):
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": list(items)}]}]}


def test_otlp_spans_with_an_evaluation_that_is_logged_apart(harvest):
    def span(trace, start, question, answer):
        attributes = {
            "gen_ai.input.messages": said("user", question),
            "gen_ai.output.messages": said("assistant", answer),
        }
        return {
            "traceId": trace,
            "spanId": trace + start,
            "parentSpanId": "0",
            "attributes": typed(attributes),
        } | {"startTimeUnixNano": f"177000000{start}000000000"}

    verdict = typed({"gen_ai.evaluation.name": "relevance", "gen_ai.evaluation.score.value": 0.1})
    assert harvest(
        [
            spans(
                {"traceId": "a", "spanId": "0"},
                span("a", "2", "Q", "final"),
                span("a", "1", "Q", "let me look"),
            )
        ],
        [spans(span("b", "1", "R", "fine"))],
        [
            events(
                {
                    "traceId": "a",
                    "spanId": "a1",
                    "eventName": "gen_ai.evaluation.result",
                    "attributes": verdict,
                }
            )
        ],
    ) == (2, [("Q", "final", "relevance: 0.1")])


def test_the_older_genai_conventions(harvest):
    def event(name, body):
        return {"traceId": "a", "spanId": "1", "eventName": name, "body": {"kvlistValue": {"values": body}}}

    message = [{"key": "message", "value": {"kvlistValue": {"values": typed({"content": "A"})}}}]
    flat = {"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "R"}
    flat |= {"gen_ai.completion.0.role": "assistant", "gen_ai.completion.0.content": "B"}
    assert harvest(
        [events(event("gen_ai.user.message", typed({"content": "Q"})), event("gen_ai.choice", message))],
        [spans({"traceId": "b", "attributes": typed(flat), "status": {"code": 2, "message": "cut off"}})],
        share=1,
    ) == (2, [("Q", "A", ""), ("R", "B", "error: cut off")])


def test_openinference_takes_the_root_and_the_annotations_of_its_children(harvest):
    def span(kind, parent, question, **more):
        attributes = {
            "openinference": {"span": {"kind": kind}},
            "input": {"value": question},
            "output": {"value": "A"},
        }
        return {
            "context": {"trace_id": "t", "span_id": kind},
            "parent_id": parent,
            "attributes": attributes,
            **more,
        }

    note = {"name": "helpful", "label": "no", "annotator_kind": "HUMAN"}
    records = [span("RETRIEVER", "CHAIN", "search"), span("LLM", "CHAIN", "Context: Q", annotations=[note])]
    assert harvest([*records, span("CHAIN", None, "Q")]) == (1, [("Q", "A", "helpful: no")])


def test_langfuse_s_bulk_export_is_joined_with_its_scores(harvest):
    def observation(trace, parent, text):
        times = {"start_time": "2026-03-01 10:00:00.000000", "parent_observation_id": parent}
        return {
            "id": text,
            "trace_id": trace,
            "type": "SPAN",
            "input": json.dumps({"question": text}),
            "output": "A",
        } | times

    def score(trace, value):
        return {"trace_id": trace, "name": "thumbs", "value": value, "source": "API", "comment": "why"}

    assert harvest(
        [score("a", 0), score("b", 1), score("gone", 0)],
        [observation("a", "Q", "inner"), observation("a", "", "Q"), observation("b", "", "R")],
    ) == (2, [("Q", "A", "thumbs: 0 (why)")])


def run(name, parent=None, **more):
    message = {"lc": 1, "id": ["langchain", "HumanMessage"], "kwargs": {"content": name}}
    answer = {"generations": [[{"text": "A"}]]}
    place = {"id": name, "trace_id": parent or name, "parent_run_id": parent}
    return {**place, "run_type": "llm", "inputs": {"messages": [[message]]}, "outputs": answer, **more}


def test_langsmith_runs_with_their_feedback(harvest):
    assert harvest(
        [run("Q"), run("child", "Q"), run("R", feedback_stats={"correct": {"n": 2, "avg": 0}}), run("S")],
        [{"run_id": "child", "key": "user_score", "score": 0}],
    ) == (3, [("Q", "A", "user_score: 0"), ("R", "A", "correct: 0")])


def test_the_context_of_a_request_is_kept(jurat):
    record = run("Q") | {"run_type": "chain", "inputs": {"question": "Q", "context": ["a", "b"]}}
    write_rows(Path("runs.jsonl"), list(record), [record])
    jurat("harvest", "runs.jsonl", "--share", 1)
    assert [(r.text("input"), r.text("context")) for r in read_rows(Path("candidates.jsonl"))] == [
        ("Q", "a\n\nb")
    ]


def test_langsmith_s_export_with_json_in_its_cells(jurat):
    record = run("Q", error="boom")
    write_rows(Path("runs.csv"), list(record), [record])
    jurat("harvest", "runs.csv")
    assert [(r.text("input"), r.text("logged_output")) for r in read_rows(Path("candidates.jsonl"))] == [
        ("Q", "A")
    ]


@pytest.mark.parametrize(
    "time",
    [
        *("2026-03-01T09:05:00Z", "2026-03-01T17:05:00+08:00", "2026-03-01 09:05:00.000000", "2026/3/1 9:05"),
        *("01.03.2026 09:05", "2026年3月1日 09:05", "2026. 3. 1. 09:05", 1772355900, "1772355900000000000"),
        *("1 Mar 2026 09:05", "March 1, 2026 9:05", "20260301090500", "46082.378472"),
        *("2026-03-01 09:05:00 +0000 UTC", "1 marca 2026 9:05", "1-Mar-2026 17:05 +0800"),
        *("2026年3月1日9:05", "2026年03月01日09:05", "2026년3월1일9:05", "01.03.2026,09:05", "2026.3.1.0905"),
        *("Mar 1, 2026,9:05", "2026-03-0109:05", "2026/3/1\u30009:05", "2026-W09-7T09:05"),
    ],
)
def test_times_as_they_are_written(time):
    assert epoch_seconds(time) == 1772355900


@pytest.mark.parametrize(
    "time",
    [
        *("01/02/2024", "25/12/2024", "01-02-2024 09:05", "01/02/2024 9:05 PM", "03.25.2026", "2026/25/03"),
        *("1.3.26", "1 Mar 26", "March 2026", "2026-03", "Mar 1", "09:05", "Monday", "yesterday", "", "7"),
        *("2026/3/1 9:05 CST", "2026/3/1 9:05 UTC+8", "1 Mar 2026 09:05 GMT+0800", "2026-02-30"),
        *("2026-03-01 09-05-30", "2026年3月1日下午2:05", "1 Mon 2026", "Mar 0, 2026", "Mar 45, 2026"),
    ],
)
def test_a_time_that_is_not_certain_is_not_guessed_at(time):
    assert epoch_seconds(time) is None


@pytest.mark.parametrize(
    ("name", "question", "answer"),
    [
        ("otel-genai-attributes.json", "Weather in Paris?", "The weather in Paris"),
        ("otel-genai-attributes-legacy.json", "Weather in Paris?", "The weather in Paris"),
        ("openinference-attributes.json", "Weather in Paris?", "The weather in Paris"),
        ("langfuse-trace.json", "what is 1+1?", '{"answer": "2"'),
        ("langsmith-run.json", "howdy", "Howdy!"),
    ],
)
def test_real_traces(jurat, reference_data, name, question, answer):
    assert jurat("harvest", reference_data / "logs" / name, "--share", 1, "--json").json["requests"] == 1
    (row,) = read_rows(Path("candidates.jsonl"), names=["input"])
    assert row.text("input").startswith(question) and row.text("logged_output").startswith(answer)
    steps = [m.get("tool_calls", m["content"]) for m in row.cells.get("logged_messages", ())]
    if "Weather" in question:
        assert [steps[0][0]["function"]["name"], *steps[1:]] == [
            "get_weather",
            "rainy, 57°F",
            row.text("logged_output"),
        ]
    else:
        assert not steps


def test_real_spans_without_content_are_refused_with_the_reason(jurat, reference_data):
    refused = jurat("harvest", reference_data / "logs" / "otlp-envelope.json")
    assert refused.code == 2 and "hold no messages" in refused.err
