"""This module reads CSV, TSV and .xlsx tables as people and spreadsheets save them."""

from __future__ import annotations

import csv
import io
import itertools
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from fractions import Fraction
from pathlib import Path
from typing import Any

from grader.core.errors import UsageError
from grader.core.text import clip, decode, encoding_of
from grader.course.intake.entries import read_member

MAX_BYTES = 64 * 2**20
MAX_ROWS = 200_000
MAX_TITLE_ROWS = 20
MAX_XML_BYTES = 64 * 2**20
MAX_COLUMNS = 2_000
MAX_CELLS = 5_000_000
MAX_MERGED_ROWS = 1_000
# Tab is first so that it wins in a table of one column, where a comma is part of a name.
SEPARATORS = "\t,;|"
_SEPARATOR_LINE = re.compile(r'\A\s*"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_CHOSEN_SHEET = re.compile(r"(.*\.xls[xm])#(.+)", re.IGNORECASE)
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")
_FULL_WIDTH = str.maketrans("０１２３４５６７８９＋－．，", "0123456789+-.,")
_MERGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)""")
_OTHER_FORMATS = {b"\xd0\xcf\x11\xe0": "an old or locked Excel workbook", b"%PDF": "a PDF"}

Fields = Mapping[str, Sequence[str]]  # each field's accepted headings, the best first
Record = tuple[int, list[str]]  # a line number, and the cells that start there


@dataclass(frozen=True)
class TableRow:
    line: int
    cells: tuple[str, ...]  # as written, one for each heading
    columns: Mapping[str, int]

    def __getitem__(self, field: str) -> str:
        """Give a field's tidied text, which is empty if the table has no such column."""
        return tidy(self.cells[self.columns[field]]) if field in self.columns else ""


@dataclass(frozen=True)
class Table:
    name: str
    header: tuple[str, ...]
    columns: Mapping[str, int]  # where the fields that were asked for stand
    rows: tuple[TableRow, ...]
    separator: str
    encoding: str = "utf-8"
    notes: tuple[str, ...] = ()  # on what was left unread

    def where(self, row: TableRow) -> str:
        return f"{self.name}, line {row.line}"

    def with_columns(self, columns: Mapping[str, int]) -> Table:
        """Give the same table, with its fields in other places."""
        rows = tuple(TableRow(row.line, row.cells, columns) for row in self.rows)
        return replace(self, columns=columns, rows=rows)

    def cells_at(self, column: int) -> list[str]:
        """List the cells of a column that are not empty."""
        return [cell for row in self.rows if (cell := tidy(row.cells[column]))]


def tidy(cell: str) -> str:
    """Give a cell without padding, invisible marks or the `="007"` that keeps zeros in Excel."""
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", cell)).replace("\xa0", " ").strip()
    return text[2:-1] if re.fullmatch(r'="[^"]*"', text) else text


def heading_key(heading: str) -> str:
    """Give a heading without case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", heading))).casefold()


def parse_number(text: str) -> Fraction | None:
    """Read a number with a decimal point or comma, unless it is ambiguous like `1,000`."""
    text = re.sub(r"\A'?([-+]?)\s*", r"\1", re.sub("[−–]", "-", tidy(text).translate(_FULL_WIDTH)))
    if re.fullmatch(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}", text):
        return None
    if not re.fullmatch(r"[-+]?([0-9]{1,15}([.,][0-9]{0,20})?|[.,][0-9]{1,20})", text):
        return None
    return Fraction(text.replace(",", "."))


def read_bytes(path: Path) -> bytes:
    """Read a table's file, or just enough of it for `parse_table` to refuse it."""
    if not path.exists() and (chosen := _CHOSEN_SHEET.fullmatch(str(path))):
        path = Path(chosen[1])
    try:
        with path.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path} can't be read: {error.strerror}. Check the path.") from None


def read_table(path: Path, fields: Fields) -> Table:
    return parse_table(str(path), read_bytes(path), fields)


def parse_table(name: str, data: bytes, fields: Fields, foreign: Sequence[str] = ()) -> Table:
    """Read the table under the first row that names the most `fields`, without its empty rows.

    A table that may be in another language is known by its `foreign` headings too, and failing
    those by its widest row.
    """
    _refuse_other_formats(name, data)
    if data.startswith(b"PK\x03\x04"):
        return _from_workbook(name, data, fields, foreign)
    text = decode(data)
    if "\0" in text.rstrip("\0"):
        raise UsageError(f"{name} is not a text file. Save the table as CSV UTF-8.")
    text = re.sub(r"\A\s*```\w*$|^```\s*\Z", "", text, flags=re.MULTILINE)  # pasted from a page
    separators = SEPARATORS
    if declared := _SEPARATOR_LINE.match(text):
        separators = declared[1].strip('"') + separators
        text = "\n" * declared[0].count("\n") + text[declared.end() :]
    readings = [(each, _records(name, text.rstrip("\0"), each)) for each in separators]
    return replace(_best_table(name, readings, fields, foreign), encoding=encoding_of(data))


def no_headings(name: str, fields: Fields) -> UsageError:
    wanted = ", ".join(headings[0] for headings in list(fields.values())[:4])
    return UsageError(
        f"{name} has no row of headings. Start it with one that names its columns, "
        f"such as: {wanted}."
    )


def _heading_keys(fields: Fields) -> set[str]:
    return {heading_key(heading) for headings in fields.values() for heading in headings}


def _refuse_other_formats(name: str, data: bytes) -> None:
    if len(data) > MAX_BYTES:
        raise UsageError(f"{name} is over {MAX_BYTES // 2**20} MB. Is it the right file?")
    for start, kind in _OTHER_FORMATS.items():
        if data.startswith(start):
            raise UsageError(f"{name} is {kind}. Save the table as CSV UTF-8 or as .xlsx.")


def _records(name: str, text: str, separator: str) -> Iterator[Record]:
    """Split text into rows. Quotes must balance, or a stray one would swallow the rows after it."""
    lines = io.StringIO(text)
    first = 1
    while True:
        start = lines.tell()
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        line = first
        try:
            for cells in reader:
                yield line, cells
                start, line = lines.tell(), first + reader.line_num
            return
        except csv.Error:
            lines.seek(start)
            yield line, _lenient_cells(f"{name}, line {line}", lines.readline(), separator)
            first = line + 1


def _lenient_cells(where: str, line: str, separator: str) -> list[str]:
    """Split one line that has text after a closing quote, such as `"Ada" ,`."""
    if line.count('"') % 2 or len(line) > csv.field_size_limit():
        raise UsageError(
            f'{where}: a quotation mark (") is not closed, or a cell has over '
            f"{csv.field_size_limit():,} characters. Mend that line."
        )
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _best_table(
    name: str,
    readings: Iterable[tuple[str, Iterator[Record]]],
    fields: Fields,
    foreign: Sequence[str],
) -> Table:
    """Choose the separator, and the row of headings, that name the most fields."""
    known = _heading_keys(fields) | set(map(heading_key, foreign))
    options = []
    faults: list[UsageError] = []
    for separator, records in readings:
        filled: Iterator[Record] = (each for each in records if any(map(tidy, each[1])))
        top: list[Record] = []
        try:
            top.extend(itertools.islice(filled, MAX_TITLE_ROWS + 1))
        except UsageError as fault:
            faults.append(fault)
            filled = _failing(fault)
        for index, (_, cells) in enumerate(top):
            rank = (len(known.intersection(map(heading_key, cells))), sum(map(bool, cells)))
            options.append((rank, separator, itertools.chain(top[index:], filled)))
    if not any(found for (found, _), _, _ in options):
        if faults:
            raise faults[0]
        if not (options and foreign):
            raise no_headings(name, fields)
    _, separator, chosen = max(options, key=lambda option: option[0])
    line, header = next(chosen)
    columns = find_columns(f"{name}, line {line}", header, fields)
    rows = tuple(_rows(name, header, columns, chosen))
    return Table(name, tuple(map(tidy, header)), columns, rows, separator)


def _failing(fault: UsageError) -> Iterator[Record]:
    """Hold a fault back until it is known that this is the reading that counts."""
    yield from ()
    raise fault


def find_columns(where: str, header: Sequence[str], fields: Fields) -> dict[str, int]:
    keys = [heading_key(heading) for heading in header]
    columns = {}
    for field, headings in fields.items():
        key = next((key for key in map(heading_key, headings) if key in keys), None)
        if key is None:
            continue
        columns[field] = keys.index(key)
        if keys.count(key) > 1:
            heading = tidy(header[columns[field]])
            raise UsageError(f"{where}: two columns are headed `{heading}`. Remove or rename one.")
    return columns


def _rows(
    name: str, header: Sequence[str], columns: Mapping[str, int], records: Iterable[Record]
) -> Iterator[TableRow]:
    width = len(header)
    for count, (line, cells) in enumerate(records):
        if count >= MAX_ROWS:
            raise UsageError(f"{name} has over {MAX_ROWS:,} rows. Is it the right file?")
        for at, cell in enumerate(cells):
            if isinstance(cell, _Unsaved):
                if at in columns.values():
                    raise UsageError(
                        f"{name}, cell {cell}: its formula has no saved value. Open the workbook "
                        "in a spreadsheet program, and save it again."
                    )
                cells[at] = ""
        if extra := next(filter(None, map(tidy, cells[width:])), ""):
            raise UsageError(
                f"{name}, line {line}: `{clip(extra, 60)}` stands beyond the last heading. If a "
                'cell holds a comma or the like, put it in quotes: "Quill, Ada".'
            )
        if cells != header:  # tables pasted together repeat their headings
            padding = [""] * (width - len(cells))
            yield TableRow(line, tuple(cells[:width] + padding), columns)


class _Unsaved(str):
    """This stands for a formula whose value the workbook lacks. Its text is the cell's address."""


@dataclass(frozen=True)
class _Worksheet:
    title: str
    hidden: bool
    rows: dict[int, list[str]]  # by row number, as shown; dates come as `2027-02-05 23:59`


def _from_workbook(name: str, data: bytes, fields: Fields, foreign: Sequence[str]) -> Table:
    """Read the sheet that `FILE.xlsx#TITLE` names, or the one visible sheet with such a table."""
    filled = [each for each in _read_sheets(name, data) if any(map(any, each.rows.values()))]
    visible = [each for each in filled if not each.hidden]
    fitting = [each for each in visible if _has_table(each, fields)]
    if chosen := _CHOSEN_SHEET.fullmatch(name):
        fitting = [each for each in visible if each.title.casefold() == chosen[2].casefold()]
    if len(fitting) > 1 or (chosen and not fitting):
        titles = [each.title for each in fitting or visible] or ["Sheet1"]
        choices = ", ".join(f"`{each}`" for each in titles)
        file_name = chosen[1] if chosen else name
        raise UsageError(
            f"{name}: which sheet is meant, of {choices}? Name "
            f'one after the file, as in "{file_name}#{titles[0]}", or put '
            "all the rows on one. Hidden sheets are never read."
        )
    if not visible:
        raise no_headings(name, fields)
    sheet = (fitting or visible)[0]
    table = _best_table(name, [(",", iter(sheet.rows.items()))], fields, foreign)
    notes = []
    for other in filled:
        if other is not sheet and not chosen:
            kind = "hidden sheet" if other.hidden else "sheet"
            notes.append(f"The {kind} `{other.title}` of {name} was not read.")
    return replace(table, notes=tuple(notes))


def _has_table(sheet: _Worksheet, fields: Fields) -> bool:
    """Tell whether a known heading stands near the top of a sheet, with a row below it."""
    known = _heading_keys(fields)
    top = list(sheet.rows.values())[:-1][: MAX_TITLE_ROWS + 1]
    return any(known.intersection(map(heading_key, cells)) for cells in top)


def _read_sheets(name: str, data: bytes) -> list[_Worksheet]:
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


def _sheet(values: Any, formulas: Any) -> _Worksheet:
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
    return _Worksheet(values.title, values.sheet_state != "visible", dict(sorted(rows.items())))


def _shown(cell: Any, typed: Any) -> str:
    if typed.data_type == "f" and cell.value is None and cell.data_type == "n":
        return _Unsaved(typed.coordinate)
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
