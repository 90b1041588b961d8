import csv
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.tables import listed, source_of

from jurat.errors import InputError
from jurat.formats.scores.reading import read_scores
from jurat.formats.tables import write_rows


@pytest.fixture
def read(tmp_path):
    def read(text, score=(), human=(), scale=None, *, name="t.csv", **options):
        (tmp_path / name).write_text(text)
        return read_scores(source_of(tmp_path / name, score=score, human=human, scale=scale, **options))

    return read


def one_column(*cells):
    return "id;system;score\n" + "".join(f"c{i:03};a;{cell}\n" for i, cell in enumerate(cells))


def values(file, system="a", metric="score"):
    return listed(file.table.column(system, metric))


def test_every_spelling_of_pass_and_fail(read):
    passes = ["1", "1.0", "1,0", "TRUE", " Pass. ", "yes", "通过", "합격", "tak", "１"]
    fails = ["0", "0.0", "-0", "false", "FAIL", "No", "不通过", "불합격", "nie", "❌"]
    missing = ["", " ", "N/A", "NaN", "null", "#DIV/0!"]
    file = read(one_column(*passes, *fails, *missing))
    assert values(file) == [1] * 10 + [0] * 10 + [None] * 6
    assert file.table.column("a", "score").missing == {"no score": 6}
    assert file.table.metrics["score"].kind == "pass_fail"


def test_every_spelling_of_a_grade(read):
    file = read(one_column("3,5", "3.5", " 4 ", "4/5", "1,250", "2e0"), scale="1:5", lower_is_better=True)
    assert values(file) == [3.5, 3.5, 4, 4, 1.25, 2]
    info = file.table.metrics["score"]
    assert (info.kind, info.scale, info.lower_is_better) == ("graded", (1, 5), True)
    assert values(read(one_column("85%", "0,5"), scale="0:1")) == [0.85, 0.5]
    assert values(read(one_column("85 %", "5"), scale="0:100")) == [85, 5]
    assert values(read(one_column("1,234.5", "1.234,5", "1 234", "−2"), scale="-5:5000")) == [1234.5] * 2 + [
        1234,
        -2,
    ]


@pytest.mark.parametrize(
    ("cells", "scale", "message"),
    [
        (["1", "maybe"], None, "t.csv:3: 'maybe' in the column 'score' is neither a pass nor a fail"),
        (["1", "4"], None, "t.csv:3: .*--scale"),
        (["pass", "4"], None, "stands among passes and fails"),
        (["pass", "4"], "1:5", "t.csv:2: 'pass' .* stands among numbers"),
        (["2", "inf"], "1:5", "is not a number"),
        (["2", "1,250"], "0:2000", "can be read in two ways"),
        (["2,5", "1.250"], "0:2000", "can be read in two ways"),
        (["2", "7"], "1:5", r"t.csv:3: '7' .* off the scale 1:5 \(1 of 2 .*--scale 1:7"),
        (["0", "1"], "1:5", "off the scale"),
        (["2"], "5:1", "^--scale 5:1: write the lowest .* such as 1:5"),
        (["2"], (5, 1), "^--scale 5:1: write the lowest .* such as 1:5"),
        (["2"], (1, float("inf")), "such as 1:5"),
        (["2"], (1, 3, 5), "such as 1:5"),
        ([], None, "there are no rows"),
    ],
)
def test_a_cell_that_is_not_certain_is_refused(read, cells, scale, message):
    with pytest.raises(InputError, match=message):
        read(one_column(*cells), ["score"], scale=scale)


def test_a_rare_score_off_the_scale_is_missing_and_never_clamped(read):
    file = read(one_column("7", *["3"] * 30), scale="1:5")
    assert values(file) == [None] + [3] * 30
    assert file.table.column("a", "score").missing == {"off scale": 1}
    assert "t.csv:2" in file.warnings[0] and "--scale 1:7" in file.warnings[0]


def test_without_score_the_pass_fail_columns_are_taken_and_named(read):
    file = read("id,system,safe,latency,note,correct\n1,a,1,250,fine,no\n2,a,0,300,odd,yes\n")
    assert list(file.table.metrics) == ["safe", "correct"]
    assert "safe, correct. Left out: latency." in file.warnings[0]


def test_a_typo_does_not_quietly_drop_a_score_column(read):
    with pytest.raises(InputError, match="'pas' in the column 'ok'"):
        read("id,system,ok,safe\n1,a,pass,1\n2,a,pas,1\n3,a,fail,1\n")


def test_a_scale_leaves_the_pass_fail_columns_beside_a_graded_one(read):
    metrics = read("id,system,ok,tone\n1,a,1,4\n2,a,0,2\n", scale="1:5", lower=["tone"]).table.metrics
    assert [(m.kind, m.lower_is_better) for m in metrics.values()] == [("pass_fail", False), ("graded", True)]


def test_slices_groups_repeats_and_outputs(read):
    table = read(
        "ID,System,Repeat,Slice,Group,Output,Score\n"
        'b,old,10,"[""x"", ""y""]",g,same,1\nb,old,2,x,g,,0\nb, OLD ,1,X,,other,1\n'
        "007,old,1,y,g,,1\nb,new,1,x,g,same,1\n7,new,1,,,,0\n"
    ).table
    assert (table.case_ids, table.systems) == (["007", "7", "b"], ["new", "old"])
    assert {name: cases.tolist() for name, cases in table.slices.items()} == {"x": [2], "y": [0, 2]}
    assert table.groups[0] == table.groups[2] != table.groups[1]
    old = table.column("old", "score")
    assert (old.case.tolist(), old.repeat.tolist(), old.value.tolist()) == (
        [0, 2, 2, 2],
        [0, 0, 1, 2],
        [1, 1, 0, 1],
    )
    assert table.outputs["old"].digest[1] == table.outputs["new"].digest[0] != table.outputs["old"].digest[0]
    assert table.outputs["old"].chars.tolist() == [5, 4]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "id,system,task,score\n1,a,x,1\n2,a,x,1\n1,a,y,1\n",
            r"t.csv:4: .*also at .*t.csv:2.*differ in task",
        ),
        ("id,system,score\n1,a,1\n,a,1\n", "t.csv:3: the id is empty"),
        ("id,system,score\n1,a,1\nTotal,,1\n", "t.csv:3: the system is empty"),
        ("number,system,score\n1,a,1\n", "--column id=YOURS"),
        ("id,system,group,score\n1,a,g,1\n1,b,h,1\n", "A case has one group"),
        ("id,system,note\n1,a,fine\n", "no column holds passes and fails"),
    ],
)
def test_a_table_that_cannot_be_paired_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_key_left_out_of_a_json_row_is_a_missing_score(read):
    rows = [{"id": f"{i:04}", "system": "a", **({"score": True} if i == 600 else {})} for i in range(1200)]
    del rows[1]
    rows[-1]["score"] = "not applicable"
    column = read("\n".join(map(json.dumps, rows)), name="t.jsonl").table.column("a", "score")
    assert (len(column.case), column.case[column.scored].tolist()) == (1198, [599])


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_where_and_column(tmp_path, name):
    rows = [
        {"Q": i, "model": m, "lang": lang, "ok": 1} for i, lang in enumerate(["ko", "zh", "pl"]) for m in "ab"
    ]
    write_rows(tmp_path / name, list(rows[0]), rows)

    def kept(*where):
        table = read_scores(
            source_of(tmp_path / name, where=where, columns=["id=q", "system=Model"], score=["OK"])
        ).table
        return table.case_ids, table.systems

    assert kept("lang=KO", "Lang=pl", "system!=b") == (["0", "2"], ["a"])
    for where, message in [
        (["lnag=ko"], "Did you mean 'lang'"),
        (["lang=ko", "lang=ja"], "no row with lang 'ja'"),
        (["lang!=ja"], "no row with lang 'ja'"),
        (["lang=ko", "id=1"], "no row meets every --where"),
        (["lang"], "write it as in"),
    ]:
        with pytest.raises(InputError, match=message):
            kept(*where)


def test_where_on_a_csv_file_makes_no_row_of_each_line(read, monkeypatch):
    monkeypatch.setattr("jurat.formats.files.grids.Row", None)
    lines = "".join(f"{i},a,{'zh' if i < 1500 else 'en'},1\n" for i in range(1503))
    file = read(f"id,system,lang,score\n{lines}", where=["lang=en", "id!=1501"])
    assert file.table.case_ids == ["1500", "1502"]


def test_a_column_named_in_a_flag_keeps_its_other_roles(read):
    file = read("id,System,Slice,score\n1,a,x,1\n2,a,y,1\n", where=["SLICE!=y"], columns=["group=SYSTEM"])
    assert (file.table.systems, list(file.table.slices)) == (["a"], ["x"])


def test_a_row_that_the_candidate_lacks_is_missing(jurat, tmp_path):
    rows = [f"{i},{system},1" for i in range(200) for system in ("old", "new") if system == "old" or i < 150]
    (tmp_path / "t.csv").write_text("\n".join(["id,system,ok", *rows]))
    document = jurat("compare", "old", "new", "--from", "t.csv", "--json").json
    assert (document["verdict"], document["metrics"]["ok"]["missing"]) == ("invalid", 50)


def test_rows_from_python():
    rows = [{"q": 1, "system": "a", "score": np.True_}, {"q": 2, "system": "a", "score": float("nan")}]
    assert values(read_scores(source_of(rows=rows, columns={"id": "q"}))) == [1, None]


def test_raters_settle_by_majority_and_an_even_split_is_skipped(read):
    file = read(
        "id,system,j,h1,h2,h3\n1,a,1,1,1,0\n2,a,1,0,,\n3,a,1,1,0,\n4,a,1,,,\n", ["j"], ["h1", "h2", "h3"]
    )
    labels = file.table.labels["j"]
    assert (listed(labels.settled), labels.design.strata) == ([1, 0, None], None)
    assert (labels.settled.case.tolist(), labels.raters["h2"].case.tolist()) == ([0, 1, 2], [0, 2])


def test_graded_raters_settle_by_their_mean(read):
    file = read("id,system,j,h1,h2\n1,a,3,2,5\n2,a,4,1,\n", ["j"], ["h1", "h2"], "1:5")
    assert listed(file.table.labels["j"].settled) == [3.5, 1]


def test_graded_labels_of_only_ones_are_still_grades(read):
    file = read("id,system,j,h\n1,a,3,1\n2,a,4,\n", ["j"], ["h"], "1:5")
    assert listed(file.table.labels["j"].settled) == [1]


def test_texts_are_read_again_for_a_report(read):
    file = read("id,system,slice,input,output,ok,ok_reason\n1,a,s,Q,A,0,rude\n1,b,s,Q,B,,\n2,a,s,R,C,1,\n")
    (found,) = file.records(["1"], ["a", "b"]).values()
    assert (found.case.input, found.case.slices) == ("Q", ("s",))
    assert [output.reply.text for output in found.outputs] == ["A", "B"]
    assert [(s.value, s.reason, s.missing) for s in found.scores] == [
        (0, "rude", None),
        (None, "", "no score"),
    ]


ROWS = st.dictionaries(
    st.tuples(st.sampled_from(["007", "7", "한", "a b"]), st.sampled_from(["old", "new"])),
    st.tuples(st.sampled_from([0, 1, None]), st.sampled_from(["x", "y", ""])),
    min_size=1,
)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, database=None, max_examples=30)
@given(ROWS, st.randoms(use_true_random=False), st.sampled_from(["jsonl", "tsv", "xlsx"]))
def test_neither_row_order_nor_format_changes_a_table(tmp_path_factory, table, random, kind):
    columns = ["id", "system", "score", "slice"]
    rows = [dict(zip(columns, key + cells, strict=True)) for key, cells in table.items()]
    folder = tmp_path_factory.getbasetemp()
    write_rows(folder / "first.csv", columns, rows)
    write_rows(folder / f"second.{kind}", columns[::-1], random.sample(rows, len(rows)))
    first, second = (
        read_scores(source_of(folder / name, score=["score"])) for name in ("first.csv", f"second.{kind}")
    )
    assert first.digest == second.digest
    for system in second.table.systems:
        assert values(second, system) == [table[key][0] for key in sorted(table) if key[1] == system]


def test_the_digest_changes_with_any_score(read):
    assert len({read(one_column("1", cell)).digest for cell in ("0", "1", "")}) == 3


def test_hanna_keeps_its_scores_off_the_scale_when_asked(reference_data):
    path = reference_data / "hanna" / "scores.csv"
    options = {"where": ["criterion=relevance", "system!=Human"], "score": ["judge_mistral7b"]}
    file = read_scores(source_of(path, human=["human_1", "human_2", "human_3"], scale="-1:5", **options))
    rows = [r for r in csv.DictReader(path.open()) if (r["criterion"], r["system"]) == ("relevance", "CTRL")]
    assert values(file, "CTRL", "judge_mistral7b") == [float(row["judge_mistral7b"]) for row in rows]
    assert np.allclose(
        file.table.labels["judge_mistral7b"].settled.of_system("CTRL").value,
        [float(row["human"]) for row in rows],
    )
    with pytest.raises(InputError, match="--scale -1:5"):
        read_scores(source_of(path, scale="1:5", **options))


def test_a_column_may_say_in_its_name_that_lower_is_better(read):
    file = read("id,system,ok,crash_lower_is_better,Leak Lower is better\n1,a,1,0,1\n2,a,0,1,0\n")
    assert [info.lower_is_better for info in file.table.metrics.values()] == [False, True, True]
