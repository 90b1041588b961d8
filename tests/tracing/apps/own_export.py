"""An application's own provider, which writes its spans to `spans.jsonl` when the process ends."""

import atexit
from pathlib import Path

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

exporter, provider = InMemorySpanExporter(), TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)


@atexit.register
def _write():
    lines = [span.to_json(indent=None) + "\n" for span in exporter.get_finished_spans()]
    Path("spans.jsonl").write_text("".join(lines))
