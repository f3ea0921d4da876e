"""This keeps a signal from failing a call that only waits for the grader.

A call such as `fork` never waits in a plain run, so programs do not expect it to fail with EINTR.
Here it waits for the grader's answer, and the kernel lets a signal end that wait. So once a job
catches a signal without SA_RESTART, the launcher traces it, and has the kernel make such a call
again after the handler has run. Calls that can wait in a plain run are interrupted as ever.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import resource
import select
import signal
import struct
from collections.abc import Sequence

from .confine import libc

ANY_TASK = 0x4000_0000  # __WALL: wait for threads too
_CONTINUE, _GET_REGISTERS, _SET_REGISTERS, _SEIZE, _LISTEN = 7, 0x4204, 0x4205, 0x4206, 0x4208
_FOLLOW_NEW_TASKS = 0b1110
_EVENT_STOP = 128
_GENERAL_REGISTERS = 1
_ERESTARTSYS, _ERESTARTNOINTR = 512, 513
_X86_RESULT, _X86_CALL = 10, 15
_ARM_CALL, _ARM_PC = 8, 32
_STOPPING = (signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)


def reaped_seconds() -> float:
    """Give the CPU time of all the processes that this one has reaped."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Tracer:
    """This traces the jobs that need it. Under Yama only their ancestor, the launcher, may."""

    def __init__(self) -> None:
        self._calls: Sequence[int] = ()
        self._jobs: dict[int, float] = {}  # with the CPU time of their orphans that have ended
        self._wake: tuple[int, int] | None = None

    def attach(self, task: int, calls: Sequence[int]) -> bool:
        """Trace a task's process and all that it starts. `calls` are the numbers to restart."""
        self._calls = calls
        if self._wake is None:
            self._wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
            signal.signal(signal.SIGCHLD, lambda *_: None)
            signal.set_wakeup_fd(self._wake[1], warn_on_full_buffer=False)
        try:
            self._jobs.setdefault(os.getpgid(task), 0.0)
            threads = [int(name) for name in os.listdir(f"/proc/{task}/task")]
        except OSError:
            return False
        seized = [each for each in threads if _ptrace(_SEIZE, each, 0, _FOLLOW_NEW_TASKS) == 0]
        return task in seized

    def forget(self, job: int) -> float:
        """Stop serving a job, and give the CPU time of its orphans that were reaped here."""
        seconds = self._jobs.pop(job, 0.0)
        if not self._jobs:
            self.leave()
        return seconds

    def leave(self) -> None:
        """Put signals back as they were. A fork of the launcher must do this first."""
        if self._wake is not None:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for fd in self._wake:
                os.close(fd)
            self._wake = None

    def serve_until_readable(self, control: int) -> None:
        """Resume the tasks that stop, until the grader has another order."""
        while self._wake is not None:
            with contextlib.suppress(BlockingIOError):
                os.read(self._wake[0], 4096)
            served = [self._serve_one(job) for job in self._jobs]
            timeout = 0 if any(served) else None
            if control in select.select([control, self._wake[0]], [], [], timeout)[0]:
                return

    def _serve_one(self, job: int) -> bool:
        try:
            news = os.waitid(os.P_PGID, job, os.WEXITED | os.WNOHANG | os.WNOWAIT | ANY_TASK)
        except ChildProcessError:
            return False
        if news is None:
            return False
        if news.si_code == os.CLD_TRAPPED:
            self._resume(news.si_pid, news.si_status)
            return True
        if news.si_pid == job:
            return False  # the job is over, and the grader will ask how it ended
        # Its parent hears of its end only after its tracer has.
        before = reaped_seconds()
        os.waitpid(news.si_pid, ANY_TASK)
        self._jobs[job] += reaped_seconds() - before
        return True

    def _resume(self, task: int, status: int) -> None:
        event, number = divmod(status, 256)
        if event == 0:
            _restart_if_interrupted(task, self._calls)
            _ptrace(_CONTINUE, task, 0, number)
        elif event == _EVENT_STOP and number in _STOPPING:
            _ptrace(_LISTEN, task, 0, 0)  # it stays stopped until SIGCONT
        else:
            _ptrace(_CONTINUE, task, 0, 0)


def _restart_if_interrupted(task: int, calls: Sequence[int]) -> None:
    registers = (ctypes.c_int64 * 34)()
    vector = ctypes.create_string_buffer(
        struct.pack("PN", ctypes.addressof(registers), ctypes.sizeof(registers))
    )
    if _ptrace(_GET_REGISTERS, task, _GENERAL_REGISTERS, ctypes.addressof(vector)):
        return
    if os.uname().machine == "aarch64":
        if registers[_ARM_CALL] not in calls:
            return
        # The kernel has wound the call back, and undoes that only if the tracer leaves the
        # program counter alone. The processor ignores its top byte.
        registers[_ARM_PC] |= 1 << 56
    elif registers[_X86_CALL] in calls and registers[_X86_RESULT] == -_ERESTARTSYS:
        registers[_X86_RESULT] = -_ERESTARTNOINTR
    else:
        return
    _ptrace(_SET_REGISTERS, task, _GENERAL_REGISTERS, ctypes.addressof(vector))


def _ptrace(request: int, task: int, address: int, data: int) -> int:
    return int(libc.ptrace(request, task, ctypes.c_void_p(address), ctypes.c_void_p(data)))
