"""What a hidden test can do with `student` and `reference`."""

import pytest

from grader.core.errors import KitError

pytestmark = pytest.mark.core


def failed(results):
    return {name: failure for name, failure in results.items() if failure}


ACCOUNT = """
class Overdrawn(ValueError):
  pass

class Account:
  opened = 0
  def __init__(self, owner, balance=0):
    self.owner, self.balance, self.log = owner, balance, []
    Account.opened += 1
  def deposit(self, amount):
    self.balance += amount
    self.log.append(amount)
  def withdraw(self, amount):
    if amount > self.balance:
      raise Overdrawn("only %d left" % self.balance)
    self.balance -= amount
  def pay(self, other, amount):
    self.withdraw(amount)
    other.deposit(amount)
  @staticmethod
  def fee():
    return 2
  def __str__(self):
    return f"{self.owner}: {self.balance}"
  def __len__(self):
    return len(self.log)
  def __iter__(self):
    return iter(self.log)
  def __eq__(self, other):
    return self.balance == other.balance
  def __lt__(self, other):
    return self.balance < other.balance
"""
ACCOUNT_TESTS = """
def test_methods(student):
  ada = student.Account("Ada", balance=5)
  ada.deposit(10)
  assert ada.balance == 15
  assert (str(ada), len(ada), list(ada)) == ("Ada: 15", 1, [10])

def test_objects_as_arguments(student):
  ada, bo = student.Account("Ada", 5), student.Account("Bo")
  ada.pay(bo, 4)
  assert (ada.balance, bo.balance) == (1, 4)
  assert ada < bo and ada != bo and bo == student.Account("Cy", 4)
  assert isinstance(ada, student.Account)

def test_attributes(student):
  ada = student.Account("Ada")
  ada.balance = 7
  assert ada.balance == 7 and student.Account.fee() == 2 and student.Account.opened == 1
  assert not hasattr(ada, "pin")

def test_exceptions(student):
  for kind in (student.Overdrawn, ValueError):
    with pytest.raises(kind, match="only 3 left"):
      student.Account("Ada", 3).withdraw(4)
"""


def test_objects_methods_attributes_and_exceptions(run_lab):
    assert failed(run_lab(ACCOUNT_TESTS, ACCOUNT)) == {}


def test_a_failure_on_an_object_shows_the_steps_that_led_to_it(run_lab):
    wrong = ACCOUNT.replace("+= amount", "= amount").replace("amount > self.balance", "False")
    results = run_lab(ACCOUNT_TESTS, ACCOUNT, wrong)
    failure = results["test_methods"]
    assert failure.call.splitlines() == [
        "account = Account('Ada', balance=5)",
        "account.deposit(10)",
        "account.balance",
    ]
    assert (failure.expected, failure.actual) == ("15", "10")
    assert results["test_exceptions"].message == "Your code should raise Overdrawn here."
    assert results["test_exceptions"].call == "Account('Ada', 3).withdraw(4)"


def test_plain_values_cross_both_ways_unchanged(run_lab):
    tests = r"""
    from collections import deque
    from datetime import date
    from decimal import Decimal
    from fractions import Fraction
    VALUES = [None, True, 0, -2**63, 10**5000, 0.1, -0.0, math.inf, 1j, "é\0\ud800", b"\xff", (),
              (1, [2, {3}]), {(1, 2): frozenset("a"), 3: None}, range(1, 9, 2), deque([1]),
              Fraction(1, 3), Decimal("1.10"), date(2020, 2, 29), bytearray(b"a")]
    def test_echo(student):
      for value in VALUES:
        back = student.echo(value)
        assert back == value and type(back) is type(value)
      assert math.isnan(student.echo(math.nan))
    def test_in_bulk(student, reference):
      compare(student, reference, "echo", [(value,) for value in [*VALUES, math.nan, [math.nan]]])
    def test_library_containers_are_plain(student):
      assert student.made() == [{"a": 2}, (1, 2)]
      assert list(student.lazy()) == [0, 1]
    """
    code = """
    import collections
    def echo(value): return value
    def made():
      return [collections.Counter("aa"), collections.namedtuple("P", "x y")(1, 2)]
    def lazy(): yield from range(2)
    """
    assert failed(run_lab(tests, code)) == {}


def test_printed_text_changed_arguments_and_input(run_lab):
    tests = r"""
    def test_printed(student):
      student.greet("Ada")
      assert student.printed == "Hello, Ada"
    def test_captured(student, capsys):
      student.greet("Bo")
      assert capsys.readouterr().out == "Hello, Bo\n"
    def test_changed(student):
      rows, seen = [[2, 1], [0]], {}
      assert student.tidy(rows, seen=seen) is rows
      assert rows == [[0], [1, 2]] and seen == {"rows": 2}
    def test_fed(student):
      student.feed("4\n5\n")
      assert student.ask() == 9
    def test_a_name_that_the_fixture_has_too(student):
      assert student.module.run() == "own"
    """
    code = """
    import sys
    def greet(name):
      print("debugging", file=sys.stderr)
      print("Hello,", name)
    def tidy(rows, seen):
      rows[0].sort(); rows.sort(); seen["rows"] = len(rows)
      return rows
    def ask(): return int(input("a? ")) + int(input("b? "))
    def run(): return "own"
    """
    assert failed(run_lab(tests, code)) == {}


@pytest.mark.parametrize(
    "keeps",
    [
        "calls = []\ndef count():\n  calls.append(1)\n  return len(calls)",
        "def count(calls=[]):\n  calls.append(1)\n  return len(calls)",
        "import math\ndef count():\n  math.e += 1\n  return int(math.e) - 2",
        "import os\ndef count():\n  os.environ['TZ'] += 'x'\n  return len(os.environ['TZ']) - 3",
        "def count():\n  open('n', 'a').write('x')\n  return len(open('n').read())",
        "def count():\n  __builtins__['n'] = __builtins__.get('n', 0) + 1\n  return n",
    ],
)  # fmt: skip
def test_each_check_starts_from_fresh_state(run_lab, keeps):
    tests = """
    @pytest.mark.parametrize("turn", range(3))
    def test_count(student, turn):
      assert [student.count(), student.count()] == [1, 2]
    """
    assert failed(run_lab(tests, keeps)) == {}


def test_a_parameter_that_one_student_changes_is_whole_for_the_next(run_lab):
    tests = """
    @pytest.mark.parametrize("numbers", [[3, 1, 2]])
    def test_largest(student, numbers):
      assert student.largest(numbers) == 3
    """
    run_lab(tests, "def largest(xs): return max(xs)", "def largest(xs): xs.clear()")
    assert failed(run_lab(tests, "def largest(xs): return max(xs)")) == {}


@pytest.mark.parametrize(
    "test, right, wrong",
    [
        ("assert student.f() == 1", "1.0", "True"),
        ("assert student.f() == [{'a': (0,)}]", "[{'a': (0,)}]", "[{'a': (False,)}]"),
        ("assert student.f() == True", "True", "1"),
        ("assert student.f() in (0, 1)", "1", "True"),
        ("assert student.f() == {1}", "{1}", "{True}"),
        ("assert student.f() == pytest.approx(1)", "1.0000000001", "True"),
        ("assert student.f() == pytest.approx(1, rel=1e300)", "2", "float('inf')"),
        ("assert student.f() == pytest.approx(1, abs=1e300)", "2", "float('nan')"),
        ("assert student.f() == 1", "1", "Yes()"),
        ("assert student.f() == [1]", "[1]", "[Yes()]"),
        ("assert 'a' in student.f()", "'a'", "Yes()"),
        ("assert abs(student.f() - 1) < 0.1", "1", "Yes()"),
        ("assert student.f().startswith('a')", "'a'", "Yes()"),
        ("assert student.f() > 0", "1", "Yes()"),
        ("assert student.f()[0] == 1", "[1]", "None"),
        ("compare(student, reference, 'f', [()])", "1", "True"),
        ("try: student.f()\n  except BaseException: pass", "1", "__import__('os')._exit(0)"),
        ("with pytest.raises(Exception): student.f()", "1 / 0", "__import__('os')._exit(0)"),
    ],
)
def test_look_alikes_fail(run_lab, test, right, wrong):
    yes = "class Yes:\n  __eq__ = __contains__ = __gt__ = startswith = lambda *_: True\n"
    yes += "  __sub__ = lambda *_: 0\n"
    tests = f"def test_it(student, reference):\n  {test}"
    assert run_lab(tests, f"def f(): return {right}")["test_it"] is None
    failure = run_lab(tests, f"def f(): return {right}", f"{yes}def f(): return {wrong}")["test_it"]
    assert failure.kind in ("wrong", "crash", "exception")


def test_a_failure_against_the_reference_is_shrunk_within_the_range_that_was_tried(run_lab):
    tests = """
    def test_total(student, reference, rng):
      cases = [[rng.randrange(50) for _ in range(40)] + [77] for _ in range(20)]
      compare(student, reference, "total", [*cases, [1, 2]])
    """
    wrong = "def total(xs):\n  print('saw', xs)\n  return sum(x for x in xs if x != 77)"
    failure = run_lab(tests, "def total(xs): return sum(xs)", wrong)["test_total"]
    (shown,) = eval(failure.call.removeprefix("total") + ",")
    assert len(shown) == 2
    assert int(failure.expected) - int(failure.actual) == 77
    assert failure.printed == f"saw {shown}\n"


def test_an_exception_comes_with_what_was_expected_and_the_nearest_name(run_lab):
    tests = "def test_it(student): assert student.f(2) == [4, -1]"
    failure = run_lab(tests, "def f(n): return [n * 2, -1]", "def f(count): return cuont")[
        "test_it"
    ]
    assert (failure.call, failure.expected) == ("f(2)", "[4, -1]")
    assert failure.remedy.endswith("The nearest known name is `count`.")


def test_hypothesis_draws_alike_for_everyone_and_shrinks(run_lab):
    tests = """
    from hypothesis import given, strategies
    @given(strategies.integers(0, 1000))
    def test_it(student, n):
      assert student.f(n) == n
    """
    failure = run_lab(tests, "def f(n): return n", "def f(n): return min(n, 99)")["test_it"]
    assert (failure.call, failure.expected, failure.actual) == ("f(100)", "100", "99")


def test_a_loop_is_named_even_if_the_programs_own_timer_lags(run_lab):
    stuck = "from signal import *\ndef f():\n  setitimer(ITIMER_PROF, 9)\n  while 1:\n    x = 1"
    failure = run_lab("def test_it(student): student.f()", "def f(): pass", stuck)["test_it"]
    assert (failure.kind, [frame.line for frame in failure.frames]) == ("timeout", [4])


def test_state_that_spoils_a_later_case_is_named(run_lab):
    tests = "def test_it(student, reference): compare(student, reference, 'f', [1, 2, 3])"
    wrong = "seen = []\ndef f(x):\n  seen.append(x)\n  return sum(seen)"
    failure = run_lab(tests, "def f(x): return x", wrong)["test_it"]
    assert (failure.call, failure.expected, failure.actual) == ("f(2)", "2", "3")
    assert "after other calls" in failure.message


def test_the_case_that_kills_the_process_is_found(run_lab):
    tests = "def test_it(student, reference): compare(student, reference, 'f', range(5, 50))"
    wrong = "import os\ndef f(x):\n  print('at', x)\n  return os.abort() if x == 33 else x"
    failure = run_lab(tests, "def f(x): return x", wrong)["test_it"]
    assert (failure.kind, failure.call, failure.printed) == ("crash", "f(33)", "at 33\n")


def test_titles_weights_hints_dependencies_and_pytest_fixtures(make_lab, shared_grader):
    tests = """
    @pytest.fixture(scope="module")
    def first(student):
      return student.f(1)
    @pytest.mark.check(after="test_base", weight=2.5, hint="Mind the sign.", criterion="bugs")
    def test_later(first, tmp_path):
      assert first == 1
    def test_base(student):
      '''Zero stays zero.'''
      assert student.f(0) == 0
    class TestGroup:
      @pytest.mark.parametrize("secret", [7, 8])
      def test_many(self, student, first, secret):
        assert student.f(secret) == secret * first
    @pytest.mark.skip
    def test_left_out(student): pass
    def test_unsure(student):
      if student.f(2) != 2:
        needs_review("Odd.")
    """
    lab = make_lab(tests, "def f(x): return x")
    results = shared_grader.grade(lab, {"lab.py": b"def f(x): return x + 1"}).checks[1:]
    assert [(r.check.title, r.verdict) for r in results] == [
        ("Zero stays zero", "failed"),
        ("Many (1 of 2)", "failed"),
        ("Many (2 of 2)", "failed"),
        ("Unsure", "review"),
        ("Later", "blocked"),
    ]
    assert (results[-1].check.weight, results[-1].check.hint) == (2.5, "Mind the sign.")
    again = shared_grader.grade(lab, {"lab.py": b"def f(x): return x"}).checks
    assert {result.verdict for result in again} == {"passed"}


@pytest.mark.parametrize("broken", ["assert student.f() == undefined", "assert student.f() == 2"])
def test_a_broken_test_is_the_kits_error_with_its_line(run_lab, broken):
    tests = (
        f"def test_broken(student):\n  {broken}\ndef test_fine(student):\n  assert student.f() == 1"
    )
    results = run_lab(tests, "def f(): return 1")
    assert results["test_broken"].kind == "kit"
    assert results["test_broken"].message.startswith("reference/lab/test_hidden.py:5:")
    assert results["test_fine"] is None


@pytest.mark.parametrize(
    "tests, message",
    [
        ("def test_it(student:\n  pass", r"test_hidden.py:4: SyntaxError"),
        ("import nowhere", r"test_hidden.py:4: ModuleNotFoundError"),
        ("@pytest.mark.check(wieght=2)\ndef test_it(): pass", "Did you mean `weight`"),
        ("@pytest.mark.check(criterion='bug')\ndef test_it(): pass", "Did you mean `bugs`"),
        ("@pytest.mark.check(after='test_it')\ndef test_it(): pass", "circle"),
        ("", "has no tests"),
    ],
)
def test_unusable_tests_stop_the_kit(make_lab, shared_grader, tests, message):
    with pytest.raises(KitError, match=message):
        shared_grader.grade(make_lab(tests, "x = 1"), {"lab.py": b"x = 2"})


PROGRAM = """
import sys
numbers = [int(word) for word in input("Numbers? ").split()]
open("total.txt", "w").write(str(sum(numbers)))
print("total", sum(numbers), *sys.argv[1:], open("unit.txt").read())
sys.exit(len(numbers))
"""
PROGRAM_TESTS = r"""
def test_run(student):
  run = student.run("1 2\n", args=["in", "all"], files={"unit.txt": "kg"})
  assert run.stdout == "Numbers? total 3 in all kg  \r\n\n"
  assert run.code == 2 and run.files == {"total.txt": "3"}
"""


def test_a_whole_program_with_input_arguments_and_files(run_lab):
    assert failed(run_lab(PROGRAM_TESTS, PROGRAM)) == {}


@pytest.mark.parametrize(
    "code, kind, said",
    [
        ("print('sum 3')", "wrong", ""),
        ("print('so far')\n[][0]", "exception", "so far\n"),
        ("import os, sys\nsys.stdout.buffer.write(b'a\\xff')\nos.abort()", "crash", "a\\xff"),
        (
            "while True:\n  try: input('Again? ')\n  except EOFError: pass",
            "output",
            "Again? Again?",
        ),
        ("print('thinking')\nwhile True:\n  x = 1", "timeout", "thinking\n"),
        ("x = []\nwhile True: x.append('y' * 10**6)", "memory", ""),
    ],
)
def test_what_a_failing_program_printed_is_kept(run_lab, code, kind, said):
    failure = run_lab(PROGRAM_TESTS, PROGRAM, code)["test_run"]
    assert failure.kind == kind
    assert failure.printed.startswith(said)
    assert "1 2" in failure.input
    if kind in ("exception", "timeout"):
        assert [(frame.file, frame.line) for frame in failure.frames] == [("lab.py", 2)]


def test_the_first_difference_in_a_long_output_survives(run_lab):
    tests = "def test_it(student, reference): assert student.run().stdout == reference.run().stdout"
    code = "for n in range(5000): print(n)"
    failure = run_lab(tests, code, code.replace("print(n)", "print(n + (n == 4990))"))["test_it"]
    assert "4989\n4990\n4991" in failure.expected
    assert "4989\n4991\n4991" in failure.actual


def test_support_files_replace_the_students_copy_and_own_modules_import(make_lab, shared_grader):
    tests = "def test_it(student): assert student.f() == 6"
    solution = "from given import BASE\ndef f(): return BASE * 2"
    support = {"student_template__lab__given.py": "BASE = 3"}
    lab = make_lab(tests, solution, "support: given.py", **support)
    files = {
        "lab.py": b"from helper import f",
        "helper.py": solution.encode(),
        "given.py": b"BASE = 0",
        "scratch.py": b"not python",
    }
    outcome = shared_grader.grade(lab, files)
    assert [result.verdict for result in outcome.checks] == ["passed", "passed"]
    assert [source.name for source in outcome.sources] == ["lab.py", "helper.py"]


def test_only_declared_packages_can_be_imported(tmp_path, make_lab, shared_grader):
    code = b"import iniconfig\ndef f(): return 1"
    lab = make_lab("def test_it(student): assert student.f() == 1", "def f(): return 1")
    assert "No module named" in shared_grader.grade(lab, {"lab.py": code}).checks[1].failure.message

    from grader.kit.load import load_kit

    rubric = tmp_path / "rubric.yaml"
    rubric.write_text(rubric.read_text().replace("lab.py", "{file: lab.py, packages: iniconfig}"))
    outcome = shared_grader.grade(load_kit(rubric).lab("lab"), {"lab.py": code})
    assert outcome.checks[1].verdict == "passed"
