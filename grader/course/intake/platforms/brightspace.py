"""Brightspace: `20417-88123 - Ada Quill - Feb 4, 2026 105 PM`, as a folder or before a name."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from grader.core.model import Submission
from grader.course.identifiers import Identifier
from grader.course.intake.attempt import Download, FoundAttempt, Hints, gathered, latest_of_each
from grader.course.intake.entries import DirEntry
from grader.kit.dates import parse_time

_NAME = re.compile(
    r"(?P<first>\d+)-(?P<second>\d+) - (?P<name>.+?)"
    r" - (?P<stamp>(?:(?! - ).)*?(?<!\d)20\d\d\D(?:(?! - ).)*?\d\d(?:(?! - ).)*)( - (?P<file>.+))?"
)
_MIXED = "The download holds this student's work for more than one assignment."
_Part = tuple[re.Match[str], DirEntry]


def read(entries: Sequence[DirEntry], hints: Hints) -> Download:
    by_attempt: dict[tuple[str, ...], list[_Part]] = {}
    strays = []
    for entry in entries:
        if found := _NAME.fullmatch(entry.name):
            key = found.group("first", "second", "name", "stamp")
            by_attempt.setdefault(key, []).append((found, entry))
        elif entry.name.lower() != "index.html":
            strays.append(entry)
    # The number that everyone shares is the assignment's.
    firsts, seconds, people = ({key[index] for key in by_attempt} for index in range(3))
    user_field = "second" if len(firsts) == 1 < min(len(seconds), len(people)) else "first"
    attempts = [_attempt(parts, user_field) for parts in by_attempt.values()]
    notices = [
        f"The time in `{each.label}` could not be read, so lateness is unknown there."
        for each in attempts
        if each.who.submitted_at is None
    ]
    pairs = {key[:2] for key in by_attempt}
    assignments = Counter(pair[user_field == "second"] for pair in pairs)
    latest = [
        each.doubting(_MIXED) if assignments[each.who.id] > 1 else each
        for each in latest_of_each(attempts)
    ]
    return Download("brightspace", latest, strays, notices)


def _attempt(parts: list[_Part], user_field: str) -> FoundAttempt:
    named = parts[0][0]
    user = named[user_field]
    # Some sites put the username before the name.
    word, *others = named["name"].split() or [""]
    login = word if len(others) > 1 and (word.islower() or re.search(r"\d", word)) else ""
    moment = parse_time(named["stamp"])
    name = " ".join(others) if login else named["name"]
    who = Submission(user, name, submitted_at=moment, unclear_time="" if moment else named["stamp"])
    identifiers = [Identifier("user", "brightspace", user)]
    if login:
        identifiers.append(Identifier("username", "", login))
    return gathered(who, identifiers, [(found["file"], entry) for found, entry in parts])
