"""This module words each remedy for the portal's pages."""

from __future__ import annotations

from collections.abc import Iterable

from grader.core.errors import GraderError
from grader.course.values.notices import Notice, Remedy, notices_in

_ON_A_PAGE = {
    Remedy.RETRY: "Then try again.",
    Remedy.REGRADE: "Regrade on the class page.",
    Remedy.SEE_KIT_EFFECT: "Press Regrade on the class page to see who would move.",
    Remedy.SEE_TERM_EFFECT: "The Term page shows who would move.",
    Remedy.SEE_JOB: "The class page leads to it.",
    Remedy.SEE_ERRORS: "The class page says why.",
    Remedy.GIVE_CLASS: "Send a zip with an entry for each student, or a platform's download.",
    Remedy.REPLACE_CLASS: "To drop them, send it again and tick “This is the whole class”.",
    Remedy.FRESH_ROSTER: "Send a fresh one with the download.",
    Remedy.TAKE_LATE_COMMITS: "Whoever runs the portal can take them all, as late work.",
    Remedy.MATCH: "Say who it is on the Match page.",
    Remedy.JOIN_ROWS: "If two rows are one student, join them on the Match page.",
    Remedy.MARK: "Press Review on the class page.",
    Remedy.SAY_WHAT_TO_MARK: "",
    Remedy.SET_SCORE: "Give a score under “Set the score or lateness” on the student’s page.",
    Remedy.SAY_LATENESS: "That is under “Set the score or lateness” on their pages.",
    Remedy.LIST_MARKS: "Each student’s page lists their marks.",
    Remedy.CONFIRM_MARKS: "Confirm or undo each on their pages.",
    Remedy.MEND_AGAIN: "On the student’s page, mend the new work, or undo the old mend.",
    Remedy.SAY_WHICH_SHEET: "Choose whether it takes their place, or both count.",
    Remedy.COMPARE: "Press “Compare the programs”.",
    Remedy.GIVE_SHEET: "Choose the platform’s own sheet in the form above.",
    Remedy.GIVE_ROSTER: "A plain class list goes on the Upload page, as the roster.",
    Remedy.NAME_COLUMN: "Write the right one’s title under “The assignment’s column”.",
    Remedy.NAME_LAB_COLUMN: "Export that lab by itself.",
    Remedy.SCALE: "Tick “Scale” for that.",
    Remedy.CAP: "Or tick “Write no more than the maximum”.",
    Remedy.SAY_PENALTY: "That is chosen under “The late penalty”, and kept for the term.",
}


def for_a_page(notices: Iterable[Notice]) -> list[str]:
    return [each.worded(_ON_A_PAGE) for each in notices]


def error_for_a_page(error: GraderError) -> str:
    return "\n".join(for_a_page(notices_in(error)))
