"""Intake: from a folder, an upload or a platform's download to one Submission a student."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.model import Files, Submission
from grader.course.intake import repository_list, work
from grader.course.intake.attempt import FoundAttempt, Hints
from grader.course.intake.commits import CommitRule, at_commits
from grader.course.intake.entries import DirEntry, Unreadable, arrange, in_memory, on_disk
from grader.course.intake.joining import join, with_unique_ids
from grader.course.intake.platforms import plain
from grader.course.intake.roster import Roster, read_roster
from grader.course.intake.source import find_attempts, labelled

__all__ = ["Intake", "read_class", "read_upload", "read_work"]

SAMPLE_SIZE = 100


class Intake:
    """A class in the order of its ids. Each student's files are read when their turn comes."""

    def __init__(
        self,
        platform: str,
        attempts: Sequence[FoundAttempt],
        notices: Sequence[str],
        main_files: Sequence[str],
        fetched: tempfile.TemporaryDirectory[str] | None = None,
    ) -> None:
        self._fetched = fetched  # repositories, which are removed along with this
        self.platform = platform
        self.notices = tuple(notices)
        self._attempts = sorted(attempts, key=lambda each: each.who.id.casefold())
        self._main_files = main_files

    def __len__(self) -> int:
        return len(self._attempts)

    def __iter__(self) -> Iterator[Submission]:
        for attempt in self._attempts:
            yield work.with_files(attempt.who, attempt.entries, self._main_files)

    @cached_property
    def file_names(self) -> tuple[str, ...]:
        """The file names of an even sample of the class: enough to tell the lab by."""
        present = [each for each in self._attempts if each.entries]
        sample = present[:: len(present) // SAMPLE_SIZE + 1]
        return tuple(name for each in sample for name in work.file_names(each.entries))


def read_class(
    source: Path,
    roster: Path | Roster | None = None,
    *,
    main_files: Sequence[str] = (),
    skip: Sequence[Path] = (),
    lab_id: str = "",
    commits: CommitRule | None = None,
) -> Intake:
    """Read a folder with an entry for each student, or a platform's download, zipped or not.

    Without `commits`, a clone's files are taken as they lie.
    """
    if isinstance(roster, Path):
        skip, roster = [*skip, roster], read_roster(roster)
    fetched = tempfile.TemporaryDirectory() if repository_list.is_list(source) else None
    if fetched and roster is None:
        with contextlib.suppress(UsageError):  # the list may say whose each is, as Classroom's does
            listed = read_roster(source)
            roster = listed if listed.table.columns.keys() & {"id", "github"} else None
    roster = roster and roster.for_lab(lab_id)
    hints = Hints(main_files, {student.id for student in roster or ()}, lab_id)
    try:
        if fetched:
            download = labelled(
                plain.read(repository_list.fetch(source, Path(fetched.name)), lab_id)
            )
        else:
            download = find_attempts(_named(source, skip), hints)
    except Unreadable as fault:
        raise UsageError(
            f"{source} {fault}. Download it again, or unpack it and give the folder."
        ) from None
    if not download.attempts and roster is None:
        raise UsageError(
            f"{source} holds no work. Give a folder with an entry for each student, "
            "or a platform's download."
        )
    attempts, notices = download.attempts, download.notices
    if roster is not None and download.anonymous:
        notices = [*notices, f"The download is anonymous, so {roster.table.name} was not used."]
    elif roster is not None:
        attempts, unmatched = join(attempts, roster)
        notices = [*notices, *roster.table.notes, *unmatched]
    if commits is not None:
        attempts, remarks = at_commits(attempts, commits, main_files)
        notices = notices + remarks
    return Intake(download.platform, list(with_unique_ids(attempts)), notices, main_files, fetched)


def read_work(path: Path) -> Submission:
    """One student's folder, file or archive."""
    attempt = plain.attempts([_named(path)])[0]
    return work.with_files(attempt.who, attempt.entries)


def read_upload(files: Files) -> Submission:
    """Files as a browser sent them, under any names. The id is left empty."""
    entries = arrange((name, in_memory(name, content)) for name, content in files.items())
    return work.with_files(Submission(""), entries)


def _named(path: Path, skip: Sequence[Path] = ()) -> DirEntry:
    if not path.exists():
        raise UsageError(f"{path} does not exist. Check the path.")
    return on_disk(path, skip)
