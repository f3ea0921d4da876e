"""This module serves the pages where staff upload files, regrade, and confirm a job's plan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.responses import Response

from grader.app.web.remedies import error_for_a_page, for_a_page
from grader.app.web.site import Visit, see
from grader.app.web.staff_class import LiveState, class_page, live_state
from grader.app.web.staff_pages import (
    ShownPlan,
    act,
    moved_by,
    names_of,
    shown_notices,
    shown_plan,
    staff_frame,
)
from grader.core.errors import UsageError
from grader.core.model import ScoreChange
from grader.course.changes.plans import Change
from grader.course.changes.sheets import ImportSheet, read_marks
from grader.course.outputs.lab import notices_for
from grader.course.portal import jobs
from grader.course.store.portal import Job
from grader.course.values.notices import Remedy, notices_in

_UPLOADS_SHOWN = 10


@dataclass(frozen=True)
class UploadPage:
    uploads: Sequence[Job]
    changes: Sequence[ScoreChange]  # by the sheet that was just imported
    asks_which_sheet: bool
    most_bytes: int = jobs.MAX_BYTES


@dataclass(frozen=True)
class JobPage:
    job: Job
    live: LiveState
    plan: ShownPlan | None = None  # while it waits
    changes: Sequence[ScoreChange] = ()  # once it is done
    notices: Sequence[str] = ()
    students: int = 0
    to_review: int = 0


def upload_page(visit: Visit, mistake: UsageError | None = None) -> Response:
    frame = staff_frame(visit, mistake)
    remedies = {each.remedy for each in notices_in(mistake)} if mistake else set()
    page = UploadPage(
        uploads=visit.book.jobs.uploads(visit.lab.id)[:_UPLOADS_SHOWN],
        changes=moved_by(visit, frame),
        asks_which_sheet=Remedy.SAY_WHICH_SHEET in remedies,
    )
    return visit.show("staff_upload.html", page, frame)


def upload(visit: Visit) -> Response:
    download, roster = visit.form.file("download"), visit.form.file("roster")
    try:
        if download is None:
            raise UsageError("Choose the platform’s download of all submissions.")
        visit.portal.follow_kit()
        whole_class = bool(visit.given("replace"))
        job = visit.portal.jobs.upload(visit.lab.id, download, roster, whole_class, visit.person.id)
    except UsageError as mistake:
        return upload_page(visit, mistake)
    return see(job_url(visit, job))


def import_marks(visit: Visit) -> Response:
    """Import a sheet of marks.

    The sheet is stored, so that it need not be chosen again to answer a question about it.
    """
    name, digest = visit.given("sheet_name"), visit.given("sheet")
    if sent := visit.form.file("marks"):
        name, content = sent.as_sheet()
        digest = visit.book.blobs.add(content)

    def change() -> Change:
        content = visit.book.blobs.get(digest)
        if content is None:
            raise UsageError("Choose a sheet of marks.")
        table, notes = read_marks(visit.lab, (name, content))
        corrects = {"yes": True, "no": False}.get(visit.given("corrects"))
        return ImportSheet(visit.lab.id, name, table, notes, corrects)

    url = f"{visit.lab_url(visit.lab)}/upload"
    return act(visit, change, upload_page, url, {"sheet_name": name, "sheet": digest})


def regrade(visit: Visit) -> Response:
    try:
        return see(job_url(visit, visit.portal.regrade(visit.lab.id, visit.person.id)))
    except UsageError as mistake:
        return class_page(visit, mistake)


def page(visit: Visit, mistake: UsageError | None = None) -> Response:
    frame, live = staff_frame(visit, mistake), live_state(visit)
    book, lab, job = visit.book, visit.lab, _job(visit)
    if job.state == "waiting":
        try:
            plan = frame.plan or shown_plan(
                visit, visit.portal.plan_of(visit.portal.jobs.held(job), visit.person.id)
            )
            shown = JobPage(job, live, plan)
        except UsageError as refusal:
            shown = JobPage(job, live, notices=[error_for_a_page(refusal)])
    elif job.state == "done":
        notices = list(job.notices)
        if job.kind == "upload":
            notices += notices_for(book, lab.id)
        shown = JobPage(
            job=job,
            live=live,
            changes=names_of(visit).changes(book.history.of_change(lab.id, job.done_in or 0)),
            notices=shown_notices(visit, notices),
            students=len(book.enrolments.ids(lab.id)),
            to_review=len(book.grades.to_review(lab.id)),
        )
    else:
        shown = JobPage(job, live, notices=for_a_page(job.notices))
    return visit.show("staff_job.html", shown, frame)


def decide(visit: Visit) -> Response:
    job = _job(visit)
    if visit.given("discard"):
        visit.portal.jobs.discard(job)
        return see(job_url(visit, job.id))
    return act(visit, lambda: visit.portal.jobs.held(job), page, job_url(visit, job.id))


def job_url(visit: Visit, number: int) -> str:
    return f"{visit.lab_url(visit.lab)}/job?job={number}"


def _job(visit: Visit) -> Job:
    job = visit.book.jobs.get(visit.lab.id, visit.number("job") or 0)
    if job is None:
        raise HTTPException(404, "This lab has no such upload or regrade.")
    return job
