"""Taking one upload: stored for good, or refused with the reason."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from grader.core.disk import digest
from grader.core.model import Files, Submission
from grader.core.text import decode
from grader.course.admission import ORIGIN
from grader.course.intake import names, read_upload
from grader.course.lab_state import (
    Closed,
    LabState,
    Refusal,
    TooLarge,
    lab_state_of,
    lab_state_with,
)
from grader.course.store import Attempt, Gradebook, Person
from grader.course.teams import share_attempt, teammates
from grader.course.wording import some_of
from grader.engine.locate import locate
from grader.kit.lab import Lab

MB = 2**20
MAX_UPLOAD_BYTES = 10 * MB  # as sent, and again once archives are unpacked
MAX_UPLOAD_FILES = 500


@dataclass(frozen=True)
class Taken:
    state: LabState  # with the attempt in it
    attempt: Attempt
    repeat: bool  # the same files had been taken already


def unpack(lab: Lab, sent: Files, other_labs: Iterable[Lab] = ()) -> Submission:
    """The work in an upload. A slip that is plain at a glance must not cost an attempt."""
    work = read_upload(sent)
    if len(work.files) > MAX_UPLOAD_FILES or sum(map(len, work.files.values())) > MAX_UPLOAD_BYTES:
        raise TooLarge(
            f"Unpacked, this is over the limit of {MAX_UPLOAD_FILES} files or "
            f"{MAX_UPLOAD_BYTES // MB} MB. Send your source files alone."
        )
    mains = main_files(lab)
    wanted = f"This lab needs {' or '.join(mains)}."
    code = {name: data for name, data in work.files.items() if names.is_code(name, mains)}
    if not code:
        found = f"There is no source file, only {some_of(list(work.files))}."
        raise Refusal(f"{work.problem or (found if work.files else 'No file came.')} {wanted}")
    if not any(names.is_main(name, mains) for name in code):
        for other in other_labs:
            if any(names.is_main(name, main_files(other)) for name in code):
                raise Refusal(f"This looks like your work for {other.title}. {wanted}")
    if not work.problem and all(_is_untouched(lab, *each) for each in code.items()):
        raise Refusal("This is empty, or only the starter code. Save your work, and send that.")
    return work


def doubt_about(lab: Lab, files: Files) -> str:
    """Why grading could not tell which file to run, if so. It parses code, so a worker runs it."""
    doubt = locate(lab, files).review
    remedy = f"Send just one {' or '.join(main_files(lab))}, as plain text, with what it needs."
    return doubt and f"{doubt} {remedy}"


def hand_in(
    book: Gradebook, lab: Lab, person: Person, work: Submission, now: datetime, warned: str = ""
) -> Taken:
    """On the disk when this returns. The same files are not taken a second time.

    `warned` is the late penalty that the student's form told of. Work that bears a greater one
    than the attempt that counts, unwarned, is kept but does not take its place.
    """
    with book.transaction():
        before = lab_state_of(book, lab, person, now)
        counted = before.entry.attempt
        held = [each for each in before.uploads[-1:] if each in before.choices]
        for earlier in filter(None, [counted, *held]):
            if earlier.origin == ORIGIN and _is_repeat(earlier, work):
                return Taken(before, earlier, repeat=True)
        if refusal := before.refusal:
            raise refusal
        student, penalty = before.entry.submission, before.lateness_now.share
        submission = replace(
            work,
            id=student.id,
            name=student.name,
            identity=student.identity,
            submitted_at=now.replace(microsecond=0),
        )
        costs_more = counted is not None and penalty > before.lateness_of(counted.submission).share
        counts = not costs_more or warned == str(penalty)
        book.students.add_attempt(lab.id, submission, ORIGIN, counts=counts)
        after = lab_state_of(book, lab, person, now)
        for mate in _open_teammates(book, before):
            own, theirs = mate.lateness_now.share, mate.entry.attempt
            # A teammate without the sender's extension must not lose by it.
            loses = theirs and own > max(penalty, mate.lateness_of(theirs.submission).share)
            takes = theirs is None or (counts and not loses)
            share_attempt(book, lab.id, after.attempts[-1], mate.entry.submission.id, counts=takes)
    return Taken(after, after.attempts[-1], repeat=False)


def choose(book: Gradebook, lab: Lab, person: Person, number: str) -> None:
    """Let the student say which of an earlier attempt and a late one counts."""
    with book.transaction():
        state = lab_state_of(book, lab, person)
        chosen = next((e for e in state.choices if str(state.number_of(e)) == number), None)
        if chosen is None:
            raise Closed("That attempt can no longer be chosen. Look at your attempts again.")
        book.students.count_attempt(lab.id, state.entry.submission.id, chosen.id)
        for mate in _open_teammates(book, state):
            if mate.lateness_of(chosen.submission) == state.lateness_of(chosen.submission):
                share_attempt(book, lab.id, chosen, mate.entry.submission.id)


def _open_teammates(book: Gradebook, state: LabState) -> list[LabState]:
    """Those whose grade is out are left as they are."""
    mates = teammates(book, state.lab.id, state.entry.submission.id)
    states = (lab_state_with(book, state.lab, each, state.now) for each in mates)
    return [each for each in states if not each.released]


def main_files(lab: Lab) -> list[str]:
    return [each.file for each in lab.languages.values()]


def _is_untouched(lab: Lab, path: str, content: bytes) -> bool:
    """However an editor saved it. Parsing it is left to the workers."""
    name = posixpath.basename(path)
    stubs = (data for each, data in lab.template.items() if posixpath.basename(each) == name)
    return _bare(content) in ("", *map(_bare, stubs))


def _bare(content: bytes) -> str:
    # Indentation stays: mending it may be the whole of the work.
    lines = (line.rstrip() for line in decode(content).split("\n"))
    return "\n".join(filter(None, lines))


def _is_repeat(counted: Attempt, work: Submission) -> bool:
    # The same files without the damaged archive that came with them do settle something.
    return counted.work == digest(work.files) and counted.submission.problem == work.problem
