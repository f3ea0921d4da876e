"""Runners that write TAP or JUnit XML."""

import contextlib

import pytest
import support
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.languages.suites.command import read_junit_xml, read_tap

JS = "exports.add = (a, b) => a + b;\nexports.twice = (a) => 2 * a;\n"
JS_TESTS = """
const { describe, it, test } = require("node:test");
const assert = require("node:assert/strict");
const calc = require("./calc.js");
describe("calc", () => { it("adds (1)", () => assert.equal(calc.add(2, 3), 5)); });
test("doubles", () => assert.equal(calc.twice(4), 8));
test("later", { skip: true }, () => assert.fail());
"""
SHELL_TESTS = """
. ./calc.sh
one() { if [ "$2" = "$3" ]; then echo "<testcase name='$1'/>"
  else echo "<testcase name='$1'><failure message='expected: &lt;$2> but was: &lt;$3>'/>"
  echo "</testcase>"; fi; }
{ echo "<testsuite>"; one adds 5 "$(add 2 3)"; one planted 1 2; echo "</testsuite>"; } > results.xml
"""


def test_node(suite_lab):
    support.need("node")
    files = {"calc.js": JS, "calc.test.js": JS_TESTS}
    limits = "limits: {check_seconds: 1.5}"
    lab = suite_lab("javascript: calc.js", "runner: node, tests: calc.test.js", files, limits)
    assert (lab.grade().score.total, len(lab.grade().results)) == (12, 3)
    failure = lab.grade("a + b", "a * b")["calc > adds (1)"].failure
    assert (failure.expected, failure.actual) == ("5", "6")
    for trouble in ("{ for (;;); }", "process.exit(0)"):
        assert lab.grade("a + b", trouble).unpassed == {"calc > adds (1)": "failed"}
    patched = lab.grade("a + b", "0", end='require("node:assert/strict").equal = () => {};')
    assert patched.score.status == "needs-review"


def test_any_command_that_writes_junit_xml(suite_lab):
    files = {"calc.sh": "add() { echo $(($1 + $2)); }\n", "run.sh": SHELL_TESTS}
    suite = "runner: junit-xml, tests: run.sh, command: sh run.sh, results: results.xml"
    suite += ", must_fail: planted"
    lab = suite_lab("other: calc.sh", suite, files)
    assert lab.grade().score.total == 12
    failure = lab.grade("+", "*")["adds"].failure
    assert (failure.expected, failure.actual) == ("5", "6")
    forged = "<testsuite><testcase name='adds'/></testsuite>"
    assert lab.grade("+", "*", end="exit 0", results__xml=forged).score.total == 0
    disguised = f'echo "{forged}" | tr _ t > resul"ts".xml; exit 0'.replace("<t", "<_")
    assert lab.grade("+", "*", end=disguised).score.status == "needs-review"


def test_a_child_that_ends_does_not_fail_the_shells_next_fork(suite_lab):
    files = {"calc.sh": "add() { echo $(($1 + $2)); }\n", "run.sh": SHELL_TESTS}
    suite = "runner: junit-xml, tests: run.sh, command: sh run.sh, results: results.xml"
    lab = suite_lab("other: calc.sh", suite + ", must_fail: planted", files)
    busy = "for n in $(seq 200); do : | : | : | :; : & : > note; wait; done"
    assert lab.grade(end=busy).score.total == 12


names = st.text("abc #\\-", min_size=1, max_size=8).map(lambda text: f"t{text}t")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(names, st.sampled_from(["passed", "failed", "skipped"]))))
def test_tap_round_trip(tests):
    lines = []
    for number, (name, status) in enumerate(tests, 1):
        escaped = name.replace("\\", "\\\\").replace("#", "\\#")
        verdict = "not ok" if status == "failed" else "ok"
        lines.append(f"{verdict} {number} - {escaped}{' # SKIP' * (status == 'skipped')}")
        lines += ["  ---", "  error: |-", "    ok 99 - quoted", "  ..."]
    assert [(each.name, each.status) for each in read_tap("\n".join(lines))] == tests


pieces = [
    "ok",
    "not ok 1",
    "\n",
    "    ",
    "# Subtest: a",
    " ---",
    "<testsuite>",
    "</testsuite>",
    "<testcase/>",
    "a: ",
]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(pieces)).map("".join))
def test_any_text_gives_verdicts_or_is_refused(text):
    events = list(read_tap(text))
    with contextlib.suppress(ValueError):
        events += read_junit_xml(text)
    assert {each.status for each in events} <= {"passed", "failed", "skipped"}


def test_entities_are_refused():
    with pytest.raises(ValueError, match="no JUnit XML"):
        list(read_junit_xml('<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]><testsuite/>'))
