"""The staff's pages on similar programs."""

from __future__ import annotations

from starlette.responses import Response

from grader.app.web.site import Visit, download, see
from grader.app.web.staff_pages import act, draw, student_url
from grader.core.errors import UsageError
from grader.course.similarity import reviewing
from grader.course.similarity.aliases import as_shown
from grader.reports.comparison import Comparison, works_of
from grader.reports.similarity import (
    Links,
    PairRow,
    index_context,
    pair_context,
    pair_rows,
    pairs_csv,
)


def page(visit: Visit, mistake: UsageError | None = None) -> Response:
    book, lab = visit.portal.book, visit.lab
    found = book.similarity.last(lab.id)
    if found is None:
        return draw(visit, "staff_similarity_none.html", mistake)
    context = index_context(lab, *as_shown(book, lab, found), _links(visit))
    newer = book.students.stored_since(lab.id, found.made_at)
    return draw(visit, "staff_similarity.html", mistake, **context, newer=newer)


def compare(visit: Visit) -> Response:
    try:
        reviewing.run_again(visit.portal.book, visit.lab)
    except UsageError as mistake:
        return page(visit, mistake)
    return see(_links(visit).index)


def csv_file(visit: Visit) -> Response:
    found = visit.portal.book.similarity.last(visit.lab.id)
    if found is None:
        return page(visit)
    text = pairs_csv(*as_shown(visit.portal.book, visit.lab, found))
    return download(f"{visit.lab.id}-pairs.csv", text.encode())


def pair_page(visit: Visit, mistake: UsageError | None = None) -> Response:
    """A pair that the last comparison lacks leads to the list."""
    if not (pair := _pair(visit)):
        return page(visit, mistake)
    shown, row, _ = pair
    context = pair_context(visit.lab, shown, row, _links(visit))
    works = works_of(row.a, row.b)
    return draw(visit, "staff_similarity_pair.html", mistake, **context, works=works)


def decide(visit: Visit) -> Response:
    def record() -> None:
        if not (pair := _pair(visit)):
            raise UsageError("The list has changed since that page was drawn. Find the pair again.")
        reviewing.decide(
            *(visit.portal.book, visit.lab, pair[2]),
            *(visit.given("verdict"), visit.given("note"), visit.person.id),
            seen=visit.given("works"),
        )

    return act(visit, record, pair_page, _links(visit).index)


def _pair(visit: Visit) -> tuple[Comparison, PairRow, list[str]] | None:
    """The comparison and the pair as they are shown, and the pair's real ids."""
    if found := visit.portal.book.similarity.last(visit.lab.id):
        shown, decisions = as_shown(visit.portal.book, visit.lab, found)
        for row in pair_rows(shown, decisions):
            if row.key == visit.given("key"):
                return shown, row, [found.parties[place].id for place in row.evidence.pair[:2]]
    return None


def _links(visit: Visit) -> Links:
    lab_url = visit.lab_url(visit.lab)
    return Links(
        f"{lab_url}/similarity",
        lab_url,
        lambda key: f"{lab_url}/similarity/pair?key={key}",
        lambda shown_id: student_url(visit, shown_id),
    )
