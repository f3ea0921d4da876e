"""The pytest plugin that begins each check, and turns pytest's reports on it into a failure."""

from __future__ import annotations

import errno
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path

import pytest

from grader.core.errors import GraderError
from grader.core.model import Failure
from grader.engine.collect import Test
from grader.engine.driver import Driver
from grader.engine.failures import explain, place_in_kit, with_expectation
from grader.engine.fixtures import FIXTURE_NAMES, FixturePlugin
from grader.engine.remote import FromStudent
from grader.kit.yaml_file import suggest
from grader.languages.base import Fault
from grader.sandbox.job import Meter

_SHORTAGES = (errno.ENOSPC, errno.EDQUOT, errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.EAGAIN)


class VerdictPlugin:
    """A check passes only if pytest reported that its call passed, and nothing went wrong."""

    def __init__(self, fixtures: FixturePlugin, root: Path) -> None:
        self._fixtures, self._root = fixtures, root
        self._student: Driver | None = None
        self._skip_reason = ""
        self._called = False
        self.lasting_fixtures: set[str] = set()  # which take the student, and outlive a test
        self.raised: Failure | None = None  # in the latest phase
        self._expected_to_fail = False
        self._failure: Failure | None = None
        self.our_error: BaseException | None = None  # which says nothing about the student

    @property
    def failure(self) -> Failure | None:
        unreported = Failure("kit", "pytest never reported on this test.")
        return self._failure or (None if self._called else unreported)

    def begin(self, test: Test, student: Driver, meter: Meter) -> None:
        self._student, self._skip_reason, self._called = student, "", False
        self._failure = self.our_error = None
        self._fixtures.begin_check(student, test.item.name, meter, test.sanitize)

    def skip(self, reason: str) -> None:
        """pytest tears a fixture down after its last test, so it must hear of every one."""
        self._skip_reason = reason

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[object]) -> None:
        if "student" in fixturedef.argnames and fixturedef.scope != "function":
            self.lasting_fixtures.add(fixturedef.argname)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self) -> Generator[None, None, None]:
        if self._skip_reason:
            pytest.skip(self._skip_reason)
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        yield
        if self._student and self._student.fault:
            raise Fault(self._student.fault)  # even if the test caught it

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        """After the unittest plugin has put its exception in place, and before pytest's report
        asks the student's objects for their `repr`."""
        self.raised, student = None, self._student
        if call.excinfo is None or student is None or self._skip_reason:
            return
        error = call.excinfo.value
        if isinstance(error, GraderError) or _is_the_machines(error):
            self.our_error = self.our_error or error
        failure = with_expectation(student.fault or explain(_in_words(error), student))
        detail = f"{place_in_kit(error, self._root)}\n{failure.staff_detail}".rstrip()
        self.raised = replace(failure, staff_detail=detail)
        # `pytest.xfail()` in mid-test is a skip, and the student may have caused it.
        declared = getattr(getattr(item, "obj", None), "__unittest_expecting_failure__", False)
        gave_up = isinstance(error, pytest.xfail.Exception) and not declared
        self._expected_to_fail = not (gave_up or student.fault or isinstance(error, Fault))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        xfailed = report.skipped and hasattr(report, "wasxfail") and self._expected_to_fail
        is_subtest = type(report) is not pytest.TestReport
        if report.passed or xfailed or (report.skipped and is_subtest):
            self._called |= xfailed or (report.when == "call" and not is_subtest)
        elif self._failure is None:
            unexpected = Failure("wrong", "Your code did not do what this check expects.")
            self._failure = self.raised or unexpected


def _in_words(error: BaseException) -> BaseException:
    """pytest leaves it to its terminal to say that a test's parameter is no fixture."""
    if not isinstance(error, pytest.FixtureLookupError):
        return error
    name = str(error.argname)
    return LookupError(f"there is no fixture `{name}`. {suggest(name, FIXTURE_NAMES)}")


def _is_the_machines(error: BaseException) -> bool:
    """A full disk or a lack of memory in the grader."""
    shortage = isinstance(error, OSError) and error.errno in _SHORTAGES
    return (shortage or isinstance(error, MemoryError)) and not isinstance(error, FromStudent)
