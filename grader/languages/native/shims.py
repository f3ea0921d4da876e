"""This puts a script before each compiler that a course's own build may call, to add our flags."""

from __future__ import annotations

import os
import posixpath
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from grader.core.disk import write_tree
from grader.kit.lab import Lab
from grader.languages import language_of
from grader.languages.compiled.build_cache import BuildCache, Tool
from grader.languages.native.building import compile_support
from grader.languages.native.compilers import Compiler, find_compiler
from grader.languages.native.suite_sources import SUITE_RUNTIME
from grader.languages.suites.environment import UNLIMITED

_NAME = re.compile(rb"(?<![\w+-])(?:gcc|g\+\+|clang\+\+|clang)(?:-\d+)?(?![\w+-])")
_USUAL_NAMES = ("cc", "gcc", "clang", "c++", "g++", "clang++")
_OURS_LAST = ("-g", "-fdiagnostics", "-fmax-errors")  # the others give way to the course's flags
_MOST_BYTES = 2**18  # of a Makefile or a script


def shimmed(
    cache: BuildCache,
    compiler: Compiler,
    lab: Lab,
    flags: Sequence[str] = (),
    objects: Sequence[Path] = (),
    program: str = "",
) -> Tool:
    """Give compilers that add `flags` to their own, and `objects` when they link `program`."""

    def make() -> Tool:
        folder = cache.runner.new_folder()
        named = _named_in(lab)
        for_sanitized = compile_support(cache, compiler, SUITE_RUNTIME / "no_leak_search.c")
        readable = [str(folder), str(for_sanitized.parent), *compiler.tool.readable]
        for name in {*_USUAL_NAMES, *named}:
            other = _other_than(compiler, name) if name in named else None
            real = other.path if other else _usual_for(name, compiler)
            script = _script(real, other or compiler, flags, objects, program, for_sanitized)
            write_tree(folder, {name: script.encode()})
            readable += other.tool.readable if other else ()
        if program:
            write_tree(folder, {"rm": b"#!/bin/sh\n"})  # a recipe may clear up after the tests
        for shim in folder.iterdir():
            shim.chmod(0o755)
        path = ":".join(filter(None, [str(folder), compiler.tool.env.get("PATH")]))
        return Tool(tuple(dict.fromkeys(readable)), {**compiler.tool.env, "PATH": path})

    return cache.once(("shims", compiler.path, lab.fingerprint, *flags, *objects, program), make)


def _named_in(lab: Lab) -> set[str]:
    files = {**lab.template, **lab.reference}
    texts = [
        content
        for name, content in files.items()
        if not language_of(name, headers=True) and len(content) < _MOST_BYTES
    ]
    for suite in lab.settings.suites.values():
        texts.append(" ".join((*suite.build, *suite.steps)).encode())
    return {name.decode() for text in texts for name in _NAME.findall(text)}


def _other_than(compiler: Compiler, name: str) -> Compiler | None:
    """Give the compiler of this name if it is installed, and is not of the usual one's set."""
    if name in _USUAL_NAMES and name.startswith("clang") == compiler.is_clang:
        return None
    search_path = os.environ.get("PATH", "")
    return find_compiler((name,), compiler.language, compiler.standard_flag, search_path)


def _usual_for(name: str, compiler: Compiler) -> str:
    for_c, for_cpp = ("clang", "clang++") if compiler.is_clang else ("gcc", "g++")
    return shutil.which(for_cpp if "++" in name else for_c) or compiler.path


def _script(
    real: str,
    compiler: Compiler,
    flags: Sequence[str],
    objects: Sequence[Path],
    program: str,
    for_sanitized: Path,
) -> str:
    ours = [*compiler.flags, *flags]
    if compiler.is_clang:
        ours = [each.replace("-fmax-errors", "-ferror-limit") for each in ours]
    after = shlex.join(each for each in ours if each.startswith(_OURS_LAST))
    start = f"exec {shlex.quote(real)} {shlex.join(ours)}"
    run = f'{start} "$@" {after}'
    # Our objects go first, so that a library such as gtest_main is not asked for its `main`.
    first, last = shlex.join(map(str, objects)), shlex.join(compiler.link_flags)
    link = f'{start} {first} ${{extra:+"$extra"}} "$@" {after} {last}'
    output = shlex.quote(posixpath.basename(program))
    links_program = f'*" -o"*{output}" "*' if program not in ("", "a.out") else "*"
    return (
        f"#!/bin/sh\n{UNLIMITED}\nextra=\n"
        f'case "$*" in *-fsanitize=*address*) extra={shlex.quote(str(for_sanitized))};; esac\n'
        f'case " $* " in\n*" -c "*|*" -E "*|*" -M "*|*" -MM "*|*" --compile "*) ;;\n'
        f"{links_program}) {link};;\nesac\n{run}\n"
    )
