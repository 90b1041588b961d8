"""Writing a verdict's reports to files."""

from __future__ import annotations

from pathlib import Path

from jurat.report.html.page import write_report
from jurat.report.junit import junit as as_junit
from jurat.report.markdown import markdown as as_markdown
from jurat.workflows.findings import Findings


def write_reports(
    findings: Findings, *, html: Path | None, markdown: Path | None, junit: Path | None, strict: bool
) -> None:
    if markdown:
        markdown.write_text(as_markdown(findings, strict=strict), encoding="utf-8")
    if junit:
        junit.write_text(as_junit(findings, strict=strict), encoding="utf-8")
    if html:
        write_report(html, findings)
