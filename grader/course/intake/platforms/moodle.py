"""Moodle: `Ada Quill_5521_assignsubmission_file`, as a folder or in front of each file's name."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from grader.core.model import Submission
from grader.course.identifiers import Identifier
from grader.course.intake.attempt import Download, FoundAttempt, Hints, gathered
from grader.course.intake.entries import DirEntry
from grader.course.intake.roster import PARTICIPANT

_NAME = re.compile(
    r"(?P<name>.+?)(_(?P<number>\d+))?_+assignsubmission_(?P<plugin>[a-z]+)(_(?P<file>.*))?"
)


def read(entries: Sequence[DirEntry], hints: Hints) -> Download:
    by_owner: dict[tuple[str, str], list[tuple[re.Match[str], DirEntry]]] = {}
    strays = []
    for entry in entries:
        if found := _NAME.fullmatch(entry.name):
            by_owner.setdefault((found["name"], found["number"] or ""), []).append((found, entry))
        else:
            strays.append(entry)
    return Download("moodle", [_attempt(*key, each) for key, each in by_owner.items()], strays)


def _attempt(name: str, number: str, parts: list[tuple[re.Match[str], DirEntry]]) -> FoundAttempt:
    # Feedback goes back in a folder of this name, whose first field may hold no `_`.
    ending = "" if parts[0][0]["file"] is None else "_"
    folder = f"{name.replace('_', ' ')}_{number}_assignsubmission_file{ending}"
    is_blind = PARTICIPANT.fullmatch(f"{name} {number}") is not None
    who = Submission(number or name, "" if is_blind else name)
    files = [(found["file"], entry) for found, entry in parts]
    if not number:
        return gathered(who, [], files)
    attempt = gathered(who, [Identifier("participant", "moodle", number)], files)
    return replace(attempt, address=folder)
