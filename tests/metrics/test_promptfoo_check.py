"""`type: promptfoo` is as literal as promptfoo is."""

import pytest
from support.metrics import passes, scored

from jurat.metrics.checks.js_regex import code_units, js_pattern
from jurat.records import Reply, ToolCall


def entry(assertion):
    return {"type": "promptfoo", "assert": assertion, "value": "{{ own }}"}


@pytest.mark.parametrize(
    ("assertion", "value", "good", "bad"),
    [
        ("equals", "Paris", "Paris", "Paris\n"),
        ("equals", 4.0, "4", "4.0"),
        ("equals", {"a": [1, True]}, ' {"a": [1.0, true]}', '{"a": [1, 1]}'),
        ("equals", {"a": "1"}, '{"a": "1"}', '{"a": 1}'),
        ("equals", '{"a": 1}', '{"a": 1}', '{"a":1}'),
        ("contains", 5, "25", "５"),
        ("contains", "\n", "a\nb", "a b"),
        ("contains", '["a"]', 'x ["a"]', "a"),
        ("icontains", "Straße", "STRAßE", "STRASSE"),
        ("contains-any", ["a", 7], "17", "A"),
        ("contains-all", ["a", "b"], "ba", "a"),
        ("icontains-any", ["Ż", "b"], "ż", "z"),
        ("icontains-all", ["a", "B"], "Ab", "A"),
        ("starts-with", "Yes", "Yes.", " Yes."),
        ("regex", r"^\d+$", "12", "12\n"),
        ("is-json", True, "3", "```json\n{}\n```"),
        ("is-json", {"items": [{"type": "string"}]}, '["a", 1]', "[1]"),
        ("contains-json", True, 'So {no} {"a": 1}.', "So [1]."),
        ("contains-json", {"required": ["b"]}, '{"a": 1} {"b": 1}', '{"a": {"b": 1}}'),
        ("word-count", {"min": 2, "max": 3}, " a\u3000b ", "a-b"),
        ("word-count", "1", "a", "a b"),
        ("levenshtein", "a", "a😀😀b", "a😀😀😀"),
        ("latency", 10, Reply("a", latency_ms=10), Reply("a", latency_ms=11)),
        ("cost", 0, Reply("a", cost=0), Reply("a", cost=0.1)),
        ("finish-reason", "STOP", Reply("a", "stop"), Reply("a", "length")),
        ("contains", "refund", Reply("", tool_calls=(ToolCall(name="refund", arguments="{}"),)), "no"),
    ],
)
def test_an_assertion_and_its_negation(assertion, value, good, bad):
    assert [passes(entry(assertion), output, own=value) for output in (good, bad)] == [True, False]
    assert [passes(entry(f"not-{assertion}"), output, own=value) for output in (good, bad)] == [False, True]
    assert scored(entry(assertion), good) is None


def test_what_cannot_be_told_is_missing_under_a_negation_too():
    assert scored(entry("not-cost"), "a", own=1).missing == "not reported"
    assert scored(entry("not-contains-json"), '{"a" ' * 9_999, own=True).missing == "error"


@pytest.mark.parametrize(
    ("pattern", "matched", "missed"),
    [
        (r"^\w+$", "abc", "żab"),
        (r"\d", "3", "３"),
        (r"\bOK\b", "好OK的", "OKAY"),
        (r"a\sb", "a\xa0b", "a\x1cb"),
        (r"^[^\S\n]$", "\u3000", "\n"),
        (r"^a.b$", "a-b", "a\rb"),
        (r"^..$", "😀", "é"),
        (r"^a[^]b$", "a\nb", "ab"),
        (r"(?<q>['x])a\k<q>", "'a'", "'ax"),
        (r"^(a)?\1b$", "b", "ab"),
        (r"^a{,2}$", "a{,2}", "aa"),
        (r"\Aa", "Aa", "a"),
        (r"^[\w-.]+$", "a-b.", "a,"),
        (r"^[[:alpha:]]$", "a]", "b"),
    ],
)
def test_a_pattern_is_read_as_javascript_reads_it(pattern, matched, missed):
    assert [bool(js_pattern(pattern).search(code_units(text))) for text in (matched, missed)] == [True, False]


@pytest.mark.parametrize("pattern", ["(?i)a", "a++", "(?P<a>b)", "[a", "(a", "*a", "a\\"])
def test_a_pattern_that_javascript_refuses_is_refused(pattern):
    with pytest.raises(ValueError, match="regular expression"):
        js_pattern(pattern)
