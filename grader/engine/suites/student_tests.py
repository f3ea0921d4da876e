"""This grades the tests that students write, by the wrong programs that they catch."""

from __future__ import annotations

import hashlib
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from grader.analysis import syntax
from grader.analysis.mutants import mutants_of
from grader.core.errors import KitError
from grader.core.model import CheckResult, Failure, Source
from grader.core.text import decode
from grader.engine.suites.folder import listed_files
from grader.engine.suites.secrecy import for_student
from grader.engine.suites.staff_tests import SuiteResults, check_of, staff_solution
from grader.kit.lab import Lab
from grader.languages import language
from grader.languages.base import Fault, Work
from grader.languages.suites.base import SuiteRun, SuiteTask, TestReport, WordedFailure, worded
from grader.languages.suites.runners import language_of_suite, runner_of
from grader.sandbox.job import Runner

_GATE = TestReport("passes", title="Your tests pass on a right program")
_TRIES_EACH = 10  # mutants that are tried for each one that is to count
_NO_TESTS = worded(
    Failure("wrong", "No test of yours ran.", remedy="Name each as the handout's example does.")
)
_WRONG_TEST = "A test must pass on a right program. Check what it expects against the handout."


@dataclass(frozen=True)
class _Bug:
    name: str
    kind: str  # all that students are told of it
    sources: tuple[Source, ...]


class StudentSuite:
    def __init__(self, lab: Lab, name: str, runner: Runner) -> None:
        self._lab, self.name, self._runner = lab, name, runner
        self.settings = lab.settings.suites[name]
        self._kind, self._language = runner_of(lab, name), language_of_suite(lab, name)
        self._files = listed_files(lab, name, self.settings.files)
        subject = listed_files(lab, name, self.settings.subject)
        self._right = tuple(Source(file, decode(data)) for file, data in subject.items())
        self._bugs = self._proved_bugs() if lab.reference else []
        gate = check_of(lab, name, _GATE, _GATE.title, Fraction(0))
        self.checks = [replace(gate, reveal="example", weight=Fraction(0), reaches=False)]
        counts, numbers = Counter(bug.kind for bug in self._bugs), Counter[str]()
        for bug in self._bugs:
            numbers[bug.kind] += 1
            nth = f" ({numbers[bug.kind]} of {counts[bug.kind]})" if counts[bug.kind] > 1 else ""
            check = check_of(
                lab, name, TestReport(bug.name), f"Catches {bug.kind}{nth}", Fraction(1)
            )
            self.checks.append(replace(check, public=False, after=(gate.id,)))

    def run(self, work: Work, *, until_failure: bool = False) -> SuiteResults:
        gate, *others = self.checks
        right, failure = self._on_right_program(work)
        if failure:
            failure = for_student(failure, work.sources, is_hidden=not self.settings.public)
            blocked = Failure("blocked", f"Not run, because “{gate.title}” must pass first.")
            results = [CheckResult.of(gate, failure), *(CheckResult.of(c, blocked) for c in others)]
            return SuiteResults(results, failure if failure.kind == "build" else None)
        found = SuiteResults([CheckResult.of(gate, None)])
        for check, bug in zip(others, self._bugs, strict=True):
            caught = _first_failure(self._try(work, bug.sources, right))
            missed = Failure(
                "wrong",
                f"All your tests pass on a program with this bug: {bug.kind}.",
                remedy="Think of an input on which such a program would go wrong, and test it.",
            )
            unclear = None
            if caught and caught.kind == "unclear":
                unclear = for_student(caught, work.sources, is_hidden=True)
            found.results.append(CheckResult.of(check, unclear if caught else missed))
        if others and _first_failure(self._try(work, self._reworded(), right)):
            found.review = "Your tests fail on another right program, so staff will look at them."
        return found

    def _on_right_program(self, tests: Work) -> tuple[SuiteRun, Failure | None]:
        try:
            run = self._try(tests, self._right)
        except Fault as fault:
            return SuiteRun(), fault.failure
        has_passed = any(not each.skipped for each in run.reports.values())
        failure = _first_failure(run, "\n".join(each.text for each in tests.sources))
        return run, failure or (None if has_passed else _NO_TESTS)

    def _proved_bugs(self) -> list[_Bug]:
        """Give the wrong programs, once they are proved.

        No student is blamed until the staff's own tests have been seen to work.
        """
        solution = staff_solution(self._lab, self.name)
        right, failure = self._on_right_program(solution)
        if failure:
            raise KitError(
                f"reference/{self._lab.folder}/{solution.main.name} does not pass on the `subject` "
                f"of the suite `{self.name}`. {failure.message} Mend it; nobody was graded."
            )
        return [*self._filed_bugs(), *self._mutants(solution, right)]

    def _task(self, tests: Work, program: tuple[Source, ...]) -> SuiteTask:
        texts = {each.name: each.text.encode(errors="replace") for each in tests.sources}
        work = Work(self._language, program, tests.data)
        return SuiteTask(self._lab, self.settings, work, texts, self._files, by_student=True)

    def _try(
        self, tests: Work, program: tuple[Source, ...], right: SuiteRun | None = None
    ) -> SuiteRun:
        task = replace(
            self._task(tests, program), known=right.reports if right else {}, until_failure=True
        )
        try:
            return self._kind.run(task, self._runner)
        except Fault as fault:
            if right is None:
                raise
            said = "Your tests build with one version of the program and not with another."
            return SuiteRun(
                broken={"": Failure("unclear", said, staff_detail=fault.failure.message)}
            )

    def _filed_bugs(self) -> Iterator[_Bug]:
        """Read the wrong programs that staff have filed.

        Each is a file, or a folder of files, named after its kind.
        """
        folder = f"{self.settings.bugs}/"
        filed: dict[str, dict[str, str]] = {}
        for path, data in sorted(self._lab.reference.items()) if self.settings.bugs else ():
            if path.startswith(folder):
                top, _, inner = path.removeprefix(folder).partition("/")
                name = top if inner else posixpath.splitext(top)[0]
                filed.setdefault(name, {})[
                    posixpath.basename(inner or self.settings.subject[0])
                ] = decode(data)
        if self.settings.bugs and not filed:
            raise KitError(
                f"reference/{self._lab.folder}/{folder} holds no wrong program. Add one."
            )
        for name, texts in filed.items():
            sources = tuple(
                Source(s.name, texts.get(posixpath.basename(s.name), s.text)) for s in self._right
            )
            if sources == self._right:
                raise KitError(
                    f"reference/{self._lab.folder}/{folder}{name} changes no file of `subject`."
                )
            yield _Bug(name, re.sub(r"[_-]+", " ", name).strip(), sources)

    def _mutants(self, solution: Work, right: SuiteRun) -> Iterator[_Bug]:
        """Give the mutants that the staff's own tests catch, and not by the clock."""
        wanted, described = self.settings.mutants, language(self._language).syntax
        if not wanted:
            return
        mutants = [each for source in self._right for each in mutants_of(described, source)]
        mutants.sort(
            key=lambda each: hashlib.sha256(
                f"{each.before} {each.after} {each.nth}".encode()
            ).digest()
        )
        count = 0
        for mutant in mutants[: wanted * _TRIES_EACH]:
            sources = tuple(
                Source(s.name, mutant.text if s.name == mutant.file else s.text)
                for s in self._right
            )
            caught = _first_failure(self._try(solution, sources, right))
            if caught and caught.kind in ("wrong", "exception") and count < wanted:
                count += 1
                yield _Bug(f"mutant {count}", mutant.kind, sources)
            if count == wanted:
                return
        raise KitError(
            f"The suite `{self.name}` asks for {wanted} mutants, but the reference's tests catch "
            "only "
            f"{count}. Lower `mutants`, or add tests to the reference."
        )

    def _reworded(self) -> tuple[Source, ...]:
        """Give a right program in other words. Tests that compare the text would catch any bug."""
        described = language(self._language).syntax
        if described is None:
            return tuple(Source(each.name, f"\n{each.text}\n") for each in self._right)
        return tuple(Source(s.name, _padded(syntax.read(described, s.text))) for s in self._right)


def _padded(code: syntax.Code) -> str:
    data, described = code.data, code.syntax
    for function in reversed(code.find(*described.functions)):
        for last in syntax.parts(function.child_by_field_name("body"))[-1:]:
            if code.starts_line(last) and "constructor" not in last.type:
                line = (
                    f"{described.empty_statement}\n".encode()
                    + data[last.start_byte - last.start_point[1] : last.start_byte]
                )
                data = data[: last.start_byte] + line + data[last.start_byte :]
    return f"{described.comment_sign} Another right version.\n{data.decode(errors='replace')}"


def _first_failure(run: SuiteRun, students_code: str = "") -> Failure | None:
    """Describe the first of the student's tests that failed.

    A test's name comes from the process, so it is only told if the student has written it.
    """
    for report in run.reports.values():
        failure = report.failure
        if failure is None or report.skipped:
            continue
        name = re.split(r"::|\.", report.name.partition("[")[0])[-1]
        message = f"Your test {report.name} fails."
        own = f"Your test {name} fails." if name in students_code else "A test of yours fails."
        if failure.kind != "wrong":
            message += f" {failure.message}"
            own += f" {failure.own_message}" if isinstance(failure, WordedFailure) else ""
        return worded(replace(failure, message=message, remedy=_WRONG_TEST), own)
    return next(iter([*run.broken.values(), *run.failed_around.values()]), None)
