"""What a platform's layout tells of one piece of work, before any file is read."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timezone

from grader.core.model import Submission
from grader.course.identifiers import Identifier
from grader.course.intake.entries import DirEntry, Unreadable, safe_name


@dataclass(frozen=True)
class FoundAttempt:
    who: Submission  # without its files
    entries: Sequence[DirEntry] = ()
    label: str = ""  # what it is called in the download
    identifiers: Sequence[Identifier] = ()  # what the download knows its author by
    platform: str = "folder"
    address: str = ""  # where the platform takes feedback on it
    repository: str = ""  # the name of a clone
    is_commit: bool = False  # it was chosen from the clone's history
    clone: DirEntry | None = None

    def changed(self, **changes: object) -> FoundAttempt:
        return replace(self, who=replace(self.who, **changes))  # type: ignore[arg-type]

    def noting(self, note: str) -> FoundAttempt:
        return replace(self, who=replace(self.who, notes=(*self.who.notes, note)))

    def doubting(self, problem: str) -> FoundAttempt:
        return replace(self, who=replace(self.who, problem=f"{self.who.problem} {problem}".strip()))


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
    """What is known from outside the download."""

    main_files: Sequence[str] = ()
    roster_ids: Collection[str] = ()
    lab_id: str = ""


def gathered(
    who: Submission, identifiers: Sequence[Identifier], parts: Sequence[tuple[str, DirEntry]]
) -> FoundAttempt:
    """An attempt from (restored name, entry) pairs. A folder without one is opened."""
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


def latest_of_each(attempts: Iterable[FoundAttempt]) -> list[FoundAttempt]:
    """One whole attempt for each id. Where the latest can't be told, a person must look."""
    by_id: dict[str, list[FoundAttempt]] = {}
    for attempt in attempts:
        by_id.setdefault(attempt.who.id, []).append(attempt)
    return [_latest(each) for each in by_id.values()]


def _latest(attempts: list[FoundAttempt]) -> FoundAttempt:
    if len(attempts) == 1:
        return attempts[0]
    *earlier, last = sorted(attempts, key=_seconds)
    if any(each.who.submitted_at in (None, last.who.submitted_at) for each in earlier):
        return last.doubting(
            f"There are {len(attempts)} attempts, and the download does not tell which is the "
            f"latest. `{last.label}` was read. Remove the others, or accept this one."
        )
    return last.noting(f"This is the latest of {len(attempts)} attempts.")


def _seconds(attempt: FoundAttempt) -> float:
    moment = attempt.who.submitted_at
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp() if moment else 0
