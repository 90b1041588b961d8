"""Progress on standard error."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from jurat.console.printing import err
from jurat.text import count, dollars

if TYPE_CHECKING:
    from jurat.running.rescore import Progress

LOG_EVERY_SECONDS = 30.0
_ENOUGH_FOR_A_RATE = 3


class _ProgressLine:
    """The latest figures. Taking them is cheap, and they are put into words only when they are shown."""

    def __init__(self, title: str, *, logged: bool) -> None:
        self.title, self.logged = title, logged
        self.started = self.last_logged = time.monotonic()
        self.resumed_at: int | None = None
        self.done = self.total = self.errors = 0
        self.cost: float | None = None

    def __call__(self, done: int, total: int, errors: int = 0, cost: float | None = None, /) -> None:
        # The count starts again with each round of repeats.
        if self.resumed_at is None or done < self.done:
            self.started, self.resumed_at = time.monotonic(), done
        self.done, self.total, self.errors, self.cost = done, total, errors, cost
        if self.logged and time.monotonic() >= self.last_logged + LOG_EVERY_SECONDS:
            self.last_logged = time.monotonic()
            print(f"{self.title}: {self}", file=sys.stderr, flush=True)

    def __str__(self) -> str:
        parts = [f"{self.done:,} of {self.total:,}"]
        fresh = self.done - (self.resumed_at or 0)
        if fresh >= _ENOUGH_FOR_A_RATE:
            rate = fresh / max(time.monotonic() - self.started, 0.001)
            parts.append(f"{rate:,.1f}/s" if rate >= 1 else f"{rate * 60:.1f}/min")
            parts.append(f"{timedelta(seconds=round((self.total - self.done) / rate))} left")
        if self.cost:
            parts.append(dollars(self.cost))
        return ", ".join([*parts, count(self.errors, "error")])


@contextmanager
def progress_bar(title: str = "Running") -> Iterator[Progress]:
    """A bar on a terminal. In a log, a line every half minute, so that a long run is seen to be alive."""
    state = _ProgressLine(title, logged=not sys.stderr.isatty())
    if state.logged:
        yield state
        return

    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table

    def draw() -> Table:
        row = Table.grid(padding=(0, 1))
        row.add_row(title, ProgressBar(state.total or None, state.done, width=20), str(state))
        return row

    with Live(console=err.console, get_renderable=draw, transient=True, redirect_stdout=False):
        yield state
