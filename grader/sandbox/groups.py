"""This lets a course's tests have process groups, as `timeout` does to stop one program.

The kernel's group is what holds a job together, so nothing ever leaves it. A group of the tests'
is a process that asked for one, with its descendants.
"""

from __future__ import annotations

import contextlib
import errno
import os

from grader.sandbox import seccomp, usage
from grader.sandbox.listener import Listener, Request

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
