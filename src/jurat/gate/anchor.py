"""A second comparison, with an older baseline, so that small accepted drops cannot add up.

A pass needs both comparisons to pass, so neither needs a stricter test for it (an intersection-union test).
Either can block, so each has half of the chance of a false block: see `GateConfig.comparisons`.
"""

from __future__ import annotations

from dataclasses import replace

from jurat.gate.decision import worst
from jurat.gate.results import Evaluation
from jurat.settings.gate import GateConfig


def against_anchor(gate: GateConfig) -> GateConfig:
    """The gate of that comparison. The rules about the candidate alone are checked once, in the main one."""
    own_rules: dict[str, object] = {"must_pass": (), "must_pass_cases": (), "min": {}, "min_per_slice": {}}
    return gate.model_copy(update={"baseline": gate.anchor, "max_hard_fail_rate": None, **own_rules})


def with_anchor(main: Evaluation, anchor: Evaluation) -> Evaluation:
    """The whole verdict, with the deciding comparison's reasons first."""
    verdict, lead = worst([main.verdict, anchor.verdict]), f"Against the anchor {anchor.baseline}"
    decides = verdict != main.verdict
    if decides:
        alone = f"Against {main.baseline} alone, the verdict would be {main.verdict}."
        reasons = [*(f"{lead}: {reason}" for reason in anchor.reasons), alone]
        if verdict == "inconclusive" and (anchor.new_cases or anchor.removed_cases):
            reasons.append("To give the anchor today's cases, move it up with `jurat accept --anchor`.")
    else:
        also = " too" if anchor.verdict == verdict else ""
        reasons = [*main.reasons, f"{lead}, the verdict is {anchor.verdict}{also}."]
    said = {warning.replace(main.baseline or "", anchor.baseline or "") for warning in main.warnings}
    more = (f"{lead}: {warning}" for warning in anchor.warnings if warning not in {*said, *main.warnings})
    counted = [each for each in (main, anchor) if each.verdict == verdict]
    return replace(
        main,
        verdict=verdict,
        reasons=tuple(reasons),
        warnings=(*main.warnings, *more),
        # A pass holds as far as both comparisons do, and any other verdict as far as one of them does.
        scope="suite"
        if (any if verdict == "pass" else all)(e.scope == "suite" for e in counted)
        else "traffic",
        anchor=anchor,
        _worse_on={f"{lead}: {reason}": name for reason, name in anchor._worse_on.items()}
        if decides
        else main._worse_on,
        _anchor_decides=decides,
        _can_settle=verdict == "inconclusive" and any(each._can_settle for each in counted),
    )
