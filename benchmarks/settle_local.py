"""Settling for real: 50 questions to a small local model that samples at temperature 0.7.

    python benchmarks/settle_local.py

It needs the [local] extra. One candidate differs from the baseline only in its random seed. The other is told
to say when it is unsure.
"""

import random
import tempfile
import time

import jurat

MODEL = "local/HuggingFaceTB/SmolLM2-360M-Instruct"
PROMPT = "{{ context }}\n\nQuestion: {{ input }}"
CITIES = ["Leeds", "Seoul", "Warsaw", "Porto", "Osaka", "Lyon", "Turin", "Cork"]
ITEMS = ["lamp", "kettle", "chair", "rug", "clock", "mirror"]


def cases() -> list[dict[str, str]]:
    draws, found = random.Random(0), []
    for i in range(50):
        item, city, price = draws.choice(ITEMS), draws.choice(CITIES), draws.randrange(12, 99)
        context = f"Order {4000 + i} is a {item}. It cost ${price} and was sent to {city}."
        question, answer = [
            ("Which city was the order sent to?", city),
            ("How much did the order cost?", str(price)),
            ("What item is in the order?", item),
        ][i % 3]
        found.append({"context": context, "input": question, "reference": answer})
    return found


def system(seed: int, more: str = "") -> dict[str, object]:
    params = {"temperature": 0.7, "max_tokens": 20, "seed": seed}
    instruction = "Answer using the text, in one short sentence."
    return {"model": MODEL, "params": params, "system_prompt": instruction, "prompt": PROMPT + more}


def main() -> None:
    candidates = {
        "Another seed": system(1),
        "Told to say when unsure": system(1, "\n\nIf you are not completely sure, say I don't know."),
    }
    print("| Candidate | First look | Settled | Change | Rounds | Outputs | Broken | Flaky | Seconds |")
    print("|---|---|---|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as root:
        for name, candidate in candidates.items():
            project = {
                "cases": cases(),
                "systems": {"old": system(0), "new": candidate},
                "metrics": {"right": "contains"},
                "gate": {"baseline": "old", "candidate": "new"},
                "root": root,
            }
            started = time.monotonic()
            first, settled = jurat.run(**project), jurat.run(**project, settle=True)
            change, settling = settled.metrics["right"].difference, settled.settling
            kinds = [(case.change, case.tries.reliability) for case in settling.cases] if settling else []
            row = [
                name,
                first.verdict,
                settled.verdict,
                f"{change.estimate * 100:+.1f} ({change.low * 100:+.1f} to {change.high * 100:+.1f})",
                settling.rounds if settling else 1,
                sum(own.usage.calls for own in settled.systems.values()),
                kinds.count(("broken", "confirmed")),
                sum(reliability == "flaky" for _, reliability in kinds),
                round(time.monotonic() - started),
            ]
            print(f"| {' | '.join(map(str, row))} |", flush=True)


if __name__ == "__main__":
    main()
