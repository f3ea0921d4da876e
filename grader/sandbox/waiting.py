"""Finding out whether a sleeping job waits for its input.

A read of descriptor 0 is put to the grader, which so hears of it at once. This finds the other
ways: /dev/stdin, a copy of the descriptor, `select`, `poll` and `epoll`.
"""

from __future__ import annotations

import contextlib
import os
import re
import select
import struct

from grader.sandbox.listener import ReadProc, call_names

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
