from agents import (
    Agent,
    OpenAIChatCompletionsModel,
    OpenAIResponsesModel,
    Runner,
    function_tool,
    set_trace_processors,
)
from openai import AsyncOpenAI
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
from shop_tools import TOOLS, URL

import jurat

set_trace_processors([])  # The default one uploads traces.
OpenAIAgentsInstrumentor().instrument()
client = AsyncOpenAI(base_url=URL, api_key="none")
tools = [function_tool(tool) for tool in TOOLS]


async def _run(input, style, api=OpenAIResponsesModel):
    agent = Agent("shop", instructions=style, tools=tools, model=api("gpt-4o-mini", client))
    return await Runner.run(agent, input)


async def answer(input, style):
    return (await _run(input, style)).final_output


async def answer_by_chat(input, style):
    return (await _run(input, style, OpenAIChatCompletionsModel)).final_output


async def with_messages(input, style):
    result = await _run(input, style)
    return jurat.Reply(result.final_output, messages=result.to_input_list())


async def with_handoff(input):
    settings = {
        "instructions": "delegate",
        "tools": tools,
        "model": OpenAIResponsesModel("gpt-4o-mini", client),
    }
    agent = Agent("shop", handoffs=[Agent("parcels", **settings)], **settings)
    return (await Runner.run(agent, input)).final_output
