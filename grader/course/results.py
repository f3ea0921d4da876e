"""Grades, worked out afresh from the gradebook and the rubric."""

from __future__ import annotations

from collections.abc import Iterator

from grader.core.errors import UsageError
from grader.core.model import Grade, Outcome
from grader.course.store import Gradebook, Run, StudentRecord
from grader.kit.lab import Lab
from grader.kit.lateness import lateness
from grader.kit.schema import BUILD_CRITERION
from grader.kit.scoring import score

NOT_GRADED = "This work has not been graded yet. Run `grader grade` to carry on."
OUTDATED = "The rubric's parts or criteria have changed since this was graded. Run `grader grade`."


def grades(book: Gradebook, lab: Lab) -> Iterator[Grade]:
    """The whole class, in order of id, one at a time."""
    for entry in book.students.entries(lab.id):
        yield work_out(lab, entry, run_of(book, entry))


def grade_of(book: Gradebook, lab: Lab, student_id: str) -> Grade:
    entry = book.students.entry(lab.id, student_id)
    if entry is None:
        raise UsageError(f"{book.path} has no student `{student_id}` in the lab `{lab.id}`.")
    return work_out(lab, entry, run_of(book, entry))


def run_of(book: Gradebook, entry: StudentRecord) -> Run | None:
    return None if entry.run is None else book.runs.get(entry.run)


def work_out(lab: Lab, entry: StudentRecord, run: Run | None) -> Grade:
    return grade_with(lab, entry, _outcome(lab, entry, run))


def grade_with(lab: Lab, entry: StudentRecord, outcome: Outcome) -> Grade:
    late = lateness(lab.settings.deadline, entry.submission, entry.marks)
    points = score(lab, entry.submission, outcome, entry.marks, late)
    return Grade(entry.submission, outcome, points, entry.marks)


def _outcome(lab: Lab, entry: StudentRecord, run: Run | None) -> Outcome:
    if run is None:
        return Outcome(error=NOT_GRADED) if entry.work else Outcome(attempted=False)
    outcome = run.outcome()
    if run.tests != lab.fingerprint and not _fits(lab, outcome):
        return Outcome(error=OUTDATED)
    return outcome


def _fits(lab: Lab, outcome: Outcome) -> bool:
    """Whether a run from before the kit changed can still be scored by its rubric."""
    criteria = {"", BUILD_CRITERION, *lab.settings.criteria}
    checks = (result.check for result in outcome.checks)
    return all(each.part in lab.settings.parts and each.criterion in criteria for each in checks)
