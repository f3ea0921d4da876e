"""Grading uploads as they come.

The gradebook is the real queue: an attempt waits for as long as it has no run, and gets one in a
single transaction. So after a crash, whatever was stored is graded, and nothing twice.
"""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from grader.core.errors import KitError
from grader.core.model import Outcome
from grader.course.fair_queue import FairQueue, Job
from grader.course.store import Attempt, Gradebook, NewRun
from grader.engine.pipeline import run_key

if TYPE_CHECKING:
    from grader.course.served_labs import ServedLabs
    from grader.engine.pool import Graders

_RETRY_SECONDS = 10
log = logging.getLogger("grader.portal")


class GradingQueue:
    def __init__(
        self, book: Gradebook, labs: ServedLabs, graders: Graders, graded: Callable[[str], None]
    ) -> None:
        """`graded` is told a lab's id whenever a run of it has been stored."""
        self._book, self._labs, self._graders, self._graded = book, labs, graders, graded
        self._turns = FairQueue()
        self._changed = threading.Condition()
        self._stopped = threading.Event()
        self._threads = [
            threading.Thread(target=self._work, daemon=True) for _ in range(graders.width)
        ]

    def start(self) -> None:
        for lab in self._labs:
            for attempt in self._book.students.ungraded(lab.id):
                self.add(lab.id, attempt)
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Store nothing more: a run that the shutdown cuts short says nothing of the work."""
        self._stopped.set()
        with self._changed:
            self._changed.notify_all()

    def add(self, lab_id: str, attempt: Attempt) -> None:
        with self._changed:
            self._turns.add_upload(_job(lab_id, attempt))
            self._changed.notify_all()

    def regrade(self, lab_id: str, attempts: Iterable[Attempt], *, rerun: bool) -> None:
        jobs = [replace(_job(lab_id, each), rerun=rerun) for each in attempts if each.work]
        with self._changed:
            for job in jobs:
                self._turns.add_regrade(job)
            self._changed.notify_all()

    def place(self, attempt: Attempt) -> int | None:
        with self._changed:
            return self._turns.place(attempt.id)

    def pending(self, lab_id: str) -> set[int]:
        with self._changed:
            return self._turns.pending(lab_id)

    def _work(self) -> None:
        while job := self._next():
            try:
                settled = self._grade(job)
            except Exception as error:  # such as a full disk; the attempt keeps waiting
                if self._stopped.is_set():
                    return
                log.error("Work of %s could not be graded just now: %s", job.student, error)
                self._stopped.wait(_RETRY_SECONDS)
                self._finish(job, again=job)
            else:
                self._finish(job, again=None if settled else replace(job, last_try=True))

    def _next(self) -> Job | None:
        with self._changed:
            while not self._stopped.is_set():
                if job := self._turns.take():
                    return job
                self._changed.wait()
        return None

    def _finish(self, job: Job, again: Job | None) -> None:
        with self._changed:
            self._turns.finish(job)
            if again:
                self._turns.add_second_try(again)
            self._changed.notify_all()
        self._graded(job.lab_id)

    def _grade(self, job: Job) -> bool:
        """Whether the attempt now has its run."""
        book, lab = self._book, self._labs[job.lab_id]
        files = book.students.files(job.work)
        key = run_key(lab, files)
        if not job.rerun and (run_id := book.runs.reusable(lab.id, key)):
            book.runs.attach(job.attempt, run_id)
            return True
        try:
            outcome = self._graders.grade(lab, files).result()
        except KitError as error:
            outcome = Outcome(error=str(error))
        if self._stopped.is_set() or (outcome.doubtful and not job.last_try):
            return False
        book.runs.add(lab.id, NewRun(key, job.work, lab.fingerprint, outcome), [job.attempt])
        return True


def _job(lab_id: str, attempt: Attempt) -> Job:
    student = attempt.submission
    return Job(lab_id, student.identity.get("roster_id", student.id), attempt.id, attempt.work)
