"""This module stores what only the portal keeps: links, desks, long jobs and questions."""

from __future__ import annotations

import hashlib
import hmac
import secrets
import stat
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from grader.core.errors import UsageError
from grader.course.store.database import Database, now, pack_notices, storable, unpack_notices
from grader.course.values.notices import Notice

Role = Literal["student", "staff"]
JobKind = Literal["upload", "regrade", "kit", "roster"]
JobState = Literal["working", "waiting", "done", "refused", "discarded"]
_SECRET_BYTES = 20
_PEOPLE = "SELECT role, id, name, secret, student FROM links WHERE role = ? AND active"


@dataclass(frozen=True)
class Person:
    role: Role
    id: str  # a student's id on the roster, or the name that a member of staff marks under
    name: str
    secret: str = field(repr=False)
    student: int | None = None


class Links:
    def __init__(self, database: Database) -> None:
        self._db = database

    def harden(self) -> None:
        """Close the file to others, since it is to hold links, and outlast a power cut."""
        path = self._db.path
        try:
            if stat.S_IMODE(path.stat().st_mode) & 0o077:
                path.chmod(0o600)  # SQLite gives its journal the same mode
        except OSError as error:
            raise UsageError(
                f"{path} would hold private links, but can't be closed to other users "
                f"({error.strerror}). Serve as its owner, or choose another folder with --out."
            ) from None
        self._db.rows("PRAGMA synchronous = EXTRA")

    def admit(self, role: Role, person_id: str, name: str, student: int | None = None) -> None:
        """Give someone a link, or give them back the one that they had."""
        person_id, secret = storable(person_id), _new_secret()
        # An id that has gone to another student must not open that student's work to the first.
        sql = "DELETE FROM links WHERE role = ? AND id = ? AND student IS NOT ?"
        self._db.rows(sql, role, person_id, student)
        sql = """INSERT INTO links (role, id, name, secret, digest, student)
            VALUES (?, ?, ?, ?, ?, ?)
            ON CONFLICT (role, id) DO UPDATE SET name = excluded.name, active = 1"""
        self._db.rows(sql, role, person_id, storable(name), secret, _digest(secret), student)

    def suspend(self, person: Person) -> None:
        sql = "UPDATE links SET active = 0 WHERE role = ? AND id = ?"
        self._db.rows(sql, person.role, person.id)

    def replace(self, person: Person) -> None:
        secret = _new_secret()
        sql = "UPDATE links SET secret = ?, digest = ? WHERE role = ? AND id = ?"
        self._db.rows(sql, secret, _digest(secret), person.role, person.id)

    def people(self, role: Role) -> list[Person]:
        return [Person(*row) for row in self._db.rows(f"{_PEOPLE} ORDER BY rowid", role)]

    def suspended(self) -> set[int]:
        """Give the students who once had a link."""
        rows = self._db.rows("SELECT student FROM links WHERE student NOT NULL AND NOT active")
        return {student for (student,) in rows}

    def of_student(self, student: int) -> Person | None:
        rows = self._db.rows(f"{_PEOPLE} AND student = ?", "student", student)
        return Person(*rows[-1]) if rows else None

    def holder(self, role: Role, secret: str) -> Person | None:
        """Find someone by a digest, so that the time it takes tells nothing of any secret."""
        for row in self._db.rows(f"{_PEOPLE} AND digest = ?", role, _digest(secret)):
            if hmac.compare_digest(row[3], secret):
                return Person(*row)
        return None

    def address(self) -> str:
        """Give what the links began with when the portal was last started."""
        return str(self._db.value("SELECT address FROM portal") or "")

    def set_address(self, address: str) -> None:
        self._db.rows("INSERT OR REPLACE INTO portal (id, address) VALUES (1, ?)", address)


class Desks:
    """This stores what staff have open or half written, and whether they see names."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def claims(self, lab_id: str, margin: float = 0) -> dict[int, str]:
        """Tell who has each student's work open, for at least `margin` more seconds."""
        sql = "SELECT student, staff FROM claims WHERE lab = ? AND until > ?"
        return dict(self._db.rows(sql, lab_id, time.time() + margin))

    def claim(self, lab_id: str, staff: str, student: int, seconds: float) -> None:
        """Note a claim, in place of their earlier one in this lab."""
        sql = "INSERT OR REPLACE INTO claims (lab, staff, student, until) VALUES (?, ?, ?, ?)"
        self._db.rows(sql, lab_id, staff, student, time.time() + seconds)

    def drop_claim(self, lab_id: str, staff: str) -> None:
        self._db.rows("DELETE FROM claims WHERE lab = ? AND staff = ?", lab_id, staff)

    def drafts(self, lab_id: str) -> list[tuple[str, str, int | None]]:
        """List who has unsaved text, on which page, and on which student's work if any."""
        sql = "SELECT staff, page, student FROM drafts WHERE lab = ? ORDER BY staff, page"
        return self._db.rows(sql, lab_id)

    def add_draft(self, lab_id: str, staff: str, page: str, student: int | None) -> None:
        sql = "INSERT OR REPLACE INTO drafts VALUES (?, ?, ?, ?)"
        self._db.rows(sql, lab_id, staff, page, student)

    def drop_draft(self, lab_id: str, staff: str, page: str) -> None:
        sql = "DELETE FROM drafts WHERE lab = ? AND staff = ? AND page = ?"
        self._db.rows(sql, lab_id, staff, page)

    def aliases(self, lab_id: str) -> tuple[str, bool]:
        """Give what aliases are made with, and whether they are in use."""
        rows = self._db.rows("SELECT salt, hidden FROM hidden_names WHERE lab = ?", lab_id)
        return (rows[0][0], bool(rows[0][1])) if rows else ("", False)

    def hide_names(self, lab_id: str, hidden: bool) -> None:
        sql = """INSERT INTO hidden_names (lab, salt, hidden) VALUES (?, ?, ?)
            ON CONFLICT (lab) DO UPDATE SET hidden = excluded.hidden"""
        self._db.rows(sql, lab_id, secrets.token_hex(16), hidden)


@dataclass(frozen=True)
class Job:
    """This is a change that takes time to prepare, and may then wait for staff to confirm it."""

    lab_id: str
    kind: JobKind
    author: str
    download: str = ""  # file names
    roster: str = ""
    whole_class: bool = False
    hand_in: int | None = None  # the one to run again; otherwise a regrade is of the class
    state: JobState = "working"
    notices: Sequence[Notice] = ()
    done_in: int | None = None  # the change that it made
    id: int = 0

    @property
    def title(self) -> str:
        if self.kind == "upload":
            return f"The upload of {self.download}"
        if self.kind == "roster":
            return f"The class list {self.roster}"
        return "An edit of the kit" if self.kind == "kit" else "A regrade"


class Jobs:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, job: Job) -> int:
        sql = """INSERT INTO jobs (lab, kind, author, download, roster, whole_class, hand_in, state)
            VALUES (?, ?, ?, ?, ?, ?, ?, 'working')"""
        files = (job.download, storable(job.roster))
        return self._db.insert(
            sql, job.lab_id, job.kind, job.author, *files, job.whole_class, job.hand_in
        )

    def get(self, lab_id: str, number: int) -> Job | None:
        return next(iter(self._read("lab = ? AND id = ?", lab_id, number)), None)

    def unfinished(self, lab_id: str) -> list[Job]:
        return self._read("lab = ? AND state IN ('working', 'waiting')", lab_id)

    def uploads(self, lab_id: str) -> list[Job]:
        return self._read("lab = ? AND kind = 'upload'", lab_id)

    def hold(self, number: int, change: bytes) -> None:
        """Keep a job's change until staff confirm it."""
        sql = "UPDATE jobs SET state = 'waiting', change = ? WHERE id = ? AND state = 'working'"
        self._db.rows(sql, change, number)

    def held_change(self, number: int) -> bytes | None:
        change: bytes | None = self._db.value("SELECT change FROM jobs WHERE id = ?", number)
        return change

    def end(
        self,
        number: int,
        state: JobState,
        notices: Sequence[Notice] = (),
        done_in: int | None = None,
    ) -> None:
        sql = """UPDATE jobs SET state = ?, notices = ?, done_in = ?, change = NULL
            WHERE id = ? AND state IN ('working', 'waiting')"""
        self._db.rows(sql, state, pack_notices(notices), done_in, number)

    def _read(self, condition: str, *values: object) -> list[Job]:
        """List the newest first."""
        sql = f"""SELECT lab, kind, author, download, roster, whole_class, hand_in, state, notices,
            done_in, id FROM jobs WHERE {condition} ORDER BY id DESC"""
        return [_job(row) for row in self._db.rows(sql, *values)]


@dataclass(frozen=True)
class Question:
    id: int
    student: int
    student_id: str  # in the lab
    about: str  # a check's id or a mark's number; for staff only
    subject: str  # the same, as the student may see it
    text: str
    answer: str
    answered_by: str


class Questions:
    """This stores what students ask about their released grades, and what staff answer."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, lab_id: str, student: int, about: str, subject: str, text: str) -> None:
        sql = """INSERT INTO questions (lab, student, about, subject, text, asked_at)
            VALUES (?, ?, ?, ?, ?, ?)"""
        texts = map(storable, (about, subject, text))
        self._db.rows(sql, lab_id, student, *texts, now())

    def answer(self, number: int, answer: str, author: str) -> None:
        sql = "UPDATE questions SET answer = ?, answered_by = ? WHERE id = ?"
        self._db.rows(sql, storable(answer), storable(author), number)

    def of(self, lab_id: str, student: int | None = None) -> list[Question]:
        """List one student's, or those of all who are in the class. The oldest is first."""
        sql = """SELECT q.id, q.student, e.id, about, subject, text, answer, answered_by
            FROM questions q JOIN enrolments e ON e.lab = q.lab AND e.student = q.student
            WHERE q.lab = ? AND e.active AND q.student = coalesce(?, q.student) ORDER BY q.id"""
        return [Question(*row) for row in self._db.rows(sql, lab_id, student)]


def _job(row: Any) -> Job:
    lab_id, kind, author, download, roster, whole_class, hand_in, state, notices = row[:9]
    return Job(
        lab_id=lab_id,
        kind=kind,
        author=author,
        download=download,
        roster=roster,
        whole_class=bool(whole_class),
        hand_in=hand_in,
        state=state,
        notices=unpack_notices(notices),
        done_in=row[9],
        id=row[10],
    )


def _new_secret() -> str:
    # Hex, since mail programs cut a link that ends in `-` or `_`.
    return secrets.token_hex(_SECRET_BYTES)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode("utf-8", "replace")).hexdigest()
