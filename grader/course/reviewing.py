"""What staff need to work through a class: who is next, and comments to use again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from grader.core.errors import UsageError
from grader.core.model import figure
from grader.course.decisions import Decision
from grader.course.lab_state import LabState
from grader.course.publishing import class_rows, publish
from grader.course.results import NOT_GRADED
from grader.course.store import Attempt, Gradebook
from grader.kit.lab import Lab
from grader.reports import ClassRow

_MOST_PHRASES = 100


@dataclass(frozen=True)
class Phrase:
    """A comment that was given before, with the points that went with it."""

    id: int  # of the first mark that had it
    comment: str
    points: str
    uses: int


@dataclass(frozen=True)
class Neighbours:
    """The ids on either side of a student, going round the end. Empty if there is no other."""

    before: str
    after: str


def live_rows(book: Gradebook, lab: Lab) -> list[ClassRow]:
    """The class page's rows. While a portal runs, work with no run is waiting and not at fault."""
    rows = list(class_rows(book, lab))
    for row in rows:
        if row["category"] == "error" and row["note"].startswith(NOT_GRADED):
            row["category"], row["note"] = "queued", ""
    return rows


def to_review(rows: Sequence[ClassRow]) -> list[str]:
    return [
        row["id"]
        for row in rows
        if row["category"] in ("needs-review", "error") or row["stale_marks"]
    ]


def neighbours(ids: Sequence[str], student_id: str) -> Neighbours:
    """`ids` are in order, and need not hold the student."""
    circle = [each for each in ids if each > student_id] + [e for e in ids if e < student_id]
    return Neighbours(circle[-1], circle[0]) if circle else Neighbours("", "")


def phrases(book: Gradebook, lab: Lab) -> list[Phrase]:
    """The most used first. Notes on extensions and the like are private, and are left out."""
    first: dict[tuple[str, str], int] = {}
    uses: Counter[tuple[str, str]] = Counter()
    for filed in book.marks.history(lab.id):
        mark = filed.mark
        if mark.comment and mark.kind in ("comment", "points") and not filed.undone:
            key = mark.comment, figure(mark.points) if mark.kind == "points" else ""
            first.setdefault(key, mark.id)
            uses[key] += 1
    return [Phrase(first[key], *key, count) for key, count in uses.most_common(_MOST_PHRASES)]


def with_phrase(book: Gradebook, lab: Lab, decision: Decision, phrase_id: str) -> Decision:
    """Fill in an earlier comment and its points, unless a comment was typed."""
    if not phrase_id or decision.comment.strip():
        return decision
    for phrase in phrases(book, lab):
        if str(phrase.id) == phrase_id:
            return replace(
                decision, comment=phrase.comment, points=decision.points or phrase.points
            )
    raise UsageError("That comment has been undone since. Choose another, or type it.")


def count_attempt(book: Gradebook, state: LabState, attempt: Attempt) -> None:
    """Grade a student by an earlier attempt, until they hand in another."""
    student_id = state.entry.submission.id
    book.students.count_attempt(state.lab.id, student_id, attempt.id)
    publish(book, state.lab)
