"""What students ask about their released grades, and what staff answer."""

from __future__ import annotations

from dataclasses import dataclass

from grader.course.store.database import Database
from grader.course.store.records import now, storable


@dataclass(frozen=True)
class Question:
    id: int
    student: str
    about: str  # a check's id or a mark's number; for staff only
    subject: str  # the same, as the student may see it
    text: str
    answer: str
    answered_by: str
    asked_at: str  # in UTC, as ISO 8601


class Questions:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, lab_id: str, student_id: str, about: str, subject: str, text: str) -> None:
        self._db.rows(
            """INSERT INTO questions (lab, student, about, subject, text, asked_at)
            VALUES (?, ?, ?, ?, ?, ?)""",
            *(lab_id, student_id, storable(about), storable(subject), storable(text), now()),
        )

    def answer(self, number: int, answer: str, author: str) -> None:
        sql = "UPDATE questions SET answer = ?, answered_by = ? WHERE id = ?"
        self._db.rows(sql, storable(answer), storable(author), number)

    def of(self, lab_id: str, student_id: str | None = None) -> list[Question]:
        """One student's, or those of all who are in the class. Oldest first."""
        rows = self._db.rows(
            """SELECT q.id, student, about, subject, text, answer, answered_by, asked_at
            FROM questions q JOIN students s ON s.lab = q.lab AND s.id = q.student AND s.active
            WHERE q.lab = ? AND student = coalesce(?, student) ORDER BY q.id""",
            *(lab_id, student_id),
        )
        return [Question(*row) for row in rows]
