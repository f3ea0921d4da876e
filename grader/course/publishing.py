"""Bringing a lab's output files up to date with the gradebook."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import os
import sys
import time
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import grader
from grader import reports
from grader.core.disk import PARTIAL_SUFFIX
from grader.core.model import Grade
from grader.course.progress import QUIET, Progress
from grader.course.results import run_of, work_out
from grader.course.score_snapshot import Comparer, ScoreSnapshot, weights_of
from grader.course.store import Gradebook, Published, Run, StudentRecord
from grader.course.summary import notices_for
from grader.kit.lab import Lab
from grader.reports.pages import MOST_CHANGES_SHOWN

if TYPE_CHECKING:
    from grader.engine.pool import Pool

STUDENT_FILES = (("reports", ".html"), ("staff", ".html"), ("results", ".json"))
_STUDENTS_PER_TASK = 24
_FEWEST_FOR_WORKERS = 48  # fewer are drawn sooner than workers start
_ABANDONED_SECONDS = 2  # a file that someone is writing changes more often than this


@dataclass(frozen=True)
class _Page:
    entry: StudentRecord
    run: Run | None
    content: str  # a digest of all that the student's files are drawn from


def publish(
    book: Gradebook, lab: Lab, pool: Pool | None = None, progress: Progress = QUIET
) -> None:
    """Write what is out of date or gone, and the class's files.

    One process does so at a time, and reads the gradebook only once it is its turn. So whoever
    publishes last has seen every change, and no stale page is left.
    """
    lab_dir = book.lab_dir(lab.id).absolute()
    with book.publishing(lab.id):
        basis = _basis(lab)
        stamps = book.published.stamps(lab.id)
        stale = [
            entry.submission.id
            for entry in book.students.entries(lab.id)
            if stamps.pop(entry.submission.id, None)
            != _stamp(_content(basis, entry), lab_dir, entry.submission.id)
        ]
        for student_id in stamps:
            _withdraw(book, lab, student_id)
        if stale:
            progress.begin("Writing reports", len(stale))
            comparer = Comparer(book, lab)
            workers = pool if len(stale) >= _FEWEST_FOR_WORKERS else None
            for done in _results(lab, _tasks(book, lab, stale, basis), lab_dir, workers):
                _record(book, lab, done, comparer)
                progress.advance(len(done))
        changes = book.history.latest(lab.id, MOST_CHANGES_SHOWN + 1)
        rows, notices = class_rows(book, lab), notices_for(book, lab)
        reports.write_class_files(lab, rows, lab_dir, notices, changes)
        _sweep([lab_dir, *(lab_dir / folder for folder, _ in STUDENT_FILES)])


def snapshots(
    book: Gradebook, lab: Lab, entries: Sequence[StudentRecord]
) -> Iterator[ScoreSnapshot]:
    """The scores as they are now. Only those whose content has changed are worked out."""
    basis, weights, stored = _basis(lab), weights_of(lab), dict(book.published.snapshots(lab.id))
    for entry in entries:
        text = stored.get(entry.submission.id)
        if text and (snapshot := ScoreSnapshot.loads(text)).content == _content(basis, entry):
            yield snapshot
        else:
            run = run_of(book, entry)
            yield ScoreSnapshot.of(work_out(lab, entry, run), entry, run, weights)


def class_rows(book: Gradebook, lab: Lab) -> Iterator[reports.ClassRow]:
    """Each student's part of the class page, as last published."""
    return map(_row, book.published.rows(lab.id))


def student_reports(book: Gradebook, lab: Lab) -> dict[str, bytes]:
    """The pages that are safe to hand out, by file name."""
    publish(book, lab)
    paths = (Path(_files_of(book.lab_dir(lab.id), row["id"])[0]) for row in class_rows(book, lab))
    return {path.name: path.read_bytes() for path in paths if path.exists()}


def _record(book: Gradebook, lab: Lab, done: list[Published], comparer: Comparer) -> None:
    """Every change of a score passes here, whatever caused it, and so reaches the history."""
    with book.transaction():
        for each in done:
            snapshot = ScoreSnapshot.loads(each.snapshot)
            if change := comparer.change(each.student, snapshot):
                book.history.add(lab.id, change)
            book.published.record(lab.id, each, settled=not snapshot.waiting)


def _tasks(book: Gradebook, lab: Lab, stale: list[str], basis: str) -> Iterator[list[_Page]]:
    for start in range(0, len(stale), _STUDENTS_PER_TASK):
        with book.transaction(write=False):
            ids = stale[start : start + _STUDENTS_PER_TASK]
            entries = filter(None, (book.students.entry(lab.id, each) for each in ids))
            pages = [_Page(each, run_of(book, each), _content(basis, each)) for each in entries]
        yield pages


def _results(
    lab: Lab, tasks: Iterator[list[_Page]], lab_dir: Path, pool: Pool | None
) -> Iterator[list[Published]]:
    """Only a few tasks are in memory at a time."""
    weights = weights_of(lab)
    ahead: deque[Future[list[Published]]] = deque()
    for pages in tasks:
        if pool is None:
            yield _score_and_draw(lab, pages, lab_dir, weights)
            continue
        ahead.append(pool.submit(_score_and_draw, lab, pages, lab_dir, weights))
        if len(ahead) > 2 * pool.width:
            yield ahead.popleft().result()
    yield from (future.result() for future in ahead)


def _score_and_draw(lab: Lab, pages: list[_Page], lab_dir: Path, weights: str) -> list[Published]:
    """It may run in a worker. The score is settled first, and no fault in a page can change it."""
    published = []
    for page in pages:
        student_id, grade = page.entry.submission.id, work_out(lab, page.entry, page.run)
        snapshot = replace(
            ScoreSnapshot.of(grade, page.entry, page.run, weights), content=page.content
        ).dumps()
        row = reports.summarise(lab, grade)
        if trouble := _draw(lab, grade, lab_dir):
            row["note"] = f"{trouble} {row['note']}".strip()
        stamp = "" if trouble else _stamp(page.content, lab_dir, student_id)
        packed = zlib.compress(json.dumps(row).encode(), 1)
        published.append(Published(student_id, stamp, snapshot, packed))
    return published


def _draw(lab: Lab, grade: Grade, lab_dir: Path) -> str:
    try:
        reports.write_student_files(lab, grade, lab_dir)
    except OSError:
        raise
    except Exception as error:  # one student's page must not stop the class
        for path in _files_of(lab_dir, grade.submission.id):
            Path(path).unlink(missing_ok=True)  # it would show an old score
        return f"The report could not be drawn ({type(error).__name__}: {error})."
    return ""


def _row(packed: bytes) -> reports.ClassRow:
    row: reports.ClassRow = json.loads(zlib.decompress(packed))
    row["checks"] = sys.intern(row["checks"])  # long, and the same for the whole class
    return row


def _withdraw(book: Gradebook, lab: Lab, student_id: str) -> None:
    for path in _files_of(book.lab_dir(lab.id), student_id):
        Path(path).unlink(missing_ok=True)
    book.published.forget(lab.id, student_id)


def _files_of(lab_dir: Path, student_id: str) -> list[str]:
    stem = reports.file_stem(student_id)
    return [f"{lab_dir}/{folder}/{stem}{suffix}" for folder, suffix in STUDENT_FILES]


def _basis(lab: Lab) -> str:
    """What every student's files are drawn from, besides their own entry."""
    settings = lab.settings.model_dump_json()
    return _digest(f"{_code()}{lab.course}{lab.fingerprint}{lab.slip_days}{settings}")


@functools.cache
def _code() -> str:
    """Changes with the grader's own code and templates."""
    package = Path(grader.__file__).parent
    summed = hashlib.sha256()
    for pattern in (
        "*.py",
        "core/*.py",
        "course/*.py",
        "kit/*.py",
        "reports/*.py",
        "reports/templates/*.*",
    ):
        for path in sorted(package.glob(pattern)):
            summed.update(path.read_bytes())
    return summed.hexdigest()


def _content(basis: str, entry: StudentRecord) -> str:
    return _digest(f"{basis}{entry.submission!r}{entry.work}{entry.run}{entry.marks!r}")


def _stamp(content: str, lab_dir: Path, student_id: str) -> str:
    """With the files' sizes and times, so that one that is gone or was touched is noticed."""
    try:
        states = [os.stat(path) for path in _files_of(lab_dir, student_id)]
    except OSError:
        return "absent"
    return _digest(f"{content}{[(each.st_size, each.st_mtime_ns) for each in states]}")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]


def _sweep(folders: Sequence[Path]) -> None:
    """Remove half-written files that a killed process left, but none that a live one has."""
    leftovers = {}
    for folder in folders:
        for path in folder.glob(f".*{PARTIAL_SUFFIX}"):
            with contextlib.suppress(OSError):
                leftovers[path] = path.stat().st_mtime
    if leftovers:
        quiet_for = max(0, time.time() - max(leftovers.values()))
        time.sleep(max(0, _ABANDONED_SECONDS - quiet_for))
    for path, changed_at in leftovers.items():
        with contextlib.suppress(OSError):
            if path.stat().st_mtime == changed_at:
                path.unlink()
