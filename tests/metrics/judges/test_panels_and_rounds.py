import itertools
from statistics import median

import pytest
from pydantic import ValidationError
from support.judges import Script, scores_of, section, verdict

from jurat.errors import CallFailed
from jurat.metrics.judges.pass_fail import JudgeConfig

PANEL = ["openai/gpt-5", "anthropic/claude-opus-4-6", "gemini/gemini-3-pro"]
GRADED = {"prompt": "{{ output }}", "pattern": "rating", "scale": [1, 5]}


def voted(*replies, **keys):
    config = JudgeConfig(panel=PANEL[: len(replies)], criterion="It is right.", **keys)
    return scores_of(config, Script(lambda request: replies[PANEL.index(request.model.name)]))


def test_the_majority_decides_and_every_vote_is_kept():
    scores = voted("PASS", "FAIL", "PASS")
    assert [(s.rater, s.value) for s in scores] == list(zip(["", *PANEL], [1, 1, 0, 1], strict=True))
    assert scores[0].details["split"]
    assert not voted("FAIL", "FAIL", "FAIL")[0].details["split"]


@pytest.mark.parametrize(
    ("replies", "value", "missing"),
    [
        (("PASS", "PASS", CallFailed("503")), 1, None),
        (("FAIL", "?", "FAIL"), 0, None),
        (("PASS", "FAIL", "?"), None, "unreadable"),
        (("PASS", CallFailed("503"), "?"), None, "no reply"),
        (("PASS", "FAIL"), None, "tied vote"),
    ],
)
def test_a_missing_or_tied_vote_never_tips_the_result(replies, value, missing):
    score = voted(*replies)[0]
    assert (score.value, score.missing) == (value, missing)


def test_a_graded_panel_has_a_median_exactly_when_every_missing_vote_would_give_the_same():
    for votes in itertools.combinations_with_replacement([1, 2, 4, 5, None], 3):
        score = voted(*(f"[[{vote}]]" for vote in votes), **GRADED)[0]
        possible = {
            median(filled) for filled in itertools.product(*([v] if v else range(1, 6) for v in votes))
        }
        assert score.value == (possible.pop() if len(possible) == 1 else None)
        cast = [vote for vote in votes if vote]
        assert score.details["split"] == bool(cast and max(cast) - min(cast) > 1)


def test_a_panel_of_one_family_or_of_even_size_gets_a_warning():
    def warnings(*panel):
        return " ".join(JudgeConfig(panel=panel, criterion="It is right.").build("m").warnings)

    assert not warnings(*PANEL)
    assert "one family" in warnings("openai/gpt-5", "openai/gpt-5-mini", "openrouter/openai/gpt-4.1")
    assert "even number" in warnings(*PANEL[:2])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"panel": PANEL, "params": {"seed": 1}}, "under each of its judges"),
        ({"panel": PANEL[:1]}, "at least two"),
        ({"panel": [*PANEL, PANEL[0]]}, "same judge twice"),
    ],
)
def test_a_panel_that_cannot_work_is_refused(keys, message):
    with pytest.raises(ValidationError, match=message):
        JudgeConfig(criterion="It is right.", **keys)


def reviewed(*replies, **keys):
    ask = Script(*replies)
    return scores_of(JudgeConfig(model=PANEL[0], criterion="It is right.", **keys), ask)[0], ask


def test_the_last_round_counts_and_all_rounds_are_kept():
    score, ask = reviewed(
        verdict("PASS", "first"), verdict("FAIL", "second"), verdict("FAIL", "third"), rounds=3
    )
    assert (score.value, score.details["changed"]) == (0, True)
    assert [(r["value"], r["reason"]) for r in score.details["rounds"]] == [
        (1, "first"),
        (0, "second"),
        (0, "third"),
    ]
    assert section(ask.prompts[2], "earlier_reply") == verdict("FAIL", "second")


def test_a_review_that_cannot_be_read_leaves_the_score_missing():
    score, _ = reviewed("PASS", "Hmm", rounds=2)
    assert (score.value, score.details["changed"], score.details["rounds"][0]["value"]) == (None, False, 1)


@pytest.mark.parametrize(("close_call", "calls", "value"), [(False, 1, 1), (True, 2, 0)])
def test_a_lone_judge_reviews_only_its_close_calls(close_call, calls, value):
    score, ask = reviewed(verdict("PASS", close_call=close_call), "FAIL", rounds=2, review="disputed")
    assert (score.value, len(ask.requests)) == (value, calls)
    assert "close_call" in ask.requests[0].schema["required"]


@pytest.mark.parametrize(("last", "rounds"), [("PASS", 1), ("FAIL", 2)])
def test_a_panel_reviews_only_the_cases_that_split_it(last, rounds):
    assert len(voted("PASS", "PASS", last, rounds=2, review="disputed")[0].details["rounds"]) == rounds
