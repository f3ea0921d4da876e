"""Giving and undoing marks. Each change is stored whole, and then the outputs follow it."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from grader.core.errors import GraderError, UsageError
from grader.core.model import Grade, Mark
from grader.core.text import nearest, plural
from grader.course import cautions
from grader.course.cautions import Caution, Unconfirmed
from grader.course.decisions import Decision, describe, marks_for
from grader.course.lookup import ClassList
from grader.course.publishing import publish
from grader.course.results import doubts_of, grade_of, grade_with, grades
from grader.course.store import Filed, Gradebook, StudentRecord
from grader.course.store.staff import SharedComment
from grader.course.teams import with_copies
from grader.course.wording import quoted
from grader.kit.lab import Lab
from grader.reports.groups import group_id

_FEWEST_FOR_WORKERS = 400  # fewer students are drawn sooner than new workers start
WORK_CHANGED = "The work changed while you read it. Look at it again as it is now."


@dataclass(frozen=True)
class Receipt:
    given: list[Filed] = field(default_factory=list)
    undone: list[Filed] = field(default_factory=list)
    repeats: int = 0  # marks of a sheet that had been imported before
    cautions: list[Caution] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def counts(self) -> list[str]:
        """What the import of a sheet did, in short."""
        lines = [f"Gave {plural(len(self.given), 'mark')}."]
        if self.undone:
            lines.append(
                f"Undid {plural(len(self.undone), 'mark')} that the sheet no longer holds."
            )
        if self.repeats:
            lines.append(f"Left out {plural(self.repeats, 'mark')} that had been imported before.")
        return [*lines, *self.notes]

    @property
    def students(self) -> list[str]:
        return sorted({each.student for each in (*self.given, *self.undone)})


@dataclass(frozen=True)
class Seen:
    """What a page showed of a student when it was drawn. None is "not shown"."""

    work: str | None = None
    doubts: str | None = None
    newest_mark: int | None = None
    members: int | None = None  # of a group
    comment: SharedComment | None = None
    confirmed: str = ""  # the token of cautions that were read


def class_list(book: Gradebook, lab: Lab) -> ClassList:
    return ClassList(entry.submission for entry in book.students.entries(lab.id))


def mark_student(
    book: Gradebook,
    lab: Lab,
    student: str,
    decision: Decision,
    author: str,
    seen: Seen | None = None,
) -> Receipt:
    """And their team, unless it is for them alone. With `seen`, cautions must be confirmed."""
    student_id = class_list(book, lab).find(student, teams=not decision.alone)
    team = [student_id] if decision.alone else book.students.team_of(lab.id, student_id)
    return _give(book, lab, team, decision, author, seen)


def mark_group(
    book: Gradebook, lab: Lab, group: str, decision: Decision, author: str, seen: Seen | None = None
) -> Receipt:
    """Mark everyone whose work now fails in the way that `group` stands for."""
    if decision.line:
        raise UsageError("A line is in one student's work, so it can't be given for a group.")
    members: dict[str, list[str]] = {}
    for grade in grades(book, lab):
        members.setdefault(group_id(grade.outcome), []).append(grade.submission.id)
    name = group.strip().casefold()
    if not name or name not in members:
        guess = nearest(group, filter(None, members))
        remedy = f"Did you mean `{guess}`?" if guess else "The class page lists the groups."
        raise UsageError(f"There is no group {quoted(group)}. {remedy}")
    if seen and seen.members not in (None, len(members[name])):
        raise UsageError(
            f"The group had {seen.members} when you opened the page, and now has "
            f"{len(members[name])}. Look at it again."
        )
    return _give(book, lab, members[name], decision, author, seen, name)


def group_marks(book: Gradebook, lab: Lab) -> dict[str, list[list[Filed]]]:
    """For each failure group, what was given to all of it at once and is still in force."""
    found: dict[str, dict[object, list[Filed]]] = {}
    for each in book.marks.history(lab.id):
        if each.group and not each.undone:
            givings = found.setdefault(each.group, {})
            givings.setdefault(each.first_of_group, []).append(each)
    return {group: list(givings.values()) for group, givings in found.items()}


def undo_marks(
    book: Gradebook,
    lab: Lab,
    numbers: Collection[int],
    author: str,
    student: str | None = None,
    *,
    alone: bool = False,
) -> Receipt:
    """Undo all of these marks, or none. With `student`, they must be that student's."""
    with book.transaction():
        chosen = _in_force(book, lab, numbers, student)
        chosen = chosen if alone else with_copies(chosen, book.marks.history(lab.id))
        for each in chosen:
            book.marks.undo(each.mark.id, author)
    return republish(book, lab, Receipt(undone=chosen))


def undo_group(book: Gradebook, lab: Lab, first: int, author: str) -> Receipt:
    """Undo what is left of the marks that a group was given together with mark `first`."""
    together = (e for e in book.marks.history(lab.id) if e.group and e.first_of_group == first)
    numbers = [each.mark.id for each in together if not each.undone]
    if not numbers:
        raise UsageError("Someone has undone that mark for the group already.")
    return undo_marks(book, lab, numbers, author)


def confirm_marks(
    book: Gradebook,
    lab: Lab,
    numbers: Collection[int],
    author: str,
    student: str | None = None,
    seen: Seen | None = None,
) -> Receipt:
    """Say that marks on earlier work hold for the work that counts now."""
    with book.transaction():
        chosen, renewed = _in_force(book, lab, numbers, student), []
        chosen = with_copies(chosen, [e for e in book.marks.history(lab.id) if e.mark.stale])
        for each in chosen:
            if not each.mark.stale:
                raise UsageError(f"The work has not changed since mark {each.mark.id}.")
            grade = _as_seen(book, lab, each.student, seen, each.mark.kind == "reviewed")
            book.marks.undo(each.mark.id, author)
            renewed.append(replace(each, mark=_moved(book, lab, each, grade)))
        given = store_marks(book, lab, renewed, author)
    return republish(book, lab, Receipt(given, chosen))


def list_marks(book: Gradebook, lab: Lab, student: str | None = None) -> list[Filed]:
    student_id = None if student is None else class_list(book, lab).find(student)
    return [each for each in book.marks.history(lab.id) if student_id in (None, each.student)]


def store_marks(book: Gradebook, lab: Lab, wanted: Sequence[Filed], author: str) -> list[Filed]:
    """Store all or none, and give them back with their numbers."""
    given = []
    with book.transaction():
        for each in wanted:
            mark = replace(each.mark, author=author, stale=False)
            if mark.kind == "reviewed":  # it covers the doubts that there are now, and no later one
                mark = replace(mark, target=doubts_of(lab, grade_of(book, lab, each.student)))
            number = book.marks.add(lab.id, replace(each, mark=mark))
            given.append(replace(each, mark=replace(mark, id=number)))
    return given


def essence(filed: Filed) -> tuple[str, Mark]:
    """What a mark decides for whom."""
    return filed.student, cautions.essence(filed.mark)


def republish(book: Gradebook, lab: Lab, receipt: Receipt) -> Receipt:
    try:
        if len(receipt.students) < _FEWEST_FOR_WORKERS:
            publish(book, lab)
        else:
            from grader.engine.pool import Pool

            with Pool() as pool:
                publish(book, lab, pool)
    except (OSError, GraderError) as error:
        raise GraderError(
            f"The marks are saved, so do not give them again. But the reports could not be "
            f"written ({getattr(error, 'strerror', None) or error}). "
            f"Put that right, then run `grader grade --lab {lab.id}`."
        ) from error
    return receipt


def _give(
    book: Gradebook,
    lab: Lab,
    students: Sequence[str],
    decision: Decision,
    author: str,
    seen: Seen | None,
    group: str = "",
) -> Receipt:
    wanted: list[Filed] = []
    found: list[Caution] = []
    with book.transaction():  # so that of two TAs, the second sees the first one's mark
        if seen and seen.comment and seen.comment not in book.staff.comments(lab.id):
            raise UsageError("Someone has just changed that comment. Look at the list again.")
        first = book.marks.next_id() if group or students[1:] else 0
        for student_id in students:
            shown = seen if group or student_id == students[0] else None  # no teammate's page was
            before = _as_seen(book, lab, student_id, shown, decision.reviewed)
            new = [replace(each, author=author) for each in marks_for(lab, before, decision)]
            entry = StudentRecord(before.submission, None, (*before.marks, *new))
            after = grade_with(lab, entry, before.outcome)
            found += cautions.cautions_for(
                lab, before, after, new, shown.newest_mark if shown else None
            )
            wanted += [Filed(student_id, mark, group=group, first_of_group=first) for mark in new]
        for earlier in group_marks(book, lab).get(group, []) if group else []:
            mark = earlier[0].mark
            if mark.kind == "points" and mark.points == wanted[0].mark.points:
                text = f"already had “{describe(mark)}” from {mark.author}, as one of this group."
                holders = {each.student for each in earlier}.intersection(students)
                found = [each for each in found if each.student not in holders]
                found += [Caution(each, f"{text} Both count.") for each in sorted(holders)]
        if seen and found and (question := Unconfirmed(found)).token != seen.confirmed:
            raise question
        given = store_marks(book, lab, wanted, author)
    return republish(book, lab, Receipt(given, cautions=found))


def _as_seen(
    book: Gradebook, lab: Lab, student_id: str, seen: Seen | None, accepts_doubts: bool
) -> Grade:
    """The student's grade, unless it is no longer what the page showed."""
    grade, counted = (
        grade_of(book, lab, student_id),
        book.students.counted_attempt(lab.id, student_id),
    )
    if seen and seen.work not in (None, counted.work if counted else ""):
        raise UsageError(WORK_CHANGED)
    if seen and accepts_doubts and seen.doubts not in (None, doubts_of(lab, grade)):
        raise UsageError("The reasons for review changed while you read them. Look again.")
    return grade


def _in_force(
    book: Gradebook, lab: Lab, numbers: Collection[int], student: str | None
) -> list[Filed]:
    known = {each.mark.id: each for each in list_marks(book, lab, student)}
    for number in sorted(numbers):
        if number not in known:
            whose = quoted(lab.id if student is None else student)
            raise UsageError(f"{whose} has no mark {number}. See `grader mark --list`.")
        if known[number].undone:
            raise UsageError(
                f"Mark {number} is undone already, by {known[number].undone_by}, "
                "so nothing was changed."
            )
    return [known[number] for number in sorted(numbers)]


def _moved(book: Gradebook, lab: Lab, filed: Filed, grade: Grade) -> Mark:
    """A comment follows its line into the new work. If the line is gone, it is on no line."""
    mark = filed.mark
    if not mark.line:
        return mark
    attempts = book.students.attempts(lab.id, filed.student)
    run = next((each.run for each in attempts if each.work == filed.work and each.run), None)
    old, new = (
        next((each.text for each in sources if each.name == mark.file), "").split("\n")
        for sources in (book.runs.get(run).outcome().sources if run else (), grade.outcome.sources)
    )
    matcher = difflib.SequenceMatcher(None, [e.strip() for e in old], [e.strip() for e in new])
    for start, new_start, length in matcher.get_matching_blocks():
        if start < mark.line <= start + length:
            return replace(mark, line=mark.line - start + new_start)
    return replace(mark, file="", line=0)
