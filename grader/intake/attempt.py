"""What a platform's layout tells of one piece of work, before any file is read."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from grader.intake.entries import Entry
from grader.model import Submission


@dataclass(frozen=True)
class Attempt:
    who: Submission  # without its files
    entries: Sequence[Entry] = ()
    label: str = ""  # what it is called in the download
    keys: Sequence[str] = ()  # what a roster may know its author by, the best first

    def changed(self, **changes: object) -> Attempt:
        return replace(self, who=replace(self.who, **changes))  # type: ignore[arg-type]

    def noting(self, note: str) -> Attempt:
        return replace(self, who=replace(self.who, notes=(*self.who.notes, note)))

    def doubting(self, problem: str) -> Attempt:
        return replace(self, who=replace(self.who, problem=f"{self.who.problem} {problem}".strip()))

    def knowing(self, identity: Mapping[str, str]) -> Attempt:
        return replace(self, who=replace(self.who, identity={**self.who.identity, **identity}))


@dataclass(frozen=True)
class Layout:
    """A download, read as one platform's."""

    platform: str
    attempts: list[Attempt]
    strays: list[Entry] = field(default_factory=list)  # entries that the platform did not name
    notices: list[str] = field(default_factory=list)


def latest_of_each(attempts: Iterable[Attempt]) -> list[Attempt]:
    """One whole attempt for each id. Where the latest can't be told, a person must look."""
    by_id: dict[str, list[Attempt]] = {}
    for attempt in attempts:
        by_id.setdefault(attempt.who.id, []).append(attempt)
    return [_latest(each) for each in by_id.values()]


def _latest(attempts: list[Attempt]) -> Attempt:
    if len(attempts) == 1:
        return attempts[0]
    *earlier, last = sorted(attempts, key=lambda each: each.who.submitted_at or datetime.min)
    if any(each.who.submitted_at in (None, last.who.submitted_at) for each in earlier):
        return last.doubting(
            f"There are {len(attempts)} attempts, and the download does not tell which is the "
            f"latest. `{last.label}` was read. Remove the others, or accept this one."
        )
    return last.noting(f"This is the latest of {len(attempts)} attempts.")
