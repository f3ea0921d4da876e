"""The staff's pages for files: what comes from the platform, and what goes back to it."""

from __future__ import annotations

from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.responses import Response

from grader.app.web.advice import for_a_page
from grader.app.web.site import Visit, download, see
from grader.app.web.staff_class import changes_since, live_state
from grader.app.web.staff_pages import act, draw, names_of, shown_rows
from grader.core.errors import UsageError
from grader.course import class_uploads, reviewing
from grader.course.exports import FORMATS, Export, Options, gradescope
from grader.course.exports.base import zip_bytes
from grader.course.exports.course import from_gradebook
from grader.course.publishing import class_rows, publish, student_reports
from grader.reports import sheet

_AUTOGRADER = "gradescope"
_CHOICES = ("format", "column", "scale", "cap", "no_penalty", "hidden", "accept_risk")
_VISIBILITIES = ("after_published", "after_due_date", "hidden", "visible")
_UPLOADS_SHOWN = 10


def upload_page(
    visit: Visit, mistake: UsageError | None = None, marks_notes: list[str] | None = None
) -> Response:
    live, rows = live_state(visit), shown_rows(visit)
    return draw(
        *(visit, "staff_upload.html", mistake),
        live=live,
        uploads=visit.portal.book.staff.uploads(visit.lab.id)[:_UPLOADS_SHOWN],
        worded=lambda notices: [for_a_page(each) for each in notices],
        rows=rows,
        to_review=len(reviewing.to_review(rows)),
        has_preview=visit.portal.book.runs.any_preview(visit.lab.id),
        changes=names_of(visit).changes(changes_since(visit)[::-1]),
        marks_notes=marks_notes,
        most_bytes=class_uploads.MAX_BYTES,
    )


def upload(visit: Visit) -> Response:
    def add() -> None:
        files, whole_class = visit.form.large_files, bool(visit.given("replace"))
        if "download" not in files:
            raise UsageError("Choose the platform’s download of all submissions.")
        visit.portal.uploads.add(
            visit.lab, files["download"], files.get("roster"), whole_class, visit.person.id
        )

    return act(visit, add, upload_page, f"{visit.lab_url(visit.lab)}/upload")


def import_marks(visit: Visit) -> Response:
    """It needs no guard against a second sending, since a sheet is imported only once."""
    try:
        if "marks" not in visit.form.large_files:
            raise UsageError("Choose a sheet of marks.")
        sent = visit.form.large_files["marks"]
        corrects = {"yes": True, "no": False}.get(visit.given("corrects"))
        receipt = visit.portal.uploads.import_marks(visit.lab, sent, visit.person.id, corrects)
    except UsageError as mistake:
        return upload_page(visit, mistake)
    return upload_page(visit, marks_notes=receipt.counts)


def grades_csv(visit: Visit) -> Response:
    book, lab = visit.portal.book, visit.lab
    publish(book, lab)
    return download(f"{lab.id}-grades.csv", sheet.grades_csv(class_rows(book, lab)).encode())


def reports_zip(visit: Visit) -> Response:
    files = student_reports(visit.portal.book, visit.lab)
    return download(f"{visit.lab.id}-reports.zip", zip_bytes(files))


def exports(visit: Visit, mistake: UsageError | None = None) -> Response:
    """An export's notices say who was left out, so they are shown before the file is."""
    made, name = None, visit.given("format")
    if name and not mistake:
        try:
            made = _export(visit)
        except UsageError as error:
            mistake = error
    how = {key: each.how_to_upload for key, each in FORMATS.items()}
    chosen = {each: visit.given(each) for each in _CHOICES}
    given = visit.portal.uploads.export_sheet(visit.lab, name) if name in FORMATS else None
    return draw(
        *(visit, "staff_exports.html", mistake),
        formats=how | {_AUTOGRADER: gradescope.HOW_TO_UPLOAD},
        visibilities=_VISIBILITIES,
        chosen=chosen,
        made=made,
        sheet_name=given[0] if given else "",
        advice=for_a_page,
        query=urlencode(chosen),
    )


def prepare_export(visit: Visit) -> Response:
    name, sent = visit.given("format"), visit.form.large_files.get("sheet")
    try:
        if sent and name in FORMATS:
            visit.portal.uploads.keep_export_sheet(visit.lab, name, sent)
    except UsageError as mistake:
        return exports(visit, mistake)
    query = urlencode({each: visit.given(each) for each in _CHOICES})
    return see(f"{visit.lab_url(visit.lab)}/exports?{query}#made")


def export_file(visit: Visit) -> Response:
    try:
        made = _export(visit)
    except UsageError as error:
        raise HTTPException(422, for_a_page(str(error))) from None
    return download(made.name, made.content)


def _export(visit: Visit) -> Export:
    portal, lab, name = visit.portal, visit.lab, visit.given("format")
    if name == _AUTOGRADER:
        hidden = next((e for e in _VISIBILITIES if e == visit.given("hidden")), _VISIBILITIES[0])
        at_risk = bool(visit.given("accept_risk"))
        return gradescope.autograder(portal.labs.kit, lab, hidden=hidden, accept_risk=at_risk)
    if name not in FORMATS:
        raise UsageError(f"Choose one of these formats: {', '.join(FORMATS)}, {_AUTOGRADER}.")
    column, scale, cap = (visit.given(each).strip() for each in ("column", "scale", "cap"))
    options = Options(
        portal.uploads.export_sheet(lab, name),
        column or None,
        bool(scale),
        bool(cap),
        no_penalty=bool(visit.given("no_penalty")),
    )
    return from_gradebook(portal.book, lab, name, options)
