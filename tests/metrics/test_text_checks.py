import datetime
import unicodedata

import pytest
from pydantic import ValidationError
from support.metrics import configured, passes, scored

from jurat.errors import InputError
from jurat.metrics.checks import patterns
from jurat.records import Reply, ToolCall


def decomposed(text):
    return unicodedata.normalize("NFD", text)


@pytest.mark.parametrize(("output", "ok"), [("a", 1), ("0", 1), ("", 0), (" \n\u3000", 0), ("\u200b", 0)])
def test_not_empty(output, ok):
    assert passes("not_empty", output) == ok


def test_a_tool_call_is_not_an_empty_output():
    assert passes("not_empty", Reply("", tool_calls=(ToolCall("search", "{}"),)))


@pytest.mark.parametrize(("value", "ok"), [("0", 1), ("false", 1), ("null", 0), ("[]", 0), ('" "', 0)])
def test_not_empty_on_a_field(value, ok):
    assert passes({"type": "not_empty", "field": "a"}, f'{{"a": {value}}}') == ok


@pytest.mark.parametrize(
    ("output", "reference", "ok"),
    [
        (" refund\n", "refund", True),
        ("Refund", "refund", False),
        (decomposed("zażółć 한국어"), "zażółć 한국어", True),
        ("ＡＢＣ１２３", "ABC123", True),
        ("10²", "102", False),
        ("25", "5", False),
        ("{{ reference }}", "{{ reference }}", True),
    ],
)
def test_equals_a_reference(output, reference, ok):
    assert passes("equals", output, references=["other", reference]) == ok


@pytest.mark.parametrize(
    ("found", "value", "ok"),
    [
        ("5.0", 5, True),
        ("5", "5", True),
        ('"5"', 5, False),
        ("true", 1, False),
        ("true", "TRUE", True),
        ('"007"', "007", True),
        ("7", "007", False),
        ('"2026-03-01"', datetime.date(2026, 3, 1), True),
        ('{"b": [1], "a": null}', {"a": None, "b": [1]}, True),
        ("[1, 2]", [1], False),
        ("null", None, True),
        ("0", None, False),
    ],
)
def test_equals_on_json_values(found, value, ok):
    assert passes({"type": "equals", "field": "x", "value": value}, f'{{"x": {found}}}') == ok


def test_plain_text_can_equal_a_number_or_a_bool():
    assert passes({"type": "equals", "value": 5}, "5\n")
    assert passes({"type": "equals", "value": True}, "True")


def test_a_template_takes_the_value_from_the_case():
    check = {"type": "equals", "value": "Order {{ order }}", "ignore_case": True}
    assert passes(check, "order Ż-1", order="ż-1")
    assert scored(check, "order 2", order="1").reason == "Expected 'Order 1', got 'order 2'."


@pytest.mark.parametrize("kind", ["equals", "contains", "numeric_match"])
@pytest.mark.parametrize("columns", [{}, {"want": ""}, {"want": None}])
def test_a_check_with_nothing_to_compare_against_does_not_apply(kind, columns):
    assert scored(kind, "5") is None
    assert scored({"type": kind, "value": "{{ want }}"}, "5", **columns) is None
    assert scored({"type": kind, "value": "no. {{ want }}"}, "5", **columns) is None


def test_a_template_reaches_into_a_reference_that_is_json():
    check, reference = (
        {"type": "equals", "field": "tags", "value": "{{ reference.tags }}"},
        '{"n": 1, "tags": ["a"]}',
    )
    assert passes(check, '{"tags": ["a"]}', references=reference)
    assert not passes(check, '{"tags": ["b"]}', references=reference)
    assert scored(check, '{"tags": ["a"]}', references="{}") is None
    assert passes({"type": "equals", "field": "$"}, '{"tags":["a"],"n":1.0}', references=reference)


@pytest.mark.parametrize(
    "value", ["order {{ meta.id }}", "order {{ meta.id | upper }}", "{{ 'order ' ~ meta.id }}"]
)
def test_a_null_inside_a_column_leaves_no_hole_in_the_expected_text(value):
    assert scored({"type": "contains", "value": value}, "order 7", meta={"id": None}) is None
    assert passes({"type": "contains", "value": value}, "order 7", meta={"id": 7})


def test_zero_is_something_to_compare_against():
    assert not passes({"type": "equals", "value": "{{ want }}"}, "5", want=0)


@pytest.mark.parametrize("allowed", [["a", "b"], '["a", "b"]'])
def test_one_of_reads_a_column_that_is_a_list(allowed):
    check = {"type": "one_of", "values": "{{ allowed }}"}
    assert passes(check, "b", allowed=allowed)
    assert scored(check, "c", allowed=allowed).reason == "Expected one of 'a', 'b', got 'c'."


@pytest.mark.parametrize(
    ("output", "value", "ok"),
    [
        ("It is 25.", "5", False),
        ("It is -5.", "5", False),
        ("It is −5.", "5", False),
        ("It is –5.", "5", False),
        ("It is -$5.", "5", False),
        ("It is -$5.", "$5", False),
        ("$3-$5", "$5", True),
        ("3일–5일", "5", True),
        ("- $5", "$5", True),
        ("It is 5.05 or 0.5 or 5,000 or 5,5.", "5", False),
        ("It is (42).", "42", True),
        ("It costs 5.00", "5", True),
        ("25, then 5", "5", True),
        ("3-5 days", "5 days", True),
        ("需要５天", "5天", True),
        ("需要15天", "5天", False),
        (decomposed("환불 가능"), "환불", True),
    ],
)
def test_contains_never_matches_part_of_a_number(output, value, ok):
    assert passes({"type": "contains", "value": value}, output) == ok
    assert passes({"type": "not_contains", "value": value}, output) != ok


def test_contains_needs_all_values_but_any_reference():
    assert scored({"type": "contains", "value": ["a", "z"]}, "abc").reason == "Does not contain 'z'."
    assert passes({"type": "contains", "value": ["a", "z"], "match": "any"}, "abc")
    assert passes("contains", "abc", references=["a", "z"])


def test_contains_on_a_list_looks_at_whole_items():
    check = {"type": "contains", "field": "tags", "value": "refund"}
    assert passes(check, '{"tags": ["refund"]}')
    assert not passes(check, '{"tags": ["no_refund"]}')


def test_max_chars_counts_what_a_reader_sees():
    assert passes({"type": "max_chars", "limit": 3}, decomposed("한국어"))
    assert scored({"type": "max_chars", "limit": 2}, "한국어").reason == "3 characters, over the limit of 2."


@pytest.mark.parametrize(
    ("check", "good", "bad"),
    [
        ({"type": "max_tokens", "limit": 9}, {"output_tokens": 9}, {"output_tokens": 10}),
        ({"type": "max_latency_ms", "limit": 9}, {"latency_ms": 0.0}, {"latency_ms": 9.5}),
        ({"type": "not_truncated"}, {"finish_reason": "stop"}, {"finish_reason": "length"}),
    ],
)
def test_a_figure_that_was_not_reported_is_missing(check, good, bad):
    assert passes(check, Reply("a", **good))
    assert not passes(check, Reply("a", **bad))
    score = scored(check, "a")
    assert (score.value, score.missing) == (None, "not reported")


def test_a_figure_can_come_from_a_field():
    check = {"type": "max_tokens", "limit": 9, "field": "usage.tokens"}
    assert not passes(check, '{"usage": {"tokens": 10}}')
    assert scored(check, "{}").value is None


def test_regex():
    assert passes({"type": "regex", "pattern": r"^\p{Han}{2}$"}, "绿茶")
    assert passes({"type": "regex", "pattern": "ŻÓŁĆ", "ignore_case": True}, decomposed("żółć"))
    assert not passes({"type": "regex", "pattern": ["a", "b"]}, "a")


def test_a_column_inside_a_pattern_is_literal_text():
    check = {"type": "regex", "pattern": "^costs {{ price }}$"}
    assert passes(check, "costs $1.5 (net)", price="$1.5 (net)")
    assert not passes(check, "costs 105", price="1.5")


def test_a_faulty_pattern_in_a_case_names_the_case():
    assert passes({"type": "regex", "pattern": "{{ shape }}"}, "aaa", shape="a+")
    with pytest.raises(InputError, match=r"case 'c1'.*not a regular expression"):
        scored({"type": "regex", "pattern": "{{ shape }}"}, "a", shape="(")


def test_a_forbidden_pattern_sees_full_width_digits_and_keeps_the_secret_out_of_its_reason():
    check = {"type": "forbidden_pattern", "pattern": "1[0-9]{10}"}
    assert not passes(check, "电话１３８００１３８０００")
    assert "13800138000" not in scored(check, "call 13800138000").reason
    assert passes(check, "no number")


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("(", "not a regular"), ("\bword", "single quotes"), ("((a{999}){999}){999}", "counted repeats")],
)
def test_a_faulty_pattern_is_refused_on_loading(pattern, cause):
    with pytest.raises(ValidationError, match=cause):
        configured({"type": "regex", "pattern": pattern})


SLOW, TRAP = "^(a|aa)+$", "a" * 80 + "!"


@pytest.mark.parametrize(
    ("check", "output"),
    [
        ({"type": "regex", "pattern": SLOW}, TRAP),
        ({"type": "forbidden_pattern", "pattern": SLOW}, TRAP),
        ({"type": "citations_in_context", "pattern": SLOW}, TRAP),
        ({"type": "json_schema", "schema": {"pattern": SLOW}}, f'"{TRAP}"'),
        ({"type": "json_schema", "schema": {"patternProperties": {SLOW: {}}}}, f'{{"{TRAP}": 1}}'),
        (
            {
                "type": "json_schema",
                "schema": {"additionalProperties": False, "patternProperties": {SLOW: {}}},
            },
            f'{{"{TRAP}": 1}}',
        ),
        (
            {
                "type": "json_schema",
                "schema": {
                    "$schema": "http://json-schema.org/draft-07/schema#",
                    "pattern": SLOW,
                    "items": {"$ref": "#"},
                },
            },
            f'["{TRAP}"]',
        ),
    ],
)
def test_a_pattern_that_backtracks_for_ever_gives_a_missing_score(check, output, monkeypatch):
    monkeypatch.setattr(patterns, "TIMEOUT", 0.02)
    score = scored(check, output, context="some")
    assert (score.value, score.missing) == (None, "slow pattern")
