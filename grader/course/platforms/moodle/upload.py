"""This module fills in Moodle's grading worksheet, and packs its zip of feedback files."""

from __future__ import annotations

import itertools
import re
from dataclasses import replace

from grader.core.errors import UsageError
from grader.course.exports import sheet as sheets
from grader.course.exports.base import Export, csv_bytes, zip_bytes
from grader.course.exports.grades import FeedbackFiles, GradedClass, Notices, Options
from grader.course.intake.entries import safe_name
from grader.course.intake.roster import Listing
from grader.course.intake.table import Table, TableRow, find_columns, heading_key, parse_number
from grader.course.platforms.moodle import words
from grader.course.values.notices import Notice, Refused, Remedy
from grader.reports.files import spreadsheet_text

# Moodle finds these by their exact spelling.
_EXACT = ("Identifier", "Grade", "Last modified (grade)")
_OVER = Notice(
    "Moodle will SKIP these and record no grade, unless the assignment's maximum is raised.",
    Remedy.CAP,
)


def gradebook(graded: GradedClass, options: Options) -> Export:
    lab = graded.lab
    sheet = sheets.own_sheet(options, "moodle")
    if sheet is None:
        where = "the assignment's Submissions page, Download grading worksheet"
        raise sheets.no_sheet(options, "the assignment's grading worksheet", where)
    notices, table = Notices(), sheet.table
    columns = _columns(table, options.column)
    maximum = parse_number(replace(table.rows[0], columns=columns)["maximum"])
    points = sheets.Points(lab, maximum, options, notices, _OVER)
    exact = {heading_key(each): each for each in _EXACT}
    rows = [[exact.get(heading_key(heading), heading) for heading in table.header]]
    for student, result in sheets.SheetRows(sheet, graded).pair(
        sheets.results(graded, notices), notices
    ):
        row = replace(student.row, columns=columns)
        if words.meaning(row["open"]) == "no":
            notices.about(result.who, "Moodle will skip {students} whose grade is locked.")
        rows.append(_filled(row, points.cell(result)))
    kept = [bool(each) and not _is_feedback(table, columns, at) for at, each in enumerate(rows[0])]
    headed = [list(itertools.compress(row, kept)) for row in rows]
    return Export(f"{lab.id}-moodle.csv", csv_bytes(headed), notices.as_list())


def _columns(table: Table, wanted: str | None) -> dict[str, int]:
    columns = dict(table.columns)
    if wanted:
        columns.pop("grade", None)
        columns |= find_columns(table.name, table.header, {"grade": (wanted,)})
    if "grade" not in columns:
        cause = f"{table.name} has no column `{wanted or 'Grade'}`."
        raise Refused(Notice(cause, Remedy.NAME_COLUMN, detail=", ".join(table.header)))
    if "scale" in columns:
        raise UsageError(
            f"{table.name} is for an assignment graded on a scale, and Moodle would skip every "
            "number. Set its grade type to Point, and download the worksheet again."
        )
    if "identifier" in map(heading_key, table.header) and "modified" not in columns:
        raise UsageError(
            f"{table.name} lacks the column `Last modified (grade)`, without which Moodle "
            "refuses it. Download the worksheet again."
        )
    return columns


def _is_feedback(table: Table, columns: dict[str, int], at: int) -> bool:
    """Tell whether a column holds comments, which Moodle would write over those typed since.

    Under a heading that is not known, they are the last column, unless that holds dates.
    """
    if "comments" in columns or at in columns.values():
        return at == columns.get("comments")
    is_last = not any(table.header[at + 1 :])
    return is_last and not all(re.search(r"\A\s*-\s*\Z|\d:\d", row.cells[at]) for row in table.rows)


def _filled(row: TableRow, score: str) -> list[str]:
    """Give a row with its grade. A `-` stays as it is, since Moodle reads it as no date."""
    cells = [cell if cell == "-" else spreadsheet_text(cell) for cell in map(str.strip, row.cells)]
    cells[row.columns["grade"]] = score
    return cells


def feedback(graded: GradedClass, options: Options) -> Export:
    notices = Notices()
    sheet = sheets.own_sheet(options, "moodle")
    # In a group assignment, Moodle would take a participant's number for some group's.
    has_numbers = sheet is not None and "group" not in sheet.table.columns
    rows = sheets.SheetRows(sheet, graded).of if sheet and has_numbers else {}
    gathered = FeedbackFiles(graded.lab, notices, pages=True)
    for each in graded.grades:
        if folder := each.addresses.get("moodle") or _folder(rows.get(each.student.key)):
            gathered.add(each.grade, f"{folder}/feedback")
        elif sheet and not has_numbers:
            gathered.add_unreachable(each.grade, "whose group has no folder in a Moodle download")
        else:
            reason = "with no Moodle participant number"
            gathered.add_unreachable(each.grade, reason, Remedy.GIVE_SHEET)
    content = zip_bytes(gathered.files())
    return Export(f"{graded.lab.id}-moodle-feedback.zip", content, notices.as_list())


def _folder(row: Listing | None) -> str:
    if row is None:
        return ""
    name = safe_name(row.name or "Participant").replace("_", " ").lstrip(".~")
    return f"{name}_{row.id}_assignsubmission_file_"
