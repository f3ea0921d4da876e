"""This module reads the rows of a class list. A platform's own sheet builds on it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from grader.core.errors import UsageError
from grader.core.model import Statement
from grader.course.intake.table import (
    Table,
    TableRow,
    find_columns,
    heading_key,
    no_headings,
    tidy,
)
from grader.course.intake.work import SubmittedCommit
from grader.course.values.identifiers import Identifier
from grader.kit.dates import is_day_first, parse_time

# The columns that identify a student. The first that is filled gives a plain roster's id.
KEYS = {
    "id": ("id", "student id", "sid", "user id", "student number", "student no", "id number"),
    "username": ("username", "login", "login id", "netid", "user", "uid"),
    "org_id": ("OrgDefinedId",),
    "sis_id": ("SIS User ID",),
    "sis_login": ("SIS Login ID",),
    "identifier": (
        "Identifier",
        "roster_identifier",
        "Identifiant",
        "Identificador",
        "Identificativo",
        "Identificatie",
        "Kennung",
    ),
    "github": ("github", "github_username", "github login", "github id"),
    "email": ("email", "email address", "mail", "e-mail-adresse", "adresse de courriel", "correo"),
    "repository": ("repository", "repo", "student_repository_name"),
    "account": ("account",),  # staff add it to any sheet, to tell namesakes apart
}
FIELDS = {
    "id": KEYS["id"],
    "name": (
        "name",
        "full name",
        "student name",
        "student",
        "display name",
        "nom complet",
        "vollständiger Name",
        "nombre completo",
        "nome completo",
        "volledige naam",
    ),
    "email": KEYS["email"],
    "group": ("group", "team", "group name", "team name", "Gruppe", "groupe", "grupo", "gruppo"),
    "team": ("team", "team name"),
    **KEYS,
    "first": ("first name", "given name", "forename", "first", "Vorname", "prénom", "nombre"),
    "last": ("last name", "surname", "family name", "last", "Nachname", "nom", "apellidos"),
    "url": ("student_repository_url", "repository url", "url"),
    "section": ("Section",),
    "submitted": ("submitted at", "submission_timestamp", "Last modified (submission)"),
}
SUMS = {"total", "totals", "grandtotal", "sum", "average", "mean", "median", "count"}
_ALSO_SURNAMES = {"sum", "mean", "count"}
_FIGURE = re.compile(r"\d[\d\s.,']*(E\+\d+)?", re.IGNORECASE)
_NO_GROUP = {"", "none", "na", "defaultgroup", "nogroup"}


@dataclass(frozen=True)
class Listing:
    """This is a student as one row of a class list has them."""

    id: str
    name: str
    keys: Mapping[str, str]  # every identifier in the row, by field
    row: TableRow
    group: str
    platform: str  # of the sheet that lists the student
    team: str = ""  # unlike a group, which may be a tutorial's, it shares its members' work
    id_kind: str = "id"  # or `user`, where the `id` column holds the platform's own number
    submitted_at: datetime | None = None
    unclear_time: str = ""  # a hand-in time that could not be read, as it was written
    # The rest comes only from a platform's own sheet.
    statement: Statement | None = None
    extension: str | None = None  # their own, later deadline; empty if the sheet shows none
    is_draft: bool = False
    lacks_submission: bool = False
    commits: tuple[SubmittedCommit, ...] = ()  # newest first

    @property
    def identifiers(self) -> list[Identifier]:
        """List what this row knows the student by, its own id first.

        A repository may be a team's, so it is not among them.
        """
        found = []
        for kind, value in sorted(self.keys.items(), key=lambda each: each[1] != self.id):
            if kind == "id":
                found.append(Identifier(self.id_kind, self.platform, value))
            elif kind == "participant":
                found.append(Identifier(kind, self.platform, value))
            elif kind != "repository":
                found.append(Identifier(kind, "", value))
        return found


@dataclass(frozen=True)
class Roster:
    platform: str  # whose sheet it is; empty for any other table
    students: tuple[Listing, ...]
    table: Table
    states_teams: bool = False  # it has a column for them, so a blank means "in no team"

    def __iter__(self) -> Iterator[Listing]:
        return iter(self.students)

    def __len__(self) -> int:
        return len(self.students)

    def for_lab(self, lab_id: str) -> Roster:
        """Give the list with the teams of one lab, which a column such as `team lab-3` may have."""
        own = {"team": (f"team {lab_id}", f"{lab_id} team")}
        columns = find_columns(self.table.name, self.table.header, own)
        if not columns:
            return self
        students = []
        for student in self.students:
            team = _group(tidy(student.row.cells[columns["team"]]))
            students.append(replace(student, group=team, team=team))
        return replace(self, students=_with_one_spelling(students), states_teams=True)


def plain_roster(table: Table) -> Roster:
    if not table.columns:
        raise no_headings(table.name, FIELDS)
    if not table.columns.keys() & {*KEYS, "name", "first", "last"}:
        raise UsageError(
            f"{table.name} has no column that names the students. Head one `id` or `name`."
        )
    return roster_from(table, listings(table))


def listings(table: Table, platform: str = "", own_key: str = "id") -> Iterator[Listing]:
    """Read each row that is a student's. The column `own_key` gives their id, if it is filled."""
    day_first = is_day_first(row["submitted"] for row in table.rows)
    for row in table.rows:
        if _is_filler(row, platform):
            continue
        student = _student(table, row, platform, own_key)
        if row["submitted"].strip("- "):
            moment = parse_time(row["submitted"], day_first)
            unclear = "" if moment else row["submitted"]
            student = replace(student, submitted_at=moment, unclear_time=unclear)
        yield student


def roster_from(table: Table, listed: Iterable[Listing], platform: str = "") -> Roster:
    """Make a class list of its rows, unless they contradict each other."""
    students: dict[str, Listing] = {}
    for student in listed:
        twin = students.setdefault(student.id.casefold(), student)
        if twin is student:
            continue
        _refuse_two_teams(table, twin, student)
        if replace(twin, row=student.row) != student:
            raise UsageError(
                f"{table.where(student.row)}: `{student.id}` is on line {twin.row.line} too, with "
                "other details. Give each student one row and an id of their own."
            )
    if not students:
        raise UsageError(f"{table.name} lists no students. Add a row for each under the headings.")
    for column in _team_columns(table):
        teams = {tidy(each.row.cells[column]) for each in students.values()}
        for each in students.values():
            named = re.split(r"\s*[,;/]\s*", tidy(each.row.cells[column]))
            if len(teams.intersection(filter(None, named))) > 1:
                raise _two_teams(table, each, named[0], named[1])
    states_teams = "team" in table.columns or any(each.team for each in students.values())
    return Roster(platform, _with_one_spelling(students.values()), table, states_teams)


def _is_filler(row: TableRow, platform: str) -> bool:
    """Tell whether a row holds sums, or the units or settings of the columns."""
    keys = [row[field] for field in (*KEYS, "participant") if not _is_placeholder(row[field])]
    if not keys and (platform or all(map(_is_placeholder, row.cells))):
        return True
    labels = [each for each in (_name(row), *keys) if not _is_placeholder(each)]
    words = [each for each in labels if not _FIGURE.fullmatch(each)]
    if len(words) != 1 or not is_label_of_sums(words[0]):
        return False
    # A spreadsheet sums the ids too. But `Mean` beside a number may well be a student.
    return len(labels) == 1 or heading_key(words[0]) not in _ALSO_SURNAMES


def _is_placeholder(cell: str) -> bool:
    """Tell whether a cell is empty, or holds only a stand-in such as `-` or `N/A`."""
    return not heading_key(cell) or cell.lstrip("#").casefold() == "n/a"


def is_label_of_sums(text: str) -> bool:
    return text[0].isupper() and heading_key(text) in SUMS


def _student(table: Table, row: TableRow, platform: str, own_key: str) -> Listing:
    keys = {field: _key(table, row, field) for field in (*KEYS, "participant")}
    if address := (keys["repository"] or row["url"]).rstrip("/").removesuffix(".git"):
        keys["repository"] = address.rpartition("/")[2]
    keys = {field: key for field, key in keys.items() if key}
    name = _name(row)
    student_id = keys.get(own_key) or next(iter(keys.values()), name)
    if not student_id:
        raise UsageError(f"{table.where(row)} has no id or name. Fill one in, or remove the row.")
    group, team = _group(row["group"]), _group(row["team"])
    if not team and "repository" in keys and "github" in keys:
        team = group
    return Listing(student_id, name, keys, row, team or group, platform, team)


def _name(row: TableRow) -> str:
    if row["first"] and not row["last"] and row["first"] not in row["name"]:
        return f"{row['first']} {row['name']}".strip()  # `Name` is the family name here
    return " ".join((row["name"] or f"{row['first']} {row['last']}").split())


def _key(table: Table, row: TableRow, field: str) -> str:
    if _is_placeholder(row[field]):
        return ""
    key = row[field].lstrip("#'").strip()
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", key, re.IGNORECASE):
        raise UsageError(
            f"{table.where(row)}: a spreadsheet has rounded an id to `{key}`. Download the "
            "file again, or format that column as text before typing the ids."
        )
    return re.sub(r"\A(\d+)[.,]0{1,2}\Z", r"\1", key)


def _group(name: str) -> str:
    return "" if heading_key(name) in _NO_GROUP else name


def _with_one_spelling(students: Iterable[Listing]) -> tuple[Listing, ...]:
    """Make one team of `Kiwi` and `kiwi`."""
    first: dict[str, str] = {}

    def spelt(name: str) -> str:
        return first.setdefault(heading_key(name), name)

    return tuple(replace(s, group=spelt(s.group), team=spelt(s.team)) for s in students)


def _team_columns(table: Table) -> list[int]:
    return [at for at, each in enumerate(table.header) if re.search(r"(?i)^team|team$", each)]


def _refuse_two_teams(table: Table, twin: Listing, student: Listing) -> None:
    pairs = [(tidy(twin.row.cells[at]), tidy(student.row.cells[at])) for at in _team_columns(table)]
    for one, other in [(twin.group, student.group), *pairs]:
        if one and other and one != other:
            raise _two_teams(table, student, one, other)


def _two_teams(table: Table, student: Listing, one: str, other: str) -> UsageError:
    return UsageError(
        f"{table.where(student.row)}: `{student.id}` is in two teams, `{one}` and `{other}`. Keep "
        "one. Where teams change, give each lab a column headed `team` and the lab's id."
    )
