"""Putting one program through all of a lab's checks."""

from __future__ import annotations

import errno
from collections.abc import Iterator, Sequence
from dataclasses import replace

from grader.analysis.structure import check_rule
from grader.core.errors import GraderError, KitError
from grader.core.model import Check, CheckResult, Failure, Verdict
from grader.engine.budget import TimeBudget
from grader.engine.collect import Test, build_check, structure_checks
from grader.engine.driver import Driver
from grader.engine.failures import bounded, explain, place_in_kit, unusable, with_expectation
from grader.engine.leftovers import Leftovers
from grader.engine.remote import FromStudent
from grader.engine.session import Session
from grader.kit.lab import Lab
from grader.kit.scoring import STRUCTURE_PREFIX
from grader.languages import language
from grader.languages.base import Fault, Work
from grader.sandbox.job import Meter, Runner

_SHORTAGES = (errno.ENOSPC, errno.EDQUOT, errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.EAGAIN)
_TRACE_IT = "Work this case out on paper, then print your variables to see where they differ."
OUT_OF_TIME = Failure("blocked", "Not run: earlier checks had used up all the time there is.")


class Suite:
    def __init__(self, lab: Lab, runner: Runner, shortcuts: bool = True) -> None:
        self.lab, self._runner, self._shortcuts = lab, runner, shortcuts
        self._proofs: dict[str, str] = {}  # what is wrong with a test, by the reference's word
        self._collect()

    def _collect(self) -> None:
        self._session = Session(self.lab, self._runner, self._shortcuts)
        self.tests = self._session.tests
        callspecs = (getattr(test.item, "callspec", None) for test in self.tests)
        parameters = [callspec.params for callspec in callspecs if callspec]
        self._state = Leftovers(self._session._modules.values(), parameters)
        self._has_run = False

    def _make_pristine(self) -> None:
        """No student's mark may depend on who was graded before."""
        if self._has_run and self._state.has_changed():
            used = self._session
            self._collect()
            self._session.bench.take_references(used.bench)
            self._runner.remove(used.root)
        self._has_run = True

    def close(self) -> None:
        self._session.bench.close()
        self._runner.remove(self._session.root)

    def checks(self, language_id: str) -> list[Check]:
        """The whole list, which is fixed before any student code runs."""
        tests = (test.check for test in self.tests if test.applies_to(language_id))
        return [build_check(self.lab), *structure_checks(self.lab, language_id), *tests]

    def run(self, work: Work) -> tuple[CheckResult, ...]:
        built, *others = self.checks(work.language)
        student = Driver(
            self.lab,
            work.language,
            lambda: language(work.language).toolchain.build(work, self.lab, self._runner),
        )
        student.reuse_processes = self._shortcuts
        try:
            student.built()
        except Fault as fault:
            verdict = _verdict(fault.failure)
            blocked = Failure("blocked", "Not run, because the code does not build.")
            rest = (CheckResult(check, "blocked", blocked) for check in others)
            return (CheckResult(built, verdict, bounded(fault.failure)), *rest)
        results = {built.id: CheckResult(built, "passed")}
        results |= {result.check.id: result for result in self._structure(work, others)}
        try:
            self._make_pristine()
            tests = [test for test in self.tests if test.applies_to(work.language)]
            with self._session.active():
                self._run_tests(student, tests, results)
        finally:
            student.close()
        failed = [test for test in tests if results[test.check.id].verdict in ("failed", "review")]
        self._prove(failed)
        for test in failed:
            if problem := self._proofs[test.check.id]:
                results[test.check.id] = CheckResult(test.check, "error", Failure("kit", problem))
        return tuple(results.values())

    def _structure(self, work: Work, checks: Sequence[Check]) -> Iterator[CheckResult]:
        entry_points = [signature.dotted for signature in self.lab.signatures]
        for check in checks:
            if check.id.startswith(STRUCTURE_PREFIX):
                rule = self.lab.settings.structure[check.id.removeprefix(STRUCTURE_PREFIX)]
                failure = check_rule(
                    language(work.language).syntax, work.sources, rule, entry_points
                )
                yield CheckResult(check, _verdict(failure), failure and bounded(failure))

    def _run_tests(
        self, student: Driver, tests: list[Test], results: dict[str, CheckResult]
    ) -> None:
        budget = TimeBudget(self.lab.settings.limits)
        for index, test in enumerate(tests):
            later = tests[index + 1 :]
            failure = _blocked_by(test.check, results) or (OUT_OF_TIME if budget.is_gone else None)
            if failure:
                self._session.pass_over(test, later)
            else:
                meter = budget.meter()
                failure = self._run_test(student, test, later, meter)
                budget.note(meter, timed_out=failure is not None and failure.kind == "timeout")
            results[test.check.id] = CheckResult(test.check, _verdict(failure), failure)

    def _run_test(
        self, student: Driver, test: Test, later: list[Test], meter: Meter
    ) -> Failure | None:
        bench = self._session.bench
        bench.begin_check(student, test.item.name, meter, test.sanitize)
        error = self._session.run(test, later)
        if isinstance(error, GraderError) or _is_the_machines(error):
            assert error is not None
            raise error
        if error is None and student.fault is None:
            return None
        failure = with_expectation(student.fault or explain(error or AssertionError(), student))
        if failure.kind == "kit":
            failure = unusable(failure, student)
        if failure.kind == "wrong" and not failure.remedy and not test.check.hint:
            failure = replace(failure, remedy=_TRACE_IT)
        if bench.reference_is_at_fault():
            self._proofs.pop(test.check.id, None)  # it may be the student who misled it
        place = place_in_kit(error, self._session.root) if error else ""
        detail = "\n".join(filter(None, (place or test.place, failure.staff_detail)))
        return bounded(replace(failure, staff_detail=detail))

    def _prove(self, tests: Sequence[Test]) -> None:
        """A check costs a student points only once the reference has been seen to pass it."""
        wanted = {test.check.id for test in tests} - self._proofs.keys()
        if not wanted:
            return
        self._make_pristine()
        bench = self._session.bench
        by_language: dict[str, list[Test]] = {}
        for test in self.tests:
            if test.check.id in wanted:
                self._proofs[test.check.id] = ""
                if language_id := bench.reference_language(test.languages):
                    by_language.setdefault(language_id, []).append(test)
        for language_id, unproved in by_language.items():
            reference = bench.new_reference(language_id)
            try:
                with self._session.active():
                    for index, test in enumerate(unproved):
                        meter = Meter.for_check(self.lab.settings.limits)
                        failure = self._run_test(reference, test, unproved[index + 1 :], meter)
                        self._proofs[test.check.id] = (
                            _describe_kit_fault(failure) if failure else ""
                        )
            except BaseException:
                for test in tests:
                    self._proofs.pop(test.check.id, None)
                raise
            finally:
                reference.close()


def _is_the_machines(error: BaseException | None) -> bool:
    """A full disk or a lack of memory in the grader says nothing about the student."""
    if isinstance(error, FromStudent):
        return False
    return isinstance(error, MemoryError) or (
        isinstance(error, OSError) and error.errno in _SHORTAGES
    )


def _describe_kit_fault(failure: Failure) -> str:
    place, _, cause = failure.staff_detail.partition("\n")
    sides = f" Expected {failure.expected}, got {failure.actual}." if failure.expected else ""
    cause = cause or f"{failure.message}{sides}"
    return f"{place.partition(': ')[0]}: the reference fails this check too. {cause[:300]}"


def _blocked_by(check: Check, results: dict[str, CheckResult]) -> Failure | None:
    for name in check.after:
        if name in results and results[name].verdict != "passed":
            return Failure(
                "blocked", f"Not run, because “{results[name].check.title}” must pass first."
            )
    return None


def _verdict(failure: Failure | None) -> Verdict:
    if failure is None:
        return "passed"
    verdicts: dict[str, Verdict] = {"blocked": "blocked", "unclear": "review", "kit": "error"}
    return verdicts.get(failure.kind, "failed")


def insist_on_tests(suite: Suite) -> None:
    """Points that no check can earn would be lost to every student without a word."""
    lab = suite.lab
    by_hand = {c.part or lab.first_part for c in lab.settings.criteria.values() if c.by_hand}
    for language_id in lab.languages:
        tested = by_hand | {check.part for check in suite.checks(language_id)[1:]}
        for name, part in lab.settings.parts.items():
            if part.points and lab.settings.split.correctness and name not in tested:
                raise KitError(
                    f"Part `{name}` of the lab `{lab.id}` has no tests for {language_id}. Add a "
                    f"test_*.py to reference/{lab.folder}/, or take the part out of the rubric."
                )
