"""One Dask worker as the client sees it: questioned, given the kit, then fed work."""

from __future__ import annotations

import asyncio
import contextlib
import pickle
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from dataclasses import dataclass, field
from typing import Any

from grader.core.model import Outcome
from grader.engine.cluster import worker_session
from grader.engine.cluster.link import Link, TaskFailed
from grader.engine.cluster.requirements import Facts, other_version

# The first loss may be a neighbour's doing. After it, the work has each worker to itself.
MOST_LOSSES = 3
_JOBS_PER_THREAD = 2  # so that the next is there while a result travels
_DEADLY = (
    f"{MOST_LOSSES} cluster workers in turn were lost while they graded this work. Look at their "
    "logs and memory limits, or grade it without --cluster."
)


class Refused(Exception):
    """Why a worker may not grade."""


@dataclass(eq=False)
class Job:
    files: bytes
    future: Future[Outcome] = field(default_factory=Future)
    losses: int = 0  # workers that went while they held it

    def finish(self, result: Outcome | Exception) -> None:
        with contextlib.suppress(InvalidStateError):  # it was cancelled meanwhile
            if isinstance(result, Exception):
                self.future.set_exception(result)
            else:
                self.future.set_result(result)


class Member:
    def __init__(self, link: Link, address: str, threads: int) -> None:
        self.address, self.threads = address, threads
        self.facts: Facts | None = None
        self.refusal = ""
        self.ready = False
        self._link = link
        self._name = uuid.uuid4().hex
        self._lease: Any = None
        self._door = asyncio.Lock()  # held by the one slot that may take the next job
        self._busy = 0
        self._idle = asyncio.Event()
        self._idle.set()

    async def question(self, private: Sequence[str], languages: Sequence[str]) -> Facts:
        try:
            version = await self._link.version_on(self.address)
        except TaskFailed as error:
            raise Refused(
                f"it could not load the grader ({error}; install it there, with the `cluster` "
                "extra, and restart it)"
            ) from error
        if version != worker_session.version():
            raise Refused(other_version(version, worker_session.version()))
        key, opening = worker_session.lease_key(self._name), (self._name, private, languages)
        self._lease = self._link.start(self.address, key, worker_session.open_station, *opening)
        facts: Facts = pickle.loads(await self._link.result(self._lease))
        return facts

    async def give_kit(self, lab: bytes) -> None:
        await self._call(worker_session.take_kit, lab)

    def dismiss(self) -> None:
        self.ready = False
        if self._lease is not None:
            self._lease.release()

    async def work(self, jobs: asyncio.Queue[Job]) -> None:
        """Take jobs until the worker is lost. Those that it held go back to the queue."""
        count = self.threads * _JOBS_PER_THREAD
        slots = [asyncio.create_task(self._fill_slot(jobs)) for _ in range(count)]
        self.ready = True
        try:
            await asyncio.gather(*slots)
        finally:
            for slot in slots:
                slot.cancel()

    async def _fill_slot(self, jobs: asyncio.Queue[Job]) -> None:
        while True:
            with contextlib.ExitStack() as holding:
                async with self._door:
                    job = await jobs.get()
                    holding.callback(_requeue_if_unfinished, job, jobs)
                    if job.losses:
                        await self._idle.wait()
                        await self._grade(job)
                        continue
                await self._grade(job)

    async def _grade(self, job: Job) -> None:
        if job.future.done():
            return
        self._busy += 1
        self._idle.clear()
        try:
            reply = await self._call(worker_session.grade, job.files)
            if reply is None:
                raise TaskFailed("it is no longer the worker that was admitted")
            job.finish(pickle.loads(reply))
        except (TaskFailed, asyncio.CancelledError):
            job.losses += 1
            if job.losses >= MOST_LOSSES and self._link.connected:
                job.finish(Outcome(error=_DEADLY))
            raise
        finally:
            self._busy -= 1
            if not self._busy:
                self._idle.set()

    async def _call(self, function: Callable[[str, bytes], Any], data: bytes) -> Any:
        # Always a new key, or Dask could answer a second try with the result of the first.
        key = f"grader-{function.__name__}-{uuid.uuid4().hex}"
        future = self._link.start(self.address, key, function, self._name, data)
        try:
            return await self._link.result(future)
        finally:
            future.release()  # type: ignore[no-untyped-call]


def _requeue_if_unfinished(job: Job, jobs: asyncio.Queue[Job]) -> None:
    if not job.future.done():
        jobs.put_nowait(job)
