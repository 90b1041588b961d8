"""A rubric as the page's form: the parts to draw, and the check of what comes back."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TypedDict

from jurat.errors import InputError
from jurat.labels import question
from jurat.labels.batch import Answer
from jurat.records import HARD_FAIL, Case, MetricInfo

_ANCHOR = re.compile(r"^(-?\d+)(?:\s*(?:[-–:~]|\.\.|to)\s*(-?\d+))?: ", re.MULTILINE)


class ShownAnchor(TypedDict):
    low: int
    high: int
    text: str


class ShownPart(TypedDict):
    """A dimension with its anchors, or a condition that holds or does not."""

    name: str
    kind: str
    scale: tuple[float, float]
    description: str
    anchors: list[ShownAnchor]


def shown_parts(info: MetricInfo, case: Case | None = None) -> list[ShownPart]:
    """The texts are filled from the case last, so that no line of a case is taken for an anchor."""
    shown = [_shown(part) for part in question.parts(info)]
    for part in shown:
        part["description"] = question.worded_for(case, info, part["description"])
        for anchor in part["anchors"]:
            anchor["text"] = question.worded_for(case, info, anchor["text"])
    return shown


def answer_from_parts(info: MetricInfo, given: Mapping[str, float], note: str = "") -> Answer:
    """The answer with its total. Every part is needed, but with a hard fail the dimensions are not."""
    parts = question.parts(info)
    if not parts:
        raise InputError("This label is one value, and has no parts.")
    if extra := given.keys() - {part.name for part in parts}:
        raise InputError(f"The rubric has no part {min(extra)!r}.")
    for part in parts:
        if part.name not in given:
            if not (part.kind == "graded" and given.get(HARD_FAIL)):
                raise InputError(f"There is no value for {part.name!r}.")
        elif not (question.is_allowed(part, given[part.name]) and given[part.name] % 1 == 0):
            low, high = part.scale
            raise InputError(f"{part.name!r} takes a whole number from {low:g} to {high:g}.")
    in_order = tuple((part.name, given[part.name]) for part in parts if part.name in given)
    return Answer(question.total(info, given), note, in_order)


def _shown(part: MetricInfo) -> ShownPart:
    """A dimension's criterion has a line for each anchor. Where those miss a level, it is shown whole."""
    description, *found = _ANCHOR.split(part.criterion)
    anchors = [
        ShownAnchor(low=int(low), high=int(high or low), text=text.strip())
        for low, high, text in zip(found[::3], found[1::3], found[2::3], strict=True)
    ]
    anchors.sort(key=lambda anchor: anchor["low"])
    levels = list(range(int(part.scale[0]), int(part.scale[1]) + 1))
    covered = [level for a in anchors for level in levels if a["low"] <= level <= a["high"]]
    if part.kind != "graded":
        description, anchors = part.criterion, []
    elif covered != levels:
        description, anchors = part.criterion, [ShownAnchor(low=levels[0], high=levels[-1], text="")]
    return ShownPart(
        name=part.name, kind=part.kind, scale=part.scale, description=description.strip(), anchors=anchors
    )
