import pytest
from support.judges import Script, prompt_of, scores_of, section, verdict

from jurat.metrics.judges.pairwise import PairwiseConfig
from jurat.records import Reply


def winner(word):
    return verdict(word, key="winner")


def judge(**keys):
    return PairwiseConfig(model="openai/judge", **keys)


def prefers_good(request):
    return winner("A" if section(prompt_of(request), "output_a") == "good" else "B")


@pytest.mark.parametrize(("output", "opponent", "value"), [("good", "bad", 1), ("bad", "good", -1)])
def test_both_single_calls_are_kept_from_the_side_of_the_system(output, opponent, value):
    scores = scores_of(judge(), Script(prefers_good), output, opponent=opponent)
    assert [(s.order, s.value) for s in scores] == [("", value), ("ab", value), ("ba", value)]
    assert (scores[0].system, scores[0].opponent, scores[0].details["inconsistent"]) == ("new", "old", False)


@pytest.mark.parametrize(
    ("replies", "inconsistent"),
    [(("A", "A"), True), (("B", "B"), True), (("A", "TIE"), True), (("TIE", "TIE"), False)],
)
def test_a_win_counts_only_when_both_orders_agree(replies, inconsistent):
    score = scores_of(judge(), Script(*map(winner, replies)), "x", opponent="y")[0]
    assert (score.value, score.details["inconsistent"]) == (0, inconsistent)


@pytest.mark.parametrize("config", [judge(rounds=2), PairwiseConfig(panel=["openai/a", "anthropic/b"])])
def test_identical_outputs_tie_with_no_call(config):
    ask = Script(winner("A"))
    score = scores_of(config, ask, "same", opponent="same")[0]
    assert (score.value, score.details["inconsistent"], ask.requests) == (0, False, [])


def test_one_unreadable_order_is_a_missing_score_and_not_a_tie():
    scores = scores_of(judge(), Script(winner("A"), "A good question."), "x", opponent="y")
    assert [(s.value, s.missing) for s in scores] == [(None, "unreadable"), (1, None), (None, "unreadable")]


def test_only_pairs_whose_orders_disagree_are_reviewed():
    config = judge(rounds=2, review="disputed")
    ask = Script(prefers_good)
    assert not scores_of(config, ask, "good", opponent="bad")[0].details["changed"]
    assert len(ask.requests) == 2
    score = scores_of(config, Script(winner("A"), winner("A"), prefers_good), "good", opponent="bad")[0]
    assert (score.value, score.details["changed"], score.details["inconsistent"]) == (1, True, False)


def test_a_pair_can_be_read_from_token_probabilities_or_by_the_users_pattern():
    def by_probability(request):
        first = section(prompt_of(request), "output_a") == "good"
        return Reply("", probabilities={"A": 0.6 if first else 0.1, "B": 0.3})

    assert (
        scores_of(judge(scoring="probabilities"), Script(by_probability), "good", opponent="bad")[0].value
        == 1
    )
    config = judge(prompt="{{ output_a }} | {{ output_b }}", pattern="output_ab")
    ask = Script("Output (b)", "Output (a)")
    assert scores_of(config, ask, "x", opponent="y")[0].value == -1
    assert ask.prompts == ["x | y", "y | x"]


def test_half_a_panel_is_not_a_win():
    ask = Script(lambda request: prefers_good(request) if "claude" in request.model.name else winner("A"))
    config = PairwiseConfig(panel=["anthropic/claude-x", "openai/gpt-x"])
    score = scores_of(config, ask, "good", opponent="bad")[0]
    assert (score.value, score.details["split"], score.details["inconsistent"]) == (0, True, True)
