"""A job's own /dev/shm, where the C library keeps semaphores and named shared memory."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable

from grader.sandbox import usage
from grader.sandbox.guest import confine
from grader.sandbox.seccomp import numbers

FOLDER = "/dev/shm/"
MOST_OBJECTS = 256
_MFD_CLOEXEC = 1


def memory_file() -> int:
    """Make a file that exists only in memory. Not every build of Python has `os.memfd_create`."""
    made = confine.libc.syscall(numbers()["memfd_create"], b"labgrader", _MFD_CLOEXEC)
    return confine.checked(made)


class SharedMemory:
    """Keeps each object in the grader's hands, so that no other job can name it."""

    def __init__(self) -> None:
        self._named: dict[str, int] = {}
        self._files: list[int] = []  # also those that have lost their names, but may be in use

    def open(self, name: str, flags: int) -> int:
        """Give a new descriptor, as `open` does. Raises OSError."""
        if name not in self._named:
            if not flags & os.O_CREAT:
                raise OSError(errno.ENOENT, "")
            if self.is_full:
                raise OSError(errno.ENOSPC, "")
            self._named[name] = memory_file()
            self._files.append(self._named[name])
        elif flags & os.O_CREAT and flags & os.O_EXCL:
            raise OSError(errno.EEXIST, "")
        passed = flags & (os.O_ACCMODE | os.O_TRUNC | os.O_APPEND)
        return os.open(f"/proc/self/fd/{self._named[name]}", passed)

    @property
    def is_full(self) -> bool:
        return max(len(self._files), len(self._named)) >= MOST_OBJECTS

    def link(self, name: str, new_name: str) -> None:
        if name not in self._named:
            raise OSError(errno.ENOENT, "")
        if new_name in self._named:
            raise OSError(errno.EEXIST, "")
        if self.is_full:
            raise OSError(errno.ENOSPC, "")
        self._named[new_name] = self._named[name]

    def unlink(self, name: str) -> None:
        if self._named.pop(name, None) is None:
            raise OSError(errno.ENOENT, "")

    def make_room(self, members: Callable[[], list[int]]) -> None:
        """Let go of what is no longer used, if the next object would not fit otherwise."""
        if len(self._files) >= MOST_OBJECTS - 1:
            self._forget_unused(members())

    def size(self, pids: list[int]) -> int:
        """Count the bytes that these processes, or a name, still hold."""
        self._forget_unused(pids)
        return sum(os.fstat(fd).st_size for fd in self._files)

    def _forget_unused(self, pids: list[int]) -> None:
        nameless = set(self._files).difference(self._named.values())
        in_use = usage.memory_files(pids) if nameless else set()
        for fd in nameless:
            if os.fstat(fd).st_ino not in in_use:
                self._files.remove(fd)
                os.close(fd)

    def close(self) -> None:
        self._named.clear()
        while self._files:
            os.close(self._files.pop())
