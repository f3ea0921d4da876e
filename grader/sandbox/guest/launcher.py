"""A warm, clean interpreter that forks student processes and outlives the grader to tidy up.

Every job inherits this process's memory. So it learns nothing about a job but its process id:
each child reads its own orders after the fork.
"""

from __future__ import annotations

import contextlib
import fcntl
import gc
import importlib
import importlib.machinery
import marshal
import os
import signal
import socket
import sys

from . import calls, confine, start, steady
from .tidy import remove_tree

FORK, END, PRELOAD, MEMORY = b"F", b"E", b"P", b"M"
# What beginners import most; loading these once saves milliseconds in every job.
_WARM = ("collections", "itertools", "math", "random", "typing")
_preloaded: list[int] = []  # the launchers forked from this one


def main(control_fd: int, root: str) -> None:
    control = socket.socket(fileno=control_fd)
    os.mkdir(root, 0o700)
    # The lock tells a later grader that this folder is still in use.
    fcntl.flock(os.open(root, os.O_RDONLY), fcntl.LOCK_EX)
    jobs: set[int] = set()
    try:
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: sys.exit())
        confine.adopt_orphans()
        confine.usual_thread_stacks()
        in_namespaces = confine.enter_namespaces()
        confine.bound_capabilities()
        _warm_up()
        control.send(marshal.dumps(in_namespaces))
        _serve(control, jobs)
    except OSError:
        pass  # the grader is gone
    finally:
        for pid in jobs:
            _end(pid)
        for pid in _preloaded:
            os.kill(pid, signal.SIGTERM)
            os.waitpid(pid, 0)
        remove_tree(root)
        os._exit(0)


def _warm_up() -> None:
    for name in _WARM:
        importlib.import_module(name)
    # Jobs may read the standard library's files but not list its top folder, since that holds
    # site-packages. They keep the listing made here.
    importlib.machinery.PathFinder.find_spec("no_such_module")
    for finder in sys.path_importer_cache.values():
        if isinstance(finder, importlib.machinery.FileFinder):
            vars(finder)["_fill_cache"] = lambda: None
    steady.fix_hashes()
    calls.rehearse()
    gc.collect()
    gc.freeze()  # so that a child's collections touch no shared pages


def _serve(control: socket.socket, jobs: set[int]) -> None:
    launcher = os.getpid()
    while True:
        order, fds, _, _ = socket.recv_fds(control, 32, 1)
        if order == FORK:
            try:
                pid = os.fork()
            except OSError:
                pid = -1  # the grader sees the set-up socket close
            if pid == 0:
                _become_job(fds[0], launcher)
            if pid > 0:
                jobs.add(pid)
            os.close(fds[0])
        elif order == PRELOAD:
            if (pid := os.fork()) == 0:
                control.close()
                _serve_preloaded(socket.socket(fileno=fds[0]))
            _preloaded.append(pid)
            os.close(fds[0])
        elif order.startswith(MEMORY):
            with contextlib.suppress(OSError):
                fds.append(os.open(f"/proc/{int(order[1:])}/mem", os.O_RDWR))
            socket.send_fds(control, [MEMORY], fds)
            for fd in fds:
                os.close(fd)
        elif order.startswith(END):
            pid = int(order[1:])
            # A fork of the grader may have ended it already.
            control.send(marshal.dumps(_end(pid) if pid in jobs else (-signal.SIGKILL.value, 0.0)))
            jobs.discard(pid)
        else:
            return


def _serve_preloaded(control: socket.socket) -> None:
    """A second launcher, for jobs that all begin by importing the same installed packages."""
    jobs: set[int] = set()
    try:
        with steady.usual_hashes():
            start.preload(*marshal.loads(control.recv(confine.MAX_ORDERS)))
        gc.collect()
        gc.freeze()
        control.send(marshal.dumps(True))
        _serve(control, jobs)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        for pid in jobs:
            _end(pid)
        os._exit(0)


def _become_job(setup_fd: int, launcher: int) -> None:
    code = 127
    try:
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        orders = confine.enter(setup_fd, launcher)
        if orders["argv"]:
            for number in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(number, signal.SIG_DFL)
            os.execve(orders["argv"][0], orders["argv"], orders["env"])
        os.environ.update(orders["env"])
        code = start.run_guest(orders["stack_mb"], *orders["guest"])
    except Exception as error:
        os.write(2, f"{start.NOT_STARTED}{error}".encode(errors="replace"))
    finally:
        os._exit(code)


def _end(pid: int) -> tuple[int, float]:
    """Kill a job's process group, which no member can leave; give its status and CPU time."""
    for kill in (os.kill, os.killpg):
        with contextlib.suppress(ProcessLookupError):
            kill(pid, signal.SIGKILL)
    _, status, usage = os.wait4(pid, 0)
    seconds = usage.ru_utime + usage.ru_stime
    with contextlib.suppress(ChildProcessError):
        while True:
            usage = os.wait4(-pid, 0)[2]
            seconds += usage.ru_utime + usage.ru_stime
    return os.waitstatus_to_exitcode(status), seconds
