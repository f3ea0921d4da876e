"""This module draws a lab's output files from its stored grades. Nothing is scored here.

It also sums up the class in a few numbers, and points out what staff might overlook.


Nothing is scored here.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import time
from collections import Counter, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from grader.core.disk import PARTIAL_SUFFIX
from grader.core.text import plural
from grader.course.grading.kits import code_stamp, lab_in_force
from grader.course.grading.scoring import Inputs, inputs_of, run_of, unpack_grade
from grader.course.intake.platforms import platform_named
from grader.course.store import Gradebook
from grader.course.store.grades import KEPT, StoredGrade
from grader.course.store.work import PORTAL, Run
from grader.course.values.notices import QUIET, Notice, Progress, Remedy, some_of
from grader.kit.lab import Lab
from grader.kit.lateness import DISAGREEMENT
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


@dataclass
class Summary:
    statuses: Counter[str] = field(default_factory=Counter)
    scores: list[Fraction] = field(default_factory=list)  # of those graded
    # Students by reason, so that a fault which many share is told once.
    errors: dict[str, list[str]] = field(default_factory=dict)
    reviews: dict[str, list[str]] = field(default_factory=dict)
    risks: set[str] = field(default_factory=set)
    with_work: int = 0
    proposals: int = 0


def summarise_class(book: Gradebook, lab_id: str) -> Summary:
    summary = Summary()
    for student_id, grade in _grades(book, lab_id).items():
        standing = grade.standing
        summary.risks.update(standing.risks)
        if standing.work:
            summary.with_work += 1
        if standing.has_proposal:
            summary.proposals += 1
        status = "excused" if standing.excused else standing.status
        summary.statuses[status] += 1
        if status == "graded" and standing.points is not None:
            summary.scores.append(standing.points)
        elif status in ("error", "needs-review"):
            by_reason = summary.errors if status == "error" else summary.reviews
            for reason in standing.reasons or ["No cause is known."]:
                by_reason.setdefault(reason, []).append(student_id)
    return summary


def still_open(book: Gradebook, lab_id: str, students: Collection[int]) -> Iterator[Notice]:
    """Say which of these students have no score that can go on a record, and why."""
    for student_id, grade in _grades(book, lab_id, students).items():
        standing = grade.standing
        if standing.points is None and not standing.excused:
            cause = f"{student_id} has no score yet ({standing.status})."
            if standing.reasons:
                yield Notice(" ".join([cause, *standing.reasons]))
            else:
                yield Notice(f"{cause} Nothing was handed in.", Remedy.SET_SCORE)


def notices_for(book: Gradebook, lab_id: str) -> list[Notice]:
    """List what the class page and `grader grade` both point out."""
    grades = _grades(book, lab_id)
    warnings = {warning for each in grades.values() for warning in each.standing.warnings}
    return [
        *map(Notice, sorted(warnings)),
        *_on_kept_grades(lab_id, grades),
        *waiting_to_be_matched(book, lab_id),
        *_on_marks(lab_id, grades),
        *_on_hand_ins(book, lab_id, grades),
        *book.labs.notices(lab_id),
    ]


def loose_ends(book: Gradebook, lab_id: str, *, unsettled_too: bool = True) -> list[Notice]:
    """List what is not finished, for staff who are about to release or export a lab.

    Students are named only in a notice's detail, which a page with hidden names leaves out.
    """
    grades, found = _grades(book, lab_id), []
    labels = {each.id: each.label for each in book.enrolments.entries(lab_id)}

    def add(ids: Collection[str], cause: str, remedy: Remedy | None = None) -> None:
        if ids:
            students = plural(len(ids), "student")
            detail = some_of([labels.get(each, each) for each in sorted(ids)])
            found.append(Notice(cause.format(students), remedy, lab_id, detail))

    standings = {key: each.standing for key, each in grades.items() if not each.standing.excused}
    if unsettled_too:
        unsettled = {k for k, e in standings.items() if e.status in ("needs-review", "error")}
        waiting = {key for key in unsettled if standings[key].waiting}
        add(unsettled - waiting, "The work of {} is still to be reviewed.", Remedy.MARK)
        add(waiting, "The work of {} is still in the queue.")
    stale = [key for key, each in standings.items() if each.stale_marks]
    add(stale, "The marks of {} were given to earlier work.", Remedy.CONFIRM_MARKS)
    add(_unsubmitted(book, grades), "The work of {} is a draft that was never submitted.")
    ids = book.enrolments.ids(lab_id)
    drafts = book.desks.drafts(lab_id)
    for staff in sorted({each[0] for each in drafts}):
        pages = [ids.get(key or 0, "the class's pages") for who, _, key in drafts if who == staff]
        cause = f"{staff} has a draft that is not saved, on {plural(len(pages), 'page')}."
        found.append(Notice(cause, detail=some_of(sorted(set(pages)))))
    jobs = book.jobs.unfinished(lab_id)
    for job in jobs:
        state = "is under way" if job.state == "working" else "waits to be confirmed"
        found.append(Notice(f"{job.title} {state}.", Remedy.SEE_JOB))
    found += waiting_to_be_matched(book, lab_id)
    if not jobs:
        found += outdated(book, lab_id)
    return found


def waiting_to_be_matched(book: Gradebook, lab_id: str | None = None) -> list[Notice]:
    """Point out the records that wait for staff, in one lab or in the whole course."""
    waiting = {each.key: each for each in book.students.waiting()}
    if lab_id is None:
        gone = book.enrolments.left_the_course()
        labels = [each.label for key, each in waiting.items() if key not in gone]
    else:
        labels = [each.label for each in book.enrolments.entries(lab_id, waiting)]
    if not labels:
        return []
    cause = (
        f"{plural(len(labels), 'name')} in the work or a class list could not be matched to one "
        "student, and so cannot count in the term."
    )
    return [Notice(cause, Remedy.MATCH, detail=some_of(labels))]


def outdated(book: Gradebook, lab_id: str) -> list[Notice]:
    """Warn if grades rest on runs from before the kit changed."""
    count = book.grades.run_by_other_tests(lab_id)
    if not count:
        return []
    cause = f"The tests or limits have changed since {plural(count, 'student')} had their work run."
    return [Notice(cause, Remedy.REGRADE, lab_id)]


def _grades(
    book: Gradebook, lab_id: str, students: Collection[int] | None = None
) -> dict[str, StoredGrade]:
    """Give stored grades in order of id."""
    with book.transaction(write=False):
        ids, grades = book.enrolments.ids(lab_id), book.grades.of(lab_id, students)
    return {student_id: grades[key] for key, student_id in ids.items() if key in grades}


def _unsubmitted(book: Gradebook, grades: Mapping[str, StoredGrade]) -> list[str]:
    hand_ins = book.hand_ins.numbered(each.hand_in for each in grades.values())
    return [key for key, each in grades.items() if each.hand_in and hand_ins[each.hand_in].is_draft]


def _on_kept_grades(lab_id: str, grades: Mapping[str, StoredGrade]) -> Iterator[Notice]:
    if kept := [key for key, each in grades.items() if each.inputs == KEPT]:
        cause = (
            f"The grades of {some_of(kept)} are as an earlier grader released them, though they "
            "would now come out otherwise, so their reports may not add up."
        )
        yield Notice(cause, Remedy.SEE_KIT_EFFECT, lab_id)


def _on_marks(lab_id: str, grades: Mapping[str, StoredGrade]) -> Iterator[Notice]:
    standings = {key: each.standing for key, each in grades.items()}
    if set_aside := [key for key, each in standings.items() if each.mend_set_aside]:
        cause = (
            f"The work of {some_of(set_aside)} has changed since it was mended, so the mend "
            "does not count."
        )
        yield Notice(cause, Remedy.MEND_AGAIN, lab_id)
    if stale := [key for key, each in standings.items() if each.stale_marks > each.mend_set_aside]:
        cause = (
            f"The work of {some_of(stale)} has changed since it was marked by hand. "
            "The marks still count."
        )
        yield Notice(cause, Remedy.CONFIRM_MARKS, lab_id)
    if idle := [f"mark {n} of {key}" for key, each in standings.items() for n in each.idle_marks]:
        yield Notice(
            f"Not counted, as the check or criterion is no longer there: {some_of(idle)}. "
            "Undo each, and give it again under the new name."
        )
    undecided = [
        key
        for key, each in standings.items()
        if each.status == "needs-review" and each.lateness == "unknown" and not each.excused
    ]
    disputed = [key for key in undecided if DISAGREEMENT in " ".join(standings[key].reasons)]
    if disputed:
        yield Notice(
            f"{DISAGREEMENT} on how late the work of {some_of(disputed)} was. Their due dates may "
            "differ, or the sheet's times may be in another time zone. To settle all at once, "
            "write `trust: platform` or `trust: rubric` under the rubric's `deadline`."
        )
    if undecided := sorted(set(undecided) - set(disputed)):
        yield Notice(f"Say how late the work of {some_of(undecided)} was.", Remedy.SAY_LATENESS)


def _on_hand_ins(
    book: Gradebook, lab_id: str, grades: Mapping[str, StoredGrade]
) -> Iterator[Notice]:
    hand_ins = {each.id: each for each in book.hand_ins.of_lab(lab_id)}
    last = {each.owner: each for each in hand_ins.values()}
    timeless, passed_over, drafts = [], [], []
    for student_id, grade in grades.items():
        if grade.hand_in is None:
            continue
        counted = hand_ins[grade.hand_in]
        has_time = counted.submission.submitted_at or counted.submission.late_flag
        if not has_time and not platform_named(counted.platform).flags_late_work:
            timeless.append(student_id)
        if last[counted.owner] is not counted and last[counted.owner].origin == PORTAL:
            passed_over.append(student_id)
        if counted.is_draft:
            drafts.append(student_id)
    if timeless and lab_in_force(book, lab_id).settings.deadline is not None:
        yield Notice(
            f"The lab has a deadline, but no hand-in time is known for "
            f"{plural(len(timeless), 'submission')} ({some_of(timeless)}), so no penalty is taken."
        )
    if passed_over:
        yield Notice(
            f"The last upload of {some_of(passed_over)} is not the attempt that counts, as when "
            "late work follows work that was on time. Their pages in the portal list both."
        )
    if drafts:
        yield Notice(f"The work of {some_of(drafts)} is a draft that was not submitted.")
