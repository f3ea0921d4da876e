"""Landlock rule sets: the kernel's own way to keep an ordinary process from files."""

from __future__ import annotations

import contextlib
import ctypes
import os
import stat
import struct
from collections.abc import Iterable

from grader.sandbox.guest import confine
from grader.sandbox.guest.confine import LANDLOCK_READ_DIR, LANDLOCK_READ_FILE

_EXECUTE, _WRITE_FILE, _REMOVE_DIR, _REMOVE_FILE = 1, 1 << 1, 1 << 4, 1 << 5
_MAKE_DIR, _MAKE_FILE, _REFER, _TRUNCATE = 1 << 7, 1 << 8, 1 << 13, 1 << 14
_SCRATCH = (
    LANDLOCK_READ_FILE
    | LANDLOCK_READ_DIR
    | _WRITE_FILE
    | _REMOVE_DIR
    | _REMOVE_FILE
    | _MAKE_DIR
    | _MAKE_FILE
    | _REFER
    | _TRUNCATE
)
_TCP, _SIGNALS_AND_SOCKETS = 0b11, 0b11


def version() -> int:
    """The Landlock ABI of this kernel, or 0."""
    return max(0, int(confine.libc.syscall(confine.LANDLOCK_CREATE, None, ctypes.c_size_t(0), 1)))


def ruleset(abi: int, readable: Iterable[str], scratch: str, executes: bool = False) -> int:
    handled = (1 << {1: 13, 2: 14}.get(abi, 15)) - 1
    attributes = struct.pack("=QQQ", handled, _TCP * (abi >= 4), _SIGNALS_AND_SOCKETS * (abi >= 6))
    size = ctypes.c_size_t(len(attributes))
    fd = confine.checked(confine.libc.syscall(confine.LANDLOCK_CREATE, attributes, size, 0))
    try:
        for path in readable:
            with contextlib.suppress(FileNotFoundError, PermissionError):
                _allow(fd, path, LANDLOCK_READ_FILE | LANDLOCK_READ_DIR | _EXECUTE)
        _allow(fd, os.devnull, (LANDLOCK_READ_FILE | _WRITE_FILE | _TRUNCATE) & handled)
        _allow(fd, scratch, (_SCRATCH | _EXECUTE if executes else _SCRATCH) & handled)
    except OSError:
        os.close(fd)
        raise
    return fd


def _allow(ruleset_fd: int, path: str, access: int) -> None:
    fd = os.open(path, os.O_PATH)
    try:
        if not stat.S_ISDIR(os.fstat(fd).st_mode):
            access &= ~LANDLOCK_READ_DIR
        confine.allow_beneath(ruleset_fd, fd, access)
    finally:
        os.close(fd)
