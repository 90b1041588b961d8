"""The one syntax for a path into JSON, as used for columns, a metric's `field` and an endpoint's `output`.

    order.items[0].price    names and positions; `order.items.0.price` is the same
    messages[-1].content    a negative position counts from the end
    answers[*].text         a star is each item of a list, and gives a list
    usage["tokens.total"]   a quoted name may hold any character
    $.order                 `$` alone, or before a dot or a bracket, is the whole value

In logs and tables a key may also hold dots without quotes, as the attributes of a trace do:
`attributes.gen_ai.prompt`. Where a value has both the key `a.b` and a `b` inside `a`, the key is taken.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

_ROOT = re.compile(r"\$(?=[.\[]|$)")
_STEP = re.compile(r"""\["([^"]*)"\]|\['([^']*)'\]|([^.\[\]]+)""")
_WELL_FORMED_STEP = re.compile(r"""\["[^"]*"\]|\['[^']*'\]|\[(?:-?\d+|\*)\]|(?:^|\.)[^.\[\]]+""")
_ABSENT = object()


def pick(value: Any, path: str, default: Any = None, *, dotted_keys: bool = True) -> Any:
    """The value at `path`, or `default` if nothing is there. A null that is there is `None`.

    Without `dotted_keys` a dot always nests, so that a check on `user.name` does not accept a flat key.

    >>> pick({"choices": [{"text": "Hi"}]}, "choices[0].text")
    'Hi'
    """
    found = _ABSENT
    if path[:1] == "$" and _ROOT.match(path):
        found = _follow(value, path[1:], dotted_keys) if _STEP.search(path, 1) else value
    if found is _ABSENT:
        found = _follow(value, path, dotted_keys)
    return default if found is _ABSENT else found


def checked_path(path: str) -> str:
    """A pydantic validator: `path` itself, or a `ValueError` if it is not written as names and positions."""
    if not path or _WELL_FORMED_STEP.sub("", path[1:] if _ROOT.match(path) else path):
        raise ValueError(f"write the field {path!r} as names and positions, such as order.items[0].price")
    return path


def _follow(value: Any, path: str, dotted_keys: bool) -> Any:
    is_list = isinstance(value, list)
    if not is_list and (value is None or not isinstance(value, (dict, Mapping))):
        return _ABSENT
    for key, rest in _first_steps(path, dotted_keys):
        if is_list and key == "*":
            each = value if rest is None else [_follow(item, rest, dotted_keys) for item in value]
            return [item for item in each if item is not _ABSENT] or (_ABSENT if value else [])
        if is_list:
            inner = _item(value, key)
        elif key in value:
            inner = value[key]
        else:
            continue
        found = inner if rest is None or inner is _ABSENT else _follow(inner, rest, dotted_keys)
        if found is not _ABSENT:
            return found
    return _ABSENT


def _item(items: list[Any], position: str) -> Any:
    try:
        return _ABSENT if "." in position else items[int(position)]
    except (IndexError, ValueError):
        return _ABSENT


@lru_cache(maxsize=4096)
def _first_steps(path: str, dotted_keys: bool) -> tuple[tuple[str, str | None], ...]:
    """Each way to split a path into its first key and the rest, in the order in which they are tried."""
    plain: list[tuple[str, str | None]] = []
    if step := _STEP.search(path):
        rest = path[step.end() :].lstrip(".]")
        plain.append(("".join(step.groups("")), rest if _STEP.search(rest) else None))
    if not dotted_keys:
        return tuple(plain)
    at_dots = [(path[: dot.start()], path[dot.end() :]) for dot in re.finditer(r"(?<=.)\.(?=.)", path)]
    at_brackets = [(path[: at.start()], path[at.start() :]) for at in re.finditer(r"(?<=.)\[", path)]
    return tuple(dict.fromkeys([(path, None), *at_dots, *plain, *at_brackets]))
