"""Adding repeats to cases that a run has already scored."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import NamedTuple

from jurat.records import ANSWERED, Case, CaseRecords, Score
from jurat.running.caller import Caller
from jurat.running.case_runner import CaseRunner, GeneratedOutput


class CaseWork(NamedTuple):
    """What one case needs."""

    repeats: Sequence[tuple[str, int]]
    """The system and the repeat of each new output."""
    skips: Collection[str]
    """The metrics that are not to score them."""


@dataclass(frozen=True, kw_only=True)
class RepeatRunner(CaseRunner):
    """Gives each case with all its outputs and scores: the earlier ones as they were, and the new ones."""

    work: Mapping[str, CaseWork]
    """By case id."""
    saved: Callable[[Case], CaseRecords]
    replayed: Collection[str]
    """The systems whose first output stands for each new one, so that only its judges are asked again."""
    _open: dict[str, CaseRecords] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls,
        runner: CaseRunner,
        work: Mapping[str, CaseWork],
        saved: Callable[[Case], CaseRecords],
        replayed: Collection[str],
    ) -> RepeatRunner:
        own = {each.name: getattr(runner, each.name) for each in fields(runner)}
        return cls(**own, work=work, saved=saved, replayed=replayed)

    def at_hand(self, case: Case) -> list[GeneratedOutput]:
        self._open[case.id] = self.saved(case)
        return self._earlier(case)

    def to_generate(self, case: Case) -> Sequence[tuple[str, int]]:
        return self.work[case.id].repeats

    async def generate(self, caller: Caller, case: Case, system: str, repeat: int) -> GeneratedOutput:
        if system in self.replayed:
            first = next(each for each in self._earlier(case) if each.output.system == system)
            found = first._replace(output=replace(first.output, repeat=repeat))
        else:
            found = await super().generate(caller, case, system, repeat)
        return found._replace(skips=self.work[case.id].skips)

    async def score(
        self, caller: Caller, case: Case, generated: Sequence[GeneratedOutput], earlier: Sequence[Score] = ()
    ) -> list[Score]:
        """Whether a blank counts as an answer depends on all the tries, so `answered` is worked out anew."""
        saved = [score for score in self._open.pop(case.id).scores if score.metric != ANSWERED]
        return await super().score(caller, case, generated, [*earlier, *saved])

    def _earlier(self, case: Case) -> list[GeneratedOutput]:
        saved, every = self._open[case.id], {metric.info.name for metric in self.metrics}
        failed = {(s.system, s.repeat) for s in saved.scores if s.metric == ANSWERED and s.value == 0}
        return [
            GeneratedOutput(o, not o.reply and (o.system, o.repeat) in failed, every) for o in saved.outputs
        ]
