"""Talking with a whole program: wait until it wants input, read what it said, and answer."""

from __future__ import annotations

from collections.abc import Sequence

from grader.core.model import Failure, Files, Turn
from grader.engine.driver import Driver, Step
from grader.engine.exchange import Exchange
from grader.engine.programs import Output, program_step
from grader.engine.randomness.plays import SEEDS, Chance, as_line


class Dialogue:
    """A test's side of the talk. A crash or a limit fails the check."""

    def __init__(self, driver: Driver, exchange: Exchange, step: Step) -> None:
        self._driver, self._exchange, self._step = driver, exchange, step
        self.said = self._listen()  # since the last answer

    @property
    def transcript(self) -> tuple[Turn, ...]:
        return tuple(self._exchange.turns)

    @property
    def ended(self) -> bool:
        return self._exchange.job.exit is not None

    @property
    def code(self) -> int | None:
        """The exit code, once it has ended."""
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
        """As Ctrl-D does. Gives all that the program says from here on."""
        self._exchange.job.end_input()
        self.said = self._listen()
        return self.said

    def _listen(self) -> Output:
        self._step.result = said = Output(self._exchange.listen())
        self._driver.printed = said
        self._show()
        if self._exchange.failure:
            self._driver.fail(self._exchange.failure)
        return said

    def _show(self) -> None:
        """With several dialogues open, a failure is about the one that was used last."""
        self._step.transcript = self.transcript
        self._driver.steps.clear()
        self._driver.steps.append(self._step)


def start_dialogue(driver: Driver, args: Sequence[str], files: Files, seed: int) -> Dialogue:
    from grader.languages.control import control_of

    step = program_step(driver, args, files)
    program, meter = driver.built(), driver.meter
    if control := control_of(driver.language, program, args, files):
        job = control.start_play(Chance(seed % SEEDS), meter, driver.sanitize)
    else:
        job = program.start(args, files, meter, sanitize=driver.sanitize, dialogue=True)
    driver.per_check.enter_context(job)
    return Dialogue(driver, Exchange(program, job, meter), step)
