"""Grades, worked out afresh from the gradebook and the rubric."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from grader.core.errors import UsageError
from grader.core.model import Grade, Mark, Outcome, Submission
from grader.course.store import Gradebook, Run, StudentRecord
from grader.course.wording import short_digest
from grader.kit.lab import Lab
from grader.kit.lateness import lateness
from grader.kit.schema import BUILD_CRITERION
from grader.kit.scoring import score

WAITING = "This work waits to be graded. If nothing is grading just now, run `grader grade`."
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
    grade = _scored(lab, entry.submission, outcome, entry.marks)
    review = next((each for each in grade.marks[::-1] if each.kind == "reviewed"), None)
    # A review from before doubts were recorded has no target, and covers them all.
    if review and review.target and set(doubts_of(lab, grade).split()) - set(review.target.split()):
        marks = tuple(replace(each, stale=True) if each is review else each for each in grade.marks)
        grade = _scored(lab, entry.submission, outcome, marks)
    if grade.score.status == "error" and outcome.error == WAITING:
        # Nothing is at fault, and of the statuses only this one says "no score yet".
        return replace(grade, score=replace(grade.score, status="needs-review", waiting=True))
    return grade


def doubts_of(lab: Lab, grade: Grade) -> str:
    """A word for each reason that the work would need review for, if none had been accepted."""
    marks = tuple(each for each in grade.marks if each.kind != "reviewed")
    bare = _scored(lab, grade.submission, grade.outcome, marks).score
    checks = [each.result.check.id for each in bare.checks if each.verdict == "review"]
    return " ".join(["doubts:", *map(short_digest, [*bare.reasons, *checks])])


def _scored(lab: Lab, submission: Submission, outcome: Outcome, marks: tuple[Mark, ...]) -> Grade:
    late = lateness(lab.settings.deadline, submission, marks)
    if late.share and lab.slip_days:
        late = replace(late, note=f"{late.note} Any slip days lessen that in the term's total.")
    return Grade(submission, outcome, score(lab, submission, outcome, marks, late), marks)


def _outcome(lab: Lab, entry: StudentRecord, run: Run | None) -> Outcome:
    if run is None:
        return Outcome(error=WAITING) if entry.work else Outcome(attempted=False)
    outcome = run.outcome()
    if run.tests != lab.fingerprint and not _fits(lab, outcome):
        return Outcome(error=OUTDATED)
    return outcome


def _fits(lab: Lab, outcome: Outcome) -> bool:
    """Whether a run from before the kit changed can still be scored by its rubric."""
    criteria = {"", BUILD_CRITERION, *lab.settings.criteria}
    checks = (result.check for result in outcome.checks)
    return all(each.part in lab.settings.parts and each.criterion in criteria for each in checks)
