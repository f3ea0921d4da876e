"""This module finds each student's work in a source: a folder, a download or repositories."""

from __future__ import annotations

import contextlib
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.model import Submission
from grader.course.intake import repositories
from grader.course.intake.entries import (
    MB,
    Allowance,
    DirEntry,
    Unreadable,
    children_or_none,
    entry_at,
    is_archive,
    is_clone,
    is_clutter,
    is_code,
    is_main,
    is_staff_file,
    open_archive,
    split_extension,
    stem_of,
    without_clutter,
)
from grader.course.intake.platforms import parse_roster, recognise
from grader.course.intake.table import read_bytes
from grader.course.intake.work import Download, FoundAttempt, Hints, file_names, gathered
from grader.course.values.identifiers import Identifier

MAX_ENTRIES = 1_000_000
MAX_UNPACKED_BYTES = 1024 * MB
MAX_WRAPPERS = 3
MAX_HELPER_FILES = 2
SAMPLE_SIZE = 100


@contextlib.contextmanager
def open_download(source: Path, hints: Hints, skip: Sequence[Path] = ()) -> Iterator[Download]:
    """Find each piece of work in a source. Its files can be read until the block ends."""
    with contextlib.ExitStack() as stack:
        try:
            if is_list(source):
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                download = _plain_class(repositories.fetch(source, folder), hints)
            else:
                download = _find_class(entry_at(source, skip), hints)
        except Unreadable as fault:
            raise UsageError(f"{source} {fault}. Download it again.") from None
        yield download


def is_list(source: Path) -> bool:
    """Tell whether a source lists repositories: one on each line, or in a column of a table."""
    is_table = source.suffix.lower() in (".txt", ".csv", ".tsv", ".xlsx")
    return is_table and source.is_file() and not is_code(source.name)


def sample_of_names(download: Download) -> list[str]:
    """List the file names of an even sample of the class, which are enough to tell the lab by."""
    present = [each for each in download.attempts if each.entries]
    sample = present[:: len(present) // SAMPLE_SIZE + 1]
    return [name for each in sample for name in file_names(each.entries)]


def own_roster(source: Path) -> tuple[str, bytes] | None:
    """Give a list of repositories as a class list, if it says whose each is."""
    if not is_list(source):
        return None
    with contextlib.suppress(UsageError):
        sheet = source.name, read_bytes(source)
        if parse_roster(*sheet).table.columns.keys() & {"id", "github"}:
            return sheet
    return None


def _find_class(source: DirEntry, hints: Hints) -> Download:
    """Find the class inside a source, whatever it is wrapped in."""
    if source.kind != "folder" and not is_archive(source):
        return _one_student(source)
    allowance = Allowance(MAX_ENTRIES, MAX_UNPACKED_BYTES)
    entries = _contents(source, allowance)
    if download := _find_download(entries, hints, allowance):
        return _with_strays(download)
    if _is_one_student(entries, hints.main_files):
        return _one_student(source)
    if is_archive(source) or _wraps_a_class(entries, hints):
        entries = _unwrapped(entries, hints)
    download = _plain_class([each for each in entries if not is_staff_file(each)], hints)
    return replace(download, notices=_passed_over(entries))


def _contents(entry: DirEntry, allowance: Allowance) -> list[DirEntry]:
    inside = open_archive(entry, allowance) if is_archive(entry) else entry.children()
    return [each for each in inside if not is_clutter(each.name)]


def _find_download(entries: list[DirEntry], hints: Hints, allowance: Allowance) -> Download | None:
    """Look for a platform's download, here or inside a lone folder or archive."""
    for _ in range(MAX_WRAPPERS + 1):
        if download := recognise(entries, hints):
            return download
        entries = [each for each in entries if not is_staff_file(each)]
        if len(entries) != 1:
            break
        try:
            entries = _contents(entries[0], allowance)
        except Unreadable:
            break
    return None


def _with_strays(download: Download) -> Download:
    """Give a row to work that staff added to a download, such as what came by mail."""
    added = _plain_attempts([each for each in download.strays if not is_staff_file(each)])
    notices = [
        f"`{each.label}` is not named as {download.platform.title()} names its downloads. "
        f"It has a row of its own, `{each.who.id}`."
        for each in added
    ]
    attempts = [replace(each, platform=download.platform) for each in download.attempts]
    return replace(
        download,
        attempts=attempts + added,
        notices=download.notices + notices + _passed_over(download.strays),
    )


def _passed_over(entries: Sequence[DirEntry]) -> list[str]:
    return [
        f"`{each.name}` was not taken for a student's work."
        for each in entries
        if is_staff_file(each)
    ]


def _plain_class(entries: Sequence[DirEntry], hints: Hints) -> Download:
    """Read entries that are each one student's folder, file, archive or git clone."""
    attempts = _plain_attempts(entries)
    clones = {each.name: each for each in entries if is_clone(each)}
    if len(clones) * 2 <= len(entries):
        return Download("folder", attempts)
    naming = repositories.Naming.of([name.removesuffix(".git") for name in clones], hints.lab_id)
    named = [naming.attempt(each, clones.get(each.label)) for each in attempts]
    return Download("git", named)


def _plain_attempts(entries: Sequence[DirEntry]) -> list[FoundAttempt]:
    """Give each entry its name as an id, without the extension where no other would share it."""
    uses = Counter(stem_of(entry).casefold() for entry in entries)
    attempts = []
    for entry in entries:
        stem = stem_of(entry)
        who = Submission(stem if uses[stem.casefold()] == 1 else entry.name)
        attempts.append(gathered(who, [Identifier("entry", "", stem)], [("", entry)]))
    return attempts


def _one_student(source: DirEntry) -> Download:
    notice = f"`{source.name}` looks like one student's work, not a class, so it has one row."
    return Download("folder", _plain_attempts([source]), notices=[notice])


def _unwrapped(entries: list[DirEntry], hints: Hints) -> list[DirEntry]:
    """Take off the folder that zipping a class puts around it. One student's folder stays."""
    for _ in range(MAX_WRAPPERS):
        if len(entries) != 1 or entries[0].kind != "folder" or entries[0].name in hints.roster_ids:
            break
        inside = without_clutter(children_or_none(entries[0]))
        is_one_file = len(inside) == 1 and inside[0].kind != "folder"
        if not inside or is_one_file or _is_one_student(inside, hints.main_files):
            break
        entries = inside
    return entries


def _wraps_a_class(entries: Sequence[DirEntry], hints: Hints) -> bool:
    """Tell whether a lone folder holds clones or the roster's students, and so is no student's."""
    if len(entries) != 1:
        return False
    students = [
        each
        for each in children_or_none(entries[0])
        if is_clone(each) or stem_of(each) in hints.roster_ids
    ]
    return len(students) > 1


def _holds_main(entries: Sequence[DirEntry], main_files: Sequence[str]) -> bool:
    """Tell whether the lab's main file lies here, or in a project's `src`."""
    sources = [child for each in entries if each.name == "src" for child in children_or_none(each)]
    return any(is_main(each.name, main_files) for each in (*entries, *sources))


def _is_one_student(entries: Sequence[DirEntry], main_files: Sequence[str]) -> bool:
    """Tell whether this is one program. A stray main file among students' entries is not."""
    if not _holds_main(entries, main_files):
        return False
    others = [
        each
        for each in entries
        if is_archive(each)
        or (each.name != "src" and _holds_main(children_or_none(each), main_files))
    ]
    endings = tuple(split_extension(main)[1] for main in main_files)
    loose = [
        each
        for each in entries
        if each.name.endswith(endings)
        and not is_main(each.name, main_files)
        and "test" not in each.name.lower()
    ]
    return len(others) <= 1 and len(loose) <= MAX_HELPER_FILES
