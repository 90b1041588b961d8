import json

import pytest
from pydantic import ValidationError
from support.metrics import configured, passes, scored

from jurat.errors import InputError
from jurat.records import Reply, ToolCall


@pytest.mark.parametrize(
    ("output", "ok"),
    [('{"a": 1}', 1), ("null", 1), ("", 0), ("NaN", 0), ('{"a": 1,}', 0), ("{} ok", 0), ("[" * 5000, 0)],
    ids=lambda value: str(value)[:12],
)
def test_valid_json(output, ok):
    assert passes("valid_json", output) == ok


def test_a_code_fence_is_accepted_only_on_request():
    fenced = '```json\n{"a": "```"}\n```\n'
    assert "code_fence: true" in scored("valid_json", fenced).reason
    assert passes({"type": "valid_json", "code_fence": True}, fenced)


@pytest.mark.parametrize("output", ["42", "null", '["answer"]', '"answer"', "answer", '{"answer": null}'])
def test_json_that_is_not_an_object_with_the_field_fails(output):
    assert not passes({"type": "required_fields", "fields": "answer"}, output)
    assert not passes({"type": "not_empty", "field": "answer"}, output)


def test_required_fields_names_each_one_that_is_absent():
    check = {"type": "required_fields", "fields": ["a", "b.c", "d"], "allow_null": True}
    assert scored(check, '{"a": null, "b": "c"}').reason == "The JSON lacks 'b.c', 'd'."


@pytest.mark.parametrize("path", ["订单.items[1].n", "订单.items.1.n", "$.订单.items[-1].n", '["a.b"]'])
def test_ways_to_write_a_field(path):
    output = '{"订单": {"items": [{"n": 1}, {"n": 2}]}, "a.b": 2}'
    assert passes({"type": "equals", "field": path, "value": 2}, output)


def test_a_star_takes_a_field_from_every_item():
    assert passes({"type": "equals", "field": "a[*].n", "value": [1, 2]}, '{"a": [{"n": 1}, {"n": 2}]}')


def test_a_flat_key_with_a_dot_is_not_the_nested_field():
    assert not passes({"type": "required_fields", "fields": "user.name"}, '{"user.name": "Ala"}')
    assert passes({"type": "equals", "field": "a.b", "value": 2}, '{"a.b": 1, "a": {"b": 2}}')


def test_the_root_is_not_a_key_named_dollar():
    assert not passes({"type": "required_fields", "fields": "$.id"}, '{"$": {"id": 1}}')


@pytest.mark.parametrize("path", ["", "a..b", "a[", "a[?]"])
def test_a_faulty_field_is_refused(path):
    with pytest.raises(ValidationError, match="names and positions"):
        configured({"type": "not_empty", "field": path})


SCHEMA = {
    "type": "object",
    "required": ["items"],
    "properties": {"items": {"items": {"$ref": "#/$defs/code"}}},
    "patternProperties": {"^x_": {"type": "integer"}},
    "additionalProperties": False,
    "$defs": {"code": {"type": "string", "pattern": r"^\p{Lu}"}},
}


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        ('{"items": ["Ż"], "x_a": 1}', ""),
        ('{"items": ["Ż", "ż"]}', r"At $.items[1]: 'ż' does not match ^\p{Lu}."),
        ('{"items": [], "x_a": "1"}', "At $.x_a: '1' is not of type 'integer'."),
        ('{"items": [], "y": 1}', "At $: Additional properties are not allowed ('y' was unexpected)."),
        ("null", "At $: null is not of type 'object'."),
    ],
)
def test_json_schema_says_where_the_fault_is(output, reason):
    score = scored({"type": "json_schema", "schema": SCHEMA}, output)
    assert (score.value, score.reason) == (float(not reason), reason)


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"properties": {"a": {"$ref": "http://127.0.0.1:1/a.json"}}}, "fetches no schema"),
        ({"$ref": "#/elsewhere", "elsewhere": {"$ref": "other.json"}}, "fetches no schema"),
        ({"$ref": "#/$defs/absent"}, "not in it"),
        ({"type": "text"}, "schema is faulty"),
        ({"pattern": "("}, "not a regular expression"),
        ({"patternProperties": {"a": {}}, "unevaluatedProperties": False}, "use additionalProperties"),
        (None, "either schema or schema_file"),
    ],
)
def test_a_schema_that_cannot_be_used_is_refused_on_loading(schema, cause):
    with pytest.raises(ValidationError, match=cause):
        configured({"type": "json_schema", "schema": schema})


def test_the_signature_holds_a_schema_and_not_its_path(tmp_path):
    (tmp_path / "s.json").write_text('{"type": "object"}', encoding="utf-8-sig")
    entries = [{"schema_file": "s.json"}, {"schema": {"type": "object"}}, {"schema": {"type": "array"}}]
    a, b, c = (configured({"type": "json_schema", **e}, tmp_path).build("m").info.signature for e in entries)
    assert a == b != c


def calling(*calls):
    return Reply("", tool_calls=tuple(ToolCall(*call) for call in calls))


REFUND = {"type": "tool_call", "name": "refund", "arguments": {"order": "{{ order }}", "amount": 5}}


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (calling(("find", ""), ("refund", '{"amount": 5.0, "order": "A1", "note": ""}')), ""),
        (calling(), "Expected a call of 'refund', but it called no tool."),
        (calling(("refund", '{"order": "A1", "amount": 25}')), "but 'amount' is 25 and not 5."),
        (calling(("refund", '{"amount": 5}')), "but without the argument 'order'."),
        (calling(("refund", '{"order": "A')), "not a JSON object"),
    ],
)
def test_tool_call(reply, reason):
    score = scored(REFUND, reply, order="A1")
    assert score.value == (not reason)
    assert reason in score.reason


def test_extra_calls_and_arguments_can_be_forbidden():
    right = ("refund", '{"amount": 5, "note": ""}')
    assert passes(REFUND, calling(right, right))
    assert not passes(REFUND | {"extra_calls": False}, calling(right, right))
    assert not passes(REFUND | {"extra_arguments": False}, calling(right))


def test_a_tool_call_can_be_expected_by_the_case_and_made_in_a_field():
    check = {"type": "tool_call", "name": "{{ tool }}", "arguments": "{{ args }}", "field": "calls"}
    output = '{"calls": [{"function": {"name": "find", "arguments": "{\\"q\\": \\"茶\\"}"}}]}'
    assert passes(check, output, tool="find", args='{"q": "茶"}')
    assert not passes(check, output, tool="find", args={"q": "水"})
    assert scored(check, output) is None
    with pytest.raises(InputError, match="not a JSON object"):
        scored(check, output, tool="find", args="q=1")


@pytest.mark.parametrize(
    ("number", "step", "ok"),
    [
        *[(price, 0.01, True) for price in ("19.99", "0.07", "-4.35", "1234567.89", "20", "0", "1e308")],
        ("0.3", 0.1, True),
        ("7e-7", 1e-7, True),
        ("1.15", 0.05, True),
        ('"19.995"', 0.01, True),
        ("19.995", 0.01, False),
        ("0.30000000000000004", 0.1, False),
        ("1e17", 0.3, False),
        ("18446744073709551617", 2, False),
    ],
)
def test_multiples_are_those_of_the_decimals_as_written(number, step, ok):
    step_at = {"$ref": "#/$defs/step"}
    schema = {"items": {"anyOf": [step_at]}, "$defs": {"step": {"multipleOf": step}}}
    assert passes({"type": "json_schema", "schema": schema}, f"[{number}]") == ok
    draft_4 = {"$schema": "http://json-schema.org/draft-04/schema#", "multipleOf": step}
    assert passes({"type": "json_schema", "schema": draft_4}, number) == ok


def test_a_step_that_is_not_finite_is_refused():
    with pytest.raises(ValueError, match="finite"):
        scored({"type": "json_schema", "schema": {"multipleOf": float("inf")}}, "1")


@pytest.mark.parametrize(("last", "ok"), [(1, True), (2, False)])
def test_a_long_integer_keeps_every_digit(last, ok):
    wanted, output = 10**21 + 1, f'{{"id": {10**21 + last}}}'
    assert passes({"type": "json_schema", "field": "id", "schema": {"const": wanted}}, output) == ok
    assert passes({"type": "equals", "field": "id"}, output, references=str(wanted)) == ok
    assert passes({"type": "numeric_match", "field": "id"}, output, references=str(wanted)) == ok
    call = {"type": "tool_call", "field": "$", "name": "find", "arguments": "{{ sent }}"}
    assert passes(call, json.dumps({"name": "find", "arguments": output}), sent=f'{{"id": {wanted}}}') == ok
