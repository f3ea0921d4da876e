"""A pytest session that stays open: tests are collected once, and run for every submission."""

from __future__ import annotations

import contextlib
import functools
import io
import os
import re
import sys
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from grader.core.disk import write_tree
from grader.core.errors import KitError
from grader.core.model import Failure
from grader.engine.cases.items import CasePlugin
from grader.engine.collect import Test, describe, not_tests
from grader.engine.driver import Driver
from grader.engine.failures import bounded, place_in_kit, unusable
from grader.engine.fixtures import FixturePlugin
from grader.engine.options import MARKER
from grader.engine.text_difference import text_remedy
from grader.engine.verdicts import VerdictPlugin
from grader.kit.lab import Lab
from grader.languages.notation import in_language
from grader.sandbox.job import Meter, Runner

_UNUSED_PLUGINS = (
    "cacheprovider doctest faulthandler junitxml logging pastebin setuponly setupplan "
    "stepwise terminal threadexception unraisableexception warnings"
).split()
_TRACE_IT = (
    "Run your code on this case, and find the first step at which it does not do as it should."
)


class Session:
    """It works on a private copy of the lab, so nothing else on the disk can sway a mark."""

    def __init__(self, lab: Lab, runner: Runner) -> None:
        self.root = runner.new_folder()
        self.root.chmod(0o700)
        template = self.root / "student_template" / lab.folder
        self.fixtures = FixturePlugin(lab, runner, self.root, template)
        self._modules: dict[str, ModuleType] = {}
        self._problems: list[str] = []
        self._verdicts = VerdictPlugin(self.fixtures, self.root)
        files = {f"reference/{name}": data for name, data in lab.shared.items()}
        files |= {f"reference/{lab.folder}/{name}": data for name, data in lab.reference.items()}
        files |= {f"student_template/{lab.folder}/{n}": data for n, data in lab.template.items()}
        # A suite's conftest.py is for its own runner, in the sandbox.
        for home in ("reference", "student_template"):
            for path in (each for each in lab.suite_paths if each.endswith("conftest.py")):
                files.pop(f"{home}/{lab.folder}/{path}", None)
        write_tree(self.root, files | {"pytest.ini": b"[pytest]\n"})
        hidden = self.root / "reference" / lab.folder
        template.mkdir(parents=True, exist_ok=True)  # given no folder, pytest takes the current one
        cases = CasePlugin(self.fixtures, hidden, template)
        with self.active():
            items = self._collect([f for f in (template, hidden) if f.is_dir()], cases)
        self.tests = describe(items, lab, self.root, template)

    def close(self) -> None:
        self.fixtures.close()
        self.fixtures.runner.remove(self.root)

    def collected_again(self) -> Session:
        """For a system with no fork."""
        fresh = Session(self.fixtures.lab, self.fixtures.runner)
        fresh.fixtures.programs = self.fixtures.programs
        self.fixtures.runner.remove(self.root)
        return fresh

    def build_reference(self) -> None:
        """Before a fork, if a test will ask for it, so that it is compiled only once."""
        language_id = self.fixtures.reference_language()
        if language_id and any(test.needs_reference for test in self.tests):
            self.fixtures.reference_program(language_id)

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        """Two labs may each have a `helpers.py`, so a lab's modules are in place only now."""
        self.fixtures.enter()
        sys.modules.update(self._modules)
        known = len(sys.modules)
        try:
            with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                yield
        finally:
            if len(sys.modules) != known:
                self._modules = {n: m for n, m in list(sys.modules.items()) if self._owns(m)}
            for name in self._modules:
                sys.modules.pop(name, None)
            self.fixtures.leave()

    def run(
        self, test: Test, following: Test | None, student: Driver, meter: Meter
    ) -> Failure | None:
        """Run a test as pytest does. The `following` one must be run or skipped next."""
        self._verdicts.begin(test, student, meter)
        self._through_pytest(test, following)
        if self._verdicts.our_error:
            raise self._verdicts.our_error
        failure = self._verdicts.failure
        if failure is None:
            return None
        place, _, detail = failure.staff_detail.partition("\n")
        if failure.kind == "kit":
            failure, detail = unusable(failure, student), failure.message
        if failure.is_text and not failure.remedy and "pattern" not in failure.message:
            remedy = text_remedy(failure.expected or "", failure.actual or "")
            failure = replace(failure, remedy=remedy)
        if failure.kind == "wrong" and not failure.remedy and not test.check.hint:
            failure = replace(failure, remedy=_TRACE_IT)
        failure = in_language(failure, student.language, student.lab.signatures)
        return bounded(replace(failure, staff_detail=f"{place or test.place}\n{detail}".rstrip()))

    def shares_student(self, test: Test) -> bool:
        """Say of a test that has run whether a fixture may have consulted the student for it."""
        return not self._verdicts.lasting_fixtures.isdisjoint(
            getattr(test.item, "fixturenames", ())
        )

    def skip(self, test: Test, following: Test | None) -> None:
        self._verdicts.skip("not run")
        self._through_pytest(test, following)

    def _through_pytest(self, test: Test, following: Test | None) -> None:
        item = test.item
        try:
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following and following.item)
        except pytest.exit.Exception:
            raise KitError(f"{test.place}: a test must not call `pytest.exit`.") from None

    def _owns(self, module: object) -> bool:
        attributes = getattr(module, "__dict__", {})
        places = [
            attributes.get("__file__"),
            *list(getattr(attributes.get("__path__"), "_path", ())),
        ]
        if isinstance(attributes.get("__path__"), list):
            places += attributes["__path__"]
        return any(isinstance(place, str) and place.startswith(str(self.root)) for place in places)

    def _collect(self, folders: list[Path], cases: CasePlugin) -> list[pytest.Item]:
        args = [f"--rootdir={self.root}", "-c", str(self.root / "pytest.ini"), "--assert=plain"]
        args += ["--import-mode=importlib", "--capture=no", *(f"-pno:{p}" for p in _UNUSED_PLUGINS)]
        ignored = not_tests(self.fixtures.lab)
        args += [f"--ignore={folder / name}" for folder in folders for name in ignored]
        try:
            with _no_outside_settings():
                config = pytest.Config.fromdictargs({}, [*args, *map(str, folders)])
        except Exception as error:
            raise KitError(self._describe(error)) from None
        # Options of the terminal plugin, which others read.
        vars(config.option).update(verbose=0, tbstyle="value", fulltrace=False, showlocals=False)
        config.addinivalue_line("markers", f"{MARKER}: see the manual")
        config.pluginmanager.register(self.fixtures)
        config.pluginmanager.register(cases)
        config.pluginmanager.register(self._verdicts)
        config.pluginmanager.register(self)
        session = pytest.Session.from_config(config)
        config.hook.pytest_configure.call_historic(kwargs={"config": config})
        config.hook.pytest_sessionstart(session=session)
        session.perform_collect()
        if self._problems:
            raise KitError("\n".join(self._problems))
        for item in session.items:  # pytest's own account of a failure is slow, and never shown
            vars(item).update(repr_failure=_no_account, _repr_failure_py=_no_account)
        # Nine times a test, pytest works out which conftest.py files apply. That can't change now.
        vars(session).update(gethookproxy=functools.cache(session.gethookproxy))
        return list(session.items)

    def _describe(self, error: BaseException) -> str:
        """One line, with the place in the kit."""
        while (cause := getattr(error, "cause", None) or error.__cause__) is not None:
            error = cause
        place, text = place_in_kit(error, self.root), str(error)
        if isinstance(error, SyntaxError) and error.filename:
            place, text = f"{error.filename}:{error.lineno}", error.msg
        place = re.sub(r"(:\d+): .*", r"\1", place)
        described = f"{place}: {type(error).__name__}: {text}".removeprefix(": ")
        return described.replace(f"{self.root}{os.sep}", "") + ". Mend the test; nobody was graded."

    def pytest_exception_interact(self, node: object, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            error = call.excinfo.value
            self._problems.append(
                str(error) if isinstance(error, KitError) else self._describe(error)
            )


def _no_account(*_: object, **__: object) -> str:
    return ""


@contextlib.contextmanager
def _no_outside_settings() -> Iterator[None]:
    saved = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("PYTEST_")}
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    try:
        yield
    finally:
        del os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
        os.environ.update(saved)
