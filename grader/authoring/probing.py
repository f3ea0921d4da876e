"""Watching a lab's tests at work, to judge the tests themselves. This runs in a worker."""

from __future__ import annotations

import contextlib
import functools
import hashlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pytest

from grader.core.model import Check, Failure
from grader.engine import pipeline
from grader.engine.checks import Suite, insist_on_tests
from grader.engine.collect import Test
from grader.engine.driver import Driver
from grader.kit.lab import Lab
from grader.languages import language
from grader.languages.base import Answers, Cases, Fault, Program, Raised, Reply, Work
from grader.sandbox.job import Meter, Runner

_ALL = slice(None)
_NONSENSE = 76543
_NONSENSE_TEXT = "qzx nonsense"


@dataclass(frozen=True)
class Listed:
    check: Check
    name: str  # of its function or case, without parameters
    place: str
    languages: tuple[str, ...]
    has_own_fixture: bool  # which may have consulted the student during an earlier test


@dataclass(frozen=True)
class Trial:
    failure: Failure | None
    inputs: str  # a digest of all that the program was given
    consulted: bool


@dataclass(frozen=True)
class Trials:
    build_failure: Failure | None = None
    rounds: tuple[Mapping[str, Trial], ...] = ()


def list_tests(lab: Lab) -> list[Listed]:
    return [
        Listed(t.check, t.item.name.partition("[")[0], t.place, t.languages, _has_own_fixture(t))
        for t in _probe(lab).tests
    ]


def _has_own_fixture(test: Test) -> bool:
    """Whether a fixture of the author's asks for `student` on the test's behalf."""
    if not isinstance(test.item, pytest.Function):
        return False
    fixtures = test.item._fixtureinfo.name2fixturedefs.values()
    return any("student" in each.argnames for definitions in fixtures for each in definitions)


def try_tests(lab: Lab, work: Work, rounds: int = 1) -> Trials:
    """Run every test on the work, whether or not those that it comes after have passed."""
    return _probe(lab).observe(work, [False] * rounds)


def try_useless(lab: Lab, work: Work) -> Trials:
    """Two rounds: the work as it is, then with nonsense for all that it returns and prints."""
    return _probe(lab).observe(work, [False, True])


def first_failures(lab: Lab, work: Work, idle: Collection[str]) -> list[str] | None:
    """The first test that fails, and any of the `idle` ones. None if the work does not build."""
    return _probe(lab).first_failures(work, idle)


_probes: dict[tuple[str, Runner], _Probe] = {}


def _probe(lab: Lab) -> _Probe:
    key = lab.fingerprint, pipeline.current().runner
    if key not in _probes:
        probe = _Probe(lab, key[1])
        insist_on_tests(probe)
        _probes[key] = probe
    return _probes[key]


class _Probe(Suite):
    def observe(self, work: Work, garbled: Sequence[bool]) -> Trials:
        spy = _Spy()
        try:
            program = self._build(work)
        except Fault as fault:
            return Trials(fault.failure)
        with spy.on_program(program):
            return Trials(rounds=tuple(self._round(work, program, spy) for spy.garbles in garbled))

    def _round(self, work: Work, program: Program, spy: _Spy) -> dict[str, Trial]:
        """As for another student, since a driver may remember what it has seen."""
        driver = spy.on_driver(Driver(self.lab, work.language, lambda: program))
        tests, trials = self._tests_for(work), {}
        with contextlib.closing(driver), self._session.active():
            for index, test in enumerate(tests):
                failure = self._try(driver, test, tests[index + 1 :])
                trials[test.check.id] = Trial(failure, *spy.take())
        return trials

    def first_failures(self, work: Work, idle: Collection[str]) -> list[str] | None:
        driver = Driver(self.lab, work.language, lambda: self._build(work))
        tests = self._tests_for(work)
        failed: dict[str, str] = {}
        try:
            driver.built()
            with self._session.active():
                for index, test in enumerate(tests):
                    later = tests[index + 1 :]
                    if "timeout" in failed.values() or (failed and test.check.id not in idle):
                        self._session.pass_over(test, later)
                    elif failure := self._try(driver, test, later):
                        failed[test.check.id] = failure.kind
        except Fault:
            return None
        finally:
            driver.close()
        return list(failed)

    def _build(self, work: Work) -> Program:
        return language(work.language).toolchain.build(work, self.lab, pipeline.current().runner)

    def _tests_for(self, work: Work) -> list[Test]:
        return [test for test in self.tests if test.applies_to(work.language)]

    def _try(self, driver: Driver, test: Test, later: list[Test]) -> Failure | None:
        return self._run_test(driver, test, later, Meter.for_check(self.lab.settings.limits))


class _Spy:
    """Stands between the tests and a program, in any language, by wrapping its few methods."""

    def __init__(self) -> None:
        self.garbles = False
        self._given: list[str] = []
        self._consulted = False

    def take(self) -> tuple[str, bool]:
        """What has been seen since it was last asked."""
        given, consulted = "\0".join(self._given), self._consulted or bool(self._given)
        self._given, self._consulted = [], False
        return hashlib.sha256(given.encode(errors="replace")).hexdigest(), consulted

    @contextlib.contextmanager
    def on_program(self, program: Any) -> Iterator[None]:
        """One build serves several drivers, so it is closed only at the end."""
        close, program.close = program.close, lambda: None
        self._wrap(program, "connect", self._on_connection, noted=None)
        self._wrap(program, "start", self._on_job)
        try:
            yield
        finally:
            close()

    def on_driver(self, driver: Driver) -> Driver:
        for method in ("built", "connection"):
            self._wrap(driver, method, self._on_use, noted=None)
        self._wrap(driver, "give", lambda nothing: nothing)
        return driver

    def _on_use(self, used: Any) -> Any:
        self._consulted = True
        return used

    def _on_connection(self, connection: Any) -> Any:
        for method in ("call", "get"):
            # Not the object's number, which depends on what the process did before.
            self._wrap(connection, method, self._on_reply, noted=slice(1, None))
        self._wrap(connection, "call_many", self._on_answers)
        self._wrap(connection, "feed", lambda nothing: nothing)
        return connection

    def _on_job(self, job: Any) -> Any:
        self._wrap(job, "send", lambda nothing: nothing)
        self._wrap(job, "text", lambda text: _NONSENSE_TEXT if self.garbles else text, noted=None)
        return job

    def _on_reply(self, reply: Reply) -> Reply:
        if not self.garbles:
            return reply
        return Reply(_garbled(reply.value), printed=_NONSENSE_TEXT, missing=reply.missing)

    def _on_answers(self, got: Answers) -> Answers:
        return replace(got, values=list(map(_garbled, got.values))) if self.garbles else got

    def _wrap(
        self, target: Any, name: str, then: Callable[[Any], Any], noted: slice | None = _ALL
    ) -> None:
        """Note the `noted` arguments of each call, and pass its result through `then`."""
        method = getattr(target, name)

        @functools.wraps(method)
        def watched(*args: Any, **named: Any) -> Any:
            if noted:
                self._given.append(f"{name}{_spelt([args[noted], named])}")
            return then(method(*args, **named))

        setattr(target, name, watched)


def _spelt(value: Any) -> str:
    """Plain data in full, and of anything else, such as a meter, the kind alone."""
    if isinstance(value, Cases):
        return _spelt(value.arguments)
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_spelt, value))}]"
    if isinstance(value, set | frozenset):
        return _spelt(sorted(map(_spelt, value)))
    if isinstance(value, dict):
        return _spelt(list(value.items()))
    if isinstance(value, int):
        return hex(value)
    return repr(value) if isinstance(value, str | bytes | float) else type(value).__name__


def _garbled(value: Any) -> Any:
    if isinstance(value, bool):
        return not value
    if isinstance(value, str):
        return _NONSENSE_TEXT
    if isinstance(value, list | tuple | set):
        return type(value)([*map(_garbled, value), _NONSENSE])
    if isinstance(value, dict):
        return {_NONSENSE_TEXT: _NONSENSE}
    return _NONSENSE if value is None or isinstance(value, int | float | Raised) else value
