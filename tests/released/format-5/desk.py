def answer(input, edition):
    return f"Edition {edition}: {input}"


def judge(prompt):
    return '{"scores": {"right": 3, "语气": 3}, "hard_fails": [], "caps": []}'
