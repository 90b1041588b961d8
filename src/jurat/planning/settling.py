"""What settling on the cases at hand would take, and which margin they can earn that way."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from jurat.gate.non_inferiority import LEVEL
from jurat.gate.suite.schedule import PlannedTest, chance_by_round, likely_rounds, likely_tries
from jurat.planning.results import GatePlan, MetricPlan, RunCost, SettlingPlan
from jurat.project.file import Project
from jurat.settings.gate import GateConfig
from jurat.stats.planning import fewest

_MARGIN_STEP = 0.005


def settling_plan(
    metrics: Mapping[str, MetricPlan], whole: GatePlan, gate: GateConfig, power: float, copies: int = 1
) -> SettlingPlan | None:
    """All the disagreement is taken for noise, and the metrics for independent. `copies` repeats each."""
    if not whole.cases or (whole.pass_chance or 0) >= power:
        return None

    def tests(margin: float | None = None) -> list[PlannedTest]:
        found = []
        for name, metric in metrics.items():
            if metric.gated and metric.reach:
                spread = (metric.paired_spread or 0) / (metric.scale[1] - metric.scale[0])
                noise = spread**2 if metric.disagreement is None else metric.disagreement
                sizes = [(metric.reach.cases, margin or metric.margin)]
                in_slice = gate.margin_of(name, in_slice=True)
                sizes += [(own.cases, in_slice) for own in metric.slices.values() if own.critical]
                found += [PlannedTest(n, noise, m, metric.kind == "pass_fail") for n, m in sizes if n]
        return found * copies

    def chance(margin: float | None = None) -> float:
        """Less the unchanged systems that the first look blocks."""
        found = tests(margin)
        blocked = LEVEL if any(test.noise for test in found) else 0.0
        return min(float(chance_by_round(found, gate.max_repeats)[-1]), 1 - blocked)

    if not tests():
        return None
    rounds, widest = likely_rounds(tests(), gate.max_repeats), round(0.5 / _MARGIN_STEP)
    tries = likely_tries(tests(), rounds or gate.max_repeats, gate.max_repeats)
    steps = fewest(lambda n: n > widest or chance(n * _MARGIN_STEP) >= power)
    margin = round(steps * _MARGIN_STEP, 3) if steps <= widest else None
    return SettlingPlan(
        whole.cases, gate.max_repeats, chance(), rounds, round(2 * whole.cases * tries), margin
    )


def with_cost(plan: SettlingPlan, run: RunCost, project: Project) -> SettlingPlan:
    """The plan with its calls and their price, scaled from those of one run."""
    models = [*project.systems.values(), *(model for m in project.metrics.values() for model in m.models)]
    if all(model.is_deterministic for model in models):
        return SettlingPlan(
            plan.cases, plan.max_repeats, 1.0, 1, 2 * plan.cases, None, run.calls, run.cost, True
        )
    runs = max(plan.outputs / (2 * plan.cases * project.config.repeats), 1)
    return replace(plan, calls=round(runs * run.calls), cost=run.cost and runs * run.cost)
