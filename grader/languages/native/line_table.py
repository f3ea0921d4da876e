"""The lines of source at which the addresses of a stack lie."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from grader.core.model import Frame
from grader.kit.schema import Limits
from grader.languages.compiled.build_cache import BuildCache
from grader.languages.native.building import Binary
from grader.languages.native.compilers import Compiler

_PLACE = re.compile(r"(.+):(\d{1,9})(?: \(discriminator \d+\))?")


def look_up(
    cache: BuildCache,
    compiler: Compiler,
    binary: Binary,
    places: Sequence[int],
    names: Sequence[str],
    limits: Limits,
) -> tuple[Frame, ...]:
    addr2line = compiler.parts.get("addr2line")
    if addr2line is None or not places:
        return ()
    argv = [addr2line, "-f", "-C", "-i", "-e", str(binary.path), *map(hex, places)]
    with cache.run(compiler.tool, argv, limits, {}, readable=[binary.path.parent]) as job:
        lines = job.text(job.stdout).split("\n")
    frames = []
    for function, place in zip(lines[0::2], lines[1::2], strict=False):
        if found := _PLACE.fullmatch(place):
            name = os.path.relpath(binary.built_in / found[1], binary.built_in)
            if name in names and int(found[2]):
                frames.append(Frame(name, int(found[2]), _short_name(function)))
    return tuple(reversed(frames))


def _short_name(function: str) -> str:
    found = re.match(r"[\w:~]{1,100}(?=[(\[]|$)", function)
    return found[0] if found and not found[0].startswith("_") else ""
