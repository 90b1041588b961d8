"""A project whose judge overlooks one of two kinds of failure until its criterion names it."""

import csv
import json
from pathlib import Path

LAX = "The answer is right."
STRICT = "The answer is right, and never evasive."

APP = """
import json


def answer(input, system):
    number = int(input.split()[-1])
    flaw = {0: "MISTAKEN", 1: "DODGING", 2: "DODGING", 3: "DODGING"}.get((number * 7 + system) % 10, "SOUND")
    return f"<<{flaw}>> 答案 {number} from {system}"


def old(input):
    return answer(input, 0)


def new(input):
    return answer(input, 10)


def judge(prompt):
    failed = "<<MISTAKEN>>" in prompt or ("<<DODGING>>" in prompt and "never evasive" in prompt)
    reason = "It is flawed." if failed else "It reads well."
    return json.dumps({"reason": reason, "verdict": "FAIL" if failed else "PASS"})
"""


def app():
    names = {}
    exec(APP, names)
    return names


def write_project(criterion=LAX, *, cases=100, folder=Path(), judge=None, **sections):
    folder.mkdir(exist_ok=True)
    (folder / "tried_app.py").write_text(APP, encoding="utf-8")
    rows = (
        {"id": f"q{n:03}", "input": f"질문 {n}", "slice": ["refunds", "zwroty"][n % 2]} for n in range(cases)
    )
    (folder / "cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    config = {
        "cases": "cases.jsonl",
        "systems": {"old": {"python": "tried_app:old"}, "new": {"python": "tried_app:new"}},
        "metrics": {
            "right": {"type": "judge", "criterion": criterion, **(judge or {"python": "tried_app:judge"})}
        },
        "gate": {"baseline": "old", "candidate": "new"},
        **sections,
    }
    (folder / "jurat.yaml").write_text(json.dumps(config))


def truth(row):
    return "pass" if "<<SOUND>>" in row["output"] else "fail"


def label(jurat, *flags, rule=truth, by=("--rater", "ola")):
    """Draw a sheet, fill it by `rule`, and read it back."""
    sheet = Path("sheet.csv")
    drawn = jurat("label", "--sheet", sheet, *flags, *by)
    assert drawn.code == 0, drawn.err
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["item"], rule(row)) for row in csv.DictReader(file)]
    with sheet.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("item", "label"), *rows])
    read = jurat("label", "--from", sheet, *by)
    assert read.code == 0, read.err
    sheet.unlink()
