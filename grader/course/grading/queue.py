"""This module holds the one queue in which work is graded, for `grader grade` and for the portal.

It only makes runs and stores them, which moves no grade: a change does that. A stored run is found
again by its key, so after a crash nothing is run twice.
"""

from __future__ import annotations

import contextlib
import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from grader.core.errors import KitError
from grader.core.model import Outcome
from grader.course.store import Gradebook
from grader.course.store.work import NewRun
from grader.engine.pipeline import run_key
from grader.kit.lab import Lab

if TYPE_CHECKING:
    from grader.engine.workers.pool import Graders

_BATCH_JOBS_PER_WORKER = 3  # so that no worker waits while results are saved
_MOST_IN_A_COMMIT = 200
_LOOK_SECONDS = 0.5  # a cluster may grow while nothing finishes
_RETRY_SECONDS = 10
log = logging.getLogger("grader.portal")


@dataclass(eq=False)
class GradingJob:
    """This is one piece of work to be run, with whoever is to be told the number of its run."""

    lab: Lab
    work: str
    finished: Callable[[str, int], None]  # it is given the work and the run
    hand_in: int | None = None  # where a student waits for the result
    sender: object = None  # whose turn it then takes
    rerun: bool = False  # trust no stored run
    last_try: bool = False  # load may have spoilt the first


class FairQueue:
    """This keeps the jobs in order. Whoever uses it does the locking.

    Students take turns, one upload at a time each and the newest first, so a flood delays only
    its sender. Other jobs wait for all uploads, and second tries until nothing else runs.
    """

    def __init__(self) -> None:
        self._uploads: dict[object, list[GradingJob]] = {}  # by sender, in the order of their turns
        self._others: deque[GradingJob] = deque()
        self._second_tries: list[GradingJob] = []
        self._running: list[GradingJob] = []

    def __iter__(self) -> Iterator[GradingJob]:
        for jobs in (self._running, self._second_tries, self._others):
            yield from jobs
        for jobs in self._uploads.values():
            yield from jobs

    def add(self, job: GradingJob) -> None:
        if job.last_try:
            self._second_tries.append(job)
        elif job.sender:
            self._uploads.setdefault(job.sender, []).append(job)
        else:
            self._others.append(job)

    def take(self) -> GradingJob | None:
        busy = {job.sender for job in self._running}
        if sender := next((each for each in self._uploads if each not in busy), None):
            *rest, job = self._uploads.pop(sender)
            if rest:
                self._uploads[sender] = rest
        elif self._others:
            job = self._others.popleft()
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

    def place(self, hand_in: int) -> int | None:
        """Give 1 for the next, 0 while it is being graded, and None if it is not an upload."""
        if any(job.hand_in == hand_in for job in (*self._running, *self._second_tries)):
            return 0
        queues = list(self._uploads.values())
        for turn, jobs in enumerate(queues):
            for rounds, job in enumerate(reversed(jobs)):
                if job.hand_in == hand_in:
                    return 1 + sum(min(len(q), rounds + (n < turn)) for n, q in enumerate(queues))
        return None


@dataclass
class _Started:
    job: GradingJob
    key: str
    result: int | Future[Outcome]  # a stored run that serves, or a new one
    done: bool = False


class _Bell:
    """This wakes the thread that grades. Ctrl-C could leave a `threading.Event` locked for good."""

    def __init__(self) -> None:
        self._rings: SimpleQueue[None] = SimpleQueue()

    def ring(self) -> None:
        self._rings.put(None)

    def wait(self, seconds: float | None = None) -> None:
        """Return at once if it has rung since the last wait."""
        with contextlib.suppress(Empty):
            self._rings.get(timeout=seconds)
            while True:
                self._rings.get_nowait()


class GradingQueue:
    """This runs jobs and stores their runs.

    Any thread may add work. One thread calls `drain` or `serve`.
    """

    def __init__(
        self,
        book: Gradebook,
        graders: Graders,
        *,
        accept_risk: bool = False,
        toolchains: Mapping[str, str] | None = None,
    ) -> None:
        """Make an empty queue. Runs made without the whole sandbox count only with `accept_risk`.

        `toolchains` are those of `graders`, where they are not this machine's.
        """
        self._book, self._graders = book, graders
        self._accept_risk, self._toolchains = accept_risk, toolchains
        self._order, self._lock = FairQueue(), threading.Lock()
        self._started: list[_Started] = []
        self._news, self._stopped = _Bell(), threading.Event()
        self._serving = self._isolation_known = False
        self.runs_made = 0

    def add(self, jobs: Iterable[GradingJob]) -> None:
        with self._lock:
            for job in jobs:
                self._order.add(job)
        self._news.ring()

    def place(self, hand_in: int) -> int | None:
        with self._lock:
            return self._order.place(hand_in)

    def pending(self, lab_id: str) -> list[GradingJob]:
        """List a lab's jobs that are waiting or running."""
        with self._lock:
            return [job for job in self._order if job.lab.id == lab_id]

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
        self._news.ring()

    @property
    def is_stopped(self) -> bool:
        return self._stopped.is_set()

    def _step(self, width: int) -> bool:
        """Start what there is room for, and save what has finished. False if there is no work."""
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
        lab, files = job.lab, self._book.blobs.files(job.work)
        key = run_key(lab, files, self._toolchains)
        stored = self._book.runs.reusable(lab.id, key, risky_too=self._accept_risk)
        if stored is not None and not job.rerun:
            return _Started(job, key, stored, done=True)
        if not self._isolation_known:  # only now, so that no worker starts unless one is needed
            self._graders.check_isolation()
            self._isolation_known = True
        future = self._graders.grade(lab, files)
        started = _Started(job, key, future)

        def note_the_end(_: object) -> None:
            started.done = True
            self._news.ring()

        future.add_done_callback(note_the_end)
        return started

    def _save(self, done: list[_Started]) -> None:
        """Store runs in one commit, since each waits for the disk."""
        if self._stopped.is_set() or not done:
            return
        runs: dict[GradingJob, int] = {}
        with self._book.transaction():
            for each in done:
                job = each.job
                if isinstance(each.result, int):
                    runs[job] = each.result
                    continue
                outcome = self._outcome(each.result)
                if job.last_try or not outcome.doubtful:
                    made = NewRun(each.key, job.work, job.lab.fingerprint, outcome)
                    runs[job] = self._book.runs.add(job.lab.id, made)
                    self.runs_made += 1
        for each in done:
            each.result = runs.get(each.job, each.result)  # in case telling of it fails
        for each in done:
            if each.job in runs:
                each.job.finished(each.job.work, runs[each.job])
            self._started.remove(each)
            self._finish(each.job, again=each.job not in runs)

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
