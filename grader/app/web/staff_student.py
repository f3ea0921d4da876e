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
from grader.course.lab_state import LabState, dossier_with
from grader.course.results import run_of, work_out
from grader.course.store import Person
from grader.reports.pages import staff_context, student_context

_TYPED = (
    *("points", "comment", "line", "check", "criterion", "score"),
    *("extend", "handed_in", "late_days"),
)


def page(visit: Visit, mistake: str = "", new_link: str = "") -> Response:
    book, lab, dossier = visit.portal.book, visit.lab, _dossier(visit)
    student_id, counted = dossier.entry.submission.id, dossier.entry.attempt
    rows = reviewing.live_rows(book, lab)
    to_review = reviewing.to_review(rows)

    def url(each: str, page: str = "") -> str:
        return student_url(visit, lab, each, page)

    grade = _grade(visit, dossier)
    context = staff_context(lab, grade, lambda _, each: url(each, "/report"), visit.lab_url(lab))
    return visit.page(
        "staff_student.html",
        422 if mistake else 200,
        **context,
        dossier=dossier,
        url=url,
        waiting=counted is not None and counted.id in visit.portal.queue.pending(lab.id),
        in_class=reviewing.neighbours([row["id"] for row in rows], student_id),
        in_review=reviewing.neighbours(to_review, student_id),
        to_review=len(to_review),
        phrases=reviewing.phrases(book, lab),
        has_link=_link_holder(visit, dossier) is not None,
        new_link=new_link,
        mistake=mistake,
        typed=visit.form.fields if mistake else {},
    )


def report(visit: Visit) -> Response:
    dossier = _dossier(visit)
    return visit.page(
        "staff_preview.html",
        **student_context(visit.lab, _grade(visit, dossier)),
        dossier=dossier,
        back=student_url(visit, visit.lab, dossier.entry.submission.id),
    )


def files(visit: Visit) -> Response:
    dossier, number = _dossier(visit), visit.given("number")
    content = zip_bytes(visit.portal.book.students.files(numbered(dossier, number).work))
    return download(f"{dossier.entry.submission.id}-attempt-{number}.zip", content)


def mark(visit: Visit) -> Response:
    def give(dossier: LabState) -> None:
        book, lab, counted = visit.portal.book, visit.lab, dossier.entry.attempt
        if visit.given("work") != dossier.entry.work:
            number = f"attempt {dossier.number_of(counted)}" if counted else "nothing"
            raise UsageError(
                f"The work changed while you read it: now {number} counts. Look again."
            )
        decision = reviewing.with_phrase(book, lab, _decision(visit), visit.given("phrase"))
        if decision == Decision():
            raise UsageError("Write a comment, or give points.")
        marking.mark_student(book, lab, dossier.entry.submission.id, decision, visit.person.id)

    return _act(visit, give)


def undo(visit: Visit) -> Response:
    def take_back(dossier: LabState) -> None:
        numbers = [each.id for each in dossier.entry.marks if str(each.id) == visit.given("mark")]
        if not numbers:
            raise UsageError("That mark is undone already.")
        marking.undo_marks(visit.portal.book, visit.lab, numbers, visit.person.id)

    return _act(visit, take_back)


def regrade(visit: Visit) -> Response:
    def queue(dossier: LabState) -> None:
        visit.portal.follow_kit()
        visit.portal.queue.add(visit.lab.id, filter(None, [dossier.entry.attempt]), rerun=True)

    return _act(visit, queue)


def count(visit: Visit) -> Response:
    def choose(dossier: LabState) -> None:
        attempt = numbered(dossier, visit.given("number"))
        reviewing.count_attempt(visit.portal.book, dossier, attempt)
        visit.portal.queue.add(visit.lab.id, [attempt])  # by today's tests

    return _act(visit, choose)


def replace_link(visit: Visit) -> Response:
    dossier = _dossier(visit)
    holder = _link_holder(visit, dossier)
    if holder is None:
        return page(visit, "This student is not on the portal's roster, and so has no link.")
    with visit.site.sent.once({"replace": "link", **visit.form.fields}) as first:
        if first:
            admission.replace_links(visit.portal.book, "student", [holder.id])
    renewed = _link_holder(visit, dossier) or holder
    return page(visit, new_link=admission.link_of(visit.site.address, renewed))


def _act(visit: Visit, action: Callable[[LabState], None]) -> Response:
    dossier = _dossier(visit)
    try:
        with visit.site.sent.once(
            {"to": visit.request.scope["path"], **visit.form.fields}
        ) as first:
            if first:
                action(dossier)
    except UsageError as mistake:
        return page(visit, str(mistake))
    anchor = visit.given("anchor")
    url = student_url(visit, visit.lab, dossier.entry.submission.id)
    return see(f"{url}#{anchor}" if anchor else url)


def _decision(visit: Visit) -> Decision:
    return Decision(
        **{name: visit.given(name).strip() for name in _TYPED},
        passed={"pass": True, "fail": False}.get(visit.given("verdict")),
        reviewed=bool(visit.given("reviewed")),
        excuse=bool(visit.given("excuse")),
    )


def _dossier(visit: Visit) -> LabState:
    book = visit.portal.book
    with book.transaction(write=False):
        entry = book.students.entry(visit.lab.id, visit.given("id"))
        if entry is None:
            raise HTTPException(404, "This lab has no such student.")
        return dossier_with(book, visit.lab, entry, visit.now)


def _grade(visit: Visit, dossier: LabState) -> Grade:
    return work_out(dossier.lab, dossier.entry, run_of(visit.portal.book, dossier.entry))


def _link_holder(visit: Visit, dossier: LabState) -> Person | None:
    roster_id = dossier.entry.submission.identity.get("roster_id")
    people = visit.portal.book.portal.people("student")
    return next((each for each in people if each.id == roster_id), None)
