"""Models that are set up at the first call, so that a run served by the cache needs no key and no client."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from jurat.models.config import ModelConfig
from jurat.models.pool import ModelPool, check_ready
from jurat.models.request import Model, Request
from jurat.records import Reply


@asynccontextmanager
async def models_on_demand(configs: Iterable[ModelConfig], concurrency: int) -> AsyncIterator[Model]:
    """All of `configs` are checked before the first call, so a judge's missing key costs no generation."""
    unchecked = list(configs)
    async with ModelPool(concurrency, unchecked) as pool:

        async def ask(request: Request, /) -> Reply:
            if unchecked:
                check_ready(unchecked)
                unchecked.clear()
            return await pool(request)

        yield ask
