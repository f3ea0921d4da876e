"""This module imports marks from a spreadsheet: all or nothing, and the same sheet only once."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.model import Mark
from grader.core.text import nearest, plural
from grader.course.changes.decisions import Decision, essence
from grader.course.changes.marks import Marker
from grader.course.changes.plans import Change, Ledger
from grader.course.intake.roster import SUMS
from grader.course.intake.table import (
    Fields,
    Table,
    TableRow,
    find_columns,
    heading_key,
    parse_table,
    tidy,
)
from grader.course.store.book import Sheet
from grader.course.store.grades import Filed
from grader.course.store.work import Owner
from grader.course.students.lookup import ClassList, class_list
from grader.course.values.notices import Notice, Refused, Remedy, notices_in, quoted, some_of
from grader.kit.lab import Lab
from grader.reports.files import COLUMNS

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
_NOTHING = Decision()
_VERSION = re.compile(r"copy of|copy|kopie|final|fixed|corrected|updated|revised|new|v?\d|[\W_]")


@dataclass(frozen=True)
class ImportSheet(Change):
    """This imports a sheet of marks.

    If its author has imported it before, it corrects that for its students.
    """

    lab_id: str
    origin: str  # where the file lay, or what it was called
    table: Table
    notes: Sequence[str] = ()  # on what was left unread
    corrects: bool | None = None  # other sheets too; it must be said where it looks like one

    def apply(self, ledger: Ledger) -> None:
        book = ledger.book
        ledger.notices += map(Notice, self.notes)
        entries = book.enrolments.entries(self.lab_id)
        marker = Marker(ledger, self.lab_id, entries)
        rows = _read_rows(self.table, class_list(book, self.lab_id, entries), marker, ledger)
        wanted = _for_teams(rows, marker, ledger)
        named = {Owner(student=row.student) for row in rows}
        named |= {marker.entry(row.student).owner for row in rows}
        for team in {each.owner.team for each in wanted if each.owner.team}:
            named |= {Owner(student=key) for key in book.enrolments.members(team)}
        named |= {each.owner for each in wanted}
        earlier = [e for e in book.marks.of_lab(self.lab_id) if e.origin and e.undone_by is None]
        own = _Import(self.origin, ledger.author)
        new, repeated, left = _compare(wanted, earlier, own)
        for filed in self._withdrawn([e for e in left if e.owner in named], repeated, own, ledger):
            marker.undo(filed)
        for filed in new:
            marker.give(replace(filed, origin=self.origin))
        if repeats := len(wanted) - len(new):
            cause = f"Left out {plural(repeats, 'mark')} that had been imported before."
            ledger.notices.append(Notice(cause))
        elif not ledger.marks:
            ledger.notices.append(Notice("The sheet holds no marks."))

    def _withdrawn(
        self, left: Sequence[Filed], repeated: set[_Import], own: _Import, ledger: Ledger
    ) -> list[Filed]:
        """Choose which of the students' marks from earlier sheets this one takes the place of."""
        others = {_Import.of(each) for each in left} - {own}
        alike = {each for each in others if each in repeated or each.stem == own.stem}
        if alike and self.corrects is None:
            count = plural(sum(_Import.of(each) in alike for each in left), "other mark")
            cause = (
                f"{Path(self.origin).name} looks like a new version of {_sheets(alike)}, "
                f"which gave {count} to the same students. No marks were imported."
            )
            raise Refused(Notice(cause, Remedy.SAY_WHICH_SHEET))
        replaced = {own}
        if self.corrects:
            replaced |= alike or others
        elif self.corrects is not None:
            replaced = set()
        staying = [e for e in left if _Import.of(e) not in replaced and e.mark.kind == "points"]
        if staying:
            sheets = _sheets({_Import.of(each) for each in staying})
            cause = (
                f"{plural(len(staying), 'mark')} with points from {sheets} will still count too."
            )
            ledger.notices.append(Notice(cause))
        return [each for each in left if _Import.of(each) in replaced]


@dataclass(frozen=True)
class _Import:
    """This carries out one import.

    Two TAs may each have a `marks.csv`, so a sheet is known by its author too.
    """

    origin: str
    author: str

    @classmethod
    def of(cls, filed: Filed) -> _Import:
        return cls(filed.origin, filed.mark.author)

    @property
    def stem(self) -> str:
        """Give the sheet's name without what browsers and people add to a later version."""
        return _VERSION.sub("", Path(self.origin).stem.casefold())


@dataclass
class _Row:
    student: int
    alone: bool = False
    marks: list[Mark] = field(default_factory=list)


def _compare(
    wanted: Sequence[Filed], earlier: Sequence[Filed], own: _Import
) -> tuple[list[Filed], set[_Import], list[Filed]]:
    """Give the new marks, the sheets that held the rest, and the earlier marks left over."""
    imported: dict[tuple[Owner, Mark], list[Filed]] = defaultdict(list)
    for each in sorted(earlier, key=lambda each: _Import.of(each) == own):
        imported[each.owner, essence(each.mark)].append(each)
    new, repeated = [], set()
    for each in wanted:
        if imported and (twins := imported.get((each.owner, essence(each.mark)))):
            repeated.add(_Import.of(twins.pop()))
        else:
            new.append(each)
    return new, repeated, [each for twins in imported.values() for each in twins]


def _sheets(imports: set[_Import]) -> str:
    return some_of(sorted({f"{Path(each.origin).name} from {each.author}" for each in imports}))


def _read_rows(table: Table, students: ClassList, marker: Marker, ledger: Ledger) -> list[_Row]:
    rows: list[_Row] = []
    mistakes: list[Notice] = []
    for row in table.rows:
        label = row["student"] or row["name"] or next(filter(None, map(tidy, row.cells)), "")
        if heading_key(label) in SUMS and not students.fitting(label):
            cause = f"Line {row.line} is a row of sums ({quoted(label)}), so it was skipped."
            ledger.notices.append(Notice(cause))
            continue
        decisions = None
        try:
            decisions = list(_decisions(row))
            rows.append(_Row(_student(students, row), bool(_truth(row, "alone", "yes or no"))))
            for decision in decisions:
                rows[-1].marks += marker.marks_for(rows[-1].student, decision)
        except UsageError as mistake:
            if decisions != []:  # a row that asks for nothing harms nobody
                for each in notices_in(mistake):
                    mistakes.append(replace(each, cause=f"{table.where(row)}: {each.cause}"))
        if len(mistakes) >= _MOST_MISTAKES:
            mistakes.append(Notice("Later rows were not looked at."))
            break
    if mistakes:
        raise Refused(*mistakes, Notice("No marks were imported. Mend that and try again."))
    if not rows:
        raise UsageError(f"{table.name} names no student of this class. Is it the right file?")
    return rows


def _for_teams(rows: Sequence[_Row], marker: Marker, ledger: Ledger) -> list[Filed]:
    """Settle whom each row is for.

    A row is for the whole team, unless it says otherwise or teammates have rows of their own.
    """
    marked = {row.student for row in rows if row.marks and not row.alone}
    apart = {key for key in marked if len(marked.intersection(marker.teammates(key))) > 1}
    if apart:
        who = some_of(sorted(marker.entry(key).id for key in apart))
        cause = f"These teammates have a row each, so each got only their own: {who}."
        ledger.notices.append(Notice(cause))
    return [
        filed
        for row in rows
        for mark in row.marks
        for filed in marker.audience(row.student, mark, row.alone or row.student in apart)
    ]


def read_marks(lab: Lab, sheet: Sheet) -> tuple[Table, list[str]]:
    """Give the table, and a note of any columns that are passed over but could hold marks."""
    fields = _WHO | _WHAT
    taken = {heading_key(each) for headings in fields.values() for each in headings}
    for name, criterion in lab.settings.criteria.items():
        if criterion.by_hand and heading_key(name) not in taken:
            fields[_CRITERION + name] = (name, criterion.title or name)
    table = parse_table(*sheet, fields)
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
    """Find headings that look misspelt.

    Other columns are ignored, but one that looks meant would lose marks unnoticed.
    """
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


def _student(students: ClassList, row: TableRow) -> int:
    given = row["student"] or row["name"]
    if not given:
        raise UsageError("This row names no student. Fill in the id.")
    student = students.find(given, teams=not _truth(row, "alone", "yes or no"))
    # As after sorting one column by itself. A name that fits nobody is only a nickname.
    if (named := students.fitting(row["name"])) and student not in named:
        raise UsageError(
            f"{quoted(given)} and {quoted(row['name'])} are two students. Mend the id or the name."
        )
    return student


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
    if decision != _NOTHING:
        yield decision
    for column in row.columns:
        if column.startswith(_CRITERION) and row[column]:
            yield Decision(criterion=column.removeprefix(_CRITERION), points=row[column])


def _truth(row: TableRow, column: str, choices: str) -> bool | None:
    word = row[column].casefold()
    if word and word not in (*_YES, *_NO):
        raise UsageError(f"{quoted(row[column])} is not clear under `{column}`. Write {choices}.")
    return word in _YES if word else None
