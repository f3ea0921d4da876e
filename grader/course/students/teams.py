"""This module keeps a lab's teams, and settles which work is a team's when its members change."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from grader.course.intake.table import heading_key
from grader.course.store import Gradebook
from grader.course.store.grades import PERSONAL_KINDS
from grader.course.store.students import Entry, Team
from grader.course.store.work import HandIn, Owner
from grader.course.values.notices import Notice, some_of


def set_teams(book: Gradebook, lab_id: str, wanted: Mapping[int, str]) -> list[Notice]:
    """Put these students in the teams of these names; an empty name is no team."""
    entries = {each.student: each for each in book.enrolments.entries(lab_id)}
    by_name: dict[str, list[int]] = defaultdict(list)
    for student, name in wanted.items():
        by_name[name].append(student)
    teams = {heading_key(team.name): team for team in book.enrolments.teams(lab_id)}
    names = {heading_key(name) for name in by_name}
    moved: dict[Team, list[Entry]] = defaultdict(list)
    leavers = []
    for name, students in by_name.items():
        team = teams.get(heading_key(name)) if name else None
        if name and team is None:
            team = _renamed(book, entries[students[0]].team, students, names, name)
            team = team or book.enrolments.add_team(lab_id, name)
        for entry in (entries[each] for each in students):
            if (entry.team and entry.team.key) != (team and team.key):
                book.enrolments.set_team(lab_id, entry.student, team)
                if team:
                    moved[team].append(entry)
                if entry.team:
                    leavers.append(entry)
    notices = list(_on_leavers(leavers))
    for team, joiners in moved.items():
        newcomers = [each.student for each in joiners if each.team is None]
        notices += share_work(book, lab_id, team, newcomers)
    return notices


def share_work(
    book: Gradebook, lab_id: str, team: Team, newcomers: Collection[int]
) -> list[Notice]:
    """Credit every member with the team's work, if it has one piece. Nobody's own is displaced.

    What `newcomers` handed in, and got marks for, before they had a team becomes the team's.
    """
    members = book.enrolments.entries(lab_id, book.enrolments.members(team.key))
    former_teams = {None, team.key}
    holders = [e for e in members if e.chosen and e.chosen.owner.team in former_teams]
    if not holders:
        return []
    source = next((e for e in holders if e.chosen and e.chosen.owner.team), holders[0])
    work = source.chosen
    assert work is not None
    others = [each for each in members if each.chosen and each.chosen.work != work.work]
    if work.owner.team is None:
        if any(each in holders for each in others):
            ids = some_of([each.id for each in holders])
            cause = f"Members of `{team.name}` have different work, and each keeps theirs: {ids}."
            return [Notice(f"{cause} The others are credited with none of it.")]
        work = _hand_over(book, source, work, team, with_marks=source.student in newcomers)
    credited = [each for each in members if each not in others and each is not source]
    for entry in credited:
        if entry.chosen is None or entry.chosen.id != work.id:
            book.enrolments.choose(lab_id, entry.student, work)
    notices = []
    if ids_credited := [each.id for each in credited if each.chosen is None]:
        notices.append(Notice(f"The work of `{team.name}` now counts for {some_of(ids_credited)}."))
    if apart := [e.id for e in others if e.chosen and e.chosen.owner.team != team.key]:
        cause = (
            f"{some_of(apart)} joined `{team.name}` with other work, which still counts for them. "
            "To credit them with the team's, count that attempt on their page, or grade it again."
        )
        notices.append(Notice(cause))
    return notices


def _hand_over(book: Gradebook, entry: Entry, work: HandIn, team: Team, with_marks: bool) -> HandIn:
    owner = Owner(team=team.key)
    work = replace(work, owner=owner)
    book.hand_ins.update(work)
    if not with_marks:
        return work
    for filed in entry.marks:
        if filed.work == work.work and filed.mark.kind not in PERSONAL_KINDS:
            book.marks.refile(replace(filed, owner=owner))
    return work


def _renamed(
    book: Gradebook, team: Team | None, students: Sequence[int], names: Collection[str], name: str
) -> Team | None:
    """Find a team that has only been renamed.

    The same members under a new name are the same team, with its work and marks.
    """
    if team is None or heading_key(team.name) in names:
        return None
    if set(book.enrolments.members(team.key)) != set(students):
        return None
    return book.enrolments.rename_team(team, name)


def _on_leavers(leavers: Sequence[Entry]) -> Iterator[Notice]:
    if keeping := [each.id for each in leavers if each.chosen and each.chosen.owner.team]:
        yield Notice(f"Left a team, and keep the work and marks that it had: {some_of(keeping)}.")
    if idle := [each.id for each in leavers if each.chosen is None]:
        yield Notice(f"Left a team that had no work yet: {some_of(idle)}.")
