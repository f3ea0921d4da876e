"""Importing marks from a spreadsheet: all or nothing, and the same sheet only once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.model import Mark
from grader.core.text import nearest
from grader.course.decisions import Decision, marks_for
from grader.course.intake.table import (
    Fields,
    Table,
    TableRow,
    find_columns,
    heading_key,
    read_table,
)
from grader.course.lookup import ClassList
from grader.course.marking import Receipt, class_list, essence, republish, store_marks
from grader.course.results import grade_of
from grader.course.store import Filed, Gradebook
from grader.course.store.records import storable
from grader.course.wording import quoted, some_of
from grader.kit.lab import Lab
from grader.reports.sheet import COLUMNS

_WHO = {
    "student": ("id", "student id", "student", "username", "login", "email"),
    "name": ("name", "full name", "student name"),
}
_WHAT = {
    "points": ("points", "point", "adjustment", "pts"),
    "comment": ("comment", "comments", "feedback"),
    "line": ("line", "line number"),
    "file": ("file", "file name"),
    "check": ("check", "test"),
    "verdict": ("verdict", "result", "passed"),
    "criterion": ("criterion",),
    "score": ("score",),
    "reviewed": ("reviewed",),
    "extend": ("extend", "extension"),
    "excuse": ("excuse", "excused"),
    "handed_in": ("handed in", "handed in at"),
    "late_days": ("late days", "days late"),
}
# What grades.csv tells of a grade. Read back as decisions, these would count twice.
_RESULTS = set(map(heading_key, COLUMNS)) - {"id", "name"}
_SIGNS_OF_A_COPY = _RESULTS - {heading_key(name) for each in _WHAT.values() for name in each}
_YES = ("yes", "y", "true", "1", "x", "✓", "pass", "passed")
_NO = ("no", "n", "false", "0", "fail", "failed")
_CRITERION = "criterion:"
_MOST_MISTAKES = 100


def import_marks(book: Gradebook, lab: Lab, path: Path, author: str) -> Receipt:
    """A sheet that is imported again is a correction, for the students whom it names."""
    origin = storable(str(path.resolve()))
    table, notes = _open(lab, path)
    wanted, named = _read(book, lab, table)
    with book.transaction():
        imported: dict[tuple[str, Mark], list[Filed]] = defaultdict(list)
        history = [each for each in book.marks.history(lab.id) if each.origin and not each.undone]
        for each in sorted(history, key=lambda each: each.origin == origin):
            imported[essence(each)].append(each)
        new = []
        for each in wanted:
            if twins := imported[essence(each)]:
                twins.pop()
            else:
                new.append(replace(each, origin=origin))
        left = (each for twins in imported.values() for each in twins)
        withdrawn = [each for each in left if each.origin == origin and each.student in named]
        for each in withdrawn:
            book.marks.undo(each.mark.id, author)
        given = store_marks(book, lab, new, author)
    receipt = Receipt(given, withdrawn, repeats=len(wanted) - len(new), notes=notes)
    return republish(book, lab, receipt)


def _read(book: Gradebook, lab: Lab, table: Table) -> tuple[list[Filed], set[str]]:
    """The sheet's marks, and the students whom it has a row for."""
    students = class_list(book, lab)
    wanted: list[Filed] = []
    named, mistakes = set(), []
    for row in table.rows:
        decisions = None
        try:
            decisions = list(_decisions(row))
            student_id = _student(students, row)
            named.add(student_id)
            if decisions:
                grade = grade_of(book, lab, student_id)
                marks = (mark for each in decisions for mark in marks_for(lab, grade, each))
                wanted += [Filed(student_id, mark) for mark in marks]
        except UsageError as mistake:
            if decisions != []:  # a row that asks for nothing harms nobody
                mistakes += [f"{table.where(row)}: {each}" for each in str(mistake).split("\n")]
        if len(mistakes) >= _MOST_MISTAKES:
            mistakes.append("Later rows were not looked at.")
            break
    if mistakes:
        raise UsageError("\n".join([*mistakes, "No marks were imported. Mend that and try again."]))
    if not named:
        raise UsageError(f"{table.name} names no student of this class. Is it the right file?")
    return wanted, named


def _open(lab: Lab, path: Path) -> tuple[Table, list[str]]:
    """The sheet, and a note of any columns that are passed over though they could hold marks."""
    fields = _WHO | _WHAT
    taken = {heading_key(each) for headings in fields.values() for each in headings}
    for name, criterion in lab.settings.criteria.items():
        if criterion.by_hand and heading_key(name) not in taken:
            fields[_CRITERION + name] = (name, criterion.title or name)
    table = read_table(path, fields)
    notes = []
    if len(_SIGNS_OF_A_COPY.intersection(map(heading_key, table.header))) > 1:
        own = [table.header[at] for at in table.columns.values()]
        if passed_over := [f"`{each}`" for each in own if heading_key(each) in _RESULTS]:
            notes.append(f"As this is a copy of grades.csv, {some_of(passed_over)} went unread.")
        table = _without_results(table, fields)
    if strays := list(_misspelt(table, [each[0] for each in fields.values()])):
        raise UsageError("\n".join(strays))
    if not table.columns.keys() & _WHO.keys():
        raise UsageError(f"{table.name} has no `student` column. Add one, with ids or names.")
    if table.columns.keys() <= _WHO.keys():
        raise UsageError(
            " ".join([*notes, f"{table.name} has no column with marks. Add one headed: "])
            + f"{', '.join(each[0] for each in _WHAT.values())}."
        )
    return table, notes


def _without_results(table: Table, fields: Fields) -> Table:
    header = tuple("" if heading_key(each) in _RESULTS else each for each in table.header)
    columns = find_columns(table.name, header, fields)
    rows = tuple(replace(row, columns=columns) for row in table.rows)
    return replace(table, header=header, columns=columns, rows=rows)


def _misspelt(table: Table, headings: list[str]) -> Iterator[str]:
    """Other columns are ignored, but one that looks meant would lose marks unnoticed."""
    meant = [each for each in headings if each not in ("id", "name")]
    for at, heading in enumerate(table.header):
        if at in table.columns.values() or not any(row.cells[at].strip() for row in table.rows):
            continue
        words = map(heading_key, heading.split())
        guess = nearest(heading, meant, 0.75) or next((w for w in words if w in meant), None)
        if guess:
            yield (
                f"{table.name}: the column {quoted(heading)} is not known. "
                f"Head it `{guess}` if that is meant, or else remove it."
            )


def _student(students: ClassList, row: TableRow) -> str:
    given = row["student"] or row["name"]
    if not given:
        raise UsageError("This row names no student. Fill in the id.")
    student_id = students.find(given)
    # As after sorting one column by itself. A name that fits nobody is only a nickname.
    if (named := students.fitting(row["name"])) and student_id not in named:
        raise UsageError(
            f"{quoted(given)} and {quoted(row['name'])} are two students. Mend the id or the name."
        )
    return student_id


def _decisions(row: TableRow) -> Iterator[Decision]:
    decision = Decision(
        points=row["points"],
        comment=row["comment"],
        line=f"{row['file']}:{row['line']}" if row["file"] and row["line"] else row["line"],
        check=row["check"],
        passed=_truth(row, "verdict", "pass or fail"),
        criterion=row["criterion"],
        score=row["score"],
        reviewed=bool(_truth(row, "reviewed", "yes or no")),
        extend=row["extend"],
        excuse=bool(_truth(row, "excuse", "yes or no")),
        handed_in=row["handed_in"],
        late_days=row["late_days"],
    )
    if decision != Decision():
        yield decision
    for column in row.columns:
        if column.startswith(_CRITERION) and row[column]:
            yield Decision(criterion=column.removeprefix(_CRITERION), points=row[column])


def _truth(row: TableRow, column: str, choices: str) -> bool | None:
    word = row[column].casefold()
    if word and word not in (*_YES, *_NO):
        raise UsageError(f"{quoted(row[column])} is not clear under `{column}`. Write {choices}.")
    return word in _YES if word else None
