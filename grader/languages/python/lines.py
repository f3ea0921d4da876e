"""Python's logical lines, and the blocks that they form.

In Python the margins of logical lines are the block structure. Reading them directly keeps every
block around a syntax error in view, where the parser's recovery would flatten or regroup them.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Node

from grader.analysis import syntax
from grader.analysis.style.indentation import MARGIN, Placement
from grader.languages.python.syntax import SYNTAX

MAX_STATEMENT = 4000  # characters; pycodestyle's time grows with the square of this
_MOST_RETRIED = 1000  # statements of a file with errors that are parsed one by one
_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
    |(?P<string>'''(?:[^'\\]|\\.|'(?!''))*(?:'''|\\?\Z)
        |\"\"\"(?:[^"\\]|\\.|"(?!""))*(?:\"\"\"|\\?\Z)
        |'(?:[^'\\\n]|\\.)*'?
        |"(?:[^"\\\n]|\\.)*"?)
    |(?P<open>[(\[{])|(?P<close>[)\]}])|\\\n|(?P<end>\n)""",
    re.VERBOSE | re.DOTALL,
)
# These can't stand between brackets, so a bracket that is open before one was never closed.
_FRESH_START = re.compile(r"[ \t]*(?:def|class|return|while|elif|try|except|import|with|pass)\b")
_OPENER = re.compile(r"(?:async|def|class|if|elif|else|for|while|try|except|finally|with)\b")
_FORMAT_PREFIX = re.compile(r"(?<!\w)(?:[ft]r?|r[ft])\Z", re.IGNORECASE)
# What a clause needs before and after it to be a whole statement.
_BEFORE = {"elif": "if x: x\n", "else": "if x: x\n", "except": "try: x\n", "finally": "try: x\n"}
_AFTER = {"try": "\nfinally: x", "@": "\ndef f(): x"}


class Statement(NamedTuple):
    """A logical line, or a comment on a line of its own."""

    row: int
    last_row: int
    text: str  # whole lines, with f-strings made plain
    bare: str  # without the margin and any comment at the end
    readable: bool = True

    @property
    def indent(self) -> int:
        margin = self.text[: len(self.text) - len(self.text.lstrip(" \t"))]
        return len(margin.expandtabs())


@lru_cache(maxsize=1)
def statements(code: syntax.Code) -> list[Statement]:
    """Split a file into its logical lines."""
    # Some keyboards type a no-break space after `#`, and nobody can see the difference.
    text = code.text.replace("#\xa0", "# ")
    found = list(_split(text if text.endswith("\n") else text + "\n"))
    if code.complete and not code.root.has_error:
        return found
    return [
        each._replace(readable=index < _MOST_RETRIED and _is_readable(each.bare))
        for index, each in enumerate(found)
    ]


def placements(lines: Sequence[Statement]) -> Iterator[Placement]:
    """Place each statement by the nearest one above it that starts further left."""
    above: list[tuple[int, Statement]] = []
    for line in lines:
        if not line.bare:
            continue
        indent = line.indent
        while above and above[-1][0] >= indent:
            above.pop()
        if line.readable and not above:
            yield Placement(line.row, MARGIN, "level")
        elif line.readable and _opens_block(above[-1][1]):
            yield Placement(line.row, above[-1][1].row, "block")
        elif line.readable and above[-1][1].readable:
            yield Placement(line.row, above[-1][1].row, "level")
            continue
        above.append((indent, line))


def _opens_block(line: Statement) -> bool:
    return line.bare.endswith(":") if line.readable else bool(_OPENER.match(line.bare))


def _split(text: str) -> Iterator[Statement]:
    start = row = depth = 0
    comment = (0, 0)
    prefixes: list[tuple[int, int]] = []
    for token in _TOKEN.finditer(text):
        kind, at = token.lastgroup, token.start()
        if kind == "open":
            depth += 1
        elif kind == "close":
            depth = max(0, depth - 1)
        elif kind == "comment":
            comment = token.span()
        elif kind == "string":
            if prefix := _FORMAT_PREFIX.search(text, max(0, at - 2), at):
                prefixes.append((prefix.start() - start, at - start))
        elif kind == "end" and (not depth or _FRESH_START.match(text, at + 1)):
            whole = text[start : at + 1]
            last_row = row + whole.count("\n") - 1
            if not whole.isspace():
                bare = text[start : comment[0] if comment[1] == at > 0 else at].strip()
                yield Statement(row, last_row, _without_format_prefixes(whole, prefixes), bare)
            start, row, depth, prefixes = at + 1, last_row + 1, 0, []


def _without_format_prefixes(text: str, prefixes: Sequence[tuple[int, int]]) -> str:
    """Python 3.12 began to look inside f-strings. A mark must not depend on the version."""
    if not prefixes:
        return text
    letters = list(text)
    for start, end in prefixes:
        letters[start:end] = "b" if end - start == 1 else "br"
    return "".join(letters)


def _is_readable(bare: str) -> bool:
    return len(bare) <= MAX_STATEMENT and parse_alone(bare) is not None


def parse_alone(bare: str) -> Node | None:
    """Parse one logical line, completing it first if it is a clause or opens a block."""
    start = re.match(r"@|\w*", bare)
    word = start[0] if start else ""
    before, body = _BEFORE.get(word, ""), ""
    if bare.endswith(":"):
        body = "\n case x: x" if word == "match" else " x"
        if word == "case":
            before = "match x:\n "
    return syntax.parse_fragment(SYNTAX, f"{before}{bare}{body}{_AFTER.get(word, '')}\n")
