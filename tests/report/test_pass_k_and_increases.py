"""pass^k, the `max_increase` rules, the blame and a simulated user's cost, in every format."""

import html
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import full_results as made
from support.projects import numbered, write_project

from jurat.gate.results import Blame, Usage
from jurat.report.html.page import write_report
from jurat.report.terminal.verdict import evaluation_text

AGENTS = """
import jurat

def reply(done, steps, cost):
    return jurat.Reply("ok" if done else "no", tool_calls=(jurat.ToolCall("t", "{}"),) * steps, cost=cost)

def old(id):
    return reply(int(id[1:]) % 5, 3, 0.01)

def flaky(id, repeat):
    return reply(int(id[1:]) % 2 or repeat, 3, 0.01)

def costly(id):
    return reply(int(id[1:]) % 5, 3, 0.05 + int(id[1:]) % 2 * 0.02)
"""
FILES = ["--html", "r.html", "--markdown", "r.md", "--junit", "r.xml"]


def write(new, metrics, repeats=1, **gate):
    Path("counted.py").write_text(AGENTS)
    systems = {"old": {"python": "counted:old"}, "new": {"python": f"counted:{new}"}}
    gate = {"baseline": "old", "candidate": "new", **gate}
    write_project(numbered(100, reference="ok"), systems=systems, metrics=metrics, repeats=repeats, gate=gate)


def words(markup):
    """Without tags, a table's bars and runs of spaces."""
    return " ".join(html.unescape(re.sub(r"<[^>]+>|[|*`\\]", " ", markup)).split())


def formats(finished):
    files = {name: words(Path(f"r.{name}").read_text()) for name in ("html", "md", "xml")}
    return {"terminal": words(finished.out), **files}


def test_both_systems_pass_k_is_shown_though_only_one_varies(jurat):
    write("flaky", {"done": "equals"}, repeats=4)
    shown = formats(jurat("run", *FILES))
    for text in shown.values():
        assert "done: pass^4 (passes every time) is 80.0% for old and 50.0% for new" in text
    assert (
        "pass^1 pass^2 pass^3 pass^4 old 80.0% 80.0% 80.0% 80.0% new 87.5% 75.0% 62.5% 50.0%" in shown["html"]
    )


@pytest.mark.parametrize(
    ("reduce", "name", "rate"), [("all", "pass^4", "50.0%"), ("any", "pass@4", "100.0%")]
)
def test_a_reduced_comparison_is_named_in_every_table(jurat, reduce, name, rate):
    write("flaky", {"done": {"type": "equals", "reduce": reduce}}, repeats=4)
    for text in formats(jurat("run", *FILES)).values():
        assert re.search(rf"done \({re.escape(name)}\) (100 of 100 scored \D*)?80.0% {rate}", text)
    assert f"done ({name})" in [test.get("name") for test in ElementTree.parse("r.xml").iter("testcase")]


def test_a_block_by_cost_leads_with_its_figure_and_blames_no_metric_of_that_name(jurat):
    write("costly", {"cost": "equals"}, max_increase={"cost": 0.2, "steps": 0.5})
    finished = jurat("run", *FILES)
    assert finished.code == 1
    shown = formats(finished)
    for text in shown.values():
        assert re.search(r"cost \$0.0100 \$0.0600 6.00x 5.\d\dx to 6.\d\dx 1.20x 100 (⛔ )?block", text)
        assert re.search(r"steps 3.0 3.0 1.00x \S+ to \S+ 1.50x 100 (✅ )?pass", text)
        assert "blocked by" not in text
        assert "--metric" not in text
    assert shown["terminal"].index("per output old new") < shown["terminal"].index("metric old new")
    assert "Not met: max_increase of cost." in shown["terminal"]
    assert re.search(r'class="large">(.*)</p>', Path("r.html").read_text())[1].startswith("$0.0100 ")
    failed = [
        test.get("name")
        for test in ElementTree.parse("r.xml").iter("testcase")
        if test.find("failure") is not None
    ]
    assert failed == ["verdict", "max_increase: cost"]


def test_a_figure_that_was_not_reported_has_a_sentence_and_no_row(jurat):
    write("old", {"done": "equals"}, max_increase={"tokens": 0.2})
    for text in formats(jurat("run", *FILES)).values():
        assert "reported its tokens for 0 of 100 outputs" in text
        assert "per output old" not in text


def test_a_passing_gate_lists_its_ratios_in_pytest(jurat):
    write("old", {"done": "equals"}, max_increase={"steps": 0.5})
    Path("test_gate.py").write_text("def test_it(jurat_gate):\n    jurat_gate()\n")
    ran = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True, check=False)
    assert re.search(r"test_it  PASS: .* Per output: steps 1.00x \(\S+ to \S+\)\.", ran.stdout)


def test_the_report_shows_the_blame_and_the_simulated_user(tmp_path):
    full = made.block(blame=Blame("found", 10, 7, 2, 0, 1, "retrieval"))
    systems = dict(full.evaluation.systems)
    systems["new"] = replace(systems["new"], user_usage=Usage(calls=30, cost=1.5))
    full = replace(full, evaluation=replace(full.evaluation, systems=systems))
    write_report(tmp_path / "r.html", full)
    page = words((tmp_path / "r.html").read_text())
    assert "lies in retrieval. Lost a relevant passage 7 Had a relevant passage, and answered worse 2" in page
    assert "the simulated user of new 30 0 $1.50" in page
    assert "Cost: new: simulated user: 30 calls, $1.50." in words(evaluation_text(full.evaluation))


def test_systems_with_different_numbers_of_repeats_are_shown_at_the_smaller(jurat):
    write("flaky", {"done": "equals"}, repeats=2)
    jurat("run")
    jurat("export", "--baseline", "old", "old.jsonl")
    write("flaky", {"done": "equals"}, repeats=4, baseline="old.jsonl")
    assert re.search(
        r"pass\^2 \(passes every time\) is .*80.0% for old.jsonl.* 75.0% for new\.", jurat("run").out
    )
