"""The cases that a report embeds, as JSON for its script, within limits that keep the page quick."""

from __future__ import annotations

import json
from typing import Any

from markupsafe import Markup

from jurat.evaluation.full_result import CaseDetail, FullResult
from jurat.report.cases import CaseText
from jurat.report.html.case_body import CaseBodies
from jurat.report.tables import key_row
from jurat.text import safe

MAX_CASES = 20_000
MAX_BYTES = 30_000_000
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class EmbeddedCases:
    """Reads the cases one at a time, and stops at a limit.

    The cases that decided the verdict go first. A text that recurs is embedded once.
    """

    def __init__(self, full: FullResult) -> None:
        self.rows: list[Markup] = []
        self.texts: list[Markup] = []
        self._evaluation = full.evaluation
        self._numbers: dict[str, int] = {}
        self._bytes = 0
        self._bodies = CaseBodies(full.evaluation, self._number)
        deciding, leading = key_row(full.evaluation), 0
        for detail in full.cases():
            shown = CaseText(detail, self._evaluation)
            leads = shown.broke_in(deciding) and not shown.flaky
            self.rows.insert(leading if leads else len(self.rows), self._json(self._case(shown, detail)))
            leading += leads
            if len(self.rows) >= MAX_CASES or self._bytes >= MAX_BYTES:
                break
        self.left_out = max(full.case_count - len(self.rows), 0)
        self.shortened = self._bodies.shortened

    def _case(self, shown: CaseText, detail: CaseDetail) -> dict[str, Any]:
        return {
            "id": safe(shown.case.id),
            "change": detail.change,
            "new": detail.new,
            "slices": [safe(name) for name in shown.case.slices],
            "metrics": {safe(metric): found for metric, found in shown.changes.items()},
            **({"reliability": detail.reliability} if detail.reliability else {}),
            **self._bodies.of(shown),
        }

    def _number(self, text: str) -> int:
        if text not in self._numbers:
            self._numbers[text] = len(self.texts)
            self.texts.append(self._json(text))
        return self._numbers[text]

    def _json(self, value: object) -> Markup:
        """With no `<` in it, nothing can end the script element that holds it."""
        encoded = _encode(value).replace("<", "\\u003c")
        self._bytes += len(encoded.encode())
        return Markup(encoded)
