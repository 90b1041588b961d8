"""Keeping a run within `--max-cost`."""

from __future__ import annotations

import asyncio

from jurat.errors import BudgetSpent, RunStopped
from jurat.models.request import Model, Request
from jurat.records import Reply


class Budget:
    """Wraps a model. It starts a paid call only if that fits, and lets those in flight end before it stops.

    A call's cost is known only afterwards. So each is expected to cost as much as the dearest so far from
    its model, and a model's first call goes alone.
    """

    def __init__(self, model: Model, limit: float) -> None:
        self._model = model
        self._limit = limit
        self._spent = 0.0
        self._dearest: dict[str, float] = {}
        self._in_flight: list[float] = []
        self._settled = asyncio.Condition()
        self._unpriced: str | None = None

    async def __call__(self, request: Request, /) -> Reply:
        config = request.model
        if config.model is None:
            return await self._model(request)
        reserved = await self._reserve(config.signature)
        try:
            reply = await self._model(request)
            if reply.cost is None:
                self._unpriced = config.name
            self._spent += reply.cost or 0
            self._dearest[config.signature] = max(self._dearest.get(config.signature, 0), reply.cost or 0)
            return reply
        finally:
            self._in_flight.remove(reserved)
            async with self._settled:
                self._settled.notify_all()

    async def _reserve(self, model: str) -> float:
        """Wait until the expected cost of a call fits beside those in flight, and set it aside."""

        def expected() -> float:
            return self._dearest.get(model, self._limit - self._spent)

        def fits() -> bool:
            return not self._unpriced and self._spent + sum(self._in_flight) + expected() <= self._limit

        async with self._settled:
            await self._settled.wait_for(lambda: fits() or not self._in_flight)
            if self._unpriced:
                raise RunStopped(
                    f"--max-cost cannot be kept, because the price of {self._unpriced} is unknown. "
                    "Set its `price` in the project file, or leave --max-cost out."
                )
            if self._spent + self._dearest.get(model, max(self._dearest.values(), default=0)) > self._limit:
                raise BudgetSpent(
                    f"Stopped at the budget: ${self._spent:.4g} of ${self._limit:g} is spent. "
                    "Every reply is saved. Run the same command to spend as much again and go on."
                )
            self._in_flight.append(expected())
            return expected()
