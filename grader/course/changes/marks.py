"""This module gives, undoes and confirms marks. Each mark is for one student, or for one team.

Staff's edit of a student's code is filed as a mark too, so it is shared and undone as one is.


It is filed as a mark, so it is shared and undone as one is.
"""

from __future__ import annotations

import difflib
import functools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from grader.core.errors import UsageError
from grader.core.model import Grade, Mark, Mend, figure
from grader.core.text import nearest
from grader.course.changes.decisions import MAX_COMMENT, Decision, marks_for
from grader.course.changes.plans import Caution, Change, Ledger, MarkStep, is_charged_before
from grader.course.grading.kits import rules_in_force
from grader.course.grading.scoring import (
    counted_hand_in,
    doubts_of,
    inputs_of,
    run_of,
    work_out,
)
from grader.course.intake.entries import unused_name
from grader.course.store import Gradebook
from grader.course.store.grades import PERSONAL_KINDS, Filed
from grader.course.store.students import Entry
from grader.course.store.work import Owner
from grader.course.values.notices import Notice, Refused, Remedy, quoted, some_of
from grader.kit.lab import Lab
from grader.kit.schema import Deduction, read_deduction


@dataclass(frozen=True)
class GiveMarks(Change):
    """This gives the marks that staff decided on for one student's work.

    It is for their team too, unless it is `alone`.
    """

    lab_id: str
    student: int
    decision: Decision

    @property
    def is_direct(self) -> bool:
        return True

    def apply(self, ledger: Ledger) -> None:
        enrolments = ledger.book.enrolments
        if enrolments.entry(self.lab_id, self.student) is None:
            taken = {each.casefold() for each in enrolments.ids(self.lab_id).values()}
            student_id = unused_name(ledger.book.students.get(self.student).id, taken)
            enrolments.enrol(self.lab_id, self.student, student_id)
        marker = Marker(ledger, self.lab_id)
        for filed in marker.wanted(self.student, self.decision):
            marker.give(filed)


@dataclass(frozen=True)
class MarkGroup(Change):
    """This gives one decision to everyone whose work now fails as `group` does."""

    lab_id: str
    group: str
    decision: Decision
    others_only: bool = False  # leave out whoever may have been charged for this already

    def apply(self, ledger: Ledger) -> None:
        if self.decision.line:
            raise UsageError("A line is in one student's work, so it can't be given for a group.")
        group, members = self._members(ledger.book)
        marker = Marker(ledger, self.lab_id, ledger.book.enrolments.entries(self.lab_id, members))
        marks = {key: marker.marks_for(key, self.decision) for key in members}
        if self.others_only:
            members = [key for key in members if not marker.is_charged(key, marks[key])]
            if not members:
                raise UsageError("Everyone in the group has been charged already.")
        chosen, first, given = set(members), ledger.book.marks.next_id(), set()
        for key in members:
            is_whole_team = chosen.issuperset(marker.teammates(key))
            for mark in marks[key]:
                for filed in marker.audience(key, mark, self.decision.alone or not is_whole_team):
                    if (filed.owner, mark) not in given:
                        given.add((filed.owner, mark))
                        marker.give(replace(filed, group=group, first_of_group=first))

    def _members(self, book: Gradebook) -> tuple[str, list[int]]:
        grades, ids = book.grades.of(self.lab_id), book.enrolments.ids(self.lab_id)
        name = self.group.strip().casefold()
        members = [key for key in ids if name and grades[key].standing.group == name]
        if not members:
            guess = nearest(self.group, {e.standing.group for e in grades.values()} - {""})
            remedy = f"Did you mean `{guess}`?" if guess else "The class page lists the groups."
            raise UsageError(f"There is no group {quoted(self.group)}. {remedy}")
        return name, members


@dataclass(frozen=True)
class UndoMarks(Change):
    """This undoes all of these marks, or none. With `student`, they must be for that student."""

    lab_id: str
    numbers: Collection[int]
    student: int | None = None
    alone: bool = False  # a team's mark stays for the other members

    @property
    def is_direct(self) -> bool:
        return self.student is not None or len(self.numbers) == 1

    def apply(self, ledger: Ledger) -> None:
        marker = Marker(ledger, self.lab_id)
        for filed in marks_in_force(ledger.book, self.lab_id, self.numbers, self.student):
            if not self.alone or filed.owner.team is None:
                marker.undo(filed)
            elif self.student is None:
                raise UsageError(
                    f"Mark {filed.mark.id} is for the team `{filed.mark.team}`. "
                    "Name the member for whom it is to be undone."
                )
            else:
                marker.exempt(filed, self.student)


@dataclass(frozen=True)
class UndoGroup(Change):
    """This undoes what is left of the marks that a group was given along with the mark `first`."""

    lab_id: str
    first: int

    def apply(self, ledger: Ledger) -> None:
        givings = group_marks(ledger.book, self.lab_id).values()
        marks = [e for each in givings for e in each.get(self.first, ())]
        if not marks:
            raise UsageError("Someone has undone that mark for the group already.")
        marker = Marker(ledger, self.lab_id)
        for filed in marks:
            marker.undo(filed)


@dataclass(frozen=True)
class ConfirmMarks(Change):
    """This confirms that marks on earlier work hold for the work that counts now."""

    lab_id: str
    numbers: Collection[int]
    student: int | None = None

    @property
    def is_direct(self) -> bool:
        return self.student is not None or len(self.numbers) == 1

    def apply(self, ledger: Ledger) -> None:
        book, marker = ledger.book, Marker(ledger, self.lab_id)
        for filed in marks_in_force(book, self.lab_id, self.numbers, self.student):
            if filed.mark.mend:
                cause = f"Mark {filed.mark.id} is a mend, which holds only for the same files."
                raise Refused(Notice(cause, Remedy.MEND_AGAIN, self.lab_id))
            holders = [self.student] if self.student else book.enrolments.reached_by(filed.owner)
            grades = ((key, marker.grade(key)) for key in holders if marker.is_enrolled(key))
            found = next((each for each in grades if _is_stale(each[1], filed.mark.id)), None)
            if found is None:
                raise UsageError(f"The work has not changed since mark {filed.mark.id}.")
            key, grade = found
            mark = _on_its_new_line(book, self.lab_id, filed, grade)
            marker.renew(filed, replace(filed, mark=mark, work=marker.work_of(key)))


class Marker:
    """This gives and undoes the marks of one change in one lab."""

    def __init__(self, ledger: Ledger, lab_id: str, entries: Iterable[Entry] = ()) -> None:
        """Start on a lab. `entries` are those that have been read already."""
        self._ledger, self._book = ledger, ledger.book
        self._rules = rules_in_force(ledger.book, lab_id)
        self.lab = self._rules.lab
        self._entries: dict[int, Entry | None] = {each.student: each for each in entries}
        self._members: dict[int, list[int]] = {}

    @functools.cached_property
    def _owners(self) -> OwnerNames:
        return OwnerNames(self._book, self.lab.id)

    def entry(self, student: int) -> Entry:
        if not self.is_enrolled(student):
            raise UsageError("This student is no longer in the class.")
        entry = self._entries[student]
        assert entry is not None
        return entry

    def is_enrolled(self, student: int) -> bool:
        if student not in self._entries:
            self._entries[student] = self._book.enrolments.entry(self.lab.id, student)
        return self._entries[student] is not None

    def teammates(self, student: int) -> list[int]:
        """List the members of a student's team, or only the student."""
        team = self.entry(student).team
        if team is None:
            return [student]
        if team.key not in self._members:
            self._members[team.key] = self._book.enrolments.members(team.key)
        return self._members[team.key]

    def work_of(self, student: int) -> str:
        return inputs_of(self.lab, self.entry(student)).work

    def grade(self, student: int) -> Grade:
        """Work out a grade with the marks that this change has given so far."""
        self._entries.pop(student, None)
        inputs = inputs_of(self.lab, self.entry(student))
        return work_out(self._rules, inputs, run_of(self._book, inputs))

    def marks_for(self, student: int, decision: Decision) -> list[Mark]:
        return marks_for(self.lab, functools.cache(lambda: self.grade(student)), decision)

    def is_charged(self, student: int, marks: Sequence[Mark]) -> bool:
        earlier = inputs_of(self.lab, self.entry(student)).marks
        return any(is_charged_before(earlier, mark) for mark in marks)

    def wanted(self, student: int, decision: Decision) -> list[Filed]:
        marks = self.marks_for(student, decision)
        return [filed for mark in marks for filed in self.audience(student, mark, decision.alone)]

    def audience(self, student: int, mark: Mark, alone: bool) -> list[Filed]:
        """File a mark for the team, or else for each member whom the same work counts for."""
        entry, work = self.entry(student), self.work_of(student)
        if alone or entry.team is None:
            return [Filed(Owner(student=student), mark, work)]
        counted, members = counted_hand_in(self.lab, entry), self.teammates(student)
        sharing = [key for key in members if counted_hand_in(self.lab, self.entry(key)) == counted]
        is_teams_work = sharing == members and (counted is None or counted.owner == entry.owner)
        if is_teams_work or mark.kind in PERSONAL_KINDS:
            return [Filed(entry.owner, mark, work)]
        if others := [self.entry(key).id for key in members if key not in sharing]:
            cause = f"Other work counts for {some_of(others)}, so the mark is not for them."
            self._ledger.notices.append(Notice(cause))
        return [Filed(Owner(student=key), mark, work) for key in sharing]

    def give(self, filed: Filed) -> Filed:
        mark = replace(filed.mark, author=self._ledger.author, stale=False)
        students = self._book.enrolments.reached_by(filed.owner)
        if mark.kind == "reviewed":  # it covers the doubts that there are now, and no later one
            enrolled = [key for key in students if self.is_enrolled(key)]
            doubts = (doubts_of(self.lab, self.grade(key)).split() for key in enrolled)
            target = " ".join(dict.fromkeys(word for each in doubts for word in each))
            mark = replace(mark, target=target)
            for key in enrolled:
                self._accept_as_student(self.entry(key))
        given = self._book.marks.add(self.lab.id, replace(filed, mark=mark, undone_by=None))
        self._ledger.marks.append(MarkStep(given, self._owners.name(given)))
        self._ledger.touch(self.lab.id, students)
        return given

    def undo(self, filed: Filed) -> None:
        self._book.marks.undo(filed.mark.id, self._ledger.author)
        self._ledger.marks.append(MarkStep(filed, self._owners.name(filed), undone=True))
        self._ledger.touch(self.lab.id, self._book.enrolments.reached_by(filed.owner))

    def exempt(self, filed: Filed, student: int) -> None:
        self._book.marks.exempt(filed.mark.id, student, self._ledger.author)
        self._ledger.marks.append(MarkStep(filed, f"{self.entry(student).id} only", undone=True))
        self._ledger.touch(self.lab.id, [student])

    def renew(self, old: Filed, new: Filed) -> None:
        """Put a mark in another's place, for the very students whom that was for."""
        former = self._former_holders(old)
        self.undo(old)
        number = self.give(new).mark.id
        for student in self._book.marks.exempted(old.mark.id):
            self._book.marks.exempt(number, student, self._ledger.author)
        for entry in former:
            if old.work == new.work:
                self.give(replace(new, owner=Owner(student=entry.student)))
            else:
                self.give(replace(old, owner=Owner(student=entry.student)))

    def _former_holders(self, filed: Filed) -> list[Entry]:
        """Find who has left a team and kept this mark of its, and so would not get a new one."""
        if filed.owner.team is None:
            return []
        reached = self._book.enrolments.reached_by(filed.owner)
        return [
            entry
            for entry in self._book.enrolments.entries(self.lab.id, reached)
            if entry.owner != filed.owner
            if any(mark.id == filed.mark.id for mark in inputs_of(self.lab, entry).marks)
        ]

    def _accept_as_student(self, entry: Entry) -> None:
        if not entry.doubt:
            return
        student = self._book.students.get(entry.student)
        settled = replace(student, state="listed", doubt="", candidates=())
        self._book.students.update(student.key, settled)
        self._ledger.touch_everywhere(student.key)
        cause = "was not matched to a student. Accepting the work makes them one of their own."
        self._ledger.cautions.append(Caution(Notice(cause), entry.id))


class OwnerNames:
    """This says whom a mark is for, in the ids of one lab."""

    def __init__(self, book: Gradebook, lab_id: str) -> None:
        self._book, self._ids = book, book.enrolments.ids(lab_id, set_aside_too=True)

    def name(self, filed: Filed) -> str:
        student, team = filed.owner
        if team is None:
            assert student is not None
            return self._ids[student]
        exempted = self._book.marks.exempted(filed.mark.id)
        members = [
            self._ids[key] for key in self._book.enrolments.members(team) if key not in exempted
        ]
        name = filed.mark.team or self._book.enrolments.team(team).name
        return f"team {name} ({some_of(members)})"


def marks_in_force(
    book: Gradebook, lab_id: str, numbers: Collection[int], student: int | None
) -> list[Filed]:
    entry = None if student is None else book.enrolments.entry(lab_id, student)
    held = {each.mark.id for each in entry.marks} if entry else set()
    found = []
    for number in sorted(numbers):
        filed = book.marks.get(lab_id, number)
        if filed and filed.undone_by is not None:
            raise UsageError(
                f"Mark {number} is undone already, by {filed.undone_by}, so nothing was changed."
            )
        if filed is None or (student is not None and number not in held):
            whose = "This student" if student is not None else quoted(lab_id)
            raise Refused(Notice(f"{whose} has no mark {number}.", Remedy.LIST_MARKS))
        found.append(filed)
    return found


def list_marks(book: Gradebook, lab: Lab, student: int | None = None) -> list[tuple[Filed, str]]:
    """List a lab's marks or one student's, undone ones too, each with whom it is for."""
    with book.transaction(write=False):
        entries = book.enrolments.entries(lab.id)
        marks, owners = book.marks.of_lab(lab.id), OwnerNames(book, lab.id)
        stale = {mark.id for e in entries for mark in inputs_of(lab, e).marks if mark.stale}
        for entry in entries:
            if entry.student == student:
                own = (entry.owner, Owner(student=student))
                marks = [each for each in marks if each.owner in own or each in entry.marks]
        flagged = (replace(e, mark=replace(e.mark, stale=e.mark.id in stale)) for e in marks)
        return [(each, owners.name(each)) for each in flagged]


def group_marks(book: Gradebook, lab_id: str) -> dict[str, dict[int, list[Filed]]]:
    """Give what each failure group got at once and still has, by the first of those marks."""
    found: dict[str, dict[int, list[Filed]]] = {}
    for each in book.marks.of_lab(lab_id):
        if each.group and each.undone_by is None:
            found.setdefault(each.group, {}).setdefault(each.first_of_group, []).append(each)
    return found


def _is_stale(grade: Grade, number: int) -> bool:
    return any(mark.id == number and mark.stale for mark in grade.marks)


def _on_its_new_line(book: Gradebook, lab_id: str, filed: Filed, grade: Grade) -> Mark:
    """Let a comment follow its line into the new work. If the line is gone, it is on no line."""
    mark = filed.mark
    if not mark.line:
        return mark
    runs = [each.run for each in book.hand_ins.with_work(lab_id, filed.work) if each.run]
    earlier = book.runs.get(runs[-1]).outcome().sources if runs else ()
    old, new = (
        next((each.text for each in sources if each.name == mark.file), "").split("\n")
        for sources in (earlier, grade.outcome.sources)
    )
    matcher = difflib.SequenceMatcher(None, [e.strip() for e in old], [e.strip() for e in new])
    for start, new_start, length in matcher.get_matching_blocks():
        if start < mark.line <= start + length:
            return replace(mark, line=mark.line - start + new_start)
    return replace(mark, file="", line=0)


@dataclass(frozen=True)
class Terms:
    """This is what staff say of a mend, as they typed it."""

    points: str = ""  # what it costs; empty for the rubric's default
    comment: str = ""
    alone: bool = False  # for one member, and not for their team

    def deduction(self, lab: Lab) -> Deduction:
        """Read what the mend costs.

        It raises UsageError, so that a slip here is found before any code is edited or run.
        """
        if len(self.comment) > MAX_COMMENT:
            raise UsageError(f"The comment has over {MAX_COMMENT:,} characters. Shorten it.")
        try:
            deduction = read_deduction(self.points.strip() or lab.settings.mend.deduction)
        except ValueError as error:
            raise UsageError(f"The deduction {quoted(self.points)} {error}.") from None
        if self.points and deduction.points(lab.out_of) > lab.out_of:
            most = figure(lab.out_of)
            raise UsageError(
                f"{quoted(self.points)} is more than the {most} that the lab is worth."
            )
        return deduction


@dataclass(frozen=True)
class MendWork(Change):
    """This grades a student by the run of their mended files, while their work is the same."""

    lab_id: str
    student: int
    work: str  # the digest of the files that were handed in
    mend: Mend
    terms: Terms

    def apply(self, ledger: Ledger) -> None:
        marker = Marker(ledger, self.lab_id)
        if marker.work_of(self.student) != self.work:
            raise UsageError("The work changed while you read it. Look at it again as it is now.")
        deduction = self.terms.deduction(marker.lab)
        mend = replace(self.mend, is_percent=deduction.is_percent)
        comment = self.terms.comment.replace("\r\n", "\n").strip()
        mark = Mark("mend", points=-deduction.amount, comment=comment, mend=mend)
        for filed in marker.audience(self.student, mark, self.terms.alone):
            marker.give(filed)
        grade, who = marker.grade(self.student), marker.entry(self.student).id
        if grade.outcome.error:
            raise UsageError(f"The mended work could not be graded. {grade.outcome.error}")
        built = grade.outcome.checks[0] if grade.outcome.checks else None
        if built is None or built.verdict != "passed":
            said = built.failure.message if built and built.failure else ""
            cause = f"has work that does not build, even so. {grade.outcome.review or said}"
            ledger.cautions.append(Caution(Notice(cause.strip()), who))
        elif grade.score.set_by_staff is None and grade.score.mend_cost < deduction.points(
            marker.lab.out_of
        ):
            cause = (
                f"The mend gains {who} less than its deduction. A mend never lowers a score, so "
                "theirs stays as it would be without one."
            )
            ledger.notices.append(Notice(cause))
