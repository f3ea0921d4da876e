"""This module turns what was handed in into one student's files.

A download first gives attempts, of which no file has been read. `with_files` then gathers the files
of one: it opens archives and leaves out clutter.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone, tzinfo
from pathlib import Path

from grader.core.model import LEFT_OUT, Files, Submission
from grader.core.text import fold
from grader.course.intake.entries import (
    MAX_DEPTH,
    MB,
    Allowance,
    DirEntry,
    TooLarge,
    Unreadable,
    arrange,
    entry_at,
    in_memory,
    is_archive,
    is_build_folder,
    is_clutter,
    is_code,
    is_litter,
    is_main,
    open_archive,
    safe_name,
    split_extension,
    stem_of,
    unused_name,
    without_clutter,
)
from grader.course.values.identifiers import Identifier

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
class SubmittedCommit:
    """This is a commit that a platform has recorded as one of a student's attempts."""

    name: str  # its hash, the start of that, or a tag
    time: datetime
    recorded_at: datetime | None = None  # when the platform first saw it
    is_late: bool | None = None


@dataclass(frozen=True)
class FoundAttempt:
    """This is one piece of work in a download."""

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
    """This is a download, read as one platform's."""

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
    is_in_parts = all(is_main(name, wanted) for name in present)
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
    return [name for name in file_names(entries) if is_code(name, wanted)]


def _is_version_of(new: str, old: str) -> bool:
    """Tell whether a file takes another's place, as `lab (1).py` does that of `lab.py`."""
    new_stem, new_ending = split_extension(fold(new))
    old_stem, old_ending = split_extension(fold(old))
    if new_ending != old_ending:
        return False
    return new_stem.startswith(old_stem) or old_stem.startswith(f"{new_stem}(")


def _completes(name: str, present: Sequence[str], hints: Hints) -> bool:
    """Tell whether the lab asks for this file. A main file in a second language is not wanted."""
    if is_main(name, hints.main_files):
        return sum(is_main(each, hints.main_files) for each in present) == 1
    return is_main(name, hints.other_files)


def _seconds(attempt: FoundAttempt) -> float:
    moment = attempt.who.submitted_at
    if moment is None:
        return 0
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()


@dataclass(frozen=True)
class _Place:
    """This says where in the work a folder's entries lie."""

    prefix: str = ""
    nesting: int = 0
    depth: int = 0


def read_work(path: Path) -> Submission:
    """Read one student's folder, file or archive."""
    entry = entry_at(path)
    attempt = gathered(Submission(stem_of(entry)), [], [("", entry)])
    return with_files(attempt.who, attempt.entries)


def read_upload(files: Files) -> Submission:
    """Read files as a browser sent them, under any names. The id is left empty."""
    entries = arrange((name, in_memory(name, content)) for name, content in files.items())
    return with_files(Submission(""), entries)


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
        return is_code(path, self._main_files)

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
            is_sign = is_archive(entry) or is_clutter(entry.name)
            if is_sign and not self.sign_of_work and not is_litter(entry.name):
                self.sign_of_work = place.prefix + entry.name
        kept = without_clutter(entries)
        self._seen += len(kept)
        for entry in kept:
            path = place.prefix + entry.name
            if entry.kind in _NOT_FILES:
                self.left_out.append(f"`{path}` {_NOT_FILES[entry.kind]}")
            elif is_build_folder(entry):
                self._build_folders.append((place, entry, False))
            elif entry.kind == "folder" or is_archive(entry):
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
        return not is_main(path, self._main_files), not self.is_code(path), entry.size

    def _keep(self, files: dict[str, bytes], folders: set[str], path: str, content: bytes) -> None:
        if path in folders or files.get(path, content) != content:
            if self.is_code(path):
                self.problems.append(f"`{path}` is there twice, with different contents")
            stem, extension = split_extension(path)
            path = unused_name(stem, {each.casefold() for each in (*files, *folders)}, extension)
        files[path] = content


def _slashes(path: str) -> list[int]:
    return [index for index, letter in enumerate(path) if letter == "/"]
