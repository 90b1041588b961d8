"""Assertions as metrics, and the verdicts of the projects that they are in."""

import csv
import json
from pathlib import Path

import pytest
from support.endpoint import Endpoint
from support.promptfoo import Translated


def scores(jurat, found):
    """For each case, its score on each metric that applies."""
    assert jurat("run").code in (0, 4)
    assert jurat("export", "out.jsonl").code == 0
    rows = {row["id"]: row for row in map(json.loads, Path("out.jsonl").read_text().splitlines())}
    return [
        {
            name: rows[case["id"]][name]
            for name in found.config["metrics"]
            if rows[case["id"]][name] != "not applicable"
        }
        for case in found.cases
    ]


def test_each_case_is_scored_by_its_own_assertions_and_no_others(jurat):
    found = Translated(
        jurat,
        """
prompts: ['{{q}}']
providers: [echo]
assertionTemplates:
  polite: {type: icontains, value: PLEASE, metric: Good tone}
defaultTest:
  assert:
    - {type: not-contains, value: '{{ banned }}'}
  vars: {banned: x}
tests:
  - vars: {q: 25 please}
    assert:
      - {type: contains, value: 5}
      - {type: contains, value: '25  '}
      - $ref: '#/assertionTemplates/polite'
  - vars: {q: '{"a": 1.0}', banned: a}
    assert:
      - type: assert-set
        assert:
          - {type: equals, value: {a: 1}}
          - {type: is-json, value: file://schema.json}
      - {type: starts-with, value: '[', weight: 0}
  - vars: {q: x}
    options: {disableDefaultAsserts: true}
    assert: file://more.yaml
""",
        **{
            "schema.json": {
                "properties": {"a": {"$ref": "#/$defs/text"}},
                "$defs": {"text": {"type": "string"}},
            },
            "more.yaml": (
                "- {type: levenshtein, value: xyz, threshold: 2}\n- {type: not-contains, value: ' '}"
            ),
        },
    )
    assert scores(jurat, found) == [
        {"not_contains": 1, "contains": 1, "contains_2": 0, "Good_tone": 1},
        {"not_contains": 0, "equals": 1, "is_json": 0, "starts_with": 0},
        {"not_contains": 1, "levenshtein": 1},
    ]
    assert set(found.config["metrics"]) - set(found.config["gate"]["metrics"]) == {"starts_with"}
    assert found.is_whole


def test_the_special_columns_of_a_csv_file(jurat):
    with Path("tests.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows(
            [
                [
                    "q",
                    "expected",
                    "__expected1",
                    "__expected2",
                    "__description",
                    "__metadata:tags[]",
                    "__metric",
                ],
                ["Note: 007", "a var", "Note: 007", "", "plain", "a, b\\,c", ""],
                ["a, b", "", 'contains-all: "a, b",b', "not-icontains: A", "", "", ""],
                ["abc", "", "levenshtein(1):abd", "fn:output.length > 1", "", "", "Close"],
                ["{}", "", "is-json", "regex: ^\\{", "", "", ""],
            ]
        )
    found = Translated(jurat, {"tests": "file://tests.csv"})
    assert scores(jurat, found) == [
        {"equals": 1},
        {"contains_all": 1, "not_icontains": 0},
        {"Close": 1},
        {"is_json": 1, "regex": 1},
    ]
    first = found.cases[0]
    assert (first["id"], first["expected"], first["metadata"]) == ("plain", "a var", {"tags": ["a", "b,c"]})
    assert found.says("tests.csv:4 (1 case): The assertion `javascript`")


CONTAINS = {"type": "contains", "value": "a"}


@pytest.mark.parametrize(
    ("test", "said"),
    [
        ({"assert": [{"type": "javascript", "value": "true"}]}, "`javascript`. Jurat runs no such code"),
        ({"assert": [{"type": "not-similar", "value": "a"}]}, "`not-similar`. Its threshold"),
        ({"assert": [{"type": "brand-new"}]}, "`brand-new`. Jurat has no such check"),
        (
            {"assert": [CONTAINS | {"transform": "output.a"}]},
            "`contains`. It checks the result of a `transform`",
        ),
        ({"assert": [CONTAINS], "options": {"transform": "output.a"}}, "`contains`. It checks the result of"),
        ({"assert": [CONTAINS, CONTAINS], "threshold": 0.5}, "`contains`. Its test has a `threshold`"),
        (
            {"assert": [{"type": "assert-set", "assert": [CONTAINS] * 2}], "threshold": 0.5},
            "`contains`. Its test has a `threshold`",
        ),
        ({"assert": [CONTAINS], "threshold": 0}, "`contains`. Its test has a `threshold`"),
        (
            {"assert": [{"type": "assert-set", "threshold": 0.5, "assert": [CONTAINS] * 2}]},
            "`contains`. Its set has a `threshold`",
        ),
        ({"assert": [CONTAINS | {"normalizeUnicode": True}]}, "`contains`. Jurat cannot follow its"),
        ({"assert": [CONTAINS | {"value": "file://make.py"}]}, "`contains`. A script makes its value"),
        ({"assert": [CONTAINS | {"value": "{{ absent }}"}]}, "`contains`. It cannot be checked"),
        ({"assert": [{"type": "regex", "value": "(?i)a"}]}, "`regex`. It cannot be checked"),
        ({"assert": [{"type": "latency"}]}, "`latency`. It cannot be checked: it has no `threshold`"),
        (
            {"assert": [{"type": "llm-rubric", "value": "a", "provider": "bedrock:b"}]},
            "`llm-rubric`. Its grader",
        ),
        (
            {"assert": [{"type": "llm-rubric", "value": "a"}], "options": {"rubricPrompt": "b"}},
            "`llm-rubric`. It has its own way of grading",
        ),
    ],
)
def test_an_assertion_that_would_change_its_meaning_is_listed(jurat, test, said):
    found = Translated(jurat, {"tests": [{"vars": {"q": ["a", "b"]}, **test}]})
    assert found.says(f"promptfooconfig.yaml:1 (2 cases): The assertion {said}")
    assert found.config["metrics"] == {"said_something": {"type": "not_empty"}}
    assert found.says("No assertion gates")


def test_a_rubric_is_judged_for_the_cases_that_have_one(jurat):
    asked = []

    def judge(call):
        asked.append(call.prompt)
        return json.dumps(
            {"reason": "As shown.", "verdict": "FAIL" if "Names Oslo" in call.prompt else "PASS"}
        )

    tests = [
        {"vars": {"q": "a", "city": "Oslo"}, "assert": [{"type": "llm-rubric", "value": "Names {{city}}"}]},
        {"vars": {"q": "b"}, "assert": [{"type": "llm-rubric", "value": "correctness"}]},
        {"vars": {"q": "c"}},
    ]
    with Endpoint(judge) as endpoint:
        grader = {"id": "openai:judge", "config": {"apiBaseUrl": endpoint.url}}
        found = Translated(jurat, {"tests": tests, "defaultTest": {"options": {"provider": grader}}})
        assert scores(jurat, found) == [{"llm_rubric": 0}, {"llm_rubric": 1}, {}]
    assert len(asked) == 2
    assert found.is_whole


def suite(cases, rare):
    """Every case must say `ok`, and the first few must say `yes` too."""
    own = [{"type": "contains", "value": "yes"}]
    return {
        "defaultTest": {"assert": [{"type": "contains", "value": "ok"}]},
        "tests": [{"vars": {"q": str(i)}, "assert": own if i < rare else []} for i in range(cases)],
    }


def verdict(jurat):
    return json.loads(jurat("run", "--json").out)["verdict"]


@pytest.mark.parametrize(
    ("cases", "rare", "broken", "expected"),
    [
        (200, 10, 0, "pass"),
        (200, 10, 10, "block"),
        (80, 10, 1, "block"),
        (3, 1, 0, "pass"),
        (3, 1, 1, "block"),
    ],
)
def test_an_assertion_on_a_few_cases_decides_the_verdict(jurat, cases, rare, broken, expected):
    def bot(call):
        """Both models have always failed case 9."""
        number = int(call.prompt)
        return "ok" if number == 9 or (call.model == "new" and number < broken) else "ok yes"

    with Endpoint(bot) as endpoint:
        providers = [
            {"id": f"openai:{name}", "config": {"apiBaseUrl": endpoint.url}} for name in ("old", "new")
        ]
        Translated(jurat, suite(cases, rare) | {"providers": providers})
        assert verdict(jurat) == expected


def test_one_system_is_held_to_the_baseline_that_was_accepted(jurat):
    with Endpoint(lambda call: "ok" if call.prompt.startswith("Briefly") else "ok yes") as endpoint:
        provider = {"id": "openai:bot", "config": {"apiBaseUrl": endpoint.url}}
        found = Translated(jurat, suite(200, 10) | {"providers": [provider]})
        assert "`jurat accept` then writes baseline.jsonl" in found.screen
        assert (verdict(jurat), jurat("accept").code, verdict(jurat)) == ("invalid", 0, "pass")
        Path("jurat.yaml").write_text(found.text.replace('"{{q}}"', '"Briefly: {{q}}"'))
        assert verdict(jurat) == "block"
