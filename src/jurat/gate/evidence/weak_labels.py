"""What labels say when they cannot correct the judge: too few, stale, picked by hand, or on related cases.

They are no sample to generalise from, so they never grant a pass. But a pair that people found broken is
broken, so they can withhold one, and block where those pairs alone are past the margin.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jurat.gate.compared import Compared
from jurat.gate.evidence.contrast import Contrast, count_changes
from jurat.gate.evidence.corrections import CorrectedContrast
from jurat.gate.findings import Finding, Role
from jurat.gate.non_inferiority import NonInferiorityTest, significant_drops
from jurat.gate.pairing import DIGITS, CaseScores, NormalisedScale, chosen, tally
from jurat.gate.results import LabelledPairs
from jurat.labels.correction import BLOCK_LEVEL
from jurat.scores import Flags, Floats, Ints, Labels, ScoreTable
from jurat.settings.gate import GateConfig


def known_labels(table: ScoreTable, metric: str) -> Labels | None:
    return table.known_labels.get(metric) or table.labels.get(metric)


def labels_by_case(table: ScoreTable, metric: str, system: str) -> Floats:
    """The mean of each case's labels on this system, as a normalised score, or NaN where there is none."""
    labels, size = known_labels(table, metric), len(table.case_ids)
    given = labels.settled.of_system(system).case_means(size) if labels else np.full(size, np.nan)
    return NormalisedScale.of(table.metrics[metric]).normalised(given)


def label_shift(
    compared: Compared, system: str, scores: CaseScores, cases: Ints, *, least: bool = False
) -> float:
    """How far labels move one system's normalised mean on these cases from where its judge has it.

    Only a judge that is significantly kinder than the labels is taken to be as kind elsewhere. With
    `least`, it is taken to be only as kind as the labels show for sure.
    """
    labels = labels_by_case(compared.table, scores.info.name, system)
    gaps, labelled = np.nan_to_num(labels - scores.worst), chosen(~np.isnan(labels), cases)
    gap = NonInferiorityTest(
        tally(gaps, labelled, compared.table.groups), 0, exact=scores.info.kind == "graded"
    )
    known = float(gaps[cases].mean())
    if gap.direction >= 0 or gap.interval is None:
        return known
    return min(gap.interval.high, known) if least else gap.mean


@dataclass(frozen=True)
class LabelledCases:
    """One metric's labels on the two systems. Its arrays are by case position."""

    compared: Compared
    metric: str
    labels: Labels

    @cached_property
    def after(self) -> Floats:
        return labels_by_case(self.compared.table, self.metric, self.compared.candidate or "")

    @cached_property
    def difference(self) -> Floats:
        """By the labels. It is NaN where either output has none, or the two are the same in all respects."""
        table = self.compared.table
        if table.metrics[self.metric].kind == "pairwise":
            before = 1 - self.after
        else:
            before = labels_by_case(table, self.metric, self.compared.baseline or "")
        found = (self.after - before).round(DIGITS)
        return np.where(self.compared.outputs_differ | (found != 0), found, np.nan)

    @cached_property
    def merged(self) -> Floats:
        """The labelled pairs as known, and the rest as the judge has them, with lost scores at their worst.

        A label on the candidate alone counts where it is the worse news.
        """
        pairs = self.compared.pairs(self.metric)
        if pairs.candidate.info.k > 1:
            # For pass^k, what the labels change in the judge's word on one repeat is added to its difference.
            first = pairs.first_repeat
            alone = np.where(self.compared.outputs_differ, np.fmin(self.after - first.candidate.worst, 0), 0)
            change = np.where(np.isnan(self.difference), alone, self.difference - first.worst_difference)
            return np.asarray((pairs.worst_difference + change).clip(-1, 1).round(DIGITS))
        half = np.where(self.compared.outputs_differ, self.after - pairs.baseline.best, np.nan).round(DIGITS)
        return np.where(np.isnan(self.difference), np.fmin(half, pairs.worst_difference), self.difference)

    @cached_property
    def hand_picked(self) -> Flags:
        picked = np.zeros(len(self.compared.table.case_ids), dtype=np.bool_)
        if (weights := self.labels.design.weights) is not None:
            picked[self.labels.settled.case[np.isnan(weights)]] = True
        return picked


@dataclass(frozen=True, eq=False)
class LabelledContrast:
    """A contrast in the light of every label that it has."""

    contrast: Contrast
    cases: LabelledCases

    @cached_property
    def pairs(self) -> Ints:
        return chosen(~np.isnan(self.cases.difference), self.contrast.applicable)

    @cached_property
    def drawn(self) -> Ints:
        """The labelled pairs that were not picked by hand."""
        return chosen(~self.cases.hand_picked, self.pairs)

    @cached_property
    def alone(self) -> NonInferiorityTest:
        """The test on the labelled pairs alone."""
        return replace(self.contrast.test(self.cases.difference, self.pairs), anytime=False)

    @cached_property
    def drawn_alone(self) -> NonInferiorityTest:
        return replace(self.contrast.test(self.cases.difference, self.drawn), anytime=False, exact=True)

    @cached_property
    def merged(self) -> NonInferiorityTest:
        return self.contrast.test(self.cases.merged, self.contrast.applicable)

    @cached_property
    def worsened(self) -> Ints:
        """The cases on which the labels give worse news than the judge."""
        return chosen(self.cases.merged < self.contrast.pairs.worst_difference, self.contrast.applicable)

    @property
    def alone_shows_a_drop(self) -> bool:
        """Where every changed pair is labelled, the whole drop is known, and only its size matters."""
        unlabelled = self.contrast.compared.outputs_differ & np.isnan(self.cases.difference)
        return bool(chosen(unlabelled, self.contrast.applicable).size) and self.alone.direction < 0

    def past_margin(self, pairs: Ints) -> bool:
        """Whether these pairs' net drop is past the margin of all the cases, even if no other changed."""
        contents, cases = self.contrast.compared.table.contents, self.contrast.applicable
        distinct = cases.size if contents is None else np.unique(contents[cases]).size
        known = tally(self.cases.difference, pairs, contents)
        return known is not None and -known.mean * known.n > self.contrast.margin * distinct + 1e-9

    @property
    def figures(self) -> LabelledPairs:
        broken, fixed = count_changes(self.cases.difference[self.pairs])
        return LabelledPairs(self.pairs.size, broken, fixed, self.cases.labels.by_model)


def labelled_contrasts(compared: Compared, contrasts: Sequence[Contrast]) -> list[LabelledContrast]:
    """Those of the contrasts that the labels say something about. Two samples have no labelled pairs."""
    if compared.table.samples:
        return []
    known = {metric: known_labels(compared.table, metric) for metric in compared.metrics}
    cases = {metric: LabelledCases(compared, metric, labels) for metric, labels in known.items() if labels}
    found = (LabelledContrast(each, cases[each.metric]) for each in contrasts if each.metric in cases)
    return [labelled for labelled in found if labelled.pairs.size or labelled.worsened.size]


def weak_label_findings(
    labelled: Sequence[LabelledContrast], corrected: Mapping[Contrast, CorrectedContrast], gate: GateConfig
) -> Iterator[tuple[Contrast, Finding]]:
    """A corrected pass stands, unless the pairs that are known to be broken are already past the margin."""
    undecided = []
    for each in labelled:
        finding = corrected[each.contrast].finding if each.contrast in corrected else None
        if finding is not Finding.LABELS_PASS:
            undecided.append(each)
        elif each.past_margin(each.pairs):
            yield each.contrast, Finding.WEAK_LABELS_DOUBT
    blocking = [each for each in undecided if each.contrast.can_block]
    sure = significant_drops([each.drawn_alone for each in blocking], BLOCK_LEVEL / gate.comparisons)
    by_case = {
        LabelledContrast(view, each.cases): each for each in blocking if (view := each.contrast.by_case)
    }
    doubted = {*_in_doubt(blocking), *(by_case[view] for view in _in_doubt(list(by_case)))}
    for each in blocking:
        if each.drawn_alone in sure and each.past_margin(each.drawn):
            yield each.contrast, Finding.WEAK_LABELS_FAIL
        elif each in doubted and _labels_are_the_cause(each, corrected):
            yield each.contrast, Finding.WEAK_LABELS_DOUBT


def _in_doubt(labelled: Sequence[LabelledContrast]) -> Iterator[LabelledContrast]:
    """The labelled pairs alone show a drop, or they take the whole past its margin.

    A slice that need not pass is in doubt only where that drop would have blocked.
    """
    guards = [each for each in labelled if each.contrast.role is Role.GUARD]
    drops = significant_drops([each.alone for each in guards])
    drops |= significant_drops([each.merged for each in guards])
    for each in labelled:
        fails_margin = bool(each.worsened.size) and not each.merged.non_inferior
        if each.contrast.role is not Role.GUARD:
            if each.alone_shows_a_drop or fails_margin:
                yield each
        elif (each.alone in drops and each.alone_shows_a_drop) or (
            fails_margin and (each.merged in drops or each.contrast.pending)
        ):
            yield each


def _labels_are_the_cause(each: LabelledContrast, corrected: Mapping[Contrast, CorrectedContrast]) -> bool:
    """A test that must pass has a better reason where its cases are too few, or a correction is unsure."""
    contrast = each.contrast
    if contrast.role is Role.GUARD:
        return True
    unsure = contrast in corrected and corrected[contrast].finding is not None
    return not unsure and (each.alone.direction < 0 or contrast.worst.non_inferior)
