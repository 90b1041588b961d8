from pydantic_ai import Agent, InstrumentationSettings
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from shop_tools import TOOLS, URL

import jurat

Agent.instrument_all()
provider = OpenAIProvider(base_url=URL, api_key="none")
agent = Agent(OpenAIChatModel("gpt-4o-mini", provider=provider), tools=TOOLS)
discreet = Agent(agent.model, tools=TOOLS)
discreet.instrument = InstrumentationSettings(include_content=False)


async def answer(input, style):
    return (await agent.run(input, instructions=style)).output


async def without_content(input):
    return (await discreet.run(input)).output


async def with_messages(input, style):
    result = await agent.run(input, instructions=style)
    return jurat.Reply(result.output, messages=result.all_messages())
