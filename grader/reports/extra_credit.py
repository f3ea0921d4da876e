"""Keeping extra credit apart from what a lab is out of. Unreached, it is an offer and no loss."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from grader.core.model import Score, figure
from grader.reports.breakdown import points_text
from grader.reports.problems import Problem


@dataclass(frozen=True)
class Offer:
    title: str
    points: str
    first_step: Problem | None  # for a student who has tried it, and wonders why it earns nothing

    @property
    def text(self) -> str:
        return f"“{self.title}” is optional, and can add up to {points_text(self.points)}."


def offers_of(score: Score, problems: Sequence[Problem]) -> tuple[Offer, ...]:
    return tuple(
        Offer(
            part.title,
            figure(part.points),
            next((p for p in problems if p.check.on_offer and p.check.part == part.id), None),
        )
        for part in score.parts
        if part.on_offer
    )


def decided_so_far(score: Score) -> Fraction:
    """Of the points that the lab is out of, those that a public-only score has settled."""
    return score.out_of - sum(_to_come(score))


def undecided_text(score: Score) -> str:
    """With `decided_so_far`, its figures add up to what the lab is out of, plus the extra."""
    by_hand = any(tally.by_hand for part in score.parts for tally in part.criteria)
    deciders = "Hidden tests and staff" if by_hand else "Hidden tests"
    correctness, style = _to_come(score)
    amount = "another" if decided_so_far(score) else "all"
    text = f"{deciders} decide {amount} {points_text(figure(correctness))}."
    if style and len(score.parts) > 1:
        text += f" Reaching the other parts adds up to {figure(style)} more for style."
    if extra := sum(part.points for part in score.parts if part.extra_credit):
        text += f" That makes {figure(score.out_of)}, plus {figure(extra)} of extra credit."
    return text


def _to_come(score: Score) -> tuple[Fraction, Fraction]:
    """The required parts' correctness that is undecided, and their style that is unreached."""
    required = {part.id: part for part in score.parts if not part.extra_credit}
    correctness = style = Fraction(0)
    for part in required.values():
        possible = sum(tally.possible for tally in part.criteria)
        correctness += possible
        style += 0 if part.reached else part.points - possible
    settled = sum(each.possible for each in score.checks if each.result.check.part in required)
    return correctness - settled, style
