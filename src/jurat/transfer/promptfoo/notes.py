"""What was left out of a translation, and what came through with a difference."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from jurat.text import count, first_few, safe
from jurat.transfer.promptfoo.nodes import Node


class Untranslatable(Exception):
    """Jurat has nothing of the same meaning. The message is a sentence with the cause, then the remedy."""


@dataclass
class Note:
    text: str
    lines: dict[str, set[int]] = field(default_factory=dict)
    """By file."""
    cases: set[int] = field(default_factory=set)
    """The numbers of the cases that it touches."""

    def sentence(self, most_lines: int) -> str:
        """`promptfooconfig.yaml:12, 20 (2 cases): ...`"""
        places = (
            f"{file}:{first_few([str(line) for line in sorted(lines)], most_lines)}"
            for file, lines in self.lines.items()
        )
        cases = f" ({count(len(self.cases), 'case')})" if self.cases else ""
        return safe(f"{'; '.join(places)}{cases}: {self.text}")


class NoteList:
    """Notes with the same text become one, with all their places."""

    def __init__(self) -> None:
        self._notes: dict[str, Note] = {}

    def __iter__(self) -> Iterator[Note]:
        return iter(self._notes.values())

    def __len__(self) -> int:
        return len(self._notes)

    def add(self, node: Node, text: str, case: int | None = None) -> None:
        note = self._notes.setdefault(text, Note(text))
        note.lines.setdefault(node.source.name, set()).add(node.line)
        if case is not None:
            note.cases.add(case)


@dataclass(frozen=True)
class Notes:
    left_out: NoteList = field(default_factory=NoteList)
    differences: NoteList = field(default_factory=NoteList)

    @contextmanager
    def or_left_out(self, node: Node, what: str, case: int | None = None) -> Iterator[None]:
        """List `what` if the block finds it untranslatable, and go on."""
        try:
            yield
        except Untranslatable as error:
            self.left_out.add(node, f"{what}. {error}", case)

    def other_keys(self, node: Node, known: Collection[str], of: str, remedy: str = "") -> None:
        """List each key of a section that the translation does not read."""
        for key, child in node.items():
            if key not in known:
                self.left_out.add(child, f"The key `{key}` of {of}. {remedy or 'Jurat has no such setting.'}")
