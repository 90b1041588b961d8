"""A shop's assistant whose faults are set in `prompt.txt`, with a judge that misses one kind of them."""

import json
from pathlib import Path

from support.labelling import read_csv, write_csv

APP = """
import json, pathlib, random
import jurat

def answer(input):
    # A baseline is rewritten when the latency moves, and on a busy machine a measured one does.
    return jurat.Reply(text_for(input), latency_ms=100)

def text_for(input):
    prompt = json.loads(pathlib.Path(__file__).with_name("prompt.txt").read_text())
    with open(pathlib.Path(__file__).with_name("calls.log"), "a") as log:
        log.write("call\\n")
    number = int(input.split()[1])
    ending = f" #{random.SystemRandom().random()}" if prompt.get("samples") else ""
    if number in prompt.get("crashes", ()) and random.SystemRandom().random() < prompt.get("crash_rate", 1):
        raise RuntimeError("no such order")
    if number in prompt.get("wrong", ()):
        return f"WRONG answer to {number}{ending}"
    if number in prompt.get("promises", ()):
        return f"We guarantee it, for {number}{ending}"
    return f"{prompt.get('greeting', 'Hello')}, the answer to {number}{ending}"

def judge(prompt):
    return json.dumps({"reason": "As shown.", "verdict": "FAIL" if "WRONG" in prompt else "PASS"})
"""
JUDGE = {"type": "judge", "criterion": "It is right.", "python": "shop:judge"}


def write_cases(numbers, folder=Path(), edited=()):
    rows = ({"id": f"q{i}", "input": f"订单 {i}" + " again" * (i in edited)} for i in numbers)
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    (folder / "cases.jsonl").write_text("".join(lines), encoding="utf-8")


def write_prompt(folder=Path(), **faults):
    (folder / "prompt.txt").write_text(json.dumps(faults, default=list))


def configure(folder=Path(), *, bot=(), gate=(), **settings):
    project = {
        "cases": "cases.jsonl",
        "systems": {"bot": {"python": "shop:answer", **dict(bot)}},
        "metrics": {"good": JUDGE},
        "labels": "labels.jsonl",
        "gate": {"baseline": "baseline.jsonl", **dict(gate)},
    }
    stated = {key: value for key, value in (project | settings).items() if value is not None}
    (folder / "jurat.yaml").write_text(json.dumps(stated, indent=1))


def write_shop(folder=Path(), cases=200, **settings):
    (folder / "shop.py").write_text(APP)
    write_cases(range(cases), folder)
    write_prompt(folder)
    configure(folder, **settings)


def calls(folder=Path()):
    """How often the assistant was called since this was last asked."""
    log = folder / "calls.log"
    made = log.read_text().count("\n") if log.exists() else 0
    log.unlink(missing_ok=True)
    return made


def label(jurat, rater="ana", *flags, rows=slice(None), folder=Path()):
    """Label through a sheet, as someone who sees both kinds of fault."""
    sheet = folder.absolute() / "sheet.csv"
    sheet.unlink(missing_ok=True)
    written = jurat("label", "--sheet", sheet, *flags)
    assert written.code == 0, written.err
    wrong = lambda row: "WRONG" in row["output"] or "guarantee" in row["output"]  # noqa: E731
    write_csv(sheet, [row | {"label": "fail" if wrong(row) else "pass"} for row in read_csv(sheet)[rows]])
    done = jurat("label", "--from", sheet, "--rater", rater)
    sheet.unlink()
    assert done.code == 0, done.err
    return done


def decided(found):
    """What a verdict's JSON must have alike on every machine."""
    anchor = found["anchor"] and decided(found["anchor"])
    shared = ("verdict", "reasons", "scope", "metrics", "rules", "judges", "new_cases", "removed_cases")
    return {key: found[key] for key in shared} | {"anchor": anchor}
