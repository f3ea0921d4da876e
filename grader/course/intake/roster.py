"""The class list: a plain table, or a platform's own gradebook sheet."""

from __future__ import annotations

import re
import statistics
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

from grader.core.errors import UsageError
from grader.course.identifiers import Identifier
from grader.course.intake.table import (
    Table,
    TableRow,
    find_columns,
    heading_key,
    parse_table,
    read_bytes,
    tidy,
)
from grader.kit.dates import is_day_first, parse_time

# The columns that identify a student. The first that is filled gives a plain roster's id.
KEYS = {
    "id": ("id", "student id", "sid", "user id", "student number", "student no", "id number"),
    "username": ("username", "login", "login id", "netid", "user", "uid"),
    "org_id": ("OrgDefinedId",),
    "sis_id": ("SIS User ID",),
    "sis_login": ("SIS Login ID",),
    "identifier": (
        *("Identifier", "roster_identifier", "Identifiant", "Identificador", "Identificativo"),
        *("Identificatie", "Kennung"),
    ),
    "github": ("github", "github_username", "github login", "github id"),
    "email": ("email", "email address", "mail", "e-mail-adresse", "adresse de courriel", "correo"),
    "repository": ("repository", "repo", "student_repository_name"),
    "account": ("account",),  # staff add it to any sheet, to tell namesakes apart
}
FIELDS = {
    "id": KEYS["id"],
    "name": (
        *("name", "full name", "student name", "student", "display name", "nom complet"),
        *("vollständiger Name", "nombre completo", "nome completo", "volledige naam"),
    ),
    "email": KEYS["email"],
    "group": ("group", "team", "group name", "team name", "Gruppe", "groupe", "grupo", "gruppo"),
    "team": ("team", "team name"),
    **KEYS,
    "first": ("first name", "given name", "forename", "first", "Vorname", "prénom", "nombre"),
    "last": ("last name", "surname", "family name", "last", "Nachname", "nom", "apellidos"),
    "url": ("student_repository_url", "repository url", "url"),
    "section": ("Section",),
    "status": ("Status", "Statut", "Estado", "Stato"),
    "submitted": (
        *("submitted at", "submission_timestamp", "Last modified (submission)"),
        *("Zuletzt geändert (Abgabe)", "Dernière modification (travail remis)"),
        *("Última modificación (entrega)", "Última modificação (envio)"),
    ),
    "due": ("Due date", "Fälligkeitsdatum", "Date de remise", "Fecha de entrega"),
    "end_of_line": ("End-of-Line Indicator",),
}
BLACKBOARD_COLUMN = re.compile(r"(?P<title>.*?)\s*(\[(?P<facts>[^][]*)\])?\s*\|\s*(?P<id>\d+)")
PARTICIPANT = re.compile(r"(?:Partici?p|Partecip|Teilnehm|Deelnem)[^\d ]* ?(\d+)", re.IGNORECASE)
_ANY_PARTICIPANT = re.compile(r"\D+(\d+)")
_OWN_KEY = {"moodle": "participant", "blackboard": "username", "brightspace": "username"}
SUMS = {"total", "totals", "grandtotal", "sum", "average", "mean", "median", "count"}
_NO_GROUP = {"", "-", "none", "na", "defaultgroup", "nogroup"}


@dataclass(frozen=True)
class Listing:
    """A student as one row of a class list has them."""

    id: str
    name: str
    keys: Mapping[str, str]  # every identifier in the row, by field
    row: TableRow
    group: str
    platform: str  # of the sheet that lists the student
    team: str = ""  # unlike a group, which may be a tutorial's, it shares its members' work

    @property
    def identifiers(self) -> list[Identifier]:
        """What this row knows the student by, its own id first. A repository may be a team's."""
        found = []
        for kind, value in sorted(self.keys.items(), key=lambda each: each[1] != self.id):
            if kind == "id" and self.platform == "canvas":
                found.append(Identifier("user", "canvas", value))
            elif kind in ("id", "participant"):
                found.append(Identifier(kind, self.platform, value))
            elif kind != "repository":
                found.append(Identifier(kind, "", value))
        return found

    @property
    def is_draft(self) -> bool:
        return self.platform == "moodle" and self.row["status"].startswith("Draft")

    @property
    def is_flagged_late(self) -> bool:
        return self.platform == "moodle" and bool(re.search(r"\blate\b", self.row["status"]))


@dataclass(frozen=True)
class Roster:
    platform: str  # canvas, moodle, blackboard or brightspace; empty for any other table
    students: tuple[Listing, ...]
    table: Table
    states_teams: bool = False  # it has a column for them, so a blank means "in no team"

    def __iter__(self) -> Iterator[Listing]:
        return iter(self.students)

    def __len__(self) -> int:
        return len(self.students)

    def submitted_at(self, student: Listing) -> datetime | None:
        return parse_time(student.row["submitted"], self._is_day_first)

    def extension(self, student: Listing) -> str:
        """The student's own deadline on Moodle, as written, in whichever language."""
        for remark in student.row["status"].split(" - ")[1:]:
            if re.search(r"\d{4}|\d/\d|extension", remark, re.IGNORECASE):
                return re.sub(r"\A\D*?[:：]", "", remark).strip() or remark
        due = student.row["due"]
        return due if due.strip("- ") and due != self._usual_due else ""

    def for_lab(self, lab_id: str) -> Roster:
        """With the teams of one lab, which a column such as `team lab-3` may give."""
        own = {"team": (f"team {lab_id}", f"{lab_id} team")}
        if not (columns := find_columns(self.table.name, self.table.header, own)):
            return self
        teams = (_group(replace(each.row, columns=columns)["team"]) for each in self.students)
        students = (replace(s, group=t, team=t) for s, t in zip(self.students, teams, strict=True))
        return replace(self, students=_with_one_spelling(students), states_teams=True)

    @cached_property
    def _usual_due(self) -> str:
        return statistics.mode(student.row["due"] for student in self.students)

    @cached_property
    def _is_day_first(self) -> bool | None:
        return is_day_first(student.row["submitted"] for student in self.students)


def read_roster(path: Path) -> Roster:
    return parse_roster(str(path), read_bytes(path))


def parse_roster(name: str, data: bytes) -> Roster:
    table = parse_table(name, data, FIELDS)
    platform = _platform(table)
    if not table.columns.keys() & {*KEYS, "name", "first", "last"}:
        raise UsageError(f"{name} has no column that names the students. Head one `id` or `name`.")
    students: dict[str, Listing] = {}
    for row in table.rows:
        if _is_filler(row, platform):
            continue
        student = _student(table, row, platform)
        twin = students.setdefault(student.id.casefold(), student)
        _refuse_two_teams(table, twin, student)
        if replace(twin, row=row) != student:
            raise UsageError(
                f"{table.where(row)}: `{student.id}` is on line {twin.row.line} too, with other "
                "details. Give each student one row and an id of their own."
            )
    if not students:
        raise UsageError(f"{name} lists no students. Add a row for each under the headings.")
    for column in _team_columns(table):
        teams = {tidy(each.row.cells[column]) for each in students.values()}
        for each in students.values():
            named = re.split(r"\s*[,;/]\s*", tidy(each.row.cells[column]))
            if len(teams.intersection(filter(None, named))) > 1:
                raise _two_teams(table, each, named[0], named[1])
    states_teams = "team" in table.columns or any(each.team for each in students.values())
    return Roster(platform, _with_one_spelling(students.values()), table, states_teams)


def _with_one_spelling(students: Iterable[Listing]) -> tuple[Listing, ...]:
    """`Kiwi` and `kiwi` are one team."""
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


def _group(name: str) -> str:
    return "" if heading_key(name) in _NO_GROUP else name


def _platform(table: Table) -> str:
    columns = table.columns
    if columns.keys() & {"org_id", "end_of_line"}:
        return "brightspace"
    if "username" in columns and any(map(BLACKBOARD_COLUMN.fullmatch, table.header)):
        return "blackboard"
    if sum(bool(_participant(table, row)) for row in table.rows) * 2 > len(table.rows):
        return "moodle"
    has_assignment = any(re.search(r"\(\d+\)\Z", heading) for heading in table.header)
    has_sis = bool(columns.keys() & {"sis_id", "sis_login"})
    starts_alike = [heading_key(each) for each in table.header[:2]] == ["student", "id"]
    if {"id", "section"} <= columns.keys() and (has_assignment or has_sis or starts_alike):
        return "canvas"
    return ""


def _participant(table: Table, row: TableRow) -> str:
    """Moodle's `Participant 5521`, in the language of whoever downloaded the worksheet."""
    is_worksheet = "submitted" in table.columns and "github" not in table.columns
    pattern = _ANY_PARTICIPANT if is_worksheet and "status" in table.columns else PARTICIPANT
    found = pattern.fullmatch(row["identifier"] or row["id"])
    return found[1] if found else ""


def _is_filler(row: TableRow, platform: str) -> bool:
    """A row of sums or of a column's settings, or the student that Canvas's Student View makes."""
    name, keys = _name(row), [row[field] for field in KEYS if row[field]]
    labels = [each for each in (name, *keys) if each]
    if len(labels) == 1 and labels[0][0].isupper() and heading_key(labels[0]) in SUMS:
        return True
    if platform == "canvas" and name in ("Student, Test", "Test Student"):
        return re.fullmatch(r"[0-9a-f]{40}|", row["sis_login"]) is not None and not row["sis_id"]
    return bool(platform) and not keys


def _name(row: TableRow) -> str:
    if row["first"] and not row["last"] and row["first"] not in row["name"]:
        return f"{row['first']} {row['name']}".strip()  # `Name` is the family name here
    return " ".join((row["name"] or f"{row['first']} {row['last']}").split())


def _student(table: Table, row: TableRow, platform: str) -> Listing:
    keys = {field: _key(table, row, field) for field in KEYS}
    if address := (keys["repository"] or row["url"]).rstrip("/").removesuffix(".git"):
        keys["repository"] = address.rpartition("/")[2]
    if platform == "moodle":
        keys["identifier" if keys["identifier"] else "id"] = ""
        keys["participant"] = _participant(table, row)
    keys = {field: key for field, key in keys.items() if key}
    name = _name(row)
    student_id = keys.get(_OWN_KEY.get(platform, "id")) or next(iter(keys.values()), name)
    if not student_id:
        raise UsageError(f"{table.where(row)} has no id or name. Fill one in, or remove the row.")
    group = _group(row["group"])
    team = _group(row["team"]) or (group if "repository" in keys and "github" in keys else "")
    return Listing(student_id, name, keys, row, team or group, platform, team)


def _key(table: Table, row: TableRow, field: str) -> str:
    key = row[field].lstrip("#'").strip()
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", key, re.IGNORECASE):
        raise UsageError(
            f"{table.where(row)}: a spreadsheet has rounded an id to `{key}`. Download the "
            "file again, or format that column as text before typing the ids."
        )
    return re.sub(r"\A(\d+)[.,]0{1,2}\Z", r"\1", key)
