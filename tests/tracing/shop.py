"""A stand-in model for a shop's agent, in OpenAI's chat and Responses APIs, and what a run stored."""

import json
import os
import re

from support.endpoint import completion
from support.outcomes import store_in

from jurat.store.database import Store


def without_tracers(url):
    """The environment for a process in which every SDK's host is the stand-in, with no other setting."""
    tracers = ("OTEL_", "LANGSMITH_", "LANGCHAIN_", "LANGFUSE_", "OPENAI_", "LOGFIRE_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(tracers)}
    hosts = ("STAND_IN_URL", "OPENAI_BASE_URL", "LANGSMITH_ENDPOINT", "LANGFUSE_BASE_URL")
    return kept | dict.fromkeys(hosts, url) | {"LANGSMITH_TRACING": "false", "no_proxy": "*"}


def shop_model(call):
    """Finds the order, tracks it and answers. Its instructions may add a step in between."""
    said = json.dumps([call.body.get(key) for key in ("instructions", "messages", "input")])
    order = int(re.search(r"Where is order (\d+)", said)[1])
    extra = ["delete_account"] * ("rash" in said) + ["transfer_to_parcels"] * ("delegate" in said)
    done = said.count('"role": "tool"') + said.count('"function_call_output"')
    name = ["find_order", *extra, *["find_order"] * 40 * ("thorough" in said), "track_parcel", None][done]
    function = name and {
        "name": name,
        "arguments": json.dumps({} if "transfer" in name else {"order": order}),
    }
    answer = _response if call.path.endswith("/responses") else _chat
    body = answer(
        call, f"Order {order} is in Gdańsk.", function, f"call-{order}-{done}", 100 + order, 7 + done
    )
    return {"id": f"reply-{call.number}", "model": call.model, **body}


def _chat(call, text, function, call_id, sent, received):
    if function:
        calls = [{"id": call_id, "type": "function", "function": function}]
        body = completion(None, "tool_calls", tool_calls=calls)
    else:
        body = completion(text)
    usage = {"prompt_tokens": sent, "completion_tokens": received, "total_tokens": sent + received}
    choices = [{"index": 0, **body["choices"][0]}]
    return {"object": "chat.completion", "created": 1, "choices": choices, "usage": usage}


def _response(call, text, function, call_id, sent, received):
    parts = [{"type": "output_text", "text": text, "annotations": []}]
    message = {"type": "message", "role": "assistant", "content": parts}
    item = {"type": "function_call", "call_id": call_id, **function} if function else message
    usage = {"input_tokens": sent, "output_tokens": received, "total_tokens": sent + received}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    output = [{"id": f"item-{call.number}", "status": "completed", **item}]
    settings = {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
    return {"object": "response", "created_at": 1, "output": output, "usage": usage, **settings}


def orders(count):
    def expected(order):
        return [{"name": name, "arguments": {"order": order}} for name in ("find_order", "track_parcel")]

    return [{"id": str(n), "input": f"Where is order {n}?", "tools": expected(n)} for n in range(count)]


def stored_replies(folder, number=None):
    """By system and order. A call that failed fails the test."""
    with Store.open(store_in(folder), create=False) as store:
        outputs = list(store.outputs(store.run(number)))
    assert outputs and not [output.error for output in outputs if output.error]
    return {(output.system, int(output.case_id)): output.reply for output in outputs}


def steps(reply):
    return [(step.name, json.loads(step.arguments)) for step in reply.steps]


def results(reply):
    return [message["content"] for message in reply.messages if message["role"] == "tool"]
