"""This runs a function in a fork, so that nothing which it changes outlives it."""

from __future__ import annotations

import contextlib
import gc
import os
import pickle
import re
import signal
import traceback
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from grader.core.errors import GraderError
from grader.sandbox.job import Runner

Result = TypeVar("Result")
Cache = dict[Any, Any]


def in_fork(runner: Runner, function: Callable[[], Result], caches: Sequence[Cache]) -> Result:
    """Call a function in a fork, which is trusted.

    Only the result comes back, and what was added to `caches` and to the runner's `chance`.
    """
    caches = (*caches, vars(re)["_cache"])  # or each fork would compile the same patterns
    runner.before_lending()
    reading, writing = os.pipe()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # other threads only wait on pipes
        pid = os.fork()
    if pid == 0:
        try:
            gc.freeze()  # so that a collection touches no shared page
            with open(writing, "wb") as stream:
                with runner.borrowed():
                    reply = _perform(function, caches, runner.chance)
                stream.write(reply)
        finally:
            os._exit(0)
    os.close(writing)
    try:
        with open(reading, "rb") as stream:
            succeeded, result, additions, chance = pickle.load(stream)
    except (EOFError, pickle.UnpicklingError):
        raise GraderError("The process that runs the tests died. Does a test end it?") from None
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    runner.chance.update(chance)
    for cache, added in zip(caches, additions, strict=True):
        for entry in added:
            with contextlib.suppress(Exception):  # it is worked out again when it is needed
                cache.update([pickle.loads(entry)])
    if not succeeded:
        raise result
    found: Result = result
    return found


def as_error(error: BaseException) -> GraderError | OSError:
    """Give an exception as it may cross to another process, and then reach a user."""
    if isinstance(error, GraderError | OSError):
        return error
    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{Path(place.filename).name}:{place.lineno}"
    return GraderError(f"The grader met a fault of its own at {where}: {error!r}")


def _perform(function: Callable[[], Any], caches: Sequence[Cache], chance: set[str]) -> bytes:
    before = [cache.copy() for cache in caches]
    try:
        succeeded, result = True, function()
    except BaseException as error:
        succeeded, result = False, as_error(error)
    additions = [_added(cache, known) for cache, known in zip(caches, before, strict=True)]
    return pickle.dumps((succeeded, result, additions, chance))


def _added(cache: Cache, known: Cache) -> list[bytes]:
    entries = []
    for key, value in cache.items():
        if key not in known or known[key] is not value:
            with contextlib.suppress(Exception):  # such as a handle to a running process
                entries.append(pickle.dumps((key, value)))
    return entries
