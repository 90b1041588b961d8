"""What a rater is asked: the criterion, the scale and, of a rubric, its parts."""

from __future__ import annotations

from collections.abc import Mapping

from jurat.records import HARD_FAIL, MetricInfo
from jurat.store.labels import bound_to


def criterion(info: MetricInfo) -> str:
    return info.criterion or bound_to(info)


def adds_up(info: MetricInfo) -> bool:
    """Whether the label is the total of a rubric's dimensions."""
    return sum(part.kind == "graded" for part in info.dimensions) > 1


def is_allowed(info: MetricInfo, value: float) -> bool:
    """Whether a number is a label on this metric's scale."""
    low, high = info.scale
    return low <= value <= high and (info.kind == "graded" or value == int(value))


def parts(info: MetricInfo) -> tuple[MetricInfo, ...]:
    """What a rater answers in place of a total: `graded` dimensions, and `pass_fail` conditions.

    A condition is 1 where it holds. There are no parts where the label is one value.
    """
    return info.dimensions if len(info.dimensions) > 1 and info.kind == "graded" else ()


def total(info: MetricInfo, given: Mapping[str, float]) -> float:
    """The label that these values of all the `parts` come to, by the rules that the judge is held to."""
    if given.get(HARD_FAIL):
        return info.scale[0]
    return sum(given[part.name] for part in parts(info) if part.kind == "graded")
