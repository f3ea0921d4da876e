"""Reading a class: a folder with an entry for each student, a download, or repositories."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from grader.core.errors import UsageError
from grader.course.intake import entry_at, repository_list, work
from grader.course.intake.attempt import Download, Hints
from grader.course.intake.entries import Unreadable
from grader.course.intake.platforms import plain
from grader.course.intake.roster import parse_roster
from grader.course.intake.source import find_attempts, labelled
from grader.course.intake.table import read_bytes

SAMPLE_SIZE = 100


@contextlib.contextmanager
def open_download(source: Path, hints: Hints, skip: Sequence[Path] = ()) -> Iterator[Download]:
    """Find each piece of work in a source. Its files can be read until the block ends."""
    with contextlib.ExitStack() as stack:
        try:
            if repository_list.is_list(source):
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                download = labelled(plain.read(repository_list.fetch(source, folder), hints.lab_id))
            else:
                download = find_attempts(entry_at(source, skip), hints)
        except Unreadable as fault:
            raise UsageError(f"{source} {fault}. Download it again.") from None
        yield download


def sample_of_names(download: Download) -> list[str]:
    """List the file names of an even sample of the class, which are enough to tell the lab by."""
    present = [each for each in download.attempts if each.entries]
    sample = present[:: len(present) // SAMPLE_SIZE + 1]
    return [name for each in sample for name in work.file_names(each.entries)]


def own_roster(source: Path) -> tuple[str, bytes] | None:
    """Give a list of repositories as a class list, if it says whose each is."""
    if not repository_list.is_list(source):
        return None
    with contextlib.suppress(UsageError):
        sheet = source.name, read_bytes(source)
        if parse_roster(*sheet).table.columns.keys() & {"id", "github"}:
            return sheet
    return None
