"""A lab's suites as checks. The reference's run says which checks there are."""

from __future__ import annotations

import json
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from fractions import Fraction
from functools import lru_cache

from grader.core.errors import KitError
from grader.core.model import Check, CheckResult, Failure, Files, Reveal
from grader.core.text import decode
from grader.engine.failures import bounded
from grader.engine.gathering import reference_work
from grader.engine.suite_files import language_of_suite, runner_of, seen_from_tests, staff_files
from grader.kit.lab import Lab
from grader.kit.suite_schema import Suite, is_named
from grader.languages.base import Fault, Work
from grader.languages.suites.base import (
    LEAKS,
    STAFFS_ANSWER,
    SuiteRun,
    SuiteTask,
    TestReport,
)
from grader.languages.suites.events import PLANTED_PASSED
from grader.sandbox.job import Runner

LISTS_FILE = "suite-checks.json"  # in a handout, which has no reference to run
_UNREPORTED = Failure("crash", "This test never ran: the tests ended before it, or left it out.")
_NOT_RUN = Failure("blocked", "Not run: too many tests before it ran out of time.")
_SUSPECT = "Your code gave a value that claims to equal anything, so staff will look at it."
_WITHHELD = "(Left out, because it holds part of the hidden files.)"
_QUOTED_LINES = 2  # of a hidden file, that a message may hold by chance
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|_+")


@dataclass
class SuiteResults:
    results: list[CheckResult] = field(default_factory=list)
    unbuilt: Failure | None = None  # why no test could run
    notes: list[str] = field(default_factory=list)
    review: str = ""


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
    """Tests of the course's, on the student's program."""

    def __init__(self, lab: Lab, name: str, runner: Runner) -> None:
        self._lab, self.name, self._runner = lab, name, runner
        self.settings: Suite = lab.settings.suites[name]
        self._kind = runner_of(lab, name)
        self._tests = staff_files(lab, name, self.settings.tests)
        self._files = seen_from_tests(self._tests, staff_files(lab, name, self.settings.files))
        self.reference = self._run_reference() if lab.reference else self._handed_out()
        self.known = {
            name: report
            for name, report in self.reference.reports.items()
            if not report.skipped and not is_named(name, self.settings.leave_out)
        }
        if not self.known:
            raise KitError(
                f"The suite `{name}` has no test that runs. Check its `tests`, and what skips them."
            )
        self.checks = list(self._checks())

    def listed(self) -> list[dict[str, object]]:
        """For LISTS_FILE."""
        return [
            asdict(replace(each, failure=None, seconds=0, slept=0)) for each in self.known.values()
        ]

    def run(self, work: Work, *, until_failure: bool = False, proved: bool = True) -> SuiteResults:
        """Once `proved`, a test that the reference fails too is the kit's fault."""
        task = self._task(work, self.known, until_failure)
        try:
            run = self._kind.run(task, self._runner)
        except Fault as fault:
            run = SuiteRun(broken={"": fault.failure})
        secrets = task.secrets
        if run.broken and not run.reports:
            unbuilt = for_student(next(iter(run.broken.values())), work, secrets)
            return SuiteResults([CheckResult.of(check, unbuilt) for check in self.checks], unbuilt)
        self._match_renamed(run)
        found = SuiteResults()
        for check, known in zip(self.checks, self.known.values(), strict=True):
            failure, share = self._judge(known, run)
            if failure and proved and known.failure and failure.kind != "blocked":
                failure = Failure(
                    "kit",
                    f"{check.id}: the reference fails this check too. {known.failure.message}",
                )
            result = CheckResult.of(check, failure and for_student(failure, work, secrets))
            found.results.append(replace(result, share=share))
        notes = (for_student(each, work, secrets) for each in run.notes)
        found.notes = [_as_note(each) for each in notes if each.message not in self._usual_notes()]
        doubts = [each for each in run.doubts if each not in self.reference.doubts]
        doubts += self._borrowing(work, secrets)
        if doubts and any(each.verdict == "passed" or each.share for each in found.results):
            found.review = f"Staff will look at this work before it is marked. {doubts[0]}"
        elif run.gave_up:
            found.review = (
                "Time ran out before every test was run, and some of the rest might pass."
            )
        return found

    def _match_renamed(self, run: SuiteRun) -> None:
        """A test's name may hold its parameters, which may be random or come from the work."""
        missing, strangers = defaultdict(list), defaultdict(list)
        for name in (each for each in self.known if each not in run.reports):
            missing[name.partition("[")[0]].append(name)
        for name in (each for each in run.reports if each not in self.reference.reports):
            strangers[name.partition("[")[0]].append(run.reports[name])
        for family, names in missing.items():
            if len(names) == len(strangers[family]):
                run.reports |= zip(names, strangers[family], strict=True)

    def _borrowing(self, work: Work, secrets: Files) -> Iterator[str]:
        """Tests that compare with the staff's solution bring it within the work's reach."""
        for name in filter(STAFFS_ANSWER.search, secrets.keys() - self._tests.keys()):
            stem = re.escape(posixpath.splitext(posixpath.basename(name))[0])
            used = re.compile(rf"(?:import|from|include|new)\b.*\b{stem}\b|\b{stem}\.\w")
            own = (decode(self._lab.reference.get(each.name, b"")) for each in work.sources)
            if any(used.search(s.text) for s in work.sources) and not any(map(used.search, own)):
                yield "It uses a file of the hidden tests."

    def _usual_notes(self) -> list[str]:
        return [each.message for each in self.reference.notes]

    def _judge(self, known: TestReport, run: SuiteRun) -> tuple[Failure | None, Fraction]:
        report = run.reports.get(known.name)
        if report is None:
            lacking = _NOT_RUN if run.gave_up else run.broken.get("") or _UNREPORTED
            return run.broken.get(known.group, lacking), Fraction(0)
        others = (each for each in run.reports.values() if each.name != LEAKS)
        if known.name == LEAKS and all(each.failure for each in others):
            return Failure("blocked", "Not run, because no other test passes."), Fraction(0)
        if report.suspect and not known.suspect and not report.failure:
            return Failure("unclear", _SUSPECT), Fraction(0)
        if report.score is None or not known.weight:
            return report.failure, Fraction(0)
        if not 0 <= report.score <= known.weight:
            said = f"The test gave {report.score:g} of {known.weight:g} points. Staff decide."
            return Failure("unclear", said), Fraction(report.score > 0)
        share = Fraction(str(report.score)) / Fraction(str(known.weight))
        partly = Failure(
            "wrong", f"This test gave {report.score:g} of its {known.weight:g} points."
        )
        return (None, Fraction(0)) if share == 1 else (report.failure or partly, share)

    def _task(
        self, work: Work, known: Mapping[str, TestReport], until_failure: bool = False
    ) -> SuiteTask:
        return SuiteTask(
            self._lab, self.settings, work, self._tests, self._files, known, False, until_failure
        )

    def _run_reference(self) -> SuiteRun:
        try:
            run = self._kind.run(self._task(staff_solution(self._lab, self.name), {}), self._runner)
        except Fault as fault:
            run = SuiteRun(broken={"": fault.failure})
        for group, failure in run.broken.items():
            place = "".join(f" ({each.file}:{each.line})" for each in failure.frames[-1:])
            said = " ".join([failure.message, failure.staff_detail, failure.printed[-400:]]).strip()
            raise KitError(
                f"The suite `{self.name}` does not run on the "
                f"reference{f', in {group}' * bool(group)}"
                f"{place}. {' '.join(said.split())} Mend it; nobody was graded."
            )
        if PLANTED_PASSED in run.doubts:
            raise KitError(
                f"The suite `{self.name}` lets a test pass that must fail. Are its assertions off?"
            )
        return run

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
        """Where some tests have a weight of their own, the others have none, as on Gradescope."""
        is_weighted = any(each.weight is not None for each in self.known.values())
        titles = [each.title or _title(each.name) for each in self.known.values()]
        counts, numbers = Counter(titles), Counter[str]()
        for report, title in zip(self.known.values(), titles, strict=True):
            numbers[title] += 1
            title += f" ({numbers[title]} of {counts[title]})" * (counts[title] > 1)
            weight = Fraction(str(max(0, report.weight or 0))) if is_weighted else Fraction(1)
            yield check_of(self._lab, self.name, report, title[:200], weight)


def _title(name: str) -> str:
    """Parameters may be hidden inputs, so they are left out."""
    if " " in (family := re.sub(r"\[.*|/\d+$| #\d+$", "", name)):
        return family[:1].upper() + family[1:]
    words = _WORD_BREAK.sub(" ", re.split(r"::|\.", family)[-1]).strip()
    return (re.sub(r"(?i)^test ", "", words) or name).capitalize()


def _as_note(failure: Failure) -> str:
    place = "".join(f"At line {each.line} of {each.file}: " for each in failure.frames[-1:])
    return f"{place}{failure.message} {failure.remedy}".strip()


def for_student(failure: Failure, work: Work, secrets: Files) -> Failure:
    """Hidden tests share a process with the student's code, which could quote or print them."""
    own = {each.name for each in work.sources}
    places = [f"{each.file}:{each.line}" for each in failure.frames if each.file not in own]
    details = [*places[-1:], failure.staff_detail]
    failure = replace(failure, frames=tuple(each for each in failure.frames if each.file in own))
    if secrets:
        details.append(failure.printed and f"It printed:\n{failure.printed}")
        given = f"{failure.expected}\n{failure.call}\n" + "\n".join(s.text for s in work.sources)

        def safe(text: str) -> str:
            lines = (line for data in secrets.values() for line in _long_lines(data))
            quoted = {line for line in lines if line in text and line not in given}
            return _WITHHELD if len(quoted) > _QUOTED_LINES else text

        actual = failure.actual and safe(failure.actual)
        failure = replace(
            failure, printed="", message=safe(failure.message), log=safe(failure.log), actual=actual
        )
    return bounded(replace(failure, staff_detail="\n".join(filter(None, details))))


@lru_cache(maxsize=64)
def _long_lines(content: bytes) -> frozenset[str]:
    return frozenset(line for line in map(str.strip, decode(content).split("\n")) if len(line) > 15)
