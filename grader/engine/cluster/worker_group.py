"""The workers that grade one lab: admitting them as they come, and noticing when they go.

Dask would move a lost task to any worker at all, so each task is tied to one that was admitted,
and is handed out afresh from here.
"""

from __future__ import annotations

import asyncio
import contextlib
import pickle
import time
from collections.abc import Sequence
from concurrent.futures import Future

from grader.core.errors import GraderError, UsageError
from grader.core.text import plural
from grader.engine.cluster.link import CARRY_ON, Link, TaskFailed, seconds_setting
from grader.engine.cluster.remote_worker import Job, Member, Refused
from grader.engine.cluster.requirements import Standard
from grader.kit.lab import Lab

_WAIT_SECONDS = 60
_ADMISSION_SECONDS = 60  # more, while a worker is there that has yet to answer
_MUSTER_SECONDS = 0.5
_STRAGGLER_SECONDS = 10  # how long a slow worker may keep the others from starting
_ADDRESSES_SHOWN = 3


def languages_of(lab: Lab | None) -> list[str]:
    """Tests run in Python whatever the lab's languages."""
    return list(dict.fromkeys(["python", *(lab.languages if lab else ())]))


class Crew:
    """Lives on the link's event loop. Other threads may read its attributes."""

    def __init__(
        self, link: Link, lab: Lab | None, private: Sequence[str], wanted: Standard
    ) -> None:
        self.standard: Future[Standard] = Future()  # settled once, by the first workers
        self._link, self._private, self._wanted = link, private, wanted
        self._kit, self._languages = pickle.dumps(lab), languages_of(lab)
        self._wait_seconds = seconds_setting("grader.worker-wait", _WAIT_SECONDS)
        self._members: dict[str, Member] = {}
        self._serving: dict[str, asyncio.Task[None]] = {}
        self._refused: dict[str, str] = {}
        self._queue: asyncio.Queue[Job] = asyncio.Queue()
        self._unfinished: set[Job] = set()
        self._settled, self._news = asyncio.Event(), asyncio.Event()
        self._first_answer: float | None = None
        self._last_manned = time.monotonic()
        self._error: Exception | None = None

    @property
    def width(self) -> int:
        return sum(member.threads for member in list(self._members.values()) if member.ready)

    @property
    def refusals(self) -> list[str]:
        """A sentence for each reason."""
        current = {m.address: m.refusal for m in list(self._members.values()) if m.refusal}
        by_reason: dict[str, list[str]] = {}
        for address, reason in sorted((self._refused | current).items()):
            by_reason.setdefault(reason, []).append(address)
        return [_refusal(addresses, reason) for reason, addresses in by_reason.items()]

    def add(self, job: Job) -> None:
        if self._error:
            job.finish(self._error)
        else:
            self._unfinished.add(job)
            self._queue.put_nowait(job)

    async def watch(self) -> None:
        try:
            while True:
                self._news.clear()
                self._muster(await self._link.workers())
                self._settle()
                self._unfinished = {job for job in self._unfinished if not job.future.done()}
                self._insist_on_workers()
                with contextlib.suppress(asyncio.TimeoutError):
                    await asyncio.wait_for(self._news.wait(), _MUSTER_SECONDS)
        except Exception as error:
            self._error = error
            if not self.standard.done():
                self.standard.set_exception(error)
            for job in self._unfinished:
                job.finish(error)
        finally:
            for job in self._unfinished:
                job.future.cancel()
            for task in self._serving.values():
                task.cancel()

    def _muster(self, present: dict[str, int]) -> None:
        for address, member in list(self._members.items()):
            task = self._serving[address]
            if task.done():
                task.result()  # a fault of ours must end the run
            if address in present and member.refusal:
                # Only now is it clear that the worker was not merely on its way out.
                self._refused[address] = member.refusal
            elif address not in present or task.done():
                del self._members[address]
                self._serving.pop(address).cancel()
        for address in sorted(present.keys() - self._members.keys()):
            member = self._members[address] = Member(self._link, address, present[address])
            self._serving[address] = asyncio.create_task(self._serve(member))

    async def _serve(self, member: Member) -> None:
        try:
            await self._admit(member)
            with contextlib.suppress(TaskFailed):  # if it is still there, it is admitted anew
                await member.work(self._queue)
        except Refused as reason:
            member.refusal = str(reason)
        except TaskFailed as error:
            member.refusal = f"it could not get ready to grade ({error})"
        finally:
            member.dismiss()
            self._news.set()

    async def _admit(self, member: Member) -> None:
        """The hidden tests go only to a worker that has been found fit."""
        facts = await member.question(self._private, self._languages)
        if not (differences := self._wanted.differences(facts)):
            member.facts = facts
            self._first_answer = self._first_answer or time.monotonic()
            self._news.set()
            await self._settled.wait()
            differences = self.standard.result().differences(facts)
        if differences:
            raise Refused("; ".join(differences))
        await member.give_kit(self._kit)

    def _settle(self) -> None:
        if self._settled.is_set() or self._first_answer is None:
            return
        members = self._members.values()
        all_answered = all(member.facts or member.refusal for member in members)
        if all_answered or time.monotonic() - self._first_answer > _STRAGGLER_SECONDS:
            fit = [member.facts for member in members if member.facts]
            if fit:
                self.standard.set_result(self._wanted.settled_by(fit))
                self._settled.set()

    def _insist_on_workers(self) -> None:
        members, began = self._members.values(), self._settled.is_set()
        coming = any(not member.refusal for member in members)
        patience = self._wait_seconds + _ADMISSION_SECONDS * coming
        if self.width or (began and not self._unfinished):
            self._last_manned = time.monotonic()
        elif members and not coming and not began:
            raise UsageError(self._unmanned("None of the cluster's workers may grade."))
        elif time.monotonic() - self._last_manned > patience:
            raise GraderError(
                self._unmanned(
                    f"The cluster has had no worker to grade with for {patience:g} s. "
                    f"Start some with `dask worker {self._link.address}`."
                )
            )

    def _unmanned(self, lead: str) -> str:
        return "\n".join([lead, *(f"  {refusal}" for refusal in self.refusals), CARRY_ON])


def _refusal(addresses: list[str], reason: str) -> str:
    shown = ", ".join(addresses[:_ADDRESSES_SHOWN])
    if len(addresses) > _ADDRESSES_SHOWN:
        shown += f" and {plural(len(addresses) - _ADDRESSES_SHOWN, 'other')}"
    who = f"The worker {shown} was" if len(addresses) == 1 else f"Each of the workers {shown} was"
    return f"{who} refused: {reason}."
