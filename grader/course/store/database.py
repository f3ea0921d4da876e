"""This module opens the gradebook's file, runs transactions in it, and words SQLite's errors."""

from __future__ import annotations

import contextlib
import json
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from grader.core.errors import GraderError, UsageError
from grader.course.store.schema import APPLICATION_ID, MIGRATIONS
from grader.course.values.notices import Notice, Remedy, Trouble

BUSY_SECONDS = 120
LOCK_SECONDS = 900  # to wait while another process writes a class's reports
_LOCK_POLL_SECONDS = 0.2  # Ctrl-C is not noticed while SQLite waits


class Database:
    """This is one connection, which threads take in turn.

    It keeps SQLite's rollback journal: WAL needs shared memory, which network disks lack. A
    reader then holds up writers, so no cursor stays open and every transaction is short.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        try:
            self._connection = sqlite3.connect(
                path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise explain(path, error) from error
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def rows(self, sql: str, *values: object) -> list[Any]:
        with self._lock:
            try:
                return self._connection.execute(sql, values).fetchall()
            except sqlite3.Error as error:
                raise explain(self.path, error) from error

    def write_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            try:
                self._connection.executemany(sql, rows)
            except sqlite3.Error as error:
                raise explain(self.path, error) from error

    def value(self, sql: str, *values: object) -> Any:
        """Give the first column of the first row, or None."""
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def insert(self, sql: str, *values: object) -> int:
        """Add one row, and give its id."""
        with self._lock:
            self.rows(sql, *values)
            return int(self.value("SELECT last_insert_rowid()"))

    @contextlib.contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """Make the block all or nothing, and on the disk when it ends.

        An inner one joins the outer.
        """
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            try:
                self.rows("BEGIN IMMEDIATE" if write else "BEGIN")
                yield
                self.rows("COMMIT")
            except BaseException:
                with contextlib.suppress(sqlite3.Error):  # the next open rolls back, if this can't
                    self._connection.rollback()
                raise

    @contextlib.contextmanager
    def trial(self) -> Iterator[None]:
        """Undo whatever the block changes."""
        with self.transaction():
            self.rows("SAVEPOINT trial")
            yield
            self.rows("ROLLBACK TO trial")
            self.rows("RELEASE trial")

    def verify(self) -> None:
        """Read every page, so that nothing is written into a damaged file."""
        verdict = self.value("PRAGMA quick_check(1)")
        if verdict != "ok":
            raise damaged(self.path, str(verdict).splitlines()[-1])

    def _migrate(self) -> None:
        with self.transaction(write=False):
            if self._version() == len(MIGRATIONS):
                return
        with self.transaction():
            version = self._version()  # another TA may have been quicker
            for migration in MIGRATIONS[version:]:
                for step in migration:
                    if isinstance(step, str):
                        self.rows(step)
                    elif version > 0:
                        self._run_step(step)
            self.rows(f"PRAGMA application_id = {APPLICATION_ID}")
            self.rows(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _run_step(self, step: Callable[[sqlite3.Connection], None]) -> None:
        try:
            step(self._connection)
        except sqlite3.Error as error:
            raise explain(self.path, error) from error

    def _version(self) -> int:
        version: int = self.value("PRAGMA user_version")
        owner = self.value("PRAGMA application_id")
        is_blank = not (version or owner or self.value("SELECT count(*) FROM sqlite_master"))
        # SQLite takes a file of one byte for an empty database.
        if (owner != APPLICATION_ID and not is_blank) or self.path.stat().st_size == 1:
            raise UsageError(
                f"{self.path} is not a gradebook but some other program's file. It was left as "
                "it is. Move it away, or choose another folder with --out."
            )
        if version > len(MIGRATIONS):
            raise UsageError(
                f"{self.path} has format {version}, from a newer grader; this one reads up to "
                f"{len(MIGRATIONS)}. It was left as it is. Upgrade grader."
            )
        return version


@contextlib.contextmanager
def exclusive(path: Path, *, refusal: str = "") -> Iterator[None]:
    """Take a lock that ends with its process, and works wherever the gradebook's own does.

    If another holds it, wait; or with a `refusal`, raise that at once.
    """
    try:
        connection = sqlite3.connect(path, timeout=_LOCK_POLL_SECONDS, isolation_level=None)
    except sqlite3.Error as error:
        raise explain(path, error) from error
    give_up = time.monotonic() + LOCK_SECONDS
    with contextlib.closing(connection):
        while True:
            try:
                connection.execute("PRAGMA journal_mode = OFF")
                connection.execute("BEGIN EXCLUSIVE")
                break
            except sqlite3.Error as error:
                is_held = "locked" in str(error)
                if is_held and refusal:
                    raise UsageError(refusal) from None
                if not is_held or time.monotonic() > give_up:
                    raise explain(path, error) from error
        yield


def damaged(path: Path, cause: str) -> UsageError:
    return UsageError(
        f"{path} is damaged, or is not a gradebook ({cause}). It was left as it is. Restore it "
        "from a backup, or move it away to start a new one without its marks."
    )


def explain(path: Path, error: sqlite3.Error) -> GraderError:
    # By its words, since Python 3.10 does not give SQLite's error codes.
    cause = str(error)
    if any(words in cause for words in ("malformed", "not a database", "no such", "decode")):
        return damaged(path, cause)
    if "locked" in cause:
        remedy = "Another program has held it for minutes. Close that"
    elif "readonly" in cause or "unable to open" in cause:
        remedy = "Check that you may write to it and to its folder"
    elif "full" in cause or "I/O" in cause:
        remedy = "The disk is full or over its quota, or has failed. Make room"
    else:
        remedy = "Put that right"
    return Trouble(Notice(f"{path}: {cause}. Finished work is kept. {remedy}.", Remedy.RETRY))


def storable(text: str) -> str:
    """Escape the lone surrogates that stand for a file name's undecodable bytes."""
    return text.encode("utf-8", "backslashreplace").decode("utf-8")


def listed(keys: Iterable[int | None]) -> str:
    """Make one parameter of many keys, for `IN (SELECT value FROM json_each(?))`."""
    return json.dumps(list(keys))


def now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


def time_text(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None


def time_of(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def pack_notices(notices: Sequence[Notice]) -> str:
    return json.dumps(
        [[each.cause, each.remedy and each.remedy.value, each.lab, each.detail] for each in notices]
    )


def unpack_notices(text: str) -> list[Notice]:
    return [
        Notice(cause, Remedy(remedy) if remedy else None, lab_id, detail)
        for cause, remedy, lab_id, detail in json.loads(text)
    ]
