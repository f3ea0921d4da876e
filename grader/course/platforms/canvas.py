"""This module reads Canvas's downloads and gradebooks, and writes its grades and feedback.

A download is a flat zip of `quillada_LATE_4711_90210_main.py`, with a user and an attachment id.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from grader.core.model import Statement, Submission, figure
from grader.course.exports import sheet as sheets
from grader.course.exports.base import Export, csv_bytes, zip_bytes
from grader.course.exports.grades import (
    Column,
    FeedbackFiles,
    Format,
    GradedClass,
    Notices,
    Options,
    Rows,
    WideSheet,
)
from grader.course.exports.sheet import Points, Result
from grader.course.intake.entries import DirEntry, is_code, is_main, split_extension
from grader.course.intake.platforms import Platform, named
from grader.course.intake.roster import Listing, Roster, listings, roster_from
from grader.course.intake.table import Table, heading_key, parse_number
from grader.course.intake.work import Download, FoundAttempt, Hints, gathered
from grader.course.values.identifiers import Identifier, words
from grader.course.values.notices import Remedy
from grader.kit.lab import Lab
from grader.reports.files import spreadsheet_text

_TAIL = r"_(?:(?P<attachment>\d+)_(?P<file>.+)|(?P<typed>(?:text|link)\.html))"
_ANONYMOUS = re.compile(r"(?P<late>(?i:late)_)?(?P<user>anon_[A-Za-z0-9]{5})" + _TAIL)
_NAMED = re.compile(r"_(?P<late>(?i:late)_)?(?P<user>\d+)" + _TAIL)
_ANY_NAME = re.compile(".*" + _TAIL)
_COPY_MARK = re.compile(r"-(\d{1,2}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})\Z")
# Canvas finds these by their place.
_LEADING = ("Student", "ID", "SIS User ID", "SIS Login ID", "Section")
_ASSIGNMENT = re.compile(r"(?P<title>.*?)\s*\((?P<id>\d+)\)")
_DROPPED = re.compile(r"(Current|Final) (Score|Points|Grade)")


@dataclass(frozen=True)
class _Upload:
    entry: DirEntry
    name: str
    user: str
    attachment: str  # empty for typed text or a link
    file: str
    late: bool


def read_download(entries: Sequence[DirEntry], hints: Hints) -> Download | None:
    readings = [(entry, _readings(entry)) for entry in entries]
    plain = [found[0] for _, found in readings if len(found) == 1]
    users = {*hints.roster_ids, *(each.user for each in plain)}
    lengths = Counter(len(each.attachment) for each in plain if each.attachment)
    uploads = [_likeliest(found, users, lengths) for _, found in readings if found]
    if not _is_plausible(uploads):
        return None
    by_user: dict[str, list[_Upload]] = {}
    for upload in uploads:
        by_user.setdefault(upload.user, []).append(upload)
    return Download(
        "canvas",
        [_attempt(each, hints.main_files) for each in by_user.values()],
        strays=[entry for entry, found in readings if not found],
        anonymous=all(user.startswith("anon_") for user in by_user),
    )


def _readings(entry: DirEntry) -> list[_Upload]:
    """List every way to read a name. A group's name and a file's name may both hold numbers."""
    if entry.kind == "folder":
        return []
    # No name holds a dot or a space, so the ids stand before the first of those.
    end = len(re.split(r"[. ]", entry.name)[0])
    splits = [_NAMED.fullmatch(entry.name, at) for at in range(end) if entry.name[at] == "_"]
    if anonymous := _ANONYMOUS.fullmatch(entry.name):
        splits = [anonymous]
    return [
        _Upload(
            entry,
            entry.name[: found.start()],
            found["user"],
            found["attachment"] or "",
            found["file"] or found["typed"],
            bool(found["late"]),
        )
        for found in splits
        if found and not entry.name[: found.start()].lower().endswith("_late")
    ]


def _likeliest(readings: list[_Upload], users: Collection[str], lengths: Counter[int]) -> _Upload:
    """Choose a reading. Attachment ids are near each other, and `Team_3` is no user id."""
    return max(
        readings,
        key=lambda each: (
            each.user in users,
            lengths[len(each.attachment)] > 0,
            len(each.user) > 2 and len(each.attachment) > 2,
        ),
    )


def _is_plausible(uploads: Sequence[_Upload]) -> bool:
    """Tell whether these are Canvas's names, and not `lab_1_2_ada.py` and `lab_1_2_bo.py`."""
    ids = [(each.user, each.attachment) for each in uploads]
    users = {each.user for each in uploads}
    is_lab_number = len(users) == 1 and len(uploads) > 2 and len(uploads[0].user) <= 2
    return len(set(ids)) * 2 > len(ids) and not is_lab_number


def _attempt(uploads: list[_Upload], main_files: Sequence[str]) -> FoundAttempt:
    restored = [_original_name(each.file, main_files) for each in uploads]
    uses = Counter(restored)
    parts = [
        (name if uses[name] == 1 else each.file, each.entry)
        for each, name in zip(uploads, restored, strict=True)
    ]
    # Feedback is shown under the name of the attachment that it answers: best a source file.
    first = min(uploads, key=lambda each: (not is_code(each.file), not each.attachment))
    is_late = any(each.late for each in uploads)
    statement = Statement(is_late=is_late)
    who = Submission(first.user, first.name, late_flag=is_late, statement=statement)
    kind = "alias" if first.user.startswith("anon_") else "user"
    attempt = gathered(who, [Identifier(kind, "canvas", first.user)], parts)
    return replace(attempt, address=f"{first.user}_{first.attachment}" if first.attachment else "")


def _original_name(name: str, main_files: Sequence[str]) -> str:
    """Undo the `-1` that Canvas adds to a name that the student has used before."""
    stem, extension = split_extension(name)
    original = _COPY_MARK.sub("", stem) + extension
    if not main_files or is_main(name, main_files) or original == extension:
        return name
    return original if is_code(original, main_files) else name


def read_sheet(table: Table) -> Roster | None:
    """Read a gradebook. Canvas gives it the same headings in every language."""
    has_assignment = any(map(_ASSIGNMENT.fullmatch, table.header))
    has_sis = bool(table.columns.keys() & {"sis_id", "sis_login"})
    starts_alike = [heading_key(each) for each in table.header[:2]] == ["student", "id"]
    if not {"id", "section"} <= table.columns.keys():
        return None
    if not (has_assignment or has_sis or starts_alike):
        return None
    students = [each for each in listings(table, "canvas") if not _is_test_student(each)]
    return roster_from(table, [replace(each, id_kind="user") for each in students], "canvas")


def _is_test_student(student: Listing) -> bool:
    """Tell whether Student View made this row. Its name is translated, and its login is a hash."""
    if "sis_id" in student.keys:
        return False
    if "sis_login" in student.keys:
        return re.fullmatch(r"[0-9a-f]{40}", student.keys["sis_login"]) is not None
    return student.name in ("Student, Test", "Test Student")


def gradebook(graded: GradedClass, options: Options) -> Export:
    lab = graded.lab
    notices = Notices()
    sheet = sheets.own_sheet(options, "canvas")
    column = _column(lab, sheet, options, notices)
    points = Points(lab, column.maximum, options, notices)
    found = sheets.results(graded, notices, excuses=True)
    if sheet is None:
        people = list(_from_download(found, notices))
    else:
        rows = sheets.SheetRows(sheet, graded).pair(found, notices)
        people = [(_leading(row), result) for row, result in rows]
    if not column.id and _DROPPED.search(column.heading):
        notices.add(f"Canvas would ignore a column called `{column.heading}`, so it was renamed.")
    columns = [column if column.id else replace(column, maximum=lab.out_of)]
    content = _file(columns, [(who, [points.cell(result)]) for who, result in people])
    return Export(f"{lab.id}-canvas.csv", content, notices.as_list())


def _filled(sheet: Roster, columns: list[Column], rows: Rows) -> tuple[str, bytes]:
    return "csv", _file(columns, [(_leading(student), cells) for student, cells in rows])


def _file(columns: list[Column], people: list[tuple[list[str], list[str]]]) -> bytes:
    # Canvas drops a column that is titled like one of its totals. The id alone finds it.
    headings = (spreadsheet_text(_DROPPED.sub(r"\1-\2", each.heading)) for each in columns)
    rows = [[*_LEADING, *headings]]
    # Canvas takes this row as the assignment's points, so it must not change what is there.
    if all(each.maximum is not None for each in columns):
        rows.append(["    Points Possible", "", "", "", "", *(figure(c.maximum) for c in columns)])
    return csv_bytes(rows + [[*map(spreadsheet_text, who), *cells] for who, cells in people])


def _column(lab: Lab, sheet: Roster | None, options: Options, notices: Notices) -> Column:
    if sheet is not None and (columns := list(_assignments(sheet))):
        return sheets.choose_column(lab, sheet, columns, options.column, notices)
    heading = options.column or lab.title
    if found := _ASSIGNMENT.fullmatch(heading):
        return Column(heading, found["title"], found["id"])
    notices.add(
        f"Canvas will look for an assignment called `{heading}`, and offer to create it if there "
        "is none.",
        Remedy.NAME_COLUMN,
    )
    return Column(heading, heading)


def _assignments(sheet: Roster) -> Iterator[Column]:
    table = sheet.table
    settings = (row for row in table.rows[:3] if not row["id"])
    possible = next((row for row in settings if any(map(parse_number, row.cells))), None)
    for index, heading in enumerate(table.header):
        if found := _ASSIGNMENT.fullmatch(heading):
            maximum = parse_number(possible.cells[index]) if possible else None
            yield Column(heading, found["title"], found["id"], maximum)


def _leading(student: Listing) -> list[str]:
    keys = [student.keys.get(field, "") for field in ("id", "sis_id", "sis_login")]
    return [student.name, *keys, student.row["section"]]


def _from_download(found: list[Result], notices: Notices) -> Iterator[tuple[list[str], Result]]:
    for result in found:
        who, student = result.who, result.student
        if user := student.value_of("user", "canvas"):
            yield [who.name, user, "", "", ""], result
        elif any(keys := sheets.number_and_login(student)):
            cause = (
                "There is no Canvas id for {students}, so Canvas will go by SIS id, login or name."
            )
            notices.about(who, cause, remedy=Remedy.GIVE_SHEET)
            yield [who.name or who.id, "", *keys, ""], result
        elif student.value_of("alias", "canvas"):
            notices.left_out(who, "whose work is anonymous. Canvas imports no grades for them")
        else:
            notices.left_out(who, "with no id that Canvas knows", Remedy.GIVE_SHEET)


def feedback(graded: GradedClass, options: Options) -> Export:
    """Write plain text, because Canvas shows it under the name of the student's own file."""
    notices = Notices()
    gathered = FeedbackFiles(graded.lab, notices)
    for each in graded.grades:
        who, address = each.grade.submission, each.addresses.get("canvas")
        if not address:
            gathered.add_unreachable(each.grade, "with no file on Canvas for feedback to answer")
            continue
        # Canvas takes the first two numbers for the ids, so the name may hold none.
        name = re.sub("[^a-z]", "", "".join(words(who.group or who.name)))
        prefix = "" if address.startswith("anon_") else f"{name[:60] or 'student'}_"
        gathered.add(each.grade, f"{prefix}{address}_feedback")
    content = zip_bytes(gathered.files())
    return Export(f"{graded.lab.id}-canvas-feedback.zip", content, notices.as_list())


PLATFORM = Platform(
    "canvas", named(_ANY_NAME), read_download, read_sheet, flags_late_work=True, is_tried_last=True
)
FORMATS = {
    "canvas": Format(
        gradebook,
        "In Canvas: Grades, Import, choose this file, then Save Changes.",
        wide=WideSheet(_assignments, _filled, takes_excuses=True),
        has_late_policy=True,
    ),
    "canvas-feedback": Format(
        feedback,
        "In Canvas: the assignment's page, Re-Upload Submissions. Each student gets a comment "
        "with a text file, which Canvas shows under the name of their own file.",
    ),
}
