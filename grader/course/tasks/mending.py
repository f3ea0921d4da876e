"""This module gets a mend ready: it opens the work and its proposal, and runs the mended files."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from grader.core.errors import UsageError
from grader.core.model import Files, Mark, Mend, Proposal
from grader.course.changes.marks import MendWork, Terms
from grader.course.grading.queue import GradingJob, GradingQueue
from grader.course.grading.scoring import inputs_of
from grader.course.store import Gradebook
from grader.course.tasks.batch import private_paths
from grader.course.values.notices import Notice, Refused, Remedy
from grader.engine.workers.pool import Pool
from grader.kit.lab import Lab
from grader.kit.load import Kit
from grader.kit.scoring import mend_in_force


@dataclass(frozen=True)
class Mendable:
    """This is a student's work that counts."""

    lab_id: str
    student: int
    id: str
    work: str
    tests: str  # the lab's fingerprint when it was run
    own: Files  # as they were handed in
    current: Files  # with the mend that is in force, if there is one
    in_force: Mark | None
    proposal: Proposal | None


def open_work(book: Gradebook, lab: Lab, student: int) -> Mendable:
    with book.transaction(write=False):
        entry = book.enrolments.entry(lab.id, student)
        inputs = inputs_of(lab, entry) if entry else None
        if entry is None or inputs is None or inputs.hand_in is None or not inputs.work:
            raise UsageError("This student has handed in no files, so there is nothing to mend.")
        if inputs.hand_in.run is None:
            raise UsageError("This work is still in the queue. Mend it once it has been graded.")
        own, mark = book.blobs.files(inputs.work), mend_in_force(inputs.marks)
        run = book.runs.get(inputs.hand_in.run)
        return Mendable(
            lab_id=lab.id,
            student=student,
            id=entry.id,
            work=inputs.work,
            tests=run.tests,
            own=own,
            current=book.blobs.files(mark.mend.work) if mark and mark.mend else own,
            in_force=mark,
            proposal=None if mark else run.outcome().proposal,
        )


def as_proposed(work: Mendable) -> Files:
    """Give the files with the proposed edits. Raises UsageError if there are none."""
    from grader.engine.mending.files import with_changes

    if work.proposal is None:
        raise UsageError("No mend is proposed for this work as it is now.")
    return with_changes(work.own, work.proposal.changes)


def require_same_tests(work: Mendable, on_disk: Lab) -> None:
    """Refuse to run a mend by other tests than those that the work was graded by."""
    if on_disk.fingerprint != work.tests:
        cause = "The tests or limits have changed since this work was run, so it was not mended."
        raise Refused(Notice(cause, Remedy.REGRADE, on_disk.id))


def prepare(
    book: Gradebook, work: Mendable, mended: Files, terms: Terms, run: Callable[[str], int]
) -> MendWork | None:
    """Store and `run` the mended files. That moves no grade. None if they are the student's own."""
    from grader.engine.mending.files import changes_between

    changes = changes_between(work.own, mended)
    if not changes:
        return None
    stored = book.blobs.add_work({**work.own, **{each.path: mended[each.path] for each in changes}})
    return MendWork(work.lab_id, work.student, work.work, Mend(stored, run(stored), changes), terms)


def run_here(book: Gradebook, kit: Kit, lab: Lab, accept_risk: bool, work: str) -> int:
    """Grade some stored files on this machine, unless they have a run already."""
    runs = []
    with Pool(1, private_paths(book, kit, []), accept_risk) as pool:
        queue = GradingQueue(book, pool, accept_risk=accept_risk)
        queue.add([GradingJob(lab, work, lambda _, run: runs.append(run))])
        queue.drain()
    return runs[0]
