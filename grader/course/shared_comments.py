"""A lab's shared list of comments with points.

A student has an item if they have a mark with its very text and points, however it was given.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from fractions import Fraction

from grader.core.errors import UsageError
from grader.core.model import Mark, figure
from grader.course import marking
from grader.course.decisions import MAX_COMMENT, Decision, read_points
from grader.course.store import Filed, Gradebook
from grader.course.store.staff import SharedComment
from grader.course.wording import short_digest
from grader.kit.lab import Lab

MAX_ITEMS = 100
_MOST_SUGGESTED = 20


def is_item(mark: Mark, item: SharedComment) -> bool:
    return _key(mark) == (item.text, item.points)


def uses(book: Gradebook, lab: Lab) -> Counter[tuple[str, Fraction]]:
    """How many students have each comment with its points, on the list or not."""
    held = {(e.student, _key(e.mark)) for e in book.marks.history(lab.id) if not e.undone}
    return Counter(key for _, key in sorted(held) if key[0])


def suggestions(book: Gradebook, lab: Lab) -> list[SharedComment]:
    """The commonest comments that staff have typed, and that are not on the list."""
    listed = {(item.text, item.points) for item in book.staff.comments(lab.id)}
    others = [key for key, _ in uses(book, lab).most_common() if key not in listed]
    return [SharedComment(0, *key) for key in others[:_MOST_SUGGESTED]]


def version(item: SharedComment) -> str:
    """For a form, so that an item is acted on only as the page showed it."""
    return f"{item.id}-{short_digest((item.text, item.points))}"


def find(book: Gradebook, lab: Lab, shown: str) -> SharedComment:
    for item in book.staff.comments(lab.id):
        if version(item) == shown:
            return item
    raise UsageError("Someone has changed or removed that comment. Look at the list as it is now.")


def new_item(book: Gradebook, lab: Lab, text: str, points: str) -> SharedComment | None:
    """What `add` would put on the list. None if it is there already."""
    item, listed = _read(0, text, points), book.staff.comments(lab.id)
    if any((each.text, each.points) == (item.text, item.points) for each in listed):
        return None
    if len(listed) >= MAX_ITEMS:
        raise UsageError(f"The list holds its limit of {MAX_ITEMS} comments. Remove one first.")
    return item


def add(book: Gradebook, lab: Lab, text: str, points: str) -> None:
    with book.transaction():
        if item := new_item(book, lab, text, points):
            book.staff.put_comment(lab.id, item)


def edit(book: Gradebook, lab: Lab, shown: str, text: str, points: str, author: str) -> int:
    """Change an item for everyone who has it, and say how many marks that was."""
    with book.transaction():
        old = find(book, lab, shown)
        new = _read(old.id, text, points)
        if new == old:
            return 0
        if any((e.text, e.points) == (new.text, new.points) for e in book.staff.comments(lab.id)):
            raise UsageError("The list has that very comment already.")
        held = _holders(book, lab, old)
        for each in held:
            book.marks.reword(each.mark.id, new.text, new.points, author)
        book.staff.put_comment(lab.id, new)
    marking.republish(book, lab, marking.Receipt())
    return len(held)


def remove(book: Gradebook, lab: Lab, shown: str) -> None:
    """Students keep it, as a mark like any other."""
    book.staff.remove_comment(find(book, lab, shown))


def give(
    book: Gradebook, lab: Lab, shown: str, student: str, author: str, seen: marking.Seen
) -> None:
    item = find(book, lab, shown)
    decision = Decision(figure(item.points) if item.points else "", item.text)
    marking.mark_student(book, lab, student, decision, author, replace(seen, comment=item))


def take_back(book: Gradebook, lab: Lab, shown: str, student: str, author: str) -> None:
    held = [e for e in _holders(book, lab, find(book, lab, shown)) if e.student == student]
    if not held:
        raise UsageError("Someone has taken that comment off this work already.")
    marking.undo_marks(book, lab, [each.mark.id for each in held], author)


def _holders(book: Gradebook, lab: Lab, item: SharedComment) -> list[Filed]:
    return [e for e in book.marks.history(lab.id) if not e.undone and is_item(e.mark, item)]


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
