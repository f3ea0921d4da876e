"""This module reads Moodle's grading worksheet: who is who, and what it states of each hand-in.

Its times are on the clock of whoever downloaded it, and name no zone. What Status says, such as
`Submitted for grading - 3 hours late - Extension granted until: ...`, holds in every zone.
"""

from __future__ import annotations

import html
import re
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime

from grader.core.errors import UsageError
from grader.core.model import Statement
from grader.course.intake.roster import Listing, Roster, listings, roster_from
from grader.course.intake.table import Table, TableRow, find_columns, heading_key
from grader.course.platforms.moodle import words
from grader.kit.dates import is_day_first, parse_time

_IDENTIFIER = re.compile(r"(?P<word>\D+?)\s*(?P<number>\d+)")
# The word has more forms than the language packs give, such as `Teilnehmer:in`.
_PARTICIPANT = re.compile("Partici?p|Partecip|Teilnehm|Deelnem", re.IGNORECASE)
_DAY = 86_400
_NO_DUE_DATE = "Moodle shows no due date for this student, as when an override switches it off."
_REOPENED = (
    "Moodle has reopened this student's submission, and leaves the earlier attempt out of its "
    "download. Look for it on Moodle."
)
_NOT_DOWNLOADED = (
    "Moodle's worksheet shows a submission, but none in the download is this student's. "
    "Download all submissions again."
)


@dataclass(frozen=True)
class _Status:
    """This is what one Status cell says."""

    state: str = ""  # such as "Submitted for grading"
    lateness: str = ""  # such as "3 hours late"
    extension: str = ""  # the whole remark


def read_sheet(table: Table) -> Roster | None:
    if not _is_worksheet(table):
        return None
    own = _columns(table)
    taken = set(own.values())
    others = {name: at for name, at in table.columns.items() if at not in taken}
    table = table.with_columns(others | own)
    reader = _Reader(table)
    listed = [reader.complete(each) for each in listings(table, "moodle", "participant")]
    return roster_from(table, listed, "moodle")


def _columns(table: Table) -> dict[str, int]:
    """Find Moodle's columns. The cut-off date may be headed like a due date, and comes after it."""
    headings = dict(words.section("headings"))
    due = set(map(heading_key, headings.pop("due")))
    columns = find_columns(table.name, table.header, headings)
    for at, heading in enumerate(table.header):
        if heading_key(heading) in due:
            return columns | {"due": at}
    return columns


def _is_worksheet(table: Table) -> bool:
    """Tell a worksheet by its column of `Participant 5521`, in whichever language."""
    known = words.section("headings")
    wanted = {name: known[name] for name in ("participant", "modified")}
    try:
        columns = find_columns(table.name, table.header, wanted)
    except UsageError:
        return False
    cells = table.cells_at(columns.get("participant", 0))
    prefixes = Counter(found["word"] for found in map(_IDENTIFIER.fullmatch, cells) if found)
    prefix, count = next(iter(prefixes.most_common(1)), ("", 0))
    if count * 2 <= len(table.rows):
        return False
    is_known_word = words.meaning(prefix) == "participant" or _PARTICIPANT.match(prefix)
    if "participant" in columns and (is_known_word or "modified" in columns):
        return True
    if _has_dates_or_dashes(table):
        raise UsageError(
            f"{table.name} looks like Moodle's grading worksheet, in a language that can't be "
            "read. Set your preferred language on Moodle to English, and download it again."
        )
    return False


def _has_dates_or_dashes(table: Table) -> bool:
    """Tell whether a table has both of Moodle's "Last modified" columns, and its maximum grade."""
    columns = [table.cells_at(at) for at in range(len(table.header))]
    full = [cells for cells in columns if len(cells) == len(table.rows)]
    dated = [cells for cells in full if all(re.search(r"\A-\Z|\d[:.]\d\d\b", c) for c in cells)]
    dashed = [cells for cells in dated if "-" in cells]
    return len(dated) >= 2 and bool(dashed) and len(table.header) >= 7


class _Reader:
    """This reads what the rows state. A due date other than the usual is a student's own."""

    def __init__(self, table: Table) -> None:
        self._columns = table.columns
        dates = [_date_in(row, name) for row in table.rows for name in ("submitted", "due")]
        self._day_first = is_day_first(dates)
        self._times = {text: self._time(text) for text in set(dates)}
        uses = Counter(_date_in(row, "due") for row in table.rows)
        by_date = sorted(uses, key=lambda text: str(self._times.get(text) or "never"))
        self._usual_due = max(by_date, key=uses.__getitem__, default="")

    def complete(self, listing: Listing) -> Listing:
        """Add to a plain listing what only Moodle's columns tell."""
        row = listing.row
        found = _IDENTIFIER.fullmatch(row["participant"])
        keys = {name: key for name, key in listing.keys.items() if name != "participant"}
        if found:
            listing = replace(listing, id=found["number"])
            keys["participant"] = found["number"]
        status = _read_status(row["status"])
        is_reopened = words.meaning(status.state) == "reopened"
        # Reopening sets the time, so it is not that of any work.
        stamp = "" if is_reopened else _date_in(row, "submitted")
        moment = self._times.get(stamp)
        listing = replace(
            listing,
            keys=keys,
            group=listing.team or html.unescape(row["group"]),
            submitted_at=moment,
            unclear_time="" if moment else stamp,
            extension=self._extension(status, _date_in(row, "due")),
            is_draft=bool(re.search(r"[(（]|\ADraft", status.state)),  # "(not submitted)"
            lacks_submission=row["submitted"] == "-",
        )
        if "status" not in self._columns:
            return listing
        return replace(listing, statement=self._statement(listing, status, is_reopened))

    def _extension(self, status: _Status, due: str) -> str:
        """Give a student's later deadline, as a plain time if it can be read."""
        if status.extension:
            moment = self._time(status.extension)
            return _plain(moment) if moment else _after_label(status.extension)
        if not due or due == self._usual_due:
            return ""
        moment = self._times[due]
        if moment is None:
            return due
        return "" if self._is_early(moment) else _plain(moment)

    def _statement(self, listing: Listing, status: _Status, is_reopened: bool) -> Statement:
        if is_reopened:
            return Statement(is_late=True if status.lateness else None, if_absent=_REOPENED)
        if listing.submitted_at is None and not listing.unclear_time:
            # Work that was overdue when the worksheet was made can only have come late.
            return Statement(is_late=True if status.lateness else None)
        due = _date_in(listing.row, "due")
        own_due = None
        if status.extension:
            own_due = self._time(status.extension)
        elif due != self._usual_due:
            own_due = self._times.get(due)
        statement = Statement(
            handed_in=listing.submitted_at,
            is_late=bool(status.lateness),
            own_due=own_due,
            is_due_early=own_due is not None and self._is_early(own_due),
            if_absent="" if listing.is_draft else _NOT_DOWNLOADED,
        )
        if self._usual_due and not due and not status.extension:
            return replace(statement, doubt=_NO_DUE_DATE)
        seconds = words.read_span(status.lateness)
        if not status.lateness or seconds is None:
            return statement
        # Moodle gives two units, so after a day it leaves out the minutes.
        return replace(statement, minutes=seconds // 60, precision=60 if seconds >= _DAY else 1)

    def _is_early(self, due: datetime) -> bool:
        usual = self._times.get(self._usual_due)
        return usual is not None and due.replace(tzinfo=None) < usual.replace(tzinfo=None)

    def _time(self, text: str) -> datetime | None:
        """Read one of Moodle's dates, or what a spreadsheet has made of it."""
        return words.read_date(text) or parse_time(_after_label(text), self._day_first)


def _read_status(cell: str) -> _Status:
    """Tell the remarks apart by their numbers, which works in any language."""
    state, *remarks = (each.strip("- ") for each in cell.split(" - "))
    status = _Status(state)
    for remark in filter(None, remarks):
        if re.search(r"\d{4}|\d/\d|\d:\d\d", remark) or words.holds(remark, "extension"):
            status = replace(status, extension=remark)
        elif re.search(r"\d", remark):
            status = replace(status, lateness=remark)
    return status


def _date_in(row: TableRow, column: str) -> str:
    return row[column].strip("- ")  # Moodle writes a dash for no date


def _after_label(remark: str) -> str:
    return re.sub(r"\A\D*?[:：]", "", remark).strip() or remark


def _plain(moment: datetime) -> str:
    return moment.isoformat(" ", "minutes")
