"""Putting one program through all of a lab's checks."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar

from grader.analysis.structure import check_rule
from grader.core.errors import KitError
from grader.core.model import Check, CheckResult, Failure
from grader.engine.budget import TimeBudget
from grader.engine.collect import Test, build_check, structure_checks
from grader.engine.driver import Driver
from grader.engine.failures import bounded
from grader.engine.fork import in_fork
from grader.engine.reference_use import watch_reference
from grader.engine.session import Session
from grader.kit.lab import Lab
from grader.kit.scoring import STRUCTURE_PREFIX
from grader.languages import language
from grader.languages.base import Fault, Program, Work
from grader.sandbox.job import Meter, Runner

if TYPE_CHECKING:
    from grader.engine.student_tests import StudentSuite
    from grader.engine.suites import StaffSuite

OUT_OF_TIME = Failure("blocked", "Not run: earlier checks had used up all the time there is.")
_RUNS_IF_UNSTEADY = 3
_UNBUILT = Failure("blocked", "Not run, because the code does not build.")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Checked:
    results: tuple[CheckResult, ...]
    warnings: tuple[str, ...] = ()  # about the kit, for staff
    notes: tuple[str, ...] = ()  # for the student
    varies: bool = False  # another run gave other verdicts
    review: str = ""  # why a suite's verdicts need a person


class LabChecks:
    """A lab's tests are collected once. Each program meets them in a fork of this process."""

    def __init__(self, lab: Lab, runner: Runner) -> None:
        self.lab, self._runner = lab, runner
        self.session = Session(lab, runner)
        self._is_used = False
        self._suites: dict[str, list[StaffSuite | StudentSuite]] = {}
        self._faulty: dict[str, str] | None = None  # the tests that the reference fails, and how
        self._idle: dict[str, str] = {}  # warnings on those that passed with no look at the work

    @property
    def tests(self) -> list[Test]:
        return self.session.tests

    def close(self) -> None:
        self.session.close()

    def checks(self, language_id: str) -> list[Check]:
        """The whole list, which is fixed before any student code runs."""
        return [
            *self._own_checks(language_id),
            *(c for s in self.suites(language_id) for c in s.checks),
        ]

    def suites(self, language_id: str) -> list[StaffSuite | StudentSuite]:
        """Each is run on the reference when it is first needed."""
        if language_id not in self._suites and self.lab.settings.suites:
            from grader.engine.student_tests import StudentSuite
            from grader.engine.suite_files import language_of_suite
            from grader.engine.suites import StaffSuite

            self._suites[language_id] = [
                (StudentSuite if each.subject else StaffSuite)(self.lab, name, self._runner)
                for name, each in self.lab.settings.suites.items()
                if language_of_suite(self.lab, name) == language_id
                and (each.public or self.lab.reference)
            ]
        return self._suites.get(language_id, [])

    def needs_program(self, language_id: str) -> bool:
        """A suite builds the work in its own way, and such work need not be a program."""
        lab = self.lab
        return bool(self.tests_for(language_id) or lab.signatures or not lab.settings.suites)

    def _own_checks(self, language_id: str) -> list[Check]:
        tests = (test.check for test in self.tests_for(language_id))
        return [build_check(self.lab), *structure_checks(self.lab, language_id), *tests]

    def tests_for(self, language_id: str) -> list[Test]:
        return [test for test in self.tests if test.applies_to(language_id)]

    def insist_on_tests(self) -> None:
        """Points that no check can earn would be lost to every student without a word."""
        lab = self.lab
        by_hand = {c.part or lab.first_part for c in lab.settings.criteria.values() if c.by_hand}
        for language_id in lab.languages:
            tested = by_hand | {check.part for check in self._own_checks(language_id)[1:]}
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
        suites, checked = self.suites(work.language), self._run_own(work)
        built, *results = checked.results
        if built.failure:
            blocked = (CheckResult(c, "blocked", _UNBUILT) for each in suites for c in each.checks)
            return replace(checked, results=(*checked.results, *blocked))
        found = [each.run(work) for each in suites]
        results += [result for each in found for result in each.results]
        own = results[len(checked.results) - 1 :]
        if found and self._may_vary(work, own):
            runs = (
                [r for s in suites for r in s.run(work).results]
                for _ in range(1, _RUNS_IF_UNSTEADY)
            )
            varies = any(_verdicts(each) != _verdicts(own) for each in runs)
            checked = replace(checked, varies=checked.varies or varies)
        if found and all(each.unbuilt for each in found) and not self.tests_for(work.language):
            built = CheckResult.of(built.check, found[0].unbuilt)
            results = [CheckResult(each.check, "blocked", _UNBUILT) for each in results]
        return replace(
            checked,
            results=(built, *results),
            notes=(*checked.notes, *dict.fromkeys(note for each in found for note in each.notes)),
            review=next((each.review for each in found if each.review), ""),
        )

    def _run_own(self, work: Work) -> Checked:
        built, *others = self._own_checks(work.language)
        results = {built.id: CheckResult(built, "passed")}
        results |= {result.check.id: result for result in self._structure(work, others)}
        if not self.needs_program(work.language):
            results[built.id] = CheckResult.of(built, self._without_suites(work))
            return Checked(tuple(results.values()))
        try:
            with contextlib.closing(self.build(work)) as program:
                checked = self._run_until_sure(work, program, results)
        except Fault as fault:
            rest = (CheckResult(check, "blocked", _UNBUILT) for check in others)
            return Checked((CheckResult.of(built, bounded(fault.failure)), *rest))
        warnings = tuple(filter(None, map(self._warning_on, checked.warnings)))
        return replace(
            checked, results=tuple(map(self._proved, checked.results)), warnings=warnings
        )

    def _run_until_sure(
        self, work: Work, program: Program, earlier: dict[str, CheckResult]
    ) -> Checked:
        """Code that hangs on threads, addresses or the clock is run again, to see if that shows."""

        def run(student: Driver) -> tuple[Checked, bool]:
            results, unconsulted = self._run_tests(student, program, earlier)
            checked = Checked(tuple(results.values()), tuple(unconsulted), tuple(program.notes))
            return checked, student.ran_freely

        first, ran_freely = self.drive(work.language, program, run)
        if ran_freely and self._may_vary(work, first.results):
            for _ in range(_RUNS_IF_UNSTEADY - 1):
                again = self.drive(work.language, program, run)[0]
                if _verdicts(again.results) != _verdicts(first.results):
                    return replace(first, varies=True)
        return first

    def _may_vary(self, work: Work, results: Sequence[CheckResult]) -> bool:
        signs = language(work.language).unsteady
        is_slow = any(each.failure and each.failure.kind == "timeout" for each in results)
        return bool(signs) and not is_slow and any(re.search(signs, s.text) for s in work.sources)

    def _without_suites(self, work: Work) -> Failure | None:
        """A student has no hidden suite, but can still be told of a line that does not compile."""
        is_tests = any(each.subject for each in self.lab.settings.suites.values())
        if self.suites(work.language) or is_tests or not language(work.language).self_test:
            return None
        try:
            with contextlib.closing(self.build(work)) as program:
                program.prove()
        except Fault as fault:
            return bounded(fault.failure) if fault.failure.frames else None
        return None

    def build(self, work: Work) -> Program:
        return language(work.language).toolchain.build(work, self.lab, self._runner)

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

    def _structure(self, work: Work, checks: Sequence[Check]) -> Iterator[CheckResult]:
        entry_points = [signature.dotted for signature in self.lab.signatures]
        for check in checks:
            if check.id.startswith(STRUCTURE_PREFIX):
                rule = self.lab.settings.structure[check.id.removeprefix(STRUCTURE_PREFIX)]
                failure = check_rule(
                    language(work.language).syntax, work.sources, rule, entry_points
                )
                yield CheckResult.of(check, failure and bounded(failure))

    def _run_tests(
        self, student: Driver, program: Program, earlier: dict[str, CheckResult]
    ) -> tuple[dict[str, CheckResult], list[str]]:
        """The results, and the checks that passed without a look at the program."""
        budget, results, unconsulted = TimeBudget(self.lab.settings.limits), dict(earlier), []
        for test, following in in_turn(self.tests_for(student.language)):
            failure = blocked_by(test.check, results) or (OUT_OF_TIME if budget.is_gone else None)
            if failure:
                self.session.skip(test, following)
            else:
                meter = budget.meter()
                failure = program.with_refusal(self.session.run(test, following, student, meter))
                budget.note(meter, timed_out=failure is not None and failure.kind == "timeout")
                if not (failure or student.consulted or test.shares_student):
                    unconsulted.append(test.check.id)
            results[test.check.id] = CheckResult.of(test.check, failure)
        return results, unconsulted

    def _proved(self, result: CheckResult) -> CheckResult:
        """A check costs a student points only once the reference has been seen to pass it."""
        if result.verdict not in ("failed", "review"):
            return result
        if self._faulty is None:
            self._faulty = self._try_reference()
        problem = self._faulty.get(result.check.id)
        return CheckResult.of(result.check, Failure("kit", problem)) if problem else result

    def _try_reference(self) -> dict[str, str]:
        fixtures = self.session.fixtures

        def try_tests(reference: Driver) -> dict[str, str]:
            faulty = {}
            chosen = [
                test
                for test in self.tests
                if fixtures.reference_language(test.languages) == reference.language
            ]
            for test, following in in_turn(chosen):
                meter = Meter.for_check(self.lab.settings.limits)
                if failure := self.session.run(test, following, reference, meter):
                    faulty[test.check.id] = _describe_kit_fault(failure)
            return faulty

        faulty: dict[str, str] = {}
        for name in dict.fromkeys(fixtures.reference_language(t.languages) for t in self.tests):
            faulty |= self._on_reference(name, try_tests) if name else {}
        return faulty

    def _warning_on(self, check_id: str) -> str:
        """Raises KitError if the test grades the reference in the student's place."""

        def find() -> Test:
            return next(test for test in self.tests if test.check.id == check_id)

        def try_alone(program: Driver) -> str:
            test = find()
            with watch_reference(self.lab, self.session.root, test) as used:
                self.session.run(test, None, program, Meter.for_check(self.lab.settings.limits))
            if program.consulted:
                return ""
            if used:
                raise KitError(
                    f"{test.place}: `{test.item.name}` tests the reference, {min(used)}, and never "
                    "the student's code, so everyone would pass. Give it the `student` fixture, as "
                    "in `student.add(2, 3)`. To keep the tests as they are, list the file under "
                    "`suites` in rubric.yaml."
                )
            return f"{test.place}: `{test.item.name}` never consults `student`, so everyone passes."

        if check_id not in self._idle:
            name = self.session.fixtures.reference_language(find().languages)
            self._idle[check_id] = self._on_reference(name, try_alone) if name else ""
        return self._idle[check_id]

    def _on_reference(self, language_id: str, use: Callable[[Driver], Result]) -> Result:
        fixtures = self.session.fixtures
        with fixtures.blaming_reference(language_id):
            return self.drive(language_id, fixtures.reference_program(language_id), use)


def _verdicts(results: Sequence[CheckResult]) -> list[object]:
    return [(each.verdict, each.share) for each in results]


def in_turn(tests: Sequence[Test]) -> Iterator[tuple[Test, Test | None]]:
    """Each test with the next, by which pytest knows what to tear down."""
    return zip(tests, [*tests[1:], None], strict=False)


def blocked_by(check: Check, results: dict[str, CheckResult]) -> Failure | None:
    for name in check.after:
        if name in results and results[name].verdict != "passed":
            return Failure(
                "blocked", f"Not run, because “{results[name].check.title}” must pass first."
            )
    return None


def _describe_kit_fault(failure: Failure) -> str:
    place, _, cause = failure.staff_detail.partition("\n")
    sides = f" Expected {failure.expected}, got {failure.actual}." if failure.expected else ""
    cause = cause or f"{failure.message}{sides}"
    return f"{place.partition(': ')[0]}: the reference fails this check too. {cause[:300]}"
