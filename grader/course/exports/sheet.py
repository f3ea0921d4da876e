"""This module finds each student's row, and the lab's column, in a platform's own sheet."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from grader.core.errors import UsageError
from grader.core.model import Submission, figure
from grader.course.exports.grades import Column, GradedClass, Notices, Options, is_final
from grader.course.intake.platforms import parse_roster
from grader.course.intake.roster import Listing, Roster
from grader.course.intake.table import heading_key
from grader.course.store.students import State, Student
from grader.course.students.matching import Directory, pair_rows
from grader.course.values.identifiers import PLATFORMS_OWN, words
from grader.course.values.notices import Notice, Refused, Remedy
from grader.kit.lab import Lab

_MOST_CHOICES = 30
_ANY_STATE: tuple[State, ...] = ("listed", "seen", "waiting")


@dataclass(frozen=True)
class Result:
    """This is one grade, without the bulk that a gradebook file has no use for."""

    student: Student
    who: Submission  # as the lab has them
    total: Fraction | None  # None: excused


def own_sheet(options: Options, platform: str) -> Roster | None:
    """Give the sheet, if it is this platform's and not some other class list."""
    roster = parse_roster(*options.sheet) if options.sheet else None
    return roster if roster is not None and roster.platform == platform else None


def no_sheet(options: Options, needed: str, where: str) -> UsageError:
    given = f"{options.sheet[0]} is not {needed}" if options.sheet else f"This needs {needed}"
    return Refused(Notice(f"{given}. Download it ({where}).", Remedy.GIVE_SHEET))


def results(graded: GradedClass, notices: Notices, *, excuses: bool = False) -> list[Result]:
    return [
        Result(each.student, each.grade.submission, each.grade.score.total)
        for each in graded.grades
        if (excuses and each.grade.score.excused) or is_final(each.grade, notices)
    ]


class SheetRows:
    """This finds each student's row in a sheet, which need not be their roster."""

    def __init__(self, sheet: Roster, graded: GradedClass) -> None:
        self._sheet = sheet
        directory = Directory(graded.students)
        paired = pair_rows(directory, sheet, graded.lab.id, _ANY_STATE)
        self.of = {paired[row.id].key: row for row in sheet if row.id in paired}
        # Where no list has told them apart, a namesake without a row may be the same student.
        self._contested: set[int] = set()
        for key, row in self.of.items():
            rivals = directory.by_name(row.name, ("seen", "waiting"))
            if others := {each.key for each in rivals if each.key not in self.of}:
                self._contested |= {key, *others}

    def pair(self, found: Iterable[Result], notices: Notices) -> Iterator[tuple[Listing, Result]]:
        """Give each result with its row, in the sheet's order."""
        name, placed = self._sheet.table.name, {}
        for result in found:
            if result.student.key in self._contested:
                reason = f"whose row in {name} another grade claims too"
                notices.left_out(result.who, reason, Remedy.MATCH)
            elif result.student.key not in self.of:
                notices.left_out(result.who, f"with no row of their own in {name}")
            else:
                placed[result.student.key] = result
        return ((row, placed[key]) for key, row in self.of.items() if key in placed)


def number_and_login(student: Student) -> tuple[str, str]:
    """Give a student number and a login, as well as can be told without the platform's sheet."""
    unofficial = (*PLATFORMS_OWN, "github", "account", "name")
    known = [each for each in student.identifiers if each.kind not in unofficial]
    keys = [each.value for each in known if each.kind != "entry"] or [e.value for e in known]
    login = student.value_of("username") or student.value_of("sis_login")
    numbers = [key for key in keys if key != login and sum(map(str.isdigit, key)) * 2 > len(key)]
    number = student.value_of("sis_id") or student.value_of("org_id") or next(iter(numbers), "")
    return number, login or next((key for key in keys if key != number), "")


def choose_column(
    lab: Lab, sheet: Roster, columns: Sequence[Column], wanted: str | None, notices: Notices
) -> Column:
    """Choose the column that was asked for, the one named like the lab, or the only one."""
    names = [wanted] if wanted else [lab.title, lab.id]
    fitting = fitting_columns(names, columns)
    if not fitting and not wanted and len(columns) == 1:
        fitting = list(columns)
    if len(fitting) != 1:
        listed = "\n".join(f"  {each.heading}" for each in (fitting or columns)[:_MOST_CHOICES])
        cause = f"{sheet.table.name} has no one column for `{names[0]}`."
        raise Refused(Notice(cause, Remedy.NAME_COLUMN, detail=listed))
    if not _is_named(fitting[0], names):
        notices.add(f"The grades are in the column `{fitting[0].heading}`. Check that it is right.")
    return fitting[0]


def fitting_columns(names: Sequence[str], columns: Sequence[Column]) -> list[Column]:
    exact = [each for each in columns if _is_named(each, names)]
    return exact or [each for each in columns if any(_holds(each.title, name) for name in names)]


def _is_named(column: Column, names: Sequence[str]) -> bool:
    own = {heading_key(column.heading), heading_key(column.title), column.id}
    return bool(own.intersection(map(heading_key, names)))


def _holds(title: str, name: str) -> bool:
    """Tell whether whole words of `title` spell `name`: `Lab 1` is not in `Lab 10`."""
    parts, wanted = words(title)[:30], "".join(words(name))
    spans = ((start, end) for end in range(len(parts) + 1) for start in range(end))
    return any("".join(parts[start:end]) == wanted for start, end in spans)


class Points:
    """This writes scores for one column, and warns of what the platform will do to them."""

    def __init__(
        self,
        lab: Lab,
        maximum: Fraction | None,
        options: Options,
        notices: Notices,
        over: Notice | None = None,
    ) -> None:
        """Set the scale. `over` says what the platform does with a score above the maximum."""
        self._options, self._notices, self._over = options, notices, over
        self._maximum = lab.out_of if maximum is None else maximum
        self._factor = Fraction(1)
        if options.scale and not (maximum and lab.out_of):
            cause = "Scaling needs a sheet that gives the column's points."
            raise Refused(Notice(cause, Remedy.GIVE_SHEET))
        if self._maximum != lab.out_of:
            sizes = f"The lab is out of {figure(lab.out_of)}, the column of {figure(self._maximum)}"
            if options.scale:
                self._factor = self._maximum / lab.out_of
                notices.add(f"{sizes}. The scores were scaled.")
            else:
                notices.add(f"{sizes}. The scores were NOT scaled.", Remedy.SCALE)

    def cell(self, result: Result) -> str:
        if result.total is None:
            return "EX"  # only a platform that takes excuses is given them
        points = Fraction(figure(result.total * self._factor))
        if points > self._maximum:
            above = f"above the maximum of {figure(self._maximum)}"
            if self._options.cap:
                self._notices.about(result.who, f"Capped {{students}} {above}.", figure(points))
                return figure(self._maximum)
            if self._over:
                cause = f"{{students}} scored {above}. {self._over.cause}"
                self._notices.about(result.who, cause, figure(points), self._over.remedy)
        return figure(points)
