"""One built program, as the tests of one check after another drive it."""

from __future__ import annotations

import contextlib
import re
import sys
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from grader.core.model import Failure, Files, Turn
from grader.core.text import decode_output, printable
from grader.engine.remote import Record, Remote, student_exception
from grader.engine.values import noun, show
from grader.kit.lab import Lab
from grader.kit.signature import ValueType
from grader.languages import language
from grader.languages.base import MODULE, Connection, Fault, Handle, Program, Reply
from grader.sandbox.guest.wire import CHANGEABLE
from grader.sandbox.job import Meter

_MOST_STEPS = 20
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|\W")


@dataclass
class Step:
    """Something that a test had the program do, kept to describe a failure."""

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
        """Whatever comes next starts from fresh student state."""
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
        """Where the rubric declares a result type, Python is held to it as other languages are."""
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
        """The last step as code, after those that made and changed the objects in it."""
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
        """A variable for an object, as a person would call it in a report."""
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
