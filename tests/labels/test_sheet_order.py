"""Rows that a rater chose, by sorting or by passing over others, are no random sample."""

import pytest
from support.labelling import NEW, read_csv, truth, write_csv, write_project


def sheet(jurat, broken):
    """Of 200 cases, 100 changed. The judge sees no harm."""
    write_project(cases=200, broken=broken, changed=100)
    assert jurat("run", "--json").json["verdict"] == "pass"
    jurat("label", "--sheet", "sheet.csv", "--identical", 0)
    return read_csv("sheet.csv")


def read(jurat, rows, labels):
    write_csv("filled.csv", [row | {"label": labels.get(i, "")} for i, row in enumerate(rows)])
    return jurat("label", "--from", "filled.csv", "--json").json, jurat("report", "--json").json


def test_the_top_of_a_sorted_sheet_corrects_nothing_and_its_bad_news_counts(jurat):
    rows = sorted(sheet(jurat, broken=40), key=lambda row: row["output"])
    labels = {i: truth(row["output"]) for i, row in enumerate(rows)}
    progress, found = read(jurat, rows, {i: labels[i] for i in range(100)})
    assert (progress["labelled"], progress["skipped"], progress["left"]) == (100, 0, 100)
    assert found["verdict"] != "pass"
    assert (found["metrics"]["right"]["corrected"] or {}).get("verdict") is None
    assert any("do not correct the judge yet" in warning for warning in found["warnings"])

    _, found = read(jurat, rows, labels)
    assert found["metrics"]["right"]["corrected"]["difference"]["estimate"] == pytest.approx(-0.2)
    assert not any("correct the judge yet" in warning for warning in found["warnings"])


def test_passing_over_the_broken_outputs_earns_no_corrected_pass(jurat):
    rows = sheet(jurat, broken=40)
    progress, found = read(
        jurat, rows, {i: "pass" for i, row in enumerate(rows) if "Cert" not in row["output"]}
    )
    assert (progress["skipped"], progress["left"]) == (0, 40)
    assert (found["metrics"]["right"]["corrected"] or {}).get("verdict") != "pass"


def test_one_empty_row_does_not_hide_the_failures_below_it(jurat):
    rows = sheet(jurat, broken=0)
    top = dict.fromkeys(range(160), "pass")
    before = read(jurat, rows, top)[1]
    assert (before["verdict"], before["metrics"]["right"]["corrected"]["verdict"]) == ("pass", "pass")
    below = {i: "fail" if "would be" in rows[i]["output"] else "pass" for i in range(162, 200)}
    after = read(jurat, rows, top | below)[1]
    assert after["verdict"] == "inconclusive"
    estimates = [each["metrics"]["right"]["corrected"]["difference"] for each in (before, after)]
    assert estimates[0] == estimates[1]


def test_one_empty_row_does_not_hide_the_failures_below_it_from_a_minimum(jurat):
    systems = {NEW: {"outputs": f"{NEW}.jsonl"}}
    write_project(cases=200, broken=0, changed=100, systems=systems, gate={"min": {"right": 0.8}})
    jurat("run")
    jurat("label", "--sheet", "sheet.csv", "--count", 200)
    rows, top = read_csv("sheet.csv"), dict.fromkeys(range(60), "pass")
    assert read(jurat, rows, top)[1]["verdict"] == "pass"
    found = read(jurat, rows, top | {i: ["pass", "fail"][i % 2] for i in range(61, 200)})[1]
    assert (found["verdict"], "out of turn" in found["reasons"][0]) == ("inconclusive", True)
