"""The causes of an evaluation, as the headings of the report's groups of cases."""

from __future__ import annotations

from typing import NamedTuple

from jurat.gate.causes.explain import broke_on_several, heading, share_of
from jurat.gate.results import Cause, Evaluation


class CauseText(NamedTuple):
    cause: Cause
    heading: str
    """All that its cases share."""
    title: str
    remarks: list[str]
    """The same for where there is room: the cause itself, and a line for each thing that goes with it."""


def cause_texts(evaluation: Evaluation) -> list[CauseText]:
    """A heading names its metric where cases broke on several."""
    texts = []
    for cause in evaluation.causes:
        metric = f" (on {cause.metric})" * broke_on_several(evaluation)
        remarks = [f"In {share_of(cause.in_common(own), cause.broken)}, {own.text}" for own in cause.also]
        texts.append(CauseText(cause, heading(cause) + metric, cause.text + metric, remarks))
    return texts
