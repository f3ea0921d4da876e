"""The `student` and `reference` fixtures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from grader.engine.driver import Driver
from grader.engine.programs import GivenFiles, Output, Run, as_files, run_program
from grader.engine.remote import Remote

if TYPE_CHECKING:
    from grader.engine.dialogue import Dialogue
    from grader.engine.randomness.explorer import Explorer
    from grader.engine.randomness.plays import Answer


class ProgramProxy:
    """A program under test. Any name that is not defined here is looked up in the program."""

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
        """The program's top level, for a function whose name is taken here, such as `run`."""
        driver = self.__driver__
        handle = driver.connection().module
        return Remote(driver, handle)

    @property
    def language(self) -> str:
        return self.__driver__.language

    @property
    def printed(self) -> Output:
        """What the latest call or run printed."""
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
        from grader.engine.dialogue import start_dialogue

        words = [str(arg) for arg in args]
        return start_dialogue(self.__driver__, words, as_files(files), seed, may_fail)

    def explore_chance(
        self,
        answer: Answer = lambda _: None,
        args: Sequence[object] = (),
        files: GivenFiles | None = None,
    ) -> Explorer:
        """Get ready to play the whole program many times, with `answer` typing its input."""
        from grader.engine.randomness.explorer import Explorer

        return Explorer(self.__driver__, answer, [str(arg) for arg in args], as_files(files))


# As for any other name, the program's own.
ProgramProxy.__doc__ = property(lambda self: self.module.__doc__)  # type: ignore[assignment]
