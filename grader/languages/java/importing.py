"""Telling the solution and its JUnit tests in a course's folder: flat, Maven or Gradle."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence, Set

from grader.analysis import syntax
from grader.core.model import Files
from grader.core.text import decode
from grader.languages.braces.bodies import spliced
from grader.languages.java import jars
from grader.languages.java.description import SYNTAX
from grader.languages.suites.base import STAFFS_ANSWER, Assignment

HAS_TESTS = re.compile(
    r"@(?:[\w.]+\.)?(?:Test|ParameterizedTest|RepeatedTest|TestFactory|Theory)\b"
    r"|extends [\w.]*TestCase\b"
)
_DEPENDENCY = re.compile(
    r"<artifactId>([\w.-]+)</artifactId>\s*<(?:version|scope)|[\"'][\w.]+:([\w.-]+)"
)
_KNOWN = re.compile(r"junit|assertj|hamcrest|plugin|surefire")
_BLANKS = dict.fromkeys("byte short char int long float double".split(), "0") | {"boolean": "false"}
_TODO = 'throw new UnsupportedOperationException("TODO");'


def recognise(files: Files, programs: Sequence[str]) -> Assignment | None:
    texts = {
        name: syntax.read(SYNTAX, decode(data)).bare
        for name, data in files.items()
        if name.endswith(".java") and not name.endswith(("module-info.java", "package-info.java"))
    }
    tests = [
        name for name, text in texts.items() if HAS_TESTS.search(text) and name not in programs
    ]
    helpers = [
        name
        for name, text in texts.items()
        if name not in (*tests, *programs)
        and (re.search(r"(?:^|/)tests?/", name) or jars.libraries_in([text]))
    ]
    while heirs := [n for n in texts if n not in (*tests, *programs) and extends(texts[n], tests)]:
        tests += heirs
    others = [name for name in texts if name not in (*tests, *helpers)]
    code = " ".join([*map(posixpath.basename, tests * 20), *(texts[name] for name in tests)])

    def mentions(name: str) -> int:
        return len(re.findall(rf"\b{re.escape(posixpath.basename(name)[:-5])}(?:\b|Test)", code))

    guessed = [name for name in others if not STAFFS_ANSWER.search(name)] or others
    own = sorted([n for n in programs if n in texts] or guessed, key=mentions, reverse=True)
    if not tests or not own:
        return None
    kit = [name for name in files if name.endswith(".jar") and "wrapper" not in name]
    resources = [name for name in files if "src/test/resources/" in name]
    suite = {"runner": "junit", "tests": tests}
    needed = [name for name in (*helpers, *kit, *resources) if name not in tests]
    builds = (
        decode(files.get(name, b"")) for name in ("pom.xml", "build.gradle", "build.gradle.kts")
    )
    named = {one or other for text in builds for one, other in _DEPENDENCY.findall(text)}
    unknown = sorted(name for name in named if not _KNOWN.search(name))
    notes = [
        f"Nothing is downloaded. If {', '.join(unknown)} is needed, list its jar under `files`."
    ]
    # What only the tests use, such as a solution to compare with, stays with them.
    support = _used_by(own, {name: texts[name] for name in (*own, *others)})
    needed += [name for name in others if name not in (*own, *support)]
    suites = {"tests": suite | {"files": needed}}
    return Assignment(suites, own, {}, support, notes * bool(unknown), is_separable=True)


def extends(code: str, files: Iterable[str]) -> bool:
    """Whether it inherits from the class of one of these files."""
    parents = re.findall(r"\b(?:extends|implements)\s+(?:\w+\.)*(\w+)", code)
    return any(posixpath.basename(name).removesuffix(".java") in parents for name in files)


def _used_by(programs: Sequence[str], texts: dict[str, str]) -> list[str]:
    found = list(programs)
    for name in found:
        words = {f"{word}.java" for word in re.findall(r"\w+", texts[name])}
        found += [n for n in texts if n not in found and posixpath.basename(n) in words]
    return found[len(programs) :]


def stub(name: str, text: str, used: Set[str]) -> str:
    """The classes without their private members, and without what their methods do."""
    code = syntax.read(SYNTAX, text)
    return re.sub(r"\n\s*\n(\s*\n)+", "\n\n", spliced(code, _edits(code)))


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
