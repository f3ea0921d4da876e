"""Scoring the students whom a change concerns, and finding what that does to their grades."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING

from grader.core.model import ScoreChange
from grader.course.changes.moves import Caution, Comparer, Move, cautions_for
from grader.course.grading import scoring
from grader.course.grading.kits import Rules, rules_in_force
from grader.course.grading.lab_state import is_still_working
from grader.course.grading.scoring import Inputs, Scored, inputs_of, run_of
from grader.course.store import Gradebook
from grader.course.store.grades import AS_SHOWN, KEPT, Report, Standing, StoredGrade
from grader.course.store.students import Entry

if TYPE_CHECKING:
    from grader.engine.pool import Pool

_MOST_SCORED_INSIDE = 24  # while the gradebook is held
_FEWEST_FOR_WORKERS = 100
_STUDENTS_PER_TASK = 48
_MISSING = Standing("missing", "")


class ScoreFirst(Exception):
    """Too many students are to be scored for others to wait that long."""

    def __init__(self, rules: Rules, inputs: Mapping[str, Inputs]) -> None:
        self.rules, self.inputs = rules, inputs


class Scorer:
    """Scores each distinct set of inputs once, however often a change is tried."""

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
        """Only a few tasks are in memory at a time."""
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
    """What a change does to one lab's stored grades."""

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
    lab = _Lab(book, rules, change, now)
    for entry, inputs, digest, own in changed:
        lab.take(entry, inputs, own, scores[digest], stored.get(entry.student))
    for student in sorted(stored.keys() - {each.student for each in entries}):
        lab.remove(stored[student])
    return lab.result


class _Lab:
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
