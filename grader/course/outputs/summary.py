"""This module sums up a class in a few numbers, and points out what staff might overlook."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from grader.core.text import plural
from grader.course.grading.kits import lab_in_force
from grader.course.intake.platforms import platform_named
from grader.course.store import Gradebook
from grader.course.store.grades import KEPT, StoredGrade
from grader.course.store.work import PORTAL
from grader.course.values.notices import Notice, Remedy, some_of
from grader.kit.lateness import DISAGREEMENT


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
