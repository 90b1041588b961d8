"""One case's texts, outputs and scores as JSON for the report's script."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from rapidfuzz.distance import Prefix

from jurat.gate.results import Evaluation
from jurat.report.cases import CaseText, OutputText, notable_metrics
from jurat.report.html.diff import differing_spans
from jurat.report.html.lead_ups import EmbeddedLeadUps
from jurat.text import safe, safe_lines

MAX_TEXT = 6_000
"""Characters of one input, context, output or reason, and about as many of its passages or trajectory."""

_LEAD_IN = 300


class CaseBodies:
    """Cuts each long text, and counts those that it has `shortened`."""

    def __init__(self, evaluation: Evaluation, embed: Callable[[str], int]) -> None:
        """`embed` keeps a text in the page, and gives its number."""
        self._evaluation, self._number = evaluation, embed
        self.shortened = 0

    def of(self, shown: CaseText) -> dict[str, Any]:
        fields = [(label, *self._cut(text)) for label, text in shown.fields]
        repeats = [list(outputs) for _, outputs in groupby(shown.outputs, lambda output: output.repeat)]
        if picked := shown.examples is not shown.outputs:
            repeats.insert(0, shown.examples)
        lead_ups = [self._lead_ups(shown, outputs) for outputs in repeats]
        return {
            "fields": [[label, self._number(part), note] for label, part, note in fields],
            "repeats": [self._repeat(outputs) for outputs in repeats],
            **({"lead_ups": lead_ups} if any(lead_ups) else {}),
            **({"tries": [safe(line) for line in shown.tries]} if shown.tries else {}),
            **({"picked": True} if picked else {}),
        }

    def _lead_ups(self, shown: CaseText, outputs: Sequence[OutputText]) -> list[dict[str, Any]]:
        embedded = [EmbeddedLeadUps(each, MAX_TEXT, self._number) for each in shown.lead_ups(outputs)]
        self.shortened += sum(each.shortened for each in embedded)
        return [each.json for each in embedded]

    def _repeat(self, outputs: Sequence[OutputText]) -> list[dict[str, Any]]:
        """One repeat's outputs. Where the first two are the compared ones, their differences are marked."""
        whole = [output.text for output in outputs]
        compared = [self._evaluation.baseline, self._evaluation.candidate]
        before, after = whole[:2] if [output.system for output in outputs[:2]] == compared else (None, None)
        start = _start_of_excerpt(before or "", after or "")
        shown = [self._cut(text or "", start if i < 2 else 0) for i, text in enumerate(whole)]
        notes = [[note] for _, note in shown]
        spans: list[list[int]] = [[] for _ in outputs]
        if before is not None and before == after:
            alike = (
                outputs[0].plain or len({output.reply and output.reply.digest for output in outputs[:2]}) == 1
            )
            notes[1].insert(0, "the same output" if alike else "the same text")
        elif before and after and (found := differing_spans(shown[0][0], shown[1][0])):
            spans[:2] = found
        elif before and after:
            notes[1].insert(0, "wholly different")
        unfolded = notable_metrics(outputs).union(self._evaluation.judges)
        return [
            {
                "name": safe(output.name),
                "facts": safe(" · ".join(filter(None, [*notes[i], *output.facts]))),
                "text": None if whole[i] is None else self._number(shown[i][0]),
                "marks": spans[i],
                **self._scores(output, unfolded),
            }
            for i, output in enumerate(outputs)
        ]

    def _scores(self, output: OutputText, unfolded: set[str]) -> dict[str, list[Any]]:
        """Passed checks and the parts of a score are folded away, and a judge's reasoning never is."""
        found: dict[str, list[Any]] = {"scores": [], "others": []}
        for score in output.scores:
            reason, note = self._cut(score.reason)
            cells = [safe(score.name), score.value, self._number(f"{reason} ({note})" if note else reason)]
            found["scores" if score.metric in unfolded and not score.is_part else "others"].append(cells)
        return found

    def _cut(self, text: str, start: int = 0) -> tuple[str, str]:
        """The part of a text to embed, and a note if that is not all of it."""
        part = text[start : start + MAX_TEXT]
        if len(part) == len(text):
            return safe_lines(text), ""
        self.shortened += 1
        return safe_lines(part), f"characters {start + 1:,} to {start + len(part):,} of {len(text):,}"


def _start_of_excerpt(before: str, after: str) -> int:
    """Two long texts that begin alike are shown from a little before their first difference."""
    if before == after or max(len(before), len(after)) <= MAX_TEXT:
        return 0
    alike = Prefix.similarity(before, after)
    return alike - _LEAD_IN if alike > MAX_TEXT / 2 else 0
