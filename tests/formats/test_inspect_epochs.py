"""Inspect's choices, epoch reducers and invalidated samples."""

import json
from pathlib import Path

import pytest
from support.tables import listed, source_of

from jurat.formats.cases import CasesConfig
from jurat.formats.files.zstandard import zipfile
from jurat.formats.scores.reading import read_scores

INVALID = {"invalidation": {"author": "a", "reason": "The sandbox broke."}}


def log(name, grades, reducers=None, reductions=None, **more):
    """`grades` has a letter for each epoch of each sample. `x` is a C that was invalidated."""
    samples = [
        {"id": i, "epoch": epoch, "input": f"Q{i}", "output": {"completion": "B"}, **more}
        | {"scores": {"qa": {"value": grade.replace("x", "C")}}}
        | (INVALID if grade == "x" else {})
        for i, letters in enumerate(grades)
        for epoch, grade in enumerate(letters, 1)
    ]
    config = {"epochs": len(grades[0]), "epochs_reducer": reducers}
    header = {"status": "success", "eval": {"task": "t", "model": "m", "config": config}}
    stored = [
        {
            "scorer": "qa",
            "reducer": reducer,
            "samples": [{"sample_id": i, "value": v} for i, v in enumerate(values)],
        }
        for reducer, values in (reductions or {}).items()
    ]
    if name.endswith(".json"):
        Path(name).write_text(json.dumps(header | {"samples": samples, "reductions": stored}))
        return Path(name)
    with zipfile.ZipFile(name, "w") as archive:
        parts = {"header": header, "reductions": stored} | {f"samples/{i}": s for i, s in enumerate(samples)}
        for member, content in parts.items():
            archive.writestr(f"{member}.json", json.dumps(content))
    return Path(name)


def scores(path):
    return {name: listed(column) for name, column in read_scores(source_of(path)).table.scores.items()}


@pytest.mark.parametrize(
    ("reducer", "expected"),
    [
        ("max", [0, 1, 1, 1, 1, None]),
        ("median", [0, 0, 0.5, 1, 1, 0]),
        ("mode", [0, 0, 1, 1, 1, 0]),
        ("majority", [0, 0, None, 1, 1, 0]),
        ("at_least_2", [0, 0, 1, 1, 1, 0]),
        ("pass_at_4", [0, 1, 1, 1, 1, None]),
        ("pass_at_2", [0, 0.5, 5 / 6, 1, 1, None]),
        ("pass_k_2", [0, 0, 1 / 6, 0.5, None, 0]),
    ],
)
def test_a_reducer_gives_a_score_unless_a_lost_epoch_could_change_it(jurat, reducer, expected):
    path = log("a.json", ["IIII", "IICI", "CIIC", "ICCC", "xCCC", "xIII"], [reducer])
    assert scores(path) == {"qa": pytest.approx(expected)}


def test_several_reducers_are_several_scores(jurat):
    assert scores(log("a.json", ["CI", "II"], ["max", "mean"])) == {"qa": [1, 0, 0, 0], "qa/max": [1, 0]}


@pytest.mark.parametrize("name", ["a.json", "a.eval"])
def test_inspects_own_values_cover_a_users_reducer_and_a_threshold(jurat, name):
    stored = {"last": ["I", "C", "C"], "at_least_2": [1, 0, 1]}
    path = log(name, ["PPI", "IIC", "PPx"], list(stored), stored)
    assert scores(path) == {"qa": [0, 1, None], "qa/at_least_2": [1, 0, None]}


def test_the_verdict_is_about_the_reduced_score_also_after_an_import(jurat):
    files = log("old.eval", ["CCCC"] * 80, ["pass_at_4"]), log("new.json", ["xICI"] * 80, ["pass_at_4"])
    jurat("import", *files, "--cases", "cases.jsonl")
    for names in (files, ("old", "new", "--from", "scores.jsonl")):
        done = jurat("compare", *names, "--json").json
        assert (done["verdict"], list(done["metrics"]), done["metrics"]["qa"]["n"]) == ("pass", ["qa"], 80)
    assert not CasesConfig(file=Path("cases.jsonl")).load()[0].columns
    assert jurat("compare", *files, "--score", "qa/mean", "--max-missing", "0.5").code == 1


def test_logs_with_different_reducers_are_compared_by_their_means(jurat):
    done = jurat("compare", log("old.json", ["CC"] * 40), log("new.json", ["CI"] * 40, ["max"]), "--json")
    assert done.json["metrics"]["qa"]["broken"] == 40 and "(mean and max)" in " ".join(done.err.split())


def test_invalidated_samples_are_missing_and_counted(jurat):
    file = read_scores(source_of(log("a.eval", ["C", "x", "I"])))
    assert (
        listed(file.table.scores["qa"]) == [1, None, 0]
        and "1 of 3 samples were invalidated" in file.warnings[0]
    )
    [record] = file.records(["1"], ["m"]).values()
    assert (record.outputs, record.scores[0].reason) == ([], "It was invalidated. The sandbox broke.")


@pytest.mark.parametrize(
    "given", ["Fruit?", [{"role": "system", "content": "Pick."}, {"role": "user", "content": "Fruit?"}]]
)
def test_choices_are_part_of_the_case(jurat, given):
    jurat("import", log("a.json", ["C"], input=given, choices=["Leek", "Plum"]), "--cases", "cases.jsonl")
    [case] = CasesConfig(file=Path("cases.jsonl")).load()
    assert (case.input, case.columns["choices"]) == ("Fruit?\n\nA) Leek\nB) Plum", ["Leek", "Plum"])
    assert len(case.messages) == (0 if isinstance(given, str) else 2)


def test_shuffled_choices_are_the_same_case(jurat):
    files = (log(f"{a}.json", ["C"] * 5, choices=[a, b]) for a, b in (("Leek", "Plum"), ("Plum", "Leek")))
    done = jurat("compare", *files, "--json")
    assert (done.json["metrics"]["qa"]["n"], done.err) == (5, "")
