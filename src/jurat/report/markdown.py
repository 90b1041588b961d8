"""Markdown for a pull request or a job summary."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile
from pathlib import Path

from jurat.analysis.results import Evaluation
from jurat.report import case_text, sentences
from jurat.report.next_steps import next_steps
from jurat.report.tables import Table, tables
from jurat.report.wording import count, excerpt, safe
from jurat.workflows.findings import CaseDetail, Findings

MAX_BYTES = 60_000
"""A comment on GitHub holds 65,536 characters. The rest is left for what a workflow adds."""

MAX_SLICES = 8
MAX_LINES = 12
MAX_CASES = 10

SIGNS = {"pass": "✅", "block": "⛔", "inconclusive": "⚠️", "warn": "⚠️", "invalid": "❓"}

_LINKED = re.compile(r"[^\s`]*(?:[@#]\w|://|www\.|mailto:|xmpp:|\bGH-\d|:[\w+-]+:)[^\s`]*", re.IGNORECASE)
"""What GitHub or GitLab makes a mention, a link or an emoji of, even with its punctuation escaped."""

_MARKUP = re.compile(r"[\\`*\[\]<>|~&$!{}@#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)](?= )")


def markdown(findings: Findings, *, strict: bool = False, config: Path | None = None) -> str:
    """The verdict and its basis are always there. The evidence takes the room that they leave."""
    evaluation = findings.evaluation
    notes = sentences.footnotes(evaluation)
    start = [*_verdict(evaluation, strict), _list("Basis", notes.pop("Basis", []))]
    end = [_steps(evaluation, config), f"<sub>Jurat, signature {_text(evaluation.signature.digest)}</sub>"]
    evidence = [
        *map(_table, tables(evaluation, MAX_SLICES)),
        _list("Warnings", evaluation.warnings),
        *(_list(label, lines) for label, lines in notes.items()),
    ]
    room = MAX_BYTES - _size([*start, *end]) - 200
    kept = []
    for block in filter(None, [*evidence, _broken_cases(findings)]):
        # A table can end after any row, and a fold cannot.
        lines = block.split("\n")
        while lines and _size(lines) > room:
            lines = [] if block.startswith("<details>") else lines[: len(lines) * 3 // 4]
        kept.append("\n".join(lines))
        room -= _size(lines)
        if kept[-1] != block:
            kept.append("_Cut short to fit a comment. The HTML report has everything._")
            break
    return "\n\n".join(filter(None, [*start, *kept, *end])) + "\n"


def _size(parts: Iterable[str]) -> int:
    return sum(len(part.encode()) + 2 for part in parts)


def _text(text: str, limit: int = 400) -> str:
    """Text that stays text: no markup, no HTML, no link and no mention."""
    line, pieces, done = safe(excerpt(text, limit)), [], 0
    for found in _LINKED.finditer(line):
        pieces += [_escaped(line[done : found.start()]), _code(found[0])]
        done = found.end()
    return "".join([*pieces, _escaped(line[done:])])


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda found: f"\\{found[0]}", text)


def _code(text: str) -> str:
    """Mentions and links are never looked for inside code."""
    return f"<code>{_escaped(text).replace(':', '&#58;').replace('.', '&#46;')}</code>"


def _verdict(evaluation: Evaluation, strict: bool) -> Iterator[str]:
    word = sentences.verdict_word(evaluation)
    first, *others = sentences.reasons(evaluation)
    yield f"## {SIGNS.get(word, '📊')} {word.upper()}: {_text(sentences.subject(evaluation), 120)}"
    yield f"**{_text(first, 600)}**"
    yield _bullets(others)
    if caution := sentences.caution(evaluation, strict):
        yield f"> [!WARNING]\n> {caution}"


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {_text(line)}" for line in sentences.few(lines, MAX_LINES))


def _list(label: str, lines: Sequence[str]) -> str:
    if len(lines) < 2:
        return "".join(f"**{label}:** {_text(line, 600)}" for line in lines)
    return f"**{label}:**\n{_bullets(lines)}"


def _table(table: Table) -> str:
    lines = [
        [_text(name, 40) for name in table.columns],
        ["--:" if how == "r" else ":--" for how in table.align],
    ]
    for row in table.rows:
        name, *cells = (_text(cell, 100) for cell in row.cells)
        cells = [f"{SIGNS[cell]} {cell}" if cell in SIGNS else cell for cell in cells]
        lines.append(["&emsp;" * row.depth + name if row.depth else f"**{name}**", *cells])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _broken_cases(findings: Findings) -> str:
    broken = list(
        islice(takewhile(lambda detail: detail.change == "broken", findings.cases()), MAX_CASES + 1)
    )
    if not broken:
        return ""
    title = f"The first {MAX_CASES} broken cases" if broken[MAX_CASES:] else count(len(broken), "broken case")
    items = "\n".join(line for detail in broken[:MAX_CASES] for line in _case(detail, findings.evaluation))
    return f"<details><summary>{title}</summary>\n\n{items}\n\n</details>"


def _case(detail: CaseDetail, evaluation: Evaluation) -> Iterator[str]:
    kinds, changed = case_text.metric_kinds(evaluation), case_text.changed_metrics(detail, evaluation)
    yield f"- **{_text(detail.case.id, 80)}** {_text(detail.case.input, 200)}"
    for side in case_text.sides(detail, evaluation)[:2]:
        yield f"  - **{_text(side.name, 40)}**: {_text(case_text.output_excerpt(side.output, 300))}"
        broke = [s for s in side.scores if changed.get(s.metric) == "broken" and not case_text.is_part(s)]
        for score in broke[:3]:
            said = f"{score.metric}: {case_text.score_value(score, kinds)}. {case_text.score_reason(score)}"
            yield f"    - {_text(said, 240)}"


def _steps(evaluation: Evaluation, config: Path | None) -> str:
    steps = [step for step in next_steps(evaluation, config) if len(step.command) < 500]
    if evaluation.run is None:
        return ""
    return "**Next:**\n\n" + "\n".join(f"    # {step.purpose}\n    {step.command}" for step in steps)
