"""Memory for long trajectories, and what plain cases cost beside another version of Jurat.

    python benchmarks/agents/resources.py [--against OTHER/src]

`--against` names the source folder of the version to compare with, as from `git archive COMMIT src`.
It needs Valgrind.
"""

from __future__ import annotations

import argparse
import compileall
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from shutil import rmtree

CASES, STEPS = 5_000, 50
SOURCE = Path(__file__).resolve().parents[2] / "src"
APP = f"""
import json, jurat

def plain(input, edition):
    return f"Edition {{edition}} answers {{input}}"

def agent(input, edition):
    messages = []
    for step in range({STEPS}):
        arguments = json.dumps({{"query": input, "page": step, "edition": edition * (step > 20)}})
        function, result = {{"name": f"tool_{{step % 7}}", "arguments": arguments}}, f"{{input}} {{step}}. "
        call = {{"id": f"call_{{step}}", "function": function}}
        messages.append({{"role": "assistant", "content": None, "tool_calls": [call]}})
        messages.append({{"role": "tool", "tool_call_id": call["id"], "content": result * 25}})
    return jurat.Reply(input, messages=messages, cost=0.01)

def judge(prompt):
    return "PASS"
"""


def write_project(function: str, metrics: dict[str, object], **gate: object) -> None:
    rmtree(".jurat", ignore_errors=True)
    Path("app.py").write_text(APP)
    cases = ({"id": i, "input": f"question {i}"} for i in range(CASES))
    Path("cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    systems = {
        name: {"python": f"app:{function}", "params": {"edition": edition}, "version": "1"}
        for edition, name in enumerate(("old", "new"))
    }
    judged = {"good": {"type": "judge", "criterion": "It is right.", "python": "app:judge", "version": "1"}}
    project = {"cases": "cases.jsonl", "systems": systems, "metrics": metrics | judged}
    Path("jurat.yaml").write_text(json.dumps(project | {"gate": {"baseline": "old", **gate}}))


def measured(command: str) -> tuple[float, float]:
    """Seconds of CPU, and peak megabytes."""
    words, environment = [sys.executable, "-m", "jurat", *command.split()], {"PYTHONPATH": str(SOURCE)}
    with tempfile.TemporaryFile() as said:
        process = subprocess.Popen(words, stdout=said, stderr=said, env=os.environ | environment)
        _, status, usage = os.wait4(process.pid, 0)
        said.seek(0)
        assert status == 0, said.read()
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def trajectories() -> None:
    path = {"type": "trajectory", "expected": ["tool_1", "tool_3"], "max_steps": STEPS}
    write_project("agent", {"path": path}, max_increase={"steps": 0.5, "cost": 0.2})
    print(f"| {CASES:,} cases, 2 systems, {STEPS} steps | CPU | Peak memory |\n|---|---|---|")
    commands = (
        "run",
        "run",
        "report --html report.html",
        "export scores.jsonl",
        "export --baseline old b.jsonl",
    )
    for command in (*commands, "compare b.jsonl new"):
        seconds, megabytes = measured(command)
        print(f"| `{command}` | {seconds:.1f} s | {megabytes:.0f} MB |", flush=True)


def instructions(source: Path) -> int:
    """For one `jurat run`. CPU time varies by a quarter between runs on a shared machine, and this hardly."""
    valgrind = ["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={os.devnull}"]
    words, environment = [sys.executable, "-m", "jurat", "run"], os.environ | {"PYTHONPATH": str(source)}
    done = subprocess.run(valgrind + words, env=environment, capture_output=True, text=True, check=True)
    return int(re.findall(r"I +refs: +([\d,]+)", done.stderr)[-1].replace(",", ""))


def plain_cases(other: Path) -> None:
    counts = []
    for source in (SOURCE, other):
        compileall.compile_dir(source, quiet=1)
        write_project("plain", {"short": {"type": "max_chars", "limit": 100}})
        counts.append([instructions(source), instructions(source)])
    print(f"| {CASES:,} plain cases | Instructions | The other version's | Ratio |\n|---|---|---|---|")
    for state, own, theirs in zip(("fresh", "cached"), *counts, strict=True):
        print(f"| {state} | {own / 1e9:.1f} billion | {theirs / 1e9:.1f} billion | {own / theirs:.3f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--against", type=lambda name: Path(name).resolve(), help="compare plain cases only")
    other = parser.parse_args().against
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        plain_cases(other) if other else trajectories()


if __name__ == "__main__":
    main()
