"""Pages printed to A4 by Chromium, from a dark theme, and read back from the PDF with Poppler."""

# ruff: noqa: F811
import csv
import random
import re
import subprocess
from pathlib import Path

import pytest
from support import full_results as made
from support.browser import browser, page  # noqa: F401

from jurat.records import Case, MetricInfo, Score
from jurat.report.html.page import write_report

pytestmark = pytest.mark.browser

A4_CONTENT = {"width": 703, "height": 1000}
"""In CSS pixels, within the margins."""
SYSTEMS = [f"an_organisation/a_very_long_model_name_without_any_space_{i:02}_instruct" for i in range(17)]
SHOWN_TEXTS = """() => {
  const notForPaper = "script, noscript, title, nav, button, .filters, .share, [hidden]:not(tbody)";
  const texts = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    if (!walker.currentNode.parentElement.closest(notForPaper)) texts.push(walker.currentNode.data);
  }
  return texts;
}"""


def write_table(rows):
    with Path("table.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, list(rows[0]))
        table.writeheader()
        table.writerows(rows)
    return "--from", "table.csv", "--html", "page.html"


def printed(page):
    """The PDF's text without its spaces, after checking that the page fits and is light."""
    page.emulate_media(color_scheme="dark")
    page.goto(Path("page.html").resolve().as_uri())
    closed = page.locator("details:not([open])").count()
    page.pdf(path="page.pdf", format="A4")
    assert page.locator("details:not([open])").count() >= closed > 0

    page.set_viewport_size(A4_CONTENT)
    page.emulate_media(media="print", color_scheme="dark")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate("getComputedStyle(document.body).color") == "rgb(27, 30, 35)"
    assert page.evaluate("document.documentElement.scrollWidth") <= A4_CONTENT["width"]
    spills = "(boxes) => boxes.some((box) => box.scrollWidth > box.clientWidth + 1)"
    assert not page.locator(".scroll").evaluate_all(spills)
    text = subprocess.run(["pdftotext", "-raw", "page.pdf", "-"], capture_output=True, check=True).stdout
    return "".join(text.decode().split())


def assert_whole(page):
    """Every word and figure of the page is on paper."""
    paper = printed(page)
    words = {word for text in page.evaluate(SHOWN_TEXTS) for word in re.findall(r"[a-z\d][\w.%]*", text)}
    assert len(words) > 50
    assert {word for word in words if word.lower() not in paper.lower()} == set()
    return paper


def test_a_ranking_of_many_systems_with_long_names(jurat, page):
    rng = random.Random(0)
    pairs = [rng.sample(SYSTEMS, 2) for _ in range(600)]
    rows = [
        {"system_a": a, "system_b": b, "winner": "ab"[a > b], "slice": f"slice{i % 2}"}
        for i, (a, b) in enumerate(pairs)
    ]
    assert jurat("rank", *write_table(rows), "--resamples", 100).code == 0
    paper = assert_whole(page)
    assert "forthetop15of17systems" in paper
    assert paper.count("Wins–ties–losses") >= 3


def test_a_calibration_with_its_disagreements(jurat, page):
    rng = random.Random(0)
    rows = [
        {
            "id": f"q{i}",
            "system": system,
            "slice": f"{system}_slice",
            "output": "".join(f"line{n}\n" for n in range(60)) + f"the_end_of_{i}" if i < 2 else "short",
            "judge": 1 if i < 2 else (grade := rng.randint(0, 10)),
            "human": 9 if i < 2 else grade,
        }
        for system in SYSTEMS[:4]
        for i in range(15)
    ]
    flags = "--score", "judge", "--human", "human", "--scale", "0:10"
    assert jurat("calibrate", *write_table(rows), *flags).code == 0
    assert assert_whole(page).count("the_end_of_1") == 4


def test_an_audit(jurat, page):
    rows = [{"id": i, "order": order, SYSTEMS[0]: "a"} for i in range(40) for order in ("ab", "ba")]
    assert jurat("audit", *write_table(rows), "--score", SYSTEMS[0]).code == 0
    assert_whole(page)


def test_a_report_with_hidden_slices_and_closed_cases(jurat, page):
    slices = {f"{name}_slice": [(1, 1), (1, i % 2)] for i, name in enumerate(SYSTEMS[:12])}
    full = made.compared(slices, systems=SYSTEMS[-2:])
    write_report(Path("page.html"), full)
    assert "<tbody id=" in Path("page.html").read_text(encoding="utf-8")
    paper = assert_whole(page)
    assert all(f"Question{n}?" in paper for n in range(24))
    assert paper.count("Refundstake30days.") == 6


def test_a_report_of_many_systems_and_metrics(jurat, page):
    cases = [Case(f"c{i}", "?", slices=(f"{SYSTEMS[i % 2]}_slice",)) for i in range(4)]
    metrics = [MetricInfo(f"a_metric_with_a_long_name_{i}") for i in range(8)]
    scores = [
        Score(case.id, system, metric.name, i % 2)
        for i, case in enumerate(cases)
        for system in SYSTEMS[:5]
        for metric in metrics
    ]
    write_report(Path("page.html"), made.full_result(cases, metrics, scores))
    assert_whole(page)
