"""This watches one confined job: its pipes, its use of the machine, and the calls that it asks for.

The kernel's group is what holds a job together, so nothing ever leaves it. A group of the tests'
is a process that asked for one, with its descendants.

A read of descriptor 0 is put to the grader, which so hears of it at once. This finds the other
ways: /dev/stdin, a copy of the descriptor, `select`, `poll` and `epoll`.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import re
import select
import signal
import socket
import struct
import termios
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from grader.sandbox import file_access, seccomp, usage
from grader.sandbox.file_access import FileCalls, FileGuard, first_path, may_write
from grader.sandbox.guest import confine
from grader.sandbox.job import (
    ANY_FILE,
    CALL_SYSTEM,
    SHARE_MEMORY,
    START_PROGRAM,
    TEMPORARY,
    USE_NETWORK,
    Job,
    Spec,
)
from grader.sandbox.seccomp import Listener, ReadProc, Request, call_names

_CHUNK = 2**16
_CLONE_VFORK, _CLONE_THREAD = 0x4000, 0x1_0000
_SA_RESTART = 0x1000_0000
_PIDFD_OPEN = 434  # on every architecture; not every build of Python has `os.pidfd_open`
_QUIET_TICKS = 4
# A job pays this much of what it has the grader do: enough to end a loop of such calls soon, and
# little enough that they cost about what they do in a plain run.
_SHARE_OF_SERVICE = 0.2
# Writing to these leaves nothing behind. A JVM tries the last as it starts.
_NO_FILES = ("/dev/null", "/dev/stdout", "/dev/stderr", "/proc/self/coredump_filter")


class Launcher(Protocol):
    """This does for a job what only its parent can."""

    def end(self, pid: int) -> tuple[int, float]: ...

    def read_proc(self, task: int, name: str, offset: int, size: int) -> bytes: ...

    def trace(self, task: int) -> bool: ...


@dataclass(frozen=True)
class Process:
    """This is a job's first process, as the runner hands it over."""

    pid: int
    stdin: int
    stdout: int
    stderr: int
    listener: Listener | None
    launcher: Launcher
    files: FileGuard
    release: Callable[[], None]


def most_bytes(spec: Spec) -> int:
    """Give the memory that a job may use.

    A stack beyond the usual one comes on top of `memory_mb`.
    """
    return (spec.limits.memory_mb + spec.spare_memory_mb + spec.limits.stack_mb - 8) * 2**20


class LinuxJob(Job):
    def __init__(self, spec: Spec, folder: Path, process: Process, chance: set[str]) -> None:
        super().__init__(spec, folder)
        self._process, self._listener, self._chance = process, process.listener, chance
        self._files: FileCalls | None = None
        if process.listener:
            self._files = FileCalls(process.listener, process.files, spec, chance)
        self._groups = InnerGroups(process.pid)
        self._tracer = 0  # its process id, once the job is traced
        self._stdin: int | None = process.stdin
        self._unsent = bytearray()
        self._input_ends = self._input_is_full = self._closed = False
        # With nobody to ask, a job may have done these at any time.
        self._forked = self._has_written = self.touched = self._listener is None
        self._tasks = 1  # at least as many as there are; counted afresh only near the limit
        self._may_execute = bool(spec.argv) or spec.executes
        self._descendants_cpu = self._served_cpu = 0.0
        self._followed, self._followed_cpu, self._earlier_cpu = 0, 0.0, 0.0
        self._final_cpu: float | None = None
        self._quiet_ticks = 0
        self._own_size = sum(map(len, spec.files.values()))
        # Each `..` stands for one folder that leads down to the job's own, which is always there.
        folders = {each for name in spec.files if "/" in name for each in Path(name).parents[:-1]}
        self._own_entries = len(spec.files) + len(folders | {Path(".."), Path(TEMPORARY)})
        self._outputs = {process.stdout: True, process.stderr: False}
        self._owned = list(self._outputs)
        self._exited = int(confine.libc.syscall(_PIDFD_OPEN, process.pid, 0))
        if self._exited >= 0:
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
            if self._files:
                self._files.shared_memory.close()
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
                    began = time.thread_time()
                    self._decide(self._listener, request)
                    self._served_cpu += _SHARE_OF_SERVICE * (time.thread_time() - began)
        if self.exit is not None:
            return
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
        if self.spec.executes and self._groups.decide(listener, request):
            return
        if name in seccomp.FILE_CALLS:
            self._decide_on_file(request)
        elif name in seccomp.READS:
            self.wants_input = self._input_is_used_up()
            listener.allow(request)
        elif name in seccomp.STARTS:
            self._count_new_task(request)
            listener.allow(request)
        elif name == "rt_sigaction":
            self._prepare_for_signal(request)
            listener.allow(request)
        elif name == "execve":
            self._decide_on_program(listener, request)
        elif name in seccomp.SIGNALS:
            self._decide_on_signal(listener, request)
        elif name in seccomp.GROUP_QUESTIONS:
            listener.allow(request)
        elif name == "socket":
            self._give_dead_socket(listener, request)
        else:
            self.spec.refusals.add(_refusal_of(name))
            listener.refuse(request)

    def _decide_on_file(self, request: Request) -> None:
        assert self._files is not None
        if may_write(request):
            path = first_path(request)
            self._has_written = True
            self.touched = self.touched or path not in _NO_FILES
            if path.startswith(file_access.SHARED_MEMORY_FOLDER):
                self._files.shared_memory.make_room(self._members)
            elif not self.spec.tools and not _reopens(request, path):
                self._check_storage(self._members())
        if self.exit is None:
            self._files.decide(request)

    def _decide_on_program(self, listener: Listener, request: Request) -> None:
        if self._may_execute:
            self._may_execute = self.spec.tools or self.spec.executes
            listener.allow(request)
            return
        if not file_access.sets_up_screen(request):
            self.spec.refusals.add(START_PROGRAM)
        listener.refuse(request)

    def _decide_on_signal(self, listener: Listener, request: Request) -> None:
        target, group = request.integer(0), self._process.pid
        if target in (0, -group) or (target > 0 and usage.group_of(target) == group):
            listener.allow(request)
        elif target > 0 and not usage.group_of(target):
            listener.refuse(request, errno.ESRCH)
        else:
            self.spec.refusals.add(CALL_SYSTEM)
            listener.refuse(request)

    def _give_dead_socket(self, listener: Listener, request: Request) -> None:
        """Give a socket that leads nowhere.

        Runtimes make sockets just to see if they can, so it is their use that is refused.
        """
        family, flags = request.integer(0), request.integer(1)
        is_name_service = family == socket.AF_UNIX and flags & socket.SOCK_NONBLOCK
        if is_name_service or family not in (socket.AF_INET, socket.AF_INET6, socket.AF_UNIX):
            listener.refuse(request)  # the C library tries these, and does without
            return
        try:
            dead, other = socket.socketpair()
            other.close()
            listener.answer_with_file(request, dead.detach(), flags)
        except OSError:
            self.spec.refusals.add(USE_NETWORK)
            listener.refuse(request)

    def _prepare_for_signal(self, request: Request) -> None:
        """Have the job traced if this handler would fail a call that waits for the grader."""
        with contextlib.suppress(OSError, struct.error):
            handler, flags = struct.unpack("2Q", request.read(request.arguments[1], 16))
            if handler in (signal.SIG_DFL, signal.SIG_IGN) or flags & _SA_RESTART:
                return
            if usage.status_of(request.task, "TracerPid") == self._tracer != 0:
                return
            if self._process.launcher.trace(request.task):
                self._tracer = usage.status_of(request.task, "TracerPid")
            else:
                self.spec.refusals.add(CALL_SYSTEM)

    def _count_new_task(self, request: Request) -> None:
        """Count a new process or thread.

        The kernel's own limit counts all of a user's processes, and does not bind root.
        """
        self.tasks_started += 1
        most = self.spec.limits.processes + self.spec.spare_processes
        if self._tasks >= most:
            self._tasks = usage.measure(self._process.pid, self._members()).tasks
        flags = request.arguments[0] if request.name == "clone" else 0
        self._forked |= not flags & _CLONE_THREAD
        is_waited_for = request.name == "vfork" or flags & _CLONE_VFORK
        if not is_waited_for and not self._is_the_runtimes(request.task):
            self._chance.add(ANY_FILE)
        self._tasks += 1
        if self._tasks > most:
            self.stop("processes")

    def _is_the_runtimes(self, task: int) -> bool:
        """Say whether what this task starts is the doing of a compiler, a JVM or a fork server."""
        spec, first = self.spec, self._process.pid
        if spec.tools or not spec.spare_processes:
            return spec.tools
        return spec.executes or task == first or os.path.exists(f"/proc/{first}/task/{task}")

    def _members(self) -> list[int]:
        if self.exit is not None:
            return []
        return usage.members(self._process.pid) if self._forked else [self._process.pid]

    def _check_storage(self, members: list[int]) -> None:
        entries, size = usage.stored(self._process.files.scratch, members)
        if self._files:
            size += self._files.shared_memory.size(members)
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
        elif self._has_written:
            self._check_storage(members)
        # A job that waits for the grader or its tracer, which may be short of CPU, is not asleep.
        is_held = bool(self._tracer) and usage.is_running(self._tracer)
        asleep = not now.awake and not is_held and not self._poll.poll(0)
        self._quiet_ticks = self._quiet_ticks + 1 if asleep else 0
        if asleep and self.spec.watch_input and self._input_is_used_up():
            self.wants_input = self.wants_input or self._waits_for_input(members)
        return asleep

    def _waits_for_input(self, members: list[int]) -> bool:
        assert self._stdin is not None
        if self._listener is None:
            return self._quiet_ticks >= _QUIET_TICKS
        return waits_for(self._stdin, members, self._process.launcher.read_proc)

    def _settle(self) -> None:
        if self._closed:
            return
        if self._poll.poll(0):
            self._drain()
        if self.touched and not self.is_between_calls:
            self._check_storage(self._members())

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
        code, self._final_cpu = self._process.launcher.end(self._process.pid)
        return code


def _reopens(request: Request, path: str) -> bool:
    """Say whether a call only opens a file that is there, which adds nothing to the folder."""
    return request.name in seccomp.OPENS and os.path.isfile(path)


def _refusal_of(call: str) -> str:
    if call in seccomp.NETWORK or call == "sendto":
        return USE_NETWORK
    return SHARE_MEMORY if call in seccomp.SHARING else CALL_SYSTEM


_MOST_DEPTH = 1024


class InnerGroups:
    def __init__(self, job_group: int) -> None:
        self._job_group = job_group
        self._leaders: set[int] = set()

    def decide(self, listener: Listener, request: Request) -> bool:
        """Answer a call that concerns such a group, and say whether this was one."""
        if request.name in ("setsid", "setpgid"):
            self._make(listener, request)
            return True
        if not self._leaders or request.name not in (*seccomp.GROUP_QUESTIONS, "kill"):
            return False
        caller = usage.status_of(request.task, "Tgid")
        target = 0 if request.name == "getpgrp" else request.integer(0)
        if request.name != "kill":
            if leader := self._leader_of(target or caller):
                listener.answer(request, leader)
            return bool(leader)
        leader = self._leader_of(caller) if target == 0 else -target
        if leader in self._leaders:
            self._signal(listener, request, leader, caller)
        return leader in self._leaders

    def _make(self, listener: Listener, request: Request) -> None:
        caller = usage.status_of(request.task, "Tgid")
        if request.name == "setsid":
            self._leaders.add(caller)
            listener.answer(request, caller)
            return
        process = request.integer(0) or caller
        if usage.group_of(process) != self._job_group:
            listener.refuse(request, errno.ESRCH)
            return
        if request.integer(1) in (0, process):
            self._leaders.add(process)
        listener.answer(request, 0)

    def _leader_of(self, process: int) -> int:
        for _ in range(_MOST_DEPTH):
            if process <= 0 or usage.group_of(process) != self._job_group:
                break
            if process in self._leaders:
                return process
            process = usage.status_of(process, "PPid")
        return 0

    def _signal(self, listener: Listener, request: Request, leader: int, caller: int) -> None:
        members = [e for e in usage.members(self._job_group) if self._leader_of(e) == leader]
        if not members:
            listener.refuse(request, errno.ESRCH)
            return
        for each in members:
            if each != caller:
                _send(each, request.integer(1))
        listener.answer(request, 0)
        if caller in members:  # any sooner, the signal would have it make the call again
            _send(caller, request.integer(1))


def _send(process: int, number: int) -> None:
    with contextlib.suppress(OSError):
        os.kill(process, number)


_MOST_DESCRIPTORS = 128


def waits_for(pipe: int, pids: list[int], read_proc: ReadProc) -> bool:
    """Say whether a thread of these processes is blocked until `pipe` has something in it."""
    wanted = os.fstat(pipe)
    for pid in pids:
        with contextlib.suppress(OSError, ValueError, struct.error):
            for task in os.listdir(f"/proc/{pid}/task"):
                awaited = _awaited(int(task), read_proc)
                if any(os.path.samestat(os.stat(f"/proc/{pid}/fd/{n}"), wanted) for n in awaited):
                    return True
    return False


def _awaited(task: int, read_proc: ReadProc) -> list[int]:
    """List the descriptors that a thread's current call waits to read."""
    words = read_proc(task, "syscall", 0, 256).split()
    if len(words) < 4:
        return []
    name = call_names().get(int(words[0]), "")
    first, second = int(words[1], 16), int(words[2], 16)
    if name in ("read", "readv", "splice"):
        return [first]
    if name in ("poll", "ppoll") and second:
        entries = read_proc(task, "mem", first, 8 * min(second, _MOST_DESCRIPTORS))
        asked = struct.iter_unpack("ihh", entries)
        return [fd for fd, events, _ in asked if fd >= 0 and events & select.POLLIN]
    if name in ("select", "pselect6") and second:
        bits = int.from_bytes(read_proc(task, "mem", second, _MOST_DESCRIPTORS // 8), "little")
        return [fd for fd in range(min(first, _MOST_DESCRIPTORS)) if bits >> fd & 1]
    if name.startswith("epoll_"):
        facts = read_proc(task, f"fdinfo/{first}", 0, 4096)
        asked_for = re.findall(rb"tfd:\s*(\d+) events:\s*(\w+)", facts)
        return [int(fd) for fd, events in asked_for if int(events, 16) & select.EPOLLIN]
    return []
