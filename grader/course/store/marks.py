"""Staff decisions. None is ever deleted: undoing one only stamps it."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from grader.core.model import Mark
from grader.course.store.database import Database
from grader.course.store.records import Filed, now, storable, time_of, time_text

# These are about the student, whatever they hand in.
_NEVER_STALE = ("extension", "excuse")
_CONTENT = """lab, kind, points, comment, target, passed, file, line, until, author, made_at,
    origin, work, failure_group, first_of_group"""
_CURRENT_WORK = """coalesce((SELECT a.work FROM students s JOIN attempts a ON a.id = s.attempt
    WHERE s.lab = {lab} AND s.id = {student}), '')"""
_SELECT = f"""SELECT student, origin, undone_at, id, kind, points, comment, target, passed, file,
    line, until, author, made_at, work != {_CURRENT_WORK.format(lab="m.lab", student="m.student")},
    coalesce(undone_by, ''), work, failure_group, first_of_group FROM marks m WHERE lab = ?"""


class Marks:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, lab_id: str, filed: Filed) -> int:
        """Give a mark to the work that counts now. The gradebook sets its id and time."""
        student_id, mark = filed.student, filed.mark
        return self._db.insert(
            f"""INSERT INTO marks (student, {_CONTENT})
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,
                {_CURRENT_WORK.format(lab="?", student="?")}, ?, ?)""",
            *(student_id, lab_id, mark.kind, str(mark.points), storable(mark.comment)),
            *(mark.target, mark.passed, storable(mark.file), mark.line, time_text(mark.until)),
            *(storable(mark.author), now(), storable(filed.origin), lab_id, student_id),
            *(filed.group, filed.first_of_group),
        )

    def undo(self, mark_id: int, author: str) -> None:
        sql = "UPDATE marks SET undone_at = ?, undone_by = ? WHERE id = ? AND undone_at IS NULL"
        self._db.rows(sql, now(), storable(author), mark_id)

    def next_id(self) -> int:
        return int(self._db.value("SELECT coalesce(max(id), 0) + 1 FROM marks"))

    def reword(self, mark_id: int, comment: str, points: Fraction, author: str) -> None:
        """Put a copy with another comment and points in a mark's place, on the same work."""
        self.undo(mark_id, author)
        kind = "points" if points else "comment"
        self._db.rows(
            """UPDATE marks SET kind = ?, points = ?, comment = ?, author = ?, made_at = ?
            WHERE id = ?""",
            *(kind, str(points), storable(comment), storable(author), now(), self._copy(mark_id)),
        )

    def carry_lateness(self, lab_id: str, student_id: str, old_work: str, new_work: str) -> None:
        sql = """UPDATE marks SET work = ?
            WHERE lab = ? AND student = ? AND kind = 'lateness' AND work = ?"""
        self._db.rows(sql, new_work, lab_id, student_id, old_work)

    def get(self, lab_id: str, mark_id: int) -> Filed:
        return _filed(self._db.rows(f"{_SELECT} AND id = ?", lab_id, mark_id)[0])

    def _copy(self, mark_id: int) -> int:
        sql = f"INSERT INTO marks (student, {_CONTENT}) SELECT student, {_CONTENT} FROM marks"
        return self._db.insert(f"{sql} WHERE id = ?", mark_id)

    def hand_over(self, lab_id: str, old_id: str, new_ids: Sequence[str]) -> None:
        """Move marks to a student's new id, or to each member of what turned out to be a team."""
        with self._db.transaction():
            for member in new_ids[1:]:
                self._db.rows(
                    f"""INSERT INTO marks (student, {_CONTENT}) SELECT ?, {_CONTENT} FROM marks
                    WHERE lab = ? AND student = ? AND undone_at IS NULL ORDER BY id""",
                    *(member, lab_id, old_id),
                )
            for table in ("marks", "questions", "score_changes"):
                sql = f"UPDATE {table} SET student = ? WHERE lab = ? AND student = ?"
                self._db.rows(sql, new_ids[0], lab_id, old_id)

    def history(self, lab_id: str) -> list[Filed]:
        """Every mark of a lab, undone ones too, oldest first."""
        return [_filed(row) for row in self._db.rows(f"{_SELECT} ORDER BY id", lab_id)]

    def in_force(self, lab_id: str, first: str, last: str) -> dict[str, list[Mark]]:
        """The marks of the students with ids from `first` to `last`, oldest first."""
        sql = f"{_SELECT} AND student BETWEEN ? AND ? AND undone_at IS NULL ORDER BY student, id"
        marks: dict[str, list[Mark]] = {}
        for filed in map(_filed, self._db.rows(sql, lab_id, first, last)):
            marks.setdefault(filed.student, []).append(filed.mark)
        return marks


def _filed(row: Any) -> Filed:
    student, origin, undone_at, mark_id, kind, points, comment, target, passed = row[:9]
    file, line, until, author, made_at, work_changed = row[9:15]
    mark = Mark(
        kind=kind,
        id=mark_id,
        points=Fraction(points),
        comment=comment,
        target=target,
        passed=bool(passed),
        file=file,
        line=line,
        until=time_of(until),
        author=author,
        made_at=time_of(made_at),
        stale=bool(work_changed) and kind not in _NEVER_STALE,
    )
    return Filed(student, mark, origin, undone_at is not None, *row[15:])
