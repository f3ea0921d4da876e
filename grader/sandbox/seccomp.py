"""The system calls that a job may make, as a seccomp filter.

It is an allow-list: a call that is not named here fails. Calls that can't be judged from their
numbers alone are put to the grader, which listens while it waits for the job.
"""

from __future__ import annotations

import errno
import functools
import importlib
import os
import platform
import signal
import socket
import struct
import termios
from collections.abc import Sequence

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
    getcpu getcwd getdents getdents64 getegid geteuid getgid getgroups getitimer getpgid getpgrp
    getpid getppid getpriority getrandom getresgid getresuid getrlimit getrusage getsid
    getsockname gettid gettimeofday getuid lseek lstat madvise membarrier mincore mmap mprotect
    mremap msync munmap nanosleep newfstatat pause pipe pipe2 poll ppoll pread64 preadv pselect6
    pwrite64 pwritev read readlink readlinkat readv recvfrom restart_syscall rseq rt_sigaction
    rt_sigpending rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait sched_getaffinity
    sched_getparam sched_getscheduler sched_yield select sendfile sendto set_robust_list
    set_tid_address setitimer setrlimit shutdown sigaltstack stat statfs statx sysinfo time
    timer_create timer_delete timer_gettime timer_settime times umask uname wait4 waitid write
    writev getsockopt sched_get_priority_max sched_get_priority_min
""".split()
# Landlock does not cover these. Linkers and `shutil.copy` expect them to work, so they succeed
# and do nothing. So do the calls that wait for the disk, which would use time but no CPU, and
# locks, which could hold up other processes. `make` resets its user before each command.
_PRETENDED = """
    chmod fchmod fchmodat chown fchown fchownat lchown utime utimes utimensat fsync fdatasync
    flock futimesat setresuid setresgid
""".split()
_REFUSED = """
    connect bind ptrace process_vm_readv process_vm_writev setsid setpgid truncate unshare setns
    mount chroot setuid setgid sched_setaffinity setpriority
""".split()
_ATTRIBUTES = [f"{kind}{verb}xattr" for kind in ("", "l", "f") for verb in ("get", "set", "list")]
LINKS = ("link", "linkat", "symlink", "symlinkat", "mknod", "mknodat")
STARTS = ("clone", "fork", "vfork")
EXECUTES = ("execve",)
SIGNALS = ("kill", "tkill", "tgkill")
READS = ("read", "readv")
CREATES = ("creat", "mkdir", "mkdirat")
OPENS = {"open": 1, "openat": 2}  # which argument holds the flags
CHANGES = ("unlink", "unlinkat", "rmdir", "rename", "renameat", "renameat2")
# F_DUPFD to F_GETLK, F_OFD_GETLK and F_DUPFD_CLOEXEC. Leases and owners could reach others.
_FCNTLS = (0, 1, 2, 3, 4, 5, 36, 1030)
_LOCKS = (6, 7, 37, 38)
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
def program(*, listening: bool, brokering: bool, watch_input: bool, runs_programs: bool) -> bytes:
    """The filter. With `brokering` the grader opens files for the job, for want of Landlock."""
    ask = _ASK if listening else _ALLOW
    refuse, allow = _always(_REFUSE), _always(_ALLOW)
    streams = [socket.SOCK_STREAM | flag for flag in (0, socket.SOCK_CLOEXEC)]
    rules = dict.fromkeys(_HARMLESS, allow)
    rules |= dict.fromkeys(_PRETENDED, _always(_PRETEND))
    # `touch` makes a file only once it is told that there is none.
    rules["utimensat"] = _when(1, [0], _PRETEND, _always(_ASK if listening else _PRETEND))
    rules |= dict.fromkeys(_REFUSED, refuse)
    rules |= dict.fromkeys(_ATTRIBUTES, _always(_ERRNO | errno.ENOTSUP))  # `shutil.copy2` asks
    # These are refused too, but by the grader, which takes note. The C library tries Unix sockets.
    noted = _always(_ASK if listening else _REFUSE)
    rules |= dict.fromkeys(LINKS, noted)
    rules["socket"] = _when(0, [socket.AF_UNIX], _REFUSE, noted)
    rules |= dict.fromkeys((*STARTS, *EXECUTES, *CREATES, *CHANGES), _always(ask))
    rules |= dict.fromkeys(SIGNALS, _when(0, [OWN_PID], _ALLOW, noted))
    for name, flags in OPENS.items():
        rules[name] = _when(
            flags, [WRITING], ask, _always(ask) if brokering else allow, _IF_ANY_BIT
        )
    if watch_input:
        rules |= dict.fromkeys(READS, _when(0, [0], ask, allow))
    if runs_programs:
        rules["rt_sigaction"] = _when(1, [0], _ALLOW, _when(0, [signal.SIGCHLD], ask, allow))
    rules["clone"] = _when(0, [_NEW_NAMESPACES | _CLONE_PARENT], _REFUSE, _always(ask), _IF_ANY_BIT)
    rules["fcntl"] = _when(1, _FCNTLS, _ALLOW, _when(1, _LOCKS, _PRETEND, refuse))
    rules["ioctl"] = _when(1, _IOCTLS, _ALLOW, _always(_ERRNO | errno.ENOTTY))
    rules["prctl"] = _when(0, _PRCTLS, _ALLOW, _always(_ERRNO | errno.EINVAL))
    rules["prlimit64"] = _when(0, [0], _ALLOW, refuse)
    # A connected stream pair, which asyncio needs, can reach nothing but itself.
    rules["socketpair"] = _when(1, streams, _ALLOW, refuse)
    rules["sendmsg"] = _when(0, [SETUP_FD], _ALLOW, refuse)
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
    """A binary search: the kernel runs the filter once for every call number as it loads it."""
    if len(ranges) == 1:
        return ranges[0][1]
    middle = len(ranges) // 2
    below, above = _search(ranges[:middle]), _search(ranges[middle:])
    if len(below) < 256:
        return [(_IF_AT_LEAST, len(below), 0, ranges[middle][0]), *below, *above]
    return [(_IF_AT_LEAST, 0, 1, ranges[middle][0]), (_JUMP, 0, 0, len(below)), *below, *above]
