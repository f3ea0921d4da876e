"""This module reads the clones and the score sheets of Classroom 50.

A clone is called `<classroom>-<assignment>-<login>`, and a group's bears its founder's login.
`gh teacher download` leaves a `scores.csv` beside them, with a row for each student and attempt.
The sheet from the web app has a row for each student or group, with only the latest attempt.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from urllib.parse import unquote

from grader.core.model import Submission
from grader.core.text import decode
from grader.course.intake import repositories, table
from grader.course.intake.entries import DirEntry, Unreadable, children_or_none, is_clone
from grader.course.intake.platforms import Platform
from grader.course.intake.roster import FIELDS, Listing, Roster, is_label_of_sums, roster_from
from grader.course.intake.table import Table, TableRow
from grader.course.intake.work import Download, FoundAttempt, Hints, SubmittedCommit, gathered
from grader.kit.dates import parse_time

_SHEET = "scores.csv"
_MARKER = ".classroom50.yaml"
_MAX_MARKER_BYTES = 2**16
_FIELDS = {
    "logins": ("usernames", "username"),
    "time": ("datetime", "submitted_at"),
    "tag": ("submission_tag", "release"),
    "link": ("commit", "review_url"),
    "late": ("late",),
}
_LINK = re.compile(r".*/(?P<repository>[\w.-]+)/(commit|compare)/(.*\.\.)?(?P<hash>[0-9a-f]{7,})")
_TAG = re.compile(r"submit/(?P<day>[\d-]{10})T(?P<clock>\d\d-\d\d-\d\d)Z-(?P<hash>[0-9a-f]{7,})\Z")
_LATE = {"true": True, "yes": True, "false": False, "no": False}


def read_download(entries: Sequence[DirEntry], hints: Hints) -> Download | None:
    """Read a folder of clones, each for every student whom the sheet beside them credits."""
    clones = [each for each in entries if is_clone(each)]
    sheet = next((each for each in entries if each.name == _SHEET), None)
    roster = _sheet_in(sheet) if sheet and clones else None
    prefix = _prefix(clones, roster)
    if not prefix:
        return None
    members: dict[str, list[Listing]] = defaultdict(list)
    for row in roster or ():
        members[row.keys.get("repository", prefix + row.id).casefold()].append(row)
    naming = repositories.Naming(prefix, repositories.Naming.of(_names(clones), "").possible)
    attempts = []
    for clone in clones:
        attempt = naming.attempt(gathered(Submission(clone.name), [], [("", clone)]), clone)
        rows = members[attempt.repository.casefold()]
        attempts += [_credited(attempt, row, len(rows) > 1) for row in rows] or [attempt]
    known = {*_names(clones), _SHEET} if roster else set(_names(clones))
    return Download("git", attempts, [each for each in entries if each.name not in known])


def _names(clones: Sequence[DirEntry]) -> list[str]:
    return [each.name for each in clones]


def _sheet_in(entry: DirEntry) -> Roster | None:
    content = entry.read(table.MAX_BYTES)
    if b"submission_tag" not in content.replace(b"\0", b"").lower():
        return None  # staff's own table of that name
    return read_sheet(table.parse_table(entry.name, content, FIELDS))


def _prefix(clones: Sequence[DirEntry], roster: Roster | None) -> str:
    """Find the `<classroom>-<assignment>-` that most of the clones are said to start with."""
    logins = {row.id.casefold() for row in roster or ()}
    said: Counter[str] = Counter()
    for clone in clones:
        name = clone.name.casefold()
        ends = [at + 1 for at, letter in enumerate(name) if letter == "-"]
        possible = {clone.name[:end] for end in ends if name[end:] in logins}
        marked = _marked_prefix(clone)
        if marked and name.startswith(marked):
            possible.add(clone.name[: len(marked)])
        said.update(sorted(possible))
    prefix, count = next(iter(said.most_common(1)), ("", 0))
    return prefix if count * 2 > len(clones) else ""


def _marked_prefix(clone: DirEntry) -> str:
    marker = next((each for each in children_or_none(clone) if each.name == _MARKER), None)
    try:
        text = decode(marker.read(_MAX_MARKER_BYTES)) if marker else ""
    except Unreadable:
        return ""
    values = dict(re.findall(r"""^(classroom|assignment): *["']?([\w.-]+)""", text, re.MULTILINE))
    if len(values) < 2:
        return ""
    return f"{values['classroom']}-{values['assignment']}-".casefold()


def _credited(attempt: FoundAttempt, row: Listing, is_group: bool) -> FoundAttempt:
    who = replace(attempt.who, id=row.id, name=row.name, submitted_at=row.submitted_at)
    if is_group:
        who = replace(who, group=attempt.repository)
    return replace(attempt, who=who, identifiers=row.identifiers, commits=row.commits)


def read_sheet(sheet: Table) -> Roster | None:
    headings = set(map(table.heading_key, sheet.header))
    if not ({"username", "submissiontag"} <= headings or {"usernames", "submittedat"} <= headings):
        return None
    own = table.find_columns(sheet.name, sheet.header, _FIELDS)
    sheet = sheet.with_columns({**sheet.columns, **own})
    rows: dict[str, list[TableRow]] = defaultdict(list)
    for row in sheet.rows:
        for login in _logins(row):
            if row["time"] or not is_label_of_sums(login):
                rows[login].append(row)
    listed = [_listing(login, each) for login, each in rows.items()]
    return roster_from(sheet, listed, "classroom50")


def _logins(row: TableRow) -> list[str]:
    return re.findall(r"[\w-]+", row["logins"])


def _listing(login: str, rows: Sequence[TableRow]) -> Listing:
    """Make one student's listing from their rows, of which the first is the latest attempt."""
    row, keys, name = rows[0], {"github": login}, ""
    if len(_logins(row)) == 1:  # a group's row has one name for all
        name = f"{row['first']} {row['last']}".strip() or row["name"]
        if row["email"]:
            keys["email"] = row["email"]
    if link := _LINK.match(row["link"]):
        keys["repository"] = link["repository"]
    moment = parse_time(row["time"])
    listing = Listing(login, name, keys, row, "", "classroom50", submitted_at=moment)
    return replace(listing, unclear_time="" if moment else row["time"], commits=(*_commits(rows),))


def _commits(rows: Sequence[TableRow]) -> Iterator[SubmittedCommit]:
    """List the attempts. Their time is the commit's own, and that in a tag is the platform's."""
    for row in rows:
        tag = unquote(row["tag"]).rpartition("/releases/tag/")[2]
        minted = _TAG.match(tag)
        found = _LINK.match(row["link"]) or minted
        name, moment = found["hash"] if found else tag, parse_time(row["time"])
        if not name or moment is None:
            continue
        recorded: datetime | None = None
        if minted:
            recorded = parse_time(f"{minted['day']} {minted['clock'].replace('-', ':')} UTC")
        yield SubmittedCommit(name, _in_utc(moment), recorded, _LATE.get(row["late"].lower()))


def _in_utc(moment: datetime) -> datetime:
    """Put back the zone that a spreadsheet drops."""
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc)


PLATFORM = Platform("classroom50", is_clone, read_download, read_sheet)
