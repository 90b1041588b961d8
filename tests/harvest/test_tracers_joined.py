"""What tracers write apart or in their newer shapes, and what is said of all that has no place."""

import json
from pathlib import Path

import pytest
from support.outcomes import lines

from jurat.formats.traces.arguments import logged_request, tool_arguments
from jurat.formats.traces.attributes import untyped
from jurat.formats.traces.spans import Span

TRACE, SPAN, ROOT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331", "00f067aa0ba902b7"
HISTORY = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello."}]


@pytest.fixture
def harvest(jurat):
    """Each file is a text, or a list of records."""

    def harvest(*files, share=1):
        names = [f"{number}.jsonl" for number in range(len(files))]
        for name, held in zip(names, files, strict=True):
            Path(name).write_text(held if isinstance(held, str) else "\n".join(map(json.dumps, held)))
        Path("candidates.jsonl").unlink(missing_ok=True)
        done = jurat("harvest", *names, "--share", share, "--json")
        if done.code:
            return None, " ".join(done.err.split())
        return list(map(json.loads, lines("candidates.jsonl"))), " ".join(done.json["warnings"])

    return harvest


def cells(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def observation(trace, second=0, **more):
    place = {
        "id": f"o-{trace}",
        "traceId": trace,
        "projectId": "p",
        "startTime": f"2026-03-01T09:00:0{second}Z",
    }
    return {**place, "type": "SPAN", "input": f"About {trace}?", "output": "A", **more}


def score(value, subject, kind="BOOLEAN", **more):
    return {"name": "good", "value": value, "dataType": kind, "source": "API", "subject": subject, **more}


def run(name, **more):
    return {"id": name, "run_type": "CHAIN", "inputs": {"question": name}, "outputs": {"output": "A"}, **more}


def span(attributes, own=SPAN, parent=ROOT, trace=TRACE, **more):
    return {"traceId": trace, "spanId": own, "parentSpanId": parent, "attributes": attributes, **more}


def event(name, body, moment, trace=TRACE, own=SPAN):
    times = {"timeUnixNano": "0", "observedTimeUnixNano": f"1772355900{moment:03}000000"}
    record = {"traceId": trace, "spanId": own, "eventName": f"gen_ai.{name}", "body": body, **times}
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}


ASKED = {"input.value": "Q", "output.value": "A"}
EVENTS = [
    event("system.message", {"content": "Be brief."}, 1),
    event("user.message", {"content": "Q"}, 2),
    event("choice", {"index": 0, "message": {"role": "assistant", "content": "A"}}, 3),
]


@pytest.mark.parametrize(
    ("args", "kwargs", "turns", "context", "is_guess"),
    [
        ([], {"question": "Why?"}, ["Why?"], "", False),
        (["Why not?", "u7"], {}, ["Why not?"], "", False),
        (["u7", 3, "退款要多久"], {"model": "large one"}, ["退款要多久"], "", False),
        (["Acme Ltd"], {"query": "refunds"}, ["refunds"], "", False),
        (["hello"], {"user_id": "u7"}, ["hello"], "", False),
        (["<Session>", "<b>Hi</b>"], {}, ["<b>Hi</b>"], "", False),
        ([], {"system_prompt": "Be brief.", "ticket": "It broke."}, ["It broke."], "", False),
        (["Why not?"], {"context": ["a", "b"]}, ["Why not?"], ["a", "b"], False),
        ([{"user": "u7", "question": "Why?", "context": "c"}], {}, ["Why?"], "c", False),
        (["u7", [*HISTORY, {"role": "user", "content": "Why?"}]], {}, ["Hi", "Hello.", "Why?"], "", False),
        (["yes", HISTORY], {}, ["Hi", "Hello.", "yes"], "", False),
        (["Why not?", "Refunds take 5 days."], {}, ["Why not?"], "", True),
        ([], {}, [], "", False),
        ([17], {"user_id": "u7"}, [], "", False),
    ],
)
def test_the_input_among_a_function_s_arguments(args, kwargs, turns, context, is_guess):
    request = logged_request(json.dumps({"args": args, "kwargs": kwargs}))
    assert [turn["content"] for turn in request.messages] == turns
    assert (request.context, request.is_guess) == (context, is_guess)


@pytest.mark.parametrize(
    ("logged", "arguments"),
    [
        ({"args": [], "kwargs": {"order": 7}}, {"order": 7}),
        ({"args": [{"order": 7}], "kwargs": {}}, {"order": 7}),
        ({"args": [], "kwargs": {}}, {}),
        ({"args": [7], "kwargs": {}}, {"args": [7], "kwargs": {}}),
        ({"args": ["-l"]}, {"args": ["-l"]}),
    ],
)
def test_a_tool_s_arguments_are_unwrapped_where_they_have_names(logged, arguments):
    assert json.loads(tool_arguments(logged)) == arguments


def test_a_guessed_input_is_said_and_a_root_without_one_gives_way_to_its_model_call(harvest):
    rows, warnings = harvest(
        [
            observation("a", input={"args": ["Why not?", "Some text."], "kwargs": {}}),
            observation("b", input={"args": [], "kwargs": {}}),
            observation("b", id="call", parentObservationId="o-b", type="GENERATION"),
        ]
    )
    assert cells(rows, "input") == [("Why not?",), ("About b?",)]
    assert "taken as the input: 1. The first is at 0.jsonl:1." in warnings


def test_otlp_s_typed_values_keep_their_types():
    values = [{"intValue": "-1"}, {"intValue": 2}, {"stringValue": "1"}, {"doubleValue": 0.5}, {}]
    values += [{"boolValue": False}, {"arrayValue": {}}, {"kvlistValue": {}}, {"intValue": "9" * 19}]
    assert untyped({"arrayValue": {"values": values}}) == [-1, 2, "1", 0.5, None, False, [], {}, "9" * 19]


def test_langfuse_s_scores_of_each_subject_and_type(harvest):
    tool = observation("b", id="tool", type="TOOL", parentObservationId="o-b", sessionId="other")
    traces = [observation("a"), observation("b"), tool, observation("e"), observation("f")]
    traces += [observation("d", 2, sessionId="s"), observation("c", 1, sessionId="s")]
    scores = [
        score(False, {"kind": "trace", "id": "a"}),
        score(0.1, {"kind": "observation", "id": "tool"}, "NUMERIC", source="EVAL"),
        score("bad", {"kind": "session", "id": "s"}, "CATEGORICAL"),
        score("Five days.", {"kind": "trace", "id": "e"}, "CORRECTION"),
        score(True, {"kind": "trace", "id": "f"}),
        score("0 complaints", {"kind": "trace", "id": "f"}, "TEXT"),
        score(True, {"kind": "trace", "id": "gone"}),
        score(False, {"kind": "experiment", "id": "a"}),
        score(False, None),
    ]
    rows, warnings = harvest([{"data": scores, "meta": {}}, {"data": [], "meta": {}}], traces, share=0)
    assert cells(rows, "log_id", "group", "reasons", "details") == [
        ("a", "", ["negative_feedback"], "good: false"),
        ("b", "other", ["low_score"], "good: 0.1"),
        ("e", "", ["negative_feedback"], "good: false (corrected to: Five days.)"),
        ("d", "s", ["negative_feedback"], "good: bad"),
    ]
    assert "no request in the logs were passed over: 1." in warnings
    assert "no trace or session were passed over: 2." in warnings
    assert "a comment alone, were passed over: 1." in warnings and "Records that" not in warnings


def test_langfuse_s_root_may_have_a_parent_that_was_not_exported(harvest):
    call = observation("a", 1, id="call", parentObservationId="o-a", type="GENERATION", input="Prompt")
    rows, _ = harvest([observation("a", parentObservationId="http", isRootObservation=True), call])
    assert cells(rows, "input") == [("About a?",)]

    def own(kind, given):
        return {f"langfuse.observation.{key}": value for key, value in (("type", kind), ("input", given))}

    root = own("span", "Q") | {"langfuse.internal.is_app_root": True, "langfuse.user.id": "acme"}
    failed = own("generation", "Prompt") | {"langfuse.observation.level": "ERROR"}
    rows, _ = harvest([span(failed), span(root, ROOT, "http")])
    assert cells(rows, "input", "customer", "reasons") == [("Q", "acme", ["error", "random"])]
    whole = own("generation", "Prompt") | {"langfuse.trace.input": "Asked", "langfuse.trace.output": "Said"}
    assert cells(harvest([span(whole)])[0], "input", "logged_output") == [("Asked", "Said")]


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 30, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 20}},
        {"input_tokens": 30, "output_tokens": 5, "input_tokens_details": {"cached_tokens": 20}},
        {"input": 10, "input_cache_read": 20, "output": 2, "output_reasoning": 3, "total": 35},
    ],
)
def test_langfuse_s_tokens_and_cost(usage):
    own = {"type": "generation", "usage_details": json.dumps(usage), "cost_details": '{"total": 0.25}'}
    call = Span(span({f"langfuse.observation.{key}": value for key, value in own.items()})).operation()
    assert (call.kind, call.tokens, call.cache_read_tokens, call.cost) == ("model", (30, 5), 20, 0.25)


@pytest.mark.parametrize(
    "child",
    [
        {"parent_run_ids": ["Q", "between"]},
        {"trace_id": "Q", "is_root": False},
        {"dotted_order": "20260301T090000000000ZQ.20260301T090001000000Zchild"},
    ],
)
def test_langsmith_s_second_api_whichever_fields_were_selected(harvest, child):
    runs = [run("child", run_type="LLM", thread_id="chat", **child), run("Q", metadata={"user_id": "acme"})]
    failed = run("R", status="ERROR", outputs={"output": None})
    page = {"runs": runs, "cursors": {}, "parsed_query": None, "search_data": None}
    rows, warnings = harvest([page, {"items": [{"root_run": failed}], "next_cursor": None}])
    assert cells(rows, "input", "logged_output", "group", "customer", "details") == [
        ("Q", "A", "chat", "acme", ""),
        ("R", "", "", "", "error: the run failed"),
    ]
    assert not warnings


def test_langsmith_s_feedback_with_no_score(harvest):
    given = [{"run_id": "Q", "key": "note", "comment": "Hm."}]
    given += [{"run_id": "R", "key": "fix", "correction": {"output": "B"}}]
    rows, warnings = harvest([run("Q"), run("R"), *given], share=0)
    assert cells(rows, "input", "details") == [("R", "fix: false (corrected to: B)")]
    assert "a comment alone, were passed over: 1. The first is at 0.jsonl:3." in warnings


def test_events_are_joined_across_files_in_any_order_and_count_once(harvest):
    spans = [span({"gen_ai.operation.name": "chat"}), span({"session.id": "s", "user.id": "acme"}, ROOT, "")]
    rows, warnings = harvest(EVENTS[::-1], spans, EVENTS)
    assert cells(rows, "system_prompt", "input", "logged_output", "group", "customer") == [
        ("Be brief.", "Q", "A", "s", "acme")
    ]
    assert "messages" not in rows[0] and not warnings


def test_events_without_their_span_are_read_and_said(harvest):
    later = [event("user.message", {"content": "Q"}, 7, own=ROOT)]
    later += [event("choice", {"message": {"role": "assistant", "content": "Final"}}, 8, own=ROOT)]
    rows, warnings = harvest(later, EVENTS)
    assert cells(rows, "logged_output", "time") == [("Final", "2026-03-01T09:05:00Z")]
    assert "were read without it: 5. The first is at 0.jsonl:1." in warnings


@pytest.mark.parametrize(
    "about",
    [
        {"trace_id": TRACE, "feedback": "down"},
        {"id": f"0x{SPAN}", "feedback": "down"},
        {"id": "reply-1", "feedback": "down"},
        score(False, {"kind": "trace", "id": TRACE}),
        {
            "event_name": "gen_ai.evaluation.result",
            "trace_id": "0x" + "0" * 32,
            "span_id": "0x" + "0" * 16,
            "attributes": {"gen_ai.response.id": "reply-1", "gen_ai.evaluation.score.label": "fail"},
        },
    ],
)
@pytest.mark.parametrize(
    "ids", [(TRACE.upper(), SPAN), (f"0x{TRACE}", f"0x{SPAN}"), ("CvdlGRbNQ92ESOshHIAxnA==", "t61rcWkgMzE=")]
)
def test_a_score_finds_its_trace_however_the_id_is_written(harvest, about, ids):
    call = {**ASKED, "gen_ai.operation.name": "chat", "gen_ai.response.id": "reply-1"}
    rows, warnings = harvest([about], [span(call, trace=ids[0], own=ids[1])], share=0)
    assert cells(rows, "input", "log_id") == [("Q", ids[0])] and not warnings


def printed(*records):
    return "".join(json.dumps(record, indent=4) + "\n" for record in records)


@pytest.mark.parametrize("name", ["out.json", "out.log", "out.txt", "out"])
def test_printed_objects_among_other_output(jurat, name):
    failed = span(ASKED, status={"status_code": "ERROR", "description": "It broke."})
    cut = printed(span(ASKED, trace="cut"))[:90]
    other = span({"input.value": "R", "output.value": "B"}, trace="other")
    Path(name).write_text(f"[INFO] Started\n{printed(failed)}GET /chat 200\n{cut}\n{printed(other)}")
    result = jurat("harvest", name, "--share", 1, "--json").json
    rows = map(json.loads, lines("candidates.jsonl"))
    assert cells(rows, "input", "details") == [("Q", "error: It broke."), ("R", "")]
    assert result["broken_lines"] == 3


@pytest.mark.parametrize("indent", [0, 2])
def test_one_document_stays_a_document(harvest, indent):
    for document in ([observation("a"), observation("b")], {"data": [observation("a"), observation("b")]}):
        rows, warnings = harvest(json.dumps(document, indent=indent))
        assert len(rows) == 2 and not warnings


def test_whatever_has_no_place_is_counted(harvest):
    ordinary = {"body": "Cache warmed", "attributes": None, "trace_id": TRACE, "span_id": SPAN}
    hidden = {"input.value": "__REDACTED__"}
    records = [span(ASKED), {"resourceMetrics": []}, ordinary, span({"ai.prompt": "R"}, trace="unknown")]
    records += [span(hidden, trace="hidden"), span({"input.value": "S"}, trace="open")]
    rows, warnings = harvest(records)
    assert cells(rows, "input") == [("Q",), ("S",)]
    assert "part of a trace were passed over: 2. The first is at 0.jsonl:2." in warnings
    assert "hold no input were passed over: 2. The first is at 0.jsonl:4." in warnings
    assert "no output and no error: 1. The first is at 0.jsonl:6." in warnings


def test_feedback_in_a_plain_log_that_finds_no_request_is_counted(harvest):
    log = [{"id": "a", "feedback": "down"}, {"id": "a", "input": "Q"}, {"id": "b", "feedback": "up"}]
    rows, warnings = harvest([*log, {"feedback": "down"}], share=0)
    assert cells(rows, "input", "details") == [("Q", "feedback: down")]
    assert "in the logs were passed over: 1. The first is at 0.jsonl:3." in warnings
    assert "part of a trace were passed over: 1. The first is at 0.jsonl:4." in warnings


@pytest.mark.parametrize(
    ("records", "remedy"),
    [
        ([score(False, {"kind": "trace", "id": "a"})], "Name the export of their traces too"),
        ([observation("a", input=None)], "`fields` include `io`"),
        ([{"id": "a", "run_type": "LLM", "inputs_preview": "Q…"}], "`selects` include"),
        ([span({"gen_ai.operation.name": "chat"}), {"resourceMetrics": []}], "name the file of log records"),
    ],
)
def test_an_export_without_requests_is_refused_with_its_own_remedy(harvest, records, remedy):
    rows, message = harvest(records)
    assert rows is None and remedy in message


def test_spans_in_other_conventions_are_read_as_the_refusal_says(harvest, jurat):
    assert "--column input=attributes.NAME" in harvest([span({"ai.prompt": "Q"})])[1]
    assert jurat("harvest", "0.jsonl", "--column", "input=attributes.ai.prompt", "--share", 1).code == 0
    assert cells(map(json.loads, lines("candidates.jsonl")), "input") == [("Q",)]
