"""This runs a lab's tests in place under plain pytest, for an author to debug them."""

from __future__ import annotations

import contextlib
from collections.abc import Generator
from dataclasses import asdict
from pathlib import Path

import pytest

from grader.core.errors import GraderError, UsageError
from grader.core.model import Failure
from grader.core.text import printable
from grader.course.intake.work import read_work
from grader.engine.api.driver import Driver
from grader.engine.api.fixtures import FixturePlugin
from grader.engine.cases.running import CaseItem, CasePlugin
from grader.engine.locate import locate, reference_work
from grader.engine.session import Test, VerdictPlugin, describe, not_tests
from grader.kit.lab import Lab, folder_name
from grader.kit.load import Kit, open_kit
from grader.languages import language
from grader.languages.base import Fault
from grader.sandbox import open_runner
from grader.sandbox.job import Meter

_SHOWN = ("message", "call", "input", "expected", "actual", "printed", "log", "remedy")


def attach(config: pytest.Config, target: Path, submission: Path | None) -> None:
    stack = contextlib.ExitStack()
    config.add_cleanup(stack.close)
    try:
        kit = open_kit(None, target)
        folders = [each for each in kit.rubric.labs if folder_name(each) in target.parts]
        lab = kit.lab(kit.lab_id(folders[0] if folders else None))
        is_handout = kit.rubric.audience == "students"
        template = kit.root if is_handout else kit.root / "student_template" / lab.folder
        fixtures = FixturePlugin(
            lab, stack.enter_context(open_runner([kit.root])), kit.root, template
        )
        stack.callback(fixtures.close)
        cases = CasePlugin(fixtures, kit.root / "reference" / lab.folder, template)
        if submission is None and (is_handout or target.is_relative_to(template)):
            submission = template
        student = _student(fixtures, submission, stack)
    except Fault as fault:
        pytest.exit(_describe(fault.failure), returncode=pytest.ExitCode.TESTS_FAILED)
    except GraderError as error:
        raise pytest.UsageError(str(error)) from None
    fixtures.enter()
    stack.callback(fixtures.leave)
    config.option.importmode = "importlib"
    config.pluginmanager.register(fixtures)
    config.pluginmanager.register(cases)
    verdicts = VerdictPlugin(fixtures, kit.root)
    config.pluginmanager.register(verdicts)
    config.pluginmanager.register(_Debugging(kit, lab, template, verdicts, student))


def _student(
    fixtures: FixturePlugin, submission: Path | None, stack: contextlib.ExitStack
) -> Driver:
    """Build the program under test. Without a submission, the tests run on the reference."""
    lab = fixtures.lab
    if submission is None:
        work = reference_work(lab, fixtures.reference().language)
    else:
        found = locate(lab, read_work(submission).files)
        if (work := found.work) is None:
            raise UsageError(f"{submission}: {found.review or ' '.join(found.notes)}")
    assert work is not None
    program = language(work.language).toolchain.build(work, lab, fixtures.runner)
    stack.callback(program.close)
    program.prove()
    return stack.enter_context(contextlib.closing(Driver(lab, work.language, program)))


def _describe(failure: Failure) -> str:
    lines = [f"{key}: {value}" for key, value in asdict(failure).items() if value and key in _SHOWN]
    lines += [f"at {frame.file}:{frame.line}" for frame in failure.frames]
    return printable("\n".join(lines))


class _Debugging:
    def __init__(
        self, kit: Kit, lab: Lab, template: Path, verdicts: VerdictPlugin, student: Driver
    ) -> None:
        self._kit, self._lab, self._template = kit, lab, template
        self._verdicts, self._student = verdicts, student
        self._tests: dict[pytest.Item, Test] = {}
        self._not_passed: set[str] = set()

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return collection_path.name in not_tests(self._lab) or None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        try:
            tests = describe(items, self._lab, self._kit.root, self._template, whole=False)
        except GraderError as error:
            raise pytest.UsageError(str(error)) from None
        self._tests = {test.item: test for test in tests if test.applies_to(self._student.language)}
        items[:] = self._tests

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        test = self._tests[item]
        self._verdicts.begin(test, self._student, Meter.for_check(self._lab.settings.limits))
        for name in self._not_passed.intersection(test.check.after):
            self._verdicts.skip(f"{name} must pass first")
        result = yield
        if self._verdicts.failure:
            self._not_passed.add(test.check.id)
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        failure = self._verdicts.raised
        if report.failed and call.excinfo and failure:
            if isinstance(item, CaseItem):
                report.longrepr = f"{_describe(failure)}\n\n{item.path}:{item.entry.line}"
            elif failure.kind != "kit":
                own = call.excinfo.traceback.filter(lambda e: Path(e.path) == item.path)
                source = [f"{item.path}:{entry.lineno + 1}\n{entry.statement}" for entry in own]
                report.longrepr = "\n".join([_describe(failure), "", *source])
        return report
