"""This watches a lab's tests at work, to judge the tests themselves. It runs in a worker."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
import sys
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from grader.core.errors import KitError
from grader.core.model import Check, Failure
from grader.engine import pipeline
from grader.engine.api.driver import Driver
from grader.engine.checks import LabChecks, in_turn
from grader.engine.suites.staff_tests import StaffSuite
from grader.engine.suites.student_tests import StudentSuite
from grader.kit.lab import Lab
from grader.languages.base import Answers, Cases, Fault, Program, Raised, Reply, Work
from grader.sandbox.job import Meter

_ALL = slice(None)
_NONSENSE = 76543
_NONSENSE_TEXT = "qzx nonsense"


@dataclass(frozen=True)
class Listed:
    check: Check
    name: str  # of its function or case, without parameters
    place: str
    languages: tuple[str, ...]
    in_suite: bool = False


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
    checks = pipeline.current().checks(lab)
    found = [
        Listed(t.check, t.item.name.partition("[")[0], t.place, t.languages) for t in checks.tests
    ]
    for name in lab.languages:
        for suite in _suites(checks, name):
            for check in suite.checks:
                own = re.split(r"::|\.(?=\w+$)", check.id.partition("[")[0])[-1]
                found.append(Listed(check, own, f"the suite `{suite.name}`", (name,), True))
    return found


def _suites(checks: LabChecks, language_id: str) -> Sequence[StaffSuite | StudentSuite]:
    found = checks.suites(language_id)
    return found.suites if found else ()


def outside_reads(lab: Lab, work: Work) -> dict[str, str]:
    """Give the files that the tests read from outside the lab, each with its reader's place."""
    runner = pipeline.current().runner

    def try_all(driver: Driver) -> dict[str, str]:
        for test, following in in_turn(checks.tests_for(work.language)):
            checks.session.run(test, following, driver, Meter.for_check(lab.settings.limits))
        return found

    with (
        watch_reads(lab, runner.root) as found,
        contextlib.suppress(Fault, KitError),
        contextlib.closing(LabChecks(lab, runner)) as checks,
    ):
        if checks.needs_program(work.language):
            found |= checks.drive(work.language, checks.build(work), try_all)
    return {name: place for name, place in found.items() if place}


def try_tests(lab: Lab, work: Work, rounds: int = 1) -> Trials:
    """Run every test on the work, whether or not those that it comes after have passed."""
    return _observe(pipeline.current().checks(lab), work, [False] * rounds)


def try_useless(lab: Lab, work: Work) -> Trials:
    """Run two rounds: the work as it is, then with nonsense for all that it returns and prints."""
    return _observe(pipeline.current().checks(lab), work, [False, True])


def first_failures(lab: Lab, work: Work, idle: Collection[str]) -> list[str] | None:
    """Give the first test that fails, and any of the `idle` ones.

    None if the work does not build.
    """
    checks = pipeline.current().checks(lab)

    def try_until_failure(driver: Driver) -> list[str]:
        failed: dict[str, str] = {}
        for test, following in in_turn(checks.tests_for(work.language)):
            meter = Meter.for_check(lab.settings.limits)
            if "timeout" in failed.values() or (failed and test.check.id not in idle):
                checks.session.skip(test, following)
            elif failure := checks.session.run(test, following, driver, meter):
                failed[test.check.id] = failure.kind
        return list(failed)

    failed: list[str] = []
    try:
        if checks.needs_program(work.language):
            with contextlib.closing(checks.build(work)) as program:
                failed = checks.drive(work.language, program, try_until_failure)
    except Fault:
        return None
    for suite in _suites(checks, work.language) if not failed else ():
        found = suite.run(work, until_failure=True)
        if found.unbuilt and found.unbuilt.kind == "build":
            return None
        failed += [each.check.id for each in found.results if each.verdict == "failed"][:1]
    return failed


def _observe(checks: LabChecks, work: Work, garbled: Sequence[bool]) -> Trials:
    spy = _Spy()

    def try_all(driver: Driver) -> dict[str, Trial]:
        spy.on_driver(driver)
        trials = {}
        for test, following in in_turn(checks.tests_for(work.language)):
            meter = Meter.for_check(checks.lab.settings.limits)
            failure = checks.session.run(test, following, driver, meter)
            consulted = driver.consulted or checks.session.shares_student(test)
            trials[test.check.id] = Trial(failure, spy.take(), consulted)
        return trials

    rounds: list[dict[str, Trial]] = [{} for _ in garbled]
    try:
        if checks.needs_program(work.language):
            with contextlib.closing(checks.build(work)) as program:
                spy.on_program(program)
                rounds = [checks.drive(work.language, program, try_all) for spy.garbles in garbled]
    except Fault as fault:
        return Trials(fault.failure)
    for trials, garbles in zip(rounds, garbled, strict=True):
        for suite in _suites(checks, work.language) if not garbles else ():
            results = suite.run(work).results
            # Partial credit may be the most that the suite gives anyone.
            trials |= {r.check.id: Trial(None if r.share else r.failure, "", True) for r in results}
    return Trials(rounds=tuple(rounds))


class _Spy:
    """This stands between the tests and a program, in any language, by wrapping its few methods."""

    def __init__(self) -> None:
        self.garbles = False
        self._given: list[str] = []

    def take(self) -> str:
        """Give a digest of what the program has been given since this was last asked."""
        given, self._given = "\0".join(self._given), []
        return hashlib.sha256(given.encode(errors="replace")).hexdigest()

    def on_program(self, program: Program) -> None:
        self._wrap(program, "connect", self._on_connection, noted=None)
        self._wrap(program, "start", self._on_job)

    def on_driver(self, driver: Driver) -> None:
        self._wrap(driver, "give", lambda nothing: nothing)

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
    """Spell plain data in full, and of anything else, such as a meter, the kind alone."""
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


_SYSTEM = ("/dev/", "/etc/", "/proc/", "/sys/", "/usr/")
_watchers: list[tuple[Lab, Path, dict[str, str]]] = []
_hooked = False


@contextlib.contextmanager
def watch_reads(lab: Lab, copies: Path) -> Iterator[dict[str, str]]:
    """Collect each outside file, with the place that opened it.

    The tests lie in a folder of `copies`.
    """
    global _hooked
    if not _hooked:  # a hook can't be taken away again
        sys.addaudithook(_on_event)
        _hooked = True
    found: dict[str, str] = {}
    _watchers.append((lab, copies, found))
    try:
        yield found
    finally:
        _watchers.pop()


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or not _watchers or isinstance(arguments[0], int):
        return
    lab, copies, found = watcher = _watchers.pop()  # so that nothing here is watched
    try:
        path = Path(os.path.abspath(os.fsdecode(arguments[0])))
        if arguments[2] & (os.O_WRONLY | os.O_RDWR):
            found.setdefault(str(path), "")  # the test's own scratch file
        elif (place := _place_in_test(copies)) and _is_outside(path, lab, copies):
            inside = path.is_relative_to(copies)
            name = Path(*path.relative_to(copies).parts[1:]) if inside else path
            found.setdefault(str(name), place)
    finally:
        _watchers.append(watcher)


def _place_in_test(copies: Path) -> str:
    """Empty where the grader or an import opens the file."""
    package = str(Path(__file__).parents[2])
    for frame, line in traceback.walk_stack(sys._getframe(2)):
        file = frame.f_code.co_filename
        if file.startswith(str(copies)):
            return f"{Path(*Path(file).relative_to(copies).parts[1:]).as_posix()}:{line}"
        if file.startswith((package, "<frozen importlib")):
            break
    return ""


def _is_outside(path: Path, lab: Lab, copies: Path) -> bool:
    if path.is_relative_to(copies):
        return not path.exists()
    if str(path).startswith((*_SYSTEM, sys.prefix, sys.base_prefix)) or not path.is_file():
        return False
    folders = (lab.reference, lab.template, lab.shared)
    same_name = [d for files in folders for n, d in files.items() if str(path).endswith(f"/{n}")]
    return not (same_name and {"reference", "student_template"} & set(path.parts))
