"""A judge against its labels: overall, in each slice, for each system and on each of a rubric's parts."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import combinations

import numpy as np

from jurat.labels.calibration.advice import advice, cautions, weighting_note
from jurat.labels.calibration.aligned import AlignedScores
from jurat.labels.calibration.dimensions import aligned_dimensions, coverage_warning, summary, weakest
from jurat.labels.calibration.results import (
    Agreement,
    Band,
    Calibration,
    CorrelationRule,
    Correlations,
    DimensionAgreement,
    RaterAgreement,
    RaterPair,
)
from jurat.labels.calibration.trust import TrustEvidence, kappa_weighting, recall_z
from jurat.labels.calibration.tuning import Tuning, disagreements, revision
from jurat.scores import Flags, ScoreTable
from jurat.settings.calibration import CalibrationConfig
from jurat.stats import agreement as stats
from jurat.stats.rater_table import RaterTable

_FEWEST_SYSTEMS = 4
"""Fewer points make no correlation worth showing."""
_FEWEST_SHARED = 10
"""On fewer shared outputs, a single slip could make the raters' agreement look too low."""
_MAX_RATER_PAIRS = 45
_KAPPA_READINGS = (
    (0.8, "very good agreement (0.8 or more)"),
    (0.6, "good agreement (0.6 to 0.8)"),
    (0.4, "weak agreement (0.4 to 0.6)"),
    (-math.inf, "poor agreement (under 0.4)"),
)
"""The usual bands. They do not say what the judge may be used for: its trust does, from the intervals too."""


def calibrate(
    table: ScoreTable,
    metric: str,
    thresholds: CalibrationConfig,
    *,
    seed: int = 0,
    tuning: Tuning | None = None,
    top_ups: int = 0,
) -> Calibration:
    """Set one metric's scores against its labels, and decide whether its judge can be trusted.

    Only labels that were drawn at random count, and with `tuning` only those that are held back. The raters'
    agreement with each other uses every label. `seed` seeds the bootstrap behind the intervals. The
    disagreements come without their texts, which a score table does not hold. `top_ups` says how many
    times labels were added to the first ones.
    """
    scores = AlignedScores(table, metric, thresholds, seed)
    counted = ~np.isnan(scores.label) & scores.at_random & (tuning.held_back if tuning else True)

    def among(rows: Flags) -> Agreement:
        return _agreement(scores, counted & rows, thresholds, top_ups)[0]

    overall, evidence = _agreement(scores, counted, thresholds, top_ups)
    column = scores.column
    slices = {name: among(np.isin(column.case, cases)) for name, cases in table.slices.items()}
    # A battle between named opponents belongs to neither of them.
    by_system = len(column.systems) > 1 and column.opponent is None
    systems = {name: among(column.system == i) for i, name in enumerate(column.systems) if by_system}
    parts = aligned_dimensions(table, scores, counted, thresholds)
    dimensions = {
        name: _dimension(part, rows, thresholds, top_ups)
        for name, part in parts.items()
        if (rows := counted & ~np.isnan(part.label)).any()
    }
    raters = _raters(scores, thresholds)
    warnings = [
        *cautions(scores, overall, slices, systems, dimensions, raters),
        coverage_warning(scores, parts, counted),
    ]
    needed = evidence.labels_needed(thresholds, share_counted=0.5 if tuning else 1.0)
    disagreement_count, listed = disagreements(scores, parts, tuning)
    kappa = overall.kappa
    readings = (words for least, words in _KAPPA_READINGS if kappa and kappa.estimate >= least)
    return Calibration(
        **vars(overall),
        property=scores.info.property or scores.info.name,
        kind=scores.info.kind,
        scale=scores.info.scale,
        lower_is_better=scores.info.lower_is_better,
        pass_mark=scores.pass_mark,
        missing=evidence.missing,
        by_model=scores.by_model,
        reweighted=len(np.unique(scores.weights[counted & ~np.isnan(scores.judge)])) > 1,
        reasons=evidence.reasons(thresholds, scores.info.kind, overall.caught),
        advice=advice(evidence, thresholds, needed, raters),
        labels_needed=needed,
        warnings=tuple(filter(None, warnings)),
        slices=slices,
        failing_slices=tuple(name for name, part in slices.items() if part.trust == "untrusted"),
        systems=systems,
        system_level=_system_level(scores, systems),
        kappa_reading=next(readings, None),
        correlation_rule=_correlation_rule(scores, overall),
        raters=raters,
        disagreement_count=disagreement_count,
        disagreements=listed,
        revision=revision(scores, parts, tuning) if tuning else None,
        kappa_weighting=kappa_weighting(scores.info.kind),
        weighting_note=weighting_note(scores, counted, overall),
        dimensions=dimensions,
        weakest_dimension=weakest(dimensions),
        dimension_summary=summary(scores.info, dimensions, overall.n),
        _evidence=evidence,
    )


def trust_evidence(scores: AlignedScores, labelled: Flags, top_ups: int) -> TrustEvidence:
    """The figures that decide trust, on the `labelled` rows."""
    table = scores.rater_table([scores.judge, scores.label], labelled & ~np.isnan(scores.judge))
    flagged, failed = scores.fails(table.values).T
    wider = stats.rate(table, flagged, failed, z=recall_z(top_ups)) if top_ups else None
    return TrustEvidence(
        n=table.n,
        failures=int(failed[: table.n].sum()),
        missing=int(labelled.sum()) - table.n,
        kappa=stats.cohen_kappa(table, kappa_weighting(scores.info.kind) or "plain"),
        failure_recall=stats.rate(table, flagged, failed),
        lopsided=scores.lopsided,
        top_ups=top_ups,
        low_after_top_up=wider.low if wider else None,
    )


def _agreement(
    scores: AlignedScores, labelled: Flags, thresholds: CalibrationConfig, top_ups: int
) -> tuple[Agreement, TrustEvidence]:
    table = scores.rater_table([scores.judge, scores.label], labelled & ~np.isnan(scores.judge))
    flagged, failed = scores.fails(table.values).T
    judged_at, labelled_at = table.categories.T
    best = 0 if scores.info.lower_is_better else table.points - 1
    evidence, graded = trust_evidence(scores, labelled, top_ups), scores.info.kind == "graded"
    agreement = Agreement(
        n=table.n,
        trust=evidence.trust(thresholds),
        failures=evidence.failures,
        caught=int((flagged & failed)[: table.n].sum()),
        false_alarms=int((flagged & ~failed)[: table.n].sum()),
        failure_recall=evidence.failure_recall,
        false_alarm_rate=stats.rate(table, flagged, ~failed),
        accuracy=stats.rate(table, judged_at == labelled_at),
        pass_all_accuracy=stats.rate(table, labelled_at == best),
        kappa=evidence.kappa,
        plain_kappa=stats.cohen_kappa(table) if graded else evidence.kappa,
        linear_kappa=stats.cohen_kappa(table, "linear"),
        quadratic_kappa=evidence.kappa if graded else stats.cohen_kappa(table, "quadratic"),
        pearson=stats.pearson(table),
        spearman=stats.spearman(table),
        kendall=stats.kendall(table),
        judge_mean=stats.mean_score(table, 0),
        label_mean=stats.mean_score(table, 1),
        mean_bias=stats.mean_bias(table),
        mae=stats.mean_absolute_error(table),
        bands=_bands(table),
    )
    return agreement, evidence


def _dimension(
    scores: AlignedScores, labelled: Flags, thresholds: CalibrationConfig, top_ups: int
) -> DimensionAgreement:
    agreement, evidence = _agreement(scores, labelled, thresholds, top_ups)
    return DimensionAgreement(
        **vars(agreement),
        kind=scores.info.kind,
        scale=scores.info.scale,
        pass_mark=scores.pass_mark,
        missing=evidence.missing,
        _evidence=evidence,
    )


def _bands(table: RaterTable) -> tuple[Band, ...]:
    """The confusion matrix, a row for each point of the scale."""
    judged_at, labelled_at = table.categories[: table.n].astype(np.int64).T
    bands = []
    for point, label in enumerate(np.linspace(*table.scale, table.points)):
        judged = np.bincount(judged_at[labelled_at == point], minlength=table.points)
        bias = stats.band_bias(table, point)
        bands.append(Band(float(label), int(judged.sum()), tuple(judged.tolist()), bias))
    return tuple(bands)


def _system_level(scores: AlignedScores, systems: Mapping[str, Agreement]) -> Correlations | None:
    """System-level correlation: whether the judge's means order the systems as the labels' means do."""
    both = [(part.judge_mean, part.label_mean) for part in systems.values()]
    means = [(judge.estimate, label.estimate) for judge, label in both if judge and label]
    if len(means) < _FEWEST_SYSTEMS:
        return None
    # Rounded, so that equal means stay tied whatever the order in which they were summed.
    columns = np.round(means, 10).T
    # A system's mean keeps far from the ends of the scale, so an unseen one is sought among those seen.
    table = RaterTable(list(columns), (columns.min(), columns.max()), seed=scores.seed)
    return Correlations(table.n, stats.pearson(table), stats.spearman(table), stats.kendall(table))


def _correlation_rule(scores: AlignedScores, overall: Agreement) -> CorrelationRule | None:
    """The rule of thumb for a five-point scale, by Pearson's r and the mean absolute error."""
    low, high = scores.info.scale
    if scores.info.kind != "graded" or high - low != 4 or not (overall.pearson and overall.mae):
        return None
    if overall.pearson.estimate > 0.8 and overall.mae.estimate < 0.5:
        return "sound"
    return "needs calibration" if overall.pearson.estimate > 0.6 else "not for gates"


def _raters(scores: AlignedScores, thresholds: CalibrationConfig) -> RaterAgreement | None:
    """Inter-rater agreement, on the outputs that have two labels or more."""
    given = {name: ~np.isnan(values) for name, values in scores.raters.items()}
    shared = np.sum(list(given.values()), axis=0) >= 2
    if not shared.any():
        return None
    graded = scores.info.kind == "graded"
    pairs: list[RaterPair] = []
    sharing = [
        (first, second) for first, second in combinations(given, 2) if (given[first] & given[second]).any()
    ]
    for first, second in sharing[:_MAX_RATER_PAIRS]:
        two = scores.rater_table([scores.raters[first], scores.raters[second]], given[first] & given[second])
        same = stats.rate(two, np.equal(*two.categories.T))
        kappa = stats.cohen_kappa(two, kappa_weighting(scores.info.kind) or "plain")
        pairs.append(RaterPair((first, second), two.n, same, kappa))
    table = scores.rater_table(list(scores.raters.values()), shared)
    alpha = stats.krippendorff_alpha(table, "interval" if graded else "nominal")
    return RaterAgreement(
        raters=tuple(given),
        n=table.n,
        alpha=alpha,
        fleiss_kappa=stats.fleiss_kappa(table),
        pairs=tuple(pairs),
        too_low=bool(alpha and alpha.estimate < thresholds.min_rater_agreement and table.n >= _FEWEST_SHARED),
        ordinal_alpha=stats.krippendorff_alpha(table, "ordinal") if graded else None,
        icc=stats.intraclass(table) if graded else None,
        icc_of_mean=stats.intraclass(table, of_mean=True) if graded else None,
        pair_count=len(sharing),
    )
