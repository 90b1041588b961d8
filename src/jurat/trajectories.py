"""What an output's passages and trajectory say: its turns, and the case as the system saw it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from jurat.records import STEPS_UNKNOWN, TURN_DETAILS, Case, Message, Passage, Reply, ToolCall

NOTHING_RETRIEVED = "(Nothing was retrieved.)"
OWN_STEP = "own_step"
"""Marks the turns of an answered case that come from the output, and not from the case."""
TURN_FIELDS: Mapping[str, tuple[type, ...]] = {
    "context": (list,),
    "finish_reason": (str,),
    "output_tokens": (int, float),
    "latency_ms": (int, float),
}
"""The fields of a turn's own reply that a conversation keeps, under `TURN_DETAILS`, with their JSON types."""


def passages_text(passages: Sequence[Passage]) -> str:
    """The passages as one text, each after its rank, its id and its source."""
    shown = []
    for rank, passage in enumerate(passages, 1):
        names = dict.fromkeys(filter(None, [passage.get("id"), passage.get("source")]))
        shown.append("\n".join(filter(None, [" ".join([f"[{rank}]", *names]), passage["text"]])))
    return "\n\n".join(shown) or NOTHING_RETRIEVED


def opening(case: Case) -> tuple[Message, ...]:
    """The case's own turns. A case with no input has none, and leaves the first turn to the user."""
    return case.messages or (({"role": "user", "content": case.input},) if case.input else ())


def lead_up(reply: Reply) -> Sequence[Message]:
    """The trajectory without its last message, where that only repeats the reply's text."""
    last = reply.messages[-1] if reply.messages else {}
    repeats = last.get("role") == "assistant" and last["content"] == reply.text and "tool_calls" not in last
    return reply.messages[:-1] if repeats else reply.messages


def other_calls(reply: Reply) -> tuple[ToolCall, ...]:
    """The steps that the reply lists in `tool_calls` alone. They come after those in its messages."""
    if not reply.tool_calls:
        return ()
    return reply.steps[sum(len(message.get("tool_calls", ())) for message in reply.messages) :]


def ends_in_a_call(reply: Reply) -> bool:
    """Whether the last thing that the system did was to call a tool, so that it need not say anything."""
    last = reply.messages[-1] if reply.messages else {}
    return bool(reply.tool_calls) or last.get("role") == "tool" or "tool_calls" in last


def without_steps(reply: Reply) -> Reply:
    """Only what the user and the system said to each other."""
    said = (m for m in reply.messages if m["role"] != "tool" and (m["content"] or "tool_calls" not in m))
    return replace(reply, messages=tuple({k: v for k, v in m.items() if k != "tool_calls"} for m in said))


def as_answered(case: Case, reply: Reply) -> Case:
    """The case as it stood at the last reply. What was retrieved takes the place of its context."""
    # Ids alone are enough to score a retriever, but no claim can be checked against them.
    if reply.context is not None and (not reply.context or any(p["text"] for p in reply.context)):
        case = replace(case, context=passages_text(reply.context))
    if before := lead_up(reply):
        turns = _split(reply.messages)
        answered = (turn for turn in reversed(turns) if turn[0]["role"] == "user" and turn[1:])
        asked = next((turn[0]["content"] for turn in answered), case.input)
        case = replace(case, input=asked, messages=(*opening(case), *map(_as_own_step, before)))
    return case


def as_sent(message: Message) -> Message:
    """A message as a model takes it, without what Jurat has noted on it."""
    return {k: v for k, v in message.items() if k != TURN_DETAILS} if TURN_DETAILS in message else message


def _as_own_step(message: Message) -> Message:
    return {**as_sent(message), OWN_STEP: True}


def each_turn(case: Case, reply: Reply) -> Iterator[tuple[Case, Reply]]:
    """Each of a conversation's replies, with the case as it stood then. Any other output is one turn."""
    turns = _split(reply.messages)
    if not any(turn[0]["role"] == "user" and turn[1:] for turn in turns):
        yield case, reply
        return
    if reply.text.strip() not in last_reply_text(reply.messages):
        turns[-1].append({"role": "assistant", "content": reply.text})
    last = max(number for number, turn in enumerate(turns) if turn[-1]["role"] != "user")
    history, asked = opening(case), case.input
    for number, turn in enumerate(turns):
        if turn[0]["role"] == "user":
            history, asked, turn = (*history, turn[0]), turn[0]["content"], turn[1:]
        if turn:
            # A conversation that was recorded elsewhere has one list of passages for all its turns.
            details = turn[-1].get(TURN_DETAILS, {"context": reply.context})
            fields: dict[str, Any] = {name: value for name, value in details.items() if name != STEPS_UNKNOWN}
            own = Reply(last_reply_text(turn), messages=tuple(turn), **fields)
            if number == last and (others := other_calls(reply)):
                own = replace(own, tool_calls=(*own.steps, *others))
            yield replace(case, input=asked, messages=history if history[1:] else ()), own
        history = (*history, *map(_as_own_step, turn))


def last_turn(reply: Reply) -> Reply:
    """The reply with the figures of its last turn, where a conversation has totals."""
    details = reply.messages[-1].get(TURN_DETAILS) if reply.messages else None
    if details is None:
        return reply
    return replace(reply, output_tokens=details.get("output_tokens"), latency_ms=details.get("latency_ms"))


def last_reply_text(messages: Sequence[Message]) -> str:
    return next((m["content"] for m in reversed(messages) if m["role"] == "assistant" and m["content"]), "")


def every_passage(case: Case, reply: Reply) -> tuple[Passage, ...] | None:
    """What was retrieved in any turn, each passage once."""
    lists = [own.context for _, own in each_turn(case, reply) if own.context is not None]
    distinct = {(p.get("id"), p["text"]): p for passages in lists for p in passages}
    return tuple(distinct.values()) if lists else None


def _split(messages: Sequence[Message]) -> list[list[Message]]:
    """Each user's message starts a list."""
    turns: list[list[Message]] = []
    for message in messages:
        if message["role"] == "user" or not turns:
            turns.append([])
        turns[-1].append(message)
    return turns
