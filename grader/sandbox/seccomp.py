"""This says which system calls a job may make, and hears those that wait for the grader.

It is an allow-list: a call that is not named here fails. Calls that can't be judged from their
numbers alone are put to the grader, which listens while it waits for the job.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import functools
import importlib
import os
import platform
import signal
import socket
import struct
import termios
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from grader.sandbox.guest.confine import OWN_PID, SETUP_FD

_ARCHITECTURES = {"x86_64": ("x86_64", 0xC000_003E), "aarch64": ("arm64", 0xC000_00B7)}
_ALLOW, _ASK, _ERRNO, _KILL = 0x7FFF_0000, 0x7FC0_0000, 0x0005_0000, 0x8000_0000
_REFUSE, _UNKNOWN, _PRETEND = _ERRNO | errno.EPERM, _ERRNO | errno.ENOSYS, _ERRNO
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_JUMP = 0x05
_NEW_NAMESPACES, _CLONE_PARENT = 0x7E02_0080, 0x8000
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

_HARMLESS = """
    access alarm arch_prctl brk chdir clock_getres clock_gettime clock_nanosleep close close_range
    dup dup2 dup3 epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_wait eventfd2 exit
    exit_group faccessat faccessat2 fadvise64 fchdir fstat fstatfs ftruncate futex
    getcpu getcwd getdents getdents64 getegid geteuid getgid getgroups getitimer
    getpid getppid getpriority getrandom getresgid getresuid getrlimit getrusage getsid
    getsockname gettid gettimeofday getuid lseek lstat madvise membarrier mincore mmap mprotect
    mremap msync munmap nanosleep newfstatat pause pipe pipe2 poll ppoll pread64 preadv pselect6
    pwrite64 pwritev read readlink readlinkat readv recvfrom restart_syscall rseq
    rt_sigpending rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait sched_getaffinity
    sched_getparam sched_getscheduler sched_yield select sendfile set_robust_list
    set_tid_address setitimer setrlimit shutdown sigaltstack stat statfs statx sysinfo time
    timer_create timer_delete timer_gettime timer_settime times umask uname wait4 waitid write
    writev getsockopt sched_get_priority_max sched_get_priority_min flock signalfd signalfd4
    timerfd_create timerfd_settime timerfd_gettime timer_getoverrun eventfd epoll_pwait2 splice tee
    copy_file_range preadv2 pwritev2 recvmsg getpeername sched_rr_get_interval
""".split()
# These succeed and do nothing. A job has one owner for its files and one user, which `make` sets
# anew before each command. A wait for the disk would use time but no CPU.
_PRETENDED = """
    chown fchown fchownat lchown setresuid setresgid fsync fdatasync sync syncfs setsockopt
""".split()
# Refused by the grader, which takes note. Any call that is named nowhere fails as on an older
# kernel, which libraries are ready for.
NETWORK = ("connect", "bind", "listen", "accept", "accept4", "sendmmsg")
SHARING = ("shmget", "semget", "msgget", "mq_open", "memfd_create")
REFUSED = """
    ptrace process_vm_readv process_vm_writev setsid setpgid unshare setns mount chroot setuid
    setgid setreuid setregid sched_setaffinity sched_setscheduler setpriority mlock mlockall
    inotify_init inotify_init1 execveat
""".split()
_ATTRIBUTES = [f"{kind}{verb}xattr" for kind in ("", "l", "f") for verb in ("get", "set", "list")]
STARTS = ("clone", "fork", "vfork")
SIGNALS = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo")
GROUP_QUESTIONS = ("getpgid", "getpgrp")
GROUPS = ("setsid", "setpgid", *GROUP_QUESTIONS)
READS = ("read", "readv")
OPENS = {"open": 1, "openat": 2}  # which argument holds the flags
LINKS = ("link", "linkat", "symlink", "symlinkat", "mknod", "mknodat")
CHANGES = "creat mkdir mkdirat unlink unlinkat rmdir rename renameat renameat2".split()
ALTERS = "chmod fchmod fchmodat utime utimes utimensat futimesat truncate".split()
FILE_CALLS = frozenset([*OPENS, *LINKS, *CHANGES, *ALTERS])
# What the grader is asked about, and a plain run never waits in.
_INSTANT = (*STARTS, *SIGNALS, *FILE_CALLS, *GROUPS, "execve", "rt_sigaction", "socket")
# A handler of these interrupts no call: a fault raises them, or the grader, or the C library.
_UNWATCHED_SIGNALS = (
    signal.SIGILL, signal.SIGTRAP, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGSEGV,
    signal.SIGPIPE, signal.SIGXFSZ, signal.SIGPROF, 32, 33,
)  # fmt: skip
# F_DUPFD to F_SETLKW, the F_OFD locks, F_DUPFD_CLOEXEC and F_GETPIPE_SZ. Leases and owners could
# reach others.
_FCNTLS = (0, 1, 2, 3, 4, 5, 6, 7, 36, 37, 38, 1030, 1032)
_IOCTLS = (termios.FIONREAD, termios.FIONBIO, termios.FIOCLEX, termios.FIONCLEX)
_PRCTLS = (3, 15, 16)  # PR_GET_DUMPABLE, PR_SET_NAME, PR_GET_NAME

Step = tuple[int, int, int, int]


@functools.cache
def numbers() -> dict[str, int]:
    """This machine's system calls by name; empty on an architecture that has no filter."""
    if platform.machine() not in _ARCHITECTURES or struct.calcsize("P") != 8:
        return {}
    name = _ARCHITECTURES[platform.machine()][0]
    module = importlib.import_module(f"system_calls.tables.{name}")
    table: dict[str, int] = getattr(module, f"syscalls_{name}")
    return table


def instant_calls() -> list[int]:
    """List the calls that are to be made again if a signal interrupts their wait for the grader."""
    return [numbers()[name] for name in _INSTANT if name in numbers()]


def _always(action: int) -> list[Step]:
    return [(_RETURN, 0, 0, action)]


def _when(
    argument: int, values: Sequence[int], then: int, otherwise: list[Step], test: int = _IF_EQUAL
) -> list[Step]:
    """Judge by the low half of an argument, which is all that the kernel reads of these."""
    steps = [(_LOAD, 0, 0, 16 + 8 * argument)]
    for value in values:
        steps += [(test, 0, 1, value), (_RETURN, 0, 0, then)]
    return steps + otherwise


@functools.cache
def program(*, listening: bool, watch_opens: bool, watch_input: bool) -> bytes:
    """Build the filter. Without `watch_opens`, only an `open` that may write is asked about."""
    ask = _ASK if listening else _ALLOW
    refuse, allow, asked = _always(_REFUSE), _always(_ALLOW), _always(ask)
    noted = _always(_ASK) if listening else refuse
    rules = dict.fromkeys(_HARMLESS, allow)
    rules |= dict.fromkeys(_PRETENDED, _always(_PRETEND))
    rules |= dict.fromkeys((*NETWORK, *SHARING, *REFUSED, *LINKS), noted)
    rules |= dict.fromkeys(_ATTRIBUTES, _always(_ERRNO | errno.ENOTSUP))  # `shutil.copy2` asks
    # Landlock does not cover these, and linkers and `shutil.copy` expect them to succeed.
    rules |= dict.fromkeys(ALTERS, _always(_ASK if listening else _PRETEND))
    rules |= dict.fromkeys((*STARTS, *CHANGES, *GROUP_QUESTIONS, "execve"), asked)
    rules |= dict.fromkeys(SIGNALS, _when(0, [OWN_PID], _ALLOW, noted))
    for name, flags in OPENS.items():
        rules[name] = asked if watch_opens else _when(flags, [WRITING], ask, allow, _IF_ANY_BIT)
    if watch_input:
        rules |= dict.fromkeys(READS, _when(0, [0], ask, allow))
    rules["rt_sigaction"] = _when(1, [0], _ALLOW, _when(0, _UNWATCHED_SIGNALS, _ALLOW, asked))
    rules["clone"] = _when(0, [_NEW_NAMESPACES | _CLONE_PARENT], _REFUSE, asked, _IF_ANY_BIT)
    rules["fcntl"] = _when(1, _FCNTLS, _ALLOW, refuse)
    rules["fallocate"] = _when(1, [0], _ALLOW, _always(_ERRNO | errno.EOPNOTSUPP))
    rules["ioctl"] = _when(1, _IOCTLS, _ALLOW, _always(_ERRNO | errno.ENOTTY))
    rules["prctl"] = _when(0, _PRCTLS, _ALLOW, _always(_ERRNO | errno.EINVAL))
    rules["prlimit64"] = _when(0, [0], _ALLOW, refuse)
    # A connected stream pair, which asyncio needs, can reach nothing but itself.
    flag_sets = (0, socket.SOCK_CLOEXEC, socket.SOCK_CLOEXEC | socket.SOCK_NONBLOCK)
    streams = [socket.SOCK_STREAM | flags for flags in flag_sets]
    rules["socketpair"] = _when(1, streams, _ALLOW, noted)
    rules["socket"] = noted
    rules["sendto"] = _when(4, [0], _ALLOW, noted)  # with an address, it is for the network
    rules["sendmsg"] = _when(0, [SETUP_FD], _ALLOW, noted)
    return _assemble({numbers()[name]: rule for name, rule in rules.items() if name in numbers()})


def _assemble(rules: dict[int, list[Step]]) -> bytes:
    ranges: list[tuple[int, list[Step]]] = []
    for number in range(max(rules) + 2):
        rule = rules.get(number, _always(_UNKNOWN))
        if not ranges or ranges[-1][1] != rule:
            ranges.append((number, rule))
    steps = [
        (_LOAD, 0, 0, 4),
        (_IF_EQUAL, 1, 0, _ARCHITECTURES[platform.machine()][1]),
        (_RETURN, 0, 0, _KILL),
        (_LOAD, 0, 0, 0),
        *_search(ranges),
    ]
    return b"".join(struct.pack("=HBBI", *step) for step in steps)


def _search(ranges: list[tuple[int, list[Step]]]) -> list[Step]:
    """Build a binary search: the kernel runs the filter for every call number as it loads it."""
    if len(ranges) == 1:
        return ranges[0][1]
    middle = len(ranges) // 2
    below, above = _search(ranges[:middle]), _search(ranges[middle:])
    if len(below) < 256:
        return [(_IF_AT_LEAST, len(below), 0, ranges[middle][0]), *below, *above]
    return [(_IF_AT_LEAST, 0, 1, ranges[middle][0]), (_JUMP, 0, 0, len(below)), *below, *above]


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
    return {number: name for name, number in numbers().items()}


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
