"""A scriptable stand-in for a model provider, on loopback and on a background thread.

    with Endpoint(lambda call: "PASS" if call.model == "judge" else call.prompt.upper()) as endpoint:
        config = {"model": "openai/judge", "base_url": endpoint.url}
        ...
        assert endpoint.count == 3

A script is one answer, a list of answers (the last one repeats), or a function, sync or async, from a `Call`
to an answer. An answer is text, `completion(...)`, any other JSON document, `Raw`, `error(...)`, `RESET` or
`STALL`. Text comes back in Anthropic's format when the path ends in `/messages`.
"""

import asyncio
import inspect
import json
import socket
import threading
import time
from dataclasses import dataclass, field

from aiohttp import web

RESET = object()
"""Drops the connection."""
STALL = object()
"""Never answers."""


@dataclass
class Call:
    number: int
    method: str
    path: str
    query: dict
    headers: dict
    """By lower-case name."""
    body: dict
    time: float

    @property
    def model(self):
        return self.body.get("model")

    @property
    def prompt(self):
        """The last message's content."""
        return self.body["messages"][-1]["content"]


@dataclass
class Raw:
    """A response as it is: bytes, text, or a document to send as JSON."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


def error(status, message="Something went wrong", headers=None, **fields):
    return Raw({"error": {"message": message, **fields}}, status, headers or {})


def completion(text, finish_reason="stop", *, model="stand-in-1", usage=(10, 5), logprobs=None, **message):
    """A chat completion. `logprobs` maps first tokens to their log probabilities."""
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish_reason}
    if logprobs:
        top = [{"token": token, "logprob": logprob} for token, logprob in logprobs.items()]
        choice["logprobs"] = {"content": [{**top[0], "top_logprobs": top}]}
    counts = usage and {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
    return {"model": model, "choices": [choice], "usage": counts}


def anthropic_message(content, stop_reason="end_turn", *, model="stand-in-1", **usage):
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    usage = {"input_tokens": 10, "output_tokens": 5, **usage}
    return {"type": "message", "model": model, "content": blocks, "stop_reason": stop_reason, "usage": usage}


class Endpoint:
    """`script` and `delay` can be changed while it runs. With `keep=False`, calls are only counted."""

    def __init__(self, script="OK", *, delay=0.0, keep=True, tls=None):
        self.script = script
        self.delay = delay
        self.calls = []
        self.count = 0
        self.in_flight = 0
        self.most_in_flight = 0
        self._keep = keep
        self._tls = tls
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.origin = f"http{'s' if tls else ''}://127.0.0.1:{self._socket.getsockname()[1]}"
        self.url = f"{self.origin}/v1"

    def __enter__(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(ready)), daemon=True)
        self._thread.start()
        ready.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    async def _serve(self, ready):
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        runner = web.ServerRunner(web.Server(self._handle, access_log=None), shutdown_timeout=0.01)
        await runner.setup()
        await web.SockSite(runner, self._socket, ssl_context=self._tls, backlog=1024).start()
        ready.set()
        await self._closing.wait()
        await runner.cleanup()

    async def _handle(self, request):
        try:
            body = json.loads(await request.content.read() or "{}")
        except ConnectionError:
            return web.Response(status=499)
        headers = {name.lower(): value for name, value in request.headers.items()}
        call = Call(
            self.count, request.method, request.path, dict(request.query), headers, body, time.monotonic()
        )
        self.count += 1
        if self._keep:
            self.calls.append(call)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            answer = await self._answer(call)
        finally:
            self.in_flight -= 1
        if answer is RESET or answer is STALL:
            if request.transport:
                request.transport.abort()
            return web.Response()
        if isinstance(answer, str):
            answer = anthropic_message(answer) if call.path.endswith("/messages") else completion(answer)
        raw = answer if isinstance(answer, Raw) else Raw(answer)
        text = raw.body if isinstance(raw.body, str | bytes) else json.dumps(raw.body)
        sent = text if isinstance(text, bytes) else text.encode()
        headers = {"Content-Type": "application/json", **raw.headers}
        return web.Response(body=sent, status=raw.status, headers=headers)

    async def _answer(self, call):
        answer = self.script
        if isinstance(answer, list):
            answer = answer[min(call.number, len(answer) - 1)]
        if callable(answer):
            answer = answer(call)
        if inspect.isawaitable(answer):
            answer = await answer
        if self.delay:
            await asyncio.sleep(self.delay)
        if answer is STALL:
            await self._closing.wait()
        return answer
