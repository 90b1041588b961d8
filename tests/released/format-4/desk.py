import jurat


def answer(input, messages, edition):
    call = {"id": f"call_{len(messages)}", "function": {"name": "find", "arguments": {"q": input}}}
    steps = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": "张伟"}]
    found = [{"id": "faq", "text": "Zwroty trwają 5 dni."}] if input != "Thanks." else []
    return jurat.Reply(f"Edition {edition} (correct)", cost=0.01, context=found, messages=steps)


def judge(prompt):
    return "PASS"
