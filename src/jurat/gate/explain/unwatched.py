"""Warnings about what got much worse where the gate was not asked to look: cost and pass^k."""

from __future__ import annotations

from collections.abc import Iterator

from jurat.gate.results import Evaluation
from jurat.settings.gate import GateConfig
from jurat.text import dollars, percent

_MUCH_DEARER = 1.5


def unwatched(found: Evaluation, gate: GateConfig | None) -> Iterator[str]:
    if not (gate and found.baseline and found.candidate) or found.verdict == "block":
        return
    old, new = found.systems[found.baseline], found.systems[found.candidate]
    before, after = (own.cost / own.calls if own and own.cost else 0.0 for own in (old.usage, new.usage))
    if before and after >= _MUCH_DEARER * before and "cost" not in gate.max_increase:
        yield (
            f"{found.candidate} costs {dollars(after)} per output, and {found.baseline} {dollars(before)}. "
            "To gate on that, set gate.max_increase, as in {cost: 0.2}."
        )
    for name, compared in found.metrics.items():
        repeats = [own.metrics[name].repeats if name in own.metrics else None for own in (old, new)]
        if compared.reduce != "mean" or not compared.gated or not (repeats[0] and repeats[1]):
            continue
        then, now = repeats[0].pass_all_k, repeats[1].pass_all_k
        if then and now and repeats[0].k == repeats[1].k and now.high < then.low - compared.margin:
            yield (
                f'{found.candidate} is less reliable on "{name}": all {repeats[1].k} repeats pass in '
                f"{percent(now.estimate)} of cases, down from {percent(then.estimate)}. The gate compares "
                "the mean. To gate on this, give the metric `reduce: all`."
            )
