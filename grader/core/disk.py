"""This writes files whole or not at all, and handles sets of files as values."""

from __future__ import annotations

import contextlib
import hashlib
import os
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

PARTIAL_SUFFIX = ".partial"


@contextlib.contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """Write beside `path` and rename at the end, so that no reader meets half a file."""
    partial = path.with_name(f".{os.getpid()}-{threading.get_ident():x}{PARTIAL_SUFFIX}")
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with open(os.open(partial, flags, 0o600 if private else 0o666), "wb") as stream:
            yield stream
        os.replace(partial, path)
    except BaseException:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise


def write_whole(path: Path, content: str | bytes, *, private: bool = False) -> None:
    with replacing(path, private=private) as stream:
        stream.write(content.encode("utf-8", "replace") if isinstance(content, str) else content)


def write_tree(folder: Path, files: Mapping[str, bytes]) -> None:
    """Lay out files named by relative paths with `/`."""
    for name, content in files.items():
        if name.startswith("/") or ".." in name.replace("\\", "/").split("/"):
            raise ValueError(f"{name!r} would lie outside its folder")
        path = folder / name
        if "/" in name:
            path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def digest(files: Mapping[str, bytes]) -> str:
    """Give the SHA-256 over names and contents, whatever their order."""
    summed = hashlib.sha256()
    for name in sorted(files):
        summed.update(b"%s\0%d\0" % (name.encode("utf-8", "surrogatepass"), len(files[name])))
        summed.update(files[name])
    return summed.hexdigest()
