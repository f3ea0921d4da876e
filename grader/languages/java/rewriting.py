"""Small changes to Java sources that keep every line in its place."""

from __future__ import annotations

import re
from collections.abc import Sequence

from grader.analysis import syntax
from grader.core.model import Source
from grader.languages.java.description import SYNTAX

_PACKAGE = re.compile(r"\A\s*package\s+([\w.]+)\s*;")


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
