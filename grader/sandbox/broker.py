"""File access without Landlock: the grader makes each call itself, on the job's behalf.

A path is read from the job's memory once, resolved, judged and then used by the grader, so the
job can't change it in between. Nor can it race the file system: it makes no links, and every
rename passes through here too.
"""

from __future__ import annotations

import contextlib
import errno
import os
import re
import stat
import struct

from grader.sandbox.access import Access
from grader.sandbox.listener import Listener, Request
from grader.sandbox.seccomp import WRITING

_AT_FDCWD, _AT_REMOVEDIR = -100, 0x200
_PATH_MAX = 4096
_STANDARD = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
_OWN_PROC = re.compile(r"/proc/(?:self|thread-self)/(maps|stat|statm|status|cmdline|environ|auxv)")
_SCREEN_COMMAND = re.compile(rb"(?i)\s*(?:\0|(?:cls|clear|pause|color|title|chcp|mode|stty)\b)")
_PASSED_FLAGS = WRITING | os.O_APPEND | os.O_EXCL | os.O_DIRECTORY | os.O_NONBLOCK


def serve(listener: Listener, request: Request, access: Access, scratch: str) -> None:
    call = _Call(request, access, scratch)
    try:
        if request.name in ("open", "openat", "creat"):
            fd, flags = call.open()
            try:
                listener.answer_with_file(request, fd, flags)
            finally:
                os.close(fd)
        else:
            call.change()
            listener.answer(request, 0)
    except OSError as error:
        listener.refuse(request, error.errno or errno.EACCES)
    except (OverflowError, ValueError):
        listener.refuse(request, errno.EFAULT)


def pretend(listener: Listener, request: Request) -> None:
    """Do nothing, but fail if the file is missing. `stat` would tell the job as much."""
    try:
        os.lstat(_Call(request, Access((), ()), "").path())
    except FileNotFoundError:
        listener.refuse(request, errno.ENOENT)
        return
    except (OSError, OverflowError, ValueError):
        pass  # the kernel may not let us read the name
    listener.answer(request, 0)


def path_outside(request: Request, scratch: str) -> str:
    """What a call would write beyond the scratch folder. For a report, never for a decision."""
    with contextlib.suppress(OSError, OverflowError, ValueError):
        path = os.path.normpath(_Call(request, Access((), ()), scratch).path())
        is_usual = path in (os.devnull, "/dev/tty", *_STANDARD) or path.startswith("/proc/")
        is_there = request.name.startswith("mkdir") and os.path.lexists(path)
        # Into a folder that does not exist, it fails without our doing.
        if not (is_usual or is_there or f"{path}/".startswith(f"{scratch}/")):
            return path if os.path.isdir(os.path.dirname(path)) else ""
    return ""


def sets_up_screen(request: Request) -> bool:
    """Whether an `execve` is one like `system("cls")`, which no result depends on."""
    with contextlib.suppress(OSError, OverflowError, ValueError, struct.error):
        for address in struct.unpack("4P", _read(request, request.arguments[1], 32))[2:]:
            if _SCREEN_COMMAND.match(_read(request, address, 40)):  # after `sh -c`, or `sh -c --`
                return True
    return False


def _read(request: Request, address: int, size: int) -> bytes:
    memory = request.open_memory(request.task)
    try:
        return os.pread(memory, size, address)
    finally:
        os.close(memory)


class _Call:
    def __init__(self, request: Request, access: Access, scratch: str) -> None:
        self._request, self._access, self._scratch = request, access, scratch
        self._proc = f"/proc/{request.task}"
        self._has_folders = request.name.endswith(("at", "at2")) and request.name != "creat"
        self._next = 0

    def open(self) -> tuple[int, int]:
        given = self.path()
        creating = self._request.name == "creat"
        flags = os.O_CREAT | os.O_WRONLY | os.O_TRUNC if creating else self._integer()
        if flags & os.O_TMPFILE == os.O_TMPFILE:
            raise OSError(errno.EOPNOTSUPP, "")
        if given in _STANDARD:
            return self._reopen_pipe(_STANDARD[given], flags), flags
        if own := _OWN_PROC.fullmatch(given):
            return os.open(f"{self._proc}/{own[1]}", os.O_RDONLY), flags
        path = os.path.realpath(given)
        if not (self._in_scratch(path) or path == self._scratch or path == os.devnull):
            # A missing file or folder is said to be so.
            os.lstat(os.path.dirname(path) if flags & os.O_CREAT else path)
            if flags & WRITING or not self._access.allows(path):
                raise OSError(errno.EACCES, "")
        return os.open(path, flags & _PASSED_FLAGS | os.O_NOFOLLOW | os.O_NOCTTY, 0o644), flags

    def change(self) -> None:
        name, path = self._request.name, self._writable()
        if name.startswith("mkdir"):
            os.mkdir(path)
        elif name.startswith("rename"):
            target = self._writable()
            if name == "renameat2" and self._integer():
                raise OSError(errno.EINVAL, "")
            os.rename(path, target)
        elif name == "rmdir" or (name == "unlinkat" and self._integer() & _AT_REMOVEDIR):
            os.rmdir(path)
        else:
            os.unlink(path)

    def _reopen_pipe(self, number: int, flags: int) -> int:
        link = f"{self._proc}/fd/{number}"
        held = os.open(link, os.O_PATH)
        try:
            if not stat.S_ISFIFO(os.fstat(held).st_mode):
                raise OSError(errno.EACCES, "")
            mode = os.O_WRONLY if flags & WRITING else os.O_RDONLY
            fd = os.open(f"/proc/self/fd/{held}", mode | os.O_NONBLOCK)
        finally:
            os.close(held)
        os.set_blocking(fd, True)
        return fd

    def _writable(self) -> str:
        given = self.path()
        path = os.path.realpath(given)
        if not self._in_scratch(path):
            exists = self._request.name.startswith("mkdir") and os.path.lexists(path)
            raise OSError(errno.EEXIST if exists else errno.EACCES, "")
        return path

    def _in_scratch(self, path: str) -> bool:
        return path.startswith(self._scratch + "/")

    def _integer(self) -> int:
        self._next += 1
        return self._request.integer(self._next - 1)

    def path(self) -> str:
        folder = self._integer() if self._has_folders else _AT_FDCWD
        address, self._next = self._request.arguments[self._next], self._next + 1
        name, ended, _ = _read(self._request, address, _PATH_MAX).partition(b"\0")
        if not ended or not name:
            raise OSError(errno.ENOENT if ended else errno.ENAMETOOLONG, "")
        if name.startswith(b"/"):
            return os.fsdecode(name)
        base = os.readlink(f"{self._proc}/{'cwd' if folder == _AT_FDCWD else f'fd/{folder}'}")
        if not base.startswith("/"):
            raise OSError(errno.ENOTDIR, "")
        return os.path.join(base, os.fsdecode(name))
