"""Joining a download to the roster: a row for each student, and for each stray piece of work."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from grader.core.model import Submission
from grader.core.text import nearest, plural
from grader.course.intake import names
from grader.course.intake.attempt import FoundAttempt
from grader.course.intake.matching import Match, Matcher, commonest_field, may_be
from grader.course.intake.roster import Roster, Student
from grader.course.intake.teams import share_with_teams
from grader.kit.lateness import EXTENSION, NONE, UNCLEAR_TIME

MAX_SUGGESTIONS = 20


def join(attempts: Sequence[FoundAttempt], roster: Roster) -> tuple[list[FoundAttempt], list[str]]:
    """The rows of the class, and notices for staff. Problems name no other student."""
    matcher = Matcher(roster)
    pairs = [(each, matcher.find(_platform(each), each.keys, each.who.name)) for each in attempts]
    id_field = commonest_field(match for each, match in pairs if _platform(each) != "git")
    pairs, notices = share_with_teams(pairs, roster)
    works_of = Counter(each.id for _, match in pairs if match.is_certain for each in match.students)
    absent = [student for student in roster if student.id not in works_of]
    rows = []
    for attempt, match in pairs:
        if not match.is_certain:
            hint = _hint(attempt, absent if len(notices) < MAX_SUGGESTIONS else ())
            notices.append(_unmatched_notice(attempt, match, roster, hint))
            rows.append(attempt.doubting(_unmatched_problem(match)))
            continue
        for student in match.students:
            row = _assign(attempt.knowing(_identity(student, roster)), student, match, id_field)
            notices += _oddities(attempt, student, match, works_of[student.id])
            if works_of[student.id] > 1:
                row = row.doubting("Other work in the download matches the same student.")
            rows.append(_with_roster_time(row, student, roster, notices))
    if attempts and not works_of:
        notices.insert(
            0,
            f"No work matches anyone in {roster.table.name}. Is it the list for this course and "
            "assignment, and does it have the students' names?",
        )
    rows += [_missing(student, roster, id_field) for student in absent]
    return rows, notices


def _oddities(attempt: FoundAttempt, student: Student, match: Match, works: int) -> Iterator[str]:
    if works > 1:
        yield (
            f"`{attempt.label}` is one of {works} pieces of work that match {_describe(student)}. "
            "Remove those that should not count."
        )
    if match.field in ("id", "participant") and not may_be(attempt.who.name, student):
        yield (
            f"`{attempt.label}` has the id of {_describe(student)} under another name. "
            "If it is a team's, name the members in a `team` column of the roster."
        )


def _identity(student: Student, roster: Roster) -> dict[str, str]:
    keys = {f"roster.{field}": key for field, key in student.keys.items()}
    if student.platform == "moodle":
        keys[EXTENSION] = roster.extension(student) or NONE
    return {"roster_id": student.id, "roster_platform": student.platform or "plain", **keys}


def _platform(attempt: FoundAttempt) -> str:
    return attempt.who.identity["platform"]


def _assign(attempt: FoundAttempt, student: Student, match: Match, id_field: str) -> FoundAttempt:
    """Keep the download's id where the roster knows it too, so that marks stay attached."""
    is_own = match.field == "group" and attempt.who.identity.get("handed_in_by") == student.id
    keeps_id = (match.field != "group" or (is_own and _platform(attempt) == "folder")) and (
        _platform(attempt) == "folder"
        or (match.field != "name" and _platform(attempt) not in ("brightspace", "git"))
    )
    return attempt.changed(
        id=attempt.who.id if keeps_id else student.keys.get(id_field, student.id),
        name=student.name or ("" if match.field == "group" else attempt.who.name),
        group=(student.group or attempt.label) if match.field == "group" else attempt.who.group,
    )


def _missing(student: Student, roster: Roster, id_field: str) -> FoundAttempt:
    student_id = student.keys.get(id_field, student.id)
    who = Submission(student_id, student.name, missing=True, group=student.team)
    return FoundAttempt(who).knowing(_identity(student, roster))


def _with_roster_time(
    attempt: FoundAttempt, student: Student, roster: Roster, notices: list[str]
) -> FoundAttempt:
    """Moodle and GitHub Classroom put the time in their sheets, and not in the download."""
    status, stamp = student.row["status"], student.row["submitted"]
    if roster.platform == "moodle" and status.startswith("Draft"):
        notices.append(f"The work of {_describe(student)} is a draft that was not submitted.")
    if attempt.who.submitted_at is not None:
        return attempt
    if (moment := roster.submitted_at(student)) is not None:
        return attempt.changed(submitted_at=moment)
    if roster.platform == "moodle" and stamp == "-":
        notices.append(
            f"{roster.table.name} shows no submission by {_describe(student)}, so lateness is "
            "unknown. If it is older than the download, download it again."
        )
    elif stamp.strip("- "):
        notices.append(
            f"{roster.table.where(student.row)}: `{stamp}` is not a clear time, so lateness is "
            "unknown. Write it like 2027-02-05 23:59."
        )
        attempt = attempt.knowing({UNCLEAR_TIME: stamp})
    is_late = roster.platform == "moodle" and re.search(r"\blate\b", status)
    return attempt.changed(late_flag=True) if is_late else attempt


def _describe(student: Student) -> str:
    return f"{student.name} ({student.id})" if student.name else student.id


def _unmatched_problem(match: Match) -> str:
    whom = f"{len(match.students)} people" if match.students else "nobody"
    return f"This work matches {whom} on the roster."


def _unmatched_notice(attempt: FoundAttempt, match: Match, roster: Roster, hint: str) -> str:
    if match.students:
        return (
            f"`{attempt.label}` matches {plural(len(match.students), 'person', 'people')} in "
            f"{roster.table.name}: {', '.join(map(_describe, match.students[:5]))}. Put "
            f"`{attempt.who.id}` in an `account` column on the right row, and grade again."
        )
    return (
        f"`{attempt.label}` matches nobody in {roster.table.name}.{hint} Add its author there "
        "(for a team, in a `team` column), and grade again."
    )


def _hint(attempt: FoundAttempt, absent: Sequence[Student]) -> str:
    choices = {label: each for each in absent for label in (each.id, each.name) if label}
    guess = nearest(attempt.who.name or attempt.who.id, choices, cutoff=0.75)
    return f" {_describe(choices[guess])} has no work, and is spelt much alike." if guess else ""


def with_unique_ids(attempts: Iterable[FoundAttempt]) -> Iterator[FoundAttempt]:
    """Number ids that a disk which ignores case would confuse. Sound rows keep theirs."""
    rows = sorted(attempts, key=lambda each: (bool(each.who.problem), each.who.id, each.label))
    taken = {each.who.id.casefold() for each in rows}
    given: set[str] = set()
    for attempt in rows:
        student_id = attempt.who.id
        if student_id.casefold() in given:
            student_id = names.unused(student_id, taken)
        taken.add(student_id.casefold())
        given.add(student_id.casefold())
        yield attempt.changed(id=student_id)
