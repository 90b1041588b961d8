"""Telling a model's answer from the thinking that it writes before it, as in `<think>…</think>Paris`."""

from __future__ import annotations

import re

_START = re.compile(r"\s*<(?:think|thinking|reasoning)>", re.IGNORECASE)
_END = re.compile(r"</(?:think|thinking|reasoning)>", re.IGNORECASE)


def after_thinking(text: str, material: str = "") -> str | None:
    """What follows the thinking, or `None` if that never ends.

    The first start tag may be absent, since some chat templates put it in the prompt. An end tag that is
    also in `material`, which the model was shown, may be quoted from there, and so ends nothing.
    """
    position = 0
    while not position or _START.match(text, position):
        end = _END.search(text, position)
        if end is None:
            return None if _START.match(text, position) else text
        if end[0] in material:
            break
        position = end.end()
    return text[position:]
