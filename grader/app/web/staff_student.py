"""The staff's page for one student, and what its forms do."""

from __future__ import annotations

from collections.abc import Callable

from starlette.exceptions import HTTPException
from starlette.responses import Response

from grader.app.web.site import Visit, download, see
from grader.app.web.staff_class import student_url
from grader.app.web.student import numbered
from grader.core.errors import UsageError
from grader.core.model import Grade
from grader.course import admission, marking, reviewing
from grader.course.decisions import Decision
from grader.course.exports.base import zip_bytes
from grader.course.lab_state import LabState, lab_state_with
from grader.course.results import run_of, work_out
from grader.course.store import Person
from grader.reports.pages import staff_context, student_context

_TYPED = (
    *("points", "comment", "line", "check", "criterion", "score"),
    *("extend", "handed_in", "late_days"),
)


def page(visit: Visit, mistake: str = "", new_link: str = "") -> Response:
    book, lab, state = visit.portal.book, visit.lab, _lab_state(visit)
    student_id, counted = state.entry.submission.id, state.entry.attempt
    rows = reviewing.live_rows(book, lab)
    to_review = reviewing.to_review(rows)

    def url(each: str, page: str = "") -> str:
        return student_url(visit, lab, each, page)

    grade = _grade(visit, state)
    context = staff_context(lab, grade, lambda _, each: url(each, "/report"), visit.lab_url(lab))
    return visit.page(
        "staff_student.html",
        422 if mistake else 200,
        **context,
        state=state,
        url=url,
        waiting=counted is not None and counted.id in visit.portal.queue.pending(lab.id),
        in_class=reviewing.neighbours([row["id"] for row in rows], student_id),
        in_review=reviewing.neighbours(to_review, student_id),
        to_review=len(to_review),
        phrases=reviewing.phrases(book, lab),
        has_link=_link_holder(visit, state) is not None,
        new_link=new_link,
        mistake=mistake,
        typed=visit.form.fields if mistake else {},
    )


def report(visit: Visit) -> Response:
    state = _lab_state(visit)
    return visit.page(
        "staff_preview.html",
        **student_context(visit.lab, _grade(visit, state)),
        state=state,
        back=student_url(visit, visit.lab, state.entry.submission.id),
    )


def files(visit: Visit) -> Response:
    state, number = _lab_state(visit), visit.given("number")
    content = zip_bytes(visit.portal.book.students.files(numbered(state, number).work))
    return download(f"{state.entry.submission.id}-attempt-{number}.zip", content)


def mark(visit: Visit) -> Response:
    def give(state: LabState) -> None:
        book, lab, counted = visit.portal.book, visit.lab, state.entry.attempt
        if visit.given("work") != state.entry.work:
            number = f"attempt {state.number_of(counted)}" if counted else "nothing"
            raise UsageError(
                f"The work changed while you read it: now {number} counts. Look again."
            )
        decision = reviewing.with_phrase(book, lab, _decision(visit), visit.given("phrase"))
        if decision == Decision():
            raise UsageError("Write a comment, or give points.")
        marking.mark_student(book, lab, state.entry.submission.id, decision, visit.person.id)

    return _act(visit, give)


def undo(visit: Visit) -> Response:
    def take_back(state: LabState) -> None:
        numbers = [each.id for each in state.entry.marks if str(each.id) == visit.given("mark")]
        if not numbers:
            raise UsageError("That mark is undone already.")
        marking.undo_marks(visit.portal.book, visit.lab, numbers, visit.person.id)

    return _act(visit, take_back)


def regrade(visit: Visit) -> Response:
    def queue(state: LabState) -> None:
        visit.portal.follow_kit()
        visit.portal.queue.add(visit.lab.id, filter(None, [state.entry.attempt]), rerun=True)

    return _act(visit, queue)


def count(visit: Visit) -> Response:
    def choose(state: LabState) -> None:
        attempt = numbered(state, visit.given("number"))
        reviewing.count_attempt(visit.portal.book, state, attempt)
        visit.portal.queue.add(visit.lab.id, [attempt])  # by today's tests

    return _act(visit, choose)


def replace_link(visit: Visit) -> Response:
    state = _lab_state(visit)
    holder = _link_holder(visit, state)
    if holder is None:
        return page(visit, "This student is not on the portal's roster, and so has no link.")
    with visit.site.sent.once({"replace": "link", **visit.form.fields}) as first:
        if first:
            admission.replace_links(visit.portal.book, "student", [holder.id])
    renewed = _link_holder(visit, state) or holder
    return page(visit, new_link=admission.link_of(visit.site.address, renewed))


def _act(visit: Visit, action: Callable[[LabState], None]) -> Response:
    state = _lab_state(visit)
    try:
        with visit.site.sent.once(
            {"to": visit.request.scope["path"], **visit.form.fields}
        ) as first:
            if first:
                action(state)
    except UsageError as mistake:
        return page(visit, str(mistake))
    anchor = visit.given("anchor")
    url = student_url(visit, visit.lab, state.entry.submission.id)
    return see(f"{url}#{anchor}" if anchor else url)


def _decision(visit: Visit) -> Decision:
    return Decision(
        **{name: visit.given(name).strip() for name in _TYPED},
        passed={"pass": True, "fail": False}.get(visit.given("verdict")),
        reviewed=bool(visit.given("reviewed")),
        excuse=bool(visit.given("excuse")),
    )


def _lab_state(visit: Visit) -> LabState:
    book = visit.portal.book
    with book.transaction(write=False):
        entry = book.students.entry(visit.lab.id, visit.given("id"))
        if entry is None:
            raise HTTPException(404, "This lab has no such student.")
        return lab_state_with(book, visit.lab, entry, visit.now)


def _grade(visit: Visit, state: LabState) -> Grade:
    return work_out(state.lab, state.entry, run_of(visit.portal.book, state.entry))


def _link_holder(visit: Visit, state: LabState) -> Person | None:
    roster_id = state.entry.submission.identity.get("roster_id")
    people = visit.portal.book.portal.people("student")
    return next((each for each in people if each.id == roster_id), None)
