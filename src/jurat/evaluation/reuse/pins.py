"""Pinning a labelled run: its replies are committed, so that every machine decides on what people saw.

A system that samples gives other outputs on each machine, and labels are bound to outputs. So the run's file
goes into a folder beside the labels file. A later run takes a reply from it for each request that is the
same, while the candidate, its code and the baseline are unchanged. Checks and the gate run as they are today.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jurat.errors import InputError
from jurat.evaluation.prepare import PreparedRun
from jurat.evaluation.reuse.run_file import FiledRun, import_run, read_run_file, write_run_file
from jurat.gate.decision import WORST_FIRST
from jurat.labels.book import LabelBook
from jurat.labels.file import Pin, record_of
from jurat.project.file import Project, Standards
from jurat.records import Reply, digest
from jurat.running.case_runner import FailedCall, GeneratedOutput, failed_calls
from jurat.running.fingerprint import changed_files
from jurat.store.database import Store
from jurat.store.rows import RunRecord, now
from jurat.store.runs import digests_of
from jurat.text import listing


@dataclass(frozen=True)
class PinnedReplies:
    name: str = ""
    """The run file, from the project's folder. Empty where no pin applies."""
    replies: Mapping[str, Reply] = field(default_factory=dict)
    failed: Mapping[FailedCall, GeneratedOutput] = field(default_factory=dict)
    warnings: Sequence[str] = ()


def pin_if_due(book: LabelBook, run: RunRecord, asked: bool | None) -> tuple[str, list[str]]:
    """Pin a run that is being labelled, where another machine could get other outputs or scores.

    Unless it is `asked` for, or the run was handed over, that is done only for systems whose replies would be
    cached anyway. Returns the run file's path, or else the systems for which it was left to the user.
    """
    if run.main_run:
        run = book.store.run(run.main_run)
    if asked is not None:
        return _pin(book, run) if asked else "", []
    called = run.systems.keys() - run.repetition.limits.keys()
    varies = called - {*run.repetition.deterministic} or run.repetition.random_metrics
    if not (book.name and varies and run.origin == "run" and run.candidate):
        return "", []
    if _unversioned(run) and not (run.handed_over or run.pinned):
        return "", [name for name in _unversioned(run) if name not in run.repetition.deterministic]
    return _pin(book, run), []


def _unversioned(run: RunRecord) -> list[str]:
    """The systems whose replies are not cached, since Jurat cannot be sure that they are unchanged."""
    called = {name: own for name, own in run.systems.items() if name not in run.repetition.limits}
    return [name for name, own in called.items() if not (own.get("model") or own.get("version"))]


def _pin(book: LabelBook, run: RunRecord) -> str:
    """Write the run beside the labels file, unless it is there. Returns its path in the project."""
    if not book.name:
        raise InputError("A run is pinned beside the labels file. Add `labels: labels.jsonl` to the project.")
    if run.origin != "run" or not run.candidate:
        raise InputError(f"Run {run.number} is not a `jurat run` with a gate, so there is no verdict to pin.")
    code = digests_of(book.store, run, "code")
    for name in _unversioned(run):
        if "http" in run.systems[name] or not code:
            raise InputError(
                f"Run {run.number} cannot be pinned, because Jurat could not tell when {name} changes. "
                "Give it a `version` and run it again, or label with --no-pin."
            )
    candidate, baseline = _compared(run)
    outputs = sorted(output[:3] for output in book.store.output_digests(run))
    judged = sorted(info.signature for info in run.metrics if info.judged)
    # A run that took a pin's replies has that pin's code, whatever other files its machine has.
    pinned = (pin.code for pin in book.filed().pins if _name(book, pin) == run.pinned)
    own_code = next((then for then in pinned if not changed_files(then, code)), code)
    name = f"{digest(candidate, baseline, own_code, outputs, judged)[:12]}.jsonl"
    pin = Pin(name, now("microseconds"), candidate, baseline, code)
    if not _path(book, pin).exists():
        write_run_file(book.store, run, _path(book, pin))
    if not any(other.file == name for other in book.filed().pins):
        book.add(record_of(pin))
    return _name(book, pin)


def pinned_replies(project: Project, store: Store, prepared: PreparedRun, *, ignore: bool) -> PinnedReplies:
    """The replies of the pins that apply to this run. With `ignore`, only a warning that there are some."""
    book, run = LabelBook.of(store, project), prepared.record
    if not (book.name and run.candidate):
        return PinnedReplies()
    pins = [pin for pin in book.filed().pins if (pin.candidate, pin.baseline) == _compared(run)]
    pins = list({pin.file: pin for pin in sorted(pins, key=lambda pin: pin.created)}.values())
    code, own_code = digests_of(store, run, "code"), project.systems[run.candidate].is_own_code
    changed = {pin.file: changed_files(pin.code, code) for pin in pins}
    current = [pin for pin in pins if not (own_code and changed[pin.file])]
    if not current:
        why = (
            f"{_name(book, pin)} is not used, because {listing(changed[pin.file])} changed." for pin in pins
        )
        return PinnedReplies(warnings=[f"The labelled run {reason}" for reason in list(why)[-1:]])
    if ignore:
        ignored = f"With --no-cache, the labelled run {_name(book, current[0])} and its labels are not used."
        return PinnedReplies(warnings=[ignored])

    filed = {pin.file: [each for each in _read(book, pin) if each.record.origin != "file"] for pin in current}
    warnings = []
    if _contradict([each[-1] for each in filed.values()], run.candidate):
        current.sort(key=lambda pin: _rank_of_verdict(project, book, pin))
        warnings.append(
            f"Several runs of this change were labelled, with different outputs. The one with the worst "
            f"verdict decides: {_name(book, current[0])}."
        )
    replies: dict[str, Reply] = {}
    failed: dict[FailedCall, GeneratedOutput] = {}
    for pin in reversed(current):
        for each in filed[pin.file]:
            calls = (call for found in each.cases for call in found.calls)
            # The key of a request to the user's own code has its owner after a space.
            replies |= {key: reply for key, reply in calls if not (changed[pin.file] and " " in key)}
            failed |= _failures(each, prepared)
    if unchecked := _unversioned(run):
        warnings.append(
            f"The replies of {listing(unchecked)} come from the labelled run {_name(book, current[0])}, as "
            "the source files are unchanged. After a change to anything else, such as a package or a "
            "database, use --no-cache."
        )
    return PinnedReplies(_name(book, current[0]), replies, failed, warnings)


def _compared(run: RunRecord) -> tuple[str, str]:
    """Digests of what the candidate and the baseline are."""
    baseline = run.signature.get("stored_baseline") or run.systems.get(run.baseline or "")
    return digest(run.systems[run.candidate or ""])[:16], digest(baseline)[:16]


def _name(book: LabelBook, pin: Pin) -> str:
    labels = Path(book.name)
    return (labels.with_name(f"{labels.stem}-runs") / Path(pin.file).name).as_posix()


def _path(book: LabelBook, pin: Pin) -> Path:
    return book.store.root / _name(book, pin)


def _read(book: LabelBook, pin: Pin) -> list[FiledRun]:
    """Without its file the labels on a run would be lost, and what they found with them."""
    if not _path(book, pin).exists():
        raise InputError(
            f"This change was labelled on the run in {_name(book, pin)}, and there is no such file. Commit "
            f"it from the machine that labelled it. To give those labels up, delete its line in {book.name}."
        )
    return read_run_file(_path(book, pin))


def _failures(filed: FiledRun, prepared: PreparedRun) -> dict[FailedCall, GeneratedOutput]:
    """The calls that failed then, of the systems and cases that are unchanged."""
    now, then = prepared.record.systems, filed.record.systems
    cases = {(case.id, case.digest) for case in prepared.cases}
    same = [found for found in filed.cases if (found.case.id, found.case.digest) in cases]
    outputs = (o for found in same for o in found.outputs if now.get(o.system) == then[o.system])
    return failed_calls(outputs, (score for found in same for score in found.scores))


def _contradict(filed: Sequence[FiledRun], candidate: str) -> bool:
    """Whether two runs have different outputs for one request. A run that extends a pinned one has not."""
    seen = {
        (found.case.id, found.case.digest, output.repeat, output.reply and output.reply.digest)
        for each in filed
        for found in each.cases
        for output in found.outputs
        if output.system == candidate
    }
    return len(seen) > len({output[:3] for output in seen})


def _rank_of_verdict(project: Project, book: LabelBook, pin: Pin) -> int:
    """0 for a block, with today's labels."""
    standards = Standards(calibration=project.config.calibration, labels=project.config.labels)
    verdict = (import_run(book.store, _path(book, pin), standards).document or {}).get("verdict")
    return WORST_FIRST.index(verdict or "pass")
