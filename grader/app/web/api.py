"""This module answers `grader submit --to`. Old clients must keep working: only add to it."""

from __future__ import annotations

from starlette.responses import JSONResponse, Response

from grader.app.web.site import Visit
from grader.app.web.student import numbered, own_key, own_state, refresh_seconds
from grader.course.portal.attempts import MAX_UPLOAD_BYTES, MAX_UPLOAD_FILES, disclose, main_files
from grader.reports.text import student_text

FORMAT = 1


def describe(visit: Visit) -> Response:
    labs = [{"id": e.id, "title": e.title, "files": main_files(e)} for e in visit.portal.labs]
    return _answer(
        student={"id": visit.person.id, "name": visit.person.name},
        labs=labs,
        max_bytes=MAX_UPLOAD_BYTES,
        max_files=MAX_UPLOAD_FILES,
    )


def upload(visit: Visit) -> Response:
    taken = visit.portal.take(visit.lab, own_key(visit), visit.form.contents(), visit.now)
    state, submission = taken.state, taken.attempt.submission
    assert submission.submitted_at is not None
    notes = [state.lateness_of(taken.attempt).note, submission.problem]
    if not state.counts(taken.attempt):
        notes.append(
            "It is kept, but your earlier attempt still counts. "
            "To make this one count instead, open your link in a browser and choose it."
        )
    return _answer(
        200 if taken.repeat else 201,
        attempt=state.number_of(taken.attempt),
        received_at=submission.submitted_at.isoformat(),
        sha256=taken.attempt.work,
        repeat=taken.repeat,
        attempts_left=state.attempts_left,
        notes=[*filter(None, notes)],
    )


def result(visit: Visit) -> Response:
    state = own_state(visit, visit.lab)
    attempt = numbered(state, visit.request.path_params["number"])
    shown = disclose(visit.portal.book, state, attempt)
    if shown is None:
        place = visit.portal.queue.place(attempt.id)
        return _answer(graded=False, place=place, ask_again_in=refresh_seconds(place))
    report = student_text(state.lab, shown.grade)
    if shown.automatic:
        late = f" and a late penalty of {shown.late_penalty}" if shown.late_penalty else ""
        report += f"\nWith the hidden tests{late}, before staff have looked: {shown.automatic}\n"
    return _answer(graded=True, final=shown.final, report=report)


def _answer(status: int = 200, **content: object) -> Response:
    return JSONResponse({"format": FORMAT, **content}, status)
