"""Reading printed verdicts and the steps of a command, and time limits on a busy machine."""

import os
import subprocess
import sys

import pytest
import support
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.authoring.importing.patterns import pattern_for
from grader.kit.schema import Suite
from grader.languages.suites import recipes
from grader.languages.suites.base import SuiteRun
from grader.languages.suites.base import TestReport as Report
from grader.languages.suites.importing import Assignment
from grader.languages.suites.printed import PrintedVerdicts


def run_that_printed(lines):
    return SuiteRun({"main": Report("main", printed="\n".join(lines), only_exits=True)})


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.booleans(), min_size=2, max_size=12), st.booleans(), st.integers(0, 12))
def test_a_check_passes_exactly_when_its_line_says_so(verdicts, are_named, reached):
    def line(number, passes):
        name = f"test {number} " if are_named else ""
        return f"{name}PASS ({number + passes} ms)" if passes else f"{name}FAIL, got {number}"

    reference = run_that_printed(line(number, True) for number in range(len(verdicts)))
    printed = PrintedVerdicts(Suite(runner="asserts", tests="t.c"), reference)
    said = [
        each for n, passes in enumerate(verdicts[:reached]) for each in ("noise", line(n, passes))
    ]
    reports = printed.applied_to(run_that_printed(said)).reports.values()
    expected = [passes and number < reached for number, passes in enumerate(verdicts)]
    assert [each.failure is None for each in reports] == expected


def test_work_that_prints_verdicts_of_its_own_goes_to_review():
    printed = PrintedVerdicts(Suite(runner="asserts", tests="t.c"), run_that_printed(["PASS"] * 2))
    reports = printed.applied_to(run_that_printed(["PASS", "PASS", "FAIL", "FAIL"])).reports
    assert {each.failure.kind for each in reports.values()} == {"unclear"}


pieces = st.sampled_from(
    ["\x1ebegin /\x1fa\x1e", "\x1eend /\x1f0\x1e", "\x1eend \x1fx\x1e", "\x1e", "o"]
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(pieces, max_size=80).map("".join))
def test_any_output_gives_steps_that_were_begun(output):
    steps = [step for top in recipes.read_steps(output) for step in top.walk()]
    assert len(steps) <= output.count("begin")
    assert {step.line for step in steps} <= {"a"}


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("ab $'\"\\;&|()<>=\n#", max_size=20))
def test_any_line_is_cut_into_commands(line):
    assert all(recipes.commands_in(line))
    assert recipes.only_prepares(line) in (True, False) and recipes.only_writes(line) in (
        True,
        False,
    )


def test_a_time_limit_of_the_tests_own_gives_the_same_mark_on_a_busy_machine(tmp_path):
    work = (
        "import time\ndef f():\n    end = time.process_time() + %s\n    while "
        "time.process_time() < end: pass\n"
    )
    tests = """
        import time, lab
        def test_elapsed():
            began = time.perf_counter()
            lab.f()
            assert time.perf_counter() - began < 0.9
    """
    files = {
        "rubric.yaml": "split: {correctness: 100}\ncriteria: {works: {}}\nlabs: {x: {points: 1, "
        "languages: {python: lab.py}, suites: {s: {runner: pytest, tests: test_lab.py}}}}",
        "reference/x/lab.py": work % 0,
        "reference/x/test_lab.py": tests,
    }
    support.write(tmp_path, files | {f"class/s{n}/lab.py": work % f"0.3{n}" for n in range(5)})
    core = min(os.sched_getaffinity(0))
    command = [sys.executable, "-m", "grader", "grade", "class", "--jobs", "5"]
    subprocess.run(
        command, cwd=tmp_path, preexec_fn=lambda: os.sched_setaffinity(0, {core}), check=True
    )
    rows = support.grades(tmp_path / "grades/x").values()
    assert {row["score"] or row["status"] for row in rows} <= {"1", "needs-review"}
    assert len(rows) == 5


HARNESSES = {
    "questions": ("Question 1: {a}/3\nQuestion 2: {b}/7\nTotal: {sum}/10", 0.7, 10),
    "verdicts and points": ("Test 1 {A}: {a}/3\nTest 2 {B}: {b}/7", 0.7, 10),
    "only a total has points": ("first {A}\nsecond {B}\nFinal score: {sum}", 0.7, 10),
    "a total out of": ("first {A}\nsecond {B}\nGrade: {sum} out of 10", 0.7, 10),
    "a mean": ("## Score 1: {a}\n## Score 2: {b}\n\nGrade: {mean}", 0.7, 5),
    "a point a line": ("[{A}] one\n[{B}] two\nScore: {passes}", 0.5, 2),
    "lines and a count": ("one {A}\ntwo {B}\n{passes}/2 tests passed", 0.5, None),
    "numbered lines": ("Test 1 {A}\nPart 2 tests {B}\nResult: {passes} passed", 0.5, None),
    "counts alone": ("Tests: 10, Passed: {sum}, Failed: {lost}", 0.7, 100),
    "counts of sections": (
        "Section: Passed: {a}, Failed: {lost}\nSo far, Passed: {a}, Failed: {lost}\n"
        "Section: Passed: {b}, Failed: 0\nSo far, Passed: {sum}, Failed: {lost}\n"
        "Total: Passed: {sum}, Failed: {lost}",
        0.7,
        100,
    ),
}


@pytest.mark.parametrize(("harness", "share", "points"), HARNESSES.values(), ids=HARNESSES)
def test_a_proposed_pattern_gives_the_harnesses_own_mark(harness, share, points):
    def printed(first):
        words = {"A": "PASSED" if first else "FAILED", "B": "PASSED", "passes": 1 + bool(first)}
        sums = {"sum": first + 7, "mean": (first + 7) / 2, "lost": 3 - first}
        return harness.format(a=first, b=7, **words, **sums)

    pattern = pattern_for(printed(3), Assignment({"hw.c": b""}, ["hw.c"], {}))
    suite = Suite(runner="asserts", tests="t.c", pass_line=pattern.text)
    verdicts = PrintedVerdicts(suite, run_that_printed([printed(3)]))

    def earned(first):
        reports = verdicts.applied_to(run_that_printed([printed(first)])).reports.values()
        assert all(each.failure.kind == "wrong" for each in reports if each.failure)
        scores = [each.score for each in reports if each.weight is not None]
        return sum(scores) if scores else sum(not each.failure for each in reports)

    assert earned(3) == pattern.worth
    assert earned(0) / earned(3) == share
    assert points is None or (pattern.points or pattern.worth) == points


def test_full_points_beside_a_missing_verdict_go_to_review():
    suite = Suite(runner="asserts", tests="t.c", pass_line=r"Grade: (?P<score>\d+)|PASS")
    verdicts = PrintedVerdicts(suite, run_that_printed(["PASS", "Grade: 9"]))
    reports = verdicts.applied_to(run_that_printed(["Grade: 9"])).reports.values()
    assert [(each.failure.kind, each.score) for each in reports][1] == ("unclear", None)


def test_nameless_passes_count_whatever_else_a_failure_prints():
    suite = Suite(runner="asserts", tests="t.c", pass_line="^ok")
    verdicts = PrintedVerdicts(suite, run_that_printed(["ok"] * 6))
    said = ["ok", "Failed example", "wrong value", "ok", "ok", "ok", "ok", "1 failed"]
    reports = verdicts.applied_to(run_that_printed(said)).reports.values()
    assert sum(each.failure is None for each in reports) == 5
