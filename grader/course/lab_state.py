"""One student in one lab of the portal: their attempts, and the rules that hold for them now."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

from grader.core.model import Lateness, Mark, Submission
from grader.core.text import plural
from grader.course.admission import ORIGIN
from grader.course.store import Attempt, Gradebook, Person, StudentRecord
from grader.kit.dates import show_moment
from grader.kit.lab import Lab
from grader.kit.lateness import due_for, lateness

MAX_ATTEMPTS = 200  # where the rubric sets no cap


class Refusal(Exception):
    """Why an upload was not taken, in words for the student."""


class Closed(Refusal):
    """No upload will be taken unless staff change something."""


class TooSoon(Refusal):
    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class TooLarge(Refusal):
    pass


@dataclass(frozen=True)
class LabState:
    lab: Lab
    entry: StudentRecord
    attempts: tuple[Attempt, ...]  # oldest first; the first is attempt 1
    class_released: bool
    now: datetime

    @property
    def uploads(self) -> list[Attempt]:
        return [each for each in self.attempts if each.origin == ORIGIN]

    @property
    def extensions(self) -> tuple[Mark, ...]:
        return tuple(mark for mark in self.entry.marks if mark.kind == "extension")

    @property
    def due(self) -> datetime | None:
        deadline = self.lab.settings.deadline
        return due_for(deadline, self.extensions) if deadline else None

    @property
    def grace(self) -> str:
        """The free time after the deadline, in words."""
        deadline = self.lab.settings.deadline
        spans = (
            [(deadline.grace_days, "day"), (deadline.grace_minutes, "minute")] if deadline else []
        )
        return " and ".join(plural(count, unit) for count, unit in spans if count)

    @property
    def choices(self) -> list[Attempt]:
        """The attempts between which the student may choose: the latest for each late penalty."""
        counted = [self.entry.attempt] if self.entry.attempt else []
        latest = {self.lateness_of(each.submission).share: each for each in self.uploads + counted}
        is_open = len(latest) > 1 and not self.released
        return sorted(latest.values(), key=lambda each: each.id) if is_open else []

    @property
    def lateness_now(self) -> Lateness:
        return self.lateness_of(Submission("", submitted_at=self.now))

    @property
    def released(self) -> bool:
        """A student whose extension still runs is still working, so they wait for theirs."""
        deadline = self.lab.settings.deadline
        still_working = deadline and self.extensions and not self.lateness_now.days
        return self.class_released and not still_working

    @property
    def attempts_left(self) -> int | None:
        cap = self.lab.settings.portal.max_attempts
        return None if cap is None else max(0, cap - len(self.uploads))

    @property
    def refusal(self) -> Refusal | None:
        """Why an upload would not be taken now."""
        rules, uploads = self.lab.settings.portal, self.uploads
        if self.released:
            return Closed(
                "The grades for this lab are out, so it takes no more work. "
                "Ask the course staff if you need an extension."
            )
        if len(uploads) >= (rules.max_attempts or MAX_ATTEMPTS):
            return Closed(
                f"You have used the {plural(len(uploads), 'attempt')} that this lab allows."
            )
        last = uploads[-1].submission.submitted_at if uploads else None
        if last and rules.pause_minutes:
            wait = (last + timedelta(minutes=rules.pause_minutes) - self.now).total_seconds()
            if wait > 0:
                end = self.when(self.now + timedelta(seconds=wait + 59))
                message = (
                    f"This lab has a pause between attempts. Try again in {span(wait)}, at {end}."
                )
                return TooSoon(message, wait)
        return None

    def timing_of(self, submission: Submission) -> tuple[Mark, ...]:
        """The marks that say how late an attempt is. They do not wait for the release."""
        counts = self.entry.attempt is not None and self.entry.attempt.submission == submission
        rulings = (mark for mark in self.entry.marks if mark.kind == "lateness" and not mark.stale)
        return (*self.extensions, *(rulings if counts else ()))

    def lateness_of(self, submission: Submission) -> Lateness:
        return lateness(self.lab.settings.deadline, submission, self.timing_of(submission))

    def number_of(self, attempt: Attempt) -> int:
        return [each.id for each in self.attempts].index(attempt.id) + 1

    def counts(self, attempt: Attempt) -> bool:
        return self.entry.attempt is not None and self.entry.attempt.id == attempt.id

    def when(self, moment: datetime | None) -> str:
        """In the deadline's zone if there is one, and else in the server's."""
        if moment is None:
            return ""
        deadline = self.lab.settings.deadline
        return show_moment(
            moment.astimezone(deadline.zone if deadline else None) if moment.tzinfo else moment
        )


def lab_state_of(
    book: Gradebook, lab: Lab, person: Person, now: datetime | None = None
) -> LabState:
    with book.transaction(write=False):
        row_id = book.portal.row_of(lab.id, person.id)
        absent = Submission(row_id, person.name, missing=True, identity={"roster_id": person.id})
        entry = book.students.entry(lab.id, row_id) or StudentRecord(absent, None, ())
        return lab_state_with(book, lab, entry, now)


def lab_state_with(
    book: Gradebook, lab: Lab, entry: StudentRecord, now: datetime | None = None
) -> LabState:
    attempts = tuple(book.students.attempts(lab.id, entry.submission.id))
    released = book.portal.released_at(lab.id) is not None
    return LabState(lab, entry, attempts, released, now or datetime.now(timezone.utc))


def span(seconds: float) -> str:
    """Rounded up, so that whoever waits this long has waited enough."""
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return plural(-int(-seconds // length), unit)
    return plural(-int(-seconds // 1), "second")
