"""Teams in the gradebook. Each member has a row, with a copy of the team's work and marks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from grader.course.cautions import essence
from grader.course.store import Attempt, Filed, Gradebook, StudentRecord


def teammates(book: Gradebook, lab_id: str, student_id: str) -> list[StudentRecord]:
    mates = book.students.team_of(lab_id, student_id)[1:]
    return list(filter(None, (book.students.entry(lab_id, each) for each in mates)))


def share_attempt(
    book: Gradebook, lab_id: str, attempt: Attempt, mate: str, *, counts: bool = True
) -> None:
    """Give a teammate this attempt, unless they have it already."""
    students = book.students
    same = (e.id for e in students.attempts(lab_id, mate) if _likeness(e) == _likeness(attempt))
    if (number := next(same, None)) is None:
        files = students.files(attempt.work)
        copy = replace(attempt.submission, id=mate, name="", group="", identity={}, files=files)
        number = students.add_attempt(lab_id, copy, attempt.origin, counts=False)
        if attempt.run is not None:
            book.runs.attach([number], attempt.run)
    if counts:
        students.count_attempt(lab_id, mate, number)


def share_choice(book: Gradebook, lab_id: str, student_id: str, old_work: str) -> None:
    """Teammates who were graded on the same work as this student follow them to the new."""
    counted = book.students.counted_attempt(lab_id, student_id)
    for mate in book.students.team_of(lab_id, student_id)[1:]:
        theirs = book.students.counted_attempt(lab_id, mate)
        if counted and theirs and theirs.work == old_work:
            share_attempt(book, lab_id, counted, mate)


def copies_of(book: Gradebook, lab_id: str, attempt: Attempt) -> list[Attempt]:
    mates = book.students.team_of(lab_id, attempt.submission.id)[1:]
    attempts = (each for mate in mates for each in book.students.attempts(lab_id, mate))
    return [each for each in attempts if _likeness(each) == _likeness(attempt)]


def with_copies(marks: Iterable[Filed], history: Sequence[Filed]) -> list[Filed]:
    """These marks, and the teammates' that were given along with them and are still in force."""
    found = {each.mark.id: each for each in marks}
    shared = {
        (each.first_of_group, essence(each.mark))
        for each in found.values()
        if each.first_of_group and not each.group
    }
    for each in history if shared else ():
        if not each.undone and (each.first_of_group, essence(each.mark)) in shared:
            found[each.mark.id] = each
    return [found[number] for number in sorted(found)]


def _likeness(attempt: Attempt) -> tuple[object, ...]:
    return attempt.work, attempt.origin, attempt.submission.submitted_at, attempt.submission.problem
