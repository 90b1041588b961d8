"""Reading replies to the user's own prompt, by a named pattern or a regular expression."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from jurat.metrics.base import Reading
from jurat.metrics.judges.quotations import Material, without_quotations
from jurat.metrics.judges.replies import QUOTED, OffScale, Unreadable, without_thoughts

SEARCH_SECONDS = 1.0

_NUMBER = r"-?\d+(?:[.,]\d+)?"
_DENIED = r"(?<!(?:\b(?:n?or|if|whether|not|unless)|(?:not|n['’]t) (?:think|say|mean)(?: that)?) \*{0,3})"


@dataclass(frozen=True)
class Preset:
    kind: str
    expression: str
    labels: Mapping[str, float] | None = None
    """What each captured word means. `None` for numbers."""


PRESETS = {
    "yes_no": Preset(
        "pass_fail",
        r"(?im)(?:\A[\s*_#\"']*+(?:answer[*: ]++)?(yes|no)[*_\"']*+(?=[,.!:;，。]|[ \t]++[-–—(]|[ \t\r]*+$)"
        r"|^[ *_]*+(yes|no)[ \t\r*_.!]*+$)",
        {"yes": 1.0, "no": 0.0},
    ),
    "rating": Preset("graded", rf"\[\[\s*+({_NUMBER})\s*+\]\]"),
    "output_ab": Preset(
        "pairwise",
        r"(?i)\A[\s*#]*+Output \(([ab])\)[ \t\r*.]*+(?:\n|\Z)"
        rf"|{_DENIED}Output \(([ab])\)\** is (?:the )?better",
        {"a": 1.0, "b": -1.0},
    ),
    "brackets_ab": Preset(
        "pairwise",
        r"\[\[([ABC]|[AB](?:>>?|=)[AB])\]\]",
        {"a": 1.0, "a>b": 1.0, "a>>b": 1.0, "b": -1.0, "b>a": -1.0, "b>>a": -1.0}
        | {"c": 0.0, "a=b": 0.0, "b=a": 0.0},
    ),
    "two_scores": Preset("pairwise", rf"\A\s*+({_NUMBER})(?:, ?| ++)({_NUMBER})[ \t\r]*+(?:\n|\Z)"),
}


def checked_pattern(pattern: str) -> str:
    """A pydantic validator: a preset's name, or a regular expression that captures the verdict."""
    import regex

    try:
        if pattern in PRESETS or regex.compile(pattern).groups:
            return pattern
    except (regex.error, RecursionError) as error:
        raise ValueError(f"this is not a valid regular expression: {error}") from error
    raise ValueError(
        f"name one of {', '.join(PRESETS)}, or write a regular expression with the verdict in parentheses"
    )


class PatternReader:
    """Reads every match in a reply. At least one must be the judge's own, and all those must agree."""

    def __init__(
        self, pattern: str, labels: Mapping[str, float] | None, scale: tuple[float, float] | None = None
    ) -> None:
        import regex

        preset = PRESETS.get(pattern)
        self._find = regex.compile(preset.expression if preset else pattern).finditer
        labels = preset.labels if preset else labels
        self._labels = labels and {word.casefold(): float(value) for word, value in labels.items()}
        self._scale = scale
        self._must_lead = pattern == "yes_no"

    def __call__(self, text: str, material: str) -> Reading:
        text = without_thoughts(text, material).strip()
        try:
            matches = list(self._find(text, timeout=SEARCH_SECONDS))
        except TimeoutError:
            raise Unreadable(f"the pattern took over {SEARCH_SECONDS:g} s to search it") from None
        if not matches or (self._must_lead and matches[0].start()):
            raise Unreadable("it gave no verdict in the form asked for" if text else "it was empty")
        shown, captured = Material(material), [[w for w in m.groups() if w is not None] for m in matches]
        own, in_doubt = without_quotations(
            [shown.of_words(w, text, m.span(), "".join(w)) for m, w in zip(matches, captured, strict=True)]
        )
        values = set(map(self._value, own + in_doubt))
        if len(values) > 1:
            raise Unreadable("it gave verdicts that conflict")
        if not own:
            raise Unreadable(QUOTED)
        return Reading(values.pop(), text)

    def _value(self, words: Sequence[str]) -> float:
        if self._labels:
            values = {self._labels.get(word.strip().casefold()) for word in words}
            value = values.pop() if len(values) == 1 else None
            if value is None:
                raise Unreadable(f"its verdict was not one of {', '.join(self._labels)}")
            return value
        numbers = [self._number(word) for word in words]
        if len(numbers) != (1 if self._scale else 2):
            raise Unreadable("it did not give the scores asked for")
        return numbers[0] if self._scale else float((numbers[0] > numbers[1]) - (numbers[0] < numbers[1]))

    def _number(self, word: str) -> float:
        try:
            number = float(word.replace(",", "."))
        except ValueError:
            raise Unreadable("its score was not a number") from None
        if not math.isfinite(number):
            raise OffScale("its score was not a finite number")
        if self._scale and not self._scale[0] <= number <= self._scale[1]:
            raise OffScale(f"its score was not between {self._scale[0]:g} and {self._scale[1]:g}")
        return number
