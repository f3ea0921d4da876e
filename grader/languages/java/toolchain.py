"""This builds Java with the JDK on PATH."""

from __future__ import annotations

import re
from collections.abc import Sequence

from grader.analysis import syntax
from grader.core.model import Failure, Source
from grader.core.text import decode
from grader.kit.lab import Lab
from grader.languages.base import Fault, Program, Toolchain, Work
from grader.languages.compiled.build_cache import build_cache
from grader.languages.compiled.diagnostics import Diagnostic, compile_failure
from grader.languages.compiled.entries import driver_mismatch, staff_driver
from grader.languages.java.advice import REMEDIES
from grader.languages.java.class_files import ClassFile
from grader.languages.java.description import SYNTAX
from grader.languages.java.jdk import Javac, current_jdk
from grader.languages.java.program import NO_MAIN, JavaProgram
from grader.sandbox.job import Runner

_QUALIFIER = re.compile(r"\bjava\.(?:lang|util)\.(?=[A-Z])")


class Java(Toolchain):
    def version(self) -> str:
        return f"JDK {current_jdk().version}"

    def companions(self, main: Source, others: Sequence[Source]) -> list[Source]:
        return needed([main], others)

    def build(self, work: Work, lab: Lab, runner: Runner) -> Program:
        jdk, driver = current_jdk(), staff_driver(lab, work.language)
        sources = _all_sources(work, lab, driver)
        javac = Javac.of(build_cache(runner), jdk, lab)
        compiled = javac.compile(sources)
        if compiled.errors and any(each.name in lab.support for each in sources):
            moved = [
                where_expected(s, work.sources) if s.name in lab.support else s for s in sources
            ]
            if len((again := javac.compile(moved)).errors) < len(compiled.errors):
                sources, compiled = moved, again
        if compiled.errors:
            raise Fault(failure_of(compiled.errors, sources))
        staff = [_in_package_of(work.main, driver)] if driver else []
        if driver:  # only now, so that the student's errors can't quote it
            compiled = javac.compile([*sources, *staff])
            if compiled.errors:
                raise Fault(driver_mismatch("\n".join(said for _, _, said in compiled.errors)))
        needs_main = not lab.signatures and not lab.languages[work.language].driver
        classes = map(ClassFile, compiled.classes.values())
        if needs_main and not any(each.declares_main() for each in classes):
            raise Fault(NO_MAIN)
        harness = str(javac.harness())
        return JavaProgram(work, lab, runner, jdk, harness, sources, compiled.classes)


def _all_sources(work: Work, lab: Lab, driver: Source | None) -> list[Source]:
    """Give the student's sources, and any other file that the lab or the driver has need of."""
    others = [Source(n, decode(data)) for n, data in work.data.items() if n.endswith(".java")]
    wanted = [each.owner or each.name for each in lab.signatures]
    if others and not wanted and not driver and not any(map(_has_main, work.sources)):
        mains = [each for each in others if _has_main(each)]
        wanted = [name for each in mains for name in _declared(each)] if len(mains) == 1 else []
    asked = Source("", " ".join(wanted) + "\n" + (driver.text if driver else ""))
    return [*work.sources, *needed([*work.sources, asked], others)]


def needed(start: Sequence[Source], others: Sequence[Source]) -> list[Source]:
    """Give the files whose classes are named, however indirectly.

    Drafts of a class are left out.
    """
    found = list(start)
    unused = [each for each in others if each.name.lower().endswith(".java")]
    if not unused:
        return []
    declares = {each: _declared(each) for each in (*found, *unused)}
    # Card.java has a better claim than `Card (old).java` to be the class Card.
    unused.sort(key=lambda each: each.name[:-5].rpartition("/")[2] not in declares[each])
    known = {name for each in found for name in declares[each]}
    for source in found:
        words = set(re.findall(r"\w+", bare(source)))
        for each in unused:
            if declares[each] & words and not declares[each] & known:
                found.append(each)
                known |= declares[each]
    return found[len(start) :]


def _declared(source: Source) -> set[str]:
    """Give its top-level types; a file too broken to tell holds the class of its name."""
    code = syntax.read(SYNTAX, source.text)
    tops = [node for node in code.root.named_children if node.type.endswith("_declaration")]
    names = {code.text_of(node.child_by_field_name("name")) for node in tops} - {""}
    return names or {source.name[:-5].rpartition("/")[2]}


def _has_main(source: Source) -> bool:
    code = syntax.read(SYNTAX, source.text)
    names = (node.child_by_field_name("name") for node in code.find("method_declaration"))
    return "main" in map(code.text_of, names)


def _in_package_of(main: Source, driver: Source) -> Source:
    placed = in_package(driver, package_of(driver) or package_of(main))
    return Source("labgrader_driver.java", placed.text)


def failure_of(errors: Sequence[tuple[int, int, str]], sources: Sequence[Source]) -> Failure:
    return compile_failure(diagnostics(errors, sources), REMEDIES, sources)


def diagnostics(
    errors: Sequence[tuple[int, int, str]], sources: Sequence[Source]
) -> list[Diagnostic]:
    return [
        Diagnostic(sources[index].name if index >= 0 else "", max(line, 1), _tidy(said))
        for index, line, said in errors
    ]


def _tidy(said: str) -> str:
    first, newline, rest = _QUALIFIER.sub("", said).partition("\n")
    symbol = re.search(r"symbol: +(.+)", rest)
    return f"{first}: {symbol[1]}{newline}{rest}" if symbol else f"{first}{newline}{rest}"


TOOLCHAIN = Java()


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
    """Put a handed-out file in the package where the student's editor has put their copy."""
    name = re.escape(support.name.rpartition("/")[2].removesuffix(".java"))
    code = "\n".join(map(bare, own))
    known = {package_of(each) for each in own}
    named = re.findall(rf"\bimport\s+([\w.]+)\.{name}\s*;", code)
    wild = [p for p in re.findall(r"\bimport\s+(?!javax?\.)([\w.]+)\.\*", code) if p not in known]
    return in_package(support, [*named, *wild, package_of(own[0])][0])
