"""Precompiled headers, which save most of the time that a small C++ program takes to compile.

One is used only for a file that itself begins by including every header in it, so that a missing
`#include` still fails.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from grader.languages.compiled.compilers import Compiler
from grader.languages.compiled.units import without_comments
from grader.languages.compiled.workshop import Workshop, staff_limits

_MOST_KEPT = 12
_NAME = "labgrader_includes.h"
_INCLUDE = re.compile(r"\s*#[ \t]*include[ \t]*<([\w./+]+)>[ \t]*(?:\n|\Z)")
# The standard lets these come in any order, and more than once.
_HEAVY = frozenset(
    """algorithm array bits/stdc++.h bitset chrono cmath deque fstream functional iomanip iostream
    istream iterator list map math.h memory numeric optional ostream queue random regex set sstream
    stack stdexcept string string_view tuple unordered_map unordered_set utility vector""".split()
)
_LIGHT = frozenset(
    """assert.h cassert cctype cfloat climits cstddef cstdint cstdio cstdlib cstring ctime ctype.h
    exception float.h limits limits.h stdio.h stdlib.h string.h time.h""".split()
)


def leading_includes(text: str) -> frozenset[str]:
    """The costly standard headers that come before anything else in a file."""
    if "\\\n" in text or "??/" in text:  # a comment may go on over what looks like an include
        return frozenset()
    code, names, position = without_comments(text), set(), 0
    while (found := _INCLUDE.match(code, position)) and found[1] in _HEAVY | _LIGHT:
        names.add(found[1])
        position = found.end()
    return frozenset(names & _HEAVY)


def header_for(shop: Workshop, compiler: Compiler, flags: Sequence[str], text: str) -> Path | None:
    """A header to include first. It is made once the same includes have been seen twice."""
    wanted = leading_includes(text)
    if not wanted or not shop.shortcuts or compiler.is_clang or compiler.language != "c++":
        return None
    key = ("precompiled", compiler, tuple(flags))
    made: dict[frozenset[str], Path | None] = shop.once(key, dict)
    usable = [names for names, path in made.items() if path and names <= wanted]
    shop.seen[key, wanted] += 1
    # Where part of the work is saved already, it takes longer for another header to pay.
    worthwhile = shop.seen[key, wanted] >= (4 if usable else 2)
    if worthwhile and wanted not in made and len(made) < _MOST_KEPT:
        made[wanted] = _precompile(shop, compiler, flags, wanted)
    if wanted in made:
        return made[wanted]
    return made[max(usable, key=len)] if usable else None


def _precompile(
    shop: Workshop, compiler: Compiler, flags: Sequence[str], names: frozenset[str]
) -> Path | None:
    text = "".join(f"#include <{name}>\n" for name in sorted(names)).encode()
    argv = [compiler.path, *flags, "-x", "c++-header", _NAME, "-o", f"{_NAME}.gch"]
    with shop.run(compiler.tool, argv, staff_limits(), {_NAME: text}) as job:
        if job.exit is None or job.exit.code or job.exit.breach:
            return None
        return shop.take(job, _NAME, shop.take(job, f"{_NAME}.gch").parent)
