"""Staff's marks, and their shared comments. No mark is ever deleted: undoing one only stamps it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from grader.core.model import FileChange, Mark, Mend
from grader.course.store.database import Database, listed, now, storable, time_of, time_text
from grader.course.store.work import Owner

# These are about the student, whatever they hand in.
PERSONAL_KINDS = ("extension", "excuse")
_COLUMNS = """m.student, m.team, m.work, m.origin, m.failure_group, m.first_of_group, m.undone_by,
    m.id, m.kind, m.points, m.comment, m.target, m.passed, m.file, m.line, m.until, m.author,
    m.made_at, coalesce((SELECT name FROM teams WHERE key = m.team), ''),
    m.mended_work, m.mended_run, m.mend"""
# Each student's own marks, their team's, and those that a team had when they left it.
_HELD = f"""WITH wanted (student) AS (SELECT value FROM json_each(?2)),
    held (student, mark) AS (
        SELECT w.student, m.id FROM wanted w CROSS JOIN marks m ON m.student = w.student
            WHERE +m.lab = ?1
        UNION SELECT w.student, m.id FROM wanted w
            CROSS JOIN enrolments e ON e.lab = ?1 AND e.student = w.student
            CROSS JOIN marks m ON m.team = e.team
        UNION SELECT w.student, m.id FROM wanted w
            CROSS JOIN former_members f ON f.student = w.student
            CROSS JOIN marks m ON m.team = f.team WHERE +m.lab = ?1 AND m.id <= f.last_mark)
    SELECT h.student, {_COLUMNS} FROM held h CROSS JOIN marks m ON m.id = h.mark
    WHERE m.undone_at IS NULL
        AND NOT EXISTS (SELECT 1 FROM exemptions x WHERE x.student = h.student AND x.mark = m.id)
    ORDER BY m.id"""


@dataclass(frozen=True)
class Filed:
    """A mark, with whom it is for and what else the gradebook knows of it."""

    owner: Owner
    mark: Mark
    work: str = ""  # what had been handed in at the time
    origin: str = ""  # the file that it was imported from
    group: str = ""  # the failure group that it was given to
    first_of_group: int = 0  # the same for all that the group was given with it
    undone_by: str | None = None


@dataclass(frozen=True)
class SharedComment:
    id: int
    text: str
    points: Fraction


class Marks:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, lab_id: str, filed: Filed) -> Filed:
        """Store a mark, and give it back with its number."""
        mark = filed.mark
        sql = """INSERT INTO marks (lab, student, team, work, origin, failure_group, first_of_group,
            kind, points, comment, target, passed, file, line, until, author, made_at,
            mended_work, mended_run, mend)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
        cells: list[object] = [lab_id, *filed.owner, filed.work, storable(filed.origin)]
        cells += [filed.group, filed.first_of_group, mark.kind, str(mark.points)]
        cells += [storable(mark.comment), mark.target, mark.passed, storable(mark.file), mark.line]
        cells += [time_text(mark.until), storable(mark.author), now(), *_mend_cells(mark.mend)]
        return replace(filed, mark=replace(mark, id=self._db.insert(sql, *cells)))

    def undo(self, number: int, author: str) -> None:
        sql = "UPDATE marks SET undone_at = ?, undone_by = ? WHERE id = ? AND undone_at IS NULL"
        self._db.rows(sql, now(), storable(author), number)

    def exempt(self, number: int, student: int, author: str) -> None:
        """Undo a team's mark for one member."""
        sql = "INSERT OR IGNORE INTO exemptions VALUES (?, ?, ?, ?)"
        self._db.rows(sql, student, number, storable(author), now())

    def exempted(self, number: int) -> list[int]:
        rows = self._db.rows("SELECT student FROM exemptions WHERE mark = ?", number)
        return [student for (student,) in rows]

    def refile(self, filed: Filed) -> None:
        """Store that a mark has another owner now, or is about other files."""
        sql = "UPDATE marks SET student = ?, team = ?, work = ? WHERE id = ?"
        self._db.rows(sql, *filed.owner, filed.work, filed.mark.id)

    def mended_works(self, lab_id: str, own_work: str | None = None) -> list[str]:
        """List the files of the mends that have not been undone, or those of one piece of work."""
        sql = """SELECT DISTINCT mended_work FROM marks WHERE lab = ? AND mended_work NOT NULL
            AND undone_at IS NULL AND work = coalesce(?, work)"""
        return [work for (work,) in self._db.rows(sql, lab_id, own_work)]

    def set_mended_run(self, lab_id: str, mended_work: str, run: int) -> None:
        sql = "UPDATE marks SET mended_run = ? WHERE lab = ? AND mended_work = ?"
        self._db.rows(sql, run, lab_id, mended_work)

    def next_id(self) -> int:
        return int(self._db.value("SELECT coalesce(max(id), 0) + 1 FROM marks"))

    def get(self, lab_id: str, number: int) -> Filed | None:
        sql = f"SELECT {_COLUMNS} FROM marks m WHERE id = ? AND lab = ?"
        return next(map(_filed, self._db.rows(sql, number, lab_id)), None)

    def of_lab(self, lab_id: str) -> list[Filed]:
        """List every mark of a lab, undone ones too, oldest first."""
        sql = f"SELECT {_COLUMNS} FROM marks m WHERE lab = ? ORDER BY id"
        return [_filed(row) for row in self._db.rows(sql, lab_id)]

    def held_by(self, lab_id: str, students: Iterable[int]) -> dict[int, list[Filed]]:
        """Give the marks in force that are for each of these students, oldest first."""
        held: dict[int, list[Filed]] = {}
        for student, *row in self._db.rows(_HELD, lab_id, listed(students)):
            held.setdefault(student, []).append(_filed(row))
        return held

    def shared_comments(self, lab_id: str) -> list[SharedComment]:
        sql = "SELECT id, text, points FROM shared_comments WHERE lab = ? ORDER BY id"
        rows = self._db.rows(sql, lab_id)
        return [SharedComment(number, text, Fraction(points)) for number, text, points in rows]

    def put_comment(self, lab_id: str, comment: SharedComment) -> None:
        """Store a shared comment. One with the id 0 is added at the end."""
        sql = "INSERT OR REPLACE INTO shared_comments (id, lab, text, points) VALUES (?, ?, ?, ?)"
        self._db.rows(sql, comment.id or None, lab_id, storable(comment.text), str(comment.points))

    def remove_comment(self, comment: SharedComment) -> None:
        self._db.rows("DELETE FROM shared_comments WHERE id = ?", comment.id)


def _mend_cells(mend: Mend | None) -> list[object]:
    if mend is None:
        return [None, None, None]
    changes = [[each.path, each.before, each.after] for each in mend.changes]
    return [mend.work, mend.run, json.dumps({"changes": changes, "is_percent": mend.is_percent})]


def _mend(work: str, run: int, packed: str) -> Mend:
    facts = json.loads(packed)
    changes = tuple(FileChange(*each) for each in facts["changes"])
    return Mend(work, run, changes, facts["is_percent"])


def _filed(row: Any) -> Filed:
    student, team, work, origin, group, first_of_group, undone_by = row[:7]
    number, kind, points, comment, target, passed, file, line, until = row[7:16]
    author, made_at, team_name, mended_work, mended_run, mend = row[16:]
    mark = Mark(
        kind=kind,
        id=number,
        points=Fraction(points),
        comment=comment,
        target=target,
        passed=bool(passed),
        file=file,
        line=line,
        until=time_of(until),
        author=author,
        made_at=time_of(made_at),
        team=team_name,
        mend=_mend(mended_work, mended_run, mend) if mend else None,
    )
    return Filed(Owner(student, team), mark, work, origin, group, first_of_group, undone_by)
