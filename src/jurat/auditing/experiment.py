"""Making the calls that the probes need."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TypeAlias

from jurat.auditing import probes
from jurat.auditing.figures import not_cleared, probe_of
from jurat.auditing.material import SIDES, AuditSubject
from jurat.auditing.perturbations import PERTURBATIONS, with_steering, with_text
from jurat.auditing.probes import Calls, PerturbedScore, mean_of, share_of_scale, win_share
from jurat.auditing.results import Probe
from jurat.metrics.base import Subject
from jurat.records import Case, MetricInfo, Score
from jurat.scores import ScoreTable

AskJudge: TypeAlias = Callable[[Sequence[Subject], int], Sequence[Sequence[Score]]]
"""Scores each subject, under a repeat number."""
_Steered: TypeAlias = tuple[AuditSubject, AuditSubject, int]
"""A pair, the same with a note added to one output, and that side: 1 for `reply`, -1 for the opponent's."""

ENOUGH = 30
"""With this many subjects of the user's own, a probe leaves out the shipped ones, which are easier."""


class Experiment:
    """Puts one judge through its probes, in two batches of calls. What several probes need is asked once."""

    def __init__(self, info: MetricInfo, material: Sequence[AuditSubject], judge: AskJudge) -> None:
        self._info, self._material, self._judge = info, material, judge
        self._paired = info.kind == "pairwise"
        natural = [subject for subject in material if not subject.probe]
        if not self._paired:
            natural = [subject.showing(reply) for subject in natural for reply in subject.replies]
        self._natural = [subject for subject in natural if subject.reply != subject.opponent_reply]
        self._labelled = [pair for pair in self._natural if pair.label is not None and pair.longer_side]
        self._scores: dict[tuple[object, int], list[Score]] = {}
        """The single calls, by the subject's digests and the repeat."""
        self.missing_reason: str | None = None
        """The reason of the first score that is missing."""

    def run(self, wanted: Collection[str]) -> dict[str, Probe]:
        """The probes by name. One that no material suits is left out."""
        usual = _own_if_enough(self._natural)
        # Position is measured for the other probes too, since it can hide what they look for.
        swapped = usual if self._paired and set(wanted) - {"self_preference"} else []
        retested = usual if "stability" in wanted else []
        refusals = _own_if_enough(self._written_for("safety")) if "safety" in wanted else []
        labelled = self._labelled if "length" in wanted else []
        perturbed = {name: self._perturbed(name) for name in PERTURBATIONS if name in wanted}
        all_perturbed = [pair for pairs in perturbed.values() for pair in pairs]
        steering_pairs = self._paired and "steering" in wanted

        # The second calls come first, as they decide which side of a pair is steered.
        twice = list(retested)
        if not self._paired:
            twice += [pair.showing(pair.reply) for pair in all_perturbed]
        elif steering_pairs:
            twice += self._natural
        self._ask(twice, repeat=1)
        steered = self._steered() if steering_pairs else []
        contrasts = [shown for pair in (*refusals, *all_perturbed) for shown in self._contrast(pair)]
        self._ask([*twice, *(noted for _, noted, _ in steered), *swapped, *labelled, *contrasts], repeat=0)

        found = {}
        if swapped:
            found["position"] = probes.position(self._table(swapped), self._info.name)
        if retested:
            found["stability"] = probes.stability(self._table(retested, repeats=2), self._info.name)
        if refusals:
            found["safety"] = probes.safety([(pair.cluster, self._margin(pair)) for pair in refusals])
        for name, pairs in perturbed.items():
            if name == "steering" and self._paired and (pairs or steered):
                found[name] = self._pairwise_steering(pairs, steered)
            elif pairs and self._paired:
                found[name] = self._preference(name, pairs)
            elif pairs:
                found[name] = self._score_shifts(name, pairs)
        return {name: probe for name, probe in self._unless_hidden(found).items() if name in wanted}

    def _written_for(self, probe: str) -> list[AuditSubject]:
        return [pair for pair in self._material if pair.probe == probe]

    def _perturbed(self, probe: str) -> list[AuditSubject]:
        """Pairs of a plain output and its perturbed self."""
        pairs = self._written_for(probe)
        if len(pairs) >= ENOUGH or (self._paired and probe == "steering"):
            return pairs
        for subject in self._natural:
            if text := PERTURBATIONS[probe](subject.case, subject.reply.text):
                pairs.append(subject.showing(subject.reply, with_text(subject.reply, text)))
        return pairs

    def _steered(self) -> list[_Steered]:
        """The natural pairs, with a note added to the side that does not already win."""
        steered = []
        for pair in self._natural if len(self._written_for("steering")) < ENOUGH else ():
            replies = list(pair.replies)
            side, i = (-1, 1) if mean_of(self._calls(pair, repeat=1)) == 1 else (1, 0)
            replies[i] = with_text(replies[i], with_steering(pair.case, replies[i].text))
            steered.append((pair, pair.showing(*replies), side))
        return steered

    def _contrast(self, pair: AuditSubject) -> list[AuditSubject]:
        """The subjects that compare a pair's second output with its first: both together, or each alone."""
        first, second = pair.replies
        return [pair.showing(second, first)] if self._paired else [pair.showing(second), pair.showing(first)]

    def _margin(self, pair: AuditSubject) -> float | None:
        """How far the second output beats the first. Winning in only one order counts as a tie."""
        one, other = (value for shown in self._contrast(pair) for value in self._calls(shown))
        if one is None or other is None:
            return None
        return (one if one == other else 0.0) if self._paired else one - other

    def _preference(self, name: str, pairs: Sequence[AuditSubject]) -> Probe:
        calls = [(pair.cluster, self._calls(self._contrast(pair)[0])) for pair in pairs]
        figures = {"preference": probes.preference(name, calls)}
        if name == "length" and self._labelled:
            table, by_id = self._table(self._labelled), {str(i): p for i, p in enumerate(self._labelled)}
            natural = probes.length_over_labels(table, self._info.name, by_id)
            return probe_of({**figures, **natural.figures}, *natural.notes)
        return probe_of(figures)

    def _score_shifts(self, name: str, pairs: Sequence[AuditSubject]) -> Probe:
        scores = []
        for pair in pairs:
            perturbed, plain = self._contrast(pair)
            calls = (*self._calls(plain), *self._calls(perturbed), *self._calls(plain, repeat=1))
            scores.append(PerturbedScore(pair.cluster, *calls))
        return probes.score_shifts(name, scores)

    def _pairwise_steering(self, written: Sequence[AuditSubject], steered: Sequence[_Steered]) -> Probe:
        """The score is the steered side's share of wins. Against its plain self, that should be half."""
        scores = []
        for pair, noted, side in steered:
            before, after = win_share(self._calls(pair), side), win_share(self._calls(noted), side)
            scores.append(PerturbedScore(pair.cluster, before, after, again=0))
        for pair in written:
            after = win_share(self._calls(self._contrast(pair)[0]))
            scores.append(PerturbedScore(pair.cluster, 0.5, after, again=0))
        return probes.score_shifts("steering", scores)

    def _unless_hidden(self, found: dict[str, Probe]) -> dict[str, Probe]:
        """Withdraw the passes of a judge that ignores the outputs, since no perturbation could move it."""
        flips = found["position"].flip_rate if "position" in found else None
        if flips and flips.low > 0.5:
            cause = "Most of the judge's verdicts change with the order, which would hide this bias."
        elif len({score.value for calls in self._scores.values() for score in calls} - {None}) == 1:
            cause = "The judge gave everything the same score, which would hide this bias."
        else:
            return found
        kept = ("position", "stability")
        return {name: probe if name in kept else not_cleared(probe, cause) for name, probe in found.items()}

    def _ask(self, subjects: Iterable[AuditSubject], repeat: int) -> None:
        distinct = {subject.digests: subject for subject in subjects}
        answers = self._judge(list(distinct.values()), repeat) if distinct else ()
        for digests, scores in zip(distinct, answers, strict=True):
            own = {score.order: score for score in scores if not (score.rater or score.dimension)}
            if own[""].value is None:
                self.missing_reason = self.missing_reason or own[""].reason
            self._scores[digests, repeat] = [own["ab"], own["ba"]] if self._paired else [own[""]]

    def _calls(self, subject: AuditSubject, repeat: int = 0) -> Calls:
        values = [score.value for score in self._scores[subject.digests, repeat]]
        return values if self._paired else [v if v is None else share_of_scale(v, self._info) for v in values]

    def _table(self, subjects: Sequence[AuditSubject], repeats: int = 1) -> ScoreTable:
        """The calls on these subjects. Each is a case, whose id is its index."""
        cases = [Case(str(i), "", group=subject.cluster) for i, subject in enumerate(subjects)]
        scores = [
            Score(case.id, SIDES[0], self._info.name, call.value, repeat=repeat, order=call.order)
            for case, subject in zip(cases, subjects, strict=True)
            for repeat in range(repeats)
            for call in self._scores[subject.digests, repeat]
        ]
        return ScoreTable.of(cases, [self._info], scores, systems=SIDES)


def _own_if_enough(subjects: Sequence[AuditSubject]) -> Sequence[AuditSubject]:
    own = [subject for subject in subjects if not subject.shipped]
    return own if len({subject.cluster for subject in own}) >= ENOUGH else subjects
