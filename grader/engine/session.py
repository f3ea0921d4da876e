"""A pytest session that stays open: tests are collected once, and run for every submission."""

from __future__ import annotations

import contextlib
import inspect
import io
import os
import re
import sys
import warnings
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from grader.core.disk import write_tree
from grader.core.errors import KitError
from grader.engine.cases.items import CaseItem, CasePlugin
from grader.engine.collect import Test, describe, not_tests
from grader.engine.failures import place_in_kit
from grader.engine.fixtures import FIXTURE_NAMES, FixturePlugin
from grader.engine.options import MARKER
from grader.kit.lab import Lab
from grader.kit.yaml_file import suggest
from grader.sandbox.job import Runner

_UNUSED_PLUGINS = (
    "cacheprovider doctest faulthandler junitxml logging pastebin setuponly setupplan "
    "stepwise terminal threadexception unraisableexception warnings"
).split()


class Session:
    """It works on a private copy of the lab, so nothing else on the disk can sway a mark."""

    def __init__(self, lab: Lab, runner: Runner, shortcuts: bool) -> None:
        self.root = runner.new_folder()
        self.root.chmod(0o700)
        template = self.root / "student_template" / lab.folder
        self.bench = FixturePlugin(lab, runner, self.root, template)
        self._modules: dict[str, ModuleType] = {}
        self._problems: list[str] = []
        self._error: BaseException | None = None
        self._skipping = False
        files = {f"reference/{name}": data for name, data in lab.shared.items()}
        files |= {f"reference/{lab.folder}/{name}": data for name, data in lab.reference.items()}
        files |= {f"student_template/{lab.folder}/{n}": data for n, data in lab.template.items()}
        write_tree(self.root, files | {"pytest.ini": b"[pytest]\n"})
        hidden = self.root / "reference" / lab.folder
        template.mkdir(parents=True, exist_ok=True)  # given no folder, pytest takes the current one
        cases = CasePlugin(self.bench, hidden, template)
        with self.active():
            items = self._collect([f for f in (template, hidden) if f.is_dir()], cases)
        self.tests = describe(items, lab, self.root, template)
        self._direct = {
            t.check.id: _direct_call(t, self.bench) if shortcuts else None for t in self.tests
        }

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        """Two labs may each have a `helpers.py`, so a lab's modules are in place only now."""
        self.bench.enter()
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
            self.bench.leave()

    def run(self, test: Test, later: list[Test]) -> BaseException | None:
        """Give what the test raised. Each of `later` must then be run or passed over."""
        direct = self._direct[test.check.id]
        if direct is None:
            self._error = None
            following = next((t.item for t in later if self._direct[t.check.id] is None), None)
            test.item.ihook.pytest_runtest_protocol(item=test.item, nextitem=following)
            return self._error
        try:
            direct()
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            return error
        return None

    def pass_over(self, test: Test, later: list[Test]) -> None:
        """pytest tears a fixture down after its last test, so it must hear of every one."""
        if self._direct[test.check.id] is None:
            self._skipping = True
            self.run(test, later)
            self._skipping = False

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
        ignored = not_tests(self.bench.lab)
        args += [f"--ignore={folder / name}" for folder in folders for name in ignored]
        try:
            with _no_outside_settings():
                config = pytest.Config.fromdictargs({}, [*args, *map(str, folders)])
        except Exception as error:
            raise KitError(self._describe(error)) from None
        # Options of the terminal plugin, which others read.
        vars(config.option).update(verbose=0, tbstyle="no", fulltrace=False, showlocals=False)
        config.addinivalue_line("markers", f"{MARKER}: see the manual")
        config.pluginmanager.register(self.bench)
        config.pluginmanager.register(cases)
        config.pluginmanager.register(self)
        session = pytest.Session.from_config(config)
        config.hook.pytest_configure.call_historic(kwargs={"config": config})
        config.hook.pytest_sessionstart(session=session)
        session.perform_collect()
        if self._problems:
            raise KitError("\n".join(self._problems))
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

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self) -> Generator[None, None, None]:
        if self._skipping:
            pytest.skip()
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> pytest.TestReport:
        """In place of pytest's own report, whose traceback takes long to format."""
        if call.excinfo and self._error is None:
            self._error = _in_words(call.excinfo.value)
        outcome: Any = "failed" if call.excinfo else "passed"
        when: Any = call.when
        return pytest.TestReport(item.nodeid, item.location, {}, outcome, None, when)


def _in_words(error: BaseException) -> BaseException:
    """pytest leaves it to its terminal to say that a test's parameter is no fixture."""
    if not isinstance(error, pytest.FixtureLookupError):
        return error
    name = str(error.argname)
    return LookupError(f"there is no fixture `{name}`. {suggest(name, FIXTURE_NAMES)}")


@contextlib.contextmanager
def _no_outside_settings() -> Iterator[None]:
    saved = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("PYTEST_")}
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    try:
        yield
    finally:
        del os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
        os.environ.update(saved)


def _direct_call(test: Test, bench: FixturePlugin) -> Callable[[], object] | None:
    """A plain function with only our fixtures needs none of pytest's millisecond of machinery."""
    item = test.item
    if isinstance(item, CaseItem):
        return item.runtest
    if type(item) is not pytest.Function or item.cls is not None:
        return None
    function = item.function
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        return None
    if any(marker.name not in (MARKER, "parametrize") for marker in item.iter_markers()):
        return None
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    for name in item.fixturenames:
        definitions = item._fixtureinfo.name2fixturedefs.get(name, ())
        if len(definitions) != 1:
            return None
        source = definitions[0].func
        if name in parameters:
            if not source.__module__.startswith("_pytest."):  # a fixture, not a plain parameter
                return None
        elif source is not bench.fixtures.get(name):
            return None
    makers = bench.fixtures
    names = item._fixtureinfo.argnames
    return lambda: function(**{n: parameters[n] if n in parameters else makers[n]() for n in names})
