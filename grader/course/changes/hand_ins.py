"""This module takes a student's hand-in through the portal, and chooses which attempt counts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime

from grader.core.disk import digest
from grader.core.errors import UsageError
from grader.core.model import Files, Submission
from grader.course.changes.plans import Change, Ledger
from grader.course.grading.kits import rules_in_force
from grader.course.grading.lab_state import Closed, LabState, lab_state_of
from grader.course.intake.entries import unused_name
from grader.course.store.work import PORTAL, HandIn

PICKED = "picked"  # the origin of an attempt that staff made by choosing among a student's files


@dataclass(frozen=True)
class HandInWork(Change):
    """This is an upload, for the student or their team. The same files are not taken a second time.

    Work that bears a greater late penalty than the attempt that counts is held back for as long
    as that is so, unless the form had warned of it.
    """

    lab_id: str
    student: int
    work: Submission
    now: datetime
    warned: str = ""  # the late penalty that the student's form told of

    def apply(self, ledger: Ledger) -> None:
        book, lab = ledger.book, ledger.lab(self.lab_id)
        state = lab_state_of(book, lab, self.student, self.now)
        if repeat_of(state, self.work):
            raise Repeat
        if refusal := state.refusal:
            raise refusal
        if not state.entry.active:
            taken = {each.casefold() for each in book.enrolments.ids(lab.id).values()}
            book.enrolments.enrol(lab.id, self.student, unused_name(state.entry.id, taken))
            state = lab_state_of(book, lab, self.student, self.now)
        told = replace(self.work, files={}, submitted_at=self.now.replace(microsecond=0))
        work = book.blobs.add_work(self.work.files)
        hand_in = book.hand_ins.add(
            lab.id, HandIn(0, state.entry.owner, work, told, PORTAL, PORTAL)
        )
        penalty = state.lateness_now.share
        is_warned = self.warned == str(penalty)
        for member in _open_members(ledger, state):
            # A teammate without the sender's extension was warned of nothing, and must not lose.
            is_accepted = is_warned and member.lateness_now.share <= penalty
            earlier = member.counted
            is_dearer = earlier and member.lateness_now.share > member.lateness_of(earlier).share
            fallback = earlier if is_dearer and not is_accepted else None
            book.enrolments.choose(lab.id, member.entry.student, hand_in, fallback)
            ledger.touch(lab.id, [member.entry.student])


class Repeat(Exception):
    """These very files had been handed in already."""


@dataclass(frozen=True)
class ChooseAttempt(Change):
    """This is a student's choice between an earlier attempt and a late one."""

    lab_id: str
    student: int
    number: str

    def apply(self, ledger: Ledger) -> None:
        state = lab_state_of(ledger.book, ledger.lab(self.lab_id), self.student)
        picked = state.numbered(self.number)
        if picked is None or picked not in state.choices:
            raise Closed("That attempt can no longer be chosen. Look at your attempts again.")
        # The latest counts again if an extension or a new deadline takes its penalty away.
        latest = state.choices[-1]
        is_dearer = state.lateness_of(latest).share > state.lateness_of(picked).share
        chosen, fallback = (latest, picked) if is_dearer else (picked, None)
        for member in _open_members(ledger, state):
            if picked in member.attempts and member.lateness_of(picked) == state.lateness_of(
                picked
            ):
                ledger.book.enrolments.choose(self.lab_id, member.entry.student, chosen, fallback)
                ledger.touch(self.lab_id, [member.entry.student])
        _forget_old_run(ledger, self.lab_id, picked)


@dataclass(frozen=True)
class CountAttempt(Change):
    """This is staff's choice of the attempt that counts, until the student hands in a new one."""

    lab_id: str
    student: int
    number: str
    alone: bool = False

    @property
    def is_direct(self) -> bool:
        return True

    def apply(self, ledger: Ledger) -> None:
        state = lab_state_of(ledger.book, ledger.lab(self.lab_id), self.student)
        attempt = state.numbered(self.number)
        if attempt is None:
            raise UsageError("There is no such attempt.")
        members = [state] if self.alone else _sharing(ledger, state)
        for member in members:
            if attempt in member.attempts:
                ledger.book.enrolments.choose(self.lab_id, member.entry.student, attempt)
                ledger.touch(self.lab_id, [member.entry.student])
        _forget_old_run(ledger, self.lab_id, attempt)


@dataclass(frozen=True)
class PickFile(Change):
    """This grades some of a hand-in's files in its place, with its time. Both are kept."""

    lab_id: str
    student: int
    work: str
    path: str  # of the file that staff chose as the main one
    files: Files

    @property
    def is_direct(self) -> bool:
        return True

    def apply(self, ledger: Ledger) -> None:
        book = ledger.book
        state = lab_state_of(book, ledger.lab(self.lab_id), self.student)
        old = state.counted
        if old is None or old.work != self.work:
            raise UsageError("The work changed while you read it. Look at it again as it is now.")
        notes = (*old.submission.notes, f"Staff chose {self.path} as the file to grade.")
        told, work = replace(old.submission, notes=notes), book.blobs.add_work(self.files)
        picked = book.hand_ins.add(self.lab_id, HandIn(0, old.owner, work, told, PICKED))
        for member in _sharing(ledger, state):
            book.enrolments.choose(self.lab_id, member.entry.student, picked)
            # It is the same hand-in, so what staff said of its time still holds.
            for filed in member.entry.marks:
                if filed.mark.kind == "lateness" and filed.work == old.work:
                    book.marks.refile(replace(filed, work=work))
        ledger.touch(self.lab_id, [self.student, *book.enrolments.reached_by(old.owner)])


def repeat_of(state: LabState, work: Submission) -> HandIn | None:
    """Find these very files as the upload that counts, or as one that is held back."""
    held = [each for each in state.uploads[-1:] if each in state.choices]
    for earlier in filter(None, [state.counted, *held]):
        # The same files without the damaged archive that came with them do settle something.
        is_same = earlier.work == digest(work.files) and earlier.submission.problem == work.problem
        if earlier.origin == PORTAL and is_same:
            return earlier
    return None


def _members(ledger: Ledger, state: LabState) -> list[LabState]:
    team = state.entry.team
    keys = ledger.book.enrolments.members(team.key) if team else [state.entry.student]
    return [lab_state_of(ledger.book, state.lab, key, state.now) for key in keys]


def _open_members(ledger: Ledger, state: LabState) -> list[LabState]:
    """List the student and their teammates, but for those whose grade is out."""
    return [each for each in _members(ledger, state) if not each.released]


def _sharing(ledger: Ledger, state: LabState) -> list[LabState]:
    """List the student, and the teammates who are graded on the same attempt."""
    return [each for each in _members(ledger, state) if each.counted == state.counted]


def _forget_old_run(ledger: Ledger, lab_id: str, attempt: HandIn) -> None:
    """Let an attempt wait for today's tests, if they changed while it counted for nobody."""
    book = ledger.book
    if (
        attempt.run is None
        or book.runs.get(attempt.run).tests == rules_in_force(book, lab_id).tests
    ):
        return
    grades = book.grades.of(lab_id, book.enrolments.reached_by(attempt.owner)).values()
    if all(each.hand_in != attempt.id for each in grades):
        book.hand_ins.update(replace(attempt, run=None))
