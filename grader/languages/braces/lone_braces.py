"""This suggests edits for a file whose braces do not pair up.

Its indentation shows where the slip is.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from grader.languages.slips.base import USUAL, Edit
from grader.languages.slips.brackets import surplus
from grader.languages.slips.text import Text

_MOST_STEPS = 400_000  # places that are tried, times the lines that are read for each
_MOST_SUGGESTED = 8
_DOUBLED = re.compile(r"(?m)\)\s*\{\{|^\s*\}\}\s*$")
_TAB_WIDTHS = (4, 8, 2)
_LEVEL_WITH_BLOCK = ("case", "default", "public", "private", "protected")
_STATEMENTS = ("return", "if", "else", "for", "while", "do", "switch", "cout", "cin")
_BEFORE_BLOCK = (")", "else", "do", "try", "finally", "const", ">")


@dataclass(frozen=True)
class _Line:
    """This is a line of code, as far as its place among the blocks goes."""

    number: int
    last: int  # the place of its last token
    depth: int  # its indentation, in columns
    braces: str
    starts_closed: bool  # its first token is `}`
    is_statement: bool  # it begins one, and so should stand deeper than its block
    follows_head: bool  # it is the body of an `if` or a loop without braces, or goes on a line
    needs_block: bool = False  # it can stand only within a function


def brace_edits(text: Text) -> list[Edit]:
    """Suggest where a brace is lacking or extra. Those that fit the indentation best cost least."""
    lone = surplus(text, range(len(text.tokens)), "{")
    if not lone:
        return []
    lines = min((_lines(text, width) for width in _TAB_WIDTHS), key=_unevenness)
    trials = list(_closings(text, lines) if lone > 0 else _openings(text, lines))
    trials += _removals(text, lines, "{" if lone > 0 else "}")
    if len(trials) * len(lines) > _MOST_STEPS:
        return []
    is_doubled = len(_DOUBLED.findall(text.text)) == 1  # more often, it is the student's habit
    scored = []
    for fit, edit in trials:
        misfits = _misfits(fit)
        if is_doubled and _DOUBLED.search(edit.text):
            misfits += 2
        scored.append((misfits, edit))
    ranked = sorted(scored, key=lambda each: each[0])
    return [
        replace(edit, cost=edit.cost + min(misfits - ranked[0][0], 4) // 2)
        for misfits, edit in ranked[:_MOST_SUGGESTED]
        if misfits <= ranked[0][0] + 3
    ]


def _lines(text: Text, tab_width: int) -> list[_Line]:
    lines, before = [], ";"
    for number in range(1, len(text.lines) + 1):
        places = [n for n in text.on_lines(number, number) if text.kind(n) != "directive"]
        if not places:
            continue
        spelt = [text.spelt(index) for index in places]
        line = _Line(
            number=number,
            last=places[-1],
            depth=len(text.indentation(number).expandtabs(tab_width)),
            braces="".join(each for each in spelt if each in ("{", "}")),
            starts_closed=spelt[0] == "}",
            is_statement=spelt[0] not in ("{", "}", *_LEVEL_WITH_BLOCK),
            follows_head=before not in (";", "{", "}"),
            needs_block=spelt[0] in _STATEMENTS or (spelt[1:2] == ["("] and spelt[-1] == ";"),
        )
        lines.append(line)
        before = spelt[-1]
    return lines


def _unevenness(lines: list[_Line]) -> int:
    """Measure how uneven the indentation is.

    Tabs are taken to be as wide as makes the fewest different depths.
    """
    return len({line.depth for line in lines})


def _misfits(lines: list[_Line]) -> int:
    """Count how badly the indentation fits the blocks."""
    misfits = 0
    openers: list[int] = []  # for each open block, the depth of the line that opens it
    bodies: list[int | None] = [0]  # and that of its first statement; the file is the first
    head = 0  # the depth of the line on which the present statement began
    for line in lines:
        if not line.follows_head:
            head = line.depth
        if line.needs_block and (not openers):
            misfits += 4
        if line.is_statement and not line.follows_head:
            if bodies[-1] is None:
                bodies[-1] = line.depth
            misfits += line.depth != bodies[-1]
            misfits += bool(openers) and line.depth <= openers[-1] < (bodies[-1] or 0)
        elif line.is_statement and line.braces.endswith("{"):
            head = line.depth if line.depth <= head + 8 else head
        for at, brace in enumerate(line.braces):
            if brace == "{":
                openers.append(head if line.is_statement else line.depth)
                bodies.append(None)
            elif not openers:
                return 10 * len(lines)
            else:
                opener = openers.pop()
                bodies.pop()
                if at == 0 and line.starts_closed and (line.depth != opener):
                    misfits += 2
    return misfits


def _closings(text: Text, lines: list[_Line]) -> Iterator[tuple[list[_Line], Edit]]:
    opened: list[_Line] = []
    for at, line in enumerate(lines):
        for brace in line.braces:
            opened = [*opened, line] if brace == "{" else opened[:-1]
        if not opened or text.spelt(line.last) not in (";", "{", "}"):
            continue
        opener, summary = opened[-1], "Add a missing `}`"
        if opener is line and text.spelt(line.last) != "{":
            closed = replace(line, braces=f"{line.braces}}}")
            yield [*lines[:at], closed, *lines[at + 1 :]], text.add_after(line.last, " }")
            continue
        following = lines[at + 1] if at + 1 < len(lines) else None
        indentation = text.indentation(opener.number)
        closer = _Line(0, 0, opener.depth, "}", True, False, False)
        end = text.start_of(line.number + 1) - 1
        edit = text.edit(end, end, f"\n{indentation}}}", summary)
        if following and text.spelt(line.last + 1) in ("else", "catch", "finally", "while", ";"):
            start = text.tokens[line.last + 1].start
            if text.text[text.start_of(following.number) : start] == f"{indentation} ":
                edit = text.edit(start - 1, start - 1, "}", summary)
                closed = replace(closer, braces=f"}}{following.braces}")
                yield [*lines[: at + 1], closed, *lines[at + 2 :]], edit
                continue
            if text.spelt(line.last + 1) == ";":
                edit = text.edit(start, start, "}", summary)
        if not following or following.depth <= max(line.depth, opener.depth):
            yield [*lines[: at + 1], closer, *lines[at + 1 :]], edit


def _openings(text: Text, lines: list[_Line]) -> Iterator[tuple[list[_Line], Edit]]:
    for at, line in enumerate(lines[:-1]):
        last, following = text.spelt(line.last), lines[at + 1]
        is_head = last in _BEFORE_BLOCK or text.kind(line.last) == "word" or last in "=]:"
        if is_head and text.spelt(line.last + 1) != "{":
            opened = replace(line, braces=f"{line.braces}{{")
            body = replace(following, follows_head=False)
            yield [*lines[:at], opened, body, *lines[at + 2 :]], text.add_after(line.last, " {")
            continue
        for index in text.on_lines(line.number, line.number)[:-1]:
            is_statement = text.kind(index + 1) == "word" or text.spelt(index + 1) == "}"
            if text.spelt(index) in _BEFORE_BLOCK[:3] and is_statement:
                earlier = range(text.on_lines(line.number, line.number).start, index)
                cut = sum(text.spelt(each) in ("{", "}") for each in earlier)
                opened = replace(line, braces=f"{line.braces[:cut]}{{{line.braces[cut:]}")
                yield [*lines[:at], opened, *lines[at + 1 :]], text.add_after(index, "{")


def _removals(text: Text, lines: list[_Line], brace: str) -> Iterator[tuple[list[_Line], Edit]]:
    for at, line in enumerate(lines):
        if brace not in line.braces:
            continue
        places = text.on_lines(line.number, line.number)
        braces = [index for index in places if text.spelt(index) in ("{", "}")]
        for cut, index in enumerate(braces):
            if text.spelt(index) != brace:
                continue
            rest = line.braces[:cut] + line.braces[cut + 1 :]
            starts_closed = line.starts_closed and (cut > 0 or text.spelt(index + 1) == "}")
            kept = [replace(line, braces=rest, starts_closed=starts_closed)] if places[1:] else []
            following = lines[at + 1 : at + 2]
            if following and index == line.last:
                follows_head = text.spelt(index - 1) not in (";", "{", "}")
                following = [replace(following[0], follows_head=follows_head)]
            yield [*lines[:at], *kept, *following, *lines[at + 2 :]], text.remove(index, USUAL)
