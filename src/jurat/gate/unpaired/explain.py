"""The sentences that only a comparison of two samples has."""

from __future__ import annotations

from collections.abc import Sequence

from jurat.gate.findings import Finding
from jurat.gate.pairing import NormalisedScale
from jurat.gate.results import SliceShare
from jurat.gate.unpaired.contrast import UnpairedContrast
from jurat.gate.unpaired.evidence import UnpairedQuestion
from jurat.text import amount, count, listing, own_units, percent

_LISTED_MOVES = 3


def means(contrast: UnpairedContrast) -> str:
    """`the mean went from 80% on 500 cases to 76% on 480`"""
    assert contrast.scored.samples
    scale, (old, new) = NormalisedScale.of(contrast.info), contrast.sides
    before, after = (
        own_units(contrast.info.kind, scale.worst + (scale.best - scale.worst) * sample.mean)
        for sample in contrast.scored.samples
    )
    return f"the mean went from {before} on {count(old.size, 'case')} to {after} on {new.size:,}"


def moves(moved: Sequence[SliceShare]) -> str:
    """`ko went from 10% of the cases to 40%`"""
    if not moved:
        return "many slices moved a little"
    first, *others = ((own.slice, percent(own.before, 0), percent(own.after, 0)) for own in moved)
    rest = ("{} from {} to {}".format(*own) for own in others)
    return listing(["{} went from {} of the cases to {}".format(*first), *rest], _LISTED_MOVES)


def why_undecided(question: UnpairedQuestion, cause: Finding | None) -> str | None:
    """`None` where the sentence for a paired comparison holds too."""
    contrast, compared = question.contrast, question.contrast.compared
    if cause is Finding.MIX_DECIDES:
        return _by_the_mix(question)
    if cause is Finding.WEAK_LABELS_DOUBT:
        return (
            f"The labels withhold a pass on {contrast.name}: they put {compared.candidate} about "
            f"{amount(contrast.info, question.label_shift)} lower, beside {compared.baseline}, than the "
            "judge does. Read the labelled cases with `jurat show`, and mend the judge where it misses them."
        )
    if cause is Finding.LOSSES_COULD_FAIL and question.coverage:
        before, after = (percent(share, 1) for share in question.coverage)
        return (
            f"{contrast.name} applies to {before} of the cases of {compared.baseline} and to {after} of "
            f"those of {compared.candidate}, which could hide a drop. Read the others with `jurat show "
            "--skipped`."
        )
    if contrast.scored.samples:
        return None
    absent = compared.candidate if contrast.sides[0].size else compared.baseline
    remedy = "Check that the two were logged and sliced alike."
    if cause is Finding.LOSSES_COULD_BLOCK:
        remedy += " If that traffic has really ended, name the slices that must hold with --critical."
    return f"{absent} has no scored case on {contrast.name}, so there is nothing to compare. {remedy}"


def _by_the_mix(question: UnpairedQuestion) -> str:
    contrast, compared = question.contrast, question.contrast.compared
    change = question.at_baseline_mix and question.at_baseline_mix.interval
    assert change
    way = f"{amount(contrast.info, change.estimate)} {'worse' if change.estimate < 0 else 'better'}"
    at_mix = f"At the mix of {compared.baseline}, it is {way if round(change.estimate, 6) else 'unchanged'}"
    if Finding.SCORES_FAIL in question.findings:
        return (
            f"{compared.candidate} is worse than {compared.baseline} on {contrast.name}, by "
            f"{amount(contrast.info, contrast.scored.mean)}, but that may come from the traffic and not from "
            f"the system: {moves(question.moved)}. {at_mix}."
        )
    return (
        f"{contrast.name} is within the margin, but a move in the traffic may hide a drop: "
        f"{moves(question.moved)}. {at_mix}, and at worst {amount(contrast.info, change.low)} worse."
    )
