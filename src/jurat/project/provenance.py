"""What a calibration, an audit or a ranking was made from, so that two of them can be told apart."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from jurat.formats.table_options import TableOptions, name_value_pairs
from jurat.text import flag, listing

if TYPE_CHECKING:
    from jurat.metrics.base import Metric

_JUDGES_NAMED = 6


@dataclass(frozen=True)
class Provenance:
    """The `source` in such a result's JSON."""

    description: str
    """All of it in words: `"winner" where judge=gpt4, from verdicts.csv`."""
    judges: tuple[str, ...]
    """A table's columns of scores, or a project's metrics, each with its model and its version."""
    files: tuple[str, ...]
    """The tables, or the project file, as they were named. Empty for rows that were passed in Python."""
    filters: tuple[str, ...]
    """Each `--where`."""
    options: tuple[str, ...]
    """The other flags that chose what was measured."""

    @classmethod
    def of_table(cls, table: TableOptions, columns: Iterable[str], **flags: object) -> Provenance:
        """`flags` are the command's own, by their names: `pass_mark=4`."""
        where = name_value_pairs(table.where, "--where", "slice=refunds")
        mapped = name_value_pairs(table.columns, "--column", "id=question_id")
        values = table.values
        if isinstance(values, Mapping):
            values = [f"{said}={meant}" for said, meant in values.items()]
        flags = {"values": values, **flags}
        return cls._of(
            [f'"{column}"' for column in columns],
            table.files,
            [f"{name}={value}" for name, value in where],
            {"sheet": table.sheet, "column": [f"{n}={c}" for n, c in mapped], "human": table.human, **flags},
        )

    @classmethod
    def of_project(cls, path: Path | None, judges: Iterable[Metric], **flags: object) -> Provenance:
        return cls._of([_judge_name(metric) for metric in judges], [path] if path else [], [], flags)

    @classmethod
    def _of(
        cls, judges: list[str], paths: Iterable[Path], filters: list[str], flags: Mapping[str, object]
    ) -> Provenance:
        files = [str(path) for path in paths]
        options = [
            flag(f"--{name.replace('_', '-')}", f"{value:g}" if isinstance(value, float) else str(value))
            for name, given in flags.items()
            for value in (given if isinstance(given, list | tuple) else [given])
            if value is not None
        ]
        description = listing(judges, _JUDGES_NAMED) + (f" where {', '.join(filters)}" if filters else "")
        description += f", from {', '.join(files) or 'data passed in Python'}"
        description += f" with {' '.join(options)}" if options else ""
        return cls(description, tuple(judges), tuple(files), tuple(filters), tuple(options))


def _judge_name(metric: Metric) -> str:
    """`"grounded" (openai/gpt-5, version 3f9a1c07)`. The version changes with every edit of the judge."""
    about = [*(model.name for model in metric.models), f"version {metric.info.signature[:8]}"]
    return f'"{metric.info.name}" ({", ".join(about)})'
