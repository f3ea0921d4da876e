"""The staff's pages for a whole class."""

from __future__ import annotations

import hashlib
from collections import Counter
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from grader.app.web.site import Visit, download, see
from grader.core.errors import UsageError
from grader.course import marking, reviewing
from grader.course.decisions import Decision
from grader.course.exports import FORMATS, Export, Options
from grader.course.exports.course import from_gradebook
from grader.course.labs import outdated
from grader.course.publishing import class_rows, publish
from grader.kit.lab import Lab
from grader.reports import sheet
from grader.reports.pages import class_context


def home(visit: Visit) -> Response:
    book, cards = visit.portal.book, []
    for lab in visit.portal.labs:
        rows = reviewing.live_rows(book, lab)
        cards.append(
            {
                "lab": lab,
                "students": len(rows),
                "categories": Counter(row["category"] for row in rows),
                "to_review": len(reviewing.to_review(rows)),
                "released": book.portal.released_at(lab.id),
            }
        )
    return visit.page("staff_home.html", cards=cards)


def class_page(visit: Visit, mistake: str = "") -> Response:
    portal, lab = visit.portal, visit.lab
    current = _state(visit)  # first, so that a change while the page is drawn is noticed
    rows = reviewing.live_rows(portal.book, lab)
    trouble = portal.labs.trouble
    notices = [
        *portal.book.notices(lab.id),
        *portal.notices,
        *([outdated(portal.book, lab)] if not current["pending"] else []),
        trouble and f"The kit has a mistake, so it is served as it was before. {trouble}",
    ]
    context = class_context(
        lab, rows, [*filter(None, notices)], lambda _, each: student_url(visit, lab, each)
    )
    return visit.page(
        "staff_class.html",
        422 if mistake else 200,
        **context,
        state=current,
        to_review=reviewing.to_review(rows),
        released=portal.book.portal.released_at(lab.id),
        did=visit.given("did"),
        mistake=mistake,
        typed=visit.form.fields,
    )


def state(visit: Visit) -> Response:
    return JSONResponse(_state(visit))


def release(visit: Visit) -> Response:
    records, lab = visit.portal.book.portal, visit.lab
    if visit.given("withhold"):
        records.withhold(lab.id)
    else:
        records.release(lab.id, visit.person.id)
    return see(visit.lab_url(lab))


def regrade(visit: Visit) -> Response:
    portal = visit.portal
    portal.follow_kit()
    entries = portal.book.students.entries(visit.lab.id)
    portal.queue.add(visit.lab.id, (e.attempt for e in entries if e.attempt))
    return see(f"{visit.lab_url(visit.lab)}?did=regrade")


def mark_group(visit: Visit) -> Response:
    decision = Decision(points=visit.given("points").strip(), comment=visit.given("comment"))
    try:
        if not (decision.points or decision.comment.strip()):
            raise UsageError("Write a comment, or give points.")
        with visit.site.sent.once(visit.form.fields) as first:
            if first:
                book, group = visit.portal.book, visit.given("group")
                marking.mark_group(book, visit.lab, group, decision, visit.person.id)
    except UsageError as mistake:
        return class_page(visit, str(mistake))
    return see(f"{visit.lab_url(visit.lab)}?did=group")


def grades_csv(visit: Visit) -> Response:
    book, lab = visit.portal.book, visit.lab
    publish(book, lab)
    return download(f"{lab.id}-grades.csv", sheet.grades_csv(class_rows(book, lab)).encode())


def exports(visit: Visit) -> Response:
    """An export's notices say who was left out, so they are shown before the file is."""
    made, mistake = None, ""
    if visit.given("format"):
        try:
            made = _export(visit)
        except UsageError as error:
            mistake = str(error)
    chosen = {name: visit.given(name) for name in ("format", "column", "scale", "cap")}
    return visit.page(
        "staff_exports.html",
        422 if mistake else 200,
        formats=FORMATS,
        chosen=chosen,
        made=made,
        mistake=mistake,
        query=urlencode(chosen),
    )


def export_file(visit: Visit) -> Response:
    try:
        made = _export(visit)
    except UsageError as error:
        raise HTTPException(422, str(error)) from None
    return download(made.name, made.content)


def student_url(visit: Visit, lab: Lab, student_id: str, page: str = "") -> str:
    # In the query, since an id may be anything, even `..`.
    return f"{visit.lab_url(lab)}/student{page}?{urlencode({'id': student_id})}"


def _export(visit: Visit) -> Export:
    name = visit.given("format")
    if name not in FORMATS:
        raise UsageError(f"Choose one of these formats: {', '.join(FORMATS)}.")
    column, scale, cap = (visit.given(each).strip() for each in ("column", "scale", "cap"))
    options = Options(None, column or None, bool(scale), bool(cap))
    return from_gradebook(visit.portal.book, visit.lab, name, options)


def _state(visit: Visit) -> dict[str, object]:
    portal, lab = visit.portal, visit.lab
    pending = len(portal.queue.pending(lab.id))
    stamps = sorted(portal.book.published.stamps(lab.id).items())
    facts = stamps, portal.book.portal.released_at(lab.id), portal.labs.trouble
    return {"pending": pending, "version": hashlib.sha256(repr(facts).encode()).hexdigest()[:16]}
