"""This drives one built program for one check after another: by calls, or as a whole."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import stat
import sys
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

from grader.core.model import Failure, Files, Turn
from grader.core.text import decode_output, printable
from grader.engine.api.values import Record, Remote, noun, show, student_exception
from grader.kit.lab import Lab
from grader.kit.signature import ValueType
from grader.languages import language
from grader.languages.base import MODULE, Connection, Fault, Handle, Program, Reply, Stalls
from grader.languages.exit_reasons import SURELY_PRINTED
from grader.sandbox.guest.wire import CHANGEABLE
from grader.sandbox.job import Job, Meter

_MOST_STEPS = 20
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|\W")


@dataclass
class Step:
    """This is something that a test had the program do, kept to describe a failure."""

    code: str
    result: Any = None
    printed: str = ""
    input: str = ""
    transcript: tuple[Turn, ...] = ()
    on_object: bool = False  # it acted on an object, so later steps may depend on it
    made: str = ""  # the name given to the object that it returned
    arguments: Sequence[Any] = ()


class Driver:
    def __init__(
        self, lab: Lab, language: str, program: Program, answers: dict[Any, Any] | None = None
    ) -> None:
        self.lab, self.language, self._program = lab, language, program
        self._connection: Connection | None = None
        self._stale = False
        self._returns = {s.name: s.returns for s in lab.signatures if s.returns}
        self.generation = 0  # of the student's state; an object belongs to one generation
        self.sanitize = False
        self.consulted = False  # in this check
        self.ran_freely = False  # ever, with no seed of a test's choosing
        self.meter = Meter.for_check(lab.settings.limits)
        self.steps: deque[Step] = deque(maxlen=_MOST_STEPS)
        self.fault: Failure | None = None  # stands even if the test caught it
        self.printed = ""
        self.typed = ""
        self.given: Files = {}  # for the calls of this check to read
        self.names: dict[int, str] = {}  # of objects, by their number
        self.made_classes: set[str] = set()
        self.exceptions: dict[str, type[BaseException]] = {}
        self.per_check = contextlib.ExitStack()
        self.per_submission = contextlib.ExitStack()
        self.answers = {} if answers is None else answers  # of a reference, for `compare`

    @property
    def is_slowed(self) -> bool:
        return self.sanitize and language(self.language).has_sanitizers

    def built(self) -> Program:
        self.consulted = True
        return self._program

    def begin_check(self, meter: Meter, sanitize: bool = False) -> None:
        self.per_check.close()
        if self.given:
            self.give({})
        if sanitize != self.sanitize and language(self.language).has_sanitizers:
            self._disconnect()
        self.meter, self.sanitize, self.fault = meter, sanitize, None
        self.consulted = False
        self.made_classes.clear()
        self.refresh()

    def refresh(self) -> None:
        """Have whatever comes next start from fresh student state."""
        self._stale = True
        self.generation += 1
        self.steps.clear()
        self.names.clear()
        self.printed = self.typed = ""

    def close(self) -> None:
        self._disconnect()
        self.per_check.close()
        self.per_submission.close()
        self._program.unload()

    def connection(self) -> Connection:
        self.consulted = self.ran_freely = True
        try:
            used = self._connection if self._stale else None
            if used and (self.given or not used.reset(self.meter)):
                self._disconnect()
            self._stale = False
            if self._connection is None:
                self._connection = self.built().connect(
                    self.meter, self._wrap, self.sanitize, self.given
                )
        except Fault as fault:
            self.fail(fault.failure)
        return self._connection

    def call(
        self,
        target: Remote,
        name: str,
        args: Sequence[Any],
        named: Mapping[str, Any],
        makes: bool = False,
    ) -> Any:
        connection, number = self.connection(), target.__handle__.number
        given = ", ".join([*map(show, args), *(f"{k}={show(v)}" for k, v in named.items())])
        step = Step(f"{self._spell(target, name)}({given})", arguments=args)
        step.on_object = number != MODULE or any(isinstance(each, Remote) for each in args)
        reply = self._perform(step, lambda: connection.call(number, name, args, named, self.meter))
        self._raise_if_raised(reply)
        if makes and isinstance(step.result, Remote | Record):
            self.made_classes.add(step.result.__handle__.type_name)
        if complaint := self.wrong_type(name, step.result):
            self.fail(complaint)
        return step.result

    def get(self, target: Remote, name: str) -> Reply:
        connection, number = self.connection(), target.__handle__.number
        step = Step(self._spell(target, name))
        printed = self.printed
        reply = self._perform(step, lambda: connection.get(number, name, self.meter))
        self.printed = printed
        self._raise_if_raised(reply)
        if isinstance(reply.value, Remote) and step.made:
            self.names[reply.value.__handle__.number] = self.steps.pop().code
        return reply

    def operate(self, operation: str, form: str, *operands: Any) -> Any:
        """Apply an operator or a built-in such as `len` in the student's process."""
        connection = self.connection()
        step = Step(form.format(*map(show, operands)), on_object=True)
        reply = self._perform(
            step, lambda: connection.call(MODULE, f":{operation}", operands, {}, self.meter)
        )
        self._raise_if_raised(reply)
        return reply.value

    def give(self, files: Files) -> None:
        """Start afresh, with these files in the program's folder."""
        self._disconnect()
        self.refresh()
        self.given = files

    def feed(self, text: str) -> None:
        connection = self.connection()
        self.typed = text
        try:
            connection.feed(text, self.meter)
        except Fault as fault:
            self.fail(fault.failure)

    def wrong_type(self, name: str, value: Any) -> Failure | None:
        """Give the failure for a result of the wrong type.

        Where the rubric declares a result type, Python is held to it as other languages are.
        """
        declared = self._returns.get(name)
        if type(value) is not float or declared not in (ValueType("int"), ValueType("long")):
            return None
        message = f"Your code gave {noun(value)}, but `{name}` should return an integer."
        return Failure("wrong", message, actual=show(value))

    def fail(self, failure: Failure) -> NoReturn:
        """End the check; the process may be in any state, so it goes."""
        if failure.kind != "wrong":
            self._disconnect()
        self.fault = self.fault or self.in_context(failure)
        raise Fault(self.fault)

    def in_context(self, failure: Failure) -> Failure:
        """Add what the test was doing."""
        if not self.steps:
            return failure
        last = self.steps[-1]
        return replace(
            failure,
            call=failure.call or self._spell_steps(),
            input=failure.input or last.input,
            transcript=failure.transcript or last.transcript,
            printed=failure.printed or last.printed,
        )

    def _spell(self, target: Remote, name: str) -> str:
        owner = "" if target.__handle__.number == MODULE else target.__label__
        return ".".join(filter(None, (owner, name)))

    def _spell_steps(self) -> str:
        """Spell the last step as code, after those that made and changed the objects in it."""
        *earlier, last = self.steps
        named = set(re.findall(r"\w+", last.code))
        history: list[Step] = []
        for step in reversed(earlier):
            words = set(re.findall(r"\w+", step.code))
            if step.made in named or (step.on_object and words & named & set(self.names.values())):
                history.insert(0, step)
                named |= words
        if len(history) == 1 and history[0].made and last.code.startswith(f"{history[0].made}."):
            return history[0].code + last.code.removeprefix(history[0].made)
        lines = [f"{step.made} = {step.code}" if step.made else step.code for step in history]
        left_out = ["…"] if history and len(self.steps) == _MOST_STEPS else []
        return "\n".join([*left_out, *lines, last.code])

    def _perform(self, step: Step, request: Callable[[], Reply]) -> Reply:
        step.input = shown_input(self.given, self.typed)
        self.steps.append(step)
        try:
            reply = request()
        except Fault as fault:
            self.fail(fault.failure)
        for container, now in reply.updates:
            self._update(container, now)
        step.result = reply.value
        self.printed = step.printed = reply.printed
        if reply.printed and type(sys.stdout).__name__ == "CaptureIO":
            sys.stdout.write(printable(reply.printed))  # the test is using `capsys`
        if isinstance(reply.value, Remote) and reply.value.__handle__.number not in self.names:
            step.made = self._name(reply.value.__handle__)
        return reply

    def _update(self, container: Any, now: Any) -> None:
        """Make the test's own container look as the student's copy does, for this check only."""
        if any(isinstance(now, kind) and isinstance(container, kind) for kind in CHANGEABLE):
            now = now.copy()
            self.per_check.callback(_refill, container, container.copy())
            _refill(container, now)

    def _name(self, handle: Handle) -> str:
        """Give a variable for an object, as a person would call it in a report."""
        name = stem = _WORD_BREAK.sub("_", handle.type_name).lower() or "thing"
        if name in self.names.values():
            name = f"{stem}{len(self.names) + 1}"
        self.names[handle.number] = name
        return name

    def _raise_if_raised(self, reply: Reply) -> None:
        if reply.raised:
            raise student_exception(self, reply.raised)

    def _wrap(self, handle: Handle) -> Remote | Record:
        remote = Remote(self, handle)
        return remote if handle.items is None else Record(remote)

    def _disconnect(self) -> None:
        if self._connection is not None:
            connection, self._connection = self._connection, None
            self.generation += 1
            connection.close()


def shown_input(files: Files, typed: str) -> str:
    shown = [f"--- {name} ---\n{decode_output(data[:2000])}" for name, data in files.items()]
    return "\n".join([*shown, f"--- typed ---\n{typed}" if shown and typed else typed])


def _refill(container: Any, contents: Any) -> None:
    container.clear()
    (container.update if isinstance(container, dict | set) else container.extend)(contents)


GivenFiles = Mapping[str, str | bytes]


class Output(str):
    """This is what a program printed.

    Line ends, and space at the end of lines and of it, don't count.
    """

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and _trimmed(self) == _trimmed(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(_trimmed(self))


def _trimmed(text: str) -> str:
    return "\n".join(line.rstrip() for line in text.split("\n")).rstrip("\n")


@dataclass(frozen=True)
class Run:
    stdout: Output
    stderr: Output
    code: int
    files: Mapping[str, Output]  # those that it made or changed


def as_files(given: GivenFiles | None) -> Files:
    return {
        name: content.encode() if isinstance(content, str) else content
        for name, content in (given or {}).items()
    }


def program_step(driver: Driver, args: Sequence[str], files: Files, typed: str = "") -> Step:
    """Note a run of the program, with the files that it was given, for the report."""
    main = driver.lab.languages[driver.language].file
    step = Step(shlex.join([main, *args]) if args else "", input=shown_input(files, typed))
    driver.steps.clear()
    driver.steps.append(step)
    return step


def run_program(driver: Driver, typed: str | bytes, args: Sequence[str], files: Files) -> Run:
    data = typed.encode() if isinstance(typed, str) else typed
    step = program_step(driver, args, files, decode_output(data))
    program, meter = driver.built(), driver.meter
    used_before, driver.ran_freely = meter.cpu, True
    with program.start(args, files, meter, sanitize=driver.sanitize, dialogue=False) as job:
        job.send(data)
        job.end_input()
        job.wait(meter)
        assert job.exit is not None
        driver.printed = step.printed = job.text(job.stdout)
        failure = program.explain(job, meter)
        if (
            failure
            and failure.kind == "timeout"
            and driver.is_slowed
            and job.exit.breach != "sleep"
        ):
            # The sanitizers' cost must not cost marks.
            meter.cpu, driver.sanitize = used_before, False
            return run_program(driver, typed, args, files)
        if failure:
            if failure.kind in ("timeout", "output", "memory", "limit"):
                failure = replace(failure, printed=job.text(job.stdout[:SURELY_PRINTED]))
            driver.fail(failure)
        step.result = stdout = Output(step.printed)
        return Run(stdout, Output(job.text(job.stderr)), job.exit.code, _written(job))


def _written(job: Job) -> dict[str, Output]:
    """Read the ordinary files that were written. A link, a pipe or a device is never opened."""
    written = {}
    room = job.spec.limits.disk_mb * 2**20
    for folder, _, names in os.walk(job.folder) if job.touched else ():
        for path in (Path(folder, name) for name in sorted(names)):
            status = path.lstat()
            if stat.S_ISREG(status.st_mode) and status.st_size <= room and os.access(path, os.R_OK):
                name, content = path.relative_to(job.folder).as_posix(), path.read_bytes()
                if content != job.spec.files.get(name):
                    written[name] = Output(decode_output(content))
                    room -= len(content)
    return written


class Exchange:
    """This is a running program, and the turns of its talk so far. It passes no verdict."""

    def __init__(
        self, program: Program, job: Job, meter: Meter, stalls: Stalls | None = None
    ) -> None:
        """Start the program.

        `stalls` is for a run that takes the same course whenever it is given the same input.
        """
        self._program, self.job, self._meter = program, job, meter
        self._stalls = {} if stalls is None else stalls
        self.turns: list[Turn] = []
        self.failure: Failure | None = None
        self._heard = 0

    @property
    def ended(self) -> bool:
        return self.job.exit is not None or self.failure is not None

    def listen(self) -> str:
        """Wait until it wants input or has ended, and give what it said meanwhile."""
        job, meter = self.job, self._meter
        # Where it has run out of this much time before, there is no need to wait again.
        course = (tuple(self.turns), meter.call_seconds, meter.sleep_seconds)
        if course in self._stalls:
            said, self.failure = self._stalls[course]
            self.turns.append(Turn(said))
            return said
        is_fresh = meter.cpu + meter.call_seconds < meter.check_seconds and not meter.slept
        job.wait(meter, lambda: job.wants_input)
        failure = self._program.explain(job, meter) if job.exit else None
        said, self._heard = job.text(job.stdout[self._heard :]), len(job.stdout)
        if failure:
            self.failure = replace(failure, printed="")
            if failure.kind in ("timeout", "output", "memory", "limit"):
                said = said[:SURELY_PRINTED]
            if failure.kind == "timeout" and is_fresh and meter.waited <= meter.wall_seconds:
                self._stalls[course] = said, self.failure
        self.turns.append(Turn(said))
        return said

    def end_input(self) -> None:
        self._stalls = {}  # the turns don't show this, so they no longer tell its course
        self.job.end_input()

    def type(self, line: str) -> None:
        self.turns.append(Turn(line, typed=True))
        self.job.send(line.encode())
