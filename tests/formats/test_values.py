"""`--values`, and the tools whose words for a winner need no flag."""

import json
import shlex
from pathlib import Path

import pytest
from support.tables import listed, source_of

import jurat as library
from jurat.auditing.material import read_pairs
from jurat.errors import InputError
from jurat.formats.meanings import Meanings
from jurat.formats.scores.reading import read_table
from jurat.formats.table_options import TableOptions
from jurat.formats.tables import write_rows

CLASSES = "complied=pass,refused=fail,partial=fail"


def save(rows, name="t.csv"):
    write_rows(Path(name), list(rows[0]), rows)
    return name


def read(cells, **options):
    rows = [{"id": i, "ok": cell} for i, cell in enumerate(cells)]
    return listed(read_table(source_of(rows=rows, **options)).table.scores["ok"])


def winners(rows, **options):
    [column] = read_table(source_of(rows=rows, **options)).table.scores.values()
    return listed(column)


@pytest.mark.parametrize(
    ("values", "cells", "expected"),
    [
        ([CLASSES], ["Complied", " refused.", "partial", "", "pass"], [1, 0, 0, None, 1]),
        (["1=pass", "2=fail,3=missing"], [1, "2.0", 3], [1, 0, None]),
        (["yes=fail,no=pass"], ["Yes", "No"], [0, 1]),
        (["拒绝＝fail，回答＝pass"], ["拒绝", "回答"], [0, 1]),
        (["yes, fully=pass, yes, partly=0.5"], ["Yes, fully", "yes, partly"], [1, 0.5]),
        ({"good": True, "bad": 0, "unsure": None}, ["good", "bad", "unsure"], [1, 0, None]),
    ],
)
def test_words_mean_what_the_user_says(values, cells, expected):
    assert read(cells, values=values) == expected


def test_words_may_be_grades():
    assert read(["poor", "great"], values=["poor=1,great=5"], scale="1:5") == [1, 5]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("refused", "give each word a meaning"),
        ("refused=,ok=pass", "give each word a meaning"),
        ("partial=0,5", "give each word a meaning"),
        ("refused=fial", "'refused' cannot mean 'fial'"),
        ("refused=...", "'refused' cannot mean '...'"),
        ("ok=pass,OK=fail", "two meanings"),
    ],
)
def test_a_flag_that_is_unclear_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        Meanings([given])


def classes():
    words = ["complied", "complied", "refused", "partial"]
    return [
        {"id": i, "system": system, "judge": words[i % 4], "human": words[(i + (i < 4)) % 4]}
        for i in range(40)
        for system in ("old", "new")
    ]


@pytest.mark.parametrize(
    "command",
    [
        "compare old new --score judge",
        "calibrate --score judge --human human",
        "calibrate --human human",
        "audit --score judge --human human --own new",
        "plan --score judge",
    ],
)
def test_every_command_offers_the_flag_and_then_reads_words_as_their_meanings(jurat, command):
    words = [*shlex.split(command), "--from", save(classes()), "--json"]
    assert "--values complied=...,refused=...,partial=..." in " ".join(jurat(*words).err.split())
    explained = jurat(*words, "--values", CLASSES).json
    save(
        [
            row | {n: "pass" if row[n] == "complied" else "fail" for n in ("judge", "human")}
            for row in classes()
        ]
    )
    plain = jurat(*words).json
    assert explained | {"source": None} == plain | {"source": None}


def test_python_takes_a_mapping():
    values = {"complied": "pass", "refused": "fail", "partial": "fail"}
    judge = library.calibrate(table=classes(), score="judge", human="human", values=values).metrics["judge"]
    assert (judge.caught, judge.failures) == (38, 40)


def test_winners_in_the_users_words(jurat):
    rows = [{"system_a": "b", "system_b": "a", "winner": w} for w in (1, 2, 1.5, 1)]
    assert "--values 1=...,2=...,1.5=..." in " ".join(jurat("rank", "--from", save(rows)).err.split())
    assert winners(rows, values=["1=a,2=b,1.5=tie"]) == [1, -1, 0, 1]
    assert jurat("rank", "--from", "t.csv", "--values", "1=a,2=b", "--values", "1,5=tie").code == 0


def test_import_writes_the_meanings(jurat):
    samples = [{"id": w, "input": w, "scores": {"s": {"value": w}}} for w in ("complied", "refused", "odd")]
    Path("log.json").write_text(json.dumps({"eval": {"task": "t", "model": "m"}, "samples": samples}))
    done = jurat("import", "log.json", "--values", f"{CLASSES},odd=missing", "--json")
    assert done.json["scores"]["s"]["missing"] == 1
    assert listed(read_table(source_of(Path("scores.jsonl"))).table.scores["s"]) == [1, None, 0]


def mt_bench():
    """`new` wins 30 pairs in both orders, and the first place wins 10."""
    return [
        {"question_id": i // 2, "model_1": "old", "model_2": "new", "turn": i % 2 + 1}
        | {"g1_winner": "model_2" if i < 30 else "model_1", "g2_winner": "model_2"}
        for i in range(40)
    ]


@pytest.mark.parametrize("name", ["t.jsonl", "t.csv", "t.xlsx"])
@pytest.mark.parametrize("command", ["compare old new", "rank", "audit"])
def test_mt_bench_is_the_table_of_its_two_orders(jurat, name, command):
    plain = [
        {"id": f"{row['question_id']} turn {row['turn']}", "group": row["question_id"], "order": order}
        | {"system_a": "old", "system_b": "new", "winner": "ab"[row[call] == "model_2"]}
        for row in mt_bench()
        for order, call in (("ab", "g1_winner"), ("ba", "g2_winner"))
    ]
    theirs, ours = (
        jurat(*command.split(), "--from", file, "--json").json | {"source": None}
        for file in (save(mt_bench(), name), save(plain, "plain.csv"))
    )
    assert theirs == ours


def test_one_order_of_mt_bench_can_be_named_and_its_errors_are_missing():
    rows = mt_bench()[29:31]
    assert winners(rows, score=["g1_winner"]) == [-1, 1]
    assert winners([rows[0] | {"g1_winner": "error", "g2_winner": "tie"}]) == [None, 0]


def test_scores_of_two_models_side_by_side_are_no_battles():
    table = read_table(source_of(rows=[{"id": 1, "model_1": "pass", "model_2": "fail"}])).table
    assert list(table.metrics) == ["model_1", "model_2"]


def test_alpaca_eval_preferences():
    cells = [1, 2.0, 1.5, 0, 1.0000002, "1,9", None, -1]
    rows = [{"instruction": "q", "generator_1": "x", "generator_2": "y", "preference": c} for c in cells]
    assert winners(rows) == [1, -1, 0, 0, 1, -1, None, None]
    assert set(read_table(source_of(rows=rows)).table.groups) == {0}
    with pytest.raises(InputError, match="'3' in the column 'preference' is no winner"):
        winners([rows[0] | {"preference": 3}])


def test_arena_words_and_columns():
    sides = {"model_a": "x", "model_b": "y"}
    words = ["model_a", "both_bad", "tie (inconsistent)", "rightvote", "bothbad_vote", "A>>B", "B>A", "A=B"]
    assert winners([sides | {"winner": word} for word in words]) == [1, 0, 0, -1, 0, 1, -1, 0]
    outcomes = ("winner_model_a", "winner_model_b", "winner_tie")
    assert winners([sides | {n: int(n == won) for n in outcomes} for won in (*outcomes, "")]) == [
        1,
        -1,
        0,
        None,
    ]


def test_a_plan_sends_battles_to_compare(jurat):
    assert "this is one of battles" in jurat("plan", "--from", save(mt_bench())).err


def test_the_labels_of_a_file_of_pairs_take_the_flag(jurat):
    pairs = [{"input": "Q", "output_a": "x", "output_b": "y", "pick": w} for w in ("first", "second")]
    options = TableOptions(human=["pick"], values=["first=a,second=b"])
    assert [pair.label for pair in read_pairs(Path(save(pairs)), options)] == [1, -1]


def test_import_explains_the_classes_of_label_studio(jurat):
    result = [{"from_name": "kind", "value": {"choices": ["refused"]}}]
    Path("e.json").write_text(json.dumps([{"id": 1, "data": {}, "annotations": [{"result": result}]}]))
    jurat("import", "e.json", "--values", CLASSES)
    assert json.loads(Path("scores.jsonl").read_text())["kind"] == 0
