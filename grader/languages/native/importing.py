"""This reads a course's C or C++ folder: which programs test it, and how they are built."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence, Set
from itertools import pairwise
from pathlib import Path
from typing import Any

from grader.analysis import syntax
from grader.core.model import Files, Source
from grader.core.text import decode
from grader.languages import language_of
from grader.languages.braces.bodies import spliced, without_dead_code
from grader.languages.braces.syntax import declarators, declares_function
from grader.languages.native import units
from grader.languages.native.suite_building import is_code, with_includes
from grader.languages.native.suite_sources import has_asserting_main
from grader.languages.suites import recipes
from grader.languages.suites.importing import (
    IN_TESTS_FOLDER,
    Assignment,
    Call,
    Importer,
    Proposal,
    Trace,
    prints_verdicts,
)

_FRAMEWORK_FILE = re.compile(r"(?i)(?:^|/)(?:unity[^/]*|catch[^/]*|g(?:test|mock)[^/]*)(?:$|/)")
_SIGNS = {
    "googletest": r"include\s*[<\"]gtest/|include\s*[<\"]gmock/",
    "catch2": r"(?i)include\s*[<\"][^\n]*catch[^/\n]*\.hpp",
    "unity": r"include\s*[<\"][^\n]*unity(?:_fixture)?\.h",
}
_TEST_NAME = re.compile(r"(?i)(?:^|[/_-])(?:unit)?test|tests?(?:er)?[_.-]|(?:^|/)checks?\.|spec\.")
_UNTOUCHABLE = re.compile(r"(?i)\b(?:do not|don't) (?:modify|edit|change) this file")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_FILTER = "--gtest_filter="
_KEPT_FLAG = re.compile(
    r"-std=.*|-D.+|-U.+|-W(?!l,).+|-pedantic.*|-l.+|-f(?:un)?signed-char|-fopenmp"
)
_TEST_LIBRARY = re.compile(r"-l(?:gtest|gmock|Catch|check|cunit|criterion|cmocka|subunit)")


class NativeImporter(Importer):
    def __init__(self, language_id: str) -> None:
        self._language = language_id

    def candidates(self, files: Files, own: Sequence[str]) -> list[str]:
        """List the files that students may write.

        A header that only declares is the course's. One with code or fields may not be.
        """
        texts = {name: decode(files[name]) for name in files if is_code(name)}
        found = [
            name
            for name, text in texts.items()
            if not _is_for_testing(name, text) and not _UNTOUCHABLE.search(text[:1000])
        ]
        programs = [name for name in found if language_of(name)]
        included = {each for name in programs for each in with_includes(name, files)}
        headers = [
            name
            for name in found
            if name not in programs
            and (name in included or not programs)
            and self._has_code(name, texts[name])
        ]
        return [*programs, *headers]

    def _has_code(self, name: str, text: str) -> bool:
        code = units.read("cpp", Source(name, text))
        return bool(code.find("function_definition") or re.search(r"\bprivate\s*:", code.bare))

    def test_files(self, assignment: Assignment) -> list[str]:
        return [
            name
            for name in assignment.files
            if is_code(name)
            and language_of(name)
            and name not in assignment.written
            and not _FRAMEWORK_FILE.search(name)
            and _is_for_testing(name, assignment.text(name))
        ]

    def usual_command(self, assignment: Assignment, trace: Trace) -> str | None:
        tests = self.test_files(assignment)
        if not tests:
            return None
        if not assignment.files.keys().isdisjoint(_MAKEFILES):
            for goal in ([], *([Path(name).stem] for name in tests[:5])):
                programs = _made_from(assignment, tests, trace.run(["make", "-n", "-B", *goal], ""))
                if programs:
                    goals = [Path(n).stem for n in tests] if goal and len(tests) > 1 else goal
                    if goals != goal:
                        programs = (
                            _made_from(
                                assignment, tests, trace.run(["make", "-n", "-B", *goals], "")
                            )
                            or programs
                        )
                    steps = [shlex.join(["make", *goals]), *(f"./{each}" for each in programs)]
                    return " && ".join(steps)
        return self._plain_command(assignment, tests)

    def _plain_command(self, assignment: Assignment, tests: Sequence[str]) -> str:
        """Make up a command, in which each `main` among the tests is a program of all the other
        code.
        """
        sources = [name for name in assignment.files if is_code(name) and language_of(name)]
        mains = [name for name in sources if self._has_main(assignment, name)]
        included = {
            n for each in sources for n in with_includes(each, assignment.files) if n != each
        }
        shared = [name for name in sources if name not in mains and name not in included]
        folders = sorted({posixpath.dirname(n) or "." for n in assignment.files if is_code(n)})
        flags = [
            *_cmake_flags(assignment.files, self._language),
            *(f"-I{each}" for each in folders),
        ]
        code = "\n".join(map(assignment.text, tests))
        libraries = ["-lm", "-pthread"]
        if _framework_in(code) == "googletest" and not any("gtest" in name for name in sources):
            libraries[:0] = (
                ["-lgmock", "-lgtest_main", "-lgtest"]
                if "gmock" in code
                else ["-lgtest_main", "-lgtest"]
            )
        if "catch2/catch_" in code:
            libraries[:0] = ["-lCatch2Main", "-lCatch2"]
        steps = []
        for main in [[name] for name in mains if name in tests] or [[]]:
            program = f"{Path(main[0]).stem}.run" if main else "tests.run"
            compiler = "c++" if self._language == "cpp" else "cc"
            steps.append(shlex.join([compiler, *flags, *main, *shared, "-o", program, *libraries]))
            steps.append(f"./{program}")
        return " && ".join(steps)

    def _has_main(self, assignment: Assignment, name: str) -> bool:
        """Say whether a file has a `main`.

        A macro of a framework or of the course's may be what defines it.
        """
        text = assignment.text(name)
        if units.has_main(self._language, Source(name, text)):
            return not _FRAMEWORK_FILE.search(name)
        headers = (decode(data) for data in with_includes(name, assignment.files).values())
        macros = (m for each in headers for m in re.findall(r"#define (\w+).*\bint main\b", each))
        return any(re.search(rf"(?m)^{each}\b", text) for each in macros)

    def suites_for(self, assignment: Assignment, call: Call, trace: Trace) -> list[Proposal] | None:
        words = list(call.words)
        if words[0] == "timeout":
            words = words[2:]
        checks_memory = words[:1] == ["valgrind"] and any("--error-exitcode" in w for w in words)
        valgrind = words[0] == "valgrind"
        if valgrind:
            words = words[next((n for n, w in enumerate(words) if n and w[0] != "-"), 0) :]
        program = posixpath.normpath(posixpath.join(call.folder, words[0]))
        link = next((each for each in reversed(trace.builds) if _output_of(each) == program), None)
        if link is None or call.folder:
            return None
        sources = _sources_of(assignment, link, trace.builds)
        staffs = [name for name in sources if name not in assignment.written]
        own = [name for name in staffs if not _FRAMEWORK_FILE.search(name)]
        runner = _framework_in("\n".join(_with_own_headers(assignment, n) for n in own))
        mains = [name for name in own if self._has_main(assignment, name)]
        tests = (
            [n for n in own if _framework_in(_with_own_headers(assignment, n))] if runner else mains
        )
        if not tests or (not runner and self._is_mixed(assignment, tests[0])):
            return None
        if runner != "unity" and runner and self._language == "c":
            return None
        needed = {each for name in staffs for each in with_includes(name, assignment.files)}
        is_listed = (n for n in sorted(needed) if n in staffs or _FRAMEWORK_FILE.search(n))
        suite: dict[str, Any] = {"runner": runner or "asserts", "tests": tests}
        suite |= {"files": [name for name in is_listed if name not in tests], "args": words[1:]}
        flags = " ".join(link.words)
        if checks_memory or re.search(r"-fsanitize=\S*(?:address|leak)", flags):
            is_off = "detect_leaks=0" in " ".join(trace.lines) or (
                valgrind and "--leak-check" not in " ".join(call.words)
            )
            suite["sanitize" if is_off else "no_leaks"] = True
        if trace.is_given or any(line.startswith("make") for line in trace.lines):
            suite |= {"build": _build_command(program, link, trace), "program": program}
            suite["files"] += [name for name in assignment.files if name in _MAKEFILES]
        name = re.sub(r"\W", "-", Path(program).name.partition(".")[0]).strip("_-")
        code = units.read(self._language, Source(tests[0], assignment.text(tests[0])))
        is_one_program = not runner and not has_asserting_main(code)
        return [Proposal(suite, name if len(name) > 1 else "tests", is_one_program=is_one_program)]

    def joined(self, proposals: list[Proposal]) -> list[Proposal]:
        """Make one suite of those that build the same program.

        A course may have a goal for each part, which runs one program with another filter.
        """
        kept: list[Proposal] = []
        for each in proposals:
            rest, chosen = _without_filter(each.suite)
            twin = next((p for p in kept if chosen and _without_filter(p.suite)[0] == rest), None)
            if twin and (earlier := _without_filter(twin.suite)[1]):
                twin.suite["args"] = [*rest["args"], f"{_FILTER}{earlier}:{chosen}"]
            else:
                kept.append(each)
        return kept

    def _is_mixed(self, assignment: Assignment, name: str) -> bool:
        """Say whether tests both assert and print verdicts.

        Verdicts that are printed between assertions can only be read from a whole run.
        """
        code = units.read(self._language, Source(name, assignment.text(name)))
        return has_asserting_main(code) and prints_verdicts(_with_own_headers(assignment, name))

    def needed(self, assignment: Assignment) -> list[str]:
        code = {name: data for name, data in assignment.files.items() if is_code(name)}
        own = [Source(name, assignment.text(name)) for name in assignment.written if name in code]
        others = [
            Source(name, decode(data))
            for name, data in code.items()
            if name not in assignment.written
            and not (
                language_of(name)
                and (self._has_main(assignment, name) or _is_for_testing(name, decode(data)))
            )
        ]
        found = [each.name for each in units.companions(self._language, own, others)]
        stems = {posixpath.splitext(posixpath.basename(name))[0] for name in assignment.written}
        twins = [n for n in code if not language_of(n) and Path(n).stem in stems]
        return [name for name in dict.fromkeys([*found, *twins]) if name not in assignment.written]

    def is_harness(self, name: str) -> bool:
        return name in _MAKEFILES or bool(_FRAMEWORK_FILE.search(name))

    def settings(
        self, assignment: Assignment, tests: Sequence[str], trace: Trace
    ) -> dict[str, Any]:
        """Give the course's flags, so that `grader check` compiles the work as the course does."""
        for call in trace.builds:
            if any(
                assignment.find(word, call.folder) in (*assignment.written, *tests)
                for word in call.words
            ):
                flags = [each for each in call.words[1:] if _KEPT_FLAG.fullmatch(each)]
                flags = [each for each in flags if not _TEST_LIBRARY.match(each) and each != "-lm"]
                return {"flags": list(dict.fromkeys(flags))}
        return {}

    def stub(self, name: str, text: str, used: Set[str]) -> str:
        """Give the file without its helpers and variables, and without what its functions do."""
        code = units.read(self._language, Source(name, text))
        edits = list(_edits(code, is_header=not language_of(name)))
        emptied = without_dead_code(units.read(self._language, Source(name, spliced(code, edits))))
        emptied = re.sub(r"\n\s*\n(\s*\n)+", "\n\n", emptied)
        if any(new for _, _, new in edits) and "stdlib" not in emptied:
            return f"#include <stdlib.h>\n{emptied}"
        return emptied


C_IMPORTER, CPP_IMPORTER = NativeImporter("c"), NativeImporter("cpp")


def _without_filter(suite: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """Give a suite without GoogleTest's filter, and the tests that this chooses."""
    args = suite.get("args", [])
    filters = [each for each in args if re.fullmatch(rf"{_FILTER}[^-]+", each)]
    rest = suite | {"args": [each for each in args if each not in filters]}
    return rest, filters[-1].removeprefix(_FILTER) if filters else ""


def _is_for_testing(name: str, text: str) -> bool:
    is_named = _TEST_NAME.search(name) or IN_TESTS_FOLDER.search(name)
    return bool(is_named or _FRAMEWORK_FILE.search(name) or _framework_in(text))


def _framework_in(text: str) -> str:
    return next((name for name, sign in _SIGNS.items() if re.search(sign, text)), "")


def _with_own_headers(assignment: Assignment, name: str) -> str:
    files = with_includes(name, assignment.files)
    own = (n for n in files if not _FRAMEWORK_FILE.search(n) and n not in assignment.written)
    return "\n".join(decode(files[each]) for each in own)


def _output_of(call: Call) -> str:
    words = list(call.words)
    given = [
        word[2:] or after
        for word, after in zip(words, [*words[1:], ""], strict=True)
        if word.startswith("-o")
    ]
    if posixpath.basename(words[0]) == "ar":
        given = [word for word in words if word.endswith(".a")][:1]
    if not given and "-c" in words:
        return ""
    return posixpath.normpath(posixpath.join(call.folder, given[-1] if given else "a.out"))


def _sources_of(assignment: Assignment, link: Call, builds: Sequence[Call]) -> list[str]:
    """Follow a program back through its objects and archives to the files that it is made of."""
    calls, found = [link], []
    for call in calls:
        for word in call.words[1:]:
            path = posixpath.normpath(posixpath.join(call.folder, word))
            named = (
                [
                    n
                    for n in assignment.files
                    if Path(n).match(path) and n.count("/") == path.count("/")
                ]
                if "*" in word
                else [path]
            )
            found += [n for n in named if n in assignment.files and is_code(n) and language_of(n)]
            if word.endswith((".o", ".a")):
                calls += [each for each in builds if each not in calls and _makes(each, path)]
    return list(dict.fromkeys(found))


def _makes(call: Call, path: str) -> bool:
    if output := _output_of(call):
        return Path(output).match(path)
    return any(Path(word).stem == Path(path).stem or "*" in word + path for word in call.words[1:])


def _made_from(assignment: Assignment, tests: Sequence[str], dry_run: tuple[int, str]) -> list[str]:
    """List the programs that a dry run of make would link with some of the tests."""
    code, said = dry_run
    lines = said.replace("\\\n", " ").split("\n") if code == 0 else []
    calls = [Call(w) for line in lines for w in recipes.commands_in(line) if recipes.is_builder(w)]
    links = [each for each in calls if "-c" not in each.words and "make" not in each.words[0]]
    made = [c for c in links if not {*tests}.isdisjoint(_sources_of(assignment, c, calls))]
    return [path for path in map(_output_of, made) if not path.endswith((".a", ".so"))]


def _build_command(program: str, link: Call, trace: Trace) -> str:
    """Prefer the program's own target, which builds nothing else and runs nothing."""
    makes = [
        words for line in trace.lines for words in recipes.commands_in(line) if words[0] == "make"
    ]
    for words in sorted(makes, key=lambda each: not any("=" in word for word in each)):
        options = [word for word in words[1:] if "=" in word]
        for before, word in pairwise(words):
            options += [before, word] if before in ("-f", "-C") else []
        code, said = trace.run(["make", "-n", "-B", *options, program], "")
        if code == 0 and " ".join(link.words[-3:]) in " ".join(said.split()):
            return shlex.join(["make", *options, program])
    building = [line for line in trace.lines if recipes.only_prepares(line)]
    if len(building) == 1 and makes:
        return building[0]
    return shlex.join(["sh", "-c", "; ".join(building)])


def _cmake_flags(files: Files, language_id: str) -> Iterator[str]:
    """Give what CMakeLists.txt says in so many words. CMake itself is not run."""
    text = decode(files.get("CMakeLists.txt", b""))
    if standard := re.search(r"\b(?:CXX|C)_STANDARD\s+(\d+)|\bc(?:xx)?_std_(\d+)", text):
        dialect = "gnu++" if language_id == "cpp" else "gnu"
        yield f"-std={dialect}{standard[1] or standard[2]}"
    yield from dict.fromkeys(re.findall(r"(?<![\w-])-W[a-z][\w=-]+", text))


def _edits(code: syntax.Code, is_header: bool) -> Iterator[tuple[int, int, str]]:
    done = 0
    for node in code.find("function_definition", "declaration", "namespace_definition"):
        body, text = node.child_by_field_name("body"), code.text_of(node, 200)
        is_own = text.startswith(("static ", "namespace {", "namespace\n{")) and not is_header
        if node.start_byte < done or not (is_own or (body and node.type == "function_definition")):
            continue
        done = node.end_byte
        if is_own or body is None:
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
