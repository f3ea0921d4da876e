"""Finding the class inside SOURCE, whatever it is wrapped in."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from grader.intake import names
from grader.intake.archives import MB, Allowance, open_archive
from grader.intake.attempt import Layout
from grader.intake.entries import Entry, Unreadable, children_or_none
from grader.intake.platforms import plain, recognise

MAX_ENTRIES = 1_000_000
MAX_UNPACKED_BYTES = 1024 * MB
MAX_WRAPPERS = 3
# What staff keep beside the students' entries. No student is called any of these.
_STAFF_FILE = re.compile(r"(readme|licen[cs]e)(\.\w+)?|.*\.(csv|tsv|xlsx?)|rubric\.yaml", re.I)


def find_layout(source: Entry, main_files: Sequence[str]) -> Layout:
    """Raises Unreadable if SOURCE itself can't be opened."""
    if source.kind != "folder" and not names.is_archive(source):
        return _one_student(source)
    allowance = Allowance(MAX_ENTRIES, MAX_UNPACKED_BYTES)
    entries = _contents(source, allowance)
    if layout := _find_download(entries, main_files, allowance):
        return layout
    if _holds_main(entries, main_files) and not _holds_others(entries, main_files):
        return _one_student(source)
    if names.is_archive(source):
        entries = _unwrapped(entries, main_files)
    staff = [each for each in entries if each.kind == "file" and _STAFF_FILE.fullmatch(each.name)]
    layout = plain.read([each for each in entries if each not in staff])
    return replace(
        layout, notices=[f"`{each.name}` was not taken for a student." for each in staff]
    )


def _contents(entry: Entry, allowance: Allowance) -> list[Entry]:
    inside = open_archive(entry, allowance) if names.is_archive(entry) else entry.children()
    return [each for each in inside if not names.is_clutter(each.name)]


def _find_download(
    entries: list[Entry], main_files: Sequence[str], allowance: Allowance
) -> Layout | None:
    """A platform's layout, here or inside a lone folder or archive."""
    for _ in range(MAX_WRAPPERS + 1):
        if layout := recognise(entries, main_files):
            return layout
        entries = [each for each in entries if not _STAFF_FILE.fullmatch(each.name)]
        if len(entries) != 1:
            break
        try:
            entries = _contents(entries[0], allowance)
        except Unreadable:
            break
    return None


def _unwrapped(entries: list[Entry], main_files: Sequence[str]) -> list[Entry]:
    """Zipping a class's folder puts that folder around the students."""
    for _ in range(MAX_WRAPPERS):
        if len(entries) != 1 or entries[0].kind != "folder":
            break
        inside = names.without_clutter(children_or_none(entries[0]))
        if not inside or (
            _holds_main(inside, main_files) and not _holds_others(inside, main_files)
        ):
            break
        entries = inside
    return entries


def _holds_main(entries: Sequence[Entry], main_files: Sequence[str]) -> bool:
    """Whether the lab's main file lies here, or in a project's `src`."""
    sources = [child for each in entries if each.name == "src" for child in children_or_none(each)]
    return any(names.is_main(each.name, main_files) for each in (*entries, *sources))


def _holds_others(entries: Sequence[Entry], main_files: Sequence[str]) -> bool:
    """A stray main file among several students' entries does not make them one student."""
    others = [
        each
        for each in entries
        if names.is_archive(each)
        or (each.name != "src" and _holds_main(children_or_none(each), main_files))
    ]
    return len(others) > 1


def _one_student(source: Entry) -> Layout:
    notice = f"`{source.name}` looks like one student's work, not a class, so it has one row."
    return Layout("folder", plain.attempts([source]), notices=[notice])
