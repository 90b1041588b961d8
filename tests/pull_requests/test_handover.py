"""A system that samples: its run is handed over, labelled, pinned, and decided on elsewhere."""

import shutil
from pathlib import Path

import pytest
from support.projects import judged_pair, numbered, start, write_project
from support.shop import APP, JUDGE, calls, configure, decided, label, write_cases, write_prompt, write_shop

PROMISES = {"samples": True, "promises": range(40)}


@pytest.fixture
def pinned(jurat, shop):
    def labelled(faults=PROMISES, **settings):
        shop(**settings)
        write_prompt(**faults)
        jurat("run")
        label(jurat, "ana", "--pin")
        calls()
        return jurat("report", "--json").json

    return labelled


def verdict(jurat, *flags):
    return jurat("run", "--json", *flags).json


def test_a_run_is_the_same_after_it_is_handed_over(jurat, shop, clone, tmp_path):
    shop()
    shutil.copy("baseline.jsonl", "anchor.jsonl")
    write_prompt(wrong=range(3))
    jurat("run")
    jurat("accept")
    configure(gate={"anchor": "anchor.jsonl"})
    write_cases(range(5, 210), edited=[50])
    write_prompt(samples=True, wrong=range(20), crashes=[30])
    made, shown = verdict(jurat), jurat("show", "--json", "--limit", 300).json["cases"]
    assert jurat("export", "--whole", "run.jsonl").code == 0
    with clone():
        for name in ("shop.py", "baseline.jsonl", "anchor.jsonl", "cases.jsonl"):
            Path(name).unlink()
        first, again = (jurat("import", "run.jsonl", "--json").json for _ in range(2))
        assert (decided(first), first["run"]) == (decided(made), again["run"])
        copied = jurat("show", "--json", "--limit", 300).json["cases"]
        assert [(c["case"], c["change"], list(c["calls"].values())) for c in copied] == [
            (c["case"], c["change"], list(c["calls"].values())) for c in shown
        ]
        assert first["systems"]["bot"]["usage"]["reused"] == first["systems"]["bot"]["usage"]["calls"] == 204


def test_other_machines_decide_on_the_pinned_outputs_with_their_failures(jurat, pinned, clone):
    here = pinned({**PROMISES, "crashes": range(190, 200), "crash_rate": 0.5})
    assert here["metrics"]["good"]["basis"] == "human_labels"
    with clone():
        there = verdict(jurat)
        assert (decided(there), calls()) == (decided(here), 0)
        assert there["pinned"] == next(Path("labels-runs").iterdir()).as_posix()
        before = Path("labels.jsonl").read_bytes()
        jurat("label", "--sheet", "s.csv")
        assert (Path("labels.jsonl").read_bytes(), len(list(Path("labels-runs").iterdir()))) == (before, 1)


def test_a_new_case_or_judge_does_not_lose_what_the_labels_found(jurat, pinned):
    pinned()
    write_cases(range(201), edited=[150])
    configure(metrics={"good": JUDGE | {"criterion": "It is correct."}})
    assert (verdict(jurat)["verdict"], calls()) == ("block", 2)


def test_a_change_to_the_code_or_the_system_starts_afresh(jurat, pinned):
    pinned()
    assert "are not used" in verdict(jurat, "--no-cache")["warnings"][0]
    assert calls() == 200
    configure(bot={"params": {"temperature": 1}})
    assert (verdict(jurat)["pinned"], calls()) == (None, 200)
    configure()
    write_prompt(samples=True)
    found = verdict(jurat)
    assert (found["verdict"], calls()) == ("pass", 200)
    assert "is not used, because prompt.txt changed" in found["warnings"][0]


@pytest.mark.slow
def test_code_beside_the_project_counts_too(jurat, tmp_path):
    for name in (".git", "app", "evals"):
        Path(name).mkdir()
    write_shop(Path("evals"))
    Path("app/assistant.py").write_text(APP)
    write_prompt(Path("app"), samples=True)
    Path("evals/shop.py").write_text(
        f"import sys\nsys.path.append({str(tmp_path / 'app')!r})\nimport assistant\n"
        "judge = assistant.judge\ndef answer(input): return assistant.answer(input)\n"
    )

    def command(*words):
        return "".join(start(*words, cwd="evals").communicate())

    for words in (["run"], ["accept"], ["run"], ["label", "--sheet", "s.csv", "--pin"]):
        command(*words)
    assert "Replies were taken from" in command("run")
    write_prompt(Path("app"), greeting="Hi")
    assert "because ../app/prompt.txt changed" in command("run")


def test_a_run_file_that_was_not_committed_is_an_error(jurat, pinned):
    pinned()
    shutil.rmtree("labels-runs")
    done = jurat("run")
    assert (done.code, "there is no such file" in done.err, calls()) == (2, True, 0)


@pytest.mark.parametrize("harmful_first", [True, False])
def test_of_two_pinned_runs_the_worse_decides(jurat, shop, clone, harmful_first, monkeypatch):
    shop()
    with Path("shop.py").open("a") as code:
        code.write("import os\nreal = answer\ndef answer(input): return os.environ['SAYS'] + real(input)\n")
    write_prompt(samples=True)
    branches = []
    for says in ["We guarantee it. ", "Well. "][:: 1 if harmful_first else -1]:
        monkeypatch.setenv("SAYS", says)
        with clone() as folder:
            jurat("run")
            label(jurat, "ana", "--pin")
            branches.append(folder)
    Path("labels.jsonl").write_text("".join((folder / "labels.jsonl").read_text() for folder in branches))
    for folder in branches:
        shutil.copytree(folder / "labels-runs", "labels-runs", dirs_exist_ok=True)
    found = verdict(jurat)
    assert (found["verdict"], "Several runs of this change" in found["warnings"][0]) == ("block", True)


def test_a_model_is_pinned_without_being_asked_and_unversioned_code_is_not(jurat, stand_in, clone, shop):
    write_project(numbered(30), **judged_pair(stand_in), labels="labels.jsonl")
    jurat("run")
    assert "labels-runs/" in label(jurat).err
    asked = stand_in.count
    with clone():
        assert verdict(jurat)["metrics"]["good"]["corrected"]["labels"] == 30
    assert stand_in.count == asked

    shutil.rmtree("labels-runs")
    shop()
    write_prompt(**PROMISES)
    jurat("run")
    assert "Add --pin" in label(jurat).err
    assert not Path("labels-runs").exists()


def test_an_endpoint_with_no_version_cannot_be_pinned(jurat, stand_in):
    settings = judged_pair(stand_in)
    body = {"model": "bot", "messages": [{"role": "user", "content": "new: {{ input }}"}]}
    http = {"url": f"{stand_in.url}/chat/completions", "body": body, "output": "choices[0].message.content"}
    settings["systems"]["new"] = {"http": http}
    write_project(numbered(5), **settings, labels="labels.jsonl")
    assert jurat("run").code == 0
    assert "Give it a `version`" in jurat("label", "--sheet", "s.csv", "--pin").err


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: text.rindex('{"case"')], "edited or cut short"),
        (lambda text: text.replace("Hello", "Hallo"), "edited or cut short"),
        (lambda text: text.replace('"jurat_run":1', '"jurat_run":2'), "Upgrade Jurat"),
    ],
)
def test_a_damaged_run_file_adds_nothing_to_the_store(jurat, shop, damage, message):
    shop(cases=5)
    jurat("export", "--whole", "run.jsonl")
    Path("run.jsonl").write_text(damage(Path("run.jsonl").read_text()))
    done = jurat("import", "run.jsonl")
    assert (done.code, message in done.err, len(jurat("runs", "--json").json["runs"])) == (2, True, 1)
    assert "left alone" in jurat("export", "--whole", "cases.jsonl").err
