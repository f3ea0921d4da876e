"""Watching one confined job: its pipes, its use of the machine, and the calls it must ask for."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import select
import signal
import termios
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from grader.sandbox import broker, seccomp, usage
from grader.sandbox.access import Access
from grader.sandbox.job import (
    MAKE_LINK,
    REACH_OUTSIDE,
    SHARE_MEMORY,
    START_PROGRAM,
    USE_NETWORK,
    Job,
    Spec,
)
from grader.sandbox.listener import Listener, Request

_CHUNK = 2**16
_CLONE_THREAD = 0x1_0000
_QUIET_TICKS = 4


@dataclass(frozen=True)
class Process:
    """A job's first process, as the runner hands it over."""

    pid: int
    stdin: int
    stdout: int
    stderr: int
    listener: Listener | None
    brokered: Access | None
    end: Callable[[], tuple[int, float]]
    release: Callable[[], None]
    scratch: Path


def most_bytes(spec: Spec) -> int:
    """A stack beyond the usual one comes on top of `memory_mb`."""
    return (spec.limits.memory_mb + spec.spare_memory_mb + spec.limits.stack_mb - 8) * 2**20


class LinuxJob(Job):
    def __init__(self, spec: Spec, folder: Path, process: Process) -> None:
        super().__init__(spec, folder)
        self._process, self._listener = process, process.listener
        self._stdin: int | None = process.stdin
        self._unsent = bytearray()
        self._input_ends = self._input_is_full = self._closed = False
        # With nobody to ask, a job may have done these at any time.
        self._forked = self.touched = self._listener is None
        self._tasks = 1  # at least as many as there are; counted afresh only near the limit
        self._may_execute = bool(spec.argv) or spec.executes
        self._descendants_cpu = self._served_cpu = 0.0
        self._followed, self._followed_cpu, self._earlier_cpu = 0, 0.0, 0.0
        self._final_cpu: float | None = None
        self._quiet_ticks = 0
        self._own_size = sum(map(len, spec.files.values()))
        self._own_entries = len(spec.files) + len(
            {folder for name in spec.files if "/" in name for folder in Path(name).parents[:-1]}
        )  # each `..` stands for one folder that leads down to the job's own
        self._outputs = {process.stdout: True, process.stderr: False}
        self._owned = list(self._outputs)
        self._exited = -1
        with contextlib.suppress(OSError, AttributeError):
            self._exited = os.pidfd_open(process.pid)
            self._owned.append(self._exited)
        if self._listener:
            self._owned.append(self._listener.fd)
        self._poll = select.poll()
        for fd in self._owned:
            self._poll.register(fd, select.POLLIN)
        for fd in (process.stdin, *self._outputs):
            os.set_blocking(fd, False)

    def send(self, data: bytes) -> None:
        self._unsent += data
        self.wants_input, self._quiet_ticks = False, 0
        self._write()

    def follow(self, pid: int) -> None:
        if pid > 0 and usage.group_of(pid) == self._process.pid != pid:
            self._earlier_cpu = max(self._earlier_cpu + self._followed_cpu, self._descendants_cpu)
            self._followed, self._followed_cpu = pid, 0.0

    def end_input(self) -> None:
        self._input_ends = True
        self.send(b"")

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        self._outputs.clear()
        try:
            self.stop()
        finally:
            for fd in self._owned + ([] if self._stdin is None else [self._stdin]):
                os.close(fd)
            self._stdin = None
            self._process.release()

    def _pump(self, timeout: float) -> None:
        if self._exited < 0 and not self._outputs:
            timeout = min(timeout, 0.001)
        ended = False
        for fd, events in self._poll.poll(timeout * 1000):
            if self.exit is not None:
                return
            if fd in self._outputs:
                self._read(fd)
            elif fd == self._stdin:
                self._write()
            elif fd == self._exited:
                ended = True
            elif self._listener and fd == self._listener.fd:
                if not events & select.POLLIN:
                    self._poll.unregister(fd)
                elif request := self._listener.receive():
                    # The job pays for what it has the grader do, or such a loop would run long.
                    began = time.thread_time()
                    self._decide(self._listener, request)
                    self._served_cpu += time.thread_time() - began
        if ended or (self._exited < 0 and usage.has_ended(self._process.pid)):
            self.stop()
            self._drain()

    def _read(self, fd: int) -> bool:
        try:
            data = os.read(fd, _CHUNK)
        except BlockingIOError:
            return False
        if data:
            self._took(data, self._outputs[fd])
        else:
            del self._outputs[fd]
            self._poll.unregister(fd)
        return len(data) == _CHUNK

    def _drain(self) -> None:
        for fd in list(self._outputs):
            while self._read(fd) and not (self.exit and self.exit.breach):
                pass

    def _write(self) -> None:
        if self._stdin is None:
            self._unsent.clear()
            return
        try:
            if self._unsent:
                del self._unsent[: os.write(self._stdin, self._unsent)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._unsent.clear()
        if self._unsent:
            self._poll.register(self._stdin, select.POLLOUT)
        elif self._input_is_full:
            self._poll.unregister(self._stdin)
        self._input_is_full = bool(self._unsent)
        if self._input_ends and not self._unsent:
            os.close(self._stdin)
            self._stdin = None

    def _input_is_used_up(self) -> bool:
        if self._stdin is None or self._unsent:
            return False
        return not any(fcntl.ioctl(self._stdin, termios.FIONREAD, bytes(4)))

    def _decide(self, listener: Listener, request: Request) -> None:
        name = request.name
        allowed = True
        if name in seccomp.READS:
            self.wants_input = self._input_is_used_up()
        elif name in seccomp.STARTS:
            self._count_new_task(request)
        elif name in seccomp.EXECUTES:
            allowed, self._may_execute = self._may_execute, self.spec.tools or self.spec.executes
            if not allowed and not broker.sets_up_screen(request):
                self.spec.refusals.add(START_PROGRAM)
        elif name == "socket" or name in seccomp.LINKS:
            allowed = False
            self.spec.refusals.add(USE_NETWORK if name == "socket" else MAKE_LINK)
        elif name in seccomp.SIGNALS:
            target, group = request.integer(0), self._process.pid
            allowed = target in (0, -group) or (target > 0 and usage.group_of(target) == group)
        elif name == "rt_sigaction":
            listener.restart_after_signal(request)
        elif name == "utimensat":
            broker.pretend(listener, request)
            return
        else:
            self._decide_on_file(listener, request)
            return
        if allowed:
            listener.allow(request)
        else:
            listener.refuse(request)

    def _decide_on_file(self, listener: Listener, request: Request) -> None:
        position = seccomp.OPENS.get(request.name)
        flags = os.O_WRONLY if position is None else request.integer(position)
        if flags & seccomp.WRITING:
            self.touched = True
            if not self.spec.tools:
                if path := broker.path_outside(request, str(self._process.scratch)):
                    self.spec.refusals.add(SHARE_MEMORY if "/dev/shm/" in path else REACH_OUTSIDE)
                self._check_storage()
        if self.exit is not None:
            return
        if flags & os.O_TRUNC and not flags & (os.O_WRONLY | os.O_RDWR):
            listener.refuse(request, errno.EACCES)  # early Landlock would let it empty the file
        elif self._process.brokered is None:
            listener.allow(request)
        else:
            broker.serve(listener, request, self._process.brokered, str(self._process.scratch))

    def _count_new_task(self, request: Request) -> None:
        """The kernel's own limit counts all of a user's processes, and does not bind root."""
        self.tasks_started += 1
        most = self.spec.limits.processes + self.spec.spare_processes
        if self._tasks >= most:
            self._tasks = usage.measure(self._process.pid, self._members()).tasks
        self._forked |= not (request.name == "clone" and request.arguments[0] & _CLONE_THREAD)
        self._tasks += 1
        if self._tasks > most:
            self.stop("processes")

    def _members(self) -> list[int]:
        if self.exit is not None:
            return []
        return usage.members(self._process.pid) if self._forked else [self._process.pid]

    def _check_storage(self) -> None:
        entries, size = usage.stored(str(self._process.scratch), self._members())
        limits = self.spec.limits
        if size - self._own_size > limits.disk_mb * 2**20:
            self.stop("disk")
        elif entries - self._own_entries > limits.files:
            self.stop("files")

    def _inspect(self) -> bool:
        limits = self.spec.limits
        members = self._members()
        now = usage.measure(self._process.pid, members)
        most = most_bytes(self.spec)
        self._descendants_cpu = max(self._descendants_cpu, now.descendants_cpu)
        if now.resident_bytes > most and usage.unshared_bytes(members) > most:
            self.stop("memory")
        elif now.tasks > limits.processes + self.spec.spare_processes:
            self.stop("processes")
        elif self.touched:
            self._check_storage()
        # A job that waits for the grader, which may be short of CPU, is not asleep.
        asleep = not now.awake and not self._poll.poll(0)
        self._quiet_ticks = self._quiet_ticks + 1 if asleep else 0
        if self.spec.watch_input and not self._listener and self._quiet_ticks >= _QUIET_TICKS:
            self.wants_input = self._input_is_used_up()
        return asleep

    def _settle(self) -> None:
        if self._closed:
            return
        if self._poll.poll(0):
            self._drain()
        if self.touched:
            self._check_storage()

    def _cpu_seconds(self) -> float:
        if self._final_cpu is not None:
            return self._final_cpu + self._served_cpu
        if self._followed:
            self._followed_cpu = max(self._followed_cpu, usage.process_cpu(self._followed))
        descendants = max(self._descendants_cpu, self._earlier_cpu + self._followed_cpu)
        return usage.process_cpu(self._process.pid) + descendants + self._served_cpu

    def _prompt(self) -> None:
        if self.exit is None:
            os.kill(self._process.pid, signal.SIGPROF)

    def _kill(self) -> int:
        code, self._final_cpu = self._process.end()
        return code
