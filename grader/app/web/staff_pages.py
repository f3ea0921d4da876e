"""What the staff's handlers share: addresses, the class as shown, and acting on a form."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from starlette.responses import Response

from grader.app.web.advice import for_a_page
from grader.app.web.site import Visit, see
from grader.core.errors import UsageError
from grader.course.anonymity import Names
from grader.course.cautions import Unconfirmed
from grader.course.marking import Seen
from grader.course.publishing import class_rows
from grader.kit.lab import Lab
from grader.reports import ClassRow

Page = Callable[[Visit, UsageError | None], Response]


def names_of(visit: Visit) -> Names:
    return Names(visit.portal.book, visit.lab)


def shown_rows(visit: Visit) -> list[ClassRow]:
    rows = names_of(visit).rows(class_rows(visit.portal.book, visit.lab))
    for row in rows:
        row["note"] = row["note"] and for_a_page(row["note"])
    return rows


def student_url(visit: Visit, shown_id: str, page: str = "", lab: Lab | None = None) -> str:
    # In the query, since an id may be anything, even `..`.
    return f"{visit.lab_url(lab or visit.lab)}/student{page}?{urlencode({'id': shown_id})}"


def draw(visit: Visit, template: str, mistake: UsageError | None, **context: Any) -> Response:
    """A page of one lab. With a mistake, it gives back what was typed."""
    questions = visit.portal.book.questions.of(visit.lab.id)
    shared = {
        "names": names_of(visit),
        "link": lambda _, shown_id: student_url(visit, shown_id),
        "open_questions": sum(not each.answer for each in questions),
        "released": visit.portal.book.portal.released_at(visit.lab.id),
        "mistake": for_a_page(str(mistake)) if mistake else "",
        "unconfirmed": mistake if isinstance(mistake, Unconfirmed) else None,
        "typed": visit.form.fields if mistake else {},
        "action": visit.site.root + visit.request.scope["path"],
        "saved": visit.given("saved"),
    }
    return visit.page(template, 422 if mistake else 200, **(shared | context))


def act(visit: Visit, action: Callable[[], object], page: Page, url: str) -> Response:
    """Act once, however often the form is sent. `url` is told what was saved, and since when."""
    latest = visit.portal.book.history.latest(visit.lab.id, 1)
    try:
        with visit.site.sent.once(
            {"to": visit.request.scope["path"], **visit.form.fields}
        ) as first:
            if first:
                action()
    except UsageError as mistake:
        return page(visit, mistake)
    news = urlencode({"saved": visit.given("form") or "1", "since": latest[0].id if latest else 0})
    anchor = visit.given("anchor")
    return see(f"{url}{'&' if '?' in url else '?'}{news}{'#' if anchor else ''}{anchor}")


def seen_by(visit: Visit) -> Seen:
    fields = visit.form.fields
    return Seen(
        work=fields.get("work"),
        doubts=fields.get("doubts"),
        newest_mark=whole_number(visit, "newest"),
        members=whole_number(visit, "members"),
        confirmed=visit.given("confirmed"),
    )


def whole_number(visit: Visit, name: str) -> int | None:
    text = visit.given(name)
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 18 else None
