"""The course's students: one record each, with all that they are known by."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Literal

from grader.course.identifiers import Identifier
from grader.course.store.database import Database, storable

State = Literal[
    "listed",  # a class list has them, or staff have said that they are a student
    "seen",  # known only from their work, in a course that had no class list
    "waiting",  # staff have yet to say who this is
    "ignored",  # staff have said that this is no student
    "matched",  # turned out to be another record, which has taken everything over
]
# Every table that points to a student, but for enrolments and grades.
_THEIRS = (
    *("identifiers", "hand_ins", "marks", "exemptions", "former_members"),
    *("questions", "score_changes", "pair_sides", "links", "claims", "drafts"),
)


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
