"""Importing marks from a spreadsheet: all or nothing, and the same sheet only once."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.model import Mark
from grader.core.text import nearest
from grader.course.decisions import Decision, marks_for
from grader.course.intake.roster import SUMS
from grader.course.intake.table import (
    Fields,
    Table,
    TableRow,
    find_columns,
    heading_key,
    read_table,
    tidy,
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
    "student": ("id", "student id", "student", "username", "login", "email", "team"),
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
    "alone": ("alone",),
}
# What grades.csv tells of a grade. Read back as decisions, these would count twice.
_RESULTS = set(map(heading_key, COLUMNS)) - {"id", "name"}
_SIGNS_OF_A_COPY = _RESULTS - {heading_key(name) for each in _WHAT.values() for name in each}
_YES = ("yes", "y", "true", "1", "x", "✓", "pass", "passed")
_NO = ("no", "n", "false", "0", "fail", "failed")
_CRITERION = "criterion:"
_MOST_MISTAKES = 100
_MOST_GRADES_HELD = 500  # a student may have many rows
_VERSION = re.compile(r"copy of|copy|kopie|final|fixed|corrected|updated|revised|new|v?\d|[\W_]")


def import_marks(
    book: Gradebook, lab: Lab, path: Path, author: str, corrects: bool | None = None
) -> Receipt:
    """A sheet that is imported again is a correction, for the students whom it names.

    `corrects` says whether it is one of other sheets too. It must be given where it looks like one.
    """
    origin = storable(str(path.resolve()))
    table, notes = _open(lab, path)
    wanted, named = _read(book, lab, table, notes)
    with book.transaction():
        imported: dict[tuple[str, Mark], list[Filed]] = defaultdict(list)
        history = [each for each in book.marks.history(lab.id) if each.origin and not each.undone]
        for each in sorted(history, key=lambda each: each.origin == origin):
            imported[essence(each)].append(each)
        new: list[Filed] = []
        repeated, first = set(), book.marks.next_id()
        firsts: dict[int, int] = {}
        for each in wanted:
            if twins := imported[essence(each)]:
                repeated.add(twins.pop().origin)
            else:
                at = each.first_of_group and firsts.setdefault(
                    each.first_of_group, first + len(new)
                )
                new.append(replace(each, origin=origin, first_of_group=at))
        mates = {mate for each in named for mate in book.students.team_of(lab.id, each)}
        left = [
            each
            for twins in imported.values()
            for each in twins
            if each.student in (mates if each.first_of_group else named)
        ]
        others = {each.origin for each in left} - {origin}
        alike = {each for each in others if each in repeated or _stem(each) == _stem(origin)}
        if alike and corrects is None:
            whose = some_of(sorted({each.student for each in left if each.origin in alike}))
            raise UsageError(
                f"{path.name} looks like a new version of {_sheets(alike)}, which gave other marks "
                f"to {whose}. No marks were imported. Add --correct if it takes their place, or "
                "--add if both should count."
            )
        replaced = {origin, *((alike or others) if corrects else ())}
        withdrawn = [each for each in left if each.origin in replaced]
        if both := [e for e in left if e.origin not in replaced and e.mark.kind == "points"]:
            notes.append(
                f"Points from {_sheets({each.origin for each in both})} still count too, for "
                f"{some_of(sorted({each.student for each in both}))}."
            )
        for each in withdrawn:
            book.marks.undo(each.mark.id, author)
        given = store_marks(book, lab, new, author)
    receipt = Receipt(given, withdrawn, repeats=len(wanted) - len(new), notes=notes)
    return republish(book, lab, receipt)


def _stem(origin: str) -> str:
    """A sheet's name without what browsers and people add to a later version."""
    return _VERSION.sub("", Path(origin).stem.casefold())


def _sheets(origins: set[str]) -> str:
    return some_of(sorted({Path(each).name for each in origins}))


def _read(
    book: Gradebook, lab: Lab, table: Table, notes: list[str]
) -> tuple[list[Filed], set[str]]:
    """The sheet's marks, and the students whom it has a row for."""
    students = class_list(book, lab)
    wanted: list[Filed] = []
    graded = functools.lru_cache(_MOST_GRADES_HELD)(functools.partial(grade_of, book, lab))
    named, alone, mistakes = set(), set[int](), []
    for row in table.rows:
        label = row["student"] or row["name"] or next(filter(None, map(tidy, row.cells)), "")
        if heading_key(label) in SUMS and not students.fitting(label):
            notes.append(f"Line {row.line} is a row of sums ({quoted(label)}), so it was skipped.")
            continue
        decisions = None
        try:
            decisions = list(_decisions(row))
            student_id = _student(students, row)
            named.add(student_id)
            if decisions:
                grade = graded(student_id)
                marks = (mark for each in decisions for mark in marks_for(lab, grade, each))
                start = len(wanted)
                wanted += [Filed(student_id, mark) for mark in marks]
                if _truth(row, "alone", "yes or no"):
                    alone.update(range(start, len(wanted)))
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
    wanted = _for_teams(book, lab, wanted, alone, notes)
    return wanted, named | {each.student for each in wanted}


def _for_teams(
    book: Gradebook, lab: Lab, wanted: list[Filed], alone: set[int], notes: list[str]
) -> list[Filed]:
    """A row is for the whole team, unless it says otherwise or teammates have rows of their own."""
    marked = {each.student for at, each in enumerate(wanted) if at not in alone}
    teams = {each: book.students.team_of(lab.id, each) for each in marked}
    apart = {each for each, team in teams.items() if marked.intersection(team[1:])}
    if apart:
        who = some_of(sorted(apart))
        notes.append(f"These teammates have a row each, so each got only their own: {who}.")
    shared = []
    for at, each in enumerate(wanted):
        team = [each.student] if at in alone or each.student in apart else teams[each.student]
        together = at + 1 if team[1:] else 0  # made the gradebook's own when they are stored
        shared += [Filed(member, each.mark, first_of_group=together) for member in team]
    return shared


def _open(lab: Lab, path: Path) -> tuple[Table, list[str]]:
    """The sheet, and a note of any columns that are passed over though they could hold marks."""
    fields = _WHO | _WHAT
    taken = {heading_key(each) for headings in fields.values() for each in headings}
    for name, criterion in lab.settings.criteria.items():
        if criterion.by_hand and heading_key(name) not in taken:
            fields[_CRITERION + name] = (name, criterion.title or name)
    table = read_table(path, fields)
    notes = list(table.notes)
    if len(_SIGNS_OF_A_COPY.intersection(map(heading_key, table.header))) > 1:
        own = [table.header[at] for at in table.columns.values()]
        if passed_over := [f"`{each}`" for each in own if heading_key(each) in _RESULTS]:
            notes.append(f"As this is a copy of grades.csv, {some_of(passed_over)} went unread.")
        table = _without_results(table, fields)
    if strays := list(_misspelt(table, [each[0] for each in fields.values()])):
        raise UsageError("\n".join(strays))
    unread = [
        quoted(heading)
        for at, heading in enumerate(table.header)
        if heading and at not in table.columns.values()
        if any(tidy(row.cells[at]) for row in table.rows)
    ]
    if unread:
        notes.append(
            f"Columns that were not read: {some_of(unread)}. To take points off, put negative "
            "numbers under `points`."
        )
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
    student_id = students.find(given, teams=not _truth(row, "alone", "yes or no"))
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
