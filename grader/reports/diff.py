"""Two texts side by side, centred on their first difference."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass
from itertools import zip_longest

LINES_AROUND = 3
COLUMNS_AROUND = 60
_MOST_CHANGED = 200
_SYMBOLS = {" ": "·", "\t": "→"}


@dataclass(frozen=True)
class Piece:
    """One side's line, cut where it starts and stops differing from the other side's."""

    before: str
    changed: str = ""
    after: str = ""

    @property
    def text(self) -> str:
        return self.before + self.changed + self.after


@dataclass(frozen=True)
class DiffLine:
    number: int
    expected: Piece | None  # None: that text has ended
    actual: Piece | None
    differs: bool


@dataclass(frozen=True)
class Diff:
    first: DiffLine
    lines: tuple[DiffLine, ...]
    skipped_before: int
    skipped_after: int

    @property
    def shows_space(self) -> bool:
        pieces = (piece for line in self.lines for piece in (line.expected, line.actual) if piece)
        return any(symbol in piece.changed for piece in pieces for symbol in "·→↵")


def compare(expected: str, actual: str) -> Diff | None:
    """None if the texts are the same."""
    if expected == actual:
        return None
    pairs = list(zip_longest(_lines(expected), _lines(actual)))
    # Trailing space is usually forgiven, so it is the difference only when there is no other.
    first = next((n for n, (a, b) in enumerate(pairs) if _trimmed(a) != _trimmed(b)), None)
    exact = first is None
    if first is None:
        first = next(n for n, (a, b) in enumerate(pairs) if a != b)
    start, stop = max(0, first - LINES_AROUND), min(len(pairs), first + LINES_AROUND + 1)
    lines = tuple(_line(n + 1, *pairs[n], exact) for n in range(start, stop))
    return Diff(lines[first - start], lines, start, len(pairs) - stop)


def _lines(text: str) -> list[str]:
    *ended, last = text.split("\n")
    return [f"{line}\n" for line in ended] + ([last] if last else [])


def _trimmed(line: str | None) -> str:
    return (line or "").rstrip(" \t\r\n")


def _line(number: int, expected: str | None, actual: str | None, exact: bool) -> DiffLine:
    left, right = expected or "", actual or ""
    if not exact:
        left, right = _trimmed(left), _trimmed(right)
    if left == right:
        same = Piece(_head(left.rstrip("\n"), 2 * COLUMNS_AROUND))
        return DiffLine(
            number, None if expected is None else same, None if actual is None else same, False
        )
    start = _shared(left, right)
    end = _shared(left[start:][::-1], right[start:][::-1])
    return DiffLine(
        number,
        None if expected is None else _piece(left, start, end),
        None if actual is None else _piece(right, start, end),
        True,
    )


def _shared(left: str, right: str) -> int:
    """How many characters the two start with in common."""
    differences = (n for n, (a, b) in enumerate(zip(left, right, strict=False)) if a != b)
    return next(differences, min(len(left), len(right)))


def _piece(line: str, start: int, end: int) -> Piece:
    stop = len(line) - end
    before = line[:start] if start <= COLUMNS_AROUND else "…" + line[start - COLUMNS_AROUND : start]
    changed = line[start:stop]
    if len(changed) > _MOST_CHANGED:  # the end may hold a difference of its own
        changed = f"{changed[: _MOST_CHANGED // 2]}…{changed[-_MOST_CHANGED // 2 :]}"
    changed = _visible(changed)
    return Piece(before, changed, _head(line[stop:].rstrip("\n"), COLUMNS_AROUND))


def _head(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + "…"


def _visible(text: str) -> str:
    return "".join(map(_symbol, text))


def _symbol(character: str) -> str:
    if character == "\n":
        return "↵"
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if unicodedata.category(character)[0] in "CZ":
        return character.encode("unicode_escape").decode("ascii")
    return character
