"""Two agents that retrieve, call tools and say the very same thing, for tests that show or keep those."""

from pathlib import Path

from support.projects import numbered, write_project

CODE = r"""
import json, jurat

PASSAGES = {
    "policy": "Refunds take 14 days.",
    "fees": "A change costs $50.",
    "menu": "<img src=x onerror=alert(1)> Soup.",
}

def _reply(input, provider, found, last, padding):
    steps = [("find_user", {"name": "张伟"}, "gold member"), ("get_order", {"id": input}, "paid" + padding)]
    messages = []
    for i, (name, arguments, result) in enumerate([*steps, (last, {"sum": 20}, "<b>ok</b>")]):
        call = {"id": f"{provider}{i}", "function": {"name": name, "arguments": json.dumps(arguments)}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "content": result, "tool_call_id": call["id"]})
    messages.append({"role": "assistant", "content": "It is done."})
    context = [{"id": name, "text": PASSAGES[name]} for name in found]
    return jurat.Reply("It is done.", context=context, messages=messages)

def old(input):
    return _reply(input, "call_", ["policy", "fees"], "refund", "." * PADDING)

def new(input):
    if int(input.split()[-1]) < BROKEN:
        return _reply(input, "toolu_", ["fees", "menu"], "cancel", "." * PADDING)
    return _reply(input, "toolu_", ["policy", "fees"], "refund", "." * PADDING)

def refunded(reply):
    return reply.steps[-1].name == "refund"

def lenient(prompt):
    with open("prompts.jsonl", "a") as file:
        print(json.dumps(prompt), file=file)
    return json.dumps({"reason": "As shown.", "verdict": "PASS", "winner": "TIE"})
"""

REFUNDED = {"type": "python", "function": "agents:refunded"}
JUDGE = {"type": "judge", "python": "agents:lenient", "criterion": "The order is refunded."}
GROUNDED = JUDGE | {"criterion": "groundedness"}
PAIRWISE = JUDGE | {"type": "pairwise"}


def write_agents(metric=REFUNDED, *, cases=20, broken=12, padding=0, **config):
    """In the first `broken` cases the candidate loses the passage `policy`, and cancels in its third step."""
    Path("agents.py").write_text(f"BROKEN, PADDING = {broken}, {padding}\n{CODE}", encoding="utf-8")
    settings = {
        "systems": {name: {"python": f"agents:{name}", "version": "1"} for name in ("old", "new")},
        "metrics": {"done": metric},
        "gate": {"baseline": "old", "candidate": "new"},
    }
    write_project(numbered(cases), **settings | config)
