"""promptfoo's templates, which are Nunjucks: what they print, and how to write them for Jinja.

The two languages look alike and print differently. Nunjucks joins a list with commas, prints nothing for an
unknown name, and takes an empty list for true.
"""

from __future__ import annotations

import io
import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import jinja2
from jinja2 import meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from jurat.errors import InputError
from jurat.formats.rows import cell_text
from jurat.text import excerpt
from jurat.transfer.promptfoo.environment import ENV, Environment
from jurat.transfer.promptfoo.notes import Untranslatable

# A tag that is never closed reaches to the end, so that the text is searched only once.
TAG = re.compile(
    r"\{%-?\s*(?:raw|verbatim)\s*-?%\}(?P<raw>.*?)(?:\{%-?\s*end(?:raw|verbatim)\s*-?%\}|\Z)"
    r"|\{#.*?(?:#\}|\Z)|(?P<printed>\{\{.*?(?:\}\}|\Z))|(?P<statement>\{%.*?(?:%\}|\Z))",
    re.DOTALL,
)
_UNCLOSED = re.compile(r"\{%[^%\n]*$|\{\{(?:(?!\{\{)[^}\n])*+$|\{#[^#\n]*$", re.MULTILINE)
_LONGEST_TEXT = 16_000_000
_TOKEN = re.compile(
    rf"""\"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|{ENV}|[=!]==|\.length\b|\|\s*\w+|\.\w+|(?P<name>\w+)"""
)
_SPELLINGS = {"===": "==", "!==": "!=", ".length": " | length", "elseif": "elif", "null": "none"}
_LIKE_FILTERS = ("abs", "capitalize", "d", "default", "first", "int", "last", "length", "list")
_TEXT_FILTERS = ("lower", "replace", "trim", "upper")


def printed(value: Any) -> str:
    """As JavaScript makes a text of a value."""
    if isinstance(value, list):
        return ",".join(map(printed, value))
    if isinstance(value, dict):
        return "[object Object]"
    return "" if isinstance(value, jinja2.Undefined) else cell_text(value)


def dumped(value: Any, indent: int | None = None) -> str:
    """As `JSON.stringify` writes it."""
    if isinstance(value, jinja2.Undefined):
        return ""
    return json.dumps(value, ensure_ascii=False, indent=indent, separators=None if indent else (",", ":"))


def _joined(items: Any, between: str = "") -> str:
    return between.join(map(printed, items))


class _Array(list[Any]):
    def __bool__(self) -> bool:
        return True

    def __str__(self) -> str:
        return printed(self)


class _Object(dict[str, Any]):
    def __bool__(self) -> bool:
        return True


class _Text(str):
    """A cell of a CSV file is text, and in JavaScript `"2" == 2`."""

    __slots__ = ()
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return str(self) == (printed(other) if type(other) in (int, float) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other


def _as_in_javascript(value: Any) -> Any:
    if isinstance(value, dict):
        return _Object({key: _as_in_javascript(item) for key, item in value.items()})
    if isinstance(value, list):
        return _Array(map(_as_in_javascript, value))
    return _Text(value) if isinstance(value, str) else value


class _Nunjucks(ImmutableSandboxedEnvironment):
    """It has only the filters that work as those of Nunjucks do."""

    def __init__(self) -> None:
        super().__init__(undefined=jinja2.ChainableUndefined, keep_trailing_newline=True, finalize=printed)
        self.filters = {name: self.filters[name] for name in (*_LIKE_FILTERS, *_TEXT_FILTERS)} | {
            "dump": dumped,
            "join": _joined,
            "load": lambda text: _as_in_javascript(json.loads(text)),
            "safe": printed,
            "string": printed,
        }

    def getattr(self, obj: Any, attribute: str) -> Any:
        """A JSON value has its keys, and none of Python's methods."""
        if isinstance(obj, dict | list | str):
            return (
                obj[attribute]
                if isinstance(obj, dict) and attribute in obj
                else self.undefined(name=attribute)
            )
        return super().getattr(obj, attribute)


_NUNJUCKS = _Nunjucks()
_compiled = lru_cache(maxsize=1024)(_NUNJUCKS.from_string)


def as_jinja(source: str, env: Environment, renamed: Mapping[str, str] | None = None) -> str:
    """The template in Jinja's spelling, with the variables under their new names."""

    def token(found: re.Match[str]) -> str:
        if name := found["dotted"] or found["quoted"]:
            return json.dumps(env.constant(name), ensure_ascii=False)
        return _SPELLINGS.get(found[0]) or (renamed or {}).get(found["name"] or "") or found[0]

    def tag(found: re.Match[str]) -> str:
        if found["raw"] is not None:
            return f"{{% raw %}}{found['raw']}{{% endraw %}}"
        return _TOKEN.sub(token, found[0]) if found["printed"] or found["statement"] else found[0]

    return TAG.sub(tag, source)


def guarded(source: str) -> str:
    """promptfoo takes a prompt for plain text if a tag in it is not closed on its line."""
    is_plain = _UNCLOSED.search(source) and not re.search(r"\{%\s*raw\s*%\}", source)
    return f"{{% raw %}}{source}{{% endraw %}}" if is_plain else source


def with_dumps_quoted(source: str) -> str:
    """`{{ question | dump }}` is how a JSON template quotes a value. With real quotes, it parses as JSON."""
    return re.sub(r"\{\{\s*([\w.]+)\s*\|\s*dump\s*\}\}", r'"{{ \1 }}"', source)


def names_in(source: str, env: Environment) -> set[str]:
    """The variables that a template reads. One that is not well formed reads none."""
    try:
        return meta.find_undeclared_variables(_NUNJUCKS.parse(as_jinja(source, env)))
    except (jinja2.TemplateError, RecursionError):
        return set()


def rendered(source: str, variables: Mapping[str, Any], env: Environment) -> str:
    """What promptfoo would make of the template."""
    if not re.search(r"\{[{%#]", source):
        return source
    template = as_jinja(source, env)
    text = io.StringIO()
    try:
        for part in _compiled(template).generate(_as_in_javascript(dict(variables))):
            if text.write(part) and text.tell() > _LONGEST_TEXT:
                break
    except Exception as error:
        raise Untranslatable(
            "Its template uses something that Jurat cannot read as Nunjucks does "
            f"({str(error).rstrip('.')}). Put the finished text in a variable, and translate again."
        ) from None
    if text.tell() > _LONGEST_TEXT:
        raise InputError(
            f"The template {excerpt(source, 60)!r} fills to over {_LONGEST_TEXT:,} characters. Shorten it."
        )
    return text.getvalue()
