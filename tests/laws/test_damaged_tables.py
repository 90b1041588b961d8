"""Laws 2 to 4 on generated score tables: no mix of damages turns a block into a pass."""

import random
from dataclasses import astuple, replace

import pytest
from support import harm
from support.harm import DAMAGES, HARMS, decided, harmed_world

from jurat.gate import decision
from jurat.gate.findings import Finding


def damaged(kind, seed, damages=DAMAGES):
    rng = random.Random(f"{kind} {seed}")
    world = harmed_world(kind, rng)
    assert decided(world).verdict == "block"
    for damage in rng.sample(damages, rng.randint(1, min(len(damages), 4))):
        damage(world, rng)
        world.done.append(damage.__name__)
    return world


@pytest.mark.parametrize("seeds", [range(15), pytest.param(range(15, 100), marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", HARMS)
def test_no_damage_gives_a_pass_and_every_case_is_counted(kind, seeds):
    for seed in seeds:
        world = damaged(kind, seed)
        found = decided(world)
        assert found.verdict != "pass", (seed, world.done)
        assert found.reasons
        for name, part in [(None, found.metrics["m"]), *found.metrics["m"].slices.items()]:
            states = [row.state for row in world.rows if name in (None, *row.case.slices)]
            total, *shares = astuple(part.cases)
            assert total == sum(shares) == len(states) and min(shares) >= 0, (seed, world.done)
            assert (part.cases.new, part.cases.removed) == (states.count("new"), states.count("removed"))


@pytest.mark.parametrize("seeds", [range(5), pytest.param(range(5, 40), marks=pytest.mark.slow)])
@pytest.mark.parametrize("settles", ["exact", "repeats"])
@pytest.mark.parametrize("kind", HARMS)
def test_settling_turns_no_damaged_block_into_a_pass(kind, settles, seeds):
    for seed in seeds:
        world = damaged(kind, seed, [damage for damage in DAMAGES if damage is not harm.stop_early])
        assert decided(replace(world, settles=settles)).verdict != "pass", (seed, world.done)


@pytest.mark.parametrize("kind", HARMS)
def test_without_the_harm_the_same_tables_pass(kind):
    for seed in range(5):
        world = harmed_world(kind, random.Random(seed))
        world.rows = [
            replace(row, new=row.old, labels=row.labels and (1, 1)) if row.harmed else row
            for row in world.rows
        ]
        assert decided(world).verdict == "pass"


@pytest.mark.parametrize(
    ("kind", "damage", "findings"),
    [
        ("metric", harm.delete, {Finding.LOSSES_COULD_FAIL, Finding.LOSSES_COULD_BLOCK}),
        ("slice", harm.edit, {Finding.LOSSES_COULD_BLOCK}),
        ("slice", harm.blank, {Finding.LOSSES_COULD_BLOCK}),
        ("slice", harm.regroup, {Finding.CASES_FAIL}),
        ("must_pass", harm.delete, {Finding.UNSETTLED}),
        ("hidden", harm.thin_labels, {Finding.WEAK_LABELS_FAIL, Finding.WEAK_LABELS_DOUBT}),
    ],
)
def test_these_damages_do_give_a_pass_once_the_gate_ignores_their_findings(
    monkeypatch, kind, damage, findings
):
    """This shows that the generated damage is strong enough for the test above to mean something."""
    worlds, outcome = [damaged(kind, seed, [damage]) for seed in range(10)], decision._outcome

    def blind(role, found):
        return outcome(role, found - findings | {Finding.SCORES_PASS} if found & findings else found)

    monkeypatch.setattr(decision, "_outcome", blind)
    assert any(decided(world).verdict == "pass" for world in worlds)
