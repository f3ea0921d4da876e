"""The 40 cases as a course's own suite: for our kit, and for a plain loop over its runner."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import ours
from cases import forty
from measure import Command
from rivals import Rival
from ruamel.yaml import YAML
from students import FILE_NAMES

from grader.languages.java.jars import FIVE, system_jars

_PYTEST = """import pytest
from thirty_one import ThirtyOne


@pytest.mark.parametrize("hands, winner", {cases!r})
def test_case(hands, winner):
    assert ThirtyOne().findWinner(hands) == winner
"""
_UNITTEST = """import unittest

from gradescope_utils.autograder_utils.decorators import weight


class Cases(unittest.TestCase):
"""
_UNITTEST_CASE = """
    @weight(1)
    def test_{:02d}(self):
        from thirty_one import ThirtyOne

        self.assertEqual(ThirtyOne().findWinner({!r}), {})
"""
_JUNIT_CASE = (
    "  @Test void case{:02d}() {{\n"
    "    Assertions.assertEquals({}, new ThirtyOne().findWinner(new String[] {{{}}}));\n  }}\n"
)
_JUNIT_STEPS = (
    'javac -d "$1" -cp "$3" "$2" ThirtyOne.java && java -cp "$1:$3" '
    'org.junit.platform.console.ConsoleLauncher -c Cases --details none --reports-dir "$1"'
)
_CONSOLE = "junit-platform-console junit-platform-reporting picocli opentest4j-reporting-*"


def tests_for(runner: str) -> tuple[str, str]:
    """The file's name and text."""
    cases = list(enumerate(forty()))
    if runner == "pytest":
        return "test_cases.py", _PYTEST.format(cases=forty())
    if runner == "unittest":
        methods = (_UNITTEST_CASE.format(number, *case) for number, case in cases)
        return "test_cases.py", _UNITTEST + "".join(methods)
    methods = (_JUNIT_CASE.format(n, winner, json.dumps(h)[1:-1]) for n, (h, winner) in cases)
    return (
        "Cases.java",
        f"import org.junit.jupiter.api.*;\n\nclass Cases {{\n{''.join(methods)}}}\n",
    )


def write_suite_kit(folder: Path, runner: str, language: str) -> Path:
    """The bundled lab's solution, stub and style rules, with the suite for its only tests."""
    ours.write_kit(folder, whole_lab=False)
    name, text = tests_for(runner)
    (folder / "student_template/thirty_one/test_public.py").unlink()
    (folder / "reference/thirty_one" / name).write_text(text)
    yaml = YAML(typ="safe")
    rubric = yaml.load(folder / "rubric.yaml")
    packages = ["gradescope-utils"] * (runner == "unittest")
    rubric["labs"][ours.LAB] = {
        "points": 100,
        "languages": {language: {"file": FILE_NAMES[language], "packages": packages}},
        "suites": {"cases": {"runner": runner, "tests": name}},
    }
    yaml.dump(rubric, folder / "rubric.yaml")
    return folder


class _Loop(Rival):
    runner: str

    def __init__(self, folder: Path) -> None:
        name, text = tests_for(self.runner)
        self.tests = folder / name
        self.tests.write_text(text)

    def verdicts(self, out: Path) -> list[bool]:
        """Work that does not compile or import has no verdict for any case."""
        cases = [
            each for path in out.glob("*.xml") for each in ElementTree.parse(path).iter("testcase")
        ]
        if self.runner == "junit":
            cases.sort(key=lambda each: each.attrib["name"])
        passed = [each.find("failure") is None and each.find("error") is None for each in cases]
        return passed if len(passed) == len(forty()) else [False] * len(forty())


class PytestLoop(_Loop):
    """With no plugins and no tracebacks, which is its quickest."""

    name, runner = "a pytest loop", "pytest"

    def command(self, work: Path, out: Path) -> Command:
        options = ["-q", "--tb=no", f"--junitxml={out}/results.xml"]
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return Command(
            [sys.executable, "-m", "pytest", self.tests, *options], work.parent, (0, 1, 2), env
        )


class JUnitLoop(_Loop):
    name, runner = "a javac and JUnit loop", "junit"

    def command(self, work: Path, out: Path) -> Command:
        jars = system_jars({}, [FIVE])
        jars += [p for name in _CONSOLE.split() for p in jars[0].parent.glob(f"{name}.jar")]
        arguments = [out, self.tests, ":".join(map(str, jars))]
        return Command(["sh", "-c", _JUNIT_STEPS, "sh", *arguments], work.parent, (0, 1))
