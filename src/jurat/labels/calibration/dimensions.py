"""A rubric's dimensions and its hard fail, each set beside the parts of the labels."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from jurat.labels import question
from jurat.labels.calibration.aligned import AlignedScores
from jurat.labels.calibration.results import DimensionAgreement
from jurat.labels.calibration.trust import kappa_name
from jurat.records import MetricInfo
from jurat.scores import Flags, ScoreTable
from jurat.settings.calibration import CalibrationConfig
from jurat.text import figure, listing, number


def aligned_dimensions(
    table: ScoreTable, total: AlignedScores, counted: Flags, config: CalibrationConfig
) -> dict[str, AlignedScores]:
    """By its short name, each dimension that has labels. Its rows are those of the `total`.

    Labels that are only a total say nothing of a dimension. So among the `counted` rows of one sampling
    weight, those with parts also stand for those without (a weighting-class adjustment for nonresponse).
    """
    names = {part.name: f"{total.info.name}.{part.name}" for part in total.info.dimensions}
    found = {
        short: AlignedScores(table, name, config, total.seed)
        for short, name in names.items()
        if name in table.labels
    }
    in_parts, weights = _in_parts(found, counted), total.weights.copy()
    for weight in np.unique(total.weights[in_parts]):
        alike = counted & (total.weights == weight)
        weights[alike] *= alike.sum() / (alike & in_parts).sum()
    for part in found.values():
        part.weights = weights
    return found


def _in_parts(dimensions: Mapping[str, AlignedScores], rows: Flags) -> Flags:
    """Those of the `rows` that were labelled part by part."""
    return np.asarray(rows & np.any([~np.isnan(part.label) for part in dimensions.values()], axis=0))


def coverage_warning(
    total: AlignedScores, dimensions: Mapping[str, AlignedScores], counted: Flags
) -> str | None:
    """A sentence, where no weighting can make up for the labels that are only a total."""
    in_parts = _in_parts(dimensions, counted)
    unseen = counted & ~np.isin(total.weights, total.weights[in_parts])
    if not (in_parts.any() and unseen.any()):
        return None
    return (
        f'For "{total.info.name}", {unseen.sum():,} labels are only a total, and no output that was drawn '
        "like them is labelled by dimension. So the figures by dimension may not hold for all outputs."
    )


def weakest(dimensions: Mapping[str, DimensionAgreement]) -> str | None:
    """The one with the lowest kappa. `None` where no two kappas differ."""
    kappas = {name: part.kappa.estimate for name, part in dimensions.items() if part.kappa}
    return min(kappas, key=kappas.__getitem__) if len(set(kappas.values())) > 1 else None


def summary(info: MetricInfo, dimensions: Mapping[str, DimensionAgreement], labelled: int) -> str | None:
    """Which dimension is the weakest and how sure that is, in whole sentences. `None` without a rubric."""
    if not (labelled and question.parts(info)):
        return None
    if not dimensions:
        return "The labels that count are only totals. Label by dimension to see where the judge is weakest."
    sentences = list(_weakest_in_words(dimensions))
    if lacking := [f'"{part.name}"' for part in info.dimensions if part.name not in dimensions]:
        sentences.append(f"No label that counts has a value for {listing(lacking)}, as the rubric is now.")
    return " ".join(sentences)


def _weakest_in_words(dimensions: Mapping[str, DimensionAgreement]) -> Iterator[str]:
    name = weakest(dimensions)
    if name is None or not (lowest := dimensions[name].kappa):
        yield "No dimension is weaker than another on these labels."
        return
    kappa = kappa_name(dimensions[name].kind)
    yield f'The judge is weakest on "{name}", where its {kappa} is {figure(lowest, number)}.'
    others = {other: part.kappa for other, part in dimensions.items() if other != name}
    if close := [f'"{other}"' for other, found in others.items() if found and found.low <= lowest.high]:
        yield f"That order is not certain: the interval overlaps with that of {listing(close)}."
