"""This module shows what a mend changes in a student's files, as the lines of a diff."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, TypedDict

from grader.core.model import FileChange, Outcome, Source
from grader.core.text import clip
from grader.languages import language_of

MOST_ROWS = 400  # of one file
_CONTEXT = 2
_MOST_COLUMNS = 400
_MOST_COMPARED = 2000  # lines between the first change and the last; more are replaced as a whole
Step = tuple[str, int, int, int, int]  # as difflib gives it


class PatchRow(TypedDict):
    """This is one line, in three pieces.

    Plain JSON values only, since the class page stores some.
    """

    kind: Literal["same", "old", "new", "gap"]
    number: int  # in the student's own file; 0 for a line that is not in it
    start: str
    changed: str
    end: str


class Patch(TypedDict):
    name: str
    rows: list[PatchRow]


def patches(changes: Iterable[FileChange], most_rows: int = MOST_ROWS) -> list[Patch]:
    """Give a diff for each file that is changed. Copies of a file are shown once."""
    distinct = {(each.before, each.after): each for each in reversed(list(changes))}
    found = []
    for piece in pieces(list(distinct.values())[::-1]):
        rows = list(_rows(piece))
        if len(rows) > most_rows:
            rows[most_rows:] = [_row("gap", 0, f"{len(rows) - most_rows:,} more lines")]
        found.append(Patch(name=piece.path, rows=rows))
    return found


def patch_lines(patch: Patch) -> Iterator[str]:
    """Give a diff as plain text."""
    yield patch["name"]
    for row in patch["rows"]:
        sign = {"same": " ", "old": "-", "new": "+", "gap": "⋮"}[row["kind"]]
        yield f"{row['number'] or '':>4} {sign} {row['start']}{row['changed']}{row['end']}".rstrip()


def pieces(changes: Iterable[FileChange]) -> Iterator[FileChange]:
    """Split changes as reports split files, which for a notebook is by cell."""
    for change in changes:
        name = change.path.removesuffix(".txt")
        before, after = (_parts(name, text) for text in (change.before, change.after))
        if name in before or name in after:
            yield change
            continue
        for part in {**before, **after}:
            if before.get(part) != after.get(part):
                yield FileChange(part, before.get(part, ""), after.get(part, ""))


def _parts(name: str, text: str) -> dict[str, str]:
    whole, written_in = Outcome(sources=(Source(name, text),)), language_of(name)
    return {
        each.name: each.text for each in (written_in.repack(whole) if written_in else whole).sources
    }


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def steps(old: Sequence[str], new: Sequence[str]) -> list[Step]:
    """Match up two lists of lines, at a bounded cost."""
    head, tail = _shared_ends(old, new)
    old_end, new_end = len(old) - tail, len(new) - tail
    middle: list[Step] = [("replace", head, old_end, head, new_end)]
    if max(old_end, new_end) - head <= _MOST_COMPARED:
        matcher = difflib.SequenceMatcher(None, old[head:old_end], new[head:new_end])
        middle = [
            (kind, a + head, b + head, c + head, d + head)
            for kind, a, b, c, d in matcher.get_opcodes()
        ]
    return [("equal", 0, head, 0, head), *middle, ("equal", old_end, len(old), new_end, len(new))]


def _shared_ends(one: Sequence[str], other: Sequence[str]) -> tuple[int, int]:
    """Count the items that two sequences begin with alike, and of the rest those they end with."""
    most, head, tail = min(len(one), len(other)), 0, 0
    while head < most and one[head] == other[head]:
        head += 1
    while head + tail < most and one[-1 - tail] == other[-1 - tail]:
        tail += 1
    return head, tail


def _rows(change: FileChange) -> Iterator[PatchRow]:
    old, new = lines_of(change.before), lines_of(change.after)
    matched = steps(old, new)
    for at, (kind, start, stop, new_start, new_stop) in enumerate(matched):
        if kind != "equal":
            yield from _changed_rows(old[start:stop], new[new_start:new_stop], start + 1)
            continue
        after_change = range(start, min(stop, start + _CONTEXT) if at else start)
        is_last = at == len(matched) - 1
        before_change = range(stop if is_last else max(after_change.stop, stop - _CONTEXT), stop)
        yield from (_row("same", index + 1, old[index]) for index in after_change)
        if after_change and before_change and after_change.stop < before_change.start:
            yield _row("gap", 0, "")
        yield from (_row("same", index + 1, old[index]) for index in before_change)


def _changed_rows(old: list[str], new: list[str], first: int) -> Iterator[PatchRow]:
    """Give the old and new lines. Where they pair up, point out the part of each that differs."""
    is_paired = len(old) == len(new)
    for at, line in enumerate(old):
        yield _row("old", first + at, line, new[at] if is_paired else None)
    for at, line in enumerate(new):
        yield _row("new", 0, line, old[at] if is_paired else None)


def _row(
    kind: Literal["same", "old", "new", "gap"], number: int, line: str, other: str | None = None
) -> PatchRow:
    head = tail = len(line)
    if other is not None:
        head, shared = _shared_ends(line, other)
        tail -= shared
    start, changed, end = (
        clip(each, _MOST_COLUMNS) for each in (line[:head], line[head:tail], line[tail:])
    )
    return PatchRow(kind=kind, number=number, start=start, changed=changed, end=end)
