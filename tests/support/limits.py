"""The ways in which servers limit a rate, and an event loop whose waits take no time."""

import asyncio
import selectors
from collections import deque


class TokenBucket:
    def __init__(self, rate, burst):
        self.rate, self.burst, self.level, self.time = rate, burst, burst, None

    def allows(self, now):
        self.level = min(self.burst, self.level + (now - (self.time or now)) * self.rate)
        self.time = now
        allowed = self.level >= 1
        self.level -= allowed
        return allowed


class FixedWindow:
    def __init__(self, calls, seconds=1):
        self.calls, self.seconds, self.window, self.used = calls, seconds, None, 0

    def allows(self, now):
        if self.window != now // self.seconds:
            self.window, self.used = now // self.seconds, 0
        self.used += 1
        return self.used <= self.calls


class SlidingWindow:
    def __init__(self, calls):
        self.times = deque(maxlen=calls)

    def allows(self, now):
        allowed = len(self.times) < self.times.maxlen or now - self.times[0] >= 1
        if allowed:
            self.times.append(now)
        return allowed


class _Skipping(selectors.DefaultSelector):
    now = 1000.3

    def select(self, timeout=None):
        assert timeout is not None, "every task waits, and none for the clock"
        # A real clock never stands still, and a timer that rounding left just ahead relies on that.
        self.now += max(timeout, 1e-7)
        return []


def run_in_simulated_time(coroutine):
    """Run code that does no I/O. The loop's clock jumps to each timer."""
    clock = _Skipping()
    loop = asyncio.SelectorEventLoop(clock)
    loop.time = lambda: clock.now
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        return runner.run(coroutine)
