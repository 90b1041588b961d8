"""A toy chat assistant that remembers the user's last few turns."""

import re

FACTS = {"name": r"I'm (\w+)", "order": r"([A-Z]-\d+)"}


def chat(messages: list[dict[str, str]], memory: int) -> str:
    """`messages` holds the conversation so far, and `memory` comes from the system's `params`."""
    said = [message["content"] for message in messages if message["role"] == "user"][-memory:]
    for fact, pattern in FACTS.items():
        if fact in said[-1] and said[-1].startswith(("What", "Which")):
            told = re.findall(pattern, " ".join(said))
            return f"Your {fact} is {told[-1]}." if told else f"You have not told me your {fact}."
    return "Noted. What else can I do for you?"
