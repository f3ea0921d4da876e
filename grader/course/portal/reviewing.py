"""This module lets staff work through a class together.

It says who is next, who has whom, and which file is the work.
"""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Sequence

from grader.core.errors import UsageError
from grader.core.model import Files, Grade, Mark, Source
from grader.core.text import decode
from grader.course.grading.scoring import grade_with, inputs_of
from grader.course.store import Gradebook
from grader.course.store.students import Entry
from grader.engine.locate import locate
from grader.kit.lab import Lab

CLAIM_SECONDS = 600  # an open page renews it
MOST_FILES_SHOWN = 12
_LONGEST_SHOWN = 256 * 1024


def unmarked(book: Gradebook, lab: Lab) -> list[int]:
    """List those whose graded work nobody has yet looked at by itself."""
    return [each.student for each in book.enrolments.entries(lab.id) if is_unmarked(lab, each)]


def is_unmarked(lab: Lab, entry: Entry) -> bool:
    """Tell whether nobody has marked this work.

    More time, or a mark for a whole group, does not show that anyone has read the work.
    """
    inputs = inputs_of(lab, entry)
    if inputs.run is None or entry.looked_over == inputs.work:
        return False
    own = {each.mark.id for each in entry.marks if not each.group}
    return not any(e.id in own and e.kind not in ("extension", "lateness") for e in inputs.marks)


def pass_over(book: Gradebook, lab: Lab, entry: Entry, work: str) -> None:
    """Note that this work needs no mark, for everyone in the team whom it counts for."""
    with book.transaction():
        for student in book.enrolments.reached_by(entry.owner):
            book.enrolments.set_looked_over(lab.id, student, work)


def can_accept(lab: Lab, grade: Grade) -> bool:
    """Tell whether the work has a doubt that accepting its score would settle."""
    if grade.score.status != "needs-review":
        return False
    accepted = grade_with(lab, grade.submission, grade.outcome, (*grade.marks, Mark("reviewed")))
    return accepted.score.reasons != grade.score.reasons


def circle(ids: Collection[str], start: str, *, backwards: bool = False) -> list[str]:
    """Put the other ids in order from `start`, going round the end."""
    ordered = sorted(ids)
    others = [each for each in ordered if each > start] + [e for e in ordered if e < start]
    return others[::-1] if backwards else others


def holders(book: Gradebook, lab_id: str) -> dict[int, str]:
    """Tell who has each student's work open. A team's work is one."""
    claims = book.desks.claims(lab_id)
    return {
        mate: claims[entry.student]
        for entry in book.enrolments.entries(lab_id, claims)
        for mate in (book.enrolments.members(entry.team.key) if entry.team else [entry.student])
    }


def claim_first(book: Gradebook, lab_id: str, staff: str, students: Sequence[int]) -> int | None:
    """Claim the first of these whom no other member of staff has open."""
    fresh = book.desks.claims(lab_id, margin=CLAIM_SECONDS - 30)
    if students and fresh.get(students[0]) == staff:
        return students[0]  # writing it again would only wait for the disk
    with book.transaction():
        claims = holders(book, lab_id)
        free = next((each for each in students if claims.get(each, staff) == staff), None)
        if free is None:
            book.desks.drop_claim(lab_id, staff)
        else:
            book.desks.claim(lab_id, staff, free, CLAIM_SECONDS)
    return free


def readable_files(lab: Lab, files: Files) -> list[tuple[Source, bool]]:
    """List the text files of unrun work, and whether each could be graded. A worker runs it."""
    found = [
        (Source(path, text), _as_main(lab, path, content) is not None)
        for path, content in sorted(files.items())[: 10 * MOST_FILES_SHOWN]
        if len(content) <= _LONGEST_SHOWN and "\0" not in (text := decode(content))
    ]
    return sorted(found, key=lambda each: not each[1])[:MOST_FILES_SHOWN]


def files_around(lab: Lab, files: Files, path: str) -> Files:
    """Give the work without the files that rival `path` as its main one. A worker runs it."""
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


def _as_main(lab: Lab, path: str, content: bytes) -> Source | None:
    found = locate(lab, {path: content})
    return found.work.main if found.work and found.attempted else None
