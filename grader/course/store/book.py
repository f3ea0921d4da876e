"""This module opens the gradebook, and keeps its labs and settings. Other tables have modules."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from grader.core.errors import UsageError
from grader.course.store.database import (
    Database,
    exclusive,
    now,
    pack_notices,
    storable,
    time_of,
    unpack_notices,
)
from grader.course.store.grades import Grades, History, Marks
from grader.course.store.portal import Desks, Jobs, Links, Questions
from grader.course.store.similarity import Comparisons
from grader.course.store.students import Enrolments, Students
from grader.course.store.work import Blobs, HandIns, Runs
from grader.course.values.notices import Notice

Sheet = tuple[str, bytes]  # a table's file name and content
FILE_NAME = "gradebook.sqlite"
_LOCK_NAME = ".lock"


@dataclass(frozen=True)
class KitVersion:
    """This is a lab as the kit had it at some time."""

    rubric: str  # the digest of the stored rubric.yaml
    tests: str  # the lab's fingerprint


class Labs:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._folder = database.path.parent

    def ids(self) -> list[str]:
        return [lab_id for (lab_id,) in self._db.rows("SELECT id FROM labs ORDER BY id")]

    def add(self, lab_id: str, rubric: Path) -> None:
        """Note a lab and where its rubric is: from here too, in case both are moved together."""
        paths = [str(rubric.resolve())]
        if rubric.resolve().anchor == self._folder.resolve().anchor:
            paths.insert(0, os.path.relpath(rubric.resolve(), self._folder.resolve()))
        sql = """INSERT INTO labs (id, rubric) VALUES (?, ?)
            ON CONFLICT (id) DO UPDATE SET rubric = excluded.rubric WHERE rubric != excluded.rubric
            """
        self._db.rows(sql, lab_id, json.dumps(paths))

    def rubric(self, lab_id: str) -> Path | None:
        """Find the rubric that a lab was last graded by, if it is still there."""
        paths = json.loads(self._db.value("SELECT rubric FROM labs WHERE id = ?", lab_id) or "[]")
        candidates = ((self._folder / path).resolve() for path in paths)
        return next((path for path in candidates if path.is_file()), None)

    def version(self, lab_id: str) -> KitVersion | None:
        """Give the kit that the lab's grades rest on."""
        sql = "SELECT rubric_blob, tests FROM labs WHERE id = ? AND rubric_blob NOT NULL"
        rows = self._db.rows(sql, lab_id)
        return KitVersion(*rows[0]) if rows else None

    def set_version(self, lab_id: str, version: KitVersion) -> None:
        sql = "UPDATE labs SET rubric_blob = ?, tests = ? WHERE id = ?"
        self._db.rows(sql, version.rubric, version.tests, lab_id)

    def sheet(self, lab_id: str, source: str = "") -> Sheet | None:
        """Give the roster that last came with `source`, or else the last one of all."""
        sql = "SELECT sheet_name, sheet FROM labs WHERE id = ? AND sheet NOT NULL"
        return self.own_sheet(lab_id, source) or next(iter(self._db.rows(sql, lab_id)), None)

    def own_sheet(self, lab_id: str, source: str) -> Sheet | None:
        sql = "SELECT sheet_name, sheet FROM sources WHERE lab = ? AND path = ? AND sheet NOT NULL"
        return next(iter(self._db.rows(sql, lab_id, storable(source))), None)

    def set_sheet(self, lab_id: str, sheet: Sheet) -> None:
        sql = "UPDATE labs SET sheet_name = ?, sheet = ? WHERE id = ?"
        self._db.rows(sql, storable(sheet[0]), sheet[1], lab_id)

    def add_source(
        self, lab_id: str, path: str, platform: str, notices: Sequence[Notice], sheet: Sheet | None
    ) -> None:
        """Keep what was noticed in a source, in place of what was noticed in it before."""
        name, content = sheet or self.own_sheet(lab_id, path) or ("", None)
        values = (lab_id, storable(path), platform, pack_notices(notices), storable(name), content)
        self._db.rows("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?, ?)", *values)

    def forget_sources(self, lab_id: str) -> None:
        """Forget a lab's rosters and notices. Its students and their work stay."""
        self._db.rows("DELETE FROM sources WHERE lab = ?", lab_id)
        self._db.rows("UPDATE labs SET sheet_name = NULL, sheet = NULL WHERE id = ?", lab_id)

    def sources(self, lab_id: str) -> list[str]:
        sql = "SELECT path FROM sources WHERE lab = ? ORDER BY rowid"
        return [path for (path,) in self._db.rows(sql, lab_id)]

    def notices(self, lab_id: str) -> list[Notice]:
        rows = self._db.rows("SELECT notices FROM sources WHERE lab = ? ORDER BY rowid", lab_id)
        return list(dict.fromkeys(each for (text,) in rows for each in unpack_notices(text)))

    def released_at(self, lab_id: str) -> datetime | None:
        return time_of(self._db.value("SELECT made_at FROM releases WHERE lab = ?", lab_id))

    def release(self, lab_id: str, author: str) -> None:
        sql = "INSERT OR IGNORE INTO releases (lab, author, made_at) VALUES (?, ?, ?)"
        self._db.rows(sql, lab_id, storable(author), now())

    def withhold(self, lab_id: str) -> None:
        self._db.rows("DELETE FROM releases WHERE lab = ?", lab_id)


class Settings:
    """This stores what has been settled for the whole course, by name."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def get(self, name: str) -> str:
        return str(self._db.value("SELECT value FROM settings WHERE name = ?", name) or "")

    def set(self, name: str, value: str) -> None:
        """Store a value. An empty one removes the setting."""
        if value:
            self._db.rows("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, value)
        else:
            self._db.rows("DELETE FROM settings WHERE name = ?", name)


class Gradebook:
    """This is the store in an output folder. Threads may share one; processes open their own.

    Whatever a grade is worked out from is written only by a change: see `changes.plans`.
    """

    def __init__(self, out_dir: Path, *, create: bool = False) -> None:
        self.out_dir = out_dir
        self.path = out_dir / FILE_NAME
        if out_dir.exists() and not out_dir.is_dir():
            raise UsageError(f"{out_dir} is a file, not a folder. Name a folder with --out.")
        if create:
            out_dir.mkdir(parents=True, exist_ok=True)
        elif not self.exists(out_dir):
            raise UsageError(
                f"There is no {self.path}. Run `grader grade SOURCE` first, or name the folder "
                "that it wrote with --out."
            )
        self._db = database = Database(self.path)
        self.students = Students(database)
        self.labs = Labs(database)
        self.settings = Settings(database)
        self.blobs = Blobs(database)
        self.hand_ins = HandIns(database)
        self.runs = Runs(database)
        self.marks = Marks(database)
        self.enrolments = Enrolments(database, self.hand_ins, self.marks)
        self.grades = Grades(database)
        self.history = History(database)

    # Plain grading has no use for the next five.

    @cached_property
    def links(self) -> Links:
        return Links(self._db)

    @cached_property
    def desks(self) -> Desks:
        return Desks(self._db)

    @cached_property
    def jobs(self) -> Jobs:
        return Jobs(self._db)

    @cached_property
    def questions(self) -> Questions:
        return Questions(self._db)

    @cached_property
    def similarity(self) -> Comparisons:
        return Comparisons(self._db)

    @staticmethod
    def exists(out_dir: Path) -> bool:
        return (out_dir / FILE_NAME).exists()

    def __enter__(self) -> Gradebook:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def verify(self) -> None:
        self._db.verify()

    def transaction(self, *, write: bool = True) -> AbstractContextManager[None]:
        """Make several changes as one. Keep it short: others wait meanwhile."""
        return self._db.transaction(write=write)

    def trial(self) -> AbstractContextManager[None]:
        """Undo whatever the block changes."""
        return self._db.trial()

    def lab_dir(self, lab_id: str) -> Path:
        return self.out_dir / lab_id

    def drawing(self, lab_id: str) -> AbstractContextManager[None]:
        """Take the sole right to write a lab's output files. It does not hold up the gradebook."""
        self.lab_dir(lab_id).mkdir(exist_ok=True)
        return exclusive(self.lab_dir(lab_id) / _LOCK_NAME)
