"""A regrade whose effect staff see first. Its runs wait beside those that count until applied."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from grader.core.errors import UsageError
from grader.core.model import ScoreChange
from grader.course.publishing import publish
from grader.course.results import run_of, work_out
from grader.course.score_snapshot import Comparer, ScoreSnapshot, weights_of
from grader.course.store import Gradebook
from grader.course.wording import short_digest
from grader.kit.lab import Lab


@dataclass
class Preview:
    changes: list[ScoreChange] = field(default_factory=list)
    runs: dict[int, int] = field(default_factory=dict)  # by attempt
    unready: int = 0  # students whose work today's tests have not run

    @property
    def token(self) -> str:
        return short_digest((self.changes, self.runs))


def preview(book: Gradebook, lab: Lab) -> Preview:
    """From the scores as last published to what today's rubric and the waiting runs would give."""
    found, comparer, weights = Preview(), Comparer(book, lab), weights_of(lab)
    for entry in book.students.entries(lab.id):
        attempt, student_id = entry.attempt, entry.submission.id
        if (
            attempt
            and attempt.preview_run
            and book.runs.get(attempt.preview_run).tests == lab.fingerprint
        ):
            found.runs[attempt.id] = attempt.preview_run
            entry = replace(entry, attempt=replace(attempt, run=attempt.preview_run))
        run = run_of(book, entry)
        found.unready += run is not None and run.tests != lab.fingerprint
        after = ScoreSnapshot.of(work_out(lab, entry, run), entry, run, weights)
        if change := comparer.change(student_id, after):
            found.changes.append(replace(change, name=entry.submission.name))
    return found


def apply(book: Gradebook, lab: Lab, token: str) -> None:
    """Make the waiting runs count, if their effect is still the one that was shown."""
    with book.transaction():
        found = preview(book, lab)
        if found.token != token:
            raise UsageError("The effect is no longer what the page showed. Look at it again.")
        for attempt, run in found.runs.items():
            book.runs.attach([attempt], run)
    publish(book, lab)
