"""Calls into C and C++."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from grader.core.model import Failure, Frame
from grader.kit.lab import Lab
from grader.languages.base import Answers, Cases, Connection, Fault, Raised, Reply
from grader.languages.compiled.connection import TypedConnection
from grader.languages.compiled.entries import entries
from grader.languages.compiled.wire import Malformed, Thrown
from grader.languages.exit_reasons import over_limit
from grader.languages.native import crashes
from grader.sandbox.job import Job, Meter

# What a test's `pytest.raises` names for each, so that one test serves every language.
_IN_PYTHON = {
    "std::invalid_argument": ("ValueError",),
    "std::domain_error": ("ValueError",),
    "std::out_of_range": ("IndexError", "LookupError"),
    "std::overflow_error": ("OverflowError", "ArithmeticError"),
    "std::runtime_error": ("RuntimeError",),
}
Result = TypeVar("Result")


class _Explainer(Protocol):
    lab: Lab

    def locate(self, places: Sequence[int], sanitize: bool) -> tuple[Frame, ...]: ...

    def explain_crash(
        self, ending: Failure, output: bytearray, sanitize: bool, meter: Meter
    ) -> Failure: ...


class NativeConnection(TypedConnection):
    def __init__(self, job: Job, program: _Explainer, sanitize: bool) -> None:
        super().__init__(job, entries(program.lab))
        self._program, self._sanitize = program, sanitize
        self.explains = True  # off where a crash will only be tried again in another build

    def raised(self, thrown: Thrown, meter: Meter) -> Raised:
        if any(type(place) is not int or place < 0 for place in thrown.places):
            raise Malformed
        names = [_without_library_version(name) for name in thrown.lineage]
        text = self.job.scrub(thrown.text)
        if names[0] == "std::bad_alloc":
            failure = over_limit("memory", self.job.spec.limits, meter)
        else:
            frames = self._program.locate(thrown.places, self._sanitize)
            failure = crashes.exception_failure(names[0], text, tuple(dict.fromkeys(frames)))
        known = next((_IN_PYTHON[name] for name in names if name in _IN_PYTHON), ())
        own = [name.rpartition("::")[2] for name in names]
        return Raised((*own, *known, "Exception"), text, failure)

    def explain_end(self, ending: Failure, meter: Meter) -> Failure:
        if not self.explains:
            return ending
        return self._program.explain_crash(ending, self.job.stderr, self._sanitize, meter)


class SecondOpinion(Connection):
    """The sanitized build, with the plain one to turn to.

    At a failure that it `doubts`, the check's requests so far are repeated on the plain build,
    which then decides. So the sanitizers' slowness costs no marks. And with every failure doubted,
    it can serve checks that asked for the plain build, which then seldom has to be compiled.
    """

    def __init__(
        self,
        sanitized: NativeConnection,
        plain: Callable[[Meter], Connection],
        doubts: Callable[[Failure], bool],
    ) -> None:
        self.module = sanitized.module
        self._inner: Connection = sanitized
        self._plain: Callable[[Meter], Connection] | None = plain
        self._doubts = doubts
        self._journal: list[Callable[[Connection], object]] = []
        self._spent: dict[str, float] = {}  # the meter before the journal's first request

    def call(
        self, target: int, name: str, args: Sequence[Any], named: Mapping[str, Any], meter: Meter
    ) -> Reply:
        given = [_copy(value) for value in args]  # the test may change its lists afterwards
        keyed = {key: _copy(value) for key, value in named.items()}
        reply = self._ask(lambda inner: inner.call(target, name, args, named, meter), meter)
        self._journal[-1:] = [lambda inner: inner.call(target, name, given, keyed, meter)]
        return reply

    def get(self, target: int, name: str, meter: Meter) -> Reply:
        return self._ask(lambda inner: inner.get(target, name, meter), meter)

    def call_many(self, owner: str, name: str, cases: Cases, meter: Meter) -> Answers:
        try:
            return self._ask(lambda inner: inner.call_many(owner, name, cases, meter), meter)
        except Fault as fault:
            return Answers([], fault.failure, exact=False)

    def feed(self, text: str, meter: Meter) -> None:
        self._ask(lambda inner: inner.feed(text, meter), meter)

    def reset(self, meter: Meter) -> bool:
        self._journal.clear()
        return self._plain is not None and self._inner.reset(meter)

    def close(self) -> None:
        self._inner.close()

    def _ask(self, request: Callable[[Connection], Result], meter: Meter) -> Result:
        if self._plain is None:
            return request(self._inner)
        if not self._journal:
            self._spent = dict(vars(meter))

        def doubts(failure: Failure) -> bool:
            """No build sleeps longer than another."""
            return self._doubts(failure) and meter.slept <= meter.sleep_seconds

        try:
            result = request(self._inner)
            if not (isinstance(result, Answers) and result.fault and doubts(result.fault)):
                self._journal.append(request)
                return result
        except Fault as fault:
            if not doubts(fault.failure):
                raise
        self._inner.close()
        vars(meter).update(self._spent)
        open_plain, self._plain = self._plain, None
        self._inner = open_plain(meter)
        for earlier in self._journal:
            earlier(self._inner)
        return request(self._inner)


def _copy(value: Any) -> Any:
    return [_copy(item) for item in value] if isinstance(value, list) else value


def _without_library_version(name: str) -> str:
    return re.sub(r"__cxx11::|__1::|<.*", "", name)
