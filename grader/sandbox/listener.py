"""The grader's end of a seccomp filter: system calls that wait for its answer."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import functools
import os
import struct
from collections.abc import Callable
from dataclasses import dataclass

from grader.sandbox import seccomp

_RECEIVE, _SEND, _ADD_FD, _SET_FLAGS = 0xC050_2100, 0xC018_2101, 0x4018_2103, 0x4008_2104
_REQUEST = struct.Struct("=QIIiIQ6Q")
_CONTINUE = 1
_WAKE_ON_THIS_CPU = 1
# Reads a file of a task's /proc folder, given the task, the name, an offset and a size.
ReadProc = Callable[[int, str, int, int], bytes]


@dataclass(frozen=True)
class Request:
    id: int
    task: int
    name: str
    arguments: tuple[int, ...]
    read_proc: ReadProc

    def integer(self, index: int) -> int:
        """Give an argument of C type `int`."""
        return (self.arguments[index] + 2**31) % 2**32 - 2**31

    def read(self, address: int, size: int) -> bytes:
        """Read the caller's memory. Raises OSError."""
        return self.read_proc(self.task, "mem", address, size)


@functools.cache
def call_names() -> dict[int, str]:
    return {number: name for name, number in seccomp.numbers().items()}


class Listener:
    def __init__(self, fd: int, read_proc: ReadProc) -> None:
        self.fd, self._read_proc = fd, read_proc
        with contextlib.suppress(OSError):  # from Linux 6.6 on
            fcntl.ioctl(fd, _SET_FLAGS, _WAKE_ON_THIS_CPU)

    def receive(self) -> Request | None:
        """Give the waiting call, or None if its process has died or been interrupted."""
        buffer = bytearray(_REQUEST.size)
        try:
            fcntl.ioctl(self.fd, _RECEIVE, buffer)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.EINTR):
                return None
            raise
        request_id, task, _, number, _, _, *arguments = _REQUEST.unpack(buffer)
        return Request(request_id, task, call_names()[number], tuple(arguments), self._read_proc)

    def allow(self, request: Request) -> None:
        """Let the kernel go on. Memory can change after it is read, so no guard may rest on it."""
        self._send(request, 0, 0, _CONTINUE)

    def refuse(self, request: Request, error: int = errno.EPERM) -> None:
        self._send(request, 0, -error, 0)

    def answer(self, request: Request, value: int) -> None:
        self._send(request, value, 0, 0)

    def answer_with_file(self, request: Request, fd: int, flags: int) -> None:
        """Hand a descriptor over as the call's result, and close it here. Raises OSError."""
        addition = bytearray(struct.pack("=QIIII", request.id, 0, fd, 0, flags & os.O_CLOEXEC))
        try:
            self.answer(request, fcntl.ioctl(self.fd, _ADD_FD, addition))
        finally:
            os.close(fd)

    def _send(self, request: Request, value: int, error: int, flags: int) -> None:
        with contextlib.suppress(FileNotFoundError):  # the process is gone
            fcntl.ioctl(self.fd, _SEND, struct.pack("=QqiI", request.id, value, error, flags))
