import pytest
from support.cluster import private_cluster, why_no_cluster
from support.outcomes import ended
from support.projects import write_project
from tracing.shop import orders, steps, stored_replies

APP = """
import json, sys, time
from opentelemetry import trace

def bot(id):
    arguments = json.dumps({"order": int(id), "on_worker": "worker" in sys.argv[0]})
    tool = {"gen_ai.tool.name": "find_order", "gen_ai.tool.call.arguments": arguments}
    model = {"gen_ai.usage.input_tokens": int(id), "gen_ai.usage.output_tokens": 1}
    for attributes in (model, tool):
        with trace.get_tracer("app").start_as_current_span("span", attributes=attributes):
            time.sleep(0.02)
    return "done"
"""


@pytest.mark.slow
def test_spans_are_read_on_the_workers_of_a_cluster(tmp_path):
    if reason := why_no_cluster():
        pytest.skip(reason)
    (tmp_path / "app.py").write_text(APP)
    systems = {"bot": {"python": "app:bot", "price": {"input": 0, "output": 1e6}}}
    write_project(
        orders(20), tmp_path, systems=systems, metrics={"path": {"type": "trajectory", "max_steps": 1}}
    )
    with private_cluster() as cluster:
        code, _, err = ended(cluster.start("-m", "jurat", "run", "--ray", cluster.address, folder=tmp_path))
    assert code == 0, err
    for (_, order), reply in stored_replies(tmp_path).items():
        assert steps(reply) == [("find_order", {"order": order, "on_worker": True})]
        assert (reply.input_tokens, reply.cost) == (order, 1)
