"""This module stores staff's marks, the grades that every output is drawn from, and their history.

No mark is ever deleted: undoing one only stamps it.
"""

from __future__ import annotations

import json
import sys
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from grader.core.model import FileChange, Mark, Mend, ScoreChange, Status, figure
from grader.course.store.database import Database, listed, now, storable, time_of, time_text
from grader.course.store.work import Owner
from grader.reports.overview import ClassRow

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
AS_SHOWN = "as shown"  # the `inputs` of a score that an older format had last shown
KEPT = "kept"  # the `inputs` of such a score that was released, and that today's scoring would move
_AMONG = "student IN (SELECT value FROM json_each(?))"
_NAMED = """JOIN enrolments e ON e.lab = x.lab AND e.student = x.student
    JOIN students s ON s.key = x.student"""
_NAME = "coalesce(nullif(e.name, ''), s.name)"


@dataclass(frozen=True)
class Filed:
    """This is a mark, with whom it is for and what else the gradebook knows of it."""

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


@dataclass(frozen=True)
class Standing:
    """This is a student's score in short, with what it rests on.

    Amounts are exact fractions, as text.
    """

    status: Status
    total: str  # empty if it can't go on a record
    provisional: str = ""  # what it would be, where there is no total but the work was judged
    out_of: str = ""
    earned: str = "0"  # before any late penalty
    excused: bool = False
    waiting: bool = False  # the work is yet to be run
    lateness: str = "0"  # the share that it costs, or "unknown"
    late_days: int = 0
    reasons: list[str] = field(default_factory=list)
    risks: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # about the kit
    work: str = ""
    run: int | None = None
    tests: str = ""
    weights: str = ""
    was_run: bool = False  # some code of the student's was
    verdicts: str = ""  # a letter for each check
    group: str = ""  # the failure group
    team: str = ""
    marks: list[int] = field(default_factory=list)
    stale_marks: int = 0  # how many that count were given to earlier work
    mend: str = ""  # the digest of the mended files, if a mend counts
    mend_set_aside: bool = False  # it is among the stale marks, and does not count
    has_proposal: bool = False
    idle_marks: list[int] = field(default_factory=list)  # for what the lab no longer has

    @property
    def points(self) -> Fraction | None:
        return Fraction(self.total) if self.total else None

    @property
    def shown(self) -> str:
        if self.excused:
            return "excused"
        return figure(self.points) or self.status

    @property
    def to_review(self) -> bool:
        if self.excused or self.waiting:
            return False
        return self.status in ("needs-review", "error") or self.stale_marks > 0


@dataclass(frozen=True)
class StoredGrade:
    student: int
    inputs: str  # a digest of all that it was worked out from
    changed_in: int  # the last change that a page of it would show
    hand_in: int | None
    standing: Standing
    settled: Standing | None = None  # while the work waits to be run, the standing before that


@dataclass(frozen=True)
class Report:
    """This is what a grade's pages show beyond the run and the marks.

    Both parts are compressed JSON.
    """

    score: bytes
    row: bytes


class Grades:
    def __init__(self, database: Database) -> None:
        self._db = database

    def of(self, lab_id: str, students: Iterable[int] | None = None) -> dict[int, StoredGrade]:
        sql = "SELECT student, inputs, changed_in, hand_in, standing, settled FROM grades"
        if students is None:
            rows = self._db.rows(f"{sql} WHERE lab = ?", lab_id)
        else:
            rows = self._db.rows(f"{sql} WHERE lab = ? AND {_AMONG}", lab_id, listed(students))
        return {row[0]: _stored(row) for row in rows}

    def scores(self, lab_id: str, students: Iterable[int]) -> dict[int, bytes]:
        sql = f"SELECT student, score FROM reports WHERE lab = ? AND {_AMONG}"
        return dict(self._db.rows(sql, lab_id, listed(students)))

    def stamps(self, lab_id: str) -> list[tuple[int, str, str]]:
        """Give each student's key and id, and a text that changes whenever their pages do."""
        sql = f"""SELECT x.student, e.id, x.inputs || ' ' || {_NAME}
            FROM grades x {_NAMED} WHERE x.lab = ? ORDER BY e.id"""
        return self._db.rows(sql, lab_id)

    def class_rows(self, lab_id: str) -> list[ClassRow]:
        """Give each student's part of the class page and of grades.csv, in order of id."""
        sql = f"SELECT e.id, {_NAME}, x.row FROM reports x {_NAMED} WHERE x.lab = ? ORDER BY e.id"
        rows = []
        for student_id, name, packed in self._db.rows(sql, lab_id):
            row: ClassRow = json.loads(zlib.decompress(packed))
            row["id"], row["name"] = student_id, name
            row["checks"] = sys.intern(row["checks"])  # long, and the same for the whole class
            rows.append(row)
        return rows

    def to_review(self, lab_id: str) -> list[int]:
        sql = "SELECT student FROM grades WHERE lab = ? AND to_review"
        return [student for (student,) in self._db.rows(sql, lab_id)]

    def with_proposals(self, lab_id: str) -> list[int]:
        sql = "SELECT student FROM grades WHERE lab = ? AND has_proposal"
        return [student for (student,) in self._db.rows(sql, lab_id)]

    def last_change(self, lab_id: str) -> tuple[int, int]:
        """Give the last change to any of a lab's grades, and how many grades there are."""
        sql = "SELECT coalesce(max(changed_in), 0), count(*) FROM grades WHERE lab = ?"
        change, count = self._db.rows(sql, lab_id)[0]
        return change, count

    def run_by_other_tests(self, lab_id: str) -> int:
        """Count the grades that rest on a run by other tests than those in force."""
        sql = """SELECT count(*) FROM grades g JOIN hand_ins h ON h.id = g.hand_in
            JOIN runs r ON r.id = h.run JOIN labs l ON l.id = g.lab
            WHERE g.lab = ? AND r.tests != l.tests"""
        return int(self._db.value(sql, lab_id))

    def handed_in_since(self, lab_id: str, moment: str) -> int:
        """Count the students whose graded work came after `moment`, which is as `now` gives it."""
        sql = """SELECT count(*) FROM grades g JOIN hand_ins h ON h.id = g.hand_in
            WHERE g.lab = ? AND h.work != '' AND h.stored_at > ?"""
        return int(self._db.value(sql, lab_id, moment))

    def store(self, lab_id: str, graded: Sequence[tuple[StoredGrade, Report]]) -> None:
        self._db.write_many(
            "INSERT OR REPLACE INTO grades VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(lab_id, *_cells(grade)) for grade, _ in graded],
        )
        self._db.write_many(
            "INSERT OR REPLACE INTO reports VALUES (?, ?, ?, ?)",
            [(lab_id, grade.student, report.score, report.row) for grade, report in graded],
        )

    def remove(self, lab_id: str, student: int) -> None:
        for table in ("grades", "reports"):
            self._db.rows(f"DELETE FROM {table} WHERE lab = ? AND student = ?", lab_id, student)

    def drawn(self, lab_id: str) -> dict[str, str]:
        """Give a stamp of the output files that were last written, by the id that names them."""
        return dict(self._db.rows("SELECT id, stamp FROM drawn WHERE lab = ?", lab_id))

    def set_drawn(self, lab_id: str, stamps: Iterable[tuple[str, str]]) -> None:
        rows = [(lab_id, student_id, stamp) for student_id, stamp in stamps]
        self._db.write_many("INSERT OR REPLACE INTO drawn VALUES (?, ?, ?)", rows)

    def forget_drawn(self, lab_id: str, ids: Iterable[str]) -> None:
        rows = [(lab_id, student_id) for student_id in ids]
        self._db.write_many("DELETE FROM drawn WHERE lab = ? AND id = ?", rows)


@dataclass(frozen=True)
class Receipt:
    """This is what a committed change did, for the page that follows its form."""

    change: int
    author: str
    moved: int = 0  # how many scores
    moves: dict[str, list[str]] = field(default_factory=dict)  # of a few: before and after, by key
    notes: list[str] = field(default_factory=list)


class History:
    """This records every committed change, and every move of a score.

    None is ever edited or deleted.
    """

    def __init__(self, database: Database) -> None:
        self._db = database

    def last_change(self) -> int:
        return int(self._db.value("SELECT coalesce(max(id), 0) FROM changes"))

    def begin_change(self, author: str, request: str | None) -> int:
        sql = "INSERT INTO changes (author, made_at, request) VALUES (?, ?, ?)"
        return self._db.insert(sql, storable(author), now(), request)

    def end_change(self, receipt: Receipt) -> None:
        facts = {"moved": receipt.moved, "moves": receipt.moves, "notes": receipt.notes}
        sql = "UPDATE changes SET receipt = ? WHERE id = ?"
        self._db.rows(sql, json.dumps(facts), receipt.change)

    def change_of(self, request: str) -> int | None:
        """Find the change that this very form has already made."""
        change: int | None = self._db.value("SELECT id FROM changes WHERE request = ?", request)
        return change

    def receipt(self, change: int) -> Receipt | None:
        rows = self._db.rows("SELECT author, receipt FROM changes WHERE id = ?", change)
        return Receipt(change, rows[0][0], **json.loads(rows[0][1])) if rows else None

    def add(self, lab_id: str, change: int, lines: Iterable[tuple[int, ScoreChange]]) -> None:
        """Record moves, each with its student's key."""
        sql = """INSERT INTO score_changes (lab, student, before, after, causes, marks, made_at,
            change) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"""
        moment = now()
        rows = [
            (lab_id, key, e.before, e.after, json.dumps(e.causes), e.marks, moment, change)
            for key, e in lines
        ]
        self._db.write_many(sql, rows)

    def latest(self, lab_id: str, most: int = -1, before: int | None = None) -> list[ScoreChange]:
        """List the newest first, from before the line numbered `before`."""
        return self._read(lab_id, "x.id < coalesce(?, x.id + 1)", before, most)

    def of_student(self, lab_id: str, student: int) -> list[ScoreChange]:
        return self._read(lab_id, "x.student = ?", student)

    def of_change(self, lab_id: str, change: int) -> list[ScoreChange]:
        return self._read(lab_id, "x.change = ?", change)[::-1]

    def announce(self, lab_id: str) -> list[ScoreChange]:
        """Give the lines that no command has printed, oldest first, as the caller now will."""
        with self._db.transaction():
            lines = self._read(lab_id, "announced = ?", 0)
            sql = "UPDATE score_changes SET announced = 1 WHERE lab = ? AND announced = 0"
            self._db.rows(sql, lab_id)
        return lines[::-1]

    def set_announced(self, lab_id: str, change: int) -> None:
        sql = (
            "UPDATE score_changes SET announced = 1 WHERE lab = ? AND announced = 0 AND change = ?"
        )
        self._db.rows(sql, lab_id, change)

    def _read(
        self, lab_id: str, condition: str, value: object, most: int = -1
    ) -> list[ScoreChange]:
        sql = f"""SELECT e.id, before, after, causes, marks, x.id, made_at, {_NAME}
            FROM score_changes x {_NAMED} WHERE x.lab = ?1 AND {condition}
            ORDER BY x.id DESC LIMIT ?3"""
        return [_score_change(row) for row in self._db.rows(sql, lab_id, value, most)]


def _cells(grade: StoredGrade) -> list[object]:
    standing, settled = grade.standing, grade.settled
    return [
        grade.student,
        grade.inputs,
        grade.changed_in,
        grade.hand_in,
        standing.to_review,
        standing.has_proposal,
        json.dumps(vars(standing)),
        json.dumps(vars(settled)) if settled else None,
    ]


def _stored(row: Any) -> StoredGrade:
    student, inputs, changed_in, hand_in, standing, settled = row
    earlier = Standing(**json.loads(settled)) if settled else None
    current = Standing(**json.loads(standing))
    return StoredGrade(student, inputs, changed_in, hand_in, current, earlier)


def _score_change(row: Any) -> ScoreChange:
    student_id, before, after, causes, marks, number, made_at, name = row
    reasons = tuple(json.loads(causes))
    return ScoreChange(student_id, before, after, reasons, marks, number, time_of(made_at), name)
