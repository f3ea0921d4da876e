"""The grader's verdicts are plain pytest's, whatever form a test has."""

import subprocess
import sys
import xml.etree.ElementTree as ET

import pytest
import support

pytestmark = pytest.mark.core
RIGHT = "def add(a, b):\n  return a + b\n"
WRONG = "def add(a, b):\n  return a + b + (a == 2)\n"
FORMS = """
import unittest
import pytest

def need(student, a):
  assert student.add(a, 1) == a + 1

def test_function_holds(student): need(student, 1)
def test_function_breaks(student): need(student, 2)

@pytest.mark.parametrize("a", [1, 2])
def test_parameters(student, a): need(student, a)

class TestClass:
  def test_method_holds(self, student): need(student, 1)
  def test_method_breaks(self, student): need(student, 2)

class Base(unittest.TestCase):
  @pytest.fixture(autouse=True)
  def give(self, student): self.student = student

class Case(Base):
  def test_case_holds(self): self.assertEqual(self.student.add(1, 1), 2)
  def test_case_breaks(self): self.assertEqual(self.student.add(2, 1), 3)
  def test_case_assert(self): need(self.student, 2)
  def test_case_fail(self):
    if self.student.add(2, 1) != 3: self.fail("no")
  def test_case_raises(self): {3: 0}[self.student.add(2, 1)]
  def test_subtests_hold(self):
    for a in (1, 3):
      with self.subTest(a=a): need(self.student, a)
  def test_subtest_breaks(self):
    for a in (1, 2, 3):
      with self.subTest(a=a): need(self.student, a)
  def test_cleanup(self): self.addCleanup(need, self.student, 2)
  @unittest.expectedFailure
  def test_expected_failure(self): self.assertEqual(self.student.add(1, 1), 0)
  @unittest.expectedFailure
  def test_unexpected_success(self): self.assertEqual(self.student.add(2, 1), 4)
  @unittest.skip("no")
  def test_left_out_case(self): self.fail()
  def test_skips_case(self):
    if self.student.add(2, 1) != 3: self.skipTest("odd")

class SetUp(Base):
  def setUp(self): need(self.student, 2)
  def test_after_set_up(self): pass

class TearDown(Base):
  def tearDown(self): need(self.student, 2)
  def test_before_tear_down(self): pass

@pytest.fixture
def tears(student):
  yield
  need(student, 2)

def test_fixture_tears_down(tears): pass

@pytest.mark.xfail
def test_xfail(student): assert student.add(1, 1) == 0
@pytest.mark.xfail
def test_xpass(student): need(student, 1)
@pytest.mark.xfail(strict=True)
def test_strict_xpass(student): assert student.add(2, 1) == 4
@pytest.mark.xfail(raises=AssertionError)
def test_xfail_for_another_cause(student): assert {3: 0}[student.add(2, 1)]
@pytest.mark.skip
def test_left_out(): assert False
@pytest.mark.skipif(True, reason="no")
def test_left_out_if(): assert False
def test_skips(student):
  if student.add(2, 1) != 3: pytest.skip("odd")
"""
SCOPED = """
uses_{0} = []
@pytest.fixture(scope="{0}")
def counted_{0}(student):
  uses_{0}.append(student.add(1, 1))
  return len(uses_{0})
@pytest.fixture(scope="{0}")
def breaks_{0}(student): need(student, 2)
@pytest.mark.parametrize("turn", [1, 2])
class Test_{0}:
  def test_counts_{0}(self, counted_{0}, turn):
    assert counted_{0} == (turn if "{0}" == "function" else 1)
  def test_set_up_{0}(self, breaks_{0}, turn): pass
"""
TESTS = FORMS + "".join(map(SCOPED.format, ("function", "class", "module", "package", "session")))


def plain_verdicts(folder, code):
    fixture = "import pytest, lab\n@pytest.fixture(scope='session')\ndef student(): return lab\n"
    support.write(folder, {"lab.py": code, "test_it.py": TESTS, "conftest.py": fixture})
    command = [sys.executable, "-m", "pytest", "--junitxml=out.xml", "-p", "no:grader"]
    subprocess.run(command, cwd=folder, capture_output=True, check=False)
    verdicts = {}
    for case in ET.parse(folder / "out.xml").iter("testcase"):
        said = {each.get("type") if each.tag == "skipped" else "failed" for each in case}
        if verdicts.get(case.get("name")) != "failed":
            skipped = "review" if "pytest.skip" in said else "passed"
            verdicts[case.get("name")] = "failed" if "failed" in said else skipped
    return {name: each for name, each in verdicts.items() if "left_out" not in name}


@pytest.mark.parametrize("code", [RIGHT, WRONG])
def test_verdicts_are_plain_pytests(make_lab, shared_grader, tmp_path, code):
    outcome = shared_grader.grade(make_lab(TESTS, RIGHT), {"lab.py": code.encode()})
    ours = {result.check.id: result.verdict for result in outcome.checks[1:]}
    assert ours == plain_verdicts(tmp_path / "plain", code)
    assert set(ours.values()) == ({"passed"} if code == RIGHT else {"passed", "failed", "review"})
    assert not outcome.warnings


def test_assert_equal_shows_both_sides(run_lab):
    failure = run_lab(TESTS, RIGHT, WRONG)["test_case_breaks"]
    assert (failure.call, failure.expected, failure.actual) == ("add(2, 1)", "3", "4")


def test_a_crash_is_no_expected_failure(run_lab):
    crashing = "import os\ndef add(a, b):\n  os._exit(0)\n"
    assert run_lab(TESTS, RIGHT, crashing)["test_xfail"].kind == "crash"
