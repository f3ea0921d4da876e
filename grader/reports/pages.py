"""The three pages. To extend one, render another template with that page's context."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from grader.core.model import Grade, ScoreChange
from grader.kit.lab import Lab
from grader.kit.scoring import deduction_of
from grader.reports.listing import list_sources
from grader.reports.names import file_link
from grader.reports.overview import Overview, survey
from grader.reports.problems import check_sections, group_id
from grader.reports.render import render, script
from grader.reports.rows import ClassRow, proposal_row
from grader.reports.view import STATUSES, View, replaced_marks, staff_view, student_view

MOST_CHANGES_SHOWN = 500
Context = dict[str, Any]
# From "staff" or "reports", and a student's id, to the address of that page.
Link = Callable[[str, str], str]


@dataclass(frozen=True)
class ClassPage:
    lab: Lab
    overview: Overview
    notices: Sequence[str]
    history: Sequence[ScoreChange]  # the newest first; one more than is shown, if there are more
    link: Link
    similarity_url: str

    statuses = STATUSES

    @property
    def changes(self) -> Sequence[ScoreChange]:
        return self.history[:MOST_CHANGES_SHOWN]

    @property
    def script(self) -> Markup:
        return Markup(script())


def student_page(lab: Lab, grade: Grade) -> str:
    return render("student.html", student_context(lab, grade))


def staff_page(lab: Lab, grade: Grade) -> str:
    return render("staff.html", staff_context(lab, grade))


def class_page(
    lab: Lab,
    rows: Iterable[ClassRow],
    notices: Sequence[str] = (),
    link: Link = file_link,
    changes: Sequence[ScoreChange] = (),
    similarity_url: str = "",
) -> str:
    page = ClassPage(lab, survey(lab, rows), notices, changes, link, similarity_url)
    return render("class.html", {"course": lab.course, "page": page})


def student_context(lab: Lab, grade: Grade) -> Context:
    return _context(lab, student_view(lab, grade))


def staff_context(
    lab: Lab,
    grade: Grade,
    link: Link = lambda folder, student_id: f"../{file_link(folder, student_id)}",
    class_url: str = "../index.html",
) -> Context:
    return {
        **_context(lab, staff_view(lab, grade)),
        "grade": grade,
        "replaced": replaced_marks(grade.marks),
        "proposal": proposal_row(grade),
        "deduction_of": deduction_of,
        "lab_id": lab.id,
        "group": group_id(grade.outcome),
        "report_url": link("reports", grade.submission.id),
        "class_url": class_url,
    }


def _context(lab: Lab, view: View) -> Context:
    return {
        "view": view,
        "course": view.course,
        "listings": list_sources(view),
        "sections": check_sections(lab, view.checks),
    }
