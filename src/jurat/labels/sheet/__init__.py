"""A draw as a spreadsheet, as blind as the page, and the filled sheet back as labels.

Read `columns.py` for what a rater fills in, then `writing.py`, `reading.py` and `conflicts.py`.
"""

from jurat.labels.sheet.reading import read_sheet
from jurat.labels.sheet.writing import write_sheet

__all__ = ["read_sheet", "write_sheet"]
