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

_RECEIVE, _SEND, _STILL_WAITING, _ADD_FD = 0xC050_2100, 0xC018_2101, 0x8008_2102, 0x4018_2103
_REQUEST = struct.Struct("=QIIiIQ6Q")
_CONTINUE = 1
_ACTION_FLAGS, _SA_RESTART = struct.Struct("=Q"), 0x1000_0000


@dataclass(frozen=True)
class Request:
    id: int
    task: int
    name: str
    arguments: tuple[int, ...]
    open_memory: Callable[[int], int]  # of a task

    def integer(self, index: int) -> int:
        """An argument of C type `int`."""
        return (self.arguments[index] + 2**31) % 2**32 - 2**31


@functools.cache
def _names() -> dict[int, str]:
    return {number: name for name, number in seccomp.numbers().items()}


class Listener:
    def __init__(self, fd: int, open_memory: Callable[[int], int]) -> None:
        self.fd, self._open_memory = fd, open_memory

    def receive(self) -> Request | None:
        """The waiting call, or None if its process has died or been interrupted."""
        buffer = bytearray(_REQUEST.size)
        try:
            fcntl.ioctl(self.fd, _RECEIVE, buffer)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.EINTR):
                return None
            raise
        request_id, task, _, number, _, _, *arguments = _REQUEST.unpack(buffer)
        return Request(request_id, task, _names()[number], tuple(arguments), self._open_memory)

    def allow(self, request: Request) -> None:
        """Only for a decision made on registers: memory could be changed after it was read."""
        self._send(request, 0, 0, _CONTINUE)

    def refuse(self, request: Request, error: int = errno.EPERM) -> None:
        self._send(request, 0, -error, 0)

    def answer(self, request: Request, value: int) -> None:
        self._send(request, value, 0, 0)

    def answer_with_file(self, request: Request, fd: int, flags: int) -> None:
        addition = bytearray(struct.pack("=QIIII", request.id, 0, fd, 0, flags & os.O_CLOEXEC))
        self.answer(request, fcntl.ioctl(self.fd, _ADD_FD, addition))

    def restart_after_signal(self, request: Request) -> None:
        """Add SA_RESTART to an `rt_sigaction`, or its signal would fail any call that waits here.

        dash catches SIGCHLD without it, and gives up on a `fork` that is interrupted.
        """
        with contextlib.suppress(OSError, OverflowError, struct.error):
            memory = self._open_memory(request.task)
            try:
                # Had the caller died, its process id could be another's by now.
                fcntl.ioctl(self.fd, _STILL_WAITING, struct.pack("=Q", request.id))
                place = request.arguments[1] + 8  # the flags follow the handler
                (flags,) = _ACTION_FLAGS.unpack(os.pread(memory, _ACTION_FLAGS.size, place))
                os.pwrite(memory, _ACTION_FLAGS.pack(flags | _SA_RESTART), place)
            finally:
                os.close(memory)

    def _send(self, request: Request, value: int, error: int, flags: int) -> None:
        with contextlib.suppress(FileNotFoundError):  # the process is gone
            fcntl.ioctl(self.fd, _SEND, struct.pack("=QqiI", request.id, value, error, flags))
