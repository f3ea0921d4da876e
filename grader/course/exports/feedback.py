"""Gathering feedback files, where one address may reach a whole team."""

from __future__ import annotations

from dataclasses import dataclass

from grader.core.model import Grade, Submission
from grader.course.exports.grades import Notices, is_final
from grader.course.notices import Remedy
from grader.kit.lab import Lab
from grader.reports import student_page, student_text


@dataclass(frozen=True)
class _Feedback:
    who: Submission
    text: str | None  # None: this student has no final grade
    page: str


class FeedbackFiles:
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
        """A team gets a file only if it tells no member of another's marks."""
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
