"""Taking cases through generation and scoring: two pools of workers, with a queue between them."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from jurat.records import Case, Output, Score
from jurat.running.caller import Caller
from jurat.running.case_runner import CaseRunner, GeneratedOutput
from jurat.running.tasks import gather_or_cancel

_BACKLOG_CHARS = 30_000_000
"""How far generation may run ahead of scoring. The outputs in between are in memory."""
_CHARS_PER_CASE = 3_000
"""What a waiting case counts for in the backlog, besides its outputs."""
_CASES_PER_TURN = 200
"""Cached replies never yield to the event loop. A pause this often lets it save, show progress and stop."""

OnCaseDone = Callable[[int, Sequence[Output], Sequence[Score]], None]
"""Told a case's position, its outputs and their scores. It may raise to end the run."""


@dataclass(slots=True)
class _OpenCase:
    position: int
    case: Case
    waiting: int
    """How many of its outputs are still to come."""
    generated: list[GeneratedOutput] = field(default_factory=list)
    chars: int = _CHARS_PER_CASE
    scores: list[Score] | None = None


@dataclass
class Pipeline:
    """Starts the cases in order, and passes each to `done` when it is scored.

    With a `window`, they also reach `done` in order, and at most that many are open at once.
    """

    runner: CaseRunner
    caller: Caller
    done: OnCaseDone
    concurrency: int
    window: int | None = None
    wanted: Callable[[int], bool] = lambda position: True
    """Asked just before a case is started. A case that is no longer wanted is left out."""

    def __post_init__(self) -> None:
        self._open: dict[int, _OpenCase] = {}
        self._backlog = 0
        self._has_room = asyncio.Event()
        self._to_score: asyncio.Queue[_OpenCase | None] = asyncio.Queue()

    async def run(self, cases: Sequence[tuple[int, Case]]) -> None:
        """Take these cases, each with its place in the run."""
        runner = self.runner
        judges = {config.signature for metric in runner.metrics for config in metric.models}
        scorers = min(self.concurrency * max(len(judges), 1), len(cases))
        jobs = self._jobs(cases)

        async def generate_all() -> None:
            workers = self.concurrency * max(len(runner.systems), 1)
            await gather_or_cancel(*(self._generate(jobs) for _ in range(workers)))
            for _ in range(scorers):
                self._to_score.put_nowait(None)

        await gather_or_cancel(generate_all(), *(self._score() for _ in range(scorers)))

    def _jobs(self, cases: Sequence[tuple[int, Case]]) -> Iterator[tuple[_OpenCase, str, int] | None]:
        """Each output to ask for, or `None` for as long as there is no room for another case."""
        runner = self.runner
        for position, case in cases:
            while self._backlog > _BACKLOG_CHARS or (self.window and len(self._open) >= self.window):
                yield None
            if not self.wanted(position):
                continue
            outputs = runner.to_generate(case)
            opened = self._open[position] = _OpenCase(position, case, len(outputs))
            self._backlog += opened.chars
            for generated in runner.at_hand(case):
                self._add(opened, generated)
            for system, repeat in outputs:
                yield opened, system, repeat

    async def _generate(self, jobs: Iterator[tuple[_OpenCase, str, int] | None]) -> None:
        for job in jobs:
            if job is None:
                self._has_room.clear()
                await self._has_room.wait()
                continue
            opened, system, repeat = job
            self._add(opened, await self.runner.generate(self.caller, opened.case, system, repeat))
            opened.waiting -= 1
            if not opened.waiting:
                self._to_score.put_nowait(opened)
                if opened.position % _CASES_PER_TURN == 0:
                    await asyncio.sleep(0)

    def _add(self, opened: _OpenCase, generated: GeneratedOutput) -> None:
        chars = generated.output.reply.size if generated.output.reply else 0
        opened.generated.append(generated)
        opened.chars += chars
        self._backlog += chars

    async def _score(self) -> None:
        order = {system: i for i, system in enumerate([*self.runner.recorded, *self.runner.systems])}
        while opened := await self._to_score.get():
            opened.generated.sort(key=lambda found: (order[found.output.system], found.output.repeat))
            opened.scores = await self.runner.score(self.caller, opened.case, opened.generated)
            if self.window:
                while self._open and (first := next(iter(self._open.values()))).scores is not None:
                    self._close(first)
            else:
                self._close(opened)

    def _close(self, opened: _OpenCase) -> None:
        del self._open[opened.position]
        self._backlog -= opened.chars
        self._has_room.set()
        self.done(opened.position, [each.output for each in opened.generated], opened.scores or [])
