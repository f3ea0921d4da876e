"""These are the steps by which a new process locks itself in, before any student code runs."""

from __future__ import annotations

import contextlib
import ctypes
import marshal
import os
import resource
import signal
import socket
import struct
from collections.abc import Iterator
from typing import Any

# The filter lets only this descriptor pass descriptors on. It lies above the job's limit of open
# files, so once it is closed no job can have it again.
SETUP_FD = 200
OPEN_FILES = 128
OWN_PID = 0x7FFF_FF01  # stands for the job's process id in the filter
MAX_ORDERS = 2**17

_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 4, 36, 38
_PR_CAPBSET_DROP = 24
_NEWIPC, _NEWUSER, _NEWNET = 0x0800_0000, 0x1000_0000, 0x4000_0000
_ADDR_NO_RANDOMIZE = 0x0004_0000
_MOST_STACK = 2**30
_CAPABILITY_VERSION = 0x2008_0522
_CAP_DAC_READ_SEARCH = 1 << 2
_SET_MODE_FILTER, _FLAG_NEW_LISTENER, _FLAG_WAIT_KILLABLE = 1, 8, 32
LANDLOCK_CREATE, LANDLOCK_ADD_RULE, _LANDLOCK_RESTRICT = 444, 445, 446  # on every architecture
LANDLOCK_READ_FILE, LANDLOCK_READ_DIR = 1 << 2, 1 << 3

libc = ctypes.CDLL(None, use_errno=True)
_syscall, _prctl, _capget, _capset = libc.syscall, libc.prctl, libc.capget, libc.capset
_Capabilities = ctypes.c_uint32 * 6


def checked(result: int) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result


def usual_thread_stacks() -> None:
    """Give threads stacks of the usual size.

    The C library sized them by the stack that this process was started with.
    """
    attributes = ctypes.create_string_buffer(128)
    libc.pthread_attr_init(attributes)
    libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(8 * 2**20))
    libc.pthread_setattr_default_np(attributes)


def bound_capabilities() -> None:
    """Drop capabilities for good.

    Root would regain them at `exec`, and the kernel then makes addresses random again.
    """
    for number in range(64):
        if 1 << number != _CAP_DAC_READ_SEARCH:
            _prctl(_PR_CAPBSET_DROP, number, 0, 0, 0)


def adopt_orphans() -> None:
    _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def die_with_parent() -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


@contextlib.contextmanager
def launcher_layout() -> Iterator[None]:
    """Start a process in here, and its forks have fixed addresses and room for any `stack_mb`."""
    soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    most = _MOST_STACK if hard < 0 else min(hard, _MOST_STACK)
    resource.setrlimit(resource.RLIMIT_STACK, (most, hard))
    before = libc.personality(_ADDR_NO_RANDOMIZE)
    try:
        yield
    finally:
        libc.personality(before)
        resource.setrlimit(resource.RLIMIT_STACK, (soft, hard))


def enter_namespaces() -> bool:
    """Leave the network and shared memory behind, where that is allowed: a second wall."""
    return bool(libc.unshare(_NEWNET | _NEWIPC | (_NEWUSER if os.geteuid() else 0)) == 0)


def allow_beneath(ruleset: int, path_fd: int, access: int) -> None:
    checked(_syscall(LANDLOCK_ADD_RULE, ruleset, 1, struct.pack("=Qi", access, path_fd), 0))


def enter(setup_fd: int, launcher: int) -> dict[str, Any]:
    """Take orders from the grader, obey them, and report back before going on."""
    os.setsid()
    setup = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET, 0, os.dup2(setup_fd, SETUP_FD))
    with setup:
        try:
            message, fds, _, _ = socket.recv_fds(setup, MAX_ORDERS, 4)
            orders: dict[str, Any] = marshal.loads(message)
            listeners = _lock_in(orders, fds, launcher)
        except OSError as error:
            socket.send_fds(setup, [marshal.dumps((os.getpid(), str(error)))], [])
            raise
        socket.send_fds(setup, [marshal.dumps((os.getpid(), ""))], listeners)
        for listener in listeners:
            os.close(listener)
    return orders


def _lock_in(orders: dict[str, Any], fds: list[int], launcher: int) -> list[int]:
    for target, fd in enumerate(fds[:3]):
        os.dup2(fd, target)
    os.chdir(orders["folder"])
    os.umask(0o022)
    _drop_privileges(orders["user"])
    die_with_parent()
    if os.getppid() != launcher:
        raise OSError("the launcher is gone")
    checked(_prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    if orders["argv"]:
        # Fixed addresses make a program with undefined behaviour act alike on every run.
        libc.personality(_ADDR_NO_RANDOMIZE)
    if len(fds) > 3:
        _enter_landlock(fds[3], own_proc=bool(orders["argv"]))
    os.closerange(3, SETUP_FD)
    for limit, value in orders["limits"]:
        hard = resource.getrlimit(limit)[1]
        resource.setrlimit(limit, (value if hard < 0 else min(value, hard),) * 2)
    return _install_filter(orders["seccomp"], orders["filter"], orders["listen"])


def _drop_privileges(user: int) -> None:
    if user:
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
        _prctl(_PR_SET_DUMPABLE, 1, 0, 0, 0)
    header = struct.pack("=Ii", _CAPABILITY_VERSION, 0)
    held = _Capabilities()
    checked(_capget(header, held))
    # Root may need this one to reach an interpreter in someone's home; other guards rule reading.
    kept = held[1] & _CAP_DAC_READ_SEARCH if os.geteuid() == 0 else 0
    checked(_capset(header, _Capabilities(kept, kept, 0, 0, 0, 0)))


def _enter_landlock(ruleset: int, own_proc: bool) -> None:
    if own_proc:
        # Sanitizers and the JVM read their own /proc. The rule lasts only while the folder is
        # held open, so the program inherits that descriptor.
        own = os.dup2(os.open("/proc/self", os.O_PATH), SETUP_FD + 1)
        allow_beneath(ruleset, own, LANDLOCK_READ_FILE | LANDLOCK_READ_DIR)
    checked(_syscall(_LANDLOCK_RESTRICT, ruleset, 0))


def _install_filter(seccomp: int, program: bytes, listen: bool) -> list[int]:
    if not program:
        return []
    program = program.replace(struct.pack("=I", OWN_PID), struct.pack("=I", os.getpid()))
    address = ctypes.cast(ctypes.c_char_p(program), ctypes.c_void_p).value
    header = struct.pack("HP", len(program) // 8, address)
    if not listen:
        checked(_syscall(seccomp, _SET_MODE_FILTER, 0, header))
        return []
    # From Linux 5.19 on, no signal interrupts a call once the grader has begun to answer it.
    listener = _syscall(seccomp, _SET_MODE_FILTER, _FLAG_NEW_LISTENER | _FLAG_WAIT_KILLABLE, header)
    if listener < 0:
        listener = checked(_syscall(seccomp, _SET_MODE_FILTER, _FLAG_NEW_LISTENER, header))
    return [listener]
