"""This module prepares an upload or a regrade in the background, and then commits it.

One that has cautions waits in the gradebook until staff confirm its plan. One that a crash
interrupts is begun again at the next start, and finds its finished runs.
"""

from __future__ import annotations

import contextlib
import logging
import os
import re
import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import TypeAdapter

from grader.core.disk import replacing
from grader.core.errors import GraderError, UsageError
from grader.course.changes.plans import Change, Consent, Ledger, Plan, Unconfirmed
from grader.course.changes.regrades import Regrade
from grader.course.changes.rosters import AdmitClass
from grader.course.changes.uploads import Delivery, Upload
from grader.course.exports.making import check_sheet
from grader.course.grading.kits import version_of
from grader.course.grading.queue import GradingJob, GradingQueue
from grader.course.intake.downloads import is_list
from grader.course.intake.table import MAX_BYTES as MAX_TABLE_BYTES
from grader.course.portal.served_labs import ServedLabs
from grader.course.store import Gradebook
from grader.course.store.book import Sheet
from grader.course.store.portal import Job, JobKind
from grader.course.tasks import batch
from grader.course.values.notices import Notice, Progress, notices_in
from grader.kit.lab import Lab

MAX_BYTES = 2 * 2**30
_LONGEST_NAME = 200  # bytes
_CHANGES: dict[JobKind, type[Change]] = {
    "upload": Upload,
    "regrade": Regrade,
    "kit": Regrade,
    "roster": AdmitClass,
}

log = logging.getLogger("grader.portal")


@dataclass(frozen=True)
class SentFile:
    name: str
    content: BinaryIO

    @property
    def safe_name(self) -> str:
        """Give its own name as far as that is safe, since a platform is partly known by it."""
        name = re.sub(r"[\x00-\x1f]", "", re.split(r"[/\\]", self.name)[-1]).lstrip(". ")
        return name.encode(errors="replace")[-_LONGEST_NAME:].decode(errors="ignore") or "file"

    def as_sheet(self) -> Sheet:
        """Read a table, or just enough of it to refuse it."""
        return self.safe_name, self.content.read(MAX_TABLE_BYTES + 1)


@dataclass(frozen=True)
class FinishJob(Change):
    """This makes a job's change.

    The job ends in the same transaction, so that it is made only once.
    """

    job: Job
    change: Change

    def apply(self, ledger: Ledger) -> None:
        job = ledger.book.jobs.get(self.job.lab_id, self.job.id)
        if job is None or job.state not in ("working", "waiting"):
            raise UsageError(f"{self.job.title} has been applied or discarded already.")
        self.change.apply(ledger)
        ledger.book.jobs.end(job.id, "done", ledger.notices, ledger.number)


class Steps(Progress):
    """This says how far a job is."""

    title, total, done = "Starting", 0, 0

    def begin(self, title: str, total: int) -> None:
        self.title, self.total, self.done = title, total, 0

    def advance(self, steps: int = 1) -> None:
        self.done += steps

    def __str__(self) -> str:
        return f"{self.title}: {self.done:,} of {self.total:,}" if self.total else self.title


class JobRunner:
    def __init__(
        self,
        book: Gradebook,
        labs: ServedLabs,
        queue: GradingQueue,
        commit: Callable[[Change, Consent], Plan],
    ) -> None:
        self._book, self._labs, self._queue, self._commit = book, labs, queue, commit
        self._lock = threading.Lock()
        self.steps: dict[int, Steps] = {}  # of the jobs under way, by number

    def resume(self) -> None:
        for lab in self._labs:
            for job in self._book.jobs.unfinished(lab.id):
                if job.state == "working":
                    self._start(job)

    def upload(
        self,
        lab_id: str,
        download: SentFile,
        roster: SentFile | None,
        whole_class: bool,
        author: str,
    ) -> int:
        """Take a download, which is on the disk when this returns. Give the job's number."""
        with self._lock:
            if self._is_uploading(lab_id):
                raise UsageError("Another download is being graded. Send yours once that is done.")
            path = self._save(lab_id, "download", download)
            if is_list(path):  # cloning would lend a browser the server's own disk and keys
                raise UsageError(
                    f"{path.name} is a sheet or a list. The download must be a zip of the "
                    "submissions or of the clones. A class list goes under “The roster”."
                )
            roster_name = self._save(lab_id, "roster", roster).name if roster else ""
            return self._add(Job(lab_id, "upload", author, path.name, roster_name, whole_class))

    def regrade(self, lab_id: str, author: str, hand_in: int | None = None) -> int:
        """Run the class by the kit as it is now; or one hand-in again, trusting no stored run."""
        with self._lock:
            for each in self._book.jobs.unfinished(lab_id):
                if each.kind in ("regrade", "kit") and hand_in in (None, each.hand_in):
                    self.discard(each)
            return self._add(Job(lab_id, "regrade", author, hand_in=hand_in))

    def hold(self, job: Job, change: Change) -> None:
        """Let a change wait for staff, as a new job unless it has a number."""
        with self._book.transaction():
            packed = _adapter(job).dump_json(change)
            self._book.jobs.hold(job.id or self._book.jobs.add(job), packed)

    def held(self, job: Job) -> FinishJob:
        """Give the change of a job that waits, with the rubric as it is now."""
        try:
            change = _adapter(job).validate_json(self._book.jobs.held_change(job.id) or b"")
        except ValueError:
            raise UsageError(f"{job.title} no longer waits. Begin it again, if need be.") from None
        version = version_of(self._book, self._labs.kit, self._labs[job.lab_id])
        if isinstance(change, Upload) and change.regrade.version.tests == version.tests:
            change = replace(change, regrade=replace(change.regrade, version=version))
        elif isinstance(change, Regrade) and (
            change.version.tests == version.tests or not change.runs
        ):
            change = replace(change, version=version)
        return FinishJob(job, change)

    def discard(self, job: Job) -> None:
        self._book.jobs.end(job.id, "discarded")

    def keep_export_sheet(self, lab_id: str, format_name: str, sent: SentFile) -> None:
        check_sheet(sent.as_sheet(), format_name)
        sent.content.seek(0)
        with self._lock:
            self._save(lab_id, _sheet_kind(format_name), sent)

    def export_sheet(self, lab_id: str, format_name: str) -> Sheet | None:
        """Give the sheet that came for this platform since the last roster did."""
        path = next(self._folder(lab_id, _sheet_kind(format_name)).glob("[!.]*"), None)
        return (path.name, path.read_bytes()) if path else None

    def _add(self, job: Job) -> int:
        job = replace(job, id=self._book.jobs.add(job))
        self._start(job)
        return job.id

    def _start(self, job: Job) -> None:
        self.steps[job.id] = Steps()
        threading.Thread(target=self._work, args=(job,), daemon=True).start()

    def _work(self, job: Job) -> None:
        try:
            change = self._prepare(job, self.steps[job.id])
            self.steps[job.id].begin("Working out the scores", 0)
            try:
                self._commit(FinishJob(job, change), Consent(job.author))
            except Unconfirmed:
                self.hold(job, change)
        except UsageError as error:
            self._refuse(job, [self._without_paths(job, each) for each in notices_in(error)])
        except Exception as error:  # such as a full disk
            if not self._queue.is_stopped:
                log.error("%s failed: %s", job.title, error)
                self._refuse(job, [Notice(f"It could not be finished ({error}). Begin it again.")])
        finally:
            del self.steps[job.id]
        if job.kind == "upload" and not self._queue.is_stopped:
            self._remove_download(job.lab_id)

    def _remove_download(self, lab_id: str) -> None:
        """Delete a download whose files are stored, unless another has taken its place."""
        with self._lock, contextlib.suppress(GraderError):
            if not self._is_uploading(lab_id):
                shutil.rmtree(self._folder(lab_id, "download"), ignore_errors=True)

    def _is_uploading(self, lab_id: str) -> bool:
        unfinished = self._book.jobs.unfinished(lab_id)
        return any(each.kind == "upload" and each.state == "working" for each in unfinished)

    def _prepare(self, job: Job, steps: Steps) -> Change:
        kit, lab = self._labs.kit, self._labs[job.lab_id]
        delivery = self._deliver(job, lab, steps) if job.kind == "upload" else None
        if job.hand_in is None:
            works = batch.works_to_run(self._book, lab.id, delivery)
        else:
            works = [each.work for each in self._book.hand_ins.numbered([job.hand_in]).values()]
            works += self._book.marks.mended_works(lab.id, works[0])
        runs: dict[str, int] = {}
        done = threading.Event()

        def finished(work: str, run: int) -> None:
            runs[work] = run
            steps.done = len(runs)
            if len(runs) == len(works):
                done.set()

        steps.begin("Grading", len(works))
        if works:
            rerun = job.hand_in is not None
            self._queue.add(GradingJob(lab, work, finished, rerun=rerun) for work in works)
            done.wait()
        if self._labs[lab.id].fingerprint == lab.fingerprint:  # the rubric may have been edited
            kit, lab = self._labs.kit, self._labs[lab.id]
        regrade = Regrade(lab.id, version_of(self._book, kit, lab), runs, job.hand_in)
        return regrade if delivery is None else Upload(delivery, regrade)

    def _deliver(self, job: Job, lab: Lab, steps: Steps) -> Delivery:
        roster = self._folder(lab.id, "roster") / job.roster if job.roster else None
        source = batch.Source(
            self._folder(lab.id, "download") / job.download, roster, job.whole_class
        )
        with batch.open_source(source, self._labs.kit, lab, self._book.out_dir) as reading:
            delivery = batch.deliver(self._book, lab, reading, steps)
        if roster:
            for stale in self._folder(lab.id, "").glob("sheet-*"):
                shutil.rmtree(stale)
        return delivery

    def _refuse(self, job: Job, notices: list[Notice]) -> None:
        with contextlib.suppress(GraderError):
            self._book.jobs.end(job.id, "refused", notices)

    def _folder(self, lab_id: str, kind: str) -> Path:
        return self._book.out_dir.resolve() / ".uploads" / lab_id / kind

    def _save(self, lab_id: str, kind: str, sent: SentFile) -> Path:
        path = self._folder(lab_id, kind) / sent.safe_name
        shutil.rmtree(path.parent, ignore_errors=True)
        with replacing(path, private=True) as stream:
            shutil.copyfileobj(sent.content, stream)
            stream.flush()
            os.fsync(stream.fileno())
        return path

    def _without_paths(self, job: Job, notice: Notice) -> Notice:
        """Name a file as staff know it, and not by its place on the server."""
        cause = notice.cause
        for kind in ("download", "roster"):
            cause = cause.replace(f"{self._folder(job.lab_id, kind)}{os.sep}", "")
        return replace(notice, cause=cause)


def _adapter(job: Job) -> TypeAdapter[Any]:
    return TypeAdapter(_CHANGES[job.kind])


def _sheet_kind(format_name: str) -> str:
    return f"sheet-{format_name.removesuffix('-feedback')}"
