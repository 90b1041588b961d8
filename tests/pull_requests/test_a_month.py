"""A month of pull requests in a real git repository, with two clones and a CI that has no store."""

import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from support.shop import calls, configure, decided, label, write_cases, write_prompt, write_shop

pytestmark = pytest.mark.slow

GATE = {"strict": True}
ANCHORED = {**GATE, "anchor": "release-1.jsonl"}
GIT = {
    **{f"GIT_{who}_NAME": "Test" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "test@example.invalid" for who in ("AUTHOR", "COMMITTER")},
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
}


class Machine:
    def __init__(self, origin, folder, *options):
        self.folder = folder
        self._run(["git", "clone", "--quiet", *options, origin, folder], origin.parent, check=True)

    def git(self, *arguments):
        return self._run(["git", *arguments], self.folder, check=True).stdout.strip()

    def __call__(self, *arguments):
        done = self._run([sys.executable, "-m", "jurat", *arguments], self.folder)
        return SimpleNamespace(code=done.returncode, out=done.stdout, err=done.stderr)

    def verdict(self):
        done = self("run", "--json")
        assert done.out, done.err
        return done.code, decided(json.loads(done.out))

    def _run(self, command, folder, check=False):
        environment = {**os.environ, **GIT}
        words = [str(word) for word in command]
        done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, encoding="utf-8")
        assert not (check and done.returncode), done.stdout + done.stderr
        return done


class Team:
    def __init__(self, root):
        self.root, self.origin = root, root / "origin.git"
        subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", self.origin], check=True)
        self.ana = Machine(self.origin, root / "ana")
        # As on Windows, this clone's files have other line ends.
        self.bo = Machine(self.origin, root / "bo", "--config", "core.autocrlf=true")
        self.history = {}

    def ci(self, commit):
        shutil.rmtree(self.root / "ci", ignore_errors=True)
        machine = Machine(self.origin, self.root / "ci", "--no-checkout")
        machine.git("checkout", "--quiet", commit)
        return machine

    def push(self, machine, message, branch="main"):
        """Commit and push, and have CI decide. The machine that pushed must agree with it."""
        machine.git("add", "--all")
        machine.git("commit", "--quiet", "--allow-empty", "--message", message)
        machine.git("push", "--quiet", "origin", f"HEAD:refs/heads/{branch}")
        commit = machine.git("rev-parse", "HEAD")
        self.history[commit] = message, self.ci(commit).verdict()
        assert machine.verdict() == self.history[commit][1], message
        return self.history[commit][1]

    def pull(self, machine, branch="main"):
        machine.git("pull", "--quiet", "--no-rebase", "--no-edit", "origin", branch)

    def check_every_commit(self):
        """Each clone goes back through the month with all that its store has collected since."""
        for machine in (self.ana, self.bo):
            machine.git("fetch", "--quiet")
            for commit, (message, expected) in self.history.items():
                machine.git("checkout", "--quiet", commit)
                assert machine.verdict() == expected, f"{machine.folder.name} at {message!r}"


def start(team, **faults):
    ana = team.ana
    assert ana("init").code == 0
    for name in ("app.py", "cases.csv"):
        (ana.folder / name).unlink()
    (ana.folder / ".gitignore").write_text("calls.log\n__pycache__\n")
    write_shop(ana.folder, gate=GATE)
    write_prompt(ana.folder, **faults)
    first = ana("run")
    assert (first.code, "jurat accept" in first.out) == (4, True)
    assert ana("accept").code == 0
    return team.push(ana, "Start")


def test_every_machine_gives_the_same_verdict_at_every_commit(tmp_path):
    team = Team(tmp_path)
    ana, bo, wrong = team.ana, team.bo, list(range(180, 200))
    assert start(team, wrong=wrong)[0] == 0
    shutil.copy(ana.folder / "baseline.jsonl", ana.folder / "release-1.jsonl")
    configure(ana.folder, gate=ANCHORED)
    assert team.push(ana, "Anchor the release")[0] == 0
    team.pull(bo)

    # A prompt that the judge passes, and that people do not.
    write_prompt(ana.folder, wrong=wrong, greeting="Hi", promises=range(30))
    assert team.push(ana, "Promise more", "promise")[0] == 0
    label(ana, "ana", folder=ana.folder)
    code, found = team.push(ana, "Label the promises", "promise")
    assert (code, found["metrics"]["good"]["basis"]) == (1, "human_labels")
    assert ana("accept").code == 2
    ana.git("checkout", "--quiet", "-B", "main", "origin/main")

    # Both label another change, each on a branch, and the branches are merged.
    write_prompt(bo.folder, wrong=wrong, greeting="Good day")
    team.push(bo, "Greet", "greet")
    team.pull(ana, "greet")
    ana("run")
    label(ana, "ana", "--count", 190, rows=slice(150), folder=ana.folder)
    label(bo, "bo", "--count", 190, rows=slice(150, None), folder=bo.folder)
    team.push(ana, "Label the first part", "greet-ana")
    team.push(bo, "Label the rest", "greet")
    team.pull(bo, "greet-ana")
    code, found = team.push(bo, "Merge the labels", "greet")
    assert (code, found["metrics"]["good"]["corrected"]["labels"]) == (0, 200)
    fresh = team.ci("greet")
    fresh("run")
    assert "Every item of the draw has its label" in fresh("label", "--sheet", "sheet.csv").err
    assert bo("accept").code == 0
    team.push(bo, "Accept the greeting")
    team.pull(ana)

    # Cases come, change and go. The loss of many withholds the pass until it is accepted.
    numbers = [*range(15, 200), *range(200, 220)]
    write_cases(numbers, ana.folder, edited=range(15, 20))
    code, found = team.push(ana, "Rework the cases")
    assert (code, len(found["new_cases"]), len(found["removed_cases"])) == (3, 25, 20)
    assert "20 cases: q0" in ana("accept").out
    assert team.push(ana, "Accept the cases")[0] == 0
    team.pull(bo)

    # Each small drop is within the margin, until the anchor sees their sum.
    codes = []
    for lost in (2, 4, 6, 8, 10):
        write_prompt(bo.folder, wrong=[*wrong, *range(100, 100 + lost)], greeting="Good day")
        code, found = team.push(bo, f"Lose {lost} cases")
        assert found["metrics"]["good"]["verdict"] == "pass"
        codes.append(code)
        if bo("accept").code:
            break
    assert (codes[0], codes[-1], found["anchor"]["verdict"]) == (0, 1, "block")
    assert found["reasons"][0].startswith("Against the anchor release-1.jsonl")

    for machine in (ana, bo):
        assert machine("prune", "--keep", 1).code == 0
    team.check_every_commit()


def test_a_system_that_samples_is_decided_on_the_outputs_that_were_labelled(tmp_path):
    team = Team(tmp_path)
    ana, bo = team.ana, team.bo
    assert start(team)[0] == 0
    write_prompt(ana.folder, samples=True, promises=range(30))
    assert team.push(ana, "Promise more")[0] == 0

    ci, artifact = team.ci("main"), tmp_path / "run.jsonl"
    ci("run")
    assert ci("export", "--whole", artifact).code == 0
    team.pull(bo)
    assert bo("import", artifact).code == 0
    said = label(bo, "bo", folder=bo.folder).err
    assert calls(bo.folder) == 0
    assert "labels-runs/" in said
    team.history.clear()
    code, found = team.push(bo, "Label CI's run")
    assert (code, found["metrics"]["good"]["basis"]) == (1, "human_labels")
    assert calls(team.root / "ci") == 0

    team.pull(ana)
    write_prompt(ana.folder, samples=True)
    assert team.push(ana, "Promise nothing")[0] == 0
    assert calls(team.root / "ci") == 200
    team.check_every_commit()
