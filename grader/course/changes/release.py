"""Showing students their grades, and taking that back."""

from __future__ import annotations

from dataclasses import dataclass

from grader.course.changes.plans import Caution, Change, Ledger
from grader.course.notices import Notice
from grader.course.outputs.summary import loose_ends


@dataclass(frozen=True)
class Release(Change):
    """From here on, a grade moves only by a mark on that student or a plan that staff confirm."""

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
