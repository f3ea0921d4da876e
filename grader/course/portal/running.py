"""This module runs a portal's gradebook, labs, queue, jobs and output files."""

from __future__ import annotations

import contextlib
import functools
import logging
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from queue import Empty, SimpleQueue

from grader.core.errors import UsageError
from grader.core.model import Files, Source
from grader.course.changes import plans
from grader.course.changes.hand_ins import HandInWork, PickFile, Repeat, repeat_of
from grader.course.changes.marks import MendWork, Terms
from grader.course.changes.plans import Change, Consent, Plan, Unconfirmed
from grader.course.changes.regrades import (
    FinishRun,
    Regrade,
    finish_upgrade,
    follow_kit,
    follow_term_rules,
    kit_is_held,
)
from grader.course.changes.rosters import AdmitClass, ListStudents, StoredSheet, roster_of
from grader.course.grading.kits import lab_in_force, version_of
from grader.course.grading.lab_state import LabState, Refusal, lab_state_of
from grader.course.grading.queue import GradingJob, GradingQueue
from grader.course.intake.table import read_bytes
from grader.course.outputs.lab import draw_in_worker
from grader.course.portal import links, reviewing
from grader.course.portal.attempts import doubt_about, unpack
from grader.course.portal.jobs import JobRunner
from grader.course.portal.served_labs import ServedLabs
from grader.course.store import Gradebook
from grader.course.store.book import KitVersion, Sheet
from grader.course.store.database import exclusive
from grader.course.store.portal import Job
from grader.course.store.work import PORTAL, HandIn
from grader.course.tasks import batch, mending
from grader.course.tasks.mending import Mendable
from grader.course.values.notices import Notice, Remedy
from grader.engine import pipeline
from grader.engine.mending.files import editable
from grader.engine.workers.pool import Pool
from grader.kit.lab import Lab
from grader.kit.load import Kit, open_kit

UPKEEP_SECONDS = 2  # how often the kit is looked at, and the longest rest between two drawings
_UNPACKING_AT_ONCE = 4  # an archive may take hundreds of megabytes before it is refused
_MEND_SECONDS = 120  # how long a form waits for the run of its mend
_NOBODY = Consent(unseen_too=True)  # a student's own act, or the end of one, waits for no staff

log = logging.getLogger("grader.portal")


@dataclass(frozen=True)
class Setup:
    roster: Path | None  # without one, no student gets a new link
    out_dir: Path
    address: str  # what links begin with
    staff: Sequence[str] = ()
    lab_id: str | None = None
    rubric: Path | None = None
    jobs: int | None = None
    accept_risk: bool = False


@dataclass(frozen=True)
class Taken:
    state: LabState  # with the attempt in it
    attempt: HandIn
    repeat: bool  # the same files had been taken already


@dataclass(frozen=True)
class Workers:
    """These workers do whatever takes long in other processes, so that it delays no page."""

    graders: Pool
    readers: Pool  # of uploads
    scorers: Pool
    drawers: Pool


class Portal:
    def __init__(self, book: Gradebook, labs: ServedLabs, workers: Workers) -> None:
        self.book, self.labs, self._workers = book, labs, workers
        self.queue = GradingQueue(book, workers.graders)
        self.jobs = JobRunner(book, labs, self.queue, self.commit)
        self.notices: list[Notice] = []  # on the roster that it was started with
        self._lock = threading.Lock()
        self._undrawn = {lab.id for lab in labs}
        self._drawing: set[str] = set()
        self._queued: set[int] = set()  # hand-ins
        self._followed: dict[str, tuple[KitVersion, KitVersion | None]] = {}
        self._term_followed: Kit | None = None
        self._following = threading.Lock()
        self._news, self._stopped = threading.Event(), threading.Event()
        self._unpacking = threading.Semaphore(_UNPACKING_AT_ONCE)
        self._own_lock: dict[int, threading.Lock] = {}  # so that nobody takes all of those places
        self._complaints: dict[str, str] = {}
        self._upkeep = threading.Thread(target=self._keep_up, daemon=True)

    def start(self) -> None:
        self.jobs.resume()
        self.follow_kit()
        self._queue_hand_ins(lab.id for lab in self.labs)
        threading.Thread(target=self.queue.serve, daemon=True).start()
        self._upkeep.start()

    def stop(self) -> None:
        self.queue.stop()
        self._stopped.set()
        self._news.set()

    def close(self) -> None:
        """Leave the output files current."""
        self.stop()
        self._upkeep.join()
        self._draw()

    def lab(self, lab_id: str) -> Lab:
        """Give a lab as its grades and pages go by it. `labs` has it as it is on disk."""
        return lab_in_force(self.book, lab_id)

    def plan_of(self, change: Change, author: str) -> Plan:
        return plans.plan_of(self.book, change, author, self._workers.scorers)

    def commit(self, change: Change, consent: Consent) -> Plan:
        """Make a change. Any runs and output files that it calls for follow in the background."""
        plan = plans.commit(self.book, change, consent, self._workers.scorers)
        served = [lab_id for lab_id in plan.labs if self.labs.get(lab_id)]
        self._queue_hand_ins(served)
        self._redraw(plan.labs)
        return plan

    def take(self, lab: Lab, student: int, sent: Files, now: datetime, warned: str = "") -> Taken:
        """Take an upload, which is on the disk when this returns."""
        with self._own_lock.setdefault(student, threading.Lock()):
            on_disk = self.labs[lab.id]
            with self._unpacking:
                work = unpack(on_disk, sent, self.labs)
                if doubt := self._workers.readers.submit(doubt_about, on_disk, work).result():
                    raise Refusal(doubt)
            repeat = False
            try:
                self.commit(HandInWork(lab.id, student, work, now, warned), _NOBODY)
            except Repeat:
                repeat = True
            state = lab_state_of(self.book, lab, student, now)
            return Taken(state, repeat_of(state, work) or state.uploads[-1], repeat)

    def regrade(self, lab_id: str, author: str, hand_in: int | None = None) -> int:
        """Begin a regrade by the kit as it is now, and give the job's number."""
        with self._following:
            self._read_kit()
            if self.labs.trouble:
                cause = f"The kit has a mistake, so nothing was regraded. {self.labs.trouble}"
                raise UsageError(cause)
            return self.jobs.regrade(lab_id, author, hand_in)

    def unrun_files(self, lab_id: str, work: str) -> list[tuple[Source, bool]]:
        files = self.book.blobs.files(work)
        found = self._workers.readers.submit(reviewing.readable_files, self.labs[lab_id], files)
        return found.result()

    def pick_file(self, state: LabState, work: str, number: str) -> PickFile:
        """Give the change that grades one of `unrun_files`, counted from 0, as the main file."""
        lab, is_theirs = self.labs[state.lab.id], any(e.work == work for e in state.attempts)
        listed = self.unrun_files(lab.id, work) if is_theirs else []
        paths = {str(at): each.name for at, (each, _) in enumerate(listed)}
        if number not in paths:
            raise UsageError("This work has no such file.")
        files, path = self.book.blobs.files(work), paths[number]
        kept = self._workers.readers.submit(reviewing.files_around, lab, files, path).result()
        return PickFile(lab.id, state.entry.student, work, path, kept)

    def editable_code(self, work: Mendable) -> list[Source]:
        """List the code that staff may edit, as it is with any mend."""
        lab = self.labs[work.lab_id]
        return self._workers.readers.submit(editable, lab, work.current).result()

    def mend(self, work: Mendable, files: Files, terms: Terms, author: str) -> MendWork:
        """Grade a student's mended files, and give the change that would make them count."""
        lab = self.labs[work.lab_id]
        terms.deduction(self.lab(lab.id))
        mending.require_same_tests(work, lab)

        def run(mended: str) -> int:
            runs: SimpleQueue[int] = SimpleQueue()
            # With a sender it takes turns with uploads, and does not wait for a regrade.
            job = GradingJob(lab, mended, lambda _, number: runs.put(number), sender=author)
            self.queue.add([job])
            try:
                return runs.get(timeout=_MEND_SECONDS)
            except Empty:
                raise UsageError("The mend is still in the queue. Send it again shortly.") from None

        change = mending.prepare(self.book, work, files, terms, run)
        if change is None:
            raise UsageError("The code is as the student wrote it, so there is no mend to save.")
        return change

    def draw_now(self, lab_id: str) -> None:
        self._workers.drawers.submit(draw_in_worker, self.lab(lab_id), self.book.out_dir).result()

    def is_busy(self, lab_id: str) -> bool:
        """Tell whether results or output files are still to come."""
        is_undrawn = lab_id in self._undrawn | self._drawing and lab_id not in self._complaints
        is_working = any(job.state == "working" for job in self.book.jobs.unfinished(lab_id))
        return is_working or is_undrawn or bool(self.queue.pending(lab_id))

    def is_queued(self, hand_in: HandIn) -> bool:
        jobs = (job for lab in self.labs for job in self.book.jobs.unfinished(lab.id))
        is_rerun = any(job.hand_in == hand_in.id and job.state == "working" for job in jobs)
        return is_rerun or (hand_in.run is None and bool(hand_in.work))

    def troubles(self, lab_id: str) -> list[Notice]:
        """List what only the running portal knows."""
        found = self.kit_troubles()
        if files := self._complaints.get(lab_id):
            found.append(Notice(f"The output files on the server could not be written. {files}"))
        if self.is_held(lab_id) and not self.book.jobs.unfinished(lab_id):
            found.append(kit_is_held(lab_id))
        return found

    def is_held(self, lab_id: str) -> bool:
        """Tell whether a lab has been edited on disk, and that has not come into force."""
        if lab_id not in self._followed:
            return False
        return self._followed[lab_id][0] != self.book.labs.version(lab_id)

    def kit_troubles(self) -> list[Notice]:
        if not self.labs.trouble:
            return []
        return [
            Notice(f"The kit has a mistake, so it is served as it was before. {self.labs.trouble}")
        ]

    def admit_class(self, sheet: Sheet) -> None:
        """Give the roster's students links and rows. What would move released grades waits."""
        stored, is_listed = StoredSheet.of(self.book, sheet), False
        with contextlib.suppress(Unconfirmed):
            self.notices += self.commit(ListStudents(stored, with_links=True), Consent()).notices
            is_listed = True
        for lab in self.labs:
            for job in self.book.jobs.unfinished(lab.id):
                if job.kind == "roster":
                    self.jobs.discard(job)
            if is_listed and self.book.labs.own_sheet(lab.id, PORTAL) == sheet:
                continue  # stating it again would undo what later lists have stated
            change = AdmitClass(lab.id, stored, links_too=not is_listed)
            try:
                plan = self.commit(change, Consent())
                self.notices += [replace(notice, lab=lab.id) for notice in plan.notices]
            except Unconfirmed:
                self.jobs.hold(Job(lab.id, "roster", "", roster=sheet[0]), change)
                cause = f"{sheet[0]} would move released grades of `{lab.id}`, so there it waits."
                self.notices.append(Notice(cause, Remedy.SEE_JOB, lab.id))

    def follow_kit(self) -> None:
        """Bring edits of the kit into force. Those that staff must confirm become jobs."""
        with self._following:
            self._read_kit()
            for lab in self.labs:
                self._follow(lab)
            if self._term_followed is not self.labs.kit:
                follow_term_rules(self.book, self.labs.kit)
                self._term_followed = self.labs.kit

    def _read_kit(self) -> None:
        if self.labs.refresh() and self.labs.trouble:
            log.warning("The kit has a mistake, so it stays as it was.\n%s", self.labs.trouble)

    def _follow(self, lab: Lab) -> None:
        on_disk, in_force = (
            version_of(self.book, self.labs.kit, lab),
            self.book.labs.version(lab.id),
        )
        if self._followed.get(lab.id) == (on_disk, in_force):
            return
        jobs = self.book.jobs.unfinished(lab.id)
        if any(job.state == "working" and job.hand_in is None for job in jobs):
            return  # it brings the kit into force itself
        for job in jobs:
            if job.kind == "kit":
                self.jobs.discard(job)
        try:
            if on_disk != in_force:
                self.commit(Regrade(lab.id, on_disk), Consent())
        except Unconfirmed as question:
            needs_runs = any(
                each.notice.remedy is Remedy.REGRADE for each in question.plan.cautions
            )
            regrades = [job for job in jobs if job.kind == "regrade" and job.state == "waiting"]
            held = [self.jobs.held(job).change for job in regrades]
            if not any(isinstance(each, Regrade) and each.version == on_disk for each in held):
                if needs_runs:
                    self.jobs.regrade(lab.id, "")
                else:
                    self.jobs.hold(Job(lab.id, "kit", ""), Regrade(lab.id, on_disk))
        self._followed[lab.id] = on_disk, self.book.labs.version(lab.id)

    def _queue_hand_ins(self, lab_ids: Iterable[str]) -> None:
        """Queue the hand-ins that wait.

        A hand-in waits for as long as it has no run, so the gradebook is the real queue.
        """
        for lab_id in lab_ids:
            with self.book.transaction(write=False), self._lock:
                new = [e for e in self.book.hand_ins.ungraded(lab_id) if e.id not in self._queued]
                self._queued.update(each.id for each in new)
            self.queue.add(self._grading_job(lab_id, each) for each in new)

    def _grading_job(self, lab_id: str, hand_in: HandIn) -> GradingJob:
        def finished(work: str, run: int) -> None:
            self.commit(FinishRun(lab_id, work, run), _NOBODY)
            self._queued.discard(hand_in.id)

        return GradingJob(self.labs[lab_id], hand_in.work, finished, hand_in.id, hand_in.owner)

    def _redraw(self, lab_ids: Iterable[str]) -> None:
        with self._lock:
            self._undrawn.update(lab_ids)
        self._news.set()

    def _keep_up(self) -> None:
        looked_at = time.monotonic()
        while not self._stopped.is_set():
            self._news.clear()
            if time.monotonic() - looked_at >= UPKEEP_SECONDS:
                looked_at = time.monotonic()
                try:
                    self.follow_kit()
                except Exception as error:  # such as a full disk; it is tried again
                    log.error("The kit could not be followed just now: %s", error)
            began = time.monotonic()
            self._draw()
            # Resting as long again lets the changes of a busy hour share one drawing.
            self._stopped.wait(min(UPKEEP_SECONDS, 2 * (time.monotonic() - began)))
            self._news.wait(max(0, looked_at + UPKEEP_SECONDS - time.monotonic()))

    def _draw(self) -> None:
        with self._lock:
            self._drawing, self._undrawn = self._undrawn, set()
        for lab_id in sorted(self._drawing):
            try:
                self.draw_now(lab_id)
            except Exception as error:
                if self._complaints.get(lab_id) != str(error):
                    log.error("The output files of %s could not be written: %s", lab_id, error)
                self._complaints[lab_id] = str(error)
                with self._lock:
                    self._undrawn.add(lab_id)
            else:
                self._complaints.pop(lab_id, None)
        self._drawing = set()


@contextlib.contextmanager
def open_portal(setup: Setup) -> Iterator[Portal]:
    """Open the gradebook and start the portal's work.

    All that could be refused is read before anything is written.
    """
    kit = open_kit(setup.rubric)
    if kit.rubric.audience == "students":
        raise UsageError(f"{kit.path} is a handout's copy. Name the staff's with --rubric FILE.")
    lab_ids = [kit.lab_id(setup.lab_id)] if setup.lab_id else list(kit.rubric.labs)
    sheet = (setup.roster.name, read_bytes(setup.roster)) if setup.roster else None
    if sheet:
        roster_of(sheet)
    with contextlib.ExitStack() as stack:
        graders = stack.enter_context(Pool(setup.jobs, _private(kit, setup), setup.accept_risk))
        graders.check_isolation()
        prove = functools.partial(_prove, graders)
        labs = ServedLabs(kit, lab_ids, prove)
        for lab in _untried(labs, setup.out_dir):
            prove(lab)
        book = stack.enter_context(Gradebook(setup.out_dir, create=True))
        busy = f"Another `grader serve` is using {setup.out_dir}. Stop it, or change --out."
        stack.enter_context(exclusive(setup.out_dir / ".portal.lock", refusal=busy))
        book.verify()
        book.links.harden()
        finish_upgrade(book)
        for lab in labs:
            book.labs.add(lab.id, kit.path)
            if book.labs.version(lab.id) is None:
                follow_kit(book, kit, lab)
        readers, scorers, drawers = (stack.enter_context(Pool(count)) for count in (2, 1, 1))
        portal = Portal(book, labs, Workers(graders, readers, scorers, drawers))
        if sheet:
            portal.admit_class(sheet)
        links.admit_staff(book, setup.staff)
        book.links.set_address(setup.address)
        links.write_links(book)
        portal.start()
        stack.callback(portal.close)
        yield portal


def _private(kit: Kit, setup: Setup) -> list[Path]:
    more = [setup.out_dir, setup.roster]
    if not Gradebook.exists(setup.out_dir):
        return batch.private_paths(None, kit, more)
    with Gradebook(setup.out_dir) as book:
        return batch.private_paths(book, kit, more)


def _untried(labs: ServedLabs, out_dir: Path) -> list[Lab]:
    """Pick what has yet to be tried.

    Tests that have been seen to work need not hold up a restart.
    """
    if not Gradebook.exists(out_dir):
        return list(labs)
    with Gradebook(out_dir) as book:
        return [lab for lab in labs if not book.runs.any_sound(lab.id, lab.fingerprint)]


def _prove(graders: Pool, lab: Lab) -> None:
    graders.submit(_collect_tests, lab).result()


def _collect_tests(lab: Lab) -> None:
    pipeline.current().checks(lab)
