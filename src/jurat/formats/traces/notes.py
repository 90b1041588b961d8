"""What a log holds that has no place in a harvest, or that was read with doubt. Each is counted and said."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from enum import Enum


class Note(Enum):
    """Each value is the warning, and has room for a count and for the place of the first."""

    UNKNOWN = (
        "Records that hold no request, score or part of a trace were passed over: {}. The first is at {}."
    )
    NO_REQUEST = (
        "Traces that hold no input were passed over: {}. The first is at {}. If they called a model, their "
        "content was not captured, or is in a file that was not named."
    )
    NO_OUTPUT = (
        "Traced requests with no output and no error: {}. The first is at {}. They had not finished, or "
        "their output was not captured, or it is in a file that was not named."
    )
    NO_SPAN = (
        "Events whose span is in none of the logs were read without it: {}. The first is at {}. Name the "
        "file of spans too, which may hold their user, session and errors."
    )
    STRAY_SIGNAL = (
        "Scores, feedback and errors that belong to no request in the logs were passed over: {}. The first "
        "is at {}. Name the logs of their requests too."
    )
    NO_SUBJECT = (
        "Scores that name no trace or session were passed over: {}. The first is at {}. Langfuse's API names "
        "them only if its `fields` include `subject`. A score of a whole experiment has none."
    )
    NO_RATING = "Scores with no rating, such as a comment alone, were passed over: {}. The first is at {}."
    SEVERAL_TEXTS = (
        "Traced functions that were given several texts, of which the first was taken as the input: {}. The "
        "first is at {}. To choose another, pass it by a name such as `question` or `input`."
    )


class Notes:
    def __init__(self) -> None:
        self.counts: Counter[Note] = Counter()
        self._first: dict[Note, str] = {}

    def add(self, note: Note, place: str) -> None:
        self.counts[note] += 1
        self._first.setdefault(note, place)

    def warnings(self) -> Iterator[str]:
        for note in Note:
            if self.counts[note]:
                yield note.value.format(f"{self.counts[note]:,}", self._first[note])
