"""How the portal's staff pages name students: as they are, or by aliases while names are hidden.

It guards against bias, not against a TA who wants to know: any of them can show the names again.
"""

from __future__ import annotations

import hmac
import re
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass, replace
from typing import Any

from grader.core.model import Grade, ScoreChange, Submission
from grader.course.store import Gradebook
from grader.course.store.questions import Question
from grader.kit.lab import Lab
from grader.reports import ClassRow

_PREFIX = "anon-"
_MASK = "▒▒▒"
_SHORTEST = 3  # anything shorter is more often a variable than a name
_PERSONAL_KEY = re.compile("id|email|name|login|number")
# Where a student's own words may stand in a grade. The rest is the kit's or the grader's.
_OWN_WORDS = {"text", "notes", "problem", "review", "reasons", "message", "printed", "actual"}
_OWN_WORDS |= {"log", "staff_detail", "comment", "error", "remedy"}


class Names:
    def __init__(self, book: Gradebook, lab: Lab) -> None:
        self._book, self._lab = book, lab
        self._salt, self.hidden = book.staff.aliases(lab.id)

    def shown(self, student_id: str) -> str:
        return self._alias(student_id) if self.hidden else student_id

    def real(self, shown: str) -> str:
        """The id behind an alias, also on a page that was drawn before names were shown again."""
        if not self._salt or not shown.startswith(_PREFIX):
            return shown
        ids = (each.submission.id for each in self._book.students.entries(self._lab.id))
        return next((each for each in ids if self._alias(each) == shown), shown)

    def rows(self, rows: Iterable[ClassRow]) -> list[ClassRow]:
        """In the order of the ids shown, so that a place in the list tells nothing."""
        rows = list(rows)
        for row in rows if self.hidden else ():
            mask = self.mask_for(Submission(row["id"], row["name"]))
            row["example"] = {key: mask(text) for key, text in row["example"].items()}
            row["id"], row["name"], row["note"] = self.shown(row["id"]), "", mask(row["note"])
        return sorted(rows, key=lambda row: row["id"])

    def changes(self, changes: Iterable[ScoreChange]) -> list[ScoreChange]:
        if not self.hidden:
            return list(changes)
        students = {
            e.submission.id: e.submission for e in self._book.students.entries(self._lab.id)
        }
        masked = []
        for each in changes:
            mask = self.mask_for(students.get(each.student, Submission(each.student)))
            causes, marks = tuple(map(mask, each.causes)), mask(each.marks)
            masked.append(
                replace(each, student=self.shown(each.student), name="", causes=causes, marks=marks)
            )
        return masked

    def question(self, question: Question) -> Question:
        entry = self._book.students.entry(self._lab.id, question.student) if self.hidden else None
        if entry is None:
            return question
        mask = self.mask_for(entry.submission)
        texts = mask(question.subject), mask(question.text), mask(question.answer)
        alias = self.shown(question.student)
        return replace(question, student=alias, subject=texts[0], text=texts[1], answer=texts[2])

    def grade(self, grade: Grade) -> Grade:
        if not self.hidden:
            return grade
        masked: Grade = _masked(grade, self.mask_for(grade.submission))
        alias = self.shown(grade.submission.id)
        who = replace(masked.submission, id=alias, name="", group="", identity={})
        return replace(masked, submission=who)

    def mask_for(self, student: Submission) -> Callable[[str], str]:
        """Blots out the student's id and the words of their name, as in a file's header."""
        keys = [value for key, value in student.identity.items() if _PERSONAL_KEY.search(key)]
        parts = re.findall(r"[^\W\d_]+", student.name)
        words = [each for each in (student.id, *keys, *parts) if len(each) >= _SHORTEST]
        if not self.hidden or not (words or parts):
            return str
        # Short words of a name, such as Li, count only as they are written there.
        spellings = [f"(?i:{re.escape(each)})" for each in sorted(words, key=len, reverse=True)]
        spellings += [each for each in parts if len(each) > 1]
        pattern = re.compile(rf"(?<![^\W_])(?:{'|'.join(spellings) or '(?!)'})(?![^\W_])")
        return lambda text: pattern.sub(_MASK, text)

    def _alias(self, student_id: str) -> str:
        return (
            _PREFIX + hmac.new(self._salt.encode(), student_id.encode(), "sha256").hexdigest()[:10]
        )


def _masked(value: Any, mask: Callable[[str], str], name: str = "") -> Any:
    if isinstance(value, str):
        return mask(value) if name in _OWN_WORDS else value
    if isinstance(value, tuple):
        return tuple(_masked(each, mask, name) for each in value)
    if is_dataclass(value) and not isinstance(value, type):
        own = {e.name: _masked(getattr(value, e.name), mask, e.name) for e in fields(value)}
        return replace(value, **own)
    return value
