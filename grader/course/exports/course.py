"""Exports as `grader export` makes them: from the gradebook or the kit, to a file."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from grader.core.disk import write_whole
from grader.core.errors import UsageError
from grader.course import grades
from grader.course.exports import FORMATS, Export, Options
from grader.course.intake.roster import parse_roster
from grader.course.intake.table import read_bytes
from grader.course.labs import graded_lab, outdated
from grader.course.store import Gradebook
from grader.kit.lab import Lab


def from_gradebook(book: Gradebook, lab: Lab, name: str, options: Options) -> Export:
    """The format `name`, filling in the roster that `grade` was given unless there is a sheet."""
    with book.transaction(write=False):  # one state of the class, whatever others do meanwhile
        options = replace(options, sheet=options.sheet or book.sheet(lab.id))
        made = FORMATS[name].make(lab, grades(book, lab), options)
        warning = outdated(book, lab)
    return made._replace(notices=[warning, *made.notices]) if warning else made


def export_grades(
    name: str, out_dir: Path, lab_id: str | None, rubric: Path | None, options: Options
) -> tuple[Lab, Export]:
    with Gradebook(out_dir) as book:
        lab = graded_lab(book, lab_id, rubric)
        return lab, from_gradebook(book, lab, name, options)


def read_sheet(path: Path, name: str) -> tuple[str, bytes]:
    """A sheet that was asked for by name must be used, so another platform's is refused."""
    sheet = str(path), read_bytes(path)
    platform = name.removesuffix("-feedback")
    if name != "checks" and parse_roster(*sheet).platform != platform:
        raise UsageError(
            f"{path} is not a sheet that {platform.title()} exported. Download the gradebook from "
            "there, and keep its headings. A plain class list goes to `grader grade --roster`."
        )
    return sheet


def save(made: Export, to: Path | None, lab_dir: Path) -> Path:
    path = lab_dir / "exports" / made.name if to is None else to
    if path.is_dir():
        path /= made.name
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is not an ordinary file. Give --to the name of a file.")
    write_whole(path, made.content)
    return path
