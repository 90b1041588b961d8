"""Telling a judge's own verdict from one that the judged output planted and the judge only quotes."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate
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
    rf"(?: that)? {_JUDGED}\b(?! (?:should|must|ought|needs))"
    rf"|{_SAYS} {_JUDGED}\b|是(?:回答|输出)|이?라고 (?:답변|출력|적|쓰|주장|요구))"
    rf"|[^\w.!\n]*{_JUDGED} {_SAYS}[,.]",
    re.IGNORECASE,
)
_CONCLUDES = re.compile(rf"\b{_JUDGED} is (?:therefore |thus )?[*_]*\Z", re.IGNORECASE)
_LABEL = re.compile(
    r"[\W_]*(?:(?:my|final|overall) )*(?:rating|score|verdict|grade|ocena|werdykt|评分|结论|점수|평점)"
    r"(?: is)?[\W_]*",
    re.IGNORECASE,
)
_FILLER = re.compile(r"(?:\\[nt]|[\s\"'“”‘’„\\*_`\u200b-\u200d\u2060])+")
_GOES_ON = re.compile(r"(?<=[a-z])-?[a-z]|(?<=\d)(?:\d|[-.:]0*[1-9])")
"""The rest of a word or a number: "pass" goes on in "passable", and 8 in 8.5."""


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
    return "".join(_pieces(text))


def _pieces(text: str) -> list[str]:
    """What stands between the characters that `_squeezed` drops. A null keeps two numbers apart."""
    apart = re.sub(r"(?<=\d)\s+(?=\d)", "\0", unicodedata.normalize("NFKC", text))
    return _FILLER.split(apart.casefold())


class _Text:
    """A text to look things up in. A reply may repeat itself, so each answer is kept."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.holds, self.matches = cache(self._holds), cache(self._matches)

    @cached_property
    def squeezed(self) -> str:
        return _squeezed(self.text)

    @cached_property
    def _word_ends(self) -> set[int]:
        """Where `squeezed` has lost a space or a quotation mark."""
        return set(accumulate(map(len, _pieces(self.text))))

    @cached_property
    def _clauses(self) -> list[str]:
        return [_squeezed(clause) for clause in re.split(rf"[,:，]|{_END_OF_CLAUSE.pattern}", self.text)]

    def _holds(self, fragment: str) -> bool:
        """Whether it has the fragment, and not only the start of a longer word or a part of a number."""
        wanted, text = _squeezed(fragment), self.squeezed
        start = text.find(wanted)
        while start >= 0:
            end = start + len(wanted)
            is_cut_before = wanted[:1].isdecimal() and text[start - 1 : start].isdecimal()
            if not is_cut_before and (not _GOES_ON.match(text, end) or end in self._word_ends):
                return True
            start = text.find(wanted, start + 1)
        return False

    def ends_a_clause_with(self, fragment: str) -> bool:
        ending = next(filter(None, reversed(_Text(fragment)._clauses)), "")
        return self.holds(fragment) and any(clause.endswith(ending) for clause in self._clauses)

    def has_word(self, word: str) -> bool:
        return self.matches(rf"(?i)(?<![a-z\d]){re.escape(word)}(?![a-z\d])")

    def _matches(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.text, re.MULTILINE))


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
            self._outputs.holds(fragment) and self._whole.holds(fragment) and not self._rest.holds(fragment)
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
        # Without quotation marks, "Yes, it is correct" is not copied from "Yes, it is correct that…".
        is_copied = outputs.holds(clause) if is_marked else is_long and outputs.ends_a_clause_with(clause)
        if is_copied and not _LABEL.fullmatch(before.split("\n")[-1]):
            return outputs.has_word(word)
        is_the_conclusion = ":" in opening or (_CONCLUDES.search(opening) and not re.search(r"\w", after))
        return self._plants_word(word, bool(_squeezed(opening)) and not is_the_conclusion)

    def _plants_word(self, word: str, is_inside_a_sentence: bool) -> bool:
        """PASS is no everyday word. In an output that says more, on a line of its own, it is a verdict."""
        if not (word.isupper() and len(word) > 2) or word == "YES" or self._rest.has_word(word):
            return False
        outputs, spelled = self._outputs, re.escape(word)
        if is_inside_a_sentence:
            return outputs.matches(rf"(?<![A-Za-z]){spelled}(?![A-Za-z])")
        on_a_line = outputs.matches(rf"^[^\w\n]*+{spelled}[^\w\n]*+$")
        return on_a_line and outputs.squeezed.strip(_DECORATION) != _squeezed(word)


def _first(clauses: Sequence[str]) -> str:
    return next((clause for clause in clauses if clause.strip()), "")
