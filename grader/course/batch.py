"""Running the attempts that need it: each distinct piece of work once."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from grader.core.model import Outcome
from grader.course.bounded_map import run_in_window
from grader.course.progress import QUIET, Progress
from grader.course.store import Attempt, Gradebook, NewRun
from grader.engine.pipeline import run_key
from grader.kit.lab import Lab

if TYPE_CHECKING:
    from grader.engine.pool import Graders

_JOBS_PER_WORKER = 3  # so that no worker waits while results are saved


@dataclass(frozen=True)
class Effort:
    run: int  # distinct pieces of work that were run
    reused: int  # attempts that shared a run, from earlier or from a classmate


@dataclass
class _Job:
    key: str
    work: str
    attempts: list[int] = field(default_factory=list)


def grade_attempts(
    book: Gradebook,
    lab: Lab,
    attempts: Iterable[Attempt],
    graders: Graders,
    *,
    accept_risk: bool = False,
    rerun: bool = False,
    toolchains: Mapping[str, str] | None = None,
    progress: Progress = QUIET,
) -> Effort:
    """Give each attempt a run by today's tests. No worker starts unless one is needed.

    Runs made without the whole sandbox count only with `accept_risk`. `rerun` trusts no run.
    `toolchains` are those of `graders`, where they are not this machine's.
    """
    jobs: dict[str, _Job] = {}
    found: list[tuple[int, int]] = []
    count = 0
    for attempt in attempts:
        if not attempt.work:
            continue
        count += 1
        key = run_key(lab, book.students.files(attempt.work), toolchains)
        run_id = None if rerun else book.runs.reusable(lab.id, key, risky_too=accept_risk)
        if run_id is None:
            jobs.setdefault(key, _Job(key, attempt.work)).attempts.append(attempt.id)
        elif run_id != attempt.run:
            found.append((attempt.id, run_id))
    if found:
        with book.transaction():
            for attempt_id, run_id in found:
                book.runs.attach(attempt_id, run_id)
    if jobs:
        graders.check_isolation()
        _Batch(book, lab, graders, progress).run(list(jobs.values()))
    return Effort(len(jobs), count - len(jobs))


class _Batch:
    def __init__(self, book: Gradebook, lab: Lab, graders: Graders, progress: Progress) -> None:
        self._book, self._lab, self._graders, self._progress = book, lab, graders, progress
        self._doubtful: list[_Job] = []

    def run(self, jobs: list[_Job]) -> None:
        self._progress.begin("Grading", sum(len(job.attempts) for job in jobs))
        run_in_window(jobs, self._start, self._save_unless_doubtful, self._width)
        if self._doubtful:
            # Load may be to blame, so these get the machine to themselves.
            self._progress.begin("Retrying alone", sum(len(j.attempts) for j in self._doubtful))
            run_in_window(self._doubtful, self._start, self._save, 1)

    def _width(self) -> int:
        return self._graders.width * _JOBS_PER_WORKER

    def _start(self, job: _Job) -> Future[Outcome]:
        return self._graders.grade(self._lab, self._book.students.files(job.work))

    def _save_unless_doubtful(self, done: list[tuple[_Job, Outcome]]) -> None:
        self._doubtful += [job for job, outcome in done if outcome.doubtful]
        self._save([(job, outcome) for job, outcome in done if not outcome.doubtful])

    def _save(self, done: list[tuple[_Job, Outcome]]) -> None:
        with self._book.transaction():
            for job, outcome in done:
                run = NewRun(job.key, job.work, self._lab.fingerprint, outcome)
                self._book.runs.add(self._lab.id, run, job.attempts)
        self._progress.advance(sum(len(job.attempts) for job, _ in done))
