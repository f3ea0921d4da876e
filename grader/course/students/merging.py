"""This module makes one student of two records, and parts them again."""

from __future__ import annotations

from dataclasses import replace

from grader.course.intake.entries import unused_name
from grader.course.store import Gradebook
from grader.course.store.students import Entry, Student
from grader.course.store.work import HandIn
from grader.course.students import teams
from grader.course.values.identifiers import Identifier, names_agree, spellings


def merge(book: Gradebook, stranger: Student, student: Student, *, learn_name: bool = True) -> None:
    """Give a student all the work, marks and identifiers of another record, in every lab."""
    enrolments = book.enrolments
    labs = enrolments.labs_of(stranger.key, set_aside_too=True)
    pairs = [
        [enrolments.entry(lab_id, each.key, set_aside_too=True) for each in (stranger, student)]
        for lab_id in labs
    ]
    if learn_name and student.name and not names_agree(stranger.name, student.name):
        _keep_name(book, stranger)
    book.students.merge(stranger.key, student.key)
    if learn_name and stranger.name and not student.name:
        book.students.update(student.key, replace(student, name=stranger.name))
    for lab_id, (theirs, own) in zip(labs, pairs, strict=True):
        assert theirs is not None
        _merge_entries(book, lab_id, theirs, own, student)


def part(book: Gradebook, stranger: Student, student: Student) -> None:
    """Let a record that was merged or ignored wait again, with the work and marks that it had."""
    if stranger.state == "matched":
        book.students.part(stranger.key)
    else:
        for lab_id in book.enrolments.labs_of(stranger.key, set_aside_too=True):
            ids = book.enrolments.ids(lab_id, set_aside_too=True)
            book.enrolments.enrol(lab_id, stranger.key, ids[stranger.key])
    doubt = "It is not certain which of the course's students this is."
    taken = {each.id.casefold() for each in book.students.all() if each.key != stranger.key}
    waiting = replace(stranger, id=unused_name(stranger.id, taken), state="waiting", doubt=doubt)
    book.students.update(stranger.key, waiting)
    for lab_id in book.enrolments.labs_of(stranger.key):
        entry = book.enrolments.entry(lab_id, student.key)
        members = book.enrolments.reached_by(entry.owner) if entry else []
        for key in members:
            own = book.hand_ins.of_student(lab_id, key)
            mate = book.enrolments.entry(lab_id, key)
            if mate and mate.chosen and mate.chosen not in own:
                book.enrolments.choose(lab_id, key, own[-1] if own else None)
        ids = book.enrolments.ids(lab_id)
        own_id = ids.pop(stranger.key)
        taken = {each.casefold() for each in ids.values()}  # the student may have taken it over
        book.enrolments.enrol(lab_id, stranger.key, unused_name(own_id, taken))


def _keep_name(book: Gradebook, stranger: Student) -> None:
    """Let later work under this name find the student, unless somebody else bears it."""
    spelt = spellings(stranger.name)
    others = (each for each in book.students.all() if each.key != stranger.key)
    if not any(spelt & spellings(each.name) for each in others):
        name = Identifier("name", "", stranger.name)
        book.students.update(stranger.key, replace(stranger, identifiers=(name,)))


def _merge_entries(
    book: Gradebook, lab_id: str, theirs: Entry, own: Entry | None, student: Student
) -> None:
    enrolments, key = book.enrolments, student.key
    if own is None or (theirs.active and not own.active):
        enrolments.enrol(lab_id, key, theirs.id)
        if not theirs.active:
            enrolments.set_aside(lab_id, key)
    elif not theirs.active:
        return
    if theirs.extension:
        enrolments.set_extension(lab_id, key, theirs.extension)
    if theirs.statement:
        enrolments.set_statement(lab_id, key, theirs.statement)
    if theirs.team and not (own and own.team):
        enrolments.set_team(lab_id, key, theirs.team)
    if theirs.chosen and (
        own is None or own.chosen is None or _is_later(theirs.chosen, own.chosen)
    ):
        enrolments.choose(lab_id, key, theirs.chosen, theirs.fallback)
    merged = enrolments.entry(lab_id, key)
    if merged and merged.team:
        teams.share_work(book, lab_id, merged.team, newcomers=[key])


def _is_later(one: HandIn, other: HandIn) -> bool:
    times = one.submission.submitted_at, other.submission.submitted_at
    if times[0] and times[1] and (times[0].tzinfo is None) == (times[1].tzinfo is None):
        return times[0] > times[1]
    return one.id > other.id
