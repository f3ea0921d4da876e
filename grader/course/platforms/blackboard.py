"""This module reads Blackboard's downloads and Grade Center sheets, and writes its upload file.

A download has `Lab 1_aquill_attempt_2026-02-04-13-05-09_main.py`, and a receipt for each attempt.
Labels and headings follow the course's language, so they are found by their places.
"""

from __future__ import annotations

import functools
import itertools
import re
import zoneinfo
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone, tzinfo

from grader.core.model import Submission
from grader.core.text import decode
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
from grader.course.intake.entries import DirEntry, Unreadable, safe_name
from grader.course.intake.platforms import Platform, named
from grader.course.intake.roster import Roster, listings, roster_from
from grader.course.intake.table import Table, heading_key, parse_number
from grader.course.intake.work import Download, FoundAttempt, Hints, gathered, latest_of_each
from grader.course.values.identifiers import Identifier
from grader.kit.dates import parse_time
from grader.reports.files import spreadsheet_text

MAX_RECEIPT_BYTES = 4 * 2**20
_NAME = re.compile(
    r"(?P<head>.+?_.+?)_(?P<word>[^\W\d_]+)_(?P<stamp>\d{4}(-\d\d){5})(\.txt|_(?P<file>.+))"
)
_AUTHOR = re.compile(r"(?P<name>.*?)\s*\((?P<username>[^()]+)\)")
_ZONE = re.compile(r" (?![AP]M\Z)([A-Z]{3,5})\Z")
_COLUMN = re.compile(r"(?P<title>.*?)\s*(\[(?P<facts>[^][]*)\])?\s*\|\s*(?P<id>\d+)")
_LEADING = ("last", "first", "username", "id")  # the first columns of a sheet


@dataclass
class _Handed:
    """This holds one attempt's entries, and what its receipt says."""

    head: str  # `<title>_<username>`; both may hold `_`
    stamp: str
    label: str
    files: list[tuple[str, DirEntry]] = field(default_factory=list)
    name: str = ""
    username: str = ""
    title: str = ""
    date: str = ""
    originals: dict[str, str] = field(default_factory=dict)


def read_download(entries: Sequence[DirEntry], hints: Hints) -> Download | None:
    handed: dict[tuple[str, str], _Handed] = {}
    strays = []
    is_blackboard = False
    for entry in entries:
        found = _NAME.fullmatch(entry.name)
        if found is None:
            strays.append(entry)
            continue
        key = found["head"], found["stamp"]
        attempt = handed.setdefault(key, _Handed(found["head"], found["stamp"], entry.name))
        if found["file"]:
            attempt.files.append((found["file"], entry))
        else:
            _read_receipt(entry, attempt)
        if found["word"].lower() == "attempt" or not found["file"]:
            is_blackboard = True
    if not is_blackboard:
        return None
    titles = _titles(handed.values())
    attempts = [_attempt(each, titles, hints.zone) for each in handed.values()]
    return Download("blackboard", latest_of_each(attempts, hints), strays)


def _read_receipt(entry: DirEntry, attempt: _Handed) -> None:
    """Read the author, the title and the date, and then each file's two names."""
    try:
        lines = decode(entry.read(MAX_RECEIPT_BYTES)).split("\n")
    except Unreadable:
        return  # the entries' own names tell enough
    values = [re.split("[:：]", line[:1000], maxsplit=1)[-1].strip() for line in lines]
    head = iter(values)
    name, title, attempt.date = next(head), next(head, ""), next(head, "")
    author = _AUTHOR.fullmatch(name)
    attempt.name = author["name"] if author else name
    if author and attempt.head.endswith(f"_{author['username']}"):
        attempt.username = author["username"]
        attempt.title = attempt.head.removesuffix(f"_{attempt.username}")
    elif title and attempt.head.startswith(f"{safe_name(title)}_"):
        attempt.title = safe_name(title)
    for original, stored in itertools.pairwise(values):
        if original and attempt.stamp in stored:
            attempt.originals[safe_name(stored)] = safe_name(re.split(r"[/\\]", original)[-1])


def _titles(handed: Collection[_Handed]) -> list[str]:
    """List the assignment's titles by the receipts, and last what all the names start with."""
    columns = zip(*(each.head.split("_")[:-1] for each in handed), strict=False)
    alike = itertools.takewhile(lambda column: len(set(column)) == 1, columns)
    shared = "_".join(column[0] for column in alike)
    return [*sorted({each.title for each in handed if each.title}, key=len, reverse=True), shared]


def _attempt(handed: _Handed, titles: Sequence[str], zone: tzinfo | None) -> FoundAttempt:
    title = next((each for each in titles if handed.head.startswith(f"{each}_")), "")
    username = handed.username or handed.head.removeprefix(f"{title}_")
    who = Submission(username, handed.name, submitted_at=_time_of(handed, zone))
    identifiers = [Identifier("username", "", username)]
    parts = [(handed.originals.get(entry.name, name), entry) for name, entry in handed.files]
    if parts:
        return gathered(who, identifiers, parts)
    attempt = FoundAttempt(who, (), handed.label, identifiers)
    return attempt.doubting("No file came with this attempt. Look on Blackboard for typed text.")


def _time_of(handed: _Handed, zone: tzinfo | None) -> datetime | None:
    """Give an attempt's time, in the zone that its receipt names if that is not the deadline's.

    Several places share an abbreviation such as CST. The one nearest to the deadline's is meant.
    """
    stamp, named = parse_time(handed.stamp), _ZONE.search(handed.date)
    if stamp is None or named is None or zone is None or zone.tzname(stamp) == named[1]:
        return stamp
    moment = parse_time(handed.date[: named.start()].replace("o'clock", "")) or stamp
    offsets = {each.utcoffset(moment) for each in _all_zones() if each.tzname(moment) == named[1]}
    own = zone.utcoffset(moment)
    known = sorted(each for each in offsets if each is not None)
    if not known or own is None:
        return stamp
    return moment.replace(tzinfo=timezone(min(known, key=lambda each: abs(each - own))))


@functools.cache
def _all_zones() -> list[zoneinfo.ZoneInfo]:
    return [zoneinfo.ZoneInfo(name) for name in zoneinfo.available_timezones()]


def read_sheet(table: Table) -> Roster | None:
    first = next((at for at, each in enumerate(table.header) if _COLUMN.fullmatch(each)), None)
    if first is None:
        return None
    if "username" not in table.columns:
        headed = [at for at in range(first) if table.header[at]]
        if len(headed) < _LEADING.index("username") + 1:
            return None
        columns = {name: at for name, at in table.columns.items() if at not in headed[:4]}
        table = table.with_columns(columns | dict(zip(_LEADING, headed, strict=False)))
    return roster_from(table, listings(table, "blackboard", "username"), "blackboard")


def gradebook(graded: GradedClass, options: Options) -> Export:
    lab = graded.lab
    sheet = sheets.own_sheet(options, "blackboard")
    if sheet is None or not (columns := list(_assignments(sheet))):
        # Without the id in its heading, Blackboard would make a new text column worth nothing.
        where = "Grade Center, Work Offline, Download"
        raise sheets.no_sheet(options, "Blackboard's own sheet with the lab's column", where)
    notices = Notices()
    column = sheets.choose_column(lab, sheet, columns, options.column, notices)
    points = sheets.Points(lab, column.maximum, options, notices)
    pairs = sheets.SheetRows(sheet, graded).pair(sheets.results(graded, notices), notices)
    suffix, content = _filled(sheet, [column], [(who, [points.cell(each)]) for who, each in pairs])
    return Export(f"{lab.id}-blackboard.{suffix}", content, notices.as_list())


def _assignments(sheet: Roster) -> Iterator[Column]:
    for heading in sheet.table.header:
        found = _COLUMN.fullmatch(heading)
        if found is None:
            continue
        facts = found["facts"] or ""
        # A calculated total takes no grades. It has words before its points: `Pts: up to 105`.
        if re.search(r"[:：]\s*[^\W\d].*\d", facts):
            continue
        number = re.search(r"\d[\d.,]*", facts)
        yield Column(heading, found["title"], found["id"], number and parse_number(number[0]))


def _filled(sheet: Roster, columns: list[Column], people: Rows) -> tuple[str, bytes]:
    """Write the upload file in the form in which the sheet was downloaded."""
    table = sheet.table
    fields = [name for name in _LEADING if name in table.columns]
    headings = [table.header[table.columns[name]] for name in fields]
    headings = ["Username" if heading_key(each) == "username" else each for each in headings]
    rows = [[*headings, *(each.heading for each in columns)]]
    for student, scores in people:
        cells = [student.keys.get(name) or student.row[name] for name in fields]
        rows.append([*map(spreadsheet_text, cells), *scores])
    if table.encoding.startswith("utf-16"):
        return "xls", csv_bytes(rows, "utf-16", separator="\t", quote_all=True)
    encoding = "utf-8-sig" if table.encoding == "utf-8-sig" else "utf-8"
    return "csv", csv_bytes(rows, encoding, quote_all=True)


PLATFORM = Platform("blackboard", named(_NAME), read_download, read_sheet, has_times=True)
FORMATS = {
    "blackboard": Format(
        gradebook,
        "In Blackboard: Grade Center, Work Offline, Upload (in Ultra: Gradebook, Upload).",
        wide=WideSheet(_assignments, _filled),
    )
}
