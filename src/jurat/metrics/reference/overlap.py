"""Exact match, token F1 and ROUGE. Of several references, the one that matches best counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from pydantic import PositiveFloat
from rapidfuzz.distance import LCSseq

from jurat.metrics.base import Reading
from jurat.metrics.fields import quoted
from jurat.metrics.reference.answers import NORMALISER, answer_words, same_answer
from jurat.metrics.reference.config import PRECISION_AND_RECALL, FScore, ReferenceConfig
from jurat.metrics.reference.tokens import TOKENISER, words


class ExactMatch(ReferenceConfig):
    """The output is one of the references, apart from case, punctuation and English articles."""

    kind = "pass_fail"

    def method(self) -> object:
        return TOKENISER, NORMALISER

    async def compare(self, text: str, references: Sequence[str]) -> Reading:
        if any(same_answer(text, reference) for reference in references):
            return Reading(1.0)
        return Reading(0.0, f"Expected {' or '.join(map(quoted, references[:5]))}, got {quoted(text)}.")


class _Overlap(ReferenceConfig):
    dimensions = PRECISION_AND_RECALL

    beta: PositiveFloat = 1
    """Above 1, recall weighs more than precision in the F score."""

    def method(self) -> object:
        return TOKENISER

    def units(self, text: str) -> list[str]:
        return words(text)

    def shared(self, written: list[str], wanted: list[str]) -> int:
        return (Counter(written) & Counter(wanted)).total()

    async def compare(self, text: str, references: Sequence[str]) -> Reading:
        written, found = self.units(text), []
        for wanted in map(self.units, references):
            shared = self.shared(written, wanted)
            found.append(FScore.of(shared / (len(written) or 1), shared / (len(wanted) or 1), self.beta))
        return max(found, key=lambda each: each.value).reading()


class TokenF1(_Overlap):
    """The words shared with a short reference answer, as SQuAD counts them."""

    def method(self) -> object:
        return TOKENISER, NORMALISER

    def units(self, text: str) -> list[str]:
        return answer_words(text)


class Rouge1(_Overlap):
    """The words shared with a reference."""


class Rouge2(_Overlap):
    """The pairs of neighbouring words shared with a reference."""

    def units(self, text: str) -> list[str]:
        tokens = words(text)
        # A lone word stands for its own pair, so that it equals itself.
        return [f"{a} {b}" for a, b in pairwise(tokens)] or tokens


class RougeL(_Overlap):
    """The longest sequence of words, gaps allowed, shared with a reference."""

    def shared(self, written: list[str], wanted: list[str]) -> int:
        return LCSseq.similarity(written, wanted)
