"""The words of a short answer: SQuAD's normalisation, except where that would change the answer.

SQuAD (Rajpurkar et al. 2016) drops case, all punctuation and the words a, an and the. Here -5 is not 5,
1–2 is not 12, $5 is not 5%, O- is not O, and the A of "A, C" or "vitamin A" is a letter.
"""

from __future__ import annotations

from itertools import groupby

import regex

from jurat.metrics.normalise import folded
from jurat.metrics.reference.tokens import between_spaces, symbols

NORMALISER = "squad-with-signs-and-letters-1"
"""In every signature that depends on this module. A change to the words needs a new name."""

_LETTER = r"(?<![\p{Latin}\d'])[a-z]"
_LONE_LETTER = r"[a-z](?![\p{Latin}\d])"
_SPELLINGS = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\s+", " "),
        (r"\p{Pd}(?<![〜〰])", "-"),
        (r"\\(?=[$%])", ""),
        # These dollar signs enclose a formula.
        (r"(?<![\w$])\$\$?([^\s$](?:[^$]{0,200}[^\s$])?)(?<![-/,])\$\$?(?![\w$])", r"\1"),
        (r"(?<=\d) ?(?:--?|[~〜]) ?(?=\d)(?<! -)", "-"),
        (r"(?<=\d) ?([/⁄]) ?(?=\d)", "/"),
        (r"(?<=\d) (?=[%‰]|\p{Sc}(?! ?\d))|(?<=\p{Sc}) (?=-?\d)", ""),
        (r"(?<![\w.,\p{Sc}])(\d[\d.,]*+)(?<=\d)(\p{Sc})(?!\d)", r"\2\1"),
        (r"(\p{Sc})-(?=\d)(?<!\d..)", r"-\1"),
        (r"(?<=\b(?:[a-f]|o|ab|rh)) (?=[-+]\W{0,3}$)", ""),
    ]
]
_MEANINGFUL = [
    # A sign, or the point that opens a decimal.
    r"(?<![\p{Latin}\d-])-(?=[\p{Sc}(]?\.?\d|[∞π√(]|\\[a-z]|[a-z]{1,3} ?\$?\d)",
    rf"(?<![\p{{Latin}}\d-])-(?={_LONE_LETTER})|(?<=\de)-(?=\d)|(?<![\p{{Latin}}\d.])[.~](?=\d)",
    # Whatever stands between two digits, except a comma between thousands.
    r"(?<=\d)(?:[^\w\s,;、]|_){1,3}(?=\d)",
    r"(?<=\d),(?=\d)(?!\d{3}(?!\d)|\d\d,\d{3}(?!\d))|(?<=\d{4}|(?<!\d)0),(?=\d)",
    # A grade, a blood group or a charge: A-, AB-, Cl-.
    r"(?<=(?<!\p{Latin})(?:[a-z]{1,2}|[abc]{3})|[型형]|\d)-(?![-\p{L}\d])|(?<=\b(?:[abo]|ab))-(?=[型형])",
    r"(?<=^a)\*(?!\*)|(?<=\b[a-z])--(?!\w)|&&|\|\|",
    # A formula, or a range of options: x^2, a/b, A-C, !=.
    rf"(?<={_LETTER})(?<!-.)-(?={_LONE_LETTER}(?!-))|(?<=\w|\))\^(?=\S)|!(?==)",
    rf"(?<={_LETTER}|[\dπ)])(?!(?<=\bn)/a\b)[/*](?={_LONE_LETTER}|[\dπ(])",
    rf"(?<=(?:{_LETTER}|\d) )[-/*](?= (?:{_LONE_LETTER}(?! \p{{L}})|\d))",
    # The ends of an interval.
    r"[(\[](?=-?[\d.∞]{1,20}, ?[-+]?[\d.∞]{1,20}[)\]])(?!\d{1,2},\d\d\d\b)",
    r"(?<=[(\[](?!\d{1,2},\d\d\d\b)-?[\d.∞]{1,20}, ?[-+]?[\d.∞]{1,20})[)\]]",
    # Units, and names such as C# and .NET.
    r"[%‰‱′″]|\$(?=\.?\d)|(?<=\d)\$|(?<=^\d{1,3})['\"](?!\w)|(?<=[a-z])#|(?<!\S)\.(?=net\b)",
]
_PUNCTUATION = regex.compile(
    rf"(?=[\p{{P}}$^`|~])(?:(?P<kept>{'|'.join(_MEANINGFUL)})"
    r"|(?P<between_items>(?<!\d),|,(?!\d)|[;、])|.)"
)

_NAMED_BY_A_LETTER = (
    "answer|appendix|category|choice|class|column|exhibit|grade|group|hepatitis|influenza|option|part|plan"
    "|point|section|serie|series|type|vitamin|grupa|odpowiedź|typu|witamina"
)
_AFTER_A_LETTER = (
    r"(?:and|or|nor|to|then|is|was|has|vs|i|oraz|lub|albo)(?![\w-])|[a-z](?![\w.'&-])"
    r"|(?:positive|negative|plus|minus|major|minor|flat|sharp|only|level)\W{0,3}$|rh\b|\d+(?:$|[,.)](?!\d))"
)
_ARTICLE = regex.compile(
    r"(?<![^\s\"'(\[*_“‘«„])(?:(?:the|an)[\"'*_”]{0,3} (?=\W{0,9}\w)"
    rf"|(?<!\b(?:{_NAMED_BY_A_LETTER}) )a (?=[\"'*_“‘\p{{Sc}}]{{0,3}}[\p{{Latin}}\d])(?!{_AFTER_A_LETTER}))"
)
_CAPITAL_A_IN_A_SENTENCE = regex.compile(r"(?<=[\w,] )A(?= \p{Ll})")


def answer_words(text: str) -> list[str]:
    """The words in lower case, without articles and without the punctuation that carries no meaning."""
    return _words(_ARTICLE.sub("", _spelled_alike(text))) or symbols(text)


def same_answer(one: str, other: str) -> bool:
    """Whether two texts have the same `answer_words`. Options are the same as "A, C" and as "AC"."""
    words = [_joined(answer_words(text)) for text in (one, other)]
    # Brackets tell (0, 1] from [0, 1], but a pair is the same with them and without.
    bare = [[word.strip("()[]") or word for word in each] for each in words]
    if words[0] != words[1] and words[0] != bare[1] and words[1] != bare[0]:
        return False
    # The capital in "Team A won" shows a letter, which the other text must have too, in either case.
    letters = max(len(_CAPITAL_A_IN_A_SENTENCE.findall(text)) for text in (one, other))
    return not letters or all(_words(_spelled_alike(text)).count("a") >= letters for text in (one, other))


def _spelled_alike(text: str) -> str:
    # Before a space, a hyphen is a list's bullet, and only a true minus is a sign.
    text = folded(regex.sub(r"^\u2212 ", "-", text)).casefold().strip()
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    return text


def _words(text: str) -> list[str]:
    return between_spaces(_PUNCTUATION.sub(lambda m: m["kept"] or (" " if m["between_items"] else ""), text))


def _joined(words: list[str]) -> list[str]:
    runs = groupby(words, key=lambda word: len(word) == 1 and "a" <= word <= "z")
    return [word for are_letters, run in runs for word in (["".join(run)] if are_letters else run)]
