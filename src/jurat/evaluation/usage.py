"""What the calls behind a run took in tokens, money and time, and which model versions answered them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from jurat.gate.results import Usage
from jurat.records import CallFigures
from jurat.store.database import Store
from jurat.store.rows import RunRecord
from jurat.store.usage import judge_calls, system_calls, user_calls


def usage_of(calls: Sequence[CallFigures], made: Callable[[CallFigures], bool] = lambda call: True) -> Usage:
    """A total is unknown as soon as one of its parts is. The calls that were not `made` now are reused."""
    if not calls:
        return Usage()
    _, _, inputs, outputs, latencies, costs, versions = zip(*calls, strict=True)
    timed = [latency for latency in latencies if latency is not None]
    median, p95 = np.percentile(timed, [50, 95]).tolist() if timed else (None, None)
    paid = [call.cost for call in calls if made(call)]
    return Usage(
        reused=len(calls) - len(paid),
        spent=None if None in paid else math.fsum(filter(None, paid)),
        calls=len(calls),
        input_tokens=None if None in inputs else sum(inputs),
        output_tokens=None if None in outputs else sum(outputs),
        cost=None if None in costs else math.fsum(costs),
        latency_median_ms=median,
        latency_p95_ms=p95,
        model_versions=tuple(sorted(set(versions) - {None})),
    )


class RunCalls:
    """The calls that one run made to its systems and to its judges."""

    def __init__(self, store: Store, run: RunRecord) -> None:
        self._run = run
        self.of_systems = {system: system_calls(store, run.number, system) for system in run.systems}
        self._judged = {
            info.name: {system: judge_calls(store, run.number, system, info.name) for system in run.systems}
            for info in run.metrics
            if info.judged
        }
        # The comparison with an anchor shares its main run's calls, and answers only for those that it adds.
        self._counted = RunCalls(store, store.run(run.main_run, unfinished=True)).ids if run.main_run else ()
        self.usage = {system: usage_of(calls, self._made) for system, calls in self.of_systems.items()}

    @property
    def ids(self) -> set[int]:
        judged = (call for metric in self._judged for call in self.of_judge(metric))
        return {call.call for call in chain(judged, *self.of_systems.values())}

    def of_judge(self, metric: str) -> list[CallFigures]:
        return list(chain.from_iterable(self._judged.get(metric, {}).values()))

    def judge_usage(self, system: str) -> Usage | None:
        calls = {call.call: call for by_system in self._judged.values() for call in by_system[system]}
        return usage_of(list(calls.values()), self._made) if calls else None

    def user_usage(self, store: Store, system: str) -> Usage | None:
        """Two systems that say the same get the same next turn from one call, which then counts for both."""
        found = user_calls(store, self._run.number, system) if "simulated_user" in self._run.signature else []
        if not found:
            return None
        reused = sum(calls for calls, totals in found if not self._made(totals))
        usage = usage_of([totals for _, totals in found], self._made)
        return replace(usage, calls=sum(calls for calls, _ in found), reused=reused)

    def _made(self, call: CallFigures) -> bool:
        return call.run == (self._run.main_run or self._run.number) and call.call not in self._counted

    def reported_versions(self) -> dict[str, Any]:
        return {
            "systems": {system: usage.model_versions for system, usage in self.usage.items()},
            "judges": {metric: self.judge_versions(metric, *self._run.systems) for metric in self._judged},
        }

    def mismatched_judges(self) -> Iterator[tuple[str, str]]:
        """Each metric whose judge was not the same model version for both systems, with a sentence."""
        baseline, candidate = self._run.baseline, self._run.candidate
        if not (baseline and candidate):
            return
        for metric in self._judged:
            old, new = self.judge_versions(metric, baseline), self.judge_versions(metric, candidate)
            if old and new and old != new:
                sentence = (
                    f'The judge of "{metric}" answered as {", ".join(old)} for {baseline} and as '
                    f"{', '.join(new)} for {candidate}, so their scores cannot be compared. "
                    "Judge both again with `jurat run --no-cache`."
                )
                yield metric, sentence

    def model_changes(self) -> Iterator[str]:
        """A warning for each model that answered the systems' calls as more than one version."""
        by_model: dict[str, set[str]] = {}
        for system, identity in self._run.systems.items():
            if identity.get("model"):
                by_model.setdefault(identity["model"], set()).update(self.usage[system].model_versions)
        for model, versions in by_model.items():
            if len(versions) > 1:
                yield (
                    f"{model} answered as {' and '.join(sorted(versions))}, so a difference may come from "
                    "the model and not from your change. Pin a version, or ask again with --no-cache."
                )

    def judge_versions(self, metric: str, *systems: str) -> list[str]:
        calls = (call for system in systems for call in self._judged[metric][system])
        return sorted({call.model_version for call in calls if call.model_version})
