import asyncio

import numpy as np
import pytest
from support.metrics import configured, passes, scored

from jurat.errors import InputError


def returning(value, **keys):
    return scored({"type": "python", "function": lambda output: value, **keys}, "text")


@pytest.mark.parametrize(
    ("result", "value"), [(True, 1), (False, 0), (np.True_, 1), (0, 0), ((True, None), 1)]
)
def test_a_function_passes_or_fails(result, value):
    assert returning(result).value == value


def test_a_number_on_the_declared_scale_keeps_its_reason():
    score = returning((np.float32(2.5), "so-so"), scale=[1, 5])
    assert (score.value, score.reason) == (2.5, "so-so")


def test_none_skips_the_case():
    assert returning(None) is None


@pytest.mark.parametrize(
    ("result", "keys", "remedy"),
    [
        (0.7, {}, "declare a scale"),
        (7, {"scale": [1, 5]}, "outside its scale"),
        (float("nan"), {"scale": [1, 5]}, "outside its scale"),
        ("FAIL", {}, "Return a bool"),
        ({"pass": False}, {}, "Return a bool"),
    ],
)
def test_what_is_not_a_score_is_missing(result, keys, remedy):
    score = returning(result, **keys)
    assert score.value is None
    assert remedy in score.reason


def test_raising_or_hanging_gives_a_missing_score():
    async def slow(output):
        await asyncio.sleep(60)

    raised = scored(lambda output: 1 / 0, "a")
    assert (raised.value, raised.missing) == (None, "error")
    assert "ZeroDivisionError" in raised.reason
    assert "did not return" in scored({"type": "python", "function": slow, "timeout": 0.01}, "a").reason


def test_parameters_are_filled_by_name():
    def check(answer, reference, city, reply, case):
        return (answer, reference, city, reply.text, case.id) == ("a", "r", "Łódź", "a", "c1")

    assert passes(check, "a", references="r", city="Łódź")
    with pytest.raises(InputError, match="'city'"):
        scored(check, "a")


def test_a_field_arrives_parsed_and_its_absence_is_the_worst_score():
    check = {"type": "python", "function": len, "field": "errors", "scale": [0, 9], "lower_is_better": True}
    assert scored(check, '{"errors": [1, 2]}').value == 2
    assert scored(check, "{}").value == 9


def test_the_signature_follows_the_source_or_the_version():
    def signature(function, **keys):
        return configured({"type": "python", "function": function, **keys}).build("m").info.signature

    def check(output):
        return True

    before = check

    def check(output):
        return False

    assert signature(before) != signature(check)
    assert signature(before, version="1") == signature(check, version="1") != signature(check, version="2")
