"""This module stores staff's edit of a student's code.

It is filed as a mark, so it is shared and undone as one is.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from grader.core.errors import UsageError
from grader.core.model import Mark, Mend, figure
from grader.course.changes.decisions import MAX_COMMENT
from grader.course.changes.marks import Marker
from grader.course.changes.plans import Caution, Change, Ledger
from grader.course.values.notices import Notice, quoted
from grader.kit.lab import Lab
from grader.kit.schema import Deduction, read_deduction


@dataclass(frozen=True)
class Terms:
    """This is what staff say of a mend, as they typed it."""

    points: str = ""  # what it costs; empty for the rubric's default
    comment: str = ""
    alone: bool = False  # for one member, and not for their team

    def deduction(self, lab: Lab) -> Deduction:
        """Read what the mend costs.

        It raises UsageError, so that a slip here is found before any code is edited or run.
        """
        if len(self.comment) > MAX_COMMENT:
            raise UsageError(f"The comment has over {MAX_COMMENT:,} characters. Shorten it.")
        try:
            deduction = read_deduction(self.points.strip() or lab.settings.mend.deduction)
        except ValueError as error:
            raise UsageError(f"The deduction {quoted(self.points)} {error}.") from None
        if self.points and deduction.points(lab.out_of) > lab.out_of:
            most = figure(lab.out_of)
            raise UsageError(
                f"{quoted(self.points)} is more than the {most} that the lab is worth."
            )
        return deduction


@dataclass(frozen=True)
class MendWork(Change):
    """This grades a student by the run of their mended files, while their work is the same."""

    lab_id: str
    student: int
    work: str  # the digest of the files that were handed in
    mend: Mend
    terms: Terms

    def apply(self, ledger: Ledger) -> None:
        marker = Marker(ledger, self.lab_id)
        if marker.work_of(self.student) != self.work:
            raise UsageError("The work changed while you read it. Look at it again as it is now.")
        deduction = self.terms.deduction(marker.lab)
        mend = replace(self.mend, is_percent=deduction.is_percent)
        comment = self.terms.comment.replace("\r\n", "\n").strip()
        mark = Mark("mend", points=-deduction.amount, comment=comment, mend=mend)
        for filed in marker.audience(self.student, mark, self.terms.alone):
            marker.give(filed)
        grade, who = marker.grade(self.student), marker.entry(self.student).id
        if grade.outcome.error:
            raise UsageError(f"The mended work could not be graded. {grade.outcome.error}")
        built = grade.outcome.checks[0] if grade.outcome.checks else None
        if built is None or built.verdict != "passed":
            said = built.failure.message if built and built.failure else ""
            cause = f"has work that does not build, even so. {grade.outcome.review or said}"
            ledger.cautions.append(Caution(Notice(cause.strip()), who))
        elif grade.score.set_by_staff is None and grade.score.mend_cost < deduction.points(
            marker.lab.out_of
        ):
            cause = (
                f"The mend gains {who} less than its deduction. A mend never lowers a score, so "
                "theirs stays as it would be without one."
            )
            ledger.notices.append(Notice(cause))
