"""Working through a class together: who is next, who has whom, and which file or attempt counts."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Sequence
from dataclasses import replace

from grader.core.errors import UsageError
from grader.core.model import Files, Grade, Mark, Source
from grader.core.text import decode
from grader.course.lab_state import LabState
from grader.course.marking import WORK_CHANGED
from grader.course.publishing import class_rows, publish
from grader.course.results import grade_with
from grader.course.store import Attempt, Gradebook, StudentRecord
from grader.course.teams import share_choice
from grader.engine.locate import locate
from grader.kit.lab import Lab
from grader.reports import ClassRow

CLAIM_SECONDS = 600  # an open page renews it
PICKED = "picked"  # the origin of an attempt that staff made by choosing among a student's files
MOST_FILES_SHOWN = 12
_LONGEST_SHOWN = 256 * 1024


def to_review(rows: Sequence[ClassRow]) -> list[str]:
    return [
        row["id"]
        for row in rows
        if row["category"] in ("needs-review", "error")
        or (row["stale_marks"] and row["category"] not in ("queued", "excused"))
    ]


def unmarked(book: Gradebook, lab: Lab) -> list[str]:
    """Those with graded work to which staff have given nothing but more time."""
    return [
        entry.submission.id
        for entry in book.students.entries(lab.id)
        if entry.run and all(mark.kind in ("extension", "lateness") for mark in entry.marks)
    ]


def can_accept(lab: Lab, grade: Grade) -> bool:
    """Whether the work has a doubt that accepting its score would settle."""
    entry = StudentRecord(grade.submission, None, (*grade.marks, Mark("reviewed")))
    return grade_with(lab, entry, grade.outcome).score.reasons != grade.score.reasons


def circle(ids: Collection[str], start: str, *, backwards: bool = False) -> list[str]:
    """The other ids in order from `start`, going round the end."""
    ordered = sorted(ids)
    others = [each for each in ordered if each > start] + [e for e in ordered if e < start]
    return others[::-1] if backwards else others


def holders(book: Gradebook, lab: Lab) -> dict[str, str]:
    """Who has each student's work open. A team's work is one."""
    claims = book.staff.claims(lab.id).items()
    return {mate: staff for each, staff in claims for mate in book.students.team_of(lab.id, each)}


def claim_first(book: Gradebook, lab: Lab, staff: str, students: Sequence[str]) -> str | None:
    """Claim the first of these whom no other member of staff has open."""
    with book.transaction():
        claims = holders(book, lab)
        free = next((each for each in students if claims.get(each, staff) == staff), None)
        if free is None:
            book.staff.drop_claim(lab.id, staff)
        else:
            book.staff.claim(lab.id, staff, free, CLAIM_SECONDS)
    return free


def release(book: Gradebook, lab: Lab, staff: str, shown_to_review: int | None) -> None:
    """Unless more work needs review than the page that asked had said."""
    publish(book, lab)
    count = len(to_review(list(class_rows(book, lab))))
    if shown_to_review is not None and count > shown_to_review:
        raise UsageError(f"More work needs review than the page showed: now {count}. Look again.")
    book.portal.release(lab.id, staff)


def count_attempt(book: Gradebook, state: LabState, attempt: Attempt, seen_work: str) -> None:
    """Grade a student by another attempt, until they hand in a new one."""
    with book.transaction():
        _insist_on_work(book, state, seen_work)
        book.students.count_attempt(state.lab.id, state.entry.submission.id, attempt.id)
        share_choice(book, state.lab.id, state.entry.submission.id, seen_work)
    publish(book, state.lab)


def readable_files(lab: Lab, files: Files) -> list[tuple[Source, bool]]:
    """The text files of unrun work, and whether each could be graded. Runs in a worker."""
    found = [
        (Source(path, text), _as_main(lab, path, content) is not None)
        for path, content in sorted(files.items())[: 10 * MOST_FILES_SHOWN]
        if len(content) <= _LONGEST_SHOWN and "\0" not in (text := decode(content))
    ]
    return sorted(found, key=lambda each: not each[1])[:MOST_FILES_SHOWN]


def files_around(lab: Lab, files: Files, path: str) -> Files:
    """The work without the files that rival `path` as its main one. Runs in a worker."""
    main = _as_main(lab, path, files[path])
    if main is None:
        raise UsageError("That file can't be graded as this lab's program.")
    home = posixpath.dirname(path)
    name = posixpath.join(home, posixpath.basename(main.name))
    kept = {name: files[path]}
    for other, content in files.items():
        if other not in (path, name) and other.startswith(f"{home}/" if home else ""):
            work = locate(lab, {name: files[path], other: content}).work
            if work is not None and work.main == main:
                kept[other] = content
    return kept


def pick(book: Gradebook, state: LabState, path: str, files: Files, seen_work: str) -> Attempt:
    """Grade `files` in place of the attempt that counts, with its hand-in time. Both are kept."""
    lab, student = state.lab, state.entry.submission
    notes = (*student.notes, f"Staff chose {path} as the file to grade.")
    with book.transaction():
        _insist_on_work(book, state, seen_work)
        book.students.add_attempt(lab.id, replace(student, files=files, notes=notes), PICKED)
        picked = book.students.counted_attempt(lab.id, student.id)
        assert picked is not None
        # It is the same hand-in, so what staff said of its time still holds.
        for member in book.students.team_of(lab.id, student.id):
            book.marks.carry_lateness(lab.id, member, seen_work, picked.work)
        share_choice(book, lab.id, student.id, seen_work)
    return picked


def _as_main(lab: Lab, path: str, content: bytes) -> Source | None:
    found = locate(lab, {path: content})
    return found.work.main if found.work and found.attempted else None


def _insist_on_work(book: Gradebook, state: LabState, seen_work: str) -> None:
    counted = book.students.counted_attempt(state.lab.id, state.entry.submission.id)
    if (counted.work if counted else "") != seen_work:
        raise UsageError(WORK_CHANGED)
