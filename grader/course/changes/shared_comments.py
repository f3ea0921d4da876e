"""This module changes a lab's shared list of comments with points.

A student has an item if they have a mark with its very text and points, however it was given.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction

from grader.core.errors import UsageError
from grader.core.model import Mark, figure
from grader.course.changes.decisions import MAX_COMMENT, Decision, read_points
from grader.course.changes.marks import GiveMarks, Marker, UndoMarks
from grader.course.changes.plans import Change, Ledger
from grader.course.grading.scoring import inputs_of
from grader.course.store import Gradebook
from grader.course.store.grades import SharedComment
from grader.course.values.notices import short_digest
from grader.kit.lab import Lab

MAX_ITEMS = 100
_MOST_SUGGESTED = 20


@dataclass(frozen=True)
class AddComment(Change):
    lab_id: str
    text: str
    points: str

    @property
    def is_direct(self) -> bool:
        return True

    def apply(self, ledger: Ledger) -> None:
        item, listed = (
            _read(0, self.text, self.points),
            ledger.book.marks.shared_comments(self.lab_id),
        )
        if any(_is_same(each, item) for each in listed):
            return
        if len(listed) >= MAX_ITEMS:
            raise UsageError(f"The list holds its limit of {MAX_ITEMS} comments. Remove one first.")
        ledger.book.marks.put_comment(self.lab_id, item)


@dataclass(frozen=True)
class EditComment(Change):
    """This changes an item for everyone who has it."""

    lab_id: str
    shown: str  # the item's version
    text: str
    points: str

    def apply(self, ledger: Ledger) -> None:
        marks = ledger.book.marks
        old = _find(ledger.book, self.lab_id, self.shown)
        new = _read(old.id, self.text, self.points)
        if new == old:
            return
        if any(_is_same(each, new) for each in marks.shared_comments(self.lab_id)):
            raise UsageError("The list has that very comment already.")
        marks.put_comment(self.lab_id, new)
        marker = Marker(ledger, self.lab_id)
        for filed in marks.of_lab(self.lab_id):
            if filed.undone_by is None and is_item(filed.mark, old):
                mark = replace(filed.mark, points=new.points, comment=new.text)
                mark = replace(mark, kind="points" if new.points else "comment")
                marker.renew(filed, replace(filed, mark=mark))


@dataclass(frozen=True)
class RemoveComment(Change):
    """This takes an item off the list. Students keep it, as a mark like any other."""

    lab_id: str
    shown: str

    def apply(self, ledger: Ledger) -> None:
        ledger.book.marks.remove_comment(_find(ledger.book, self.lab_id, self.shown))


@dataclass(frozen=True)
class ToggleComment(Change):
    """This gives an item to a student or their team, or takes it back."""

    lab_id: str
    shown: str
    student: int
    take_back: bool
    alone: bool

    @property
    def is_direct(self) -> bool:
        return True

    def apply(self, ledger: Ledger) -> None:
        item = _find(ledger.book, self.lab_id, self.shown)
        if not self.take_back:
            points = figure(item.points) if item.points else ""
            decision = Decision(points, item.text, alone=self.alone)
            GiveMarks(self.lab_id, self.student, decision).apply(ledger)
            return
        entry = Marker(ledger, self.lab_id).entry(self.student)
        marks = inputs_of(ledger.lab(self.lab_id), entry).marks
        numbers = [mark.id for mark in marks if is_item(mark, item)]
        if not numbers:
            raise UsageError("Someone has taken that comment off this work already.")
        UndoMarks(self.lab_id, numbers, self.student, self.alone).apply(ledger)


def is_item(mark: Mark, item: SharedComment) -> bool:
    return _key(mark) == (item.text, item.points)


def version(item: SharedComment) -> str:
    """Name an item for a form, so that it is acted on only as the page showed it."""
    return f"{item.id}-{short_digest((item.text, item.points))}"


def uses(book: Gradebook, lab: Lab) -> Counter[tuple[str, Fraction]]:
    """Count the students who have each comment with its points, on the list or not."""
    entries = book.enrolments.entries(lab.id)
    held = {(each.student, _key(mark)) for each in entries for mark in inputs_of(lab, each).marks}
    return Counter(key for _, key in sorted(held) if key[0])


def suggestions(
    listed: list[SharedComment], counts: Counter[tuple[str, Fraction]]
) -> list[SharedComment]:
    """Pick the commonest comments that staff have typed, and that are not on the list."""
    keys = {(item.text, item.points) for item in listed}
    others = [key for key, _ in counts.most_common() if key not in keys]
    return [SharedComment(0, *key) for key in others[:_MOST_SUGGESTED]]


def _find(book: Gradebook, lab_id: str, shown: str) -> SharedComment:
    for item in book.marks.shared_comments(lab_id):
        if version(item) == shown:
            return item
    raise UsageError("Someone has changed or removed that comment. Look at the list as it is now.")


def _is_same(one: SharedComment, other: SharedComment) -> bool:
    return (one.text, one.points) == (other.text, other.points)


def _key(mark: Mark) -> tuple[str, Fraction]:
    # Notes on extensions and the like are private, and are never offered as feedback.
    return (mark.comment if mark.kind in ("comment", "points") else ""), mark.points


def _read(number: int, text: str, points: str) -> SharedComment:
    text = text.replace("\r\n", "\n").strip()
    if not 0 < len(text) <= MAX_COMMENT:
        raise UsageError(f"A shared comment needs a text, of up to {MAX_COMMENT:,} characters.")
    amount = read_points(points) if points.strip() else Fraction(0)
    if Fraction(figure(amount)) != amount:
        raise UsageError("Give a shared comment's points with at most two decimal places.")
    return SharedComment(number, text, amount)
