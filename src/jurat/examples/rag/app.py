"""A toy RAG assistant: BM25 over a few help articles, and an answer that quotes the best sentence."""

import math
import re
from collections import Counter

import jurat

ARTICLES = {
    "refunds": "Refunds take 5 days. The money goes back to your card.",
    "gifts": "You can return a gift for a voucher. A voucher is valid for 2 years.",
    "return-fee": "A return costs $6. Faulty items go back for free.",
    "standard": "Standard delivery takes 4 days. It is free for orders over $50.",
    "express": "Express delivery arrives tomorrow. Order before noon to get it.",
    "abroad": "We ship to Poland and Korea in 9 days. Customs fees are included.",
    "parcels": "Any adult can sign for a parcel. The courier tries twice.",
    "tracking": "We email you a link to track your order. The link works for a month.",
}


def words(text: str) -> list[str]:
    return [word.removesuffix("s") for word in re.findall(r"\w+", text.lower())]


def search(question: str, passages: int) -> list[dict[str, str]]:
    """The best articles by BM25, best first."""
    counts = {name: Counter(words(text)) for name, text in ARTICLES.items()}
    usual_length = sum(own.total() for own in counts.values()) / len(counts)

    def weight(word: str, own: Counter[str]) -> float:
        having = sum(word in other for other in counts.values())
        rarity = math.log(1 + (len(counts) - having + 0.5) / (having + 0.5))
        return rarity * own[word] / (own[word] + 1.2 * (0.25 + 0.75 * own.total() / usual_length))

    ranked = sorted(counts, key=lambda name: -sum(weight(word, counts[name]) for word in words(question)))
    return [{"id": name, "text": ARTICLES[name]} for name in ranked[:passages]]


def answer(input: str, passages: int, sentences: int) -> jurat.Reply:
    """The two numbers come from the system's `params`. `context` tells Jurat what was retrieved."""
    found = search(input, passages)
    cited = [f"{sentence} [{each['id']}]" for each in found for sentence in each["text"].split(". ")]
    cited.sort(key=lambda sentence: -len(set(words(input)) & set(words(sentence))))
    return jurat.Reply(" ".join(cited[:sentences]), context=found)
