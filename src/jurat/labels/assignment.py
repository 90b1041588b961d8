"""The items of a draw that fall to one rater: all of them, those that nobody has labelled, or a share.

The cases are dealt out in turn, in the draw's own random order. So every clone that has the draw comes to the
same shares, and nothing about them needs to be stored. The correction reads the draw only as far as its first
unlabelled item (`Draw.reached`), which is a random sample however unevenly the shares have advanced.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from jurat.errors import InputError
from jurat.labels.batch import Batch, LabelProgress, OwnProgress, Rater
from jurat.store.labels import ContentKey, Ratings

COMMON_ROUND = 10
"""Every rater labels about this many items first, and they compare before a difference of view spreads."""


class Share(NamedTuple):
    """One of several equal parts of a draw: `2/3` is the second of three."""

    number: int
    of: int

    @classmethod
    def parse(cls, text: str) -> Share:
        found = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
        if not (found and 1 <= int(found[1]) <= int(found[2])):
            raise InputError(f"{text!r} is not a share. Write --share 2/3 for the second of three raters.")
        return cls(int(found[1]), int(found[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"


@dataclass(frozen=True)
class Assignment:
    """What one rater is asked to label."""

    batch: Batch
    rater: Rater
    share: Share | None = None
    second_opinion: bool = True
    """Without it, the rater is not asked for what others have labelled."""

    @cached_property
    def common_round(self) -> list[ContentKey]:
        """The draw's first items, up to the end of a case. They are in every share."""
        found: list[ContentKey] = []
        for _, keys in groupby(self.batch.items, key=self.batch.items.get):
            if len(found) >= COMMON_ROUND:
                break
            found += keys
        return found

    @cached_property
    def dealt(self) -> list[ContentKey]:
        """The items of the rater's share, or of the whole draw, whoever has labelled them."""
        return [key for key in self.batch.items if self._shares.get(key, self.share) == self.share]

    def items(self, ratings: Mapping[ContentKey, Ratings]) -> list[ContentKey]:
        """Those that the rater has labelled, or has yet to."""
        if not self.share:
            wanted = {key for key in self.dealt if self.second_opinion or not ratings[key].votes()}
        else:
            # A share is there to save time, so a case that others have finished is left out of it.
            cases = {self.batch.items[key] for key in self.dealt if not self._done_by_others(ratings[key])}
            wanted = {*self.common_round, *(key for key in self.dealt if self.batch.items[key] in cases)}
        return [key for key in self.dealt if key in wanted or self.rater.name in ratings[key].labels]

    def own_progress(
        self, ratings: Mapping[ContentKey, Ratings], second_looks: Sequence[ContentKey] = ()
    ) -> OwnProgress:
        """`second_looks` are the items that the page shows this rater twice. A sheet has none."""
        name, items = self.rater.name, self.items(ratings)
        done = sum(name in ratings[key].labels for key in items)
        done += sum(name in ratings[key].rechecks for key in second_looks)
        share = str(self.share) if self.share else None
        return OwnProgress(
            name, share, len(items), len(second_looks), done, len(items) + len(second_looks) - done
        )

    def progress(self, second_looks: Sequence[ContentKey] = ()) -> LabelProgress:
        """The draw's progress, with the rater's own."""
        ratings = self.batch.ratings()
        left = Counter(share for key, share in self._shares.items() if not ratings[key].labels)
        return replace(
            self.batch.progress(),
            own=self.own_progress(ratings, second_looks),
            left_by_share={str(share): left[share] for share in sorted(left)},
        )

    def warnings(self) -> list[str]:
        """Shares fit together only within one draw. Clones whose judges disagree each make their own."""
        book, draw = self.batch.book, self.batch.draw
        if self.share and len(book.draws(self.batch.info, draw.population)) > 1:
            return [
                "These outputs were drawn more than once, as on separate clones, so the shares may leave "
                "gaps. All raters now get the draw that is furthest on, with every label that fits it. Each "
                "should run their share again."
            ]
        return []

    @cached_property
    def _shares(self) -> dict[ContentKey, Share]:
        """The share of each item after the common round. A top-up changes none, since it adds to the end."""
        if not self.share:
            return {}
        rest = list(self.batch.items.items())[len(self.common_round) :]
        turns = {case_id: i for i, case_id in enumerate(dict.fromkeys(case_id for _, case_id in rest))}
        return {key: Share(turns[case_id] % self.share.of + 1, self.share.of) for key, case_id in rest}

    def _done_by_others(self, rated: Ratings) -> bool:
        """A model's label does not stand in for a person's."""
        others = (vote for vote in rated.votes() if vote.rater != self.rater.name)
        return any(self.rater.by_model or not vote.by_model for vote in others)
