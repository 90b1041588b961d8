"""The JSON Schema check. It fetches nothing, and its patterns are timed like any other."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from fractions import Fraction
from functools import cache, cached_property
from typing import Any, Self

import jsonschema
import referencing.exceptions
import referencing.jsonschema
from pydantic import Field, model_validator

from jurat.metrics.base import Unmeasured
from jurat.metrics.checks.check import Check
from jurat.metrics.checks.patterns import timed_pattern
from jurat.metrics.fields import quoted
from jurat.records import MissingCause, Reply
from jurat.settings.base import ExistingFile


class JsonSchema(Check):
    """The output is JSON that fits a JSON Schema."""

    inline: dict[str, Any] | None = Field(None, alias="schema")
    """The schema. It is read as draft 2020-12 unless its `$schema` names another."""
    schema_file: ExistingFile | None = None
    """A JSON file that holds the schema."""

    @cached_property
    def _source(self) -> str:
        if self.schema_file is None:
            return json.dumps(self.inline, sort_keys=True, default=str)
        try:
            return json.dumps(json.loads(self.schema_file.read_bytes()), sort_keys=True)
        except ValueError as error:
            raise ValueError(f"{self.schema_file} is not JSON: {error}") from error

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if (self.inline is None) == (self.schema_file is None):
            raise ValueError("give either schema or schema_file")
        _validator(self._source)
        return self

    def signature(self, *more: object, without: tuple[str, ...] = ()) -> str:
        # Only the schemas whose multiples are compared in decimal have this in their signature.
        decimal = ["decimal multiples"] if re.search('"(multipleOf|divisibleBy)"', self._source) else []
        return super().signature(self._source, *decimal, without=("inline", "schema_file"))

    def failure(self, reply: Reply, expected: Any) -> str | None:
        found = self.json_of(reply)
        try:
            error = jsonschema.exceptions.best_match(_validator(self._source).iter_errors(found))
        except RecursionError:
            reason = "The output is nested too deeply, or the schema is a loop."
            raise Unmeasured(MissingCause.ERROR, reason) from None
        if error is None:
            return None
        message = error.message.replace(repr(error.instance), quoted(error.instance), 1)
        return f"At {error.json_path}: {message[:300]}."


@cache
def _validator(source: str) -> Any:
    schema = json.loads(source)
    if not isinstance(schema, dict):
        raise ValueError("the schema must be a JSON object")
    draft = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
    try:
        draft.check_schema(schema, format_checker=None)
    except jsonschema.SchemaError as error:
        raise ValueError(f"the schema is faulty at {error.json_path}: {error.message}") from error
    dialect = referencing.jsonschema.specification_with(draft.ID_OF(draft.META_SCHEMA))
    root, offline = dialect.create_resource(schema), referencing.Registry()
    parts = list(_parts(root, offline.resolver_with_root(root), dialect, set()))
    for part in parts:
        # Left in place, it would send a reference back to the library's untimed validator.
        part.pop("$schema", None)
        if str(part.get("multipleOf")) in ("inf", "nan"):
            raise ValueError("multipleOf must be a finite number")
        for pattern in [part.get("pattern", ""), *part.get("patternProperties", ())]:
            timed_pattern(pattern)
    if {"patternProperties", "unevaluatedProperties"} <= {key for part in parts for key in part}:
        raise ValueError("patternProperties cannot go with unevaluatedProperties: use additionalProperties")
    multiples = {key: _multiple_of for key in ("multipleOf", "divisibleBy") if key in draft.VALIDATORS}
    return jsonschema.validators.extend(draft, _TIMED_KEYWORDS | multiples)(schema, registry=offline)


def _parts(resource: Any, resolver: Any, dialect: Any, seen: set[int]) -> Iterator[dict[str, Any]]:
    """Every subschema, those that only a reference reaches among them."""
    part = resource.contents
    if not isinstance(part, dict) or id(part) in seen:
        return
    seen.add(id(part))
    yield part
    for reference in filter(None, (part.get("$ref"), part.get("$dynamicRef"))):
        try:
            target = resolver.lookup(reference)
        except referencing.exceptions.Unresolvable:
            raise ValueError(
                f"the schema refers to {reference!r}, which is not in it. Jurat fetches no schema: "
                "copy that one under $defs"
            ) from None
        yield from _parts(dialect.create_resource(target.contents), target.resolver, dialect, seen)
    for child in resource.subresources():
        yield from _parts(child, resolver.in_subresource(child), dialect, seen)


def _multiple_of(validator: Any, step: float, instance: Any, schema: Any) -> Iterator[Any]:
    """In decimal, as the numbers were written. The library divides floats: 19.99 / 0.01 is 1998.9999…"""
    if validator.is_type(instance, "number") and Fraction(str(instance)) % Fraction(str(step)):
        yield jsonschema.ValidationError(f"{instance!r} is not a multiple of {step}")


def _pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Iterator[Any]:
    if isinstance(instance, str) and not timed_pattern(pattern).search(instance):
        yield jsonschema.ValidationError(f"{instance!r} does not match {pattern}")


def _pattern_properties(validator: Any, patterns: Any, instance: Any, schema: Any) -> Iterator[Any]:
    for key in instance if isinstance(instance, dict) else ():
        for pattern, part in patterns.items():
            if timed_pattern(pattern).search(key):
                yield from validator.descend(instance[key], part, path=key, schema_path=pattern)


def _additional_properties(validator: Any, allowed: Any, instance: Any, schema: Any) -> Iterator[Any]:
    if isinstance(instance, dict):
        patterns = [timed_pattern(pattern) for pattern in schema.get("patternProperties", ())]
        matched = {key: True for key in instance if any(pattern.search(key) for pattern in patterns)}
        named = {"properties": matched | schema.get("properties", {})}
        stock = jsonschema.Draft202012Validator.VALIDATORS["additionalProperties"]
        yield from stock(validator, allowed, instance, named)


_TIMED_KEYWORDS = {
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
}
