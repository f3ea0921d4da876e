"""Suites for `node --test`, which speaks TAP."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence, Set
from dataclasses import replace

from grader.core.model import Files
from grader.core.text import decode
from grader.kit.lab import Lab
from grader.kit.suite_schema import Suite
from grader.languages.javascript.description import LANGUAGE
from grader.languages.suites.base import Assignment, Framework, SuiteRun, Suites, SuiteTask
from grader.languages.suites.command import CommandRunner
from grader.sandbox.job import Runner

_COMMAND = ("node", "--test", "--test-reporter=tap")
_IMPORTS = 'import {{test as {0}}} from "node:test"; import {0}a from "node:assert";'
_REQUIRES = 'const {0} = require("node:test").test, {0}a = require("node:assert");'
_METHODS = "equal strictEqual deepEqual deepStrictEqual ok throws".split()
_EXPORTED = re.compile(
    r"(?m)^(?:export (?:default )?)?(?:async )?(function|class|const) (\w+)"
    r"( ?\([^)]*\)| = (?:async )?(?:\([^)]*\)|\w+) =>)?"
)


class NodeRunner(CommandRunner):
    def libraries(self, lab: Lab, settings: Suite) -> str:
        return ""

    def ignores(self, name: str) -> bool:
        return name.endswith("package.json") or "node_modules/" in name

    def run(self, task: SuiteTask, runner: Runner) -> SuiteRun:
        planted = f"planted{os.urandom(4).hex()}"
        tests = {n: _with_planted(n, d, planted) for n, d in task.tests.items() if _is_test(d)}
        paths = [f"./{name}" for name in tests]
        commands = {
            "command": (*_COMMAND, *task.settings.args, *paths),
            "only": (*_COMMAND, f"--test-name-pattern={{name}}|{planted}", *paths),
            "must_fail": (planted, *task.settings.must_fail),
        }
        settings = task.settings.model_copy(update=commands)
        return super().run(replace(task, settings=settings, tests={**task.tests, **tests}), runner)

    def spell(self, name: str) -> str:
        own = re.sub(r" #\d+$", "", name).rpartition(" > ")[2]
        return "^" + re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", own) + "$"


def _is_test(content: bytes) -> bool:
    return b"node:test" in content


def _with_planted(name: str, content: bytes, planted: str) -> bytes:
    """It passes if any of the usual assertions has been made to let everything through."""
    is_module = name.endswith(".mjs") or re.search(rb"(?m)^import\b", content)
    body = (
        f"for (const from of [{planted}a, {planted}a.strict]) for (const name of {_METHODS}) "
        "try { from[name](name == 'throws' ? () => {} : 0, 1); return; } catch {} throw 1;"
    )
    test = f'{planted}("{planted}", () => {{ {body} }});'
    return content + f"\n;{(_IMPORTS if is_module else _REQUIRES).format(planted)}{test}\n".encode()


def _recognise(files: Files, programs: Sequence[str]) -> Assignment | None:
    code = [name for name in files if name.endswith(LANGUAGE.endings)]
    tests = [name for name in code if _is_test(files[name])]
    text = " ".join(decode(files[name]) for name in tests)
    helpers = [n for n in code if n not in (*tests, *programs) and re.search(r"(?:^|/)tests?/", n)]
    own = [name for name in programs if name in code] or [
        n for n in code if n not in (*tests, *helpers)
    ]
    own.sort(key=lambda name: -text.count(os.path.splitext(os.path.basename(name))[0]))
    needed = [*helpers, *(name for name in files if name == "package.json")]
    suite = {"runner": "node", "tests": tests, "files": needed}
    return Assignment({"tests": suite}, own) if tests and own else None


def _stub(name: str, text: str, used: Set[str]) -> str:
    found = [each for each in _EXPORTED.finditer(text) if each[2] in used or "default" in each[0]]
    todo = ' {\n  throw new Error("TODO");\n}\n'
    blank = {"class": " {}\n", "const": " = undefined;\n"}
    pieces = [each[0] + (todo if each[3] else blank.get(each[1], f"(){todo}")) for each in found]
    if "module.exports" in text:
        pieces.append(f"module.exports = {{ {', '.join(each[2] for each in found)} }};\n")
    return "\n".join(pieces) or "// TODO\n"


def _frameworks(lab: Lab | None) -> list[Framework]:
    return [Framework("Node.js", "nodejs", lambda: bool(shutil.which("node")))] * (lab is None)


SUITES = Suites({"node": NodeRunner("tap")}, _recognise, _stub, _frameworks)
