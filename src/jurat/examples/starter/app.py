"""Two versions of a toy assistant. Jurat fills a function's parameters by name from each case."""

import re


def old_answer(input: str, context: str) -> str:
    """Quotes the whole policy."""
    return context


def new_answer(input: str, context: str) -> str:
    """Quotes only the sentence that shares the most words with the question."""
    asked = set(re.findall(r"\w+", input.lower()))
    return max(
        context.split(". "), key=lambda sentence: len(asked & set(re.findall(r"\w+", sentence.lower())))
    )
