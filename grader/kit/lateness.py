"""This says how late an attempt is and what that costs: pure, and by the calendar of the deadline's
zone.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from fractions import Fraction

from grader.core.model import Lateness, Mark, Statement, Submission, figure
from grader.core.text import plural
from grader.kit.dates import days_later, parse_time, show_moment
from grader.kit.schema import Deadline

DISAGREEMENT = "The platform and the lab's deadline disagree"


def lateness(
    deadline: Deadline | None, submission: Submission, marks: Sequence[Mark] = ()
) -> Lateness:
    if submission.missing:
        return Lateness()
    ruling = next((mark for mark in reversed(marks) if mark.kind == "lateness"), None)
    if deadline is None:
        return _by_flag(None, marks) if submission.late_flag else Lateness()
    stated = submission.statement
    if stated and stated.own_due and stated.is_due_early:
        deadline = deadline.model_copy(update={"due": f"{stated.own_due:%Y-%m-%d %H:%M:59%z}"})
    marks = _with_platform_extension(deadline, submission, marks)
    if ruling is not None:
        return _by_ruling(deadline, ruling, marks)
    ours = _by_rubric(deadline, submission, marks)
    if stated is None or deadline.trust == "rubric" or not penalty(deadline, 1):
        return ours
    return _held_to_platform(deadline, submission, stated, marks, ours)


def _by_rubric(deadline: Deadline, submission: Submission, marks: Sequence[Mark]) -> Lateness:
    if submission.submitted_at is not None:
        late = _by_time(deadline, submission.submitted_at, marks)
        granted = submission.extension
        if late.share and granted and not _extension(marks):
            doubt = f"The platform shows an extension until “{granted}”, which is not a clear time."
            return replace(late, note=f"{late.note} {doubt}", unknown=True)
        return late
    if submission.late_flag:
        return _by_flag(deadline, marks)
    if (stamp := submission.unclear_time) and penalty(deadline, 1):
        return Lateness(note=f"The hand-in time “{stamp}” is not clear.", unknown=True)
    return Lateness()


def _held_to_platform(
    deadline: Deadline,
    submission: Submission,
    stated: Statement,
    marks: Sequence[Mark],
    ours: Lateness,
) -> Lateness:
    """Take the platform's word on lateness, and ask for review where ours differs."""
    handed_in = submission.submitted_at and _on_utc(deadline, submission.submitted_at)
    if stated.doubt and ours.share:
        return Lateness(note=f"{stated.doubt} Otherwise: {ours.note}", unknown=True)
    if stated.is_late is None or not (handed_in or submission.unclear_time):
        return ours
    if not stated.is_late:
        days = 0
    elif stated.minutes is not None:
        days = _by_time(deadline, _as_stated(deadline, stated, handed_in), marks).days
    elif handed_in and handed_in < _minute_of(deadline.moment) and not _extension(marks):
        note = f"{DISAGREEMENT}: the platform has this work as late, but its time is not."
        return Lateness(note=note, unknown=True)
    else:
        return ours
    if days == ours.days and not ours.unknown:
        return ours
    theirs = Lateness(note="On time, as the platform has it.")
    if days:
        theirs = _charged(deadline, days, ", as the platform has it")
    if deadline.trust == "platform":
        return theirs
    if ours.unknown:
        return replace(theirs, note=f"{theirs.note} {ours.note}", unknown=True)
    by_ours = f"{plural(ours.days, 'day')} late" if ours.days else "on time"
    note = f"{theirs.note} {DISAGREEMENT}: by the deadline it is {by_ours}."
    return replace(theirs, note=note, unknown=True)


def _as_stated(deadline: Deadline, stated: Statement, handed_in: datetime | None) -> datetime:
    """Give the moment that is as late as the platform says. Our own time fills in its rounding."""
    due = _on_utc(deadline, stated.own_due or deadline.moment)
    earliest = _minute_of(due) + timedelta(minutes=stated.minutes or 0)
    if handed_in is None:
        return earliest + timedelta(minutes=stated.precision - 1)
    return earliest + (handed_in - earliest) % timedelta(minutes=stated.precision)


def _minute_of(moment: datetime) -> datetime:
    return _utc(moment).replace(second=0, microsecond=0)


def _on_utc(deadline: Deadline, moment: datetime) -> datetime:
    """Give a moment in UTC. One that names no zone is in the deadline's."""
    return _utc(moment.replace(tzinfo=moment.tzinfo or deadline.zone))


def penalty(deadline: Deadline, days: int) -> Fraction:
    """Give the share of the score that this many days cost."""
    return min(deadline.max_penalty, days * deadline.penalty_per_day) / 100


def with_slip_days(deadline: Deadline, late: Lateness, days: int) -> Lateness:
    spent = plural(days, "slip day")
    if late.days > days:
        return replace(
            _charged(deadline, late.days - days, f" after {spent}"), unknown=late.unknown
        )
    return Lateness(note=f"Late, but covered by {spent}.", unknown=late.unknown)


def last_free_moment(deadline: Deadline, student: Submission, marks: Sequence[Mark]) -> datetime:
    """Give the end of one student's time, with any extension and the grace."""
    due = due_for(deadline, _with_platform_extension(deadline, student, marks))
    graced = _utc(days_later(due, deadline.grace_days, deadline.zone))
    return graced + timedelta(minutes=deadline.grace_minutes)


def _with_platform_extension(
    deadline: Deadline, submission: Submission, marks: Sequence[Mark]
) -> Sequence[Mark]:
    """Add the platform's extension.

    Of the platform's extension and the staff's, the longer counts.
    """
    if not submission.extension or (until := parse_time(submission.extension)) is None:
        return marks
    until = _utc(until.replace(second=until.second or 59, tzinfo=until.tzinfo or deadline.zone))
    return [*marks, Mark("extension", until=max(until, _utc(_extension(marks) or until)))]


def _by_ruling(deadline: Deadline, ruling: Mark, marks: Sequence[Mark]) -> Lateness:
    """Give the lateness that staff have ruled.

    Staff have said when the work came, or how many days late it counts.
    """
    if ruling.until is not None:
        late = _by_time(deadline, ruling.until, marks)
    elif days := int(ruling.points):
        late = _charged(deadline, days, ", as staff decided")
    else:
        late = Lateness(note="On time, as staff decided.")
    if not ruling.stale:
        return late
    doubt = "The work has changed since staff said how late it was."
    return replace(late, note=f"{late.note} {doubt}".strip(), unknown=True)


def _by_time(deadline: Deadline, handed_in: datetime, marks: Sequence[Mark]) -> Lateness:
    handed_in = _on_utc(deadline, handed_in).replace(microsecond=0)
    if handed_in <= _utc(deadline.moment):
        return Lateness()
    due = due_for(deadline, marks)
    times = (
        f"handed in {show_moment(handed_in.astimezone(deadline.zone))}, due {show_moment(due)}"
        + (" by extension" if _utc(due) != _utc(deadline.moment) else "")
    )
    if handed_in <= _utc(due):
        return Lateness(note=f"On time: {times}.")
    days = _days_begun(deadline, due, handed_in)
    if not days:
        return Lateness(note=f"Within the grace period: {times}.")
    beyond = " beyond the grace period" if deadline.grace_days else ""
    return _charged(deadline, days, f"{beyond}: {times}")


def _charged(deadline: Deadline, days: int, detail: str) -> Lateness:
    percent = penalty(deadline, days) * 100
    cost = f"That costs {figure(percent)}%" if percent else "That costs nothing"
    if percent and percent == deadline.max_penalty:
        cost += ", the most that it can"
    return Lateness(days, percent / 100, f"{plural(days, 'day')} late{detail}. {cost}.")


def due_for(deadline: Deadline, marks: Sequence[Mark]) -> datetime:
    """Give one student's deadline: their latest extension, unless the class's has moved past it."""
    until = _extension(marks) or deadline.moment
    return max(_utc(deadline.moment), _utc(until)).astimezone(deadline.zone)


def _extension(marks: Sequence[Mark]) -> datetime | None:
    return next((mark.until for mark in reversed(marks) if mark.kind == "extension"), None)


def _days_begun(deadline: Deadline, due: datetime, handed_in: datetime) -> int:
    counted = handed_in - timedelta(minutes=deadline.grace_minutes)
    # Start just short of the answer, which a clock change can move by one.
    days = max(0, (counted - _utc(due)).days - deadline.grace_days - 1)
    while counted > _utc(days_later(due, deadline.grace_days + days, deadline.zone)):
        days += 1
    return days


def _by_flag(deadline: Deadline | None, marks: Sequence[Mark]) -> Lateness:
    flagged = "The platform flags this work as late, but does not say when it came."
    if _extension(marks):
        return Lateness(note=f"{flagged} An extension was granted, so no penalty is taken.")
    if deadline is None or not deadline.penalty_per_day or not deadline.max_penalty:
        return Lateness(note=f"{flagged} No penalty is set.")
    return Lateness(note=f"{flagged} Staff decide the penalty.", unknown=True)


def _utc(moment: datetime) -> datetime:
    # Two times in one zone compare by the clock's face, which is wrong at a clock change.
    return moment.astimezone(timezone.utc)
