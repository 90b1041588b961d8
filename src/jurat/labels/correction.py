"""A judge's figures, corrected by labels on the very outputs that it judged.

The estimator is the stratified mean of survey sampling, with the judge's verdicts as strata. Labels from
`jurat label` were drawn within those strata. A table's labels are sorted into them afterwards, which is
post-stratification. `jurat.stats.correction` has the formulas, and how they relate to prediction-powered
inference.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from jurat.labels.results import Corrected
from jurat.labels.sampling import ABSENT, RATE_LABELS, is_identical, stratify
from jurat.records import Estimate
from jurat.scores import Floats, Ints, ScoreColumn, ScoreTable, Stratum
from jurat.stats.correction import FEWEST_LABELS, Z_TOP_UP, CorrectedDifference, StratumSample, corrected_rate
from jurat.stats.intervals import Z

BLOCK_LEVEL = 0.005
"""A corrected block is a second chance to block, so it needs stronger evidence than the judge's."""


@dataclass(frozen=True)
class Correction:
    """The corrected figures for all cases or one slice, with what the gate needs to decide on them."""

    figures: Corrected
    decides: bool
    """There are enough labels for a corrected verdict."""
    within_margin: bool
    survives_missing: bool
    """Still within the margin with skipped labels, absent outputs and removed cases at their worst, and also
    with the labels that were given out of turn."""
    missing_share: float
    exact: bool
    """Every changed pair has its labels, so the difference on these cases is known."""
    notes: tuple[str, ...] = ()


class Corrector:
    """One metric's labels, set against its scores. Without a baseline it corrects one system's mean.

    Its arrays have a value for each of the table's cases, and NaN where the case has no label.
    """

    def __init__(self, table: ScoreTable, metric: str, baseline: str | None, candidate: str) -> None:
        self._info, self._labels = table.metrics[metric], table.labels[metric]
        self._baseline, self._candidate = baseline, candidate
        self._pairwise = self._info.kind == "pairwise"
        self._span = 1.0 if self._pairwise else self._info.scale[1] - self._info.scale[0]
        self._sign = -1 if self._info.lower_is_better else 1
        design = self._labels.design
        self._z = Z_TOP_UP if design.staged else Z

        self.declined: str | None = None
        """Why these labels cannot correct anything."""
        if (strata := design.strata) is None:
            self.declined = _why_not_random(table, metric, filter(None, (baseline, candidate)))
            strata = {} if self.declined else stratify(table, metric, baseline, candidate)
        self._strata = [strata.get(case_id) for case_id in table.case_ids]
        for case in (*table.new, *table.removed):
            self._strata[case] = None
        self._before, self._after = self._labels_on(self._labels.settled)
        self.gains = self._gain(self._before, self._after)
        """By the labels, how much better the candidate is on each case, as a fraction of the scale."""
        self._all = self._before, self._after
        """The two systems' labels, with those that were given out of turn."""
        if (later := self._labels.out_of_turn) is not None:
            before, after = self._labels_on(later)
            # No case has both kinds, so `fmax` only fills the gaps.
            self._all = np.fmax(self._before, before), np.fmax(self._after, after)

        self._skipped = np.zeros(len(self._strata), dtype=np.bool_)
        for column in map(self._labels.settled.of_system, self._labels.settled.systems):
            self._skipped[column.case] |= np.isnan(column.case_means(len(self._strata)))[column.case]

        self.warnings: tuple[str, ...] = ()
        labelled = sum(_known(self._after[members]).size for members in self._within(None).values())
        if design.strata is None and 0 < labelled < len(strata):
            self.warnings = (
                f'The labels for "{metric}" are taken to be a random sample within each of the judge\'s '
                "verdicts. If they were picked by hand, the corrected figures are wrong.",
            )

    def correct(self, cases: Ints | None, margin: float, removed: int = 0) -> Correction | None:
        """For the cases at these positions, or for all. `None` where no pair is labelled.

        `removed` is how many of them were removed since the baseline, and could have got worse.
        """
        strata = self._within(cases)
        absent = len(strata.pop(ABSENT, ()))
        changed = [members for stratum, members in strata.items() if not is_identical(stratum)]
        labelled = sum(_known(self.gains[members]).size for members in changed)
        identical = self._labelled_identical(strata)
        total, size = sum(map(len, strata.values())), sum(map(len, changed))
        if not (labelled or identical or (total and not size)):
            return None

        def difference(values: Floats, *more: StratumSample) -> CorrectedDifference:
            parts = [StratumSample(len(members), _known(values[members])) for members in changed]
            return CorrectedDifference([*parts, *more], total + sum(s.size for s in more), z=self._z)

        found = difference(self.gains)
        gain = worst = found.interval
        skipped = sum(int(self._skipped[members].sum()) for members in changed)
        if (lost := absent + removed) or skipped:
            worst = difference(self._worst_gains(), StratumSample(lost, [-1.0] * lost)).interval
        # Labels given out of turn may have been picked, so they can only withhold a pass.
        with_later = gain if self._labels.out_of_turn is None else difference(self._gain(*self._all)).interval
        unknown = size * skipped / (skipped + labelled) if skipped else 0
        decides = labelled >= min(FEWEST_LABELS, size)
        needed = None if gain.low > -margin else found.labels_needed(margin, BLOCK_LEVEL)
        if not decides:
            needed = max(needed or 0, min(FEWEST_LABELS, size) - labelled)

        to_scale, staged = self._sign * self._span, self._labels.design.staged
        low, high = sorted((to_scale * gain.low, to_scale * gain.high))
        figures = Corrected(
            labels=labelled + identical,
            baseline=self.mean(self._baseline, cases) if self._baseline else None,
            candidate=self.mean(self._candidate, cases),
            difference=Estimate(to_scale * gain.estimate + 0.0, low, high),
            p_value=found.p_value,
            skipped=skipped,
            labels_needed=needed,
            confidence=0.99 if staged else 0.95,
            by_model=self._labels.by_model,
        )
        return Correction(
            figures,
            decides=decides,
            within_margin=gain.low > -margin,
            survives_missing=min(gain.low, worst.low, with_later.low) > -margin,
            missing_share=(unknown + absent) / (total + absent),
            exact=labelled == size and not absent,
            notes=("corrected at 99%, as the labels came in stages",) if staged else (),
        )

    def mean(self, system: str, cases: Ints | None = None, *, out_of_turn: bool = False) -> Estimate | None:
        """The baseline's or the candidate's own corrected mean. Identical pairs must have labels too.

        With the labels given `out_of_turn`, which may have been picked, it can only withhold a pass.
        """
        strata = self._within(cases)
        strata.pop(ABSENT, None)
        identical = sum(len(members) for stratum, members in strata.items() if is_identical(stratum))
        if self._pairwise or self._labelled_identical(strata) < min(RATE_LABELS, identical):
            return None
        before, after = self._all if out_of_turn else (self._before, self._after)
        low, labels = self._info.scale[0], after if system == self._candidate else before
        parts = [StratumSample(len(ids), (_known(labels[ids]) - low) / self._span) for ids in strata.values()]
        if not any(len(part.values) for part in parts):
            return None
        rate = corrected_rate(parts, z=self._z)
        return Estimate(*(low + self._span * share for share in (rate.estimate, rate.low, rate.high)))

    def labelled(self, system: str, cases: Ints) -> int:
        """How many of these cases have a label on the system's output."""
        return _known((self._after if system == self._candidate else self._before)[cases]).size

    def _within(self, cases: Ints | None) -> dict[Stratum, list[int]]:
        """The positions of these cases, or of all, by stratum."""
        strata = defaultdict(list)
        for case in range(len(self._strata)) if cases is None else cases.tolist():
            if stratum := self._strata[case]:
                strata[stratum].append(case)
        return strata

    def _labelled_identical(self, strata: Mapping[Stratum, list[int]]) -> int:
        return sum(_known(self._after[members]).size for s, members in strata.items() if is_identical(s))

    def _labels_on(self, settled: ScoreColumn) -> tuple[Floats, Floats]:
        """The two systems' labels on each case. On identical outputs, a label on either serves both."""
        systems, cases = (self._baseline, self._candidate), len(self._strata)
        before, after = (settled.of_system(system or "").case_means(cases) for system in systems)
        identical = np.array([bool(s and is_identical(s)) for s in self._strata], dtype=np.bool_)
        return (
            np.where(identical & np.isnan(before), after, before),
            np.where(identical & np.isnan(after), before, after),
        )

    def _gain(self, before: Floats, after: Floats) -> Floats:
        """How much better the candidate is, as a fraction of the scale. A pair's label is the gain itself."""
        return self._sign * (after if self._pairwise else after - before) / self._span

    def _worst_gains(self) -> Floats:
        """The gains, with every skipped label at the value that is worst for the candidate."""
        bottom, top = self._info.scale[:: self._sign]
        filled = self._gain(np.nan_to_num(self._before, nan=top), np.nan_to_num(self._after, nan=bottom))
        return np.where(self._skipped & np.isnan(self.gains), filled, self.gains)


def corrected_mean(table: ScoreTable, metric: str, system: str) -> Estimate | None:
    """The corrected mean of a system that was labelled by itself."""
    return Corrector(table, metric, None, system).mean(system) if metric in table.labels else None


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _why_not_random(table: ScoreTable, metric: str, systems: Iterable[str]) -> str | None:
    """Why a table's labels cannot be taken as a random sample: its cases are not independent."""
    columns = [table.column(system, metric) for system in systems]
    if any(len(set(column.case.tolist())) < column.case.size for column in columns):
        cause, remedy = "its cases are repeated", "Keep one repeat with --where"
    elif table.groups is not None and len(set(table.groups.tolist())) < table.groups.size:
        cause, remedy = "its cases share groups, or are copies", "Keep one case of each"
    else:
        return None
    return (
        f'The labels do not correct "{metric}", because {cause}. {remedy}, or, if every row has a label, '
        "compare the label column itself with --score."
    )
