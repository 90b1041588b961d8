"""A case and an output as plain text, in which no user's text can pass for a turn or a tool call."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Sequence

from jurat.display.chat import being_answered, turns
from jurat.display.json_text import readable
from jurat.display.transcript import Entry, trajectory_as_text
from jurat.formats.rows import cell_text
from jurat.records import Case
from jurat.text import excerpt

_HEADING = r"system|developer|user|assistant|not\W+shown|tool\W+(?:call|result)|step\W+\d+(?=:\s*[\w.-]+\()"
_LIKE_AN_ENTRY = re.compile(rf"[\W_]*(?:{_HEADING})\s*:", re.IGNORECASE)
_LIKE_A_CALL = re.compile(r"tool\W+call", re.IGNORECASE)


def input_entries(case: Case) -> list[Entry]:
    """The case's chat. An input that only looks like one is given as the single turn that it is."""
    return turns(case) or ([Entry("user", case.input)] if _looks_like_entries(case.input) else [])


def input_as_text(case: Case) -> str:
    return trajectory_as_text(input_entries(case)) or case.input


def question(case: Case) -> str:
    """What the user said last. A chat that ends in a tool's result has that further back, and no input."""
    found = [] if case.input else turns(case)
    return found[being_answered(found)].content if found else case.input


def output_as_text(text: str, calls: Sequence[Entry]) -> str:
    """The text as it is, unless it stands beside tool calls or looks as if it did."""
    if not (calls or _looks_like_entries(text)):
        return text
    return trajectory_as_text([*([Entry("assistant", text)] if text else []), *calls])


def in_brief(text: str, limit: int, calls: Sequence[Entry] = ()) -> str:
    """On one line of about `limit` characters. Beside a call, or where it names one, the text is quoted."""
    said = excerpt(text, limit // 3 if calls else limit)
    if said and (calls or _LIKE_A_CALL.search(unicodedata.normalize("NFKC", said))):
        said = json.dumps(said, ensure_ascii=False)
    made = excerpt(
        ", ".join(f"{call.heading}: {call.text}" for call in calls), max(limit - len(said) - 2, 20)
    )
    return ", ".join(filter(None, [said, made]))


def value_as_text(value: object) -> str:
    """A column's value. A list or an object is JSON in one spelling, also where a cell held it as text."""
    return readable(cell_text(value))


def _looks_like_entries(text: str) -> bool:
    lines = unicodedata.normalize("NFKC", text).splitlines()
    return any(_LIKE_AN_ENTRY.match(line[:200]) for line in map(str.lstrip, lines))
