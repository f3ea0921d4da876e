"""This module serves the staff's pages on similar programs."""

from __future__ import annotations

from dataclasses import dataclass

from starlette.responses import Response

from grader.app.web.site import Visit, download, see
from grader.app.web.staff_pages import names_of, staff_frame, student_url
from grader.core.errors import UsageError
from grader.course.portal.aliases import comparison_as_shown
from grader.course.similarity import reviewing
from grader.course.similarity.decisions import with_kept_pairs
from grader.reports.similarity import (
    Comparison,
    Decisions,
    Links,
    PairPage,
    PairRow,
    PairsPage,
    pair_page,
    pair_rows,
    pairs_csv,
    pairs_page,
)


@dataclass(frozen=True)
class StaffPairsPage(PairsPage):
    newer: int  # students whose work has come since the comparison


@dataclass(frozen=True)
class StaffPairPage(PairPage):
    state: str


def page(visit: Visit, mistake: UsageError | None = None) -> Response:
    frame, found = staff_frame(visit, mistake), _comparison(visit)
    if found is None:
        return visit.show("staff_similarity_none.html", None, frame)
    _, shown, decisions = found
    newer = visit.book.grades.handed_in_since(visit.lab.id, shown.made_at)
    pairs = pairs_page(visit.lab, shown, decisions, _links(visit))
    return visit.show("staff_similarity.html", StaffPairsPage(**vars(pairs), newer=newer), frame)


def compare(visit: Visit) -> Response:
    try:
        reviewing.run_again(visit.book, visit.portal.labs[visit.lab.id])
    except UsageError as mistake:
        return page(visit, mistake)
    return see(_links(visit).index)


def csv_file(visit: Visit) -> Response:
    found = _comparison(visit)
    if found is None:
        return page(visit)
    _, shown, decisions = found
    return download(f"{visit.lab.id}-pairs.csv", pairs_csv(shown, decisions).encode())


def show_pair(visit: Visit, mistake: UsageError | None = None) -> Response:
    """Show a pair. A pair that the last comparison lacks leads to the list."""
    frame, pair = staff_frame(visit, mistake), _pair(visit)
    if pair is None:
        return page(visit, mistake)
    shown, row, _ = pair
    both = pair_page(visit.lab, shown, row, _links(visit))
    state = reviewing.state_of(row.a, row.b, row.history)
    return visit.show("staff_similarity_pair.html", StaffPairPage(**vars(both), state=state), frame)


def decide(visit: Visit) -> Response:
    verdict, note, author = visit.given("verdict"), visit.given("note"), visit.person.id
    try:
        if not (pair := _pair(visit)):
            raise UsageError("The list has changed since that page was drawn. Find the pair again.")
        _, row, ids = pair
        last = [(each.verdict, each.note, each.author) for each in row.history[-1:]]
        if last != [(verdict, note.strip(), author)] or row.changed:  # or it was sent twice
            reviewing.decide(
                visit.book, visit.lab, ids, verdict, note, author, visit.given("state")
            )
    except UsageError as mistake:
        return show_pair(visit, mistake)
    return see(_links(visit).index)


def _comparison(visit: Visit) -> tuple[Comparison, Comparison, Decisions] | None:
    """Give the last comparison as it is and as it is shown, and the decisions as they are shown."""
    last = visit.book.similarity.last(visit.lab.id)
    if last is None:
        return None
    found, decisions = with_kept_pairs(visit.book, visit.lab.id, last)
    return found, *comparison_as_shown(names_of(visit), found, decisions)


def _pair(visit: Visit) -> tuple[Comparison, PairRow, list[str]] | None:
    """Give the comparison and the pair as they are shown, and the pair's real ids."""
    if found := _comparison(visit):
        real, shown, decisions = found
        for row in pair_rows(shown, decisions):
            if row.key == visit.given("key"):
                return shown, row, [real.parties[place].id for place in row.evidence.pair[:2]]
    return None


def _links(visit: Visit) -> Links:
    lab_url = visit.lab_url(visit.lab)
    return Links(
        f"{lab_url}/similarity",
        lab_url,
        lambda key: f"{lab_url}/similarity/pair?key={key}",
        lambda shown_id: student_url(lab_url, shown_id),
    )
