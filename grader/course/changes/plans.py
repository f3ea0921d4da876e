"""This module is the one way to change a grade: it works a change out as a plan, and commits it.

A plan is made by applying the change and rolling it back, so the two cannot differ. A change only
writes its facts and says whom they concern. Those students are then scored here, and their grades
are stored in the same transaction. Moves and cautions are found by comparing the old grades with
the new, so they are the same by every route.


A plan is made by applying the change and rolling it back, so the two cannot differ. A change only
writes its facts and says whom they concern. Those students are then scored here, and their grades
are stored in the same transaction.

Cautions are found from the grades alone, so they are the same by every route.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from fractions import Fraction
from typing import TYPE_CHECKING

from grader.core.model import Mark, ScoreChange, figure
from grader.core.text import clip, plural
from grader.course.changes.decisions import describe, essence
from grader.course.grading import scoring
from grader.course.grading.kits import Rules, lab_in_force, rules_in_force
from grader.course.grading.lab_state import is_still_working
from grader.course.grading.scoring import OUTDATED, Inputs, Scored, inputs_of, run_of
from grader.course.store import Gradebook
from grader.course.store.grades import AS_SHOWN, KEPT, Filed, Receipt, Report, Standing, StoredGrade
from grader.course.store.students import Entry
from grader.course.values.notices import Notice, Refused, Remedy, short_digest, some_of
from grader.kit.dates import show_moment
from grader.kit.lab import Lab
from grader.kit.lateness import due_for
from grader.reports.view import question_decided

if TYPE_CHECKING:
    from grader.engine.workers.pool import Pool

_MOST_MOVES_IN_A_RECEIPT = 20
_TRIES = 3  # to score a large class outside the transaction, while others change it
_MOST_SCORED_INSIDE = 24  # while the gradebook is held
_FEWEST_FOR_WORKERS = 100
_STUDENTS_PER_TASK = 48
_MISSING = Standing("missing", "")
_CHECKS_SHOWN = 3
_LONGEST_MARK = 120


class Change(ABC):
    """A change is anything that can move a score."""

    @abstractmethod
    def apply(self, ledger: Ledger) -> None:
        """Write the facts, and tell the ledger whom they concern. It may be called again."""

    @property
    def is_direct(self) -> bool:
        """Tell whether it is its own consent, being about one student or team that staff named."""
        return False


@dataclass(frozen=True)
class Together(Change):
    """This makes several changes as one."""

    changes: tuple[Change, ...]

    @property
    def is_direct(self) -> bool:
        return all(each.is_direct for each in self.changes)

    def apply(self, ledger: Ledger) -> None:
        for each in self.changes:
            each.apply(ledger)


@dataclass(frozen=True)
class MarkStep:
    """This is a mark that a change gives or undoes."""

    filed: Filed
    whom: str  # a student's id, or a team's name with its members
    undone: bool = False


class Ledger:
    """A change is given this to work with, and says here what it has done."""

    def __init__(self, book: Gradebook, author: str, number: int, now: datetime) -> None:
        self.book, self.author, self.number, self.now = book, author, number, now
        self.touched: dict[str, set[int] | None] = {}  # by lab; None is the whole class
        self.marks: list[MarkStep] = []
        self.moves: list[Move] = []  # of anything but a lab's grades, which are found by scoring
        self.cautions: list[Caution] = []
        self.notices: list[Notice] = []

    def lab(self, lab_id: str) -> Lab:
        return lab_in_force(self.book, lab_id)

    def touch(self, lab_id: str, students: Iterable[int]) -> None:
        if (touched := self.touched.setdefault(lab_id, set())) is not None:
            touched.update(students)

    def touch_class(self, lab_id: str) -> None:
        self.touched[lab_id] = None

    def touch_everywhere(self, student: int) -> None:
        """Touch a student and their teammates in every lab."""
        enrolments = self.book.enrolments
        for lab_id in enrolments.labs_of(student, set_aside_too=True):
            entry = enrolments.entry(lab_id, student, set_aside_too=True)
            self.touch(lab_id, [student])
            if entry is not None:
                self.touch(lab_id, enrolments.reached_by(entry.owner))


@dataclass(frozen=True)
class Plan:
    """A plan says what a change does."""

    moves: tuple[Move, ...] = ()
    cautions: tuple[Caution, ...] = ()  # with any, staff must confirm the plan
    notices: tuple[Notice, ...] = ()
    marks: tuple[MarkStep, ...] = ()
    labs: tuple[str, ...] = ()  # those that it concerns
    students: tuple[int, ...] = ()  # those whose grade in any of them is stored anew
    basis: str = ""  # a digest of the moves, the cautions, and the grades that they start from
    change: int = 0  # its number, once it is committed


@dataclass(frozen=True)
class Consent:
    """This says who asks for a change, and what they had been shown."""

    author: str = ""  # empty for a student, and for the grader itself
    seen: int | None = None  # the last change that their page had
    basis: str = ""  # of a plan that they have confirmed
    unseen_too: bool = False  # they take whatever plan there is, and read it afterwards
    request: str | None = None  # names their form, which acts once however often it is sent


class Unconfirmed(Refused):
    """Nothing was changed. With this plan's basis as consent, the same change goes through."""

    def __init__(self, plan: Plan, has_changed: bool = False) -> None:
        super().__init__(Notice("Nothing was changed."))
        self.plan = plan
        self.has_changed = has_changed  # another plan had been confirmed


class Stale(Refused):
    """The page that asked for the change did not show what is there now."""


def plan_of(book: Gradebook, change: Change, author: str, workers: Pool | None = None) -> Plan:
    """Work out what a change would do, and change nothing."""
    try:
        _carry_out(book, change, Consent(author), workers, keep=False)
    except Unconfirmed as question:
        return question.plan
    raise AssertionError("a plan that is not to be kept is never confirmed")


def commit(book: Gradebook, change: Change, consent: Consent, workers: Pool | None = None) -> Plan:
    """Make a change in one transaction, or raise and make none of it."""
    return _carry_out(book, change, consent, workers, keep=True)


def _carry_out(
    book: Gradebook, change: Change, consent: Consent, workers: Pool | None, keep: bool
) -> Plan:
    """Score many students between two tries, so that nobody waits for the gradebook meanwhile."""
    scorer, now = Scorer(book, workers), datetime.now(timezone.utc)
    for _ in range(_TRIES - 1):
        try:
            with book.transaction():
                return _apply(book, change, consent, scorer, now, keep)
        except ScoreFirst as many:
            scorer.prepare(many.rules, many.inputs)
    scorer.may_leave = False
    with book.transaction():
        return _apply(book, change, consent, scorer, now, keep)


def _apply(
    book: Gradebook, change: Change, consent: Consent, scorer: Scorer, now: datetime, keep: bool
) -> Plan:
    if consent.request and (earlier := book.history.change_of(consent.request)):
        return Plan(change=earlier)
    number = book.history.begin_change(consent.author, consent.request)
    ledger = Ledger(book, consent.author, number, now)
    change.apply(ledger)
    labs = [
        rescore(book, lab_id, students, scorer, number, now)
        for lab_id, students in sorted(ledger.touched.items())
        if book.labs.version(lab_id)
    ]
    if consent.seen is not None:
        _refuse_if_stale(book, labs, consent.seen)
    plan = _plan(change, ledger, labs)
    is_other_plan = bool(consent.basis) and consent.basis != plan.basis
    lacks_consent = plan.cautions and not (consent.basis or consent.unseen_too)
    if is_other_plan or lacks_consent or not keep:
        raise Unconfirmed(plan, is_other_plan)
    for lab in labs:
        lab.store(book, number)
    book.history.end_change(_receipt(plan, ledger))
    return replace(plan, change=number)


def _plan(change: Change, ledger: Ledger, labs: list[Rescored]) -> Plan:
    moves = [*ledger.moves, *(move for lab in labs for move in lab.moves)]
    cautions = [*ledger.cautions, *(caution for lab in labs for caution in lab.cautions)]
    released = sum(move.is_released for move in moves)
    if released and not change.is_direct:
        cause = f"This moves {plural(released, 'released grade')}, which students can see."
        cautions.insert(0, Caution(Notice(cause)))
    facts = [(each.lab_id, each.student, each.line.move, each.starts_from) for each in moves]
    return Plan(
        moves=tuple(moves),
        cautions=tuple(cautions),
        notices=tuple(dict.fromkeys(ledger.notices)),
        marks=tuple(ledger.marks),
        labs=tuple(lab.lab_id for lab in labs),
        students=tuple(student for lab in labs for student in lab.students),
        basis=short_digest((facts, cautions)),
    )


def _refuse_if_stale(book: Gradebook, labs: list[Rescored], seen: int) -> None:
    later = [change for lab in labs for change in lab.last_changes if change > seen]
    if not later:
        return
    receipts = filter(None, map(book.history.receipt, set(later)))
    authors = sorted({receipt.author for receipt in receipts})
    if "" in authors:
        cause = "The work changed while you read it, or its result did."
    else:
        whose = "this work" if len(later) == 1 else f"the work of {plural(len(later), 'student')}"
        cause = f"Since you opened the page, {some_of(authors)} made a change to {whose}."
    raise Stale(Notice(f"{cause} Look at it as it is now, and send yours again if it still holds."))


def _receipt(plan: Plan, ledger: Ledger) -> Receipt:
    few = plan.moves[:_MOST_MOVES_IN_A_RECEIPT]
    return Receipt(
        change=ledger.number,
        author=ledger.author,
        moved=len(plan.moves),
        moves={str(each.student): [each.line.before, each.line.after] for each in few},
        notes=[notice.cause for notice in plan.notices[:_MOST_MOVES_IN_A_RECEIPT]],
    )


class ScoreFirst(Exception):
    """Too many students are to be scored for others to wait that long."""

    def __init__(self, rules: Rules, inputs: Mapping[str, Inputs]) -> None:
        self.rules, self.inputs = rules, inputs


class Scorer:
    """This scores each distinct set of inputs once, however often a change is tried."""

    def __init__(self, book: Gradebook, workers: Pool | None) -> None:
        self._book, self._workers = book, workers
        self._scored: dict[str, Scored] = {}
        self.may_leave = True

    def scores(self, rules: Rules, wanted: Mapping[str, Inputs]) -> Mapping[str, Scored]:
        """Give the scores of these inputs, by their digests."""
        lacking = {digest: each for digest, each in wanted.items() if digest not in self._scored}
        if self.may_leave and len(lacking) > _MOST_SCORED_INSIDE:
            raise ScoreFirst(rules, lacking)
        self.prepare(rules, lacking)
        return self._scored

    def prepare(self, rules: Rules, lacking: Mapping[str, Inputs]) -> None:
        results = (each for batch in self._batches(rules, list(lacking.values())) for each in batch)
        self._scored.update(zip(lacking, results, strict=True))

    def _batches(self, rules: Rules, wanted: list[Inputs]) -> Iterator[list[Scored]]:
        """Score students a batch at a time, so that only a few are in memory."""
        workers = self._workers if len(wanted) >= _FEWEST_FOR_WORKERS else None
        ahead: deque[Future[list[Scored]]] = deque()
        for start in range(0, len(wanted), _STUDENTS_PER_TASK):
            some = wanted[start : start + _STUDENTS_PER_TASK]
            with self._book.transaction(write=False):
                tasks = [(each, run_of(self._book, each)) for each in some]
            if workers is None:
                yield scoring.score_all(rules.lab, rules.tests, tasks)
                continue
            ahead.append(workers.submit(scoring.score_all, rules.lab, rules.tests, tasks))
            if len(ahead) > 2 * workers.width:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)


@dataclass
class Rescored:
    """This is what a change does to one lab's stored grades."""

    lab_id: str
    grades: list[tuple[StoredGrade, Report]] = field(default_factory=list)
    removed: list[int] = field(default_factory=list)
    history: list[tuple[int, ScoreChange]] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)
    cautions: list[Caution] = field(default_factory=list)
    last_changes: list[int] = field(default_factory=list)  # to the grades that it replaces

    @property
    def students(self) -> list[int]:
        return [*(grade.student for grade, _ in self.grades), *self.removed]

    def store(self, book: Gradebook, change: int) -> None:
        book.grades.store(self.lab_id, self.grades)
        for student in self.removed:
            book.grades.remove(self.lab_id, student)
        book.history.add(self.lab_id, change, self.history)


def rescore(
    book: Gradebook,
    lab_id: str,
    students: set[int] | None,
    scorer: Scorer,
    change: int,
    now: datetime,
) -> Rescored:
    """Score whoever's inputs differ from those of their stored grade. None is the whole class."""
    rules, stored = rules_in_force(book, lab_id), book.grades.of(lab_id, students)
    entries = book.enrolments.entries(lab_id, students)
    changed: list[tuple[Entry, Inputs, str, str]] = []
    for entry in entries:
        inputs = inputs_of(rules.lab, entry)
        digest = inputs.digest(rules)
        own = _own_digest(digest, inputs)
        if entry.student not in stored or stored[entry.student].inputs != own:
            changed.append((entry, inputs, digest, own))
    scores = scorer.scores(rules, {digest: inputs for _, inputs, digest, _ in changed})
    lab = _LabRescoring(book, rules, change, now)
    for entry, inputs, digest, own in changed:
        lab.take(entry, inputs, own, scores[digest], stored.get(entry.student))
    for student in sorted(stored.keys() - {each.student for each in entries}):
        lab.remove(stored[student])
    return lab.result


class _LabRescoring:
    def __init__(self, book: Gradebook, rules: Rules, change: int, now: datetime) -> None:
        self._book, self._rules, self._change, self._now = book, rules, change, now
        self._released_at = book.labs.released_at(rules.lab.id)
        self._comparer = Comparer(book, rules.lab.id)
        self.result = Rescored(rules.lab.id)

    def take(
        self, entry: Entry, inputs: Inputs, digest: str, scored: Scored, old: StoredGrade | None
    ) -> None:
        is_released = self._is_released(entry, old)
        is_migrated = old is not None and not old.standing.out_of
        is_as_shown = old is not None and old.inputs == AS_SHOWN
        if old and is_as_shown and is_released and old.standing.shown != scored.standing.shown:
            scored, digest = self._kept(inputs, old.standing), KEPT
        marks = [mark.id for mark in inputs.marks]
        idle = [marks[at] for at in scored.standing.idle_marks]
        new = replace(scored.standing, marks=marks, idle_marks=idle, team=inputs.submission.group)
        changed_in, settled = self._change, None
        if old is not None:
            self.result.last_changes.append(old.changed_in)
            if _as_on_a_page(old.standing) == _as_on_a_page(new):
                changed_in = old.changed_in
            settled = old.settled or old.standing
            if not new.waiting and settled.shown != new.shown:
                self.result.history.append(
                    (entry.student, self._comparer.line(entry, settled, new))
                )
        hand_in = inputs.hand_in.id if inputs.hand_in else None
        still_settled = settled if new.waiting else None
        grade = StoredGrade(entry.student, digest, changed_in, hand_in, new, still_settled)
        self.result.grades.append((grade, scored.report))
        if not is_migrated:
            self._compare(entry, inputs, old, new, is_released)

    def remove(self, old: StoredGrade) -> None:
        entry = self._book.enrolments.entry(self.result.lab_id, old.student, set_aside_too=True)
        assert entry is not None
        before = old.standing.shown
        cause = "no longer in the class"
        if self._book.students.get(old.student).state == "matched":
            cause = "it now counts for the student whom it was matched to"
        line = ScoreChange(entry.id, before, "no row", (cause,), name=entry.name)
        is_released = self._is_released(entry, old)
        self.result.removed.append(old.student)
        self.result.last_changes.append(old.changed_in)
        self.result.moves.append(
            Move(self.result.lab_id, old.student, line, is_released, old.changed_in)
        )

    def _compare(
        self, entry: Entry, inputs: Inputs, old: StoredGrade | None, new: Standing, released: bool
    ) -> None:
        before = old.standing if old else replace(_MISSING, out_of=new.out_of, weights=new.weights)
        self.result.cautions += cautions_for(self._rules.lab, entry, inputs, before, new)
        # A first grade is no move, unless it comes after the release.
        if (old or released) and (move := self._comparer.move(entry, before, new)):
            line, is_seen = move
            starts_from = old.changed_in if old else 0
            is_released = released and is_seen and not before.waiting
            self.result.moves.append(
                Move(self.result.lab_id, entry.student, line, is_released, starts_from)
            )

    def _is_released(self, entry: Entry, old: StoredGrade | None) -> bool:
        """Go by the extensions that the student had, since a new one takes a shown grade away."""
        if self._released_at is None:
            return False
        earlier = old.standing.marks if old else []
        had = replace(entry, marks=tuple(e for e in entry.marks if e.mark.id in earlier))
        return not is_still_working(self._rules.lab, had, self._now)

    def _kept(self, inputs: Inputs, shown: Standing) -> Scored:
        lab, run = self._rules.lab, run_of(self._book, inputs)
        grade = scoring.kept_as_shown(scoring.work_out(self._rules, inputs, run), shown)
        return scoring.as_stored(lab, grade, inputs, run, shown.weights)


def _own_digest(digest: str, inputs: Inputs) -> str:
    """Add what tells this student's grade from another with the same score."""
    hand_in = inputs.hand_in.id if inputs.hand_in else 0
    return f"{digest} {hand_in} {[mark.id for mark in inputs.marks]} {inputs.submission.group}"


def _as_on_a_page(standing: Standing) -> object:
    """Leave out what may change without making anybody's page wrong."""
    return vars(standing) | {"run": None, "tests": "", "weights": "", "warnings": [], "risks": []}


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
    """This puts into words how a student's standing differs from an earlier one."""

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
        if before.mend != after.mend:
            is_same = True  # the diff says more than a list of checks would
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
    return [f"{verb} {_some_titles(found)}" for verb, found in titles.items() if found]


def _some_titles(titles: list[str]) -> str:
    distinct = list(dict.fromkeys(titles))
    shown = ", ".join(f"“{title}”" for title in distinct[:_CHECKS_SHOWN])
    more = len(distinct) - _CHECKS_SHOWN
    return f"{shown} and {more} more" if more > 0 else shown
