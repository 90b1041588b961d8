"""A case and its outputs as the JSON that `texts.js` draws."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NotRequired, TypedDict

from jurat.display.chat import turns
from jurat.display.markdown import Layout, layout_of
from jurat.display.plain_text import value_as_text
from jurat.display.transcript import Entry, calls_of, entries, is_plain, passage_heading, turn_answered
from jurat.formats.shapes import map_texts
from jurat.records import Case, Passage, Reply
from jurat.text import excerpt, safe_lines

_LEAST_CHARS = 200
_MOST_ITEMS = 40
"""In an excerpt, the fewest characters that a text is cut to, and the most entries or passages in a list."""
_LAST_LINES = 5


class ShownPassage(TypedDict):
    heading: str
    text: str


class ShownEntry(TypedDict):
    kind: str
    heading: str
    text: str
    result: str | None
    passages: list[ShownPassage] | None


class _WithLayouts(TypedDict):
    layouts: NotRequired[list[tuple[str, Layout]]]
    """Each of its texts that has Markdown, with its layout."""


class ShownCase(_WithLayouts):
    input: str
    turns: NotRequired[list[ShownEntry]]
    """Of a chat. They are drawn in place of the input."""
    context: str
    references: list[str]
    columns: dict[str, str]


class ShownOutput(_WithLayouts):
    text: str
    calls: list[ShownEntry]
    """The tool calls that came with the text, where they are not part of a trajectory."""
    passages: list[ShownPassage] | None
    trajectory: list[ShownEntry]
    opens_at: NotRequired[int]
    """Where only a conversation's last reply counts, the place of the turn that it answers."""


def shown_case(case: Case, columns: Sequence[str] = ()) -> ShownCase:
    """Of the case's further columns, only those that are named."""
    shown = ShownCase(
        input=case.input,
        context=case.context,
        references=list(case.references),
        columns={name: value_as_text(case.columns.get(name)) for name in columns},
    )
    if chat := turns(case):
        shown["turns"] = _entries(chat)
    return shown


def shown_outputs(replies: Sequence[Reply], *, last_reply_only: bool = False) -> list[ShownOutput]:
    """Outputs that stand side by side. If one has passages or a trajectory, all show their calls as steps."""
    plain, outputs = all(map(is_plain, replies)), []
    for reply in replies:
        found = [] if plain else entries(reply)
        shown = ShownOutput(
            text=reply.text,
            calls=_entries(calls_of(reply) if plain else ()),
            passages=_passages(reply.context),
            trajectory=_entries(found),
        )
        if last_reply_only and (place := turn_answered(reply, found)):
            shown["opens_at"] = place
        outputs.append(shown)
    return outputs


def add_layouts(*parts: ShownCase | ShownOutput) -> None:
    for part in parts:
        if found := [(text, own) for text in dict.fromkeys(_prose(part)) if (own := layout_of(text))]:
            part["layouts"] = found


def excerpted(case: Case, replies: Sequence[Reply], limit: int) -> dict[str, Any]:
    """A case and its outputs, to be kept in a result. A text has `limit` characters, and so has a list."""
    outputs = [_cut(output, limit) for output in shown_outputs(replies)]
    return {"case": _cut(shown_case(case), limit), "outputs": outputs}


def view_attribute(view: Mapping[str, Any]) -> str:
    """From what `excerpted` gave, the `data-view` of an element that the page's script then fills."""
    own = map_texts(json.loads(json.dumps(view)), safe_lines)
    add_layouts(own["case"], *own["outputs"])
    return json.dumps(own, ensure_ascii=False, separators=(",", ":"))


def chat_in_brief(view: Mapping[str, Any], limit: int) -> list[str]:
    """From what `excerpted` gave, a line for each of a chat's last turns and calls. Empty for other cases."""
    chat = view.get("case", {}).get("turns", ())
    lines = [f"{entry['heading']}: {excerpt(entry['text'], limit)}" for entry in chat[-_LAST_LINES:]]
    return ["…"] * (len(chat) > len(lines)) + lines


def _entries(found: Iterable[Entry]) -> list[ShownEntry]:
    return [
        ShownEntry(
            kind=e.kind, heading=e.heading, text=e.text, result=e.result_text, passages=_passages(e.passages)
        )
        for e in found
    ]


def _passages(passages: Sequence[Passage] | None) -> list[ShownPassage] | None:
    if passages is None:
        return None
    return [ShownPassage(heading=passage_heading(i, p), text=p["text"]) for i, p in enumerate(passages, 1)]


def _prose(part: Mapping[str, Any]) -> Iterator[str]:
    """The texts in a case, an output, an entry or a passage that may be Markdown."""
    if part.get("kind") not in Entry.NOT_PROSE:
        yield from (part[name] for name in ("input", "context", "text") if name in part)
    yield from (*part.get("references", ()), *part.get("columns", {}).values())
    for name in ("turns", "trajectory", "passages"):
        yield from (text for inner in part.get(name) or () for text in _prose(inner))


def _cut(value: Any, limit: int, name: str = "") -> Any:
    """A chat keeps its last turns, of which the very last keeps its room. Other lists keep their start."""
    if isinstance(value, str):
        return value if len(value) <= limit else f"{value[:limit]}…"
    if isinstance(value, dict):
        return {key: _cut(item, limit, key) for key, item in value.items()}
    if not (isinstance(value, list) and value):
        return value
    kept = value[-_MOST_ITEMS:] if name == "turns" else value[:_MOST_ITEMS]
    items = [_cut(item, max(limit // len(kept), _LEAST_CHARS)) for item in kept]
    more = f"{len(value) - len(kept):,} more"
    left_out = _entries([Entry("attachment", more)])[0] if isinstance(value[0], dict) else f"And {more}."
    note = [left_out] if len(kept) < len(value) else []
    return [*note, *items[:-1], _cut(kept[-1], limit)] if name == "turns" else [*items, *note]
