"""This module serves a student's pages.

They never take an id: the link alone says whose work is shown.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup
from starlette.exceptions import HTTPException
from starlette.responses import Response

from grader.app.web.site import Visit, download, see
from grader.authoring.handout import handout_html
from grader.course.changes.hand_ins import ChooseAttempt
from grader.course.changes.plans import Consent
from grader.course.exports.base import zip_bytes
from grader.course.grading.lab_state import LabState, Refusal, lab_state_of
from grader.course.portal import questions
from grader.course.portal.attempts import (
    MAX_UPLOAD_BYTES,
    MAX_UPLOAD_FILES,
    MB,
    Disclosed,
    disclose,
    main_files,
)
from grader.course.portal.questions import Subject
from grader.course.store.portal import Question
from grader.course.store.work import HandIn
from grader.kit.lab import Lab
from grader.reports.pages import ReportPage, student_report
from grader.reports.view import View, student_view

_MOST_SCORED = 20  # attempts whose results the list shows; each takes a few milliseconds
_LONGEST_REFRESH = 15


@dataclass(frozen=True)
class Glance:
    """This is an attempt in a list."""

    attempt: HandIn | None
    view: View | None  # None while it waits
    shown: Disclosed | None


@dataclass(frozen=True)
class HomePage:
    cards: Sequence[tuple[LabState, Glance]]


@dataclass(frozen=True)
class HandoutPage:
    body: Markup


@dataclass(frozen=True)
class LabPage:
    state: LabState
    several_labs: bool
    counted: Glance
    glances: Sequence[Glance]  # the newest first
    older: Sequence[HandIn]
    teammates: Sequence[str]
    main_files: Sequence[str]
    questions: Sequence[Question]
    most_bytes: int = MAX_UPLOAD_BYTES
    limits: str = f"{MAX_UPLOAD_BYTES // MB} MB and {MAX_UPLOAD_FILES} files"


@dataclass(frozen=True)
class WaitingPage:
    state: LabState
    attempt: HandIn | None
    repeat: bool
    place: int | None
    refresh: int


@dataclass(frozen=True)
class AttemptPage(ReportPage):
    state: LabState
    attempt: HandIn | None
    repeat: bool
    shown: Disclosed
    questions: Sequence[Question]
    subjects: Sequence[Subject]
    longest_question: int


def home(visit: Visit) -> Response:
    labs = [visit.portal.lab(each.id) for each in visit.portal.labs]
    if len(labs) == 1:
        return _lab_page(visit, labs[0])
    states = [own_state(visit, lab) for lab in labs]
    page = HomePage([(each, _glance(visit, each, each.counted)) for each in states])
    return visit.show("student_home.html", page)


def lab_page(visit: Visit) -> Response:
    return _lab_page(visit, visit.lab)


def handout(visit: Visit) -> Response:
    body = Markup(handout_html(visit.portal.labs[visit.lab.id]))
    return visit.show("student_handout.html", HandoutPage(body))


def starter(visit: Visit) -> Response:
    content = visit.site.starters.zip_of(visit.portal.labs[visit.lab.id])
    return download(f"{visit.lab.id}-starter.zip", content)


def upload(visit: Visit) -> Response:
    sent, warned = visit.form.contents(), visit.given("penalty")
    taken = visit.portal.take(visit.lab, own_key(visit), sent, visit.now, warned)
    number, had = taken.state.number_of(taken.attempt), visit.number("attempts")
    page = f"{visit.lab_url(visit.lab)}/attempts/{number}"
    # After a double tap, the attempt is new to the form, and its receipt is all there is to say.
    is_old = taken.repeat and (had is None or number <= had)
    return see(f"{page}?repeat=1" if is_old else page)


def choose(visit: Visit) -> Response:
    change = ChooseAttempt(visit.lab.id, own_key(visit), visit.given("number"))
    visit.portal.commit(change, Consent(unseen_too=True))
    return see(f"{visit.lab_url(visit.lab)}#attempts")


def ask(visit: Visit) -> Response:
    state = own_state(visit, visit.lab)
    shown = disclose(visit.book, state, state.counted)
    final = shown.grade if shown and shown.final else None
    try:
        questions.ask(visit.book, state, final, visit.given("subject"), visit.given("text"))
    except Refusal as refusal:
        if final is None:
            raise
        return _report(visit, state, state.counted, str(refusal))
    return see(f"{visit.lab_url(visit.lab)}/grade?saved=question#questions")


def attempt(visit: Visit) -> Response:
    state = own_state(visit, visit.lab)
    return _report(visit, state, numbered(state, visit.request.path_params["number"]))


def grade(visit: Visit) -> Response:
    state = own_state(visit, visit.lab)
    if state.counted is None and not state.released:
        return see(visit.lab_url(visit.lab))
    return _report(visit, state, state.counted)


def files(visit: Visit) -> Response:
    number = visit.request.path_params["number"]
    work = numbered(own_state(visit, visit.lab), number).work
    return download(f"{visit.lab.id}-attempt-{number}.zip", zip_bytes(visit.book.blobs.files(work)))


def own_key(visit: Visit) -> int:
    assert visit.person.student is not None
    return visit.person.student


def own_state(visit: Visit, lab: Lab) -> LabState:
    return lab_state_of(visit.book, lab, own_key(visit), visit.now)


def numbered(state: LabState, number: str) -> HandIn:
    found = state.numbered(number)
    if found is None:
        raise HTTPException(404, "There is no such attempt.")
    return found


def refresh_seconds(place: int | None) -> int:
    """Say when a page should ask again. Those far back in the queue ask less often."""
    return min(_LONGEST_REFRESH, 1 + (place or 0) // 5)


def _lab_page(visit: Visit, lab: Lab) -> Response:
    state, enrolments = own_state(visit, lab), visit.book.enrolments
    newest_first, entry = state.attempts[::-1], state.entry
    members = enrolments.entries(lab.id, enrolments.members(entry.team.key)) if entry.team else []
    page = LabPage(
        state=state,
        several_labs=len(list(visit.portal.labs)) > 1,
        counted=_glance(visit, state, state.counted),
        glances=[_glance(visit, state, each) for each in newest_first[:_MOST_SCORED]],
        older=newest_first[_MOST_SCORED:],
        teammates=[each.name or each.id for each in members if each.student != entry.student],
        main_files=main_files(visit.portal.labs[lab.id]),
        questions=visit.book.questions.of(lab.id, entry.student),
    )
    return visit.show("student_lab.html", page, visit.frame(lab=lab))


def _glance(visit: Visit, state: LabState, attempt: HandIn | None) -> Glance:
    shown = disclose(visit.book, state, attempt)
    return Glance(attempt, student_view(state.lab, shown.grade) if shown else None, shown)


def _report(visit: Visit, state: LabState, attempt: HandIn | None, mistake: str = "") -> Response:
    shown, repeat = disclose(visit.book, state, attempt), bool(visit.given("repeat"))
    if shown is None:
        place = visit.portal.queue.place(attempt.id) if attempt else None
        waiting = WaitingPage(state, attempt, repeat, place, refresh_seconds(place))
        return visit.show("student_waiting.html", waiting)
    asked = visit.book.questions.of(state.lab.id, state.entry.student)
    page = AttemptPage(
        **vars(student_report(state.lab, shown.grade)),
        state=state,
        attempt=attempt,
        repeat=repeat,
        shown=shown,
        questions=asked if shown.final or state.is_reopened else [],
        subjects=questions.subjects(state.lab, shown.grade) if shown.final else [],
        longest_question=questions.MAX_LENGTH,
    )
    return visit.show("student_report.html", page, visit.frame(mistake))
