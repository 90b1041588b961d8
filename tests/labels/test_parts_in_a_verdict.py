"""What labels and a calibration say of one part of a rubric is bad news too, so the gate may not drop it."""

from pathlib import Path

import pytest
from support.labelling import read_csv, write_csv
from support.rubric_project import app, label, write_project

RUDER = '''

def polite(input):
    return f"答案 {input} facts=2 tone=3 leak=0"


def ruder(input):
    """The judge sees no harm in either."""
    number = int(input.split()[1])
    return f"答案 {input} facts=2 tone={3 - 2 * (number % 3 == 0)} leak=0 !"


def leaky(input):
    return f"答案 {input} facts=2 tone=3 leak={int(int(input.split()[1]) % 4 == 0)} !"


def opinion(text):
    return {"facts": 2, "tone": 3, "hard_fail": 0}
'''


def blind_project(candidate, metrics):
    systems = {"old": {"python": "rubric_app:polite"}, "new": {"python": f"rubric_app:{candidate}"}}
    write_project(120, systems=systems, gate={"baseline": "old", "metrics": metrics})
    with Path("rubric_app.py").open("a", encoding="utf-8") as file:
        file.write(RUDER)


def test_labelled_harm_on_a_gated_dimension_takes_back_the_pass(jurat):
    blind_project("ruder", ["quality.tone"])
    assert jurat("run", "--json").json["verdict"] == "pass"
    label(60)
    found = jurat("report", "--json").json
    assert found["verdict"] == "block"
    assert '"quality.tone"' in found["reasons"][0] and "the labels find" in found["reasons"][0]


def test_labelled_hard_fails_withhold_the_pass_of_their_rule(jurat):
    blind_project("leaky", ["quality.facts"])
    assert jurat("run", "--json").json["verdict"] == "pass"
    label(60)
    found = jurat("report", "--json").json
    (rule,) = (rule for rule in found["rules"] if rule["rule"] == "max_hard_fail_rate")
    assert (found["verdict"], rule["verdict"]) == ("inconclusive", "inconclusive")
    assert "worse than the judge says" in rule["message"]


def test_a_second_rater_who_sees_no_hard_fail_does_not_give_the_pass_back(jurat):
    blind_project("leaky", ["quality.facts"])
    jurat("run")
    jurat("label", "--sheet", "sheet.csv", "--count", 60)
    rows = [row | app()["truth"](row["output"]) for row in read_csv("sheet.csv")]
    for rater, own in (("ana", {}), ("ben", {"hard_fail": "no"})):
        write_csv("filled.csv", [row | own for row in rows])
        jurat("label", "--from", "filled.csv", "--rater", rater)
        found = jurat("report", "--json", "--html", "report.html").json
        assert (found["verdict"], "max_hard_fail_rate" in found["reasons"][0]) == ("inconclusive", True)


@pytest.mark.parametrize(("dimension", "verdict"), [("tone", "invalid"), ("facts", "pass")])
def test_a_gate_on_an_untrusted_dimension_is_invalid_in_a_fresh_clone_too(jurat, dimension, verdict):
    systems = {name: {"python": "rubric_app:answer"} for name in ("old", "new")}
    write_project(300)
    jurat("run")
    label(120)
    jurat("calibrate", "--freeze")
    gate = {"baseline": "old", "metrics": [f"quality.{dimension}"], "max_hard_fail_rate": None}
    write_project(300, systems=systems, gate=gate)
    Path(".jurat").rename("elsewhere")
    found = jurat("run", "--json").json
    assert (found["verdict"], found["judges"]["quality"]["untrusted_dimensions"]) == (verdict, ["tone"])
