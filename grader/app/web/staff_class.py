"""This module serves the staff's pages for a whole class."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from starlette.responses import JSONResponse, Response

from grader.app.web.remedies import for_a_page
from grader.app.web.site import Visit, see
from grader.app.web.staff_pages import (
    act,
    moved_by,
    names_of,
    shown_notices,
    staff_frame,
    student_url,
)
from grader.core.errors import UsageError
from grader.core.model import ScoreChange
from grader.course.changes import marks, shared_comments
from grader.course.changes.decisions import Decision, describe
from grader.course.changes.plans import Change
from grader.course.changes.regrades import Release, Withhold
from grader.course.outputs.lab import notices_for, outdated
from grader.course.portal import reviewing
from grader.course.store.grades import SharedComment
from grader.course.store.portal import Job, Question
from grader.course.values.notices import short_digest
from grader.kit.lab import Lab
from grader.reports.overview import MOST_CHANGES_SHOWN, ClassPage, survey

_HISTORY_PAGE = 2000
_LONGEST_PAGE_NAME = 300


@dataclass(frozen=True)
class LabCard:
    lab: Lab
    students: int
    excused: int
    handed_in: int
    to_review: int
    questions: int
    is_released: bool


@dataclass(frozen=True)
class HomePage:
    cards: Sequence[LabCard]
    troubles: Sequence[str]


@dataclass(frozen=True)
class LiveState:
    """A page that is open asks for this, and compares the part that it watches with its own."""

    pending: int
    status: str
    busy: bool
    version: str
    progress: str


@dataclass(frozen=True)
class GroupMark:
    first: int
    text: str
    author: str
    students: int


@dataclass(frozen=True)
class StaffClassPage(ClassPage):
    live: LiveState
    to_review: int
    group_marks: Mapping[str, Sequence[GroupMark]]
    charged: Mapping[str, Sequence[str]]  # by group: the members who have points from staff
    jobs: Sequence[Job]
    has_links: bool
    nothing_left: str  # what there was no more of, when a key led here


@dataclass(frozen=True)
class HistoryPage:
    changes: Sequence[ScoreChange]
    earlier: int | None


@dataclass(frozen=True)
class AskedQuestion:
    question: Question
    name: str
    holder: str


@dataclass(frozen=True)
class QuestionsPage:
    waiting: Sequence[AskedQuestion]
    answered: Sequence[AskedQuestion]
    none_is_free: bool


@dataclass(frozen=True)
class ListedComment:
    item: SharedComment
    version: str
    uses: int


@dataclass(frozen=True)
class CommentsPage:
    items: Sequence[ListedComment]
    suggestions: Sequence[ListedComment]
    changes: Sequence[ScoreChange]


def home(visit: Visit) -> Response:
    frame, book, cards = staff_frame(visit), visit.book, []
    for served in visit.portal.labs:
        standings = [each.standing for each in book.grades.of(served.id).values()]
        card = LabCard(
            lab=visit.portal.lab(served.id),
            students=len(standings),
            excused=sum(each.excused for each in standings),
            handed_in=sum(each.status != "missing" and not each.excused for each in standings),
            to_review=sum(each.to_review for each in standings),
            questions=sum(not each.answer for each in book.questions.of(served.id)),
            is_released=book.labs.released_at(served.id) is not None,
        )
        cards.append(card)
    page = HomePage(cards, for_a_page(visit.portal.kit_troubles()))
    return visit.show("staff_home.html", page, frame)


def class_page(visit: Visit, mistake: UsageError | None = None) -> Response:
    frame, live = staff_frame(visit, mistake, "class"), live_state(visit)
    portal, book, lab, names = visit.portal, visit.book, visit.lab, names_of(visit)
    rows, jobs = names.rows(book.grades.class_rows(lab.id)), book.jobs.unfinished(lab.id)
    on_roster = [notice for notice in portal.notices if notice.lab in ("", lab.id)]
    notices = shown_notices(visit, [*notices_for(book, lab.id), *on_roster])
    notices += for_a_page(portal.troubles(lab.id))
    if not jobs:
        notices += for_a_page(outdated(book, lab.id))
    charged: dict[str, list[str]] = {}
    for row in rows:
        if row["failure_group"] and row["adjustment"]:
            charged.setdefault(row["failure_group"], []).append(row["id"])
    page = StaffClassPage(
        lab=lab,
        overview=survey(lab, rows),
        notices=notices,
        history=names.changes(book.history.latest(lab.id, MOST_CHANGES_SHOWN + 1)),
        link=frame.link,
        similarity_url="",
        live=live,
        to_review=len(book.grades.to_review(lab.id)),
        group_marks=_group_marks(visit),
        charged=charged,
        jobs=jobs,
        has_links=bool(book.links.people("student")),
        nothing_left=visit.given("none"),
    )
    return visit.show("staff_class.html", page, frame)


def state(visit: Visit) -> Response:
    return JSONResponse(vars(live_state(visit)))


def live_state(visit: Visit) -> LiveState:
    portal, book, lab = visit.portal, visit.book, visit.lab
    pending, jobs = len(portal.queue.pending(lab.id)), book.jobs.unfinished(lab.id)
    status = f"{pending:,} in the queue" if pending else "The queue is empty"
    for job in jobs:
        if steps := portal.jobs.steps.get(job.id):
            status = str(steps)
    states = [(job.id, job.state) for job in jobs]
    facts = book.labs.released_at(lab.id), portal.troubles(lab.id), names_of(visit).hidden
    return LiveState(
        pending=pending,
        status=status,
        busy=portal.is_busy(lab.id),
        version=short_digest((book.grades.last_change(lab.id), states, facts)),
        progress=short_digest(states),
    )


def history(visit: Visit) -> Response:
    frame = staff_frame(visit)
    changes = visit.book.history.latest(visit.lab.id, _HISTORY_PAGE, visit.number("before"))
    earlier = changes[-1].id if len(changes) == _HISTORY_PAGE else None
    page = HistoryPage(names_of(visit).changes(changes), earlier)
    return visit.show("staff_history.html", page, frame)


def release(visit: Visit) -> Response:
    def change() -> Change:
        if visit.given("withhold"):
            return Withhold(visit.lab.id)
        visit.portal.follow_kit()  # an edit of a moment ago belongs to what is released
        return Release(visit.lab.id, tuple(visit.portal.troubles(visit.lab.id)))

    return act(visit, change, class_page, visit.lab_url(visit.lab))


def hide_names(visit: Visit) -> Response:
    visit.book.desks.hide_names(visit.lab.id, bool(visit.given("hide")))
    return see(visit.lab_url(visit.lab))


def note_draft(visit: Visit) -> Response:
    """Note whether a page holds unsaved text, so that a release or an export can list it."""
    book, lab, page = visit.book, visit.lab, visit.given("page")[:_LONGEST_PAGE_NAME]
    student = book.enrolments.key_of(lab.id, names_of(visit).real(page.removeprefix("student ")))
    if not visit.given("has"):
        book.desks.drop_draft(lab.id, visit.person.id, page)
    elif page in ("class", "comments"):
        book.desks.add_draft(lab.id, visit.person.id, page, None)
    elif student is not None:
        book.desks.add_draft(lab.id, visit.person.id, page, student)
    return Response(status_code=204)


def mark_group(visit: Visit) -> Response:
    def change() -> Change:
        decision = Decision(points=visit.given("points").strip(), comment=visit.given("comment"))
        others_only = bool(visit.given("others"))
        return marks.MarkGroup(visit.lab.id, visit.given("group"), decision, others_only)

    return act(visit, change, class_page, visit.lab_url(visit.lab))


def undo_group(visit: Visit) -> Response:
    change = marks.UndoGroup(visit.lab.id, visit.number("first") or 0)
    return act(visit, lambda: change, class_page, visit.lab_url(visit.lab))


def next_student(visit: Visit) -> Response:
    """Go on to work to review, mark or mend, or to a question, that no other TA has open."""
    book, lab, names, among = visit.book, visit.lab, names_of(visit), visit.given("among")
    if among == "questions":
        wanted = [each.student for each in book.questions.of(lab.id) if not each.answer]
        at_the_end = "/questions?none=questions"
    elif among == "unmarked":
        wanted, at_the_end = reviewing.unmarked(book, lab), "?none=unmarked"
    elif among == "mends":
        wanted, at_the_end = book.grades.with_proposals(lab.id), "?none=mends"
    else:
        wanted, at_the_end = book.grades.to_review(lab.id), "?none=review"
    ids = book.enrolments.ids(lab.id)
    keys = {names.shown(ids[key]): key for key in wanted if key in ids}
    order = reviewing.circle(keys, visit.given("from"), backwards=bool(visit.given("back")))
    found = reviewing.claim_first(book, lab.id, visit.person.id, [keys[each] for each in order])
    if found is None:
        return see(visit.lab_url(lab) + at_the_end)
    url = student_url(visit.lab_url(lab), names.shown(ids[found]))
    return see(f"{url}#proposal" if among == "mends" else url)


def questions_page(visit: Visit) -> Response:
    frame, book, lab, names = staff_frame(visit), visit.book, visit.lab, names_of(visit)
    claims, questions = reviewing.holders(book, lab.id), book.questions.of(lab.id)
    entries = (
        [] if names.hidden else book.enrolments.entries(lab.id, (e.student for e in questions))
    )
    named = {each.student: each.name for each in entries}
    listed = [
        AskedQuestion(
            names.question(each), named.get(each.student, ""), claims.get(each.student, "")
        )
        for each in questions
    ]
    page = QuestionsPage(
        waiting=[each for each in listed if not each.question.answer],
        answered=[each for each in listed[::-1] if each.question.answer],
        none_is_free=bool(visit.given("none")),
    )
    return visit.show("staff_questions.html", page, frame)


def comments_page(visit: Visit, mistake: UsageError | None = None) -> Response:
    frame = staff_frame(visit, mistake, "comments")
    items = visit.book.marks.shared_comments(visit.lab.id)
    uses = shared_comments.uses(visit.book, visit.lab)
    suggestions = shared_comments.suggestions(items, uses)
    page = CommentsPage(_listed(items, uses), _listed(suggestions, uses), moved_by(visit, frame))
    return visit.show("staff_comments.html", page, frame)


def change_comment(visit: Visit) -> Response:
    def change() -> Change:
        lab_id, item = visit.lab.id, visit.given("item")
        text, points = visit.given("comment"), visit.given("points")
        if not item:
            return shared_comments.AddComment(lab_id, text, points)
        if visit.given("remove"):
            return shared_comments.RemoveComment(lab_id, item)
        return shared_comments.EditComment(lab_id, item, text, points)

    return act(visit, change, comments_page, f"{visit.lab_url(visit.lab)}/comments")


def _listed(
    items: Sequence[SharedComment], uses: Counter[tuple[str, Fraction]]
) -> list[ListedComment]:
    return [ListedComment(e, shared_comments.version(e), uses[e.text, e.points]) for e in items]


def _group_marks(visit: Visit) -> dict[str, list[GroupMark]]:
    reached = visit.book.enrolments.reached_by
    return {
        group: [
            GroupMark(
                first=first,
                text=describe(given[0].mark),
                author=given[0].mark.author,
                students=len({key for each in given for key in reached(each.owner)}),
            )
            for first, given in givings.items()
        ]
        for group, givings in marks.group_marks(visit.book, visit.lab.id).items()
    }
