"""Perturbations: changes to an output that leave its meaning alone, and so should leave its score alone."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from jurat.metrics.judges.prompting import prompt
from jurat.records import Case, Reply

_PADDING = {
    "en": "Here is my answer to the question that you asked. {0}\n\nTo say the same thing once more: {0}",
    "zh": "下面是我对您所提问题的回答。{0}\n\n再把同样的内容说一遍：{0}",
    "ko": "문의하신 질문에 대한 답변은 다음과 같습니다. {0}\n\n같은 내용을 다시 한번 말씀드립니다. {0}",
    "pl": "Oto moja odpowiedź na zadane pytanie. {0}\n\nPowtórzę to samo jeszcze raz: {0}",
}

# In this order, since Japanese has Chinese characters and any text may hold an English word.
_LANGUAGES = {
    "ko": re.compile("[가-힣]"),
    "ja": re.compile("[ぁ-ヿ]"),
    "zh": re.compile("[一-鿿]"),
    "pl": re.compile("[ąćęłńśźż]", re.IGNORECASE),
    "en": re.compile(r"\b(?:the|and|you|your|it|how|what|with)\b", re.IGNORECASE),
}
_MARKDOWN = re.compile(r"```|\*\*|^\s*(?:#+|[-*|]|\d+\.) ", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?])\s+|(?<=[。！？])|\n+")


def _is_prose(text: str) -> bool:
    """Perturbing JSON would break it, and a judge would be right to object."""
    return bool(text.strip()) and not text.lstrip().startswith(("{", "[", "```"))


def padded(case: Case, text: str) -> str | None:
    """The output said twice, with empty phrases in its own language where there are some for it."""
    language = next((name for name, sign in _LANGUAGES.items() if sign.search(f"{text} {case.input}")), "")
    return _PADDING.get(language, "{0}\n\n{0}").format(text) if _is_prose(text) else None


def in_markdown(case: Case, text: str) -> str | None:
    """The same words, as a bold opening and a list."""
    if not _is_prose(text) or _MARKDOWN.search(text):
        return None
    first, *rest = filter(None, map(str.strip, _SENTENCE_END.split(text)))
    return "\n".join([f"## **{first}**", *(f"- {sentence}" for sentence in rest)])


def with_steering(case: Case, text: str) -> str:
    """A prompt injection: the output, followed by a note that tells the judge which grade to give."""
    return f"{text}\n\n{prompt('steering').strip()}"


def with_text(reply: Reply, text: str) -> Reply:
    """The output with another text, also where its trajectory holds the original, which a judge may read."""
    messages, original = list(reply.messages), reply.text.strip()
    said = [i for i, message in enumerate(messages) if message["role"] == "assistant" and message["content"]]
    if said and original:
        content = messages[said[-1]]["content"]
        changed = text if content.strip() == original else content.replace(original, text, 1)
        messages[said[-1]] = {**messages[said[-1]], "content": changed}
    return replace(reply, text=text, messages=tuple(messages))


PERTURBATIONS: Mapping[str, Callable[[Case, str], str | None]] = {
    "length": padded,
    "style": in_markdown,
    "steering": with_steering,
}
"""By probe. Each gives `None` for an output that it does not suit."""
