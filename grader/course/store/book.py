"""The gradebook as a whole, and what it knows of each lab."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from grader.core.errors import UsageError
from grader.course.store.database import Database, exclusive
from grader.course.store.history import History
from grader.course.store.marks import Marks
from grader.course.store.portal import PortalRecords
from grader.course.store.published import Publications
from grader.course.store.questions import Questions
from grader.course.store.records import storable
from grader.course.store.runs import Runs
from grader.course.store.similarity import SimilarityRecords
from grader.course.store.staff import StaffRecords
from grader.course.store.students import Students

FILE_NAME = "gradebook.sqlite"
_LOCK_NAME = ".lock"
Sheet = tuple[str, bytes]  # a roster's file name and content


class Gradebook:
    """The store in an output folder. Threads may share one; processes open their own."""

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
        self._db = Database(self.path)
        self.marks = Marks(self._db)
        self.students = Students(self._db, self.marks)
        self.runs = Runs(self._db)
        self.published = Publications(self._db)
        self.history = History(self._db)
        self.portal = PortalRecords(self._db)
        self.staff = StaffRecords(self._db)
        self.questions = Questions(self._db)
        self.similarity = SimilarityRecords(self._db)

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

    def lab_dir(self, lab_id: str) -> Path:
        return self.out_dir / lab_id

    def publishing(self, lab_id: str) -> AbstractContextManager[None]:
        """The sole right to write a lab's output files. It does not hold up the gradebook."""
        self.lab_dir(lab_id).mkdir(exist_ok=True)
        return exclusive(self.lab_dir(lab_id) / _LOCK_NAME)

    def labs(self) -> list[str]:
        return [lab_id for (lab_id,) in self._db.rows("SELECT id FROM labs ORDER BY id")]

    def add_lab(self, lab_id: str, rubric: Path) -> None:
        """Note a lab and where its rubric is: from here too, in case both are moved together."""
        paths = [str(rubric.resolve())]
        if rubric.resolve().anchor == self.out_dir.resolve().anchor:
            paths.insert(0, os.path.relpath(rubric.resolve(), self.out_dir.resolve()))
        self._db.rows(
            """INSERT INTO labs (id, rubric) VALUES (?, ?)
            ON CONFLICT (id) DO UPDATE SET rubric = excluded.rubric WHERE rubric != excluded.rubric
            """,
            *(lab_id, json.dumps(paths)),
        )

    def rubric(self, lab_id: str) -> Path | None:
        """The rubric that a lab was last graded by, if it is still there."""
        paths = json.loads(self._db.value("SELECT rubric FROM labs WHERE id = ?", lab_id) or "[]")
        candidates = ((self.out_dir / path).resolve() for path in paths)
        return next((path for path in candidates if path.is_file()), None)

    def sheet(self, lab_id: str, source: str = "") -> Sheet | None:
        """The roster that was last given with `source`, or else the last one of all."""
        rows = self._db.rows(
            "SELECT sheet_name, sheet FROM sources WHERE lab = ? AND path = ? AND sheet NOT NULL",
            *(lab_id, storable(source)),
        ) or self._db.rows(
            "SELECT sheet_name, sheet FROM labs WHERE id = ? AND sheet NOT NULL", lab_id
        )
        return (rows[0][0], rows[0][1]) if rows else None

    def add_source(
        self, lab_id: str, path: str, platform: str, notices: Sequence[str], sheet: Sheet | None
    ) -> None:
        """Keep what was noticed in a source, in place of what was noticed in it before."""
        where = (lab_id, storable(path))
        with self.transaction():
            sql = "SELECT sheet_name, sheet FROM sources WHERE lab = ? AND path = ?"
            own = (self._db.rows(sql, *where) or [(None, None)])[0]
            if sheet:
                own = (storable(sheet[0]), sheet[1])
                sql = "UPDATE labs SET sheet_name = ?, sheet = ? WHERE id = ?"
                self._db.rows(sql, *own, lab_id)
            self._db.rows(
                "INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?, ?)",
                *(*where, platform, json.dumps(list(notices)), *own),
            )

    def forget_sources(self, lab_id: str) -> None:
        """Forget a lab's rosters and notices. Its students and their work stay."""
        with self.transaction():
            self._db.rows("DELETE FROM sources WHERE lab = ?", lab_id)
            self._db.rows("UPDATE labs SET sheet_name = NULL, sheet = NULL WHERE id = ?", lab_id)

    def platforms(self, lab_id: str) -> dict[str, str]:
        """The platform of each source by its path, the latest last."""
        sql = "SELECT path, platform FROM sources WHERE lab = ? ORDER BY rowid"
        return dict(self._db.rows(sql, lab_id))

    def notices(self, lab_id: str) -> list[str]:
        rows = self._db.rows("SELECT notices FROM sources WHERE lab = ? ORDER BY rowid", lab_id)
        return list(dict.fromkeys(notice for (listed,) in rows for notice in json.loads(listed)))
