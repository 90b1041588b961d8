import json

from jurat import Reply, ToolCall

asked = []


def old(input):
    asked.append(input)
    return f"退款 {input}"


def new(input):
    asked.append(input)
    number = int(input.split()[-1])
    if number == 0:
        raise KeyError("no such order")
    text = f"{'WRONG' if number % 4 == 1 else 'zwrot'} {input}"
    return Reply(text, "stop", (ToolCall("refund", '{"order": 7}'),), 12, 5, cost=0.001)


def judge(prompt):
    return json.dumps({"reason": "이유", "verdict": "FAIL" if "WRONG" in prompt else "PASS"})


def prefer(prompt):
    return json.dumps({"reason": "The first.", "winner": "A"})
