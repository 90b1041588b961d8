import gzip
import json
from collections import Counter
from pathlib import Path

import pytest

from jurat.formats.cases import CasesConfig
from jurat.formats.tables import read_rows


def log(*records, name="log.jsonl"):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return name


def written(name="candidates.jsonl"):
    return {row.text("input"): row.cells for row in read_rows(Path(name))}


def reasons():
    return {text: row["reasons"] for text, row in written().items()}


def test_each_kind_of_failure_is_picked_with_its_reason(jurat):
    fine = {
        "feedback": "up",
        "score": 0.9,
        "checks": {"json": True},
        "retries": 0,
        "attempt": 1,
        "error": None,
    }
    name = log(
        {"input": "fine", **fine},
        {"input": "thumb", **fine, "feedback": {"rating": "👎", "comment": "rude"}, "output": "No."},
        {"input": "judge", **fine, "score": "0,2"},
        {"input": "check", **fine, "checks": {"json": False}},
        {"input": "again", **fine, "attempt": 2},
        {"input": "crash", **fine, "error": {"message": "timeout"}},
    )
    document = jurat("harvest", name, "--share", 0, "--json").json
    assert reasons() == {
        "thumb": ["negative_feedback"], "judge": ["low_score"], "check": ["failed_check"],
        "again": ["retry"], "crash": ["error"],
    }  # fmt: skip
    row = written()["thumb"]
    assert (row["details"], row["reference"], row["logged_output"]) == ("feedback: 👎 (rude)", "", "No.")
    assert (document["schema_version"], document["requests"], document["written"]) == (1, 6, 5)
    assert document["signature"] == jurat("harvest", name, "--share", 0, "--json").json["signature"]


@pytest.mark.parametrize(
    ("name", "values", "flags", "picked"),
    [
        ("feedback", [1, 0, 1], [], {"0"}),
        ("feedback", [1, 0, -1], [], {"-1"}),
        ("rating", [1, 2, 3, 5], [], {"1", "2"}),
        ("rating", [1, 2, 3, 5], ["--below", "rating=4"], {"1", "2", "3"}),
        ("score", [0.4, 0.6, 0.8], ["--below", "0.7"], {"0.4", "0.6"}),
        ("score", [0.4, 0.6, 0.8], ["--above", "0.7"], {"0.8"}),
        ("scores", [{"toxicity": 0.1}, {"toxicity": 0.9}], [], {"{'toxicity': 0.9}"}),
    ],
)
def test_what_counts_as_low_follows_the_scale(jurat, name, values, flags, picked):
    jurat("harvest", log(*({"input": str(value), name: value} for value in values)), "--share", 0, *flags)
    assert written().keys() == picked


def test_asking_again_soon_is_a_retry(jurat):
    def asked(text, user, minute):
        return {"input": text, "user_id": user, "timestamp": f"2026-03-01T10:{minute:02}:00Z"}

    pairs = [("soon", "a", 1), ("later", "a", 30), ("other", "b", 1), ("logged twice", "a", 0)]
    name = log(*(asked(*again) for again in pairs), *(asked(text, "a", 0) for text, _, _ in pairs))
    jurat("harvest", name, "--share", 0)
    assert reasons() == {"soon": ["retry"]}


def test_feedback_on_a_later_line_finds_its_request(jurat):
    jurat(
        "harvest",
        log({"id": 1, "input": "a"}, {"id": 2, "input": "b"}, {"id": 2, "feedback": "bad"}),
        "--share",
        0,
    )
    assert reasons() == {"b": ["negative_feedback"]}


def test_the_random_share_is_of_all_traffic_and_spread_over_days_and_customers(jurat):
    records = [
        {"input": f"q{i}", "time": f"2026-03-0{1 + i % 5}", "customer": "small" if i % 4 == 0 else "big"}
        | {"feedback": "down" if i % 3 == 0 else None}
        for i in range(2000)
    ]
    jurat("harvest", log(*records), "--share", 0.05)
    drawn = [row for row in written().values() if "random" in row["slice"]]
    cells = Counter((row["time"], row["customer"]) for row in drawn)
    assert len(cells) == 10 and all(
        abs(n - (5 if who == "small" else 15)) <= 1 for (_, who), n in cells.items()
    )
    # A third of 100 is expected, with a standard deviation under 5.
    assert 18 <= sum("failure" in row["slice"] for row in drawn) <= 48
    assert sum("failure" in row["slice"] for row in written().values()) == 667


def test_duplicates_become_one_case_that_keeps_their_weight_and_reasons(jurat):
    name = log(
        {"input": "Where is  it?"}, {"id": "r2", "input": "where is it？ ", "feedback": 0}, {"input": "b"}
    )
    document = jurat("harvest", name, "--share", 1, "--json").json
    row = written()["Where is  it?"]
    assert (row["weight"], row["reasons"]) == (2, ["negative_feedback", "random"])
    assert row["details"] == "in request r2, feedback: 0"
    assert (document["picked"], document["duplicates"], document["written"]) == (3, 1, 2)


def test_a_project_gives_its_cases_and_its_checks(jurat, tmp_path):
    log({"input": "known"}, name="cases.jsonl")
    (tmp_path / "mine.py").write_text("def polite(output):\n    return 'please' in output\n")
    (tmp_path / "jurat.yaml").write_text(
        "cases: cases.jsonl\nsystems: {app: {python: absent:answer}}\nmetrics:\n"
        "  short: {type: max_chars, limit: 5}\n  same: equals\n"
        "  polite: {type: python, function: 'mine:polite'}\n"
        "  judged: {type: judge, model: openai/never-called, criterion: x}\n"
    )
    name = log(
        *({"input": i, "output": o} for i, o in [("Known", "too long"), ("new", "please"), ("ok", "hi")])
    )
    document = jurat("harvest", name, "--share", 0, "--json").json
    assert (reasons(), document["already_known"]) == ({"new": ["failed_check"]}, 1)
    jurat("harvest", name, "--share", 0, "--check", "polite", "--out", "own.jsonl")
    assert list(written("own.jsonl")) == ["ok"]
    assert "runs checks only" in jurat("harvest", name, "--check", "judged").err


def test_a_second_harvest_keeps_a_person_s_work(jurat, tmp_path):
    jurat("harvest", log({"input": "a"}), "--share", 1)
    out = tmp_path / "candidates.jsonl"
    edited = (
        out.read_text().replace('"reference":""', '"reference": "mine"').replace('"a"', '"A, tidied"').strip()
    )
    out.write_text(edited)
    jurat("harvest", log({"input": "a"}, {"input": "b"}), "--share", 1)
    assert out.read_text().startswith(edited) and list(written()) == ["A, tidied", "b"]
    (tmp_path / "sheet.csv").write_text("mine")
    assert jurat("harvest", "log.jsonl", "--out", "sheet.csv").code == 2
    assert jurat("harvest", "log.jsonl", "--out", "log.jsonl").code == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["candidates.jsonl", "log.jsonl", "sheet.csv"]


def test_masking_reaches_every_field_and_comes_before_duplicates(jurat, tmp_path):
    def record(address):
        chat = [
            {"role": role, "content": f"I am {address}"} for role in ("system", "user", "assistant", "user")
        ]
        texts = dict.fromkeys(["id", "output", "context", "user", "session", "error", "slice"], address)
        return {"messages": chat, **texts}

    name = log(record("ola@example.com"), record("kim@example.com"))
    assert "--mask" in jurat("harvest", name, "--out", "bare.jsonl").err
    assert jurat("harvest", name, "--mask", "--json").json["duplicates"] == 1
    assert "example.com" not in (tmp_path / "candidates.jsonl").read_text()
    assert (
        jurat("harvest", name, "--mask", "--out", "b.jsonl", "--known", "bare.jsonl", "--json").json[
            "written"
        ]
        == 0
    )


@pytest.mark.parametrize("out", ["c.jsonl", "c.csv", "c.xlsx"])
def test_the_output_loads_as_cases(jurat, tmp_path, out):
    chat = [{"role": role, "content": role} for role in ("system", "user", "assistant", "user", "assistant")]
    name = log(
        {"messages": chat, "session_id": "s", "slice": "ko"}, {"question": "한국어 {{ x }}", "error": "x"}
    )
    jurat("harvest", name, "--share", 1, "--out", out)
    first, second = CasesConfig(file=tmp_path / out).load()
    assert (list(first.messages), first.group, first.slices) == (chat[1:4], "s", ("ko", "random"))
    assert (second.input, second.references, second.slices) == ("한국어 {{ x }}", (), ("failure", "random"))


def test_any_csv_or_nested_json_is_read_through_a_mapping(jurat, tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(
        gzip.compress("导出\n问题;评价\n你好;赞\n退款;踩\n".encode("gb18030"))
    )
    jurat(
        "harvest",
        "a.csv.gz",
        "--column",
        "input=问题",
        "--column",
        "feedback=评价",
        "--encoding",
        "gb18030",
        "--share",
        0,
    )
    name = log({"req": {"text": "deep"}, "meta": [{"vote": -1}]})
    assert "--column input=FIELD" in jurat("harvest", name).err
    jurat("harvest", name, "--column", "input=req.text", "--column", "feedback=meta.0.vote")
    assert list(written()) == ["退款", "deep"]
    assert (
        "no filled column 'vote'"
        in jurat("harvest", name, "--column", "input=req.text", "--column", "feedback=vote").err
    )


def test_what_is_passed_over_is_said(jurat, tmp_path):
    (tmp_path / "a.log").write_text(
        'INFO started\n{"input": "a", "feedback": "meh", "time": "01/02/2026"}\n{"inp'
    )
    done = jurat("harvest", "a.log", "--json")
    assert (done.json["requests"], done.json["broken_lines"]) == (1, 2)
    assert all(words in done.err for words in ("a.log:1", "'meh'", "cannot be read for sure"))


def test_a_name_in_a_log_stays_text_in_the_terminal(jurat):
    done = jurat("harvest", log({"input": "a", "scores": {"[red]\x1b[2J": 0.1}}))
    assert "[red]\\x1b[2J below 0.5" in done.out and "\x1b" not in done.out
