"""Figures with their spread and targets, as a Markdown table."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from measure import Cost

_HEADINGS = ("Work", "Ours", "Against", "CPU", "Wall", "Target", "Met")


@dataclass(frozen=True)
class Target:
    bound: float
    at_most: bool = False

    def is_met(self, value: float) -> bool:
        return value <= self.bound if self.at_most else value >= self.bound


@dataclass(frozen=True)
class Line:
    """One figure for each repeat. The median of `values` is held against the target."""

    work: str
    ours: str
    against: str
    values: Sequence[float]
    walls: Sequence[float] = ()
    target: Target | None = None
    unit: str = "×"

    def cells(self) -> tuple[str, ...]:
        wanted = met = ""
        if self.target:
            wanted = f"{'≤' if self.target.at_most else '≥'} {self.target.bound:g}{self.unit}"
            met = "yes" if self.target.is_met(median(self.values)) else "NO"
        figures = (_spread(values, self.unit) for values in (self.values, self.walls))
        return (self.work, self.ours, self.against, *figures, wanted, met)

    def page_cells(self) -> tuple[str, ...]:
        """Give the line as the manual has it, without the target."""
        figure = _spread(self.values, self.unit)
        if self.unit != "×":
            return (self.work, figure, "", "")
        meaning = "the cost" if self.target and self.target.at_most else "the speed"
        return (self.work, self.ours, self.against, f"{figure} {meaning}")


def speed_up(
    work: str, ours: Sequence[Cost], rival: str, theirs: Sequence[Cost], target: Target | None
) -> Line:
    """How many times quicker we are. Costs that were measured side by side are divided."""
    return Line(work, times(ours), f"{rival}: {times(theirs)}", *ratios(theirs, ours), target)


def ratios(above: Sequence[Cost], below: Sequence[Cost]) -> tuple[list[float], list[float]]:
    pairs = list(zip(above, below, strict=True))
    return [a.cpu / b.cpu for a, b in pairs], [a.wall / b.wall for a, b in pairs]


def times(costs: Sequence[Cost]) -> str:
    """Give the median CPU time."""
    seconds = median(cost.cpu for cost in costs)
    return f"{_rounded(seconds)} s" if seconds >= 10 else f"{_rounded(seconds * 1000)} ms"


def render(lines: Sequence[Line]) -> str:
    rows = [_HEADINGS, *(line.cells() for line in lines)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, tuple("-" * width for width in widths))
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _spread(values: Sequence[float], unit: str) -> str:
    if not values:
        return ""
    middle = f"{_rounded(median(values))}{unit}"
    return f"{middle} ({_rounded(min(values))}–{_rounded(max(values))})" if values[1:] else middle


def _rounded(value: float) -> str:
    places = 2 - math.floor(math.log10(max(abs(value), 1)))
    return f"{value:,.{max(0, places)}f}"
