"""Each model call is reported by the framework and again by the OpenAI client."""

import with_agents_sdk
import with_langgraph
import with_pydantic_ai
from openinference.instrumentation.openai import OpenAIInstrumentor

OpenAIInstrumentor().instrument()
pydantic_ai, langgraph, agents_sdk = with_pydantic_ai.answer, with_langgraph.answer, with_agents_sdk.answer
