"""The staff's pages for a whole class."""

from __future__ import annotations

from collections import Counter

from starlette.responses import JSONResponse, Response

from grader.app.web.advice import for_a_page
from grader.app.web.site import Visit, see
from grader.app.web.staff_pages import (
    act,
    draw,
    names_of,
    seen_by,
    shown_rows,
    student_url,
    whole_number,
)
from grader.core.errors import UsageError
from grader.core.model import ScoreChange
from grader.core.text import plural
from grader.course import marking, regrading, reviewing, shared_comments
from grader.course.decisions import Decision, describe
from grader.course.labs import outdated
from grader.course.publishing import class_rows
from grader.course.summary import notices_for
from grader.course.wording import short_digest
from grader.reports.pages import MOST_CHANGES_SHOWN, class_context

_HISTORY_PAGE = 2000


def home(visit: Visit) -> Response:
    book, cards = visit.portal.book, []
    for lab in visit.portal.labs:
        rows = list(class_rows(book, lab))
        cards.append(
            {
                "lab": lab,
                "students": len(rows),
                "categories": Counter(row["category"] for row in rows),
                "to_review": len(reviewing.to_review(rows)),
                "questions": sum(not each.answer for each in book.questions.of(lab.id)),
                "released": book.portal.released_at(lab.id),
            }
        )
    return visit.page("staff_home.html", cards=cards)


def class_page(visit: Visit, mistake: UsageError | None = None) -> Response:
    portal, book, lab, names = visit.portal, visit.portal.book, visit.lab, names_of(visit)
    live = live_state(visit)  # first, so that a change while the page is drawn is noticed
    rows, notices = shown_rows(visit), [*notices_for(book, lab), *portal.notices]
    if names.hidden and notices:
        notices = [f"Show names to read {plural(len(notices), 'notice')} that may name students."]
    notices += portal.troubles(lab)
    if not live["pending"] and not book.runs.any_preview(lab.id):
        notices += filter(None, [outdated(book, lab)])
    context = class_context(
        *(lab, rows, [for_a_page(each) for each in notices]),
        lambda _, each: student_url(visit, each),
        names.changes(book.history.latest(lab.id, MOST_CHANGES_SHOWN + 1)),
    )
    return draw(
        *(visit, "staff_class.html", mistake),
        **context,
        live=live,
        to_review=reviewing.to_review(rows),
        group_marks=marking.group_marks(book, lab),
        describe=describe,
        newest=book.marks.next_id() - 1,
        has_preview=book.runs.any_preview(lab.id),
        has_links=bool(book.portal.people("student")),
        moved=len(changes_since(visit)),
    )


def state(visit: Visit) -> Response:
    return JSONResponse(live_state(visit))


def live_state(visit: Visit) -> dict[str, object]:
    """A page that is open asks for this, and compares the version that it watches with its own."""
    portal, book, lab = visit.portal, visit.portal.book, visit.lab
    pending, reading = len(portal.queue.pending(lab.id)), portal.uploads.reading.get(lab.id)
    busy, stamps = portal.is_busy(lab), sorted(book.published.stamps(lab.id).items())
    status = f"{pending:,} in the queue" if pending else "The queue is empty"
    if reading:
        status = f"Reading the download: {reading.done:,} of {reading.total or '…'} students"
    facts = book.portal.released_at(lab.id), portal.troubles(lab), names_of(visit).hidden
    return {
        "pending": pending,
        "status": status,
        "busy": busy,
        "version": short_digest((stamps, facts)),
        "progress": short_digest((busy, bool(reading))),
    }


def changes_since(visit: Visit, student_id: str = "") -> list[ScoreChange]:
    """What the action that led to this page did to the scores, newest first."""
    since = whole_number(visit, "since")
    if since is None:
        return []
    return visit.portal.book.history.latest(visit.lab.id, student=student_id, after=since)


def history(visit: Visit) -> Response:
    before = whole_number(visit, "before")
    changes = visit.portal.book.history.latest(visit.lab.id, _HISTORY_PAGE, before=before)
    return draw(
        *(visit, "staff_history.html", None),
        changes=names_of(visit).changes(changes),
        earlier=changes[-1].id if len(changes) == _HISTORY_PAGE else None,
    )


def release(visit: Visit) -> Response:
    def change() -> None:
        book, lab, shown = visit.portal.book, visit.lab, whole_number(visit, "to_review")
        if visit.given("withhold"):
            book.portal.withhold(lab.id)
        else:
            reviewing.release(book, lab, visit.person.id, shown)

    return act(visit, change, class_page, visit.lab_url(visit.lab))


def hide_names(visit: Visit) -> Response:
    visit.portal.book.staff.hide_names(visit.lab.id, bool(visit.given("hide")))
    return see(visit.lab_url(visit.lab))


def regrade(visit: Visit) -> Response:
    url = f"{visit.lab_url(visit.lab)}/regrade"
    return act(visit, lambda: visit.portal.regrade(visit.lab), class_page, url)


def regrade_page(visit: Visit, mistake: UsageError | None = None) -> Response:
    book, lab, live = visit.portal.book, visit.lab, live_state(visit)
    waits = book.runs.any_preview(lab.id)
    preview = regrading.preview(book, lab) if waits and not live["pending"] else None
    changes = preview.changes if preview else changes_since(visit)[::-1]
    return draw(
        *(visit, "staff_regrade.html", mistake),
        live=live,
        preview=preview,
        changes=names_of(visit).changes(changes),
        outdated=for_a_page(outdated(book, lab)),
    )


def apply_regrade(visit: Visit) -> Response:
    book, lab = visit.portal.book, visit.lab
    if visit.given("discard"):
        return act(visit, lambda: book.runs.drop_previews(lab.id), regrade_page, visit.lab_url(lab))
    url = f"{visit.lab_url(lab)}/regrade"
    return act(visit, lambda: regrading.apply(book, lab, visit.given("effect")), regrade_page, url)


def mark_group(visit: Visit) -> Response:
    def give() -> None:
        decision = Decision(points=visit.given("points").strip(), comment=visit.given("comment"))
        if not (decision.points or decision.comment.strip()):
            raise UsageError("Write a comment, or give points.")
        book, group = visit.portal.book, visit.given("group")
        marking.mark_group(book, visit.lab, group, decision, visit.person.id, seen_by(visit))

    return act(visit, give, class_page, visit.lab_url(visit.lab))


def undo_group(visit: Visit) -> Response:
    def undo() -> None:
        first = whole_number(visit, "first") or 0
        marking.undo_group(visit.portal.book, visit.lab, first, visit.person.id)

    return act(visit, undo, class_page, visit.lab_url(visit.lab))


def next_student(visit: Visit) -> Response:
    """Go on to work to review or to mark, or to a question, that no other TA has open."""
    book, lab, names = visit.portal.book, visit.lab, names_of(visit)
    if visit.given("among") == "questions":
        wanted = [each.student for each in book.questions.of(lab.id) if not each.answer]
        at_the_end = "/questions?saved=queue"
    elif visit.given("among") == "unmarked":
        wanted, at_the_end = reviewing.unmarked(book, lab), "?saved=unmarked"
    else:
        wanted, at_the_end = reviewing.to_review(list(class_rows(book, lab))), "?saved=queue"
    real = {names.shown(each): each for each in wanted}
    order = reviewing.circle(real, visit.given("from"), backwards=bool(visit.given("back")))
    found = reviewing.claim_first(book, lab, visit.person.id, [real[each] for each in order])
    if found is None:
        return see(visit.lab_url(lab) + at_the_end)
    return see(student_url(visit, names.shown(found)))


def questions_page(visit: Visit) -> Response:
    book, lab, names = visit.portal.book, visit.lab, names_of(visit)
    claims = reviewing.holders(book, lab)
    listed = [
        (names.question(each), claims.get(each.student, "")) for each in book.questions.of(lab.id)
    ]
    named = {row["id"]: row["name"] for row in shown_rows(visit)}
    return draw(visit, "staff_questions.html", None, questions=listed, student_names=named)


def comments_page(visit: Visit, mistake: UsageError | None = None) -> Response:
    book, lab = visit.portal.book, visit.lab
    return draw(
        *(visit, "staff_comments.html", mistake),
        items=book.staff.comments(lab.id),
        suggestions=shared_comments.suggestions(book, lab),
        uses=shared_comments.uses(book, lab),
        version=shared_comments.version,
        changes=names_of(visit).changes(changes_since(visit)[::-1]),
    )


def change_comment(visit: Visit) -> Response:
    def change() -> None:
        book, lab, item = visit.portal.book, visit.lab, visit.given("item")
        text, points = visit.given("comment"), visit.given("points")
        if not item:
            shared_comments.add(book, lab, text, points)
        elif visit.given("remove"):
            shared_comments.remove(book, lab, item)
        else:
            shared_comments.edit(book, lab, item, text, points, visit.person.id)

    return act(visit, change, comments_page, f"{visit.lab_url(visit.lab)}/comments")
