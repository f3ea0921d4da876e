"""Telling the solution, the tests and how they are built in a course's C or C++ folder."""

from __future__ import annotations

import posixpath
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Sequence, Set
from pathlib import Path
from typing import Any

from grader.analysis import syntax
from grader.core.disk import write_tree
from grader.core.model import Files, Source
from grader.core.text import decode
from grader.languages import language, language_of
from grader.languages.braces.bodies import spliced
from grader.languages.braces.syntax import declarators, declares_function
from grader.languages.native import units
from grader.languages.suites.base import Assignment

_FRAMEWORK_FILE = re.compile(r"(?i)(?:^|/)(?:unity[^/]*|catch[^/]*|g(?:test|mock)[^/]*)(?:$|/)")
_SIGNS = {
    "googletest": r"include\s*[<\"]gtest/|include\s*[<\"]gmock/",
    "catch2": r"(?i)include\s*[<\"][^\n]*catch[^/\n]*\.hpp",
    "unity": r"include\s*[<\"][^\n]*unity(?:_fixture)?\.h",
}
_TEST_NAME = re.compile(r"(?i)test|check|spec")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_TARGETS = ("test", "tests", "check", "run_tests", "run-tests", "unittest", "all")


def is_code(name: str) -> bool:
    found = language_of(name, headers=True)
    return bool(found and found.has_sanitizers)


def recognise(language_id: str, files: Files, programs: Sequence[str]) -> Assignment | None:
    texts = {name: decode(data) for name, data in files.items() if is_code(name)}
    vendored = [n for n in texts if _FRAMEWORK_FILE.search(n) and n not in programs]
    rest = {name: text for name, text in texts.items() if name not in vendored}
    is_cpp = any((found := language_of(name)) and found.id == "cpp" for name in rest)
    if is_cpp != (language_id == "cpp"):
        return None
    mains = [n for n in rest if units.has_main(language_id, Source(n, rest[n]))]
    runner = next(
        (r for r, sign in _SIGNS.items() if re.search(sign, "\n".join(rest.values()))), ""
    )
    if runner:
        staff = [n for n in rest if re.search(_SIGNS[runner], rest[n]) and n not in programs]
    else:
        runner, choices = "asserts", [name for name in mains if name not in programs]
        staff = [name for name in choices if _TEST_NAME.search(name)]
        staff = staff or [name for name in choices if "assert(" in rest[name].replace(" ", "")]
    tests = [name for name in staff if language_of(name)]
    helpers = [
        n
        for n in rest
        if n not in (*tests, *programs)
        and (n in staff or re.search(r"(?i)(?:^|[/_])tests?[/_.]", n))
    ]
    others = [name for name in rest if name not in (*tests, *helpers)]
    own = [name for name in programs if name in rest] or [n for n in others if n not in mains]
    code = " ".join([*tests * 5, *(rest[name] for name in tests)])
    own = sorted(own, key=lambda n: (not language_of(n), -code.count(Path(n).stem), n))
    if not tests or not own:
        return None
    programs_of_tests = [name for name in tests if name in mains]
    groups = {"tests": tests}
    if len(programs_of_tests) > 1:  # each is a program, and so a suite, of its own
        shared = [name for name in tests if name not in mains]
        groups = {
            re.sub(r"\W", "-", Path(n).stem).strip("_-"): [n, *shared] for n in programs_of_tests
        }
    suites: dict[str, dict[str, Any]] = {}
    notes: list[str] = []
    for name, group in groups.items():
        suites[name] = {"runner": runner, "tests": group, "files": [*helpers, *vendored]}
        if made := _by_make(files, group[0]):
            spare = [n for n in tests if n not in group]
            suites[name] |= made | {"files": [*made["files"], *suites[name]["files"], *spare]}
    is_made = all("build" in each for each in suites.values())
    if not is_made and any(name in files for name in _MAKEFILES):
        notes.append(
            "No target of the Makefile was seen to build the tests, so they are compiled plainly."
        )
    if not any(each.get("no_leaks") for each in suites.values()):
        notes.append("To require that no memory leaks, add `no_leaks: true` to the suite.")
    flags = [] if is_made else list(_flags(files, language_id))
    support = [name for name in others if name not in own]
    return Assignment(suites, own, {"flags": flags}, support, notes)


def _by_make(files: Files, test: str) -> dict[str, Any]:
    """A dry run of the course's own Makefile shows which program holds the tests."""
    makefiles = [name for name in files if name in _MAKEFILES or name.endswith(".mk")]
    if not makefiles:
        return {}
    with tempfile.TemporaryDirectory() as folder:
        write_tree(Path(folder), files)

        def dry_run(*target: str) -> str:
            try:
                done = subprocess.run(
                    ["make", "-n", "-B", *target], cwd=folder, capture_output=True, timeout=60
                )
            except (OSError, subprocess.TimeoutExpired):
                return ""
            return decode(done.stdout).replace("\\\n", " ") if done.returncode == 0 else ""

        for target in (*([each] for each in _TARGETS), [], [Path(test).stem]):
            said = dry_run(*target)
            if program := _program_with(said, Path(test).stem):
                build = [program] if _program_with(dry_run(program), Path(test).stem) else target
                checks_memory = re.search(r"valgrind|-fsanitize=\S*(?:address|leak)", said)
                made = {"build": shlex.join(["make", *build]), "program": program}
                return made | {"files": makefiles, "no_leaks": bool(checks_memory)}
    return {}


def _program_with(commands: str, stem: str) -> str:
    for line in commands.split("\n"):
        made = re.search(r"\s-o\s*(\S+)", line)
        if (
            made
            and not re.search(r"\s-c\b", line)
            and re.search(rf"(?:\b{re.escape(stem)}|\*)\.(?:o|c)", line)
        ):
            return posixpath.normpath(made[1])
    return ""


def _flags(files: Files, language_id: str) -> Iterator[str]:
    """What CMakeLists.txt says in so many words. CMake itself is not run."""
    text = decode(files.get("CMakeLists.txt", b""))
    standard = re.search(r"\b(?:CXX|C)_STANDARD\s+(\d+)|\bc(?:xx)?_std_(\d+)", text)
    if standard:
        yield f"-std=gnu{'++' * (language_id == 'cpp')}{standard[1] or standard[2]}"
    yield from dict.fromkeys(re.findall(r"(?<![\w-])-W[a-z][\w=-]+", text))


def stub(language_id: str, name: str, text: str, used: Set[str]) -> str:
    """The file without its helpers and variables, and without what its functions do."""
    described = language(language_id).syntax
    assert described is not None
    code = syntax.read(described, text)
    edits = list(_edits(code, is_header=not language_of(name)))
    emptied = re.sub(r"\n\s*\n(\s*\n)+", "\n\n", spliced(code, edits))
    needs_abort = any(new for _, _, new in edits) and "stdlib" not in emptied
    return "#include <stdlib.h>\n" * needs_abort + emptied


def _edits(code: syntax.Code, is_header: bool) -> Iterator[tuple[int, int, str]]:
    done = 0
    for node in code.find("function_definition", "declaration", "namespace_definition"):
        body, text = node.child_by_field_name("body"), code.text_of(node, 200)
        is_own = text.startswith(("static ", "namespace {", "namespace\n{")) and not is_header
        if node.start_byte < done or not (is_own or (body and node.type == "function_definition")):
            continue
        done = node.end_byte
        if is_own or body is None or code.function_name(node) == "main":
            yield node.start_byte, node.end_byte, ""
            continue
        declarator = node.child_by_field_name("declarator")
        layers = declarators(declarator) if declares_function(declarator) else []
        parameters = syntax.parts(layers[-2].child_by_field_name("parameters") if layers else None)
        names = (declarators(each.child_by_field_name("declarator"))[-1:] for each in parameters)
        unused = [
            f"(void){code.text_of(n)};" for each in names for n in each if n.type == "identifier"
        ]
        margin = " " * node.start_point[1]
        lines = "".join(f"{margin}  {line}\n" for line in (*unused, "abort(); /* TODO */"))
        yield body.start_byte, body.end_byte, f"{{\n{lines}{margin}}}"
