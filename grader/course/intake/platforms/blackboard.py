"""Blackboard: `Lab 1_aquill_attempt_2026-02-04-13-05-09_main.py`, and a receipt an attempt."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from grader.core.model import Submission
from grader.core.text import decode
from grader.course.identifiers import Identifier
from grader.course.intake.attempt import Download, FoundAttempt, Hints, gathered, latest_of_each
from grader.course.intake.entries import DirEntry, Unreadable, safe_name
from grader.kit.dates import parse_time

MAX_RECEIPT_BYTES = 4 * 2**20
# The word `attempt` follows the course's language.
_NAME = re.compile(
    r"(?P<head>.+?_.+?)_(?P<word>[^\W\d_]+)_(?P<stamp>\d{4}(-\d\d){5})(\.txt|_(?P<file>.+))"
)
_AUTHOR = re.compile(r"(?P<name>.*?)\s*\((?P<username>[^()]+)\)")


@dataclass
class _Handed:
    """One attempt's entries, and what its receipt says."""

    head: str  # `<title>_<username>`; both may hold `_`
    stamp: str
    label: str
    files: list[tuple[str, DirEntry]] = field(default_factory=list)
    name: str = ""
    username: str = ""
    title: str = ""
    originals: dict[str, str] = field(default_factory=dict)


def read(entries: Sequence[DirEntry], hints: Hints) -> Download:
    handed: dict[tuple[str, str], _Handed] = {}
    strays = []
    is_blackboard = False
    for entry in entries:
        found = _NAME.fullmatch(entry.name)
        if found is None:
            strays.append(entry)
            continue
        key = found["head"], found["stamp"]
        attempt = handed.setdefault(key, _Handed(*key, entry.name))
        if found["file"]:
            attempt.files.append((found["file"], entry))
        else:
            _read_receipt(entry, attempt)
        is_blackboard |= found["word"].lower() == "attempt" or not found["file"]
    if not is_blackboard:
        return Download("blackboard", [])
    titles = _titles(handed.values())
    return Download(
        "blackboard", latest_of_each(_attempt(h, titles) for h in handed.values()), strays
    )


def _read_receipt(entry: DirEntry, attempt: _Handed) -> None:
    """Labels are translated, so go by place: the author, the title, then indented pairs."""
    try:
        lines = decode(entry.read(MAX_RECEIPT_BYTES)).split("\n")
    except Unreadable:
        return  # the entries' own names tell enough
    values = [re.split("[:：]", line[:1000], maxsplit=1)[-1].strip() for line in lines]
    author = _AUTHOR.fullmatch(values[0])
    attempt.name = author["name"] if author else values[0]
    if author and attempt.head.endswith(f"_{author['username']}"):
        attempt.username = author["username"]
        attempt.title = attempt.head.removesuffix(f"_{attempt.username}")
    elif len(values) > 1 and attempt.head.startswith(f"{safe_name(values[1])}_"):
        attempt.title = safe_name(values[1])
    for original, stored in itertools.pairwise(values):
        if original and attempt.stamp in stored:
            attempt.originals[safe_name(stored)] = safe_name(re.split(r"[/\\]", original)[-1])


def _titles(handed: Collection[_Handed]) -> list[str]:
    """The assignment's title by the receipts, or else what all the names start with."""
    columns = zip(*(each.head.split("_")[:-1] for each in handed), strict=False)
    alike = itertools.takewhile(lambda column: len(set(column)) == 1, columns)
    shared = "_".join(column[0] for column in alike)
    return [*sorted({each.title for each in handed if each.title}, key=len, reverse=True), shared]


def _attempt(handed: _Handed, titles: Sequence[str]) -> FoundAttempt:
    title = next((each for each in titles if handed.head.startswith(f"{each}_")), "")
    username = handed.username or handed.head.removeprefix(f"{title}_")
    who = Submission(username, handed.name, submitted_at=parse_time(handed.stamp))
    identifiers = [Identifier("username", "", username)]
    parts = [(handed.originals.get(entry.name, name), entry) for name, entry in handed.files]
    if parts:
        return gathered(who, identifiers, parts)
    attempt = FoundAttempt(who, (), handed.label, identifiers)
    return attempt.doubting("No file came with this attempt. Look on Blackboard for typed text.")
