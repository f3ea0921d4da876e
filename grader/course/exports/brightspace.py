"""Brightspace: the grade import file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from grader.course.exports import sheet as sheets
from grader.course.exports.base import Export, csv_bytes
from grader.course.exports.grades import GradedClass, Notices, Options
from grader.course.exports.sheet import Column, Result
from grader.course.intake.roster import Listing, Roster
from grader.course.intake.table import parse_number
from grader.course.notices import Notice, Remedy
from grader.kit.lab import Lab
from grader.reports import spreadsheet_text

_ITEM = re.compile(r"(?P<title>.+?)\s+Points Grade\s*(<(?P<facts>.*)>)?", re.IGNORECASE)
OVER = Notice("Brightspace will cap these, unless the grade item has Can Exceed set.")
_People = Iterator[tuple[tuple[str, str], Result]]


def gradebook(graded: GradedClass, options: Options) -> Export:
    lab = graded.lab
    notices = Notices()
    sheet = sheets.own_sheet(options, "brightspace")
    column = _column(lab, sheet, options, notices)
    points = sheets.Points(lab, column.maximum, options, notices, OVER)
    found = sheets.results(graded, notices)
    if sheet is None:
        people = list(_by_keys(found, notices))
    else:
        rows = sheets.SheetRows(sheet, graded).pair(found, notices)
        people = [(_keys(row), result) for row, result in rows]
    if sheet is None and found and not people:
        # The number in a download's names is not one that the import takes.
        where = "Grades, Enter Grades, Export, with both key fields and the names"
        raise sheets.no_sheet(options, "Brightspace's grade export", where)
    content = _file([column], [(keys, [points.cell(result)]) for keys, result in people])
    return Export(f"{lab.id}-brightspace.csv", content, notices.as_list())


def assignments(sheet: Roster) -> Iterator[Column]:
    return _items(sheet.table.header)


def filled(sheet: Roster, columns: list[Column], rows: sheets.Rows) -> tuple[str, bytes]:
    return "csv", _file(columns, [(_keys(student), cells) for student, cells in rows])


def _keys(student: Listing) -> tuple[str, str]:
    return student.keys.get("org_id", ""), student.keys.get("username", "")


def _file(columns: list[Column], people: list[tuple[tuple[str, str], list[str]]]) -> bytes:
    used = [index for index in (0, 1) if any(keys[index] for keys, _ in people)] or [0, 1]
    headings = [("OrgDefinedId", "Username")[index] for index in used]
    items = [spreadsheet_text(f"{each.title} Points Grade") for each in columns]
    rows = [[*headings, *items, "End-of-Line Indicator"]]
    for keys, cells in people:
        rows.append([*(keys[i] and f"#{keys[i]}" for i in used), *cells, "#"])
    return csv_bytes(rows)


def _column(lab: Lab, sheet: Roster | None, options: Options, notices: Notices) -> Column:
    if sheet is not None and (columns := list(_items(sheet.table.header))):
        return sheets.choose_column(lab, sheet, columns, options.column, notices)
    title = options.column or lab.title
    column = next(_items([title]), Column(title, title))
    notices.add(
        f"Brightspace will look for a grade item called `{column.title}`, and offer to create it "
        "if there is none.",
        Remedy.NAME_COLUMN,
    )
    return column


def _items(headings: Iterable[str]) -> Iterator[Column]:
    for found in filter(None, map(_ITEM.fullmatch, headings)):
        number = re.search(r"MaxPoints:\s*([\d.,]+)", found["facts"] or "", re.IGNORECASE)
        yield Column(found[0], found["title"], maximum=parse_number(number[1]) if number else None)


def _by_keys(found: list[Result], notices: Notices) -> _People:
    notices.add(
        "Without Brightspace's own sheet, the students' ids were taken as its Username or "
        "OrgDefinedId. Check the import's preview.",
        Remedy.GIVE_SHEET,
    )
    for result in found:
        if any(keys := sheets.number_and_login(result.student)):
            yield keys, result
        else:
            notices.left_out(result.who, "with no Username or OrgDefinedId")
