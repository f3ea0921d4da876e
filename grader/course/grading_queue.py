"""The one queue in which work is graded, for `grader grade` and for the portal.

The gradebook is the real queue: an attempt waits for as long as it has no run, and gets one in a
single transaction. So after a crash, whatever was stored is graded, and nothing twice.
"""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from grader.core.errors import KitError
from grader.core.model import Outcome
from grader.course.store import Attempt, Gradebook, NewRun
from grader.engine.pipeline import run_key
from grader.kit.lab import Lab

if TYPE_CHECKING:
    from grader.engine.pool import Graders

_BATCH_JOBS_PER_WORKER = 3  # so that no worker waits while results are saved
_MOST_IN_A_COMMIT = 200
_LOOK_SECONDS = 0.5  # a cluster may grow while nothing finishes
_RETRY_SECONDS = 10
log = logging.getLogger("grader.portal")


@dataclass(eq=False)
class GradingJob:
    """One distinct piece of work, and the attempts that get its run."""

    lab_id: str
    work: str
    attempts: list[int] = field(default_factory=list)
    sender: str = ""  # the student who has just uploaded it
    rerun: bool = False  # trust no stored run
    last_try: bool = False  # load may have spoilt the first


class FairQueue:
    """The order of the jobs. Whoever uses it does the locking.

    Students take turns, one upload at a time each and the newest first, so a flood delays only
    its sender. Other jobs wait for all uploads, and second tries until nothing else runs.
    """

    def __init__(self) -> None:
        self._uploads: dict[str, list[GradingJob]] = {}  # by sender, in the order of their turns
        self._others: dict[object, GradingJob] = {}
        self._second_tries: list[GradingJob] = []
        self._running: list[GradingJob] = []

    def __iter__(self) -> Iterator[GradingJob]:
        for jobs in (self._running, self._second_tries, self._others.values()):
            yield from jobs
        for jobs in self._uploads.values():
            yield from jobs

    def add(self, job: GradingJob) -> None:
        if job.last_try:
            self._second_tries.append(job)
        elif job.sender:
            self._uploads.setdefault(job.sender, []).append(job)
        else:
            same = self._others.setdefault((job.lab_id, job.work, job.rerun), job)
            same.attempts += [each for each in job.attempts if each not in same.attempts]

    def take(self) -> GradingJob | None:
        busy = {job.sender for job in self._running}
        if sender := next((each for each in self._uploads if each not in busy), None):
            *rest, job = self._uploads.pop(sender)
            if rest:
                self._uploads[sender] = rest
        elif self._others:
            job = self._others.pop(next(iter(self._others)))
        elif self._second_tries and not self._running:
            job = self._second_tries.pop(0)
        else:
            return None
        self._running.append(job)
        return job

    def finish(self, job: GradingJob) -> None:
        self._running.remove(job)
        if job.sender in self._uploads:  # their turn is over
            self._uploads[job.sender] = self._uploads.pop(job.sender)

    def place(self, attempt: int) -> int | None:
        """1 is next, 0 is being graded, and None is not among the uploads."""
        if any(attempt in job.attempts for job in (*self._running, *self._second_tries)):
            return 0
        queues = list(self._uploads.values())
        for turn, jobs in enumerate(queues):
            for rounds, job in enumerate(reversed(jobs)):
                if attempt in job.attempts:
                    return 1 + sum(min(len(q), rounds + (n < turn)) for n, q in enumerate(queues))
        return None


@dataclass
class _Started:
    job: GradingJob
    lab: Lab
    key: str
    result: int | Future[Outcome]  # a stored run that serves, or a new one

    @property
    def done(self) -> bool:
        return isinstance(self.result, int) or self.result.done()


class GradingQueue:
    """Any thread may add work. One thread calls `drain` or `serve`."""

    def __init__(
        self,
        book: Gradebook,
        lab_named: Callable[[str], Lab],
        graders: Graders,
        graded: Callable[[GradingJob], None],
        *,
        accept_risk: bool = False,
        toolchains: Mapping[str, str] | None = None,
        previews: Callable[[str], bool] = lambda _: False,
    ) -> None:
        """`graded` is told of each job once its run is stored.

        Runs made without the whole sandbox count only with `accept_risk`. `toolchains` are those
        of `graders`, where they are not this machine's. In a lab that `previews`, a run that
        would replace another waits for staff to apply it.
        """
        self._book, self._lab_named, self._graders, self._graded = book, lab_named, graders, graded
        self._accept_risk, self._toolchains, self._previews = accept_risk, toolchains, previews
        self._order, self._lock = FairQueue(), threading.Lock()
        self._started: list[_Started] = []
        self._news, self._stopped = threading.Event(), threading.Event()
        self._serving = self._isolation_known = False
        self.runs_made = 0

    def add(self, lab_id: str, attempts: Iterable[Attempt], *, rerun: bool = False) -> None:
        self._add(*(GradingJob(lab_id, e.work, [e.id], rerun=rerun) for e in attempts if e.work))

    def add_upload(self, lab_id: str, attempt: Attempt) -> None:
        student = attempt.submission
        self._add(
            GradingJob(
                lab_id, attempt.work, [attempt.id], student.identity.get("roster_id", student.id)
            )
        )

    def place(self, attempt: Attempt) -> int | None:
        with self._lock:
            return self._order.place(attempt.id)

    def pending(self, lab_id: str) -> set[int]:
        """The attempts of a lab that are waiting or running."""
        with self._lock:
            return {each for job in self._order if job.lab_id == lab_id for each in job.attempts}

    def drain(self) -> None:
        """Grade until nothing is left. However this ends, what had finished is saved."""
        try:
            while self._step(self._graders.width * _BATCH_JOBS_PER_WORKER):
                pass
        finally:
            for each in self._started:
                if not isinstance(each.result, int):
                    each.result.cancel()
            self._save([each for each in self._started if each.done and not _failed(each)])

    def serve(self) -> None:
        """Grade until `stop`. No job is handed out ahead, since an upload may yet overtake it."""
        self._serving = True
        while not self._stopped.is_set():
            try:
                if not self._step(self._graders.width):
                    self._news.wait()
            except Exception as error:  # such as a full disk; the work keeps waiting
                if not self._stopped.is_set():
                    log.error("Work could not be graded just now: %s", error)
                self._stopped.wait(_RETRY_SECONDS)

    def stop(self) -> None:
        """Store nothing more: a run that the shutdown cuts short says nothing of the work."""
        self._stopped.set()
        self._news.set()

    def _add(self, *jobs: GradingJob) -> None:
        with self._lock:
            for job in jobs:
                self._order.add(job)
        self._news.set()

    def _step(self, width: int) -> bool:
        """Start what there is room for, and save what has finished. False if there is no work."""
        self._news.clear()
        while len(self._started) < width + _MOST_IN_A_COMMIT:
            running = sum(not isinstance(each.result, int) for each in self._started)
            with self._lock:
                job = self._order.take() if running < width else None
            if job is None:
                break
            try:
                self._started.append(self._start(job))
            except Exception:
                self._finish(job, again=True)
                raise
        if not self._started:
            return False
        if done := [each for each in self._started if each.done]:
            self._save(done)
        else:
            self._news.wait(_LOOK_SECONDS)
        return True

    def _start(self, job: GradingJob) -> _Started:
        lab, files = self._lab_named(job.lab_id), self._book.students.files(job.work)
        key = run_key(lab, files, self._toolchains)
        stored = self._book.runs.reusable(lab.id, key, risky_too=self._accept_risk)
        if stored is not None and not job.rerun:
            return _Started(job, lab, key, stored)
        if not self._isolation_known:  # only now, so that no worker starts unless one is needed
            self._graders.check_isolation()
            self._isolation_known = True
        future = self._graders.grade(lab, files)
        future.add_done_callback(lambda _: self._news.set())
        return _Started(job, lab, key, future)

    def _save(self, done: list[_Started]) -> None:
        """In one commit, since each waits for the disk."""
        if self._stopped.is_set() or not done:
            return
        doubtful = set()
        with self._book.transaction():
            for each in done:
                job, run = each.job, each.result
                if not isinstance(run, int):
                    outcome = self._outcome(run)
                    if outcome.doubtful and not job.last_try:
                        doubtful.add(job)
                        continue
                    made = NewRun(each.key, job.work, each.lab.fingerprint, outcome)
                    run = self._book.runs.add(job.lab_id, made)
                    self.runs_made += 1
                self._book.runs.attach(job.attempts, run, preview=self._previews(job.lab_id))
        for each in done:
            self._started.remove(each)
            self._finish(each.job, again=each.job in doubtful)
            if each.job not in doubtful:
                self._graded(each.job)

    def _outcome(self, future: Future[Outcome]) -> Outcome:
        try:
            return future.result()
        except KitError as error:
            if self._serving:  # the portal carries on, and shows it to staff
                return Outcome(error=str(error))
            raise

    def _finish(self, job: GradingJob, *, again: bool) -> None:
        with self._lock:
            self._order.finish(job)
            if again:
                job.last_try = True
                self._order.add(job)


def _failed(started: _Started) -> bool:
    result = started.result
    return not isinstance(result, int) and (result.cancelled() or result.exception() is not None)
