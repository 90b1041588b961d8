"""Runs one small agent under each tracing SDK in turn, and writes what each exports to the current folder.

Every SDK gets an exporter in memory or to a file. `STAND_IN_URL` is the model, and the host of any SDK that
insists on one. A connection to anywhere else ends the process.
"""

import base64
import json
import os
import sys
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

URL = os.environ["STAND_IN_URL"]
STAND_IN = urlsplit(URL)
QUESTIONS = [f"Where is order {order}?" for order in range(3)]
NOW = datetime.now(UTC)


def only_the_stand_in(event, args):
    address = args[1] if event == "socket.connect" else args if event == "socket.getaddrinfo" else None
    if address and tuple(address[:2]) != (STAND_IN.hostname, STAND_IN.port):
        print("An SDK tried to reach", address, file=sys.stderr, flush=True)
        os._exit(1)


def find_order(order):
    return f"order {order} is paid"


def track_parcel(order):
    return f"parcel {order} is in Gdańsk"


def agent(client, question, traced=lambda tool: tool):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": question}]
    while True:
        said = client.chat.completions.create(model="gpt-4o-mini", messages=[*messages]).choices[0].message
        if not said.tool_calls:
            return said.content
        messages.append(said.model_dump(exclude_none=True))
        for call in said.tool_calls:
            tool = traced({"find_order": find_order, "track_parcel": track_parcel}[call.function.name])
            result = tool(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def model_client():
    import openai

    return openai.OpenAI(base_url=URL, api_key="none", max_retries=0)


def may_fail():
    import openai

    return suppress(openai.BadRequestError)


def write(name, texts):
    Path(name).write_text("".join(f"{text}\n" for text in texts), encoding="utf-8")


def otlp(message):
    """OTLP's JSON is protobuf's, with numbers for its enumerations and hexadecimal for its ids."""
    from google.protobuf.json_format import MessageToJson

    def with_hex_ids(item):
        ids = item.keys() & {"traceId", "spanId", "parentSpanId"}
        return item | {key: base64.b64decode(item[key]).hex() for key in ids}

    text = MessageToJson(message, use_integers_for_enums=True)
    return json.dumps(json.loads(text, object_hook=with_hex_ids))


def write_otlp(name, spans, events=()):
    from google.protobuf.json_format import MessageToJson
    from opentelemetry.exporter.otlp.proto.common.log_encoder import encode_logs
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

    batches = [encode_spans(spans), *[encode_logs(events)] * bool(events)]
    singles = [*(encode_logs([event]) for event in events), *(encode_spans([span]) for span in spans)]
    write(f"{name}.batched.jsonl", map(otlp, batches))
    write(f"{name}.unbatched.jsonl", map(otlp, singles))
    write(f"{name}.protobuf.json", (MessageToJson(b, preserving_proto_field_name=True) for b in batches))


@contextmanager
def providers(name):
    from opentelemetry.sdk.logs import LoggerProvider
    from opentelemetry.sdk.logs import export as logs
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace import export as traces
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    spans, events = InMemorySpanExporter(), logs.InMemoryLogRecordExporter()
    tracers, loggers = TracerProvider(), LoggerProvider()
    with Path(f"{name}.console.log").open("w", encoding="utf-8") as console:
        for exporter in (spans, traces.ConsoleSpanExporter(out=console)):
            tracers.add_span_processor(traces.SimpleSpanProcessor(exporter))
        for exporter in (events, logs.ConsoleLogRecordExporter(out=console)):
            loggers.add_log_record_processor(logs.SimpleLogRecordProcessor(exporter))
        yield tracers, loggers
    write_otlp(name, spans.get_finished_spans(), events.get_finished_logs())


def instrumented(name, instrumentor, capture=""):
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = capture
    with providers(name) as (tracers, loggers):
        instrumentor.instrument(tracer_provider=tracers, logger_provider=loggers)
        for question in QUESTIONS:
            who = {"user.id": "acme", "session.id": "chat-1"}
            with may_fail(), tracers.get_tracer("shop").start_as_current_span("POST /chat", attributes=who):
                agent(model_client(), question)
        instrumentor.uninstrument()


def opentelemetry():
    from openinference.instrumentation.openai import OpenAIInstrumentor as OpenInference
    from opentelemetry.instrumentation import openai_v2 as old
    from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor as Latest
    from wrapt import wrap_function_wrapper

    # The instrumentation of the older conventions names an argument that wrapt 2 has renamed.
    old.wrap_function_wrapper = lambda module, name, wrapper: wrap_function_wrapper(module, name, wrapper)
    instrumented("genai_old", old.OpenAIInstrumentor(), "true")
    instrumented("genai_old_without_content", old.OpenAIInstrumentor(), "false")
    instrumented("genai_spans", Latest(), "SPAN_ONLY")
    instrumented("genai_events", Latest(), "EVENT_ONLY")
    instrumented("genai_both", Latest(), "SPAN_AND_EVENT")
    instrumented("openinference", OpenInference())


def langsmith():
    from langsmith import Client, schemas, traceable, tracing_context, types
    from langsmith.wrappers import wrap_openai

    @traceable(metadata={"user_id": "acme", "thread_id": "chat-1"})
    def answer(question, language, run_tree):
        roots.append(run_tree)
        return agent(wrap_openai(model_client()), question, traceable(run_type="tool"))

    def runs(tree, above=()):
        own = {name: getattr(tree, name) for name in schemas.Run.model_fields if hasattr(tree, name)}
        yield schemas.Run(**own | {"child_runs": None, "parent_run_ids": above, "attachments": {}})
        for child in tree.child_runs:
            yield from runs(child, (*above, tree.id))

    def second_version(run):
        own = run.model_dump(mode="json", include={*types.Run.model_fields} - {"extra", "events", "status"})
        own |= {"run_type": run.run_type.upper(), "is_root": not run.parent_run_id, "metadata": run.metadata}
        return types.Run.model_validate(own).to_dict(mode="json")

    roots = []
    client = Client(api_url=URL, api_key="none", auto_batch_tracing=False, info={})
    with tracing_context(enabled="local", client=client):
        for question in QUESTIONS:
            with may_fail():
                answer(question, "en")
    every = [run for root in roots for run in runs(root)]
    write("langsmith.v1.jsonl", (run.model_dump_json() for run in every))
    write("langsmith.v2.json", [json.dumps({"items": [*map(second_version, every)], "next_cursor": None})])

    def feedback(key, source, **more):
        times = {"created_at": NOW, "modified_at": NOW, "run_id": None, "trace_id": None}
        return schemas.Feedback(id=uuid4(), key=key, feedback_source=source, **times | more)

    tool = next(run for run in roots[1].child_runs if run.run_type == "tool")
    given = [
        feedback("thumbs", schemas.APIFeedbackSource(), score=False, run_id=roots[0].id),
        feedback("helpfulness", schemas.ModelFeedbackSource(), score=0.1, run_id=tool.id),
        feedback("solved", schemas.APIFeedbackSource(), value="no", feedback_thread_id="chat-1"),
        feedback("thumbs", schemas.APIFeedbackSource(), score=True, run_id=uuid4()),
    ]
    write("langsmith.scores.jsonl", (item.model_dump_json() for item in given))


def langfuse():
    """Last, since its wrapper stays on the OpenAI client."""
    import langfuse.openai  # noqa: F401
    from langfuse import Langfuse, api, observe, propagate_attributes
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    @observe()
    def answer(customer, question, language):
        with propagate_attributes(user_id=customer, session_id="chat-1"):
            return agent(model_client(), question, observe(as_type="tool"))

    exporter = InMemorySpanExporter()
    client = Langfuse(public_key="none", secret_key="none", base_url=URL, span_exporter=exporter)
    with may_fail():
        answer("acme", QUESTIONS[0], "en")
        answer("acme", question=QUESTIONS[1], language="en")
        answer(customer="acme", question=QUESTIONS[2], language="en")
    client.flush()
    spans = sorted(exporter.get_finished_spans(), key=lambda span: span.start_time)
    write_otlp("langfuse", spans)

    def observation(span):
        """As Langfuse's server makes it of a span."""
        own = {key.removeprefix("langfuse.observation."): value for key, value in span.attributes.items()}
        return api.ObservationV2(
            id=f"{span.context.span_id:016x}",
            trace_id=f"{span.context.trace_id:032x}",
            parent_observation_id=span.parent and f"{span.parent.span_id:016x}",
            project_id="shop",
            name=span.name,
            type=own["type"].upper(),
            start_time=datetime.fromtimestamp(span.start_time / 1e9, UTC),
            end_time=datetime.fromtimestamp(span.end_time / 1e9, UTC),
            user_id=own.get("user.id"),
            session_id=own.get("session.id"),
            **{key: own.get(key) for key in ("input", "output", "level", "status_message")},
        )

    def score(kind, name, value, source, subject):
        times = dict.fromkeys(("timestamp", "created_at", "updated_at"), NOW)
        own = {"id": uuid4().hex, "project_id": "shop", "environment": "default", "subject": subject}
        return kind(name=name, value=value, source=source, **own, **times)

    seen = [observation(span) for span in spans]
    first, second, _ = (item for item in seen if not item.parent_observation_id)
    tool = next(item for item in seen if item.type == "TOOL" and item.trace_id == second.trace_id)
    scores = [
        score(api.ScoreV3_Boolean, "thumbs", False, "API", api.ScoreSubjectV3_Trace(id=first.trace_id)),
        score(api.ScoreV3_Numeric, "helpfulness", 0.1, "EVAL", api.ScoreSubjectV3_Observation(id=tool.id)),
        score(api.ScoreV3_Categorical, "solved", "no", "API", api.ScoreSubjectV3_Session(id="chat-1")),
        score(api.ScoreV3_Boolean, "thumbs", True, "API", api.ScoreSubjectV3_Trace(id=uuid4().hex)),
    ]
    write("langfuse.api.json", [api.ObservationsV2Response(data=seen, meta={}).json(indent=2)])
    write("langfuse.models.jsonl", (item.model_dump_json(exclude_none=True) for item in seen))
    write("langfuse.scores.json", [api.GetScoresV3Response(data=scores, meta={"limit": 50}).json()])
    write("langfuse.scores.jsonl", (item.model_dump_json() for item in scores))
    client.shutdown()


if __name__ == "__main__":
    sys.addaudithook(only_the_stand_in)
    opentelemetry()
    langsmith()
    langfuse()
