"""The score table: the one input of every analysis, whether it came from the store or from a file.

A score is one rater's value for one output: *(case, system, repeat, metric, rater) -> a value, or the
reason that there is none*. Checks, judges and people are all raters, so one type, `ScoreColumn`, holds
what any of them said. `ScoreTable` files the columns by metric, with the cases that they are about.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jurat.records import Case, Figure, MetricInfo, MissingCause, Score

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

FLAGS = ("inconsistent", "split", "changed", "reasked", "unstable")
CAUSES = tuple(MissingCause)
_PER_ROW = ("system", "case", "repeat", "value", "cause", "opponent", "swapped")


@dataclass(frozen=True)
class ScoreColumn:
    """One rater's scores on one metric. Every array has a row for each score, in the source's order.

    A case that the metric does not apply to has no row. A missing score has a row whose value is NaN.
    """

    systems: Sequence[str]
    """The names that `system` and `opponent` are positions in."""
    system: Ints
    case: Ints
    """Positions in `ScoreTable.case_ids`."""
    repeat: Ints
    value: Floats
    """For a pair: 1 where `system` beats `opponent`, 0 for a tie and -1 for a loss."""
    cause: NDArray[np.int8] | None = None
    """Where a score is missing, the position of its cause in `CAUSES`."""
    opponent: Ints | None = None
    """For a pairwise metric, the system that this one was set against, or -1 where that is not known."""
    swapped: Flags | None = None
    """For the single calls of a pair, whether the opponent's output was shown first."""
    details: Mapping[str, Floats] = field(default_factory=dict)
    """Each of `FLAGS` as 0 or 1, and the `statistics` of a corpus score. NaN where a score has none."""
    judge_repeats: ScoreColumn | None = None
    """Where the judge was repeated, a row for each of its repeats. `value` then holds their mean."""

    @classmethod
    def of(cls, scores: Sequence[Score], cases: Mapping[str, int], systems: Sequence[str]) -> ScoreColumn:
        """Build from records. `cases` gives the position of each case id."""
        number = {name: i for i, name in enumerate(systems)}
        opponent = _ints([number.get(score.opponent, -1) for score in scores])
        orders = [score.order for score in scores]
        return cls(
            systems,
            system=_ints([number[score.system] for score in scores]),
            case=_ints([cases[score.case_id] for score in scores]),
            repeat=_ints([score.repeat for score in scores]),
            value=np.array([score.value for score in scores], dtype=np.float64),
            cause=np.array([CAUSES.index(s.missing) if s.missing else 0 for s in scores], dtype=np.int8),
            opponent=opponent if opponent.max(initial=-1) >= 0 else None,
            swapped=np.array(orders) == "ba" if any(orders) else None,
            details=_details([score.details or {} for score in scores]),
        )

    @classmethod
    def of_grid(
        cls, systems: Sequence[str], values: ArrayLike, cases: ArrayLike | None = None
    ) -> ScoreColumn:
        """Build from a list of values for each system, on the cases at these positions or on all."""
        grid = np.asarray(values, dtype=np.float64).reshape(len(systems), -1)
        system, case = np.divmod(np.arange(grid.size), max(grid.shape[1], 1))
        case = case if cases is None else np.asarray(cases, dtype=np.int64)[case]
        return cls(systems, system, case, np.zeros_like(case), grid.ravel())

    def __len__(self) -> int:
        return len(self.case)

    @cached_property
    def scored(self) -> Flags:
        return np.asarray(~np.isnan(self.value))

    @property
    def missing(self) -> dict[MissingCause, int]:
        """How many scores are missing for each cause."""
        counts = np.bincount(self._causes()[~self.scored]).tolist()
        return {cause: count for cause, count in zip(CAUSES, counts, strict=False) if count}

    @cached_property
    def flags(self) -> dict[str, Flags]:
        """Those of `FLAGS` that any of these scores reports."""
        return {name: values == 1 for name in FLAGS if (values := self._reported(name)) is not None}

    @cached_property
    def statistics(self) -> Floats | None:
        """Per row, the counts from which a corpus score is added up."""
        counts = self._reported("statistics")
        return None if counts is None else np.nan_to_num(counts)

    def take(self, rows: Ints | Flags | slice) -> ScoreColumn:
        """Some of the rows, without their `judge_repeats`."""
        arrays = {name: array[rows] for name in _PER_ROW if (array := getattr(self, name)) is not None}
        return ScoreColumn(self.systems, **arrays, details={n: d[rows] for n, d in self.details.items()})

    def made_missing(self, rows: Flags, cause: MissingCause) -> ScoreColumn:
        """The same rows, with the scores of these ones missing."""
        causes = np.where(rows, CAUSES.index(cause), self._causes()).astype(np.int8)
        return replace(self, value=np.where(rows, np.nan, self.value), cause=causes)

    def of_system(self, name: str) -> ScoreColumn:
        """One system's rows. There may be none."""
        (rows,) = (self.system == self._number(name)).nonzero()
        if rows.size == len(self):
            return self
        # A file's rows are sorted by system, and a slice of them needs no copy.
        together = rows.size and rows[-1] - rows[0] < rows.size
        found = self.take(slice(rows[0], rows[-1] + 1) if together else rows)
        if self.judge_repeats is None:
            return found
        return replace(found, judge_repeats=self.judge_repeats.of_system(name) or None)

    def against(self, name: str) -> ScoreColumn:
        """The battles with this opponent, and those whose opponent is not known."""
        if self.opponent is None:
            return self
        rows = (self.opponent < 0) | (self.opponent == self._number(name))
        return self if rows.all() else self.take(rows)

    def joined(self, other: ScoreColumn) -> ScoreColumn:
        """These rows and then the other's. Of their details it keeps the `FLAGS`."""
        systems = list(dict.fromkeys([*self.systems, *other.systems]))
        # The last entry keeps an unknown opponent at -1.
        number = np.array([*map(systems.index, other.systems), -1])
        opponent = None
        if self.opponent is not None or other.opponent is not None:
            opponent = np.concatenate([self._opponents(), number[other._opponents()]])
        return ScoreColumn(
            systems,
            system=np.concatenate([self.system, number[other.system]]),
            case=np.concatenate([self.case, other.case]),
            repeat=np.concatenate([self.repeat, other.repeat]),
            value=np.concatenate([self.value, other.value]),
            cause=np.concatenate([self._causes(), other._causes()]),
            opponent=opponent,
            details={
                flag: np.concatenate(
                    [own.details.get(flag, np.full(len(own), np.nan)) for own in (self, other)]
                )
                for flag in FLAGS
                if flag in self.details or flag in other.details
            },
        )

    def case_means(self, cases: int) -> Floats:
        """The mean of each case's scores, or NaN where it has none. `cases` is how many the table has."""
        case = self.case[self.scored]
        counts = np.bincount(case, minlength=cases)
        totals = np.bincount(case, self.value[self.scored], cases)
        return np.where(counts, totals / np.maximum(counts, 1), np.nan)

    def _number(self, system: str) -> int:
        return self.systems.index(system) if system in self.systems else -1

    def _opponents(self) -> Ints:
        return np.full(len(self), -1) if self.opponent is None else self.opponent

    def _causes(self) -> NDArray[np.int8]:
        return np.zeros(len(self), dtype=np.int8) if self.cause is None else self.cause

    def _reported(self, name: str) -> Floats | None:
        values = self.details.get(name)
        return None if values is None or np.isnan(values).all() else values


@dataclass(frozen=True)
class OutputColumn:
    """What is known about one system's outputs, a row for each case and repeat that has one."""

    case: Ints
    digest: Sequence[str]
    """Equal for equal outputs."""
    chars: Ints

    def varying_cases(self) -> list[int]:
        """The case of each row whose output is not that of the case's first."""
        first: dict[int, str] = {}
        rows = zip(self.case.tolist(), self.digest, strict=True)
        return [case for case, digest in rows if first.setdefault(case, digest) != digest]

    def first(self, repeats: int) -> OutputColumn:
        """Each case's first so many rows."""
        order = np.argsort(self.case, kind="stable")
        rows = order[np.arange(order.size) - np.searchsorted(self.case[order], self.case[order]) < repeats]
        return OutputColumn(self.case[rows], [self.digest[row] for row in rows.tolist()], self.chars[rows])


class Stratum(NamedTuple):
    """The part of the cases within which a case is drawn for labelling."""

    pairing: str
    """`single` for one system's output, `same` or `changed` for a pair, `absent` with no output to label,
    and `split` for an output that was picked by hand because it split a panel."""
    verdict: str = ""
    """What the judge said, such as `pass`, `band 2` or `worse`; or `certain` if it had to be drawn."""
    slices: tuple[str, ...] = ()
    """The critical slices that were given a share of the draw of their own."""

    @property
    def name(self) -> str:
        """The form in which it is stored, such as `changed:worse:refunds`."""
        return ":".join([self.pairing, self.verdict, *self.slices]) if self.verdict else self.pairing

    @classmethod
    def named(cls, name: str) -> Stratum:
        """Read a stored `name`."""
        pairing, *rest = name.split(":")
        return cls(pairing, "".join(rest[:1]), tuple(rest[1:]))


@dataclass(frozen=True)
class SamplingDesign:
    """How the labelled outputs were chosen, which decides what their labels can be generalised to."""

    strata: Mapping[str, Stratum] | None = None
    """For one stratified random sample: every case id that could be drawn, with its stratum at the draw."""
    staged: bool = False
    """The sample was topped up or left part-way, which may have depended on the figures so far."""
    weights: Floats | None = None
    """For labels pooled from several draws: per row of `Labels.settled`, how many outputs it stands for.
    NaN for an output that was picked by hand."""


@dataclass(frozen=True)
class Labels:
    """What people, or a model in their place, said about the outputs that one judge scored."""

    settled: ScoreColumn
    """The raters' majority or, for grades, their mean. A skip or an even split is a missing score."""
    raters: Mapping[str, ScoreColumn] = field(default_factory=dict)
    """Each rater's own labels."""
    design: SamplingDesign = SamplingDesign()
    """A file states none: its labels are then taken as a random sample within the judge's verdicts."""
    by_model: bool = False
    out_of_turn: ScoreColumn | None = None
    """The labels of a draw that come after a case which nobody has seen. They are no random sample."""

    def take(self, rows: Flags) -> Labels:
        """Some rows of `settled`, without the raters' own labels."""
        weights = None if self.design.weights is None else self.design.weights[rows]
        return Labels(self.settled.take(rows), {}, replace(self.design, weights=weights), self.by_model)


@dataclass(frozen=True)
class ScoreTable:
    """Every score about some cases and systems.

    Cases are sorted by id, so that no result depends on the order of a file's rows. Where the source lists
    battles or labelled outputs and not cases, each of them is a case, in the source's order, and `groups`
    ties together those that are not independent.
    """

    case_ids: Sequence[str]
    systems: Sequence[str]
    metrics: Mapping[str, MetricInfo]
    scores: Mapping[str, ScoreColumn]
    """By metric, its own scores. A metric with no score at all may be absent."""
    slices: Mapping[str, Ints] = field(default_factory=dict)
    """The positions of each slice's cases. Slices may overlap."""
    groups: Ints | None = None
    """Per case, a number shared by the cases that count as one unit: those of a group, and copies of one
    case. `None` when each case stands alone."""
    outputs: Mapping[str, OutputColumn] = field(default_factory=dict)
    """By system."""
    labels: Mapping[str, Labels] = field(default_factory=dict)
    """By metric."""
    votes: Mapping[str, Mapping[str, ScoreColumn]] = field(default_factory=dict)
    """By metric and rater, what lies behind its scores: the votes of a panel's judges, and the two orders of
    a pair. A judge that sits alone is the rater `""`."""
    contents: Ints | None = None
    """Per case, a number shared by the cases with identical content. `None` when there are no copies."""
    known_labels: Mapping[str, Labels] = field(default_factory=dict)
    """By metric, every label on these outputs, also those that cannot correct the judge because they are
    left from an earlier draw or were picked by hand. A metric that is not listed has only its `labels`."""
    new: Ints = field(default_factory=lambda: _ints(()))
    """The positions of the cases that a stored baseline lacks. Only the candidate has scores on them."""
    removed: Ints = field(default_factory=lambda: _ints(()))
    """The positions of the cases that only a stored baseline has, and has scores on. An edited case is in
    the table twice: as it was among these, and as it is among the `new`."""
    off_scale: Mapping[str, ScoreColumn] = field(default_factory=dict)
    """By metric, how far each score lay above or below its scale, as a share of the scale. Such a score is
    missing. Only a file has these."""
    figures: Mapping[Figure, ScoreColumn] = field(default_factory=dict)
    """What each output took, for the figures that the gate limits. The detail `run` says when it was made."""
    samples: Mapping[str, Flags] = field(default_factory=dict)
    """Where two systems were given different cases, as in two weeks of production: by system, its cases."""
    weights: Floats | None = None
    """For a sample of traffic: per case, how many requests it stands for. Means are then over requests,
    and `groups` only widen their intervals. Without weights, each group counts once."""

    @classmethod
    def of(
        cls,
        cases: Iterable[Case],
        metrics: Iterable[MetricInfo],
        scores: Iterable[Score],
        outputs: Iterable[tuple[str, str, str, int]] = (),
        systems: Iterable[str] = (),
        removed: Sequence[Case] = (),
    ) -> ScoreTable:
        """Build from records. Each of `outputs` is a system, a case id, a digest and a length.

        The `removed` cases come last, so that the others have the positions that they have without them.
        """
        ordered = [*sorted(cases, key=lambda case: case.id), *removed]
        position = {case.id: i for i, case in enumerate(ordered)}
        infos, names = with_dimensions(metrics), dict.fromkeys(systems)
        own: dict[str, list[Score]] = {}
        votes: dict[str, dict[str, list[Score]]] = {}
        for score in scores:
            metric = score.column
            if metric not in infos:
                continue
            names[score.system] = None
            if score.rater or score.order:
                votes.setdefault(metric, {}).setdefault(score.rater, []).append(score)
            else:
                own.setdefault(metric, []).append(score)
        shown: dict[str, list[tuple[int, str, int]]] = {}
        for system, case_id, output_digest, chars in outputs:
            shown.setdefault(system, []).append((position[case_id], output_digest, chars))
        slices: dict[str, list[int]] = {}
        for i, case in enumerate(ordered):
            for name in case.slices:
                slices.setdefault(name, []).append(i)
        listed = list(dict.fromkeys([*names, *shown]))
        table = cls(
            case_ids=list(position),
            systems=listed,
            metrics=infos,
            scores={metric: over_judge_repeats(found, position, listed) for metric, found in own.items()},
            slices={name: _ints(slices[name]) for name in sorted(slices)},
            groups=_groups(ordered),
            outputs={
                system: OutputColumn(_ints(r[0] for r in got), [r[1] for r in got], _ints(r[2] for r in got))
                for system, got in shown.items()
            },
            votes={
                metric: {rater: ScoreColumn.of(found, position, listed) for rater, found in raters.items()}
                for metric, raters in votes.items()
            },
            removed=_ints(position[case.id] for case in removed),
        )
        return table.with_contents(_contents(ordered))

    def with_contents(self, contents: Ints) -> ScoreTable:
        """The table with copies counted once. `contents` has a number for each case, equal for copies."""
        distinct, contents = np.unique(contents, return_inverse=True)
        if distinct.size == contents.size:
            return self
        groups = contents if self.groups is None else _connected(self.groups, contents)
        return replace(self, groups=groups, contents=contents)

    def first_repeats(self, repeats: Mapping[str, int]) -> ScoreTable:
        """The scores, outputs and labels of each named system's first so many repeats."""

        def early(column: ScoreColumn) -> Flags:
            return column.repeat < np.array([repeats.get(s, np.inf) for s in column.systems])[column.system]

        return replace(
            self,
            scores={metric: column.take(early(column)) for metric, column in self.scores.items()},
            outputs={s: own.first(repeats[s]) if s in repeats else own for s, own in self.outputs.items()},
            figures={name: column.take(early(column)) for name, column in self.figures.items()},
            known_labels={m: own.take(early(own.settled)) for m, own in self.known_labels.items()},
        )

    def output_counts(self, system: str) -> Ints:
        """For each case, how many outputs of the system are known."""
        own = self.outputs.get(system)
        return np.bincount(own.case if own else _ints(()), minlength=len(self.case_ids))

    def column(self, system: str, metric: str) -> ScoreColumn:
        """One system's scores on one metric. There may be none."""
        return (self.scores.get(metric) or ScoreColumn.of((), {}, self.systems)).of_system(system)


def with_dimensions(metrics: Iterable[MetricInfo]) -> dict[str, MetricInfo]:
    """The metrics by name, with each dimension of a rubric as a metric of its own: `metric.dimension`."""
    infos = {}
    for info in metrics:
        infos[info.name] = info
        for part in info.dimensions:
            name = f"{info.name}.{part.name}"
            infos[name] = replace(part, name=name, parent=info.name, judged=info.judged)
    return infos


def over_judge_repeats(scores: list[Score], cases: Mapping[str, int], systems: Sequence[str]) -> ScoreColumn:
    """A judge's repeats on one output become one row with their mean, flagged `unstable` if they differ."""
    repeated = {score.system for score in scores if score.judge_repeat}
    if not repeated:
        return ScoreColumn.of(scores, cases, systems)
    every = [score for score in scores if score.system in repeated]
    by_output: dict[tuple[str, str, int], list[Score]] = {}
    for score in sorted(every, key=lambda score: score.judge_repeat):
        by_output.setdefault((score.system, score.case_id, score.repeat), []).append(score)
    merged = [score for score in scores if score.system not in repeated]
    for repeats in by_output.values():
        values = [score.value for score in repeats if score.value is not None]
        details = {**(repeats[0].details or {}), "unstable": len(set(values)) > 1}
        merged.append(replace(repeats[0], value=fmean(values) if values else None, details=details))
    return replace(
        ScoreColumn.of(merged, cases, systems), judge_repeats=ScoreColumn.of(every, cases, systems)
    )


def _ints(values: Iterable[int]) -> Ints:
    return np.fromiter(values, dtype=np.int64)


def _groups(cases: Sequence[Case]) -> Ints | None:
    if not any(case.group for case in cases):
        return None
    numbers: dict[tuple[bool, str], int] = {}
    return _ints(numbers.setdefault((bool(c.group), c.group or c.id), len(numbers)) for c in cases)


def _contents(cases: Sequence[Case]) -> Ints:
    """A case with nothing but an id is not known to be a copy."""
    numbers: dict[object, int] = {}
    inputs = Counter(case.input for case in cases)

    def content(case: Case) -> object:
        may_be_a_copy = inputs[case.input] > 1 and (case.input or case.messages or case.columns)
        return (case.digest,) if may_be_a_copy else case.id

    return _ints(numbers.setdefault(content(case), len(numbers)) for case in cases)


def _connected(first: Ints, second: Ints) -> Ints:
    """A number shared by the cases that either numbering ties together, directly or through other cases."""
    # SciPy is slow to import, and only a table with both groups and copies needs it.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = int(first.max() + second.max()) + 2
    links = coo_array((np.ones(first.size), (first, size - 1 - second)), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1][first], dtype=np.int64)


def _details(details: Sequence[Mapping[str, Any]]) -> dict[str, Floats]:
    present = set().union(*details)
    found = {
        flag: np.array([bool(d[flag]) if flag in d else np.nan for d in details], dtype=np.float64)
        for flag in FLAGS
        if flag in present
    }
    if "statistics" in present:
        blank = [np.nan] * max(len(d.get("statistics", ())) for d in details)
        found["statistics"] = np.array([d.get("statistics", blank) for d in details], dtype=np.float64)
    return found
