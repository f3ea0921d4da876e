"""The pytest plugin proper: the fixtures of one lab, and the state behind them."""

from __future__ import annotations

import random
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import pytest

from grader.core.errors import KitError
from grader.engine.asserts import Finder, awaited
from grader.engine.driver import Driver
from grader.engine.locate import reference_work
from grader.engine.proxy import ProgramProxy
from grader.kit.lab import Lab
from grader.languages import HOST_LANGUAGE, language
from grader.languages.base import Fault, Program
from grader.sandbox.job import Meter, Runner

FIXTURE_NAMES = ("student", "reference", "rng")


class FixturePlugin:
    """`student` and `reference` last for a submission; what runs behind them is new each check."""

    def __init__(self, lab: Lab, runner: Runner, root: Path, template: Path) -> None:
        self.lab, self.runner = lab, runner
        self.student: Driver | None = None
        self.test_name = ""
        self._references: dict[str, Driver] = {}
        hidden = root / "reference"
        self.folders = [hidden / lab.folder, template, hidden]
        self.fixtures = self._make_fixtures()
        self._finder = Finder(self.folders)

    def enter(self) -> None:
        """Let the tests import the modules beside them; last, so that none shadows a library."""
        sys.meta_path.insert(0, self._finder)
        sys.path.extend(map(str, self.folders))
        random.seed(self.lab.settings.seed)

    def leave(self) -> None:
        self._end_checks()
        sys.meta_path.remove(self._finder)
        for folder in self.folders:
            sys.path.remove(str(folder))

    def close(self) -> None:
        for driver in self._references.values():
            driver.close()

    def _end_checks(self) -> None:
        for driver in self._references.values():
            driver.per_check.close()

    def take_references(self, other: FixturePlugin) -> None:
        """They are costly to build, and hold nothing of the tests."""
        self._references = other._references

    def begin_check(self, student: Driver, name: str, meter: Meter, sanitize: bool) -> None:
        self.student, self.test_name = student, name
        awaited.clear()
        random.seed(self._seed())
        student.begin_check(meter, sanitize)
        for driver in self._references.values():
            driver.begin_check(Meter.for_check(self.lab.settings.limits))

    def reference_language(self, among: tuple[str, ...] = ()) -> str | None:
        """Python where there is a choice, since it needs no compiler."""
        solved = [n for n, s in self.lab.languages.items() if s.file in self.lab.reference]
        choices = [name for name in solved if not among or name in among]
        return HOST_LANGUAGE if HOST_LANGUAGE in choices else next(iter(choices), None)

    def new_reference(self, language_id: str) -> Driver:
        def build() -> Program:
            work = reference_work(self.lab, language_id)
            assert work is not None
            try:
                return language(language_id).toolchain.build(work, self.lab, self.runner)
            except Fault as fault:
                lines = [f":{frame.line}" for frame in fault.failure.frames[-1:]]
                raise KitError(
                    f"reference/{self.lab.folder}/{work.main.name}{''.join(lines)}: the reference "
                    f"does not build. {fault.failure.message}"
                ) from None

        return Driver(self.lab, language_id, build)

    def reference(self) -> Driver:
        language_id = self.reference_language()
        if language_id is None:
            wanted = " or ".join(each.file for each in self.lab.languages.values())
            raise KitError(
                f"{self.test_name} asks for the reference, but reference/{self.lab.folder}/ has no "
                f"{wanted}. Add it. Public tests can't use the reference."
            )
        if language_id not in self._references:
            self._references[language_id] = self.new_reference(language_id)
        return self._references[language_id]

    def reference_is_at_fault(self) -> bool:
        return any(driver.fault for driver in self._references.values())

    def _seed(self) -> str:
        return f"{self.lab.settings.seed}/{self.test_name}"

    def _make_fixtures(self) -> dict[str, Callable[[], object]]:
        def student() -> ProgramProxy:
            """The student's program."""
            assert self.student is not None
            return ProgramProxy(self.student)

        def reference() -> ProgramProxy:
            """The staff's solution, with the same interface as `student`."""
            return ProgramProxy(self.reference())

        def rng() -> random.Random:
            """Random numbers that are the same for every student."""
            return random.Random(self._seed())

        return dict(zip(FIXTURE_NAMES, (student, reference, rng), strict=True))

    def pytest_configure(self, config: pytest.Config) -> None:
        holder = ModuleType("grader_fixtures")
        for name, make in self.fixtures.items():
            setattr(
                holder, name, pytest.fixture(make, scope="function" if name == "rng" else "session")
            )
        config.pluginmanager.register(holder)
