"""Words in any script. A script written without spaces is read a character at a time.

So is Korean, whose particles are joined to their words: 녹차를 and 녹차는 share 녹차.
"""

from __future__ import annotations

import regex

from jurat.metrics.normalise import folded

TOKENISER = "words-and-cjk-characters-1"
"""In every signature that depends on this module. A change to the tokens needs a new name."""

_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"

UNSPACED_CHARACTER = rf"[{_SCRIPTS}]\p{{M}}*"
_WORD = regex.compile(
    rf"{UNSPACED_CHARACTER}|[[\p{{L}}\p{{N}}]--[{_SCRIPTS}]][[\w\p{{N}}]--[_{_SCRIPTS}]]*", regex.V1
)
_SPACED = regex.compile(rf"{UNSPACED_CHARACTER}|[^\s{_SCRIPTS}]+")


def words(text: str) -> list[str]:
    """Runs of letters and digits, in lower case. On English these are rouge-score's tokens."""
    return _WORD.findall(folded(text).casefold()) or symbols(text)


def between_spaces(text: str) -> list[str]:
    """What stands between spaces, with each character of an unspaced script apart."""
    return list(_SPACED.findall(text))


def symbols(text: str) -> list[str]:
    """A text with no word in it, such as an emoji, still equals itself."""
    return list("".join(folded(text).split()))
