"""This adds up one student's labs for the term. It is pure, and works in exact fractions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

from grader.kit.lab import Lab
from grader.kit.lateness import penalty
from grader.kit.schema import TermSettings

# The first two count towards a total.
State = Literal[
    "graded", "missing", "needs-review", "error", "not-graded", "excused", "not-due", "not-released"
]
UNSETTLED = ("needs-review", "error", "not-graded")
ZERO = Fraction(0)


@dataclass(frozen=True)
class LabResult:
    lab: Lab
    state: State
    earned: Fraction = ZERO  # before any late penalty
    late_days: int = 0


@dataclass(frozen=True)
class TermCell:
    result: LabResult
    weight: Fraction
    slip_days: int
    penalty: Fraction  # the share that lateness still costs
    points: Fraction | None  # after that; None unless the lab counts
    dropped: bool = False

    @property
    def weighted(self) -> Fraction:
        return (self.points or ZERO) * self.weight

    @property
    def worth(self) -> Fraction:
        return self.result.lab.out_of * self.weight


@dataclass(frozen=True)
class TermScore:
    cells: tuple[TermCell, ...]
    total: Fraction
    out_of: Fraction
    slip_days_left: int
    provisional: bool

    @property
    def percent(self) -> Fraction | None:
        return 100 * self.total / self.out_of if self.out_of else None


def add_up(term: TermSettings, results: Sequence[LabResult]) -> TermScore:
    spent = _spend(term.slip_days, [each for each in results if term.weight_of(each.lab.id)])
    cells = []
    for each in results:
        deadline, days = each.lab.settings.deadline, spent.get(each.lab.id, 0)
        share = penalty(deadline, each.late_days - days) if deadline and each.late_days else ZERO
        points = each.earned * (1 - share) if each.state in ("graded", "missing") else None
        cells.append(TermCell(each, term.weight_of(each.lab.id), days, share, points))
    counted = [each for each in cells if each.points is not None and each.worth]
    dropped = {id(each) for each in _to_drop(term, counted)}
    kept = [each for each in cells if each.points is not None and id(each) not in dropped]
    return TermScore(
        tuple(replace(each, dropped=True) if id(each) in dropped else each for each in cells),
        sum((each.weighted for each in kept), ZERO),
        sum((each.worth for each in kept), ZERO),
        term.slip_days - sum(spent.values()),
        any(each.result.state in UNSETTLED and each.weight for each in cells),
    )


def _spend(budget: int, results: Sequence[LabResult]) -> dict[str, int]:
    """Spend slip days in order of deadline, on each lab whose penalty they lessen.

    What the work earned plays no part, or a better score could cost points.
    """
    late = [
        (deadline.moment.timestamp(), at, deadline, each)
        for at, each in enumerate(results)
        if each.late_days and each.state != "excused" and (deadline := each.lab.settings.deadline)
    ]
    spent = {}
    for _, _, deadline, each in sorted(late):
        days = min(budget, each.late_days)
        if penalty(deadline, each.late_days - days) < penalty(deadline, each.late_days):
            spent[each.lab.id] = days
            budget -= days
    return spent


def _to_drop(term: TermSettings, cells: list[TermCell]) -> list[TermCell]:
    """Choose the labs to drop.

    One lab always stays. Between equal percentages, the student gets the better choice.
    """
    count = min(term.drop_lowest, len(cells) - 1)
    if count <= 0:
        return []
    if term.drop_by == "benefit":
        return _best_to_drop(cells, [], count)
    shares = [(each.weighted / each.worth, each) for each in cells]
    limit = sorted(share for share, _ in shares)[count - 1]
    below = [each for share, each in shares if share < limit]
    tied = [each for share, each in shares if share == limit]
    above = [each for share, each in shares if share > limit]
    return below + _best_to_drop(tied, above, count - len(below))


def _best_to_drop(choices: list[TermCell], others: list[TermCell], count: int) -> list[TermCell]:
    """Give the choices without which the percentage is highest, by Dinkelbach's iteration."""
    if count == len(choices):
        return choices
    share = Fraction(-1)
    while True:
        ranked = sorted(choices, key=lambda each: (each.weighted - share * each.worth, each.worth))
        kept = others + ranked[count:]
        reached = sum((each.weighted for each in kept), ZERO) / sum(each.worth for each in kept)
        if reached == share:
            return ranked[:count]
        share = reached
