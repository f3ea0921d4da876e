"""This module serves the term: every total for staff, and for a student only their own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.responses import Response

from grader.app.web.remedies import error_for_a_page, for_a_page
from grader.app.web.site import Visit, download
from grader.app.web.staff_pages import ShownPlan, act, shown_plan, staff_frame, student_url
from grader.app.web.student import own_key
from grader.core.errors import UsageError
from grader.course.changes.regrades import UseTermRules, kit_is_held
from grader.course.outputs import term as terms
from grader.course.portal.aliases import Names
from grader.course.values.notices import Notice
from grader.kit.lab import Lab
from grader.kit.load import Kit
from grader.kit.schema import TermSettings
from grader.kit.term import TermCell, TermScore
from grader.reports.term import TermPage, term_csv


@dataclass(frozen=True)
class StaffTermPage(TermPage):
    refusal: str  # why there is no term.csv
    plan: ShownPlan | None  # of an edit of the rubric's `term` that waits


@dataclass(frozen=True)
class OwnTermPage:
    score: TermScore
    cells: Sequence[TermCell]
    settings: TermSettings


def staff_page(visit: Visit, mistake: UsageError | None = None) -> Response:
    portal, book = visit.portal, visit.book
    refusal = ""
    try:
        kit = _checked_kit(visit)
    except UsageError as error:
        kit, refusal = portal.labs.kit, error_for_a_page(error)
    frame, term = staff_frame(visit, mistake), terms.work_out_term(book, kit, visit.now)
    hidden = {lab.id for lab in term.labs if Names(book, lab.id).hidden}

    def link(lab: Lab, student_id: str | None) -> str:
        if portal.labs.get(lab.id) is None or (student_id and lab.id in hidden):
            return ""  # it would tell whose work is behind an alias
        lab_url = visit.lab_url(lab)
        return lab_url if student_id is None else student_url(lab_url, student_id)

    plan = frame.plan
    if plan is None and not refusal and not terms.rules_are_in_force(book, kit):
        plan = shown_plan(visit, portal.plan_of(UseTermRules(kit), visit.person.id))
    held: list[Notice] = [kit_is_held(lab.id) for lab in portal.labs if portal.is_held(lab.id)]
    notices = for_a_page([*held, *terms.notices_on(book, term)])
    return visit.show("staff_term.html", StaffTermPage(term, notices, link, refusal, plan), frame)


def use_rules(visit: Visit) -> Response:
    return act(visit, lambda: UseTermRules(_checked_kit(visit)), staff_page, f"{visit.home}/term")


def staff_csv(visit: Visit) -> Response:
    try:
        term = terms.work_out_term(visit.book, _checked_kit(visit), visit.now)
    except UsageError as error:
        raise HTTPException(422, error_for_a_page(error)) from None
    return download("term.csv", term_csv(term).encode())


def student_page(visit: Visit) -> Response:
    labs = visit.portal.labs
    score = terms.own_term(visit.book, labs.kit, own_key(visit))
    # A lab that the portal does not serve may not have been announced yet.
    cells = [
        e for e in score.cells if labs.get(e.result.lab.id) or e.result.state != "not-released"
    ]
    page = OwnTermPage(score, cells, terms.rules_of(visit.book, labs.kit))
    return visit.show("student_term.html", page)


def _checked_kit(visit: Visit) -> Kit:
    """Give the kit as it is now, or refuse what `grader term` would."""
    visit.portal.follow_kit()
    labs = visit.portal.labs
    if labs.trouble:
        raise UsageError(f"The kit has a mistake, so the totals go by it as it was. {labs.trouble}")
    terms.check_rules(labs.kit)
    return labs.kit
