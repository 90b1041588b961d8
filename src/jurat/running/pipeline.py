"""Taking cases through generation and scoring, each stage at its own pace."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from jurat.records import Case, Output, Score
from jurat.running.blocking import all_or_none
from jurat.running.caller import Caller
from jurat.running.case_work import Generated, Work

_BACKLOG_CHARS = 30_000_000
"""How far generation may run ahead of scoring. The outputs in between are in memory."""
_CHARS_PER_CASE = 3_000
"""What a waiting case weighs before its outputs."""
_CASES_PER_TURN = 200
"""Cached work never waits. A pause this often lets it be saved, shown and interrupted."""

Done = Callable[[int, Sequence[Output], Sequence[Score]], None]


@dataclass(slots=True)
class _Open:
    position: int
    case: Case
    waiting: int
    generated: list[Generated] = field(default_factory=list)
    weight: int = _CHARS_PER_CASE


class Pipeline:
    """Cases go out in order. `done` gets each with its outputs and scores, and may raise to end the run.

    With a `window`, `done` gets the cases in their own order too, and no case starts that far ahead of it.
    """

    def __init__(
        self, work: Work, caller: Caller, done: Done, *, concurrency: int, window: int | None = None
    ):
        self._work = work
        self._caller = caller
        self._done = done
        self._concurrency = concurrency
        self._window = window
        self._open: dict[int, tuple[_Open, list[Score] | None]] = {}
        self._backlog = 0
        self._room = asyncio.Event()
        self._to_score: asyncio.Queue[_Open | None] = asyncio.Queue()

    async def run(self, cases: Sequence[tuple[int, Case]]) -> None:
        """Take these cases, each with its place in the run."""
        work = self._work
        judges = {config.signature for metric in work.metrics for config in metric.models}
        scorers = min(self._concurrency * max(len(judges), 1), len(cases))
        units = self._units(cases)

        async def generate_all() -> None:
            workers = self._concurrency * max(len(work.systems), 1)
            await all_or_none(*(self._generate(units) for _ in range(workers)))
            for _ in range(scorers):
                self._to_score.put_nowait(None)

        await all_or_none(generate_all(), *(self._score() for _ in range(scorers)))

    def _units(self, cases: Sequence[tuple[int, Case]]) -> Iterator[tuple[_Open, str, int] | None]:
        """Each output to ask for, or `None` for as long as there is no room for another case."""
        work = self._work
        wanted = [(system, repeat) for system in work.systems for repeat in range(work.repeats)]
        for position, case in cases:
            while self._backlog > _BACKLOG_CHARS or (self._window and len(self._open) >= self._window):
                yield None
            opened = _Open(position, case, len(wanted))
            self._open[position] = (opened, None)
            self._backlog += opened.weight
            for recorded in work.recorded.values():
                for generated in recorded(case):
                    self._add(opened, generated)
            for system, repeat in wanted:
                yield opened, system, repeat

    async def _generate(self, units: Iterator[tuple[_Open, str, int] | None]) -> None:
        for unit in units:
            if unit is None:
                self._room.clear()
                await self._room.wait()
                continue
            opened, system, repeat = unit
            self._add(opened, await self._work.generate(self._caller, opened.case, system, repeat))
            opened.waiting -= 1
            if not opened.waiting:
                self._to_score.put_nowait(opened)
                if opened.position % _CASES_PER_TURN == 0:
                    await asyncio.sleep(0)

    def _add(self, opened: _Open, generated: Generated) -> None:
        chars = len(generated.output.reply.text) if generated.output.reply else 0
        opened.generated.append(generated)
        opened.weight += chars
        self._backlog += chars

    async def _score(self) -> None:
        order = {system: i for i, system in enumerate([*self._work.recorded, *self._work.systems])}
        while opened := await self._to_score.get():
            opened.generated.sort(key=lambda found: (order[found.output.system], found.output.repeat))
            scores = await self._work.score(self._caller, opened.case, opened.generated)
            if not self._window:
                self._close(opened, scores)
                continue
            self._open[opened.position] = (opened, scores)
            while self._open and (first := next(iter(self._open.values())))[1] is not None:
                self._close(first[0], first[1])

    def _close(self, opened: _Open, scores: list[Score]) -> None:
        del self._open[opened.position]
        self._backlog -= opened.weight
        self._room.set()
        self._done(opened.position, [output for output, _ in opened.generated], scores)
