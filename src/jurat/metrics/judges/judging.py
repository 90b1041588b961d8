"""Judging one output: every prompt goes to every judge of the panel, in one round or several."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from jurat.metrics.base import Reading, Subject
from jurat.metrics.judges.asking import JudgePrompt, ask_judge
from jurat.metrics.judges.panel import vote
from jurat.metrics.judges.prompting import fill, prompt, tagged
from jurat.models.config import ModelConfig
from jurat.models.request import Model
from jurat.records import MetricInfo, Score
from jurat.trajectories import as_answered

if TYPE_CHECKING:
    from jurat.metrics.judges.config import JudgedConfig

_Replies = Mapping[str, Sequence[tuple[Reading, str]]]
"""By rater, the reading and the raw reply for each prompt."""


@dataclass(frozen=True)
class Judging:
    """The scorer behind every type of judge."""

    config: JudgedConfig
    info: MetricInfo
    judges: Mapping[str, ModelConfig]
    """By their names as raters."""

    async def __call__(self, subject: Subject, ask: Model) -> Sequence[Score]:
        config = self.config
        if (shown := self._shown(subject)) is None:
            return []
        prompts = config.prompts(shown)
        replies = await self._ask(dict.fromkeys(self.judges, prompts), ask)
        result, votes = self._decide(replies)
        history = [result]
        while len(history) < config.rounds and result.value is not None:
            if config.review == "disputed" and not _disputed(result, replies):
                break
            reviews = {rater: list(map(_review, prompts, found)) for rater, found in replies.items()}
            replies = await self._ask(reviews, ask)
            result, votes = self._decide(replies)
            history.append(result)
        if config.rounds > 1:
            result = result.with_details(
                rounds=[{"value": past.value, "reason": past.reason} for past in history],
                changed=result.value is not None and result.value != history[0].value,
                reasked=any(past.details["reasked"] for past in history),
            )
        scores = subject.scores(self.info, result)
        for rater, reading in votes.items():
            scores += subject.scores(self.info, reading, rater=rater)
        return scores

    def _shown(self, subject: Subject) -> Subject | None:
        """One output's passages and steps become part of the case. Those of a pair stay with each output."""
        config, case, other = self.config, subject.case, subject.opponent_reply
        if other is None and subject.reply.context is None and not subject.reply.messages:
            return subject if config.apply_to == "whole" or config.applies(case) else None
        replies = [config.shown(reply) for reply in (subject.reply, other) if reply]
        answered = [as_answered(case, reply) for reply in replies]
        # A whole conversation has become one text by now, and its turns are what made the metric apply.
        if config.apply_to != "whole" and not any(map(config.applies, answered)):
            return None
        if self.info.kind == "pairwise":
            return replace(subject, reply=replies[0], opponent_reply=other and replies[1])
        return replace(subject, case=answered[0], reply=replace(replies[0], context=None, messages=()))

    async def _ask(self, prompts: Mapping[str, Sequence[JudgePrompt]], ask: Model) -> _Replies:
        calls = [ask_judge(p, self.judges[rater], ask) for rater, asked in prompts.items() for p in asked]
        if len(calls) == 1:
            replies = [await calls[0]]
        else:
            # Every call ends before an error is raised, so that no paid reply is lost.
            replies = []
            for outcome in await asyncio.gather(*calls, return_exceptions=True):
                if isinstance(outcome, BaseException):
                    raise outcome
                replies.append(outcome)
        each = len(replies) // len(prompts)
        return {rater: replies[i * each : (i + 1) * each] for i, rater in enumerate(prompts)}

    def _decide(self, replies: _Replies) -> tuple[Reading, Mapping[str, Reading]]:
        """The result of one round and, for a panel, its votes."""
        votes = {rater: self.config.combine([r for r, _ in found]) for rater, found in replies.items()}
        if len(votes) == 1:
            return votes.popitem()[1], {}
        result = vote(votes, self.info)
        if self.info.kind == "pairwise":
            flipped = orders_disagree(*result.parts.values()) or _tied_by_flips(result, list(votes.values()))
            result = result.with_details(inconsistent=flipped)
        return result, votes


def orders_disagree(one: Reading, other: Reading) -> bool:
    return one.value is not None and other.value is not None and one.value != other.value


def _tied_by_flips(result: Reading, votes: Sequence[Reading]) -> bool:
    """Whether a panel's tie rests on members that flipped with the order, and not on real ties."""
    flips = sum(bool(each.details.get("inconsistent")) for each in votes)
    real_ties = sum(each.value == 0 for each in votes) - flips
    return result.value == 0 and flips > 0 and 2 * real_ties <= len(votes)


def _disputed(result: Reading, replies: _Replies) -> bool:
    unsure = any(reading.details.get("close_call") for found in replies.values() for reading, _ in found)
    return unsure or any(result.details.get(flag) for flag in ("split", "inconsistent"))


def _review(asked: JudgePrompt, answered: tuple[Reading, str]) -> JudgePrompt:
    """The prompt for the next round, which shows the judge its last reply if that had a verdict."""
    reading, reply = answered
    if reading.value is None:
        return asked
    earlier = tagged([("earlier_reply", reply)])
    return replace(asked, text=asked.text + fill(prompt("review"), earlier=earlier))
