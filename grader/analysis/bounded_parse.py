"""Running tree-sitter on strangers' text without letting it stall or crash the grader.

Every limit that decides a result is a count, never a time, so that all machines stop at the same
place. The parser is stopped by telling it that the text has ended.
"""

from __future__ import annotations

import importlib
import math
import re
import time
from functools import cache
from itertools import groupby, islice

from tree_sitter import Language, Parser, Tree

_GRAMMARS = {name: f"tree_sitter_{name}" for name in ("python", "c", "cpp", "java")}
_CHUNK = 128
# The lexers look ahead and back up, on some text without end. Real code is read about twice over.
_REREADS = 4
_SPARE_BYTES = 2**20
_RECOVERIES = 1000  # a long run of errors costs the cube of its length
_STEPS_AFTER_ERROR = 1_000_000
_PYTHON_MARGINS = 300  # the Python grammar overruns a buffer at about 380 open blocks
_MARGIN = re.compile(rb"^(?:[ \t\f]|\\\n)+", re.MULTILINE)
# Each `<` may or may not open a template, and the parser's memory grows with the square of them.
_ANGLE_BRACKETS = 2000
_ANGLE_BRACKET = re.compile(rb"(?<!<)<(?![<=])")
_COMMENTS_KEPT = 10  # at each end of a run


def thin_out(language: str, data: bytes) -> bytes:
    """Blank the middle of each long run of comments, keeping every offset.

    At each Python comment, the lexer reads ahead over all those that follow.
    """
    if language != "python" or data.count(b"#") <= 2 * _COMMENTS_KEPT:
        return data
    lines = data.split(b"\n")
    filled = [row for row, line in enumerate(lines) if line.strip()]
    for is_comment, rows in groupby(filled, key=lambda row: _is_plain_comment(lines[row])):
        for row in list(rows)[_COMMENTS_KEPT:-_COMMENTS_KEPT] if is_comment else ():
            lines[row] = b" " * len(lines[row])
    return b"\n".join(lines)


def parse(language: str, data: bytes) -> tuple[Tree, bool]:
    """The tree, and whether it covers all of the text."""
    safe = data[: _safe_length(language, data)]
    # Counting errors makes the parser ten times slower, so first try without. The clock only
    # picks between two ways to the same tree.
    run = _Run(safe, deadline=time.thread_time() + 0.05 + len(safe) / 500_000)
    tree = Parser(_grammar(language)).parse(run.read)
    if run.stopped or tree.root_node.has_error:
        run = _Run(safe, recoveries=_RECOVERIES)
        tree = Parser(_grammar(language), logger=run.count).parse(run.read)
    return tree, not run.stopped and len(safe) == len(data)


def is_valid(language: str, data: bytes) -> bool:
    """Whether a short text parses. It gives up at the first error."""
    run = _Run(data[: _safe_length(language, data)], recoveries=0)
    tree = Parser(_grammar(language), logger=run.count).parse(run.read)
    return not run.stopped and not tree.root_node.has_error


class _Run:
    def __init__(self, data: bytes, deadline: float = math.inf, recoveries: int = 0) -> None:
        self.stopped = False
        self._data = data
        self._deadline = deadline
        self._most_read = _REREADS * len(data) + _SPARE_BYTES
        self._most_recoveries = recoveries
        self._read = self._recoveries = self._steps = 0

    def read(self, offset: int, _: object) -> bytes:
        self._read += _CHUNK
        if self._read > self._most_read or time.thread_time() > self._deadline:
            self.stopped = True
        if self.stopped:
            return b""
        # Whole characters only: told that the text ends within one, the parser crashes.
        end = offset + _CHUNK
        while self._data[end : end + 1] and self._data[end] & 0xC0 == 0x80:
            end += 1
        return self._data[offset:end]

    def count(self, _: object, message: str) -> None:
        self._recoveries += message.startswith(("skip_token", "recover"))
        self._steps += self._recoveries > 0
        if self._recoveries > self._most_recoveries or self._steps > _STEPS_AFTER_ERROR:
            self.stopped = True


def _is_plain_comment(line: bytes) -> bool:
    """A line with triple quotes might be the end of a string instead."""
    return line.lstrip().startswith(b"#") and b'"""' not in line and b"'''" not in line


@cache
def _grammar(language: str) -> Language:
    return Language(importlib.import_module(_GRAMMARS[language]).language())


def _safe_length(language: str, data: bytes) -> int:
    if language != "python":
        excess = next(islice(_ANGLE_BRACKET.finditer(data), _ANGLE_BRACKETS, None), None)
        return excess.start() if excess else len(data)
    margins = set()
    for found in _MARGIN.finditer(data):
        if data[found.end() : found.end() + 1] != b"\n":
            margins.add(found[0])
        if len(margins) > _PYTHON_MARGINS:
            return found.start()
    return len(data)
