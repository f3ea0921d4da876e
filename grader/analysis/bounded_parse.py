"""Running tree-sitter on strangers' text without letting it stall or crash the grader.

Every limit that decides a result is a count, never a time, so that all machines stop at the same
place. The parser is stopped by telling it that the text has ended.
"""

from __future__ import annotations

import importlib
import math
import time
from functools import cache

from tree_sitter import Language, Node, Parser, Tree

_CHUNK = 128
# The lexers look ahead and back up, on some text without end. Real code is read about twice over.
_REREADS = 4
_SPARE_BYTES = 2**20
_RECOVERIES = 1000  # a long run of errors costs the cube of its length
_STEPS_AFTER_ERROR = 1_000_000
_SECONDS_FOR_AN_EDIT = 1  # a backstop, far above what one takes; no mark rests on it


def parse(grammar: str, data: bytes) -> tuple[Tree, bool]:
    """Parse a text, and tell whether the tree covers all of it."""
    # Counting errors makes the parser ten times slower, so first try without. The clock only
    # picks between two ways to the same tree.
    run = _Run(data, deadline=time.thread_time() + 0.05 + len(data) / 500_000)
    tree = Parser(_load(grammar)).parse(run.read)
    if run.stopped or tree.root_node.has_error:
        run = _Run(data, recoveries=_RECOVERIES)
        tree = Parser(_load(grammar), logger=run.count).parse(run.read)
    return tree, not run.stopped


def parse_once(grammar: str, data: bytes) -> Node | None:
    """Parse a text that is one small edit away from one that `parse` got through, at full speed."""
    run = _Run(data, deadline=time.thread_time() + _SECONDS_FOR_AN_EDIT)
    root = Parser(_load(grammar)).parse(run.read).root_node
    return None if run.stopped else root


def parse_if_valid(grammar: str, data: bytes) -> Node | None:
    """Parse a short text, and give its root. It gives up at the first error."""
    run = _Run(data, recoveries=0)
    root = Parser(_load(grammar), logger=run.count).parse(run.read).root_node
    return None if run.stopped or root.has_error else root


class _Run:
    """Feeds the parser its text, until a limit is met."""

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
        if message.startswith(("skip_token", "recover")):
            self._recoveries += 1
        if self._recoveries:
            self._steps += 1
        if self._recoveries > self._most_recoveries or self._steps > _STEPS_AFTER_ERROR:
            self.stopped = True


@cache
def _load(grammar: str) -> Language:
    return Language(importlib.import_module(grammar).language())
