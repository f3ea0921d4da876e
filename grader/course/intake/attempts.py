"""This module holds what a download tells of each piece of work, before any file is read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone, tzinfo

from grader.core.model import LEFT_OUT, Submission
from grader.core.text import fold
from grader.course.identifiers import Identifier
from grader.course.intake import names, work
from grader.course.intake.entries import DirEntry, Unreadable, safe_name


@dataclass(frozen=True)
class SubmittedCommit:
    """A commit that a platform has recorded as one of a student's attempts."""

    name: str  # its hash, the start of that, or a tag
    time: datetime
    recorded_at: datetime | None = None  # when the platform first saw it
    is_late: bool | None = None


@dataclass(frozen=True)
class FoundAttempt:
    """One piece of work in a download."""

    who: Submission  # without its files
    entries: Sequence[DirEntry] = ()
    label: str = ""  # what it is called in the download
    identifiers: Sequence[Identifier] = ()  # what the download knows its author by
    platform: str = "folder"
    address: str = ""  # where the platform takes feedback on it
    repository: str = ""  # the name of a clone
    clone: DirEntry | None = None
    commits: Sequence[SubmittedCommit] = ()  # of the clone, newest first
    is_commit: bool = False  # it was chosen from the clone's history

    def changed(self, **changes: object) -> FoundAttempt:
        return replace(self, who=replace(self.who, **changes))  # type: ignore[arg-type]

    def noting(self, note: str) -> FoundAttempt:
        return self.changed(notes=(*self.who.notes, note))

    def doubting(self, problem: str) -> FoundAttempt:
        """Send the work to review, for this reason."""
        return self.changed(problem=f"{self.who.problem} {problem}".strip())


@dataclass(frozen=True)
class Download:
    """A download, read as one platform's."""

    platform: str
    attempts: list[FoundAttempt]
    strays: list[DirEntry] = field(default_factory=list)  # entries that the platform did not name
    notices: list[str] = field(default_factory=list)
    anonymous: bool = False  # no roster can tell who is who


@dataclass(frozen=True)
class Hints:
    """Hints are what is known from outside the download."""

    main_files: Sequence[str] = ()
    roster_ids: Collection[str] = ()
    lab_id: str = ""
    other_files: Sequence[str] = ()  # that the lab asks for
    zone: tzinfo | None = None  # the deadline's


def gathered(
    who: Submission, identifiers: Sequence[Identifier], parts: Sequence[tuple[str, DirEntry]]
) -> FoundAttempt:
    """Make an attempt from (restored name, entry) pairs. A folder without a name is opened."""
    attempt = FoundAttempt(who, (), parts[0][1].name, identifiers)
    entries = []
    for name, entry in parts:
        if name or entry.kind != "folder":
            entries.append(replace(entry, name=safe_name(name or entry.name)))
            continue
        try:
            entries += entry.children()
        except Unreadable as fault:
            attempt = attempt.doubting(f"`{entry.name}` {fault}.")
    return replace(attempt, entries=entries)


def latest_of_each(attempts: Iterable[FoundAttempt], hints: Hints) -> list[FoundAttempt]:
    """Give one attempt for each id. Where the latest can't be told, a person must look."""
    by_id: dict[str, list[FoundAttempt]] = defaultdict(list)
    for attempt in attempts:
        by_id[attempt.who.id].append(attempt)
    return [_latest(each, hints) for each in by_id.values()]


def _latest(attempts: list[FoundAttempt], hints: Hints) -> FoundAttempt:
    if len(attempts) == 1:
        return attempts[0]
    *earlier, last = sorted(attempts, key=_seconds)
    if any(each.who.submitted_at in (None, last.who.submitted_at) for each in earlier):
        return last.doubting(
            f"There are {len(attempts)} attempts, and the download does not tell which is the "
            f"latest. `{last.label}` was read. Remove the others, or accept this one."
        )
    last = last.noting(f"This is the latest of {len(attempts)} attempts.")
    if not last.entries:
        return last
    return _completed(last, earlier, hints)


def _completed(last: FoundAttempt, earlier: Sequence[FoundAttempt], hints: Hints) -> FoundAttempt:
    """Add the lab's files that only earlier attempts hold, and name any other code of theirs.

    Students send a program a file at a time, or send again only the file that they have mended.
    """
    wanted = [*hints.main_files, *hints.other_files]
    present = _code_in(last.entries, wanted)
    has_code = bool(present)
    # Other code may be the same program under a new name, and the old must not displace it.
    is_in_parts = all(names.is_main(name, wanted) for name in present)
    for attempt in reversed(earlier):
        for entry in attempt.entries:
            for name in _code_in([entry], wanted):
                if any(_is_version_of(each, name) for each in present):
                    continue
                present.append(name)
                if is_in_parts and entry.name == name and _completes(name, present, hints):
                    last = replace(last, entries=[*last.entries, entry])
                    last = last.noting(f"`{name}` is from an earlier attempt.")
                else:
                    last = last.noting(f"`{name}` is only in an earlier attempt{LEFT_OUT}")
    if present and not has_code:
        return last.doubting("The latest attempt holds no code, but an earlier one does.")
    return last


def _code_in(entries: Sequence[DirEntry], wanted: Sequence[str]) -> list[str]:
    return [name for name in work.file_names(entries) if names.is_code(name, wanted)]


def _is_version_of(new: str, old: str) -> bool:
    """Tell whether a file takes another's place, as `lab (1).py` does that of `lab.py`."""
    new_stem, new_ending = names.split_extension(fold(new))
    old_stem, old_ending = names.split_extension(fold(old))
    if new_ending != old_ending:
        return False
    return new_stem.startswith(old_stem) or old_stem.startswith(f"{new_stem}(")


def _completes(name: str, present: Sequence[str], hints: Hints) -> bool:
    """Tell whether the lab asks for this file. A main file in a second language is not wanted."""
    if names.is_main(name, hints.main_files):
        return sum(names.is_main(each, hints.main_files) for each in present) == 1
    return names.is_main(name, hints.other_files)


def _seconds(attempt: FoundAttempt) -> float:
    moment = attempt.who.submitted_at
    if moment is None:
        return 0
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
