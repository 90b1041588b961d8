"""Sending the heavy part of a run to a Ray cluster. The store, the cache and the limits stay here."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import AsyncIterator, Awaitable, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jurat.errors import InputError, UserCodeFailed, missing_extra
from jurat.metrics.base import Metric, MetricConfig, Subject
from jurat.models.config import ModelConfig
from jurat.models.request import Model, Request
from jurat.models.systems.function import is_traced
from jurat.records import Reply, Score
from jurat.running.case_runner import CaseRunner
from jurat.running.ray.worker import MissingDependency, Workload
from jurat.usercode import Scope, UserFunction

if TYPE_CHECKING:
    from jurat.running.ray.pool import WorkerPool


@asynccontextmanager
async def on_cluster(
    address: str,
    root: Path,
    runner: CaseRunner,
    metric_configs: Mapping[str, MetricConfig],
    model: Model,
    concurrency: int,
) -> AsyncIterator[tuple[CaseRunner, Model]]:
    """The same runner and model, with local models and the user's functions running on the cluster."""
    if not importlib.util.find_spec("ray"):
        raise missing_extra("Running on a cluster", "ray")
    from jurat.running.ray.connection import connected, pack
    from jurat.running.ray.pool import WorkerPool

    heavy = [config for config in runner.models if config.heavy]
    # A judge stays here, because its calls must pass the cache. Only the calls go to a worker.
    sent = {m.info.name: metric_configs[m.info.name] for m in runner.metrics if m.heavy and not m.models}
    workload = pack(Workload(heavy, sent), root)
    most = concurrency * max(len(heavy) + len(sent), 1)
    async with (
        connected(address, root, [config.folder for config in heavy if config.folder]),
        aclosing(WorkerPool(workload, most)) as workers,
    ):
        metrics = [_on_workers(m, workers) if m.info.name in sent else m for m in runner.metrics]
        yield replace(runner, metrics=metrics), _ClusterModel(workers, heavy, model)


def _on_workers(metric: Metric, workers: WorkerPool) -> Metric:
    def score(subject: Subject, ask: Model) -> Awaitable[Sequence[Score]]:
        attempt = partial(workers.call, "score", metric.info.name, subject, loads_model=metric.loads_model)
        return workers.until_done(attempt)

    return replace(metric, score=score)


class _ClusterModel:
    """Sends the requests of heavy models to the workers, and all others to the run's own model."""

    def __init__(self, workers: WorkerPool, heavy: Sequence[ModelConfig], model: Model) -> None:
        self._workers = workers
        self._model = model
        self._indexes = {id(config): index for index, config in enumerate(heavy)}
        self._remote_configs = {
            index: _remote_config(config, _RemoteFunction(config.python, config.root, workers, index))
            for index, config in enumerate(heavy)
            if config.python
        }

    async def __call__(self, request: Request, /) -> Reply:
        if not request.model.heavy:
            return await self._model(request)
        index = self._indexes[id(request.model)]
        if index in self._remote_configs:
            # The run's own model holds the limits, so every attempt goes through it.
            attempt = partial(self._model, replace(request, model=self._remote_configs[index]))
        else:
            asked = {name: getattr(request, name) for name in request.__slots__ if name != "model"}
            attempt = partial(self._workers.call, "generate", index, asked, loads_model=True)
        return await self._workers.until_done(attempt)


def _remote_config(config: ModelConfig, function: UserFunction) -> ModelConfig:
    """Spans are made on the worker, which reads them itself."""
    return config.model_copy(update={"python": function, **({"otel": False} if is_traced(config) else {})})


class _RemoteFunction(UserFunction):
    """Stands in for a function that runs on the workers."""

    def __init__(self, function: UserFunction, root: Path, workers: WorkerPool, index: int) -> None:
        super().__init__(function.function, function.path)
        self._workers = workers
        self._root = root
        self._index = index

    async def timed_call(
        self, first: Any, named: Mapping[str, Any], timeout: float, scope: Scope | None = None
    ) -> tuple[Any, float]:
        found: tuple[Any, float] | MissingDependency = await self._workers.call(
            "call", self._index, first, named, timeout
        )
        if not isinstance(found, MissingDependency):
            return found
        if self._is_here(found):
            raise InputError(
                f"{self.name} needs the {found.kind} {found.name}, which this machine has and a worker of "
                "the cluster lacks. Give it to every node. Variables and hidden or ignored files stay here."
            )
        raise UserCodeFailed(found.message)

    def _is_here(self, missing: MissingDependency) -> bool:
        if missing.kind == "file":
            return (self._root / missing.name).exists()
        if missing.kind == "variable":
            return missing.name in os.environ
        return bool(importlib.util.find_spec(missing.name))
