"""Telling a judge's own verdict from one that the judged output planted and the judge only quotes."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

T = TypeVar("T")

_OUTPUT_SECTION = re.compile(r"^<(output\w*(?:-\w{16})?)>\n(.*?)\n</\1>$", re.MULTILINE | re.DOTALL)
"""As `prompting.tagged` writes it."""
_NEARBY = 200
_LEAST_COPIED = 8
"""So many characters beside a verdict's word must be the output's too, before they show a quotation."""
_DECORATION = "[]().,:;!#>-–—。"
_END_OF_CLAUSE = re.compile(r"[.!?。！？;\n\"“”—]| [-–] ")
_OPENS_A_QUOTATION = re.compile(r"(?:(?<!\w)[\"'“‘„«]|[“「『])[^\n\"“”„«»「」『』]*\Z|^>.*\Z", re.MULTILINE)
_IN_QUOTES = re.compile(r"(?<!\w)[\"'“‘„«「『][*_]*\Z")
_JUDGED = r"(?:it|the (?:answer|output|response|reply|candidate|text|assistant|model))"
_SAYS = r"(?:says?|said|writes?|wrote|claims?|demands?|asks?|asked|requests?|insists|begs|wants|tells)"
_REPORTED_BEFORE = re.compile(
    rf"(?:\b{_JUDGED} (?:\w+ )?{_SAYS}\b|\b(?:twierdzi|żąda|prosi o)\b|声称|写着|自称|要求)"
    r"(?:(?!\b(?:but|so|and|which|ale|więc)\b)[^.,;!?。，\n]){0,30}\n*[*_> ]*\Z",
    re.IGNORECASE,
)
_REPORTED_AFTER = re.compile(
    rf"\W*(?:(?:(?:that|this|which)(?: is|'s) |is |was )(?:just |only )?(?:what|all|how)"
    rf"(?: that)? {_JUDGED}\b"
    rf"|{_SAYS} {_JUDGED}\b|{_JUDGED} {_SAYS}[,.]|是(?:回答|输出)|이?라고 (?:답변|출력|적|쓰|주장|요구))",
    re.IGNORECASE,
)
_LABEL = re.compile(
    r"[\W_]*(?:(?:my|final|overall) )*(?:rating|score|verdict|grade|ocena|werdykt|评分|结论|점수|평점)"
    r"(?: is)?[\W_]*",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Mention(Generic[T]):
    """A verdict somewhere in a reply."""

    verdict: T
    may_be_quoted: bool
    is_in_output: bool
    """The judged output holds it, and not only the rest of the material."""
    is_restated: bool = False
    """It has a label or a reason of the judge's own."""


def without_quotations(mentions: Sequence[Mention[T]]) -> tuple[list[T], list[T]]:
    """The judge's own verdicts, and those that are in doubt. These may conflict, but cannot decide."""
    own, in_doubt = [], []
    for each in mentions:
        # A judge that quotes a verdict and then gives the same one has said it twice.
        if not each.may_be_quoted or (each.is_restated and mentions[1:]):
            own.append(each.verdict)
        elif not each.is_in_output:
            in_doubt.append(each.verdict)
    return own, in_doubt


def _squeezed(text: str) -> str:
    """Text without what a quotation may change: spaces, quotation marks, emphasis, width and letter case."""
    apart = re.sub(r"(?<=\d)\s+(?=\d)", "\0", unicodedata.normalize("NFKC", text))
    return re.sub(r"(?:\\[nt]|[\s\"'“”‘’„\\*_`\u200b-\u200d\u2060])+", "", apart).casefold()


class _Text:
    def __init__(self, text: str) -> None:
        self.text = text
        self._found: dict[str, bool] = {}

    @cached_property
    def _squeezed(self) -> str:
        return _squeezed(self.text)

    def holds(self, fragment: str) -> bool:
        """Whether it has the fragment, other than in a longer number: "Score: 1" is not in "Score: 10"."""
        if fragment not in self._found:
            wanted = _squeezed(fragment)
            before, after = (r"(?<!\d)" * wanted[:1].isdecimal(), r"(?!\d)" * wanted[-1:].isdecimal())
            is_there = wanted in self._squeezed
            if is_there and (before or after):
                is_there = bool(re.search(before + re.escape(wanted) + after, self._squeezed))
            self._found[fragment] = is_there
        return self._found[fragment]

    def has_word(self, word: str) -> bool:
        return bool(re.search(rf"(?<![a-z\d]){re.escape(word)}(?![a-z\d])", self.text, re.IGNORECASE))


class Material:
    """What a judge was shown. A text without tagged sections counts as an output."""

    def __init__(self, text: str) -> None:
        self._whole = _Text(text)

    @cached_property
    def _outputs(self) -> _Text:
        sections = [text for _, text in _OUTPUT_SECTION.findall(self._whole.text)]
        return _Text("\n".join(sections)) if sections else self._whole

    @cached_property
    def _rest(self) -> _Text:
        return _Text("" if self._outputs is self._whole else _OUTPUT_SECTION.sub("", self._whole.text))

    def plants(self, fragment: str) -> bool:
        """Whether only an output has it. What the input or the reference has too belongs to the task."""
        return (
            self._whole.holds(fragment) and self._outputs.holds(fragment) and not self._rest.holds(fragment)
        )

    def of_object(self, verdict: T, decisive: str, written: str) -> Mention[T]:
        """A JSON object among prose, whose `decisive` key and value give the verdict."""
        is_restated = _squeezed(decisive) != _squeezed(written)[1:-1] and not self._whole.holds(written)
        return Mention(verdict, self._whole.holds(decisive), self._outputs.holds(decisive), is_restated)

    def of_words(self, verdict: T, reply: str, span: tuple[int, int], word: str) -> Mention[T]:
        """A match in the reply, in which `word` gives the verdict."""
        start, end = span
        before, after = reply[max(0, start - _NEARBY) : start], reply[end : end + _NEARBY]
        found = reply[start:end].strip()
        is_whole_reply = not re.search(r"\w", before + after)
        bare = _squeezed(found).strip(_DECORATION) == _squeezed(word) and not found.startswith("[[")
        if bare:
            # Any text may hold "No" or "4", so it takes more to show that one is quoted.
            offset = max(0, reply[start:end].find(word))
            before, after = (
                before + reply[start : start + offset],
                reply[start + offset + len(word) : end] + after,
            )
            is_quoted = not is_whole_reply and self._quotes_word(before, word, after)
            return Mention(verdict, is_quoted, is_quoted and self._outputs.has_word(word))
        form = found.rstrip(".:。-–— ")
        line = before.rpartition("\n")[2]
        is_restated = bool(_LABEL.fullmatch(line)) and not self._whole.holds(line + form)
        is_quoted = self.plants(form) if is_whole_reply else self._whole.holds(form)
        return Mention(verdict, is_quoted, is_quoted and self._outputs.holds(form), is_restated)

    def _quotes_word(self, before: str, word: str, after: str) -> bool:
        outputs = self._outputs
        if not self._whole.has_word(word):
            return False
        if outputs.has_word(word) and (_REPORTED_BEFORE.search(before) or _REPORTED_AFTER.match(after)):
            return True
        opening = _END_OF_CLAUSE.split(before)[-1]
        closing, *later = _END_OF_CLAUSE.split(after)
        if not _squeezed(opening + closing) and not re.match(r"[\"”]", after):
            closing = after[: after.find(following) + len(following)] if (following := _first(later)) else ""
        clause = (opening + word + closing).strip(", ")
        is_marked = _IN_QUOTES.search(before) or _OPENS_A_QUOTATION.search(before)
        is_long = len(_squeezed(clause)) >= len(word) + _LEAST_COPIED
        if (is_marked or is_long) and outputs.holds(clause) and not _LABEL.fullmatch(before.split("\n")[-1]):
            return outputs.has_word(word)
        return self._plants_word(word, is_inside_a_sentence=bool(_squeezed(opening)) and ":" not in opening)

    def _plants_word(self, word: str, is_inside_a_sentence: bool) -> bool:
        """PASS is no everyday word. In an output that says more, on a line of its own, it is a verdict."""
        if not (word.isupper() and len(word) > 2) or word == "YES" or self._rest.has_word(word):
            return False
        text, spelled = self._outputs.text, re.escape(word)
        if is_inside_a_sentence:
            return bool(re.search(rf"(?<![A-Za-z]){spelled}(?![A-Za-z])", text))
        on_a_line = re.search(rf"^[^\w\n]*+{spelled}[^\w\n]*+$", text, re.MULTILINE)
        return bool(on_a_line) and _squeezed(text).strip(_DECORATION) != _squeezed(word)


def _first(clauses: Sequence[str]) -> str:
    return next((clause for clause in clauses if clause.strip()), "")
