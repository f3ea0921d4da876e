"""This makes calls into a student's Python. Its side, guest/calls.py, is not trusted."""

from __future__ import annotations

import json
import marshal
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from grader.core.model import Failure, Files, Frame
from grader.core.text import nearest
from grader.languages.base import MODULE, Answers, Cases, Connection, Fault, Handle, Raised, Reply
from grader.languages.exit_reasons import SURELY_PRINTED, over_limit, unanswered
from grader.languages.python import syntax
from grader.languages.python.advice import MAIN_REMEDY, exception_failure
from grader.sandbox.guest import wire
from grader.sandbox.job import Exit, Job, Meter

_PLAIN = (str, int, float, bool, bytes, type(None))
Result = TypeVar("Result")


class _Stopped(Fault):
    """The guest stopped itself, after finishing `values`."""

    def __init__(self, failure: Failure, values: Any) -> None:
        super().__init__(failure)
        self.values = values


class PythonConnection(Connection):
    def __init__(self, job: Job) -> None:
        self._job = job
        self.wrap: Callable[[Handle], Any] = lambda handle: handle
        self.used = False  # something has been asked since the module was loaded
        self.needed_a_user = False  # it stopped for want of input or arguments, or it exited
        self._loading = False
        self._loads = 0
        self._known: list[Any] = []  # the test's containers that the next reply may speak of
        self._watched: list[Any] = []  # those among them that an object may have kept

    def compile(self, meter: Meter) -> None:
        self._insist(self._ask(meter, self._reply, "compile"))

    def load(self, meter: Meter) -> None:
        def read(data: dict[str, Any], meter: Meter) -> Reply:
            if "value" in data:
                self.module = expect(read_value(data.pop("value"), lambda each: each), Handle)
                self._job.follow(expect(data.get("pid"), int) % 2**31)
            elif "raised" not in data:
                raise Malformed
            return self._reply(data, meter)

        self._loading, self._loads = True, self._loads + 1
        self._known, self._watched = [], []
        try:
            self._insist(self._ask(meter, read, "load"))
        except Fault as fault:
            raise Fault(_at_top_level(fault.failure, self._job.spec.files)) from None
        self._loading = self.used = False

    def call(
        self, target: int, name: str, args: Sequence[Any], named: Mapping[str, Any], meter: Meter
    ) -> Reply:
        encoder = _Arguments()
        encoder.containers = self._watched.copy()
        encoded = encoder.encode((tuple(args), tuple(named.items())))
        self._known = encoder.containers
        watch = target != MODULE or name in self.module.classes
        if watch:
            self._watched = self._known[: wire.MOST_WATCHED]
        return self._ask(meter, self._reply, "call", target, name, encoded, watch)

    def get(self, target: int, name: str, meter: Meter) -> Reply:
        self._known = self._watched
        return self._ask(meter, self._reply, "get", target, name)

    def feed(self, text: str, meter: Meter) -> None:
        self._ask(meter, self._reply, "feed", text)

    def call_many(self, owner: str, name: str, cases: Cases, meter: Meter) -> Answers:
        values: list[Any] = []

        def read(data: dict[str, Any], meter: Meter) -> bool:
            if "raised" in data:
                raise Fault(self._raised(data["raised"], meter).failure)
            values.extend(self._values(data.get("values"), meter))
            more = data.get("more") is True
            if len(values) > len(cases.arguments) or (
                not more and len(values) < len(cases.arguments)
            ):
                raise Malformed
            return more

        try:
            more = self._ask(meter, read, "many", owner, name, *cases.packed("python", _pack))
            while more:
                self._job.begin_call()
                more = self._hear(meter, read)
        except _Stopped as stopped:
            try:
                values.extend(self._values(stopped.values, meter))
            except Malformed:
                return Answers([], stopped.failure, exact=False)
            return Answers(values[: len(cases.arguments) - 1], stopped.failure)
        except Fault as fault:
            return Answers(values[: len(cases.arguments) - 1], fault.failure, exact=False)
        return Answers(values)

    def reset(self, meter: Meter) -> bool:
        """Go on to the next fork, unless the last has left a file, a thread or a process behind."""
        job = self._job
        if job.exit is not None or job.touched or job.tasks_started != self._loads:
            return job.exit is None and not self.used
        if self.used:
            job.send(wire.frame(b""))
            if job.receive(replace(meter)) != b'{"ended":0}':
                return False
            self.load(meter)
        return True

    def close(self) -> None:
        self._job.close()

    def _insist(self, reply: Reply) -> None:
        if reply.raised:
            raise Fault(replace(reply.raised.failure, printed=reply.printed))

    def _ask(
        self, meter: Meter, read: Callable[[dict[str, Any], Meter], Result], *request: Any
    ) -> Result:
        job = self._job
        job.begin_call()
        job.stderr.clear()
        self.used = True
        job.send(wire.frame(marshal.dumps((request[0], meter.call_seconds, *request[1:]))))
        return self._hear(meter, read)

    def _hear(self, meter: Meter, read: Callable[[dict[str, Any], Meter], Result]) -> Result:
        message = self._job.receive(meter)
        try:
            if message is not None:
                data = parse_reply(message)
                if "stop" in data:
                    raise _Stopped(self._stop(data, meter), data.get("values", []))
                if "ended" not in data:
                    return read(data, meter)
                self._job.stop()
                self._job.exit = Exit(max(-255, min(255, expect(data["ended"], int))))
        except Malformed:
            self._job.stop("channel")
        raise Fault(unanswered(self._job, meter))

    def _reply(self, data: dict[str, Any], meter: Meter) -> Reply:
        raised = self._raised(data["raised"], meter) if "raised" in data else None
        printed = self._job.scrub(expect(data.get("printed", ""), str))
        if raised and raised.failure.kind == "memory":
            self._job.stop()
            raise Fault(replace(raised.failure, printed=printed))
        values = Values(self.wrap, self._known)
        return Reply(
            values.read(data.get("value")),
            raised,
            printed,
            updates=values.updates(data.get("changed", [])),
            missing=read_names(data["missing"]) if "missing" in data else None,
        )

    def _values(self, data: Any, meter: Meter) -> list[Any]:
        values = expect(data, list)
        if not {list, dict} & set(map(type, values)):
            return values
        explained: dict[str, Raised] = {}  # thousands of cases tend to raise alike

        def read(each: Any) -> Any:
            if type(each) is not dict or "raised" not in each:
                return read_value(each, self.wrap)
            key = str(expect(each["raised"], dict).get("lineage"))
            if key not in explained:
                explained[key] = self._raised(each["raised"], meter)
            return explained[key]

        try:
            return [read(each) for each in values]
        except RecursionError:
            raise Malformed from None

    def _raised(self, data: Any, meter: Meter) -> Raised:
        lineage = read_names(expect(data, dict).get("lineage"))[:20] or ("Exception",)
        text = self._job.scrub(expect(data.get("message"), str)[:2000])
        frames = read_frames(data.get("frames"))
        lacked_arguments = data.get("argv") is True and lineage[0] in ("IndexError", "ValueError")
        self.needed_a_user = lacked_arguments or lineage[0] in ("SystemExit", "EOFError")
        failure = exception_failure(lineage, text, frames, self._job.spec.limits, meter)
        unknown = re.search(r"name '(\w{1,80})'", text)
        if unknown and (guess := nearest(unknown[1], read_names(data.get("names", [])), 0.75)):
            failure = replace(
                failure, remedy=f"{failure.remedy} The nearest known name is `{guess}`.".strip()
            )
        return Raised(lineage, text, failure)

    def _stop(self, data: dict[str, Any], meter: Meter) -> Failure:
        job, cause = self._job, expect(data["stop"], str)
        job.stop()
        limits = job.spec.limits
        self.needed_a_user = cause == "input"
        if cause == "input":
            remedy = "Work with the arguments that your function is given, and return the result."
            message = "Your code calls `input()`, but nothing is typed while it is tested."
            failure = Failure("exception", message, remedy=MAIN_REMEDY if self._loading else remedy)
        elif cause in ("deep", "large"):
            message = "Your code returned a value that is too large, too deep, or contains itself."
            failure = Failure("wrong", message)
        elif cause == "timeout":
            failure = over_limit("cpu", limits, meter)
        elif cause == "output":
            failure = over_limit("output", limits, meter)
        elif cause == "memory":
            failure = over_limit("memory", limits, meter)
        else:
            raise Malformed
        printed = job.scrub(expect(data.get("printed", ""), str))[:SURELY_PRINTED]
        return replace(failure, frames=read_frames(data.get("frames", [])), printed=printed)


def _at_top_level(failure: Failure, files: Files) -> Failure:
    if failure.kind in ("build", "unclear"):
        return failure
    place = f", at line {failure.frames[0].line}" if failure.frames else ""
    message = f"Your file stopped while it was being loaded{place}. {failure.message}"
    first = failure.frames[0] if failure.frames else None
    is_assignment = first and len(failure.frames) == 1 and syntax.assigns(first, files)
    tries_out = not (first and syntax.defines(first, files)) and not is_assignment
    advice = [failure.remedy, MAIN_REMEDY] if tries_out else [failure.remedy]
    return replace(failure, message=message, remedy=" ".join(dict.fromkeys(advice)).strip())


class _Arguments(wire.Encoder):
    """This packs a call's arguments. What a test sends must arrive as it is, or not at all."""

    def __init__(self) -> None:
        super().__init__(_by_handle, lambda value: hasattr(type(value), "__handle__"))

    def encode(self, value: Any, depth: int = 0) -> Any:
        kind = type(value)
        if isinstance(value, tuple) and hasattr(kind, "_fields") and kind.__base__ is tuple:
            words = " ".join([kind.__name__, *getattr(kind, "_fields", ())])
            return {"namedtuple": [words, super().encode([*value], depth)]}
        if kind.__module__ == "numpy" and kind.__name__ == "ndarray":
            return {"ndarray": [value.dtype.str, super().encode(value.tolist(), depth)]}
        library = kind.__module__.partition(".")[0]
        if library not in ("builtins", "collections", "grader", "numpy") and isinstance(
            value, (int, float, str, tuple, frozenset, *wire.CHANGEABLE)
        ):
            _by_handle(value)
        return super().encode(value, depth)


def _by_handle(value: Any) -> Any:
    handle = getattr(value, "__handle__", None)
    if not isinstance(handle, Handle):
        raise TypeError(
            f"a {type(value).__name__} can't be sent to student code. Pass plain values, or "
            "objects that the student's code made. For callbacks, mocks, classes and files of the "
            "test's own, use a suite"
        )
    return {"object": handle.number}


def _pack(arguments: Sequence[tuple[Any, ...]]) -> tuple[bytes, bool]:
    if _is_plain(list(arguments)):
        # Version 2 shares nothing between cases, so a call that changes its list spoils no other.
        return marshal.dumps(list(arguments), 2), False
    return marshal.dumps([_Arguments().encode(case) for case in arguments]), True


def _is_plain(value: Any) -> bool:
    """Say whether marshal keeps its type."""
    if type(value) is dict:
        value = list(value.items())
    if type(value) in (list, tuple, set, frozenset):
        return all(map(_is_plain, value))
    return type(value) in _PLAIN


_MAX_NAME = 200
_MAX_NAMES = 1000
Kind = TypeVar("Kind")


class Malformed(ValueError):
    """A reply is not as it should be. No other error comes of reading one."""


def parse_reply(message: bytes) -> dict[str, Any]:
    if len(message) > wire.MAX_VALUES and sum(map(message.count, (b",", b"["))) > wire.MAX_VALUES:
        return {"stop": "large"}
    try:
        # Without Python's own cap on digits, a long number would take quadratic time to read.
        capped = getattr(sys, "get_int_max_str_digits", int)()
        data = json.loads(message.decode("ascii"), parse_int=None if capped else _short_int)
    except (ValueError, RecursionError):
        raise Malformed from None
    return expect(data, dict)


def _short_int(digits: str) -> int:
    if len(digits) > 40:
        raise Malformed
    return int(digits)


def expect(data: Any, kind: type[Kind]) -> Kind:
    if type(data) is not kind:
        raise Malformed
    return data


class Values:
    """These are the values of one reply, which may share containers with each other and with
    `known`.
    """

    def __init__(self, wrap: Callable[[Handle], Any], known: Sequence[Any] = ()) -> None:
        self._wrap, self._known = wrap, known
        self._decoder = wire.Decoder(self._object, known)

    def read(self, data: Any) -> Any:
        try:
            return self._decoder.decode(data)
        except (ValueError, TypeError, ArithmeticError, RecursionError):
            raise Malformed from None

    def updates(self, data: Any) -> list[tuple[Any, Any]]:
        """Give each known container that the call changed, with what it now holds."""
        pairs = [_row(pair, 2) for pair in expect(data, list)]
        if not all(0 <= expect(number, int) < len(self._known) for number, _ in pairs):
            raise Malformed
        return [(self._known[number], self.read(now)) for number, now in pairs]

    def _object(self, data: Any) -> Any:
        number, name, is_class, functions, classes, lineage, holds_data, items = _row(data, 8)
        handle = Handle(
            expect(number, int) % 2**31,
            expect(name, str)[:_MAX_NAME],
            expect(is_class, bool),
            frozenset(read_names(functions)),
            frozenset(read_names(classes)),
            read_names(lineage)[:20],
            expect(holds_data, bool),
            None if items is None else tuple(expect(read_value(items, self._wrap), list)),
        )
        return self._wrap(handle)


def read_value(data: Any, wrap: Callable[[Handle], Any]) -> Any:
    return Values(wrap).read(data)


def read_names(data: Any) -> tuple[str, ...]:
    return tuple(expect(name, str)[:_MAX_NAME] for name in expect(data, list)[:_MAX_NAMES])


def read_frames(data: Any) -> tuple[Frame, ...]:
    places = [_row(place, 3) for place in expect(data, list)[:20]]
    return tuple(
        Frame(
            expect(file, str)[:_MAX_NAME], expect(line, int) % 2**31, expect(name, str)[:_MAX_NAME]
        )
        for file, line, name in places
    )


def _row(data: Any, length: int) -> list[Any]:
    if len(expect(data, list)) != length:
        raise Malformed
    return list(data)
