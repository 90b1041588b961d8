import csv
import json
from pathlib import Path

import pytest
import xlsxwriter
from support.provenance import without_source

from jurat.documents import document
from jurat.errors import InputError
from jurat.formats.table_options import TableOptions
from jurat.ranking.explain import print_ranking
from jurat.ranking.load import run_ranking
from jurat.store.database import Store, store_beside

ODD = "<script>[red]\x1b한국어"


def table(rows, header=("system_a", "system_b", "winner", "slice")):
    with Path("battles.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return "rank", "--from", "battles.csv"


def two_slices():
    wins, losses = [("new", ODD, "a", "chat")] * 60, [("new", ODD, "b", "code")] * 20
    return table([*wins, *losses, ("new", ODD, "", "code"), ("new", "new", "a", "chat")])


def test_json_holds_the_order_overall_and_in_each_slice(jurat):
    done = jurat(*two_slices(), "--json")
    found = done.json
    assert done.code == 0
    assert [(s["name"], s["rank_low"], s["rank_high"]) for s in found["systems"]] == [
        ("new", 1, 1),
        (ODD, 2, 2),
    ]
    assert set(found["systems"][0]["rating"]) == {"estimate", "low", "high"}
    assert {name: s["systems"][0]["name"] for name, s in found["slices"].items()} == {
        "chat": "new",
        "code": ODD,
    }
    assert (found["battles"], found["missing"], found["schema_version"]) == (80, 1, 1)
    assert "1 of 81 battles have no result" in done.err
    assert "against itself" in done.err
    assert jurat(*two_slices(), "--json", "--seed", 1).json["signature"] != found["signature"]


def test_the_first_line_says_when_much_is_missing(jurat):
    done = jurat(*table([("x", "y", "a", "")] * 10 + [("x", "y", "", "")] * 30 + [("x", "z", "", "")] * 10))
    assert done.out.splitlines()[0].endswith("The order may be wrong: 80% of the battles have no result.")
    assert "Not ranked, because none of their battles has a result: z." in done.err


def test_names_stay_text_in_the_terminal_and_the_page(jurat):
    done = jurat(*two_slices(), "--html", "ranking.html")
    assert done.out.startswith("new is the best of the 2 systems.")
    assert "<script>[red]\\x1b한국어" in done.out
    page = Path("ranking.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;[red]\\x1b한국어" in page
    assert "<script>[red]" not in page
    assert "\x1b" not in page + done.out + done.err


@pytest.mark.parametrize("column", ["prompt", "Question ID", "group", "id"])
def test_battles_are_resampled_by_prompt(jurat, column):
    rows = [("x", "y", "model_a" if i % 10 < 7 else "model_b", f"p{i % 10}") for i in range(500)]
    command = table(rows, ("model_a", "model_b", "winner", column))
    found = jurat(*command, "--json").json
    assert (found["prompts"], found["too_close"]) == (10, [["x", "y"]])
    assert jurat(*command, "--json", "--where", f"{column}!=p0").json["prompts"] == 9


@pytest.mark.parametrize(
    ("rows", "flags", "cause"),
    [
        ([("x", "y", "", "")], [], "has a result"),
        ([("x", "x", "a", "")], [], "against itself"),
        ([("x", "y", "a", "")], ["--k", 4], "--method elo"),
        ([("x", "y", "a", "")], ["--method", "elo", "--k", "nan"], "--k must be"),
        ([("x", "y", "a", "")], ["--metric", "m"], "belong to a project"),
        ([("x", "y", "a", "")], ["--human", "winner"], "--human does not apply to a ranking"),
        ([("x", "y", "a", "")], ["--model-labels"], "--model-labels does not apply"),
        ([("x", "y", "a", "")], ["--scale", "1:5"], "--scale does not apply"),
        ([("x", "y", "a", "")], ["--lower-is-better"], "--lower-is-better does not apply"),
        ([(f"x{i}", "y", "a", "") for i in range(500)], [], "the limit is 500"),
    ],
)
def test_bad_input_gets_one_message(jurat, rows, flags, cause):
    done = jurat(*table(rows), *flags)
    assert (done.code, done.out) == (2, "")
    assert cause in done.err


def test_of_several_columns_of_winners_the_last_counts(jurat):
    command = table([("x", "y", "a", "b", "?")] * 30, ("system_a", "system_b", "ana", "ben", "notes"))
    alone = jurat(*command, "--score", "ben", "--json").json
    done = jurat(*command, "--score", "notes", "--score", "ana", "--score", "ben", "--json")
    assert alone["systems"][0]["name"] == "y"
    assert done.json | {"warnings": alone["warnings"]} == alone
    assert "only the last --score counts: ben." in done.err


def test_several_files_and_a_named_sheet_rank_as_one_table_does(jurat):
    header = ("system_a", "system_b", "winner", "prompt")
    rows = [(*("xy", "yz", "zx")[i % 3], "aab"[i % 7 % 3], f"p{i % 25}") for i in range(100)]
    whole = without_source(jurat(*table(rows, header), "--json"))
    with xlsxwriter.Workbook("book.xlsx") as book:
        for name, some in (("draft", rows[:10]), ("final", rows)):
            sheet = book.add_worksheet(name)
            for line, row in enumerate([header, *some]):
                sheet.write_row(line, 0, row)
    assert without_source(jurat("rank", "--from", "book.xlsx", "--sheet", "final", "--json")) == whole
    lines = (json.dumps(dict(zip(header, row, strict=True))) for row in rows[40:])
    Path("rest.jsonl").write_text("\n".join(lines))
    assert without_source(jurat(*table(rows[:40], header), "--from", "rest.jsonl", "--json")) == whole


def test_python_gets_what_the_command_prints(jurat, capsys):
    command = (*two_slices(), "--method", "elo", "--k", 16, "--start", 1000, "--resamples", 100)
    options = TableOptions([Path("battles.csv")])
    ranking = run_ranking(options, Path("jurat.yaml"), method="elo", k=16, start=1000, resamples=100)
    print_ranking(ranking)
    assert capsys.readouterr().out == jurat(*command).out
    assert document(ranking) == jurat(*command, "--json").json


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"method": "Elo"}, "Did you mean 'elo'"),
        ({"resamples": 99}, "--resamples must be"),
        ({"resamples": 20_001}, "--resamples must be"),
        ({"resamples": 100.5}, "--resamples must be"),
        ({"seed": -1}, "--seed must be"),
    ],
)
def test_python_callers_get_the_commands_range_checks(given, cause):
    options = TableOptions(rows=[{"system_a": "x", "system_b": "y", "winner": "a"}])
    with pytest.raises(InputError, match=cause):
        run_ranking(options, Path("jurat.yaml"), **given)


@pytest.mark.slow
def test_llmfao_matches_its_published_scores(jurat, reference_data):
    folder = reference_data / "llmfao"
    expected = json.loads((folder / "expected.json").read_text())["systems"]
    command = ("rank", "--from", folder / "battles.csv", "--score", "human", "--json", "--resamples", 100)
    found = jurat(*command).json
    assert found["prompts"] == 13
    for system in found["systems"]:
        assert system["strength"] == pytest.approx(expected[system["name"]]["bt_published"], rel=1e-8)
        assert system["rating"]["estimate"] - 500 == pytest.approx(
            expected[system["name"]]["bt_rating"], abs=1e-6
        )
    done = jurat(*command, "--method", "elo", "--k", 4, "--start", 1000)
    ratings = {system["name"]: system["rating"]["estimate"] for system in done.json["systems"]}
    assert ratings == pytest.approx({name: row["elo_published"] for name, row in expected.items()}, abs=1e-6)
    assert "up to 29 places and 80 points" in done.err


APP = """
import json, pathlib, re

def good(input): return "quality=3"
def fair(input): return "quality=2"
def poor(input):
    if input == "q0":
        raise RuntimeError("down")
    return "quality=1"

def judge(prompt):
    with pathlib.Path("calls").open("a") as log:
        log.write(".")
    first, second = re.findall(r"quality=(\\d)", prompt)
    return json.dumps({"reason": "r", "winner": "A" if first > second else "B"})

def always_first(prompt): return '{"reason": "r", "winner": "A"}'
def garbled(prompt): return "hm"
"""


def project(jurat, judge="judge", **more_systems):
    Path("contest.py").write_text(APP)
    settings = {
        "cases": [{"id": f"c{i}", "input": f"q{i}", "slice": "ab"[i % 2]} for i in range(20)],
        "systems": {name: {"python": f"contest:{name}"} for name in ("poor", "good", "fair")} | more_systems,
        "metrics": {"filled": "not_empty"},
    }
    if judge:
        settings["metrics"]["better"] = {"type": "pairwise", "python": f"contest:{judge}", "version": "1"}
    Path("jurat.yaml").write_text(json.dumps(settings))
    assert jurat("run").code != 2


def test_a_projects_systems_play_each_other_once(jurat):
    project(jurat)
    done = jurat("rank", "--json")
    assert [(s["name"], s["rank_low"], s["rank_high"]) for s in done.json["systems"]] == [
        *(("good", 1, 1), ("fair", 2, 2), ("poor", 3, 3))
    ]
    assert (done.json["battles"], done.json["missing"], list(done.json["slices"])) == (58, 2, ["a", "b"])
    assert "Nothing shows yet" in done.err
    assert "poor lacks 1 of its outputs" in done.err
    assert jurat("rank", "--json").json == done.json
    assert len(Path("calls").read_text()) == 2 * 58
    with Store.open(store_beside(Path("jurat.yaml"))) as store:
        assert store.results("ranking")[-1].document == done.json


@pytest.mark.slow
def test_a_judge_that_always_picks_the_first_ranks_nobody(jurat):
    project(jurat, "always_first", twin={"python": "contest:good"})
    done = jurat("rank", "--json")
    assert {(s["rank"], s["rank_low"], s["rank_high"]) for s in done.json["systems"]} == {(1, 1, 4)}
    assert "in 100% of the battles" in done.err


@pytest.mark.parametrize(
    ("judge", "code", "cause"), [("garbled", 4, "has a result"), (None, 2, "type: pairwise")]
)
@pytest.mark.slow
def test_without_a_working_judge_there_is_no_ranking(jurat, judge, code, cause):
    project(jurat, judge)
    done = jurat("rank")
    assert (done.code, done.out) == (code, "")
    assert cause in done.err
