"""What the gate may believe about each judge of a run."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

from jurat.labels.calibration.labelled import system_models
from jurat.labels.calibration.saved import SavedCalibration, saved_calibrations
from jurat.labels.calibration.trust import kappa_weighting
from jurat.labels.results import JudgeStatus
from jurat.records import MetricInfo
from jurat.settings.calibration import CalibrationConfig
from jurat.settings.gate import GateConfig
from jurat.store.database import Store
from jurat.store.labels import bound_to
from jurat.store.rows import RunRecord
from jurat.store.usage import judge_calls

_REWORDED = "the judge has changed since"


def judge_statuses(
    store: Store, run: RunRecord, root: Path, *, config: CalibrationConfig
) -> dict[str, JudgeStatus]:
    """For each judged metric: its newest calibration, stored or frozen, held to the present thresholds."""
    judged, frozen = [info for info in run.metrics if info.judged], config.frozen_file(root)
    saved = saved_calibrations(store, frozen) if judged else []
    names = {info.name for info in judged}
    found = {info.name: calibration_of(saved, info, names, config) for info in judged}
    newest = {calibration.metric: calibration for calibration in reversed(saved)}
    lost = [c for c in newest.values() if c.metric not in names and c not in found.values()]
    lost = [calibration for calibration in lost if calibration.trust(config) == "untrusted"]
    statuses = {}
    for info in judged:
        if calibration := found[info.name]:
            statuses[info.name] = _status(calibration, info, run, judge_versions(store, run, info), config)
        elif info.name in newest:
            statuses[info.name] = JudgeStatus(stale=_REWORDED)
        else:
            statuses[info.name] = JudgeStatus(warning=_may_be_renamed(info, lost[0]) if lost else None)
    return statuses


def _status(
    calibration: SavedCalibration,
    info: MetricInfo,
    run: RunRecord,
    versions: set[str],
    config: CalibrationConfig,
) -> JudgeStatus:
    evidence, trust = calibration.evidence, calibration.trust(config)
    stale = changed(calibration, info, versions, config)
    # Neither time nor another system's outputs make a judge better, and an edit has yet to show that it did.
    if trust != "untrusted":
        stale = stale or expired(calibration, config) or unseen_model(calibration, run.systems, run.gate)
    return JudgeStatus(
        trust=None if stale and trust != "untrusted" else trust,
        stale=stale,
        by_model=calibration.by_model,
        labels=evidence.n,
        kappa=evidence.kappa,
        kappa_weighting=kappa_weighting(info.kind) if evidence.kappa else None,
        failure_recall=evidence.failure_recall,
        untrusted_dimensions=calibration.untrusted_dimensions(config),
        warning=None if stale else earlier_rule_warning(calibration, info, config),
    )


def calibration_of(
    saved: Sequence[SavedCalibration], info: MetricInfo, names: Collection[str], config: CalibrationConfig
) -> SavedCalibration | None:
    """This very judge's calibration or, until it has one, that of the untrusted judge that it came from.

    That judge had this name or this signature, or this property and a name that is not among `names` any
    more. A calibration in which no label counts lifts nothing.
    """
    own = same_judge(saved, info)
    if own and own.evidence.n:
        return own
    forerunners = (
        *(c for c in saved if c.metric == info.name),
        *(c for c in saved if c.judge_signature == info.signature),
        *(c for c in saved if c.property == bound_to(info) and c.metric not in names),
    )
    earlier = next((calibration for calibration in forerunners if calibration.evidence.n), None)
    return earlier if earlier and earlier.has_bad_news(config) else own


def earlier_rule_warning(
    calibration: SavedCalibration, info: MetricInfo, config: CalibrationConfig
) -> str | None:
    """A sentence, if the judge is trusted only by the rule that its calibration was made under."""
    if calibration.trust(config) == calibration.evidence.trust(config):
        return None
    reason = calibration.evidence.reasons(config, info.kind)[0]
    return (
        f'The judge of "{info.name}" stays trusted until {expiry(calibration, config)}, as an earlier Jurat '
        f"found it so. Today it would be unproven. {reason} Before then, "
        "label more outputs and run `jurat calibrate --freeze`."
    )


def _may_be_renamed(info: MetricInfo, lost: SavedCalibration) -> str:
    return (
        f'The judge of "{lost.metric}" is untrusted, and this run has no such metric. If "{info.name}" has '
        f"taken its place, give it `property: {lost.property}` to keep the labels, and run `jurat calibrate`."
    )


def same_judge(saved: Sequence[SavedCalibration], info: MetricInfo) -> SavedCalibration | None:
    """The first calibration of this very judge, under whatever name."""
    return next(
        (c for c in saved if (c.judge_signature, c.property) == (info.signature, bound_to(info))), None
    )


def judge_versions(store: Store, run: RunRecord, info: MetricInfo) -> set[str]:
    """The model versions that the judge reported in a run."""
    calls = (call for system in run.systems for call in judge_calls(store, run.number, system, info.name))
    return {call.model_version for call in calls if call.model_version}


def today() -> date:
    return datetime.now(UTC).date()


def expiry(calibration: SavedCalibration, config: CalibrationConfig) -> date:
    """The last day on which it counts."""
    days = min(config.expiry_days, (date.max - calibration.checked).days)
    return calibration.checked + timedelta(days)


def expired(calibration: SavedCalibration, config: CalibrationConfig) -> str | None:
    """Why it is stale, if it is too old."""
    if today() > expiry(calibration, config):
        return f"it was made on {calibration.checked}, over {config.expiry_days} days ago"
    return None


def changed(
    calibration: SavedCalibration, info: MetricInfo, versions: set[str], config: CalibrationConfig
) -> str | None:
    """Why it is stale, if the judge, its property, the version of its model or the pass mark has changed."""
    if calibration.judge_signature != info.signature:
        return _REWORDED
    if calibration.property != bound_to(info):
        return f"its labels are for another name, which `property: {calibration.property}` would keep"
    new = sorted(versions - set(calibration.judge_versions))
    if new and calibration.judge_versions:
        known = " and ".join(calibration.judge_versions)
        return f"the judge's model answered as version {new[0]}, and was calibrated as {known}"
    if calibration.pass_mark != (pass_mark := config.pass_mark(info)):
        return f"the pass mark has changed from {calibration.pass_mark:g} to {pass_mark:g}"
    return None


def unseen_model(
    calibration: SavedCalibration, systems: Mapping[str, Mapping[str, Any]], gate: GateConfig | None
) -> str | None:
    """Why it is stale, if a system uses a model that was not labelled: a judge's mistakes differ by model."""
    gated = [gate.baseline, gate.candidate] if gate else []
    for name in [name for name in systems if name in gated] or systems:
        for model in system_models(systems, [name]):
            if model not in calibration.system_models:
                return f"the system {name} uses {model}, and too few of that model's outputs are labelled"
    return None
