"""Canvas: the gradebook's import file, and feedback as a re-upload of submissions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from grader.core.model import figure
from grader.course.exports import sheet as sheets
from grader.course.exports.base import Export, csv_bytes, zip_bytes
from grader.course.exports.feedback import FeedbackFiles
from grader.course.exports.grades import GradedClass, Notices, Options
from grader.course.exports.sheet import Column, Points, Result
from grader.course.identifiers import words
from grader.course.intake.roster import Listing, Roster
from grader.course.intake.table import parse_number
from grader.course.notices import Remedy
from grader.kit.lab import Lab
from grader.reports import spreadsheet_text

# Canvas finds these by their place.
_LEADING = ("Student", "ID", "SIS User ID", "SIS Login ID", "Section")
_ASSIGNMENT = re.compile(r"(?P<title>.*?)\s*\((?P<id>\d+)\)")
_DROPPED = re.compile(r"(Current|Final) (Score|Points|Grade)")


def gradebook(graded: GradedClass, options: Options) -> Export:
    lab = graded.lab
    notices = Notices()
    sheet = sheets.own_sheet(options, "canvas")
    column = _column(lab, sheet, options, notices)
    points = Points(lab, column.maximum, options, notices)
    found = sheets.results(graded, notices, excuses=True)
    if sheet is None:
        people = list(_from_download(found, notices))
    else:
        rows = sheets.SheetRows(sheet, graded).pair(found, notices)
        people = [(_leading(row), result) for row, result in rows]
    if not column.id and _DROPPED.search(column.heading):
        notices.add(f"Canvas would ignore a column called `{column.heading}`, so it was renamed.")
    columns = [column if column.id else replace(column, maximum=lab.out_of)]
    content = _file(columns, [(who, [points.cell(result)]) for who, result in people])
    return Export(f"{lab.id}-canvas.csv", content, notices.as_list())


def filled(sheet: Roster, columns: list[Column], rows: sheets.Rows) -> tuple[str, bytes]:
    return "csv", _file(columns, [(_leading(student), cells) for student, cells in rows])


def _file(columns: list[Column], people: list[tuple[list[str], list[str]]]) -> bytes:
    # Canvas drops a column that is titled like one of its totals. The id alone finds it.
    headings = (spreadsheet_text(_DROPPED.sub(r"\1-\2", each.heading)) for each in columns)
    rows = [[*_LEADING, *headings]]
    # Canvas takes this row as the assignment's points, so it must not change what is there.
    if all(each.maximum is not None for each in columns):
        rows.append(["    Points Possible", "", "", "", "", *(figure(c.maximum) for c in columns)])
    return csv_bytes(rows + [[*map(spreadsheet_text, who), *cells] for who, cells in people])


def _column(lab: Lab, sheet: Roster | None, options: Options, notices: Notices) -> Column:
    if sheet is not None and (columns := list(assignments(sheet))):
        return sheets.choose_column(lab, sheet, columns, options.column, notices)
    heading = options.column or lab.title
    if found := _ASSIGNMENT.fullmatch(heading):
        return Column(heading, found["title"], found["id"])
    notices.add(
        f"Canvas will look for an assignment called `{heading}`, and offer to create it if there "
        "is none.",
        Remedy.NAME_COLUMN,
    )
    return Column(heading, heading)


def assignments(sheet: Roster) -> Iterator[Column]:
    table = sheet.table
    settings = (row for row in table.rows[:3] if not row["id"])
    possible = next((row for row in settings if any(map(parse_number, row.cells))), None)
    for index, heading in enumerate(table.header):
        if found := _ASSIGNMENT.fullmatch(heading):
            maximum = parse_number(possible.cells[index]) if possible else None
            yield Column(heading, found["title"], found["id"], maximum)


def _leading(student: Listing) -> list[str]:
    keys = [student.keys.get(field, "") for field in ("id", "sis_id", "sis_login")]
    return [student.name, *keys, student.row["section"]]


def _from_download(found: list[Result], notices: Notices) -> Iterator[tuple[list[str], Result]]:
    for result in found:
        who, student = result.who, result.student
        if user := student.value_of("user", "canvas"):
            yield [who.name, user, "", "", ""], result
        elif any(keys := sheets.number_and_login(student)):
            cause = (
                "There is no Canvas id for {students}, so Canvas will go by SIS id, login or name."
            )
            notices.about(who, cause, remedy=Remedy.GIVE_SHEET)
            yield [who.name or who.id, "", *keys, ""], result
        elif student.value_of("alias", "canvas"):
            notices.left_out(who, "whose work is anonymous. Canvas imports no grades for them")
        else:
            notices.left_out(who, "with no id that Canvas knows", Remedy.GIVE_SHEET)


def feedback(graded: GradedClass, options: Options) -> Export:
    """Write plain text, because Canvas shows it under the name of the student's own file."""
    notices = Notices()
    gathered = FeedbackFiles(graded.lab, notices)
    for each in graded.grades:
        who, address = each.grade.submission, each.addresses.get("canvas")
        if not address:
            gathered.add_unreachable(each.grade, "with no file on Canvas for feedback to answer")
            continue
        # Canvas takes the first two numbers for the ids, so the name may hold none.
        name = re.sub("[^a-z]", "", "".join(words(who.group or who.name)))
        prefix = "" if address.startswith("anon_") else f"{name[:60] or 'student'}_"
        gathered.add(each.grade, f"{prefix}{address}_feedback")
    content = zip_bytes(gathered.files())
    return Export(f"{graded.lab.id}-canvas-feedback.zip", content, notices.as_list())
