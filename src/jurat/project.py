"""The project file, checked and loaded with its cases and metrics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationError

from jurat.analysis.calibration_config import CalibrationConfig
from jurat.analysis.gate_config import GateConfig
from jurat.config_errors import explain
from jurat.errors import InputError
from jurat.formats.cases import CasesConfig
from jurat.formats.yaml_file import line_of, load_yaml
from jurat.metrics.base import Metric, MetricConfig
from jurat.metrics.registry import MetricEntry
from jurat.models.system import SystemConfig
from jurat.records import ANSWERED, Case
from jurat.settings import Settings
from jurat.store.database import store_beside


def _metric_name(name: str) -> str:
    if name == ANSWERED:
        raise ValueError(f"{ANSWERED!r} is built in: it fails when your own code raises. Choose another name")
    return name


Name = Annotated[str, Field(min_length=1)]


class ProjectConfig(Settings):
    """`jurat.yaml`. Paths are relative to the file."""

    cases: CasesConfig
    """A file of cases, or a section that says how to read it."""
    systems: Annotated[dict[Name, SystemConfig], Field(min_length=1)]
    """What is being tested, by name."""
    metrics: Annotated[dict[Annotated[Name, AfterValidator(_metric_name)], MetricEntry], Field(min_length=1)]
    """Checks, reference metrics and judges, by name."""
    gate: GateConfig | None = None
    """What a release is held to. Without it, a run only reports."""
    calibration: CalibrationConfig = CalibrationConfig()
    """What a judge is held to."""
    concurrency: Annotated[int, Field(ge=1, le=10_000)] = 64
    """Calls in flight, per endpoint and model."""
    repeats: Annotated[int, Field(ge=1, le=1_000)] = 1
    """How many times each system answers each case."""
    judge_repeats: Annotated[int, Field(ge=1, le=1_000)] = 1
    """How many times a judge scores each output. The mean counts."""
    seed: Annotated[int, Field(ge=0)] = 0
    """Decides the order of the cases, any subset, and all resampling."""


@dataclass(frozen=True)
class Project:
    config: ProjectConfig
    root: Path
    store_path: Path
    cases: Sequence[Case]
    metric_configs: Mapping[str, MetricConfig]
    metrics: Mapping[str, Metric]
    path: Path | None = None
    """The project file, where there is one."""
    _document: Any = None

    @property
    def systems(self) -> Mapping[str, SystemConfig]:
        return self.config.systems

    @property
    def gate(self) -> GateConfig | None:
        return self.config.gate

    @property
    def seed(self) -> int:
        return self.config.seed

    @property
    def concurrency(self) -> int:
        return self.config.concurrency

    def error(self, message: str, *keys: str) -> InputError:
        """An error about the setting at these keys."""
        return InputError(f"{_place(self.path, self._document, keys)}{message}")


def load_project(path: Path) -> Project:
    return build_project(read_settings(path), path.parent, path=path)


def read_settings(path: Path) -> Any:
    """A project file's content, not yet checked."""
    if not path.is_file():
        what = "this is a folder, not a project file" if path.is_dir() else "there is no such file"
        raise InputError(f"{path}: {what}. `jurat init` starts a project, and --from FILE works without one.")
    document = load_yaml(path)
    if not isinstance(document, Mapping):
        raise InputError(
            f"{path}:1: a project file needs `cases`, `systems` and `metrics`. See `jurat init`."
        )
    return document


def build_project(
    settings: Mapping[str, Any], root: Path, *, path: Path | None = None, store_path: Path | None = None
) -> Project:
    """Check the settings of a project file or of a call from Python, and read the cases."""
    try:
        config = ProjectConfig.model_validate(settings, context={"root": root})
    except ValidationError as error:
        keys, message = explain(error, ProjectConfig, settings)
        raise InputError(f"{_place(path, settings, keys)}{message}") from None
    cases = config.cases.load(config.seed)
    metric_configs = {name: metric.for_cases(cases) for name, metric in config.metrics.items()}
    metrics = {name: metric.build(name) for name, metric in metric_configs.items()}
    store_path = store_path or store_beside(root / "jurat.yaml")
    return Project(config, root, store_path, cases, metric_configs, metrics, path, settings)


def _place(path: Path | None, document: Any, keys: Sequence[str | int]) -> str:
    where = f"{path}:{line_of(document, keys)}: " if path else ""
    return f"{where}{'.'.join(map(str, keys))}: " if keys else where
