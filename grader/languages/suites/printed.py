"""This reads the verdicts of tests that print them, a line for each.

The reference's lines say which checks there are. A check passes only if its line is printed again.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from grader.core.model import Failure
from grader.kit.schema import Suite
from grader.languages.suites.base import MAX_TESTS, SuiteRun, TestReport, worded

# A line that sums up is no check of its own. In "Test 1 passed", the number counts nothing.
NO_SUMMARY = (
    r"^(?!(?i:.*\b(?:all (?:\w+ ){0,2}(?:test|check|pass)|total\b|fail(?:ed|ures) ?[:=] *\d)"
    r"|(?:\W*|.*(?:[:,/|=] *|\b(?:of|ran|passed) ))\d+ (?:test|check|pass|fail)))"
)
USUAL_PASS_LINE = rf"{NO_SUMMARY}.*\b(?i:pass|passed)\b"
USUAL_FAIL_LINE = r"(?i)\bfail|\bnot ok\b|\bwrong\b|\bincorrect\b"
_MOST_LINE = 500
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
# These are times, addresses, and the process ids that valgrind and sanitizers print.
_CHANCE = re.compile(
    r"\d+(?:[.,]\d+)? ?(?:[mnuµ]?s|secs?|(?:milli)?seconds?)\b|0x[0-9a-f]{6,}|==\d+=="
)
_VERDICT_WORD = re.compile(r"(?i)\b(?:pass(?:ed)?|ok|success(?:ful)?|correct)\b|\.{2,}|[✓✔✅]")
_FAIL_WORD = re.compile(r"(?i)\b(?:fail(?:ed|ure)?|not|wrong|incorrect|error|partial)\b|[✗✘❌]")
_FULL_YET_FAILING = worded(
    Failure("unclear", "The tests print full points and also a failure, so staff will look.")
)


@dataclass(frozen=True)
class _Line:
    text: str  # without colours, and without what differs from run to run
    passes: bool
    name: str = ""
    score: float | None = None
    points: float | None = None
    label: str = ""  # what comes before a score
    above: str = ""  # the line before it, which may name the test


class PrintedVerdicts:
    def __init__(self, settings: Suite, reference: SuiteRun) -> None:
        self._settings = settings
        self._pass = re.compile(settings.pass_line or USUAL_PASS_LINE)
        self._fail = re.compile(settings.fail_line or USUAL_FAIL_LINE)
        self._usual = {
            name: lines_of(report.printed)
            for name, report in reference.reports.items()
            if report.only_exits or settings.pass_line
        }
        self._expected = {name: self._expected_in(lines) for name, lines in self._usual.items()}

    @property
    def count(self) -> int:
        """Give the number of the reference's lines that are checks."""
        return sum(map(len, self._expected.values()))

    def applied_to(self, run: SuiteRun) -> SuiteRun:
        """Give the run with a report for each printed verdict, in place of its test's own."""
        reports: dict[str, TestReport] = {}
        for name, report in run.reports.items():
            if self._expected.get(name):
                reports |= {each.name: each for each in self._split(report)}
            elif name in self._usual:
                reports[name] = self._judged_whole(report)
            else:
                reports[name] = report
        return replace(
            run, reports=reports, has_too_many=run.has_too_many or len(reports) > MAX_TESTS
        )

    def _expected_in(self, lines: Sequence[str]) -> list[_Line]:
        verdicts = []
        for above, text in zip(["", *lines], lines, strict=False):
            if line := self._passing(text):
                verdicts.append(replace(line, above="" if self._pass.search(above) else above))
        is_enough = self._settings.pass_line or len(verdicts) > 1
        return verdicts if is_enough else []

    def _passing(self, text: str) -> _Line | None:
        found = self._pass.search(text)
        if found is None:
            return None
        groups = found.groupdict()
        score, points = _number(groups.get("score")), _number(groups.get("points"))
        label = "" if score is None else text[: found.start("score")]
        return _Line(text, True, groups.get("name") or "", score, points, label)

    def _verdicts_in(self, report: TestReport) -> Iterator[_Line]:
        """Give the verdicts that a test printed.

        A line of the reference's is no failure, whatever its words.
        """
        usual = set(self._usual[report.name])
        for text in lines_of(report.printed):
            passing = self._passing(text)
            is_scored = passing is not None and passing.score is not None
            if text not in usual and not is_scored and self._fail.search(text):
                yield _Line(text, False)
            elif passing:
                yield passing

    def _split(self, report: TestReport) -> Iterator[TestReport]:
        expected, said = self._expected[report.name], list(self._verdicts_in(report))
        paired = _paired(expected, said)
        says_failed = any(not line.passes for line in said)
        failures = [
            _failure_of(wanted, line, report, says_failed)
            for wanted, line in zip(expected, paired, strict=True)
        ]
        scored = [n for n, wanted in enumerate(expected) if wanted.score is not None]
        if not any(failures):  # what is wrong all the same is wrong for every line
            failures = [report.failure or _unasked(said, len(expected))] * len(expected)
        elif scored and not any(failures[n] for n in scored):
            failures[scored[0]] = _FULL_YET_FAILING
        for index, (wanted, line) in enumerate(zip(expected, paired, strict=True)):
            title = wanted.name or _title(wanted.label or wanted.text)
            if not title and any(map(str.isalpha, wanted.above)):
                title = _title(wanted.above)[:100]
            if not any(map(str.isalpha, title)):
                title = f"Check {title or index + 1}"
            failure = failures[index]
            is_doubted = failure is not None and failure.kind == "unclear"
            yield replace(
                report,
                name=f"{report.name}: {title} [{index + 1}]",
                title=title,
                failure=failure,
                weight=wanted.score if wanted.points is None else wanted.points,
                score=line.score if line and not is_doubted else None,
                printed="",
                only_exits=False,
            )

    def _judged_whole(self, report: TestReport) -> TestReport:
        """Judge a test that has no printed checks.

        Many a test program only prints how it went, and ends with 0 whatever happens.
        """
        if report.failure:
            return report
        usual, lines = self._usual[report.name], set(lines_of(report.printed))
        failed = [line.text for line in self._verdicts_in(report) if not line.passes]
        missing = [line for line in usual if line not in lines]
        is_exit_code_enough = self._settings.output == "any"
        if failed and (missing or not usual) and not is_exit_code_enough:
            failure = Failure("wrong", "The tests say that something failed.", actual=failed[0])
            return replace(report, failure=worded(failure))
        if failed and missing:
            said = "The tests print that something failed, and end well, so staff will look."
            return replace(report, failure=worded(Failure("unclear", said, staff_detail=failed[0])))
        is_silent = bool(usual) and len(missing) == len(usual)
        if report.only_exits and missing and (is_silent or not is_exit_code_enough):
            said = "The tests print something else than for the solution, so staff will look."
            failure = Failure("unclear", said, staff_detail=f"Not printed: {missing[0]}")
            return replace(report, failure=worded(failure))
        return report


def lines_of(printed: str) -> list[str]:
    lines = (_COLOUR.sub("", line[:_MOST_LINE]).strip() for line in printed.splitlines())
    return [_CHANCE.sub("…", line) for line in lines if line]


def _number(text: str | None) -> float | None:
    try:
        number = float(text or "")
    except ValueError:
        return None
    return number if abs(number) < 1e9 else None


def _paired(expected: Sequence[_Line], said: Sequence[_Line]) -> list[_Line | None]:
    """Find the line that was printed in place of each expected one."""
    scored: dict[str, list[_Line]] = defaultdict(list)
    for line in reversed([each for each in said if each.score is not None]):
        scored[_key_of(line)].append(line)
    others = iter(
        _in_order(*([each for each in lines if each.score is None] for lines in (expected, said)))
    )
    paired = []
    for wanted in expected:
        if wanted.score is None:
            paired.append(next(others))
        else:
            alike = scored[_key_of(wanted)]
            paired.append(alike.pop() if alike else None)
    return paired


def _key_of(line: _Line) -> str:
    """Tell scored lines apart by their words, less those that say how it went."""
    return line.name or _title(_FAIL_WORD.sub("", line.label))


def _in_order(expected: Sequence[_Line], said: Sequence[_Line]) -> list[_Line | None]:
    """Go by place while the lines keep step, and otherwise by their text."""
    beside = list(zip(expected, said, strict=False))
    keeps_step = all(not line.passes or line.text == wanted.text for wanted, line in beside)
    if keeps_step and not any(line.passes for line in said[len(expected) :]):
        return [*said, *[None] * len(expected)][: len(expected)]
    places: dict[str, list[int | None]] = defaultdict(list)
    for place in reversed(range(len(said))):
        places[said[place].name or said[place].text].append(place)
    found = [(places[each.name or each.text] or [None]).pop() for each in expected]
    rest = (said[place] for place in sorted(set(range(len(said))) - set(found)))
    return [next(rest, None) if place is None else said[place] for place in found]


def _failure_of(
    wanted: _Line, line: _Line | None, report: TestReport, says_failed: bool
) -> Failure | None:
    if line is None:
        unsaid = worded(Failure("wrong", "The tests did not say that this check passed."))
        return report.failure or unsaid
    if line.text == wanted.text:
        return None
    if line.passes and line.score is not None and wanted.score is not None:
        if line.score >= wanted.score:
            return None
    elif line.passes and not (says_failed or report.failure):
        said = "The tests word this verdict otherwise than for the solution, so staff will look."
        return worded(Failure("unclear", said, expected=wanted.text, actual=line.text))
    said = "The tests say that this check failed."
    return worded(Failure("wrong", said, expected=wanted.text, actual=line.text))


def _unasked(said: Sequence[_Line], expected: int) -> Failure | None:
    """Doubt verdicts beyond the expected ones.

    The work may have printed verdicts of its own, or the tests one that has no check.
    """
    if len(said) <= expected:
        return None
    message = "More verdicts were printed than for the solution, so staff will look."
    failed = next((line.text for line in said if not line.passes), "")
    return worded(Failure("unclear", message, staff_detail=failed))


def _title(line: str) -> str:
    words = " ".join(_VERDICT_WORD.sub("", line).split())
    return re.sub(r"\(…?\)|\[ ?\]", "", words).strip(" :-=>!.,*#…").rstrip(" ([")
