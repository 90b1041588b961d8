"""Audits and rankings of outputs that have passages and trajectories."""

import json
from pathlib import Path

import pytest
from report.trajectories.agent_project import GROUNDED, PAIRWISE, write_agents

from jurat.auditing.perturbations import with_text
from jurat.records import Reply
from jurat.trajectories import lead_up


@pytest.mark.parametrize("after", [(), ({"role": "user", "content": "Done."},)])
def test_a_perturbed_text_replaces_the_original_in_the_trajectory(after):
    earlier = ({"role": "assistant", "content": "Done."}, {"role": "user", "content": "Again"})
    reply = Reply("Done.", messages=(*earlier, {"role": "assistant", "content": "Done.\n"}, *after))
    perturbed = with_text(reply, "All done.")
    assert perturbed.messages == (*earlier, {"role": "assistant", "content": "All done."}, *after)
    assert after or lead_up(perturbed) == earlier
    assert with_text(Reply("Done."), "All done.") == Reply("All done.")


def test_a_judge_of_passages_is_audited_on_outputs_whose_case_has_no_context(jurat):
    write_agents(GROUNDED)
    jurat("run")
    found = jurat("audit", "--probe", "style", "--json").json["metrics"]["done"]
    assert found["material"].startswith("20 of your cases")
    prompts = map(json.loads, Path("prompts.jsonl").read_text().splitlines())
    perturbed = [prompt for prompt in prompts if "## **It is done.**" in prompt]
    assert len(perturbed) >= 20
    assert {(prompt.count("It is done."), "A change costs $50." in prompt) for prompt in perturbed} == {
        (1, True)
    }


def test_a_judge_of_passages_ranks_systems_where_the_case_has_no_context(jurat):
    prompt = "{{ context }} {{ output_a }} {{ output_b }}"
    write_agents({"type": "pairwise", "python": PAIRWISE["python"], "prompt": prompt})
    jurat("run")
    assert jurat("rank", "--json").json["battles"] == 20
