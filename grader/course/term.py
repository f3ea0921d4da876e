"""The term: each student's labs, gathered from the gradebook and added up."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from fractions import Fraction
from pathlib import Path
from typing import cast

from grader.core.disk import write_whole
from grader.core.errors import UsageError
from grader.core.model import Submission
from grader.core.text import plural
from grader.course.admission import ORIGIN
from grader.course.identity import ROSTER, Identity, identify
from grader.course.intake.joining import join
from grader.course.intake.roster import Roster
from grader.course.lab_state import lab_state_of
from grader.course.labs import outdated
from grader.course.publishing import snapshots
from grader.course.score_snapshot import ScoreSnapshot
from grader.course.store import Gradebook, Person, StudentRecord
from grader.course.wording import some_of
from grader.kit.lab import Lab
from grader.kit.lateness import last_free_moment
from grader.kit.load import Kit, open_kit
from grader.kit.term import LabResult, State, TermScore, add_up
from grader.reports.term import Term, TermRow, term_csv, term_page

_ABSENT = StudentRecord(Submission("", missing=True), None, ())


@dataclass(frozen=True)
class _LabClass:
    lab: Lab
    students: Mapping[str, tuple[StudentRecord, ScoreSnapshot]]
    has_begun: bool  # some work has come in, or staff have released the lab
    is_collected: bool  # without a deadline, this makes it due
    now: datetime

    def result(self, who: Submission | None) -> LabResult:
        lab, deadline = self.lab, self.lab.settings.deadline
        entry, score = (who and self.students.get(who.id)) or (_ABSENT, None)
        if score and score.excused:
            return LabResult(lab, "excused")
        if score and score.status != "missing":
            state = "graded" if score.total else cast(State, score.status)
            return LabResult(lab, state, Fraction(score.earned), score.late_days)
        is_due = self.is_collected
        if deadline:
            is_due = last_free_moment(deadline, entry.submission, entry.marks) < self.now
        if not is_due:
            return LabResult(lab, "not-due")
        # Where nobody's work has been fetched yet, a 0 would be a guess.
        return LabResult(lab, "missing" if self.has_begun else "not-graded")


def term_kit(book: Gradebook, rubric: Path | None) -> Kit:
    """The rubric that the labs were graded by, unless another is named."""
    used = sorted(set(filter(None, map(book.rubric, book.labs()))))
    if rubric is None and len(used) > 1:
        raise UsageError(
            f"The labs were graded by different rubrics: {some_of([str(each) for each in used])}. "
            "Name one that has them all with --rubric FILE."
        )
    return open_kit(rubric or next(iter(used), None))


def work_out_term(
    book: Gradebook, kit: Kit, roster: Roster | None = None, now: datetime | None = None
) -> Term:
    labs, settings = [kit.lab(each) for each in kit.rubric.labs], kit.rubric.term
    with book.transaction(write=False):
        classes = [_read(book, lab, list(book.students.entries(lab.id)), now) for lab in labs]
        notices = list(filter(None, (outdated(book, lab) for lab in labs)))
        notices += [
            f"The gradebook has the lab `{each}`, but the rubric does not, so it was left out."
            for each in book.labs()
            if each not in kit.rubric.labs
        ]
    listed = {ROSTER: [each.who for each in join([], roster)[0]]} if roster else {}
    people, doubts = identify(
        listed | {c.lab.id: [entry.submission for entry, _ in c.students.values()] for c in classes}
    )
    rows = [
        TermRow(
            person.id,
            person.name,
            person.rows,
            add_up(settings, [each.result(person.rows.get(each.lab.id)) for each in classes]),
        )
        for person in people
    ]
    notices += [*doubts, *_on_absence(people, rows, roster), *_on_drops(kit, rows)]
    return Term(kit.rubric.course, settings, labs, rows, notices)


def own_term(book: Gradebook, kit: Kit, person: Person) -> TermScore:
    """What one student may see: their released labs, and slip days spent on any."""
    results = []
    with book.transaction(write=False):
        for lab in map(kit.lab, kit.rubric.labs):
            state = lab_state_of(book, lab, person)
            result = _read(book, lab, [state.entry], state.now).result(state.entry.submission)
            hidden = LabResult(lab, "not-released", late_days=result.late_days)
            results.append(result if state.released else hidden)
    return add_up(kit.rubric.term, results)


def write_term(book: Gradebook, term: Term) -> list[Path]:
    # Not a mistake of the rubric's, which may get its labs week by week.
    drops, counted = (
        term.settings.drop_lowest,
        sum(bool(term.settings.weight_of(lab.id)) for lab in term.labs),
    )
    if drops >= counted:
        raise UsageError(
            f"The rubric's `term` has `drop_lowest: {drops}`, which would leave none of its labs. "
            f"Make it less than {counted}, or add the other labs."
        )
    files = {"index.html": term_page(term), "term.csv": term_csv(term)}
    for name, text in files.items():
        write_whole(book.out_dir / name, text)
    return [book.out_dir / name for name in files]


def _read(
    book: Gradebook, lab: Lab, entries: Sequence[StudentRecord], now: datetime | None
) -> _LabClass:
    scores = snapshots(book, lab, entries)
    students = {e.submission.id: (e, score) for e, score in zip(entries, scores, strict=True)}
    is_released = book.portal.released_at(lab.id) is not None
    return _LabClass(
        lab,
        students,
        has_begun=is_released or any(each.attempt for each in entries),
        is_collected=is_released or bool(book.platforms(lab.id).keys() - {ORIGIN}),
        now=now or datetime.now(timezone.utc),
    )


def _on_absence(
    people: list[Identity], rows: list[TermRow], roster: Roster | None
) -> Iterator[str]:
    if roster and (strangers := [each.id for each in people if ROSTER not in each.rows]):
        yield f"Not found in {roster.table.name}: {some_of(strangers)}."
    absent = [
        row.id
        for row in rows
        if any(
            c.result.state == "missing" and c.result.lab.id not in row.rows for c in row.score.cells
        )
    ]
    if absent:
        yield (
            f"Not listed at all in some lab that is due, which counts 0: {some_of(absent)}. If one "
            "student has two rows here, give --roster a list with all their ids on one row."
        )


def _on_drops(kit: Kit, rows: list[TermRow]) -> Iterator[str]:
    settings = kit.rubric.term
    sizes = {each.worth for row in rows[:1] for each in row.score.cells if each.worth}
    if not settings.drop_lowest or settings.drop_by == "benefit" or len(sizes) < 2:
        return
    kinder = settings.model_copy(update={"drop_by": "benefit"})
    others = (add_up(kinder, [cell.result for cell in row.score.cells]) for row in rows)
    if ids := [r.id for r, o in zip(rows, others, strict=True) if o.percent != r.score.percent]:
        yield (
            f"The labs differ in size, so {plural(len(ids), 'student')} would do better to lose "
            f"another lab than their lowest: {some_of(ids)}. For that, set `drop_by: benefit`."
        )
