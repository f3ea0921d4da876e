"""This module gives one view of files and folders, whether on disk, in an archive or in memory.

It also tells by a name what is clutter, code or an archive, and opens archives within limits.
"""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import os
import re
import stat
import struct
import tarfile
import unicodedata
import weakref
import zipfile
import zlib
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, Literal, cast

from grader.core.errors import UsageError

MAX_NAME_BYTES = 200
MAX_DEPTH = 32
Kind = Literal["file", "folder", "link", "special"]
_UNSAFE = re.compile('[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff/\\\\:*?"<>|]')
_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
# What systems leave in any folder, however empty.
_LITTER = re.compile(
    r"\._.*|\.git.*|\.keep|\.DS_Store|__MACOSX|Thumbs\.db|desktop\.ini|Icon_|.*_Zone\.Identifier",
    re.IGNORECASE,
)
# What tools make while someone works.
_BY_PRODUCT = re.compile(
    r"\..*|.*~|~\$.*|#.*#|__pycache__|node_modules|site-packages|nbproject|CMakeFiles"
    r"|cmake-build-.*|.*\.(dSYM|xcodeproj|xcworkspace|egg-info|iml)",
    re.IGNORECASE,
)
_VENV_MARK = "pyvenv.cfg"
_VENV_PARTS = {_VENV_MARK, "bin", "etc", "include", "lib", "lib64", "scripts", "share"}
_BUILD_FOLDERS = set("bin build debug dist obj out release target x64 env venv".split())
_CODE = re.compile(r"\.(py|pyw|ipynb|java|c|cc|cpp|cxx|c\+\+|h|hh|hpp|hxx)(\.txt)?\Z", re.I)
_ARCHIVE = re.compile(
    r"(?<=.)(\.tar)?\.(zip|zipx|tar|tgz|tbz2?|txz|gz|bz2|xz|rar|7z|zst|lzma|sitx?|cab)\Z", re.I
)
_STAFF_FILE = re.compile(
    r"(readme|licen[cs]e)(\.md|\.txt)?|rubric\.yaml"
    r"|.*(roster|grade|scores|marks|class|students|sheet|links|gc_).*\.(csv|tsv|xlsx?)",
    re.IGNORECASE,
)
MB = 2**20
MAX_MEMBER_BYTES = 256 * MB
MAX_HEADER_BYTES = 64 * 1024
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_UNSUPPORTED = {b"Rar!": "RAR", b"7z\xbc\xaf": "7-Zip", b"\x28\xb5\x2f\xfd": "Zstandard"}
_ENCRYPTED, _UTF8_NAMES = 0x1, 0x800
_DAMAGED = "is damaged, or is not a zip or tar archive"


class Unreadable(Exception):
    """An entry can't be read. The text continues a sentence that starts with its name."""


class TooLarge(Unreadable):
    """An entry is sound as far as is known, but past a limit."""


@dataclass(frozen=True)
class DirEntry:
    """This is a file or folder.

    It is not read until `open` or `children`, which may raise Unreadable.
    """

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


def entry_at(path: Path, skip: Sequence[Path] = ()) -> DirEntry:
    if not path.exists():
        raise UsageError(f"{path} does not exist. Check the path.")
    return on_disk(path, skip)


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


def is_staff_file(entry: DirEntry) -> bool:
    """Tell whether this is a file that staff keep beside the students' entries."""
    return entry.kind == "file" and _STAFF_FILE.fullmatch(entry.name) is not None


def is_litter(name: str) -> bool:
    return _LITTER.fullmatch(name) is not None


def is_clutter(name: str) -> bool:
    return is_litter(name) or _BY_PRODUCT.fullmatch(name) is not None


def without_clutter(entries: Iterable[DirEntry]) -> list[DirEntry]:
    kept = [entry for entry in entries if not is_clutter(entry.name)]
    if any(entry.name == _VENV_MARK for entry in kept):
        # After `python -m venv .` the student's own files lie among the environment's.
        return [entry for entry in kept if entry.name.lower() not in _VENV_PARTS]
    return kept


def is_build_folder(entry: DirEntry) -> bool:
    return entry.kind == "folder" and entry.name.lower() in _BUILD_FOLDERS


def is_code(name: str, main_files: Iterable[str] = ()) -> bool:
    return _CODE.search(name) is not None or is_main(name, main_files)


def is_main(path: str, main_files: Iterable[str]) -> bool:
    name = path.rpartition("/")[2].casefold()
    return any(name == main.rpartition("/")[2].casefold() for main in main_files)


def is_archive(entry: DirEntry) -> bool:
    return entry.kind == "file" and _ARCHIVE.search(entry.name) is not None


def is_clone(entry: DirEntry) -> bool:
    inside = {each.name for each in children_or_none(entry)}
    return ".git" in inside or {"HEAD", "objects", "refs"} <= inside


def split_extension(name: str) -> tuple[str, str]:
    """Split `lab.tar.gz` into `lab` and `.tar.gz`, and `lab.py.txt` into `lab` and `.py.txt`."""
    found = _ARCHIVE.search(name) or _CODE.search(name) or re.search(r"\.\w{1,8}\Z", name)
    return (name[: found.start()], found[0]) if found and found.start() else (name, "")


def stem_of(entry: DirEntry) -> str:
    return entry.name if entry.kind == "folder" else split_extension(entry.name)[0]


def unused_name(stem: str, taken: Container[str], extension: str = "") -> str:
    """Give the name, numbered if need be. `taken` holds case-folded names."""
    name, number = stem + extension, 1
    while name.casefold() in taken:
        number += 1
        name = f"{stem}-{number}{extension}"
    return name


DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    struct.error,
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    OverflowError,
    MemoryError,
    Unreadable,
)


@dataclass
class Allowance:
    """This counts what one student's archives, or one download, may still take between them."""

    entries: int
    size: int  # bytes unpacked ahead of need: tar files, and archives inside archives

    def spend(self, entries: int = 0, size: int = 0) -> None:
        if entries > self.entries:
            raise TooLarge("holds too many files")
        if size > self.size:
            raise TooLarge("is too large when unpacked")
        self.entries -= entries
        self.size -= size


def open_archive(entry: DirEntry, allowance: Allowance) -> list[DirEntry]:
    """List the top level of an archive, whose kind is told by its content. Raises Unreadable."""
    stream = entry.open()
    try:
        if isinstance(stream, io.BytesIO):
            allowance.spend(size=entry.size)
        head = stream.read(tarfile.BLOCKSIZE)
        stream.seek(0)
        for start, kind in _UNSUPPORTED.items():
            if head.startswith(start):
                raise Unreadable(f"is a {kind} archive, and only zip and tar can be opened")
        decompress = next((f for s, f in _DECOMPRESSORS.items() if head.startswith(s)), None)
        if decompress is None and not _is_tar(head):
            return arrange(_zip_members(stream, allowance))
        with stream:
            return _unpack(entry.name, decompress(stream) if decompress else stream, allowance)
    except DAMAGE as error:
        stream.close()
        if isinstance(error, Unreadable):
            raise
        raise Unreadable(_DAMAGED) from None


class _Metered:
    """This stream refuses a read or a seek that a forged header makes huge, before it is made."""

    def __init__(self, stream: IO[bytes], most: int, farthest: int | None = None) -> None:
        self._stream, self.most, self._farthest = stream, most, farthest

    def read(self, size: int = -1) -> bytes:
        if size > self.most:
            raise TooLarge("holds too many files, or too large a file")
        self._reach(self._stream.tell() + size)
        return self._stream.read(size)

    def seek(self, offset: int, whence: int = 0) -> int:
        self._reach(offset)
        return self._stream.seek(offset, whence)

    def _reach(self, offset: int) -> None:
        if self._farthest is not None and offset > self._farthest:
            raise TooLarge("is too large when unpacked")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _zip_members(stream: IO[bytes], allowance: Allowance) -> Iterator[tuple[str, DirEntry]]:
    metered = _Metered(stream, most=allowance.entries * 200 + MB)  # the list is read in one piece
    archive = zipfile.ZipFile(cast("IO[bytes]", metered))
    metered.most = 2 * MAX_MEMBER_BYTES
    weakref.finalize(archive, stream.close)
    allowance.spend(entries=len(archive.infolist()))
    for member in archive.infolist():
        name = _zip_name(member)
        opener = partial(_open_member, archive, member)
        yield name, DirEntry("", _zip_kind(name, member), member.file_size, opener)


def _zip_name(member: zipfile.ZipInfo) -> str:
    """Give a member's name. macOS and Linux write UTF-8 without saying so."""
    if member.flag_bits & _UTF8_NAMES:
        return member.filename
    try:
        return member.filename.encode("cp437").decode("utf-8")
    except UnicodeError:
        return member.filename


def _zip_kind(name: str, member: zipfile.ZipInfo) -> Kind:
    mode = member.external_attr >> 16
    if name.endswith(("/", "\\")) or stat.S_ISDIR(mode):
        return "folder"
    return "link" if stat.S_ISLNK(mode) else "file"


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    return io.BytesIO(read_member(archive, member))


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.file_size > MAX_MEMBER_BYTES:
        raise TooLarge(f"is larger than {MAX_MEMBER_BYTES // MB} MB")
    if member.flag_bits & _ENCRYPTED:
        raise Unreadable("is locked with a password")
    # zipfile puts no bound on what the other methods unpack to.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unreadable("is packed by a method other than zip's usual Deflate")
    try:
        with archive.open(member) as stream:
            return stream.read(member.file_size + 1)
    except DAMAGE:
        raise Unreadable("is damaged inside its archive") from None


def _is_tar(head: bytes) -> bool:
    try:
        tarfile.TarInfo.frombuf(head, "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        return head == bytes(tarfile.BLOCKSIZE)
    return True


def _unpack(name: str, stream: IO[bytes], allowance: Allowance) -> list[DirEntry]:
    """Read a tar archive, or one compressed file, at once, since it can only be read in order."""
    metered = cast("IO[bytes]", _Metered(stream, MAX_MEMBER_BYTES, allowance.size))
    try:
        head = metered.read(tarfile.BLOCKSIZE)
        metered.seek(0)
        if _is_tar(head):
            return arrange(_tar_members(metered, allowance))
        content = b"".join(iter(partial(metered.read, MB), b""))
        return [in_memory(name.rpartition(".")[0], content)]
    finally:
        allowance.size -= stream.tell()


def _tar_members(stream: IO[bytes], allowance: Allowance) -> Iterator[tuple[str, DirEntry]]:
    headers = cast("IO[bytes]", _Metered(stream, most=MAX_HEADER_BYTES))
    with tarfile.open(fileobj=headers, mode="r:", encoding="utf-8") as archive:
        for member in archive:
            allowance.spend(entries=1)
            if member.size < 0:
                raise Unreadable(_DAMAGED)
            if member.isdir() or any(map(is_clutter, split_path(member.name))):
                # The folder stays in view: `.git` is how a clone is told.
                yield member.name, DirEntry("", "folder")
            elif member.isreg() and not member.issparse():
                stream.seek(member.offset_data)
                yield member.name, in_memory("", stream.read(member.size))
            else:
                is_link = member.issym() or member.islnk()
                yield member.name, DirEntry("", "link" if is_link else "special")
        # tarfile takes a cut or garbled header for the end. A sound archive ends in zeros, and
        # reading them all makes the decompressor check its sum.
        stream.seek(archive.offset)
    ends_well = [not any(block) for block in iter(partial(stream.read, MB), b"")]
    if not ends_well or not all(ends_well):
        raise Unreadable(_DAMAGED)
