"""The projects of `jurat init --template` pass as they are, and block on the change that each suggests."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("template", "before", "after", "said"),
    [
        ("rag", "passages: 3", "passages: 1", "That points at retrieval."),
        ("agent", "looks_first: true", "looks_first: false", 'worse than old on "path"'),
        ("chat", "memory: 4", "memory: 2", 'worse than old on "remembers"'),
    ],
)
def test_a_template_runs_with_no_key(jurat, template, before, after, said):
    assert jurat("init", "--template", template).code == 0
    first = jurat("run", "--json")
    assert (first.code, first.json["verdict"], first.json["warnings"]) == (0, "pass", [])
    assert {own["candidate"]["estimate"] for own in first.json["metrics"].values()} == {1}
    text = Path("jurat.yaml").read_text()
    assert f"`{after}`" in text
    Path("jurat.yaml").write_text(after.join(text.rsplit(before, 1)))
    second = jurat("run")
    assert (second.code, said in second.out) == (1, True), second.out
