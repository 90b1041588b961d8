"""`type: rubric`: anchored dimensions, with the total, the caps and the hard fails applied in code."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any

from pydantic import BeforeValidator

from jurat.metrics.base import Reading, Subject
from jurat.metrics.judges.asking import JudgePrompt
from jurat.metrics.judges.config import JudgedConfig
from jurat.metrics.judges.per_case import unescaped
from jurat.metrics.judges.prompting import case_sections, fill, prompt, reply_sections, tagged
from jurat.metrics.judges.replies import OffScale, Unreadable, close_call, read_json, reason_in, strict_object
from jurat.metrics.judges.rubric_file import Dimension, Rubric, rubric_from
from jurat.records import HARD_FAIL, MetricInfo


class RubricConfig(JudgedConfig):
    """A model scores each output on a rubric's dimensions. The metric's own score is their total."""

    type: str = "rubric"
    rubric: Annotated[Rubric, BeforeValidator(rubric_from, json_schema_input_type=Rubric | str)]
    """A file, the rubric itself, or the name of a shipped one, such as `policy_qa`."""
    call_per_dimension: bool = False
    """Ask about each dimension apart, and once about the hard fails, so that no score colours another."""

    def describe(self, name: str) -> MetricInfo:
        rubric = self.rubric
        parts = [
            MetricInfo(key, "graded", _floats(dimension.range), criterion=_only(rubric, key).text())
            for key, dimension in rubric.dimensions.items()
        ]
        if rubric.hard_fails:
            criterion = " ".join(("Any of these holds:", *rubric.hard_fails.values()))
            parts.append(MetricInfo(HARD_FAIL, lower_is_better=True, criterion=criterion))
        scale = _floats(rubric.scale)
        return self._signed(MetricInfo(name, "graded", scale, criterion=rubric.text(), dimensions=(*parts,)))

    def prompts(self, subject: Subject) -> Sequence[JudgePrompt]:
        material = tagged([*case_sections(subject.case), *reply_sections(subject.reply)])
        return [
            c.prompt_about(material, self._for_case(c.values["rubric"], subject.case)) for c in self._calls
        ]

    def combine(self, readings: Sequence[Reading]) -> Reading:
        parts: dict[str, Reading] = {}
        for call, reading in zip(self._calls, readings, strict=True):
            names = [*call.rubric.dimensions, *([HARD_FAIL] if call.rubric.hard_fails else [])]
            parts |= {name: reading.parts.get(name, reading) for name in names}
        details = {"reasked": any(reading.details["reasked"] for reading in readings)}
        if HARD_FAIL in parts and parts[HARD_FAIL].value:
            bottom = float(self.rubric.scale[0])
            return Reading(bottom, f"Hard fail: {parts[HARD_FAIL].reason}", None, parts, details)
        ceilings = []
        for reading in readings:
            if reading.value is None:
                return Reading(None, reading.reason, reading.missing, parts, details)
            ceilings.append(reading.value)
        scores = {name: parts[name].value or 0.0 for name in self.rubric.dimensions}
        summary = ", ".join(f"{name} {score:g}" for name, score in scores.items()) + "."
        reason = " ".join(filter(None, (summary, *(reading.reason for reading in readings))))
        return Reading(float(min(sum(scores.values()), *ceilings)), reason, None, parts, details)

    def _asked(self) -> dict[str, Any]:
        return {"sheets": [(call.template, call.values) for call in self._calls]}

    def _wording(self) -> str:
        return self._text

    def _written(self) -> dict[str, str]:
        return {"rubric": self._text}

    @cached_property
    def _text(self) -> str:
        return self.rubric.text()

    @cached_property
    def _calls(self) -> list[_RubricCall]:
        portions = [self.rubric]
        if self.call_per_dimension:
            portions = [_only(self.rubric, name) for name in (*self.rubric.dimensions, None)]
        asked = [portion for portion in portions if portion.dimensions or portion.hard_fails or portion.caps]
        return [_RubricCall(portion, *self._close_call()) for portion in asked]


def _floats(bounds: tuple[int, int]) -> tuple[float, float]:
    return float(bounds[0]), float(bounds[1])


def _only(rubric: Rubric, dimension: str | None) -> Rubric:
    """One dimension with its caps or, for `None`, the conditions on the total."""
    return rubric.model_copy(
        update={
            "dimensions": {dimension: rubric.dimensions[dimension]} if dimension else {},
            "hard_fails": {} if dimension else rubric.hard_fails,
            "caps": {name: cap for name, cap in rubric.caps.items() if cap.dimension == dimension},
        }
    )


class _RubricCall:
    """One call's portion of a rubric: its prompt, its schema, and the reading of its reply."""

    def __init__(self, rubric: Rubric, last_sentence: str, last_keys: Mapping[str, Any]) -> None:
        self.rubric = rubric
        self._lists = {k: list(v) for k, v in (("hard_fails", rubric.hard_fails), ("caps", rubric.caps)) if v}
        text = {"type": "string"}
        schema: dict[str, Any] = {}
        form = []
        if rubric.dimensions:
            scores, entries = {}, []
            for name, dimension in rubric.dimensions.items():
                low, high = dimension.range
                level = {"type": "integer", "enum": list(range(low, high + 1))}
                scores[name] = strict_object(reason=text, score=level)
                entries.append(f'"{name}": {{"reason": "<the evidence>", "score": <{low} to {high}>}}')
            schema["scores"] = strict_object(**scores)
            form.append(f'"scores": {{{", ".join(entries)}}}')
        if self._lists:
            schema["reason"] = text
            form.append('"reason": "<the evidence on the conditions>"')
        for key, names in self._lists.items():
            schema[key] = {"type": "array", "items": {"type": "string", "enum": names}}
            form.append(
                f'"{key}": [<those that hold, if any, of {json.dumps(names, ensure_ascii=False)[1:-1]}>]'
            )
        self.schema = strict_object(**schema, **last_keys)
        self.template = prompt("rubric") + last_sentence
        self.values = {
            "rubric": unescaped(rubric.text()),
            "rules": prompt("rules"),
            "form": f"{{{', '.join(form)}}}",
        }
        self._key = "scores" if rubric.dimensions else next(iter(self._lists))

    def prompt_about(self, material: str, rubric: str) -> JudgePrompt:
        """`rubric` is this portion's text, as it reads for the case."""
        text = fill(self.template, **self.values | {"rubric": rubric}, material=material)
        return JudgePrompt(
            text, lambda reply: read_json(reply.text, material, self._key, self._read), self.schema
        )

    def _read(self, fields: Mapping[str, Any]) -> Reading:
        """The value is the ceiling that this portion's caps put on the total."""
        rubric = self.rubric
        caps = {name: rubric.caps[name] for name in self._held(fields, "caps")}
        failed = self._held(fields, "hard_fails")
        parts, given = {}, 0.0
        for name, dimension in rubric.dimensions.items():
            score, reason = _level(fields["scores"], name, dimension)
            given += score
            for cap_name, cap in caps.items():
                if cap.dimension == name and cap.at_most < score:
                    score = float(cap.at_most)
                    reason = f"{reason} Capped at {cap.at_most}: {cap_name}.".lstrip()
            parts[name] = Reading(score, reason)
        on_total = {name: cap.at_most for name, cap in caps.items() if cap.dimension is None}
        ceiling = min(on_total.values(), default=float("inf"))
        if parts and "total" in fields:
            capped = min(ceiling, sum(part.value or 0 for part in parts.values()))
            if fields["total"] not in (given, rubric.scale[0] if failed else capped):
                raise OffScale("its total was not the sum of its scores")
        if rubric.hard_fails:
            reason = f"{', '.join(failed)}. {reason_in(fields)}".strip() if failed else ""
            parts[HARD_FAIL] = Reading(float(bool(failed)), reason)
        reason = f"Capped at {ceiling:g}: {', '.join(on_total)}. {reason_in(fields)}" if on_total else ""
        return Reading(ceiling, reason.strip(), None, parts, close_call(fields))

    def _held(self, fields: Mapping[str, Any], key: str) -> list[str]:
        """The hard fails, or the caps, whose conditions the judge says are met."""
        if key not in self._lists:
            return []
        known = {name.lower(): name for name in self._lists[key]}
        listed = fields.get(key)
        # A reply that leaves the list out has not said that it is empty.
        if not isinstance(listed, list) or any(str(name).lower() not in known for name in listed):
            raise Unreadable(f'its "{key}" was not a list of the names offered')
        return list(dict.fromkeys(known[str(name).lower()] for name in listed))


def _level(scores: Any, name: str, dimension: Dimension) -> tuple[float, str]:
    entry = scores.get(name.lower()) if isinstance(scores, dict) else None
    score, reason = (entry.get("score"), reason_in(entry)) if isinstance(entry, dict) else (entry, "")
    if score is None:
        raise Unreadable(f'it had no score for "{name}"')
    low, high = dimension.range
    for level in range(low, high + 1):
        if score in (level, str(level)) and not isinstance(score, bool):
            return float(level), reason
    raise OffScale(f'its score for "{name}" was not a whole number from {low} to {high}')
