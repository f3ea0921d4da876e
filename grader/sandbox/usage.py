"""This reads what a job is using from /proc and from its scratch folder."""

from __future__ import annotations

import contextlib
import os
import stat
import time
from dataclasses import dataclass

_TICKS, _PAGE = os.sysconf("SC_CLK_TCK"), os.sysconf("SC_PAGE_SIZE")
_DELETED = " (deleted)"
_MEMORY_FILE = "/memfd:"
BEYOND_ANY_LIMIT = 2**60


@dataclass
class Usage:
    tasks: int = 0
    resident_bytes: int = 0
    descendants_cpu: float = 0.0
    awake: bool = False


def process_cpu(pid: int) -> float:
    """Give the CPU time of a process and its threads, to the nanosecond."""
    try:
        return time.clock_gettime((~pid << 3) | 2)  # as clock_getcpuclockid makes it
    except OSError:
        return 0.0


def members(leader: int) -> list[int]:
    found = []
    for name in os.listdir("/proc"):
        if name.isdigit() and group_of(int(name)) == leader:
            found.append(int(name))
    return found


def group_of(pid: int) -> int:
    try:
        return os.getpgid(pid)
    except OSError:
        return 0


def measure(leader: int, pids: list[int]) -> Usage:
    usage = Usage()
    for pid in pids:
        with contextlib.suppress(OSError, IndexError):
            fields = _stat(f"/proc/{pid}")
            threads = int(fields[17])
            usage.tasks += max(1, threads)
            usage.resident_bytes += int(fields[21]) * _PAGE
            own, waited_for = fields[11:13], fields[13:15]
            ticks = waited_for if pid == leader else own + waited_for
            usage.descendants_cpu += sum(map(int, ticks)) / _TICKS
            usage.awake = usage.awake or fields[0] in b"RD" or (threads > 1 and _thread_awake(pid))
    return usage


def unshared_bytes(pids: list[int]) -> int:
    """Measure resident memory with pages that forks share counted once.

    Slower to read than `measure`.
    """
    total = 0
    for pid in pids:
        with contextlib.suppress(OSError), open(f"/proc/{pid}/smaps_rollup", "rb") as rollup:
            total += sum(int(line.split()[1]) * 1024 for line in rollup if line[:4] == b"Pss:")
    return total


def is_running(pid: int) -> bool:
    try:
        return _stat(f"/proc/{pid}")[0] in b"RD"
    except (OSError, IndexError):
        return False


def has_ended(pid: int) -> bool:
    try:
        fields = _stat(f"/proc/{pid}")
    except OSError:
        return True
    return fields[0] == b"Z" and int(fields[17]) <= 1


def status_of(task: int, key: str) -> int:
    """Give a number from a task's status, such as `Tgid`, or 0 if the task is gone."""
    with contextlib.suppress(OSError), open(f"/proc/{task}/status", "rb") as status:
        for line in status:
            if line.startswith(f"{key}:".encode()):
                return int(line.split()[1])
    return 0


def _stat(folder: str) -> list[bytes]:
    with open(f"{folder}/stat", "rb", buffering=0) as stream:
        return stream.read(2048).rpartition(b")")[2].split()


def _thread_awake(pid: int) -> bool:
    try:
        tasks = os.listdir(f"/proc/{pid}/task")
        return any(_stat(f"/proc/{pid}/task/{task}")[0] in b"RD" for task in tasks)
    except (OSError, IndexError):
        return True  # a thread has just ended


def stored(folder: str, pids: list[int]) -> tuple[int, int]:
    """Count the entries and bytes in a scratch folder, with deleted files that are still held."""
    entries = size = 0
    pending = [folder]
    while pending:
        current = pending.pop()
        try:
            with os.scandir(current) as listing:
                found = [(entry.path, entry.stat(follow_symlinks=False)) for entry in listing]
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return entries, BEYOND_ANY_LIMIT  # made unreadable, or too deep, to hide something
        entries += len(found)
        pending += [path for path, status in found if stat.S_ISDIR(status.st_mode)]
        size += sum(status.st_size for _, status in found if stat.S_ISREG(status.st_mode))
    held: dict[int, int] = {}
    for pid in pids:
        with contextlib.suppress(OSError):
            held = _deleted_but_held(folder, pid) | held
    return entries + len(held), size + sum(held.values())


def _deleted_but_held(folder: str, pid: int) -> dict[int, int]:
    held = {}
    for line in _mappings(pid, folder):
        if line.endswith(_DELETED):
            held[int(line.split()[4])] = BEYOND_ANY_LIMIT  # unless it is also open
    for name in os.listdir(f"/proc/{pid}/fd"):
        with contextlib.suppress(OSError):
            status = os.stat(f"/proc/{pid}/fd/{name}")
            is_deleted = stat.S_ISREG(status.st_mode) and not status.st_nlink
            if is_deleted and not _is_memory_file(f"/proc/{pid}/fd/{name}"):
                held[status.st_ino] = status.st_size
    return held


def memory_files(pids: list[int]) -> set[int]:
    """Give the inodes of the shared memory that these processes have open or mapped."""
    inodes = set()
    for pid in pids:
        with contextlib.suppress(OSError):
            # Descriptors first, since a program maps a file and then closes it.
            for link in (f"/proc/{pid}/fd/{name}" for name in os.listdir(f"/proc/{pid}/fd")):
                with contextlib.suppress(OSError):
                    if _is_memory_file(link):
                        inodes.add(os.stat(link).st_ino)
            inodes |= {int(line.split()[4]) for line in _mappings(pid, _MEMORY_FILE)}
    return inodes


def _mappings(pid: int, name: str) -> list[str]:
    """Give the lines of a process's memory map that hold a name."""
    with open(f"/proc/{pid}/maps", "rb") as maps:
        text = maps.read().decode(errors="replace")
    return [line for line in text.split("\n") if name in line] if name in text else []


def _is_memory_file(link: str) -> bool:
    try:
        return os.readlink(link).startswith(_MEMORY_FILE)
    except OSError:
        return False
