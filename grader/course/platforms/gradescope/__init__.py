"""This package reads Gradescope's exports of submissions, and makes an autograder for it.

An export has `submission_7890123` folders, beside a file that says whose each is.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from grader.core.model import Statement, Submission
from grader.core.text import decode
from grader.course.intake.entries import DirEntry, Unreadable
from grader.course.intake.platforms import Platform
from grader.course.intake.table import parse_table
from grader.course.intake.work import Download, FoundAttempt, Hints, gathered, latest_of_each
from grader.course.values.identifiers import Identifier
from grader.kit.dates import parse_time

MAX_METADATA_BYTES = 256 * 2**20
_METADATA = ("submission_metadata.yml", "submission_metadata.csv")
_FOLDER = re.compile(r"submission_\d+|\d+\.pdf")
_INNER_KEY = re.compile(r"""( +)["']?:?(\w+)["']?:""")
_CSV_FIELDS = {
    "submission": ("Submission ID",),
    "name": ("Name",),
    "first": ("First Name",),
    "last": ("Last Name",),
    "sid": ("Student ID", "SID"),
    "email": ("Email",),
    "time": ("Submission Time",),
    "lateness": ("Lateness (H:M:S)",),
}


@dataclass(frozen=True)
class _Submitter:
    folder: str
    name: str
    sid: str
    email: str
    time: str
    lateness: str = ""


def read_download(entries: Sequence[DirEntry], hints: Hints) -> Download | None:
    by_name = {entry.name: entry for entry in entries}
    metadata = next((by_name[name] for name in _METADATA if name in by_name), None)
    if metadata is None:
        return None
    by_folder: dict[str, list[_Submitter]] = {}
    emails: dict[str, set[str]] = {}
    for each in _submitters(metadata):
        by_folder.setdefault(each.folder, []).append(each)
        emails.setdefault(each.sid, set()).add(each.email.casefold())
    attempts = [
        # Students may type their own id, so one that two people share is no id.
        _attempt(each, by_name.get(folder), len(team) > 1, len(emails[each.sid]) == 1)
        for folder, team in by_folder.items()
        for each in team
    ]
    others = [each for each in entries if each.name not in by_folder and each.name not in _METADATA]
    unlisted = [
        gathered(Submission(each.name), [], [("", each)]).doubting(
            f"{metadata.name} does not say whose work this is."
        )
        for each in others
        if _FOLDER.fullmatch(each.name)
    ]
    strays = [each for each in others if not _FOLDER.fullmatch(each.name)]
    return Download("gradescope", latest_of_each(attempts, hints) + unlisted, strays)


def _attempt(
    person: _Submitter, entry: DirEntry | None, in_team: bool, own_sid: bool
) -> FoundAttempt:
    identifiers = []
    if person.sid and own_sid:
        identifiers.append(Identifier("id", "gradescope", person.sid))
    if person.email:
        identifiers.append(Identifier("email", "", person.email))
    moment = parse_time(person.time)
    who = Submission(
        identifiers[0].value if identifiers else person.name or person.folder,
        person.name,
        submitted_at=moment,
        unclear_time="" if moment else person.time,
        statement=_statement(person.lateness),
        group=person.folder if in_team else "",
    )
    if entry is None:
        problem = f"The export lists `{person.folder}`, but does not hold it."
        return FoundAttempt(who, (), person.folder, identifiers).doubting(problem)
    return gathered(who, identifiers, [("", entry)])


def _statement(lateness: str) -> Statement | None:
    """Read how late Gradescope has the work, after the student's own due date."""
    found = re.fullmatch(r"(\d{1,6}):(\d\d)(:\d\d)?", lateness)
    if found is None:
        return None
    minutes = int(found[1]) * 60 + int(found[2])
    return Statement(is_late=minutes > 0, minutes=minutes)


def _submitters(metadata: DirEntry) -> Iterator[_Submitter]:
    try:
        content = metadata.read(MAX_METADATA_BYTES)
    except Unreadable as fault:
        raise Unreadable(f"holds a {metadata.name} that {fault}") from None
    if metadata.name.endswith(".yml"):
        yield from _from_yaml(metadata.name, decode(content))
        return
    for row in parse_table(metadata.name, content, _CSV_FIELDS).rows:
        if row["submission"]:
            name = row["name"] or f"{row['first']} {row['last']}".strip()
            folder = f"submission_{row['submission']}"
            yield _Submitter(folder, name, row["sid"], row["email"], row["time"], row["lateness"])


def _from_yaml(name: str, text: str) -> Iterator[_Submitter]:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        # The base loader leaves every value as text, so that an id keeps its leading zeros.
        document = YAML(typ="base").load("\n".join(_needed_lines(text)))
    except (YAMLError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise Unreadable(f"holds a {name} that is damaged")
    for folder, facts in document.items():
        people = _value(facts, "submitters")
        if not isinstance(people, list):
            continue
        for person in people:
            who, sid, email = (_text(person, key) for key in ("name", "sid", "email"))
            yield _Submitter(str(folder), who, sid, email, _text(facts, "created_at"))


def _needed_lines(text: str) -> Iterator[str]:
    """Leave out results and history: nearly all of the file, and full of students' output."""
    indent, needed = "", True
    for line in text.split("\n"):
        if line.rstrip() in ("---", "...", ""):
            continue
        if not line.startswith(" "):
            indent, needed = "", line.rstrip().endswith(":") or needed
        elif (found := _INNER_KEY.match(line)) and indent in ("", found[1]):
            indent, needed = found[1], found[2] in ("submitters", "created_at")
        if needed:
            yield line


def _value(mapping: Any, key: str) -> Any:
    """Look up a key, which Ruby writes with a colon in front."""
    return mapping.get(f":{key}", mapping.get(key)) if isinstance(mapping, dict) else None


def _text(mapping: Any, key: str) -> str:
    value = _value(mapping, key)
    return value.strip() if isinstance(value, str) and value not in ("null", "~") else ""


PLATFORM = Platform(
    "gradescope", lambda entry: entry.name in _METADATA, read_download, has_times=True
)
