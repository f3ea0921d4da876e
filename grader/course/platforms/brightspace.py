"""This module reads Brightspace's downloads and grade exports, and writes its import file.

A download has `20417-88123 - Ada Quill - Feb 4, 2026 105 PM`, as a folder or before a file's name.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from grader.core.model import Submission
from grader.course.exports import sheet as sheets
from grader.course.exports.base import Export, csv_bytes
from grader.course.exports.grades import (
    Column,
    Format,
    GradedClass,
    Notices,
    Options,
    Rows,
    WideSheet,
)
from grader.course.exports.sheet import Result
from grader.course.intake.entries import DirEntry
from grader.course.intake.platforms import Platform, named
from grader.course.intake.roster import Listing, Roster, listings, roster_from
from grader.course.intake.table import Table, heading_key, parse_number
from grader.course.intake.work import Download, FoundAttempt, Hints, gathered, latest_of_each
from grader.course.values.identifiers import Identifier
from grader.course.values.notices import Notice, Remedy
from grader.kit.dates import parse_time
from grader.kit.lab import Lab
from grader.reports.files import spreadsheet_text

_NAME = re.compile(
    r"(?P<first>\d+)-(?P<second>\d+) - (?P<name>.+?)"
    r" - (?P<stamp>(?:(?! - ).)*?(?<!\d)20\d\d\D(?:(?! - ).)*?\d\d(?:(?! - ).)*)( - (?P<file>.+))?"
)
_MIXED = "The download holds this student's work for more than one assignment."
_HEADINGS = {"org_id": "OrgDefinedId", "username": "Username", "end": "End-of-Line Indicator"}
_KEY_COLUMNS = ("org_id", "username")
_ITEM = re.compile(r"(?P<title>.+?)\s+Points Grade\s*(<(?P<facts>.*)>)?", re.IGNORECASE)
_TRANSLATED_ITEM = re.compile(r"(?P<title>.+?)\s*<(?P<facts>Num.*)>")
_OVER = Notice("Brightspace will cap these, unless the grade item has Can Exceed set.")
_Part = tuple[re.Match[str], DirEntry]
_Keys = tuple[str, str]  # a student's OrgDefinedId and Username


def read_download(entries: Sequence[DirEntry], hints: Hints) -> Download:
    by_attempt: dict[tuple[str, ...], list[_Part]] = defaultdict(list)
    strays = []
    for entry in entries:
        if found := _NAME.fullmatch(entry.name):
            by_attempt[found.group("first", "second", "name", "stamp")].append((found, entry))
        elif entry.name.lower() != "index.html":
            strays.append(entry)
    # The number that everyone shares is the assignment's.
    firsts, seconds, people = ({key[index] for key in by_attempt} for index in range(3))
    is_user_second = len(firsts) == 1 and len(seconds) > 1 and len(people) > 1
    user_field = "second" if is_user_second else "first"
    attempts = [_attempt(parts, user_field) for parts in by_attempt.values()]
    notices = [
        f"The time in `{each.label}` could not be read, so lateness is unknown there."
        for each in attempts
        if each.who.submitted_at is None
    ]
    pairs = {key[:2] for key in by_attempt}
    assignments = Counter(second if is_user_second else first for first, second in pairs)
    latest = [
        each.doubting(_MIXED) if assignments[each.who.id] > 1 else each
        for each in latest_of_each(attempts, hints)
    ]
    return Download("brightspace", latest, strays, notices)


def _attempt(parts: list[_Part], user_field: str) -> FoundAttempt:
    named = parts[0][0]
    user, name = named[user_field], named["name"]
    identifiers = [Identifier("user", "brightspace", user)]
    # Some sites put the username before the name.
    word, *others = name.split() or [""]
    if len(others) > 1 and (word.islower() or re.search(r"\d", word)):
        identifiers.append(Identifier("username", "", word))
        name = " ".join(others)
    moment = parse_time(named["stamp"])
    who = Submission(user, name, submitted_at=moment, unclear_time="" if moment else named["stamp"])
    return gathered(who, identifiers, [(found["file"], entry) for found, entry in parts])


def read_sheet(table: Table) -> Roster | None:
    """Read a grade export. In any language, `#` starts each id and fills the last column."""
    headed = [at for at, heading in enumerate(table.header) if heading]
    columns = dict(table.columns)
    last = headed[-1]
    is_end = heading_key(table.header[last]) == heading_key(_HEADINGS["end"])
    if is_end or set(table.cells_at(last)) == {"#"}:
        columns["end"] = last
    elif "org_id" not in columns:
        return None
    ids = [at for at in headed[:-1][:2] if {cell[0] for cell in table.cells_at(at)} == {"#"}]
    if len(ids) == 2 and not {"org_id", "username"} <= columns.keys():
        columns["org_id"], columns["username"] = ids
    elif ids and not {"org_id", "username"} & columns.keys():
        columns["username"] = ids[0]
    table = table.with_columns(columns)
    return roster_from(table, listings(table, "brightspace", "username"), "brightspace")


def gradebook(graded: GradedClass, options: Options) -> Export:
    lab = graded.lab
    notices = Notices()
    sheet = sheets.own_sheet(options, "brightspace")
    column = _column(lab, sheet, options, notices)
    points = sheets.Points(lab, column.maximum, options, notices, _OVER)
    found = sheets.results(graded, notices)
    if sheet is None:
        people = list(_by_keys(found, notices))
    else:
        rows = sheets.SheetRows(sheet, graded).pair(found, notices)
        people = [(_keys(row), result) for row, result in rows]
    if sheet is None and found and not people:
        # The number in a download's names is not one that the import takes.
        where = "Grades, Enter Grades, Export, with both key fields and the names"
        raise sheets.no_sheet(options, "Brightspace's grade export", where)
    content = _file(sheet, [column], [(keys, [points.cell(result)]) for keys, result in people])
    return Export(f"{lab.id}-brightspace.csv", content, notices.as_list())


def _column(lab: Lab, sheet: Roster | None, options: Options, notices: Notices) -> Column:
    if sheet is not None and (columns := list(_assignments(sheet))):
        return sheets.choose_column(lab, sheet, columns, options.column, notices)
    title = options.column or lab.title
    column = next(_items([title]), Column(f"{title} Points Grade", title))
    notices.add(
        f"Brightspace will look for a grade item called `{column.title}`, and offer to create it "
        "if there is none.",
        Remedy.NAME_COLUMN,
    )
    return column


def _assignments(sheet: Roster) -> Iterator[Column]:
    return _items(sheet.table.header)


def _items(headings: Iterable[str]) -> Iterator[Column]:
    for heading in headings:
        if found := _ITEM.fullmatch(heading) or _TRANSLATED_ITEM.fullmatch(heading):
            number = re.search(r"\A[^:]*:\s*([\d.,]+)", found["facts"] or "")
            yield Column(heading, found["title"], maximum=number and parse_number(number[1]))


def _by_keys(found: list[Result], notices: Notices) -> Iterator[tuple[_Keys, Result]]:
    notices.add(
        "Without Brightspace's own sheet, the students' ids were taken as its Username or "
        "OrgDefinedId. Check the import's preview.",
        Remedy.GIVE_SHEET,
    )
    for result in found:
        if any(keys := sheets.number_and_login(result.student)):
            yield keys, result
        else:
            notices.left_out(result.who, "with no Username or OrgDefinedId")


def _keys(student: Listing) -> _Keys:
    return student.keys.get("org_id", ""), student.keys.get("username", "")


def _filled(sheet: Roster, columns: list[Column], rows: Rows) -> tuple[str, bytes]:
    return "csv", _file(sheet, columns, [(_keys(student), cells) for student, cells in rows])


def _file(
    sheet: Roster | None, columns: list[Column], people: list[tuple[_Keys, list[str]]]
) -> bytes:
    used = [index for index in (0, 1) if any(keys[index] for keys, _ in people)] or [0, 1]
    headings = [_heading(sheet, _KEY_COLUMNS[index]) for index in used]
    for column in columns:
        is_translated = _ITEM.fullmatch(column.heading) is None
        item = column.title if is_translated else f"{column.title} Points Grade"
        headings.append(spreadsheet_text(item))
    rows = [[*headings, _heading(sheet, "end")]]
    for keys, cells in people:
        ids = [f"#{keys[index]}" if keys[index] else "" for index in used]
        rows.append([*ids, *cells, "#"])
    return csv_bytes(rows)


def _heading(sheet: Roster | None, name: str) -> str:
    """Give a column's heading: the sheet's own if that is in another language."""
    if sheet is None or name not in sheet.table.columns:
        return _HEADINGS[name]
    own = sheet.table.header[sheet.table.columns[name]]
    is_english = heading_key(own) == heading_key(_HEADINGS[name])
    return _HEADINGS[name] if is_english else spreadsheet_text(own)


PLATFORM = Platform(
    "brightspace", named(_NAME), read_download, read_sheet, has_times=True, hides_ids=True
)
FORMATS = {
    "brightspace": Format(
        gradebook,
        "In Brightspace: Grades, Enter Grades, Import. Students see at once the grades of an "
        "item that is tied to an assignment.",
        wide=WideSheet(_assignments, _filled, over=_OVER),
    )
}
