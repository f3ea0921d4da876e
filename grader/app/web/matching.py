"""This module serves the page where staff say whose work it is that matched nobody, or several."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from starlette.responses import Response

from grader.app.web.site import Visit
from grader.app.web.staff_pages import act, staff_frame, student_url
from grader.core.errors import UsageError
from grader.course.changes.plans import Change
from grader.course.changes.rosters import Match, MatchNobody, Unmatch
from grader.course.portal.aliases import Names
from grader.course.store.students import Student
from grader.course.students import lookup


@dataclass(frozen=True)
class Waiting:
    stranger: lookup.Stranger
    places: Sequence[tuple[str, str]]  # each lab that has it, with the address of its work there


@dataclass(frozen=True)
class MatchPage:
    waiting: Sequence[Waiting]
    students: Sequence[Student]
    settled: Sequence[tuple[Student, Student | None]]  # with whom each was matched, if anybody


def page(visit: Visit, mistake: UsageError | None = None) -> Response:
    frame, book = staff_frame(visit, mistake), visit.book
    students = sorted(book.students.all(), key=lambda each: each.id.casefold())
    ignored = [(each, None) for each in students if each.state == "ignored"]
    shown = MatchPage(
        waiting=[Waiting(each, _places(visit, each)) for each in lookup.strangers(book)],
        students=[each for each in students if each.state in ("listed", "seen")],
        settled=[*book.students.matches()[::-1], *ignored],
    )
    return visit.show("staff_match.html", shown, frame)


def settle(visit: Visit) -> Response:
    def change() -> Change:
        book, how = visit.book, visit.given("how")
        if how == "all new":
            return MatchNobody([_record(visit, each) for each in visit.given("records").split()])
        if visit.given("record"):
            stranger = _record(visit, visit.given("record"))
        else:
            stranger = lookup.find_record(book, visit.given("who"), waiting_first=True)
        if how == "undo":
            return Unmatch(stranger)
        if how in ("new", "ignore"):
            return MatchNobody([stranger], ignore=how == "ignore")
        if visit.given("candidate"):
            return Match(stranger, _record(visit, visit.given("candidate")))
        return Match(stranger, lookup.find_record(book, visit.given("student")))

    return act(visit, change, page, f"{visit.home}/match")


def _record(visit: Visit, key: str) -> int:
    if not (key.isascii() and key.isdecimal() and visit.book.students.has(int(key[:18]))):
        raise UsageError("There is no such student. Open the page again.")
    return int(key)


def _places(visit: Visit, stranger: lookup.Stranger) -> list[tuple[str, str]]:
    places = []
    for lab_id, student_id in stranger.ids.items():
        lab = visit.portal.labs.get(lab_id)
        if lab is None or Names(visit.book, lab_id).hidden:
            places.append((lab_id, ""))  # a link would tell whose work is behind an alias
        else:
            places.append((lab.title, student_url(visit.lab_url(lab), student_id)))
    return places
