"""These are the frozen values that pass between the stages: submission, outcome, marks, score."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from fractions import Fraction
from functools import lru_cache
from typing import Literal

Files = Mapping[str, bytes]
Status = Literal["graded", "not-attempted", "missing", "needs-review", "error"]
Reveal = Literal["nothing", "hint", "example"]
# `blocked`: not run, because a check that it needs failed or the time budget ran out.
Verdict = Literal["passed", "failed", "blocked", "review", "error"]
FailureKind = Literal[
    "build",  # does not compile or import, or lacks an entry point
    "wrong",  # ran, and gave another result than expected
    "exception",
    "crash",
    "timeout",
    "memory",
    "output",
    "limit",  # files, disk or processes
    "structure",
    "blocked",
    "unclear",  # a person must decide
    "kit",  # the test, the reference or the grader is at fault
]
MarkKind = Literal[
    "points",  # add `points`, which may be negative
    "comment",  # `comment` alone, maybe at `file` and `line`
    "override",  # the check `target` counts as `passed`
    "criterion",  # the by-hand criterion `target` earns `points`
    "score",  # `points` stands in for correctness plus style
    "reviewed",  # accept the provisional score despite the doubts that `target` stands for
    "extension",  # the deadline is `until`
    "lateness",  # handed in at `until`, or else `points` days late
    "excuse",
    "mend",  # the work is graded as `mend` has it, and `points` is what that costs
]

BUILD_CHECK = "builds"
LEFT_OUT = ", so it was left out."  # ends a submission's note on a file that was not taken in


@dataclass(frozen=True)
class Statement:
    """This is what a platform says of one student's hand-in. Times are on the platform's clock."""

    handed_in: datetime | None = None  # the time of the hand-in that it is about
    is_late: bool | None = None  # None: it does not say
    minutes: int | None = None  # by how much, if it says
    precision: int = 1  # `minutes` is rounded down to a multiple of this
    own_due: datetime | None = None  # which it counts from, if that is not the class's due date
    is_due_early: bool = False  # `own_due` is before the class's
    doubt: str = ""  # why no penalty may be taken unasked
    if_absent: str = ""  # why a person must look if no work of theirs is found


@dataclass(frozen=True)
class Submission:
    """This is one student's one whole attempt, as intake found it."""

    id: str
    name: str = ""
    files: Files = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # safe to show to this student
    problem: str = ""  # why a person must look before it can be graded
    missing: bool = False
    submitted_at: datetime | None = None  # naive where the platform names no zone
    late_flag: bool = False  # the platform says "late" without saying when
    unclear_time: str = ""  # a hand-in time that could not be read, as it was written
    extension: str = ""  # the student's own deadline, as the platform wrote it
    group: str = ""  # the team's name
    statement: Statement | None = None


@dataclass(frozen=True)
class Source:
    name: str
    text: str


@dataclass(frozen=True)
class Frame:
    """This is a place in the student's own code."""

    file: str
    line: int
    function: str = ""


@dataclass(frozen=True)
class Turn:
    """This is a stretch of a transcript: what the program said, or what was typed to it."""

    text: str
    typed: bool = False


@dataclass(frozen=True)
class Failure:
    """This says why a check did not pass. `staff_detail` never reaches a student."""

    kind: FailureKind
    message: str
    call: str = ""  # as code; earlier steps on lines before it
    input: str = ""
    expected: str | None = None
    actual: str | None = None
    is_text: bool = False  # expected and actual are raw output, best shown as a diff
    printed: str = ""
    transcript: tuple[Turn, ...] = ()
    frames: tuple[Frame, ...] = ()  # outermost first
    log: str = ""  # a compiler's or sanitizer's words on the student's own files
    remedy: str = ""
    staff_detail: str = ""


@dataclass(frozen=True)
class Check:
    """This is what is known of a check before any student code runs."""

    id: str  # may hold hidden inputs, so for staff only
    title: str
    part: str
    criterion: str  # empty for a check that only gates others
    weight: Fraction = Fraction(1)
    hint: str = ""
    public: bool = False
    after: tuple[str, ...] = ()
    reveal: Reveal | None = None  # None: as the rubric says
    reaches: bool = True  # passing it is evidence that its part was attempted
    visibility: str = ""  # as Gradescope words it; a `visible` verdict is shown before release


@dataclass(frozen=True)
class CheckResult:
    check: Check
    verdict: Verdict
    failure: Failure | None = None
    share: Fraction = Fraction(0)  # of its points, which a test that failed may still give
    beyond: Fraction = Fraction(0)  # a bonus or a deduction by the test itself, counted as weight

    @classmethod
    def of(cls, check: Check, failure: Failure | None) -> CheckResult:
        verdicts: dict[str, Verdict] = {"blocked": "blocked", "unclear": "review", "kit": "error"}
        return cls(check, verdicts.get(failure.kind, "failed") if failure else "passed", failure)


@dataclass(frozen=True)
class Finding:
    """This is a style fault that touches `affected` of the work's `out_of` lines or functions."""

    criterion: str  # indentation, comments, guide, or work
    rule: str  # its key in the rubric
    file: str
    line: int
    message: str
    remedy: str
    affected: int
    out_of: int
    code: str = ""  # a linter's, or a course's own rule; each code is capped by itself
    mended: tuple[tuple[int, str], ...] = ()  # line numbers, and what should stand there


@dataclass(frozen=True)
class FileChange:
    """This is one of a student's files before and after a mend.

    A notebook is given as its script.
    """

    path: str
    before: str
    after: str


@dataclass(frozen=True)
class Proposal:
    """These are a few small edits that make the work build. It counts only once staff accept it."""

    edits: tuple[str, ...]  # each in words, such as "Add a missing `;`"
    changes: tuple[FileChange, ...]
    outcome: Outcome  # of the work with those edits


@dataclass(frozen=True)
class Outcome:
    """This is all that grading found. It holds no points, so a new weight reruns nothing."""

    language: str = ""
    attempted: bool = True
    checks: tuple[CheckResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    sources: tuple[Source, ...] = ()
    notes: tuple[str, ...] = ()  # safe to show to the student
    review: str = ""  # why the work as a whole needs a person; safe to show to the student
    error: str = ""  # our fault or the kit's; for staff only
    doubtful: bool = False  # load may be to blame, so the work is to be graded again alone
    isolation: str = ""  # the guards that were in force
    risks: tuple[str, ...] = ()  # promises of the sandbox that were not kept
    warnings: tuple[str, ...] = ()  # about the kit; for staff only
    doubts: tuple[str, ...] = ()  # what lies behind `review`; for staff only
    proposal: Proposal | None = None  # for staff, and for a student's own check

    def before_release(self) -> Outcome:
        """Keep only what came from public checks, and the verdicts that the course shows early.

        It is built from an allow-list, so that a new field stays hidden.
        """
        checks = []
        for result in self.checks:
            if result.check.public:
                failure = result.failure and replace(result.failure, staff_detail="")
                checks.append(replace(result, failure=failure))
            elif result.check.visibility == "visible":
                level: Reveal = "nothing" if result.check.reveal == "nothing" else "hint"
                checks.append(CheckResult(replace(result.check, reveal=level), result.verdict))
        # A doubt about work that was run may come from a hidden check. Others are about the files.
        was_run = any(result.verdict != "blocked" for result in self.checks)
        return Outcome(
            language=self.language,
            attempted=self.attempted,
            checks=tuple(checks),
            findings=self.findings,
            sources=self.sources,
            notes=self.notes,
            review="" if was_run else self.review,
            error="The work could not be graded." if self.error else "",
        )


@dataclass(frozen=True)
class Mend:
    """This is a TA's edit of a student's files."""

    work: str  # the digest of the mended files
    run: int  # their stored run
    changes: tuple[FileChange, ...]
    is_percent: bool = False  # the mark's points are a percentage of the lab's


@dataclass(frozen=True)
class Mark:
    """This is a staff decision. It is kept apart from runs, so it outlives them."""

    kind: MarkKind
    id: int = 0
    points: Fraction = Fraction(0)
    comment: str = ""
    target: str = ""
    passed: bool = False
    file: str = ""
    line: int = 0
    until: datetime | None = None
    author: str = ""
    made_at: datetime | None = None
    stale: bool = False  # the work has changed since
    team: str = ""  # the name of the team that it is for; empty if it is for one student
    mend: Mend | None = None


@dataclass(frozen=True)
class Lateness:
    days: int = 0
    share: Fraction = Fraction(0)  # of the score, already capped
    note: str = ""  # for the student and staff, such as "2 days late"
    unknown: bool = False  # flagged late, with no time to work from


@dataclass(frozen=True)
class CheckScore:
    result: CheckResult
    verdict: Verdict  # after any override
    earned: Fraction
    possible: Fraction
    overridden: bool = False


@dataclass(frozen=True)
class Tally:
    """This is one line of the sum: a criterion of a part, or of style."""

    id: str
    title: str
    earned: Fraction
    possible: Fraction
    by_hand: bool = False


@dataclass(frozen=True)
class PartScore:
    id: str
    title: str
    points: Fraction
    extra_credit: bool
    reached: bool
    correctness: Fraction
    style: Fraction
    criteria: tuple[Tally, ...]

    @property
    def on_offer(self) -> bool:
        """Give extra credit that is not yet reached, so that its failed checks lose nothing."""
        return self.extra_credit and not self.reached and not self.correctness


@dataclass(frozen=True)
class FindingScore:
    finding: Finding
    lost: Fraction


@dataclass(frozen=True)
class Score:
    """These are exact points. Show any of them with `figure`, so that every output agrees."""

    status: Status
    total: Fraction | None  # None unless it can go on a record
    provisional: Fraction  # what the total would be with nothing more decided
    out_of: Fraction
    correctness: Fraction
    correctness_possible: Fraction  # extra credit included
    style: Fraction
    style_possible: Fraction  # of the parts reached
    parts: tuple[PartScore, ...] = ()
    checks: tuple[CheckScore, ...] = ()
    style_criteria: tuple[Tally, ...] = ()
    findings: tuple[FindingScore, ...] = ()
    set_by_staff: Fraction | None = None
    adjustment: Fraction = Fraction(0)
    late_penalty: Fraction = Fraction(0)
    lateness: Lateness = Lateness()
    excused: bool = False
    undecided: Fraction = Fraction(0)  # in a public-only score, what staff and hidden tests decide
    public_only: bool = False
    reasons: tuple[str, ...] = ()  # why it needs review or is an error; for staff
    waiting: bool = False  # the work is stored and has not been run yet
    unmended: Fraction | None = None  # with a mend, the correctness and style without it
    mend_cost: Fraction = Fraction(0)  # at most what the mend gains
    proposed: Fraction | None = None  # the total if staff take the outcome's proposal; for staff
    proposed_is_final: bool = False


@dataclass(frozen=True)
class Grade:
    """This is all that a report or an export is drawn from.

    `submission.files` may be left empty.
    """

    submission: Submission
    outcome: Outcome
    score: Score
    marks: tuple[Mark, ...] = ()


@dataclass(frozen=True)
class ScoreChange:
    """This is a line of the score history. Scores are as `figure` shows them, or else a status."""

    student: str
    before: str
    after: str
    causes: tuple[str, ...]
    marks: str = ""  # who gave or undid what
    id: int = 0
    made_at: datetime | None = None
    name: str = ""  # the student's

    @property
    def move(self) -> str:
        return f"{self.before} → {self.after} ({'; '.join(self.causes)})"

    def __str__(self) -> str:
        return f"{self.student}: {self.move}{': ' if self.marks else ''}{self.marks}"


def figure(points: Fraction | None) -> str:
    """Round half up to two places, without trailing zeros. None is blank."""
    return "" if points is None else _figure(*points.as_integer_ratio())


@lru_cache(maxsize=4096)
def _figure(top: int, bottom: int) -> str:
    hundredths = (abs(top) * 200 + bottom) // (2 * bottom)
    sign = "-" if top < 0 and hundredths else ""
    return f"{sign}{hundredths // 100}.{hundredths % 100:02d}".rstrip("0").rstrip(".")
