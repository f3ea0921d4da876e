"""The cells of an .xlsx workbook, as text."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from grader.core.errors import UsageError
from grader.course.intake.archives import DAMAGE, read_member

MAX_XML_BYTES = 64 * 2**20
MAX_COLUMNS = 2_000
# The built-in formats of dates, by what they show.
_BUILT_IN = dict.fromkeys(range(14, 18), "d") | dict.fromkeys([*range(18, 23), 45, 46, 47], "h")

Sheet = list[tuple[int, list[str]]]


def read_sheets(name: str, data: bytes) -> list[Sheet]:
    """Each sheet's rows with their numbers. Dates come as `2027-02-05 23:59`."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = [each for each in archive.infolist() if each.filename.endswith(".xml")]
            if sum(each.file_size for each in parts) > MAX_XML_BYTES:
                raise ValueError("too large")
            return _Workbook({each.filename: read_member(archive, each) for each in parts}).sheets()
    except (*DAMAGE, LookupError, ElementTree.ParseError):
        raise UsageError(
            f"{name} is not a table, or is a workbook that is damaged, too large or not .xlsx. "
            "Save the table as CSV UTF-8."
        ) from None


class _Workbook:
    def __init__(self, parts: dict[str, bytes]) -> None:
        self._parts = parts
        if "xl/workbook.xml" not in parts:
            raise ValueError("not a workbook")
        self._strings = [_text(each) for each in self._find("xl/sharedStrings.xml", "si")]
        old_mac = any(
            each.get("date1904") in ("1", "true")
            for each in self._find("xl/workbook.xml", "workbookPr")
        )
        self._epoch = datetime(1904, 1, 1) if old_mac else datetime(1899, 12, 30)
        codes = _BUILT_IN | {
            int(each.attrib["numFmtId"]): re.sub(r'"[^"]*"|\[[^]]*]', "", each.attrib["formatCode"])
            for each in self._find("xl/styles.xml", "numFmt")
        }
        self._formats = {
            str(index): codes.get(int(each.get("numFmtId", 0)), "").lower()
            for index, each in enumerate(self._find("xl/styles.xml", "cellXfs/{*}xf"))
        }

    def sheets(self) -> list[Sheet]:
        names = [name for name in self._parts if re.fullmatch(r"xl/worksheets/[^/]+", name)]
        return [list(self._rows(name)) for name in sorted(names, key=lambda n: (len(n), n))]

    def _find(self, part: str, tag: str) -> Sequence[Element]:
        content = self._parts.get(part, b"<none/>")
        if b"<!DOCTYPE" in content.replace(b"\0", b""):
            raise ValueError("entities could expand without limit")
        return ElementTree.fromstring(content).findall(f".//{{*}}{tag}")

    def _rows(self, part: str) -> Iterator[tuple[int, list[str]]]:
        for count, row in enumerate(self._find(part, "row"), 1):
            cells: list[str] = []
            for cell in row.findall("{*}c"):
                cells += [""] * (_column(cell.get("r", "")) - 1 - len(cells))
                cells.append(self._value(cell))
            yield int(row.get("r", count)), cells

    def _value(self, cell: Element) -> str:
        kind, value = cell.get("t", "n"), cell.findtext("{*}v", "")
        if kind == "inlineStr":
            return "".join(_text(each) for each in cell.findall("{*}is"))
        if kind == "s":
            return self._strings[int(value)]
        if kind == "b":
            return "TRUE" if value == "1" else "FALSE"
        if kind != "n" or not value:
            return value
        shown = self._formats.get(cell.get("s", ""), "")
        if re.search("[ydh]", shown):
            moment = self._epoch + timedelta(seconds=round(float(value) * 86_400))
            text = moment.isoformat(" ").removesuffix(":00")
            return text if "h" in shown else text.removesuffix(" 00:00")
        return f"{float(value):.15g}"


def _text(string: Element) -> str:
    runs = [*string.findall("{*}t"), *string.findall("{*}r/{*}t")]
    return "".join(run.text or "" for run in runs)


def _column(reference: str) -> int:
    """`C7` is in column 3."""
    number = 0
    for letter in reference.rstrip("0123456789")[:4]:
        number = number * 26 + ord(letter) - ord("A") + 1
    if number > MAX_COLUMNS:
        raise ValueError("too wide")
    return number
