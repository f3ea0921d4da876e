"""Small changes to Java sources that keep every line in its place."""

from __future__ import annotations

import re
from collections.abc import Sequence

from grader.analysis import syntax
from grader.core.model import Source
from grader.languages.java.description import SYNTAX

_PACKAGE = re.compile(r"\A\s*package\s+([\w.]+)\s*;")
_CLOCK = r"(?:System\.(?:currentTimeMillis|nanoTime)\(\)|new Date\(\)\.getTime\(\))"
_SEEDS = "labgraderseeds.Seeds"
_UNSEEDED = (
    (rf"new +((?:java\.util\.)?Random) *\( *{_CLOCK}? *\)", rf"new \1({_SEEDS}.ALL.nextLong())"),
    (r"(?<![\w.])(?:java\.lang\.)?Math\.random\(\)", f"{_SEEDS}.ALL.nextDouble()"),
    (r"(?<![\w.])(?:java\.util\.)?Collections\.shuffle\(", f"{_SEEDS}.shuffle("),
)
_SEEDS_CLASS = """package labgraderseeds;
import java.util.*;
public final class Seeds {
  public static final Random ALL = new Random(0);
  public static void shuffle(List<?> items) { Collections.shuffle(items, ALL); }
  public static void shuffle(List<?> items, Random own) { Collections.shuffle(items, own); }
}
"""


def bare(source: Source) -> str:
    return syntax.read(SYNTAX, source.text).bare


def package_of(source: Source) -> str:
    found = _PACKAGE.match(bare(source))
    return found[1] if found else ""


def in_package(source: Source, package: str) -> Source:
    text = source.text
    if package_of(source):
        text = re.sub(r"(?m)^[ \t]*package[ \t]+[\w.]+[ \t]*;", "", text, count=1)
    return Source(source.name, f"package {package}; {text}" if package else text)


def where_expected(support: Source, own: Sequence[Source]) -> Source:
    """A handed-out file in the package where the student's editor has put their copy."""
    name = re.escape(support.name.rpartition("/")[2].removesuffix(".java"))
    code = "\n".join(map(bare, own))
    known = {package_of(each) for each in own}
    named = re.findall(rf"\bimport\s+([\w.]+)\.{name}\s*;", code)
    wild = [p for p in re.findall(r"\bimport\s+(?!javax?\.)([\w.]+)\.\*", code) if p not in known]
    return in_package(support, [*named, *wild, package_of(own[0])][0])


def seeded(sources: Sequence[Source]) -> list[Source] | None:
    """The sources with a fixed seed for each generator that has none; None if there is none."""
    changed = []
    for source in sources:
        data = source.text.encode(errors="replace")
        for pattern, fixed in _UNSEEDED:
            if re.search(pattern.encode(), data):
                code = syntax.read(SYNTAX, data.decode())
                visible = code.blanked([*code.comments, *code.find(*SYNTAX.strings)])
                for found in reversed(list(re.finditer(pattern.encode(), visible))):
                    data = (
                        data[: found.start()] + found.expand(fixed.encode()) + data[found.end() :]
                    )
        changed.append(Source(source.name, data.decode()))
    return None if changed == list(sources) else [*changed, Source("Seeds.java", _SEEDS_CLASS)]
