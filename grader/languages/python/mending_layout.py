"""This suggests edits of how Python is laid out: its indentation, its imports, and what runs as it
loads.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from grader.languages.slips.base import LESS_USUAL, USUAL, Edit
from grader.languages.slips.brackets import surplus
from grader.languages.slips.text import CLOSERS, OPENERS, Text

LEXER = re.compile(
    r"""(?P<comment>\#[^\n]*)
    |(?P<string>(?i:[rbfu]{1,2})?(?:\"\"\"(?s:\\.|[^\\])*?\"\"\"|'''(?s:\\.|[^\\])*?'''
        |"(?:\\(?s:.)|[^"\\\n])*"|'(?:\\(?s:.)|[^'\\\n])*'))
    |(?P<loose>["'])
    |(?P<number>\.?\d(?:[eE][-+]|[\w.])*)
    |(?P<word>\w+)
    |(?P<sign>\*\*|//|<<|>>|->|[-+*/%&|^<>=!]=|\S)""",
    re.VERBOSE,
)
_LEAVERS = ("return", "break", "continue", "raise")
_STARTERS = (*_LEAVERS, *"def class while elif try except finally with import del pass".split())
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
_TAB_WIDTHS = (4, 8, 2)


@dataclass(frozen=True)
class _Statement:
    places: range  # of its tokens
    first: int  # line
    last: int
    depth: int
    word: str  # its first token
    opens: bool  # it ends in a colon


def statements_of(text: Text) -> list[_Statement]:
    """Split a file into logical lines. A bracket that is never closed does not swallow the rest."""
    found, start, opened = [], 0, 0
    for index, token in enumerate(text.tokens):
        opened = max(0, opened + (token.text in CLOSERS) - (token.text in OPENERS))
        if not text.ends_line(index) or _goes_on(text, start, index, opened):
            continue
        first, last = text.line_of(text.tokens[start].start), text.line_of(token.end - 1)
        depth, places = len(text.indentation(first).expandtabs(4)), range(start, index + 1)
        found.append(_Statement(places, first, last, depth, text.spelt(start), token.text == ":"))
        start, opened = index + 1, 0
    return found


def _goes_on(text: Text, start: int, index: int, opened: int) -> bool:
    last, following = text.spelt(index), text.spelt(index + 1)
    if not following or following in _STARTERS:
        return False
    if last == "\\" or following in OPENERS:
        return True
    own, next_one = (text.line_of(text.tokens[each].start) for each in (start, index + 1))
    is_deeper = len(text.indentation(next_one)) > len(text.indentation(own))
    if (
        following in ("if", "for", "else")
        and text.spelt(text.on_lines(next_one, next_one)[-1]) == ":"
    ):
        return False
    if last == "," or (last in CLOSERS and is_deeper):
        return True  # without its first bracket, a long list is still one statement
    is_head = text.spelt(start) in ("if", "elif", "for", "while", "def", "class", "with")
    if not opened or last in CLOSERS or (last == ":" and is_head):
        return False
    if last in ("and", "or") or (text.kind(index) == "sign" and last not in OPENERS):
        return True
    return (is_deeper and not is_head) or following in ("and", "or", "+", "-", ".", ",")


def statement_at(text: Text, line: int) -> range:
    """Give the tokens of the statement on a line, or of an earlier one with a lone bracket."""
    earlier = [each.places for each in statements_of(text) if each.first <= line]
    unpaired = [each for each in earlier[-3:] if any(surplus(text, each, e) for e in CLOSERS)]
    return next(iter(unpaired or earlier[-1:]), range(0))


def indentation_edits(text: Text, line: int, message: str) -> Iterator[Edit]:
    """Suggest moving the line that is complained of, or one before it, alone or with its block."""
    if "\t" in text.text and re.search(r"(?m)^\t* +\S", text.text):
        yield from _without_tabs(text, line)
    statements = statements_of(text)
    at = max((n for n, each in enumerate(statements) if each.first <= line), default=None)
    if at is None:
        return
    step = _step(statements)
    firsts = {at, at - 1, *_heads_above(statements, at)[:2]}
    if "outside" in message or "loop" in message:
        firsts |= {n for n in range(at) if statements[n].depth < statements[n - 1].depth}
    for first in sorted(each for each in firsts if each >= 0):
        moved = statements[first]
        for depth in _depths_for(statements, first, step):
            shift = depth - moved.depth
            for stop, extra in _extents(statements, first).items():
                depths = [each.depth for each in statements]
                depths[first:stop] = [each + shift for each in depths[first:stop]]
                if not shift or _first_misfit(statements, depths) <= max(at, stop - 1) + 1:
                    continue
                cost = USUAL if 2 * abs(shift) < step else LESS_USUAL
                cost += abs(shift) > step and shift % step != 0
                near = slice(max(0, first - 1), stop + 1)
                cost += extra + _oddness(statements[near], depths[near], step)
                yield _shifted(text, statements[first:stop], shift, cost)


def _step(statements: list[_Statement]) -> int:
    """Find by how much this student usually indents."""
    steps = [b.depth - a.depth for a, b in pairwise(statements) if a.opens and b.depth > a.depth]
    return max(sorted({*steps, 4}, key=lambda each: each != 4), key=steps.count)


def _heads_above(statements: list[_Statement], at: int) -> list[int]:
    """List the statements whose blocks are open before this one, the innermost first."""
    heads, depth = [], statements[at - 1].depth if at else 0
    for index in range(at - 1, -1, -1):
        if statements[index].depth < depth:
            heads.append(index)
            depth = statements[index].depth
    return heads


def _depths_for(statements: list[_Statement], at: int, step: int) -> list[int]:
    if at == 0:
        return [0]
    before = statements[at - 1]
    if not before.opens:
        return [before.depth, *(statements[n].depth for n in _heads_above(statements, at))]
    following = [each.depth for each in statements[at + 1 : at + 2] if each.depth > before.depth]
    return sorted({before.depth + step, *following})


def _extents(statements: list[_Statement], first: int) -> dict[int, int]:
    """Give where a move may stop, with its extra cost: after the line, its block, or its run."""
    depth, extents = statements[first].depth, {}
    later = range(first + 1, len(statements))
    extents[next((n for n in later if statements[n].depth < depth), len(statements))] = 1
    extents[next((n for n in later if statements[n].depth <= depth), len(statements))] = 1
    if first and statements[first - 1].opens and statements[first - 1].depth >= depth:
        # A block was not indented at all, so nothing says where it ends.
        level = [n for n in later[:8] if statements[n].depth == depth]
        extents |= {n + 1: 1 for n in level if statements[n].word not in ("else", "elif", "def")}
    return extents | {first + 1: 0}


def _first_misfit(statements: list[_Statement], depths: list[int]) -> int:
    """Give the place of the first statement that Python would refuse for its depth."""
    levels = [0]
    for index, depth in enumerate(depths):
        if index and statements[index - 1].opens:
            if depth <= levels[-1]:
                return index
            levels.append(depth)
        while depth < levels[-1] and levels[1:]:
            levels.pop()
        if depth != levels[-1]:
            return index
    return len(depths) + 2


def _oddness(statements: list[_Statement], depths: list[int], step: int) -> int:
    """Count the blocks of an unusual depth, and the statements that can never be reached."""
    oddness = 0
    for index in range(1, len(statements)):
        before, deeper = statements[index - 1], depths[index] - depths[index - 1]
        oddness += before.opens and deeper != step
        oddness += before.word in _LEAVERS and deeper == 0
    return oddness


def _shifted(text: Text, moved: list[_Statement], shift: int, cost: int) -> Edit:
    lines = text.lines.copy()
    uses_tabs = not re.search(r"(?m)^  +\S", text.text) and "\n\t" in text.text
    for statement in moved:
        begun = {text.line_of(text.tokens[index].start) for index in statement.places}
        for line in begun - _inside_strings(text, statement.places):
            depth = max(0, len(text.indentation(line).expandtabs(4)) + shift)
            indentation = "\t" * (depth // 4) + " " * (depth % 4) if uses_tabs else " " * depth
            lines[line - 1] = indentation + lines[line - 1].lstrip(" \t")
    what = "a line" if len(moved) == 1 else f"{len(moved)} lines"
    return Edit(text.name, "\n".join(lines), moved[0].first, f"Line up {what}", cost)


def _inside_strings(text: Text, places: range) -> set[int]:
    """Give the lines that begin within a string, whose spaces are part of it."""
    tokens = (text.tokens[index] for index in places)
    spans = (range(text.line_of(each.start) + 1, text.line_of(each.end - 1) + 1) for each in tokens)
    return {line for span in spans for line in span}


def _without_tabs(text: Text, line: int) -> Iterator[Edit]:
    kept = _inside_strings(text, range(len(text.tokens)))
    for width in _TAB_WIDTHS:
        lines = text.lines.copy()
        for number in set(range(1, len(lines) + 1)) - kept:
            indentation = text.indentation(number)
            lines[number - 1] = indentation.expandtabs(width) + lines[number - 1].lstrip(" \t")
        cost = USUAL if width == 4 else LESS_USUAL
        yield Edit(text.name, "\n".join(lines), line, "Indent with spaces alone", cost)


def with_import(text: Text, line: str) -> Edit:
    """Add an import after those at the top, or else beneath the file's docstring and header."""
    statements, summary = statements_of(text), f"Add `{line}`"
    tops = []
    for each in statements:
        is_docstring = each is statements[0] and text.kind(each.places[0]) == "string"
        if each.word not in ("import", "from") and not is_docstring:
            break
        tops.append(each)
    if tops and tops[-1].word in ("import", "from"):
        place = text.start_of(tops[-1].last + 1)
        return text.edit(place, place, f"{line}\n", summary)
    code = statements[len(tops)]
    above = range(tops[-1].last + 1 if tops else 1, code.first)
    blank = next((n for n in above if not text.lines[n - 1].strip()), code.first)
    if text.text.startswith("# %% cell"):
        blank = code.first  # in a notebook, the cells above may be text
    following = next(n for n in range(blank, code.first + 1) if text.lines[n - 1].strip())
    before = "\n" if blank > 1 and not text.lines[blank - 2].startswith("# %% cell") else ""
    after = "\n\n" if code.word in ("def", "class", "@") else "\n"
    start, end = text.start_of(blank), text.start_of(following)
    return text.edit(start, end, f"{before}{line}\n{after}", summary)


def main_guards(text: Text, line: int) -> Iterator[Edit]:
    """Suggest putting the lines that try the code out under `if __name__ == "__main__":`.

    They run from the one that needs a user to the next definition. Nothing is suggested if other
    code uses a name that they set, since that would change what it does.
    """
    body = ast.parse(text.text).body
    first = next((n for n, each in enumerate(body) if (each.end_lineno or 0) >= line), None)
    if first is None or isinstance(body[first], _DEFINITIONS) or "\n# %% cell" in f"\n{text.text}":
        return
    later = range(first, len(body))
    stop = next((n for n in later if isinstance(body[n], _DEFINITIONS)), len(body))
    guarded = {name for each in body[first:stop] for name in _names(each, ast.Store)}
    for each in (*body[:first], *body[stop:]):
        own = _names(each, ast.Store) | {n.arg for n in ast.walk(each) if isinstance(n, ast.arg)}
        if isinstance(each, _DEFINITIONS) and guarded & (_names(each, ast.Load) - own):
            return
    statements = statements_of(text)
    start, end = body[first].lineno, body[stop - 1].end_lineno or 0
    moved = [each for each in statements if start <= each.first <= end]
    lines = _shifted(text, moved, _step(statements), USUAL).text.split("\n")
    lines.insert(start - 1, 'if __name__ == "__main__":')
    summary = "Run the lines that need a user only when the file is started"
    yield Edit(text.name, "\n".join(lines), start, summary)


def _names(node: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, use)}
