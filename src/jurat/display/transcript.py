"""Turns, tool calls and passages as people read them, the same for raters and in every report."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import ClassVar, Literal

from jurat.display.json_text import readable
from jurat.records import TURN_DETAILS, Message, Passage, Reply, calls_in
from jurat.text import count, excerpt, listing
from jurat.trajectories import last_reply_text, lead_up, other_calls

ATTACHED = "attached"
"""The key under which a message names its images and other parts that cannot be shown."""

_HEADINGS = {"step": "tool call", "result": "tool result", "attachment": "not shown"}


@dataclass(frozen=True, slots=True)
class Entry:
    """A turn, or a step with its result. It has no id of a call, as that would give the provider away."""

    NOT_PROSE: ClassVar = ("step", "result", "attachment")
    """The kinds whose text is never read as Markdown."""

    kind: Literal["system", "developer", "user", "assistant", "step", "result", "attachment"]
    """A `step` is a tool call. A `result` stands by itself only where it answers no step."""
    content: str
    """Of a step, its arguments as they were sent."""
    tool: str = ""
    number: int = 0
    """Of a step in a trajectory, counted from 1. Other tool calls have none."""
    result: str | None = None
    passages: Sequence[Passage] | None = None
    """On the last entry of a conversation's turn, what was retrieved in that turn."""

    @property
    def heading(self) -> str:
        return f"step {self.number}" if self.number else _HEADINGS.get(self.kind, self.kind)

    @property
    def text(self) -> str:
        if self.kind == "step":
            return f"{self.tool}({readable(self.content.strip() or '{}')})"
        return readable(self.content) if self.kind == "result" else self.content

    @property
    def result_text(self) -> str | None:
        return self.result and readable(self.result)


def is_plain(reply: Reply) -> bool:
    """Whether an output has neither passages nor a trajectory. Any tool calls then follow its text."""
    return reply.context is None and not reply.has_trajectory


def entries(reply: Reply) -> list[Entry]:
    """All that led up to the reply's text, in order."""
    found = entries_in(_shown_messages(reply))
    others = enumerate(other_calls(reply), sum(entry.kind == "step" for entry in found) + 1)
    return [*found, *(Entry("step", _text_of(call.arguments), call.name, number) for number, call in others)]


def turn_answered(reply: Reply, found: Sequence[Entry]) -> int | None:
    """Among a conversation's `entries`, the place of the user's turn that the reply's text answers."""
    places = [place for place, entry in enumerate(found) if entry.kind == "user"]
    if places and _is_in_the_conversation(reply):
        # The user may have gone on after it, with a goodbye or a request that a tool call answered.
        later = takewhile(lambda m: not (m["role"] == "assistant" and m["content"]), reversed(reply.messages))
        places = places[: len(places) - sum(message["role"] == "user" for message in later)]
    return places[-1] if places else None


def _is_in_the_conversation(reply: Reply) -> bool:
    """Whether the reply's text is the last thing said in its messages, and not something said after them."""
    text, said = reply.text.strip(), last_reply_text(reply.messages).strip()
    return text in said if reply.messages[-1]["role"] == "user" else bool(text) and text == said


def calls_of(reply: Reply) -> list[Entry]:
    """The tool calls of an output that has no trajectory."""
    return [Entry("step", _text_of(call.arguments), call.name) for call in reply.tool_calls]


def entries_in(messages: Iterable[Message], numbered: bool = True) -> list[Entry]:
    """Of messages in OpenAI's shape whose content is text. Each result joins the call that it answers."""
    found: list[Entry] = []
    waiting: dict[int, str] = {}  # By their place in `found`, the ids of the steps that have no result yet.
    steps, last_role = 0, ""
    for message in messages:
        role, calls = message["role"], calls_in(message)
        if role != "tool" and not role == last_role == "assistant":
            waiting = {}
        if role == "tool" and (place := _answered(waiting, message.get("tool_call_id", ""))) is not None:
            del waiting[place]
            found[place] = replace(found[place], result=message["content"])
        elif message["content"] or not calls:
            found.append(Entry("result" if role == "tool" else role, message["content"]))
        for call, sent in zip(calls, message.get("tool_calls", ()), strict=True):
            steps += 1
            waiting[len(found)] = sent["id"]
            found.append(Entry("step", call.arguments, call.name, steps if numbered else 0))
        if (passages := _turn_passages(message)) is not None:
            found[-1] = replace(found[-1], passages=passages)
        found += [Entry("attachment", name) for name in message.get(ATTACHED, ())]
        last_role = role
    return found


def _text_of(arguments: object) -> str:
    """The user's code may have given a `ToolCall` an object as its arguments."""
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


def _shown_messages(reply: Reply) -> Sequence[Message]:
    """The last message is left out where the reply's own text and passages say the same."""
    passages = _turn_passages(reply.messages[-1]) if reply.messages else None
    return lead_up(reply) if passages is None or passages == list(reply.context or ()) else reply.messages


def _turn_passages(message: Message) -> list[Passage] | None:
    passages = message.get(TURN_DETAILS, {}).get("context")
    return None if passages is None else list(passages)


def _answered(waiting: dict[int, str], call_id: str) -> int | None:
    """The step that a result belongs to: by its id or, where either lacks one, in order."""
    in_order = (place for place, own in waiting.items() if not (own and call_id))
    return next((place for place, own in waiting.items() if own == call_id), next(in_order, None))


def passage_heading(rank: int, passage: Passage) -> str:
    """`[2] refunds-3 docs/refunds.md`"""
    return " ".join([f"[{rank}]", *filter(None, [passage.get("id"), passage.get("source")])])


def passage_name(passage: Passage) -> str:
    """For a sentence, in quotation marks: its id, or else its first words."""
    return f'"{excerpt(passage.get("id") or passage["text"], 40)}"'


def size_in_words(found: Iterable[Entry]) -> str:
    """`2 turns and 1 step`"""
    kinds = Counter(entry.kind for entry in found)
    sizes = {"turn": kinds["user"] + kinds["assistant"], "step": kinds["step"], "result": kinds["result"]}
    return listing(count(n, noun) for noun, n in sizes.items() if n)


def passages_as_text(passages: Sequence[Passage] | None, limit: int | None = None) -> str:
    """With a `limit`, each passage is cut to that many characters."""
    if not passages:
        return "" if passages is None else "Nothing was retrieved."
    return "\n".join(
        _item(passage_heading(rank, passage), passage["text"], limit)
        for rank, passage in enumerate(passages, 1)
    )


def trajectory_as_text(found: Sequence[Entry], limit: int | None = None) -> str:
    """With a `limit`, each text is cut to that many characters."""

    def items(entry: Entry) -> Iterator[str]:
        yield _item(entry.heading, entry.text or "(empty)", limit)
        if entry.result is not None:
            yield _item("  result", entry.result_text or "(empty)", limit)
        if entry.passages is not None:
            yield _item("  passages", passages_as_text(entry.passages, limit), None)

    return "\n".join(item for entry in found for item in items(entry))


def _item(heading: str, text: str, limit: int | None) -> str:
    """Further lines are indented, so that no text can pass for a turn, a step or a passage of its own."""
    item = ": ".join(filter(None, [heading, text if limit is None else excerpt(text, limit)]))
    return "\n    ".join(item.splitlines())
