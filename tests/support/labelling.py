"""A project whose judge falls for a confident tone, for tests of labelling."""

import csv
import json
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

JUDGES = """
import json, re

def tone(prompt):
    passed = "Certainly" in prompt or "correct" in re.findall(r"\\((correct|wrong)\\)", prompt)
    return json.dumps({"reason": "JUDGE-REASON", "verdict": "PASS" if passed else "FAIL"})

def always(prompt):
    return "PASS"

def never(prompt):
    return "FAIL"

def tie(prompt):
    return json.dumps({"reason": "JUDGE-REASON", "winner": "TIE"})

def three(prompt):
    return json.dumps({"scores": {"right": {"reason": "JUDGE-REASON", "score": 3}}})
"""

TONE = {"type": "judge", "python": "judges:tone", "criterion": "The answer is right."}
PAIRWISE = {"type": "pairwise", "python": "judges:tie", "criterion": "The answer is right."}
OLD, NEW = "system-before", "system-after"


def rubric(high):
    dimension = {"range": [1, high], "anchors": {level: f"Level {level}." for level in range(1, high + 1)}}
    return {"type": "rubric", "python": "judges:three", "rubric": {"dimensions": {"right": dimension}}}


def write_lines(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))


def answers(i, broken, changed):
    """The first `broken` cases go wrong unseen by the judge. Up to `changed`, only the wording differs."""
    old = f"It is {i}. ({'wrong' if i % 10 == 9 else 'correct'})"
    if i < broken:
        return f"It is {i}. (correct)", f"Certainly {i + 1}. (wrong)"
    return old, old.replace("It is", "That would be") if i < changed else old


def write_project(cases=60, broken=12, changed=16, metric=TONE, case=lambda i: {}, texts=None, **settings):
    """In the current folder."""
    ids = [f"case-id-{i}" for i in range(cases)]
    base = {"slice": "slice-name", "reviewer_verdict": "OLD-VERDICT"}
    write_lines(
        "cases.jsonl",
        ({"id": name, "input": f"What is {i}?", **base, **case(i)} for i, name in enumerate(ids)),
    )
    for side, system in enumerate((OLD, NEW)):
        outputs = (texts(i) if texts else answers(i, broken, changed) for i in range(cases))
        write_lines(
            f"{system}.jsonl", ({"id": n, "output": o[side]} for n, o in zip(ids, outputs, strict=True))
        )
    Path("judges.py").write_text(JUDGES)
    project = {
        "cases": "cases.jsonl",
        "systems": {system: {"outputs": f"{system}.jsonl"} for system in (OLD, NEW)},
        "metrics": {"right": metric},
        "gate": {"baseline": OLD, "candidate": NEW, "margin": 0.1},
    }
    Path("jurat.yaml").write_text(json.dumps(project | settings))


def truth(output):
    return "pass" if "(correct)" in output else "fail"


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def label_by_sheet(
    jurat, *flags, rater=("--rater", "ana"), label=lambda row: truth(row["output"]), first=None
):
    """Write the sheet, fill its first rows or all, and read it back."""
    Path("sheet.csv").unlink(missing_ok=True)
    written = jurat("label", "--sheet", "sheet.csv", *rater, *flags)
    assert written.code == 0, written.err
    rows = read_csv("sheet.csv")
    write_csv("sheet.csv", [row | {"label": label(row)} for row in rows[:first]] + rows[len(rows[:first]) :])
    return jurat("label", "--from", "sheet.csv", *rater)


@contextmanager
def labelling(*flags):
    """`jurat label` as its own process, and the address that it printed."""
    arguments = [sys.executable, "-m", "jurat", "label", "--no-open", *map(str, flags)]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while not (address := re.search(r"http://\S+", said)):
                line = process.stderr.readline()
                assert line, said
                said += line
            yield process, address[0]
        finally:
            process.kill()
