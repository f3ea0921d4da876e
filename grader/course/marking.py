"""Giving and undoing marks. Each change is stored whole, and then the outputs follow it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from grader.core.errors import GraderError, UsageError
from grader.core.model import Grade, Mark
from grader.core.text import nearest
from grader.course.decisions import Decision, marks_for
from grader.course.lookup import ClassList
from grader.course.publishing import publish
from grader.course.results import grade_of, grades
from grader.course.score_snapshot import Change, announce_changes
from grader.course.store import Filed, Gradebook
from grader.course.wording import quoted
from grader.kit.lab import Lab
from grader.reports.groups import group_id


@dataclass(frozen=True)
class Receipt:
    given: list[Filed] = field(default_factory=list)
    undone: list[Filed] = field(default_factory=list)
    repeats: int = 0  # marks of a sheet that had been imported before
    twins: list[Filed] = field(default_factory=list)  # earlier points that these add to, alike
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def students(self) -> list[str]:
        return sorted({each.student for each in (*self.given, *self.undone)})


def class_list(book: Gradebook, lab: Lab) -> ClassList:
    return ClassList(entry.submission for entry in book.students.entries(lab.id))


def mark_student(
    book: Gradebook, lab: Lab, student: str, decision: Decision, author: str
) -> Receipt:
    grade = grade_of(book, lab, class_list(book, lab).find(student))
    return _give(book, lab, _wanted(lab, grade, decision), author)


def mark_group(book: Gradebook, lab: Lab, group: str, decision: Decision, author: str) -> Receipt:
    """Mark everyone whose work now fails in the way that `group` stands for."""
    if decision.line:
        raise UsageError("A line is in one student's work, so it can't be given for a group.")
    wanted: list[Filed] = []
    groups = set()
    for grade in grades(book, lab):
        if found := group_id(grade.outcome):
            groups.add(found)
            if found.casefold() == group.strip().casefold():
                wanted += _wanted(lab, grade, decision)
    if not wanted:
        guess = nearest(group, groups)
        remedy = f"Did you mean `{guess}`?" if guess else "The class page lists the groups."
        raise UsageError(f"There is no group {quoted(group)}. {remedy}")
    return _give(book, lab, wanted, author)


def undo_marks(
    book: Gradebook, lab: Lab, numbers: Collection[int], author: str, student: str | None = None
) -> Receipt:
    """Undo all of these marks, or none. With `student`, they must be that student's."""
    with book.transaction():
        known = {each.mark.id: each for each in list_marks(book, lab, student)}
        for number in sorted(numbers):
            if number not in known:
                whose = quoted(lab.id if student is None else student)
                raise UsageError(f"{whose} has no mark {number}. See `grader mark --list`.")
            if known[number].undone:
                raise UsageError(f"Mark {number} is undone already, so nothing was changed.")
            book.marks.undo(number, author)
    return republish(book, lab, Receipt(undone=[known[number] for number in sorted(numbers)]))


def list_marks(book: Gradebook, lab: Lab, student: str | None = None) -> list[Filed]:
    student_id = None if student is None else class_list(book, lab).find(student)
    return [each for each in book.marks.history(lab.id) if student_id in (None, each.student)]


def store_marks(book: Gradebook, lab: Lab, wanted: Sequence[Filed], author: str) -> list[Filed]:
    """Store all or none, and give them back with their numbers."""
    given = []
    with book.transaction():
        for each in wanted:
            mark = replace(each.mark, author=author)
            number = book.marks.add(lab.id, each.student, mark, each.origin)
            given.append(replace(each, mark=replace(mark, id=number)))
    return given


def essence(filed: Filed) -> tuple[str, Mark]:
    """What a mark decides for whom, apart from who gave it and when."""
    return filed.student, replace(filed.mark, id=0, author="", made_at=None, stale=False)


def republish(book: Gradebook, lab: Lab, receipt: Receipt) -> Receipt:
    try:
        publish(book, lab)
        return replace(receipt, changes=announce_changes(book, lab, set(receipt.students)))
    except (OSError, GraderError) as error:
        raise GraderError(
            f"The marks are saved, so do not give them again. But the reports could not be "
            f"written ({getattr(error, 'strerror', None) or error}). "
            f"Put that right, then run `grader grade --lab {lab.id}`."
        ) from error


def _wanted(lab: Lab, grade: Grade, decision: Decision) -> list[Filed]:
    return [Filed(grade.submission.id, mark) for mark in marks_for(lab, grade, decision)]


def _give(book: Gradebook, lab: Lab, wanted: Sequence[Filed], author: str) -> Receipt:
    with book.transaction():
        adding = {essence(each) for each in wanted if each.mark.kind == "points"}
        history = book.marks.history(lab.id)
        twins = [each for each in history if not each.undone and essence(each) in adding]
        given = store_marks(book, lab, wanted, author)
    return republish(book, lab, Receipt(given, twins=twins))
