"""This pytest plugin gives a lab's tests `student`, `reference` and `rng`."""

from __future__ import annotations

import contextlib
import random
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from grader.core.errors import KitError
from grader.engine.api.driver import Driver, GivenFiles, Output, Run, as_files, run_program
from grader.engine.api.failures import Finder, awaited
from grader.engine.api.values import Remote
from grader.engine.locate import reference_work
from grader.kit.lab import Lab
from grader.languages import HOST_LANGUAGE, language
from grader.languages.base import Fault, Program
from grader.sandbox.job import Meter, Runner

if TYPE_CHECKING:
    from grader.engine.api.dialogue import Dialogue
    from grader.engine.api.exploring import Explorer
    from grader.engine.api.playing import Answer


class ProgramProxy:
    """This is a program under test.

    Any name that is not defined here is looked up in the program.
    """

    __driver__: Driver

    def __init__(self, driver: Driver) -> None:
        vars(self)["__driver__"] = driver

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.module, name, value)

    def __repr__(self) -> str:
        return f"<program in {self.language}>"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_pytest") or (name.startswith("__") and name.endswith("__")):
            raise AttributeError(name)
        return getattr(self.module, name)

    @property
    def module(self) -> Remote:
        """Give the program's top level, for a function whose name is taken here, such as `run`."""
        driver = self.__driver__
        handle = driver.connection().module
        return Remote(driver, handle)

    @property
    def language(self) -> str:
        return self.__driver__.language

    @property
    def printed(self) -> Output:
        """Give what the latest call or run printed."""
        return Output(self.__driver__.printed)

    def feed(self, text: str) -> None:
        """Give the calls that follow this text as their standard input."""
        self.__driver__.feed(text)

    def give(self, files: GivenFiles) -> None:
        """Start the program afresh, with files for the calls that follow to read."""
        self.__driver__.give(as_files(files))

    def run(
        self, input: str | bytes = "", args: Sequence[object] = (), files: GivenFiles | None = None
    ) -> Run:
        """Run the whole program. A crash fails the check; an exit code is the test's to judge."""
        return run_program(self.__driver__, input, [str(arg) for arg in args], as_files(files))

    def start_dialogue(
        self,
        args: Sequence[object] = (),
        files: GivenFiles | None = None,
        seed: int = 0,
        *,
        may_fail: bool = False,
    ) -> Dialogue:
        """Start the whole program, and wait until it wants input or has ended."""
        from grader.engine.api.dialogue import start_dialogue

        words = [str(arg) for arg in args]
        return start_dialogue(self.__driver__, words, as_files(files), seed, may_fail)

    def explore_chance(
        self,
        answer: Answer = lambda _: None,
        args: Sequence[object] = (),
        files: GivenFiles | None = None,
    ) -> Explorer:
        """Get ready to play the whole program many times, with `answer` typing its input."""
        from grader.engine.api.exploring import Explorer

        return Explorer(self.__driver__, answer, [str(arg) for arg in args], as_files(files))


# As for any other name, the program's own.
ProgramProxy.__doc__ = property(lambda self: self.module.__doc__)  # type: ignore[assignment]


FIXTURE_NAMES = ("student", "reference", "rng")


class FixturePlugin:
    """`student` and `reference` last for a submission; what runs behind them is new each check."""

    def __init__(self, lab: Lab, runner: Runner, root: Path, template: Path) -> None:
        self.lab, self.runner = lab, runner
        self.student: Driver | None = None
        self.test_name = ""
        self.answers: dict[Any, Any] = {}  # the reference's, worked out once for the whole class
        self.programs: dict[str, Program] = {}  # the reference, by language
        self._reference: Driver | None = None
        hidden = root / "reference"
        self.folders = [hidden / lab.folder, template, hidden]
        self._finder = Finder(self.folders)

    def enter(self) -> None:
        """Let the tests import the modules beside them; last, so that none shadows a library."""
        sys.meta_path.insert(0, self._finder)
        sys.path.extend(map(str, self.folders))
        random.seed(self.lab.settings.seed)

    def leave(self) -> None:
        if self._reference:
            self._reference.close()
            self._reference = None
        sys.meta_path.remove(self._finder)
        for folder in self.folders:
            sys.path.remove(str(folder))

    def close(self) -> None:
        for program in self.programs.values():
            program.close()

    def begin_check(self, student: Driver, name: str, meter: Meter, sanitize: bool) -> None:
        self.student, self.test_name = student, name
        awaited.clear()
        random.seed(self._seed())
        student.begin_check(meter, sanitize)
        if self._reference:
            self._reference.begin_check(Meter.for_check(self.lab.settings.limits))

    def reference_language(self, among: tuple[str, ...] = ()) -> str | None:
        """Choose the reference's language: Python where there is a choice, since it needs no
        compiler.
        """
        solved = [n for n, s in self.lab.languages.items() if s.file in self.lab.reference]
        choices = [name for name in solved if not among or name in among]
        return HOST_LANGUAGE if HOST_LANGUAGE in choices else next(iter(choices), None)

    def reference_program(self, language_id: str) -> Program:
        if language_id not in self.programs:
            work = reference_work(self.lab, language_id)
            assert work is not None
            with self.blaming_reference(language_id):
                self.programs[language_id] = language(language_id).toolchain.build(
                    work, self.lab, self.runner
                )
        return self.programs[language_id]

    @contextlib.contextmanager
    def blaming_reference(self, language_id: str) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            lines = [f":{frame.line}" for frame in fault.failure.frames[-1:]]
            raise KitError(
                f"reference/{self.lab.folder}/{self.lab.languages[language_id].file}"
                f"{''.join(lines)}: the reference does not build. {fault.failure.message}"
            ) from None

    def reference(self) -> Driver:
        language_id = self.reference_language()
        if language_id is None:
            wanted = " or ".join(each.file for each in self.lab.languages.values())
            raise KitError(
                f"{self.test_name} asks for the reference, but reference/{self.lab.folder}/ has no "
                f"{wanted}. Add it. Public tests can't use the reference."
            )
        if self._reference is None:
            program = self.reference_program(language_id)
            self._reference = Driver(self.lab, language_id, program, self.answers)
            if not self.answers:  # or it has been seen to load
                with self.blaming_reference(language_id):
                    program.prove()
        return self._reference

    def _seed(self) -> str:
        return f"{self.lab.settings.seed}/{self.test_name}"

    @pytest.fixture(name="student", scope="session")
    def student_fixture(self) -> ProgramProxy:
        """Give the student's program."""
        assert self.student is not None
        return ProgramProxy(self.student)

    @pytest.fixture(name="reference", scope="session")
    def reference_fixture(self) -> ProgramProxy:
        """Give the staff's solution, with the same interface as `student`."""
        return ProgramProxy(self.reference())

    @pytest.fixture(name="rng")
    def rng_fixture(self) -> random.Random:
        """Give random numbers that are the same for every student."""
        return random.Random(self._seed())
