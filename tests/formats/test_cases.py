import json
from collections import Counter

import pytest

from jurat.errors import InputError
from jurat.formats.cases import CasesConfig, sample
from jurat.formats.tables import write_rows
from jurat.records import Case
from jurat.templates import render

CHAT = [
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": "Hello"},
    {"role": "user", "content": "Refund?"},
]


def load(value, seed=0):
    return CasesConfig.model_validate(value).load(seed)


def from_file(tmp_path, text, name="cases.csv", **options):
    (tmp_path / name).write_text(text)
    return load({"file": tmp_path / name, **options})


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.tsv", "a.xlsx"])
def test_every_format_gives_the_same_cases(tmp_path, name):
    rows = [
        {"id": "007", "input": "a|b", "context": ["x", "y"], "reference": ["N/A", "한"], "slice": ["s", "t"]},
        {"id": 8, "messages": CHAT, "reference": "a|b", "group": "g"},
    ]
    write_rows(tmp_path / name, ["id", "input", "messages", "context", "reference", "slice", "group"], rows)
    assert load(tmp_path / name) == [
        Case("007", "a|b", context="x\n\ny", references=("N/A", "한"), slices=("s", "t")),
        Case("8", "Refund?", tuple(CHAT), references=("a|b",), group="g"),
    ]


def test_from_python():
    cases = load(["Hi", {"Input": CHAT, "tier": 2}, Case("mine", "Yo")])
    assert [case.input for case in cases] == ["Hi", "Refund?", "Yo"]
    assert cases[1].columns == {"tier": 2}


def test_an_input_follows_the_history_in_messages():
    (case,) = load([{"messages": CHAT[:2], "input": "Refund?"}])
    assert case.messages == tuple(CHAT)


def test_references_in_numbered_columns_and_as_pandas_writes_them(tmp_path):
    cases = from_file(tmp_path, "input,reference,Reference 2\na,x,y\nb,\"['p', 'q']\",\nc,\"[1, 2]\",\n")
    assert [case.references for case in cases] == [("x", "y"), ("p", "q"), ("[1, 2]",)]


def test_a_reference_that_is_json_text_stays_one_reference_in_json():
    assert load([{"input": "a", "reference": '["x", "y"]'}])[0].references == ('["x", "y"]',)


def test_headers_are_mapped(tmp_path):
    (case,) = from_file(tmp_path, "编号;问题;语言\n1;你好;zh\n", columns={"id": "编号", "input": "问题"})
    assert case == Case("1", "你好", columns={"语言": "zh"})


def test_braces_in_data_are_sent_as_they_are():
    (case,) = load([{"input": "{# x {{ reference }}", "reference": "secret"}])
    assert render("Q: {{ input }}", case.variables()) == "Q: {# x {{ reference }}"


def test_an_absent_id_comes_from_content_and_not_from_place_or_slice():
    first, second = load(["a", "b"])
    assert first.id != second.id
    assert load(["b", {"input": "a", "slice": "s"}])[1].id == first.id


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,input\n1,a\n2,b\n 1 ,c\n", r"cases.csv:4: the id '1' is also at .*cases.csv:2"),
        ("input\na\na\n", r"cases.csv:3: this case is also at .*cases.csv:2"),
        ("id,input\n", "there are no cases"),
        ("id,question\n1,a\n", r"no column 'input'.*columns: \{input: YOURS\}"),
        ("id,input\n1,a\nTotal,\n", "cases.csv:3: the input is empty"),
        ("id,input,level\n1,a,2\n合计,,2\n", "cases.csv:3: the input is empty"),
        ("id,input,weight\n,,(kg)\n1,a,2\n", "cases.csv:2: the input is empty"),
        ("messages\nhello\n", "cases.csv:2: `messages` must be a JSON list"),
        ('messages\n[{"role": "bot"}]\n', "message 1 needs"),
        ('messages\n[{"role": "system", "content": "x"}]\n', "no turn with the role `user`"),
    ],
)
def test_bad_cases_get_their_line_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        from_file(tmp_path, text)


def test_slices_by_column_context_length_and_turns():
    items = [
        {"input": "a", "slice": "other", "Language": "ko", "level": 1, "context": "x" * 1000},
        {"messages": CHAT, "Language": "other", "level": None},
    ]
    cases = load({"items": items, "slice_by": ["language", "level", "context_length", "turns"]})
    assert [case.slices for case in cases] == [
        ("other", "ko", "level=1", "context=medium", "turns=1"),
        ("language=other", "context=none", "turns=2-3"),
    ]
    with pytest.raises(InputError, match="Did you mean 'Language'"):
        load({"items": items, "slice_by": "langauge"})


def test_one_slice_typed_in_several_ways_is_one_slice():
    cases = load(
        [
            {"input": i, "slice": s}
            for i, s in enumerate(["refunds", "Refunds. ", "ｒｅｆｕｎｄｓ", "refunds"])
        ]
    )
    assert {case.slices for case in cases} == {("refunds",)}


MANY = [Case(f"c{i:03}", "x", slices=("rare" if i < 2 else "a" if i < 50 else "b",)) for i in range(200)]


def test_a_sample_depends_on_the_seed_and_not_on_the_order():
    chosen = {case.id for case in sample(MANY, 20, seed=1)}
    assert len(chosen) == 20
    assert chosen == {case.id for case in sample(MANY[::-1], 20, seed=1)}
    assert chosen != {case.id for case in sample(MANY, 20, seed=2)}
    assert chosen < {case.id for case in sample(MANY, 30, seed=1)}


def test_every_case_is_as_likely_to_be_sampled():
    counts = Counter(case.id for seed in range(400) for case in sample(MANY[:10], 5, seed))
    # 200 each is expected, with a standard deviation of 10.
    assert len(counts) == 10 and all(160 < count < 240 for count in counts.values())


def test_a_stratified_sample_keeps_the_shares_and_every_slice():
    cases = load({"items": MANY, "sample": 21, "stratify": True}, seed=3)
    assert Counter(case.slices[0] for case in cases) == {"rare": 1, "a": 5, "b": 15}


def test_the_schema_offers_the_short_forms():
    assert '"string"' in json.dumps(CasesConfig.model_json_schema()["anyOf"][0])
