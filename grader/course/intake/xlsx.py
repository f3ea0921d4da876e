"""The cells of an .xlsx workbook, as text."""

from __future__ import annotations

import io
import re
import warnings
import zipfile
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from grader.core.errors import UsageError
from grader.course.intake.archives import read_member

MAX_XML_BYTES = 64 * 2**20
MAX_COLUMNS = 2_000
MAX_CELLS = 5_000_000
MAX_MERGED_ROWS = 1_000
_MERGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)""")


class Unsaved(str):
    """A formula whose value the workbook does not hold. The text is the cell's address."""


@dataclass(frozen=True)
class Worksheet:
    title: str
    hidden: bool
    rows: dict[int, list[str]]  # by row number, as shown; dates come as `2027-02-05 23:59`


def read_sheets(name: str, data: bytes) -> list[Worksheet]:
    import openpyxl

    try:
        _check_size(data)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of styles and extensions, which are not read
            values, formulas = (
                openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=each).worksheets
                for each in (True, False)
            )
            return [_sheet(*pair) for pair in zip(values, formulas, strict=True)]
    except Exception:  # openpyxl has no error of its own for damage
        raise UsageError(
            f"{name} is not a table, or is a workbook that is damaged, too large or not .xlsx. "
            "Save the table as CSV UTF-8."
        ) from None


def _check_size(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = [each for each in archive.infolist() if "/media/" not in each.filename]
        if sum(each.file_size for each in parts) > MAX_XML_BYTES:
            raise ValueError("too large")
        if any(b"<!DOCTYPE" in read_member(archive, each).replace(b"\0", b"") for each in parts):
            raise ValueError("entities could expand without limit")


def _sheet(values: Any, formulas: Any) -> Worksheet:
    from openpyxl.utils import column_index_from_string

    rows: dict[int, list[str]] = {}
    count = 0
    for each in (values, formulas):
        each.reset_dimensions()  # what a file says of its own size is often wrong
    both = zip(values.iter_rows(max_row=2**20), formulas.iter_rows(max_row=2**20), strict=True)
    for line, (cells, typed) in enumerate(both, 1):
        count += len(cells)
        if len(cells) > MAX_COLUMNS or count > MAX_CELLS:
            raise ValueError("too large")
        if cells:
            rows[line] = list(map(_shown, cells, typed))
    # Read a row at a time, which bounds its memory, openpyxl does not tell what is merged.
    with values._get_source() as source:
        merges = _MERGE.findall(source.read())
    for letters, first, last in merges:
        at, top = column_index_from_string(letters.decode()) - 1, rows.get(int(first), [])
        below = range(int(first) + 1, int(last) + 1) if any(top[at : at + 1]) else range(0)
        count += len(below) * (at + 1)
        if len(below) > MAX_MERGED_ROWS or count > MAX_CELLS:
            raise ValueError("too large")
        for row in (rows.setdefault(line, []) for line in below):
            row += [""] * (at + 1 - len(row))
            row[at] = top[at]
    return Worksheet(values.title, values.sheet_state != "visible", dict(sorted(rows.items())))


def _shown(cell: Any, typed: Any) -> str:
    if typed.data_type == "f" and cell.value is None and cell.data_type == "n":
        return Unsaved(typed.coordinate)
    is_number = cell.data_type == "n" and cell.value is not None
    if is_number and "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
        return f"{cell.value * 100:.13g}%"
    return _text(cell)


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        text = (value + timedelta(seconds=0.5)).isoformat(" ", "seconds").removesuffix(":00")
        return text if "h" in cell.number_format.lower() else text.removesuffix(" 00:00")
    if isinstance(value, bool):
        return str(value).upper()
    return f"{value:.15g}" if isinstance(value, int | float) else str(value or "")
