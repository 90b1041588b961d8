"""Whose spans are whose, and what the application's own tracing sees."""

import asyncio
import contextvars
import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import context, trace
from opentelemetry.sdk.trace import SpanLimits, TracerProvider, sampling
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from support.models import answer, ask_all, system
from support.outcomes import ended, lines
from support.projects import start, write_project
from tracing.shop import orders, steps, stored_replies

import jurat as library
from jurat.errors import InputError, UserCodeFailed
from jurat.records import TRACED, Case


def exporting(**settings):
    provider, exporter = TracerProvider(shutdown_on_exit=False, **settings), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider.get_tracer("app"), exporter


def use_tool(tracer, name, parent=None):
    with tracer.start_as_current_span(name, parent, attributes={"gen_ai.tool.name": name}):
        time.sleep(0.001)


def tools_by_case(function, count=60):
    config = system(python=function, otel=True)
    replies = ask_all([config.request(Case(str(n), str(n))) for n in range(count)])
    return [sorted(step.name for step in reply.steps) for reply in replies]


@pytest.fixture(params=["a provider", "no provider", "a sampler"])
def tracer(request):
    if request.param == "no provider":
        return trace.get_tracer("app")
    return exporting(sampler=sampling.TraceIdRatioBased(0.5 if request.param == "a sampler" else 1))[0]


def test_threads_that_carry_either_context_keep_to_their_case(tracer):
    def attached(carried, name):
        token = context.attach(carried)
        use_tool(tracer, name)
        context.detach(token)

    def bot(input):
        use_tool(tracer, f"a{input}")
        use_tool(tracer, f"b{input}", context.Context())
        pool.submit(contextvars.copy_context().run, use_tool, tracer, f"c{input}").result()
        pool.submit(attached, context.get_current(), f"d{input}").result()
        with tracer.start_as_current_span("agent") as span:
            parent = trace.set_span_in_context(span, context.Context())
            pool.submit(use_tool, tracer, f"e{input}", parent).result()
        return "done"

    with ThreadPoolExecutor(4) as pool:
        assert tools_by_case(bot) == [[f"{letter}{n}" for letter in "abcde"] for n in range(60)]


@pytest.mark.parametrize("returns_awaitable", [False, True])
def test_tasks_keep_to_their_case(tracer, returns_awaitable):
    async def task(name):
        await asyncio.sleep(0.001)
        use_tool(tracer, name)

    async def bot(input):
        await asyncio.gather(
            task(f"a{input}"), task(f"b{input}"), asyncio.to_thread(use_tool, tracer, f"c{input}")
        )
        return "done"

    function = (lambda input: bot(input)) if returns_awaitable else bot
    assert tools_by_case(function) == [[f"{letter}{n}" for letter in "abc"] for n in range(60)]


def test_a_worker_that_one_case_started_serves_the_case_whose_context_it_is_handed(tracer):
    jobs, workers = asyncio.Queue(), []

    async def serve():
        while True:
            name, parent, done = await jobs.get()
            use_tool(tracer, name, parent)
            done.set()

    async def bot(input):
        if not workers:
            workers.append(asyncio.create_task(serve()))
        await jobs.put((input, context.get_current(), done := asyncio.Event()))
        await done.wait()
        return "done"

    assert tools_by_case(bot) == [[str(n)] for n in range(60)]


def test_a_parent_that_cases_share_does_not_mix_them(tracer):
    session = []

    async def bot(input):
        if not session:
            session.append(trace.set_span_in_context(tracer.start_span("session")))
        await asyncio.sleep(0.05 if input == "0" else 0)
        use_tool(tracer, input, session[0])
        return "done"

    assert tools_by_case(bot) == [[str(n)] for n in range(60)]


def test_a_thread_without_the_context_counts_for_no_case_and_is_warned_of(tracer, tmp_path):
    def bot(input):
        pool.submit(use_tool, tracer, input).result()
        return "done"

    systems = {"bot": {"python": bot, "otel": True, "version": "1"}}
    with ThreadPoolExecutor(2) as pool:
        assert tools_by_case(bot, 8) == [[]] * 8
        # The second run is answered from the cache.
        for _ in range(2):
            result = library.run(
                cases=[{"input": "a"}], systems=systems, metrics={"m": "not_empty"}, root=tmp_path
            )
            assert "does not carry its case's context" in " ".join(result.warnings)


def test_steps_from_spans_count_and_are_not_sent_back_in_a_conversation(tracer, tmp_path):
    def bot(input, messages):
        use_tool(tracer, input)
        return " ".join(message["role"] for message in messages)

    metrics = {
        "path": {"type": "trajectory", "expected": ["a", "b"], "order": "exact"},
        "sent": {"type": "equals", "value": "user assistant user"},
    }
    result = library.run(
        cases=[{"input": "a"}],
        systems={"bot": bot},
        metrics=metrics,
        conversation={"turns": ["b"]},
        root=tmp_path,
    )
    assert [own.mean.estimate for own in result.systems["bot"].metrics.values()] == [1, 1]


def test_another_system_s_spans_are_neither_taken_nor_warned_of(tracer):
    both = threading.Barrier(2, timeout=60)

    def bot(input):
        both.wait()
        use_tool(tracer, input)
        both.wait()
        return "done"

    requests = [system(python=bot, otel=otel).request(Case("c", str(otel))) for otel in (True, False)]
    replies = ask_all(requests)
    assert [steps(reply) for reply in replies] == [[("True", {})], []]
    assert "lost" not in replies[0].sent[TRACED]


def test_a_call_that_timed_out_adds_nothing_to_the_next(tracer):
    late, done = threading.Event(), threading.Event()

    def slow(input):
        late.wait(60)
        use_tool(tracer, "late")
        done.set()

    def following(input):
        late.set()
        done.wait(60)
        use_tool(tracer, "own")
        return "done"

    with pytest.raises(UserCodeFailed, match="did not return"):
        answer(system(python=slow, otel=True, timeout=0.05))
    assert steps(answer(system(python=following, otel=True))) == [("own", {})]


class _Counting:
    """Ids that are the same in each run."""

    def __init__(self):
        self.last = 0

    def generate_span_id(self):
        self.last += 1
        return self.last

    def generate_trace_id(self):
        return self.generate_span_id() * 0x9E3779B97F4A7C15 % 2**64

    def is_trace_id_random(self):
        return False


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_the_application_exports_and_propagates_the_same_whatever_it_samples(share):
    def exported(otel):
        sampler = sampling.ParentBasedTraceIdRatio(share)
        tracer, exporter = exporting(sampler=sampler, id_generator=_Counting())
        idle, propagated = trace.get_tracer("a library without the provider"), []

        def bot(input):
            with idle.start_as_current_span("outer"), tracer.start_as_current_span("agent"):
                use_tool(tracer, "first")
                use_tool(idle, "second")
                propagated.append(trace.get_current_span().get_span_context())
            return "done"

        replies = [answer(system(python=bot, otel=otel)) for _ in range(10)]
        assert all(steps(reply) == [("first", {}), ("second", {})] * otel for reply in replies)
        spans = exporter.get_finished_spans()
        return [(span.name, span.context, span.parent, dict(span.attributes)) for span in spans], propagated

    spans, propagated = exported(True)
    assert (spans, propagated) == exported(False)
    assert len(spans) == 20 * share or 0 < len(spans) < 20


def test_the_provider_s_limits_cut_its_own_spans_only():
    tracer, exporter = exporting(span_limits=SpanLimits(max_span_attributes=1, max_attribute_length=5))

    def bot(input):
        with tracer.start_as_current_span("tool", attributes={"gen_ai.tool.name": "find_order"}) as span:
            span.set_attribute("gen_ai.tool.call.arguments", '{"order": 17}')
        return "done"

    assert steps(answer(system(python=bot, otel=True))) == [("find_order", {"order": 17})]
    assert [len(value) for value in exporter.get_finished_spans()[0].attributes.values()] == [5]


APP = """
import atexit, functools
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

tracer, exporter = trace.get_tracer("app"), InMemorySpanExporter()

@functools.cache
def set_up():
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    assert trace.get_tracer_provider() is provider

if WHEN == "at import":
    set_up()

@tracer.start_as_current_span("find", attributes={"gen_ai.tool.name": "find_order"})
async def find(id):
    trace.get_current_span().set_attribute("gen_ai.tool.call.arguments", '{"order": %s}' % id)

async def bot(id):
    with tracer.start_as_current_span("request"):
        if WHEN == "in the first call":
            set_up()
        await find(id)
    return "done"

@atexit.register
def write():
    with open("spans", "w") as file:
        file.writelines(f"{span.name} {bool(span.parent)}\\n" for span in exporter.get_finished_spans())
"""


@pytest.mark.parametrize(
    ("when", "exported"),
    [
        ("at import", ["find True", "request False"] * 3),
        ("in the first call", ["find False", *["find True", "request False"] * 2]),
        ("never", []),
    ],
)
def test_the_global_provider_may_be_set_at_any_time(tmp_path, when, exported):
    (tmp_path / "app.py").write_text(f"WHEN = {when!r}\n{APP}")
    systems = {"bot": {"python": "app:bot", "otel": True}}
    write_project(orders(3), tmp_path, systems=systems, metrics={"said": "not_empty"})
    code, _, err = ended(start("run", cwd=tmp_path))
    assert code == 0 and "Warning" not in err, err
    found = {order: steps(reply) for (_, order), reply in stored_replies(tmp_path).items()}
    assert found == {order: [("find_order", {"order": order})] for order in range(3)}
    assert lines(tmp_path / "spans") == exported


def test_without_the_sdk_nothing_is_called(monkeypatch):
    calls = []
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk.trace", None)
    with pytest.raises(InputError, match=r"needs the \[otel\] extra"):
        answer(system(python=lambda input: calls.append(input), otel=True))
    assert not calls


def test_a_system_without_otel_imports_nothing_for_it(tmp_path):
    program = (
        "import json, sys, jurat\n"
        "jurat.run(cases=[{'input': 'a'}], systems={'b': lambda input: input}, metrics={'m': 'not_empty'})\n"
        "print(json.dumps(list(sys.modules)))"
    )
    imported = json.loads(subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path))
    assert not [
        name for name in imported if name.startswith(("jurat.models.systems.traced", "opentelemetry"))
    ]
