"""JSON text as people and judges should read it."""

from __future__ import annotations

import json
import re

_JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[,:]|\s+')
_SURROGATE = re.compile("[\ud800-\udfff]")


def readable(text: str) -> str:
    """JSON with one spacing and no needless escapes. Numbers, and any other text, stay as they are."""
    return _JSON_TOKEN.sub(_respelt, text) if is_json(text) else text


def is_json(text: str) -> bool:
    """Whether the text is a JSON object, list or string."""
    if not text.lstrip().startswith(("{", "[", '"')):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _respelt(found: re.Match[str]) -> str:
    token = found[0]
    if token[0] != '"':
        return "" if token.isspace() else f"{token} "
    if "\\" not in token:
        return token
    spelt = json.dumps(json.loads(token), ensure_ascii=False)
    return token if _SURROGATE.search(spelt) else spelt
