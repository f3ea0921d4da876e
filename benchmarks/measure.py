"""What commands cost, with every process that they start. Linux only."""

from __future__ import annotations

import contextlib
import ctypes
import os
import resource
import shlex
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_LINGER_SECONDS = 15
_SAMPLE_SECONDS = 0.5
_INHERITED = ("PATH", "LANG", "JAVA_HOME", "LD_LIBRARY_PATH", "TMPDIR")


class BenchmarkError(Exception):
    """The figures would mean nothing."""


@dataclass(frozen=True)
class Command:
    argv: Sequence[str | Path]
    cwd: Path
    exits: tuple[int, ...] = (0,)
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float

    def each(self, count: float) -> Cost:
        return Cost(self.cpu / count, self.wall / count)


def keep_to_cores(count: int) -> None:
    """Confine this process, and so every tool that it starts, to the same cores."""
    cores = sorted(os.sched_getaffinity(0))
    if count > len(cores):
        raise BenchmarkError(f"This machine has {len(cores)} cores. Give a smaller --jobs.")
    os.sched_setaffinity(0, cores[:count])


def measure(commands: Sequence[Command], jobs: int = 1) -> Cost:
    """Run `jobs` commands at a time, in a new home folder, where no cache can be waiting.

    The kernel adds a process's CPU time to that of whoever waits for it. Orphans and daemons
    fall to this process, so its own account of its children misses none of them.
    """
    if ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise BenchmarkError("This kernel does not let the benchmark adopt orphans.")
    with tempfile.TemporaryDirectory() as home, ThreadPoolExecutor(jobs) as threads:
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        env["HOME"] = home
        cpu, began = _children_cpu(), time.perf_counter()
        for _ in threads.map(lambda command: _run(command, env), commands):
            pass
        wall = time.perf_counter() - began
        _wait_for_orphans()
        return Cost(_children_cpu() - cpu, wall)


@contextlib.contextmanager
def watching_memory() -> Iterator[list[int]]:
    """Sample the resident bytes of all descendants together. Shared pages count in each."""
    samples, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(_SAMPLE_SECONDS):
            total = 0
            for process in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    total += process.memory_info().rss
            samples.append(total)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()


def _run(command: Command, env: dict[str, str]) -> None:
    with tempfile.TemporaryFile() as output:
        code = subprocess.call(
            command.argv,
            cwd=command.cwd,
            env={**env, **command.env},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        if code not in command.exits:
            output.seek(0)
            said = output.read().decode(errors="replace")[-3000:]
            raise BenchmarkError(f"`{shlex.join(map(str, command.argv))}` gave {code}:\n{said}")


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _wait_for_orphans() -> None:
    deadline = time.monotonic() + _LINGER_SECONDS
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            if time.monotonic() > deadline:
                for daemon in psutil.Process().children():
                    daemon.kill()
            time.sleep(0.005)
