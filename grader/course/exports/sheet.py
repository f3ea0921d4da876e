"""A platform's own sheet: whose row is whose, and which column is the lab's."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from grader.core.errors import UsageError
from grader.core.model import Grade, Submission, figure
from grader.course.exports.base import Notices, Options, is_final
from grader.course.intake.matching import ELSEWHERE, Matcher, words
from grader.course.intake.roster import Roster, Student, parse_roster
from grader.course.intake.table import heading_key
from grader.kit.lab import Lab

_MOST_CHOICES = 30
Rows = list[tuple[Student, list[str]]]  # each student's cell in each column


@dataclass(frozen=True)
class Column:
    heading: str
    title: str
    id: str = ""
    maximum: Fraction | None = None


@dataclass(frozen=True)
class Result:
    """One grade, without the bulk that a gradebook file has no use for."""

    who: Submission
    total: Fraction | None  # None: excused


def own_sheet(options: Options, platform: str) -> Roster | None:
    """The sheet, if it is this platform's and not some other class list."""
    roster = parse_roster(*options.sheet) if options.sheet else None
    return roster if roster is not None and roster.platform == platform else None


def no_sheet(options: Options, needed: str, where: str) -> UsageError:
    given = f"{options.sheet[0]} is not {needed}" if options.sheet else f"This needs {needed}"
    return UsageError(f"{given}. Download it ({where}), and add --sheet FILE.")


def results(grades: Iterable[Grade], notices: Notices, *, excuses: bool = False) -> list[Result]:
    return [
        Result(replace(grade.submission, files={}), grade.score.total)
        for grade in grades
        if (excuses and grade.score.excused) or is_final(grade, notices)
    ]


class SheetMatcher:
    """Finds each graded student in a sheet, which need not be the roster they were graded with."""

    def __init__(self, sheet: Roster, people: Iterable[Collection[Submission]] = ()) -> None:
        """Each of `people` is one student as the term's labs know them."""
        self._sheet = sheet
        self._aliases = {_mark_of(who): rows for rows in people for who in rows}
        self._matcher = Matcher(sheet)
        self._by_id = {student.id: student for student in sheet}

    def find(self, who: Submission) -> Sequence[Student]:
        """One student, a team's members, or nobody where it is not certain."""
        if students := self._find(who):
            return students
        found = {e.id: e for row in self._aliases.get(_mark_of(who), ()) for e in self._find(row)}
        return list(found.values()) if len(found) == 1 else []

    def _find(self, who: Submission) -> Sequence[Student]:
        identity, platform = who.identity, self._sheet.platform
        if identity.get("roster_platform") == platform:
            student = self._by_id.get(identity["roster_id"])
            return [student] if student else []
        # Brightspace's sheet lacks the number that its download goes by.
        if platform != "brightspace" and (user := platform_user(who, platform)):
            match = self._matcher.find(platform, [user], who.name)
        else:
            match = self._matcher.find(ELSEWHERE, known_keys(who), who.name)
        return match.students if match.is_certain else []

    def pair(self, found: Iterable[Result], notices: Notices) -> Iterator[tuple[Student, Result]]:
        """In the sheet's order. Two grades for one row are both left out."""
        name = self._sheet.table.name
        claims: dict[str, list[Result]] = {}
        for result in found:
            students = self.find(result.who)
            if not students:
                notices.left_out(result.who, f"with no row of their own in {name}")
            for student in students:
                claims.setdefault(student.id, []).append(result)
        for student in self._sheet:
            rivals = claims.get(student.id, [])
            if len(rivals) == 1:
                yield student, rivals[0]
                continue
            for result in rivals:
                notices.left_out(result.who, f"whose row in {name} another grade claims too")


def _mark_of(who: Submission) -> object:
    return who.id, who.name, frozenset(who.identity.items())


def platform_user(who: Submission, platform: str) -> str:
    """The student's id in this platform's download. A team's id is not its members'."""
    is_own = who.identity.get("platform") == platform and not who.group
    return who.identity.get("user", "") if is_own else ""


def known_keys(who: Submission) -> list[str]:
    """What the institution may know a student by: never a platform's internal number."""
    identity = who.identity
    internal = {"roster.participant", "roster.repository", "roster.github", "roster.account"}
    if identity.get("roster_platform") == "canvas":
        internal.add("roster.id")
    keys = [key for f, key in identity.items() if f.startswith("roster.") and f not in internal]
    if not keys and identity.get("platform") not in ("canvas", "moodle", "brightspace"):
        keys = [who.id]
    return list(filter(None, [*keys, identity.get("email"), identity.get("login")]))


def number_and_login(who: Submission) -> tuple[str, str]:
    """A student number and a login, as well as they can be told without the platform's sheet."""
    keys, identity = known_keys(who), who.identity
    login = identity.get("roster.username") or identity.get("roster.sis_login") or ""
    numbers = [key for key in keys if key != login and sum(map(str.isdigit, key)) * 2 > len(key)]
    number = identity.get("roster.sis_id") or identity.get("roster.org_id") or "".join(numbers[:1])
    return number, login or next((key for key in keys if key != number), "")


def choose_column(
    lab: Lab, sheet: Roster, columns: Sequence[Column], wanted: str | None, notices: Notices
) -> Column:
    """The column asked for, the one named like the lab, or the only one."""
    names = [wanted] if wanted else [lab.title, lab.id]
    fitting = fitting_columns(names, columns)
    if not fitting and not wanted and len(columns) == 1:
        fitting = list(columns)
    if len(fitting) != 1:
        listed = "".join(f"\n  {each.heading}" for each in (fitting or columns)[:_MOST_CHOICES])
        fault = f"has no one column for `{names[0]}`"
        raise UsageError(f"{sheet.table.name} {fault}. Add --column with one of:{listed}")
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
    """Whether whole words of `title` spell `name`: `Lab 1` is not in `Lab 10`."""
    parts, wanted = words(title)[:30], "".join(words(name))
    spans = ((start, end) for end in range(len(parts) + 1) for start in range(end))
    return any("".join(parts[start:end]) == wanted for start, end in spans)


class Points:
    """Writes scores for one column, and warns of what the platform will do to them."""

    def __init__(
        self, lab: Lab, maximum: Fraction | None, options: Options, notices: Notices, over: str
    ) -> None:
        """`over` says what the platform does with a score above the maximum."""
        self._options, self._notices, self._over = options, notices, over
        self._maximum = lab.out_of if maximum is None else maximum
        self._factor = Fraction(1)
        if options.scale and not (maximum and lab.out_of):
            raise UsageError(
                "--scale needs a sheet that gives the column's points. Add --sheet FILE, "
                "or leave --scale out."
            )
        if self._maximum != lab.out_of:
            sizes = f"The lab is out of {figure(lab.out_of)}, the column of {figure(self._maximum)}"
            if options.scale:
                self._factor = self._maximum / lab.out_of
                notices.add(f"{sizes}. The scores were scaled.")
            else:
                notices.add(f"{sizes}. The scores were NOT scaled; add --scale for that.")

    def cell(self, result: Result) -> str:
        if result.total is None:
            return "EX"  # only Canvas is given the excused
        points = Fraction(figure(result.total * self._factor))
        if points > self._maximum:
            above = f"above the maximum of {figure(self._maximum)}"
            if self._options.cap:
                self._notices.about(result.who, f"Capped {{students}} {above}.", figure(points))
                return figure(self._maximum)
            if self._over:
                notice = f"{{students}} scored {above}. {self._over}"
                self._notices.about(result.who, notice, figure(points))
        return figure(points)
