"""Running unittest's own suites, with the decorators of gradescope-utils."""

from __future__ import annotations

import unittest
from collections.abc import Iterator
from typing import Any

from .suite import Suite, import_file

_DECORATED = {"weight": "__weight__", "visibility": "__visibility__", "hide": "__hide_errors__"}


class _Result(unittest.TestResult):
    """Hands out the tests one by one, so that a class's set-up is part of its first test."""

    def __init__(self, suite: Suite, tests: list[tuple[str, unittest.TestCase]]) -> None:
        super().__init__()
        self._suite, self._tests = suite, tests
        self._status, self._facts = "", {}  # type: tuple[str, dict[str, Any]]
        self._set_up: tuple[str, dict[str, Any]] = ("failed", {})

    def in_turn(self) -> Iterator[unittest.TestCase]:
        for file, test in self._tests:
            method: Any = getattr(test, test._testMethodName, None)
            if getattr(method, "__leaderboard_column__", None):
                continue  # Gradescope gives these no points
            name = test.id() if file else self._suite.planted
            facts = {key: getattr(method, key_of, None) for key, key_of in _DECORATED.items()}
            line = getattr(getattr(method, "__code__", None), "co_firstlineno", 0)
            title = test.shortDescription()
            if self._suite.start(name, group=file, title=title, line=line, **facts):
                self._status, self._facts = "", {}
                yield test
                self._suite.inspect_case(test)
                status, facts = (self._status, self._facts) if self._status else self._set_up
                self._suite.end(status, score=getattr(method, "__score__", None), **facts)

    def _note(self, test: object, status: str, error: Any = None, **facts: Any) -> None:
        facts |= self._suite.describe(error[1]) if error else {}
        if not isinstance(test, unittest.TestCase):  # the set-up of a class or a module
            if str(test).startswith("setUp"):
                self._set_up = (status, facts)
        elif self._status != "failed":
            self._status, self._facts = status, facts

    def addSuccess(self, test: unittest.TestCase) -> None:
        self._note(test, "passed")

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        self._note(test, "failed", err)

    def addFailure(self, test: unittest.TestCase, err: Any) -> None:
        self._note(test, "failed", err)

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        if err:
            self._note(test, "failed", err)

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        self._note(test, "passed" if hasattr(test, "test_case") else "skipped", text=reason)

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        self._note(test, "passed")

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        self._note(test, "failed", text="This test is meant to fail, but it passed.")


class _Planted(unittest.TestCase):
    def runTest(self) -> None:
        self.assertEqual(1, 2)


def _cases(found: Any) -> Iterator[unittest.TestCase]:
    for each in found:
        yield from _cases(each) if isinstance(each, unittest.TestSuite) else [each]


def main() -> int:
    suite = Suite()
    tests: list[tuple[str, unittest.TestCase]] = []
    for file in suite.tests:
        if suite.load(file):
            try:
                found = unittest.defaultTestLoader.loadTestsFromModule(import_file(file))
                tests += ((file, each) for each in _cases(found))
            except BaseException as error:
                status = "skipped" if isinstance(error, unittest.SkipTest) else "failed"
                suite.send("end", name=file, status=status, **suite.describe(error))
    suite.load("")
    result = _Result(suite, [*tests, ("", _Planted())])

    class Tests(unittest.TestSuite):
        _cleanup = False

        def __iter__(self) -> Iterator[unittest.TestCase]:
            return result.in_turn()

    Tests().run(result)
    suite.send("done")
    return 0
