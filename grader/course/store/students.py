"""This module stores the course's students, with one record each, and who is in each lab.

An enrolment has a student's id in that lab, their team, and which of their hand-ins is chosen.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from pydantic import TypeAdapter

from grader.core.model import Statement
from grader.course.store.database import Database, listed, storable
from grader.course.store.grades import Filed, Marks
from grader.course.store.work import HandIn, HandIns, Owner
from grader.course.values.identifiers import Identifier

State = Literal[
    "listed",  # a class list has them, or staff have said that they are a student
    "seen",  # known only from their work, in a course that had no class list
    "waiting",  # staff have yet to say who this is
    "ignored",  # staff have said that this is no student
    "matched",  # turned out to be another record, which has taken everything over
]
# Every table that points to a student, but for enrolments and grades.
_THEIRS = (
    "identifiers",
    "hand_ins",
    "marks",
    "exemptions",
    "former_members",
    "questions",
    "score_changes",
    "pair_sides",
    "links",
    "claims",
    "drafts",
)
_SELECT = """SELECT e.student, e.id, coalesce(nullif(e.name, ''), s.name), s.doubt,
    e.extension, e.looked_over, e.team, t.name, e.chosen, e.fallback, e.active, e.statement
    FROM enrolments e JOIN students s ON s.key = e.student LEFT JOIN teams t ON t.key = e.team
    WHERE e.lab = ?"""
_AMONG = "e.student IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True)
class Student:
    key: int
    id: str  # as term.csv has it; a lab may show another
    name: str
    state: State
    identifiers: tuple[Identifier, ...] = ()
    doubt: str = ""  # why the work of one who waits needs review; it names nobody
    candidates: tuple[int, ...] = ()  # the students whom one who waits may be

    @property
    def label(self) -> str:
        return f"{self.name} ({self.id})" if self.name and self.name != self.id else self.id

    def value_of(self, kind: str, platform: str = "") -> str:
        """Give the latest identifier of a kind, or nothing."""
        fitting = (e for e in self.identifiers[::-1] if (e.kind, e.platform) == (kind, platform))
        return next((each.value for each in fitting), "")


class Students:
    def __init__(self, database: Database) -> None:
        self._db = database

    def all(self) -> list[Student]:
        return self._read("state != 'matched'")

    def waiting(self) -> list[Student]:
        return self._read("state = 'waiting'")

    def count_waiting(self) -> int:
        """Count the records that wait, but for those that have been set aside in every lab."""
        sql = """SELECT count(*) FROM students WHERE state = 'waiting'
            AND coalesce((SELECT max(active) FROM enrolments WHERE student = key), 1)"""
        return int(self._db.value(sql))

    def has(self, key: int) -> bool:
        return bool(self._db.value("SELECT 1 FROM students WHERE key = ?", key))

    def get(self, key: int) -> Student:
        return self._read("key = ?", key)[0]

    def add(self, student: Student) -> int:
        """Store a new record, and give its key."""
        key = self._db.insert("INSERT INTO students (id, name, state) VALUES ('', '', 'seen')")
        self.update(key, student)
        return key

    def update(self, key: int, student: Student) -> None:
        """Store what is known now. No identifier is ever taken away."""
        sql = "UPDATE students SET id = ?, name = ?, state = ?, doubt = ?, candidates = ?"
        student_id, name = storable(student.id), storable(student.name)
        values = (student_id, name, student.state, student.doubt, json.dumps(student.candidates))
        self._db.rows(f"{sql} WHERE key = ?", *values, key)
        self._db.write_many(
            "INSERT OR IGNORE INTO identifiers VALUES (?, ?, ?, ?)",
            [(key, each.kind, each.platform, storable(each.value)) for each in student.identifiers],
        )

    def merge(self, stranger: int, student: int) -> None:
        """Give all that points to one record to another, and note how to undo that."""
        moved: dict[str, list[int]] = {}
        for table in _THEIRS:
            sql = f"SELECT rowid FROM {table} WHERE student = ?"
            before = {number for (number,) in self._db.rows(sql, stranger)}
            update = f"UPDATE OR IGNORE {table} SET student = ? WHERE student = ?"
            self._db.rows(update, student, stranger)
            moved[table] = sorted(before - {number for (number,) in self._db.rows(sql, stranger)})
        sql = "SELECT lab FROM enrolments WHERE student = ? AND active"
        labs = [lab_id for (lab_id,) in self._db.rows(sql, stranger)]
        undoing = json.dumps({"moved": moved, "labs": labs})
        self._db.rows("INSERT OR REPLACE INTO matches VALUES (?, ?, ?)", stranger, student, undoing)
        self._db.rows("UPDATE enrolments SET active = 0 WHERE student = ?", stranger)
        self._db.rows("UPDATE students SET state = 'matched' WHERE key = ?", stranger)

    def part(self, stranger: int) -> None:
        """Undo a merge. What has come since stays where it is."""
        undoing = json.loads(
            self._db.value("SELECT undoing FROM matches WHERE stranger = ?", stranger)
        )
        for table in ("claims", "drafts"):  # their rows are numbered anew as they come and go
            del undoing["moved"][table]
        for table, numbers in undoing["moved"].items():
            no_team = ", team = NULL" if table in ("hand_ins", "marks") else ""
            sql = f"UPDATE OR IGNORE {table} SET student = ?{no_team} WHERE rowid = ?"
            self._db.write_many(sql, [(stranger, number) for number in numbers])
        sql = "UPDATE enrolments SET active = 1 WHERE student = ? AND lab = ?"
        self._db.write_many(sql, [(stranger, lab_id) for lab_id in undoing["labs"]])
        self._db.rows("DELETE FROM matches WHERE stranger = ?", stranger)

    def matches(self) -> list[tuple[Student, Student]]:
        """List each record that was merged, with the one that took it over."""
        rows = self._db.rows("SELECT stranger, student FROM matches ORDER BY stranger")
        return [(self.get(stranger), self.get(student)) for stranger, student in rows]

    def merged(self) -> dict[int, int]:
        """Give the record that each merged one has become, after any further merges."""
        steps = dict(self._db.rows("SELECT stranger, student FROM matches"))
        merged = {}
        for stranger, student in steps.items():
            while student in steps:
                student = steps[student]
            merged[stranger] = student
        return merged

    def _read(self, condition: str, *values: object) -> list[Student]:
        with self._db.transaction(write=False):
            sql = f"SELECT key, id, name, state, doubt, candidates FROM students WHERE {condition}"
            rows = self._db.rows(f"{sql} ORDER BY key", *values)
            sql = f"""SELECT student, kind, platform, value FROM identifiers
                WHERE student IN (SELECT key FROM students WHERE {condition}) ORDER BY rowid"""
            known: dict[int, list[Identifier]] = {}
            for key, *parts in self._db.rows(sql, *values):
                known.setdefault(key, []).append(Identifier(*parts))
        return [
            Student(key, id_, name, state, tuple(known.get(key, ())), doubt, tuple(json.loads(who)))
            for key, id_, name, state, doubt, who in rows
        ]


@dataclass(frozen=True)
class Team:
    key: int
    name: str


@dataclass(frozen=True)
class Entry:
    """This is one student in one lab, with all that their grade is worked out from."""

    student: int
    id: str  # as the lab's outputs have it
    name: str = ""
    doubt: str = ""  # why it is not known who this is
    extension: str = ""  # their own deadline, as the platform wrote it
    looked_over: str = ""  # work of theirs that staff have found to need no mark
    team: Team | None = None
    chosen: HandIn | None = None  # as a rule, the latest
    fallback: HandIn | None = None  # counts in its place while it bears a greater late penalty
    marks: tuple[Filed, ...] = ()  # in force, their teams' too
    active: bool = True
    statement: Statement | None = None  # the platform's last word on their work

    @property
    def label(self) -> str:
        return f"{self.name} ({self.id})" if self.name and self.name != self.id else self.id

    @property
    def owner(self) -> Owner:
        """Say whose the work is that this student hands in now."""
        return Owner(team=self.team.key) if self.team else Owner(student=self.student)


class Enrolments:
    def __init__(self, database: Database, hand_ins: HandIns, marks: Marks) -> None:
        self._db, self._hand_ins, self._marks = database, hand_ins, marks

    def entries(self, lab_id: str, students: Iterable[int] | None = None) -> list[Entry]:
        """Read the class, or some of it, in order of id."""
        if students is None:
            return self._read(lab_id, "e.active")
        return self._read(lab_id, f"e.active AND {_AMONG}", listed(students))

    def entry(self, lab_id: str, student: int, *, set_aside_too: bool = False) -> Entry | None:
        found = self._read(lab_id, "e.student = ? AND (e.active OR ?)", student, set_aside_too)
        return found[0] if found else None

    def ids(self, lab_id: str, *, set_aside_too: bool = False) -> dict[int, str]:
        """Give each student's id in a lab, by their key."""
        sql = "SELECT student, id FROM enrolments WHERE lab = ? AND (active OR ?) ORDER BY id"
        return dict(self._db.rows(sql, lab_id, set_aside_too))

    def key_of(self, lab_id: str, student_id: str) -> int | None:
        sql = "SELECT student FROM enrolments WHERE lab = ? AND id = ? AND active"
        key: int | None = self._db.value(sql, lab_id, storable(student_id))
        return key

    def labs_of(self, student: int, *, set_aside_too: bool = False) -> list[str]:
        sql = "SELECT lab FROM enrolments WHERE student = ? AND (active OR ?) ORDER BY lab"
        return [lab_id for (lab_id,) in self._db.rows(sql, student, set_aside_too)]

    def left_the_course(self) -> set[int]:
        """Give the students who have been set aside in every lab that had them."""
        sql = "SELECT student FROM enrolments GROUP BY student HAVING NOT max(active)"
        return {student for (student,) in self._db.rows(sql)}

    def has_work(self, lab_id: str) -> bool:
        sql = "SELECT 1 FROM enrolments WHERE lab = ? AND active AND chosen NOT NULL LIMIT 1"
        return bool(self._db.value(sql, lab_id))

    def enrol(self, lab_id: str, student: int, student_id: str, name: str = "") -> None:
        """Put a student in the class under this id. Work and marks from before are theirs again."""
        sql = """INSERT INTO enrolments (lab, student, id, name) VALUES (?, ?, ?, ?)
            ON CONFLICT (lab, student) DO UPDATE SET id = excluded.id, active = 1,
                name = coalesce(nullif(excluded.name, ''), name)"""
        self._db.rows(sql, lab_id, student, storable(student_id), storable(name))

    def set_aside(self, lab_id: str, student: int) -> None:
        self._set(lab_id, student, "active", 0)

    def choose(
        self, lab_id: str, student: int, chosen: HandIn | None, fallback: HandIn | None = None
    ) -> None:
        """Say which hand-in is graded. None makes the student `missing`."""
        sql = "UPDATE enrolments SET chosen = ?, fallback = ? WHERE lab = ? AND student = ?"
        self._db.rows(sql, chosen and chosen.id, fallback and fallback.id, lab_id, student)

    def set_extension(self, lab_id: str, student: int, extension: str) -> None:
        self._set(lab_id, student, "extension", storable(extension))

    def set_statement(self, lab_id: str, student: int, statement: Statement) -> None:
        self._set(lab_id, student, "statement", _statements().dump_json(statement).decode())

    def set_looked_over(self, lab_id: str, student: int, work: str) -> None:
        self._set(lab_id, student, "looked_over", work)

    def forget_name(self, student: int, name: str) -> None:
        """Let the labs that spell a student's name this way use the course's spelling."""
        sql = "UPDATE enrolments SET name = '' WHERE student = ? AND name = ?"
        self._db.rows(sql, student, name)

    def teams(self, lab_id: str) -> list[Team]:
        rows = self._db.rows("SELECT key, name FROM teams WHERE lab = ? ORDER BY key", lab_id)
        return [Team(*row) for row in rows]

    def team(self, key: int) -> Team:
        return Team(key, self._db.value("SELECT name FROM teams WHERE key = ?", key))

    def add_team(self, lab_id: str, name: str) -> Team:
        name = storable(name)
        return Team(self._db.insert("INSERT INTO teams VALUES (NULL, ?, ?)", lab_id, name), name)

    def rename_team(self, team: Team, name: str) -> Team:
        self._db.rows("UPDATE teams SET name = ? WHERE key = ?", storable(name), team.key)
        return Team(team.key, storable(name))

    def members(self, team: int) -> list[int]:
        sql = "SELECT student FROM enrolments WHERE team = ? AND active ORDER BY id"
        return [student for (student,) in self._db.rows(sql, team)]

    def reached_by(self, owner: Owner) -> list[int]:
        """List the students whom a hand-in or a mark of this owner's may concern."""
        if owner.team is None:
            return [] if owner.student is None else [owner.student]
        former = self._db.rows("SELECT student FROM former_members WHERE team = ?", owner.team)
        return [*self.members(owner.team), *(student for (student,) in former)]

    def set_team(self, lab_id: str, student: int, team: Team | None) -> None:
        """Move a student. They keep what their old team has by now, and get nothing later."""
        sql = """INSERT OR REPLACE INTO former_members SELECT student, team,
                (SELECT coalesce(max(id), 0) FROM hand_ins),
                (SELECT coalesce(max(id), 0) FROM marks)
            FROM enrolments WHERE lab = ? AND student = ? AND team NOT NULL"""
        self._db.rows(sql, lab_id, student)
        key = team.key if team else None
        self._db.rows("DELETE FROM former_members WHERE student = ? AND team = ?", student, key)
        self._set(lab_id, student, "team", key)

    def _set(self, lab_id: str, student: int, column: str, value: object) -> None:
        sql = f"UPDATE enrolments SET {column} = ? WHERE lab = ? AND student = ?"
        self._db.rows(sql, value, lab_id, student)

    def _read(self, lab_id: str, condition: str, *values: object) -> list[Entry]:
        with self._db.transaction(write=False):
            rows = self._db.rows(f"{_SELECT} AND {condition}", lab_id, *values)
            hand_ins = self._hand_ins.numbered(number for row in rows for number in row[8:10])
            marks = self._marks.held_by(lab_id, (row[0] for row in rows))
        entries = []
        for row in sorted(rows, key=lambda row: row[1]):
            student, student_id, name, doubt, extension, looked_over = row[:6]
            team, team_name, chosen, fallback, active, statement = row[6:]
            entry = Entry(
                student=student,
                id=student_id,
                name=name,
                doubt=doubt,
                extension=extension,
                looked_over=looked_over,
                team=None if team is None else Team(team, team_name),
                chosen=hand_ins.get(chosen),
                fallback=hand_ins.get(fallback),
                marks=tuple(marks.get(student, ())),
                active=bool(active),
                statement=_statements().validate_json(statement) if statement else None,
            )
            entries.append(entry)
        return entries


@functools.cache
def _statements() -> TypeAdapter[Statement]:
    return TypeAdapter(Statement)
