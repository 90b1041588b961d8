"""A chat endpoint on loopback that costs little itself. It prints its port, and `GET /` gives its counts."""

import asyncio
import json
import socket
import sys

from aiohttp import web


def reply(body: dict, chars: int) -> dict:
    message: dict = {"role": "assistant", "content": None}
    if body.get("tools"):
        grade = json.dumps({"reason": "It answers the question.", "pass": True, "score": 1.0})
        function = {"name": body["tools"][0]["function"]["name"], "arguments": grade}
        message["tool_calls"] = [{"id": "1", "type": "function", "function": function}]
    elif body.get("response_format"):
        message["content"] = json.dumps({"reason": "It answers the question.", "verdict": "PASS"})
    else:
        answer = f"The answer to {body['messages'][-1]['content']} is in the policy. "
        message["content"] = (answer * (chars // len(answer) + 1))[:chars]
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 1,
        "model": "stand-in",
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 50, "completion_tokens": 20, "total_tokens": 70},
    }


def main(delay: float, chars: int) -> None:
    counts = {"calls": 0, "in_flight": 0, "most_in_flight": 0}

    async def chat(request: web.Request) -> web.Response:
        body = await request.json()
        counts["calls"] += 1
        counts["in_flight"] += 1
        counts["most_in_flight"] = max(counts["most_in_flight"], counts["in_flight"])
        if delay:
            await asyncio.sleep(delay)
        counts["in_flight"] -= 1
        return web.json_response(reply(body, chars))

    async def take_counts(request: web.Request) -> web.Response:
        response = web.json_response(counts)
        counts.update(calls=0, most_in_flight=0)
        return response

    app = web.Application(client_max_size=10**7)
    app.add_routes([web.post("/v1/chat/completions", chat), web.get("/", take_counts)])
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    print(listener.getsockname()[1], flush=True)
    web.run_app(app, sock=listener, print=None, access_log=None)


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]))
