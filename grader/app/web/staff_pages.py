"""This module gives the staff's pages their frame, words their plans, and acts on their forms."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from urllib.parse import urlencode

from starlette.responses import Response

from grader.app.web.forms import request_key
from grader.app.web.remedies import error_for_a_page, for_a_page
from grader.app.web.site import Frame, Visit, see
from grader.core.errors import UsageError
from grader.core.model import ScoreChange
from grader.core.text import plural
from grader.course.changes.plans import Change, Consent, Plan, Unconfirmed
from grader.course.portal.aliases import Names
from grader.course.store.grades import Receipt
from grader.course.values.notices import Notice, some_of
from grader.kit.lab import Lab

_MOST_CAUTIONS = 12
Page = Callable[[Visit, UsageError | None], Response]


@dataclass(frozen=True)
class ShownPlan:
    """This is a plan that waits to be confirmed, in the words of a page."""

    moves: Sequence[ScoreChange]
    cautions: Sequence[str]
    notices: Sequence[str]
    basis: str
    has_changed: bool  # since another was confirmed
    can_leave_some_out: bool


@dataclass(frozen=True)
class StaffFrame(Frame):
    action: str  # this page's address, without its query
    seen: int  # the last change from before the page was read
    plan: ShownPlan | None
    receipt: Receipt | None  # of the change that led here
    names_hidden: bool
    is_released: bool
    open_questions: int
    unmatched: int
    zone: tzinfo | None  # in which times are shown
    draft_page: str  # what the browser keeps this page's drafts under
    has_draft: bool  # as far as the portal has been told

    def student_url(self, shown_id: str, page: str = "") -> str:
        return student_url(self.lab_url, shown_id, page)

    def link(self, _folder: str, shown_id: str) -> str:
        return self.student_url(shown_id)


def staff_frame(
    visit: Visit, mistake: UsageError | None = None, draft_page: str = ""
) -> StaffFrame:
    """Call it before reading anything else, so that a change meanwhile makes the page stale."""
    book, frame = visit.book, visit.frame(error_for_a_page(mistake) if mistake else "")
    seen, lab = book.history.last_change(), frame.lab
    receipt = book.history.receipt(visit.number("change") or 0) if frame.saved else None
    if receipt and receipt.author != visit.person.id:
        receipt = None
    plan = None
    if isinstance(mistake, Unconfirmed):
        plan = shown_plan(visit, mistake.plan, mistake.has_changed)
    drafts = book.desks.drafts(lab.id) if lab else []
    return StaffFrame(
        **vars(replace(frame, saved=frame.saved if receipt else "")),
        action=visit.site.root + visit.request.scope["path"],
        seen=seen,
        plan=plan,
        receipt=receipt,
        names_hidden=lab is not None and names_of(visit).hidden,
        is_released=lab is not None and book.labs.released_at(lab.id) is not None,
        open_questions=sum(not each.answer for each in book.questions.of(lab.id)) if lab else 0,
        unmatched=book.students.count_waiting(),
        zone=_zone(visit, lab),
        draft_page=draft_page,
        has_draft=any(each[:2] == (visit.person.id, draft_page) for each in drafts),
    )


def shown_plan(visit: Visit, plan: Plan, has_changed: bool = False) -> ShownPlan:
    names = names_of(visit) if "lab" in visit.request.path_params else None
    moves = []
    for move in plan.moves:
        is_own_lab = names is not None and move.lab_id == visit.lab.id
        [line] = names.changes([move.line]) if names else [move.line]
        if move.lab_id and not is_own_lab:
            line = replace(line, student=f"{move.lab_id}, {line.student}")
        moves.append(line)
    alike: dict[Notice, list[str]] = {}
    for caution in plan.cautions:
        notice = caution.notice
        if names and names.hidden:
            notice = replace(notice, cause=names.mask_for(caution.student)(notice.cause), detail="")
        student = names.shown(caution.student) if names and caution.student else caution.student
        alike.setdefault(notice, []).append(student)
    cautions = [_caution(notice, students) for notice, students in alike.items()]
    more = len(cautions) - _MOST_CAUTIONS
    if more > 0:
        cautions[_MOST_CAUTIONS:] = [f"There are {more:,} more of these."]
    notices = shown_notices(visit, plan.notices) if names else for_a_page(plan.notices)
    some_charged = any(each.charged_before for each in plan.cautions)
    return ShownPlan(moves, cautions, notices, plan.basis, has_changed, some_charged)


def shown_notices(visit: Visit, notices: Sequence[Notice]) -> list[str]:
    if notices and names_of(visit).hidden:
        return [f"Show names to read {plural(len(notices), 'notice')} that may name students."]
    return for_a_page(notices)


def names_of(visit: Visit) -> Names:
    return Names(visit.book, visit.lab.id)


def student_url(lab_url: str, shown_id: str, page: str = "") -> str:
    # In the query, since an id may be anything, even `..`.
    return f"{lab_url}/student{page}?{urlencode({'id': shown_id})}"


def moved_by(visit: Visit, frame: StaffFrame) -> list[ScoreChange]:
    """List what the form that led to this page did to the lab's scores."""
    if frame.receipt is None:
        return []
    return names_of(visit).changes(visit.book.history.of_change(visit.lab.id, frame.receipt.change))


def act(
    visit: Visit,
    make_change: Callable[[], Change],
    page: Page,
    url: str,
    more: Mapping[str, str] | None = None,
) -> Response:
    """Commit what a form asks for, once however often it is sent, and go on to `url`.

    `more` is what the form brought besides its fields.
    """
    fields = {**visit.form.fields, **(more or {})}
    consent = Consent(
        author=visit.person.id,
        seen=visit.number("seen"),
        basis=visit.given("confirmed"),
        request=request_key(visit.request.scope["path"], fields),
    )
    try:
        change = visit.book.history.change_of(consent.request or "")
        change = change or visit.portal.commit(make_change(), consent).change
    except UsageError as mistake:
        visit.form.fields.update(fields)
        return page(visit, mistake)
    query = urlencode({"saved": visit.given("form") or "1", "change": change})
    address = f"{url}&{query}" if "?" in url else f"{url}?{query}"
    return see(f"{address}#{visit.given('anchor')}" if visit.given("anchor") else address)


def _caution(notice: Notice, students: Sequence[str]) -> str:
    [text] = for_a_page([notice])
    if len(students) == 1 or not students[0]:
        return f"{students[0]} {text}".strip()
    return f"Each of {some_of(students)} {text}"


def _zone(visit: Visit, lab: Lab | None) -> tzinfo | None:
    """Give the zone in which times are shown.

    The course's clock is that of its deadlines. The server's may be anywhere.
    """
    settings = [lab.settings] if lab else []
    settings += visit.portal.labs.kit.rubric.labs.values()
    return next((each.deadline.zone for each in settings if each.deadline), None)
