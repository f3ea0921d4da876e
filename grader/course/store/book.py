"""The gradebook as a whole."""

from __future__ import annotations

from contextlib import AbstractContextManager
from pathlib import Path

from grader.core.errors import UsageError
from grader.course.store.database import Database, exclusive
from grader.course.store.enrolments import Enrolments
from grader.course.store.grades import Grades, History
from grader.course.store.labs import Labs, Settings
from grader.course.store.marks import Marks
from grader.course.store.portal import Desks, Jobs, Links, Questions
from grader.course.store.similarity import Comparisons
from grader.course.store.students import Students
from grader.course.store.work import Blobs, HandIns, Runs

FILE_NAME = "gradebook.sqlite"
_LOCK_NAME = ".lock"


class Gradebook:
    """The store in an output folder. Threads may share one; processes open their own.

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
        self.links = Links(database)
        self.desks = Desks(database)
        self.jobs = Jobs(database)
        self.questions = Questions(database)
        self.similarity = Comparisons(database)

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
