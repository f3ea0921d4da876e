"""grades.csv."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Mapping

from grader.core.text import printable

COLUMNS = (
    *("id", "name", "status", "score", "out_of", "correctness", "style"),
    *("provisional", "adjustment", "late_days", "late_penalty", "excused"),
    *("language", "failure_group", "note", "mend_deduction"),
)
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def spreadsheet_text(text: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run. Numbers are left alone."""
    text = printable(text)
    runs = text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\n"))
    return f"'{text}" if runs and not _NUMBER.fullmatch(text) else text


def grades_csv(rows: Iterable[Mapping[str, object]]) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream)
    writer.writerow(COLUMNS)
    writer.writerows([spreadsheet_text(str(row[name])) for name in COLUMNS] for row in rows)
    return stream.getvalue()
