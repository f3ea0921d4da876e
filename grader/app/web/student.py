"""A student's pages. They never take an id: the link alone says whose work is shown."""

from __future__ import annotations

from dataclasses import dataclass

from markupsafe import Markup
from starlette.exceptions import HTTPException
from starlette.responses import Response

from grader.app.web.site import Visit, download, see
from grader.authoring.handout import handout_html
from grader.course import questions
from grader.course.disclosure import Disclosed, disclose
from grader.course.exports.base import zip_bytes
from grader.course.handing_in import MAX_UPLOAD_BYTES, MAX_UPLOAD_FILES, MB, main_files
from grader.course.lab_state import LabState, Refusal, lab_state_of
from grader.course.store import Attempt
from grader.course.teams import teammates
from grader.kit.lab import Lab
from grader.reports import View, student_view
from grader.reports.pages import Context, student_context

_MOST_SCORED = 20  # attempts whose results the list shows; each takes a few milliseconds
_LONGEST_REFRESH = 15


@dataclass(frozen=True)
class Glance:
    """An attempt in a list."""

    attempt: Attempt | None
    view: View | None  # None while it waits
    shown: Disclosed | None


def home(visit: Visit) -> Response:
    labs = list(visit.portal.labs)
    if len(labs) == 1:
        return _lab_page(visit, labs[0])
    states = [own_state(visit, lab) for lab in labs]
    cards = [(each, _glance(visit, each, each.entry.attempt)) for each in states]
    return visit.page("student_home.html", cards=cards)


def lab_page(visit: Visit) -> Response:
    return _lab_page(visit, visit.lab)


def handout(visit: Visit) -> Response:
    return visit.page("student_handout.html", body=Markup(handout_html(visit.lab)))


def starter(visit: Visit) -> Response:
    return download(f"{visit.lab.id}-starter.zip", visit.site.starters.zip_of(visit.lab))


def upload(visit: Visit) -> Response:
    taken = visit.portal.take(
        visit.lab, visit.person, visit.form.files, visit.now, visit.given("penalty")
    )
    page = f"{visit.lab_url(visit.lab)}/attempts/{taken.state.number_of(taken.attempt)}"
    return see(f"{page}?repeat=1" if taken.repeat else page)


def choose(visit: Visit) -> Response:
    visit.portal.choose(visit.lab, visit.person, visit.given("number"))
    return see(f"{visit.lab_url(visit.lab)}#attempts")


def ask(visit: Visit) -> Response:
    book, state = visit.portal.book, own_state(visit, visit.lab)
    shown = disclose(book, state, state.entry.attempt)
    final = shown.grade if shown and shown.final else None
    try:
        questions.ask(book, state, final, visit.given("subject"), visit.given("text"))
    except Refusal as refusal:
        if final is None:
            raise
        return _report(visit, state, state.entry.attempt, str(refusal))
    return see(f"{visit.lab_url(visit.lab)}/grade?saved=question#questions")


def attempt(visit: Visit) -> Response:
    state = own_state(visit, visit.lab)
    return _report(visit, state, numbered(state, visit.request.path_params["number"]))


def grade(visit: Visit) -> Response:
    state = own_state(visit, visit.lab)
    if state.entry.attempt is None and not state.released:
        return see(visit.lab_url(visit.lab))
    return _report(visit, state, state.entry.attempt)


def files(visit: Visit) -> Response:
    number = visit.request.path_params["number"]
    work = numbered(own_state(visit, visit.lab), number).work
    content = zip_bytes(visit.portal.book.students.files(work))
    return download(f"{visit.lab.id}-attempt-{number}.zip", content)


def own_state(visit: Visit, lab: Lab) -> LabState:
    return lab_state_of(visit.portal.book, lab, visit.person, visit.now)


def numbered(state: LabState, number: str) -> Attempt:
    for index, each in enumerate(state.attempts, 1):
        if str(index) == number:
            return each
    raise HTTPException(404, "There is no such attempt.")


def refresh_seconds(place: int | None) -> int:
    """Those far back in the queue ask less often."""
    return min(_LONGEST_REFRESH, 1 + (place or 0) // 5)


def _lab_page(visit: Visit, lab: Lab) -> Response:
    state = own_state(visit, lab)
    newest_first = state.attempts[::-1]
    mates = teammates(visit.portal.book, lab.id, state.entry.submission.id)
    return visit.page(
        "student_lab.html",
        lab=lab,
        lab_url=visit.lab_url(lab),
        several_labs=len(list(visit.portal.labs)) > 1,
        state=state,
        counted=_glance(visit, state, state.entry.attempt),
        glances=[_glance(visit, state, each) for each in newest_first[:_MOST_SCORED]],
        teammates=[each.submission.name or each.submission.id for each in mates],
        older=newest_first[_MOST_SCORED:],
        main_files=main_files(lab),
        most_bytes=MAX_UPLOAD_BYTES,
        limits=f"{MAX_UPLOAD_BYTES // MB} MB and {MAX_UPLOAD_FILES} files",
        questions=visit.portal.book.questions.of(lab.id, state.entry.submission.id),
    )


def _glance(visit: Visit, state: LabState, attempt: Attempt | None) -> Glance:
    shown = disclose(visit.portal.book, state, attempt)
    return Glance(attempt, student_view(state.lab, shown.grade) if shown else None, shown)


def _report(visit: Visit, state: LabState, attempt: Attempt | None, mistake: str = "") -> Response:
    shown = disclose(visit.portal.book, state, attempt)
    context: Context = {"state": state, "attempt": attempt, "repeat": bool(visit.given("repeat"))}
    if shown is not None:
        context |= student_context(state.lab, shown.grade)
        asked = visit.portal.book.questions.of(state.lab.id, state.entry.submission.id)
        context |= {
            "questions": asked if shown.final else [],
            "subjects": questions.subjects(state.lab, shown.grade) if shown.final else [],
            "longest_question": questions.MAX_LENGTH,
            "mistake": mistake,
            "typed": visit.form.fields,
        }
        return visit.page("student_report.html", 422 if mistake else 200, shown=shown, **context)
    place = visit.portal.queue.place(attempt) if attempt else None
    seconds = refresh_seconds(place)
    return visit.page("student_waiting.html", 200, place=place, refresh=seconds, **context)
