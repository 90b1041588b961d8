import json
import pickle

import jsonschema
import pytest
from pydantic import ValidationError
from support.judges import Script, prompt_of, scores_of

from jurat.errors import InputError
from jurat.metrics.judges.rubric import RubricConfig
from jurat.metrics.judges.rubric_file import SHIPPED_RUBRICS

RUBRIC = """\
total: [1, 13]
dimensions:
  Accuracy:
    range: 1-3
    anchors:
      1: Wrong.
      2: Partly right.
      3: Right.
  完整性:
    range: [0, 10]
    anchors: {0-4: 缺少要点, 5-10: 要点齐全}
hard_fails:
  invented: It invents a rule.
caps:
  omission: {when: A condition is left out., dimension: 完整性, at_most: 3}
  rude: {when: It is rude., at_most: 5}
notes: Trust only the context.
"""


@pytest.fixture
def config(tmp_path):
    def load(text=RUBRIC, **keys):
        (tmp_path / "rubric.yaml").write_text(text, encoding="utf-8")
        keys = {"rubric": "rubric.yaml", **({} if "panel" in keys else {"model": "openai/judge"}), **keys}
        return RubricConfig.model_validate(keys, context={"root": tmp_path})

    return load


def reply(accuracy=3, completeness=8, **more):
    scores = {
        "Accuracy": {"reason": "a", "score": accuracy},
        "完整性": {"reason": "c", "score": completeness},
    }
    return json.dumps({"scores": scores, "reason": "r", "hard_fails": [], "caps": [], **more})


def values(scores):
    return {score.dimension: score.value for score in scores if not score.rater}


@pytest.mark.parametrize(
    ("more", "total", "completeness", "hard_fail"),
    [
        ({}, 11, 8, 0),
        ({"total": 11}, 11, 8, 0),
        ({"caps": ["omission"]}, 6, 3, 0),
        ({"caps": ["rude"]}, 5, 8, 0),
        ({"hard_fails": ["invented"]}, 1, 8, 1),
    ],
)
def test_the_total_the_caps_and_the_hard_fails_are_applied_in_code(
    config, more, total, completeness, hard_fail
):
    scores = scores_of(config(), Script(reply(**more)))
    assert values(scores) == {"": total, "Accuracy": 3, "完整性": completeness, "hard_fail": hard_fail}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *(
            (reply(accuracy=off), "off scale")
            for off in (7, 0, 2.5, float("nan"), float("inf"), True, "high", [3])
        ),
        (reply(total=12), "off scale"),
        (reply(accuracy=None), "unreadable"),
        (reply(hard_fails=None), "unreadable"),
        (reply(hard_fails=["something else"]), "unreadable"),
        (reply() + reply(accuracy=1), "unreadable"),
        (reply() + reply(hard_fails=["invented"]), "unreadable"),
    ],
)
def test_a_score_off_the_scale_is_asked_for_once_more_then_missing_and_never_clamped(config, text, cause):
    ask = Script(text)
    scores = scores_of(config(), ask)
    assert len(ask.requests) == 2
    assert [(score.value, score.missing) for score in scores] == [(None, cause)] * 4
    assert scores_of(config(), Script(text, reply()))[0].value == 11


def test_the_schema_admits_a_good_reply_and_no_score_off_the_scale(config):
    ask = Script(reply())
    scores_of(config(), ask)
    schema = ask.requests[0].schema
    jsonschema.validate(json.loads(reply(caps=["rude"])), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(json.loads(reply(accuracy=7)), schema)


def test_one_call_per_dimension_shows_each_call_only_its_own_part(config):
    def answer(request):
        held = {"omission", "invented"}
        caps = [name for name in held if f'"{name}" (' in prompt_of(request)]
        return reply(caps=caps)

    ask = Script(answer)
    scores = scores_of(config(call_per_dimension=True), ask)
    assert values(scores) == {"": 6, "Accuracy": 3, "完整性": 3, "hard_fail": 0}
    shown = [[mark in prompt for mark in ("Partly right", "要点齐全", "invents")] for prompt in ask.prompts]
    assert shown == [[True, False, False], [False, True, False], [False, False, True]]


@pytest.mark.parametrize(("hard_fails", "total"), [([], None), (["invented"], 1)])
def test_with_a_dimension_missing_only_a_hard_fail_settles_the_total(config, hard_fails, total):
    scores = scores_of(config(call_per_dimension=True), Script(reply(accuracy=9, hard_fails=hard_fails)))
    assert values(scores) == {"": total, "Accuracy": None, "完整性": 8, "hard_fail": len(hard_fails)}


def test_a_panel_takes_the_median_and_a_lone_hard_fail_splits_it(config):
    replies = {"a/1": reply(1, 0), "b/2": reply(1, 1), "c/3": reply(1, 1, hard_fails=["invented"])}
    panel = [{"python": lambda prompt: "", "version": name} for name in replies]
    scores = scores_of(config(panel=panel), Script(lambda request: replies[request.model.version]))
    assert values(scores) == {"": 1, "Accuracy": 1, "完整性": 1, "hard_fail": 0}
    assert (scores[0].details["spread"], scores[0].details["split"]) == (1, True)


def test_each_dimension_is_a_metric_of_its_own_and_the_signature_follows_the_file(config):
    info = config().build("m").info
    assert (info.kind, info.scale) == ("graded", (1, 13))
    parts = [(part.name, part.scale, part.lower_is_better) for part in info.dimensions]
    assert parts == [("Accuracy", (1, 3), False), ("完整性", (0, 10), False), ("hard_fail", (0, 1), True)]
    assert pickle.loads(pickle.dumps(config("# A comment\n" + RUBRIC))).build("m").info == info
    for old, new in (("Partly", "Half"), ("at_most: 5", "at_most: 6"), ("Trust", "Use"), ("invents", "adds")):
        assert config(RUBRIC.replace(old, new)).build("m").info.signature != info.signature


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "      2: Partly right.\n",
            "",
            r"rubric.yaml:5: dimensions.Accuracy.anchors: there is no anchor for 2",
        ),
        ("Partly right.", "''", r"rubric.yaml:7: "),
        ("3: Right.", "4: Right.", r":5: .*'4' is not a level or a band from 1 to 3"),
        ("5-10", "4-10", r":11: .*two anchors cover 4"),
        ("[1, 13]", "[0, 100]", r":1: total: the dimensions add up to \[1, 13\], not \[0, 100\]"),
        ("1-3", "3-1", r":4: .*from low to high"),
        ("[0, 10]", "[0, 1000000000000]", r":10: .*at most 101 levels"),
        ("dimension: 完整性", "dimension: Acuracy", r":14: .*Did you mean 'Accuracy'"),
        ("at_most: 3", "at_most: 10", r":14: .*from 0 to 9"),
        ("notes:", "note:", r":17: .*Did you mean 'notes'"),
        ("Accuracy:", "hard_fail:", r":3: .*cannot be a name"),
        (RUBRIC, "", r":1: a rubric is a YAML mapping"),
    ],
)
def test_a_faulty_rubric_is_refused_with_its_line(config, old, new, message):
    with pytest.raises(InputError, match=message):
        config(RUBRIC.replace(old, new))


def test_a_misspelt_shipped_rubric_gets_a_suggestion(config):
    with pytest.raises(ValidationError, match="Did you mean 'policy_qa'"):
        config(rubric="policy-qa")


@pytest.mark.parametrize("name", SHIPPED_RUBRICS)
def test_shipped_rubrics_have_three_anchored_dimensions_and_two_hard_fails(name):
    config = RubricConfig(model="openai/judge", rubric=name)
    assert len(config.rubric.dimensions) >= 3
    assert len(config.rubric.hard_fails) >= 2
    best = {"scores": dict.fromkeys(config.rubric.dimensions, 5), "hard_fails": [], "caps": []}
    assert scores_of(config, Script(json.dumps(best)))[0].value == config.rubric.total[1]
