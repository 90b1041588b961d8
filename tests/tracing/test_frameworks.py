"""Real agents, which return only their answer, against a stand-in model on loopback."""

import json
import shutil
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import pytest
from support.endpoint import Endpoint
from support.outcomes import ended, lines
from support.projects import start, write_project
from tracing.shop import orders, results, shop_model, steps, stored_replies, without_tracers

PACKAGES = ("pydantic_ai", "langgraph", "agents", "openinference", "langfuse")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not all(map(find_spec, PACKAGES)), reason="the [frameworks] extra is not installed"),
]
AGENTS = [
    "with_pydantic_ai:answer",
    "with_langgraph:answer",
    "with_langgraph:answer_async",
    "with_agents_sdk:answer",
    "with_agents_sdk:answer_by_chat",
]
PATH = {"type": "trajectory", "expected": "{{ tools }}", "forbidden": ["delete_account"]}


@pytest.fixture
def model():
    with Endpoint(shop_model, delay=0.02, keep=False) as endpoint:
        yield endpoint


@pytest.fixture
def run(tmp_path, model):
    """Runs a project in a process of its own, since instrumenting a framework lasts for the process."""
    shutil.copytree(Path(__file__).parent / "apps", tmp_path, dirs_exist_ok=True)
    environment = without_tracers(model.url)

    def run(count, systems, **config):
        write_project(orders(count), tmp_path, systems=systems, **{"metrics": {"path": PATH}, **config})
        code, out, err = ended(start("run", "--json", "--no-cache", cwd=tmp_path, env=environment))
        assert code in (0, 1) and out and "Traceback" not in err and "span" not in err, err
        return json.loads(out)

    return run


def agent(function, style="careful", **more):
    return {"python": function, "params": {"style": style}, **more}


def assert_found_and_tracked(reply, order):
    assert steps(reply) == [("find_order", {"order": order}), ("track_parcel", {"order": order})]
    assert results(reply) == [f"order {order} is paid", f"parcel {order} is in Gdańsk"]
    assert reply.messages[-1] == {"role": "assistant", "content": f"Order {order} is in Gdańsk."}


def assert_usage(reply, order):
    assert (reply.input_tokens, reply.output_tokens) == (3 * (100 + order), 7 + 8 + 9)
    assert reply.cost == pytest.approx((reply.input_tokens * 0.15 + reply.output_tokens * 0.6) / 1e6)


@pytest.mark.parametrize("function", AGENTS)
def test_a_forbidden_tool_blocks_and_concurrent_cases_keep_their_own_steps(run, model, tmp_path, function):
    systems = {"old": agent(function), "new": agent(function, "rash")}
    assert run(40, systems, gate={"baseline": "old"})["verdict"] == "block"
    assert model.most_in_flight > 4
    for (system, order), reply in stored_replies(tmp_path).items():
        if system == "new":
            names = ("find_order", "delete_account", "track_parcel")
            assert steps(reply) == [(name, {"order": order}) for name in names]
            continue
        assert_found_and_tracked(reply, order)
        assert_usage(reply, order)
        own = {"id": "own", "text": f"Policy for: Where is order {order}?"}
        found = [own, {"id": "parcels.md", "text": "Parcels take 2 days."}]
        assert (reply.context and list(reply.context)) == (found if "langgraph" in function else None)


@pytest.mark.parametrize("module", ["with_pydantic_ai", "with_langgraph", "with_agents_sdk"])
def test_an_unchanged_agent_passes(run, module):
    systems = {"old": agent(f"{module}:answer"), "new": agent(f"{module}:answer", "polite")}
    assert run(40, systems, gate={"baseline": "old", "margin": 0.2})["verdict"] == "pass"


def test_the_frameworks_own_messages_are_read(run, tmp_path):
    modules = ("with_pydantic_ai", "with_langgraph", "with_agents_sdk")
    run(2, {module: agent(f"{module}:with_messages", otel=False) for module in modules})
    for (_, order), reply in stored_replies(tmp_path).items():
        assert_found_and_tracked(reply, order)
        assert len(reply.messages) == 5 and reply.input_tokens is None


def test_a_call_that_two_instrumentations_report_counts_once(run, tmp_path):
    names = ("pydantic_ai", "langgraph", "agents_sdk")
    run(8, {name: agent(f"with_two_instrumentations:{name}") for name in names})
    for (_, order), reply in stored_replies(tmp_path).items():
        assert_found_and_tracked(reply, order)
        assert_usage(reply, order)


def test_a_loop_around_the_openai_client_needs_no_tool_spans(run, tmp_path):
    run(8, {"bot": agent("with_openai_client:answer")})
    for (_, order), reply in stored_replies(tmp_path).items():
        assert_found_and_tracked(reply, order)
        assert_usage(reply, order)


def test_an_agent_that_langfuse_observes(run, tmp_path):
    run(8, {"bot": agent("with_langfuse:answer")})
    for (_, order), reply in stored_replies(tmp_path).items():
        assert_found_and_tracked(reply, order)
        assert_usage(reply, order)


def test_a_handoff_is_one_step_and_hidden_content_keeps_the_names(run, tmp_path):
    run(
        1,
        {"hands": agent("with_agents_sdk:with_handoff"), "hides": agent("with_pydantic_ai:without_content")},
    )
    replies = stored_replies(tmp_path)
    assert [name for name, _ in steps(replies["hands", 0])] == [
        "find_order",
        "transfer_to_parcels",
        "track_parcel",
    ]
    assert steps(replies["hides", 0]) == [("find_order", {}), ("track_parcel", {})]
    assert_usage(replies["hides", 0], 0)


def exporting(folder):
    (folder / "app.py").write_text(
        "import own_export\n"
        + "".join(f"from with_{n} import answer as {n}\n" for n in ("pydantic_ai", "langgraph", "agents_sdk"))
    )
    return ("app:pydantic_ai", "app:langgraph", "app:agents_sdk")


def test_a_long_chat_is_whole_although_the_provider_drops_attributes(run, tmp_path):
    run(1, {"bot": agent(exporting(tmp_path)[1], "thorough")})
    (reply,) = stored_replies(tmp_path).values()
    assert len(reply.steps) == len(results(reply)) == 42 and reply.input_tokens == 43 * 100
    assert max(len(json.loads(line)["attributes"]) for line in lines(tmp_path / "spans.jsonl")) == 128


def test_the_application_exports_what_it_would_without_jurat_and_that_can_be_harvested(run, jurat, tmp_path):
    def exported(otel):
        systems = {function[4:]: agent(function, otel=otel) for function in exporting(tmp_path)}
        run(4, systems, metrics={"said": "not_empty"})
        spans = {
            span["context"]["span_id"]: span for span in map(json.loads, lines(tmp_path / "spans.jsonl"))
        }

        def lineage(span):
            return (span["name"], *(lineage(spans[span["parent_id"]]) if span["parent_id"] else ()))

        sizes = Counter(span["context"]["trace_id"] for span in spans.values())
        return Counter(
            (lineage(span), sizes[span["context"]["trace_id"]], frozenset(span["attributes"]))
            for span in spans.values()
        )

    assert exported(False) == exported(True)
    replies = stored_replies(tmp_path)
    for (_, order), reply in replies.items():
        assert_found_and_tracked(reply, order)

    (tmp_path / "jurat.yaml").unlink()
    assert jurat("harvest", "spans.jsonl", "--share", 1, "--json").json["requests"] == len(replies)
    rows = {row["input"]: row for row in map(json.loads, lines("candidates.jsonl"))}
    for order in range(4):
        logged = rows[f"Where is order {order}?"]["logged_messages"]
        assert logged == list(replies["langgraph", order].messages)
