import json

import shop_tools
from langfuse import Langfuse, observe
from langfuse.openai import OpenAI
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

Langfuse(public_key="none", secret_key="none", base_url=shop_tools.URL, span_exporter=InMemorySpanExporter())
client = OpenAI(base_url=shop_tools.URL, api_key="none")
tools = {tool.__name__: observe(as_type="tool")(tool) for tool in shop_tools.TOOLS}


@observe()
def answer(messages):
    reply = client.chat.completions.create(model="gpt-4o-mini", messages=messages).choices[0].message
    if not reply.tool_calls:
        return reply.content
    (call,) = reply.tool_calls
    result = tools[call.function.name](**json.loads(call.function.arguments))
    heard = {"role": "tool", "tool_call_id": call.id, "content": result}
    return answer([*messages, reply.model_dump(exclude_none=True), heard])
