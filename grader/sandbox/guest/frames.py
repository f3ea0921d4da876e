"""This says where in the student's own files something happened."""

from __future__ import annotations

import os
import signal
import sys
import time
from collections.abc import Callable
from types import FrameType, TracebackType
from typing import Any

Place = tuple[str, int, str]
MOST = 12
FOLLOWED_STEPS = 3000
FOLLOWED_SECONDS = 0.05


def of_error(error: BaseException, folder: str) -> list[Place]:
    places = []
    trace: TracebackType | None = error.__traceback__
    while trace is not None:
        code = trace.tb_frame.f_code
        places.append((code.co_filename, trace.tb_lineno or 0, code.co_name))
        trace = trace.tb_next
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno or 1, ""))
    return _own(places, folder)


def names_at(error: BaseException) -> list[str]:
    """Give the variables and functions that were known where the error was raised."""
    trace = error.__traceback__
    while trace is not None and trace.tb_next is not None:
        trace = trace.tb_next
    known = [*trace.tb_frame.f_locals, *trace.tb_frame.f_globals] if trace else []
    return [name for name in known if isinstance(name, str) and not name.startswith("__")]


def of_stack(frame: FrameType | None, folder: str) -> list[Place]:
    places = []
    while frame is not None:
        places.append((frame.f_code.co_filename, frame.f_lineno or 0, frame.f_code.co_name))
        frame = frame.f_back
    return _own(places[::-1], folder)


def _own(places: list[Place], folder: str) -> list[Place]:
    own: list[Place] = []
    for file, line, function in places:
        name = file.removeprefix(folder + os.sep)
        place = (name.replace(os.sep, "/"), line, function)
        # Deep recursion repeats itself; each place is enough once.
        if not os.path.isabs(name) and not name.startswith("<") and place not in own[-MOST:]:
            own.append(place)
    return own[-MOST:]


def on_timeout(report: Callable[[list[Place]], None], folder: str) -> None:
    """Call `report` with the loop that is stuck, once the time from `allow_cpu` has run out.

    The line that the timer lands on is a matter of chance, and a report must be the same every
    time. So the program is followed for a while longer, and the first line is named that ran in
    the outermost function that ran at all: the head of the loop.
    """
    seen: set[tuple[int, int]] = set()
    stack: list[FrameType] = []
    steps, began = 0, 0.0

    def follow(frame: FrameType, event: str, _: object) -> Any:
        nonlocal steps
        steps += 1
        if event == "line" and frame in stack:
            seen.add((stack.index(frame), frame.f_lineno))
        if steps > FOLLOWED_STEPS:
            conclude()
        return follow

    def conclude() -> None:
        sys.settrace(None)
        depth, line = min(seen, default=(len(stack) - 1, 0))
        places = of_stack(stack[depth], folder)
        if places and line:
            places[-1] = (places[-1][0], line, places[-1][2])
        report(places)

    def expire(_: int, frame: FrameType | None) -> None:
        nonlocal began
        if stack:
            if time.process_time() - began > FOLLOWED_SECONDS:
                conclude()
            return
        while frame is not None:
            if _own([(frame.f_code.co_filename, 0, "")], folder):
                stack.insert(0, frame)
                frame.f_trace = follow
            frame = frame.f_back
        if stack:  # if not, the call has just ended
            began = time.process_time()
            sys.settrace(follow)
            allow_cpu(FOLLOWED_SECONDS * 1.2)

    if hasattr(signal, "SIGPROF"):
        signal.signal(signal.SIGPROF, expire)


def allow_cpu(seconds: float) -> None:
    """Time out from the inside, to learn where. The grader's own clock is the one that binds."""
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_PROF, seconds)
