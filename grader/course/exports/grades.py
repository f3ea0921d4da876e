"""This module says what a format is given, and which grades and feedback may leave."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from grader.core.model import Grade, Submission
from grader.core.text import plural
from grader.course.exports.base import Export
from grader.course.intake.roster import Listing, Roster
from grader.course.store.book import Sheet
from grader.course.store.students import Student
from grader.course.values.notices import Notice, Remedy
from grader.kit.lab import Lab
from grader.reports.pages import student_page
from grader.reports.text import student_text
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


@dataclass(frozen=True)
class Column:
    """This is one assignment's column in a platform's sheet."""

    heading: str
    title: str
    id: str = ""
    maximum: Fraction | None = None


Rows = list[tuple[Listing, list[str]]]  # each student's cell in each column


@dataclass(frozen=True)
class WideSheet:
    """This says how to fill in a platform's sheet that has a column for each lab."""

    assignments: Callable[[Roster], Iterable[Column]]
    filled: Callable[[Roster, list[Column], Rows], tuple[str, bytes]]  # an extension, and a file
    over: Notice | None = None  # what the platform does with a score above the maximum
    takes_excuses: bool = False


@dataclass(frozen=True)
class Format:
    """This is one kind of file that is drawn from the grades."""

    make: Callable[[GradedClass, Options], Export]  # may raise UsageError
    how_to_upload: str
    wide: WideSheet | None = None
    has_late_policy: bool = False  # so students would pay twice, unless staff say who takes it


class Notices:
    """This gathers students under each thing that is to be said of them."""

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
            if len(labels) > _NAMES_SHOWN:
                names += f"; and {len(labels) - _NAMES_SHOWN:,} more"
            cause = notice.cause.replace("{students}", plural(len(labels), "student"))
            notices.append(replace(notice, cause=cause, detail=names))
        return notices


def is_final(grade: Grade, notices: Notices) -> bool:
    """Tell whether the score may go on a record. If not, a notice says why."""
    if grade.score.total is None:
        notices.left_out(grade.submission, *_LEFT_OUT[category_of(grade.score)])
    return grade.score.total is not None


@dataclass(frozen=True)
class _Feedback:
    who: Submission
    text: str | None  # None: this student has no final grade
    page: str


class FeedbackFiles:
    """This gathers feedback files, where one address may reach a whole team."""

    def __init__(self, lab: Lab, notices: Notices, *, pages: bool = False) -> None:
        self._lab, self._notices, self._pages = lab, notices, pages
        self._by_address: dict[str, list[_Feedback]] = {}

    def add(self, grade: Grade, address: str) -> None:
        """Gather feedback under a file's path, without its extension."""
        feedback = _Feedback(grade.submission, None, "")
        if is_final(grade, self._notices):
            page = student_page(self._lab, grade) if self._pages else ""
            feedback = _Feedback(grade.submission, student_text(self._lab, grade), page)
        self._by_address.setdefault(address, []).append(feedback)

    def add_unreachable(self, grade: Grade, reason: str, remedy: Remedy | None = None) -> None:
        if is_final(grade, self._notices):
            self._notices.left_out(grade.submission, reason, remedy)

    def files(self) -> dict[str, bytes]:
        """Give the files. A team gets one only if it tells no member of another's marks."""
        files = {}
        for address, shared in self._by_address.items():
            first = shared[0]
            if any(each.text != first.text for each in shared):
                for each in (each for each in shared if each.text is not None):
                    self._notices.left_out(
                        each.who,
                        "whose feedback differs from a teammate's, who would see it too. "
                        "Send each their own page from reports/",
                    )
            elif first.text is not None:
                files[f"{address}.txt"] = first.text.encode()
                if first.page and len(shared) == 1:  # a page bears one student's name
                    files[f"{address}.html"] = first.page.encode("utf-8", "replace")
        return files
