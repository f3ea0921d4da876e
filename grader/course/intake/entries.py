"""This module gives one view of files and folders, whether on disk, in an archive or in memory."""

from __future__ import annotations

import io
import os
import re
import stat
import unicodedata
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Literal

MAX_NAME_BYTES = 200
MAX_DEPTH = 32
Kind = Literal["file", "folder", "link", "special"]
_UNSAFE = re.compile('[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff/\\\\:*?"<>|]')
_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class Unreadable(Exception):
    """An entry can't be read. The text continues a sentence that starts with its name."""


class TooLarge(Unreadable):
    """An entry is sound as far as is known, but past a limit."""


@dataclass(frozen=True)
class DirEntry:
    """A file or folder. It is not read until `open` or `children`, which may raise Unreadable."""

    name: str
    kind: Kind
    size: int = 0
    open: Callable[[], IO[bytes]] = io.BytesIO
    children: Callable[[], list[DirEntry]] = list
    path: str = ""  # of a folder that is on the disk

    def read(self, most: int) -> bytes:
        if self.size > most:
            raise TooLarge(f"is larger than {most // 2**20} MB")
        try:
            with self.open() as stream:
                content = stream.read(self.size + 1)
        except OSError as error:
            raise Unreadable(f"can't be read ({error.strerror})") from None
        if len(content) > self.size:
            raise Unreadable("changed while it was being read")
        return content


def in_memory(name: str, content: bytes) -> DirEntry:
    return DirEntry(name, "file", len(content), partial(io.BytesIO, content))


def on_disk(path: Path, skip: Iterable[Path] = ()) -> DirEntry:
    """Give the entry at a path. That may be a link, but no link below it is followed."""
    skipped = {os.path.realpath(each) for each in skip}
    return _disk_entry(os.path.realpath(path), Path(os.path.abspath(path)).name, skipped)


def _disk_entry(path: str, name: str, skipped: Collection[str]) -> DirEntry:
    name = safe_name(name)
    try:
        status = os.lstat(path)
    except OSError:  # opening it will give the reason
        return DirEntry(name, "file", open=partial(_open_file, path))
    is_junction = getattr(status, "st_reparse_tag", 0) == 0xA0000003
    if stat.S_ISLNK(status.st_mode) or is_junction:
        return DirEntry(name, "link")
    if stat.S_ISDIR(status.st_mode):
        return DirEntry(name, "folder", children=partial(_list_folder, path, skipped), path=path)
    if stat.S_ISREG(status.st_mode):
        return DirEntry(name, "file", status.st_size, partial(_open_file, path))
    return DirEntry(name, "special")


def _list_folder(path: str, skipped: Collection[str]) -> list[DirEntry]:
    try:
        paths = {name: os.path.join(path, name) for name in sorted(os.listdir(path))}
    except OSError as error:
        raise Unreadable(f"can't be read ({error.strerror})") from None
    return _in_order(
        _disk_entry(each, name, skipped) for name, each in paths.items() if each not in skipped
    )


def _open_file(path: str) -> IO[bytes]:
    try:
        return open(path, "rb", opener=lambda name, flags: os.open(name, flags | _NO_FOLLOW))
    except OSError as error:
        raise Unreadable(f"can't be read ({error.strerror})") from None


def _in_order(entries: Iterable[DirEntry]) -> list[DirEntry]:
    return sorted(entries, key=lambda entry: entry.name)


def safe_name(name: str) -> str:
    """Spell one part of a path so that it is alike on every system, and harmless on each."""
    if not name.isascii():
        # Bytes that were not UTF-8 come from the disk or a tar file as lone surrogates.
        name = re.sub("[\udc80-\udcff]", _as_windows_text, name)
        name = unicodedata.normalize("NFC", name)
    name = _UNSAFE.sub("_", name)
    if len(name.encode()) > MAX_NAME_BYTES:
        half = MAX_NAME_BYTES // 2 - 1
        name = (name.encode()[:half] + b"~" + name.encode()[-half:]).decode(errors="ignore")
    return name if name.strip(". ") else "_"


def _as_windows_text(found: re.Match[str]) -> str:
    return bytes([ord(found[0]) - 0xDC00]).decode("cp1252", "replace")


def split_path(path: str) -> list[str]:
    """Split a stranger's path into safe parts. Roots, drives and `..` are dropped."""
    parts = re.split(r"[/\\]", re.sub(r"\A[A-Za-z]:(?=[/\\])", "", path))
    return [safe_name(part) for part in parts if part not in ("", ".", "..")]


def arrange(members: Iterable[tuple[str, DirEntry]]) -> list[DirEntry]:
    """Turn (path, entry) pairs into a tree. Files with one path all stay."""
    return _level([(split_path(path)[: MAX_DEPTH + 8], entry) for path, entry in members], 0)


def _level(members: list[tuple[list[str], DirEntry]], depth: int) -> list[DirEntry]:
    found = []
    folders: dict[str, list[tuple[list[str], DirEntry]]] = {}
    for parts, entry in members:
        if len(parts) == depth + 1 and entry.kind != "folder":
            found.append(DirEntry(parts[depth], entry.kind, entry.size, entry.open))
        elif len(parts) > depth:
            folders.setdefault(parts[depth], []).append((parts, entry))
    for name, inside in folders.items():
        found.append(DirEntry(name, "folder", children=partial(_level, inside, depth + 1)))
    return _in_order(found)


def children_or_none(entry: DirEntry) -> list[DirEntry]:
    """Look ahead into a folder. Any fault is reported when the entry is read in earnest."""
    try:
        return entry.children()
    except Unreadable:
        return []
