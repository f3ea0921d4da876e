"""This module makes an export from the stored grades, of one lab or of all, and saves it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from grader.core.disk import write_whole
from grader.core.errors import UsageError
from grader.core.model import Grade, Lateness
from grader.core.text import plural
from grader.course.exports import checks
from grader.course.exports import sheet as sheets
from grader.course.exports.base import Export, zip_bytes
from grader.course.exports.grades import (
    Column,
    Format,
    Graded,
    GradedClass,
    Notices,
    Options,
    Rows,
    WideSheet,
)
from grader.course.grading.kits import lab_in_force
from grader.course.grading.scoring import stored_grades
from grader.course.intake.platforms import parse_roster, platform_modules
from grader.course.intake.roster import Roster
from grader.course.outputs import term as terms
from grader.course.outputs.lab import loose_ends
from grader.course.store import Gradebook
from grader.course.store.book import Sheet
from grader.course.store.work import Owner
from grader.course.values.notices import Notice, Refused, Remedy, notices_in
from grader.kit.lab import Lab
from grader.kit.lateness import with_slip_days
from grader.kit.load import Kit
from grader.reports.files import spreadsheet_text
from grader.reports.term import Term


def formats() -> dict[str, Format]:
    """Give all that can be drawn from grades, by name."""
    found: dict[str, Format] = {}
    for module in platform_modules():
        found |= getattr(module, "FORMATS", {})
    return {**found, "checks": checks.FORMAT}


def export_lab(book: Gradebook, kit: Kit, lab_id: str, name: str, options: Options) -> Export:
    """Make the format `name`, filling in the lab's roster unless there is a sheet."""
    options = replace(options, sheet=options.sheet or book.labs.sheet(lab_id))
    term = terms.work_out_term(book, kit) if terms.rules_of(book, kit).slip_days else None
    notices = Notices()
    made = formats()[name].make(_graded(book, lab_id, term, name, options, notices), options)
    open_ends = loose_ends(book, lab_id, unsettled_too=False)
    return made._replace(notices=[*open_ends, *made.notices, *notices.as_list()])


def export_all(
    book: Gradebook, kit: Kit, name: str, options: Options, columns: Sequence[str]
) -> Export:
    """Export every lab that has work. Each of `columns` is LAB=TITLE."""
    wide = formats()[name].wide
    if any("=" not in each or wide is None for each in columns):
        platforms = ", ".join(key for key, each in formats().items() if each.wide)
        raise UsageError(f"With --all, write --column LAB=TITLE. It is for {platforms}.")
    titles = {kit.lab_id(lab): title for lab, title in (each.split("=", 1) for each in columns)}
    term = terms.work_out_term(book, kit)
    notices = {lab.id: Notices() for lab in term.labs if book.enrolments.has_work(lab.id)}
    if not notices:
        raise UsageError(f"{book.path} holds no work yet. Run `grader grade SOURCE` first.")
    classes = [_graded(book, lab_id, term, name, options, told) for lab_id, told in notices.items()]
    own = {lab_id: book.labs.sheet(lab_id) for lab_id in notices}
    if wide is not None:
        fitting = [each for each in own.values() if each and parse_roster(*each).platform == name]
        options = replace(options, sheet=options.sheet or next(reversed(fitting), None))
        made = _one_sheet(name, wide, classes, options, titles)
    else:
        made = _zipped(name, classes, options, own)
    said = [*terms.notices_on(book, term), *made.notices]
    for lab_id, told in notices.items():
        open_ends = [e for e in loose_ends(book, lab_id, unsettled_too=False) if e not in said]
        said += _about_lab(lab_id, [*open_ends, *told.as_list()])
    return made._replace(notices=said)


def takes_penalty(book: Gradebook, name: str) -> bool | None:
    """Tell whether the grader takes the late penalty for this platform, if staff have said."""
    return {"grader": True, "platform": False}.get(book.settings.get(_penalty_setting(name)))


def settle_penalty(book: Gradebook, name: str, by_grader: bool) -> None:
    if name != "checks":  # it goes to no platform
        book.settings.set(_penalty_setting(name), "grader" if by_grader else "platform")


def check_sheet(sheet: Sheet, name: str) -> Sheet:
    """Refuse another platform's sheet, since one that was given by name must be used."""
    platform = name.removesuffix("-feedback")
    if name != "checks" and parse_roster(*sheet).platform != platform:
        cause = (
            f"{sheet[0]} is not a sheet that {platform.title()} exported. Download the gradebook "
            "from there, and keep its headings."
        )
        raise Refused(Notice(cause, Remedy.GIVE_ROSTER))
    return sheet


def save(made: Export, to: Path | None, lab_dir: Path) -> Path:
    path = lab_dir / "exports" / made.name if to is None else to
    if path.is_dir():
        path /= made.name
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is not an ordinary file. Give --to the name of a file.")
    write_whole(path, made.content)
    return path


def _one_sheet(
    name: str,
    wide: WideSheet,
    classes: Sequence[GradedClass],
    options: Options,
    titles: Mapping[str, str],
) -> Export:
    """Fill in a column for each lab. `titles` names that of any which the sheet calls otherwise."""
    sheet = sheets.own_sheet(options, name)
    if sheet is None or not (columns := list(wide.assignments(sheet))):
        needed = f"{name.title()}'s own sheet with a column for each lab"
        raise sheets.no_sheet(options, needed, "the export of the whole gradebook")
    chosen: dict[Column, Lab] = {}
    scores: list[dict[str, str]] = []
    said: list[Notice] = []
    for graded in classes:
        lab, notices = graded.lab, Notices()
        wanted = titles.get(lab.id)
        if wanted or sheets.fitting_columns([lab.title, lab.id], columns):
            column = sheets.choose_column(lab, sheet, columns, wanted, notices)
            if chosen.setdefault(column, lab) is not lab:
                cause = (
                    f"`{chosen[column].id}` and `{lab.id}` both fit the column `{column.heading}`."
                )
                raise Refused(Notice(cause, Remedy.NAME_LAB_COLUMN, lab.id))
            points = sheets.Points(lab, column.maximum, options, notices, wide.over)
            found = sheets.results(graded, notices, excuses=wide.takes_excuses)
            pairs = sheets.SheetRows(sheet, graded).pair(found, notices)
            scores.append({row.id: points.cell(result) for row, result in pairs})
        else:
            notices.add("Left out, as no column fits.", Remedy.NAME_LAB_COLUMN)
        said += _about_lab(lab.id, notices.as_list())
    if not chosen:
        raise Refused(Notice(f"{sheet.table.name} has a column for no lab."), *said)
    rows = _rows(sheet, list(chosen), scores)
    if any(who.id not in each for who, _ in rows for each in scores):
        cause = (
            f"A grade that was left out has the value that {sheet.table.name} gave it, since a "
            "blank could erase it. If grades have changed there since, export that sheet again."
        )
        said.append(Notice(cause))
    suffix, content = wide.filled(sheet, list(chosen), rows)
    return Export(f"all-{name}.{suffix}", content, said)


def _about_lab(lab_id: str, notices: Sequence[Notice]) -> list[Notice]:
    return [replace(each, cause=f"{lab_id}: {each.cause}", lab=lab_id) for each in notices]


def _rows(sheet: Roster, columns: list[Column], scores: list[dict[str, str]]) -> Rows:
    places = [sheet.table.header.index(each.heading) for each in columns]
    return [
        (
            student,
            [
                given.get(student.id) or spreadsheet_text(student.row.cells[at].strip())
                for given, at in zip(scores, places, strict=True)
            ],
        )
        for student in sheet
        if any(student.id in each for each in scores)
    ]


def _zipped(
    name: str, classes: Sequence[GradedClass], options: Options, own: Mapping[str, Sheet | None]
) -> Export:
    """Pack what a platform takes one assignment at a time. `own` has each lab's own sheet."""
    if options.sheet:
        raise UsageError(f"With --all, `{name}` uses each lab's own roster. Leave out --sheet.")
    files, said = {}, []
    for graded in classes:
        try:
            made = formats()[name].make(graded, replace(options, sheet=own[graded.lab.id]))
        except UsageError as refusal:
            left_out = Notice("Left out; export it by itself.")
            said += _about_lab(graded.lab.id, [left_out, *notices_in(refusal)])
            continue
        files[made.name] = made.content
        said += _about_lab(graded.lab.id, made.notices)
    if not files:
        raise Refused(*said)
    return Export(
        f"all-{name}.zip", zip_bytes(files), [Notice("Unpack it: each lab has a file."), *said]
    )


def _penalty_setting(name: str) -> str:
    return f"late penalty on {name.removesuffix('-feedback')}"


def _graded(
    book: Gradebook, lab_id: str, term: Term | None, name: str, options: Options, notices: Notices
) -> GradedClass:
    """Read a lab's grades, less any penalty that slip days cover or that the platform takes."""
    with book.transaction(write=False):  # one state of the class, whatever others do meanwhile
        lab, ids = lab_in_force(book, lab_id), book.enrolments.ids(lab_id)
        students = {each.key: each for each in book.students.all() if each.key in ids}
        grades, addresses = stored_grades(book, lab), _addresses(book, lab_id)
    slip_days = _slip_days(term, lab)
    takes = takes_penalty(book, name) if options.take_penalty is None else options.take_penalty
    has_late_policy = formats()[name].has_late_policy

    def charged() -> Iterator[Graded]:
        for entry, grade in grades:
            grade = _charged(lab, grade, slip_days.get(entry.student, 0), takes, notices)
            if has_late_policy and grade.score.late_penalty and grade.score.total is not None:
                _insist_on_one_penalty(name.title(), grade, takes, notices)
            own = addresses.get(Owner(student=entry.student), {})
            shared = addresses.get(entry.chosen.owner, {}) if entry.chosen else {}
            yield Graded(students[entry.student], grade, own | shared)

    return GradedClass(lab, list(students.values()), charged())


def _addresses(book: Gradebook, lab_id: str) -> dict[Owner, dict[str, str]]:
    """Give where each platform takes feedback, also for work that has since been mended."""
    found: dict[Owner, dict[str, str]] = {}
    for each in book.hand_ins.of_lab(lab_id):
        found.setdefault(each.owner, {})[each.platform] = each.address
    return found


def _slip_days(term: Term | None, lab: Lab) -> Mapping[int, int]:
    cells = ((row, cell) for row in (term.rows if term else ()) for cell in row.score.cells)
    return {row.student: cell.slip_days for row, cell in cells if cell.result.lab.id == lab.id}


def _charged(lab: Lab, grade: Grade, slip_days: int, takes: bool | None, notices: Notices) -> Grade:
    who, late, deadline = grade.submission, grade.score.lateness, lab.settings.deadline
    if takes is False and (late.days or late.unknown):
        if late.share or late.unknown:
            cause = "No late penalty was taken from {students}, since the platform takes it."
            notices.about(who, cause, remedy=Remedy.SAY_PENALTY)
        note = "The platform applies any late penalty." if late.unknown else ""
        return _with_lateness(grade, Lateness(late.days, note=note))
    if deadline and slip_days:
        notices.about(
            who, "Slip days lessened the penalty of {students}.", plural(slip_days, "day")
        )
        return _with_lateness(grade, with_slip_days(deadline, late, slip_days))
    return grade


def _with_lateness(grade: Grade, late: Lateness) -> Grade:
    """Take another penalty off what the stored grade earned. Nothing is scored again."""
    score = grade.score
    if score.lateness.unknown and not late.unknown and score.reasons == (score.lateness.note,):
        score = replace(score, status="graded", reasons=())
    earned = score.provisional + score.late_penalty
    points = earned * (1 - late.share)
    is_final = score.status in ("graded", "not-attempted") and not score.excused
    total = points if is_final else None
    score = replace(
        score, total=total, provisional=points, late_penalty=earned - points, lateness=late
    )
    return replace(grade, score=score)


def _insist_on_one_penalty(
    platform: str, grade: Grade, takes: bool | None, notices: Notices
) -> None:
    if takes is None:
        cause = (
            f"Some scores include a late penalty. If the course has a late policy on {platform} "
            "too, those students would pay twice. Which of the two takes it?"
        )
        raise Refused(Notice(cause, Remedy.SAY_PENALTY))
    cause = f"The scores of {{students}} include a late penalty, so {platform} must take none."
    notices.about(grade.submission, cause)
