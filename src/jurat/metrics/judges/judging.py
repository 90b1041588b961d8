"""What every judge does with its questions: each member of the panel, each round, then the scores."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from jurat.metrics.base import Applies, Subject
from jurat.metrics.judges.asking import Question, put, with_details
from jurat.metrics.judges.panel import vote
from jurat.metrics.judges.prompting import fill, prompt, tagged
from jurat.metrics.judges.replies import Reading
from jurat.models.config import ModelConfig
from jurat.models.request import Model
from jurat.records import MetricInfo, Score

_Answers = Mapping[str, Sequence[tuple[Reading, str]]]
"""By rater, each question's reading and raw reply."""


class Form(Protocol):
    """One kind of judging: what a judge is asked about a subject, and what its answers add up to."""

    def questions(self, subject: Subject, /) -> Sequence[Question]: ...

    def combine(self, readings: Sequence[Reading], /) -> Reading:
        """One judge's result. It has the same parts whether or not anything is missing."""


@dataclass(frozen=True)
class Judging:
    """The scorer behind every judged metric."""

    info: MetricInfo
    form: Form
    judges: Mapping[str, ModelConfig]
    applies: Applies
    rounds: int = 1
    only_disputed: bool = False

    async def __call__(self, subject: Subject, ask: Model, /) -> Sequence[Score]:
        if not self.applies(subject.case):
            return []
        questions = self.form.questions(subject)
        answers = await self._ask(dict.fromkeys(self.judges, questions), ask)
        result, votes = self._settle(answers)
        history = [result]
        while len(history) < self.rounds and result.value is not None:
            if self.only_disputed and not _disputed(result, answers):
                break
            reviews = {rater: list(map(_review, questions, found)) for rater, found in answers.items()}
            answers = await self._ask(reviews, ask)
            result, votes = self._settle(answers)
            history.append(result)
        if self.rounds > 1:
            result = with_details(
                result,
                rounds=[{"value": past.value, "reason": past.reason} for past in history],
                changed=result.value is not None and result.value != history[0].value,
                reasked=any(past.details["reasked"] for past in history),
            )
        scores = self._scores(subject, result)
        for rater, reading in votes.items():
            scores += self._scores(subject, reading, rater=rater)
        return scores

    async def _ask(self, questions: Mapping[str, Sequence[Question]], ask: Model) -> _Answers:
        calls = [put(q, self.judges[rater], ask) for rater, asked in questions.items() for q in asked]
        if len(calls) == 1:
            answers = [await calls[0]]
        else:
            # Every call ends before an error is raised, so that no paid reply is lost.
            answers = []
            for outcome in await asyncio.gather(*calls, return_exceptions=True):
                if isinstance(outcome, BaseException):
                    raise outcome
                answers.append(outcome)
        each = len(answers) // len(questions)
        return {rater: answers[i * each : (i + 1) * each] for i, rater in enumerate(questions)}

    def _settle(self, answers: _Answers) -> tuple[Reading, Mapping[str, Reading]]:
        """The result of one round and, for a panel, its votes."""
        votes = {rater: self.form.combine([r for r, _ in found]) for rater, found in answers.items()}
        if len(votes) == 1:
            return votes.popitem()[1], {}
        result = vote(votes, self.info)
        if self.info.kind == "pairwise":
            result = with_details(result, inconsistent=orders_disagree(*result.parts.values()))
        return result, votes

    def _scores(self, subject: Subject, reading: Reading, **where: str) -> list[Score]:
        fields = {"missing": reading.missing, "details": reading.details or None, **where}
        scores = [subject.score(self.info.name, reading.value, reading.reason, **fields)]
        for name, part in reading.parts.items():
            place = "order" if self.info.kind == "pairwise" else "dimension"
            scores += self._scores(subject, part, **where, **{place: name})
        return scores


def orders_disagree(one: Reading, other: Reading) -> bool:
    return one.value is not None and other.value is not None and one.value != other.value


def _disputed(result: Reading, answers: _Answers) -> bool:
    unsure = any(reading.details.get("close_call") for found in answers.values() for reading, _ in found)
    return unsure or any(result.details.get(flag) for flag in ("split", "inconsistent"))


def _review(question: Question, answer: tuple[Reading, str]) -> Question:
    reading, reply = answer
    if reading.value is None:
        return question
    earlier = tagged([("earlier_reply", reply)])
    return replace(question, prompt=question.prompt + fill(prompt("review"), earlier=earlier))
