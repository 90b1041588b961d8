"""`jurat harvest` on the files that the current tracing SDKs write, in `write_exports.py`."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from support.endpoint import Endpoint, error
from support.outcomes import lines
from tracing.shop import shop_model, without_tracers

PACKAGES = ("langfuse", "langsmith", "openinference")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not all(map(find_spec, PACKAGES)), reason="the [frameworks] extra is not installed"),
]
OTLP = ("batched.jsonl", "unbatched.jsonl", "protobuf.json")
INSTRUMENTED = [
    f"{conventions}.{form}"
    for conventions in ("genai_old", "genai_spans", "genai_events", "genai_both", "openinference")
    for form in (*OTLP, "console.log")
]
LANGFUSE = [f"langfuse.{form}" for form in (*OTLP, "api.json", "models.jsonl")]
LANGSMITH = ["langsmith.v1.jsonl", "langsmith.v2.json"]


def model(call):
    return error(400, "No such order") if "Where is order 2" in json.dumps(call.body) else shop_model(call)


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder, script = tmp_path_factory.mktemp("exports"), Path(__file__).with_name("write_exports.py")
    with Endpoint(model) as stand_in:
        done = subprocess.run(
            [sys.executable, "-P", script],
            cwd=folder,
            env=without_tracers(stand_in.url),
            capture_output=True,
            text=True,
            timeout=180,
        )
    assert done.returncode == 0, done.stderr
    assert {call.path for call in stand_in.calls} == {"/v1/chat/completions"}
    return folder


@pytest.fixture
def harvest(jurat, exports):
    def harvest(*names, share=1):
        Path("candidates.jsonl").unlink(missing_ok=True)
        done = jurat("harvest", *(exports / name for name in names), "--share", share, "--json")
        assert done.code == 0 and done.json["requests"] == 3, done.err
        return [json.loads(line) for line in lines("candidates.jsonl")], done.json["warnings"]

    return harvest


def told(row):
    """A case, with the calls and results of its trajectory."""
    turns = row["logged_messages"]
    calls = [call["function"] for turn in turns for call in turn.get("tool_calls", ())]
    return {
        **{name: row[name] for name in ("input", "logged_output", "group", "customer", "reasons")},
        "calls": [(call["name"], json.loads(call["arguments"])) for call in calls],
        "results": [turn["content"] for turn in turns if turn["role"] == "tool"],
    }


def expected(order):
    asked = {"input": f"Where is order {order}?", "group": "chat-1", "customer": "acme"}
    if order == 2:
        return {**asked, "logged_output": "", "reasons": ["error", "random"], "calls": [], "results": []}
    return {
        **asked,
        "logged_output": f"Order {order} is in Gdańsk.",
        "reasons": ["random"],
        "calls": [("find_order", {"order": order}), ("track_parcel", {"order": order})],
        "results": [f"order {order} is paid", f"parcel {order} is in Gdańsk"],
    }


# The files are written once for each process that runs a test, so there is one test with loops.
def test_every_export_gives_the_same_cases_with_its_scores_or_says_what_it_lacks(harvest, jurat, exports):
    for name in (*INSTRUMENTED, *LANGFUSE, *LANGSMITH):
        rows, warnings = harvest(name)
        assert (name, list(map(told, rows)), warnings) == (name, [expected(order) for order in range(3)], [])
        assert all(row["time"] for row in rows) and "No such order" in rows[2]["details"], name
        assert name not in INSTRUMENTED or {row["system_prompt"] for row in rows} == {"Be brief."}, name

    scored = [(name, f"langfuse.scores.{kind}") for name in LANGFUSE for kind in ("json", "jsonl")]
    for traces, scores in (*scored, *((name, "langsmith.scores.jsonl") for name in LANGSMITH)):
        rows, (warning,) = harvest(scores, traces, share=0)
        assert [(row["reasons"], row["details"].rpartition("; ")[2]) for row in rows] == [
            (["negative_feedback"], "thumbs: false"),
            (["low_score"], "helpfulness: 0.1"),
            (["negative_feedback", "error"], "solved: no"),
        ], (traces, scores)
        assert "belong to no request in the logs were passed over: 1." in warning

    for form in (*OTLP, "console.log"):
        refused = jurat("harvest", exports / f"genai_old_without_content.{form}")
        assert refused.code == 2 and "unless told to capture it" in refused.err, form
