"""From what staff ask for, as they typed it, to marks that fit one student's work."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from fractions import Fraction

from grader.core.errors import UsageError
from grader.core.model import Grade, Mark, figure
from grader.core.text import plural
from grader.course.intake.table import parse_number
from grader.course.lookup import find_check, find_criterion, find_line
from grader.course.wording import quoted
from grader.kit.dates import days_later, parse_moment, show_moment
from grader.kit.deadline_schema import Deadline
from grader.kit.fields import MAX_AMOUNT
from grader.kit.lab import Lab

MAX_COMMENT = 10_000
MAX_LATE_DAYS = 999
_SPAN = re.compile(r"\+?\s*([0-9]{1,4})\s*(h|hrs?|hours?|d|days?|w|weeks?)", re.IGNORECASE)


@dataclass(frozen=True)
class Decision:
    """Empty text means "not asked for". The command line, a sheet and a form all fill it in."""

    points: str = ""  # added to the score, or earned under `criterion`
    comment: str = ""
    line: str = ""  # [FILE:]N, where the comment belongs
    check: str = ""
    passed: bool | None = None
    criterion: str = ""
    score: str = ""
    reviewed: bool = False
    extend: str = ""  # a date, or a span such as 2d
    excuse: bool = False
    handed_in: str = ""  # a date and time, in place of the platform's
    late_days: str = ""
    alone: bool = False  # for one member, and not for their team


def marks_for(lab: Lab, grade: Grade, decision: Decision) -> list[Mark]:
    """One mark for each thing decided; the comment goes with the first."""
    mistakes: list[str] = []
    marks: list[Mark] = []
    readers: tuple[Callable[[Lab, Grade, Decision], Iterator[Mark]], ...]
    readers = (_points, _override, _score, _extension, _lateness, _flags, _comment)
    for read in readers:
        try:
            marks += read(lab, grade, decision)
        except UsageError as mistake:
            mistakes.append(str(mistake))
    if mistakes:
        raise UsageError("\n".join(mistakes))
    if not marks:
        raise UsageError("Nothing to mark. Give points or a comment; see `grader mark --help`.")
    # On an extension or the like a comment is a private reason, which one on a line is not.
    is_private = marks[0].kind in ("extension", "lateness", "excuse", "reviewed")
    if len(marks) > 1 and marks[-1].kind == "comment" and not (is_private and decision.line):
        note = marks.pop()
        marks[0] = replace(marks[0], comment=note.comment, file=note.file, line=note.line)
    return marks


def describe(mark: Mark) -> str:
    """A mark in a line, for staff."""
    when = f"{mark.until:%Y-%m-%d %H:%M}" if mark.until else ""
    what = {
        "points": f"{'+' if mark.points >= 0 else ''}{figure(mark.points)} points",
        "comment": "comment",
        "override": f"{mark.target} counts as {'passed' if mark.passed else 'failed'}",
        "criterion": f"{figure(mark.points)} points for {mark.target}",
        "score": f"score set to {figure(mark.points)}",
        "reviewed": "reviewed",
        "extension": f"extension until {when}",
        "lateness": f"handed in {when}" if when else f"{plural(int(mark.points), 'day')} late",
        "excuse": "excused",
    }[mark.kind]
    where = f" at {mark.file}:{mark.line}" if mark.line else ""
    return what + where + (f": “{' '.join(mark.comment.split())}”" if mark.comment else "")


def _points(lab: Lab, grade: Grade, decision: Decision) -> Iterator[Mark]:
    if decision.criterion:
        tallies = [tally for part in grade.score.parts for tally in part.criteria]
        criterion = find_criterion(decision.criterion, tallies)
        if not decision.points:
            raise UsageError(f"Say how many points `{criterion.id}` earns, with --points.")
        points = _out_of(decision.points, criterion.possible, f"`{criterion.id}`")
        yield Mark("criterion", points=points, target=criterion.id)
    elif decision.points:
        yield Mark("points", points=read_points(decision.points))


def _override(lab: Lab, grade: Grade, decision: Decision) -> Iterator[Mark]:
    if bool(decision.check) != (decision.passed is not None):
        raise UsageError("An override needs both a check and a verdict: pass or fail.")
    if decision.check:
        check = find_check(decision.check, [each.check for each in grade.outcome.checks])
        yield Mark("override", target=check.id, passed=bool(decision.passed))


def _score(lab: Lab, grade: Grade, decision: Decision) -> Iterator[Mark]:
    if decision.score:
        most = sum((part.points for part in lab.settings.parts.values()), Fraction(0))
        yield Mark("score", points=_out_of(decision.score, most, "the lab"))


def _extension(lab: Lab, grade: Grade, decision: Decision) -> Iterator[Mark]:
    if decision.extend:
        yield Mark("extension", until=_extended(lab, decision.extend.strip()))


def _lateness(lab: Lab, grade: Grade, decision: Decision) -> Iterator[Mark]:
    if not decision.handed_in and not decision.late_days:
        return
    if decision.handed_in and decision.late_days:
        raise UsageError("Give either the hand-in time or the days late, not both.")
    deadline = _deadline(lab, "to be late for")
    if grade.submission.missing:
        raise UsageError("Nothing was handed in, so nothing is late. Grade the work first.")
    if decision.handed_in:
        try:
            moment = parse_moment(decision.handed_in.strip(), deadline.zone)
        except ValueError as error:
            raise UsageError(f"The hand-in time {quoted(decision.handed_in)} {error}.") from None
        yield Mark("lateness", until=moment)
        return
    days = parse_number(decision.late_days)
    if days is None or days.denominator != 1 or not 0 <= days <= MAX_LATE_DAYS:
        raise UsageError(
            f"{quoted(decision.late_days)} is not a number of days late. "
            f"Give a whole number from 0 to {MAX_LATE_DAYS}."
        )
    yield Mark("lateness", points=days)


def _flags(lab: Lab, grade: Grade, decision: Decision) -> Iterator[Mark]:
    if decision.reviewed:
        yield Mark("reviewed")
    if decision.excuse:
        yield Mark("excuse")


def _comment(lab: Lab, grade: Grade, decision: Decision) -> Iterator[Mark]:
    comment = decision.comment.replace("\r\n", "\n").strip()
    if len(comment) > MAX_COMMENT:
        raise UsageError(f"The comment has over {MAX_COMMENT:,} characters. Shorten it.")
    if decision.line and not comment:
        raise UsageError("A line needs a comment to go on it.")
    if comment:
        file, line = find_line(decision.line, grade.outcome.sources) if decision.line else ("", 0)
        yield Mark("comment", comment=comment, file=file, line=line)


def read_points(text: str) -> Fraction:
    number = parse_number(text)
    if number is None or abs(number) > MAX_AMOUNT:
        raise UsageError(
            f"{quoted(text)} is not a clear number of points. Write it like 5, -2 or 1.5, "
            f"up to {MAX_AMOUNT:,} and with no thousands separator."
        )
    return number


def _out_of(text: str, most: Fraction, what: str) -> Fraction:
    number = read_points(text)
    if figure(number) == figure(most):  # a third of ten is shown, and so typed, as 3.33
        return most
    if not 0 <= number <= most:
        raise UsageError(f"{quoted(text)} is outside the 0 to {figure(most)} that {what} is worth.")
    return number


def _deadline(lab: Lab, purpose: str) -> Deadline:
    if lab.settings.deadline is None:
        raise UsageError(f"`{lab.id}` has no deadline {purpose}. Add `deadline` to the rubric.")
    return lab.settings.deadline


def _extended(lab: Lab, when: str) -> datetime:
    deadline = _deadline(lab, "to extend")
    due = deadline.moment.astimezone(timezone.utc)
    if span := _SPAN.fullmatch(when):
        count, unit = int(span[1]), span[2][0].lower()
        if unit == "h":
            until = (due + timedelta(hours=count)).astimezone(deadline.zone)
        else:
            until = days_later(due, count * (7 if unit == "w" else 1), deadline.zone)
    else:
        try:
            until = parse_moment(when, deadline.zone)
        except ValueError as error:
            raise UsageError(f"The extension {quoted(when)} {error}, or a span like 2d.") from None
    if until <= due:
        raise UsageError(
            f"The extension {quoted(when)} is not after the deadline, "
            f"{show_moment(deadline.moment)}. Give a later date, or a span like 2d."
        )
    return until
