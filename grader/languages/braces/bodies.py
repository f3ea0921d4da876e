"""The bodies of functions in a language with braces, found even where macros define them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from grader.analysis.syntax import Code

_SIGNS = re.compile(rb"(?m)^[ \t]*#(?:\\\n|[^\n])*|[{};]")
_HEAD = re.compile(
    rb"\)\s*(?:(?:const|noexcept|override|final|try)\b\s*|throws [\w.,\s]+|->[^(){}]+)*\Z"
)
_TYPE = re.compile(rb"\b(?:class|record|struct|enum|interface)\s+\w+\s*(?:[(<:]|\Z|ext|impl)")
_ALWAYS_EQUAL = re.compile(
    r"(?:\bequals|operator\s*==)\s*\([^{};]*\{\s*return\s+(?:true|1)\s*;\s*\}"
)


@dataclass(frozen=True)
class Body:
    head: str  # what stands before it, without comments and strings
    start: int  # offsets of the head, the opening brace and the closing one
    opening: int
    closing: int
    lines: range  # from 1, without the head's


def bodies(code: Code) -> list[Body]:
    """Find the outermost bodies of functions."""
    bare = code.blanked([*code.comments, *code.find(*code.syntax.strings)])
    found, depth, start, opening = [], 0, 0, 0
    for sign in _SIGNS.finditer(bare):
        if depth:
            depth += {b"{": 1, b"}": -1}.get(sign[0], 0)
            if depth:
                continue
            rows = (bare.count(b"\n", 0, opening) + 1, bare.count(b"\n", 0, sign.start()) + 2)
            head = bare[start:opening].decode(errors="replace")
            start += len(bare[start:opening]) - len(bare[start:opening].lstrip())
            found.append(Body(head.strip(), start, opening, sign.start(), range(*rows)))
        elif sign[0] == b"{" and _opens_function(bare[start : sign.start()][-2000:]):
            depth, opening = 1, sign.start()
            continue
        start = sign.end()
    return found


def _opens_function(head: bytes) -> bool:
    return bool(_HEAD.search(head)) and not _TYPE.search(head)


def spliced(code: Code, edits: Iterable[tuple[int, int, str]]) -> str:
    """Give the text with these stretches replaced."""
    data = code.data
    for start, end, text in sorted(edits, reverse=True):
        data = data[:start] + text.encode() + data[end:]
    return data.decode(errors="replace")


def with_bodies(code: Code, statements: Mapping[Body, str]) -> str:
    """Replace some bodies, so that every line keeps its number."""
    return spliced(
        code,
        ((b.opening + 1, b.closing, s + "\n" * (len(b.lines) - 1)) for b, s in statements.items()),
    )


def always_equal(codes: Iterable[Code]) -> list[str]:
    """Raise a doubt if the program has a comparison that can only hold."""
    if any(_ALWAYS_EQUAL.search(code.bare) for code in codes):
        return ["It has a test for equality that always says yes."]
    return []
