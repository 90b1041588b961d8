"""All that a rater is shown. Nothing else about a case or an output may reach the page or a sheet."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

from jurat.display.transcript import (
    Entry,
    entries,
    is_plain,
    passage_heading,
    passages_as_text,
    trajectory_as_text,
)
from jurat.errors import InputError, unknown
from jurat.formats.rows import cell_text
from jurat.labels.batch import Batch
from jurat.records import Message, Passage, Reply
from jurat.store.labels import ContentKey


class ShownTurn(TypedDict):
    role: str
    text: str


class ShownPassage(TypedDict):
    heading: str
    text: str


class ShownEntry(TypedDict):
    kind: str
    heading: str
    text: str
    result: str | None
    passages: list[ShownPassage] | None


class ShownLeadUp(TypedDict):
    """What came before an output's text."""

    passages: list[ShownPassage] | None
    trajectory: list[ShownEntry]


class BlindView(TypedDict):
    """An item without its verdict, system, case id or slice. The page receives it as JSON."""

    input: str
    conversation: list[ShownTurn]
    context: str
    references: list[str]
    columns: dict[str, str]
    outputs: list[str]
    lead_ups: NotRequired[list[ShownLeadUp]]
    """One for each output, where any has passages or a trajectory."""


def shown(batch: Batch, key: ContentKey, columns: Sequence[str] = ()) -> BlindView:
    """An item's texts. A case's other columns may hold old verdicts, so only `columns` are shown."""
    case, replies = batch.cases[batch.items[key]], batch.replies(key)
    plain = all(map(is_plain, replies))
    view = BlindView(
        input=case.input,
        conversation=[
            ShownTurn(role=str(turn.get("role", "")), text=_turn_text(turn)) for turn in case.messages
        ],
        context=case.context,
        references=list(case.references),
        columns={name: cell_text(case.columns.get(name)) for name in columns},
        outputs=[_reply_text(reply) if plain else reply.text for reply in replies],
    )
    if not plain:
        view["lead_ups"] = [
            ShownLeadUp(passages=_passages(reply.context), trajectory=list(map(_entry, entries(reply))))
            for reply in replies
        ]
    return view


def shown_as_cells(batch: Batch, key: ContentKey, columns: Sequence[str] = ()) -> dict[str, str]:
    """The same as plain text, by the name of a sheet's column."""
    view = shown(batch, key, columns)
    turns = "\n\n".join(f"{turn['role']}: {turn['text']}" for turn in view["conversation"])
    sides, outputs = ("_a", "_b") if batch.info.kind == "pairwise" else ("",), {}
    for side, text, reply in zip(sides, view["outputs"], batch.replies(key), strict=True):
        outputs[f"passages{side}"] = passages_as_text(reply.context)
        outputs[f"trajectory{side}"] = trajectory_as_text(entries(reply)) if "lead_ups" in view else ""
        outputs[f"output{side}"] = text
    return {
        "input": turns or view["input"],
        "context": view["context"],
        "reference": "\n".join(view["references"]),
        **{f"case {name}": text for name, text in view["columns"].items()},
        **outputs,
    }


def check_columns(batch: Batch, columns: Sequence[str]) -> None:
    known = dict.fromkeys(name for case in batch.cases.values() for name in case.columns)
    for name in columns:
        if name not in known:
            raise InputError(unknown("further column", name, known))


def _reply_text(reply: Reply) -> str:
    return "\n\n".join(
        filter(None, [reply.text, *(f"{call.name}({call.arguments})" for call in reply.tool_calls)])
    )


def _passages(passages: Sequence[Passage] | None) -> list[ShownPassage] | None:
    if passages is None:
        return None
    return [ShownPassage(heading=passage_heading(i, p), text=p["text"]) for i, p in enumerate(passages, 1)]


def _entry(entry: Entry) -> ShownEntry:
    return ShownEntry(
        kind=entry.kind,
        heading=entry.heading,
        text=entry.text,
        result=entry.result_text,
        passages=_passages(entry.passages),
    )


def _turn_text(turn: Message) -> str:
    content: Any = turn.get("content")
    parts = content if isinstance(content, list) else [content]
    texts = [part.get("text", f"[{part.get('type')}]") if isinstance(part, dict) else part for part in parts]
    return "\n\n".join(filter(None, map(cell_text, [*texts, turn.get("tool_calls") or None])))
