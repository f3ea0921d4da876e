"""This module holds what the course tells a front end: notices, errors and a long job's progress.

A notice has a cause and a remedy, and each front end words the remedy. The words here are for a
terminal, and for the files that it writes.


A front end words the remedy. The words here are for a terminal, and for the files that it writes.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

from grader.core.errors import GraderError, UsageError
from grader.core.text import clip

_NAMES_SHOWN = 8
LONGEST_QUOTED = 80


class Remedy(Enum):
    """The values are stored with notices, so none may be renamed."""

    RETRY = "retry"
    REGRADE = "regrade"
    SEE_KIT_EFFECT = "see kit effect"
    SEE_TERM_EFFECT = "see term effect"
    SEE_JOB = "see job"
    SEE_ERRORS = "see errors"
    GIVE_CLASS = "give class"
    REPLACE_CLASS = "replace class"
    FRESH_ROSTER = "fresh roster"
    TAKE_LATE_COMMITS = "take late commits"
    MATCH = "match"
    JOIN_ROWS = "join rows"
    MARK = "mark"
    SAY_WHAT_TO_MARK = "say what to mark"
    SET_SCORE = "set score"
    SAY_LATENESS = "say lateness"
    LIST_MARKS = "list marks"
    CONFIRM_MARKS = "confirm marks"
    MEND_AGAIN = "mend again"
    SAY_WHICH_SHEET = "say which sheet"
    COMPARE = "compare"
    GIVE_SHEET = "give sheet"
    GIVE_ROSTER = "give roster"
    NAME_COLUMN = "name column"
    NAME_LAB_COLUMN = "name lab column"
    SCALE = "scale"
    CAP = "cap"
    SAY_PENALTY = "say penalty"


_COMMANDS = {
    Remedy.RETRY: "Then run the same command again.",
    Remedy.REGRADE: "Run `grader grade --lab {lab}` to regrade.",
    Remedy.SEE_KIT_EFFECT: "Run `grader grade --lab {lab}` to see who would move.",
    Remedy.SEE_TERM_EFFECT: "Run `grader term` to see who would move.",
    Remedy.SEE_JOB: "The portal's class page leads to it.",
    Remedy.SEE_ERRORS: "Run `grader grade` to see why.",
    Remedy.GIVE_CLASS: "Give a folder with an entry for each student, or a platform's download.",
    Remedy.REPLACE_CLASS: "Add --replace if this source is the whole class.",
    Remedy.FRESH_ROSTER: "Give a fresh one with --roster.",
    Remedy.TAKE_LATE_COMMITS: "--latest takes them all, as late work.",
    Remedy.MATCH: "Say who it is with `grader match`.",
    Remedy.JOIN_ROWS: "If two rows are one student, join them with `grader match ID OTHER`.",
    Remedy.MARK: "Settle each with `grader mark`.",
    Remedy.SAY_WHAT_TO_MARK: "See `grader mark --help`.",
    Remedy.SET_SCORE: "Give a score with `grader mark ID --score N`.",
    Remedy.SAY_LATENESS: (
        "Use `grader mark ID --late-days N` (0 waives the penalty) or `--handed-in WHEN`."
    ),
    Remedy.LIST_MARKS: "See `grader mark --list`.",
    Remedy.CONFIRM_MARKS: (
        "Look them over with `grader mark --list --lab {lab}`, and confirm or undo each."
    ),
    Remedy.MEND_AGAIN: "Mend the new work with `grader mend ID --lab {lab}`, or add --undo.",
    Remedy.SAY_WHICH_SHEET: "Add --correct if it takes their place, or --add if both should count.",
    Remedy.COMPARE: "Run `grader similar --lab {lab}`.",
    Remedy.GIVE_SHEET: "Add --sheet FILE with the platform's own sheet.",
    Remedy.GIVE_ROSTER: "A plain class list goes to `grader grade --roster`.",
    Remedy.NAME_COLUMN: "Name the right column with --column TITLE.",
    Remedy.NAME_LAB_COLUMN: "Name its column with --column {lab}=TITLE.",
    Remedy.SCALE: "Add --scale for that.",
    Remedy.CAP: "Add --cap to write the maximum.",
    Remedy.SAY_PENALTY: (
        "Add --penalty if the grader is to take it, or --no-penalty if the platform is. "
        "The answer is kept for the term."
    ),
}


@dataclass(frozen=True)
class Notice:
    cause: str  # with any advice that is the same in every front end
    remedy: Remedy | None = None
    lab: str = ""  # which the remedy may name
    detail: str = ""  # lines that follow, such as the students whom it is about

    def worded(self, remedies: Mapping[Remedy, str]) -> str:
        text = self.cause
        if self.remedy is not None and remedies[self.remedy]:
            text += " " + remedies[self.remedy].format(lab=self.lab)
        return f"{text}\n{self.detail}" if self.detail else text

    def __str__(self) -> str:
        return self.worded(_COMMANDS)


class Trouble(GraderError):
    """This is an error that is made of notices, so that each front end can word their remedies."""

    def __init__(self, *notices: Notice) -> None:
        super().__init__(*notices)
        self.notices = notices

    def __str__(self) -> str:
        return "\n".join(map(str, self.notices))


class Refused(Trouble, UsageError):
    """What was asked for is wrong, and nothing was changed."""


def notices_in(error: GraderError) -> tuple[Notice, ...]:
    if isinstance(error, Trouble):
        return error.notices
    return (Notice(str(error)),)


def some_of(names: Sequence[str]) -> str:
    shown = ", ".join(names[:_NAMES_SHOWN])
    more = len(names) - _NAMES_SHOWN
    return f"{shown} and {more:,} more" if more > 0 else shown


def quoted(given: str) -> str:
    """Show what someone typed, on one short line."""
    return f"`{clip(' '.join(given.split()), LONGEST_QUOTED)}`"


def short_digest(facts: object) -> str:
    """Sum up what a page showed, so that its form can bring that back."""
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:12]


class Progress:
    """This is told how far a long job is, and shows nothing. A terminal or a page overrides it."""

    def begin(self, title: str, total: int) -> None:
        """Start a new stage, with `total` steps."""

    def advance(self, steps: int = 1) -> None:
        pass


QUIET = Progress()
