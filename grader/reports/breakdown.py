"""How a score adds up, as the lines of a sum."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from grader.core.model import PartScore, Score, Tally, figure
from grader.core.text import plural


@dataclass(frozen=True)
class SumLine:
    title: str
    earned: str
    possible: str = ""  # blank for an adjustment
    note: str = ""
    details: tuple[SumLine, ...] = ()

    @property
    def full(self) -> bool:
        return self.earned == self.possible


def add_up(score: Score) -> tuple[SumLine, ...]:
    lines = [_part(score, part) for part in score.parts]
    if score.style_criteria and score.style_possible:
        unreached = len(score.parts) > 1 and not all(p.reached or p.on_offer for p in score.parts)
        note = "counts for the parts reached" if unreached else ""
        details = tuple(map(_tally, score.style_criteria))
        style, possible = figure(score.style), figure(score.style_possible)
        lines.append(SumLine("Style", style, possible, note, details))
    return (*lines, *_changes(score))


def rounding_shows(score: Score, lines: tuple[SumLine, ...]) -> bool:
    """Whether a reader who adds the rounded lines gets another figure than the one shown."""

    def differs(whole: str, pieces: tuple[SumLine, ...]) -> bool:
        return bool(pieces) and sum(Fraction(each.earned) for each in pieces) != Fraction(whole)

    counted = lines if score.set_by_staff is None else tuple(_changes(score))
    return differs(figure(score.provisional), counted) or any(
        differs(line.earned, line.details) for line in lines
    )


def _part(score: Score, part: PartScore) -> SumLine:
    if part.on_offer:
        return SumLine(part.title, "0", "0", f"extra credit, up to {figure(part.points)}")
    possible = [_decided(score, part, tally) for tally in part.criteria]
    details = []
    for tally, decided in zip(part.criteria, possible, strict=True):
        note = "marked by hand" if tally.by_hand else ""
        if decided < tally.possible and not tally.by_hand:
            note = "hidden tests decide the rest" if decided else "hidden tests decide this"
        details.append(SumLine(tally.title, figure(tally.earned), figure(decided), note))
    several = len(score.parts) > 1
    notes = ["correctness"] if several else []
    if part.extra_credit:
        notes.append("extra credit")
    if several and not part.reached and not score.public_only:
        notes.append("not reached")
    if score.public_only and details and not any(possible):
        notes.append("not checked yet")
        details = []
    return SumLine(
        part.title if several else "Correctness",
        figure(part.correctness),
        figure(sum(possible, Fraction(0))),
        ", ".join(notes),
        tuple(details),
    )


def _decided(score: Score, part: PartScore, tally: Tally) -> Fraction:
    if not score.public_only:
        return tally.possible
    cell = part.id, tally.id
    worth = (
        each.possible
        for each in score.checks
        if (each.result.check.part, each.result.check.criterion) == cell
    )
    return max(tally.earned, sum(worth, Fraction(0)))


def _tally(tally: Tally) -> SumLine:
    return SumLine(tally.title, figure(tally.earned), figure(tally.possible))


def _changes(score: Score) -> Iterator[SumLine]:
    earned = score.correctness + score.style
    if score.set_by_staff is not None:
        earned = score.set_by_staff
        yield SumLine("Score set by staff", figure(earned), note="in place of the lines above")
    elif score.unmended is not None:
        earned -= score.mend_cost
        note = "a mend never lowers a score" if earned == score.unmended else ""
        yield SumLine("Mend by staff", signed(-score.mend_cost), note=note)
    if score.adjustment:
        yield SumLine("Staff adjustment", signed(score.adjustment))
    if earned + score.adjustment < 0:
        yield SumLine("A score stops at zero", signed(-earned - score.adjustment))
    if score.late_penalty:
        late = score.lateness.note or f"{plural(score.lateness.days, 'day')} late"
        yield SumLine("Late penalty", signed(-score.late_penalty), note=late)


def points_text(shown: str) -> str:
    return f"{shown} {'point' if shown.lstrip('+-') == '1' else 'points'}"


def signed(points: Fraction) -> str:
    return f"+{figure(points)}" if points > 0 else figure(points)
