"""Slowing down when an endpoint answers 429."""

from __future__ import annotations

import asyncio


class Pacer:
    """One endpoint's shared back-off."""

    def __init__(self) -> None:
        self.active = False
        self._paused_until = 0.0

    async def turn(self) -> None:
        await asyncio.sleep(self._paused_until - asyncio.get_running_loop().time())

    def sending(self) -> float:
        return asyncio.get_running_loop().time()

    def accepted(self) -> None:
        self.active = False

    def refused(self, sent: float, wait: float | None) -> None:
        self.active = True
        self._paused_until = asyncio.get_running_loop().time() + (0.5 if wait is None else wait)
