"""This module changes a whole lab: it brings a kit and new runs into force, and releases it."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from grader.core.errors import UsageError
from grader.core.model import ScoreChange, figure
from grader.course.changes.plans import Caution, Change, Consent, Ledger, Move, Unconfirmed, commit
from grader.course.grading.kits import store_rubric, version_of
from grader.course.outputs import term
from grader.course.outputs.lab import loose_ends
from grader.course.store import Gradebook
from grader.course.store.book import KitVersion
from grader.course.values.notices import Notice, Remedy
from grader.kit.lab import Lab
from grader.kit.load import Kit, load_kit
from grader.kit.term import TermScore

if TYPE_CHECKING:
    from grader.engine.workers.pool import Pool


@dataclass(frozen=True)
class Regrade(Change):
    """This scores a lab by a version of the kit, and by any new runs."""

    lab_id: str
    version: KitVersion
    runs: Mapping[str, int] = field(default_factory=dict)  # by work
    hand_in: int | None = None  # the only one to get a new run

    def apply(self, ledger: Ledger) -> None:
        ledger.book.labs.set_version(self.lab_id, self.version)
        if self.runs:
            self._use_new_runs(ledger.book)
        ledger.touch_class(self.lab_id)

    def _use_new_runs(self, book: Gradebook) -> None:
        for each in book.hand_ins.of_lab(self.lab_id):
            run = self.runs.get(each.work, each.run)
            if run != each.run and self.hand_in in (None, each.id):
                book.hand_ins.update(replace(each, run=run))
        for work in book.marks.mended_works(self.lab_id):
            if work in self.runs:
                book.marks.set_mended_run(self.lab_id, work, self.runs[work])


@dataclass(frozen=True)
class FinishRun(Change):
    """This gives a run to the hand-ins that have been waiting for one."""

    lab_id: str
    work: str
    run: int

    def apply(self, ledger: Ledger) -> None:
        book = ledger.book
        for each in book.hand_ins.with_work(self.lab_id, self.work):
            if each.run is None:
                book.hand_ins.update(replace(each, run=self.run))
                ledger.touch(self.lab_id, book.enrolments.reached_by(each.owner))


@dataclass(frozen=True)
class UseTermRules(Change):
    """This has the term added up by a kit's `term`."""

    kit: Kit

    def apply(self, ledger: Ledger) -> None:
        book = ledger.book
        is_seen = any(map(book.labs.released_at, book.labs.ids()))
        is_compared = is_seen and book.settings.get(term.RULES)
        before = term.work_out_term(book, self.kit, ledger.now).rows if is_compared else []
        book.settings.set(term.RULES, store_rubric(book, self.kit))
        after = term.work_out_term(book, self.kit, ledger.now).rows if is_compared else []
        for old, new in zip(before, after, strict=True):
            if _points(old.score) != _points(new.score):
                causes = ("the term's rules changed",)
                texts = _total(old.score), _total(new.score)
                line = ScoreChange(new.id, *texts, causes, name=new.name)
                ledger.moves.append(Move("", new.student, line, is_released=True))


def follow_kit(book: Gradebook, kit: Kit, lab: Lab, workers: Pool | None = None) -> list[Notice]:
    """Bring an edit of the kit into force, unless staff must confirm it. If so, say that."""
    version = version_of(book, kit, lab)
    if book.labs.version(lab.id) == version:
        return []
    # A new lab has no grades to move, and one from an older format keeps those that it released.
    consent = Consent(unseen_too=book.labs.version(lab.id) is None)
    try:
        commit(book, Regrade(lab.id, version), consent, workers)
    except Unconfirmed:
        return [kit_is_held(lab.id)]
    return []


def kit_is_held(lab_id: str) -> Notice:
    cause = f"The kit has been edited, but the grades of `{lab_id}` go by it as it was before."
    return Notice(cause, Remedy.SEE_KIT_EFFECT, lab_id)


def follow_term_rules(book: Gradebook, kit: Kit) -> list[Notice]:
    """Bring an edit of the rubric's `term` into force, unless staff must confirm it."""
    if not term.rules_are_in_force(book, kit):
        with contextlib.suppress(Unconfirmed):
            commit(book, UseTermRules(kit), Consent())
    return held_term_rules(book, kit)


def held_term_rules(book: Gradebook, kit: Kit) -> list[Notice]:
    if term.rules_are_in_force(book, kit):
        return []
    cause = "The rubric's `term` has been edited, but the totals go by it as it was before."
    return [Notice(cause, Remedy.SEE_TERM_EFFECT)]


def finish_upgrade(book: Gradebook) -> None:
    """Score the labs that came from an older format, each by the kit that it was graded with."""
    for lab_id in book.labs.ids():
        if book.labs.version(lab_id) is None and (path := book.labs.rubric(lab_id)):
            with contextlib.suppress(UsageError):  # whoever opens that lab is told
                kit = load_kit(path)
                follow_kit(book, kit, kit.lab(kit.lab_id(lab_id)))
                if not book.settings.get(term.RULES):
                    follow_term_rules(book, kit)


def _points(score: TermScore) -> object:
    return score.total, score.out_of, [cell.points for cell in score.cells]


def _total(score: TermScore) -> str:
    return f"{figure(score.total)} of {figure(score.out_of)}"


@dataclass(frozen=True)
class Release(Change):
    """This shows students their grades.

    From here on, a grade moves only by a mark on that student or a plan that staff confirm.
    """

    lab_id: str
    also_open: tuple[Notice, ...] = ()  # loose ends that the gradebook does not know of

    def apply(self, ledger: Ledger) -> None:
        ledger.cautions += map(Caution, [*self.also_open, *loose_ends(ledger.book, self.lab_id)])
        ledger.book.labs.release(self.lab_id, ledger.author)


@dataclass(frozen=True)
class Withhold(Change):
    lab_id: str

    def apply(self, ledger: Ledger) -> None:
        ledger.book.labs.withhold(self.lab_id)
