"""This puts the work through all of a lab's suites, and says whether it builds.

What a student is told of building and loading comes from a run that held no hidden file. That run
is only made when the suites have met trouble, since work that they can load does build.
"""

from __future__ import annotations

import contextlib
import json
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

from grader.core.errors import KitError
from grader.core.model import Check, CheckResult, Failure
from grader.core.text import nearest
from grader.engine.locate import reference_work
from grader.engine.suites import folder
from grader.engine.suites.public_tests import insist_on_the_chosen, with_public_tests
from grader.engine.suites.secrecy import for_student
from grader.engine.suites.staff_tests import IN_DOUBT, LISTS_FILE, StaffSuite
from grader.engine.suites.student_tests import StudentSuite
from grader.kit.lab import Lab
from grader.languages import language
from grader.languages.base import Fault, Work
from grader.languages.suites.base import NEEDS_A_USER, SuiteRun
from grader.languages.suites.evidence import names_defined
from grader.languages.suites.runners import language_of_suite
from grader.sandbox.job import Runner

UNBUILT = Failure("blocked", "Not run, because the code does not build.")
ALONE = "alone"  # in LISTS_FILE, before a language: how far the reference gets by itself
_NOT_AT_ALL, _COMPILES, _LOADS = range(3)
_STOPS_ON_LOADING = "Your code stops as it is loaded, before any test can run. Staff will look."
_LACKS_PACKAGE = "Your code imports a package that the lab does not have, so staff will look."


@dataclass
class Findings:
    """This is what the suites found, taken together."""

    results: list[CheckResult] = field(default_factory=list)
    unbuilt: Failure | None = None
    is_harmless: bool = False  # some tests passed all the same, so `unbuilt` costs nothing
    ran_on: bool = False  # as a notebook does after a cell's error, so the tests did run
    notes: list[str] = field(default_factory=list)
    review: str = ""
    doubts: list[str] = field(default_factory=list)
    may_be_load: bool = False

    def build_result(self, check: Check) -> CheckResult:
        result = CheckResult.of(check, self.unbuilt)
        return replace(result, share=Fraction(1)) if self.unbuilt and self.is_harmless else result


class LabSuites:
    """These are the suites of one of a lab's languages.

    Each is run on the reference as it is made.
    """

    def __init__(self, lab: Lab, language_id: str, runner: Runner) -> None:
        self.lab, self._language, self._runner = lab, language_id, runner
        self.suites: list[StaffSuite | StudentSuite] = []
        for name, settings in lab.settings.suites.items():
            is_here = settings.public or lab.reference
            if not is_here or language_of_suite(lab, name) != language_id:
                continue
            if settings.subject:
                self.suites.append(StudentSuite(lab, name, runner))
                continue
            suite = StaffSuite(lab, name, runner)
            if settings.has_public_tests:
                self.suites.append(self._public_copy(suite))
            self.suites.append(suite)

    def _public_copy(self, hidden: StaffSuite) -> StaffSuite:
        self.lab, name = with_public_tests(self.lab, hidden)
        try:
            public = StaffSuite(self.lab, name, self._runner)
        except KitError as error:
            raise KitError(
                f"The public tests of the suite `{hidden.name}` run with only what students have. "
                f"Copy the files that they need to student_template/{self.lab.folder}/.\n{error}"
            ) from None
        insist_on_the_chosen(hidden, public)
        return public

    @property
    def checks(self) -> list[Check]:
        return [check for suite in self.suites for check in suite.checks]

    def lists(self) -> dict[str, object]:
        """Give what a handout must know of the reference, for LISTS_FILE."""
        staffs = (each for each in self.suites if isinstance(each, StaffSuite))
        lists: dict[str, object] = {s.name: s.listed() for s in staffs if s.settings.public}
        return lists | {f"{ALONE}/{self._language}": self._reference_alone}

    def run(self, work: Work, *, is_built: bool) -> Findings:
        """Put the work through every suite.

        `is_built` says that the lab's own tests have built the work, so that is settled.
        """
        found = [suite.run(work) for suite in self.suites]
        findings = Findings(
            results=[result for each in found for result in each.results],
            review=next((each.review for each in found if each.review), ""),
            doubts=[doubt for each in found for doubt in each.doubts],
            may_be_load=any(each.may_be_load for each in found),
        )
        if is_built:
            return findings
        passes = any(each.verdict == "passed" or each.share for each in findings.results)
        is_public = [suite.settings.public or suite.settings.subject for suite in self.suites]
        if not any(each.subject for each in self.lab.settings.suites.values()):
            if not passes or any(each.had_trouble for each in found):
                self._try_alone(work, findings, passes)
            elif self._may_borrow(work) and self._fails_to_compile(work):
                findings.review = IN_DOUBT
                findings.doubts.append("It builds only together with the hidden files.")
        kinds = {each.failure.kind for each in findings.results if each.failure}
        if not findings.unbuilt and "build" in kinds:
            findings.unbuilt, findings.is_harmless = self._lacking_from_stub(work), passes
        if not findings.unbuilt and found and all(each.unbuilt for each in found):
            open_runs = (run for run, public in zip(found, is_public, strict=True) if public)
            findings.unbuilt = next((each.unbuilt for each in open_runs), None)
        if findings.unbuilt and not passes and not findings.ran_on:
            findings.results = [_as_blocked(each) for each in findings.results]
        return findings

    def trouble_alone(self, work: Work) -> Failure | None:
        """Say what keeps the work from building and loading with no hidden file at hand."""
        if self._reference_alone == _NOT_AT_ALL:
            return None
        run = self._alone(work, loads=self._reference_alone == _LOADS)
        troubles = [*run.broken.values(), *run.notes]
        if self._reference_alone == _COMPILES:
            troubles = [each for each in troubles if each.kind == "build"]
        return next(iter(troubles), None)

    def _try_alone(self, work: Work, findings: Findings, passes: bool) -> None:
        if self._reference_alone == _NOT_AT_ALL:
            return  # it would fail the reference too
        run = self._alone(work, loads=self._reference_alone == _LOADS)
        troubles = [*run.broken.values(), *run.notes]
        if self._reference_alone == _COMPILES:
            troubles = [each for each in troubles if each.kind == "build"]
        told = [for_student(each, work.sources, is_hidden=False) for each in troubles]
        lacking = [each for each in told if "ModuleNotFoundError" in each.message and run.notes]
        errors = [each for each in told if each not in lacking]
        has_failed = any(each.verdict != "passed" for each in findings.results)
        findings.unbuilt = errors[0] if errors else None
        findings.is_harmless, findings.ran_on = passes, bool(errors) and not run.broken
        findings.notes = [_as_note(each) for each in (*errors[1:], *lacking)]
        if lacking and has_failed:
            findings.review = findings.review or _LACKS_PACKAGE
        if run.broken and has_failed and errors and errors[0].staff_detail == NEEDS_A_USER:
            findings.review = findings.review or _STOPS_ON_LOADING

    def _alone(self, work: Work, *, loads: bool) -> SuiteRun:
        support = language(work.language).suite_support
        given = {name: data for name, data in self.lab.template.items() if name != LISTS_FILE}
        written = {name for each in self.lab.languages.values() for name in each.files}
        given = {name: data for name, data in given.items() if name not in written}
        work, given_files = folder.laid_under(support.placed(self.lab, work), given)
        work = replace(work, data={**given_files, **work.data})
        try:
            return support.try_alone(self.lab, work, self._runner, loads=loads)
        except Fault as fault:
            return SuiteRun(broken={"": fault.failure})

    def _lacking_from_stub(self, work: Work) -> Failure | None:
        """Name a function of the stub that the work lacks.

        Students have the stub, so they may be told of a function of it that they have lost.
        """
        written = self.lab.languages[self._language].files
        described = language(self._language)
        stubs = [described.code_in(name, self.lab.template.get(name, b"")) for name in written]
        own = names_defined(self._language, [each.text for each in work.sources])
        asked = names_defined(self._language, stubs)
        for name in sorted(asked - own)[:1]:
            remedy = f"Define `{name}` as the handout shows."
            if guess := nearest(name, own - asked, 0.8):
                remedy = f"It has `{guess}`. Is that meant to be `{name}`?"
            return Failure(
                "build", f"Your code has no `{name}`, which the stub has.", remedy=remedy
            )
        return None

    def _may_borrow(self, work: Work) -> bool:
        """Say whether the work may use the course's hidden code.

        Python's runners see for themselves what the work uses. A compiler must be asked.
        """
        is_compiled = bool(language(work.language).notation)
        staffs = (each for each in self.suites if isinstance(each, StaffSuite))
        has_helpers = any(each.has_hidden_helpers for each in staffs)
        return is_compiled and has_helpers and self._reference_alone == _LOADS

    def _fails_to_compile(self, work: Work) -> bool:
        return bool(self._alone(work, loads=True).broken)

    @cached_property
    def _reference_alone(self) -> int:
        """Say how far the reference gets with no hidden file, since no work need get further."""
        if not self.lab.reference:
            with contextlib.suppress(KeyError, ValueError, TypeError):
                return int(json.loads(self.lab.template[LISTS_FILE])[f"{ALONE}/{self._language}"])
            return _COMPILES
        solution = reference_work(self.lab, self._language)
        if solution is None:
            return _COMPILES
        solution = replace(solution, data=self.lab.support)
        run = self._alone(solution, loads=True)
        if not run.broken and not run.notes:
            return _LOADS
        run = self._alone(solution, loads=False)
        is_unbuilt = any(each.kind == "build" for each in (*run.broken.values(), *run.notes))
        return _NOT_AT_ALL if is_unbuilt else _COMPILES


def _as_blocked(result: CheckResult) -> CheckResult:
    """Give the results as not run.

    The cause is told once. What the hidden run said is still there for staff.
    """
    if result.verdict == "review":
        return result
    detail = result.failure.staff_detail if result.failure else ""
    return CheckResult(result.check, "blocked", replace(UNBUILT, staff_detail=detail))


def _as_note(failure: Failure) -> str:
    place = "".join(f"At line {each.line} of {each.file}: " for each in failure.frames[-1:])
    return f"{place}{failure.message} {failure.remedy}".strip()
