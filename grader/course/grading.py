"""Grading a class from end to end: take the work in, run it, publish it, and sum up."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.model import Mark, ScoreChange, Submission
from grader.course.enrolment import Enrolment
from grader.course.grading_queue import GradingQueue
from grader.course.intake import Intake, read_class
from grader.course.intake.commits import CommitRule
from grader.course.intake.repository_list import is_list
from grader.course.intake.roster import Roster, parse_roster
from grader.course.intake.table import read_bytes
from grader.course.labs import graded_kit
from grader.course.progress import QUIET, Progress
from grader.course.publishing import publish
from grader.course.regrading import preview
from grader.course.score_snapshot import announce_changes
from grader.course.store import Gradebook
from grader.course.summary import Summary, notices_for, summarise_class
from grader.engine.pool import Graders, Pool, isolation
from grader.kit.lab import Lab
from grader.kit.lateness import last_free_moment
from grader.kit.load import Kit, find_rubric, open_kit


@dataclass(frozen=True)
class Request:
    source: Path | None  # None: regrade what the gradebook holds
    out_dir: Path
    lab_id: str | None = None
    rubric: Path | None = None
    roster: Path | None = None
    jobs: int | None = None
    cluster: str | None = None
    accept_risk: bool = False
    replace: bool = False
    rerun: bool = False
    cluster_toolchain: bool = False
    tag: str = ""
    latest: bool = False
    working_tree: bool = False
    preview: bool = False  # say which scores would change, and change none


@dataclass(frozen=True)
class Report:
    lab: Lab
    lab_dir: Path
    run: int  # distinct pieces of work that were run
    reused: int  # attempts that shared a run, from earlier or from a classmate
    changes: list[ScoreChange]
    summary: Summary
    notices: list[str]


def grade_class(request: Request, progress: Progress = QUIET) -> Report:
    if request.preview and request.source is not None:
        raise UsageError("--preview regrades the work that is stored, so leave out SOURCE.")
    with contextlib.ExitStack() as stack:
        if request.source is None:
            book = stack.enter_context(_open_for_regrade(request))
            kit, lab = graded_kit(book, request.lab_id, request.rubric)
            if not request.preview:  # which may try out a copy of the kit
                book.add_lab(lab.id, kit.path)
            notices = []
        else:
            kit, lab, intake = _read_source(request, request.source)
            book = stack.enter_context(Gradebook(request.out_dir, create=True))
            book.verify()
            book.add_lab(lab.id, kit.path)
            notices = _enrol(book, lab, request, request.source, intake, progress)
        private = _private_paths(book, kit, request)
        pool = stack.enter_context(Pool(request.jobs, private, request.accept_risk))
        run, reused, refusals = _grade(book, lab, request, pool, private, progress)
        notices = [*refusals, *notices]
        if request.preview:
            changes = preview(book, lab).changes
        else:
            publish(book, lab, pool, progress)
            changes = announce_changes(book, lab)
            if changes and book.portal.released_at(lab.id):
                notices.insert(0, "The grades are released, so students see these scores now.")
        summary = summarise_class(book, lab)
        notices += notices_for(book, lab)
        return Report(lab, book.lab_dir(lab.id), run, reused, changes, summary, notices)


def take_in(book: Gradebook, request: Request, progress: Progress) -> list[str]:
    """Read a source into a gradebook that is open, without running anything. Gives the notices."""
    assert request.source is not None
    _, lab, intake = _read_source(request, request.source)
    return [*_enrol(book, lab, request, request.source, intake, progress), *intake.notices]


def _open_for_regrade(request: Request) -> Gradebook:
    if request.roster or request.replace:
        raise UsageError("--roster and --replace need a SOURCE: the folder or download to read.")
    if request.tag or request.latest or request.working_tree:
        raise UsageError("--tag, --latest and --working-tree need a SOURCE: the repositories.")
    book = Gradebook(request.out_dir)
    book.verify()
    return book


def _read_source(request: Request, source: Path) -> tuple[Kit, Lab, Intake]:
    """Read all that could be refused, before anything is written."""
    if source.resolve() == request.out_dir.resolve():
        raise UsageError(f"{source} is the output folder too. Choose another with --out.")
    # Not from within the source, where a student could have put one.
    rubric = request.rubric or find_rubric(Path.cwd(), source.resolve().parent)
    if rubric is None and Gradebook.exists(request.out_dir):
        with Gradebook(request.out_dir) as book:
            rubric = next(filter(None, map(book.rubric, book.labs())), None)
    kit = open_kit(rubric)
    skip = [request.out_dir, kit.path, kit.root / "reference", kit.root / "student_template"]
    file_names: tuple[str, ...] = ()
    if request.lab_id is None and len(kit.rubric.labs) > 1 and not is_list(source):
        mains = [each.file for lab in kit.rubric.labs.values() for each in lab.languages.values()]
        file_names = read_class(source, request.roster, main_files=mains, skip=skip).file_names
    lab = kit.lab(kit.lab_id(request.lab_id, file_names))
    mains = [each.file for each in lab.languages.values()]
    roster = request.roster or _stored_roster(request, lab, source)
    commits = None if request.working_tree else _commit_rule(request, lab)
    intake = read_class(source, roster, main_files=mains, skip=skip, lab_id=lab.id, commits=commits)
    if (request.tag or request.latest) and intake.platform != "git":
        raise UsageError(f"{source} is not a class of git clones, so leave out --tag and --latest.")
    return kit, lab, intake


def _commit_rule(request: Request, lab: Lab) -> CommitRule:
    rule, deadline = CommitRule(request.tag, request.latest), lab.settings.deadline
    if deadline is None:
        return rule
    marks: dict[str | None, tuple[Mark, ...]] = {}
    if Gradebook.exists(request.out_dir):
        with Gradebook(request.out_dir) as book:
            for each in book.students.entries(lab.id):
                known = each.submission
                marks |= {known.identity.get("work_id"): each.marks, known.id: each.marks}

    def cutoff(who: Submission) -> datetime:
        own = marks.get(who.id) or marks.get(who.identity["work_id"], ())
        return last_free_moment(deadline, who, own)

    return replace(rule, cutoff=cutoff, zone=deadline.zone, starter=lab.template)


def _stored_roster(request: Request, lab: Lab, source: Path) -> Roster | None:
    """The roster that was given before, so that students keep their ids and names."""
    if request.replace or not Gradebook.exists(request.out_dir):
        return None
    with Gradebook(request.out_dir) as book:
        sheet = book.sheet(lab.id, str(source.resolve()))
    return parse_roster(*sheet) if sheet else None


def _enrol(
    book: Gradebook, lab: Lab, request: Request, source: Path, intake: Intake, progress: Progress
) -> list[str]:
    origin = str(source.resolve())
    sheet = (request.roster.name, read_bytes(request.roster)) if request.roster else None
    # With one source, a new roster mends the old. With several, it may be another section's.
    roster_mended = sheet is not None and list(book.platforms(lab.id)) == [origin]
    enrolment = Enrolment(book, lab, origin, replace=request.replace, roster_mended=roster_mended)

    def counted() -> Iterator[Submission]:
        for submission in intake:
            yield submission
            progress.advance()

    progress.begin("Reading", len(intake))
    enrolment.take(counted())
    with book.transaction():
        if request.replace:
            book.forget_sources(lab.id)
        book.add_source(lab.id, origin, intake.platform, intake.notices, sheet)
        return enrolment.close()


def _grade(
    book: Gradebook, lab: Lab, request: Request, pool: Pool, private: list[Path], progress: Progress
) -> tuple[int, int, list[str]]:
    """Give each attempt a run by today's tests. Also says which cluster workers were refused."""
    attempts = [e.attempt for e in book.students.entries(lab.id) if e.attempt and e.work]
    with contextlib.ExitStack() as stack:
        graders: Graders = pool
        cluster = toolchains = None
        if request.cluster is None:
            # Runs made without the whole sandbox count only while no better can be had.
            risky = request.accept_risk and book.runs.any_risky(lab.id)
            risky = risky and bool(pool.submit(isolation, None).result()[1])
        else:
            from grader.engine.cluster import Cluster

            own = request.cluster_toolchain
            cluster = Cluster(request.cluster, private, request.accept_risk, own_toolchains=own)
            graders = stack.enter_context(cluster)
            risky, toolchains = bool(cluster.risks(lab)), cluster.toolchains(lab)
        queue = GradingQueue(
            *(book, lambda _: lab, graders, lambda job: progress.advance(len(job.attempts))),
            accept_risk=risky,
            toolchains=toolchains,
            previews=lambda _: request.preview,
        )
        progress.begin("Grading", len(attempts))
        queue.add(lab.id, attempts, rerun=request.rerun)
        queue.drain()
        return queue.runs_made, len(attempts) - queue.runs_made, cluster.notices if cluster else []


def _private_paths(book: Gradebook, kit: Kit, request: Request) -> list[Path]:
    """What student code must never read: the kit, the grades and everyone's work."""
    sources = [Path(path) for lab_id in book.labs() for path in book.platforms(lab_id)]
    paths = [kit.root, request.out_dir, *sources, *filter(None, [request.roster])]
    return list(dict.fromkeys(path.resolve() for path in paths if path.exists()))
