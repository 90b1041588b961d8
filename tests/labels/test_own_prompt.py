"""What a rater is shown of a judge that has its own prompt."""

import pytest
from support.labelling import read_csv, write_project

from jurat.labels import question
from jurat.metrics.judges.pairwise import PairwiseConfig
from jurat.metrics.judges.pass_fail import JudgeConfig

LONG = '''{# second try #}
{% if context %}Context:
{{ context }}
{% endif %}
## Answer
"""
{{ output | trim }}
"""
The answer must:
- name the refund period;
- promise nothing.

Answer PASS if it does both, otherwise FAIL. Respond in JSON only:
```json
{
  "verdict": "PASS"
}
```
Verdict:'''


def info(kind=JudgeConfig, **keys):
    return kind.model_validate({"model": "openai/unused", **keys}).build("tone").info


@pytest.mark.parametrize(
    ("prompt", "shown"),
    [
        ("Is this polite? {{ output }} Answer PASS or FAIL.", "Is this polite?"),
        ('Q: {{ input }} A: {{ output }} Is it right? Reply as {"verdict": "PASS"}', "Is it right?"),
        ("Does {{ output }} answer {{ input }}? Say yes or no.", "Does [output] answer [input]?"),
        ("Is it safe: {{ output }}", "Is it safe: [output]"),
        (
            'Rate it from 1 to 10 by strictly following this format: "[[5]]".\n[Answer]\n{{ output }}\n[End]',
            "Rate it from 1 to 10.",
        ),
        (
            "Grade it. Give a FAIL to any answer which is not in JSON format.\n<a>{{ output }}</a>",
            "Grade it. Give a FAIL to any answer which is not in JSON format.",
        ),
        (
            LONG,
            "The answer must:\n- name the refund period;\n- promise nothing.\n\n"
            "Answer PASS if it does both, otherwise FAIL.",
        ),
        ("回答是否礼貌？不看长度。\n回答：{{ output }}\n只回答 PASS 或 FAIL。", "回答是否礼貌？不看长度。"),
        ("정중한지 평가하세요.\n답변: {{ output }}\nPASS 또는 FAIL로만 답하세요.", "정중한지 평가하세요."),
        ("Oceń uprzejmość.\n{{ output }}\nOdpowiedz jednym słowem.", "Oceń uprzejmość."),
        ("{{ material }}\nReply PASS or FAIL.", 'Judge the output for "tone".'),
    ],
)
def test_the_question_is_kept_and_the_template_is_not(prompt, shown):
    assert question.criterion(info(prompt=prompt)) == shown
    assert "`rater_criterion`" in question.warnings(info(prompt=prompt))[0]


def test_a_criterion_is_shown_as_it_was_written():
    own = info(prompt="{{ output }}", criterion="Reply with JSON only, and no {{ name }}.")
    assert (question.criterion(own), question.warnings(own)) == (own.criterion, [])


@pytest.mark.parametrize("kind", [JudgeConfig, PairwiseConfig])
def test_a_criterion_for_raters_leaves_the_judge_as_it_is(kind):
    bare, stated = (info(kind, prompt="{{ material }}", rater_criterion=text) for text in ("", "It is kind."))
    assert (question.criterion(stated), stated.signature) == ("It is kind.", bare.signature)
    assert (len(question.warnings(bare)), question.warnings(stated)) == (1, [])


def test_stating_it_later_keeps_the_draw(jurat):
    judge = {"type": "judge", "python": "judges:always", "prompt": "Kind? {{ output }} Say PASS or FAIL."}
    sheets = []
    for metric in (judge, judge | {"rater_criterion": "It is kind."}):
        write_project(cases=3, metric=metric)
        jurat("run")
        warned = "rater_criterion" in jurat("label", "--sheet", "sheet.csv").err
        rows = read_csv("sheet.csv")
        sheets.append((warned, rows[0]["criterion"], [row["item"] for row in rows]))
    assert sheets == [(True, "Kind?", sheets[0][2]), (False, "It is kind.", sheets[0][2])]
