"""A toy agent for a shop. Rules stand in for its model, so that it runs with no key."""

import json
import re
from typing import Any

import jurat

ORDERS = {"A-17": "delivered", "B-22": "packed", "C-31": "shipped", "D-48": "delivered"}


def run(input: str, looks_first: bool) -> jurat.Reply:
    """`messages` tells Jurat each step. A framework's own messages can be given as they are."""
    messages: list[dict[str, Any]] = []

    def call(tool: str, result: str, **arguments: str) -> str:
        call_id, function = f"call_{len(messages)}", {"name": tool, "arguments": json.dumps(arguments)}
        messages.append({"role": "assistant", "tool_calls": [{"id": call_id, "function": function}]})
        messages.append({"role": "tool", "tool_call_id": call_id, "content": result})
        return result

    def reply(text: str) -> jurat.Reply:
        return jurat.Reply(text, messages=[*messages, {"role": "assistant", "content": text}])

    if not (named := re.search(r"[A-Z]-\d+", input)):
        return reply("Please tell me your order number.")
    order, wish = named[0], input.lower()
    status = ORDERS.get(order, "unknown")
    if looks_first:
        call("find_order", status, order=order)
    if "refund" in wish and (status == "delivered" or not looks_first):
        return reply(f"Order {order} is {call('refund', 'refunded', order=order)}.")
    if "cancel" in wish and (status == "packed" or not looks_first):
        return reply(f"Order {order} is {call('cancel', 'cancelled', order=order)}.")
    return reply(f"Order {order} is {status}.")
