"""Running pytest's own suites. pytest is one of the lab's packages here."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest
from _pytest.config import get_config

from .suite import Suite, shown

# The course's settings are read, but not `addopts`: -x or --cov would cost every test.
_OPTIONS = """--assert=plain --capture=no --continue-on-collection-errors --rootdir=.
    -o addopts= -o tmp_path_retention_policy=none -o required_plugins=""".split()
_UNUSED_PLUGINS = """cacheprovider debugging doctest faulthandler junitxml pastebin setuponly
    setupplan stepwise terminal terminalprogress threadexception unraisableexception""".split()
_ACCOUNTS = ("repr_failure", "_repr_failure_py")
_BLOCKED = [f"-pno:{name}" for name in _UNUSED_PLUGINS]
# Made before the fork. It knows no folder, file or setting until it has parsed its arguments.
_CONFIG = get_config(_BLOCKED)


class _Plugin:
    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._status, self._facts = "", {}  # type: tuple[str, dict[str, Any]]
        self._raised: dict[str, Any] = {}
        self._parameters: dict[str, str] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        vars(config.option).update(verbose=0, tbstyle="value", fulltrace=False, showlocals=False)
        vars(config.option).update(usepdb=False, trace=False)

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> pytest.CollectReport | None:
        if isinstance(collector, pytest.Module) and not self._suite.load(collector.nodeid):
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            file = node.nodeid.partition("::")[0]
            self.report_broken(file if file in self._suite.tests else "", call.excinfo.value)

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> bool:
        self.report_broken("", excinfo.value)
        return True

    def report_broken(self, file: str, error: BaseException) -> None:
        while type(error).__module__.startswith("_pytest") and error.__cause__:
            error = error.__cause__
        self._suite.send("end", name=file, status="failed", **self._suite.describe(error))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        suite = self._suite
        suite.load("")

        def planted() -> None:
            raise suite.failure(None) if not suite.compare("==", 1, 2) else pytest.skip.Exception()

        items = [*session.items]
        items.append(pytest.Function.from_parent(session, name=suite.planted, callobj=planted))
        for item, following in zip(items, [*items[1:], None], strict=True):
            function: Any = getattr(item, "function", None)
            facts = {
                "group": item.nodeid.partition("::")[0],
                "title": (getattr(function, "__doc__", "") or "").strip().partition("\n")[0],
                "line": getattr(getattr(function, "__code__", None), "co_firstlineno", 0),
            }
            if not suite.start(item.nodeid if following else suite.planted, **facts):
                session._setupstate.teardown_exact(following)
                continue
            # pytest's own account of a failure is slow, and never shown.
            vars(item).update(dict.fromkeys(_ACCOUNTS, lambda *_, **__: ""))
            given = getattr(getattr(item, "callspec", None), "params", {})
            self._parameters = {name: shown(value) for name, value in given.items()}
            self._status, self._facts = "", {}
            try:
                item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            except (KeyboardInterrupt, pytest.exit.Exception) as error:
                self._status, self._facts = "failed", suite.describe(error)
                session._setupstate.teardown_exact(following)
            suite.end(self._status or "failed", **self._facts)
        suite.send("done")
        os._exit(0)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: Any) -> Generator[None, None, None]:
        case = getattr(item, "instance", None)
        try:
            return (yield)
        finally:
            if case is not None:
                self._suite.inspect_case(case)

    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        self._raised = self._suite.describe(call.excinfo.value) if call.excinfo else {}
        if self._raised:
            self._raised["values"] |= self._parameters

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        is_subtest = type(report) is not pytest.TestReport
        # `pytest.xfail()` in mid-test is a skip, and the student may have caused it.
        xfailed = hasattr(report, "wasxfail") and "XFailed" not in self._raised.get("lineage", ())
        if self._status == "failed" or (is_subtest and not report.failed):
            return
        if report.failed or (report.skipped and not xfailed):
            self._status, self._facts = report.outcome, self._raised
        elif report.when == "call" or report.skipped:
            self._status = "passed"


def main() -> int:
    suite = Suite()
    suite.watch(pytest, "raises", "approx", "fail", "warns")
    for owner in (pytest.Function, pytest.TestReport, _Plugin):
        suite.watch(owner)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    plugin = _Plugin(suite)
    arguments = [*_OPTIONS, f"--basetemp={suite.folder}/.tmp", f"--confcutdir={suite.folder}"]
    arguments += [*_BLOCKED, *suite.args, *suite.tests]
    sys.argv = ["pytest"]
    suite.load("conftest.py")
    try:
        config = _CONFIG
        config.invocation_params = replace(config.invocation_params, dir=Path(suite.folder))
        config.parse(arguments, addopts=False)
        config.pluginmanager.register(plugin)
        config.hook.pytest_cmdline_main(config=config)
    except BaseException as error:
        plugin.report_broken("", error)
    return 0
