"""Retries, back-off and giving up, once for everything that is reached over HTTP."""

from __future__ import annotations

import asyncio
import random
from collections import Counter
from collections.abc import Awaitable, Callable
from time import monotonic

from jurat.errors import CallFailed, InputError, JuratError, RunStopped
from jurat.models.config import ModelConfig
from jurat.models.faults import Cause, Fault
from jurat.models.pacer import Pacer
from jurat.models.secrets import Scrubber
from jurat.models.throttle import Lane
from jurat.records import Reply

FIRST_WAIT = 0.5
LONGEST_BACK_OFF = 8.0
LONGEST_THROTTLED_WAIT = 30.0
LONGEST_ASKED_WAIT = 120.0
MOST_TIMEOUTS = 3
MOST_THROTTLES = 50
# With the default retries, the waits between these add up to over a minute, the span of most rate limits.
EXTRA_THROTTLES = 3
# A model is taken to be down after this many calls lost in a row, or after fewer that took this long.
DOWN_AFTER_CALLS = 100
DOWN_AFTER_SLOW_CALLS = (5, 120.0)
_SHOWN = 500


class Retrier:
    """Sends one config's calls through its lane and its endpoint's pacer."""

    def __init__(
        self,
        config: ModelConfig,
        lane: Lane,
        pacer: Pacer,
        scrubber: Scrubber,
        *,
        where: str,
        key_remedy: str,
        failure: type[CallFailed] = CallFailed,
    ) -> None:
        self._retries = config.retries
        self._lane = lane
        self._pacer = pacer
        self._scrubber = scrubber
        self._where = where
        self._key_remedy = key_remedy
        self._failure = failure

    async def call(self, attempt: Callable[[], Awaitable[Reply]], size: int) -> Reply:
        """Try until there is a reply. `Fault` escapes only for `Cause.REQUEST`, which the caller may mend."""
        lane, pacer = self._lane, self._pacer
        # The slot is kept through the waits, so that a failing endpoint gets fewer calls, not more.
        async with lane.slots:
            if lane.lost:
                self._stop_if_down()
            history: _History | None = None
            while True:
                if lane.limited and not lane.stopped:
                    await lane.admit(size)
                if pacer.active and not lane.stopped:
                    await pacer.turn()
                if lane.stopped:
                    raise type(lane.stopped)(str(lane.stopped))
                sent = pacer.sending()
                try:
                    reply = await attempt()
                except Fault as fault:
                    history = history or _History(lane.successes, sent)
                    await asyncio.sleep(self._wait_after(fault, history, sent))
                    continue
                pacer.accepted()
                lane.successes += 1
                lane.lost = 0
                if lane.limited:
                    lane.settle(size, reply)
                return reply

    def describe(self, fault: Fault) -> str:
        """The fault in words that are safe to show and store."""
        said = self._scrubber.message(str(fault))
        return f"{self._where}: {said[:_SHOWN].rstrip('.')}{'…' if len(said) > _SHOWN else '.'}"

    def stop(self, error: JuratError) -> JuratError:
        """Let no more calls start."""
        self._lane.stopped = error
        return error

    def _wait_after(self, fault: Fault, history: _History, sent: float) -> float:
        """Seconds until the next attempt. Raises where there should be none."""
        cause, said = fault.cause, self.describe(fault)
        if cause is Cause.REQUEST:
            raise fault
        if error := self._final(cause, said):
            raise error from None
        if fault.wait and fault.wait > LONGEST_ASKED_WAIT:
            remedy = f"It asks for a wait of {fault.wait:.0f} s. Run again after that."
            raise self.stop(RunStopped(f"{said} {remedy}")) from None
        history.add(cause, self._lane.successes)
        if cause is Cause.THROTTLED:
            self._pacer.refused(sent, fault.wait)
            if history.unanswered >= self._retries + EXTRA_THROTTLES:
                remedy = "It refuses every call. Check the account's rate limits, then run again."
                raise self.stop(RunStopped(f"{said} {remedy}")) from None
            if history.faults[cause] >= MOST_THROTTLES:
                raise CallFailed(f"{said} Gave up after {MOST_THROTTLES} refusals.") from None
            back_off = min(FIRST_WAIT * 2 ** (history.unanswered - 1), LONGEST_THROTTLED_WAIT)
            return back_off * random.uniform(1, 1.25) if fault.wait is None else fault.wait
        failures = history.faults.total() - history.faults[Cause.THROTTLED]
        never_reached = cause is Cause.UNREACHABLE and not self._lane.successes and failures > 2
        if failures > self._retries or history.faults[Cause.TIMEOUT] >= MOST_TIMEOUTS or never_reached:
            raise self._give_up(cause, said, history, failures) from None
        back_off = min(FIRST_WAIT * 2 ** (failures - 1), LONGEST_BACK_OFF)
        return back_off * random.uniform(0.75, 1) if fault.wait is None else fault.wait

    def _final(self, cause: Cause, said: str) -> JuratError | None:
        """The error for a fault that no retry can mend."""
        match cause:
            case Cause.KEY:
                return self.stop(RunStopped(f"{said} {self._key_remedy}"))
            case Cause.QUOTA:
                return self.stop(RunStopped(f"{said} Add credit or raise the quota, then run again."))
            case Cause.CERTIFICATE:
                return self.stop(RunStopped(f"{said} To trust your own authority, set SSL_CERT_FILE."))
            case Cause.ADDRESS if not self._lane.successes:
                return self.stop(InputError(f"{said} Check the address and the model's name."))
            case Cause.ADDRESS | Cause.CASE:
                return self._failure(said)
        return None

    def _give_up(self, cause: Cause, said: str, history: _History, failures: int) -> JuratError:
        lane = self._lane
        alone = lane.successes == history.first_successes
        if cause is Cause.UNREACHABLE and (alone or history.unanswered > 1):
            return self.stop(
                RunStopped(f"{said} Check the address and that the server is up, then run again.")
            )
        if alone:
            lane.failing_since = lane.failing_since if lane.lost else history.started
            lane.lost += 1
            lane.last_fault = said
        tries = f" Gave up after {failures} attempts." if failures > 1 else ""
        # A network that fails says nothing about the user's code.
        return (CallFailed if cause is Cause.UNREACHABLE else self._failure)(said + tries)

    def _stop_if_down(self) -> None:
        """Asked only as a new call starts: a few cases that always fail are missing scores, not an outage."""
        lane = self._lane
        calls, seconds = DOWN_AFTER_SLOW_CALLS
        if lane.lost >= DOWN_AFTER_CALLS or (
            lane.lost >= calls and monotonic() - lane.failing_since > seconds
        ):
            remedy = f"The last {lane.lost} calls all failed. Run again when it works."
            self.stop(lane.stopped or RunStopped(f"{lane.last_fault} {remedy}"))


class _History:
    """One call's failed attempts."""

    def __init__(self, successes: int, started: float) -> None:
        self.started = started
        self.first_successes = self._successes = successes
        self.faults: Counter[Cause] = Counter()
        self.unanswered = 0
        """Its failures since any call in the lane last succeeded."""

    def add(self, cause: Cause, successes: int) -> None:
        self.faults[cause] += 1
        self.unanswered = self.unanswered + 1 if successes == self._successes else 1
        self._successes = successes
