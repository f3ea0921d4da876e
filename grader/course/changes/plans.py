"""The one way to change a grade: a change is worked out as a plan, and then committed.

A plan is made by applying the change and rolling it back, so the two cannot differ. A change only
writes its facts and says whom they concern. Those students are then scored here, and their grades
are stored in the same transaction.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from typing import TYPE_CHECKING

from grader.core.text import plural
from grader.course.changes.moves import Caution, Move
from grader.course.changes.rescoring import Rescored, ScoreFirst, Scorer, rescore
from grader.course.grading.kits import lab_in_force
from grader.course.notices import Notice, Refused, short_digest, some_of
from grader.course.store import Gradebook
from grader.course.store.grades import Filed, Receipt
from grader.kit.lab import Lab

if TYPE_CHECKING:
    from grader.engine.pool import Pool

_MOST_MOVES_IN_A_RECEIPT = 20
_TRIES = 3  # to score a large class outside the transaction, while others change it


class Change(ABC):
    """Anything that can move a score."""

    @abstractmethod
    def apply(self, ledger: Ledger) -> None:
        """Write the facts, and tell the ledger whom they concern. It may be called again."""

    @property
    def is_direct(self) -> bool:
        """Whether it is about one student or team whom staff have named, and so its own consent."""
        return False


@dataclass(frozen=True)
class Together(Change):
    """Several changes, made as one."""

    changes: tuple[Change, ...]

    @property
    def is_direct(self) -> bool:
        return all(each.is_direct for each in self.changes)

    def apply(self, ledger: Ledger) -> None:
        for each in self.changes:
            each.apply(ledger)


@dataclass(frozen=True)
class MarkStep:
    """A mark that a change gives or undoes."""

    filed: Filed
    whom: str  # a student's id, or a team's name with its members
    undone: bool = False


class Ledger:
    """What a change is given to work with, and where it says what it has done."""

    def __init__(self, book: Gradebook, author: str, number: int, now: datetime) -> None:
        self.book, self.author, self.number, self.now = book, author, number, now
        self.touched: dict[str, set[int] | None] = {}  # by lab; None is the whole class
        self.marks: list[MarkStep] = []
        self.moves: list[Move] = []  # of anything but a lab's grades, which are found by scoring
        self.cautions: list[Caution] = []
        self.notices: list[Notice] = []

    def lab(self, lab_id: str) -> Lab:
        return lab_in_force(self.book, lab_id)

    def touch(self, lab_id: str, students: Iterable[int]) -> None:
        if (touched := self.touched.setdefault(lab_id, set())) is not None:
            touched.update(students)

    def touch_class(self, lab_id: str) -> None:
        self.touched[lab_id] = None

    def touch_everywhere(self, student: int) -> None:
        """Touch a student and their teammates in every lab."""
        enrolments = self.book.enrolments
        for lab_id in enrolments.labs_of(student, set_aside_too=True):
            entry = enrolments.entry(lab_id, student, set_aside_too=True)
            self.touch(lab_id, [student, *(enrolments.reached_by(entry.owner) if entry else ())])


@dataclass(frozen=True)
class Plan:
    """What a change does."""

    moves: tuple[Move, ...] = ()
    cautions: tuple[Caution, ...] = ()  # with any, staff must confirm the plan
    notices: tuple[Notice, ...] = ()
    marks: tuple[MarkStep, ...] = ()
    labs: tuple[str, ...] = ()  # those that it concerns
    students: tuple[int, ...] = ()  # those whose grade in any of them is stored anew
    basis: str = ""  # a digest of the moves, the cautions, and the grades that they start from
    change: int = 0  # its number, once it is committed


@dataclass(frozen=True)
class Consent:
    """Who asks for a change, and what they had been shown."""

    author: str = ""  # empty for a student, and for the grader itself
    seen: int | None = None  # the last change that their page had
    basis: str = ""  # of a plan that they have confirmed
    unseen_too: bool = False  # they take whatever plan there is, and read it afterwards
    request: str | None = None  # names their form, which acts once however often it is sent


class Unconfirmed(Refused):
    """Nothing was changed. With this plan's basis as consent, the same change goes through."""

    def __init__(self, plan: Plan, has_changed: bool = False) -> None:
        super().__init__(Notice("Nothing was changed."))
        self.plan = plan
        self.has_changed = has_changed  # another plan had been confirmed


class Stale(Refused):
    """The page that asked for the change did not show what is there now."""


def plan_of(book: Gradebook, change: Change, author: str, workers: Pool | None = None) -> Plan:
    """Work out what a change would do, and change nothing."""
    try:
        _carry_out(book, change, Consent(author), workers, keep=False)
    except Unconfirmed as question:
        return question.plan
    raise AssertionError("a plan that is not to be kept is never confirmed")


def commit(book: Gradebook, change: Change, consent: Consent, workers: Pool | None = None) -> Plan:
    """Make a change in one transaction, or raise and make none of it."""
    return _carry_out(book, change, consent, workers, keep=True)


def _carry_out(
    book: Gradebook, change: Change, consent: Consent, workers: Pool | None, keep: bool
) -> Plan:
    """Score many students between two tries, so that nobody waits for the gradebook meanwhile."""
    scorer, now = Scorer(book, workers), datetime.now(timezone.utc)
    for _ in range(_TRIES - 1):
        try:
            with book.transaction():
                return _apply(book, change, consent, scorer, now, keep)
        except ScoreFirst as many:
            scorer.prepare(many.rules, many.inputs)
    scorer.may_leave = False
    with book.transaction():
        return _apply(book, change, consent, scorer, now, keep)


def _apply(
    book: Gradebook, change: Change, consent: Consent, scorer: Scorer, now: datetime, keep: bool
) -> Plan:
    if consent.request and (earlier := book.history.change_of(consent.request)):
        return Plan(change=earlier)
    number = book.history.begin_change(consent.author, consent.request)
    ledger = Ledger(book, consent.author, number, now)
    change.apply(ledger)
    labs = [
        rescore(book, lab_id, students, scorer, number, now)
        for lab_id, students in sorted(ledger.touched.items())
        if book.labs.version(lab_id)
    ]
    if consent.seen is not None:
        _refuse_if_stale(book, labs, consent.seen)
    plan = _plan(change, ledger, labs)
    is_other_plan = bool(consent.basis) and consent.basis != plan.basis
    lacks_consent = plan.cautions and not (consent.basis or consent.unseen_too)
    if is_other_plan or lacks_consent or not keep:
        raise Unconfirmed(plan, is_other_plan)
    for lab in labs:
        lab.store(book, number)
    book.history.end_change(_receipt(plan, ledger))
    return replace(plan, change=number)


def _plan(change: Change, ledger: Ledger, labs: list[Rescored]) -> Plan:
    moves = [*ledger.moves, *(move for lab in labs for move in lab.moves)]
    cautions = [*ledger.cautions, *(caution for lab in labs for caution in lab.cautions)]
    released = sum(move.is_released for move in moves)
    if released and not change.is_direct:
        cause = f"This moves {plural(released, 'released grade')}, which students can see."
        cautions.insert(0, Caution(Notice(cause)))
    facts = [(each.lab_id, each.student, each.line.move, each.starts_from) for each in moves]
    return Plan(
        moves=tuple(moves),
        cautions=tuple(cautions),
        notices=tuple(dict.fromkeys(ledger.notices)),
        marks=tuple(ledger.marks),
        labs=tuple(lab.lab_id for lab in labs),
        students=tuple(student for lab in labs for student in lab.students),
        basis=short_digest((facts, cautions)),
    )


def _refuse_if_stale(book: Gradebook, labs: list[Rescored], seen: int) -> None:
    later = [change for lab in labs for change in lab.last_changes if change > seen]
    if not later:
        return
    receipts = filter(None, map(book.history.receipt, set(later)))
    authors = sorted({receipt.author for receipt in receipts})
    if "" in authors:
        cause = "The work changed while you read it, or its result did."
    else:
        whose = "this work" if len(later) == 1 else f"the work of {plural(len(later), 'student')}"
        cause = f"Since you opened the page, {some_of(authors)} made a change to {whose}."
    raise Stale(Notice(f"{cause} Look at it as it is now, and send yours again if it still holds."))


def _receipt(plan: Plan, ledger: Ledger) -> Receipt:
    few = plan.moves[:_MOST_MOVES_IN_A_RECEIPT]
    return Receipt(
        change=ledger.number,
        author=ledger.author,
        moved=len(plan.moves),
        moves={str(each.student): [each.line.before, each.line.after] for each in few},
        notes=[notice.cause for notice in plan.notices[:_MOST_MOVES_IN_A_RECEIPT]],
    )
