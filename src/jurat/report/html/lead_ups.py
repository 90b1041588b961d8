"""Passages and aligned trajectories as JSON for the report's script, cut to the room that a text has."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rapidfuzz.distance import Prefix

from jurat.display.transcript import Entry, passage_heading, size_in_words
from jurat.records import Passage
from jurat.report.alignment import AlignedRow, PassageChange, passage_changes
from jurat.report.html.diff import differing_spans
from jurat.report.lead_ups import LeadUps
from jurat.text import count, safe, safe_lines

_ENTRY = 1_000
_RESULT = 400
_LEAST_PASSAGE = 150
"""The characters of a turn or a step, those of its result, and the fewest of a passage."""
_OVERHEAD = 40
"""What a heading and its markup count for, so that many empty texts fill the room too."""
_ROWS_BEFORE = 2


class EmbeddedLeadUps:
    """Each output's trajectory gets about `room` characters, and its passages as many again."""

    def __init__(self, lead_ups: LeadUps, room: int, embed: Callable[[str], int]) -> None:
        """`embed` keeps a text in the page, and gives its number."""
        self._lead_ups, self._room, self._embed = lead_ups, room, embed
        self._used = 0
        self.shortened = False
        self.json: dict[str, Any] = {"names": [safe(name) for name in lead_ups.names]}
        if any(lead_ups.trajectories):
            self.json["trajectory"] = self._trajectory()
        if about := lead_ups.about_passages:
            lists = [None if own is None else self._passages(own, room) for own in lead_ups.passages]
            self.json["passages"] = {"about": safe(" ".join(about)), "lists": lists}

    def _trajectory(self) -> dict[str, Any]:
        """The rows around the first difference come first, then the later ones, then the common start."""
        alignment, paired = self._lead_ups.alignment, self._lead_ups.paired
        rows, start = alignment.rows, alignment.start
        earlier, later = range(start)[::-1], range(start + 1, len(rows))
        around = [start, *earlier[:_ROWS_BEFORE], *later, *earlier[_ROWS_BEFORE:]]
        wanted: Sequence[int] = around if start < len(rows) else range(len(rows))
        kept = {}
        for place in wanted:
            if self._used >= self._room * len(self._lead_ups.replies):
                self.shortened = True
                break
            kept[place] = self._row(rows[place])
        first, end = min(kept), max(kept) + 1
        return {
            "about": safe(alignment.common_start) if paired else "",
            "shared": [kept[place] for place in range(first, min(start, end))],
            "rows": [kept[place] for place in range(start, end)],
            "earlier": self._left_out(rows[:first], "Before these"),
            "later": self._left_out(rows[end:], "After these"),
        }

    def _left_out(self, rows: Sequence[AlignedRow], where: str) -> str:
        sides = [[row.before for row in rows], [row.after for row in rows]][-len(self._lead_ups.names) :]
        sizes = [size_in_words(move[-1] for move in moves if move) for moves in sides]
        parts = [f"{size} of {name}" for name, size in zip(self._lead_ups.names, sizes, strict=True) if size]
        return safe(f"{where}, the report leaves out {', and '.join(parts)}.") if parts else ""

    def _row(self, row: AlignedRow) -> dict[str, Any]:
        moves = (row.before, row.after) if self._lead_ups.paired else (row.after,)
        sides = [[self._entries([entry])[0] for entry in move[:-1]] for move in moves]
        lasts = [move[-1] for move in moves if move]
        drawn = self._entries(lasts, row.same) if row.comparable else [self._entries([e])[0] for e in lasts]
        for side, entry in zip((s for s, move in zip(sides, moves, strict=True) if move), drawn, strict=True):
            side.append(entry)
        return {"sides": sides, "differs": self._lead_ups.paired and not row.same}

    def _entries(self, own: Sequence[Entry], same: bool = False) -> list[dict[str, Any]]:
        """One entry, or two that are compared word by word."""
        texts = self._texts([entry.text for entry in own], _ENTRY, marked=not same)
        results = self._texts([entry.result_text for entry in own], _RESULT, marked=same)
        changes = passage_changes(own[0].passages, own[1].passages if own[1:] else None)
        drawn = []
        for entry, text, result, marks in zip(own, texts, results, changes, strict=False):
            self._used += _OVERHEAD
            fields: dict[str, Any] = {"kind": entry.kind, "heading": entry.heading, "text": text}
            if result:
                fields["result"] = result
            if entry.passages is not None:
                fields["passages"] = self._passages(list(zip(entry.passages, marks, strict=True)), _ENTRY)
            drawn.append(fields)
        return drawn

    def _texts(self, whole: Sequence[str | None], limit: int, marked: bool) -> list[list[Any] | None]:
        """Each text's number, its marks, and a note if it is cut. Two are cut where they first differ."""
        before, after = whole if whole[1:] else (None, None)
        alike = Prefix.similarity(before, after) if before and after and before != after else 0
        start = alike - limit // 4 if alike > limit / 2 and max(len(t or "") for t in whole) > limit else 0
        parts = [safe_lines((text or "")[start : start + limit]) for text in whole]
        spans = marked and before and after and before != after and differing_spans(*parts)
        return [
            None
            if text is None
            else [self._text(part), spans[i] if spans else [], self._note(text, start, limit)]
            for i, (text, part) in enumerate(zip(whole, parts, strict=True))
        ]

    def _passages(self, passages: Sequence[tuple[Passage, PassageChange]], room: int) -> dict[str, Any]:
        """Where not all fit, those that were lost or gained are kept first."""
        fitting = sorted(range(len(passages)), key=lambda i: not passages[i][1])
        kept = sorted(fitting[: room // (_LEAST_PASSAGE + _OVERHEAD)])
        limit, items = max(room // max(len(kept), 1) - _OVERHEAD, _LEAST_PASSAGE), []
        for i in kept:
            passage, change = passages[i]
            heading = self._text(safe(passage_heading(i + 1, passage)[:_RESULT]))
            text = self._text(safe_lines(passage["text"][:limit]))
            items.append([heading, text, change, self._note(passage["text"], 0, limit)])
        more = len(passages) - len(kept)
        self.shortened |= more > 0
        return {"items": items, "later": f"The report leaves out {count(more, 'passage')}." if more else ""}

    def _text(self, text: str) -> int:
        self._used += len(text)
        return self._embed(text)

    def _note(self, text: str, start: int, limit: int) -> str:
        if not start and len(text) <= limit:
            return ""
        self.shortened = True
        return f"characters {start + 1:,} to {min(start + limit, len(text)):,} of {len(text):,}"
