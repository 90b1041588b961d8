"""Small projects on disk, for tests that go through the command."""

import json
import subprocess
import sys
from pathlib import Path

from support.endpoint import completion


def numbered(n, **more):
    return [{"id": f"c{i}", "input": f"question {i}", **more} for i in range(n)]


def write_project(cases, folder=Path(), **config):
    """JSON is YAML too."""
    folder.mkdir(exist_ok=True)
    (folder / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    (folder / "jurat.yaml").write_text(json.dumps({"cases": "cases.jsonl", **config}, indent=1))
    return folder / "jurat.yaml"


def judged_pair(endpoint, *, judge=None, new=None, **config):
    """Two prompts and a judge, all on one stand-in."""

    def model(name, **more):
        return {"model": f"openai/{name}", "base_url": endpoint.url, "retries": 0, **more}

    return {
        "systems": {
            "old": model("bot", prompt="old: {{ input }}"),
            "new": model("bot", **{"prompt": "new: {{ input }}", **(new or {})}),
        },
        "metrics": {
            "good": model("judge", **{"type": "judge", "criterion": "It is right.", **(judge or {})})
        },
        "gate": {"baseline": "old", "candidate": "new"},
        **config,
    }


def answers(wrong=lambda system, number: False, judge_version="judge-1"):
    """A stand-in's script: the bot says WRONG where `wrong` holds, and the judge fails exactly that."""

    def script(call):
        if call.model == "judge":
            verdict = "FAIL" if "WRONG" in call.prompt else "PASS"
            return completion(json.dumps({"reason": "As shown.", "verdict": verdict}), model=judge_version)
        system, _, question = call.prompt.partition(": ")
        return (
            f"{system} says {'WRONG' if wrong(system, int(question.split()[-1])) else 'right'} to {question}"
        )

    return script


def start(*arguments, **options):
    """The command in a process of its own."""
    command = [sys.executable, "-m", "jurat", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
