"""This module works out a student's grade from their entry in a lab, stores it, and reads it."""

from __future__ import annotations

import functools
import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from pydantic import TypeAdapter

from grader.core.model import (
    CheckScore,
    Failure,
    FileChange,
    Finding,
    Grade,
    Lateness,
    Mark,
    Mend,
    Outcome,
    Score,
    Source,
    Submission,
    Verdict,
)
from grader.course.grading.kits import Rules
from grader.course.store import Gradebook
from grader.course.store.grades import PERSONAL_KINDS, Report, Standing
from grader.course.store.students import Entry
from grader.course.store.work import HandIn, Run
from grader.course.values.notices import short_digest
from grader.kit.lab import Lab
from grader.kit.lateness import lateness
from grader.kit.schema import BUILD_CRITERION, read_deduction
from grader.kit.scoring import mend_in_force, score
from grader.reports.overview import summarise
from grader.reports.patch import lines_of, pieces, steps
from grader.reports.view import has_provisional

WAITING = "This work waits to be graded."
OUTDATED = "The rubric's parts or criteria have changed since this was run, so it needs a regrade."
_MOST_OUTCOMES_HELD = 64  # many students share a run, and few runs need be in memory


@dataclass(frozen=True)
class Inputs:
    """This is all of a student's own that their score depends on."""

    submission: Submission
    hand_in: HandIn | None = None  # the one that counts
    marks: tuple[Mark, ...] = ()

    @property
    def work(self) -> str:
        return self.hand_in.work if self.hand_in else ""

    @property
    def own_run(self) -> int | None:
        return self.hand_in.run if self.hand_in else None

    @property
    def mend(self) -> Mend | None:
        mark = mend_in_force(self.marks)
        return mark.mend if mark else None

    @property
    def run(self) -> int | None:
        """Give the run that the grade goes by."""
        mend = self.mend
        return mend.run if mend and self.own_run else self.own_run

    def digest(self, rules: Rules) -> str:
        """Sum up what the score depends on. Whose it is, and who gave the marks, play no part."""
        told = self.submission
        facts = (
            (rules.stamp, self.work, self.own_run, told.notes, told.problem, told.missing),
            (told.submitted_at, told.late_flag, told.unclear_time, told.extension, told.statement),
            [(e.kind, e.points, e.target, e.passed, e.until, e.stale) for e in self.marks],
            [(e.mend.work, e.mend.run, e.mend.is_percent) for e in self.marks if e.mend],
        )
        return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Scored:
    """This is a score, ready to be stored.

    Its standing numbers marks by their places in the inputs.
    """

    standing: Standing
    report: Report


@dataclass(frozen=True)
class _Points:
    """This is a stored score. Its checks are places in the run, which holds their bulk."""

    score: Score
    checks: list[tuple[int, Verdict, str, str, bool]]
    review_lapsed: bool
    error: str  # stands in for the run, if there is none that can be used


def inputs_of(lab: Lab, entry: Entry) -> Inputs:
    return inputs_with(entry, counted_hand_in(lab, entry))


def inputs_with(entry: Entry, hand_in: HandIn | None) -> Inputs:
    """Give a student's inputs as they would be if this hand-in counted."""
    stated = entry.statement
    if hand_in:
        told = hand_in.submission
        is_about_it = stated is not None and stated.handed_in == told.submitted_at
        problem = f"{entry.doubt} {told.problem}".strip()
        told = replace(told, problem=problem, statement=stated if is_about_it else None)
    else:
        told = Submission("", problem=stated.if_absent if stated else "", missing=True)
    submission = replace(
        told,
        id=entry.id,
        name=entry.name,
        extension=entry.extension,
        group=entry.team.name if entry.team else "",
    )
    work, marks = hand_in.work if hand_in else "", []
    for filed in entry.marks:
        if filed.mark.kind in PERSONAL_KINDS:
            marks.append(filed.mark)
        # A team's mark on its work is not for a member who is graded on other work.
        elif filed.owner.team is None or hand_in is None or hand_in.owner == filed.owner:
            marks.append(filed.mark if filed.work == work else replace(filed.mark, stale=True))
    return Inputs(submission, hand_in, tuple(marks))


def counted_hand_in(lab: Lab, entry: Entry) -> HandIn | None:
    """Give the chosen hand-in, unless it was held back for being late and still costs more."""
    chosen, fallback = entry.chosen, entry.fallback
    if chosen and fallback:
        costs_more = lateness_of(lab, entry, chosen).share > lateness_of(lab, entry, fallback).share
        return fallback if costs_more else chosen
    return chosen


def timing_marks(inputs: Inputs) -> tuple[Mark, ...]:
    """Pick the marks that say how late this very work is."""
    timing = ("extension", "lateness")
    return tuple(each for each in inputs.marks if each.kind in timing and not each.stale)


def lateness_of(lab: Lab, entry: Entry, hand_in: HandIn) -> Lateness:
    inputs = inputs_with(entry, hand_in)
    return lateness(lab.settings.deadline, inputs.submission, timing_marks(inputs))


def run_of(book: Gradebook, inputs: Inputs) -> Run | None:
    if inputs.own_run is None:
        return None
    own, mend = book.runs.get(inputs.own_run), inputs.mend
    return replace(book.runs.get(mend.run), unmended=own) if mend else own


def work_out(rules: Rules, inputs: Inputs, run: Run | None) -> Grade:
    lab, submission, marks = rules.lab, inputs.submission, inputs.marks
    if run is None:
        outcome = Outcome(error=WAITING) if inputs.work else Outcome(attempted=False)
        return grade_with(lab, submission, outcome, marks)
    outcome = _usable(rules, run)
    if run.unmended is not None:
        return _mended_grade(lab, submission, marks, _usable(rules, run.unmended), outcome)
    return _with_proposed_score(lab, grade_with(lab, submission, outcome, marks))


def _usable(rules: Rules, run: Run) -> Outcome:
    outcome = run.outcome()
    if run.tests != rules.tests and not _fits(rules.lab, outcome):
        return Outcome(error=OUTDATED)
    return outcome


def _mended_grade(
    lab: Lab, submission: Submission, marks: Sequence[Mark], own: Outcome, mended: Outcome
) -> Grade:
    mark, without = mend_in_force(marks), score(lab, submission, own, marks)
    assert mark is not None and mark.mend is not None
    outcome = OwnLines(mended, mark.mend.changes).outcome(own)
    return grade_with(lab, submission, outcome, marks, without.correctness + without.style)


def _with_proposed_score(lab: Lab, grade: Grade) -> Grade:
    """Add what the score would be if staff took the proposal, where that could move it."""
    proposal, result = grade.outcome.proposal, grade.score
    if proposal is None or result.excused or result.set_by_staff is not None:
        return grade
    deduction = read_deduction(lab.settings.mend.deduction)
    mend = Mend("", 0, proposal.changes, deduction.is_percent)
    marks = (*grade.marks, Mark("mend", points=-deduction.amount, mend=mend))
    taken = _mended_grade(lab, grade.submission, marks, grade.outcome, proposal.outcome).score
    is_final = taken.total is not None
    return replace(
        grade, score=replace(result, proposed=taken.provisional, proposed_is_final=is_final)
    )


def grade_with(
    lab: Lab,
    submission: Submission,
    outcome: Outcome,
    marks: Sequence[Mark],
    unmended: Fraction | None = None,
) -> Grade:
    grade = _scored(lab, submission, outcome, tuple(marks), unmended)
    review = _last_review(grade.marks)
    # A review from before doubts were recorded has no target, and covers them all.
    if review and review.target and set(doubts_of(lab, grade).split()) - set(review.target.split()):
        grade = _scored(lab, submission, outcome, _with_lapsed_review(grade.marks), unmended)
    if grade.score.status == "error" and outcome.error == WAITING:
        # Nothing is at fault, and of the statuses only this one says "no score yet".
        return replace(grade, score=replace(grade.score, status="needs-review", waiting=True))
    return grade


def doubts_of(lab: Lab, grade: Grade) -> str:
    """Give a word for each reason that the work would need review for, if none were accepted."""
    marks = tuple(each for each in grade.marks if each.kind != "reviewed")
    bare = _scored(lab, grade.submission, grade.outcome, marks).score
    checks = [each.result.check.id for each in bare.checks if each.verdict == "review"]
    return " ".join(["doubts:", *map(short_digest, [*bare.reasons, *checks])])


def score_all(lab: Lab, tests: str, tasks: Sequence[tuple[Inputs, Run | None]]) -> list[Scored]:
    """Score several students. It may run in a worker."""
    rules, weights = Rules(lab, tests), weights_of(lab)
    return [as_stored(lab, work_out(rules, each, run), each, run, weights) for each, run in tasks]


def as_stored(lab: Lab, grade: Grade, inputs: Inputs, run: Run | None, weights: str) -> Scored:
    result, outcome, row = grade.score, grade.outcome, summarise(lab, grade)
    row["id"] = row["name"] = ""
    is_provisional = result.total is None and has_provisional(grade)
    standing = Standing(
        status=result.status,
        total="" if result.total is None else str(result.total),
        provisional=str(result.provisional) if is_provisional else "",
        out_of=str(result.out_of),
        earned=str(result.provisional + result.late_penalty),
        excused=result.excused,
        waiting=result.waiting,
        lateness="unknown" if result.lateness.unknown else str(result.lateness.share),
        late_days=result.lateness.days,
        reasons=list(result.reasons),
        risks=list(outcome.risks),
        warnings=list(outcome.warnings),
        work=inputs.work,
        run=inputs.run,
        tests=run.tests if run else "",
        weights=weights,
        was_run=bool(outcome.sources),
        verdicts=row["verdicts"],
        group=row["failure_group"],
        stale_marks=row["stale_marks"],
        mend=inputs.mend.work if inputs.mend else "",
        mend_set_aside=not inputs.mend and any(each.mend for each in inputs.marks),
        has_proposal=result.proposed is not None,
        idle_marks=_idle_marks(grade),
    )
    places = {id(each): at for at, each in enumerate(outcome.checks)}
    points = _Points(
        score=replace(result, checks=()),
        checks=[
            (places[id(e.result)], e.verdict, str(e.earned), str(e.possible), e.overridden)
            for e in result.checks
        ],
        review_lapsed=grade.marks != inputs.marks,
        error=outcome.error if outcome.error in (WAITING, OUTDATED) else "",
    )
    packed_score = zlib.compress(_points_adapter().dump_json(points), 1)
    return Scored(standing, Report(packed_score, zlib.compress(json.dumps(row).encode(), 1)))


def kept_as_shown(grade: Grade, shown: Standing) -> Grade:
    """Give a grade the total that an older grader had shown for it."""
    provisional = grade.score.provisional if shown.points is None else shown.points
    kept = replace(
        grade.score,
        status=shown.status,
        total=shown.points,
        provisional=provisional,
        late_penalty=max(Fraction(0), Fraction(shown.earned) - provisional),
        excused=shown.excused,
        reasons=tuple(shown.reasons),
    )
    return replace(grade, score=kept)


def unpack_grade(inputs: Inputs, outcome: Outcome | None, packed_score: bytes) -> Grade:
    """Put a stored score together with its run's outcome. Nothing is scored."""
    points = _points_adapter().validate_json(zlib.decompress(packed_score))
    if points.error or outcome is None:
        outcome = Outcome(error=points.error) if points.error else Outcome(attempted=False)
    elif inputs.mend:
        outcome = OwnLines(outcome, inputs.mend.changes).outcome()
    checks = tuple(
        CheckScore(outcome.checks[at], verdict, _fraction(earned), _fraction(possible), overridden)
        for at, verdict, earned, possible, overridden in points.checks
        if at < len(outcome.checks)  # a damaged run has none
    )
    marks = _with_lapsed_review(inputs.marks) if points.review_lapsed else inputs.marks
    return Grade(inputs.submission, outcome, replace(points.score, checks=checks), marks)


def stored_grades(
    book: Gradebook, lab: Lab, students: Iterable[int] | None = None
) -> Iterator[tuple[Entry, Grade]]:
    """Read the class's grades, or some of them, as they are at this call. The order is by id."""
    with book.transaction(write=False):
        entries = book.enrolments.entries(lab.id, students)
        scores = book.grades.scores(lab.id, (each.student for each in entries))

    @functools.lru_cache(_MOST_OUTCOMES_HELD)
    def outcome_of(run: int | None) -> Outcome | None:
        return None if run is None else book.runs.get(run).outcome()

    def read(entry: Entry) -> tuple[Entry, Grade]:
        inputs = inputs_of(lab, entry)
        return entry, unpack_grade(inputs, outcome_of(inputs.run), scores[entry.student])

    return map(read, entries)


def stored_grade(book: Gradebook, lab: Lab, student: int) -> Grade:
    return next(stored_grades(book, lab, [student]))[1]


def weights_of(lab: Lab) -> str:
    """Sum up every number in the rubric that turns results into points."""
    sections = {"split", "parts", "criteria", "style", "structure"}
    numbers = list(_numbers(lab.settings.model_dump(mode="json", include=sections), ""))
    weights = {name: str(weight) for name, weight in lab.settings.weights.items()}
    return hashlib.sha256(json.dumps([numbers, weights], sort_keys=True).encode()).hexdigest()[:16]


def _numbers(settings: dict[str, Any], where: str) -> Iterator[tuple[str, Any]]:
    counted = ("weight", "cap", "points", "public", "extra_credit", "by_hand", "correctness")
    for key, value in sorted(settings.items()):
        if isinstance(value, dict):
            yield from _numbers(value, f"{where}.{key}")
        elif key in counted:
            yield f"{where}.{key}", value


def _scored(
    lab: Lab,
    submission: Submission,
    outcome: Outcome,
    marks: tuple[Mark, ...],
    unmended: Fraction | None = None,
) -> Grade:
    late = lateness(lab.settings.deadline, submission, marks)
    if late.share and lab.slip_days:
        late = replace(late, note=f"{late.note} Any slip days lessen that in the term's total.")
    return Grade(
        submission, outcome, score(lab, submission, outcome, marks, late, unmended=unmended), marks
    )


def _last_review(marks: Sequence[Mark]) -> Mark | None:
    return next((each for each in reversed(marks) if each.kind == "reviewed"), None)


def _with_lapsed_review(marks: Sequence[Mark]) -> tuple[Mark, ...]:
    review = _last_review(marks)
    return tuple(replace(each, stale=True) if each is review else each for each in marks)


def _fits(lab: Lab, outcome: Outcome) -> bool:
    """Tell whether a run from another version of the kit can be scored by this rubric."""
    criteria = {"", BUILD_CRITERION, *lab.settings.criteria}
    checks = (result.check for result in outcome.checks)
    return all(each.part in lab.settings.parts and each.criterion in criteria for each in checks)


def _idle_marks(grade: Grade) -> list[int]:
    """Find the places of the marks that are for a check or criterion which the lab lacks."""
    result = grade.score
    if not (grade.marks and result.checks):
        return []
    targets = {
        "override": {each.result.check.id for each in result.checks},
        "criterion": {each.id for part in result.parts for each in part.criteria if each.by_hand},
    }
    return [
        at
        for at, mark in enumerate(grade.marks)
        if mark.kind in targets and mark.target not in targets[mark.kind]
    ]


@functools.cache
def _points_adapter() -> TypeAdapter[_Points]:
    return TypeAdapter(_Points)


@functools.lru_cache(4096)
def _fraction(text: str) -> Fraction:
    return Fraction(text)


class OwnLines:
    """This leads from the lines of the mended files back to the student's own."""

    def __init__(self, mended: Outcome, changes: Sequence[FileChange]) -> None:
        self._mended = mended
        self._own_texts: dict[str, str] = {}
        self._own_numbers: dict[str, list[int]] = {}  # for each line of a mended file
        self._by_staff: set[tuple[str, int]] = set()
        changed = list(pieces(changes))
        for source in mended.sources:
            # The lab's name for a file may not be the student's, so it is known by its text.
            alike = [each for each in changed if lines_of(each.after) == lines_of(source.text)]
            alike.sort(key=lambda each: not each.path.endswith(source.name))
            is_part = ", " in source.name  # cells are often alike, and keep their names
            if alike and (not is_part or alike[0].path.endswith(source.name.rpartition(",")[2])):
                self._follow(source, alike[0].before)

    def outcome(self, unmended: Outcome | None = None) -> Outcome:
        """Give the verdicts of the mended work, with the student's own files and line numbers.

        Given the `unmended` run, a line by staff breaks no style rule that the student kept.
        """
        mended, findings = self._mended, self._mended.findings
        if unmended is not None:
            broken = {(each.rule, each.code) for each in unmended.findings}
            findings = tuple(
                each
                for each in findings
                if (each.file, each.line) not in self._by_staff or (each.rule, each.code) in broken
            )
        sources = [Source(e.name, self._own_texts.get(e.name, e.text)) for e in mended.sources]
        return replace(
            mended,
            sources=tuple([each for each in sources if each.text] or sources),
            checks=tuple(
                replace(each, failure=self._failure(each.failure)) if each.failure else each
                for each in mended.checks
            ),
            findings=tuple(map(self._finding, findings)),
            proposal=None,
        )

    def _follow(self, source: Source, own_text: str) -> None:
        old, new = lines_of(own_text), lines_of(source.text)
        numbers = []
        for kind, start, stop, new_start, new_stop in steps(old, new):
            for at in range(new_start, new_stop):
                numbers.append(max(1, min(start + 1 + at - new_start, stop)))
                if kind != "equal":
                    self._by_staff.add((source.name, at + 1))
        self._own_texts[source.name], self._own_numbers[source.name] = own_text, numbers

    def _line(self, file: str, line: int) -> int:
        numbers = self._own_numbers.get(file)
        return numbers[min(line, len(numbers)) - 1] if numbers and line > 0 else line

    def _failure(self, failure: Failure) -> Failure:
        message = failure.message
        frames = [replace(each, line=self._line(each.file, each.line)) for each in failure.frames]
        if frames:
            frame, own = failure.frames[-1], frames[-1]
            place = f"ine {frame.line} of {frame.file}"
            message = message.replace(place, f"ine {own.line} of {frame.file}")
        return replace(failure, message=message, frames=tuple(frames))

    def _finding(self, finding: Finding) -> Finding:
        put_right = tuple((self._line(finding.file, line), text) for line, text in finding.mended)
        return replace(finding, line=self._line(finding.file, finding.line), mended=put_right)
