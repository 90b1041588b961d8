"""Scoring one output with a judge whose replies a test scripts."""

import asyncio
import json
import re

from jurat.metrics.base import Subject
from jurat.records import Case, Reply

CASE = Case("c1", "Can I return shoes?", context="Returns are accepted for 30 days.")


def verdict(word, reason="because", key="verdict", **more):
    return json.dumps({"reason": reason, key: word, **more})


def section(prompt, tag):
    """The text that a prompt shows under a tag."""
    return re.search(rf"<({tag}(?:-\w+)?)>\n(.*?)\n</\1>", prompt, re.DOTALL)[2]


class Script:
    """Gives its replies in turn, and then the last for ever. A function is called with the request."""

    def __init__(self, *replies):
        self.replies = replies
        self.requests = []

    async def __call__(self, request):
        reply = self.replies[min(len(self.requests), len(self.replies) - 1)]
        self.requests.append(request)
        if callable(reply):
            reply = reply(request)
        if isinstance(reply, Exception):
            raise reply
        return Reply(reply) if isinstance(reply, str) else reply

    @property
    def prompts(self):
        return [prompt_of(request) for request in self.requests]


def prompt_of(request):
    return request.messages[-1]["content"]


def scores_of(config, ask, output="Yes, within 30 days.", case=CASE, opponent=None):
    reply = Reply(output) if isinstance(output, str) else output
    pair = {} if opponent is None else {"opponent": "old", "opponent_reply": Reply(opponent)}
    return asyncio.run(config.build("m").score(Subject(case, reply, "new", **pair), ask))
