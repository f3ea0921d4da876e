"""Gathering feedback files, where one address may reach a whole team."""

from __future__ import annotations

from dataclasses import dataclass, replace

from grader.core.model import Grade, Submission
from grader.course.exports.base import Notices, is_final
from grader.kit.lab import Lab
from grader.reports import student_page, student_text


@dataclass(frozen=True)
class _Letter:
    who: Submission
    text: str | None  # None: this student has no final grade
    page: str


class Mailbag:
    def __init__(self, lab: Lab, notices: Notices, *, pages: bool = False) -> None:
        self._lab, self._notices, self._pages = lab, notices, pages
        self._letters: dict[str, list[_Letter]] = {}

    def post(self, grade: Grade, address: str | None, unreachable: str = "") -> None:
        """`address` is a file's path without its extension; without one, say `unreachable`."""
        who = replace(grade.submission, files={})
        if not is_final(grade, self._notices):
            letter = _Letter(who, None, "")
        elif address is None:
            self._notices.left_out(who, unreachable)
            return
        else:
            page = student_page(self._lab, grade) if self._pages else ""
            letter = _Letter(who, student_text(self._lab, grade), page)
        if address is not None:
            self._letters.setdefault(address, []).append(letter)

    def files(self) -> dict[str, bytes]:
        """A team gets a file only if it tells no member of another's marks."""
        files = {}
        for address, letters in self._letters.items():
            first = letters[0]
            if any(each.text != first.text for each in letters):
                for each in (each for each in letters if each.text is not None):
                    self._notices.left_out(
                        each.who,
                        "whose feedback differs from a teammate's, who would see it too. "
                        "Send each their own page from reports/",
                    )
            elif first.text is not None:
                files[f"{address}.txt"] = first.text.encode()
                if first.page and len(letters) == 1:  # a page bears one student's name
                    files[f"{address}.html"] = first.page.encode("utf-8", "replace")
        return files
