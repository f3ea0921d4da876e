"""What every export of grades is given, and which grades may leave."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from grader.core.model import Grade, Submission
from grader.core.text import plural
from grader.course.notices import Notice, Remedy
from grader.course.store.labs import Sheet
from grader.course.store.students import Student
from grader.kit.lab import Lab
from grader.reports.view import category_of

_NAMES_SHOWN = 10
_LEFT_OUT = {
    "needs-review": ("whose work needs review", Remedy.MARK),
    "error": ("whom the grader failed to grade", Remedy.SEE_ERRORS),
    "queued": ("whose work is still waiting to be graded. Export again once it is", None),
    "missing": ("with no work. A 0 is recorded only if staff set it", Remedy.SET_SCORE),
    "excused": ("with an excuse. Record that on the platform", None),
}


@dataclass(frozen=True)
class Options:
    sheet: Sheet | None = None  # the platform's own
    column: str | None = None  # the assignment's column in it
    scale: bool = False  # bring scores to the column's maximum, in proportion
    cap: bool = False  # lower scores above the maximum to it
    take_penalty: bool | None = None  # for lateness; None: as staff have said of this platform


@dataclass(frozen=True)
class Graded:
    student: Student
    grade: Grade
    addresses: Mapping[str, str] = field(default_factory=dict)  # for feedback, by platform


@dataclass(frozen=True)
class GradedClass:
    lab: Lab
    students: Sequence[Student]
    grades: Iterable[Graded]  # read one at a time


class Notices:
    """Gathers students under each thing that is to be said of them."""

    def __init__(self) -> None:
        self._general: list[Notice] = []
        self._students: dict[Notice, list[str]] = {}

    def add(self, cause: str, remedy: Remedy | None = None) -> None:
        self._general.append(Notice(cause, remedy))

    def about(
        self, student: Submission, cause: str, detail: str = "", remedy: Remedy | None = None
    ) -> None:
        """Name a student under a cause, in which {students} stands for how many there are."""
        facts = [fact for fact in (student.name, detail) if fact and fact != student.id]
        label = f"{student.id} ({', '.join(facts)})" if facts else student.id
        self._students.setdefault(Notice(cause, remedy), []).append(label)

    def left_out(self, student: Submission, reason: str, remedy: Remedy | None = None) -> None:
        self.about(student, f"Left out {{students}} {reason}.", remedy=remedy)

    def as_list(self) -> list[Notice]:
        notices = list(self._general)
        for notice, labels in self._students.items():
            names = "; ".join(labels[:_NAMES_SHOWN])
            if labels[_NAMES_SHOWN:]:
                names += f"; and {len(labels) - _NAMES_SHOWN:,} more"
            cause = notice.cause.replace("{students}", plural(len(labels), "student"))
            notices.append(replace(notice, cause=cause, detail=names))
        return notices


def is_final(grade: Grade, notices: Notices) -> bool:
    """Tell whether the score may go on a record. If not, a notice says why."""
    if grade.score.total is None:
        notices.left_out(grade.submission, *_LEFT_OUT[category_of(grade.score)])
    return grade.score.total is not None
