"""This module serves the staff's pages for the files that go back to the platform."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.responses import Response

from grader.app.web.remedies import error_for_a_page, for_a_page
from grader.app.web.site import Visit, download, see
from grader.app.web.staff_pages import staff_frame
from grader.core.errors import UsageError
from grader.course.changes.regrades import held_term_rules
from grader.course.exports import making
from grader.course.exports.base import Export, zip_bytes
from grader.course.exports.grades import Options
from grader.course.outputs.lab import student_reports
from grader.course.platforms.gradescope import autograder as gradescope
from grader.reports.files import grades_csv

_AUTOGRADER = "gradescope"
_VISIBILITIES = ("after_published", "after_due_date", "hidden", "visible")
_FORMATS = making.formats()
_HOW_TO_UPLOAD = {name: each.how_to_upload for name, each in _FORMATS.items()}
_HOW_TO_UPLOAD[_AUTOGRADER] = gradescope.HOW_TO_UPLOAD


@dataclass(frozen=True)
class Choices:
    """This is the export form, as it was filled in."""

    format: str
    column: str
    scale: str
    cap: str
    penalty: str  # who takes it: "grader", "platform", or nothing for as staff have said
    hidden: str
    accept_risk: str

    @classmethod
    def of(cls, visit: Visit) -> Choices:
        return cls(**{each.name: visit.given(each.name).strip() for each in fields(cls)})

    @property
    def takes_penalty(self) -> bool | None:
        return {"grader": True, "platform": False}.get(self.penalty)


@dataclass(frozen=True)
class ExportsPage:
    chosen: Choices
    sheet_name: str
    file_name: str  # of what was prepared
    notices: Sequence[str]
    formats: Mapping[str, str]  # with how to upload each
    visibilities: Sequence[str] = _VISIBILITIES


def grades_sheet(visit: Visit) -> Response:
    text = grades_csv(visit.book.grades.class_rows(visit.lab.id))
    return download(f"{visit.lab.id}-grades.csv", text.encode())


def reports_zip(visit: Visit) -> Response:
    visit.portal.draw_now(visit.lab.id)
    files = student_reports(visit.book, visit.lab.id)
    return download(f"{visit.lab.id}-reports.zip", zip_bytes(files))


def exports(visit: Visit, mistake: UsageError | None = None) -> Response:
    """Show the export form.

    An export's notices say who was left out, so they are shown before the file is.
    """
    made, chosen = None, Choices.of(visit)
    if chosen.format and not mistake:
        try:
            made = _export(visit, chosen)
        except UsageError as error:
            mistake = error
    given = None
    if chosen.format in _FORMATS:
        given = visit.portal.jobs.export_sheet(visit.lab.id, chosen.format)
    page = ExportsPage(
        chosen=chosen,
        sheet_name=given[0] if given else "",
        file_name=made.name if made else "",
        notices=for_a_page(made.notices) if made else (),
        formats=_HOW_TO_UPLOAD,
    )
    return visit.show("staff_exports.html", page, staff_frame(visit, mistake))


def prepare_export(visit: Visit) -> Response:
    """Prepare or download an export.

    Both buttons send the form, so that the file is always the one that it says.
    """
    chosen, sent = Choices.of(visit), visit.form.file("sheet")
    try:
        if sent and chosen.format in _FORMATS:
            visit.portal.jobs.keep_export_sheet(visit.lab.id, chosen.format, sent)
        if chosen.takes_penalty is not None and chosen.format in _FORMATS:
            making.settle_penalty(visit.book, chosen.format, chosen.takes_penalty)
        if visit.given("download"):
            made = _export(visit, chosen)
            return download(made.name, made.content)
    except UsageError as mistake:
        return exports(visit, mistake)
    return see(f"{visit.lab_url(visit.lab)}/exports?{urlencode(asdict(chosen))}#made")


def export_file(visit: Visit) -> Response:
    try:
        made = _export(visit, Choices.of(visit))
    except UsageError as error:
        raise HTTPException(422, error_for_a_page(error)) from None
    return download(made.name, made.content)


def _export(visit: Visit, chosen: Choices) -> Export:
    portal, lab_id, name = visit.portal, visit.lab.id, chosen.format
    portal.follow_kit()
    kit = portal.labs.kit
    if name == _AUTOGRADER:
        hidden = chosen.hidden if chosen.hidden in _VISIBILITIES else _VISIBILITIES[0]
        at_risk = bool(chosen.accept_risk)
        return gradescope.autograder(kit, portal.labs[lab_id], hidden=hidden, accept_risk=at_risk)
    if name not in _FORMATS:
        raise UsageError(f"Choose one of these formats: {', '.join(_HOW_TO_UPLOAD)}.")
    options = Options(
        sheet=portal.jobs.export_sheet(lab_id, name),
        column=chosen.column or None,
        scale=bool(chosen.scale),
        cap=bool(chosen.cap),
        take_penalty=chosen.takes_penalty,
    )
    made = making.export_lab(visit.book, kit, lab_id, name, options)
    held = [*portal.troubles(lab_id), *held_term_rules(visit.book, kit)]
    return made._replace(notices=[*held, *made.notices])
