"""A running portal, apart from the web: its gradebook, labs, queue and output files."""

from __future__ import annotations

import contextlib
import functools
import logging
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.model import Files, Source
from grader.course import admission, reviewing
from grader.course.class_uploads import ClassUploads
from grader.course.grading_queue import GradingQueue
from grader.course.handing_in import Taken, choose, doubt_about, hand_in, unpack
from grader.course.intake.roster import parse_roster
from grader.course.intake.table import read_bytes
from grader.course.lab_state import LabState, Refusal, lab_state_of
from grader.course.marking import WORK_CHANGED
from grader.course.publishing import publish
from grader.course.served_labs import ServedLabs
from grader.course.store import Attempt, Gradebook, Person
from grader.course.store.database import exclusive
from grader.course.teams import copies_of
from grader.engine import pipeline
from grader.engine.pool import Pool
from grader.kit.lab import Lab
from grader.kit.load import Kit, open_kit

UPKEEP_SECONDS = 2  # changes within this time share one writing of the output files
_UNPACKING_AT_ONCE = 4  # an archive may take hundreds of megabytes before it is refused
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


class Portal:
    def __init__(self, book: Gradebook, labs: ServedLabs, graders: Pool, helpers: Pool) -> None:
        """`helpers` write the output files and parse uploads, so that neither delays a page."""
        self.book, self.labs = book, labs
        self.queue = GradingQueue(
            *(book, labs.__getitem__, graders, lambda job: self._touch(job.lab_id)),
            previews=lambda lab_id: book.portal.released_at(lab_id) is not None,
        )
        self.uploads = ClassUploads(book, labs, self._queue_class)
        self.notices: list[str] = []
        self._helpers = helpers
        self._stale = {lab.id for lab in labs}
        self._publishing: set[str] = set()
        self._stale_lock = threading.Lock()
        self._stopped = threading.Event()
        self._unpacking = threading.Semaphore(_UNPACKING_AT_ONCE)
        self._own_lock: dict[str, threading.Lock] = {}  # so that nobody takes all of those places
        self._complaints: dict[str, str] = {}
        self._upkeep = threading.Thread(target=self._keep_up, daemon=True)

    def start(self) -> None:
        # After a migration the class pages would be empty until their rows are written anew.
        if any("" in self.book.published.stamps(lab.id).values() for lab in self.labs):
            self._publish_stale()
        for lab in self.labs:
            for attempt in self.book.students.ungraded(lab.id):
                if attempt.origin == admission.ORIGIN:
                    self.queue.add_upload(lab.id, attempt)
                else:
                    self.queue.add(lab.id, [attempt])
        threading.Thread(target=self.queue.serve, daemon=True).start()
        self.uploads.resume()
        self._upkeep.start()

    def stop(self) -> None:
        self.queue.stop()
        self._stopped.set()

    def close(self) -> None:
        """Leave the output files current."""
        self.stop()
        self._upkeep.join()
        self._publish_stale()

    def take(self, lab: Lab, person: Person, sent: Files, now: datetime, warned: str = "") -> Taken:
        with self._own_lock.setdefault(person.id, threading.Lock()), self._unpacking:
            work = unpack(lab, sent, self.labs)
            if doubt := self._helpers.submit(doubt_about, lab, work.files).result():
                raise Refusal(doubt)
        taken = hand_in(self.book, lab, person, work, now, warned)
        if not taken.repeat:
            for each in self._with_copies(lab, taken.attempt):
                self.queue.add_upload(lab.id, each)
            self._touch(lab.id)
        return taken

    def choose(self, lab: Lab, person: Person, number: str) -> None:
        choose(self.book, lab, person, number)
        # By today's tests, which may have changed while it did not count.
        if counted := lab_state_of(self.book, lab, person).entry.attempt:
            self.queue.add(lab.id, self._with_copies(lab, counted))
        self._touch(lab.id)

    def regrade(self, lab: Lab, attempt: Attempt | None = None) -> None:
        """The class by the kit as it is now; or one attempt again, trusting no stored run."""
        self.follow_kit()
        if self.labs.trouble:
            raise UsageError(f"The kit has a mistake, so nothing was regraded. {self.labs.trouble}")
        if attempt is None:
            self._queue_class(lab)
        else:
            self.queue.add(lab.id, self._with_copies(lab, attempt), rerun=True)

    def unrun_files(self, lab: Lab, attempt: Attempt) -> list[tuple[Source, bool]]:
        files = self.book.students.files(attempt.work)
        return self._helpers.submit(reviewing.readable_files, lab, files).result()

    def pick_file(self, state: LabState, number: str, seen_work: str) -> None:
        """Grade one of `unrun_files`, counted from 0, as the student's main file."""
        lab, attempt = state.lab, state.entry.attempt
        if attempt is None or attempt.work != seen_work:
            raise UsageError(WORK_CHANGED)
        paths = {str(n): each.name for n, (each, _) in enumerate(self.unrun_files(lab, attempt))}
        if number not in paths:
            raise UsageError("This work has no such file.")
        files = self.book.students.files(attempt.work)
        kept = self._helpers.submit(reviewing.files_around, lab, files, paths[number]).result()
        picked = reviewing.pick(self.book, state, paths[number], kept, seen_work)
        self.queue.add(lab.id, self._with_copies(lab, picked))
        self._touch(lab.id)

    def is_busy(self, lab: Lab) -> bool:
        """Whether results are still to come, or to be published."""
        return bool(lab.id in self.uploads.reading or self.queue.pending(lab.id)) or (
            lab.id in self._stale | self._publishing and lab.id not in self._complaints
        )

    def troubles(self, lab: Lab) -> list[str]:
        """What only the running portal knows, for the class page."""
        kit, files = self.labs.trouble, self._complaints.get(lab.id)
        found = [
            kit and f"The kit has a mistake, so it is served as it was before. {kit}",
            files
            and f"The output files could not be written, so this page is out of date. {files}",
        ]
        return list(filter(None, found))

    def _with_copies(self, lab: Lab, attempt: Attempt) -> list[Attempt]:
        return [attempt, *copies_of(self.book, lab.id, attempt)]

    def _queue_class(self, lab: Lab) -> None:
        entries = self.book.students.entries(lab.id)
        self.queue.add(lab.id, [each.attempt for each in entries if each.attempt])
        self._touch(lab.id)

    def follow_kit(self) -> None:
        if not self.labs.refresh():
            return
        if self.labs.trouble:
            log.warning("The kit has a mistake, so it stays as it was.\n%s", self.labs.trouble)
        for lab in self.labs:
            self._touch(lab.id)

    def _touch(self, lab_id: str) -> None:
        with self._stale_lock:
            self._stale.add(lab_id)

    def _keep_up(self) -> None:
        while not self._stopped.is_set():
            self.follow_kit()
            self._publish_stale()
            self._stopped.wait(UPKEEP_SECONDS)

    def _publish_stale(self) -> None:
        with self._stale_lock:
            stale = self._publishing = self._stale
            self._stale = set()
        for lab_id in sorted(stale):
            try:
                self._helpers.submit(_publish, self.labs[lab_id], self.book.out_dir).result()
            except Exception as error:
                if self._complaints.get(lab_id) != str(error):
                    log.error("The output files of %s could not be written: %s", lab_id, error)
                self._complaints[lab_id] = str(error)
                self._touch(lab_id)
            else:
                self._complaints.pop(lab_id, None)
        self._publishing = set()


@contextlib.contextmanager
def open_portal(setup: Setup) -> Iterator[Portal]:
    """All that could be refused is read before anything is written."""
    kit = open_kit(setup.rubric)
    if kit.rubric.audience == "students":
        raise UsageError(f"{kit.path} is a handout's copy. Name the staff's with --rubric FILE.")
    lab_ids = [kit.lab_id(setup.lab_id)] if setup.lab_id else list(kit.rubric.labs)
    sheet = setup.roster and (setup.roster.name, read_bytes(setup.roster))
    roster = parse_roster(str(setup.roster), sheet[1]) if sheet else None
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
        book.portal.harden()
        portal = Portal(book, labs, graders, stack.enter_context(Pool(2)))
        with book.transaction():
            for lab_id in lab_ids:
                book.add_lab(lab_id, kit.path)
            if sheet and roster is not None:
                portal.notices = admission.admit_class(book, lab_ids, roster, sheet)
            admission.admit_staff(book, setup.staff)
            book.portal.set_address(setup.address)
        admission.write_links(book)
        portal.start()
        stack.callback(portal.close)
        yield portal


def _private(kit: Kit, setup: Setup) -> list[Path]:
    paths = [kit.root, setup.out_dir, *filter(None, [setup.roster])]
    if Gradebook.exists(setup.out_dir):
        with Gradebook(setup.out_dir) as book:
            sources = (Path(path) for lab_id in book.labs() for path in book.platforms(lab_id))
            paths += (path for path in sources if path.is_absolute())
    return paths


def _untried(labs: ServedLabs, out_dir: Path) -> list[Lab]:
    """Tests that have been seen to work need not hold up a restart."""
    if not Gradebook.exists(out_dir):
        return list(labs)
    with Gradebook(out_dir) as book:
        return [lab for lab in labs if not book.runs.any_sound(lab.id, lab.fingerprint)]


def _prove(graders: Pool, lab: Lab) -> None:
    graders.submit(_collect_tests, lab).result()


def _collect_tests(lab: Lab) -> None:
    pipeline.current().checks(lab)


def _publish(lab: Lab, out_dir: Path) -> None:
    with Gradebook(out_dir) as book:
        publish(book, lab)
