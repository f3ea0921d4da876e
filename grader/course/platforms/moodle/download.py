"""This module reads a download of Moodle's submissions.

It has `Ada Quill_5521_assignsubmission_file`, as a folder or in front of each file's name. A
group's work bears the group's name and number, and the default group's has no number.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from grader.core.model import Submission
from grader.course.intake.entries import DirEntry
from grader.course.intake.work import Download, FoundAttempt, Hints, gathered
from grader.course.platforms.moodle import words
from grader.course.values.identifiers import Identifier

ENTRY_NAME = re.compile(
    r"(?P<name>.+?)(_(?P<number>\d+))?_+assignsubmission_(?P<plugin>[a-z]+)(_(?P<file>.*))?"
)
# Moodle writes a group's name as HTML, and then drops the `&` that no file's name may hold.
_ESCAPES = {"amp;": "&", "lt;": "<", "gt;": ">", "quot;": '"', "#039;": "'", "#39;": "'"}
_DEFAULT_GROUP = (
    "This is the one submission of Moodle's default group, which all students with no group "
    "share. Any of them may have made it, so look on Moodle for who did."
)
_Part = tuple[re.Match[str], DirEntry]


def read_download(entries: Sequence[DirEntry], hints: Hints) -> Download:
    by_owner: dict[tuple[str, str], list[_Part]] = defaultdict(list)
    strays = []
    for entry in entries:
        if found := ENTRY_NAME.fullmatch(entry.name):
            by_owner[found["name"], found["number"] or ""].append((found, entry))
        else:
            strays.append(entry)
    attempts = [_attempt(name, number, parts) for (name, number), parts in by_owner.items()]
    return Download("moodle", attempts, strays)


def _attempt(written: str, number: str, parts: list[_Part]) -> FoundAttempt:
    name = re.sub("|".join(_ESCAPES), lambda found: _ESCAPES[found[0]], written)
    files = [(found["file"], entry) for found, entry in parts]
    if not number:
        return gathered(Submission(name, name), [], files).doubting(_DEFAULT_GROUP)
    is_blind = words.meaning(name) == "participant"
    who = Submission(number, "" if is_blind else name)
    attempt = gathered(who, [Identifier("participant", "moodle", number)], files)
    # Older Moodle gives each member a copy, under `Default group-Ada Quill`.
    groups = (name[:at] for at, letter in enumerate(name) if letter == "-")
    if "default group" in map(words.meaning, groups):
        attempt = attempt.doubting(_DEFAULT_GROUP)
    # Feedback goes back in a folder of this name, whose first field may hold no `_`.
    ending = "" if parts[0][0]["file"] is None else "_"
    folder = f"{written.replace('_', ' ')}_{number}_assignsubmission_file{ending}"
    return replace(attempt, address=folder)
