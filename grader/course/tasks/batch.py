"""This module prepares to grade a class: it reads a source, and runs the work.

The result is a change.

Files and runs are stored as they come, so nothing is done twice after a crash or a plan that staff
do not confirm. They count only once the change is committed.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.model import Submission
from grader.course.changes.plans import Ledger
from grader.course.changes.regrades import Regrade, finish_upgrade, follow_kit
from grader.course.changes.rosters import StoredSheet, roster_of
from grader.course.changes.uploads import Delivery, Piece, Upload, listed_time, match_delivery
from grader.course.grading.kits import graded_kit, version_of
from grader.course.grading.queue import GradingJob, GradingQueue
from grader.course.grading.scoring import inputs_with
from grader.course.intake.commits import CommitRule, at_commits
from grader.course.intake.downloads import is_list, open_download, own_roster, sample_of_names
from grader.course.intake.table import read_bytes
from grader.course.intake.work import Download, FoundAttempt, Hints, with_files
from grader.course.store import Gradebook
from grader.course.store.book import Sheet
from grader.course.store.database import storable
from grader.course.store.students import Entry
from grader.course.students.matching import Sender
from grader.course.values.notices import QUIET, Notice, Progress, Refused, Remedy
from grader.engine.workers.pool import Graders, Pool, isolation
from grader.kit.lab import Lab
from grader.kit.lateness import last_free_moment
from grader.kit.load import Kit, find_rubric, open_kit

_STUDENTS_PER_COMMIT = 200
_BYTES_PER_COMMIT = 16 * 2**20


@dataclass(frozen=True)
class Source:
    """This is a folder, a download or a list of repositories, and how it is to be read."""

    path: Path
    roster: Path | None = None
    whole_class: bool = False
    tag: str = ""
    latest: bool = False
    working_tree: bool = False


@dataclass(frozen=True)
class Request:
    """This is what `grader grade` was asked for."""

    source: Source | None  # None: regrade what the gradebook holds
    out_dir: Path
    lab_id: str | None = None
    rubric: Path | None = None
    jobs: int | None = None
    cluster: str | None = None
    cluster_toolchain: bool = False
    accept_risk: bool = False
    rerun: bool = False
    preview: bool = False  # the kit may be a copy, so it is not noted as the lab's
    vet: Callable[[Lab], None] = lambda lab: None  # raises if the lab is unfit to grade


@dataclass(frozen=True)
class Prepared:
    book: Gradebook
    kit: Kit
    lab: Lab
    workers: Pool
    change: Regrade | Upload
    run: int  # distinct pieces of work that were run
    notices: list[Notice]

    @property
    def inputs(self) -> object:
        """Give what the change was made from.

        Its runs are left out, since a rerun makes new ones.
        """
        if isinstance(self.change, Regrade):
            return self.change.version
        return (
            self.change.regrade.version,
            self.change.delivery.sheet,
            list(self.change.regrade.runs),
        )


@dataclass(frozen=True)
class Reading:
    """This is a source that has been opened, with the class list that goes with it."""

    source: Source
    download: Download
    sheet: Sheet | None
    is_sheet_new: bool


@contextlib.contextmanager
def prepare(request: Request, progress: Progress = QUIET) -> Iterator[Prepared]:
    """Read the source and run its work.

    All that could be refused is read before anything is written.
    """
    with contextlib.ExitStack() as stack:
        source, reading = request.source, None
        if source is None:
            book = stack.enter_context(Gradebook(request.out_dir))
            book.verify()
            kit, lab = graded_kit(book, request.lab_id, request.rubric)
            request.vet(lab)
        else:
            kit, lab = _find_lab(request, source)
            request.vet(lab)
            reading = stack.enter_context(open_source(source, kit, lab, request.out_dir))
            book = stack.enter_context(Gradebook(request.out_dir, create=True))
            book.verify()
        finish_upgrade(book)
        if not request.preview or lab.id not in book.labs.ids():
            book.labs.add(lab.id, kit.path)
        if book.labs.version(lab.id) is None:
            follow_kit(book, kit, lab)
        unfinished = f"unfinished source of {lab.id}"
        if source:
            book.settings.set(unfinished, storable(str(source.path)))
        delivery = None if reading is None else deliver(book, lab, reading, progress)
        private = private_paths(book, kit, [source.path, source.roster] if source else [])
        pool = stack.enter_context(Pool(request.jobs, private, request.accept_risk))
        works = works_to_run(book, lab.id, delivery)
        runs, made, notices = _run(book, lab, works, request, pool, private, progress)
        if source:
            book.settings.set(unfinished, "")
        elif path := book.settings.get(unfinished):
            cause = f"The grading of {path} was stopped, so none of it counts. Grade it again."
            notices.append(Notice(cause))
        regrade = Regrade(lab.id, version_of(book, kit, lab), runs)
        change = regrade if delivery is None else Upload(delivery, regrade)
        yield Prepared(book, kit, lab, pool, change, made, notices)


@contextlib.contextmanager
def open_source(source: Source, kit: Kit, lab: Lab, out_dir: Path) -> Iterator[Reading]:
    sheet, is_new = _sheet_for(source, lab, out_dir)
    ids = {row.id for row in roster_of(sheet)} if sheet else set()
    mains = [each.file for each in lab.languages.values()]
    others = [name for each in lab.languages.values() for name in each.also]
    deadline = lab.settings.deadline
    hints = Hints(mains, ids, lab.id, others, deadline.zone if deadline else None)
    with open_download(source.path, hints, _not_work(source, kit, out_dir)) as download:
        if not download.attempts and sheet is None:
            raise Refused(Notice(f"{source.path} holds no work.", Remedy.GIVE_CLASS))
        if (source.tag or source.latest) and download.platform != "git":
            raise UsageError(
                f"{source.path} is not a class of git clones, so leave out --tag and --latest."
            )
        if sheet and download.anonymous and download.attempts:
            notice = f"The download is anonymous, so {sheet[0]} was not used."
            download, sheet = replace(download, notices=[*download.notices, notice]), None
        yield Reading(source, download, sheet, is_new and sheet is not None)


def deliver(book: Gradebook, lab: Lab, reading: Reading, progress: Progress = QUIET) -> Delivery:
    """Store the files of each piece of work in a source."""
    source, download = reading.source, reading.download
    attempts = sorted(download.attempts, key=lambda each: (each.who.id.casefold(), each.label))
    delivery = Delivery(
        lab_id=lab.id,
        origin=str(source.path.resolve()),
        platform=download.platform,
        pieces=[Piece(_sender(each), "", each.who) for each in attempts],
        sheet=StoredSheet.of(book, reading.sheet) if reading.sheet else None,
        is_sheet_new=reading.is_sheet_new,
        whole_class=source.whole_class,
    )
    notices = [Notice(each) for each in download.notices]
    mains = [each.file for each in lab.languages.values()]
    if not source.working_tree and any(each.clone for each in attempts):
        attempts, remarks = _at_commits(book, lab, source, delivery, attempts)
        notices += remarks
    progress.begin("Reading", len(attempts))
    pieces = []
    for chunk in _chunks((each, with_files(each.who, each.entries, mains)) for each in attempts):
        with book.transaction():
            for attempt, found in chunk:
                work, told = book.blobs.add_work(found.files), replace(found, files={})
                pieces.append(
                    Piece(_sender(attempt), work, told, attempt.address, attempt.is_commit)
                )
        progress.advance(len(chunk))
    return replace(delivery, pieces=pieces, notices=notices)


def works_to_run(book: Gradebook, lab_id: str, delivery: Delivery | None = None) -> list[str]:
    """List the work that counts or may come to, its mends, and any that a source brings."""
    works = [piece.work for piece in delivery.pieces] if delivery else []
    if not (delivery and delivery.whole_class):
        for entry in book.enrolments.entries(lab_id):
            works += [each.work for each in (entry.chosen, entry.fallback) if each]
    return list(dict.fromkeys(filter(None, [*works, *book.marks.mended_works(lab_id)])))


def private_paths(book: Gradebook | None, kit: Kit, more: Iterable[Path | None]) -> list[Path]:
    """List what student code must never read: the kit, the grades and everyone's work."""
    paths = [kit.root, *filter(None, more)]
    if book is not None:
        sources = (Path(path) for lab_id in book.labs.ids() for path in book.labs.sources(lab_id))
        paths += [book.out_dir, *(path for path in sources if path.is_absolute() and path.exists())]
    return list(dict.fromkeys(path.resolve() for path in paths))


def _find_lab(request: Request, source: Source) -> tuple[Kit, Lab]:
    if source.path.resolve() == request.out_dir.resolve():
        raise UsageError(f"{source.path} is the output folder too. Choose another with --out.")
    # Not from within the source, where a student could have put one.
    rubric = request.rubric or find_rubric(Path.cwd(), source.path.resolve().parent)
    if rubric is None and Gradebook.exists(request.out_dir):
        with Gradebook(request.out_dir) as book:
            rubric = next(filter(None, map(book.labs.rubric, book.labs.ids())), None)
    kit = open_kit(rubric)
    file_names: list[str] = []
    if request.lab_id is None and len(kit.rubric.labs) > 1 and not is_list(source.path):
        mains = [each.file for lab in kit.rubric.labs.values() for each in lab.languages.values()]
        ids = {row.id for row in roster_of(_read(source.roster))} if source.roster else set()
        skip = _not_work(source, kit, request.out_dir)
        with open_download(source.path, Hints(mains, ids), skip) as download:
            file_names = sample_of_names(download)
    return kit, kit.lab(kit.lab_id(request.lab_id, file_names))


def _not_work(source: Source, kit: Kit, out_dir: Path) -> list[Path]:
    own = [out_dir, kit.path, kit.root / "reference", kit.root / "student_template"]
    return [*own, source.roster] if source.roster else own


def _sheet_for(source: Source, lab: Lab, out_dir: Path) -> tuple[Sheet | None, bool]:
    """Give the class list to read a source with, and whether it is a new one."""
    if source.roster:
        return _read(source.roster), True
    if not source.whole_class and Gradebook.exists(out_dir):
        with Gradebook(out_dir) as book:
            if sheet := book.labs.sheet(lab.id, str(source.path.resolve())):
                own = own_roster(source.path)
                return (own, True) if own and own[0] == sheet[0] else (sheet, False)
    return own_roster(source.path), True


def _read(roster: Path) -> Sheet:
    return roster.name, read_bytes(roster)


def _sender(attempt: FoundAttempt) -> Sender:
    who, identifiers = attempt.who, tuple(attempt.identifiers)
    return Sender(
        attempt.platform, who.id, who.name, attempt.label, identifiers, attempt.repository
    )


def _at_commits(
    book: Gradebook, lab: Lab, source: Source, delivery: Delivery, attempts: Sequence[FoundAttempt]
) -> tuple[list[FoundAttempt], list[Notice]]:
    """Choose each clone's commit. That takes its students' extensions, and so a trial match."""
    mains = [each.file for each in lab.languages.values()]
    rule = CommitRule(mains, source.tag, source.latest, starter=lab.template)
    timed: list[FoundAttempt] = []
    cutoffs: list[datetime | None] = []
    with book.trial():
        matched = match_delivery(Ledger(book, "", 0, datetime.now(timezone.utc)), delivery)
        entries = {each.student: each for each in book.enrolments.entries(lab.id)}
        for attempt, placement in zip(attempts, matched.placements, strict=True):
            owners = [entries.get(key) or Entry(key, "") for key in placement.students]
            keys = [key for each in owners for key in book.enrolments.reached_by(each.owner)]
            rows = [matched.rows[key] for key in dict.fromkeys(keys) if key in matched.rows]
            if attempt.clone:
                pushed = listed_time(matched.roster, rows, []).submitted_at
                commits = attempt.commits or next((e.commits for e in rows if e.commits), ())
                attempt = replace(attempt.changed(submitted_at=pushed), commits=commits)
            timed.append(attempt)
            members = [entries[key] for key in keys if key in entries] or [Entry(0, "")]
            cutoffs.append(_cutoff(lab, members))
    if lab.settings.deadline is not None:
        rule = replace(rule, zone=lab.settings.deadline.zone)
    return at_commits(timed, cutoffs, rule)


def _cutoff(lab: Lab, members: Sequence[Entry]) -> datetime | None:
    """Give the last moment that is in time. A team has the longest of its members' extensions."""
    deadline = lab.settings.deadline
    if deadline is None:
        return None
    inputs = (inputs_with(each, None) for each in members)
    return max(last_free_moment(deadline, each.submission, each.marks) for each in inputs)


def _chunks(
    found: Iterable[tuple[FoundAttempt, Submission]],
) -> Iterator[list[tuple[FoundAttempt, Submission]]]:
    """Read ahead, so that the gradebook is not held while archives are opened."""
    chunk, size = [], 0
    for each in found:
        chunk.append(each)
        size += sum(map(len, each[1].files.values()))
        if len(chunk) >= _STUDENTS_PER_COMMIT or size >= _BYTES_PER_COMMIT:
            yield chunk
            chunk, size = [], 0
    yield chunk


def _run(
    book: Gradebook,
    lab: Lab,
    works: Sequence[str],
    request: Request,
    pool: Pool,
    private: list[Path],
    progress: Progress,
) -> tuple[dict[str, int], int, list[Notice]]:
    """Give each work's run by today's tests, how many are new, and which workers were refused."""
    runs: dict[str, int] = {}

    def finished(work: str, run: int) -> None:
        runs[work] = run
        progress.advance()

    with contextlib.ExitStack() as stack:
        graders: Graders = pool
        cluster = toolchains = None
        if request.cluster is None:
            # Runs made without the whole sandbox count only while no better can be had.
            risky = request.accept_risk and book.runs.any_risky(lab.id)
            risky = risky and bool(pool.submit(isolation, None).result()[1])
        else:
            from grader.engine.workers.cluster import Cluster

            own = request.cluster_toolchain
            cluster = Cluster(request.cluster, private, request.accept_risk, own_toolchains=own)
            graders = stack.enter_context(cluster)
            risky, toolchains = bool(cluster.risks(lab)), cluster.toolchains(lab)
        queue = GradingQueue(book, graders, accept_risk=risky, toolchains=toolchains)
        progress.begin("Grading", len(works))
        queue.add(GradingJob(lab, work, finished, rerun=request.rerun) for work in works)
        queue.drain()
        return runs, queue.runs_made, [Notice(each) for each in cluster.notices] if cluster else []
