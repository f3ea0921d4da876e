"""This tells the grader when a program's own code asks for what differs from run to run.

The grader sees threads and processes start, but the clock is read without a system call. So the
functions that read it are wrapped. They report by opening a path that the grader listens for.
"""

from __future__ import annotations

import _datetime  # type: ignore[import-not-found]
import builtins
import contextlib
import functools
import os
import sys
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

from .steady import set_on_type

CHANCE_FOLDER = "/labgrader-chance/"  # followed by the base name of the file whose code it was
_CLOCKS = "time monotonic perf_counter process_time thread_time clock_gettime".split()
_real_id, _open = id, os.open
_scratch = "\0"  # until a job begins, no file is its own
_is_own: dict[str, bool] = {}  # of each file that has been heard from


class _Watched:
    """This stands for a built-in function. Like one, it does not become a method inside a class."""

    def __init__(self, function: Callable[..., Any], most_arguments: int = 1) -> None:
        """Wrap a function.

        With more than `most_arguments`, the function is told the time and does not ask.
        """
        functools.update_wrapper(self, function)
        self._function, self._most_arguments = function, most_arguments

    def __call__(self, *arguments: Any) -> Any:
        if len(arguments) <= self._most_arguments:
            _report(sys._getframe(1))
        return self._function(*arguments)

    def __repr__(self) -> str:
        return repr(self._function)

    def __reduce__(self) -> str:
        return self._function.__name__


class _WatchedId(_Watched):
    def __call__(self, *arguments: Any) -> Any:
        caller = sys._getframe(1)
        if not _report(caller):
            caller.f_globals.setdefault("id", _real_id)  # libraries use it a lot, and harmlessly
        return _real_id(*arguments)


def watch() -> None:
    """Wrap the functions, once for all the jobs that are forked from this process."""
    for name in (*_CLOCKS, *(f"{each}_ns" for each in _CLOCKS)):
        setattr(time, name, _Watched(getattr(time, name)))
    for name, most_arguments in (("localtime", 0), ("gmtime", 0), ("ctime", 0), ("strftime", 1)):
        setattr(time, name, _Watched(getattr(time, name), most_arguments))
    vars(os).update(getpid=_Watched(os.getpid))
    vars(builtins).update(id=_WatchedId(id))
    for name in ("now", "utcnow"):
        set_on_type(_datetime.datetime, name, _watched_method(vars(_datetime.datetime)[name]))


def begin_job() -> None:
    global _scratch
    _scratch = os.path.dirname(os.getcwd())


def unwatch_id() -> None:
    vars(builtins).update(id=_real_id)


def _watched_method(method: Any) -> Any:
    @functools.wraps(method)
    def watched(kind: type, *arguments: Any, **named: Any) -> Any:
        _report(sys._getframe(1))
        return method(kind, *arguments, **named)

    return classmethod(watched)


def _report(caller: FrameType) -> bool:
    """Tell the grader, the first time, if the caller is one of the job's own files."""
    file = caller.f_code.co_filename
    if file not in _is_own:
        is_library = file.startswith(("/", "<frozen", "<rehearsal"))
        _is_own[file] = file.startswith(_scratch) or not is_library
        if _is_own[file]:
            name = "" if file.startswith("<") else os.path.basename(file)
            with contextlib.suppress(OSError, ValueError):
                _open(CHANCE_FOLDER + name, os.O_RDONLY)
    return _is_own[file]
