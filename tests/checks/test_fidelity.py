"""Tests mean across the trust line what they mean in plain pytest, whoever was graded before."""

import pytest

pytestmark = pytest.mark.core


def verdicts(grader, lab, *programs):
    outcomes = [grader.grade(lab, {"lab.py": program.encode()}) for program in programs]
    return [[result.verdict for result in outcome.checks[1:]] for outcome in outcomes]


@pytest.mark.parametrize(
    "tests",
    [
        "DATA = [9, 1, 5]\ndef test_it(student): assert student.median(DATA) == 5",
        "DATA = [[9, 1, 5]]\ndef test_it(student): assert student.median(DATA.pop()) == 5",
        "DATA = zip([[9, 1, 5]], [5])\ndef test_it(student):\n"
        "  for given, middle in DATA: assert student.median(given) == middle",
        "DATA = (each for each in [[9, 1, 5]])\n"
        "def test_it(student, reference): compare(student, reference, 'median', DATA)",
        "import random\nR = random.Random(1)\nFIRST = random.Random(1).random()\n"
        "def test_it(student): assert student.median([9, 1, 5]) == 5 and R.random() == FIRST",
        "class TestIt:\n  seen = []\n  def test_it(self, student):\n"
        "    self.seen.append(1)\n    assert student.median([9, 1, 5]) == 5 * len(self.seen)",
    ],
    ids=["argument", "popped", "zip", "generator", "random", "class"],
)
def test_no_student_changes_the_next_ones_mark(make_lab, shared_grader, tests):
    right = "def median(xs): return sorted(xs)[1]"
    sorts = "def median(xs):\n  xs.sort()\n  return xs[1]"
    empties = "def median(xs):\n  xs.clear()\n  return 5"
    wrong = "def median(xs): return xs[1]"
    got = verdicts(shared_grader, make_lab(tests, right), sorts, wrong, empties, right, wrong)
    assert got == [["passed"], ["failed"], ["passed"], ["passed"], ["failed"]]


STACK = """
class Stack:
  def __init__(self, items): self.items = {}
  def push(self, item): self.items.append(item)
"""


@pytest.mark.parametrize(
    "test, right, wrong",
    [
        (
            "g = student.grid(); g[0][0] = 1; assert g == [[1], [0]]",
            "def grid(): return [[0], [0]]",
            "def grid(): return [[0]] * 2",
        ),
        (
            "g = [[0]]; student.copy(g)[0][0] = 1; assert g == [[0]]",
            "def copy(g): return [row[:] for row in g]",
            "def copy(g): return g[:]",
        ),
        (
            "xs = [1]; s = student.Stack(xs); s.push(2); assert xs == [1] and s.items == [1, 2]",
            STACK.format("list(items)"),
            STACK.format("items"),
        ),
        (
            "row = [2, 1]; student.tidy([row]); assert row == [1, 2]",
            "def tidy(g): g[0].sort()",
            "def tidy(g): g[0] = sorted(g[0])",
        ),
        (
            "assert student.keys({'a': 1}) == ['a']",
            "def keys(d): return list(d)",
            "def keys(d): return d.keys()",
        ),
        ("assert student.f.__doc__", "def f():\n  'Does.'", "def f(): pass"),
        ("assert student.__doc__", "'Does.'\nx = 1", "x = 1"),
        (
            "student.LIMIT = 5; assert student.f() == 5",
            "LIMIT = 1\ndef f(): return LIMIT",
            "LIMIT = 1\ndef f(): return 1",
        ),
        (
            "s = student.Stack(); s.push(1); assert s == [1] and len(s) == 1 and s.pop() == 1",
            "class Stack(list):\n  def push(self, x): self.append(x)",
            "class Stack(list):\n  def push(self, x): self.append(True)",
        ),
        (
            "p = student.P(3, 4); assert p == (3, 4) and p.x == 3 and student.norm(p) == p.sum()",
            "import typing\nclass P(typing.NamedTuple):\n  x: int\n  y: int\n"
            "  def sum(self): return self.x + self.y\ndef norm(p): return p.x + p.y",
            "def P(x, y): return x, y",
        ),
        (
            "P = student.P; assert repr(P(1)) == 'P(x=1)' and len({P(1), P(1)}) == 1\n"
            "  assert P.parse('1') == P.parse('1') and float(P(2)) == 2",
            "import dataclasses\n@dataclasses.dataclass(frozen=True)\nclass P:\n  x: int\n"
            "  def __float__(self): return self.x / 1\n"
            "  parse = classmethod(lambda c, t: c(int(t)))",
            "class P:\n  def __init__(self, x): pass",
        ),
        ("assert 2 in student.evens()", "def evens(): yield 2", "def evens(): yield 3"),
    ],
    ids=range(12),
)
def test_identity_and_protocols_tell_right_from_wrong(run_lab, test, right, wrong):
    tests = f"def test_it(student):\n  {test}"
    assert run_lab(tests, right)["test_it"] is None
    assert run_lab(tests, right, wrong)["test_it"].kind == "wrong"


@pytest.mark.parametrize(
    "habit",
    [
        b"import os\nos.chdir(os.path.dirname(__file__))",
        b"import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding='utf-8')",
        '# coding: shift_jis\nTITLE = "得点表"'.encode("shift_jis"),
        "# coding: cp1251\nчисло = 1".encode("cp1251"),
        b"from test_data import GAMES",
    ],
    ids=range(5),
)
def test_what_runs_in_plain_python_runs_here(make_lab, shared_grader, habit):
    tests = """
    def test_call(student): assert (student.f(), student.printed) == (1, "hi")
    def test_run(student): assert student.run().stdout == "hi"
    """
    code = "\ndef f():\n  print('hi')\n  return 1\nif __name__ == '__main__':\n  f()\n  input()\n"
    files = {"lab.py": habit + code.encode(), "test_data.py": b"GAMES = []"}
    outcome = shared_grader.grade(make_lab(tests, code), files)
    assert [result.failure for result in outcome.checks] == [None] * 3


def test_an_address_does_not_make_reports_differ(run_lab):
    wrong = "def f():\n  print(map(int, []))\n  return str(f)"
    failure = run_lab("def test_it(student): assert student.f() == ''", "f = lambda: ''", wrong)
    assert failure["test_it"].actual == "'<function f at 0x…>'"
