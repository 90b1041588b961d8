"""Parts of other tools' JSON. It comes from many versions of each, so no shape is taken for granted."""

from __future__ import annotations

from typing import Any


def mappings(value: Any) -> list[dict[str, Any]]:
    """The objects in a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
