"""The formats in which grades and feedback can be exported."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from grader.course.exports import blackboard, brightspace, canvas, checks, moodle
from grader.course.exports.base import Export
from grader.course.exports.grades import GradedClass, Options


class Format(NamedTuple):
    make: Callable[[GradedClass, Options], Export]  # may raise UsageError
    how_to_upload: str


# What is drawn from grades. The Gradescope autograder is drawn from the kit: see `gradescope`.
FORMATS = {
    "canvas": Format(
        canvas.gradebook, "In Canvas: Grades, Import, choose this file, then Save Changes."
    ),
    "moodle": Format(
        moodle.gradebook,
        "In Moodle: the assignment's Submissions page, Upload grading worksheet. If grades have "
        "changed there since the worksheet was downloaded, as after an earlier upload, tick "
        "“Allow updating records that have been modified more recently”, or they are skipped.",
    ),
    "blackboard": Format(
        blackboard.gradebook,
        "In Blackboard: Grade Center, Work Offline, Upload (in Ultra: Gradebook, Upload).",
    ),
    "brightspace": Format(
        brightspace.gradebook,
        "In Brightspace: Grades, Enter Grades, Import. Students see at once the grades of an "
        "item that is tied to an assignment.",
    ),
    "checks": Format(checks.table, "It names the hidden checks, so keep it from students."),
    "canvas-feedback": Format(
        canvas.feedback,
        "In Canvas: the assignment's page, Re-Upload Submissions. Each student gets a comment "
        "with a text file, which Canvas shows under the name of their own file.",
    ),
    "moodle-feedback": Format(
        moodle.feedback,
        "In Moodle: the assignment's Submissions page, Upload multiple feedback files in a zip. "
        "Feedback files must be switched on in the assignment's settings.",
    ),
}
