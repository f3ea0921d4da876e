"""This puts one program through all of a lab's checks."""

from __future__ import annotations

import contextlib
import posixpath
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar

from grader.core.errors import KitError
from grader.core.model import Check, CheckResult, Failure
from grader.engine.api.driver import Driver
from grader.engine.api.failures import bounded
from grader.engine.fork import in_fork
from grader.engine.session import Session, Test, build_check, structure_checks
from grader.kit.lab import Lab
from grader.kit.schema import Limits
from grader.kit.scoring import STRUCTURE_PREFIX
from grader.languages import language
from grader.languages.base import Fault, Program, Work
from grader.sandbox.job import ANY_FILE, Meter, Runner

if TYPE_CHECKING:
    from grader.engine.suites.together import LabSuites

OUT_OF_TIME = Failure("blocked", "Not run: earlier checks had used up all the time there is.")
_RUNS_IF_UNSTEADY = 3
_UNBUILT = Failure("blocked", "Not run, because the code does not build.")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Checked:
    results: tuple[CheckResult, ...]
    unconsulted: tuple[str, ...] = ()  # checks that passed with no look at the work
    notes: tuple[str, ...] = ()  # for the student
    unproved: tuple[str, ...] = ()  # checks that did not pass, and that the reference must
    warnings: tuple[str, ...] = ()  # about the kit, for staff
    varies: bool = False  # another run gave other verdicts
    may_be_load: bool = False  # code that has threads or reads the clock failed a check
    review: str = ""  # why a suite's verdicts need a person
    doubts: tuple[str, ...] = ()  # what lies behind that, for staff


class LabChecks:
    """A lab's tests are collected once. Each program meets them in a fork of this process."""

    def __init__(self, lab: Lab, runner: Runner) -> None:
        self.lab, self._runner = lab, runner
        self.session = Session(lab, runner)
        self._is_used = False
        self._suites: dict[str, LabSuites] = {}

    @property
    def tests(self) -> list[Test]:
        return self.session.tests

    def close(self) -> None:
        self.session.close()

    def checks(self, language_id: str) -> list[Check]:
        """Give the whole list, which is fixed before any student code runs."""
        suites = self.suites(language_id)
        return [*self.own_checks(language_id), *(suites.checks if suites else ())]

    def suites(self, language_id: str) -> LabSuites | None:
        """Give a language's suites, which are run on the reference when they are first needed."""
        if language_id not in self._suites and self.lab.settings.suites:
            from grader.engine.suites.together import LabSuites

            self._suites[language_id] = LabSuites(self.lab, language_id, self._runner)
        return self._suites.get(language_id)

    def needs_program(self, language_id: str) -> bool:
        """Say whether the work must build as a program.

        A suite builds the work in its own way, and such work need not be a program.
        """
        lab = self.lab
        return bool(self.tests_for(language_id) or lab.signatures or not lab.settings.suites)

    def own_checks(self, language_id: str) -> list[Check]:
        tests = (test.check for test in self.tests_for(language_id))
        return [build_check(self.lab), *structure_checks(self.lab, language_id), *tests]

    def tests_for(self, language_id: str) -> list[Test]:
        return [test for test in self.tests if test.applies_to(language_id)]

    def insist_on_tests(self) -> None:
        """Refuse a lab with a part that has no tests.

        Points that no check can earn would be lost to every student without a word.
        """
        lab = self.lab
        by_hand = {c.part or lab.first_part for c in lab.settings.criteria.values() if c.by_hand}
        for language_id in lab.languages:
            tested = by_hand | {check.part for check in self.own_checks(language_id)[1:]}
            tested |= {
                options.part or suite.part or lab.first_part
                for suite in lab.settings.suites.values()
                for options in (suite, *suite.checks.values())
                if suite.language in (None, language_id)
            }
            for name, part in lab.settings.parts.items():
                if part.points and lab.settings.split.correctness and name not in tested:
                    raise KitError(
                        f"Part `{name}` of the lab `{lab.id}` has no tests for {language_id}. Add "
                        f"a test_*.py to reference/{lab.folder}/, or take the part out of the "
                        "rubric."
                    )

    def run(self, work: Work) -> Checked:
        suites = self.suites(work.language)
        self._runner.chance.clear()
        checked = self._run_own(work)
        if suites is None:
            return checked
        built, *results = checked.results
        if built.failure:
            blocked = (CheckResult(check, "blocked", _UNBUILT) for check in suites.checks)
            return replace(checked, results=(*checked.results, *blocked))
        is_built = self.needs_program(work.language)
        found = suites.run(work, is_built=is_built)
        varies = checked.varies
        if self._may_vary(work, found.results) and not found.unbuilt:
            runs = (suites.run(work, is_built=is_built) for _ in range(1, _RUNS_IF_UNSTEADY))
            varies |= any(_verdicts(each.results) != _verdicts(found.results) for each in runs)
        if found.unbuilt and not found.is_harmless:
            results = [CheckResult(each.check, "blocked", _UNBUILT) for each in results]
        return replace(
            checked,
            results=(found.build_result(built.check), *results, *found.results),
            notes=(*checked.notes, *found.notes),
            varies=varies,
            review=found.review,
            doubts=tuple(found.doubts),
            may_be_load=checked.may_be_load or found.may_be_load,
        )

    def _run_own(self, work: Work) -> Checked:
        built, *others = self.own_checks(work.language)
        results = {built.id: CheckResult(built, "passed")}
        results |= {result.check.id: result for result in self.structure_results(work, others)}
        if not self.needs_program(work.language):
            return Checked(tuple(results.values()))
        try:
            with contextlib.closing(self.build(work)) as program:
                checked = self._run_until_sure(work, program, results)
        except Fault as fault:
            rest = (CheckResult(check, "blocked", _UNBUILT) for check in others)
            checked = Checked((CheckResult.of(built, bounded(fault.failure)), *rest))
        unproved = tuple(each.check.id for each in checked.results if each.verdict != "passed")
        return replace(checked, unproved=unproved)

    def _run_until_sure(
        self, work: Work, program: Program, earlier: dict[str, CheckResult]
    ) -> Checked:
        """Run the tests.

        Code that hangs on threads, addresses or the clock is run again, to see if that shows.
        """

        def run(student: Driver) -> tuple[Checked, bool]:
            results, unconsulted = self._run_tests(student, program, earlier)
            checked = Checked(tuple(results.values()), tuple(unconsulted), tuple(program.notes))
            return checked, student.ran_freely

        first, ran_freely = self.drive(work.language, program, run)
        if not ran_freely or not self._may_vary(work, first.results):
            return first
        for _ in range(_RUNS_IF_UNSTEADY - 1):
            again = self.drive(work.language, program, run)[0]
            if _verdicts(again.results) != _verdicts(first.results):
                return replace(first, varies=True)
        return replace(first, may_be_load=any(each.verdict == "failed" for each in first.results))

    def _may_vary(self, work: Work, results: Sequence[CheckResult]) -> bool:
        """Say whether the work, in what has run since `run` began, met something of chance.

        It serves the lab's own tests and suites alike, since every job reports to the runner.
        """
        is_slow = any(each.failure and each.failure.kind == "timeout" for each in results)
        own = {ANY_FILE, *(posixpath.basename(each.name) for each in work.sources)}
        return not is_slow and not own.isdisjoint(self._runner.chance)

    def build(self, work: Work) -> Program:
        """Build the work. Raises Fault if the student's code is to blame.

        A file beside the main one is taken in for a name that the two share, which may be by
        chance. So if that file does not compile, the compiler is asked whether it is needed.
        """
        toolchain = language(work.language).toolchain
        try:
            return toolchain.build(work, self.lab, self._runner)
        except Fault as fault:
            blamed = {each.file for each in fault.failure.frames}
            blamed -= {work.main.name, *self.lab.languages[work.language].files, *self.lab.support}
            if not blamed:
                raise
            sources = tuple(each for each in work.sources if each.name not in blamed)
            data = {name: content for name, content in work.data.items() if name not in blamed}
            fewer = replace(work, sources=sources, data=data)
            with contextlib.ExitStack() as unless_whole:
                try:
                    program = toolchain.build(fewer, self.lab, self._runner)
                    unless_whole.callback(program.close)
                    program.prove()  # the file may hold what only the tests call
                except Fault:
                    raise fault from None
                unless_whole.pop_all()
        program.unload()
        program.notes.append(f"{min(blamed)} does not compile. Your program was built without it.")
        return program

    def drive(self, language_id: str, program: Program, use: Callable[[Driver], Result]) -> Result:
        """Call `use` while the tests are as they were just after collection.

        Raises Fault if the program does not load.
        """

        def driven() -> Result | Failure:
            with contextlib.closing(Driver(self.lab, language_id, program)) as driver:
                try:
                    program.prove()
                except Fault as fault:
                    return program.with_refusal(fault.failure) or fault.failure
                with self.session.active():
                    return use(driver)

        if self._is_used:
            self.session = self.session.collected_again()
        if self._runner.can_fork:
            self.session.build_reference()
            caches = (self._runner.cache, self.session.fixtures.answers)
            result = in_fork(self._runner, driven, caches)
        else:
            self._is_used = True
            result = driven()
        if isinstance(result, Failure):
            raise Fault(result)
        return result

    def structure_results(self, work: Work, checks: Sequence[Check]) -> Iterator[CheckResult]:
        entry_points = [signature.dotted for signature in self.lab.signatures]
        for check in checks:
            if check.id.startswith(STRUCTURE_PREFIX):
                from grader.analysis.structure import check_rule

                rule = self.lab.settings.structure[check.id.removeprefix(STRUCTURE_PREFIX)]
                failure = check_rule(
                    language(work.language).syntax, work.sources, rule, entry_points
                )
                yield CheckResult.of(check, failure and bounded(failure))

    def _run_tests(
        self, student: Driver, program: Program, earlier: dict[str, CheckResult]
    ) -> tuple[dict[str, CheckResult], list[str]]:
        """Give the results, and the checks that passed without a look at the program."""
        budget, results, unconsulted = TimeBudget(self.lab.settings.limits), dict(earlier), []
        for test, following in in_turn(self.tests_for(student.language)):
            failure = blocked_by(test.check, results) or (OUT_OF_TIME if budget.is_gone else None)
            if failure:
                self.session.skip(test, following)
            else:
                meter = budget.meter()
                failure = self.session.run(test, following, student, meter)
                is_shared = self.session.shares_student(test)
                # Later checks may judge what this one's fixture has had the program do.
                failure = program.with_refusal(failure, keep=is_shared)
                budget.note(meter, timed_out=failure is not None and failure.kind == "timeout")
                if not (failure or student.consulted or is_shared):
                    unconsulted.append(test.check.id)
            results[test.check.id] = CheckResult.of(test.check, failure)
        return results, unconsulted


def _verdicts(results: Sequence[CheckResult]) -> list[object]:
    return [(each.verdict, each.share) for each in results]


def in_turn(tests: Sequence[Test]) -> Iterator[tuple[Test, Test | None]]:
    """Give each test with the next, by which pytest knows what to tear down."""
    return zip(tests, [*tests[1:], None], strict=False)


def blocked_by(check: Check, results: dict[str, CheckResult]) -> Failure | None:
    for name in check.after:
        if name in results and results[name].verdict != "passed":
            return Failure(
                "blocked", f"Not run, because “{results[name].check.title}” must pass first."
            )
    return None


_SHORT_RATION = 0.1  # of the time limits, once the budget is spent
_TIMEOUTS_TO_GIVE_UP = 8  # from the first test on, with none that ended in time
_ROUNDING = 1e-9


class TimeBudget:
    """This keeps small what one submission can lose to timeouts.

    Each timeout counts as its limit, so that load can't change the sums.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._seconds = limits.timeout_budget_seconds - _ROUNDING
        self._lost = self._lost_on_short_rations = 0.0
        self._timed_out: list[bool] = []

    @property
    def is_gone(self) -> bool:
        hopeless = len(self._timed_out) >= _TIMEOUTS_TO_GIVE_UP and all(self._timed_out)
        return hopeless or self._lost_on_short_rations >= self._seconds

    def meter(self) -> Meter:
        return Meter.for_check(self._limits, _SHORT_RATION if self._lost >= self._seconds else 1.0)

    def note(self, meter: Meter, timed_out: bool) -> None:
        self._timed_out.append(timed_out)
        if timed_out or meter.waited > meter.wall_seconds:
            if self._lost >= self._seconds:
                self._lost_on_short_rations += _time_lost(meter)
            self._lost += _time_lost(meter)


def _time_lost(meter: Meter) -> float:
    if meter.waited > meter.wall_seconds:
        return meter.wall_seconds
    if meter.slept > meter.sleep_seconds:
        return meter.sleep_seconds
    return meter.check_seconds if meter.cpu > meter.check_seconds else meter.call_seconds
