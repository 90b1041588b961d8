import json

import shop_tools
from openai import OpenAI
from openinference.instrumentation.openai import OpenAIInstrumentor

OpenAIInstrumentor().instrument()
client = OpenAI(base_url=shop_tools.URL, api_key="none")


def answer(messages):
    while True:
        said = client.chat.completions.create(model="gpt-4o-mini", messages=messages).choices[0].message
        if not said.tool_calls:
            return said.content
        messages.append(said.model_dump(exclude_none=True))
        for call in said.tool_calls:
            result = getattr(shop_tools, call.function.name)(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
