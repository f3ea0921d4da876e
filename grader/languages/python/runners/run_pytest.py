"""This runs stock pytest, with one plugin that reports."""

from __future__ import annotations

import contextlib
import inspect
import os
import sys
import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from .observer import MOST_TEXT, Observer, shown

# The course's settings are read, but not `addopts`: -x or --cov would cost every test. What pytest
# prints is never shown, so it is kept short.
_OPTIONS = """--assert=plain --continue-on-collection-errors --tb=native --no-header --no-summary
    -qq -pno:lfplugin -pno:nfplugin -o addopts= -o tmp_path_retention_policy=none
    -o required_plugins=""".split()
os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"


def warm_up() -> None:
    """Have pytest fail a test once, so that no fork has to import or read what that takes."""
    with tempfile.TemporaryDirectory() as folder:
        test = Path(folder, "warm_up.py")
        test.write_text("def test(): assert False")
        pytest.main([*_OPTIONS, "--import-mode=importlib", f"--rootdir={folder}", str(test)])
    sys.modules.pop(test.stem, None)
    tempfile.tempdir = None  # each job has its own


class _Reporter:
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._planted: pytest.Item | None = None
        self._is_wanted = False
        self._status, self._skipped_parts, self._printed = "", 0, ""
        self._facts: dict[str, Any] = {}
        self._raised: dict[str, Any] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> pytest.CollectReport | None:
        if isinstance(collector, pytest.Module) and not self._observer.load(collector.nodeid):
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            is_file = isinstance(node, pytest.Module | pytest.Class)
            error = call.excinfo.value
            while type(error).__module__.partition(".")[0].endswith("pytest") and error.__cause__:
                error = error.__cause__
            self._observer.report_broken(node.nodeid.partition("::")[0] if is_file else "", error)

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._observer.report_broken("", excinfo.value)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        observer = self._observer

        def planted() -> None:
            """This test must fail."""
            if not observer.compare("==", 1, 2):
                raise observer.failure(None)

        self._planted = pytest.Function.from_parent(session, name=observer.planted, callobj=planted)
        session.items.append(self._planted)
        observer.load("")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        name = self._observer.planted if item is self._planted else item.nodeid
        self._is_wanted = self._observer.start(name, **_facts_of(item))
        self._status, self._skipped_parts, self._printed, self._facts = "", 0, "", {}
        try:
            result = yield
        except (KeyboardInterrupt, pytest.exit.Exception) as error:
            # pytest ends here, so the other tests need a new process.
            self._observer.send("ending", **self._observer.describe(error))
            os._exit(1)
        self._observer.end(
            self._status or "failed",
            skipped_parts=self._skipped_parts,
            printed=self._printed[:MOST_TEXT],
            **self._facts,
        )
        return result

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        if not self._is_wanted:
            pytest.skip("It ended an earlier process, or has reported already.")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        case = getattr(item, "instance", None)
        try:
            return (yield)
        finally:
            if case is not None:
                self._observer.guards.inspect_case(case)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield  # only now does `call` hold the error of a unittest case
        self._raised = {}
        if call.excinfo:
            self._raised = self._observer.describe(call.excinfo.value)
            given = getattr(getattr(item, "callspec", None), "params", {})
            self._raised["values"] |= {name: shown(value) for name, value in given.items()}
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        is_subtest = type(report) is not pytest.TestReport
        if not is_subtest:
            self._printed = report.capstdout + report.capstderr
        if self._status == "failed":
            return
        if report.failed:
            self._status, self._facts = "failed", self._raised
        elif is_subtest:
            self._skipped_parts += report.skipped
        elif report.skipped:
            self._status = "xfailed" if hasattr(report, "wasxfail") else "skipped"
            self._facts = self._raised
        elif report.when == "call":
            self._status = "passed"


def _facts_of(item: pytest.Item) -> dict[str, Any]:
    function: Any = getattr(item, "function", None)
    with contextlib.suppress(ValueError):
        function = inspect.unwrap(function)
    limit = item.get_closest_marker("timeout")
    allowed = [*limit.args, limit.kwargs.get("timeout")][0] if limit else None
    title = function.__doc__ if function is not None else None
    return {
        "group": item.nodeid.partition("::")[0],
        "title": (title or "").strip().partition("\n")[0],
        "line": getattr(getattr(function, "__code__", None), "co_firstlineno", 0),
        "allowed": allowed if isinstance(allowed, int | float) else None,
    }


def main() -> int:
    observer = Observer()
    observer.guards.watch(pytest, "raises", "approx", "fail", "warns")
    for owner in (pytest.Function, pytest.TestReport, _Reporter):
        observer.guards.watch(owner)
    top = observer.folder
    arguments = [*_OPTIONS, f"--rootdir={top}", f"--confcutdir={top}", f"--basetemp={top}/.tmp"]
    arguments += [*observer.args, "--maxfail=0"]
    arguments += [os.path.join(top, name) for name in observer.tests]
    sys.argv = ["pytest"]
    observer.load("conftest.py")
    try:
        code = pytest.main(arguments, plugins=[_Reporter(observer)])
    except BaseException as error:
        observer.report_broken("", error)
        return observer.done("pytest broke down")
    if code == pytest.ExitCode.USAGE_ERROR:  # as when a conftest.py can't import the work
        observer.send("end", name="", status="failed", text="pytest could not start.")
    return observer.done(f"exit code {int(code)}")
