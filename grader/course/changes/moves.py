"""How and why a grade differs from what it was, and what staff should know before it does.

Cautions are found from the grades alone, so they are the same by every route.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from grader.core.model import Mark, ScoreChange, figure
from grader.core.text import clip, plural
from grader.course.changes.decisions import describe, essence
from grader.course.grading.scoring import OUTDATED, Inputs
from grader.course.notices import Notice, Remedy
from grader.course.store import Gradebook
from grader.course.store.grades import Standing
from grader.course.store.students import Entry
from grader.kit.dates import show_moment
from grader.kit.lab import Lab
from grader.kit.lateness import due_for
from grader.reports.view import question_decided

_CHECKS_SHOWN = 3
_LONGEST_MARK = 120


@dataclass(frozen=True)
class Move:
    lab_id: str  # empty for a total of the term
    student: int
    line: ScoreChange
    is_released: bool  # the student can see what it was
    starts_from: int = 0  # the last change to the grade before this


@dataclass(frozen=True)
class Caution:
    notice: Notice  # with a student, its cause goes on from their id
    student: str = ""  # their id in the lab
    charged_before: bool = False  # a mark for a group can leave them out

    def __str__(self) -> str:
        return f"{self.student} {self.notice}".strip()


class Comparer:
    """Puts into words how a student's standing differs from an earlier one."""

    def __init__(self, book: Gradebook, lab_id: str) -> None:
        self._book, self._lab_id = book, lab_id
        self._known: dict[tuple[str, str, str], dict[str, tuple[str, bool]]] = {}

    def move(
        self, entry: Entry, before: Standing, after: Standing
    ) -> tuple[ScoreChange, bool] | None:
        """Describe any move, and say whether it is one that the student would see."""
        if after.waiting and not before.waiting:
            texts, is_seen = (before.shown, "in the queue"), True
        elif before.shown != after.shown:
            texts, is_seen = (before.shown, after.shown), True
        elif before.out_of != after.out_of and not after.excused:
            texts, is_seen = (_with_maximum(before), _with_maximum(after)), True
        elif before.late_days != after.late_days and after.total:
            texts, is_seen = (_with_days(before), _with_days(after)), True  # it takes slip days
        elif _provisional(before) != _provisional(after) and not after.excused:
            texts, is_seen = (_provisional(before), _provisional(after)), False
        else:
            return None
        return self.line(entry, before, after, texts), is_seen

    def line(
        self, entry: Entry, before: Standing, after: Standing, texts: tuple[str, str] | None = None
    ) -> ScoreChange:
        causes = list(_causes(before, after)) or ["the rubric or the grader changed"]
        both_graded = before.status == after.status == "graded"
        is_same = before.verdicts == after.verdicts and before.tests == after.tests
        is_same |= before.mend != after.mend  # the diff says more than a list of checks would
        if both_graded and before.run and after.run and before.run != after.run and not is_same:
            causes += _flips(self._verdicts(before, before.run), self._verdicts(after, after.run))
        old, new = texts or (before.shown, after.shown)
        marks = self._marks(entry, set(before.marks), set(after.marks))
        return ScoreChange(entry.id, old, new, tuple(causes), marks, name=entry.name)

    def _verdicts(self, standing: Standing, run: int) -> dict[str, tuple[str, bool]]:
        """Give each check's title, and whether it passed. One run stands for all alike."""
        pattern = standing.tests, standing.verdicts, standing.group
        if pattern not in self._known:
            results = self._book.runs.get(run).outcome().checks
            self._known[pattern] = {
                each.check.id: (each.check.title, each.verdict == "passed") for each in results
            }
        return self._known[pattern]

    def _marks(self, entry: Entry, before: set[int], after: set[int]) -> str:
        held = {each.mark.id: each for each in entry.marks}
        told = []
        for number in sorted(before ^ after):
            filed = held.get(number) or self._book.marks.get(self._lab_id, number)
            if filed is None:
                continue
            what = clip(describe(filed.mark), _LONGEST_MARK)
            if number in after:
                told.append(f"{filed.mark.author} gave {what}".strip())
            elif filed.undone_by is None:
                told.append(f"{what} is no longer for this student")
            else:
                told.append(f"{filed.undone_by} undid {what}".strip())
        return "; ".join(told)


def cautions_for(
    lab: Lab, entry: Entry, inputs: Inputs, before: Standing, after: Standing
) -> list[Caution]:
    found = []
    if OUTDATED in after.reasons and OUTDATED not in before.reasons:
        cause = "has a run that does not fit the rubric's parts or criteria as they are now."
        found.append(Caution(Notice(cause, Remedy.REGRADE, lab.id), entry.id))
    earlier = [mark for mark in inputs.marks if mark.id in before.marks]
    new = [mark for mark in inputs.marks if mark.id not in before.marks]
    if not new:
        return found
    for_groups = {each.mark.id for each in entry.marks if each.group}
    for mark in new:
        charges = _double_charges(earlier, mark, mark.id in for_groups)
        found += [Caution(Notice(text), entry.id, charged_before=True) for text in charges]
        texts = [*_replaced(lab, earlier, mark), *_side_effects(inputs, after, mark)]
        found += [Caution(Notice(text), entry.id) for text in texts]
    most = sum(part.points for part in lab.settings.parts.values())
    if _reached(after) > max(most, _reached(before)):
        cause = f"comes to {figure(_reached(after))}, above the most that the lab can earn."
        found.append(Caution(Notice(cause), entry.id))
    return list(dict.fromkeys(found))


def is_charged_before(earlier: Sequence[Mark], mark: Mark) -> bool:
    """Tell whether a mark for a group would come on top of one for what may be the same fault."""
    return any(_double_charges(earlier, mark, for_group=True))


def _double_charges(earlier: Sequence[Mark], mark: Mark, for_group: bool) -> Iterator[str]:
    if question_decided(mark) is not None:
        return
    for old in earlier:
        is_same_way = old.kind == mark.kind == "points" and old.points * mark.points > 0
        is_anothers_alike = old.points == mark.points and old.author != mark.author
        if old.kind == mark.kind and essence(old) == essence(mark):
            yield f"already had the same as mark {old.id}, from {old.author}. Both count."
        # Whoever marks a group does not see its members' pages.
        elif is_same_way and (for_group or is_anothers_alike):
            yield f"already had “{describe(old)}” from {old.author}. Both count."


def _replaced(lab: Lab, earlier: Sequence[Mark], mark: Mark) -> Iterator[str]:
    question = question_decided(mark)
    if question is None or mark.kind == "reviewed":
        return
    old = next((each for each in reversed(earlier) if question_decided(each) == question), None)
    if old is None or old.stale or essence(old) == essence(mark):
        return
    deadline = lab.settings.deadline
    if mark.kind == "extension" and deadline:
        was, becomes = due_for(deadline, [old]), due_for(deadline, [mark])
        if becomes.timestamp() < was.timestamp():
            yield (
                f"had an extension until {show_moment(was)}, from {old.author}. "
                f"This shortens it to {show_moment(becomes)}, "
                "since a span counts from the lab's own deadline."
            )
            return
    if old.author != mark.author:
        yield f"had “{describe(old)}” from {old.author}. The new mark counts in its place."


def _side_effects(inputs: Inputs, after: Standing, mark: Mark) -> Iterator[str]:
    """Name what a mark does that staff may not expect, or that it does nothing."""
    ruling = next((each for each in reversed(inputs.marks) if each.kind == "lateness"), None)
    is_set = any(each.kind == "score" for each in inputs.marks)
    is_only_flagged = inputs.submission.late_flag and inputs.submission.submitted_at is None
    moves_points = mark.kind in ("points", "override", "criterion", "score", "mend")
    if mark.kind == "extension" and ruling and ruling.until is None and ruling.points:
        yield f"stays {describe(ruling)} by mark {ruling.id}. Undo that for an extension to count."
    elif moves_points and after.excused:
        yield "is excused, so points change nothing."
    elif mark.kind in ("override", "criterion", "mend") and is_set:
        yield "has a score set by staff, which this does not change."
    elif mark.mend and (given := [e for e in inputs.marks if e.kind == "points" and e.points > 0]):
        yield f"has “{describe(given[0])}” on top of the mend. Undo that if it was for the slip."
    elif mark.kind == "points" and after.status == "missing":
        yield "has handed in nothing, so points count only once there is work or a set score."
    elif mark.kind == "reviewed":
        if after.total and not (is_set or after.was_run):
            yield f"gets {figure(after.points)} for work of which no code was run."
        if after.lateness == "unknown":
            yield "is late by an unknown time, and this settles that too. Set the lateness instead."
    elif mark.kind == "extension" and is_only_flagged and ruling is None:
        yield "is flagged late with no time, so any extension waives the whole penalty."


def _reached(standing: Standing) -> Fraction:
    return Fraction(standing.total or standing.provisional or 0)


def _provisional(standing: Standing) -> str:
    if not standing.provisional:
        return standing.shown
    return f"{figure(Fraction(standing.provisional))} provisional"


def _with_maximum(standing: Standing) -> str:
    return f"{standing.shown} of {figure(Fraction(standing.out_of))}"


def _with_days(standing: Standing) -> str:
    return f"{standing.shown}, {plural(standing.late_days, 'day')} late"


def _causes(before: Standing, after: Standing) -> Iterator[str]:
    if before.work != after.work:
        if not after.work and after.status == "missing":
            yield "the work no longer counts"
        else:
            yield "the work changed" if before.work else "work was handed in"
    if before.mend != after.mend:
        yield "the work was mended" if after.mend else "the mend no longer counts"
    if before.tests != after.tests and before.run and after.run:
        yield "the tests, limits or style rules changed"
    elif (before.work, before.mend) == (after.work, after.mend) and before.run != after.run:
        yield "the work was run again" if before.run else "the work was graded"
    if before.weights != after.weights:
        yield "the weights changed"
    if before.marks != after.marks and before.mend == after.mend:
        yield "the marks changed"
    if before.lateness != after.lateness:
        yield f"the deadline penalty went from {_penalty(before)} to {_penalty(after)}"
    elif before.late_days != after.late_days:
        yield "the days late changed"
    if after.status == "needs-review" and before.status != "needs-review" and not after.waiting:
        yield from (reason.rstrip(".") for reason in after.reasons[:1])
    elif before.status == "needs-review" != after.status and _is_same_work(before, after):
        yield "it no longer needs review"


def _is_same_work(before: Standing, after: Standing) -> bool:
    facts = [(e.work, e.run, e.marks, e.lateness, e.weights) for e in (before, after)]
    return facts[0] == facts[1]


def _penalty(standing: Standing) -> str:
    if standing.lateness == "unknown":
        return "undecided"
    return f"{figure(Fraction(standing.lateness) * 100)}%"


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
    shown = ", ".join(f"“{title}”" for title in distinct[:_CHECKS_SHOWN])
    more = len(distinct) - _CHECKS_SHOWN
    return f"{shown} and {more} more" if more > 0 else shown
