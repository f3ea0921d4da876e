"""These are worker processes on this machine."""

from __future__ import annotations

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from grader.core.errors import GraderError, KitError, UsageError
from grader.core.model import Files, Outcome
from grader.engine import pipeline
from grader.engine.workers.worker import send
from grader.kit.lab import Lab

# Student code has limits of its own. This one is for a hidden test that never ends.
STUCK_SECONDS = 1800
_PARTING_SECONDS = 10
Result = TypeVar("Result")


class Graders(Protocol):
    """This is somewhere to have submissions graded: this machine, or a cluster."""

    @property
    def width(self) -> int: ...

    def check_isolation(self) -> None: ...

    def grade(self, lab: Lab, files: Files) -> Future[Outcome]: ...


@dataclass(frozen=True)
class _Task:
    future: Future[Any]
    function: Callable[..., Any]
    lab: Lab | None
    args: tuple[Any, ...]


def isolation(_: Lab | None) -> tuple[str, tuple[str, ...]]:
    """Give the guards in force in a worker, and the promises that they can't keep."""
    runner = pipeline.current().runner
    return runner.guards, runner.risks


class NotIsolated(UsageError):
    pass


def refusal(risks: Sequence[str]) -> UsageError:
    return NotIsolated(
        f"Nothing was graded, because on this machine {' and '.join(risks)}. `grader doctor` "
        "shows what is lacking. Grade on Linux 5.13 or later, or add --accept-risk if you trust "
        "the submissions; the staff pages will record that."
    )


def python_command(code: str) -> list[str]:
    """Give the command that runs Python code.

    `-m` would import from a folder with students' files.
    """
    return [sys.executable, "-c", f"import sys; sys.path[:] = filter(None, sys.path); {code}"]


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Pool:
    """Workers are new interpreters with a fixed hash seed, so tests draw alike in every one."""

    def __init__(
        self, jobs: int | None = None, private: Sequence[Path] = (), accept_risk: bool = False
    ) -> None:
        self.width = jobs or core_count()
        self._private = [str(path.resolve()) for path in private]
        self._accept_risk = accept_risk
        self._tasks: queue.SimpleQueue[_Task | None] = queue.SimpleQueue()
        self._workers: list[_Worker] = []
        self._unfinished = 0
        self._lock = threading.Lock()

    def __enter__(self) -> Pool:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Work that is still under way is given up."""
        with contextlib.suppress(queue.Empty):
            while True:
                if task := self._tasks.get_nowait():
                    task.future.cancel()
        workers, self._workers = self._workers, []
        for worker in workers:
            worker.interrupt()
            self._tasks.put(None)
        for worker in workers:
            worker.join(_PARTING_SECONDS)

    def check_isolation(self) -> None:
        if not self._accept_risk:
            risks = self.submit(isolation, None).result()[1]
            if risks:
                raise refusal(risks)

    def grade(self, lab: Lab, files: Files) -> Future[Outcome]:
        return self.submit(pipeline.grade, lab, files)

    def submit(
        self, function: Callable[..., Result], lab: Lab | None, *args: Any
    ) -> Future[Result]:
        """Run a module-level `function(lab, *args)` in a worker."""
        future: Future[Result] = Future()
        with self._lock:
            self._unfinished += 1
            if len(self._workers) < min(self.width, self._unfinished):
                self._workers.append(_Worker(self._tasks, self._private, self._finished))
        self._tasks.put(_Task(future, function, lab, args))
        return future

    def _finished(self) -> None:
        with self._lock:
            self._unfinished -= 1


class _Worker(threading.Thread):
    """This feeds one process, and replaces it if it dies."""

    def __init__(
        self, tasks: queue.SimpleQueue[_Task | None], private: list[str], done: Callable[[], None]
    ) -> None:
        super().__init__(daemon=True)
        self._tasks, self._private, self._done = tasks, private, done
        self._process: subprocess.Popen[bytes] | None = None
        self._lab: Lab | None = None
        self._busy = self._closing = False
        self.start()

    def interrupt(self) -> None:
        self._closing = True
        if self._busy and (process := self._process):
            process.kill()

    def run(self) -> None:
        while task := self._tasks.get():
            if not task.future.set_running_or_notify_cancel():
                self._done()
                continue
            self._busy = True
            succeeded, result = self._perform(task)
            self._busy = False
            self._done()
            if succeeded:
                task.future.set_result(result)
            elif task.function is pipeline.grade and not isinstance(result, KitError):
                task.future.set_result(Outcome(error=str(result)))
            else:
                task.future.set_exception(result)
        self._end_process(gently=True)

    def _perform(self, task: _Task) -> tuple[bool, Any]:
        """Have the process do a task.

        A worker may be killed from outside, so a task gets a second go.
        """
        for _ in range(2):
            if self._closing:
                break
            try:
                return self._exchange(task)
            except TimeoutError:
                self._end_process()
                return False, GraderError(
                    f"Grading took over {STUCK_SECONDS // 60} minutes. Does a test never end?"
                )
            except (EOFError, OSError, pickle.UnpicklingError):
                self._end_process()
            except Exception as error:
                self._end_process()
                return False, error
        return False, GraderError("The worker process died while it was at this work.")

    def _exchange(self, task: _Task) -> tuple[bool, Any]:
        process = self._process = self._process or self._spawn()
        assert process.stdin and process.stdout
        send(process.stdin, (task.function, None if task.lab is self._lab else task.lab, task.args))
        self._lab = task.lab or self._lab
        if sys.platform != "win32":
            import select

            poll = select.poll()
            poll.register(process.stdout, select.POLLIN)
            if not poll.poll(STUCK_SECONDS * 1000):
                raise TimeoutError
        succeeded, result = pickle.load(process.stdout)
        return succeeded, result

    def _spawn(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [
                *python_command("from grader.engine.workers.worker import main; main()"),
                *self._private,
            ],
            env={**os.environ, "PYTHONHASHSEED": "0"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def _end_process(self, gently: bool = False) -> None:
        process, self._process, self._lab = self._process, None, None
        if process is None:
            return
        with contextlib.suppress(OSError), process:
            if gently and process.stdin:
                with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                    send(process.stdin, None)
                    process.wait(_PARTING_SECONDS)
            process.kill()
