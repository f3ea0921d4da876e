"""This module gives a student's attempts at one lab, and the rules that hold for them now."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import cached_property

from grader.core.model import Lateness, Mark, Submission, figure
from grader.core.text import plural
from grader.course.grading.scoring import counted_hand_in, lateness_of
from grader.course.store import Gradebook
from grader.course.store.students import Entry
from grader.course.store.work import PORTAL, HandIn
from grader.kit.dates import show_moment
from grader.kit.lab import Lab
from grader.kit.lateness import due_for, lateness

MAX_ATTEMPTS = 200  # where the rubric sets no cap


class Refusal(Exception):
    """This says why an upload was not taken, in words for the student."""


class Closed(Refusal):
    """No upload will be taken unless staff change something."""


class TooSoon(Refusal):
    def __init__(self, pause: str, seconds: float, warning: str = "") -> None:
        super().__init__(f"{pause} {warning}".strip())
        self.pause, self.seconds = pause, seconds


class TooLarge(Refusal):
    pass


@dataclass(frozen=True)
class LabState:
    lab: Lab
    entry: Entry
    attempts: tuple[HandIn, ...]  # oldest first; the first is attempt 1
    class_released: bool
    now: datetime

    @cached_property
    def counted(self) -> HandIn | None:
        return counted_hand_in(self.lab, self.entry)

    @property
    def uploads(self) -> list[HandIn]:
        return [each for each in self.attempts if each.origin == PORTAL]

    @property
    def extensions(self) -> tuple[Mark, ...]:
        return _extensions(self.entry)

    @property
    def due(self) -> datetime | None:
        deadline = self.lab.settings.deadline
        return due_for(deadline, self.extensions) if deadline else None

    @property
    def grace(self) -> str:
        """Give the free time after the deadline, in words."""
        deadline = self.lab.settings.deadline
        spans = (
            [(deadline.grace_days, "day"), (deadline.grace_minutes, "minute")] if deadline else []
        )
        return " and ".join(plural(count, unit) for count, unit in spans if count)

    @property
    def choices(self) -> list[HandIn]:
        """List the attempts that the student may choose: the latest for each late penalty."""
        counted = [self.counted] if self.counted else []
        latest = {self.lateness_of(each).share: each for each in self.uploads + counted}
        is_open = len(latest) > 1 and not self.released
        return sorted(latest.values(), key=lambda each: each.id) if is_open else []

    @property
    def lateness_now(self) -> Lateness:
        return _lateness_at(self.lab, self.entry, self.now)

    @property
    def released(self) -> bool:
        return self.class_released and not is_still_working(self.lab, self.entry, self.now)

    @property
    def is_reopened(self) -> bool:
        """Tell whether the class has its grades, and this student's waits for their extension."""
        return self.class_released and not self.released

    @property
    def pause_warning(self) -> str:
        """Warn if the pause that runs now, or the one after another attempt, ends too late."""
        pause = timedelta(minutes=self.lab.settings.portal.pause_minutes)
        if not pause or self.lateness_now.days:
            return ""
        if end := self._pause_end:
            text = "The pause ends after the deadline, so your next attempt would be late"
        elif self.attempts_left != 1:
            end = self.now + pause
            text = (
                "This is your last attempt in time. The pause after it ends after the deadline, "
                "so another would be late"
            )
        late = _lateness_at(self.lab, self.entry, end or self.now)
        if not late.days:
            return ""
        return f"{text} and lose {figure(late.share * 100)}%." if late.share else f"{text}."

    @property
    def _pause_end(self) -> datetime | None:
        """The end of the pause since the last upload, if that is still to come."""
        minutes, uploads = self.lab.settings.portal.pause_minutes, self.uploads
        last = uploads[-1].submission.submitted_at if uploads else None
        if last is None or not minutes:
            return None
        end = last + timedelta(minutes=minutes)
        return end if end > self.now else None

    @property
    def attempts_left(self) -> int | None:
        cap = self.lab.settings.portal.max_attempts
        return None if cap is None else max(0, cap - len(self.uploads))

    @property
    def refusal(self) -> Refusal | None:
        """Say why an upload would not be taken now."""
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
        if end := self._pause_end:
            wait, at = (end - self.now).total_seconds(), self.when(end + timedelta(seconds=59))
            pause = f"This lab has a pause between attempts. Try again in {span(wait)}, at {at}."
            return TooSoon(pause, wait, self.pause_warning)
        return None

    def lateness_of(self, attempt: HandIn) -> Lateness:
        return lateness_of(self.lab, self.entry, attempt)

    def number_of(self, attempt: HandIn) -> int:
        return [each.id for each in self.attempts].index(attempt.id) + 1

    def numbered(self, number: str) -> HandIn | None:
        return next((e for at, e in enumerate(self.attempts, 1) if str(at) == number), None)

    def counts(self, attempt: HandIn) -> bool:
        return self.counted is not None and self.counted.id == attempt.id

    def when(self, moment: datetime | None) -> str:
        """Show a time in the deadline's zone if there is one, and else in the server's."""
        if moment is None:
            return ""
        deadline = self.lab.settings.deadline
        return show_moment(
            moment.astimezone(deadline.zone if deadline else None) if moment.tzinfo else moment
        )


def lab_state_of(book: Gradebook, lab: Lab, student: int, now: datetime | None = None) -> LabState:
    with book.transaction(write=False):
        entry = book.enrolments.entry(lab.id, student)
        attempts = tuple(book.hand_ins.of_student(lab.id, student)) if entry else ()
        if entry is None:
            known = book.students.get(student)
            entry = Entry(student, known.id, known.name, active=False)
        released = book.labs.released_at(lab.id) is not None
    return LabState(lab, entry, attempts, released, now or datetime.now(timezone.utc))


def is_still_working(lab: Lab, entry: Entry, now: datetime) -> bool:
    """Tell whether a student's extension still runs, so that their grade waits for its end."""
    if lab.settings.deadline is None or not _extensions(entry):
        return False
    return not _lateness_at(lab, entry, now).days


def _extensions(entry: Entry) -> tuple[Mark, ...]:
    return tuple(each.mark for each in entry.marks if each.mark.kind == "extension")


def _lateness_at(lab: Lab, entry: Entry, moment: datetime) -> Lateness:
    submission = Submission("", submitted_at=moment, extension=entry.extension)
    return lateness(lab.settings.deadline, submission, _extensions(entry))


def span(seconds: float) -> str:
    """Say how long this is, rounded up, so that whoever waits has waited enough."""
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return plural(-int(-seconds // length), unit)
    return plural(-int(-seconds // 1), "second")
