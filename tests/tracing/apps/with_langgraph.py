from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_openai import ChatOpenAI
from openinference.instrumentation.langchain import LangChainInstrumentor
from shop_tools import TOOLS, URL

import jurat

LangChainInstrumentor().instrument()
agent = create_agent(ChatOpenAI(model="gpt-4o-mini", base_url=URL, api_key="none"), TOOLS)


class Policies(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [
            Document(f"Policy for: {query}", metadata={"id": "own"}),
            Document("Parcels take 2 days.", metadata={"source": "parcels.md"}),
        ]


def _asked(input, style):
    return {"messages": [("system", style), ("user", input)]}


def answer(input, style):
    Policies().invoke(input)
    return agent.invoke(_asked(input, style))["messages"][-1].content


async def answer_async(input, style):
    await Policies().ainvoke(input)
    return (await agent.ainvoke(_asked(input, style)))["messages"][-1].content


def with_messages(input, style):
    messages = agent.invoke(_asked(input, style))["messages"]
    return jurat.Reply(messages[-1].content, messages=messages)
