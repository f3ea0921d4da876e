"""This is the Linux runner: jobs forked from a clean launcher, under seccomp and Landlock or the
broker.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import functools
import marshal
import math
import os
import resource
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grader.sandbox import file_access, seccomp
from grader.sandbox.file_access import SYSTEM, Access, FileGuard, always_private
from grader.sandbox.guest import confine
from grader.sandbox.guest.launcher import END, FORK, PRELOAD, READ, TRACE
from grader.sandbox.guest.tidy import remove_tree
from grader.sandbox.job import (
    FILES_RISK,
    NETWORK_RISK,
    PROGRAMS_RISK,
    TEMPORARY,
    Exit,
    Job,
    Meter,
    Runner,
    SandboxError,
    Spec,
    base_environment,
    guest_command,
    lay_out,
)
from grader.sandbox.linux_job import LinuxJob, Process, most_bytes
from grader.sandbox.seccomp import Listener

_ROOT_PREFIX = "labgrader-"
_STALE_SECONDS = 10
_NOBODY = 65534
_ANSWER_SECONDS = 120


@dataclass(frozen=True)
class _Guards:
    landlock: int
    filtered: bool
    listening: bool
    user: int = 0

    @property
    def brokering(self) -> bool:
        return self.listening and not self.landlock


class LinuxRunner(Runner):
    can_fork = True

    def __init__(self, private: Sequence[Path], meanwhile: Callable[[], object]) -> None:
        temporary = Path(tempfile.gettempdir()).resolve()
        _sweep(temporary)
        self.root = temporary / f"{_ROOT_PREFIX}{os.urandom(8).hex()}"
        self._private = [*private, *always_private(), self.root]
        # Emptied scratch folders with their rule sets, which take a millisecond to build.
        self._spare: dict[tuple[str, ...], list[tuple[Path, int]]] = {}
        self._preloaded: dict[tuple[str, ...], socket.socket] = {}
        self._control, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with theirs, confine.launcher_layout():
            self._launcher = subprocess.Popen(
                guest_command("launcher", f"{theirs.fileno()}, {str(self.root)!r}"),
                env=base_environment(),
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C must leave it alive to tidy up
            )
        self._control.settimeout(_ANSWER_SECONDS)
        try:
            meanwhile()
            in_namespaces = _hear(self._control)
            self._guards = self._strongest_guards()
        except BaseException:
            self.close()
            raise
        self._describe(in_namespaces)

    def remove(self, folder: Path) -> None:
        remove_tree(str(folder))

    def before_lending(self) -> None:
        for readable in self.cache.get("wants spare", ()):
            if not self._spare.get(readable):
                self._spare[readable] = [self._new_scratch(readable)]

    @contextlib.contextmanager
    def borrowed(self) -> Iterator[None]:
        confine.die_with_parent()
        lent = [each for spares in self._spare.values() for each in spares]
        try:
            yield
        finally:
            self._drop_spares(kept=lent)

    def _drop_spares(self, kept: Sequence[tuple[Path, int]] = ()) -> None:
        while self._spare:
            for folder, ruleset in set(self._spare.popitem()[1]).difference(kept):
                os.close(ruleset)
                self.remove(folder)

    def close(self) -> None:
        self._drop_spares()
        for control in (*self._preloaded.values(), self._control):
            control.close()
        if self._launcher.wait():
            remove_tree(str(self.root))  # it was killed before it could

    def start(self, spec: Spec) -> Job:
        return self._start(spec, self._guards)

    def _strongest_guards(self) -> _Guards:
        from grader.kit.schema import Limits  # only now, with the launcher under way

        abi, filtered = file_access.landlock_version(), bool(seccomp.numbers())
        choices = [_Guards(abi, True, True), _Guards(0, True, True)] if filtered else []
        choices += [_Guards(abi, True, False)] if filtered and abi else []
        if os.geteuid() == 0 and _anyone_can_reach(Path(os.__file__)):
            choices += [_Guards(0, filtered, False, _NOBODY), _Guards(0, False, False, _NOBODY)]
        choices += [_Guards(0, filtered, False), _Guards(abi, False, False)]
        limits = Limits.model_construct()
        for guards in dict.fromkeys(choices):
            with (
                contextlib.suppress(SandboxError, OSError),
                self._start(Spec(limits, guest=("probe",)), guards) as job,
            ):
                job.wait(Meter.for_check(limits))
                if job.exit == Exit(0):
                    return guards
        raise SandboxError("no job could be started")

    def _describe(self, in_namespaces: bool) -> None:
        guards = self._guards
        in_force = {
            "Landlock": guards.landlock,
            "file broker": guards.brokering,
            "seccomp": guards.filtered,
            "namespaces": in_namespaces,
            "user nobody": guards.user,
            "resource limits": True,
        }
        self.guards = ", ".join(name for name, held in in_force.items() if held)
        files_kept = guards.filtered and (guards.landlock or guards.brokering)
        risks = []
        if not files_kept:
            risks.append(FILES_RISK)
        if not guards.filtered:
            risks.append(NETWORK_RISK)
        elif not guards.listening:
            risks.append(PROGRAMS_RISK)
        self.risks = tuple(risks)

    def _launcher_with(self, preload: tuple[str, ...]) -> socket.socket:
        if preload and preload not in self._preloaded:
            ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            ours.settimeout(_ANSWER_SECONDS)
            with theirs, contextlib.suppress(OSError):
                ours.send(marshal.dumps(preload))
                socket.send_fds(self._control, [PRELOAD], [theirs.fileno()])
            self._preloaded[preload] = ours
            _hear(ours)
        return self._preloaded.get(preload, self._control)

    def _start(self, spec: Spec, guards: _Guards) -> Job:
        launcher = _Launcher(self._launcher_with(spec.preload))
        with contextlib.ExitStack() as on_failure, contextlib.ExitStack() as handed_over:
            folder, ruleset = self._scratch(spec, guards)
            release = functools.partial(self._release, spec, folder, ruleset)
            on_failure.callback(release)
            home = lay_out(folder, spec.files)
            if guards.user:
                self._give_away(folder, guards.user)
            pipes = [os.pipe() for _ in range(3)]
            ours = [pipes[0][1], pipes[1][0], pipes[2][0]]
            theirs = [pipes[0][0], pipes[1][1], pipes[2][1]]
            for own, other in zip(ours, theirs, strict=True):
                on_failure.callback(os.close, own)
                handed_over.callback(os.close, other)
            if spec.merge_stderr:
                theirs[2] = theirs[1]
            orders = _orders(spec, guards, home)
            pid, listener = launcher.fork(orders, [*theirs, ruleset] if ruleset >= 0 else theirs)
            on_failure.pop_all()
        files = FileGuard(self._access_for(spec.readable), str(folder), guards.brokering)
        process = Process(pid, ours[0], ours[1], ours[2], listener, launcher, files, release)
        return LinuxJob(spec, home, process, self.chance)

    def _scratch(self, spec: Spec, guards: _Guards) -> tuple[Path, int]:
        if not guards.landlock:
            return self.new_folder(), -1
        if spec.executes_own:
            folder, paths = self.new_folder(), self._access_for(spec.readable).paths
            return folder, file_access.landlock_ruleset(
                guards.landlock, paths, str(folder), executes=True
            )
        while spec.guest and self._spare.get(spec.readable):
            folder, ruleset = self._spare[spec.readable].pop()
            if folder.exists() and not os.listdir(folder):  # a fork may not have emptied it
                return folder, ruleset
            os.close(ruleset)
        if spec.guest and spec.readable:
            self.cache["wants spare"] = {*self.cache.get("wants spare", ()), spec.readable}
        return self._new_scratch(spec.readable, guards)

    def _new_scratch(
        self, readable: tuple[str, ...], guards: _Guards | None = None
    ) -> tuple[Path, int]:
        folder, abi = self.new_folder(), (guards or self._guards).landlock
        return folder, file_access.landlock_ruleset(
            abi, self._access_for(readable).paths, str(folder)
        )

    def _release(self, spec: Spec, folder: Path, ruleset: int) -> None:
        # A program's rule set has gained its own /proc, so only a guest's can serve again.
        reusable = bool(spec.guest and spec.readable) and ruleset >= 0
        remove_tree(str(folder), keep_top=reusable)
        if reusable and folder.exists() and not os.listdir(folder):
            self._spare.setdefault(spec.readable, []).append((folder, ruleset))
        elif ruleset >= 0:
            os.close(ruleset)

    def _access_for(self, readable: tuple[str, ...]) -> Access:
        own = [path for path in readable if path.startswith(f"{self.root}/")]
        runtime = tuple(path for path in readable if path not in own)
        if ("access", runtime) not in self.cache:
            self.cache["access", runtime] = Access((*SYSTEM, *runtime), self._private)
        access: Access = self.cache["access", runtime]
        return access.including(own) if own else access

    def _give_away(self, folder: Path, user: int) -> None:
        self.root.chmod(0o711)
        for path in (folder, *folder.rglob("*")):
            os.chown(path, user, user)


@dataclass(frozen=True)
class _Launcher:
    """This is the grader's end of guest/launcher.py."""

    control: socket.socket

    def fork(self, orders: dict[str, Any], fds: list[int]) -> tuple[int, Listener | None]:
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        try:
            with ours:
                with theirs:
                    socket.send_fds(ours, [marshal.dumps(orders)], fds)
                    socket.send_fds(self.control, [FORK], [theirs.fileno()])
                answer, listeners, _, _ = socket.recv_fds(ours, 4096, 1, socket.MSG_CMSG_CLOEXEC)
            pid, trouble = marshal.loads(answer)  # sent before any student code has run
        except (OSError, EOFError) as error:
            raise SandboxError(f"The sandbox could not start a process ({error}).") from None
        if trouble:
            self.end(pid)
            raise SandboxError(f"The sandbox could not be set up ({trouble}).")
        return pid, Listener(listeners[0], self.read_proc) if listeners else None

    def end(self, pid: int) -> tuple[int, float]:
        code, seconds = self._ask(END, pid)
        return code, seconds

    def trace(self, task: int) -> bool:
        return bool(self._ask(TRACE, (task, seccomp.instant_calls())))

    def read_proc(self, task: int, name: str, offset: int, size: int) -> bytes:
        """Read a file of a task's /proc folder. Raises OSError."""
        path = f"/proc/{task}/{name}"
        if offset >= 2**63:
            raise OSError(errno.EFAULT, "")
        with contextlib.suppress(PermissionError):
            return _read_and_close(os.open(path, os.O_RDONLY), offset, size)
        # Under Yama only an ancestor may, which the launcher is and a fork of the grader is not.
        self.control.send(READ + marshal.dumps(path))
        said, fds, _, _ = socket.recv_fds(self.control, 1024, 1, socket.MSG_CMSG_CLOEXEC)
        if fds:
            return _read_and_close(fds[0], offset, size)
        if said == READ:
            raise OSError(errno.EACCES, "")
        return said.removeprefix(READ)

    def _ask(self, order: bytes, subject: Any) -> Any:
        with contextlib.suppress(OSError):
            self.control.send(order + marshal.dumps(subject))
        return _hear(self.control)


def _read_and_close(fd: int, offset: int, size: int) -> bytes:
    try:
        return os.pread(fd, size, offset)
    finally:
        os.close(fd)


def _hear(control: socket.socket) -> Any:
    try:
        return marshal.loads(control.recv(256))
    except (OSError, EOFError):
        raise SandboxError("The process that starts student code has ended.") from None


def _orders(spec: Spec, guards: _Guards, folder: Path) -> dict[str, Any]:
    limits = spec.limits
    seconds = limits.build_seconds if spec.tools else max(limits.check_seconds, limits.cpu_seconds)
    caps = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_CPU: math.ceil(2 * seconds) + 5,  # for when nobody is left to watch
        resource.RLIMIT_FSIZE: limits.disk_mb * 2**20 + 1,  # one over, so that it shows
        resource.RLIMIT_NOFILE: confine.OPEN_FILES,
        resource.RLIMIT_STACK: limits.stack_mb * 2**20,
    }
    if spec.cap_address_space:
        caps[resource.RLIMIT_AS] = most_bytes(spec)
    program = b""
    if guards.filtered:
        program = seccomp.program(
            listening=guards.listening,
            watch_opens=guards.brokering or not spec.tools,
            watch_input=spec.watch_input,
        )
    inherited = base_environment() if spec.argv else {}
    temporary = os.path.normpath(folder / TEMPORARY)
    places = {"HOME": str(folder), "TMPDIR": temporary, "TEMP": temporary, "TMP": temporary}
    return {
        "argv": spec.argv,
        "called": spec.called,
        "guest": spec.guest,
        "stack_mb": limits.stack_mb,
        "env": {**inherited, **places, **spec.env},
        "folder": str(folder),
        "user": guards.user,
        "limits": list(caps.items()),
        "seccomp": seccomp.numbers().get("seccomp", 0),
        "filter": program,
        "listen": guards.listening,
    }


def _anyone_can_reach(path: Path) -> bool:
    return all(parent.stat().st_mode & 0o001 for parent in path.resolve().parents)


def _sweep(temporary: Path) -> None:
    """Remove what a launcher left that was killed along with its grader."""
    for folder in temporary.glob(f"{_ROOT_PREFIX}{'[0-9a-f]' * 16}"):
        with contextlib.suppress(OSError):
            fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                status = os.fstat(fd)
                if status.st_uid == os.geteuid() and time.time() - status.st_mtime > _STALE_SECONDS:
                    fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    remove_tree(str(folder))
            finally:
                os.close(fd)
