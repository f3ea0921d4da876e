"""Crediting a whole team with the work that one member handed in."""

from __future__ import annotations

from collections.abc import Sequence

from grader.core.disk import digest
from grader.course.intake import work
from grader.course.intake.attempt import FoundAttempt
from grader.course.intake.matching import Match
from grader.course.intake.roster import Roster, Student
from grader.course.intake.table import heading_key

Pair = tuple[FoundAttempt, Match]


def teams_of(roster: Roster) -> list[list[Student]]:
    teams: dict[str, list[Student]] = {}
    for student in roster:
        if student.team:
            teams.setdefault(heading_key(student.team), []).append(student)
    return [members for members in teams.values() if len(members) > 1]


def share_with_teams(pairs: Sequence[Pair], roster: Roster) -> tuple[list[Pair], list[str]]:
    """Nobody's own work is displaced, and where members' work differs a person chooses."""
    shared, notices = list(pairs), []
    places: dict[str, list[int]] = {}
    for at, (_, match) in enumerate(pairs):
        for student in match.students if match.is_certain else ():
            places.setdefault(student.id, []).append(at)
    for members in teams_of(roster):
        own = sorted({at for each in members for at in places.get(each.id, ())})
        if not own or any(pairs[at][1].field == "group" for at in own):
            continue
        team, absent = members[0].team, [each for each in members if each.id not in places]
        attempts = [pairs[at][0] for at in own]
        if len(own) > 1 and len(set(map(_digest, attempts))) > 1:
            labels = ", ".join(f"`{each.label}`" for each in attempts)
            notices.append(f"Members of `{team}` handed in different work, and keep it: {labels}.")
            doubt = "Teammates handed in different work, and one of theirs was graded here."
            shared += [(attempts[0].doubting(doubt), Match(absent, "group"))] if absent else []
            continue
        for at in own:
            attempt, (author,) = pairs[at][0], pairs[at][1].students
            credited = [author, *(absent if at == own[0] else ())]
            shared[at] = attempt.knowing({"handed_in_by": author.id}), Match(credited, "group")
        if absent:
            others = ", ".join(each.id for each in absent)
            notices.append(f"`{attempts[0].label}` is the work of `{team}`, so also of {others}.")
    return shared, notices


def _digest(attempt: FoundAttempt) -> str:
    return digest(work.with_files(attempt.who, attempt.entries).files)
