"""One export for every lab: a gradebook file with a column for each, or else a zip of files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from grader.core.errors import UsageError
from grader.course.exports import blackboard, brightspace, canvas
from grader.course.exports import sheet as sheets
from grader.course.exports.base import Export, zip_bytes
from grader.course.exports.formats import FORMATS
from grader.course.exports.grades import GradedClass, Notices, Options
from grader.course.intake.roster import Roster
from grader.course.notices import Notice, Refused, Remedy, notices_in
from grader.course.store.labs import Sheet
from grader.kit.lab import Lab
from grader.reports import spreadsheet_text

# How each lists its columns, writes its file, and treats a score above the maximum.
WIDE = {
    "canvas": (canvas.assignments, canvas.filled, None),
    "blackboard": (blackboard.assignments, blackboard.filled, None),
    "brightspace": (brightspace.assignments, brightspace.filled, brightspace.OVER),
}


def one_sheet(
    name: str, classes: Sequence[GradedClass], options: Options, titles: Mapping[str, str]
) -> Export:
    """Fill in a column for each lab. `titles` names that of any which the sheet calls otherwise."""
    list_columns, write, over = WIDE[name]
    sheet = sheets.own_sheet(options, name)
    if sheet is None or not (columns := list(list_columns(sheet))):
        needed = f"{name.title()}'s own sheet with a column for each lab"
        raise sheets.no_sheet(options, needed, "the export of the whole gradebook")
    chosen: dict[sheets.Column, Lab] = {}
    scores: list[dict[str, str]] = []
    said: list[Notice] = []
    for graded in classes:
        lab, notices = graded.lab, Notices()
        wanted = titles.get(lab.id)
        if wanted or sheets.fitting_columns([lab.title, lab.id], columns):
            column = sheets.choose_column(lab, sheet, columns, wanted, notices)
            if chosen.setdefault(column, lab) is not lab:
                cause = (
                    f"`{chosen[column].id}` and `{lab.id}` both fit the column `{column.heading}`."
                )
                raise Refused(Notice(cause, Remedy.NAME_LAB_COLUMN, lab.id))
            points = sheets.Points(lab, column.maximum, options, notices, over)
            found = sheets.results(graded, notices, excuses=name == "canvas")
            pairs = sheets.SheetRows(sheet, graded).pair(found, notices)
            scores.append({row.id: points.cell(result) for row, result in pairs})
        else:
            notices.add("Left out, as no column fits.", Remedy.NAME_LAB_COLUMN)
        said += about_lab(lab.id, notices.as_list())
    if not chosen:
        raise Refused(Notice(f"{sheet.table.name} has a column for no lab."), *said)
    rows = _rows(sheet, list(chosen), scores)
    if any(who.id not in each for who, _ in rows for each in scores):
        cause = (
            f"A grade that was left out has the value that {sheet.table.name} gave it, since a "
            "blank could erase it. If grades have changed there since, export that sheet again."
        )
        said.append(Notice(cause))
    suffix, content = write(sheet, list(chosen), rows)
    return Export(f"all-{name}.{suffix}", content, said)


def about_lab(lab_id: str, notices: Sequence[Notice]) -> list[Notice]:
    return [replace(each, cause=f"{lab_id}: {each.cause}", lab=lab_id) for each in notices]


def _rows(sheet: Roster, columns: list[sheets.Column], scores: list[dict[str, str]]) -> sheets.Rows:
    places = [sheet.table.header.index(each.heading) for each in columns]
    return [
        (
            student,
            [
                given.get(student.id) or spreadsheet_text(student.row.cells[at].strip())
                for given, at in zip(scores, places, strict=True)
            ],
        )
        for student in sheet
        if any(student.id in each for each in scores)
    ]


def zipped(
    name: str, classes: Sequence[GradedClass], options: Options, own: Mapping[str, Sheet | None]
) -> Export:
    """Pack what a platform takes one assignment at a time. `own` has each lab's own sheet."""
    if options.sheet:
        raise UsageError(f"With --all, `{name}` uses each lab's own roster. Leave out --sheet.")
    files, said = {}, []
    for graded in classes:
        try:
            made = FORMATS[name].make(graded, replace(options, sheet=own[graded.lab.id]))
        except UsageError as refusal:
            left_out = Notice("Left out; export it by itself.")
            said += about_lab(graded.lab.id, [left_out, *notices_in(refusal)])
            continue
        files[made.name] = made.content
        said += about_lab(graded.lab.id, made.notices)
    if not files:
        raise Refused(*said)
    return Export(
        f"all-{name}.zip", zip_bytes(files), [Notice("Unpack it: each lab has a file."), *said]
    )
