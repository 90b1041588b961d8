"""Passages and trajectories come back from every export with the same digests."""

import json
import shutil
from pathlib import Path

import pytest
from report.trajectories.agent_project import REFUNDED, write_agents
from support.labelling import read_csv, write_csv
from support.projects import numbered, write_project

import jurat as library
from jurat.store.database import Store

SHAPES = """
import jurat

def bot(input):
    return [
        jurat.Reply("plain"),
        jurat.Reply("nothing found", context=[]),
        jurat.Reply("", tool_calls=(jurat.ToolCall("a", '{"x":"张"}'),), context=["one\\r\\ntwo", "=1+1"]),
        jurat.Reply("b", context=[{"id": "007", "text": "", "source": "a.md"}]),
    ][int(input.split()[-1])]
"""


def digests():
    with Store.open(Path(".jurat/jurat.db")) as store:
        return {(o.case_id, o.system): o.reply.digest for o in store.outputs(store.run())}


def recorded(file, systems=("old", "new")):
    return {name: {"outputs": {"file": file, "where": {"system": name}}} for name in systems}


@pytest.mark.parametrize("file", ["t.jsonl", "t.csv", "t.xlsx"])
def test_a_score_table_is_compared_and_replayed(jurat, file):
    write_agents()
    ran = jurat("run", "--json").json["metrics"]["done"]
    made = digests()
    assert jurat("export", file).err == ""
    read = jurat("compare", "old", "new", "--from", file, "--json", "--markdown", "r.md").json["metrics"]
    assert set(read) == {"done"}
    assert read["done"]["difference"] == ran["difference"]
    assert 'new lost "policy", and gained "menu".' in Path("r.md").read_text()
    assert next(library.compare("old", "new", table=file).cases()).case.context == ""

    write_agents(systems=recorded(file))
    jurat("run")
    assert digests() == made


@pytest.mark.parametrize("file", ["t.jsonl", "t.csv", "t.xlsx"])
def test_no_passages_and_none_reported_stay_apart(jurat, file):
    Path("shapes.py").write_text(SHAPES, encoding="utf-8")
    metrics = {"said": {"type": "contains", "value": "b"}}
    write_project(numbered(4), systems={"bot": {"python": "shapes:bot"}}, metrics=metrics)
    jurat("run")
    made = digests()
    jurat("export", file)
    write_project(numbered(4), systems=recorded(file, ["bot"]), metrics=metrics)
    jurat("run")
    assert digests() == made


def test_a_table_of_plain_outputs_has_no_such_columns(jurat):
    Path("plain.py").write_text("def bot(input): return input")
    write_project(
        numbered(2), systems={"bot": {"python": "plain:bot"}}, metrics={"context": {"type": "valid_json"}}
    )
    jurat("run")
    jurat("export", "t.csv")
    assert list(read_csv("t.csv")[0])[5:] == ["context", "input", "output", "error", "context_reason"]


def test_in_a_table_trajectories_tell_outputs_apart_and_never_cases(jurat):
    write_agents(cases=60, broken=30)
    jurat("run")
    jurat("export", "t.csv")
    rows = read_csv("t.csv")
    write_csv("labelled.csv", [row | {"done": 1, "human": row["done"]} for row in rows])
    flags = ["--score", "done", "--json"]
    found = jurat("compare", "old", "new", "--from", "labelled.csv", "--human", "human", *flags).json
    assert found["metrics"]["done"]["corrected"]["difference"]["estimate"] == pytest.approx(-0.5)

    write_csv("copies.csv", [row | {"input": f"question {int(row['id'][1:]) % 2}"} for row in rows])
    assert "are taken for copies" in str(jurat("compare", "old", "new", "--from", "copies.csv", *flags).json)


def test_what_a_cell_of_xlsx_cannot_hold_is_never_lost_silently(jurat):
    write_agents(padding=40_000)
    jurat("run")
    assert "In 20 cases, such as 'c0', passages or a trajectory are too long" in jurat("export", "t.xlsx").err
    assert jurat("compare", "old", "new", "--from", "t.xlsx", "--html", "r.html").code == 1
    write_agents(systems=recorded("t.xlsx"))
    assert "Too long for a cell" in jurat("run").err


def test_a_whole_run_and_a_baseline_keep_them(jurat):
    write_agents()
    jurat("run")
    made = digests()
    jurat("export", "--whole", "run.jsonl")
    jurat("export", "--baseline", "old", "old.jsonl")
    shutil.rmtree(".jurat")
    jurat("import", "run.jsonl")
    assert digests() == made

    shutil.rmtree(".jurat")
    write_agents(systems={"new": {"python": "agents:new"}}, gate={"baseline": "old.jsonl"})
    jurat("run")
    assert sorted(digests().values()) == sorted(made.values())
    assert "The first 2 steps are the same." in jurat("show", "--broken").out


def test_accepting_the_same_steps_under_other_ids_changes_no_output(jurat):
    def accepted(function):
        systems = {"bot": {"python": f"agents:{function}"}}
        write_agents(REFUNDED, broken=1, systems=systems, gate={"baseline": "b.jsonl"})
        jurat("run")
        assert jurat("accept", "--force").code == 0
        return [
            line for line in map(json.loads, Path("b.jsonl").read_text().splitlines()) if "output" in line
        ]

    before, after = accepted("old"), accepted("new")
    assert [new["id"] for old, new in zip(before, after, strict=True) if old != new] == ["c0"]
    assert [passage["id"] for passage in after[0]["context"]] == ["fees", "menu"]


def test_a_baseline_takes_the_new_latencies_where_the_gate_limits_them(jurat):
    for latency in (100, 115):
        rows = [{"id": case["id"], "output": "x", "latency_ms": latency} for case in numbered(4)]
        write_csv("outputs.csv", rows)
        gate = {"baseline": "b.jsonl", "max_increase": {"latency": 0.1}}
        write_project(
            numbered(4), systems={"bot": {"outputs": "outputs.csv"}}, metrics={"m": "not_empty"}, gate=gate
        )
        jurat("run")
        jurat("accept", "--force")
    assert Path("b.jsonl").read_text().count('"latency_ms": 115') == 4
