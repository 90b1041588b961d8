"""What an audit finds. The attributes are the fields of `jurat audit --json`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from jurat.project.provenance import Provenance
from jurat.records import Estimate, Kind, Signature
from jurat.text import listing, percent

AuditVerdict: TypeAlias = Literal["acceptable", "biased", "inconsistent", "too little evidence"]

FAULTS: tuple[AuditVerdict, ...] = ("biased", "inconsistent")
"""A biased judge errs in one direction, and an inconsistent one in both."""

PROBES = ("position", "length", "style", "safety", "self_preference", "steering", "stability")


def worst(verdicts: Iterable[AuditVerdict | None]) -> AuditVerdict:
    """One fault is enough, and a bias comes first. `acceptable` needs a verdict, and all of them to be so."""
    found = set(verdicts) - {None}
    for fault in FAULTS:
        if fault in found:
            return fault
    return "acceptable" if found == {"acceptable"} else "too little evidence"


def probe_words(names: Iterable[str]) -> str:
    """`length, style and self-preference`"""
    return listing((name.replace("_", "-") for name in names), len(PROBES))


def limit_words(at_least: float | None, at_most: float | None) -> str:
    """Where a figure is acceptable: `up to 15%`, `40% to 60%`, or nothing for one that is only reported."""
    if at_most is None:
        return ""
    return f"{'up' if at_least is None else percent(at_least, 0)} to {percent(at_most, 0)}"


def verdict_words(verdicts: Mapping[str, AuditVerdict]) -> str:
    """`biased on length, and inconsistent on stability`, from the verdicts by probe."""
    shown = [fault for fault in FAULTS if fault in verdicts.values()] or [worst(verdicts.values())]
    return ", and ".join(
        f"{'neither cleared nor shown to be biased' if verdict == 'too little evidence' else verdict} on "
        + probe_words(name for name in PROBES if verdicts.get(name) == verdict)
        for verdict in shown
    )


@dataclass(frozen=True)
class Figure:
    """One measurement, with the range in which it is acceptable. With no limit it is only reported."""

    meaning: str
    estimate: Estimate | None
    n: int
    missing: int = 0
    at_least: float | None = None
    at_most: float | None = None
    verdict: AuditVerdict | None = None
    previous: Estimate | None = None
    """The same figure in the audit that `JudgeAudit.previous` names."""

    def json_fields(self) -> Mapping[str, Any]:
        """The JSON has the estimate on the probe, under this figure's name."""
        return {name: value for name, value in vars(self).items() if name != "estimate"}


@dataclass(frozen=True)
class Probe:
    """One test of a judge. Each figure's estimate is also an attribute, as in `probe.flip_rate`."""

    verdict: AuditVerdict
    figures: Mapping[str, Figure]
    notes: tuple[str, ...] = ()

    @property
    def acceptable(self) -> bool | None:
        """`None` where there is too little evidence."""
        return None if self.verdict == "too little evidence" else self.verdict == "acceptable"

    @property
    def n(self) -> int:
        """How many observations the first figure rests on."""
        return next(iter(self.figures.values())).n

    @property
    def missing(self) -> int:
        """How many more it would have had, if the judge had always given a verdict."""
        return next(iter(self.figures.values())).missing

    def __getattr__(self, name: str) -> Estimate | None:
        # `self.figures` would recurse while an instance is being copied or unpickled.
        if name not in vars(self).get("figures", ()):
            raise AttributeError(f"This probe has no figure {name!r}.")
        return self.figures[name].estimate

    def json_fields(self) -> Mapping[str, Any]:
        names = ("verdict", "acceptable", "n", "missing", *self.figures, "figures", "notes")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class PreviousAudit:
    """The stored audit that a new one is compared with."""

    created: str
    judge_signature: str | None


@dataclass(frozen=True)
class JudgeAudit:
    """The probes of one metric's judge. A probe that was not run is `None`."""

    verdict: AuditVerdict
    summary: str
    kind: Kind
    judge: str | None
    judge_signature: str | None
    material: str
    """What the judge was shown, in a sentence."""
    position: Probe | None = None
    length: Probe | None = None
    style: Probe | None = None
    safety: Probe | None = None
    self_preference: Probe | None = None
    steering: Probe | None = None
    stability: Probe | None = None
    skipped: Mapping[str, str] = field(default_factory=dict)
    """Each probe that could not be run, with the reason."""
    previous: PreviousAudit | None = None

    @classmethod
    def of(
        cls,
        metric: str,
        kind: Kind,
        outcomes: Mapping[str, Probe | str],
        material: str,
        judge: str | None = None,
        judge_signature: str | None = None,
    ) -> JudgeAudit:
        """Sum up the `outcomes`: by name, each probe or the reason that it could not be run."""
        probes: dict[str, Any] = {name: found for name, found in outcomes.items() if isinstance(found, Probe)}
        skipped = {name: found for name, found in outcomes.items() if isinstance(found, str)}
        verdict = worst(probe.verdict for probe in probes.values())
        found = verdict_words({name: probe.verdict for name, probe in probes.items()})
        summary = f'The judge of "{metric}" is {found}.'
        if not probes:
            summary = f'No probe could be run on the judge of "{metric}".'
        return cls(verdict, summary, kind, judge, judge_signature, material, **probes, skipped=skipped)

    @property
    def probes(self) -> dict[str, Probe]:
        """Those that were run, by name."""
        return {name: probe for name in PROBES if (probe := getattr(self, name))}


@dataclass(frozen=True)
class AuditReport:
    """The result of `jurat audit`. `run`, `calls` and `cost` are `None` for an audit of recorded verdicts."""

    metrics: Mapping[str, JudgeAudit]
    signature: Signature
    warnings: Sequence[str] = ()
    run: int | None = None
    """The run whose outputs the judges were shown."""
    calls: int | None = None
    """How many calls the judges answered, cached ones included."""
    cost: float | None = None
    """In US dollars, if the price of every call is known."""
    source: Provenance | None = None

    @property
    def verdict(self) -> AuditVerdict:
        return worst(audit.verdict for audit in self.metrics.values())

    def exit_code(self, strict: bool = False) -> int:
        """The command's exit code: 0, or with `strict`, 1 for a fault and 3 for too little evidence."""
        return {"acceptable": 0, "too little evidence": 3}.get(self.verdict, 1) if strict else 0

    def json_fields(self) -> Mapping[str, Any]:
        spent = () if self.calls is None else ("run", "calls", "cost")
        names = ("verdict", "metrics", "warnings", *spent, "source", "signature")
        return {name: getattr(self, name) for name in names}
