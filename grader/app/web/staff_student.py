"""The staff's page for one student, and what its forms do."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from grader.app.web.advice import for_a_page
from grader.app.web.site import Visit, download
from grader.app.web.staff_class import changes_since
from grader.app.web.staff_pages import (
    act,
    draw,
    names_of,
    seen_by,
    shown_rows,
    student_url,
    whole_number,
)
from grader.app.web.student import numbered
from grader.core.errors import UsageError
from grader.core.model import Grade, Source
from grader.course import admission, marking, questions, reviewing, shared_comments
from grader.course.decisions import Decision
from grader.course.exports.base import zip_bytes
from grader.course.lab_state import LabState, lab_state_with
from grader.course.results import doubts_of, run_of, work_out
from grader.course.store import Person
from grader.course.wording import short_digest
from grader.reports.listing import Listing, plain_listing
from grader.reports.pages import staff_context, student_context

_TYPED = (
    *("points", "comment", "line", "check", "criterion", "score"),
    *("extend", "handed_in", "late_days"),
)


def page(visit: Visit, mistake: UsageError | None = None, new_link: str = "") -> Response:
    book, lab, state, names = visit.portal.book, visit.lab, _lab_state(visit), names_of(visit)
    student, counted, marks = state.entry.submission, state.entry.attempt, state.entry.marks
    reviewing.claim_first(book, lab, visit.person.id, [student.id])
    rows, run = shown_rows(visit), run_of(book, state.entry)
    grade = work_out(lab, state.entry, run)
    others = reviewing.circle([row["id"] for row in rows], names.shown(student.id))

    def url(each: str, page: str = "") -> str:
        return student_url(visit, each, page)

    shown = _as_shown(visit, grade)
    context = staff_context(lab, shown, lambda _, each: url(each, "/report"), visit.lab_url(lab))
    return draw(
        *(visit, "staff_student.html", mistake),
        **context,
        state=state,
        url=url,
        live=_live_state(visit, state),
        seen={
            "work": state.entry.work,
            "doubts": doubts_of(lab, grade),
            "newest": max((each.id for each in marks), default=0),
        },
        waiting=counted is not None and counted.id in visit.portal.queue.pending(lab.id),
        outdated=run is not None and run.tests != lab.fingerprint,
        can_accept=reviewing.can_accept(lab, grade),
        others=others,
        teammates=[names.shown(each) for each in book.students.team_of(lab.id, student.id)[1:]],
        to_review=len(reviewing.to_review(rows)),
        items=[
            (
                item,
                shared_comments.version(item),
                any(shared_comments.is_item(m, item) for m in marks),
            )
            for item in book.staff.comments(lab.id)
        ],
        unrun_files=_unrun_files(visit, state, grade),
        questions=[names.question(each) for each in book.questions.of(lab.id, student.id)],
        changes=names.changes(book.history.latest(lab.id, student=student.id)),
        moved=changes_since(visit, student.id),
        has_link=not names.hidden and _link_holder(visit, state) is not None,
        new_link=new_link,
    )


def live_state(visit: Visit) -> Response:
    state = _lab_state(visit)
    if visit.given("keep"):
        students = [state.entry.submission.id]
        reviewing.claim_first(visit.portal.book, visit.lab, visit.person.id, students)
    return JSONResponse(_live_state(visit, state))


def report(visit: Visit) -> Response:
    state = _lab_state(visit)
    grade = work_out(state.lab, state.entry, run_of(visit.portal.book, state.entry))
    context = student_context(visit.lab, _as_shown(visit, grade))
    back = _url(visit, state)
    return draw(visit, "staff_preview.html", None, **context, state=state, back=back)


def files(visit: Visit) -> Response:
    state, number = _lab_state(visit), visit.given("number")
    content = zip_bytes(visit.portal.book.students.files(numbered(state, number).work))
    whose = names_of(visit).shown(state.entry.submission.id)
    return download(f"{whose}-attempt-{number}.zip", content)


def mark(visit: Visit) -> Response:
    def give(state: LabState) -> None:
        book, lab, decision = visit.portal.book, visit.lab, _decision(visit)
        if decision == Decision(alone=decision.alone):
            raise UsageError("Write a comment, or give points.")
        # Only checked for now, so that a refusal of either leaves both undone.
        shared = decision.comment, decision.points
        is_new = visit.given("share") and shared_comments.new_item(book, lab, *shared)
        student_id = state.entry.submission.id
        marking.mark_student(book, lab, student_id, decision, visit.person.id, seen_by(visit))
        if is_new:
            shared_comments.add(book, lab, *shared)

    return _act(visit, give)


def toggle_comment(visit: Visit) -> Response:
    def toggle(state: LabState) -> None:
        book, student_id, item = visit.portal.book, state.entry.submission.id, visit.given("item")
        if visit.given("has"):
            shared_comments.take_back(book, visit.lab, item, student_id, visit.person.id)
        else:
            shared_comments.give(book, visit.lab, item, student_id, visit.person.id, seen_by(visit))

    return _act(visit, toggle)


def undo(visit: Visit) -> Response:
    def take_back(state: LabState) -> None:
        numbers, student_id = [whole_number(visit, "mark") or 0], state.entry.submission.id
        marking.undo_marks(visit.portal.book, visit.lab, numbers, visit.person.id, student_id)

    return _act(visit, take_back)


def confirm(visit: Visit) -> Response:
    def renew(state: LabState) -> None:
        numbers, student_id = [whole_number(visit, "mark") or 0], state.entry.submission.id
        book, author = visit.portal.book, visit.person.id
        marking.confirm_marks(book, visit.lab, numbers, author, student_id, seen_by(visit))

    return _act(visit, renew)


def answer(visit: Visit) -> Response:
    def reply(state: LabState) -> None:
        number, text = visit.given("question"), visit.given("answer")
        student_id = state.entry.submission.id
        questions.answer(visit.portal.book, visit.lab, student_id, number, text, visit.person.id)

    return _act(visit, reply)


def regrade(visit: Visit) -> Response:
    def queue(state: LabState) -> None:
        if state.entry.attempt:
            visit.portal.regrade(visit.lab, state.entry.attempt)

    return _act(visit, queue)


def count(visit: Visit) -> Response:
    def choose(state: LabState) -> None:
        attempt = numbered(state, visit.given("number"))
        reviewing.count_attempt(visit.portal.book, state, attempt, _seen_work(visit, state))
        visit.portal.queue.add(visit.lab.id, [attempt])  # by today's tests

    return _act(visit, choose)


def pick(visit: Visit) -> Response:
    def choose(state: LabState) -> None:
        visit.portal.pick_file(state, visit.given("file"), _seen_work(visit, state))

    return _act(visit, choose)


def replace_link(visit: Visit) -> Response:
    state = _lab_state(visit)
    holder = _link_holder(visit, state)
    if holder is None:
        return page(
            visit, UsageError("This student is not on the portal's roster, so has no link.")
        )
    with visit.site.sent.once({"replace": "link", **visit.form.fields}) as first:
        if first:
            admission.replace_links(visit.portal.book, "student", [holder.id])
    renewed = _link_holder(visit, state) or holder
    return page(visit, new_link=admission.link_of(visit.site.address, renewed))


def _act(visit: Visit, action: Callable[[LabState], None]) -> Response:
    state = _lab_state(visit)
    return act(visit, lambda: action(state), page, _url(visit, state))


def _url(visit: Visit, state: LabState) -> str:
    return student_url(visit, names_of(visit).shown(state.entry.submission.id))


def _seen_work(visit: Visit, state: LabState) -> str:
    return visit.form.fields.get("work", state.entry.work)


def _decision(visit: Visit) -> Decision:
    return Decision(
        **{name: visit.given(name).strip() for name in _TYPED},
        passed={"pass": True, "fail": False}.get(visit.given("verdict")),
        reviewed=bool(visit.given("reviewed")),
        excuse=bool(visit.given("excuse")),
        alone=bool(visit.given("alone")),
    )


def _lab_state(visit: Visit) -> LabState:
    book, student_id = visit.portal.book, names_of(visit).real(visit.given("id"))
    with book.transaction(write=False):
        entry = book.students.entry(visit.lab.id, student_id)
        if entry is None:
            raise HTTPException(404, "This lab has no such student.")
        return lab_state_with(book, visit.lab, entry, visit.now)


def _live_state(visit: Visit, state: LabState) -> dict[str, str]:
    entry = state.entry
    holders = reviewing.holders(visit.portal.book, visit.lab)
    holder = holders.get(entry.submission.id, visit.person.id)
    return {
        "status": "" if holder == visit.person.id else f"{holder} has this work open.",
        "version": short_digest((entry.attempt, entry.marks)),
    }


def _as_shown(visit: Visit, grade: Grade) -> Grade:
    reasons = tuple(map(for_a_page, grade.score.reasons))
    outcome = replace(grade.outcome, error=for_a_page(grade.outcome.error))
    worded = replace(grade, outcome=outcome, score=replace(grade.score, reasons=reasons))
    return names_of(visit).grade(worded)


def _unrun_files(visit: Visit, state: LabState, grade: Grade) -> list[tuple[Listing, bool]]:
    attempt = state.entry.attempt
    if (
        attempt is None
        or attempt.run is None
        or (grade.outcome.sources and not grade.outcome.review)
    ):
        return []
    if any(each.verdict != "blocked" for each in grade.outcome.checks):
        return []
    mask, found = (
        names_of(visit).mask_for(grade.submission),
        visit.portal.unrun_files(state.lab, attempt),
    )
    return [
        (plain_listing(Source(mask(each.name), mask(each.text)), 100 + number), can_be_graded)
        for number, (each, can_be_graded) in enumerate(found)
    ]


def _link_holder(visit: Visit, state: LabState) -> Person | None:
    roster_id = state.entry.submission.identity.get("roster_id")
    people = visit.portal.book.portal.people("student")
    return next((each for each in people if each.id == roster_id), None)
