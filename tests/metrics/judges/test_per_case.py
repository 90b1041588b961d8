"""A criterion or a rubric that is filled from each case."""

import pickle

import pytest
from pydantic import ValidationError
from support.judges import Script, scores_of, verdict

from jurat.errors import InputError
from jurat.metrics.judges.pairwise import PairwiseConfig
from jurat.metrics.judges.pass_fail import JudgeConfig
from jurat.metrics.judges.rubric import RubricConfig
from jurat.records import Case

LEAVE = Case("a", "How long is leave?", columns={"rubric": "Says 四个月, for $5 or {{ less }}"})
BARE = Case("b", "Hello")


def judge(criterion, kind=JudgeConfig, cases=(LEAVE, BARE), **keys):
    return kind(model="openai/judge", criterion=criterion, **keys).for_cases(cases)


def prompts(config, case=LEAVE, **more):
    ask = Script(verdict("PASS", winner="A", scores={"facts": 1, "tone": 1}))
    scores_of(config, ask, case=case, **more)
    return ask.prompts


@pytest.mark.parametrize(
    ("kind", "keys", "opponent"),
    [
        (JudgeConfig, {}, None),
        (JudgeConfig, {"scoring": "probabilities"}, None),
        (JudgeConfig, {"prompt": "Criterion: {{ criterion }}\n{{ output }}"}, None),
        (JudgeConfig, {"rounds": 2}, None),
        (JudgeConfig, {"apply_to": "whole"}, None),
        (PairwiseConfig, {}, "No."),
    ],
)
def test_every_judge_reads_the_cases_own_criterion(kind, keys, opponent):
    asked = prompts(judge("{{ rubric }}", kind, **keys), opponent=opponent)
    assert asked and all("Criterion: Says 四个月, for $5 or {{ less }}\n" in prompt for prompt in asked)


@pytest.mark.parametrize("apart", [False, True])
def test_a_rubrics_texts_are_filled(apart):
    levels = {"range": [0, 1], "anchors": {0: "It does not.", 1: "It does."}}
    rubric = {"dimensions": {"facts": {"description": "{{ rubric }}", **levels}, "tone": levels}}
    config = RubricConfig(model="openai/judge", rubric=rubric, call_per_dimension=apart).for_cases([LEAVE])
    assert 'Dimension "facts", from 0 to 1. Says 四个月' in prompts(config)[0]
    assert prompts(config, BARE) == []


def test_a_null_inside_a_column_skips_the_case_unless_the_criterion_tests_for_it():
    null, given = (Case("c", "Hello", columns={"meta": {"fact": fact}}) for fact in (None, "hi"))
    assert prompts(judge("It says {{ meta.fact }}.", cases=(null, given)), null) == []
    assert "It says hi." in prompts(judge("It says {{ meta.fact or 'hi' }}.", cases=(null, given)), null)[0]


def test_a_tag_in_place_of_a_rubrics_file_points_to_the_criterion():
    with pytest.raises(ValidationError, match="type: judge, criterion"):
        RubricConfig(model="openai/judge", rubric="{{ rubric }}")


@pytest.mark.parametrize("columns", [{}, {"rubric": None}, {"rubric": " "}, {"rubric": []}])
@pytest.mark.parametrize("criterion", ["{{ rubric }}", "It meets this: {{ rubric }}"])
def test_a_case_without_a_criterion_is_skipped(criterion, columns):
    assert prompts(judge(criterion), Case("c", "Hi", columns=columns)) == []


def test_a_value_that_is_tested_for_may_be_absent():
    config = judge('{{ rubric or "It is kind." }}{% if note %} {{ note }}{% endif %}')
    assert "Criterion: It is kind.\n" in prompts(config, BARE)[0]


@pytest.mark.parametrize(
    ("criterion", "cause"),
    [
        ("It leaves no {{name}} unfilled.", "'name'"),
        ("It meets {{ rubrik }}.", "Did you mean 'rubric'"),
        ("It leaks no {{context}} or {{question}}.", "'question'"),
        ("It has no stray {{ in it.", "name of a column"),
        ("It keeps {{1}} and {{2}}.", "name of a column"),
        ("{{ output }} is polite.", '"the output"'),
    ],
)
def test_braces_that_name_nothing_are_sent_as_written_with_a_warning(criterion, cause):
    config = pickle.loads(pickle.dumps(judge(criterion)))
    escaped = judge("{% raw %}" + criterion + "{% endraw %}")
    assert f"Criterion: {criterion}\n" in prompts(config)[0]
    assert cause in config.build("m").warnings[0]
    assert (prompts(escaped), escaped.build("m").warnings) == (prompts(config), ())
    assert escaped.describe("m").signature == config.describe("m").signature


@pytest.mark.parametrize("criterion", ["{{ rubrik }}", "{{ grading notes }}", "{{ rubric }"])
def test_a_lone_tag_that_cannot_be_filled_is_refused(criterion):
    with pytest.raises(InputError, match="cannot be filled from the case"):
        judge(criterion)


def test_scores_by_the_unfilled_text_are_not_compared_with_those_by_the_filled_one():
    filled, as_written = (judge("It meets {{ rubric }}.", cases=[case]) for case in (LEAVE, BARE))
    assert filled.describe("m").signature != as_written.describe("m").signature
