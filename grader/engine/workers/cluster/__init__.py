"""This grades on the workers of a Dask scheduler. Needs the `cluster` extra."""

from __future__ import annotations

import asyncio
import contextlib
import pickle
import sys
import threading
from collections.abc import Coroutine, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

from grader.core.errors import UsageError
from grader.core.model import Files, Outcome
from grader.kit.lab import Lab

try:
    import distributed  # noqa: F401
except ImportError as error:
    raise UsageError(
        f"--cluster needs the `cluster` extra ({error}). From the grader's source folder, "
        "run: pip install '.[cluster]'"
    ) from error

from grader.engine.workers.cluster.link import Link, quietly
from grader.engine.workers.cluster.worker_group import WorkerGroup, languages_of
from grader.engine.workers.cluster.worker_session import Requirements

__all__ = ["Cluster"]

_PARTING_SECONDS = 5
Result = TypeVar("Result")


class Cluster:
    """This is a context manager that grades as `grader.engine.workers.pool.Pool` does.

    Workers must have this machine's toolchains, as far as it has any. With `own_toolchains`, or
    on a system other than Linux, they need only agree among themselves.
    """

    def __init__(
        self,
        address: str,
        private: Sequence[Path] = (),
        accept_risk: bool = False,
        *,
        own_toolchains: bool = False,
    ) -> None:
        self._link = Link(address)
        self._private = [str(path.resolve()) for path in private]
        self._accept_risk = accept_risk
        self._own_toolchains = own_toolchains or sys.platform != "linux"
        self._groups: dict[str, WorkerGroup] = {}
        self._watches: list[asyncio.Task[None]] = []
        self._stack = contextlib.ExitStack()

    def __enter__(self) -> Cluster:
        with contextlib.ExitStack() as stack:
            stack.enter_context(quietly())
            self._loop = asyncio.new_event_loop()
            # Dask abandons timers when it closes, and each would be logged as the program ends.
            self._loop.set_exception_handler(lambda *_: None)
            thread = threading.Thread(target=self._loop.run_forever, daemon=True)
            thread.start()
            stack.callback(self._stop, thread)
            self._run(self._link.connect()).result()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        """Work that is still under way is given up, and the workers close their pools."""
        self._stack.close()

    @property
    def width(self) -> int:
        """Give the threads of the workers that are admitted just now, and never less than 1."""
        return max([1, *(group.width for group in self._groups.values())])

    @property
    def notices(self) -> list[str]:
        """Say which workers were refused, and why."""
        refusals = (each for group in self._groups.values() for each in group.refusals)
        return list(dict.fromkeys(refusals))

    def check_isolation(self) -> None:
        """Refuse a cluster with no fit worker.

        No worker gets work before its isolation is known. This raises if none is fit.
        """
        if not self._groups:
            self._group(None)

    def toolchains(self, lab: Lab) -> Mapping[str, str]:
        """Say by language what the workers grade this lab with: `pipeline.run_key` needs them."""
        return self._group(lab).requirements.result().toolchains

    def risks(self, lab: Lab) -> tuple[str, ...]:
        """Give the promises of the sandbox that the workers can't keep."""
        return self._group(lab).requirements.result().risks or ()

    def grade(self, lab: Lab, files: Files) -> Future[Outcome]:
        """Have a submission graded.

        The future raises GraderError if the scheduler, or every worker, is lost.
        """
        return self._run(self._group(lab).grade(pickle.dumps(dict(files))))

    def _group(self, lab: Lab | None) -> WorkerGroup:
        name = lab.fingerprint if lab else ""
        if name not in self._groups:
            shared = [] if self._own_toolchains else languages_of(lab)
            wanted = Requirements.of_this_machine(shared, self._accept_risk)
            group = WorkerGroup(self._link, lab, self._private, wanted)
            self._run(self._start(group)).result()
            group.requirements.result()
            self._groups[name] = group
        return self._groups[name]

    async def _start(self, group: WorkerGroup) -> None:
        self._watches.append(asyncio.create_task(group.watch()))

    async def _part(self) -> None:
        for watch in self._watches:
            watch.cancel()
        await self._link.close()
        rest = asyncio.all_tasks() - {asyncio.current_task()}
        for task in rest:
            task.cancel()
        await asyncio.gather(*rest, return_exceptions=True)

    def _stop(self, thread: threading.Thread) -> None:
        with contextlib.suppress(Exception):
            self._run(self._part()).result(_PARTING_SECONDS)
        self._loop.call_soon_threadsafe(self._loop.stop)
        thread.join(_PARTING_SECONDS)
        if not thread.is_alive():
            self._loop.close()

    def _run(self, coroutine: Coroutine[Any, Any, Result]) -> Future[Result]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)
