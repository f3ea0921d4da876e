"""Where a class stands after grading, in a few numbers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from fractions import Fraction

from grader.core.text import plural
from grader.course.admission import ORIGIN
from grader.course.score_snapshot import ScoreSnapshot
from grader.course.store import Gradebook
from grader.course.wording import some_of
from grader.kit.lab import Lab
from grader.reports.view import stale_marks


@dataclass
class Summary:
    statuses: Counter[str] = field(default_factory=Counter)
    scores: list[Fraction] = field(default_factory=list)  # of those graded
    # Students by reason, so that a fault which many share is told once.
    errors: dict[str, list[str]] = field(default_factory=dict)
    reviews: dict[str, list[str]] = field(default_factory=dict)
    risks: set[str] = field(default_factory=set)
    warnings: set[str] = field(default_factory=set)  # about the kit
    idle_marks: list[str] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)  # students whose lateness is not known


def summarise_class(book: Gradebook, lab: Lab) -> Summary:
    summary = Summary()
    for student, text in book.published.snapshots(lab.id):
        snapshot = ScoreSnapshot.loads(text)
        summary.risks.update(snapshot.risks)
        summary.warnings.update(snapshot.warnings)
        summary.idle_marks += [f"mark {number} of {student}" for number in snapshot.idle_marks]
        status = "excused" if snapshot.excused else snapshot.status
        summary.statuses[status] += 1
        if status == "needs-review" and snapshot.lateness == "unknown":
            summary.undecided.append(student)
        if status == "graded" and snapshot.points is not None:
            summary.scores.append(snapshot.points)
        elif status in ("error", "needs-review"):
            by_reason = summary.errors if status == "error" else summary.reviews
            for reason in snapshot.reasons or ["No cause is known."]:
                by_reason.setdefault(reason, []).append(student)
    return summary


def still_open(book: Gradebook, lab: Lab, students: Collection[str]) -> Iterator[str]:
    """Which of these students have no score that can go on a record, and why."""
    for student, text in book.published.snapshots(lab.id):
        if student in students:
            snapshot = ScoreSnapshot.loads(text)
            if snapshot.points is None and not snapshot.excused:
                why = " ".join(snapshot.reasons) or "Nothing was handed in; --score sets one."
                yield f"{student} has no score yet ({snapshot.status}). {why}"


def notices_for(book: Gradebook, lab: Lab) -> list[str]:
    """What staff might otherwise overlook. The class page and `grader grade` both show these."""
    platforms, summary = book.platforms(lab.id), summarise_class(book, lab)
    stale, timeless = [], []
    for entry in book.students.entries(lab.id):
        submission = entry.submission
        if stale_marks(entry.marks):
            stale.append(submission.id)
        has_time = submission.submitted_at or submission.late_flag
        # Canvas flags all late work, so the rest is known to be on time.
        if entry.attempt and not has_time and platforms.get(entry.attempt.origin) != "canvas":
            timeless.append(submission.id)
    notes = sorted(summary.warnings)
    if stale:
        notes.append(
            f"The work of {some_of(stale)} has changed since it was marked by hand. The marks "
            f"still count; look them over with `grader mark --list --lab {lab.id}`, "
            "and confirm or undo each."
        )
    if summary.idle_marks:
        notes.append(
            f"Not counted, as the check or criterion is no longer there: "
            f"{some_of(summary.idle_marks)}. Undo each, and give it again under the new name."
        )
    if summary.undecided:
        notes.append(
            f"Say how late the work of {some_of(summary.undecided)} was, with "
            "`grader mark ID --late-days N` (0 waives the penalty) or `--handed-in WHEN`."
        )
    if timeless and lab.settings.deadline is not None:
        notes.append(
            f"The lab has a deadline, but no hand-in time is known for "
            f"{plural(len(timeless), 'submission')} ({some_of(timeless)}), so no penalty is taken."
        )
    if passed_over := book.students.with_later_attempt(lab.id, ORIGIN):
        notes.append(
            f"The last upload of {some_of(passed_over)} is not the attempt that counts, as when "
            "late work follows work that was on time. Their pages in the portal list both."
        )
    return [*notes, *book.notices(lab.id)]
