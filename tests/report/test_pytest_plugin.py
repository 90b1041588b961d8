import subprocess
import sys
from xml.etree import ElementTree

import pytest

SUITE = """
import jurat

def project(broken, cases=100, **more):
    return {
        "cases": [{"id": str(i), "input": f"{i}?"} for i in range(cases)],
        "systems": {
            "old": {"python": lambda id: "yes"},
            "new": {"python": lambda id: "no" if int(id) < broken else "yes!"},
        },
        "metrics": {"said": {"type": "contains", "value": "yes"}},
        "gate": {"baseline": "old"},
        **more,
    }

def test_pass(jurat_gate):
    assert jurat_gate(**project(0)).metrics["said"].n == 100

def test_block(jurat_gate):
    jurat_gate(**project(30))

def test_inconclusive(jurat_gate):
    jurat_gate(**project(1, cases=20))

def test_strict(jurat_gate):
    jurat_gate(**project(1, cases=20), strict=True)

def test_strict_key(jurat_gate):
    jurat_gate(**project(1, cases=20, gate={"baseline": "old", "strict": True}))

def test_no_gate(jurat_gate):
    jurat_gate(**project(0, gate=None))

def test_no_file(jurat_gate):
    jurat_gate("evals/missing.yaml")

def test_table(jurat_gate):
    rows = [{"id": i, "system": s, "ok": s == "a"} for i in range(30) for s in "ab"]
    jurat_gate(jurat.compare("a", "b", table=rows, score="ok"))
"""


def run_suite(folder, *flags):
    """The output, and each test's failure message."""
    (folder / "test_release.py").write_text(SUITE)
    command = [sys.executable, "-m", "pytest", "-q", "--junitxml=out.xml", *flags]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    cases = ElementTree.parse(folder / "out.xml").iter("testcase")
    return done.stdout, {
        case.get("name"): case.findtext("failure") or case.findtext("error") for case in cases
    }


@pytest.mark.slow
def test_a_gate_is_a_test_whose_failure_is_the_verdict(tmp_path):
    printed, failures = run_suite(tmp_path)
    assert failures["test_pass"] is None and failures["test_inconclusive"] is None
    advice = "BLOCK  Do not ship this change.\n       "
    assert failures["test_block"].startswith(f'{advice}new is worse than old on "said"')
    assert failures["test_table"].startswith(f"{advice}b is worse than a")
    assert failures["test_strict"].startswith("INCONCLUSIVE")
    assert "the gate is strict, so it fails" in failures["test_strict_key"]
    assert failures["test_no_gate"].startswith("There is no verdict to test.")
    assert "missing.yaml" in failures["test_no_file"] and "\n" not in failures["test_no_file"]
    assert "InconclusiveWarning" in printed
    assert "test_release.py::test_pass  PASS: " in printed


@pytest.mark.slow
def test_one_flag_makes_every_gate_strict(tmp_path):
    _, failures = run_suite(tmp_path, "--jurat-strict", "-k", "inconclusive")
    assert failures["test_inconclusive"].startswith("INCONCLUSIVE")


def test_loading_the_plugin_imports_nothing_else():
    code = (
        "import sys, pytest; old = {*sys.modules}; import jurat.pytest_plugin; print(*{*sys.modules} - old)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert set(done.stdout.split()) == {"jurat", "jurat.pytest_plugin"}
