"""Grading a class from end to end: take the work in, run it, publish it, and sum up."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.model import Submission
from grader.course.batch import Effort, grade_attempts
from grader.course.enrolment import Enrolment
from grader.course.intake import Intake, read_class
from grader.course.intake.roster import Roster, parse_roster
from grader.course.intake.table import read_bytes
from grader.course.labs import graded_kit
from grader.course.progress import QUIET, Progress
from grader.course.publishing import publish
from grader.course.score_snapshot import Change, announce_changes
from grader.course.store import Attempt, Gradebook
from grader.course.summary import Summary, notes_on, summarise_class
from grader.engine.pool import Pool, isolation
from grader.kit.lab import Lab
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


@dataclass(frozen=True)
class Report:
    lab: Lab
    lab_dir: Path
    effort: Effort
    changes: list[Change]
    summary: Summary
    notices: list[str]


def grade_class(request: Request, progress: Progress = QUIET) -> Report:
    with contextlib.ExitStack() as stack:
        if request.source is None:
            book = stack.enter_context(_open_for_regrade(request))
            kit, lab = graded_kit(book, request.lab_id, request.rubric)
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
        if request.cluster is None:
            effort = _grade_here(book, lab, request, pool, progress)
        else:
            effort, refusals = _grade_on_cluster(book, lab, request, private, progress)
            notices = [*refusals, *notices]
        publish(book, lab, pool, progress)
        summary, changes = summarise_class(book, lab), announce_changes(book, lab)
        notices += [*notes_on(book, lab, summary), *book.notices(lab.id)]
        return Report(lab, book.lab_dir(lab.id), effort, changes, summary, notices)


def _open_for_regrade(request: Request) -> Gradebook:
    if request.roster or request.replace:
        raise UsageError("--roster and --replace need a SOURCE: the folder or download to read.")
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
    if request.lab_id is None and len(kit.rubric.labs) > 1:
        mains = [each.file for lab in kit.rubric.labs.values() for each in lab.languages.values()]
        file_names = read_class(source, request.roster, main_files=mains, skip=skip).file_names
    lab = kit.lab(kit.lab_id(request.lab_id, file_names))
    mains = [each.file for each in lab.languages.values()]
    roster = request.roster or _stored_roster(request, lab, source)
    return kit, lab, read_class(source, roster, main_files=mains, skip=skip)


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


def _grade_here(
    book: Gradebook, lab: Lab, request: Request, pool: Pool, progress: Progress
) -> Effort:
    # Runs made without the whole sandbox count only while they are the best that can be had.
    risky = request.accept_risk and book.runs.any_risky(lab.id)
    risky = risky and bool(pool.submit(isolation, None).result()[1])
    return grade_attempts(
        book,
        lab,
        _attempts(book, lab),
        pool,
        accept_risk=risky,
        rerun=request.rerun,
        progress=progress,
    )


def _grade_on_cluster(
    book: Gradebook, lab: Lab, request: Request, private: list[Path], progress: Progress
) -> tuple[Effort, list[str]]:
    """The effort, and a notice of the workers that were refused."""
    from grader.engine.cluster import Cluster

    assert request.cluster is not None
    with Cluster(
        request.cluster, private, request.accept_risk, own_toolchains=request.cluster_toolchain
    ) as cluster:
        effort = grade_attempts(
            book,
            lab,
            _attempts(book, lab),
            cluster,
            accept_risk=bool(cluster.risks(lab)),
            rerun=request.rerun,
            toolchains=cluster.toolchains(lab),
            progress=progress,
        )
        return effort, cluster.notices


def _attempts(book: Gradebook, lab: Lab) -> Iterator[Attempt]:
    return (entry.attempt for entry in book.students.entries(lab.id) if entry.attempt)


def _private_paths(book: Gradebook, kit: Kit, request: Request) -> list[Path]:
    """What student code must never read: the kit, the grades and everyone's work."""
    sources = [Path(path) for lab_id in book.labs() for path in book.platforms(lab_id)]
    paths = [kit.root, request.out_dir, *sources, *filter(None, [request.roster])]
    return list(dict.fromkeys(path.resolve() for path in paths if path.exists()))
