"""Files and folders of logs, as one stream of entries."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

from jurat.errors import InputError, unknown
from jurat.formats.files.text_files import file_type
from jurat.formats.shapes import mappings
from jurat.formats.tables import has_header, raw_rows, read_rows
from jurat.formats.traces import langfuse, langsmith, otel
from jurat.formats.traces.entries import LogEntry
from jurat.formats.traces.plain import FIELDS, PlainLog

PLAIN = "plain"
_TRACERS = (langfuse, langsmith, otel)
_LOG_TYPES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet", ".log")
_PAGES = ("data", "runs", "logs", "items", "records")


def log_files(paths: Sequence[Path]) -> list[Path]:
    """The files named, and the logs in and under the folders named, each once."""
    files: dict[Path, Path] = {}
    for path in paths:
        found = [path]
        if path.is_dir():
            found = [p for p in sorted(path.rglob("[!.]*")) if p.is_file() and file_type(p) in _LOG_TYPES]
            if not found:
                raise InputError(f"{path}: this folder holds no {', '.join(_LOG_TYPES)} files.")
        files |= {file.resolve(): file for file in found}
    return list(files.values())


@lru_cache(maxsize=256)
def tracer_of(keys: tuple[str, ...]) -> ModuleType | None:
    """The module that reads a record with these keys, if a tracer wrote it."""
    return next((tracer for tracer in _TRACERS if tracer.recognises(frozenset(keys))), None)


def _page(record: dict[str, Any]) -> list[dict[str, Any]]:
    """The records in one page of an API's reply, such as `{"data": [...], "meta": ...}`."""
    return next(filter(None, (mappings(record, key) for key in _PAGES)), []) if len(record) <= 3 else []


class LogReader:
    """Reads logs. A line that is cut off or is no JSON is counted and passed over: any long log has some."""

    def __init__(self, files: Sequence[Path], columns: Mapping[str, str], encoding: str) -> None:
        self._files, self._encoding = files, encoding
        self.plain = PlainLog(columns)
        self.formats: Counter[str] = Counter()
        """How many records were in each format."""
        self.broken = 0
        self._first_broken = ""

    def __iter__(self) -> Iterator[LogEntry]:
        for path in self._files:
            for record in self._records(path):
                tracer = None if self.plain.columns else tracer_of(tuple(record))
                self.formats[tracer.NAME if tracer else PLAIN] += 1
                yield from tracer.entries(record) if tracer else self.plain.entries(record)
        for name, column in self.plain.columns.items():
            if name not in self.plain.found and self.formats:
                raise InputError(f"{self._files[0]}: {unknown('filled column', column, self.plain.header)}")

    def _records(self, path: Path) -> Iterator[dict[str, Any]]:
        if file_type(path) != ".log" and has_header(path, self._encoding):
            names = [*self.plain.columns.values(), *(name for usual in FIELDS.values() for name in usual)]
            yield from (row.cells for row in read_rows(path, encoding=self._encoding, names=names))
            return
        for row in raw_rows(path, self._encoding, self._skip):
            if row.is_object:
                yield from _page(row.cells) or [row.cells]
            else:
                self._skip(row.error("this is no JSON object."))

    def _skip(self, error: InputError) -> None:
        self.broken += 1
        self._first_broken = self._first_broken or str(error)

    def warnings(self) -> Iterator[str]:
        if self.broken:
            yield f"Unreadable lines were passed over: {self.broken:,}. The first is {self._first_broken}"
        if self.plain.malformed:
            yield (
                f"Passages or steps that cannot be read were left out: {self.plain.malformed:,}. The first "
                f"is {self.plain.first_malformed}. Log passages as texts or as objects with an `id` and a "
                "`text`, messages with a `role`, and tool calls with a `name`."
            )
        if self.plain.unreadable_times:
            yield (
                f"The column {self.plain.found['time']!r} holds times that cannot be read for sure "
                f"({self.plain.unreadable_times:,}), so the order of the lines stands in for them. "
                "Write times as in 2026-03-01T14:05:00Z."
            )

    def no_requests(self) -> InputError:
        """Why nothing could be harvested."""
        place = self._files[0] if len(self._files) == 1 else f"{self._files[0]} and the other logs"
        if not self.formats:
            return InputError(self._first_broken or f"{place}: the log is empty.")
        if PLAIN in self.formats:
            fields = ", ".join(list(self.plain.header)[:20])
            return InputError(
                f"{place}: no record has an input. Name its field with --column input=FIELD, where FIELD may "
                f"be a path such as request.text. The records have: {fields}."
            )
        return InputError(
            f"{place}: these {' and '.join(self.formats)} records hold no messages to a model. Tracers leave "
            "the content out unless told to capture it: turn that on, and export the traces again."
        )
