"""The floor: the same two calls and one check for each case, with nothing saved and nothing analysed."""

import asyncio
import json
import sys
from pathlib import Path

import aiohttp


async def main(url: str, cases: Path, concurrency: int) -> None:
    queue = (json.loads(line) for line in cases.read_text().splitlines())
    passed = []

    async def ask(session: aiohttp.ClientSession, prompt: str, **more: object) -> str:
        body = {"model": "stand-in", "messages": [{"role": "user", "content": prompt}], **more}
        async with session.post(f"{url}/chat/completions", json=body) as response:
            return (await response.json())["choices"][0]["message"]["content"]

    async def work(session: aiohttp.ClientSession) -> None:
        for case in queue:
            output = await ask(session, case["input"])
            prompt = f"Does this answer the question?\n{case['input']}\n{output}"
            grade = json.loads(await ask(session, prompt, response_format={"type": "json_object"}))
            passed.append("policy" in output and grade["verdict"] == "PASS")

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(work(session) for _ in range(concurrency)))
    assert all(passed)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])))
