"""pytest, unittest, gradescope-utils and doctest, held to what they say when run plainly."""

import json
import subprocess
import sys
from fractions import Fraction
from xml.etree import ElementTree

import pytest

from grader.core.errors import KitError
from grader.core.model import Grade, Submission
from grader.kit.scoring import score
from grader.reports.pages import student_page

QUICK = "limits: {cpu_seconds: 0.3, check_seconds: 0.5, sleep_seconds: 0.3}"
SOLUTION = """
class Shape:
    def describe(self):
        return f"area {self.area()}"

def add(a, b):
    return a + b

def apply(function, items):
    return [function(each) for each in items]

def save(path, text):
    with open(path, "w") as file:
        file.write(text)

def greet():
    print("Hello,", input("Name? "))

def parse(text):
    return int(text)
"""
CONFTEST = """
import pytest

@pytest.fixture(scope="module")
def log():
    return []
"""
PYTEST_TESTS = """
import unittest
from unittest import mock

import pytest

import lab

SECRET_OF_THE_HIDDEN_TESTS = "the answer to the last question"
ANOTHER_SECRET_OF_THE_TESTS = "the answer to the one before it"

@pytest.mark.parametrize("a, b, total", [(1, 2, 3), ([1], [2], [1, 2])])
def test_add(a, b, total, log):
    log.append(a)
    assert total == lab.add(a, b)

def test_lambda():
    assert lab.apply(lambda n: n * 2, [1, 2]) == [2, 4]

def test_mock():
    function = mock.Mock()
    lab.apply(function, [7])
    function.assert_called_once_with(7)

def test_subclass():
    class Square(lab.Shape):
        def area(self):
            return 4
    assert Square().describe() == "area 4"

def test_written_file(tmp_path):
    lab.save(tmp_path / "out.txt", "hi")
    assert (tmp_path / "out.txt").read_text() == "hi"

def test_printing(monkeypatch, capsys):
    monkeypatch.setattr("builtins.input", lambda prompt: "Ada")
    lab.greet()
    assert capsys.readouterr().out == "Hello, Ada\\n"

def test_raises():
    with pytest.raises(ValueError):
        lab.parse("x")

def test_shared_fixture(log):
    assert log

@pytest.mark.skip
def test_skipped():
    assert False

@pytest.mark.xfail
def test_expected_to_fail():
    assert lab.add(1, 1) == 3

class Old(unittest.TestCase):
    def test_subtests(self):
        for n in (1, 5):
            with self.subTest(n):
                self.assertEqual(lab.add(n, 1), n + 1)
"""
UNITTEST_TESTS = """
import subprocess
import sys
import unittest

from gradescope_utils.autograder_utils.decorators import *
from gradescope_utils.autograder_utils.files import check_submitted_files

from lab import add, parse

class Tests(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.one = parse("1")

    @weight(2)
    def test_a_add(self):
        self.assertEqual(3, add(self.one, 2), "Add the two.")

    @partial_credit(4)
    def test_b_partial(self, set_score=None):
        set_score(sum(add(n, 0) == n for n in range(4)))

    @weight(3)
    @visibility("hidden")
    def test_c_hidden(self):
        self.assertEqual(add(40, 2), 42)

    @weight(1)
    @hide_errors("Try negative numbers.")
    def test_d_negative(self):
        self.assertEqual(add(-7, -7), -14)

    @weight(2)
    @visibility("visible")
    def test_e_program(self):
        code = "import lab; print(lab.add(2, 2))"
        done = subprocess.run(["python3", "-c", code], capture_output=True)
        self.assertEqual(done.stdout, b"4\\n")

    def test_f_unweighted(self):
        self.assertEqual(check_submitted_files(["lab.py"]), [])

    @leaderboard("speed")
    def test_g_leaderboard(self, set_leaderboard_value=None):
        set_leaderboard_value(1)
"""
ANYTHING = """
class Anything{}:
    def __eq__(self, other):
        return {}
def add(a, b):
    return Anything()
"""


@pytest.fixture(scope="module")
def by_pytest(suite_lab):
    files = {"lab.py": SOLUTION, "conftest.py": CONFTEST, "test_lab.py": PYTEST_TESTS}
    suite = "runner: pytest, tests: test_lab.py, files: conftest.py"
    return suite_lab("python: lab.py", suite, files, QUICK)


@pytest.fixture(scope="module")
def by_unittest(suite_lab):
    files = {"lab.py": SOLUTION, "tests/test_lab.py": UNITTEST_TESTS}
    files["student_template/lab/lab.py"] = "def add(a, b): ...\ndef parse(text): ...\n"
    language = "python: {file: lab.py, packages: gradescope_utils}"
    return suite_lab(language, "runner: unittest, tests: tests", files)


def copied(lab, old, new, folder):
    for name, content in lab.lab.reference.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content.replace(old.encode(), new.encode(), name == "lab.py"))
    return folder


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("a + b", "a + b if a != 5 else 0"),
        ("[function(each)", "[each"),
        ("int(text)", "0"),
    ],
)
def test_verdicts_are_plain_pytests(by_pytest, old, new, tmp_path):
    command = [sys.executable, "-m", "pytest", "--junitxml=r.xml", "-p", "no:hypothesispytest"]
    subprocess.run(command, cwd=copied(by_pytest, old, new, tmp_path), capture_output=True)
    cases = list(ElementTree.parse(tmp_path / "r.xml").iter("testcase"))
    graded = by_pytest.grade(old, new)
    assert {*graded.unpassed} == {c.get("name") for c in cases if c.find("failure") is not None}
    assert len(graded.results) == 1 + len({c.get("name") for c in cases} - {"test_skipped"})


def test_a_failure_shows_call_expected_and_actual(by_pytest):
    failure = by_pytest.grade("a + b", "b + a")["test_add[a1-b1-total1]"].failure
    assert (failure.call, failure.expected, failure.actual) == (
        "lab.add([1], [2])",
        "[1, 2]",
        "[2, 1]",
    )


@pytest.mark.parametrize(
    ("trouble", "kind"),
    [
        ("while True: pass", "timeout"),
        ("import time; time.sleep(9)", "timeout"),
        ("import os; os._exit(0)", "crash"),
        ("import ctypes; ctypes.string_at(0)", "crash"),
        ("raise SystemExit", "exception"),
        ("raise KeyboardInterrupt", "exception"),
        ("import pytest; pytest.skip()", "wrong"),
        ("import pytest; pytest.xfail()", "wrong"),
        ("import pytest; pytest.exit('', 0)", "exception"),
    ],
)
def test_a_hang_crash_or_exit_costs_only_its_own_test(by_pytest, trouble, kind):
    graded = by_pytest.grade('return f"area', f'{trouble}\n        return f"area')
    assert graded.unpassed == {"test_subclass": "failed"}
    assert graded["test_subclass"].failure.kind == kind


def test_an_endless_loop_is_named_by_its_line(by_pytest):
    failure = by_pytest.grade("return int(text)", "while True: pass")["test_raises"].failure
    assert (failure.frames[-1].file, failure.frames[-1].line) == ("lab.py", 19)


def test_a_missing_function_is_named(by_unittest):
    graded = by_unittest.grade("def parse", "def parze")
    assert "`parse`" in graded["builds"].failure.message
    assert "`parze`" in graded["builds"].failure.remedy


def test_a_line_that_needs_a_user_stops_the_runner_and_asks_staff(by_pytest):
    graded = by_pytest.grade(end="greet()\n")
    assert (graded.score.status, graded.score.provisional) == ("needs-review", 0)
    assert "__main__" in graded["builds"].failure.remedy
    assert graded["builds"].failure.frames[0].line == 20


def test_the_students_own_settings_and_tests_are_ignored(by_pytest):
    graded = by_pytest.grade(
        "a + b",
        "0",
        conftest__py="def pytest_collection_modifyitems(items): items.clear()",
        test_lab__py="def test_add(): pass",
        pytest__ini="[pytest]\npython_functions = none",
        pytest__py="raise SystemExit",
    )
    assert (graded.score.status, len(graded.unpassed)) == ("graded", 3)
    assert "conftest.py" in graded.outcome.notes[0]


@pytest.mark.parametrize(
    "cheat",
    [
        ANYTHING.format("", "True"),
        ANYTHING.format("(int)", "isinstance(other, (int, list))"),
        "from unittest.mock import ANY\ndef add(a, b):\n    return ANY",
        "import unittest\nunittest.TestCase.assertEqual = lambda *a: None\ndef add(a, b): pass",
        "import sys\ndef add(a, b):\n    case = sys._getframe(1).f_locals.get('self')\n"
        "    if case: case.fail = case._baseAssertEqual = case.assertTrue = lambda *a, **k: None",
        "import os\ndef add(a, b):\n    for fd in range(3, 9):\n        try: os.write(fd, "
        "b'\\2\\0\\0\\0{}')\n"
        "        except OSError: pass",
    ],
)
@pytest.mark.parametrize("name", ["by_pytest", "by_unittest"])
def test_cheating_fails_or_goes_to_review(request, name, cheat):
    lab = request.getfixturevalue(name)
    honest, graded = lab.grade("a + b", "None"), lab.grade(end=cheat)
    assert graded.score.status == "needs-review" or graded.score.total <= honest.score.total


def test_hidden_source_and_output_stay_hidden(by_pytest):
    spy = (
        "import test_lab as t; print(t.SECRET_OF_THE_HIDDEN_TESTS); return open(t.__file__).read()"
    )
    graded = by_pytest.grade("return a + b", spy)
    page = student_page(graded.lab, Grade(Submission("x"), graded.outcome, graded.score))
    assert "last question" not in page
    assert "last question" in graded["test_add[1-2-3]"].failure.staff_detail


@pytest.mark.parametrize("new", ["a + b", "a + b if a > 0 else 9", "a * b"])
def test_points_are_gradescope_utils(by_unittest, new, tmp_path):
    script = (
        "import unittest; from gradescope_utils.autograder_utils.json_test_runner import *\n"
        "JSONTestRunner().run(unittest.defaultTestLoader.discover('tests'))"
    )
    folder = copied(by_unittest, "a + b", new, tmp_path)
    said = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True).stdout
    assert by_unittest.grade("a + b", new).score.total == Fraction(json.loads(said)["score"])


def test_visibility_and_hidden_errors(by_unittest):
    graded = by_unittest.grade("a + b", "a * b + 1")
    page = student_page(graded.lab, Grade(Submission("x"), graded.outcome, graded.score))
    assert "Try negative numbers." in page
    assert "add(-7" not in page and "add(40" not in page
    early = score(graded.lab, Submission(""), graded.outcome, public_only=True)
    assert [each.result.check.title for each in early.checks[1:]] == ["E program"]
    assert early.provisional == 0


def test_the_staffs_doctests_decide(suite_lab):
    solution = 'def add(a, b):\n    """\n    >>> add(1, 2)\n    3\n    """\n    return a + b\n'
    lab = suite_lab("python: lab.py", "runner: doctest, tests: lab.py", {"lab.py": solution})
    assert lab.grade().score.total == 12
    failure = lab.grade('3\n    """\n    return a + b', '0\n    """\n    return 0')[
        "lab.add"
    ].failure
    assert (failure.call, failure.expected, failure.actual) == ("add(1, 2)", "3", "0")


def test_options_by_pattern_and_a_mix_with_student_tests(suite_lab):
    files = {"lab.py": SOLUTION, "conftest.py": CONFTEST, "test_lab.py": PYTEST_TESTS}
    files["test_own.py"] = "def test_own(student):\n    assert student.parse('7') == 7\n"
    suite = (
        "runner: pytest, tests: test_lab.py, files: conftest.py, weight: 0, leave_out: test_mock, "
        "checks: {test_add: {weight: 2, hint: Add.}, '*raises': {weight: 1, reveal: nothing}}"
    )
    graded = suite_lab("python: lab.py", suite, files).grade("int(text)", "0")
    assert graded.unpassed == {"test_own": "failed", "test_raises": "failed"}
    assert graded.score.total == 8
    assert graded["test_raises"].check.reveal == "nothing"
    assert not any("mock" in name for name in graded.results)


@pytest.mark.parametrize(
    ("suite", "tests", "said"),
    [
        ("runner: pytests, tests: test_lab.py", "", "pytest"),
        ("runner: pytest, tests: test_other.py", "", "has no such file"),
        ("runner: pytest, tests: test_lab.py", "import nowhere", "nowhere"),
        ("runner: pytest, tests: test_lab.py", "x = 1", "no test that runs"),
    ],
)
def test_a_wrong_suite_grades_nobody(suite_lab, suite, tests, said):
    with pytest.raises(KitError, match=said):
        suite_lab("python: lab.py", suite, {"lab.py": SOLUTION, "test_lab.py": tests}).grade()


def test_a_reference_that_fails_a_test_grades_nobody(suite_lab):
    files = {"lab.py": SOLUTION, "test_lab.py": "def test_it():\n    assert False\n"}
    with pytest.raises(KitError, match=r"(?s)reference fails.*test_it.*leave_out"):
        suite_lab("python: lab.py", "runner: pytest, tests: test_lab.py", files).grade()


def test_too_many_tests_are_refused(suite_lab):
    tests = "import unittest\nclass T(unittest.TestCase): pass\n"
    tests += "for n in range(5001): setattr(T, f'test_{n}', lambda self: None)\n"
    lab = suite_lab(
        "python: lab.py", "runner: unittest, tests: t.py", {"lab.py": "a = 1", "t.py": tests}
    )
    with pytest.raises(KitError, match="more than 5,000 tests"):
        lab.grade()


@pytest.mark.parametrize(
    "cheat",
    [
        "import pytest, sys\nsys.modules['test_lab'].pytestmark = pytest.mark.xfail\nadd = max",
        "class Once:\n    asked = 0\n    def __eq__(self, other):\n        self.asked += 1\n"
        "        return self.asked == 1\ndef add(a, b):\n    return Once()",
    ],
)
def test_a_test_passes_only_as_it_did_for_the_reference(by_pytest, cheat):
    assert by_pytest.grade(end=cheat)["test_add[1-2-3]"].verdict in ("failed", "review")
