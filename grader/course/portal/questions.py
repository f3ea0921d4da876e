"""This module takes a student's questions about a released grade, and staff's answers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from grader.core.errors import UsageError
from grader.core.model import Grade, figure
from grader.core.text import clip
from grader.course.changes.decisions import MAX_COMMENT
from grader.course.changes.plans import Change, Ledger
from grader.course.grading.lab_state import Closed, LabState, Refusal
from grader.course.store import Gradebook
from grader.course.values.notices import short_digest
from grader.kit.lab import Lab
from grader.reports.view import points_text, signed, student_view

MAX_QUESTIONS = 20  # for one student in one lab
MAX_LENGTH = 2000
_LONGEST_SUBJECT = 120


@dataclass(frozen=True)
class Subject:
    """This is something in a report that can be asked about."""

    about: str  # for staff only: a check's id may hold a hidden input
    title: str
    key: str  # made from what the student sees, and nothing else


def subjects(lab: Lab, grade: Grade) -> list[Subject]:
    titled = ((about, clip(title, _LONGEST_SUBJECT)) for about, title in _subjects(lab, grade))
    return [Subject(*each, short_digest((n, each[1]))) for n, each in enumerate(titled)]


def ask(book: Gradebook, state: LabState, grade: Grade | None, key: str, text: str) -> None:
    """Store a question. `grade` is the final one, if the student may see it."""
    if grade is None:
        raise Closed("Questions can be asked once your grade is out.")
    text = text.replace("\r\n", "\n").strip()
    if not 0 < len(text) <= MAX_LENGTH:
        raise Refusal(f"Write your question in up to {MAX_LENGTH:,} characters.")
    subject = next((each for each in subjects(state.lab, grade) if each.key == key), None)
    if subject is None:
        raise Refusal("Your report has changed. Read it again, and choose what to ask about.")
    with book.transaction():
        earlier = book.questions.of(state.lab.id, state.entry.student)
        waiting = [each.text for each in earlier if each.about == subject.about and not each.answer]
        if text in waiting:  # sent twice
            return
        if waiting:
            raise Refusal("You have asked about that already. Wait for the answer first.")
        if len(earlier) >= MAX_QUESTIONS:
            raise Closed(f"You have asked the {MAX_QUESTIONS} questions that one lab allows.")
        book.questions.add(state.lab.id, state.entry.student, subject.about, subject.title, text)


@dataclass(frozen=True)
class Answer(Change):
    """This stores staff's answer.

    It moves no score, but like a mark it is saved once, and has a receipt.
    """

    lab_id: str
    student: int
    number: str
    text: str

    def apply(self, ledger: Ledger) -> None:
        text = self.text.replace("\r\n", "\n").strip()
        if not 0 < len(text) <= MAX_COMMENT:
            raise UsageError(f"Write an answer, of up to {MAX_COMMENT:,} characters.")
        asked = ledger.book.questions.of(self.lab_id, self.student)
        question = next((each for each in asked if str(each.id) == self.number), None)
        if question is None:
            raise UsageError("This student has no such question.")
        if question.answer:
            raise UsageError(f"{question.answered_by} has answered it meanwhile. Yours was: {text}")
        ledger.book.questions.answer(question.id, text, ledger.author)


def _subjects(lab: Lab, grade: Grade) -> Iterator[tuple[str, str]]:
    view = student_view(lab, grade)
    criteria = lab.settings.criteria
    for mark in grade.marks:
        if mark.kind == "criterion" and mark.target in criteria:
            yield f"mark {mark.id}", criteria[mark.target].title or mark.target
        elif mark.kind == "score" and view.total:
            yield f"mark {mark.id}", f"The score of {figure(mark.points)} that staff set"
        elif mark.mend and not mark.stale:
            yield f"mark {mark.id}", "The mend that staff made"
        elif mark.kind in ("points", "comment"):
            points = f" ({points_text(signed(mark.points))})" if mark.points and view.total else ""
            points = points.replace("-", "−")
            yield f"mark {mark.id}", f"From staff{points}: {mark.comment or 'an adjustment'}"
    checks = list(enumerate(zip(grade.score.checks, view.checks, strict=False), 1))
    for number, (scored, shown) in sorted(checks, key=lambda each: each[1][1].verdict == "passed"):
        title = shown.title if shown.titled else f"Hidden check {number}"
        verdict = "passed" if shown.verdict == "passed" else "not passed"
        yield scored.result.check.id, f"{title} ({verdict})"
    if view.style_faults:
        yield "style", "The style points"
    if grade.score.late_penalty:
        yield "lateness", "The late penalty"
    yield "other", "Something else"
