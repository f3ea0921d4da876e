"""This holds a student's results against the reference, so that a faulty test moves no mark.

A check costs points only once the reference has been seen to pass it. A check that passed with no
look at the work gets a warning, or stops the grading if it tests the reference instead.
"""

from __future__ import annotations

import ast
import contextlib
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from types import FrameType
from typing import TypeVar

from grader.core.errors import KitError
from grader.core.model import BUILD_CHECK, CheckResult, Failure
from grader.core.text import decode
from grader.engine.api.driver import Driver
from grader.engine.checks import Checked, LabChecks, in_turn
from grader.engine.locate import reference_work
from grader.engine.session import Test
from grader.kit.lab import Lab
from grader.languages import language_of
from grader.languages.base import Fault, Work
from grader.sandbox.job import Meter

_FAILS_TOO = "the reference fails this check too."
Result = TypeVar("Result")


class ReferenceProof:
    """This remembers what the reference has shown, so that it is run once for a class."""

    def __init__(self, checks: LabChecks) -> None:
        self.checks, self._lab = checks, checks.lab
        self._faulty: dict[str, dict[str, str]] = {}  # by language: what the reference fails, how
        self._idle: dict[str, str] = {}  # warnings on those that passed with no look at the work

    def confirm(self, language_id: str, checked: Checked) -> Checked:
        """Put the kit's fault in place of each failure that the reference has too."""
        warnings = tuple(filter(None, map(self._warning_on, checked.unconsulted)))
        results = tuple(
            self._proved(language_id, each) if each.check.id in checked.unproved else each
            for each in checked.results
        )
        return replace(checked, results=results, warnings=warnings)

    def _proved(self, language_id: str, result: CheckResult) -> CheckResult:
        """Let a check cost points only once the reference has been seen to pass it."""
        if result.verdict not in ("failed", "review"):
            return result
        if language_id not in self._faulty:
            self._faulty[language_id] = self._try_reference(language_id)
        problem = self._faulty[language_id].get(result.check.id)
        return CheckResult.of(result.check, Failure("kit", problem)) if problem else result

    def _try_reference(self, language_id: str) -> dict[str, str]:
        """Say how the reference fails each of a language's checks that it fails.

        Where that language has no reference, another's stands in for its tests.
        """
        checks = self.checks.own_checks(language_id)
        if reference := _as_handed_in(self._lab, language_id):
            faulty = {
                each.check.id: f"{self._place_of(reference)}: {_FAILS_TOO} {each.failure.message}"
                for each in self.checks.structure_results(reference, checks)
                if each.failure
            }
            ids = {BUILD_CHECK, *(test.check.id for test in self.checks.tests_for(language_id))}
            return faulty | self._try_checks(reference, ids)
        by_stand_in = defaultdict(set)
        for test in self.checks.tests_for(language_id):
            by_stand_in[self.checks.session.fixtures.reference_language(test.languages)].add(
                test.check.id
            )
        faulty = {}
        for name, ids in by_stand_in.items():
            if name and (stand_in := _as_handed_in(self._lab, name)):
                faulty |= self._try_checks(stand_in, ids)
        return faulty

    def _try_checks(self, work: Work, ids: set[str]) -> dict[str, str]:
        """Put a reference through some checks. If it does not build, it fails them all."""

        def try_tests(reference: Driver) -> dict[str, str]:
            faulty = {}
            tests = [each for each in self.checks.tests if each.check.id in ids]
            for test, following in in_turn(tests):
                meter = Meter.for_check(self._lab.settings.limits)
                if failure := self.checks.session.run(test, following, reference, meter):
                    faulty[test.check.id] = _describe_kit_fault(failure)
            return faulty

        try:
            with contextlib.closing(self.checks.build(work)) as program:
                return self.checks.drive(work.language, program, try_tests)
        except Fault as fault:
            line = "".join(f":{each.line}" for each in fault.failure.frames[-1:])
            problem = f"{self._place_of(work)}{line}: the reference does not build."
            return dict.fromkeys(ids, f"{problem} {fault.failure.message}")

    def _place_of(self, reference: Work) -> str:
        return f"reference/{self._lab.folder}/{reference.main.name}"

    def _warning_on(self, check_id: str) -> str:
        """Give the warning on a check that passed with no look at the work.

        Raises KitError if the test grades the reference in the student's place.
        """

        def find() -> Test:
            return next(test for test in self.checks.tests if test.check.id == check_id)

        def try_alone(program: Driver) -> str:
            test = find()
            with _watch_reference(self._lab, self.checks.session.root, test) as used:
                self.checks.session.run(
                    test, None, program, Meter.for_check(self._lab.settings.limits)
                )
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
            name = self.checks.session.fixtures.reference_language(find().languages)
            self._idle[check_id] = self._on_reference(name, try_alone) if name else ""
        return self._idle[check_id]

    def _on_reference(self, language_id: str, use: Callable[[Driver], Result]) -> Result:
        fixtures = self.checks.session.fixtures
        with fixtures.blaming_reference(language_id):
            return self.checks.drive(language_id, fixtures.reference_program(language_id), use)


def _as_handed_in(lab: Lab, language_id: str) -> Work | None:
    """Give a language's reference, without the data that only staff have."""
    work = reference_work(lab, language_id)
    if work is None:
        return None
    known = {*lab.support, *lab.template}
    data = {n: each for n, each in work.data.items() if n in known or language_of(n, headers=True)}
    return replace(work, data=data)


def _describe_kit_fault(failure: Failure) -> str:
    place, _, cause = failure.staff_detail.partition("\n")
    sides = f" Expected {failure.expected}, got {failure.actual}." if failure.expected else ""
    cause = cause or f"{failure.message}{sides}"
    return f"{place.partition(': ')[0]}: {_FAILS_TOO} {cause[:300]}"


@contextlib.contextmanager
def _watch_reference(lab: Lab, root: Path, test: Test) -> Iterator[set[str]]:
    """Collect the reference's files that the test names, or whose code runs in this process
    meanwhile.
    """
    works = filter(None, (reference_work(lab, name) for name in lab.languages))
    names = {source.name for work in works for source in work.sources}
    paths = {str(root / "reference" / lab.folder / name): name for name in names}
    used = _named_by(test, names)

    def note(frame: FrameType, *_: object) -> None:
        if frame.f_code.co_filename in paths:
            used.add(paths[frame.f_code.co_filename])

    sys.setprofile(note)
    try:
        yield used
    finally:
        sys.setprofile(None)


def _named_by(test: Test, names: set[str]) -> set[str]:
    """Follow the test's names through the imports and assignments at the top of its file."""
    code = getattr(getattr(test.item, "function", None), "__code__", None)
    if code is None:
        return set()
    words = {*code.co_names, *(each for each in code.co_consts if isinstance(each, str))}
    for statement in reversed(ast.parse(decode(test.item.path.read_bytes())).body):
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for alias in statement.names:
                if (alias.asname or alias.name) in words:
                    words.add(getattr(statement, "module", None) or alias.name)
        elif isinstance(statement, ast.Assign):
            nodes = list(ast.walk(statement))
            if any(isinstance(each, ast.Name) and each.id in words for each in statement.targets):
                words |= {each.id for each in nodes if isinstance(each, ast.Name)}
                words |= {str(each.value) for each in nodes if isinstance(each, ast.Constant)}
    return {name for name in names if words & {name, PurePosixPath(name).stem}}
