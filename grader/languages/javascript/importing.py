"""This finds the tests for Node in a course's folder, and writes stubs."""

from __future__ import annotations

import json
import posixpath
import re
import shlex
from collections.abc import Sequence, Set
from contextlib import suppress
from fnmatch import fnmatchcase

from grader.core.model import Files
from grader.core.text import decode
from grader.languages.javascript.description import LANGUAGE
from grader.languages.javascript.suites import TEST_NAME
from grader.languages.suites.importing import Assignment, Call, Importer, Proposal, Trace

_EXPORTED = re.compile(
    r"(?m)^(?:export (?:default )?)?(?:async )?(function|class|const) (\w+)"
    r"( ?\([^)]*\)| = (?:async )?(?:\([^)]*\)|\w+) =>)?"
)
_ASSIGNED = re.compile(r"(?m)^(?:module\.)?exports\.(\w+) *=")
_RELATIVE = re.compile(r"""(?:from|require\(|import\(?)\s*["'](\.[^"']+)""")
_TODO = ' {\n  throw new Error("TODO");\n}\n'


class NodeImporter(Importer):
    def candidates(self, files: Files, own: Sequence[str]) -> list[str]:
        return [
            name
            for name in own
            if not TEST_NAME.search(name)
            and b"node:test" not in files[name]
            and not re.search(r"\.config\.[cm]?js$", name)
        ]

    def test_files(self, assignment: Assignment) -> list[str]:
        code = (name for name in assignment.files if name.endswith(LANGUAGE.endings))
        return [name for name in code if b"node:test" in assignment.files[name]]

    def usual_command(self, assignment: Assignment, trace: Trace) -> str | None:
        if "--test" in _script(assignment):
            return "npm test"
        tests = self.test_files(assignment)
        return shlex.join(["node", "--test", *tests]) if tests else None

    def plain_form(self, command: str) -> str:
        return re.sub(r"\bnpm (?=t|run)", "npm --offline --no-update-notifier ", command)

    def suites_for(self, assignment: Assignment, call: Call, trace: Trace) -> list[Proposal] | None:
        words = list(call.words)
        if words[0] == "npm" and words[-1] == "test":
            words = shlex.split(_script(assignment))
        if words[:1] != ["node"] or call.folder or {"&&", ";", "|"} & {*words}:
            return None
        named = [posixpath.normpath(each) for each in words[1:] if not each.startswith("-")]
        patterns = [p.replace("**/", "*") for each in named for p in (each, f"{each}/*")]
        tests = [
            name
            for name in self.test_files(assignment)
            if (any(fnmatchcase(name, p) for p in patterns) if named else TEST_NAME.search(name))
        ]
        if not tests:
            return None
        kept = ("--experimental-", "--test-name-pattern=", "--no-", "--test-only")
        args = [each for each in words if each.startswith(kept) and "coverage" not in each]
        return [Proposal({"runner": "node", "tests": tests, "args": args}, is_separable=True)]

    def needed(self, assignment: Assignment) -> list[str]:
        found = list(assignment.written)
        for name in found:
            for path in _RELATIVE.findall(assignment.text(name)):
                names = (assignment.find(path + e, posixpath.dirname(name)) for e in ("", ".js"))
                found += [each for each in names if each and each not in found]
        settings = [name for name in assignment.files if name == "package.json"]
        return [*found[len(assignment.written) :], *settings]

    def stub(self, name: str, text: str, used: Set[str]) -> str:
        found = [
            each for each in _EXPORTED.finditer(text) if each[2] in used or "default" in each[0]
        ]
        blank = {"class": " {}\n", "const": " = undefined;\n", "function": f"(){_TODO}"}
        pieces = [each[0] + (_TODO if each[3] else blank[each[1]]) for each in found]
        names = [each[2] for each in found]
        if re.search(r"module\.exports *=", text):
            pieces.append(f"module.exports = {{ {', '.join(names)} }};\n")
        for each in _ASSIGNED.findall(text):
            value = f"{each};\n" if each in names else f"function (){_TODO}"
            pieces.append(f"exports.{each} = {value}")
        return "\n".join(pieces) or "// TODO\n"


def _script(assignment: Assignment) -> str:
    with suppress(KeyError, ValueError, TypeError):
        return str(json.loads(decode(assignment.files["package.json"]))["scripts"]["test"])
    return ""


IMPORTER = NodeImporter()
