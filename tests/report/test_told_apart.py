"""A calibration, an audit or a ranking says what it is about, what it leaves out, and what a figure is."""

import html
import json
import re
from itertools import combinations
from pathlib import Path

import pytest
from support import calibrated

import jurat as library


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def names(jurat, *command):
    """The source in the JSON, after checking that the terminal, the title and the heading say the same."""
    source = jurat(*command, "--json").json["source"]
    assert source["description"] in jurat(*command, "--html", "page.html").out
    page = Path("page.html").read_text(encoding="utf-8")
    for tag in ("title", "h1"):
        assert source["description"] in html.unescape(re.search(f"<{tag}>(.*?)</{tag}>", page)[1])
    return source


@pytest.mark.parametrize(
    ("command", "row", "more"),
    [
        (["calibrate", "--human", "human"], {"system": "x", "won": 1, "human": 1}, " with --human human"),
        (["audit"], {"order": "ab", "won": "a"}, ""),
        (["rank"], {"system_a": "x", "system_b": "y", "won": "a"}, ""),
    ],
)
def test_a_table_is_named_with_its_column_and_filters(jurat, command, row, more):
    rows = [{"id": i, "judge": judge, **row} for i in range(5) for judge in ("<b>大</b>", "small")]
    write("votes.jsonl", rows + [each | {"order": "ba"} for each in rows if "order" in each])
    for where in ("judge=<b>大</b>", "judge!=<b>大</b>"):
        source = names(jurat, *command, "--from", "votes.jsonl", "--score", "won", "--where", where)
        assert source["description"] == f'"won" where {where}, from votes.jsonl{more}'
        assert (source["judges"], source["files"], source["filters"]) == (['"won"'], ["votes.jsonl"], [where])
        assert (
            "<b>" not in Path("page.html").read_text(encoding="utf-8").split("<body>")[1].split("<script")[0]
        )


def test_rows_from_python_are_named_too():
    rows = [{"judge": i % 2, "person": i % 2, "lang": "pl"} for i in range(10)]
    source = library.calibrate(table=rows, score="judge", human="person", where={"lang": "pl"}).source
    assert source.description == '"judge" where lang=pl, from data passed in Python with --human person'


def test_a_project_is_named_with_the_version_of_its_judge(jurat):
    found = set()
    for criterion in (calibrated.LAX, calibrated.STRICT):
        calibrated.write_project(criterion, cases=10)
        if not found:
            jurat("run")
            calibrated.label(jurat)
        calibration = names(jurat, "calibrate")["description"]
        assert re.fullmatch(r'"right" \(tried_app:judge, version \w{8}\), from jurat.yaml', calibration)
        audit = names(jurat, "audit", "--probe", "stability", "--sample", 2)["description"]
        assert audit == f"{calibration} with --run 1 --probe stability --sample 2"
        found.add(calibration)
    assert len(found) == 2
    jurat("report", "--html", "report.html")
    report = html.unescape(Path("report.html").read_text(encoding="utf-8"))
    assert f"Calibration of {calibration}." in report and f"Audit of {audit}." in report


def test_cut_tables_of_a_ranking_say_so(jurat):
    pairs = combinations((f"s{i:02}" for i in range(16)), 2)
    write("t.jsonl", [{"system_a": a, "system_b": b, "winner": "a", "slice": "all"} for a, b in pairs])
    out = jurat("rank", "--from", "t.jsonl", "--resamples", 100, "--html", "page.html").out
    assert out.count("This table has the top 10 of 16 systems.") == 2
    assert "for the top 15 of 16 systems" in Path("page.html").read_text(encoding="utf-8")


def test_every_weighted_kappa_is_called_one_and_cut_tables_say_so(jurat):
    raters = [f"rater{n}" for n in range(11)]
    rows = [{"id": i, "slice": f"s{i % 16}", "judge": 1 + i % 3, "other": 1 + i % 5} for i in range(32)]
    write("t.jsonl", [row | dict.fromkeys(raters, 1 + row["id"] % 5) for row in rows])
    flags = ["--from", "t.jsonl", "--scale", "1:5", "--score", "judge", *(f"--human={r}" for r in raters)]
    out = jurat("calibrate", *flags, "--html", "page.html").out
    page = Path("page.html").read_text(encoding="utf-8").split("<body>")[1].split("<footer")[0]
    for text in (out, page):
        assert not re.findall(r"(?i).{0,20}(?<!weighted )(?<!Fleiss['’] )kappa", text)
    assert "These are 15 of 16 slices." in out and "and 52 more pairs of raters" in out
    assert "These are the first 45 of 55 pairs of raters." in page


def calibration(jurat, cells):
    rows = [dict(zip(("judge", "human"), cell.split(","), strict=True)) for cell in cells]
    write("t.jsonl", [{"id": i, **row} for i, row in enumerate(rows)])
    return jurat("calibrate", "--from", "t.jsonl", "--score", "judge", "--human", "human", "--json").json


def test_a_perfect_count_beside_a_low_bound_is_explained(jurat):
    cells = ["fail,fail"] * 39 + ["fail,pass"] + ["pass,pass"] * 20 + ["pass,"] * 900
    found = calibration(jurat, cells)["metrics"]["judge"]
    assert found["reasons"][0].startswith("It caught 39 of 39 labelled failures (100%). Over all outputs, ")
    assert "46 times as likely to get a label" in found["weighting_note"]
    assert "39 of 39 says less than it seems" in found["weighting_note"]


def test_a_weighted_share_is_not_passed_off_as_the_count(jurat):
    cells = ["fail,fail"] * 36 + ["pass,fail"] * 4 + ["pass,pass"] * 36 + ["pass,"] * 320
    reason = calibration(jurat, cells)["metrics"]["judge"]["reasons"][0]
    assert reason.startswith("It caught 36 of 40 labelled failures, which comes to 50.0% with each label")


def test_each_band_of_kappa_states_its_range(jurat):
    readings = []
    for wrong in (2, 8, 13, 20):
        cells = ["fail,fail", "pass,pass"] * (50 - wrong) + ["fail,pass", "pass,fail"] * wrong
        found = calibration(jurat, cells)["metrics"]["judge"]
        assert (found["weighting_note"], found["kappa_weighting"]) == (None, None)
        readings.append((round(found["kappa"]["estimate"], 2), found["kappa_reading"]))
    assert readings == [
        (0.92, "very good agreement (0.8 or more)"),
        (0.68, "good agreement (0.6 to 0.8)"),
        (0.48, "weak agreement (0.4 to 0.6)"),
        (0.2, "poor agreement (under 0.4)"),
    ]
