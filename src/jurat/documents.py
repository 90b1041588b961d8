"""Results as the JSON documents that are printed and stored."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from jurat.records import Signature

SCHEMA_VERSION = 1


def document(result: object) -> dict[str, Any]:
    """A result's fields under a `schema_version`. `signature` is a digest, made of `signature_parts`."""
    fields = {"schema_version": SCHEMA_VERSION, **plain(result)}
    signature = getattr(result, "signature", None)
    if isinstance(signature, Signature):
        fields |= {"signature": signature.digest, "signature_parts": plain(signature.parts)}
    return fields


def plain(value: Any) -> Any:
    """Dataclasses, mappings and numpy numbers as JSON values. What is not finite becomes `None`."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if not field.name.startswith("_")]
        return {name: plain(getattr(value, name)) for name in names}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return plain(value.tolist()) if hasattr(value, "tolist") else value
