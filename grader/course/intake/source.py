"""Finding the class inside SOURCE, whatever it is wrapped in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from grader.course.intake import names
from grader.course.intake.archives import MB, Allowance, open_archive
from grader.course.intake.attempt import Download, Hints
from grader.course.intake.entries import DirEntry, Unreadable, children_or_none
from grader.course.intake.platforms import plain, recognise

MAX_ENTRIES = 1_000_000
MAX_UNPACKED_BYTES = 1024 * MB
MAX_WRAPPERS = 3
MAX_HELPER_FILES = 2


def find_attempts(source: DirEntry, hints: Hints) -> Download:
    """Every attempt in SOURCE, with its platform. Raises Unreadable if it can't be opened."""
    if source.kind != "folder" and not names.is_archive(source):
        return _one_student(source)
    allowance = Allowance(MAX_ENTRIES, MAX_UNPACKED_BYTES)
    entries = _contents(source, allowance)
    if download := _find_download(entries, hints, allowance):
        return _with_strays(download)
    if _is_one_student(entries, hints.main_files):
        return _one_student(source)
    if names.is_archive(source) or _wraps_a_class(entries, hints):
        entries = _unwrapped(entries, hints)
    download = plain.read([each for each in entries if not names.is_staff_file(each)], hints.lab_id)
    return labelled(replace(download, notices=_passed_over(entries)))


def labelled(download: Download) -> Download:
    attempts = [replace(each, platform=download.platform) for each in download.attempts]
    return replace(download, attempts=attempts)


def _passed_over(entries: Sequence[DirEntry]) -> list[str]:
    return [
        f"`{each.name}` was not taken for a student's work."
        for each in entries
        if names.is_staff_file(each)
    ]


def _with_strays(download: Download) -> Download:
    """Work that staff added to a download, such as what came by mail, has a row too."""
    added = plain.attempts([each for each in download.strays if not names.is_staff_file(each)])
    notices = [
        f"`{each.label}` is not named as {download.platform.title()} names its downloads. "
        f"It has a row of its own, `{each.who.id}`."
        for each in added
    ]
    return replace(
        download,
        attempts=labelled(download).attempts + labelled(Download("folder", added)).attempts,
        notices=download.notices + notices + _passed_over(download.strays),
    )


def _contents(entry: DirEntry, allowance: Allowance) -> list[DirEntry]:
    inside = open_archive(entry, allowance) if names.is_archive(entry) else entry.children()
    return [each for each in inside if not names.is_clutter(each.name)]


def _find_download(entries: list[DirEntry], hints: Hints, allowance: Allowance) -> Download | None:
    """A platform's download, here or inside a lone folder or archive."""
    for _ in range(MAX_WRAPPERS + 1):
        if download := recognise(entries, hints):
            return download
        entries = [each for each in entries if not names.is_staff_file(each)]
        if len(entries) != 1:
            break
        try:
            entries = _contents(entries[0], allowance)
        except Unreadable:
            break
    return None


def _unwrapped(entries: list[DirEntry], hints: Hints) -> list[DirEntry]:
    """Zipping a class's folder puts that folder around the students. One student's stays."""
    for _ in range(MAX_WRAPPERS):
        if len(entries) != 1 or entries[0].kind != "folder" or entries[0].name in hints.roster_ids:
            break
        inside = names.without_clutter(children_or_none(entries[0]))
        is_one_file = len(inside) == 1 and inside[0].kind != "folder"
        if not inside or is_one_file or _is_one_student(inside, hints.main_files):
            break
        entries = inside
    return entries


def _wraps_a_class(entries: Sequence[DirEntry], hints: Hints) -> bool:
    """On disk a lone folder is one student's, unless it holds clones or the roster's students."""
    inside = children_or_none(entries[0]) if len(entries) == 1 else ()
    students = (
        each for each in inside if plain.is_clone(each) or names.stem_of(each) in hints.roster_ids
    )
    return len(list(students)) > 1


def _holds_main(entries: Sequence[DirEntry], main_files: Sequence[str]) -> bool:
    """Whether the lab's main file lies here, or in a project's `src`."""
    sources = [child for each in entries if each.name == "src" for child in children_or_none(each)]
    return any(names.is_main(each.name, main_files) for each in (*entries, *sources))


def _is_one_student(entries: Sequence[DirEntry], main_files: Sequence[str]) -> bool:
    """A stray main file among several students' entries does not make them one student."""
    if not _holds_main(entries, main_files):
        return False
    others = [
        each
        for each in entries
        if names.is_archive(each)
        or (each.name != "src" and _holds_main(children_or_none(each), main_files))
    ]
    endings = tuple(names.split_extension(main)[1] for main in main_files)
    loose = [
        each
        for each in entries
        if each.name.endswith(endings)
        and not names.is_main(each.name, main_files)
        and "test" not in each.name.lower()
    ]
    return len(others) <= 1 and len(loose) <= MAX_HELPER_FILES


def _one_student(source: DirEntry) -> Download:
    notice = f"`{source.name}` looks like one student's work, not a class, so it has one row."
    return labelled(Download("folder", plain.attempts([source]), notices=[notice]))
