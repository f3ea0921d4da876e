"""A student's score with what it rests on, and why it differs from the last one."""

from __future__ import annotations

import functools
import hashlib
import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from grader.core.model import Grade, ScoreChange, Status, figure
from grader.core.text import clip
from grader.course.decisions import describe
from grader.course.store import Gradebook, Run, StudentRecord
from grader.kit.lab import Lab

_CHECKS_SHOWN = 3
_LONGEST_MARK = 120


@dataclass(frozen=True)
class ScoreSnapshot:
    status: Status
    total: str  # an exact fraction; empty if it can't go on a record
    excused: bool
    reasons: list[str]
    risks: list[str]
    work: str
    run: int | None
    tests: str
    weights: str
    marks: list[int]
    idle_marks: list[int]  # for a check or criterion that the lab no longer has
    lateness: str
    warnings: list[str] = field(default_factory=list)  # about the kit
    earned: str = "0"  # before any late penalty
    late_days: int = 0
    content: str = ""  # a digest of all that it was worked out from

    @classmethod
    def of(cls, grade: Grade, entry: StudentRecord, run: Run | None, weights: str) -> ScoreSnapshot:
        score = grade.score
        return cls(
            status=score.status,
            total="" if score.total is None else str(score.total),
            excused=score.excused,
            reasons=list(score.reasons),
            risks=list(grade.outcome.risks),
            warnings=list(grade.outcome.warnings),
            earned=str(score.provisional + score.late_penalty),
            late_days=score.lateness.days,
            work=entry.work,
            run=entry.run,
            tests=run.tests if run else "",
            weights=weights,
            marks=[mark.id for mark in entry.marks],
            idle_marks=_idle_marks(grade),
            lateness="unknown" if score.lateness.unknown else str(score.lateness.share),
        )

    @classmethod
    def loads(cls, text: str) -> ScoreSnapshot:
        return cls(**json.loads(text))

    def dumps(self) -> str:
        return json.dumps(vars(self))

    @property
    def points(self) -> Fraction | None:
        return Fraction(self.total) if self.total else None

    @property
    def waiting(self) -> bool:
        return bool(self.work) and self.run is None and not self.total

    @property
    def shown(self) -> str:
        return "excused" if self.excused else figure(self.points) or self.status


def _idle_marks(grade: Grade) -> list[int]:
    score = grade.score
    targets = {
        "override": {each.result.check.id for each in score.checks},
        "criterion": {each.id for part in score.parts for each in part.criteria if each.by_hand},
    }
    aimed = [mark for mark in grade.marks if mark.kind in targets and score.checks]
    return [mark.id for mark in aimed if mark.target not in targets[mark.kind]]


def weights_of(lab: Lab) -> str:
    """Changes with any number in the rubric that turns results into points."""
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


class Comparer:
    """Tells how and why a snapshot differs from the student's last settled one."""

    def __init__(self, book: Gradebook, lab: Lab) -> None:
        self._book, self._lab = book, lab
        # Many students share a run, and few runs need be in memory.
        self._verdicts = functools.lru_cache(maxsize=64)(functools.partial(_verdicts, book))

    def change(self, student_id: str, after: ScoreSnapshot) -> ScoreChange | None:
        settled = self._book.published.settled(self._lab.id, student_id)
        before = ScoreSnapshot.loads(settled) if settled else after
        if before.shown == after.shown or after.waiting:
            return None
        causes = list(_causes(before, after)) or ["the rubric or the grader changed"]
        both_graded = before.status == after.status == "graded"
        if both_graded and before.run and after.run and before.run != after.run:
            causes += _flips(self._verdicts(before.run), self._verdicts(after.run))
        marks = self._marks(set(before.marks), set(after.marks))
        return ScoreChange(student_id, before.shown, after.shown, tuple(causes), marks)

    def _marks(self, before: set[int], after: set[int]) -> str:
        told = []
        for number in sorted(before ^ after):
            filed = self._book.marks.get(self._lab.id, number)
            who = f"{filed.mark.author} gave" if number in after else f"{filed.undone_by} undid"
            told.append(f"{who.strip()} {clip(describe(filed.mark), _LONGEST_MARK)}")
        return "; ".join(told)


def announce_changes(
    book: Gradebook, lab: Lab, students: Collection[str] | None = None
) -> list[ScoreChange]:
    """The part of the history that no command has printed yet, as the caller now will."""
    untold = book.history.unannounced(lab.id)
    changes = [each for each in untold if students is None or each.student in students]
    if changes:
        book.history.announce(changes)
    return changes


def _causes(before: ScoreSnapshot, after: ScoreSnapshot) -> Iterator[str]:
    if before.work != after.work:
        yield "the work changed" if before.work else "work was handed in"
    if before.tests != after.tests and before.run and after.run:
        yield "the tests, limits or style rules changed"
    elif before.work == after.work and before.run != after.run:
        yield "the work was run again" if before.run else "the work was graded"
    if before.weights != after.weights:
        yield "the weights changed"
    if before.marks != after.marks:
        yield "the marks changed"
    if before.lateness != after.lateness:
        yield f"the deadline penalty went from {_penalty(before)} to {_penalty(after)}"
    if after.status == "needs-review" and before.status != "needs-review":
        yield from (reason.rstrip(".") for reason in after.reasons[:1])


def _penalty(snapshot: ScoreSnapshot) -> str:
    if snapshot.lateness == "unknown":
        return "undecided"
    return f"{figure(Fraction(snapshot.lateness) * 100)}%"


def _verdicts(book: Gradebook, run_id: int) -> dict[str, tuple[str, bool]]:
    checks = book.runs.get(run_id).outcome().checks
    return {each.check.id: (each.check.title, each.verdict == "passed") for each in checks}


def _flips(before: dict[str, tuple[str, bool]], after: dict[str, tuple[str, bool]]) -> list[str]:
    if not before or not after:
        return []
    titles: dict[str, list[str]] = {"now passes": [], "now fails": [], "no longer tested on": []}
    for check_id, (title, passed) in after.items():
        if passed != before.get(check_id, (title, True))[1]:
            titles["now passes" if passed else "now fails"].append(title)
    for check_id, (title, passed) in before.items():
        if check_id not in after and not passed:
            titles["no longer tested on"].append(title)
    return [f"{verb} {_listed(found)}" for verb, found in titles.items() if found]


def _listed(titles: list[str]) -> str:
    distinct = list(dict.fromkeys(titles))
    more = len(distinct) - _CHECKS_SHOWN
    shown = ", ".join(f"“{title}”" for title in distinct[:_CHECKS_SHOWN])
    return shown + (f" and {more} more" if more > 0 else "")
