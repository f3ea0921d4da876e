"""Students, their attempts and their files."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from grader.core.disk import digest
from grader.core.model import Files, Submission
from grader.course.store.database import Database, damaged
from grader.course.store.marks import Marks
from grader.course.store.records import Attempt, StudentRecord, now, storable, time_of, time_text

_PAGE = 500
_COLUMNS = """s.id, s.name, s.team, s.identity,
    a.id, a.work, a.notes, a.problem, a.submitted_at, a.late_flag, a.origin, a.run, a.preview_run"""
_ENTRIES = f"""SELECT {_COLUMNS} FROM students s LEFT JOIN attempts a ON a.id = s.attempt
    WHERE s.lab = ? AND s.active"""
_ATTEMPTS = f"""SELECT {_COLUMNS} FROM attempts a
    JOIN students s ON s.lab = a.lab AND s.id = a.student WHERE a.lab = ?"""


class Students:
    def __init__(self, database: Database, marks: Marks) -> None:
        self._db = database
        self._marks = marks

    def entries(self, lab_id: str) -> Iterator[StudentRecord]:
        """The class in order of id, read a page at a time."""
        last = ""
        while True:
            with self._db.transaction(write=False):
                sql = f"{_ENTRIES} AND s.id > ? ORDER BY s.id LIMIT {_PAGE}"
                page = self._entries(lab_id, self._db.rows(sql, lab_id, last))
            yield from page
            if len(page) < _PAGE:
                return
            last = page[-1].submission.id

    def entry(self, lab_id: str, student_id: str) -> StudentRecord | None:
        with self._db.transaction(write=False):
            rows = self._db.rows(f"{_ENTRIES} AND s.id = ?", lab_id, storable(student_id))
            return next(iter(self._entries(lab_id, rows)), None)

    def counted_attempt(self, lab_id: str, student_id: str) -> Attempt | None:
        sql = f"{_ENTRIES} AND s.id = ? AND a.id IS NOT NULL"
        return next(map(_attempt, self._db.rows(sql, lab_id, student_id)), None)

    def attempts(self, lab_id: str, student_id: str) -> list[Attempt]:
        """All of one student's attempts, in the order that they were stored."""
        sql = f"{_ATTEMPTS} AND a.student = ? ORDER BY a.id"
        return [_attempt(row) for row in self._db.rows(sql, lab_id, storable(student_id))]

    def ungraded(self, lab_id: str) -> list[Attempt]:
        """Attempts with files and no run, oldest first."""
        sql = f"{_ATTEMPTS} AND a.run IS NULL AND a.work != '' ORDER BY a.id"
        return [_attempt(row) for row in self._db.rows(sql, lab_id)]

    def with_later_attempt(self, lab_id: str, origin: str) -> list[str]:
        """The students whose last attempt came from `origin`, and is not the one that counts."""
        sql = """SELECT s.id FROM students s JOIN attempts a ON a.id = (
                SELECT max(id) FROM attempts WHERE lab = s.lab AND student = s.id)
            WHERE s.lab = ? AND s.active AND a.origin = ? AND a.id != s.attempt ORDER BY s.id"""
        return [student_id for (student_id,) in self._db.rows(sql, lab_id, origin)]

    def stored_since(self, lab_id: str, moment: str) -> int:
        """How many students' counted work came after `moment`, which is as `now` gives it."""
        sql = """SELECT count(*) FROM students s JOIN attempts a ON a.id = s.attempt
            WHERE s.lab = ? AND s.active AND a.work != '' AND a.stored_at > ?"""
        return int(self._db.value(sql, lab_id, moment))

    def files(self, work: str) -> dict[str, bytes]:
        if not work:
            return {}
        with self._db.transaction(write=False):
            listing = self._db.value("SELECT files FROM works WHERE digest = ?", work)
            files = {
                name: self._db.value("SELECT content FROM blobs WHERE digest = ?", blob) or b""
                for name, blob in json.loads(listing or "{}").items()
            }
        if digest(files) != work:
            raise damaged(self._db.path, "a student's files differ from what was stored")
        return files

    def enrol(self, lab_id: str, student: Submission) -> None:
        """Add a student, or fill in what is newly known of one. Their work is left alone."""
        student_id = storable(student.id)
        with self._db.transaction():
            sql = "SELECT name, team, identity, active FROM students WHERE lab = ? AND id = ?"
            known = (self._db.rows(sql, lab_id, student_id) or [("", "", "{}", 0)])[0]
            name, team = storable(student.name) or known[0], storable(student.group) or known[1]
            given = {key: value for key, value in student.identity.items() if value}
            identity = json.dumps(json.loads(known[2]) | given)
            if (name, team, identity, 1) != known:
                self._db.rows(
                    """INSERT INTO students (lab, id, name, team, identity) VALUES (?, ?, ?, ?, ?)
                    ON CONFLICT (lab, id) DO UPDATE SET name = excluded.name, team = excluded.team,
                        identity = excluded.identity, active = 1""",
                    *(lab_id, student_id, name, team, identity),
                )

    def add_attempt(
        self, lab_id: str, submission: Submission, origin: str, *, counts: bool = True
    ) -> int:
        """Store an attempt, which is on the disk when the outermost transaction ends."""
        student_id = storable(submission.id)
        with self._db.transaction():
            self.enrol(lab_id, submission)
            attempt = self._db.insert(
                """INSERT INTO attempts (lab, student, work, notes, problem, submitted_at,
                    late_flag, origin, stored_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                *(lab_id, student_id, self._add_files(submission.files)),
                *(json.dumps(submission.notes), storable(submission.problem)),
                *(time_text(submission.submitted_at), submission.late_flag),
                *(storable(origin), now()),
            )
            if counts:
                self.count_attempt(lab_id, student_id, attempt)
        return attempt

    def count_attempt(self, lab_id: str, student_id: str, attempt: int | None) -> None:
        """Choose the attempt that is graded. None makes the student `missing`."""
        sql = "UPDATE students SET attempt = ? WHERE lab = ? AND id = ?"
        self._db.rows(sql, attempt, lab_id, student_id)

    def set_team(self, lab_id: str, student_id: str, team: str) -> None:
        sql = "UPDATE students SET team = ?1 WHERE lab = ?2 AND id = ?3 AND team != ?1"
        self._db.rows(sql, storable(team), lab_id, student_id)

    def team_of(self, lab_id: str, student_id: str) -> list[str]:
        """The ids of a student and then of their teammates."""
        sql = """SELECT m.id FROM students s JOIN students m ON m.lab = s.lab AND m.team = s.team
            WHERE s.lab = ? AND s.id = ? AND s.team != '' AND m.active AND m.id != s.id
            ORDER BY m.id"""
        return [student_id, *(each for (each,) in self._db.rows(sql, lab_id, student_id))]

    def set_aside(self, lab_id: str, student_id: str) -> None:
        """Take a student out of the class. Work and marks return if they are enrolled again."""
        sql = "UPDATE students SET active = 0 WHERE lab = ? AND id = ?"
        self._db.rows(sql, lab_id, student_id)

    def _add_files(self, files: Files) -> str:
        if not files:
            return ""
        work = digest(files)
        if not self._db.value("SELECT 1 FROM works WHERE digest = ?", work):
            listing = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
            for name, blob in listing.items():
                self._db.rows("INSERT OR IGNORE INTO blobs VALUES (?, ?)", blob, files[name])
            self._db.rows("INSERT INTO works VALUES (?, ?)", work, json.dumps(listing))
        return work

    def _entries(self, lab_id: str, rows: list[Any]) -> list[StudentRecord]:
        marks = self._marks.in_force(lab_id, rows[0][0], rows[-1][0]) if rows else {}
        entries = []
        for row in rows:
            student_id, name, team, identity, attempt_id = row[:5]
            attempt = None if attempt_id is None else _attempt(row)
            submission = (
                attempt.submission
                if attempt
                else Submission(
                    student_id, name, missing=True, group=team, identity=json.loads(identity)
                )
            )
            entries.append(StudentRecord(submission, attempt, tuple(marks.get(student_id, ()))))
        return entries


def _attempt(row: Any) -> Attempt:
    student_id, name, team, identity = row[:4]
    attempt_id, work, notes, problem, submitted_at, late_flag, origin = row[4:11]
    submission = Submission(
        student_id,
        name,
        notes=tuple(json.loads(notes)),
        problem=problem,
        submitted_at=time_of(submitted_at),
        late_flag=bool(late_flag),
        group=team,
        identity=json.loads(identity),
    )
    return Attempt(attempt_id, submission, work, origin, *row[11:13])
