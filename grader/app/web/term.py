"""The term in the portal: every total for staff, and for a student only their own."""

from __future__ import annotations

from starlette.responses import Response

from grader.app.web.advice import for_a_page
from grader.app.web.site import Visit, download
from grader.app.web.staff_pages import student_url
from grader.course.anonymity import Names
from grader.course.term import own_term, work_out_term
from grader.kit.lab import Lab
from grader.reports.term import Term, term_csv


def staff_page(visit: Visit) -> Response:
    term = _term(visit)
    hidden = {lab.id for lab in term.labs if Names(visit.portal.book, lab).hidden}

    def link(lab: Lab, student_id: str | None = None) -> str:
        if visit.portal.labs.get(lab.id) is None or (student_id and lab.id in hidden):
            return ""  # it would tell whose work is behind an alias
        return visit.lab_url(lab) if student_id is None else student_url(visit, student_id, lab=lab)

    return visit.page("staff_term.html", term=term, link=link, advice=for_a_page)


def staff_csv(visit: Visit) -> Response:
    return download("term.csv", term_csv(_term(visit)).encode())


def student_page(visit: Visit) -> Response:
    book, labs = visit.portal.book, visit.portal.labs
    score = own_term(book, labs.kit, visit.person)
    # A lab that the portal does not serve may not have been announced yet.
    cells = [
        e for e in score.cells if labs.get(e.result.lab.id) or e.result.state != "not-released"
    ]
    return visit.page("student_term.html", score=score, cells=cells, settings=labs.kit.rubric.term)


def _term(visit: Visit) -> Term:
    return work_out_term(visit.portal.book, visit.portal.labs.kit, now=visit.now)
