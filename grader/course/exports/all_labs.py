"""One export for every lab: a gradebook file with a column for each, or else a zip of files."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from grader.core.errors import UsageError
from grader.core.model import Grade
from grader.course.exports import FORMATS, blackboard, brightspace, canvas
from grader.course.exports import sheet as sheets
from grader.course.exports.base import Export, Notices, Options, zip_bytes
from grader.course.intake.roster import Roster
from grader.kit.lab import Lab
from grader.reports import spreadsheet_text
from grader.reports.term import Term

# How each lists its columns, writes its file, and treats a score above the maximum.
WIDE = {
    "canvas": (canvas.assignments, canvas.filled, ""),
    "blackboard": (blackboard.assignments, blackboard.filled, ""),
    "brightspace": (brightspace.assignments, brightspace.filled, brightspace.OVER),
}
Graded = Sequence[tuple[Lab, Iterable[Grade]]]


def one_sheet(
    name: str, graded: Graded, term: Term, options: Options, titles: Mapping[str, str]
) -> Export:
    """`titles` names the column of any lab that the sheet calls otherwise."""
    list_columns, write, over = WIDE[name]
    sheet = sheets.own_sheet(options, name)
    if sheet is None or not (columns := list(list_columns(sheet))):
        needed = f"{name.title()}'s own sheet with a column for each lab"
        raise sheets.no_sheet(options, needed, "the export of the whole gradebook")
    chosen: dict[sheets.Column, Lab] = {}
    scores: list[dict[str, str]] = []
    said = []
    matcher = sheets.SheetMatcher(sheet, [row.rows.values() for row in term.rows])
    for lab, grades in graded:
        notices = Notices()
        wanted = titles.get(lab.id)
        if wanted or sheets.fitting_columns([lab.title, lab.id], columns):
            column = sheets.choose_column(lab, sheet, columns, wanted, notices)
            if chosen.setdefault(column, lab) is not lab:
                raise UsageError(
                    f"`{chosen[column].id}` and `{lab.id}` both fit the column `{column.heading}`. "
                    f"Add --column {lab.id}=TITLE."
                )
            points = sheets.Points(lab, column.maximum, options, notices, over)
            pairs = matcher.pair(sheets.results(grades, notices, excuses=name == "canvas"), notices)
            scores.append({who.id: points.cell(result) for who, result in pairs})
        else:
            notices.add(f"Left out, as no column fits. To name one, add --column {lab.id}=TITLE.")
        said += [f"{lab.id}: {each}" for each in notices.as_list()]
    if not chosen:
        raise UsageError("\n".join([f"{sheet.table.name} has a column for no lab.", *said]))
    rows = _rows(sheet, list(chosen), scores)
    if any(who.id not in each for who, _ in rows for each in scores):
        said.append(
            f"A grade that was left out has the value that {sheet.table.name} gave it, since a "
            "blank could erase it. If grades have changed there since, export that sheet again."
        )
    suffix, content = write(sheet, list(chosen), rows)
    return Export(f"all-{name}.{suffix}", content, said)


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
    name: str, graded: Graded, options: Options, own: Mapping[str, tuple[str, bytes] | None]
) -> Export:
    """For what a platform takes one assignment at a time. `own` has each lab's own sheet."""
    if options.sheet:
        raise UsageError(f"With --all, `{name}` uses each lab's own roster. Leave out --sheet.")
    files, said = {}, []
    for lab, grades in graded:
        try:
            made = FORMATS[name].make(lab, grades, replace(options, sheet=own[lab.id]))
        except UsageError as refusal:
            said.append(f"{lab.id}: Left out; export it by itself. {refusal}")
            continue
        files[made.name] = made.content
        said += [f"{lab.id}: {each}" for each in made.notices]
    if not files:
        raise UsageError("\n".join(said))
    return Export(f"all-{name}.zip", zip_bytes(files), ["Unpack it: each lab has a file.", *said])
