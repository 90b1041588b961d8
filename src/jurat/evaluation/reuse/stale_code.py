"""Warns when the project's code has changed under a `version` that has not."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from jurat.evaluation.usage import RunCalls
from jurat.models.config import ModelConfig
from jurat.project.file import Project
from jurat.records import CallFigures, digest
from jurat.running.fingerprint import changed_files
from jurat.store.database import Store
from jurat.store.journal import COPIED
from jurat.store.rows import RunRecord
from jurat.store.runs import digests_of
from jurat.text import listing

_KIND = "cached-code"
"""By system or judge, the digests of the source files from which its cached replies came."""


class CachedCode:
    """Make it before the run's first call, so that a run that is killed has said what its code was."""

    def __init__(self, project: Project, store: Store, run: RunRecord) -> None:
        self._store, self._run, self._now = store, run, digests_of(store, run, "code")
        self._systems = {name: _key(name, [own]) for name, own in project.systems.items()}
        self._judges = {name: _key(name, metric.models) for name, metric in project.metrics.items()}
        for key in filter(None, [*self._systems.values(), *self._judges.values()]):
            if self._now and not store.results(_KIND, key, last=1):
                store.save_result(_KIND, key, self._now)

    def warnings(self, resumed: bool) -> Iterator[str]:
        """Once the calls are made. Where none was reused, the cache now holds the replies of today's code."""
        versioned = self._now and any([*self._systems.values(), *self._judges.values()])
        if not versioned:
            return
        calls = RunCalls(self._store, self._run)
        for name, key in self._systems.items():
            yield from self._check(name, key, calls.of_systems[name], resumed)
        for name, key in self._judges.items():
            yield from self._check(f'the judge of "{name}"', key, calls.of_judge(name), resumed)

    def _check(self, whose: str, key: str, calls: Sequence[CallFigures], resumed: bool) -> Iterator[str]:
        then: Mapping[str, str] = self._store.results(_KIND, key, last=1)[0].document if key else self._now
        own = [call for call in calls if call.run != COPIED]
        if not (own and (changed := changed_files(then, self._now))):
            return
        if not (resumed or any(call.run != self._run.number for call in own)):
            self._store.save_result(_KIND, key, self._now)
            return
        yield (
            f"The replies of {whose} were reused from before {listing(changed)} changed, because its "
            "`version` is the same. If the change can alter a reply, this verdict is about the old code: "
            "change the `version`, or run once with --no-cache."
        )


def _key(owner: str, models: Sequence[ModelConfig]) -> str:
    """Empty unless the user's own code is cached."""
    versioned = [model.signature for model in models if model.is_own_code and model.cacheable]
    return digest(owner, versioned) if versioned else ""
