"""The cells of an .xlsx workbook, as text."""

from __future__ import annotations

import io
import warnings
import zipfile
from datetime import datetime, timedelta
from typing import Any

import openpyxl

from grader.core.errors import UsageError
from grader.course.intake.archives import read_member

MAX_XML_BYTES = 64 * 2**20
MAX_COLUMNS = 2_000

Sheet = list[tuple[int, list[str]]]


def read_sheets(name: str, data: bytes) -> list[Sheet]:
    """Each sheet's rows with their numbers. Dates come as `2027-02-05 23:59`."""
    try:
        _check_size(data)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of styles and extensions, which are not read
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            return [_rows(sheet) for sheet in book.worksheets]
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


def _rows(sheet: Any) -> Sheet:
    sheet.reset_dimensions()  # what a file says of its own size is often wrong
    rows = []
    for line, cells in enumerate(sheet.iter_rows(max_row=2**20), 1):
        if len(cells) > MAX_COLUMNS:
            raise ValueError("too wide")
        if cells:
            rows.append((line, [_text(cell) for cell in cells]))
    return rows


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        text = (value + timedelta(seconds=0.5)).isoformat(" ", "seconds").removesuffix(":00")
        return text if "h" in cell.number_format.lower() else text.removesuffix(" 00:00")
    if isinstance(value, bool):
        return str(value).upper()
    return f"{value:.15g}" if isinstance(value, int | float) else str(value or "")
