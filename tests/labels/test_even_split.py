"""A second rater who sees no harm only halves what the first found, until the two settle it."""

import pytest
from support.labelling import label_by_sheet
from support.shop import configure, write_prompt, write_shop


@pytest.mark.parametrize(("gate", "verdict"), [({"must_pass": "good"}, "block"), ({}, "inconclusive")])
def test_an_even_split_does_not_give_back_the_pass(jurat, gate, verdict):
    write_shop(cases=100)
    jurat("run")
    jurat("accept")
    configure(gate=gate)
    write_prompt(promises=range(8))
    assert jurat("run", "--json").json["verdict"] == "pass"
    label_by_sheet(jurat, label=lambda row: "fail" if "guarantee" in row["output"] else "pass")
    label_by_sheet(jurat, rater=("--rater", "bo"), label=lambda row: "pass")
    assert jurat("report", "--json").json["verdict"] == verdict
    assert "split" in jurat("show", "--limit", 100).out
