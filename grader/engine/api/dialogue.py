"""This talks with a whole program: it reads what that says, and answers when it wants input."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from grader.core.model import Failure, Files, Turn
from grader.engine.api.driver import Driver, Exchange, Output, Step, program_step
from grader.engine.api.playing import SEEDS, Chance, as_line


class Dialogue:
    """This is a test's side of the talk.

    A crash or a limit fails the check, unless it `may_fail`.
    """

    def __init__(self, driver: Driver, exchange: Exchange, step: Step, may_fail: bool) -> None:
        self._driver, self._exchange, self._step = driver, exchange, step
        self._may_fail = may_fail
        self.said = self._listen()  # since the last answer

    @property
    def transcript(self) -> tuple[Turn, ...]:
        return tuple(self._exchange.turns)

    @property
    def ended(self) -> bool:
        return self._exchange.ended

    @property
    def failure(self) -> str:
        """Give the kind of failure that ended it, such as "crash" or "timeout"; else blank."""
        return self._exchange.failure.kind if self._exchange.failure else ""

    @property
    def code(self) -> int | None:
        """Give the exit code, once it has ended."""
        ending = self._exchange.job.exit
        return ending.code if ending else None

    def answer(self, text: object) -> Output:
        """Type one line, and give what the program says before it next wants input or ends."""
        line = as_line(text)
        if self.ended:
            self._show()
            message = f"Your program ended where it should have waited for input: {line.strip()!r}."
            self._driver.fail(Failure("wrong", message))
        self._exchange.type(line)
        self.said = self._listen()
        return self.said

    def end_input(self) -> Output:
        """End the input, as Ctrl-D does. Give all that the program says from here on."""
        self._exchange.end_input()
        self.said = self._listen()
        return self.said

    def close(self) -> None:
        """Stop the program now, rather than when the check ends."""
        self._exchange.job.close()

    def _listen(self) -> Output:
        self._step.result = said = Output(self._exchange.listen())
        self._driver.printed = said
        self._show()
        failure = self._exchange.failure
        if failure and (not self._may_fail or failure.kind == "unclear"):
            self._driver.fail(failure)
        return said

    def _show(self) -> None:
        """Make this the dialogue that a failure shows.

        With several dialogues open, a failure is about the one that was used last.
        """
        self._step.transcript = self.transcript
        self._driver.steps.clear()
        self._driver.steps.append(self._step)


def start_dialogue(
    driver: Driver, args: Sequence[str], files: Files, seed: int, may_fail: bool
) -> Dialogue:
    from grader.languages.control import control_of

    step = program_step(driver, args, files)
    # What a trial loses to a limit must not be missed by the rest of the check.
    program, meter = driver.built(), replace(driver.meter) if may_fail else driver.meter
    stalls = None
    if control := control_of(driver.language, program, args, files):
        chance = Chance(seed % SEEDS)
        job = control.start_play(chance, meter, driver.sanitize)
        stalls = control.stalls(chance, driver.sanitize)
    else:
        job = program.start(args, files, meter, sanitize=driver.sanitize, dialogue=True)
    driver.per_check.enter_context(job)
    return Dialogue(driver, Exchange(program, job, meter, stalls), step, may_fail)
