"""Recognising each platform's download by the names in it."""

from __future__ import annotations

from collections.abc import Sequence

from grader.course.intake.attempt import Download, Hints
from grader.course.intake.entries import DirEntry
from grader.course.intake.names import is_staff_file
from grader.course.intake.platforms import blackboard, brightspace, canvas, gradescope, moodle

# Canvas is last, because its names are the least distinctive.
_READERS = (gradescope.read, moodle.read, blackboard.read, brightspace.read, canvas.read)


def recognise(entries: Sequence[DirEntry], hints: Hints) -> Download | None:
    """The platform that named at least half of the entries."""
    for read in _READERS:
        download = read(entries, hints)
        foreign = sum(not is_staff_file(each) for each in download.strays)
        if download.attempts and foreign <= len(entries) - len(download.strays):
            return download
    return None
