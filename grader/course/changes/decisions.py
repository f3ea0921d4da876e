"""This module turns what staff typed into marks that fit one student's work."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from fractions import Fraction

from grader.core.errors import UsageError
from grader.core.model import Check, Grade, Mark, Source, Tally, figure
from grader.core.text import nearest, plural
from grader.course.intake.table import parse_number
from grader.course.students.lookup import caseless
from grader.course.values.notices import (
    LONGEST_QUOTED,
    Notice,
    Refused,
    Remedy,
    notices_in,
    quoted,
    some_of,
)
from grader.kit.dates import days_later, parse_moment, show_moment
from grader.kit.lab import Lab
from grader.kit.schema import MAX_AMOUNT, Deadline
from grader.kit.scoring import deduction_of

MAX_COMMENT = 10_000
MAX_LATE_DAYS = 999
_SPAN = re.compile(r"\+?\s*([0-9]{1,4})\s*(h|hrs?|hours?|d|days?|w|weeks?)", re.IGNORECASE)
Graded = Callable[[], Grade]  # reads the student's grade, which most marks have no need of


@dataclass(frozen=True)
class Decision:
    """This is what staff ask for, as they typed it.

    Empty text means "not asked for". The command line, a sheet and a form all fill it in.
    """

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


def marks_for(lab: Lab, grade: Graded, decision: Decision) -> list[Mark]:
    """Make a mark of each thing decided. The comment goes with the first."""
    mistakes: list[Notice] = []
    marks: list[Mark] = []
    readers: tuple[Callable[[Lab, Graded, Decision], Iterator[Mark]], ...]
    readers = (_points, _override, _score, _extension, _lateness, _flags, _comment)
    for read in readers:
        try:
            marks += read(lab, grade, decision)
        except UsageError as mistake:
            mistakes += notices_in(mistake)
    if mistakes:
        raise Refused(*mistakes)
    if not marks:
        raise Refused(Notice("Nothing to mark. Give points or a comment.", Remedy.SAY_WHAT_TO_MARK))
    # On an extension or the like a comment is a private reason, which one on a line is not.
    is_private = marks[0].kind in ("extension", "lateness", "excuse", "reviewed")
    if len(marks) > 1 and marks[-1].kind == "comment" and not (is_private and decision.line):
        note = marks.pop()
        marks[0] = replace(marks[0], comment=note.comment, file=note.file, line=note.line)
    return marks


def describe(mark: Mark) -> str:
    """Put a mark in a line, for staff."""
    when = f"{mark.until:%Y-%m-%d %H:%M}" if mark.until else ""
    sign = "+" if mark.points >= 0 else ""
    verdict = "passed" if mark.passed else "failed"
    what = {
        "points": f"{sign}{figure(mark.points)} points",
        "comment": "comment",
        "override": f"{mark.target} counts as {verdict}",
        "criterion": f"{figure(mark.points)} points for {mark.target}",
        "score": f"score set to {figure(mark.points)}",
        "reviewed": "reviewed",
        "extension": f"extension until {when}",
        "lateness": f"handed in {when}" if when else f"{plural(int(mark.points), 'day')} late",
        "excuse": "excused",
        "mend": f"a mend, with {deduction_of(mark)} off" if mark.mend else "",
    }[mark.kind]
    where = f" at {mark.file}:{mark.line}" if mark.line else ""
    return what + where + (f": “{' '.join(mark.comment.split())}”" if mark.comment else "")


def essence(mark: Mark) -> Mark:
    """Give what a mark decides, apart from who gave it, when, and to whom."""
    target = "" if mark.kind == "reviewed" else mark.target
    return replace(mark, id=0, author="", made_at=None, stale=False, target=target, team="")


def _points(lab: Lab, grade: Graded, decision: Decision) -> Iterator[Mark]:
    if decision.criterion:
        tallies = [tally for part in grade().score.parts for tally in part.criteria]
        criterion = find_criterion(decision.criterion, tallies)
        if not decision.points:
            raise UsageError(f"Say how many points `{criterion.id}` earns.")
        points = _out_of(decision.points, criterion.possible, f"`{criterion.id}`")
        yield Mark("criterion", points=points, target=criterion.id)
    elif decision.points:
        yield Mark("points", points=read_points(decision.points))


def _override(lab: Lab, grade: Graded, decision: Decision) -> Iterator[Mark]:
    if bool(decision.check) != (decision.passed is not None):
        raise UsageError("An override needs both a check and a verdict: pass or fail.")
    if decision.check:
        check = find_check(decision.check, [each.check for each in grade().outcome.checks])
        yield Mark("override", target=check.id, passed=bool(decision.passed))


def _score(lab: Lab, grade: Graded, decision: Decision) -> Iterator[Mark]:
    if decision.score:
        most = sum((part.points for part in lab.settings.parts.values()), Fraction(0))
        yield Mark("score", points=_out_of(decision.score, most, "the lab"))


def _extension(lab: Lab, grade: Graded, decision: Decision) -> Iterator[Mark]:
    if decision.extend:
        yield Mark("extension", until=_extended(lab, decision.extend.strip()))


def _lateness(lab: Lab, grade: Graded, decision: Decision) -> Iterator[Mark]:
    if not decision.handed_in and not decision.late_days:
        return
    if decision.handed_in and decision.late_days:
        raise UsageError("Give either the hand-in time or the days late, not both.")
    deadline = _deadline(lab, "to be late for")
    if grade().submission.missing:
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


def _flags(lab: Lab, grade: Graded, decision: Decision) -> Iterator[Mark]:
    if decision.reviewed:
        yield Mark("reviewed")
    if decision.excuse:
        yield Mark("excuse")


def _comment(lab: Lab, grade: Graded, decision: Decision) -> Iterator[Mark]:
    comment = decision.comment.replace("\r\n", "\n").strip()
    if len(comment) > MAX_COMMENT:
        raise UsageError(f"The comment has over {MAX_COMMENT:,} characters. Shorten it.")
    if decision.line and not comment:
        raise UsageError("A line needs a comment to go on it.")
    if comment:
        file, line = find_line(decision.line, grade().outcome.sources) if decision.line else ("", 0)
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


def find_check(given: str, checks: Sequence[Check]) -> Check:
    """Find a check by its id, by the test's name, or by title."""
    if not checks:
        raise Refused(Notice("No checks were run on this work.", Remedy.SET_SCORE))
    wanted = _loose(given)
    found = [each for each in checks if each.id == given] or [
        each for each in checks if wanted in map(_loose, _names_of(each))
    ]
    if len(found) == 1:
        return found[0]
    if found:
        ids = some_of([f"`{each.id}`" for each in found])
        raise UsageError(f"{quoted(given)} fits {len(found)} checks: {ids}. Give one of these.")
    spellings = {name: each for each in checks for name in _names_of(each)}
    holding = (name for name in spellings if wanted and wanted in _loose(name))
    guess = next(holding, None) or nearest(given[:LONGEST_QUOTED], spellings)
    remedy = "Their ids and titles are on the student's staff page."
    if guess:
        remedy = f"Did you mean `{spellings[guess].id}` (“{spellings[guess].title}”)?"
    raise UsageError(f"There is no check {quoted(given)}. {remedy}")


def find_criterion(given: str, tallies: Sequence[Tally]) -> Tally:
    by_hand = [each for each in tallies if each.by_hand]
    found = [each for each in by_hand if each.id == given] or [
        each for each in by_hand if _loose(given) in (_loose(each.id), _loose(each.title))
    ]
    if len(found) == 1:
        return found[0]
    remedy = "The rubric has none; add one with `by_hand: true`, or give plain points."
    if by_hand:
        remedy = f"Choose from: {', '.join(each.id for each in by_hand)}."
    raise UsageError(f"{quoted(given)} is not a criterion that is marked by hand. {remedy}")


def find_line(given: str, sources: Sequence[Source]) -> tuple[str, int]:
    """Give the file and line of `[FILE:]N`."""
    name, _, number = given.strip().rpartition(":")
    if not re.fullmatch(r"\s*[0-9]{1,7}(\.0+)?", number):
        raise UsageError(f"{quoted(given)} is not a line. Write it like 12, or like main.py:12.")
    if not sources:
        raise UsageError("This work has no source lines to comment on. Leave out the line.")
    name = name.replace("\\", "/")
    found = [each for each in sources if each.name == name] or [
        each
        for each in sources
        if not name or f"/{each.name}".casefold().endswith(f"/{name}".casefold())
    ]
    if len(found) != 1:
        cause = f"has no one file {quoted(name)}" if name else "has several files"
        names = some_of([each.name for each in sources])
        raise UsageError(f"This work {cause}. Write the line as FILE:N, with one of: {names}.")
    line, count = int(number.partition(".")[0]), found[0].text.removesuffix("\n").count("\n") + 1
    if not 1 <= line <= count:
        raise UsageError(f"{found[0].name} has lines 1 to {count}, so there is no line {line}.")
    return found[0].name, line


def _names_of(check: Check) -> list[str]:
    function, bracket, case = check.id.partition("[")
    qualified = function.rpartition(":")[2]
    function = qualified.rpartition(".")[2]  # without a suite's module and class
    names = [qualified + bracket + case, qualified, function + bracket + case, function]
    return [check.id, check.title, *names, *(name.removeprefix("test_") for name in names)]


def _loose(text: str) -> str:
    # Hyphens stay: `[-1]` and `[1]` are two cases of a test.
    return re.sub(r"[\s_]+", "", caseless(text)).rstrip(".?")
