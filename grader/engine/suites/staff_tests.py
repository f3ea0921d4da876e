"""This grades a program by a suite of the course's. The reference's run gives the checks."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from fractions import Fraction

from grader.core.errors import KitError
from grader.core.model import Check, CheckResult, Failure, Reveal
from grader.engine.locate import reference_work
from grader.engine.suites import folder
from grader.engine.suites.secrecy import for_student
from grader.kit.lab import Lab
from grader.kit.schema import Suite, is_named
from grader.languages import language, language_of
from grader.languages.base import REFUSED, Fault, Work, with_refusal
from grader.languages.exit_reasons import WALL_MESSAGE
from grader.languages.suites.base import (
    LEAKS,
    MAX_TESTS,
    WHOLE_SUITE,
    SuiteRun,
    SuiteTask,
    TestReport,
    worded,
)
from grader.languages.suites.printed import PrintedVerdicts
from grader.languages.suites.runners import language_of_suite, runner_of
from grader.languages.suites.supervisor import PLANTED_PASSED
from grader.sandbox.job import Runner

LISTS_FILE = "suite-checks.json"  # in a handout, which has no reference to run
IN_DOUBT = "The tests' verdicts on this work are in doubt, so staff will look at it."
_GAVE_UP = "Not every test could be run, and some of the rest might pass."
_UNREPORTED = worded(
    Failure("crash", "This test never ran: the tests ended before it, or left it out.")
)
_NOT_RUN = Failure("blocked", "Not run: too many tests before it ran out of time.")
_SUSPECT = worded(
    Failure("unclear", "Your code decided a comparison of this test itself, so staff will look.")
)
_ENDED_OTHERWISE = worded(
    Failure("wrong", "This test, or a part of it, was skipped or excused for your code.")
)
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|_+")
_REFERENCE_TRIES = 3
_LONG_DELAY = 0.15  # seconds, which few time limits would not notice
_SHORT_DELAY = 0.01
_BOUNDS = ("less than", "at most", "more than", "at least")


@dataclass
class SuiteResults:
    results: list[CheckResult] = field(default_factory=list)
    unbuilt: Failure | None = None  # why no test could run
    had_trouble: bool = False  # in building or loading the work
    review: str = ""
    doubts: list[str] = field(default_factory=list)  # for staff
    may_be_load: bool = False  # a check failed while the machine was busy


def staff_solution(lab: Lab, name: str) -> Work:
    language_id = language_of_suite(lab, name)
    work = reference_work(lab, language_id)
    if work is None:
        raise KitError(
            f"The suite `{name}` takes its list of checks from a run of the solution. Add "
            f"reference/{lab.folder}/{lab.languages[language_id].file}."
        )
    return replace(work, data=lab.support)


def check_of(lab: Lab, suite: str, report: TestReport, title: str, weight: Fraction) -> Check:
    settings = lab.settings.suites[suite]
    options = settings.options_of(report.name)
    visibility = report.visibility or settings.visibility
    reveal: Reveal | None = "hint" if report.hide else options.reveal
    return Check(
        f"{suite}::{report.name}",
        options.title or title,
        options.part or lab.first_part,
        options.criterion or lab.default_criterion,
        weight if options.weight is None else options.weight,
        options.hint or report.hide,
        settings.public,
        reveal="nothing" if visibility == "hidden" else reveal,
        reaches=report.name != LEAKS,
        visibility=visibility,
    )


class StaffSuite:
    """These are tests of the course's, on the student's program.

    Raises KitError unless the reference passes every one of them.
    """

    def __init__(self, lab: Lab, name: str, runner: Runner) -> None:
        self._lab, self.name, self._runner = lab, name, runner
        self.settings: Suite = lab.settings.suites[name]
        self._kind = runner_of(lab, name)
        self._tests = folder.listed_files(lab, name, self.settings.tests)
        self._files = folder.listed_files(lab, name, self.settings.files)
        solution = staff_solution(lab, name) if lab.reference else None
        written = [each.name for each in solution.sources] if solution else []
        self._others = {
            **folder.beside_tests(self._tests, self._files),
            **folder.rest_of_folder(lab, name, written),
        }
        self._raw = self._run_reference(solution) if solution else self._handed_out()
        self._printed = PrintedVerdicts(self.settings, self._raw)
        self.reference = self._printed.applied_to(self._raw)
        self.known = {
            name: report
            for name, report in self.reference.reports.items()
            if not report.skipped and not is_named(name, self.settings.leave_out)
        }
        self._insist_on_sound_reference()
        self.checks = list(self._checks())

    @property
    def has_hidden_helpers(self) -> bool:
        """Say whether hidden code other than the tests is built along with the work."""
        hidden = {**self._others, **self._files}.keys() - self._lab.template.keys()
        return not self.settings.public and any(map(language_of, hidden - self._tests.keys()))

    def listed(self) -> list[dict[str, object]]:
        """Give the reference's reports, for LISTS_FILE."""
        untimed = {"seconds": 0.0, "slept": 0.0, "delayed": 0.0}
        return [
            asdict(replace(each, failure=None)) | untimed for each in self._raw.reports.values()
        ]

    def run(self, work: Work, *, until_failure: bool = False) -> SuiteResults:
        run = self._run(work, self._raw.reports, until_failure)
        self._match_renamed(run)
        has_reports = bool(run.reports)
        run = self._printed.applied_to(run)
        refused = run.refusals - self.reference.refusals if self._lab.reference else set()

        def told(failure: Failure) -> Failure:
            failure = with_refusal(failure, set(refused), ()) or failure
            if run.notes:
                detail = f"{failure.staff_detail}\nBefore the tests: {run.notes[0].message}"
                failure = replace(failure, staff_detail=detail.strip())
            return for_student(failure, work.sources, is_hidden=not self.settings.public)

        found = SuiteResults(had_trouble=bool(run.broken or run.notes or run.failed_around))
        if run.broken and not has_reports:
            found.unbuilt = told(next(iter(run.broken.values())))
            found.results = [CheckResult.of(check, found.unbuilt) for check in self.checks]
            return found
        for check, known in zip(self.checks, self.known.values(), strict=True):
            result = self._judge(check, known, run)
            report = run.reports.get(known.name)
            if result.failure and report and report.delayed > _SHORT_DELAY:
                found.may_be_load |= report.delayed > _LONG_DELAY
                if _may_be_the_clock(result.failure, report, work):
                    detail = f"{result.failure.message} {result.failure.staff_detail}"
                    busy = Failure("unclear", WALL_MESSAGE, staff_detail=detail)
                    result = CheckResult.of(check, worded(busy))
            found.results.append(replace(result, failure=result.failure and told(result.failure)))
        self._doubt(run, found)
        return found

    def _doubt(self, run: SuiteRun, found: SuiteResults) -> None:
        doubts = [each for each in run.doubts if each not in self.reference.doubts]
        if all(each.verdict == "passed" for each in found.results):
            doubts += self._unexplained(run)
        if doubts and any(each.verdict == "passed" or each.share for each in found.results):
            found.review, found.doubts = IN_DOUBT, doubts[:5]
        elif run.gave_up:
            found.review = _GAVE_UP

    def _unexplained(self, run: SuiteRun) -> Iterator[str]:
        """Say why a failed run needs a person.

        A runner that fails with no failed check has seen something that we have not.
        """
        for name, report in run.reports.items():
            is_counted = not is_named(name, self.settings.leave_out)
            if report.failure and not report.skipped and is_counted and name not in self.known:
                yield f"{name} failed, which the solution skips or lacks."
        for failure in (*run.broken.values(), *run.failed_around.values()):
            yield f"Every check passed, but outside the tests: {failure.message[:300]}"
        if self._lab.reference and not self.settings.leave_out and run.ending != self._raw.ending:
            yield f"Every check passed, but the runner ended otherwise: {run.ending[:300]}."

    def _run(
        self, work: Work, known: Mapping[str, TestReport], until_failure: bool = False
    ) -> SuiteRun:
        work = language(work.language).suite_support.placed(self._lab, work)
        work, others = folder.laid_under(work, self._others)
        task = SuiteTask(
            self._lab,
            self.settings,
            work,
            self._tests,
            self._files,
            others,
            known,
            until_failure=until_failure and not self.settings.pass_line,
        )
        try:
            return self._kind.run(task, self._runner)
        except Fault as fault:
            return SuiteRun(broken={WHOLE_SUITE: fault.failure})

    def _match_renamed(self, run: SuiteRun) -> None:
        """Match tests whose names differ from the reference's.

        A test's name may hold its parameters, which may be random or come from the work.
        """
        missing, strangers = defaultdict(list), defaultdict(list)
        for name in (each for each in self._raw.reports if each not in run.reports):
            missing[name.partition("[")[0]].append(name)
        for name in (each for each in run.reports if each not in self._raw.reports):
            strangers[name.partition("[")[0]].append(name)
        for family, names in missing.items():
            if len(names) == len(strangers[family]):
                for name, stranger in zip(names, strangers[family], strict=True):
                    run.reports[name] = replace(run.reports.pop(stranger), name=name)

    def _judge(self, check: Check, known: TestReport, run: SuiteRun) -> CheckResult:
        scopes = [*reversed(known.scopes), known.group, WHOLE_SUITE]
        report = run.reports.get(known.name)
        around = next(
            (run.failed_around[each] for each in scopes if each in run.failed_around), None
        )
        if report is None:
            broken = next((run.broken[each] for each in scopes if each in run.broken), None)
            return CheckResult.of(
                check, around or broken or (_NOT_RUN if run.gave_up else _UNREPORTED)
            )
        if known.name == LEAKS:
            return CheckResult.of(check, _leak(report, run))
        if around and not report.failure:
            return CheckResult.of(check, around)
        if not report.failure:
            is_excused = report.expected_to_fail and not known.expected_to_fail
            if is_excused or report.skipped_parts > known.skipped_parts:
                return CheckResult.of(check, _ENDED_OTHERWISE)
            if report.suspect and not known.suspect:
                return CheckResult.of(check, _SUSPECT)
        if report.score is None or known.weight is None:
            return CheckResult.of(check, report.failure)
        return _scored(check, known, report)

    def _run_reference(self, solution: Work) -> SuiteRun:
        """Run the suite on the reference.

        A test with a time limit of its own may fail even the reference on a busy machine.
        """
        for _ in range(_REFERENCE_TRIES):
            run = self._run(solution, {})
            delayed = [
                each
                for each in run.reports.values()
                if each.failure and _may_be_the_clock(each.failure, each, solution)
            ]
            if not delayed:
                break
        run.reports |= {each.name: replace(each, failure=None) for each in delayed}
        return run

    def _insist_on_sound_reference(self) -> None:
        run, start = self.reference, f"The suite `{self.name}`"
        if run.has_too_many:
            raise KitError(
                f"{start} has more than {MAX_TESTS:,} tests. Put the cases into fewer tests."
            )
        for scope, failure in (*run.broken.items(), *run.failed_around.items()):
            where = f", in {scope}" if scope else ""
            raise KitError(
                f"{start} does not run on the reference{where}. {_described(failure)} Mend it; "
                "nobody was graded."
            )
        if PLANTED_PASSED in run.doubts:
            raise KitError(f"{start} lets a test pass that must fail. Are its assertions off?")
        if not self.known:
            raise KitError(
                f"{start} has no test that runs. Check its `tests`, and what skips them."
            )
        self._insist_on_enough_lines()
        failed = [
            f"{name}: {_described(report.failure)}"
            for name, report in self.known.items()
            if report.failure
        ]
        if failed:
            more = [f"… and {len(failed) - 5:,} more."] if len(failed) > 5 else []
            remedy = "Mend the reference or the test, or name the test under `leave_out`."
            earlier = [f"Before the tests: {_described(each)}" for each in run.notes[:1]]
            lines = [f"The reference fails the suite `{self.name}`.", *earlier, *failed[:5], *more]
            raise KitError("\n".join([*lines, f"{remedy} Nobody was graded."]))

    def _insist_on_enough_lines(self) -> None:
        """Refuse a reference whose printed verdicts fall short.

        Tests that print their verdicts may fail the reference, and end well all the same.
        """
        weights = [each.weight for each in self.known.values() if each.weight is not None]
        lines = self._printed.count
        worth = sum(weights) if weights else lines
        if not self._lab.reference or worth >= self.settings.at_least - 1e-6:
            return
        printed = "".join(each.printed for each in self._raw.reports.values())
        refused = "".join(f"{REFUSED} {each}.\n" for each in sorted(self._raw.refusals))
        raise KitError(
            f"The lines that the suite `{self.name}` prints for the reference come to {worth:g}, "
            f"and `at_least` asks for {self.settings.at_least:g}. They end:\n{printed[-1500:]}\n"
            f"{refused}"
            "Mend the reference or the tests, or lower `at_least`. Nobody was graded."
        )

    def _handed_out(self) -> SuiteRun:
        try:
            listed = json.loads(self._lab.template[LISTS_FILE])[self.name]
            return SuiteRun({each["name"]: TestReport(**each) for each in listed})
        except (KeyError, ValueError, TypeError):
            raise KitError(
                f"The list of the checks of the suite `{self.name}` is missing or damaged. Unpack "
                "the course's handout again."
            ) from None

    def _checks(self) -> Iterator[Check]:
        """Make the suite's checks.

        Where some tests have a weight of their own, the others have none, as on Gradescope.
        """
        is_weighted = any(each.weight is not None for each in self.known.values())
        titles = [each.title or _title(each.name) for each in self.known.values()]
        counts, numbers = Counter(titles), Counter[str]()
        for report, title in zip(self.known.values(), titles, strict=True):
            numbers[title] += 1
            if counts[title] > 1:
                title = f"{title[:180]} ({numbers[title]} of {counts[title]})"
            weight = max(Fraction(0), _exact(report.weight or 0)) if is_weighted else Fraction(1)
            yield check_of(self._lab, self.name, report, title[:200], weight)


def _exact(number: float) -> Fraction:
    """Give points as an exact fraction.

    Runners count in floats, in which a third of a point is not quite one.
    """
    return Fraction(number).limit_denominator(1_000_000)


def _scored(check: Check, known: TestReport, report: TestReport) -> CheckResult:
    """Take a test's own score, which may be a deduction, or a bonus that the solution earns too."""
    most = max(known.weight or 0, known.score or 0)
    if report.score is None or not -1e6 < report.score <= most:
        said = "The test gave more points than it gives the solution, so staff will decide."
        return replace(CheckResult.of(check, worded(Failure("unclear", said))), share=Fraction(1))
    score, weight = _exact(report.score), _exact(known.weight or 0)
    within = min(max(score, Fraction(0)), weight)
    failure = None
    if score < weight:
        said = f"This test gave {float(score):.4g} of its {float(weight):.4g} points."
        failure = report.failure or worded(Failure("wrong", said))
    elif not weight:
        failure = report.failure
    share = within / weight if weight and failure else Fraction(0)
    return replace(CheckResult.of(check, failure), share=share, beyond=score - within)


def _leak(report: TestReport, run: SuiteRun) -> Failure | None:
    others = [each for each in run.reports.values() if each.name != LEAKS]
    if all(each.failure for each in others):
        return Failure("blocked", "Not run, because no other test passes.")
    return report.failure


def _may_be_the_clock(failure: Failure, report: TestReport, work: Work) -> bool:
    """Say whether a test that had to wait for the machine failed as a time limit would fail it."""
    if failure.kind == "timeout":
        return report.delayed > _SHORT_DELAY
    if report.delayed <= _LONG_DELAY:
        return False
    if failure.kind == "wrong":
        return (failure.expected or "").startswith(_BOUNDS)
    own = {each.name for each in work.sources}
    was_interrupted = bool(failure.frames) and failure.frames[-1].file not in own
    return (
        failure.kind == "exception"
        and was_interrupted
        and any(f.file in own for f in failure.frames)
    )


def _described(failure: Failure) -> str:
    place = "".join(f"({each.file}:{each.line})" for each in failure.frames[-1:])
    sides = f"Expected {failure.expected}, got {failure.actual}." if failure.actual else ""
    parts = [
        failure.message,
        sides[:300],
        place,
        failure.staff_detail[:600],
        failure.printed[-400:],
    ]
    return " ".join(" ".join(parts).split())


def _title(name: str) -> str:
    """Make a title of a test's name. Parameters may be hidden inputs, so they are left out."""
    if " " in (family := re.sub(r"\[.*|/\d+$| #\d+$", "", name)):
        return family[:1].upper() + family[1:]
    words = _WORD_BREAK.sub(" ", re.split(r"::|\.", family)[-1]).strip()
    return (re.sub(r"(?i)^test ", "", words) or name).capitalize()
