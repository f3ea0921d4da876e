"""This module serves the staff's page for one student, and what its forms do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from grader.app.web.site import Visit, download, handle_of, see
from grader.app.web.staff_class import class_page
from grader.app.web.staff_jobs import job_url
from grader.app.web.staff_pages import act, names_of, staff_frame, student_url
from grader.app.web.student import numbered
from grader.core.disk import digest
from grader.core.errors import UsageError
from grader.core.model import Grade, Outcome, ScoreChange, Source
from grader.course.changes import marks, shared_comments
from grader.course.changes.decisions import Decision
from grader.course.changes.hand_ins import CountAttempt
from grader.course.changes.marks import Terms
from grader.course.changes.plans import Change, Together
from grader.course.exports.base import zip_bytes
from grader.course.grading.kits import rules_in_force
from grader.course.grading.lab_state import LabState, lab_state_of
from grader.course.grading.scoring import stored_grade
from grader.course.portal import links, reviewing
from grader.course.portal.questions import Answer
from grader.course.store.grades import SharedComment
from grader.course.store.portal import Job, Question
from grader.course.tasks import mending
from grader.engine.mending.files import with_code
from grader.kit.schema import read_deduction
from grader.kit.scoring import deduction_of
from grader.reports.pages import (
    Listing,
    ReportPage,
    StaffReportPage,
    plain_listing,
    staff_report,
    student_report,
)

_TYPED = (
    "points",
    "comment",
    "line",
    "check",
    "criterion",
    "score",
    "extend",
    "handed_in",
    "late_days",
)


@dataclass(frozen=True)
class LiveState:
    status: str
    version: str


@dataclass(frozen=True)
class Item:
    comment: SharedComment
    version: str
    is_given: bool


@dataclass(frozen=True)
class Editor:
    """This is the form in which staff mend the code."""

    files: Sequence[Source]
    version: str  # of those files, so that no draft is put over other code
    points: str
    comment: str
    first: int  # the file that holds the first failure
    line: int  # and its line there


@dataclass(frozen=True)
class StudentPage(StaffReportPage):
    state: LabState
    live: LiveState
    work: str  # the digest of the files that count
    alone: bool  # whatever is done here is for this member, and not for the team
    teammates: Sequence[str]
    others: Sequence[str]  # the rest of the class, in order from here
    to_review: int
    proposals: int  # in the class
    editor: Editor | None  # if it was asked for
    is_queued: bool
    is_outdated: bool
    held_job: Job | None  # a run that waits to be confirmed
    can_accept: bool
    is_unmarked: bool
    items: Sequence[Item]
    unrun_files: Sequence[tuple[Listing, bool]]  # and whether each could be graded
    questions: Sequence[Question]
    changes: Sequence[ScoreChange]
    moved: Sequence[str]  # before and after the form that led here; empty if neither differs
    link_handle: str  # empty if they have no link to replace
    new_link: str


@dataclass(frozen=True)
class PreviewPage(ReportPage):
    is_released: bool
    back: str


def page(visit: Visit, mistake: UsageError | None = None, new_link: str = "") -> Response:
    book, lab, names = visit.book, visit.lab, names_of(visit)
    frame = staff_frame(visit, mistake, f"student {visit.given('id')}")
    with book.transaction(write=False):
        state = _lab_state(visit)
        entry, counted = state.entry, state.counted
        grade = stored_grade(book, lab, entry.student)
        ids, tests = book.enrolments.ids(lab.id), rules_in_force(book, lab.id).tests
    reviewing.claim_first(book, lab.id, visit.person.id, [entry.student])
    mates = book.enrolments.members(entry.team.key) if entry.team else []
    holder = None if names.hidden else book.links.of_student(entry.student)
    waiting = (job for job in book.jobs.unfinished(lab.id) if job.state == "waiting")
    shown_grade = names.grade(grade)
    report_url = frame.student_url(shown_grade.submission.id, "/report")
    shown = StudentPage(
        **vars(staff_report(lab, shown_grade, report_url, frame.lab_url)),
        state=state,
        live=_live_state(visit, entry.student),
        work=counted.work if counted else "",
        alone=len(mates) > 1 and _is_alone(visit),
        teammates=[names.shown(ids[key]) for key in mates if key != entry.student and key in ids],
        others=reviewing.circle([names.shown(e) for e in ids.values()], names.shown(entry.id)),
        to_review=len(book.grades.to_review(lab.id)),
        proposals=len(book.grades.with_proposals(lab.id)),
        editor=_editor(visit, state, grade) if visit.given("edit") else None,
        is_queued=counted is not None and visit.portal.is_queued(counted),
        is_outdated=bool(counted and counted.run and book.runs.get(counted.run).tests != tests),
        held_job=next(
            (job for job in waiting if counted and job.hand_in in (None, counted.id)), None
        ),
        can_accept=reviewing.can_accept(lab, grade),
        is_unmarked=reviewing.is_unmarked(lab, entry),
        items=[_item(each, grade) for each in book.marks.shared_comments(lab.id)],
        unrun_files=_unrun_files(visit, state, grade),
        questions=[names.question(each) for each in book.questions.of(lab.id, entry.student)],
        changes=names.changes(book.history.of_student(lab.id, entry.student)),
        moved=frame.receipt.moves.get(str(entry.student), ()) if frame.receipt else (),
        link_handle=handle_of(holder) if holder else "",
        new_link=new_link,
    )
    return visit.show("staff_student.html", shown, frame)


def live_state(visit: Visit) -> Response:
    student = _student(visit)
    if visit.given("keep"):
        reviewing.claim_first(visit.book, visit.lab.id, visit.person.id, [student])
    return JSONResponse(vars(_live_state(visit, student)))


def report(visit: Visit) -> Response:
    frame, state = staff_frame(visit), _lab_state(visit)
    grade = names_of(visit).grade(stored_grade(visit.book, visit.lab, state.entry.student))
    own = student_report(visit.lab, grade)
    shown = PreviewPage(**vars(own), is_released=state.released, back=_url(visit))
    return visit.show("staff_preview.html", shown, frame)


def files(visit: Visit) -> Response:
    state, number = _lab_state(visit), visit.given("number")
    content = zip_bytes(visit.book.blobs.files(numbered(state, number).work))
    return download(f"{names_of(visit).shown(state.entry.id)}-attempt-{number}.zip", content)


def mark(visit: Visit) -> Response:
    def change(student: int) -> Change:
        decision = Decision(
            **{name: visit.given(name).strip() for name in _TYPED},
            passed={"pass": True, "fail": False}.get(visit.given("verdict")),
            reviewed=bool(visit.given("reviewed")),
            excuse=bool(visit.given("excuse")),
            alone=_is_alone(visit),
        )
        give = marks.GiveMarks(visit.lab.id, student, decision)
        if not visit.given("share"):
            return give
        share = shared_comments.AddComment(visit.lab.id, decision.comment, decision.points)
        return Together((give, share))

    return _act(visit, change)


def toggle_comment(visit: Visit) -> Response:
    def change(student: int) -> Change:
        item, take_back = visit.given("item"), bool(visit.given("has"))
        return shared_comments.ToggleComment(
            visit.lab.id, item, student, take_back, _is_alone(visit)
        )

    return _act(visit, change)


def undo(visit: Visit) -> Response:
    numbers = [visit.number("mark") or 0]
    return _act(visit, lambda key: marks.UndoMarks(visit.lab.id, numbers, key, _is_alone(visit)))


def confirm(visit: Visit) -> Response:
    numbers = [visit.number("mark") or 0]
    return _act(visit, lambda key: marks.ConfirmMarks(visit.lab.id, numbers, key))


def answer(visit: Visit) -> Response:
    number, text = visit.given("question"), visit.given("answer")
    return _act(visit, lambda key: Answer(visit.lab.id, key, number, text))


def count(visit: Visit) -> Response:
    number = visit.given("number")
    return _act(visit, lambda key: CountAttempt(visit.lab.id, key, number, _is_alone(visit)))


def pick(visit: Visit) -> Response:
    work, number = visit.given("work"), visit.given("file")
    return _act(visit, lambda _: visit.portal.pick_file(_lab_state(visit), work, number))


def accept_mend(visit: Visit) -> Response:
    """Take the proposed mend, from the student's page or from the class's."""
    student = _student(visit)

    def change() -> Change:
        work = _mendable(visit, student)
        return visit.portal.mend(work, mending.as_proposed(work), _terms(visit), visit.person.id)

    if visit.given("back") == "class":
        return act(visit, change, class_page, visit.lab_url(visit.lab))
    return act(visit, change, page, _url(visit))


def mend(visit: Visit) -> Response:
    def change(student: int) -> Change:
        work, edited = _mendable(visit, student), {}
        if visit.given("version") != _version_of(work):
            raise UsageError("The code has changed since you opened it. Look at it as it is now.")
        for number, source in enumerate(visit.portal.editable_code(work)):
            typed = visit.form.fields.get(f"code{number}", source.text).replace("\r\n", "\n")
            edited[source.name] = names_of(visit).unmasked(work.id, source.text, typed)
        files = with_code(work.current, edited)
        return visit.portal.mend(work, files, _terms(visit), visit.person.id)

    return _act(visit, change)


def regrade(visit: Visit) -> Response:
    counted = _lab_state(visit).counted
    try:
        if counted is None or not counted.work:
            raise UsageError("There is no work to run.")
        return see(job_url(visit, visit.portal.regrade(visit.lab.id, visit.person.id, counted.id)))
    except UsageError as mistake:
        return page(visit, mistake)


def pass_over(visit: Visit) -> Response:
    reviewing.pass_over(visit.book, visit.lab, _lab_state(visit).entry, visit.given("work"))
    query = urlencode({"from": visit.given("id"), "among": "unmarked"})
    return see(f"{visit.lab_url(visit.lab)}/next?{query}")


def replace_link(visit: Visit) -> Response:
    book, student = visit.book, _student(visit)
    holder = book.links.of_student(student)
    if holder is None:
        return page(
            visit, UsageError("This student is not on the portal's roster, so has no link.")
        )
    # A form that is sent twice must not replace the link that the first sending has shown.
    if visit.given("link") in ("", handle_of(holder)):
        links.replace_links(book, "student", [holder.id])
    renewed = book.links.of_student(student) or holder
    return page(visit, new_link=links.link_of(visit.site.address, renewed))


def _act(visit: Visit, make_change: Callable[[int], Change]) -> Response:
    student = _student(visit)
    return act(visit, lambda: make_change(student), page, _url(visit))


def _url(visit: Visit) -> str:
    names = names_of(visit)
    url = student_url(visit.lab_url(visit.lab), names.shown(names.real(visit.given("id"))))
    return f"{url}&alone=1" if _is_alone(visit) else url


def _is_alone(visit: Visit) -> bool:
    return visit.given("alone") not in ("", "0")


def _student(visit: Visit) -> int:
    key = visit.book.enrolments.key_of(visit.lab.id, names_of(visit).real(visit.given("id")))
    if key is None:
        raise HTTPException(404, "This lab has no such student. Their id may have changed.")
    return key


def _lab_state(visit: Visit) -> LabState:
    return lab_state_of(visit.book, visit.lab, _student(visit), visit.now)


def _mendable(visit: Visit, student: int) -> mending.Mendable:
    return mending.open_work(visit.book, visit.lab, student)


def _terms(visit: Visit) -> Terms:
    return Terms(visit.given("points"), visit.given("comment"), _is_alone(visit))


def _version_of(work: mending.Mendable) -> str:
    return digest(work.current)[:16]


def _editor(visit: Visit, state: LabState, grade: Grade) -> Editor | None:
    if state.counted is None or state.counted.run is None or not state.counted.work:
        return None
    work, mask = _mendable(visit, state.entry.student), names_of(visit).mask_for(state.entry.id)
    code = visit.portal.editable_code(work)
    files = [Source(mask(each.name), mask(each.text)) for each in code]
    if work.in_force:
        deduction, comment = deduction_of(work.in_force), work.in_force.comment
    else:
        deduction, comment = read_deduction(visit.lab.settings.mend.deduction), ""
    first, line = _first_failure(grade.outcome, code)
    return Editor(files, _version_of(work), deduction.as_typed, mask(comment), first, line)


def _first_failure(outcome: Outcome, code: Sequence[Source]) -> tuple[int, int]:
    """Give the place of a file in `code`, and a line. A file may have another name in the run."""
    texts, graded = [each.text for each in code], {e.name: e.text for e in outcome.sources}
    for result in outcome.checks:
        for frame in result.failure.frames[-1:] if result.failure else ():
            if graded.get(frame.file) in texts:
                return texts.index(graded[frame.file]), frame.line
    return 0, 1


def _live_state(visit: Visit, student: int) -> LiveState:
    holder = reviewing.holders(visit.book, visit.lab.id).get(student, visit.person.id)
    grade = visit.book.grades.of(visit.lab.id, [student]).get(student)
    status = "" if holder == visit.person.id else f"{holder} has this work open."
    return LiveState(status, str(grade.changed_in if grade else ""))


def _item(comment: SharedComment, grade: Grade) -> Item:
    is_given = any(shared_comments.is_item(each, comment) for each in grade.marks)
    return Item(comment, shared_comments.version(comment), is_given)


def _unrun_files(visit: Visit, state: LabState, grade: Grade) -> list[tuple[Listing, bool]]:
    attempt, outcome = state.counted, grade.outcome
    if attempt is None or attempt.run is None or (outcome.sources and not outcome.review):
        return []
    if any(each.verdict != "blocked" for each in outcome.checks):
        return []
    mask = names_of(visit).mask_for(state.entry.id)
    found = visit.portal.unrun_files(state.lab.id, attempt.work)
    return [
        (plain_listing(Source(mask(each.name), mask(each.text)), 100 + number), can_be_graded)
        for number, (each, can_be_graded) in enumerate(found)
    ]
