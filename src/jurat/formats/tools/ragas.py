"""The table of Ragas's `to_pandas()`, saved in any format."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import ClassVar

from jurat.formats.cells import Scale, list_spelt
from jurat.formats.rows import Row, cell_text, fold
from jurat.formats.shapes import mappings
from jurat.formats.tools.layout import Layout
from jurat.formats.tools.log import OUTPUT_LIST

_SHARES = re.compile(
    r".*(faithful|relevan|precision|recall|correctness|similarity|accuracy|groundedness|utilization|adherence"
    r"|equivalence|(bleu|rouge|chrf|summary|compare)score|toolcallf1|spansalignment)"
    r"|exactmatch|stringpresent|noisesensitivity|harmfulness|maliciousness|coherence|conciseness"
)
"""Its metrics that run from 0 to 1, as `fold` spells them."""
_RUBRICS = re.compile(r"(domainspecific|instance|instancespecific)rubrics|rubricsscore")
_LOWER = re.compile(r"noisesensitivity|harmfulness|maliciousness")
_NO_METRICS = re.compile(r".*(reason|explanation|rationale|comment|contexts|time|seconds|latency|cost|ms$)")


class Ragas(Layout):
    """The second name of each column is that of Ragas 0.1."""

    NAMES: ClassVar = {
        "input": ("user_input", "question"),
        "output": ("response", "answer"),
        "context": ("retrieved_contexts", "contexts"),
        "reference": ("ground_truth", "ground_truths"),
    }
    fallback_scale = (0.0, 1.0)

    def fits(self) -> bool:
        if self._has("question", "answer", "contexts"):
            return True
        return self._has("user_input") and (
            self._has("retrieved_contexts") or any(self.scale(name) for name in self._header)
        )

    def rows(self, row: Row) -> Iterator[Row]:
        cells = next(super().rows(row)).cells
        # The passages are what this run retrieved, so they belong to the output and not to the case.
        if "context" in self.copied:
            cells[OUTPUT_LIST] = "context"
        # A conversation holds the replies too, and only the user's turns are the same in two runs.
        if "input" in self.copied and (turns := mappings(list_spelt(cells["input"]))):
            for name, asked in (("input", True), ("output", False)):
                said = (turn.get("content") for turn in turns if (turn.get("type") == "human") == asked)
                cells[name] = "\n\n".join(map(cell_text, said))
        yield row

    def scale(self, column: str) -> Scale | None:
        name = fold(column)
        if len(name) > 100 or _NO_METRICS.match(name):
            return None
        return (1.0, 5.0) if _RUBRICS.match(name) else (0.0, 1.0) if _SHARES.match(name) else None

    def lower_is_better(self, column: str) -> bool:
        return bool(_LOWER.match(fold(column)))
