"""This runs unittest's own runner, or that of gradescope-utils, with a result that reports."""

from __future__ import annotations

import contextlib
import inspect
import io
import sys
import unittest
from collections.abc import Iterator
from typing import Any
from unittest import mock

from .observer import MOST_TEXT, Observer

_GRADESCOPE = "gradescope_utils.autograder_utils.json_test_runner"
_DECORATED = {"weight": "__weight__", "visibility": "__visibility__", "hide": "__hide_errors__"}


def _class_name(test: object) -> str:
    return f"{type(test).__module__}.{type(test).__qualname__}"


def _method_of(test: unittest.TestCase) -> Any:
    return getattr(test, test.id().rpartition(".")[2], None)


def _passed_over() -> None:
    raise unittest.SkipTest("It ended an earlier process, or has reported already.")


class _Planted(unittest.TestCase):
    def runTest(self) -> None:
        self.assertEqual(1, 2)


class _Reporter(unittest.TestResult):
    """This reports each test.

    It comes before the runner's own result class, and passes every call on to that.
    """

    observer: Observer
    files: dict[int, str]  # by the id of a test

    def startTest(self, test: unittest.TestCase) -> None:
        method = _method_of(test)
        self._status, self._skipped_parts = "", 0
        self._facts: dict[str, Any] = {}
        self._entries = len(getattr(self, "results", ()))
        self._is_test = not getattr(method, "__leaderboard_column__", None)
        name = self.observer.planted if isinstance(test, _Planted) else test.id()
        if self._is_test and not self.observer.start(name, **self._facts_of(test, method)):
            test.setUp = _passed_over  # type: ignore[method-assign]
        super().startTest(test)

    def _facts_of(self, test: unittest.TestCase, method: Any) -> dict[str, Any]:
        facts = {key: getattr(method, name, None) for key, name in _DECORATED.items()}
        with contextlib.suppress(ValueError):
            method = inspect.unwrap(method)
        return facts | {
            "group": self.files.get(id(test), ""),
            "scopes": [type(test).__module__, _class_name(test)],
            "title": test.shortDescription(),
            "line": getattr(getattr(method, "__code__", None), "co_firstlineno", 0),
        }

    def stopTest(self, test: unittest.TestCase) -> None:
        printed = sys.stdout.getvalue() if isinstance(sys.stdout, io.StringIO) else ""
        super().stopTest(test)
        if not getattr(self, "_is_test", False):
            return
        self._is_test = False
        self.observer.guards.inspect_case(test)
        if not self._status and not self._skipped_parts:
            return  # an interrupt is on its way out of the runner
        status, score = self._status or "passed", None
        if hasattr(self, "results"):
            status, score = self._by_gradescope(status)
        self.observer.end(
            status,
            score=score,
            skipped_parts=self._skipped_parts,
            printed=printed[:MOST_TEXT],
            **self._facts,
        )

    def _by_gradescope(self, status: str) -> tuple[str, float | None]:
        """Run the tests under Gradescope's runner.

        Its entries are the verdict, and a test without one earns nothing.
        """
        entries = vars(self)["results"][self._entries :]
        if not entries:
            return ("failed" if status == "failed" else "skipped"), None
        scores = [each["score"] for each in entries if "score" in each]
        return status, sum(scores) if scores else None

    def _note(self, status: str, error: Any = None, **facts: Any) -> None:
        if self._status != "failed":
            self._status = status
            self._facts = facts | (self.observer.describe(error[1]) if error else {})

    def addSuccess(self, test: unittest.TestCase) -> None:
        self._note("passed")
        super().addSuccess(test)

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        if isinstance(test, unittest.TestCase):
            self._note("failed", err)
            super().addError(test, err)
        else:  # such as "tearDownClass (module.Class)", which gradescope-utils can't take
            scope = str(test).partition("(")[2].rstrip(")")
            self.observer.send("around", name=scope, **self.observer.describe(err[1]))

    def addFailure(self, test: unittest.TestCase, err: Any) -> None:
        self._note("failed", err)
        super().addFailure(test, err)

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        if err:
            self._note("failed", err)
        super().addSubTest(test, subtest, err)

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        if hasattr(test, "test_case"):
            self._skipped_parts += 1
        elif getattr(self, "_is_test", False):
            self._note("skipped", text=reason)
        elif isinstance(test, unittest.TestCase):  # Python 3.12.1 starts no test that is skipped
            self.observer.start(test.id(), **self._facts_of(test, _method_of(test)))
            self.observer.end("skipped", text=reason)
        super().addSkip(test, reason)

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        self._note("xfailed", err)
        super().addExpectedFailure(test, err)

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        self._note("failed", text="This test is meant to fail, but it passed.")
        super().addUnexpectedSuccess(test)


class _Loader(unittest.TestLoader):
    """This loads the tests.

    Each class is a group, so that a set-up that hangs costs only that class's tests.
    """

    def __init__(self, observer: Observer) -> None:
        super().__init__()
        self._observer = observer

    def loadTestsFromTestCase(self, testCaseClass: type[unittest.TestCase]) -> unittest.TestSuite:
        observer, name = self._observer, f"{testCaseClass.__module__}.{testCaseClass.__qualname__}"

        class Announced(unittest.TestSuite):
            def run(self, result: unittest.TestResult, debug: bool = False) -> unittest.TestResult:
                return super().run(result, debug) if observer.load(name) else result

        return Announced(super().loadTestsFromTestCase(testCaseClass))


def _cases(found: Any) -> Iterator[unittest.TestCase]:
    for each in found:
        yield from _cases(each) if isinstance(each, unittest.TestSuite) else [each]


def _runner(observer: Observer, files: dict[int, str]) -> Any:
    runner: Any
    if observer.orders["is_for_gradescope"]:
        buffer = "--no-buffer" not in observer.args
        runner = sys.modules[_GRADESCOPE].JSONTestRunner(stream=io.StringIO(), buffer=buffer)
    else:
        buffer = not {"-b", "--buffer"}.isdisjoint(observer.args)
        runner = unittest.TextTestRunner(stream=io.StringIO(), buffer=buffer)
    members = {"observer": observer, "files": files}
    observer.guards.watch(runner.resultclass)
    runner.resultclass = type("Result", (_Reporter, runner.resultclass), members)
    return runner


def main() -> int:
    observer = Observer()
    observer.guards.watch(_Reporter)
    loader, suite = _Loader(observer), unittest.TestSuite()
    files: dict[int, str] = {}
    runner = _runner(observer, files)
    for file in observer.tests:
        if not observer.load(file):
            continue
        try:
            with mock.patch.object(unittest, "main"):  # a file may call it without a guard
                found = loader.loadTestsFromModule(observer.import_file(file))
        except unittest.SkipTest:
            continue
        except BaseException as error:
            observer.report_broken(file, error)
            continue
        files |= {id(each): file for each in _cases(found)}
        suite.addTest(found)
    suite.addTest(_Planted())
    observer.load("")
    try:
        runner.run(suite)
    except BaseException as error:  # unittest lets some through, such as KeyboardInterrupt
        observer.send("ending", **observer.describe(error))
        return 1
    return observer.done()
