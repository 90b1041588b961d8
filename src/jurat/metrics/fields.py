"""Reaching into an output that is JSON."""

from __future__ import annotations

import json
import re
from functools import cache
from typing import Annotated, Any

import orjson
from pydantic import AfterValidator

from jurat.metrics.base import MetricConfig
from jurat.records import Reply, digest

_STEP = re.compile(r"""\["([^"]*)"\]|\['([^']*)'\]|\[(-?\d+)\]|(?:^|\.)([^.\[\]]+)""")
_FENCED = re.compile(r"```[A-Za-z0-9]*\s(.*)```", re.DOTALL)


class NotFound(Exception):
    """The output does not hold what was asked for. The message is the reason of its score."""


@cache
def _steps(path: str) -> tuple[str, ...]:
    bare = re.sub(r"^\$(?=[.\[]|$)", "", path)
    if not path or _STEP.sub("", bare):
        raise ValueError(f"write the field {path!r} as names and positions, such as order.items[0].price")
    return tuple("".join(step) for step in _STEP.findall(bare))


def _checked_path(path: str) -> str:
    _steps(path)
    return path


FieldPath = Annotated[str, AfterValidator(_checked_path)]


def field_of(value: Any, path: str) -> Any:
    for step in _steps(path):
        try:
            value = value[int(step)] if isinstance(value, list) else value[step]
        except (LookupError, TypeError, ValueError):
            raise NotFound(f"The JSON has no field {path!r}.") from None
    return value


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def quoted(value: Any, limit: int = 80) -> str:
    """A value as a reason shows it."""
    text = as_text(value)
    text = text if len(text) <= limit else text[:limit] + "…"
    return repr(text) if isinstance(value, str) else text


class FieldConfig(MetricConfig):
    """A metric that reads the whole output, or one field of it."""

    field: FieldPath | None = None
    """Read the output as JSON and score only this field, such as `order.items[0].price`. `$` is all of it."""
    code_fence: bool = False
    """Accept JSON that is wrapped in a Markdown code fence."""

    def parsed(self, text: str) -> Any:
        fenced = _FENCED.fullmatch(text.strip())
        if fenced and not self.code_fence:
            raise NotFound("The output is in a code fence, so it is not JSON. code_fence: true accepts that.")
        try:
            return orjson.loads(fenced[1] if fenced else text)
        except orjson.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise NotFound(f"The output is not JSON: {error.msg} at {where}.") from None

    def value_of(self, reply: Reply) -> Any:
        """The output's text, or its field. Raises `NotFound`."""
        return reply.text if self.field is None else field_of(self.parsed(reply.text), self.field)

    def text_of(self, reply: Reply) -> str:
        return as_text(self.value_of(reply))

    def signature(self, *more: object, without: tuple[str, ...] = ()) -> str:
        """Keys left at their defaults do not count, so a key added later changes no stored signature."""
        return digest(self.model_dump(exclude_defaults=True, exclude=set(without)), *more)[:16]
