"""This module gathers the files of one attempt. It opens archives and leaves out clutter."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

from grader.core.model import LEFT_OUT, Submission
from grader.course.intake import names
from grader.course.intake.archives import MB, Allowance, open_archive
from grader.course.intake.entries import MAX_DEPTH, DirEntry, TooLarge, Unreadable

MAX_FILE_BYTES = 24 * MB  # a notebook holds its pictures too
MAX_BYTES = 32 * MB
MAX_FILES = 2_000
MAX_ENTRIES = 50_000  # what is left out as clutter does not count
MAX_ARCHIVE_ENTRIES = 300_000  # with the clutter, such as a project's node_modules
MAX_UNPACKED_BYTES = 256 * MB
MAX_NESTING = 4
MAX_PATH_BYTES = 800
MAX_REMARKS = 5
_NOT_FILES = {
    "link": "is a link, and links are never followed",
    "special": "is a device or a pipe, not a file",
}


@dataclass(frozen=True)
class _Place:
    """This says where in the work a folder's entries lie."""

    prefix: str = ""
    nesting: int = 0
    depth: int = 0


def with_files(
    submission: Submission, entries: Sequence[DirEntry], main_files: Sequence[str] = ()
) -> Submission:
    """Add what lies in `entries`, with notes on what was left out and any problem."""
    work = _Work(main_files)
    work.walk(entries)
    files = work.read()
    if not any(map(work.is_code, files)):
        # With no code in sight, what was left out may be the work itself.
        work.problems += work.left_out
        work.left_out = []
    if work.sign_of_work and not files and not work.problems:
        work.problems.append(f"There is `{work.sign_of_work}`, but no file that could be graded")
    notes = [remark + LEFT_OUT for remark in work.left_out]
    problems = [f"{remark}." for remark in work.problems]
    if problems:
        problems = [*_first_few(problems), "Hand in the source files themselves, or a plain zip."]
    return replace(
        submission,
        files=files,
        notes=(*submission.notes, *_first_few(notes)),
        problem=" ".join(filter(None, [submission.problem, *problems])),
    )


def file_names(entries: Sequence[DirEntry]) -> list[str]:
    """List the names that `with_files` would find, without reading more than archives."""
    work = _Work(())
    work.walk(entries)
    return [entry.name for _, entry in work.found]


def _first_few(remarks: list[str]) -> list[str]:
    more = len(remarks) - MAX_REMARKS
    return remarks if more <= 1 else [*remarks[:MAX_REMARKS], f"The like holds for {more:,} more."]


class _Work:
    def __init__(self, main_files: Sequence[str]) -> None:
        self.found: list[tuple[str, DirEntry]] = []
        self.problems: list[str] = []
        self.left_out: list[str] = []
        self.sign_of_work = ""  # shows that the student meant to hand something in
        self._main_files = main_files
        self._allowance = Allowance(MAX_ARCHIVE_ENTRIES, MAX_UNPACKED_BYTES)
        self._seen = 0
        self._pending: deque[tuple[_Place, DirEntry, bool]] = deque()
        self._build_folders: list[tuple[_Place, DirEntry, bool]] = []

    def is_code(self, path: str) -> bool:
        return names.is_code(path, self._main_files)

    def walk(self, entries: Sequence[DirEntry]) -> None:
        """Go level by level, so that a vast subfolder can't crowd out the code above it."""
        self._enter(_Place(), entries)
        while self._pending or self._fall_back_on_build_folders():
            place, entry, alone = self._pending.popleft()
            try:
                self._descend(place, entry, alone)
            except Unreadable as fault:
                self._record(place.prefix + entry.name, fault)

    def _fall_back_on_build_folders(self) -> bool:
        if not any(self.is_code(path) for path, _ in self.found):
            self._pending.extend(self._build_folders)
        self._build_folders.clear()
        return bool(self._pending)

    def _enter(self, place: _Place, entries: Sequence[DirEntry]) -> None:
        for entry in entries:
            is_sign = names.is_archive(entry) or names.is_clutter(entry.name)
            if is_sign and not self.sign_of_work and not names.is_litter(entry.name):
                self.sign_of_work = place.prefix + entry.name
        kept = names.without_clutter(entries)
        self._seen += len(kept)
        for entry in kept:
            path = place.prefix + entry.name
            if entry.kind in _NOT_FILES:
                self.left_out.append(f"`{path}` {_NOT_FILES[entry.kind]}")
            elif names.is_build_folder(entry):
                self._build_folders.append((place, entry, False))
            elif entry.kind == "folder" or names.is_archive(entry):
                self._pending.append((place, entry, len(kept) == 1))
            else:
                self.found.append((path, entry))

    def _descend(self, place: _Place, entry: DirEntry, alone: bool) -> None:
        prefix = f"{place.prefix}{entry.name}/"
        if self._seen > MAX_ENTRIES:
            raise TooLarge(f"comes after {MAX_ENTRIES:,} other files")
        if place.depth >= MAX_DEPTH or len(prefix.encode()) > MAX_PATH_BYTES:
            raise TooLarge("lies too many folders deep")
        if entry.kind == "folder":
            self._enter(_Place(prefix, place.nesting, place.depth + 1), entry.children())
        elif place.nesting >= MAX_NESTING:
            raise TooLarge(f"lies inside {MAX_NESTING} other archives")
        else:
            # An archive by itself stands for its contents; among other files it is a folder.
            inside = _Place(place.prefix if alone else prefix, place.nesting + 1, place.depth + 1)
            self._enter(inside, open_archive(entry, self._allowance))

    def _record(self, path: str, fault: Unreadable) -> None:
        harmless = isinstance(fault, TooLarge) and not self.is_code(path)
        (self.left_out if harmless else self.problems).append(f"`{path}` {fault}")

    def read(self) -> dict[str, bytes]:
        """Read code first and small files next, so that only bulk is left out."""
        files: dict[str, bytes] = {}
        folders = {path[:end] for path, _ in self.found for end in _slashes(path)}
        size = count = 0
        for path, entry in sorted(self.found, key=self._priority):
            try:
                if count >= MAX_FILES:
                    raise TooLarge(f"is past the limit of {MAX_FILES:,} files")
                if entry.size <= MAX_FILE_BYTES and size + entry.size > MAX_BYTES:
                    raise TooLarge(f"is past the limit of {MAX_BYTES // MB} MB in all")
                count += 1
                size += entry.size if entry.size <= MAX_FILE_BYTES else 0
                self._keep(files, folders, path, entry.read(MAX_FILE_BYTES))
            except Unreadable as fault:
                self._record(path, fault)
        return dict(sorted(files.items()))

    def _priority(self, found: tuple[str, DirEntry]) -> tuple[bool, bool, int]:
        path, entry = found
        return not names.is_main(path, self._main_files), not self.is_code(path), entry.size

    def _keep(self, files: dict[str, bytes], folders: set[str], path: str, content: bytes) -> None:
        if path in folders or files.get(path, content) != content:
            if self.is_code(path):
                self.problems.append(f"`{path}` is there twice, with different contents")
            stem, extension = names.split_extension(path)
            path = names.unused(stem, {each.casefold() for each in (*files, *folders)}, extension)
        files[path] = content


def _slashes(path: str) -> list[int]:
    return [index for index, letter in enumerate(path) if letter == "/"]
