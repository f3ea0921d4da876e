"""A plain folder: each entry is one student's folder, file, archive or git clone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from grader.core.model import Submission
from grader.course.intake import names
from grader.course.intake.attempt import Download, FoundAttempt, gathered
from grader.course.intake.entries import DirEntry, children_or_none


def read(entries: Sequence[DirEntry]) -> Download:
    found = attempts(entries)
    clones = [each.name for each in entries if is_clone(each)]
    if len(clones) * 2 <= len(entries):
        return Download("folder", found)
    prefixes = _shared_prefixes(clones)
    return Download("git", [_with_logins(attempt, prefixes) for attempt in found])


def attempts(entries: Sequence[DirEntry]) -> list[FoundAttempt]:
    """An entry's id is its name, without the extension where no other entry would share it."""
    uses = Counter(stem_of(entry).casefold() for entry in entries)
    return [
        _attempt(entry, stem_of(entry) if uses[stem_of(entry).casefold()] == 1 else entry.name)
        for entry in entries
    ]


def stem_of(entry: DirEntry) -> str:
    return entry.name if entry.kind == "folder" else names.split_extension(entry.name)[0]


def _attempt(entry: DirEntry, student_id: str) -> FoundAttempt:
    return gathered(Submission(student_id), [stem_of(entry)], [("", entry)])


def is_clone(entry: DirEntry) -> bool:
    return any(child.name == ".git" for child in children_or_none(entry))


def _shared_prefixes(repositories: Sequence[str]) -> list[str]:
    """Clones are called `<assignment>-<login>`, and either part may hold dashes."""
    counts = Counter(
        name[: index + 1]
        for name in repositories
        for index, letter in enumerate(name)
        if letter in "-_"
    )
    return sorted((each for each in counts if counts[each] * 2 > len(repositories)), key=len)


def _with_logins(attempt: FoundAttempt, prefixes: Sequence[str]) -> FoundAttempt:
    name = attempt.who.id
    logins = [name.removeprefix(prefix) for prefix in prefixes if name.startswith(prefix)]
    return replace(attempt, keys=[*attempt.keys, *logins])
