"""This module adds up each student's stored grades for the term, by the rules in force."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from fractions import Fraction
from pathlib import Path

from grader.core.disk import write_whole
from grader.core.errors import UsageError
from grader.core.text import plural
from grader.course.grading.kits import lab_in_force, settings_of, stored_rubric
from grader.course.grading.lab_state import is_still_working
from grader.course.grading.scoring import inputs_with
from grader.course.outputs.lab import outdated, waiting_to_be_matched
from grader.course.store import Gradebook
from grader.course.store.grades import Standing
from grader.course.store.students import Entry, Student
from grader.course.store.work import PORTAL
from grader.course.values.notices import Notice, Remedy, some_of
from grader.kit.lab import Lab
from grader.kit.lateness import last_free_moment
from grader.kit.load import Kit
from grader.kit.schema import TermSettings
from grader.kit.term import LabResult, TermScore, add_up
from grader.reports.term import Term, TermRow, term_csv, term_page

RULES = "rubric of the term"  # the setting that holds the digest of the one in force


@dataclass(frozen=True)
class _LabClass:
    lab: Lab
    entries: Mapping[int, Entry]
    standings: Mapping[int, Standing]
    unmatched: Sequence[Student]  # records with work here that wait to be matched
    is_released: bool
    has_begun: bool  # some work has come in, or staff have released the lab
    is_collected: bool  # without a deadline, this makes it due
    now: datetime

    def result(self, student: int) -> LabResult:
        lab, standing = self.lab, self.standings.get(student)
        if standing and standing.excused:
            return LabResult(lab, "excused")
        if standing and standing.status != "missing":
            earned, days = Fraction(standing.earned), standing.late_days
            if standing.total:
                return LabResult(lab, "graded", earned, days)
            if standing.status == "error":
                return LabResult(lab, "error", earned, days)
            return LabResult(lab, "needs-review", earned, days)
        if not self._is_due(student):
            return LabResult(lab, "not-due")
        # Where some work may be theirs, or nobody's has been fetched yet, a 0 would be a guess.
        if any(student in each.candidates or not each.candidates for each in self.unmatched):
            return LabResult(lab, "needs-review")
        return LabResult(lab, "missing" if self.has_begun else "not-graded")

    def is_shown_to(self, student: int) -> bool:
        return self.is_released and not is_still_working(self.lab, self._entry(student), self.now)

    def _is_due(self, student: int) -> bool:
        deadline = self.lab.settings.deadline
        if deadline is None:
            return self.is_collected
        inputs = inputs_with(self._entry(student), None)
        return last_free_moment(deadline, inputs.submission, inputs.marks) < self.now

    def _entry(self, student: int) -> Entry:
        return self.entries.get(student) or Entry(student, "")


def rules_of(book: Gradebook, kit: Kit) -> TermSettings:
    digest = book.settings.get(RULES)
    return stored_rubric(book, digest).term if digest else kit.rubric.term


def rules_are_in_force(book: Gradebook, kit: Kit) -> bool:
    return bool(book.settings.get(RULES)) and rules_of(book, kit) == kit.rubric.term


def work_out_term(book: Gradebook, kit: Kit, now: datetime | None = None) -> Term:
    with book.transaction(write=False):
        settings, students = rules_of(book, kit), book.students.all()
        classes = _read(book, kit, students, None, now)
        gone = book.enrolments.left_the_course()
    present = [e for e in students if e.state in ("listed", "seen") and e.key not in gone]
    rows = [
        TermRow(
            student=student.key,
            id=student.id,
            name=student.name,
            ids={c.lab.id: c.entries[student.key].id for c in classes if student.key in c.entries},
            score=add_up(settings, [each.result(student.key) for each in classes]),
        )
        for student in sorted(present, key=lambda each: each.id.casefold())
    ]
    return Term(kit.rubric.course, settings, [each.lab for each in classes], rows)


def own_term(book: Gradebook, kit: Kit, student: int) -> TermScore:
    """Add up what one student may see: their released labs, and slip days spent on any."""
    with book.transaction(write=False):
        settings = rules_of(book, kit)
        classes = _read(book, kit, book.students.waiting(), [student], None)
    results = []
    for each in classes:
        result = each.result(student)
        hidden = LabResult(each.lab, "not-released", late_days=result.late_days)
        results.append(result if each.is_shown_to(student) else hidden)
    return add_up(settings, results)


def check_rules(kit: Kit) -> None:
    """Refuse to drop every lab. It is no mistake of a rubric that gets its labs week by week."""
    drops = kit.rubric.term.drop_lowest
    counted = sum(bool(kit.rubric.term.weight_of(lab_id)) for lab_id in kit.rubric.labs)
    if drops >= counted:
        raise UsageError(
            f"The rubric's `term` has `drop_lowest: {drops}`, which would leave none of its labs. "
            f"Make it less than {counted}, or add the other labs."
        )


def notices_on(book: Gradebook, term: Term) -> list[Notice]:
    in_term = {lab.id for lab in term.labs}
    notices = []
    for lab_id in book.labs.ids():
        if lab_id in in_term:
            notices += outdated(book, lab_id)
        else:
            cause = (
                f"The gradebook has the lab `{lab_id}`, but the rubric does not, "
                "so it was left out."
            )
            notices.append(Notice(cause))
    return [*notices, *waiting_to_be_matched(book), *_on_absence(term), *_on_drops(term)]


def write_term(book: Gradebook, term: Term, notices: Sequence[Notice]) -> list[Path]:
    page = term_page(term, [str(each) for each in notices])
    files = {"index.html": page, "term.csv": term_csv(term)}
    for name, text in files.items():
        write_whole(book.out_dir / name, text)
    return [book.out_dir / name for name in files]


def _read(
    book: Gradebook,
    kit: Kit,
    students: Sequence[Student],
    only: Sequence[int] | None,
    now: datetime | None,
) -> list[_LabClass]:
    waiting = {each.key: each for each in students if each.state == "waiting"}
    merged, classes = book.students.merged(), []
    for lab_id in kit.rubric.labs:
        is_graded = book.labs.version(lab_id) is not None
        is_released = book.labs.released_at(lab_id) is not None
        strangers = [
            waiting[e.student] for e in book.enrolments.entries(lab_id, waiting) if e.chosen
        ]
        each = _LabClass(
            lab=lab_in_force(book, lab_id) if is_graded else settings_of(kit, lab_id),
            entries={each.student: each for each in book.enrolments.entries(lab_id, only)},
            standings={key: e.standing for key, e in book.grades.of(lab_id, only).items()},
            unmatched=[
                replace(each, candidates=tuple(merged.get(key, key) for key in each.candidates))
                for each in strangers
            ],
            is_released=is_released,
            has_begun=is_released or book.enrolments.has_work(lab_id),
            is_collected=is_released or bool(set(book.labs.sources(lab_id)) - {PORTAL}),
            now=now or datetime.now(timezone.utc),
        )
        classes.append(each)
    return classes


def _on_absence(term: Term) -> Iterator[Notice]:
    absent = [
        row.id
        for row in term.rows
        if any(
            c.result.state == "missing" and c.result.lab.id not in row.ids for c in row.score.cells
        )
    ]
    if absent:
        cause = f"Not listed at all in some lab that is due, which counts 0: {some_of(absent)}."
        yield Notice(cause, Remedy.JOIN_ROWS)


def _on_drops(term: Term) -> Iterator[Notice]:
    settings, rows = term.settings, term.rows
    sizes = {each.worth for row in rows[:1] for each in row.score.cells if each.worth}
    if not settings.drop_lowest or settings.drop_by == "benefit" or len(sizes) < 2:
        return
    kinder = settings.model_copy(update={"drop_by": "benefit"})
    others = (add_up(kinder, [cell.result for cell in row.score.cells]) for row in rows)
    if ids := [r.id for r, o in zip(rows, others, strict=True) if o.percent != r.score.percent]:
        yield Notice(
            f"The labs differ in size, so {plural(len(ids), 'student')} would do better to lose "
            f"another lab than their lowest: {some_of(ids)}. For that, set `drop_by: benefit`."
        )
