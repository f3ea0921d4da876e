"""This is a warm, clean interpreter that forks student processes and outlives the grader to tidy
up.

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

from . import calls, chance, confine, start, steady
from .tidy import remove_tree
from .tracing import ANY_TASK, Tracer, reaped_seconds

FORK, END, PRELOAD, READ, TRACE = b"F", b"E", b"P", b"R", b"T"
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
    chance.watch()
    calls.rehearse()
    gc.collect()
    gc.freeze()  # so that a child's collections touch no shared pages


def _serve(control: socket.socket, jobs: set[int]) -> None:
    launcher, tracer = os.getpid(), Tracer()
    while True:
        tracer.serve_until_readable(control.fileno())
        order, fds, _, _ = socket.recv_fds(control, 512, 1)
        if order == FORK:
            try:
                pid = os.fork()
            except OSError:
                pid = -1  # the grader sees the set-up socket close
            if pid == 0:
                tracer.leave()
                _become_job(fds[0], launcher)
            if pid > 0:
                jobs.add(pid)
            os.close(fds[0])
        elif order == PRELOAD:
            if (pid := os.fork()) == 0:
                tracer.leave()
                control.close()
                _serve_preloaded(socket.socket(fileno=fds[0]))
            _preloaded.append(pid)
            os.close(fds[0])
        elif order.startswith(READ):
            _lend(control, marshal.loads(order[1:]))
        elif order.startswith(TRACE):
            control.send(marshal.dumps(tracer.attach(*marshal.loads(order[1:]))))
        elif order.startswith(END):
            pid = marshal.loads(order[1:])
            # A fork of the grader may have ended it already.
            code, seconds = _end(pid) if pid in jobs else (-signal.SIGKILL.value, 0.0)
            control.send(marshal.dumps((code, seconds + tracer.forget(pid))))
            jobs.discard(pid)
        else:
            return


def _lend(control: socket.socket, path: str) -> None:
    """Send a file of a job's /proc folder. Its memory goes unread, so that no later job has it."""
    try:
        with open(path, "rb", buffering=0) as file:
            if path.endswith("/syscall"):  # the kernel asks who reads this one, not who opened it
                control.send(READ + file.read(256))
            else:
                socket.send_fds(control, [READ], [file.fileno()])
    except OSError:
        control.send(READ)


def _serve_preloaded(control: socket.socket) -> None:
    """Serve as a second launcher, for jobs that all import the same installed packages."""
    jobs: set[int] = set()
    try:
        confine.adopt_orphans()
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
            program, *arguments = orders["argv"]
            os.execve(program, [orders["called"] or program, *arguments], orders["env"])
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
    before, status = reaped_seconds(), int(signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        while True:
            ended, how = os.waitpid(-pid, ANY_TASK)
            if ended == pid and not os.WIFSTOPPED(how):
                status = how
    return os.waitstatus_to_exitcode(status), reaped_seconds() - before
