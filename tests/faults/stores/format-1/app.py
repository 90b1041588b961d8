def old(input):
    return f"Dobrze 好 {input}"


def new(input):
    return "WRONG" if input.endswith(("1", "2", "3")) else f"Dobrze 好 {input}"


def judge(prompt):
    return "FAIL" if "WRONG" in prompt else "PASS"
