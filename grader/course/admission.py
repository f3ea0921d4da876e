"""Who may use the portal: the roster's students, staff, and the files that list their links."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from grader.core.disk import write_whole
from grader.core.errors import UsageError
from grader.core.model import Submission
from grader.course.intake.joining import join
from grader.course.intake.roster import Roster, parse_roster
from grader.course.lookup import ClassList
from grader.course.store import Gradebook
from grader.course.store.book import Sheet
from grader.course.store.portal import Person, Role
from grader.course.wording import some_of
from grader.reports import spreadsheet_text

ORIGIN = "portal"  # the source of the work that is handed in there
LINK_FILES: dict[Role, str] = {"student": "links.csv", "staff": "staff-links.csv"}
LINK_PATHS: dict[Role, str] = {"student": "/s", "staff": "/sign-in"}


def admit_class(book: Gradebook, lab_ids: Sequence[str], roster: Roster, sheet: Sheet) -> list[str]:
    """Give the roster's students a link and a row in each lab, and say who has left."""
    students = [attempt.who for attempt in join([], roster)[0]]
    listed = {student.id for student in students}
    with book.transaction():
        gone = [each for each in book.portal.people("student") if each.id not in listed]
        for person in gone:
            book.portal.suspend(person)
        for student in students:
            book.portal.admit("student", student.id, student.name)
        for lab_id in lab_ids:
            teams = {each.id: each.team for each in roster.for_lab(lab_id)}
            for student in students:
                row_id = book.portal.row_of(lab_id, student.id)
                book.students.enrol(lab_id, replace(student, id=row_id, group=""))
                # Work that a download brought keeps the team that it came with.
                counted = book.students.counted_attempt(lab_id, row_id)
                if counted is None or counted.origin == ORIGIN:
                    book.students.set_team(lab_id, row_id, teams[student.id])
            _drop_empty_rows(book, lab_id, gone)
            book.add_source(lab_id, ORIGIN, ORIGIN, (), _better_sheet(book, lab_id, roster, sheet))
    if not gone:
        return []
    return [
        f"No longer on the roster, so their links are off: {some_of([each.id for each in gone])}. "
        "Any work and marks of theirs stay."
    ]


def admit_staff(book: Gradebook, names: Iterable[str]) -> None:
    with book.transaction():
        for name in names:
            book.portal.admit("staff", name, name)
        if not book.portal.people("staff"):
            book.portal.admit("staff", "staff", "staff")


def link_of(address: str, person: Person) -> str:
    return f"{address}{LINK_PATHS[person.role]}/{person.secret}"


def write_links(book: Gradebook) -> None:
    # Under the write lock, so that of two writers the later has the later links.
    with book.transaction():
        address = book.portal.address()
        for role, name in LINK_FILES.items():
            stream = io.StringIO()
            writer = csv.writer(stream)
            writer.writerow(["id", "name", "link"])
            writer.writerows(
                [spreadsheet_text(each.id), spreadsheet_text(each.name), link_of(address, each)]
                for each in book.portal.people(role)
            )
            write_whole(book.out_dir / name, stream.getvalue(), private=True)


def replace_links(book: Gradebook, role: Role, names: Iterable[str]) -> tuple[list[str], Path]:
    """The old links stop working at once. Gives whose were replaced, and where the new ones are."""
    people = {each.id: each for each in book.portal.people(role)}
    if not people:
        raise UsageError(f"{book.path} holds no links yet. Run `grader serve --roster FILE` first.")
    known = ClassList(Submission(each.id, each.name) for each in people.values())
    chosen = []
    for name in names:
        try:
            chosen.append(known.find(name))
        except UsageError:
            if role == "student":
                raise
            staff = some_of(list(people))
            raise UsageError(f"`{name}` has no staff link. These have one: {staff}.") from None
    with book.transaction():
        for person_id in chosen:
            book.portal.replace_link(people[person_id])
    write_links(book)
    return chosen, book.out_dir / LINK_FILES[role]


def _drop_empty_rows(book: Gradebook, lab_id: str, gone: Iterable[Person]) -> None:
    for person in gone:
        entry = book.students.entry(lab_id, book.portal.row_of(lab_id, person.id))
        if entry and not entry.attempt and not entry.marks:
            book.students.set_aside(lab_id, entry.submission.id)


def _better_sheet(book: Gradebook, lab_id: str, roster: Roster, sheet: Sheet) -> Sheet | None:
    """Exports fill in a platform's own sheet, so a plain list does not displace one."""
    earlier = book.sheet(lab_id)
    return None if not roster.platform and earlier and parse_roster(*earlier).platform else sheet
