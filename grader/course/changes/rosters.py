"""This module takes in class lists, and staff's word on who is who.

A list changes only what it states.
"""

from __future__ import annotations

import functools
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from grader.core.errors import UsageError
from grader.course.changes.plans import Caution, Change, Ledger
from grader.course.intake.platforms import parse_roster
from grader.course.intake.roster import Listing, Roster
from grader.course.store import Gradebook
from grader.course.store.book import Sheet
from grader.course.store.students import Student
from grader.course.store.work import PORTAL
from grader.course.students import merging, teams
from grader.course.students.matching import Matcher, give_ids
from grader.course.values.notices import Notice, Remedy, some_of


@dataclass(frozen=True)
class StoredSheet:
    """This is a table in the gradebook, so that a change which waits can hold it."""

    name: str
    blob: str

    @classmethod
    def of(cls, book: Gradebook, sheet: Sheet) -> StoredSheet:
        return cls(sheet[0], book.blobs.add(sheet[1]))

    def read(self, book: Gradebook) -> Sheet:
        return self.name, book.blobs.get(self.blob) or b""


@dataclass(frozen=True)
class ListStudents(Change):
    """This is a class list for the course, and for no one lab.

    It may show that two records are one.
    """

    sheet: StoredSheet
    with_links: bool = False  # its students, and no others, are to have links to the portal

    def apply(self, ledger: Ledger) -> None:
        book = ledger.book
        roster = roster_of(self.sheet.read(book))
        matcher = Matcher(book, "")
        rows = matcher.take_roster(roster)
        report_matching(ledger, matcher)
        if self.with_links:
            self._give_links(ledger, rows)
            return
        present = {key for lab_id in book.labs.ids() for key in book.enrolments.ids(lab_id)}
        if others := [matcher.student(key).id for key in sorted(present - rows.keys())]:
            ledger.notices.append(Notice(f"Not found in {roster.table.name}: {some_of(others)}."))

    def _give_links(self, ledger: Ledger, rows: Mapping[int, Listing]) -> None:
        links, listed = ledger.book.links, {row.id for row in rows.values()}
        gone = [each for each in links.people("student") if each.id not in listed]
        for person in gone:
            links.suspend(person)
        for key, row in rows.items():
            links.admit("student", row.id, row.name, key)
        if gone:
            cause = (
                "No longer on the roster, so their links are off: "
                f"{some_of([e.id for e in gone])}. Any work and marks of theirs stay."
            )
            ledger.notices.append(Notice(cause))


@dataclass(frozen=True)
class AdmitClass(Change):
    """This admits the portal's roster to one lab, in the teams that it states."""

    lab_id: str
    sheet: StoredSheet
    links_too: bool = False  # the list has yet to be taken in for the course

    def apply(self, ledger: Ledger) -> None:
        book, lab_id = ledger.book, self.lab_id
        if self.links_too:
            ListStudents(self.sheet, with_links=True).apply(ledger)
        sheet = self.sheet.read(book)
        roster = roster_of(sheet).for_lab(lab_id)
        linked = {person.id: person.student for person in book.links.people("student")}
        rows = {key: row for row in roster if (key := linked.get(row.id)) is not None}
        present = book.enrolments.ids(lab_id)
        give_ids(
            book, lab_id, {key: row.id for key, row in rows.items() if key not in present}, rows
        )
        state_teams(ledger, lab_id, roster, rows)
        unlinked = book.links.suspended() - rows.keys()
        for entry in book.enrolments.entries(lab_id, unlinked):
            if not (entry.chosen or entry.marks):
                book.enrolments.set_aside(lab_id, entry.student)
        book.labs.add_source(lab_id, PORTAL, PORTAL, (), sheet)
        # Exports fill in a platform's own sheet, so a plain list does not displace one.
        earlier = book.labs.sheet(lab_id)
        if roster.platform or not (earlier and roster_of(earlier).platform):
            book.labs.set_sheet(lab_id, sheet)
        ledger.touch_class(lab_id)


@dataclass(frozen=True)
class Match(Change):
    """This is staff's word that a record is another student's. It holds for the whole term."""

    stranger: int
    student: int

    def apply(self, ledger: Ledger) -> None:
        book = ledger.book
        stranger, student = _current(book, self.stranger), _current(book, self.student)
        if stranger == student:
            raise UsageError("Those are the same record. Name the student whom it belongs to.")
        if student.state in ("waiting", "ignored"):
            raise UsageError(f"It is not settled who {student.label} is. Name a known student.")
        _caution_of_rival_work(ledger, stranger, student)
        merging.merge(book, stranger, student)
        for key in (stranger.key, student.key):
            ledger.touch_everywhere(key)
        ledger.notices.append(Notice(f"{stranger.label} is {student.label}, for the whole term."))


@dataclass(frozen=True)
class MatchNobody(Change):
    """This is staff's word that waiting records are students of their own, or no students."""

    strangers: Collection[int]
    ignore: bool = False

    def apply(self, ledger: Ledger) -> None:
        book = ledger.book
        for key in self.strangers:
            stranger = _current(book, key)
            if stranger.state not in ("waiting", "ignored"):
                raise UsageError(f"{stranger.label} is settled already, so nothing was changed.")
            settled = replace(stranger, state="listed", doubt="", candidates=())
            book.students.update(key, replace(settled, state="ignored") if self.ignore else settled)
            if self.ignore:
                for lab_id in book.enrolments.labs_of(key):
                    book.enrolments.set_aside(lab_id, key)
            ledger.touch_everywhere(key)
            what = "no student, and is left out" if self.ignore else "a student of their own"
            ledger.notices.append(Notice(f"{stranger.label} is {what}."))


@dataclass(frozen=True)
class Unmatch(Change):
    """This takes back what staff said of a record, so that it waits again."""

    stranger: int

    def apply(self, ledger: Ledger) -> None:
        book = ledger.book
        stranger = book.students.get(self.stranger)
        key = book.students.merged().get(stranger.key, stranger.key)
        if stranger.state not in ("matched", "ignored"):
            raise UsageError(f"{stranger.label} has not been matched, so nothing was changed.")
        merging.part(book, stranger, book.students.get(key))
        for each in (stranger.key, key):
            ledger.touch_everywhere(each)
        ledger.notices.append(Notice(f"{stranger.label} waits to be matched again.", Remedy.MATCH))


@functools.lru_cache(4)
def roster_of(sheet: Sheet) -> Roster:
    """Read a class list. A change may be applied several times, and a long list is slow to read."""
    return parse_roster(*sheet)


def report_matching(ledger: Ledger, matcher: Matcher) -> None:
    for key in matcher.changed:
        ledger.touch_everywhere(key)
    if joined := [f"{old.id} → {new.id}" for old, new in matcher.joined if old.id != new.id]:
        ledger.notices.append(Notice(f"Now one student, with any marks: {some_of(joined)}."))


def state_teams(ledger: Ledger, lab_id: str, roster: Roster, rows: Mapping[int, Listing]) -> None:
    if roster.states_teams:
        wanted = {key: row.team for key, row in rows.items()}
        ledger.notices += teams.set_teams(ledger.book, lab_id, wanted)


def _current(book: Gradebook, key: int) -> Student:
    student = book.students.get(key)
    if student.state == "matched":
        raise UsageError(f"Someone has matched {student.label} already, so nothing was changed.")
    return student


def _caution_of_rival_work(ledger: Ledger, stranger: Student, student: Student) -> None:
    enrolments = ledger.book.enrolments
    for lab_id in enrolments.labs_of(stranger.key):
        entries = enrolments.entries(lab_id, [stranger.key, student.key])
        if len({each.chosen.work for each in entries if each.chosen}) > 1:
            cause = f"Both have work in `{lab_id}`. The later counts, and the other is kept."
            ledger.cautions.append(Caution(Notice(cause)))
