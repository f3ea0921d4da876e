"""This reads a course's Java folder: its JUnit tests and their jars. It also writes stubs."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence, Set
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from grader.analysis import syntax
from grader.core.model import Files, Source
from grader.core.text import decode
from grader.languages.braces.bodies import spliced, without_dead_code
from grader.languages.java import jars, toolchain
from grader.languages.java.description import SYNTAX
from grader.languages.java.jdk import current_jdk
from grader.languages.java.toolchain import package_of
from grader.languages.suites.importing import (
    IN_TESTS_FOLDER,
    Assignment,
    Call,
    Importer,
    Proposal,
    Trace,
)

_HAS_TESTS = re.compile(
    r"@(?:[\w.]+\.)?(?:Test|ParameterizedTest|RepeatedTest|TestFactory|Theory)\b"
    r"|extends [\w.]*TestCase\b"
)
_TEST_NAME = re.compile(r"(?:^|/)(?:Test\w*|\w*(?:Tests?|Tester|TestCase))\.java$")
_SUREFIRE_NAME = re.compile(r"(?:^|/)(?:Test\w*|\w*(?:Tests?|TestCase))\.java$")
_BUILD_TOOLS = ("mvn", "mvnw", "gradle", "gradlew", "ant")
_CLASS_PATH = ("-cp", "-classpath", "--class-path", "-jar")
_COUNT = re.compile(r"OK \((\d+) tests?\)|(\d+) tests successful")
_CONSOLE = "junit-platform-console junit-platform-reporting picocli opentest4j-reporting-*"
_LAUNCHERS = ("org.junit.runner.JUnitCore", "org.junit.platform.console.ConsoleLauncher")
_BLANKS = dict.fromkeys("byte short char int long float double".split(), "0") | {"boolean": "false"}
_TODO = 'throw new UnsupportedOperationException("TODO");'


class JavaImporter(Importer):
    programs = ("java", "javac", "mvn", "gradle")

    def candidates(self, files: Files, own: Sequence[str]) -> list[str]:
        texts, found = _bare_texts(files), []
        for name in (each for each in own if each in texts):
            is_test = IN_TESTS_FOLDER.search(name) or _TEST_NAME.search(name)
            has_code = re.search(r"\b(?:class|record|enum)\s", texts[name])
            if has_code and not is_test and not jars.libraries_in([texts[name]]):
                found.append(name)
        return found

    def test_files(self, assignment: Assignment) -> list[str]:
        texts = {
            n: t for n, t in _bare_texts(assignment.files).items() if n not in assignment.written
        }
        tests = [name for name, text in texts.items() if _HAS_TESTS.search(text)]
        while heirs := [n for n in texts if n not in tests and _extends(texts[n], tests)]:
            tests += heirs
        return sorted(tests)

    def usual_command(self, assignment: Assignment, trace: Trace) -> str | None:
        """Give the command for these tests.

        Maven and Gradle would download, so JUnit's own launchers run the tests.
        """
        tests, texts = self.test_files(assignment), _bare_texts(assignment.files)
        own = {name: assignment.files[name] for name in _own_jars(assignment)}
        libraries = jars.libraries_in(texts[name] for name in texts)
        paths = [*own, *map(str, jars.system_jars(own, libraries))]
        mains = [n for n in texts if _TEST_NAME.search(n) and re.search(r"\bmain\s*\(", texts[n])]
        if not tests and not mains:
            return None
        if jars.FIVE in libraries:
            console = (
                p for name in _CONSOLE.split() for p in jars.SYSTEM_FOLDER.glob(f"{name}.jar")
            )
            paths += map(str, console)
        sources = _with_needed(assignment, [*assignment.written, *(tests or mains)])
        bin_folder = current_jdk().home / "bin"
        compiling = [str(bin_folder / "javac"), "-d", ".classes", "-cp", ":".join([".", *paths])]
        path = ":".join([".classes", "src/test/resources", "src/main/resources", ".", *paths])
        java = [str(bin_folder / "java"), "-ea", "-cp", path]
        if not tests:
            steps = [["javac", *compiling[1:], *sources]]
            steps += (["java", *java[1:], _class_name(assignment, name)] for name in mains)
            return " && ".join(map(shlex.join, steps))
        steps = [[*compiling, "-encoding", "UTF-8", *sources]]
        runnable = [
            n
            for n in tests
            if not re.search(r"\b(?:abstract class|interface) " + Path(n).stem, texts[n])
        ]
        five = [name for name in runnable if jars.FOUR not in libraries or "jupiter" in texts[name]]
        if four := [_class_name(assignment, name) for name in runnable if name not in five]:
            steps.append([*java, _LAUNCHERS[0], *four])
        if five:
            selected = [f"--select-class={_class_name(assignment, name)}" for name in five]
            steps.append([*java, _LAUNCHERS[1], "--disable-banner", "--details=summary", *selected])
        return " && ".join(map(shlex.join, steps))

    def suites_for(self, assignment: Assignment, call: Call, trace: Trace) -> list[Proposal] | None:
        program, words = posixpath.basename(call.words[0]), " ".join(call.words)
        tests = [name for name in self.test_files(assignment) if name.startswith(call.folder)]
        is_launcher = program == "java" and re.search(
            r"JUnitCore|ConsoleLauncher|-jar \S*junit", words
        )
        if program in _BUILD_TOOLS:
            chosen = re.search(r"(?:-Dtest=|--tests[ =])(\S+)", words)
            patterns = [p.rpartition(".")[2] for p in chosen[1].split(",")] if chosen else ["*"]
            tests = [n for n in tests if any(fnmatchcase(Path(n).stem, p) for p in patterns)]
            if program.startswith("mvn") and not chosen:
                tests = [name for name in tests if _SUREFIRE_NAME.search(name)]
        elif program != "java":
            return None
        elif not re.search(r"--scan-|--select-package| -p ", words):
            tests = self._named_by(assignment, call, tests, is_launcher=bool(is_launcher))
        elif is_launcher and not re.search(r" -n |--include-classname", words):
            tests = [name for name in tests if _SUREFIRE_NAME.search(name)]
        if not tests:
            return None
        own_jars, added = _jars_of(assignment, call)
        suite: dict[str, Any] = {"runner": "junit", "tests": tests, "files": [*own_jars, *added]}
        suite["files"] += [
            n for n in _with_needed(assignment, tests)[len(tests) :] if _is_helper(assignment, n)
        ]
        suite["args"] = [each for each in call.words if program == "java" and each.startswith("-D")]
        counts = [int(one or other) for one, other in _COUNT.findall(trace.printed)]
        count = sum(counts) if is_launcher and len(counts) == 1 else None
        sees_more = program == "java" and not is_launcher
        return [Proposal(suite, count=count, added=added, is_separable=True, sees_more=sees_more)]

    def _named_by(
        self, assignment: Assignment, call: Call, tests: Sequence[str], *, is_launcher: bool
    ) -> list[str]:
        """List the tests that a class stands for.

        A class on the command line holds tests, or else names them, as a suite or a runner.
        """
        words = {re.split(r"[.=]", word)[-1] for word in call.words}
        texts = _bare_texts(assignment.files)
        named = [name for name in texts if Path(name).stem in words]
        if not is_launcher and not any(jars.libraries_in([texts[name]]) for name in named):
            return []
        for name in named:
            listed = set(re.findall(r"(\w+)\.class\b", texts[name]))
            named += [n for n in texts if Path(n).stem in listed and n not in named]
        return [name for name in tests if name in named]

    def needed(self, assignment: Assignment) -> list[str]:
        found = _with_needed(assignment, assignment.written)
        imported = set(
            re.findall(r"import\s+(?:static\s+)?(\w+\.\w+)", " ".join(map(assignment.text, found)))
        )
        folders = tuple(f"{each.replace('.', '/')}/" for each in imported)
        used = [
            n for n in _own_jars(assignment) if jars.holds_any({n: assignment.files[n]}, folders)
        ]
        resources = [name for name in assignment.files if "src/main/resources/" in name]
        return [*found[len(assignment.written) :], *used, *resources]

    def is_harness(self, name: str) -> bool:
        return name.endswith((".jar", "GradedTest.java"))

    def stub(self, name: str, text: str, used: Set[str]) -> str:
        """Give the classes without their private members, and without what their methods do."""
        code = syntax.read(SYNTAX, text)
        emptied = without_dead_code(syntax.read(SYNTAX, spliced(code, _edits(code))))
        return re.sub(r"\n\s*\n(\s*\n)+", "\n\n", emptied)


IMPORTER = JavaImporter()


def _bare_texts(files: Files) -> dict[str, str]:
    return {
        name: syntax.read(SYNTAX, decode(data)).bare
        for name, data in files.items()
        if name.endswith(".java") and not name.endswith(("module-info.java", "package-info.java"))
    }


def _extends(code: str, files: Sequence[str]) -> bool:
    parents = re.findall(r"\b(?:extends|implements)\s+(?:\w+\.)*(\w+)", code)
    return any(Path(name).stem in parents for name in files)


def _class_name(assignment: Assignment, name: str) -> str:
    package = package_of(Source(name, assignment.text(name)))
    return f"{package}.{Path(name).stem}" if package else Path(name).stem


def _with_needed(assignment: Assignment, names: Sequence[str]) -> list[str]:
    sources = {n: Source(n, assignment.text(n)) for n in assignment.files if n.endswith(".java")}
    start = [sources[name] for name in names if name in sources]
    others = [each for name, each in sources.items() if name not in names]
    return [each.name for each in (*start, *toolchain.needed(start, others))]


def _is_helper(assignment: Assignment, name: str) -> bool:
    """Say whether a file helps the tests.

    Code that uses a test library must be listed, for that library's jar to be found.
    """
    return name not in assignment.written and bool(jars.libraries_in([assignment.text(name)]))


def _own_jars(assignment: Assignment) -> list[str]:
    names = (name for name in assignment.files if name.endswith(".jar"))
    return [name for name in names if not re.search("wrapper|checkstyle", name)]


def _jars_of(assignment: Assignment, call: Call) -> tuple[list[str], dict[str, bytes]]:
    """Give the folder's jars that a command uses, and those from elsewhere that we would lack."""
    pairs = zip(call.words, call.words[1:], strict=False)
    entries = [each for flag, path in pairs if flag in _CLASS_PATH for each in path.split(":")]
    if not entries:
        return _own_jars(assignment), {}
    inside = [posixpath.normpath(posixpath.join(call.folder, each)) for each in entries]
    own = [name for name in _own_jars(assignment) if any(fnmatchcase(name, p) for p in inside)]
    usual = tuple(name for library in jars.LIBRARIES for name in library.jars)
    added = {}
    for entry in (Path(each) for each in entries if each.startswith("/")):
        for path in sorted(entry.parent.glob("*.jar")) if entry.name == "*" else [entry]:
            is_system = path.parent == jars.SYSTEM_FOLDER
            is_usual = entry.name == "*" or path.name.startswith(
                (*usual, "junit", "picocli", "open")
            )
            if path.suffix == ".jar" and path.is_file() and not (is_system and is_usual):
                added[f"lib/{path.name}"] = path.read_bytes()
    return own, added


def _edits(code: syntax.Code) -> Iterator[tuple[int, int, str]]:
    done = 0
    for node in code.find(*SYNTAX.functions, "field_declaration", "static_initializer"):
        if node.start_byte < done:
            continue
        done, body = node.end_byte, node.child_by_field_name("body")
        modifiers = (each for each in node.children if each.type == "modifiers")
        is_private = any("private" in code.text_of(each).split() for each in modifiers)
        margin = " " * node.start_point[1]
        if node.type == "static_initializer" or (is_private and "constructor" not in node.type):
            start = node.start_byte
            comments = (c for c in reversed(code.comments) if c.end_byte <= node.start_byte)
            for comment in comments:
                if code.data[comment.end_byte : start].strip():
                    break
                start = comment.start_byte
            yield len(code.data[:start].rstrip()), node.end_byte, ""
        elif body is not None:
            first = [each for each in syntax.parts(body)[:1] if "constructor_invoc" in each.type]
            lines = [f"{margin * 2}{each}\n" for each in (*map(code.text_of, first), _TODO)]
            yield body.start_byte, body.end_byte, f"{{\n{''.join(lines)}{margin}}}"
        elif node.type == "field_declaration":  # its value may come from what is left out
            for call in (each for each in syntax.walk(node) if each.type == "method_invocation"):
                if call.parent and call.parent.type == "variable_declarator":
                    kind = code.text_of(node.child_by_field_name("type"))
                    yield call.start_byte, call.end_byte, _BLANKS.get(kind, "null")
