"""This module stores what was handed in, and what grading found in it.

Files and runs never change and move no grade by themselves, so they may be stored at any time.
"""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from grader.core.disk import digest
from grader.core.model import Files, Outcome, Submission
from grader.course.store.database import (
    Database,
    damaged,
    listed,
    now,
    storable,
    time_of,
    time_text,
)

PORTAL = "portal"  # the origin of the work that is handed in there
DAMAGED_RUN = "The stored run is damaged, so the work must be regraded."
_SELECT = """SELECT id, student, team, work, notes, problem, submitted_at, late_flag, unclear_time,
    origin, platform, address, is_draft, run FROM hand_ins"""


class Owner(NamedTuple):
    """This says whose a hand-in or a mark is: a student's or a team's, by key."""

    student: int | None = None
    team: int | None = None


@dataclass(frozen=True)
class HandIn:
    id: int
    owner: Owner
    work: str  # the digest of its files; empty if it has none
    submission: Submission  # its notes, problem and time; without files or a name
    origin: str  # the source that it came from
    platform: str = ""
    address: str = ""  # where that platform takes feedback on it
    is_draft: bool = False  # the platform says that it was never submitted
    run: int | None = None  # None until it is graded


@dataclass(frozen=True)
class NewRun:
    key: str
    work: str
    tests: str
    outcome: Outcome

    @property
    def reusable(self) -> bool:
        """Tell whether it may stand for another run.

        A fault of ours, or one that load may have caused, deserves another try.
        """
        faulty = any(result.verdict == "error" for result in self.outcome.checks)
        return not (faulty or self.outcome.error or self.outcome.doubtful)


@dataclass(frozen=True)
class Run:
    """This is a stored run. It stays packed until it is needed, which may be in another process."""

    id: int
    tests: str  # the lab's fingerprint at the time
    packed: bytes
    unmended: Run | None = None  # if this is the run of a mend, that of the student's own files

    def outcome(self) -> Outcome:
        return _unpack(self.packed)


class Blobs:
    """This stores files once each, under their digests."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, content: bytes) -> str:
        name = hashlib.sha256(content).hexdigest()
        if not self._db.value("SELECT 1 FROM blobs WHERE digest = ?", name):
            self._db.rows("INSERT OR IGNORE INTO blobs VALUES (?, ?)", name, content)
        return name

    def get(self, name: str) -> bytes | None:
        content: bytes | None = self._db.value("SELECT content FROM blobs WHERE digest = ?", name)
        return content

    def add_work(self, files: Files) -> str:
        """Store one student's files, and give the digest of them all."""
        if not files:
            return ""
        work = digest(files)
        if not self._db.value("SELECT 1 FROM works WHERE digest = ?", work):
            with self._db.transaction():
                listing = json.dumps({name: self.add(data) for name, data in files.items()})
                self._db.rows("INSERT OR IGNORE INTO works VALUES (?, ?)", work, listing)
        return work

    def files(self, work: str) -> dict[str, bytes]:
        if not work:
            return {}
        with self._db.transaction(write=False):
            listing = self._db.value("SELECT files FROM works WHERE digest = ?", work)
            files = {
                name: self.get(blob) or b"" for name, blob in json.loads(listing or "{}").items()
            }
        if digest(files) != work:
            raise damaged(self._db.path, "a student's files differ from what was stored")
        return files


class HandIns:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, lab_id: str, hand_in: HandIn) -> HandIn:
        """Store a hand-in, and give it back with its number."""
        sql = """INSERT INTO hand_ins (student, team, work, notes, problem, submitted_at, late_flag,
            unclear_time, origin, platform, address, is_draft, run, lab, stored_at)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
        number = self._db.insert(sql, *_cells(hand_in), lab_id, now())
        return dataclasses.replace(hand_in, id=number)

    def update(self, hand_in: HandIn) -> None:
        sql = """UPDATE hand_ins SET (student, team, work, notes, problem, submitted_at, late_flag,
            unclear_time, origin, platform, address, is_draft, run)
            = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?"""
        self._db.rows(sql, *_cells(hand_in), hand_in.id)

    def numbered(self, numbers: Iterable[int | None]) -> dict[int, HandIn]:
        sql = f"{_SELECT} WHERE id IN (SELECT value FROM json_each(?))"
        return {row[0]: _hand_in(row) for row in self._db.rows(sql, listed(numbers))}

    def of_lab(self, lab_id: str) -> list[HandIn]:
        return self._read("lab = ?", lab_id)

    def of_student(self, lab_id: str, student: int) -> list[HandIn]:
        """List a student's own hand-ins and their teams', in the order that they were stored."""
        condition = """id IN (
            SELECT id FROM hand_ins WHERE student = ?2 AND lab = ?1
            UNION SELECT h.id FROM enrolments e JOIN hand_ins h ON h.team = e.team
                WHERE e.lab = ?1 AND e.student = ?2
            UNION SELECT h.id FROM former_members f JOIN hand_ins h ON h.team = f.team
                WHERE f.student = ?2 AND +h.lab = ?1 AND h.id <= f.last_hand_in)"""
        return self._read(condition, lab_id, student)

    def with_work(self, lab_id: str, work: str) -> list[HandIn]:
        return self._read("lab = ? AND work = ?", lab_id, work)

    def ungraded(self, lab_id: str) -> list[HandIn]:
        return self._read("lab = ? AND run IS NULL AND work != ''", lab_id)

    def _read(self, condition: str, *values: object) -> list[HandIn]:
        rows = self._db.rows(f"{_SELECT} WHERE {condition} ORDER BY id", *values)
        return [_hand_in(row) for row in rows]


class Runs:
    """This stores what grading found.

    Earlier runs stay, and any work with the same key may share one.
    """

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, lab_id: str, run: NewRun) -> int:
        sql = """INSERT INTO runs (lab, key, work, tests, reusable, risky, made_at, outcome)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?)"""
        facts = (lab_id, run.key, run.work, run.tests, run.reusable, bool(run.outcome.risks))
        return self._db.insert(sql, *facts, now(), _pack(run.outcome))

    def reusable(self, lab_id: str, key: str, *, risky_too: bool = False) -> int | None:
        """Find the best run that can stand in for running this work again."""
        sql = """SELECT id, outcome FROM runs WHERE key = ? AND lab = ? AND reusable = 1
            AND risky <= ? ORDER BY risky, id DESC LIMIT 1"""
        for number, packed in self._db.rows(sql, key, lab_id, risky_too):
            try:
                zlib.decompress(packed)
            except zlib.error:
                return None
            return int(number)
        return None

    def any_risky(self, lab_id: str) -> bool:
        sql = "SELECT 1 FROM runs WHERE lab = ? AND risky LIMIT 1"
        return bool(self._db.value(sql, lab_id))

    def any_sound(self, lab_id: str, tests: str) -> bool:
        """Tell whether these very tests have graded some work without a fault."""
        sql = "SELECT 1 FROM runs WHERE lab = ? AND tests = ? AND reusable LIMIT 1"
        return bool(self._db.value(sql, lab_id, tests))

    def get(self, run_id: int) -> Run:
        rows = self._db.rows("SELECT tests, outcome FROM runs WHERE id = ?", run_id)
        if not rows:
            raise damaged(self._db.path, f"run {run_id} is not in it")
        return Run(run_id, *rows[0])


def _cells(hand_in: HandIn) -> list[object]:
    told = hand_in.submission
    return [
        *hand_in.owner,
        hand_in.work,
        json.dumps(told.notes),
        storable(told.problem),
        time_text(told.submitted_at),
        told.late_flag,
        storable(told.unclear_time),
        storable(hand_in.origin),
        hand_in.platform,
        storable(hand_in.address),
        hand_in.is_draft,
        hand_in.run,
    ]


def _hand_in(row: Any) -> HandIn:
    number, student, team, work, notes, problem, submitted_at, late_flag, unclear_time = row[:9]
    origin, platform, address, is_draft, run = row[9:]
    told = Submission(
        "",
        notes=tuple(json.loads(notes)),
        problem=problem,
        submitted_at=time_of(submitted_at),
        late_flag=bool(late_flag),
        unclear_time=unclear_time,
    )
    owner = Owner(student, team)
    return HandIn(number, owner, work, told, origin, platform, address, bool(is_draft), run)


@functools.cache
def _outcomes() -> TypeAdapter[Outcome]:
    return TypeAdapter(Outcome)


def _pack(outcome: Outcome) -> bytes:
    try:
        text = _outcomes().dump_json(outcome)
    except ValueError:  # a student's string may hold half of a surrogate pair
        plain = json.dumps(dataclasses.asdict(outcome), default=str, ensure_ascii=False)
        text = plain.encode("utf-8", "replace")
    return zlib.compress(text, 1)


def _unpack(packed: bytes) -> Outcome:
    try:
        return _outcomes().validate_json(zlib.decompress(packed))
    except (zlib.error, ValueError):
        return Outcome(error=DAMAGED_RUN)
