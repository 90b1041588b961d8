"""The same job in pydantic-evals. Logfire is never configured, so it sends no telemetry."""

import json
import sys
from pathlib import Path

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains, LLMJudge


def main(url: str, cases: Path, concurrency: int) -> None:
    model = OpenAIChatModel("stand-in", provider=OpenAIProvider(base_url=url, api_key="none"))
    agent = Agent(model)
    rows = map(json.loads, cases.read_text().splitlines())
    dataset = Dataset(
        name="speed",
        cases=[Case(name=row["id"], inputs=row["input"]) for row in rows],
        evaluators=[
            Contains("policy"),
            LLMJudge("It answers the question.", model=model, include_input=True),
        ],
    )

    async def answer(question: str) -> str:
        return (await agent.run(question)).output

    report = dataset.evaluate_sync(answer, max_concurrency=concurrency, progress=False)
    assert not report.failures and all(len(case.assertions) == 2 for case in report.cases)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
