"""This module brings a lab's output files up to date with its stored grades.

Nothing is scored here.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from grader.core.disk import PARTIAL_SUFFIX
from grader.course.grading.kits import code_stamp, lab_in_force
from grader.course.grading.scoring import Inputs, inputs_of, run_of, unpack_grade
from grader.course.outputs.summary import notices_for
from grader.course.store import Gradebook
from grader.course.store.work import Run
from grader.course.values.notices import QUIET, Progress
from grader.kit.lab import Lab
from grader.reports.files import write_class_files, write_student_files
from grader.reports.overview import MOST_CHANGES_SHOWN
from grader.reports.pages import file_stem

if TYPE_CHECKING:
    from grader.engine.workers.pool import Pool

STUDENT_FILES = (("reports", ".html"), ("staff", ".html"), ("results", ".json"))
_STUDENTS_PER_TASK = 48
_FEWEST_FOR_WORKERS = 100  # fewer are drawn sooner than workers start
_ABANDONED_SECONDS = 2  # a file that someone is writing changes more often than this


@dataclass(frozen=True)
class _Page:
    inputs: Inputs
    run: Run | None
    score: bytes
    content: str  # changes with all that the student's files are drawn from


@dataclass(frozen=True)
class _Drawn:
    student_id: str
    stamp: str
    trouble: str = ""


def draw(
    book: Gradebook, lab_id: str, workers: Pool | None = None, progress: Progress = QUIET
) -> None:
    """Write what is out of date or gone, and the class's files.

    One process does so at a time, and reads the gradebook only once it is its turn. So whoever
    draws last has seen every change, and no stale page is left.
    """
    lab_dir = book.lab_dir(lab_id).absolute()
    with book.drawing(lab_id):
        lab, drawn = lab_in_force(book, lab_id), book.grades.drawn(lab_id)
        stale = {
            student: content
            for student, student_id, content in book.grades.stamps(lab_id)
            if drawn.pop(student_id, None) != _stamp(content, lab_dir, student_id)
        }
        for student_id in drawn:
            _remove(lab_dir, student_id)
        if drawn:
            book.grades.forget_drawn(lab_id, drawn)
        troubles: dict[str, str] = {}
        if stale:
            progress.begin("Writing reports", len(stale))
            pool = workers if len(stale) >= _FEWEST_FOR_WORKERS else None
            for done in _results(lab, _tasks(book, lab, stale), lab_dir, pool):
                book.grades.set_drawn(lab_id, [(each.student_id, each.stamp) for each in done])
                troubles |= {each.student_id: each.trouble for each in done if each.trouble}
                progress.advance(len(done))
        _draw_class(book, lab, lab_dir, troubles)
        _sweep([lab_dir, *(lab_dir / folder for folder, _ in STUDENT_FILES)])


def draw_in_worker(lab: Lab, out_dir: Path) -> None:
    with Gradebook(out_dir) as book:
        draw(book, lab.id)


def student_reports(book: Gradebook, lab_id: str) -> dict[str, bytes]:
    """Read the pages that are safe to hand out, as they were last drawn, by file name."""
    ids = book.enrolments.ids(lab_id).values()
    paths = (Path(_files_of(book.lab_dir(lab_id), student_id)[0]) for student_id in ids)
    return {path.name: path.read_bytes() for path in paths if path.exists()}


def _draw_class(book: Gradebook, lab: Lab, lab_dir: Path, troubles: dict[str, str]) -> None:
    rows = book.grades.class_rows(lab.id)
    for row in rows:
        if row["id"] in troubles:
            row["note"] = f"{troubles[row['id']]} {row['note']}".strip()
    notices = [str(each) for each in notices_for(book, lab.id)]
    changes = book.history.latest(lab.id, MOST_CHANGES_SHOWN + 1)
    write_class_files(lab, rows, lab_dir, notices, changes)


def _tasks(book: Gradebook, lab: Lab, stale: dict[int, str]) -> Iterator[list[_Page]]:
    students = list(stale)
    for start in range(0, len(students), _STUDENTS_PER_TASK):
        pages = []
        with book.transaction(write=False):
            some = students[start : start + _STUDENTS_PER_TASK]
            scores = book.grades.scores(lab.id, some)
            for entry in book.enrolments.entries(lab.id, some):
                inputs = inputs_of(lab, entry)
                run = run_of(book, inputs)
                pages.append(_Page(inputs, run, scores[entry.student], stale[entry.student]))
        yield pages


def _results(
    lab: Lab, tasks: Iterator[list[_Page]], lab_dir: Path, pool: Pool | None
) -> Iterator[list[_Drawn]]:
    """Draw the pages a batch at a time, so that only a few are in memory."""
    ahead: deque[Future[list[_Drawn]]] = deque()
    for pages in tasks:
        if pool is None:
            yield _draw_pages(lab, pages, lab_dir)
            continue
        ahead.append(pool.submit(_draw_pages, lab, pages, lab_dir))
        if len(ahead) > 2 * pool.width:
            yield ahead.popleft().result()
    yield from (future.result() for future in ahead)


def _draw_pages(lab: Lab, pages: list[_Page], lab_dir: Path) -> list[_Drawn]:
    """Write these students' files. It may run in a worker."""
    drawn = []
    for page in pages:
        student_id = page.inputs.submission.id
        try:
            outcome = page.run.outcome() if page.run else None
            grade = unpack_grade(page.inputs, outcome, page.score)
            write_student_files(lab, grade, lab_dir)
        except OSError:
            raise
        except Exception as error:  # one student's page must not stop the class
            _remove(lab_dir, student_id)  # it would show an old score
            trouble = f"The report could not be drawn ({type(error).__name__}: {error})."
            drawn.append(_Drawn(student_id, "", trouble))
        else:
            drawn.append(_Drawn(student_id, _stamp(page.content, lab_dir, student_id)))
    return drawn


def _remove(lab_dir: Path, student_id: str) -> None:
    for path in _files_of(lab_dir, student_id):
        Path(path).unlink(missing_ok=True)


def _files_of(lab_dir: Path, student_id: str) -> list[str]:
    stem = file_stem(student_id)
    return [f"{lab_dir}/{folder}/{stem}{suffix}" for folder, suffix in STUDENT_FILES]


def _stamp(content: str, lab_dir: Path, student_id: str) -> str:
    """Add the files' sizes and times, so that one that is gone or was touched is noticed."""
    try:
        states = [os.stat(path) for path in _files_of(lab_dir, student_id)]
    except OSError:
        return "absent"
    facts = (code_stamp(), content, [(each.st_size, each.st_mtime_ns) for each in states])
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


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
