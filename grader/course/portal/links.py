"""This module makes the private links of students and staff, and the files that list them."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable
from pathlib import Path

from grader.core.disk import write_whole
from grader.core.errors import UsageError
from grader.course.store import Gradebook
from grader.course.store.portal import Person, Role
from grader.course.store.students import Student
from grader.course.students.lookup import ClassList
from grader.course.values.notices import some_of
from grader.reports.files import spreadsheet_text

LINK_FILES: dict[Role, str] = {"student": "links.csv", "staff": "staff-links.csv"}
LINK_PATHS: dict[Role, str] = {"student": "/s", "staff": "/sign-in"}


def admit_staff(book: Gradebook, names: Iterable[str]) -> None:
    with book.transaction():
        for name in names:
            book.links.admit("staff", name, name)
        if not book.links.people("staff"):
            book.links.admit("staff", "staff", "staff")


def link_of(address: str, person: Person) -> str:
    return f"{address}{LINK_PATHS[person.role]}/{person.secret}"


def write_links(book: Gradebook) -> None:
    # Under the write lock, so that of two writers the later has the later links.
    with book.transaction():
        address = book.links.address()
        for role, name in LINK_FILES.items():
            stream = io.StringIO()
            writer = csv.writer(stream)
            writer.writerow(["id", "name", "link"])
            writer.writerows(
                [spreadsheet_text(each.id), spreadsheet_text(each.name), link_of(address, each)]
                for each in book.links.people(role)
            )
            write_whole(book.out_dir / name, stream.getvalue(), private=True)


def replace_links(book: Gradebook, role: Role, names: Iterable[str]) -> tuple[list[str], Path]:
    """Stop the old links at once. Give whose were replaced, and where the new ones are."""
    people = book.links.people(role)
    if not people:
        raise UsageError(f"{book.path} holds no links yet. Run `grader serve --roster FILE` first.")
    known = ClassList(Student(at, each.id, each.name, "listed") for at, each in enumerate(people))
    chosen = []
    for name in names:
        if role == "staff" and len(known.fitting(name)) != 1:
            staff = some_of([each.id for each in people])
            raise UsageError(f"`{name}` has no staff link. These have one: {staff}.")
        chosen.append(people[known.find(name)])
    with book.transaction():
        for person in chosen:
            book.links.replace(person)
    write_links(book)
    return [each.id for each in chosen], book.out_dir / LINK_FILES[role]
