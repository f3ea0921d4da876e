"""Precompiled headers, which save most of the time that a small C++ program takes to compile.

One is used only for a file that itself begins by including every header in it, so that a missing
`#include` still fails.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from grader.analysis.syntax import Code
from grader.languages.compiled.build_cache import BuildCache, Uncompilable
from grader.languages.native.compilers import Compiler
from grader.languages.native.harness import RUNTIME

_MOST_KEPT = 12
_USES_BEFORE_COMMON_TYPES = 4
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
_INCLUDE_STRING = {"iostream", "sstream", "fstream", "istream", "ostream"}  # in GCC's library
_COMMON_TYPES = {
    "std::basic_string<char>": "string",
    "std::vector<std::string>": "vector",
    "std::vector<int>": "vector",
    "std::vector<double>": "vector",
}


@dataclass(frozen=True)
class Prelude:
    """What goes before a unit to speed it up, and the files that this needs."""

    text: str = ""
    header: Path | None = None
    linked: Path | None = None


def leading_includes(code: Code) -> frozenset[str]:
    """The costly standard headers that come before anything else in a file."""
    if (
        "\\\n" in code.text or "??/" in code.text
    ):  # a comment may go on over what looks like an include
        return frozenset()
    text, names, position = code.without_comments, set(), 0
    while (found := _INCLUDE.match(text, position)) and found[1] in _HEAVY | _LIGHT:
        names.add(found[1])
        position = found.end()
    return frozenset(names & _HEAVY)


def prelude(cache: BuildCache, compiler: Compiler, flags: Sequence[str], code: Code) -> Prelude:
    wanted = leading_includes(code)
    if not wanted or not cache.shortcuts or compiler.is_clang or compiler.language != "c++":
        return Prelude()
    if wanted & _INCLUDE_STRING:
        wanted |= {"string"}
    header = _header(cache, compiler, flags, wanted)
    if header is None:
        return Prelude()
    lines = [f'#include "{header.as_posix()}"\n']
    common = _common_types(cache, compiler, flags) if "string" in wanted else None
    if common:
        lines += [f"#include <{name}>\n" for name in ("string", "vector") if name in wanted]
        types = [name for name, needs in _COMMON_TYPES.items() if needs in wanted]
        lines += [f"extern template class {name};\n" for name in types]
    return Prelude("".join(lines), header, common)


def _common_types(cache: BuildCache, compiler: Compiler, flags: Sequence[str]) -> Path | None:
    """Compile the library's commonest functions once. They take up to half of the time left."""
    if any(flag.startswith("-O") for flag in flags):
        return None  # the optimiser would treat the program otherwise
    key = ("common types", compiler, tuple(flags))
    if cache.count(key) < _USES_BEFORE_COMMON_TYPES:
        return None

    def make() -> Path | None:
        files = {"common.cpp": (RUNTIME / "common_types.cpp").read_bytes()}
        argv = [compiler.path, *flags, "-g0", "-c", "common.cpp"]
        with contextlib.suppress(Uncompilable):
            return cache.compile_ours(compiler.tool, argv, files, ["common.o"]) / "common.o"
        return None

    return cache.once(key, make)


def _header(
    cache: BuildCache, compiler: Compiler, flags: Sequence[str], wanted: frozenset[str]
) -> Path | None:
    """It is made once the same includes have been seen twice."""
    key = ("precompiled", compiler, tuple(flags))
    made: dict[frozenset[str], Path | None] = cache.once(key, dict)
    usable = [names for names, path in made.items() if path and names <= wanted]
    # Where part of the work is saved already, it takes longer for another header to pay.
    worthwhile = cache.count((key, *sorted(wanted))) >= (4 if usable else 2)
    if worthwhile and wanted not in made and len(made) < _MOST_KEPT:
        made = cache.kept[key] = made | {wanted: _precompile(cache, compiler, flags, wanted)}
    if wanted in made:
        return made[wanted]
    return made[max(usable, key=len)] if usable else None


def _precompile(
    cache: BuildCache, compiler: Compiler, flags: Sequence[str], names: frozenset[str]
) -> Path | None:
    text = "".join(f"#include <{name}>\n" for name in sorted(names)).encode()
    argv = [compiler.path, *flags, "-x", "c++-header", _NAME, "-o", f"{_NAME}.gch"]
    with contextlib.suppress(Uncompilable):
        outputs = [_NAME, f"{_NAME}.gch"]
        return cache.compile_ours(compiler.tool, argv, {_NAME: text}, outputs) / _NAME
    return None
