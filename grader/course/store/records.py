"""What the gradebook takes and gives, and how an outcome is kept in it."""

from __future__ import annotations

import dataclasses
import functools
import json
import zlib
from dataclasses import dataclass
from datetime import datetime, timezone

from pydantic import TypeAdapter

from grader.core.model import Mark, Outcome, Submission


@dataclass(frozen=True)
class Attempt:
    id: int
    submission: Submission  # without its files, which `Gradebook.files(work)` gives
    work: str  # the digest of its files; empty if it has none
    origin: str  # the source that it came from
    run: int | None  # None until it is graded
    preview_run: int | None = None  # of a regrade that staff have yet to apply


@dataclass(frozen=True)
class StudentRecord:
    """One student: the attempt that counts, and the marks in force."""

    submission: Submission  # without its files
    attempt: Attempt | None
    marks: tuple[Mark, ...]

    @property
    def work(self) -> str:
        return self.attempt.work if self.attempt else ""

    @property
    def run(self) -> int | None:
        return self.attempt.run if self.attempt else None


@dataclass(frozen=True)
class NewRun:
    key: str
    work: str
    tests: str
    outcome: Outcome

    @property
    def reusable(self) -> bool:
        """A fault of ours, or one that load may have caused, deserves another try."""
        faulty = any(result.verdict == "error" for result in self.outcome.checks)
        return not (faulty or self.outcome.error or self.outcome.doubtful)


@dataclass(frozen=True)
class Run:
    """A stored run. It stays packed until it is needed, which may be in another process."""

    id: int
    tests: str  # the lab's fingerprint at the time
    made_at: datetime
    packed: bytes

    def outcome(self) -> Outcome:
        try:
            return _outcomes().validate_json(zlib.decompress(self.packed))
        except (zlib.error, ValueError):
            return Outcome(error="The stored run is damaged. Run `grader grade --rerun`.")


@dataclass(frozen=True)
class Filed:
    """A mark, with what the gradebook knows of it."""

    student: str
    mark: Mark
    origin: str = ""  # the file that it was imported from
    undone: bool = False
    undone_by: str = ""
    work: str = ""  # what the student had handed in at the time
    group: str = ""  # the failure group that it was given to
    first_of_group: int = 0  # the same for all that a group or a team was given with it


@dataclass(frozen=True)
class Published:
    student: str
    stamp: str
    snapshot: str
    row: bytes


@functools.cache
def _outcomes() -> TypeAdapter[Outcome]:
    return TypeAdapter(Outcome)


def pack(outcome: Outcome) -> bytes:
    try:
        text = _outcomes().dump_json(outcome)
    except ValueError:  # a student's string may hold half of a surrogate pair
        plain = json.dumps(dataclasses.asdict(outcome), default=str, ensure_ascii=False)
        text = plain.encode("utf-8", "replace")
    return zlib.compress(text, 1)


def storable(text: str) -> str:
    """Text without the lone surrogates that stand for a file name's undecodable bytes."""
    return text.encode("utf-8", "backslashreplace").decode("utf-8")


def now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


def time_text(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None


def time_of(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
