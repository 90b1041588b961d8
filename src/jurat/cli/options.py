"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

DEFAULT_CONFIG = Path("jurat.yaml")

Config = Annotated[Path, Option("--config", "-c", metavar="FILE", help="The project file.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Html = Annotated[Path | None, Option("--html", metavar="FILE", help="Write an HTML report.")]
Markdown = Annotated[
    Path | None, Option("--markdown", metavar="FILE", help="Write Markdown for a pull request.")
]
Junit = Annotated[Path | None, Option("--junit", metavar="FILE", help="Write JUnit XML.")]
Seed = Annotated[int, Option("--seed", min=0, help="The seed of everything random.")]
Run = Annotated[int | None, Option("--run", help="A run's number. The latest by default.")]

From = Annotated[
    Path | None, Option("--from", metavar="FILE", help="Read a table or another tool's log, with no project.")
]
Score = Annotated[list[str] | None, Option("--score", metavar="COL", help="A score column. Repeatable.")]
Human = Annotated[
    list[str] | None, Option("--human", metavar="COL", help="A column of labels. Repeat for several raters.")
]
Where = Annotated[
    list[str] | None, Option("--where", metavar="COL=VALUE", help="Keep only these rows. Repeatable.")
]
Column = Annotated[
    list[str] | None,
    Option("--column", metavar="NAME=COL", help="Read NAME from your column, as in id=question_id."),
]
Scale = Annotated[str | None, Option("--scale", metavar="LOW:HIGH", help="The range of graded columns.")]
LowerIsBetter = Annotated[bool, Option("--lower-is-better", help="A lower score is the better one.")]
Encoding = Annotated[str, Option("--encoding", help="The file's encoding, such as gb18030, cp949 or cp1250.")]
Sheet = Annotated[str | None, Option("--sheet", metavar="NAME", help="The sheet of a workbook.")]
Strict = Annotated[bool, Option("--strict", help="Exit 3 when the verdict is inconclusive.")]
