"""Stored audits: what the gate says about them, and what a new audit is compared with."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from jurat.analysis.audit_results import PROBES, probe_words
from jurat.records import MetricInfo
from jurat.store.database import Store

KIND = "audit"


def audit_note(store: Store, info: MetricInfo) -> str | None:
    """A sentence, when this judge's audit found a bias or was made of an earlier judge."""
    found: dict[str, str] = {}
    audited = stale = False
    for name, _, audit in _stored(store):
        if audit["judge_signature"] == info.signature:
            audited = True
            # Probe by probe, so that a later audit of one probe cannot hide what another found.
            found = {probe: audit[probe]["verdict"] for probe in PROBES if audit.get(probe)} | found
        stale |= name == info.name
    if biased := [probe for probe in PROBES if found.get(probe) == "biased"]:
        return f'The audit found the judge of "{info.name}" biased on {probe_words(biased)}.'
    if stale and not audited:
        return f'The audit of "{info.name}" is stale: its judge has changed since. Run `jurat audit` again.'
    return None


def save_audit(store: Store, document: dict[str, Any]) -> None:
    """Add each metric's previous figures, then keep the document under its judges' signatures."""
    stored = list(_stored(store))
    for name, audit in document["metrics"].items():
        earlier = [(created, old) for old_name, created, old in stored if old_name == name]
        # Repeating an audit should not erase the comparison with the judge as it was before.
        changed = [
            (created, old) for created, old in earlier if old["judge_signature"] != audit["judge_signature"]
        ]
        for created, old in (changed or earlier)[:1]:
            audit["previous"] = {"created": created, **{k: old[k] for k in ("judge_signature", "verdict")}}
            for probe in PROBES:
                for key, figure in (audit[probe] or {}).get("figures", {}).items():
                    figure["previous"] = (old.get(probe) or {}).get(key)
    with store.transaction():
        for signature in dict.fromkeys(audit["judge_signature"] for audit in document["metrics"].values()):
            store.save_result(KIND, signature, document)


def _stored(store: Store) -> Iterator[tuple[str, str, Mapping[str, Any]]]:
    """Each audited metric's name, time and findings, newest first."""
    for result in reversed(store.results(KIND)):
        for name, audit in result.document["metrics"].items():
            yield name, result.created, audit
