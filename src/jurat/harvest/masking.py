"""Masking e-mail addresses, phone numbers and keys. Names and street addresses are not found."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from jurat.formats.files.json_file import decoded
from jurat.formats.rows import cell_text
from jurat.formats.shapes import map_texts
from jurat.records import Message

_LOCAL = r"[A-Za-z0-9À-ž._%+-]"
_EMAIL = rf"(?<!{_LOCAL}){_LOCAL}{{1,128}}@(?:[A-Za-z0-9À-ž-]{{1,63}}\.){{1,8}}[A-Za-z]{{2,24}}"

_KEYS = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]*(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?",
    r"(?:sk|pk|rk|gsk|xai|pplx|glpat|lsv2|nvapi|xox[a-z])[-_](?=[\w-]{0,200}[0-9A-Z])[\w-]{16,}",
    r"(?:gh[pousr]|github_pat|hf|npm|whsec)_\w{20,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}|LTAI[A-Za-z0-9]{12,}|AIza[\w-]{30,}",
    r"eyJ[\w-]{8,2000}\.[\w-]{8,8000}\.[\w-]*",
)
_NAMED_KEY = (
    r"(?:(?:api[ _-]?key|(?:access|secret)[ _-]?key|secret|token|password|passwd|密码|密钥|비밀번호|hasło)"
    r"[\"']? ?[:=] ?[\"']?|Bearer |Basic (?=[\w+/]{12,200}=)|://[^\s:/@]{1,100}:(?=[^\s/@]{6,200}@))"
    r"(?P<value>(?=[!-~]{0,200}[0-9])[\w+/=.~!#$%^*-]{6,})"
)

_PHONES = (
    r"(?:\+|\(\+|00(?=86|82|48))[1-9](?:[ ().-]{0,2}[0-9]){7,14}",
    # China: mobiles, and landlines with their area code.
    r"(?:86[ -]?)?1[3-9][0-9][ -]?[0-9]{4}[ -]?[0-9]{4}",
    r"\(?0[1-9][0-9]{1,2}(?:\) ?|[ -])[0-9]{7,8}",
    # Korea: mobiles; then its landlines, with those of China, Japan and Britain.
    r"01[016789][ .-]?[0-9]{3,4}[ .-]?[0-9]{4}",
    r"\(?0[1-9][0-9]{0,2}(?:\) ?|[ .-])[0-9]{3,4}[ .-][0-9]{4}",
    # Poland: mobiles, which an amount of money resembles; and landlines.
    r"(?:48[ -]?)?(?:45|5[0-9]|6[0-9]|7[2-9]|88)[0-9][ -]?[0-9]{3}[ -]?[0-9]{3}"
    r"(?! ?(?:zł|PLN|USD|EUR|元|원))",
    r"\(?[1-9][0-9]\)?[ -][0-9]{3}[ -][0-9]{2}[ -][0-9]{2}",
    # North America.
    r"(?:1[ .-])?\(?[2-9][0-9]{2}(?:\) ?|[ .-])[0-9]{3}[ .-][0-9]{4}",
)
_NAMED_PHONE = (
    r"(?:(?<![a-z])(?:tel|telefon[a-z]{0,2}|phone|mobile|call)|电话|手机|전화|휴대폰|연락처)[^0-9\n]{0,12}"
    r"(?P<value>[0-9](?:[ -]?[0-9]){6,11})(?<![0-9]{4}-[0-9]{2}-[0-9]{2})(?![0-9-])"
)

_PATTERNS = (
    ("key", re.compile(rf"(?<![A-Za-z0-9])(?P<value>{'|'.join(_KEYS)})", re.ASCII)),
    ("key", re.compile(_NAMED_KEY, re.ASCII | re.IGNORECASE)),
    ("email", re.compile(f"(?P<value>{_EMAIL})")),
    ("phone", re.compile(rf"(?<![0-9A-Za-z#_])(?<![0-9][.-])(?P<value>{'|'.join(_PHONES)})(?![.-]?[0-9])")),
    ("phone", re.compile(_NAMED_PHONE, re.IGNORECASE)),
)
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {
    **dict.fromkeys(map(ord, "\u00a0\u2009\u202f\u3000"), ord(" ")),
    **dict.fromkeys(map(ord, "‐‑‒–"), ord("-")),
}
"""Full-width forms and typographic spaces and dashes, each to one plain character."""


def masked(value: Any, found: Counter[str]) -> Any:
    """`value` with `[EMAIL]`, `[PHONE]` and `[KEY]` in every text inside it. `found` counts them."""
    return map_texts(value, lambda text: _masked_text(text, found))


def masked_trajectory(messages: Sequence[Message], answer: str, found: Counter[str]) -> list[Message]:
    """Like `masked`, but arguments and results that were JSON stay JSON. The `answer` counts only once."""
    hidden: list[Message] = []
    for message in messages:
        content, is_answer = (
            message["content"],
            message["role"] == "assistant" and message["content"] == answer,
        )
        turn = {
            **message,
            "content": masked(content, Counter()) if is_answer else _masked_json(content, found),
        }
        if "tool_calls" in message:
            turn["tool_calls"] = [_masked_call(call, found) for call in message["tool_calls"]]
        hidden.append(turn)
    return hidden


def _masked_call(call: dict[str, Any], found: Counter[str]) -> dict[str, Any]:
    function = call["function"]
    return {**call, "function": {**function, "arguments": _masked_json(function["arguments"], found)}}


def _masked_json(text: str, found: Counter[str]) -> str:
    value = decoded(text)
    if isinstance(value, str):
        return _masked_text(text, found)
    hidden = _masked_value(value, "", found)
    return text if hidden == value else cell_text(hidden)


def _masked_value(value: Any, key: str, found: Counter[str]) -> Any:
    """Each value is read after its key, since only a word such as `password` gives some secrets away."""
    if isinstance(value, dict):
        return {_masked_text(name, found): _masked_value(item, name, found) for name, item in value.items()}
    if isinstance(value, list):
        return [_masked_value(item, key, found) for item in value]
    if value is None or isinstance(value, bool | float):
        return value
    label, text = f"{_masked_text(key, Counter())}: ", str(value)
    hidden = _masked_text(label + text, found).removeprefix(label)
    return value if hidden == text else hidden


def _masked_text(text: str, found: Counter[str]) -> str:
    for kind, pattern in _PATTERNS:
        kept, start = [], 0
        for match in pattern.finditer(text if text.isascii() else text.translate(_NARROW)):
            kept.append(text[start : match.start("value")])
            start = match.end("value")
        if kept:
            found[kind] += len(kept)
            text = f"[{kind.upper()}]".join([*kept, text[start:]])
    return text
