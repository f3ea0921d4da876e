"""The order in which the portal grades. It is pure: whoever uses it does the locking."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Job:
    lab_id: str
    student: str
    attempt: int
    work: str
    rerun: bool = False  # trust no stored run
    last_try: bool = False  # load may have spoilt the first


class FairQueue:
    """Students take turns, one job at a time each, so a flood delays only whoever sent it.

    A student's newest upload goes first, since it is the one that counts. Regrades wait for all
    uploads, and second tries until nothing else runs.
    """

    def __init__(self) -> None:
        self._uploads: dict[str, list[Job]] = {}  # by student, in the order of their turns
        self._regrades: dict[int, Job] = {}
        self._second_tries: dict[int, Job] = {}
        self._running: dict[int, Job] = {}

    def add_upload(self, job: Job) -> None:
        if self.place(job.attempt) is None:
            self._uploads.setdefault(job.student, []).append(job)

    def add_regrade(self, job: Job) -> None:
        if job.rerun or job.attempt not in self._regrades:
            self._regrades[job.attempt] = job

    def add_second_try(self, job: Job) -> None:
        self._second_tries[job.attempt] = job

    def take(self) -> Job | None:
        job = self._take_upload() or self._take_regrade() or self._take_second_try()
        if job:
            self._running[job.attempt] = job
        return job

    def finish(self, job: Job) -> None:
        del self._running[job.attempt]
        if job.student in self._uploads:  # their turn is over
            self._uploads[job.student] = self._uploads.pop(job.student)

    def place(self, attempt: int) -> int | None:
        """1 is next, 0 is being graded, and None is not waiting for a first result."""
        if attempt in self._running or attempt in self._second_tries:
            return 0
        queues = list(self._uploads.values())
        for turn, jobs in enumerate(queues):
            for rounds, job in enumerate(reversed(jobs)):
                if job.attempt == attempt:
                    ahead = (min(len(q), rounds + (n < turn)) for n, q in enumerate(queues))
                    return sum(ahead) + 1
        return None

    def pending(self, lab_id: str) -> set[int]:
        """The attempts of a lab that are waiting or running."""
        lanes = (self._regrades, self._second_tries, self._running)
        jobs = [*(job for lane in lanes for job in lane.values())]
        jobs += (job for waiting in self._uploads.values() for job in waiting)
        return {job.attempt for job in jobs if job.lab_id == lab_id}

    def _take_upload(self) -> Job | None:
        busy = {job.student for job in self._running.values()}
        student = next((each for each in self._uploads if each not in busy), None)
        if student is None:
            return None
        *rest, job = self._uploads.pop(student)
        if rest:
            self._uploads[student] = rest
        return job

    def _take_regrade(self) -> Job | None:
        attempt = next((each for each in self._regrades if each not in self._running), None)
        return None if attempt is None else self._regrades.pop(attempt)

    def _take_second_try(self) -> Job | None:
        if self._running or not self._second_tries:
            return None
        return self._second_tries.pop(next(iter(self._second_tries)))
