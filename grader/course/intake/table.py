"""Reading CSV, TSV and .xlsx tables as people and spreadsheets save them."""

from __future__ import annotations

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.text import clip, decode, encoding_of
from grader.course.intake.xlsx import Unsaved, Worksheet, read_sheets

MAX_BYTES = 64 * 2**20
MAX_ROWS = 200_000
MAX_TITLE_ROWS = 20
# Tab is first so that it wins in a table of one column, where a comma is part of a name.
SEPARATORS = "\t,;|"
_SEPARATOR_LINE = re.compile(r'\A\s*"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_CHOSEN_SHEET = re.compile(r"(.*\.xls[xm])#(.+)", re.IGNORECASE)
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")
_FULL_WIDTH = str.maketrans("０１２３４５６７８９＋－．，", "0123456789+-.,")
_OTHER_FORMATS = {b"\xd0\xcf\x11\xe0": "an old or locked Excel workbook", b"%PDF": "a PDF"}

Fields = Mapping[str, Sequence[str]]  # each field's accepted headings, the best first
Record = tuple[int, list[str]]  # a line number, and the cells that start there


@dataclass(frozen=True)
class TableRow:
    line: int
    cells: tuple[str, ...]  # as written, one for each heading
    columns: Mapping[str, int]

    def __getitem__(self, field: str) -> str:
        """A field's tidied text; empty if the table has no such column."""
        return tidy(self.cells[self.columns[field]]) if field in self.columns else ""


@dataclass(frozen=True)
class Table:
    name: str
    header: tuple[str, ...]
    columns: Mapping[str, int]  # where the fields that were asked for stand
    rows: tuple[TableRow, ...]
    separator: str
    encoding: str
    notes: tuple[str, ...] = ()  # on what was left unread

    def where(self, row: TableRow) -> str:
        return f"{self.name}, line {row.line}"


def tidy(cell: str) -> str:
    """A cell without padding, invisible marks or the `="007"` that keeps zeros in Excel."""
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", cell)).replace("\xa0", " ").strip()
    return text[2:-1] if re.fullmatch(r'="[^"]*"', text) else text


def heading_key(heading: str) -> str:
    """A heading without case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", heading))).casefold()


def parse_number(text: str) -> Fraction | None:
    """A number with a decimal point or comma. None if it is none, or ambiguous like `1,000`."""
    text = re.sub(r"\A'?([-+]?)\s*", r"\1", re.sub("[−–]", "-", tidy(text).translate(_FULL_WIDTH)))
    if re.fullmatch(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}", text):
        return None
    if not re.fullmatch(r"[-+]?([0-9]{1,15}([.,][0-9]{0,20})?|[.,][0-9]{1,20})", text):
        return None
    return Fraction(text.replace(",", "."))


def read_bytes(path: Path) -> bytes:
    """A table's file, or just enough of it for `parse_table` to refuse it."""
    if not path.exists() and (chosen := _CHOSEN_SHEET.fullmatch(str(path))):
        path = Path(chosen[1])
    try:
        with path.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path} can't be read: {error.strerror}. Check the path.") from None


def read_table(path: Path, fields: Fields) -> Table:
    return parse_table(str(path), read_bytes(path), fields)


def parse_table(name: str, data: bytes, fields: Fields) -> Table:
    """The table under the first row that names the most `fields`. Empty rows are left out."""
    _refuse_other_formats(name, data)
    if data.startswith(b"PK\x03\x04"):
        return _from_workbook(name, read_sheets(name, data), fields)
    text = decode(data)
    if "\0" in text.rstrip("\0"):
        raise UsageError(f"{name} is not a text file. Save the table as CSV UTF-8.")
    text = re.sub(r"\A\s*```\w*$|^```\s*\Z", "", text, flags=re.MULTILINE)  # pasted from a page
    separators = SEPARATORS
    if declared := _SEPARATOR_LINE.match(text):
        separators = declared[1].strip('"') + separators
        text = "\n" * declared[0].count("\n") + text[declared.end() :]
    readings = [(each, _records(name, text.rstrip("\0"), each)) for each in separators]
    return _best_table(name, readings, fields, encoding_of(data))


def _from_workbook(name: str, sheets: list[Worksheet], fields: Fields) -> Table:
    """The sheet that `FILE.xlsx#TITLE` names, or else the one visible sheet with such a table."""
    filled = [each for each in sheets if any(map(any, each.rows.values()))]
    visible = [each for each in filled if not each.hidden]
    known = {heading_key(heading) for headings in fields.values() for heading in headings}
    fitting = [
        sheet
        for sheet in visible
        for top in [list(sheet.rows.values())[:-1][: MAX_TITLE_ROWS + 1]]
        if any(known.intersection(map(heading_key, cells)) for cells in top)
    ]
    if chosen := _CHOSEN_SHEET.fullmatch(name):
        fitting = [each for each in visible if each.title.casefold() == chosen[2].casefold()]
    if len(fitting) > 1 or (chosen and not fitting):
        titles = [each.title for each in fitting or visible] or ["Sheet1"]
        raise UsageError(
            f"{name}: which sheet is meant, of {', '.join(f'`{each}`' for each in titles)}? Name "
            f'one after the file, as in "{chosen[1] if chosen else name}#{titles[0]}", or put '
            "all the rows on one. Hidden sheets are never read."
        )
    read = (fitting or visible)[:1]
    table = _best_table(name, [(",", iter(each.rows.items())) for each in read], fields, "utf-8")
    notes = (
        f"The {'hidden ' * each.hidden}sheet `{each.title}` of {name} was not read."
        for each in filled
        if each is not read[0] and not chosen
    )
    return replace(table, notes=tuple(notes))


def _refuse_other_formats(name: str, data: bytes) -> None:
    if len(data) > MAX_BYTES:
        raise UsageError(f"{name} is over {MAX_BYTES // 2**20} MB. Is it the right file?")
    for start, kind in _OTHER_FORMATS.items():
        if data.startswith(start):
            raise UsageError(f"{name} is {kind}. Save the table as CSV UTF-8 or as .xlsx.")


def _records(name: str, text: str, separator: str) -> Iterator[Record]:
    """Quotes must balance: read leniently, a stray one would swallow the rows after it."""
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
    """One line with text after a closing quote, such as `"Ada" ,`."""
    if line.count('"') % 2 or len(line) > csv.field_size_limit():
        raise UsageError(
            f'{where}: a quotation mark (") is not closed, or a cell has over '
            f"{csv.field_size_limit():,} characters. Mend that line."
        )
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _best_table(
    name: str, readings: Iterable[tuple[str, Iterator[Record]]], fields: Fields, encoding: str
) -> Table:
    known = {heading_key(heading) for headings in fields.values() for heading in headings}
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
            if found := len(known.intersection(map(heading_key, cells))):
                rank = (found, sum(map(bool, cells)))
                options.append((rank, separator, itertools.chain(top[index:], filled)))
    if not options:
        wanted = ", ".join(headings[0] for headings in list(fields.values())[:4])
        raise next(iter(faults), None) or UsageError(
            f"{name} has no row of headings. Start it with one that names its columns, "
            f"such as: {wanted}."
        )
    _, separator, chosen = max(options, key=lambda option: option[0])
    line, header = next(chosen)
    columns = find_columns(f"{name}, line {line}", header, fields)
    rows = tuple(_rows(name, header, columns, chosen))
    return Table(name, tuple(map(tidy, header)), columns, rows, separator, encoding)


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
            if isinstance(cell, Unsaved):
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
            yield TableRow(line, (*cells[:width], *[""] * (width - len(cells))), columns)
