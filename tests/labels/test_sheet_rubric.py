"""The drop-down lists of a sheet, and a rubric's columns."""

import json
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.labelling import PAIRWISE, TONE, read_csv, rubric, write_csv, write_project

from jurat.formats.tables import read_rows


def dimension(high):
    return {"range": [1, high], "anchors": {f"1-{high}": "<r>Any & all.</r>"}}


RUBRIC = rubric(5) | {
    "rubric": {
        "dimensions": {"right": dimension(5), "note": dimension(3)},
        "hard_fails": ["It leaks."],
        "caps": {"long": {"when": "It is long.", "at_most": 4}},
    }
}
GRADE = {"type": "judge", "python": "judges:always", "prompt": "Rate {{ output }}", "pattern": "rating"}


def sheet_xml(name):
    with zipfile.ZipFile("sheet.xlsx") as book:
        return ElementTree.fromstring(book.read(f"xl/{name}.xml"))


def write(jurat, metric, name, **settings):
    write_project(cases=3, metric=metric, **settings)
    jurat("run")
    assert jurat("label", "--sheet", name).code == 0


@pytest.mark.parametrize(
    ("metric", "lists"),
    [
        (TONE, {"D2:D7": "pass,fail,skip"}),
        (PAIRWISE, {"E2:E4": "a,b,tie,skip"}),
        (rubric(3), {"D2:D7": "1,2,3,skip"}),
        (GRADE | {"scale": [0, 1]}, {}),
        (GRADE | {"scale": [0, 100]}, {}),
        (
            RUBRIC,
            {"D2:D7": "1,2,3,4,5", "E2:E7": "1,2,3", "F2:F7": "no,yes", "G2:G7": "no,yes", "H2:H7": "skip"},
        ),
    ],
)
def test_each_column_to_fill_in_has_its_list_and_its_criterion(jurat, metric, lists):
    write(jurat, metric, "sheet.xlsx")
    sheet = sheet_xml("worksheets/sheet1")
    assert {
        rule.get("sqref"): rule[0].text.strip('"') for rule in sheet.iterfind(".//{*}dataValidation")
    } == lists
    assert sheet.find(".//{*}pane").get("topLeftCell") == "B2"
    assert len(sheet_xml("comments1").findall(".//{*}comment")) == max(len(lists), 1)
    assert not any(row.text("label") for row in read_rows(Path("sheet.xlsx")))


@pytest.fixture
def rows(jurat):
    write(jurat, RUBRIC, "sheet.csv", labels="labels.jsonl")
    return read_csv("sheet.csv")


def read(jurat, rows, *answers):
    write_csv("sheet.csv", [row | answer for row, answer in zip(rows, answers, strict=False)])
    return jurat("label", "--from", "sheet.csv", "--rater", "ana", "--json")


def filed():
    records = [json.loads(line) for line in Path("labels.jsonl").read_text().splitlines()]
    labels = [(r["value"], list(r.get("parts", {}).values())) for r in records if r.get("record") == "label"]
    return max(record.get("jurat_labels", 0) for record in records), labels


def test_the_total_comes_from_the_parts(jurat, rows):
    done = read(
        jurat,
        rows,
        {"right": "5", "score note": "２"},
        {"right": "5", "score note": "3", "cap.long": "Tak", "label": "4"},
        {"hard_fail": "是"},
        {"right": "4", "label": "skip"},
        {"hard_fail": "no", "cap.long": "no"},
    )
    assert (done.json["labelled"], done.json["skipped"], done.json["left"]) == (3, 1, 2)
    assert filed() == (3, [(7, [5, 2, 0, 0]), (4, [5, 3, 0, 1]), (2, [1, 0]), (None, [])])
    assert "holds labels" in jurat("label", "--sheet", "sheet.csv").err


def test_a_sheet_with_totals_alone_is_read_and_keeps_the_earlier_format_until_parts_are_added(jurat, rows):
    read(jurat, [{"item": rows[0]["item"]}], {"label": "6"})
    assert filed() == (1, [(6, [])])
    assert read(jurat, rows, {"right": "3", "score note": "3"}).code == 0
    assert "adds nothing" in read(jurat, [{"item": rows[0]["item"]}], {"label": "6"}).err
    assert filed() == (3, [(6, []), (6, [3, 3, 0, 0])])
    other_parts = read(jurat, rows, {"right": "5", "score note": "1"})
    assert "the sheet has 6 (right 5, note 1), and ana has 6 (right 3, note 3)." in other_parts.err


def test_every_bad_row_is_listed_and_none_is_saved(jurat, rows):
    rows = [{name: row[name] for name in row if name != "criterion"} for row in rows]
    good = {"right": "5", "score note": "2"}
    faults = ({"right": "6"}, {"right": "2.5"}, {"score note": ""}, {"hard_fail": "pass"}, {"label": "8"})
    done = read(jurat, rows, good, *(good | fault for fault in faults))
    assert " ".join(done.err.split()).partition("sheet.csv:")[2].split(" sheet.csv:") == [
        "3: '6' is no answer for right. Write a whole number from 1 to 5.",
        "4: '2.5' is no answer for right.",
        "5: there is no score for score note. Score every dimension, or none.",
        "6: 'pass' is no answer for hard_fail. Write yes or no (empty means no).",
        "7: the scores come to 7, but the label is '8'. Leave the label empty, since Jurat works out the "
        "total. Nothing was saved. Mend 5 rows and read the sheet again.",
    ]
    assert "has no column 'hard_fail'" in read(jurat, [{"item": rows[0]["item"]}], good).err
    assert (done.code, filed()) == (2, (1, []))
