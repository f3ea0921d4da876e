"""Exports as `grader export` makes them: from the gradebook or the kit, to a file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from grader.core.disk import write_whole
from grader.core.errors import UsageError
from grader.core.model import Grade, Lateness
from grader.core.text import plural
from grader.course import grades
from grader.course.exports import FORMATS, Export, Options, all_labs
from grader.course.exports.base import Notices
from grader.course.intake.roster import parse_roster
from grader.course.intake.table import read_bytes
from grader.course.labs import graded_lab, outdated
from grader.course.store import Gradebook
from grader.course.term import term_kit, work_out_term
from grader.kit.lab import Lab
from grader.kit.lateness import with_slip_days
from grader.kit.load import open_kit
from grader.kit.scoring import score
from grader.reports.term import Term

_PAYS_TWICE = (
    "The scores of {students} include a late penalty. If the course has a late policy on Canvas "
    "too, they would pay twice: then export with --no-penalty."
)


def from_gradebook(
    book: Gradebook, lab: Lab, name: str, options: Options, rubric: Path | None = None
) -> Export:
    """The format `name`, filling in the roster that `grade` was given unless there is a sheet."""
    with book.transaction(write=False):  # one state of the class, whatever others do meanwhile
        options = replace(options, sheet=options.sheet or book.sheet(lab.id))
        term = None
        if lab.slip_days:
            term = work_out_term(book, open_kit(rubric or book.rubric(lab.id)))
        notices = Notices()
        made = FORMATS[name].make(lab, _charged(book, lab, term, name, options, notices), options)
        said = [outdated(book, lab), *made.notices, *notices.as_list()]
    return made._replace(notices=list(filter(None, said)))


def export_all(
    name: str, out_dir: Path, rubric: Path | None, options: Options, columns: Sequence[str]
) -> Export:
    """Every lab that has work. Each of `columns` is LAB=TITLE."""
    with Gradebook(out_dir) as book, book.transaction(write=False):
        kit = term_kit(book, rubric)
        if any("=" not in each or name not in all_labs.WIDE for each in columns):
            platforms = ", ".join(all_labs.WIDE)
            raise UsageError(f"With --all, write --column LAB=TITLE. It is for {platforms}.")
        titles = {kit.lab_id(lab): title for lab, title in (e.split("=", 1) for e in columns)}
        term = work_out_term(book, kit)
        labs = [lab for lab in term.labs if any(e.attempt for e in book.students.entries(lab.id))]
        if not labs:
            raise UsageError(f"{book.path} holds no work yet. Run `grader grade SOURCE` first.")
        notices = {lab.id: Notices() for lab in labs}
        graded = [(lab, _charged(book, lab, term, name, options, notices[lab.id])) for lab in labs]
        own = {lab.id: book.sheet(lab.id) for lab in labs}
        if name in all_labs.WIDE:
            fitting = [
                each for each in own.values() if each and parse_roster(*each).platform == name
            ]
            options = replace(options, sheet=options.sheet or next(reversed(fitting), None))
            made = all_labs.one_sheet(name, graded, term, options, titles)
        else:
            made = all_labs.zipped(name, graded, options, own)
    late = [f"{lab_id}: {each}" for lab_id, told in notices.items() for each in told.as_list()]
    return made._replace(notices=[*term.notices, *made.notices, *late])


def _charged(
    book: Gradebook, lab: Lab, term: Term | None, name: str, options: Options, notices: Notices
) -> Iterator[Grade]:
    """A lab's grades, less the penalty that slip days cover or that the platform takes itself."""
    slip_days = {
        row.rows[lab.id].id: cell.slip_days
        for row in (term.rows if term else ())
        for cell in row.score.cells
        if cell.slip_days and cell.result.lab.id == lab.id
    }
    for grade in grades(book, lab):
        who, late, deadline = grade.submission, grade.score.lateness, lab.settings.deadline
        if options.no_penalty:
            if late.share or late.unknown:
                notices.about(who, "No late penalty was taken from {students}.")
            late = Lateness(late.days, note="The platform applies any late penalty." * late.unknown)
        elif deadline and (days := slip_days.get(who.id)):
            notices.about(who, "Slip days lessened the penalty of {students}.", plural(days, "day"))
            late = with_slip_days(deadline, late, days)
        if late != grade.score.lateness:
            grade = replace(grade, score=score(lab, who, grade.outcome, grade.marks, late))
        if name == "canvas" and grade.score.late_penalty and grade.score.total is not None:
            notices.about(who, _PAYS_TWICE)
        yield grade


def export_grades(
    name: str, out_dir: Path, lab_id: str | None, rubric: Path | None, options: Options
) -> tuple[Lab, Export]:
    with Gradebook(out_dir) as book:
        lab = graded_lab(book, lab_id, rubric)
        return lab, from_gradebook(book, lab, name, options, rubric)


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
