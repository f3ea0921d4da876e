"""These are the workers that may grade one lab: admitting them as they come, and noticing when they
go.

Dask does the scheduling. Each task is restricted to the admitted workers, among which Dask moves
it when one is lost.
"""

from __future__ import annotations

import asyncio
import contextlib
import pickle
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from grader.core.errors import GraderError, UsageError
from grader.core.model import Outcome
from grader.core.text import plural
from grader.engine.workers.cluster import worker_session
from grader.engine.workers.cluster.link import CARRY_ON, Link, TaskFailed, seconds_setting
from grader.engine.workers.cluster.worker_session import Facts, Requirements, other_version
from grader.kit.lab import Lab
from grader.languages import HOST_LANGUAGE

_WAIT_SECONDS = 60
_ADMISSION_SECONDS = 60  # more, while a worker is there that has yet to answer
_REFRESH_SECONDS = 0.25
_STRAGGLER_SECONDS = 10  # how long a slow worker may keep the others from starting
_ADDRESSES_SHOWN = 3
# Doubtful, since a neighbour may have brought the workers down: it is tried again alone.
_LOST = Outcome(
    error="Cluster workers in turn were lost while they graded this work. Look at their logs and "
    "memory limits, or grade it without --cluster.",
    doubtful=True,
)


def languages_of(lab: Lab | None) -> list[str]:
    """List the languages that a worker needs. Tests run in Python whatever the lab's languages."""
    return list(dict.fromkeys([HOST_LANGUAGE, *(lab.languages if lab else ())]))


@dataclass(eq=False)
class _RemoteWorker:
    threads: int
    facts: Facts | None = None
    refusal: str = ""
    admitted: bool = False
    serving: asyncio.Task[None] = field(init=False)


class WorkerGroup:
    """This lives on the link's event loop. Other threads may read its attributes."""

    def __init__(
        self, link: Link, lab: Lab | None, private: Sequence[str], wanted: Requirements
    ) -> None:
        self.requirements: Future[Requirements] = Future()  # settled once, by the first workers
        self._link, self._private, self._wanted = link, private, wanted
        self._kit, self._languages = pickle.dumps(lab), languages_of(lab)
        self._name = uuid.uuid4().hex
        self._wait_seconds = seconds_setting("grader.worker-wait", _WAIT_SECONDS)
        self._workers: dict[str, _RemoteWorker] = {}
        self._refused: dict[str, str] = {}
        self._waiting = 0  # pieces of work that have no worker to go to
        self._settled = asyncio.Event()
        self._first_answer: float | None = None
        self._last_served = time.monotonic()
        self._error: Exception | None = None

    @property
    def width(self) -> int:
        return sum(each.threads for each in self._admitted().values())

    @property
    def refusals(self) -> list[str]:
        """Give a sentence for each reason."""
        current = {at: each.refusal for at, each in list(self._workers.items()) if each.refusal}
        by_reason: dict[str, list[str]] = {}
        for address, reason in sorted((self._refused | current).items()):
            by_reason.setdefault(reason, []).append(address)
        return [_refusal(addresses, reason) for reason, addresses in by_reason.items()]

    async def grade(self, files: bytes) -> Outcome:
        self._waiting += 1
        try:
            while not (chosen := self._admitted()):
                await self._pause()
        finally:
            self._waiting -= 1
        task = asyncio.create_task(self._link.run(chosen, worker_session.grade, self._name, files))
        try:
            # Dask would wait for ever for workers that have all gone.
            while not task.done() and any(each.admitted for each in chosen.values()):
                await self._pause(task)
            with contextlib.suppress(TaskFailed):
                reply = pickle.loads(task.result()) if task.done() else _LOST
                if isinstance(reply, Outcome):
                    return reply
                if isinstance(reply, Exception):
                    raise reply
                self._forget(reply)  # a new worker has the address of one that was admitted
            self._refresh(await self._link.workers())
            return _LOST
        finally:
            task.cancel()

    async def watch(self) -> None:
        try:
            while True:
                self._refresh(await self._link.workers())
                self._settle()
                self._insist_on_workers()
                await self._pause()
        except Exception as error:
            self._error = error
            if not self.requirements.done():
                self.requirements.set_exception(error)

    async def _pause(self, task: asyncio.Task[bytes] | None = None) -> None:
        if self._error:
            raise self._error
        if task:
            await asyncio.wait([task], timeout=_REFRESH_SECONDS)
        else:
            await asyncio.sleep(_REFRESH_SECONDS)

    def _admitted(self) -> dict[str, _RemoteWorker]:
        return {at: each for at, each in list(self._workers.items()) if each.admitted}

    def _refresh(self, present: dict[str, int]) -> None:
        for address, worker in list(self._workers.items()):
            if worker.serving.done():
                worker.serving.result()  # a fault of ours must end the run
            if address not in present:
                self._forget(address)
            elif worker.refusal:
                # Only now is it clear that the worker was not merely on its way out.
                self._refused[address] = worker.refusal
        for address in sorted(present.keys() - self._workers.keys()):
            worker = self._workers[address] = _RemoteWorker(present[address])
            worker.serving = asyncio.create_task(self._serve(address, worker))

    def _forget(self, address: str) -> None:
        if worker := self._workers.pop(address, None):
            worker.admitted = False
            worker.serving.cancel()

    async def _serve(self, address: str, worker: _RemoteWorker) -> None:
        """Question a worker, and hold its session. The hidden tests go only to a fit one."""
        link, ours = self._link, worker_session.version()
        trouble = "load the grader ({}; install it there, with the `cluster` extra, and restart it)"
        try:
            if (theirs := await link.version_on(address)) != ours:
                worker.refusal = other_version(theirs, ours)
                return
            trouble = "get ready to grade ({})"
            opening = self._name, self._private, self._languages
            with link.holding([address], worker_session.open_session, *opening) as lease:
                facts = pickle.loads(await link.result(lease))
                if not (differences := self._wanted.differences(facts)):
                    worker.facts = facts
                    self._first_answer = self._first_answer or time.monotonic()
                    self._settle()
                    await self._settled.wait()
                    differences = self.requirements.result().differences(facts)
                worker.refusal = "; ".join(differences)
                if not worker.refusal:
                    await link.run([address], worker_session.take_kit, self._name, self._kit)
                    worker.admitted = True
                    await asyncio.Future()  # until it is forgotten
        except TaskFailed as error:
            worker.refusal = f"it could not {trouble.format(error)}"

    def _settle(self) -> None:
        if self._settled.is_set() or self._first_answer is None:
            return
        workers = self._workers.values()
        fit = [each.facts for each in workers if each.facts]
        all_answered = all(each.facts or each.refusal for each in workers)
        if fit and (all_answered or time.monotonic() - self._first_answer > _STRAGGLER_SECONDS):
            self.requirements.set_result(self._wanted.settled_by(fit))
            self._settled.set()

    def _insist_on_workers(self) -> None:
        workers, began = self._workers.values(), self._settled.is_set()
        coming = any(not each.refusal for each in workers)
        patience = self._wait_seconds + _ADMISSION_SECONDS * coming
        if self.width or (began and not self._waiting):
            self._last_served = time.monotonic()
        elif workers and not coming and not began:
            raise UsageError(self._with_refusals("None of the cluster's workers may grade."))
        elif time.monotonic() - self._last_served > patience:
            raise GraderError(
                self._with_refusals(
                    f"The cluster has had no worker to grade with for {patience:g} s. "
                    f"Start some with `dask worker {self._link.address}`."
                )
            )

    def _with_refusals(self, lead: str) -> str:
        return "\n".join([lead, *(f"  {refusal}" for refusal in self.refusals), CARRY_ON])


def _refusal(addresses: list[str], reason: str) -> str:
    shown = ", ".join(addresses[:_ADDRESSES_SHOWN])
    if len(addresses) > _ADDRESSES_SHOWN:
        shown += f" and {plural(len(addresses) - _ADDRESSES_SHOWN, 'other')}"
    who = f"The worker {shown} was" if len(addresses) == 1 else f"Each of the workers {shown} was"
    return f"{who} refused: {reason}."
