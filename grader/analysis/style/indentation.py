"""This judges indentation, in any language, from where each line may stand."""

from __future__ import annotations

import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from grader.analysis.style.faults import Excuses, Fault, name_lines
from grader.core.text import plural
from grader.kit.schema import Indentation

MARGIN = -1  # the row that a file's outermost lines are level with
_EDITOR_TAB_WIDTHS = (4, 8)
# block: one level deeper than its opener. level: lines up with it, as `else` and `}` do.
# either: the guide allows both, as for `case`.
Kind = Literal["block", "level", "either"]


class Spot(NamedTuple):
    """This is a column: so many levels, and then spaces, right of where another row starts."""

    row: int
    levels: int
    spaces: int = 0


class Placement(NamedTuple):
    """This is a row that is judged against the row `opener`."""

    row: int
    opener: int
    kind: Kind
    also: tuple[Spot, ...] = ()  # other places that the guide allows
    # Allowed only in a file that keeps the rubric's step; elsewhere they would match by chance.
    lenient: tuple[Spot, ...] = ()


@dataclass
class _Line:
    row: int
    placement: Placement
    ideal: int  # its column once every fault is mended
    counted: bool  # outermost lines are right in any style, so they earn nothing
    cause: _Line | None = None  # the line whose finding covers this one
    tabbed: bool = False


class Margins:
    """This is one file's indentation: its faults, and where its lines would stand without them."""

    def __init__(
        self, lines: Sequence[str], placements: Iterable[Placement], rules: Indentation
    ) -> None:
        self._texts = lines
        self._margins = [line[: len(line) - len(line.lstrip(" \t"))] for line in lines]
        self._margins.append("")  # found at index MARGIN
        self._step = rules.spaces
        self._forbid_tabs = rules.tabs.enabled
        self._columns = [len(margin.expandtabs(self._step)) for margin in self._margins]
        by_row = {each.row: each for each in placements if each.opener != each.row}
        self._rows = sorted(by_row)
        self._has_tabs = any("\t" in self._margins[row] for row in self._rows)
        self._own_step = self._usual_step(by_row.values())
        self._lines: dict[int, _Line] = {}
        self._blocks: dict[tuple[int, bool], _Line] = {}
        for row in self._rows:
            self._lines[row] = self._judge(by_row[row])

    @property
    def lines_judged(self) -> int:
        return sum(line.counted for line in self._lines.values())

    def excess(self, row: int) -> int:
        """Count the columns that a row, judged or not, owes to faulty indentation alone."""
        column = self._columns[row]
        index = bisect.bisect_right(self._rows, row)
        # A comment may belong to the statement before it or to the one after.
        near = [row] if row in self._lines else self._rows[max(0, index - 1) : index + 1]
        shifts = [self._columns[each] - self._lines[each].ideal for each in near]
        scaled = column - column * self._step // self._own_step
        return min(column, max(0, scaled, *shifts))

    def width(self, row: int, line: str) -> int:
        """Measure a line, with a leading tab as one level."""
        return self._columns[row] + len(line.strip())

    def is_regular(self, row: int) -> bool:
        """Tell whether a row stands where it should, in a file that keeps the rubric's step."""
        line = self._lines.get(row)
        in_place = line is None or line.ideal == self._columns[row]
        return in_place and self._own_step == self._step and not self._has_tabs

    def faults(self, excuses: Excuses) -> Iterator[Fault]:
        tabbed: list[int] = []
        blocks: dict[int, list[int]] = {}
        for row, line in self._lines.items():
            if excuses.cover(row):
                continue
            if line.tabbed:
                tabbed.append(row)
            elif line.cause is not None and not excuses.cover(line.cause.row):
                blocks.setdefault(line.cause.row, []).append(row)
        if tabbed:
            yield Fault(
                "tabs",
                tabbed[0],
                f"Tabs are used to indent {name_lines(tabbed)}.",
                f"Indent with {plural(self._step, 'space')} for each level. Most editors have a "
                "setting that makes the Tab key type spaces, and a command that converts a file.",
                len(tabbed),
                mended=self._mended(tabbed),
            )
        for row, rows in blocks.items():
            message, remedy = self._explain(self._lines[row].placement)
            if len(rows) > 1:
                message += f" That also goes for {name_lines(rows[1:])}."
            yield Fault("depth", row, message, remedy, len(rows), mended=self._mended(rows))

    def _mended(self, rows: Sequence[int]) -> dict[int, str]:
        """Mend some rows, and show the line that the first is measured from."""
        opener = self._lines[rows[0]].placement.opener
        shown = rows if opener == MARGIN else [opener, *rows]
        return {row: " " * self._ideal(row) + self._texts[row].strip() for row in shown}

    def _usual_step(self, placements: Iterable[Placement]) -> int:
        steps = Counter(
            self._offset(each) for each in placements if each.kind == "block" and not each.lenient
        )
        return max((s for s in steps if s > 0), key=lambda s: (steps[s], -s), default=self._step)

    def _offset(self, placement: Placement) -> int:
        return self._columns[placement.row] - self._columns[placement.opener]

    def _judge(self, placement: Placement) -> _Line:
        row, opener = placement.row, self._lines.get(placement.opener)
        ideal = self._ideal_if_allowed(placement)
        line = _Line(row, placement, ideal or 0, counted=True)
        if ideal is None:
            deeper = placement.kind == "block" or (
                placement.kind == "either" and self._offset(placement) > 0
            )
            line.ideal = self._ideal(placement.opener)
            if deeper:
                line.ideal += self._step
        if self._forbid_tabs and "\t" in self._margins[row]:
            line.tabbed = True
        elif ideal is None:
            line.cause = self._cause(line, opener)
        elif placement.kind != "block":
            # A `}` or an `else` shares the fate of the line that it lines up with.
            line.counted = opener is not None and opener.counted
            if opener is not None and self._columns[row] != line.ideal:
                line.cause = opener.cause
        return line

    def _ideal(self, row: int) -> int:
        return self._lines[row].ideal if row in self._lines else self._columns[row]

    def _ideal_if_allowed(self, placement: Placement) -> int | None:
        levels = {"block": (1,), "level": (0,), "either": (0, 1)}[placement.kind]
        spots = [Spot(placement.opener, each) for each in levels]
        spots += placement.also
        if self._own_step == self._step:
            spots += placement.lenient
        for spot in spots:
            offset = spot.levels * self._step + spot.spaces
            ideal = self._ideal(spot.row)
            # A line is not to blame for a misplaced opener, whether or not it moved with it.
            starts = [self._columns[spot.row], ideal]
            if "\t" in (margin := self._margins[spot.row]):
                starts += (len(margin.expandtabs(width)) for width in _EDITOR_TAB_WIDTHS)
            if self._columns[placement.row] - offset in starts:
                return ideal + offset
        return None

    def _cause(self, line: _Line, opener: _Line | None) -> _Line:
        """Find the first misplaced line of its block, or of an outer one with the same slip."""
        placement = line.placement
        outer = opener.cause if opener else None
        if (
            outer is not None
            and "level" not in (placement.kind, outer.placement.kind)
            and self._offset(outer.placement) == self._offset(placement)
        ):
            line = outer
        return self._blocks.setdefault((placement.opener, placement.kind == "level"), line)

    def _explain(self, placement: Placement) -> tuple[str, str]:
        step, offset = plural(self._step, "space"), self._offset(placement)
        if placement.opener == MARGIN:
            return (
                f"This line is indented by {plural(offset, 'space')}, but it is in no block.",
                "Start it at the left margin.",
            )
        opener = f"line {placement.opener + 1}"
        if "\t" in self._margins[placement.opener] + self._margins[placement.row]:
            stands = "is not in step with"
        elif offset:
            side = "right" if offset > 0 else "left"
            stands = f"starts {plural(abs(offset), 'space')} to the {side} of"
        else:
            stands = "is level with"
        if placement.kind == "block":
            return (
                f"This line {stands} {opener}, which opens its block; each level is {step}.",
                f"Start each line of a block exactly {step} to the right of the line that "
                "opens it.",
            )
        choice = f", or start it {step} to the right of that" if placement.kind == "either" else ""
        return (
            f"This line {stands} {opener}, which it belongs with.",
            f"Line it up with {opener}{choice}.",
        )
