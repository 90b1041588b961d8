"""A span's attributes as dotted names and plain values, however they were written."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from jurat.formats.files.json_file import decoded
from jurat.formats.paths import pick
from jurat.formats.rows import cell_text
from jurat.formats.shapes import mapping, mappings, text_of

_KEPT_WHOLE = (
    *("value", "input.value", "output.value", "gen_ai.tool.call.arguments", "gen_ai.tool.call.result"),
    *("langfuse.observation.input", "langfuse.observation.output"),
    *("langfuse.trace.input", "langfuse.trace.output"),
)
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,19}")
_LANGFUSE_CACHE_READS = (
    *("prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens"),
    *("input_cached_tokens", "input_cache_read", "cache_read_input_tokens"),
)


def flat_attributes(given: Any) -> dict[str, Any]:
    """Dotted names to values, from OTLP's list of typed values or from nested objects."""
    given = decoded(given)
    if isinstance(given, list):
        return {cell_text(item.get("key")): untyped(item.get("value")) for item in mappings(given)}
    flat: dict[str, Any] = {}
    for key, value in mapping(given).items():
        if isinstance(value, dict) and key not in _KEPT_WHOLE:
            flat |= {f"{key}.{inner}": item for inner, item in flat_attributes(value).items()}
        elif value not in (None, ""):
            flat[key] = value
    return flat


def untyped(value: Any) -> Any:
    """One of OTLP's typed values. It writes a whole number as text, and a null as `{}`."""
    if not isinstance(value, dict) or len(value) > 1:
        return value
    if not value:
        return None
    ((kind, inner),) = value.items()
    if kind == "arrayValue":
        return [untyped(item) for item in mappings(inner, "values")]
    if kind == "kvlistValue":
        return flat_attributes(mappings(inner, "values"))
    if kind == "intValue" and _WHOLE_NUMBER.fullmatch(str(inner)) and -(2**63) <= int(inner) < 2**63:
        return int(inner)
    return inner if kind.endswith("Value") else value


def nested(found: Mapping[str, Any], name: str) -> Any:
    """An attribute, or the list that was flattened into `name.0.key`, `name.1.key` and so on."""
    if name in found:
        return decoded(found[name])
    items: dict[int, dict[str, Any]] = {}
    prefix = f"{name}."
    for key, value in found.items():
        if key.startswith(prefix):
            number, _, rest = key.removeprefix(prefix).partition(".")
            if number.isdecimal() and len(number) < 9:
                items.setdefault(int(number), {})[rest] = value
    return [items[number] for number in sorted(items)] or None


def from_langfuse(found: Mapping[str, Any]) -> dict[str, Any]:
    """What Langfuse's own attributes say, under OpenInference's names."""
    if not any(key.startswith("langfuse.") for key in found):
        return {}

    def own(name: str) -> Any:
        return found.get(f"langfuse.observation.{name}")

    usage = mapping(decoded(own("usage_details")))
    cached = next(filter(None, (pick(usage, path) for path in _LANGFUSE_CACHE_READS)), None)
    named = {
        "input.value": own("input"),
        "output.value": own("output"),
        "llm.model_name": own("model.name"),
        "llm.token_count.prompt": _tokens(usage, "input", "prompt_tokens"),
        "llm.token_count.completion": _tokens(usage, "output", "completion_tokens"),
        "llm.token_count.prompt_details.cache_read": cached,
        "llm.token_count.prompt_details.cache_write": (
            usage.get("input_cache_creation") or usage.get("cache_creation_input_tokens")
        ),
        "llm.cost.total": pick(decoded(own("cost_details")), "total"),
        "llm.cost.prompt": pick(decoded(own("cost_details")), "input"),
        "llm.cost.completion": pick(decoded(own("cost_details")), "output"),
        "user.id": found.get("langfuse.user.id"),
        "session.id": found.get("langfuse.session.id"),
    }
    if own("level") == "ERROR":
        named["error.type"] = text_of(own("status_message"), "the observation failed")
    return {name: value for name, value in named.items() if value is not None}


def _tokens(usage: Mapping[str, Any], side: str, in_openai_chat: str) -> Any:
    """In Langfuse's own form, each kind of token is counted apart, such as `input` and `input_cache_read`."""
    if side not in usage:
        return usage.get(in_openai_chat, usage.get(f"{side}_tokens"))
    return sum(count for name, count in usage.items() if side in name and isinstance(count, int | float))
