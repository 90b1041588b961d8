"""The shipped prompts, and the tagged sections in which a judge is shown its material."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from string import Template

from jurat.display.json_text import readable
from jurat.records import Case, Message, Reply, calls_in
from jurat.trajectories import OWN_STEP, lead_up, passages_text

Section = tuple[str, str]
"""A tag and its text."""


@cache
def shipped(path: str) -> str:
    """The text of a file in this package."""
    return files(__package__).joinpath(path).read_text(encoding="utf-8")


def prompt(name: str) -> str:
    return shipped(f"prompts/{name}.txt")


def fill(template: str, **values: object) -> str:
    """Fill in one pass, so that a `$name` inside a value stays as it is."""
    return Template(template).substitute(values)


def tagged(sections: Sequence[Section]) -> str:
    """Wrap each text, unaltered, in tags that none of the texts can close or forge."""
    texts = "".join(text for _, text in sections)
    mark = ""
    if "<" in texts:
        # The tags carry a hash of the texts, which the texts themselves cannot contain.
        mark = "-" + hashlib.sha256(texts.encode(errors="surrogatepass")).hexdigest()[:16]
    return "".join(f"<{tag}{mark}>\n{text}\n</{tag}{mark}>\n" for tag, text in sections)


def case_sections(case: Case) -> list[Section]:
    """The context, the input or conversation, and the references."""
    sections = [("context", case.context)] if case.context else []
    if case.messages:
        sections += [_step(message) if OWN_STEP in message else _turn(message) for message in case.messages]
    else:
        sections.append(("input", case.input))
    return sections + [("reference", reference) for reference in case.references]


def reply_sections(reply: Reply, tag: str = "output") -> list[Section]:
    calls = [(f"{tag}_tool_call", f"{call.name} {call.arguments}") for call in reply.tool_calls]
    context = [] if reply.context is None else [(f"{tag}_context", passages_text(reply.context))]
    turns = [(f"{tag}_{name}", text) for name, text in map(_step, lead_up(reply))]
    return [*context, *turns, (tag, reply.text), *calls]


def trajectory_sections(reply: Reply) -> list[Section]:
    """Every turn and step, and then the reply, unless it is among them."""
    is_among = any(m["role"] == "assistant" and m["content"] == reply.text for m in reply.messages)
    return [*map(_step, reply.messages), *([] if is_among else [("assistant_turn", reply.text)])]


def _step(message: Message) -> Section:
    """A turn of an output's trajectory. The ids of its calls are random, and would defeat the cache."""
    calls = [f"tool call: {call.name} {readable(call.arguments)}" for call in calls_in(message)]
    content = readable(message["content"]) if message["role"] == "tool" else message["content"]
    return f"{message['role']}_turn", "\n".join(filter(None, [content, *calls]))


def _turn(message: Message) -> Section:
    content = message.get("content") or ""
    parts = content if isinstance(content, list | tuple) else [content]
    lines = [part if isinstance(part, str) else _part(part) for part in parts]
    lines += [json.dumps(call, ensure_ascii=False) for call in message.get("tool_calls") or ()]
    role = re.sub(r"\W", "", str(message.get("role", "user")))
    return f"{role}_turn", "\n".join(filter(None, lines))


def _part(part: object) -> str:
    if isinstance(part, dict):
        return str(part.get("text", f"[{part.get('type', 'attachment')}, not shown]"))
    return str(part)
