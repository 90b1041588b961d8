"""Does a command slow down as the store fills? Times each one after few runs and after many.

    python benchmarks/history.py [--runs 200]

Each run has 200 cases in 20 slices, five checks and a judge, a committed baseline and labels.
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import jurat

APP = """
def answer(input, edition):
    return f"Edition {edition} answers {input}"

def judge(prompt):
    return "PASS"
"""
FEW = 30
"""The trend in a report shows this many runs, so there is no more for any command to read."""
COMMANDS = (
    "run",
    "compare baseline.jsonl bot",
    "export scores.csv",
    "export --baseline bot other.jsonl",
    "export --whole run.jsonl",
    "accept --force",
    "label --sheet sheet.csv",
    "calibrate",
    "plan",
    "runs",
    "show",
    "report",
)


def configure(edition: int) -> None:
    checks = {f"short_{i}": {"type": "max_chars", "limit": 100 + i} for i in range(5)}
    project = {
        "cases": "cases.jsonl",
        "systems": {"bot": {"python": "app:answer", "params": {"edition": edition}}},
        "metrics": checks | {"good": {"type": "judge", "criterion": "It is right.", "python": "app:judge"}},
        "labels": "labels.jsonl",
        "gate": {"baseline": "baseline.jsonl"},
    }
    Path("jurat.yaml").write_text(json.dumps(project))


def measured(command: str) -> tuple[float, float]:
    """Seconds of CPU, and peak megabytes."""
    words = [sys.executable, "-m", "jurat", *command.split()]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        said = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 4), said
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def start() -> None:
    Path("app.py").write_text(APP)
    cases = ({"id": f"c{i}", "input": f"question {i}", "slice": f"s{i % 20}"} for i in range(200))
    Path("cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    for edition, commands in enumerate((["run", "accept"], ["run", "label --sheet first.csv"])):
        configure(edition)
        list(map(measured, commands))
    with Path("first.csv").open(encoding="utf-8-sig") as file:
        Path("filled.csv").write_text(
            "item,label\n" + "".join(f"{r['item']},pass\n" for r in csv.DictReader(file))
        )
    measured("label --from filled.csv")


def fill(first: int, last: int) -> None:
    for edition in range(first, last):
        configure(edition)
        jurat.run()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--fill", type=int, nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.fill:
        fill(*options.fill)
        return
    script = Path(__file__).resolve()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        Path("many").mkdir()
        with chdir("many"):
            start()
            # In a process of its own, since a child's peak memory starts from its parent's.
            subprocess.run([sys.executable, script, "--fill", "2", str(FEW)], check=True)
            shutil.copytree(".", "../few")
            subprocess.run([sys.executable, script, "--fill", str(FEW), str(options.runs)], check=True)
        print(f"| Command | {FEW} runs | {options.runs} runs | CPU ratio | Memory ratio |\n|{'---|' * 5}")
        for command in COMMANDS:
            found = []
            for folder in ("few", "many"):
                with chdir(folder):
                    found.append(min(measured(command) for _ in range(3)))
            figures = " | ".join(f"{seconds:.2f} s, {memory:.0f} MB" for seconds, memory in found)
            ratios = " | ".join(f"{many / few:.2f}" for few, many in zip(*found, strict=True))
            print(f"| `{command}` | {figures} | {ratios} |", flush=True)
        with chdir("many"):
            subprocess.run([sys.executable, "-m", "jurat", "prune"], check=True)


if __name__ == "__main__":
    main()
