"""This module opens zip and tar archives in memory, within limits."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import stat
import struct
import tarfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, cast

from grader.course.intake.entries import (
    DirEntry,
    Kind,
    TooLarge,
    Unreadable,
    arrange,
    in_memory,
    split_path,
)
from grader.course.intake.names import is_clutter

MB = 2**20
MAX_MEMBER_BYTES = 256 * MB
MAX_HEADER_BYTES = 64 * 1024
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
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_UNSUPPORTED = {b"Rar!": "RAR", b"7z\xbc\xaf": "7-Zip", b"\x28\xb5\x2f\xfd": "Zstandard"}
_ENCRYPTED, _UTF8_NAMES = 0x1, 0x800
_DAMAGED = "is damaged, or is not a zip or tar archive"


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
