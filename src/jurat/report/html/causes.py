"""The causes of an evaluation, as the headings of the report's groups of cases."""

from __future__ import annotations

from typing import NamedTuple

from jurat.gate.causes.explain import heading
from jurat.gate.results import Cause, Evaluation


class CauseText(NamedTuple):
    cause: Cause
    heading: str
    remarks: list[str]
    """What holds for most of its cases, and so is not in the heading."""


def cause_texts(evaluation: Evaluation) -> list[CauseText]:
    """A heading names its metric where cases broke on several."""
    several = sum(bool(found.broken) for found in evaluation.metrics.values()) > 1
    texts = []
    for cause in evaluation.causes:
        shared = [(cause.in_common(own), own.text) for own in cause.also]
        remarks = [f"In {n:,} of the {cause.broken:,}, {text}" for n, text in shared if n < cause.broken]
        texts.append(CauseText(cause, heading(cause) + f" (on {cause.metric})" * several, remarks))
    return texts
