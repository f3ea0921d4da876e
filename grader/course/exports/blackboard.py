"""Blackboard: the Grade Center's upload file, in the form in which it was downloaded."""

from __future__ import annotations

import re
from collections.abc import Iterator

from grader.course.exports import sheet as sheets
from grader.course.exports.base import Export, csv_bytes
from grader.course.exports.grades import GradedClass, Notices, Options
from grader.course.exports.sheet import Column
from grader.course.intake.roster import BLACKBOARD_COLUMN, Roster
from grader.course.intake.table import parse_number
from grader.reports import spreadsheet_text


def gradebook(graded: GradedClass, options: Options) -> Export:
    lab = graded.lab
    sheet = sheets.own_sheet(options, "blackboard")
    if sheet is None or not (columns := list(assignments(sheet))):
        # Without the id in its heading, Blackboard would make a new text column worth nothing.
        where = "Grade Center, Work Offline, Download"
        raise sheets.no_sheet(options, "Blackboard's own sheet with the lab's column", where)
    notices = Notices()
    column = sheets.choose_column(lab, sheet, columns, options.column, notices)
    points = sheets.Points(lab, column.maximum, options, notices)
    pairs = sheets.SheetRows(sheet, graded).pair(sheets.results(graded, notices), notices)
    suffix, content = filled(sheet, [column], [(who, [points.cell(each)]) for who, each in pairs])
    return Export(f"{lab.id}-blackboard.{suffix}", content, notices.as_list())


def filled(sheet: Roster, columns: list[Column], people: sheets.Rows) -> tuple[str, bytes]:
    table = sheet.table
    fields = [field for field in ("last", "first", "username", "id") if field in table.columns]
    rows = [
        [*(table.header[table.columns[field]] for field in fields), *(c.heading for c in columns)]
    ]
    rows[0][fields.index("username")] = "Username"
    for student, scores in people:
        cells = [student.keys.get(field) or student.row[field] for field in fields]
        rows.append([*map(spreadsheet_text, cells), *scores])
    if table.encoding.startswith("utf-16"):
        return "xls", csv_bytes(rows, "utf-16", separator="\t", quote_all=True)
    encoding = "utf-8-sig" if table.encoding == "utf-8-sig" else "utf-8"
    return "csv", csv_bytes(rows, encoding, quote_all=True)


def assignments(sheet: Roster) -> Iterator[Column]:
    for heading in sheet.table.header:
        found = BLACKBOARD_COLUMN.fullmatch(heading)
        if found is None:
            continue
        facts = found["facts"] or ""
        if "up to" not in facts.lower():  # a calculated total, which takes no grades
            number = re.search(r"\d[\d.,]*", facts)
            maximum = parse_number(number[0]) if number else None
            yield Column(heading, found["title"], found["id"], maximum)
