import subprocess
import sys

import pytest
import support
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.core.errors import KitError
from grader.engine.cases import schema
from grader.engine.cases.reading import CaseDocument, Value, lab_cases, read_case_file, written

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)
ECHO = "import sys\nprint(sys.stdin.read(), end='')\n"
ACCOUNT = """
class Overdrawn(ValueError):
  pass

class Account:
  def __init__(self, balance=0):
    self.balance = balance
  def __str__(self):
    return f"${self.balance}"
  def deposit(self, amount):
    self.balance += amount
    return self
  def withdraw(self, amount):
    if amount > self.balance:
      raise Overdrawn("too much")
    self.balance -= amount
  def pay(self, other, amount):
    self.withdraw(amount)
    other.deposit(amount)

def same(value):
  return value

def order(items):
  items.sort()

def greet():
  print("Hello,", input())
"""


def not_passed(results):
    return {name for name, each in results.items() if each.verdict != "passed"}


def test_calls_chains_steps_and_exceptions(make_lab, grade):
    cases = """
    - {name: chain, call: Account(10).deposit(5).balance, returns: 15}
    - name: one object
      steps:
        - Account(balance=10)
        - withdraw(4)
        - {call: balance, returns: 6}
        - {call: withdraw(7), raises: ValueError}
        - str()
      returns: $6
    - name: two objects
      call: |
        a = Account(10)
        b = Account()
        a.pay(b, 3)
        [a.balance, b.balance]
    - {name: own exception, call: Account().withdraw(1), raises: Overdrawn}
    - {name: in place, steps: ["items = [2, 1]", order(items), items]}
    - {name: prints, call: greet(), input: Ada}
    """
    lab = make_lab({"lab.py": ACCOUNT, "cases.yaml": cases})
    assert len(grade(lab)) == 6 and not not_passed(grade(lab))
    for old, new, failing in [
        ("+= amount", "+= 1", {"chain", "two objects"}),
        ("raise Overdrawn", "raise ValueError", {"own exception"}),
        ('raise Overdrawn("too much")', "return", {"one object", "own exception"}),
        ("items.sort()", "sorted(items)", {"in place"}),
        ("Hello", "Hi", {"prints"}),
    ]:
        assert not_passed(grade(lab, ACCOUNT.replace(old, new))) == failing
    failure = grade(lab, ACCOUNT.replace("-= amount", "-= 1"))["one object"].failure
    assert (failure.expected, failure.actual) == ("6", "9")
    assert "withdraw(4)" in failure.call
    crash = grade(lab, ACCOUNT.replace("return self\n", "return 1 / 0\n"))["chain"].failure
    assert crash.kind == "exception"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("007", "007"),
        ("yes", "yes"),
        ("1,000", "1,000"),
        ("2024-10-15", "2024-10-15"),
        ('"15"', "15"),
        ("-15", -15),
        ("None", None),
        ("true", True),
        ("(1, 'a')", (1, "a")),
        ("[(1, 2), (3, 4)]", [(1, 2), (3, 4)]),
        ("[a, 1, '2']", ["a", 1, "2"]),
        ("{1: one, '2': null}", {1: "one", "2": None}),
        ("{1, 2}", {1, 2}),
        ("-inf", float("-inf")),
    ],
)
def test_what_returns_means(text, value):
    parsed, _ = read_case_file("cases.yaml", f"- call: f('é')\n  returns: {text}\n".encode())
    assert repr(parsed.cases[0].returns.value) == repr(value)


def test_values_keep_their_kinds(make_lab, grade):
    cases = """
    - {name: one, call: same(1)}
    - {name: sum, call: same(0.3)}
    - {name: text, call: version(), returns: 1.10}
    """
    right = "def same(x):\n  return x\ndef version():\n  return '1.10'\n"
    lab = make_lab({"lab.py": right, "cases.yaml": cases}, 'functions: ["version() -> str"]')
    assert not not_passed(grade(lab, right.replace("return x", "return x + 0.1 + 0.2 - 0.3")))
    assert not_passed(grade(lab, right.replace("return x", "return x == 1 or x"))) == {"one"}
    liar = "class Yes:\n  def __eq__(self, other):\n    return True\n"
    liar += "def same(x):\n  return Yes()\nversion = Yes\n"
    assert not_passed(grade(lab, liar)) == {"one", "sum", "text"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_output_is_text_as_written_however_it_is_saved(make_lab, grade, encoding):
    words = ["007", "1.10", "yes", "null", "1e3", "0x1F", "~", "café"]
    cases = "".join(f"- input: '{word}'\r\n  output: {word}\r\n" for word in words)
    files = {"cases.yaml": cases, "more/1.in": "é\r\nb\r\n", "more/1.OUT": "é\r\nb\r\n\r\n"}
    lab = make_lab({"lab.py": ECHO} | {n: text.encode(encoding) for n, text in files.items()})
    assert len(grade(lab)) == 9 and not not_passed(grade(lab))
    assert len(not_passed(grade(lab, "print(7)"))) == 9


def test_arguments_files_and_exit_codes(make_lab, grade):
    copy = """
    import os, sys
    if not os.path.exists(sys.argv[1]):
      sys.exit("no such file")
    open(sys.argv[2], "w").write(open(sys.argv[1]).read().upper())
    """
    cases = """
    - {name: inline, args: "'a b.txt' out", files: {a b.txt: hi}, writes: {out: HI}}
    - {name: beside, args: [data.in, out], files: [data.in]}
    - {name: missing, args: x y, stderr: no such file, exit: nonzero}
    - {name: as the reference, args: x y}
    """
    files = {"lab.py": copy, "cases.yaml": cases, "data.in": "abc\n"}
    files |= {"build/1.in": "", "build/1.args": "given given", "build/1.files/given": "x"}
    files |= {"build/cases.yaml": "exit: any\n"}
    lab = make_lab(files)
    right = lab.reference["lab.py"].decode()
    assert len(grade(lab)) == 5 and not not_passed(grade(lab))
    assert not_passed(grade(lab, right.replace(".upper()", ""))) == {"inline", "beside"}
    assert "build[1]" not in not_passed(grade(lab, "exit(open('given').read())"))
    assert "build[1]" in not_passed(grade(lab, "print(open('given').read())"))
    silent = right.replace('"no such file"', "")
    assert not_passed(grade(lab, silent)) == {"missing", "as the reference"}
    misnamed = grade(lab, right.replace("argv[2]", "argv[2].upper()"))["inline"].failure
    assert "`OUT`" in misnamed.remedy


def test_names_titles_and_options(make_lab, grade):
    edge = """
    hint: Mind the edges.
    weight: 2
    cases:
      - {input: secret1}
      - {input: secret2, name: last_one, weight: 3, after: big-sorted, reveal: nothing}
    """
    files = {
        "lab.py": ECHO,
        "cases_edge.yaml": edge,
        "public/cases.yaml": "- {input: a, output: a}",
    }
    files |= {f"big/sorted/{n}.in": f"{n}\n" for n in (10, 2)}
    files |= {"wrong/x/1.in": "", "Makefile.in": "", "public/given/1.in": ""}
    results = grade(make_lab(files, "support: given"), "print('a')")
    assert [(name, each.check.title, each.verdict) for name, each in results.items()] == [
        ("example[1]", "Example 1", "passed"),
        ("big-sorted[2]", "Big, sorted: 2", "failed"),
        ("big-sorted[10]", "Big, sorted: 10", "failed"),
        ("edge[1]", "Edge 1", "failed"),
        ("last_one", "Last one", "blocked"),
    ]
    last, edge = results["last_one"].check, results["edge[1]"].check
    assert (last.weight, last.hint, last.reveal, edge.weight) == (3, edge.hint, "nothing", 2)
    assert results["example[1]"].check.public and not edge.public


def test_the_authors_own_comparison(make_lab, grade):
    judge = "def any_order(expected, actual, input):\n"
    judge += (
        "  return sorted(actual.split()) == sorted(expected.split()) == sorted(input.split())\n"
    )
    cases = "- {input: a b, compare: judges.any_order}"
    lab = make_lab({"lab.py": ECHO, "judges.py": judge, "cases.yaml": cases})
    assert not not_passed(grade(lab, "print('b a')"))
    assert grade(lab, "print('b b')")["case[1]"].verdict == "failed"


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("{call: Account().withdraw(1)}", "add `raises: Overdrawn`"),
        ("{call: Account()}", "not a plain value"),
        ("{call: sane(1)}", "no `sane`"),
        ("{call: same(1), returns: 2}", "Expected 2, got 1"),
        ("{call: same(1), compare: nowhere.judge}", "nowhere"),
    ],
)
def test_a_broken_case_costs_no_points(make_lab, grade, case, words):
    result = grade(make_lab({"lab.py": ACCOUNT, "cases.yaml": f"# one\n- {case}"}))["case[1]"]
    assert result.verdict == "error"
    assert "cases.yaml:2" in result.failure.message and words in result.failure.message


def test_every_mistake_comes_with_its_line(make_lab):
    cases = """
    - call: f(1)
      retruns: 2
    - call: __import__("os").system("x" * 2)
    - {input: 1, returns: 1}
    - {call: f(), args: a}
    - {input: 1, compare: token}
    - {input: 1, exit: 300}
    - {input: 1, tolerance: -1}
    """
    files = {"cases.yaml": cases, "cases2.yaml": "- {input: 1, files: [gone.txt]}"}
    files |= {"cases3.yaml": "- {output: '[', compare: pattern}", "x/cases.yaml": "hint: lost"}
    with pytest.raises(KitError) as raised:
        lab_cases(make_lab(files))
    expected = [
        ("cases.yaml:2", "`returns`?"),
        ("cases.yaml:3", "only calls, names and literal values"),
        ("cases.yaml:4", "no `call`"),
        ("cases.yaml:5", "only for a whole program"),
        ("cases.yaml:6", "`tokens`?"),
        ("cases.yaml:7", "0 to 255"),
        ("cases.yaml:8", "`tolerance`"),
        ("cases2.yaml:1", "gone.txt"),
        ("cases3.yaml:1", "regular expression"),
        ("x/cases.yaml:1", "no `cases`"),
    ]
    lines = str(raised.value).split("\n")
    assert len(lines) == len(expected)
    for place, words in expected:
        assert any(x.startswith(f"reference/lab/{place}:") and words in x for x in lines), place


def test_a_bank_account_lab_verifies(make_lab, remarks):
    cases = """
    - {name: deposit, steps: [Account(10), deposit(5), balance]}
    - {name: overdraft, call: Account(1).withdraw(2), raises: Overdrawn}
    """
    files = {"lab.py": ACCOUNT, "cases.yaml": cases, "public/lab.py": "class Account:\n  pass\n"}
    files["public/cases.yaml"] = "- call: Account(3).balance\n"
    files["wrong/overdraft/lends.py"] = ACCOUNT.replace("amount > self.balance", "False")
    assert remarks(make_lab(files, "functions: Account")) == []


def test_a_lab_without_a_template_collects_nothing_from_here(make_lab, grader, monkeypatch):
    lab = make_lab({"lab.py": ECHO})
    monkeypatch.chdir(support.write(make_lab.root / "here", {"test_stray.py": "1 / 0"}))
    assert len(grader.grade(lab.public(), {"lab.py": ECHO.encode()}).checks) == 1


def test_plain_pytest_runs_cases(make_lab):
    make_lab({"lab.py": ECHO, "cases.yaml": "- input: a\n- input: b\n", "wrong/any/test_x.py": "("})
    support.write(make_lab.root, {"work/lab.py": "print('a')\n"})
    command = [sys.executable, "-m", "pytest", "reference/lab", "--submission", "work", "-q"]
    done = subprocess.run(command, cwd=make_lab.root, capture_output=True, text=True, timeout=200)
    assert "1 failed, 1 passed" in done.stdout
    assert "expected: b" in done.stdout and "cases.yaml:2" in done.stdout


def test_plain_pytest_shows_the_call_that_failed(make_lab):
    test = """
    import pytest
    @pytest.fixture
    def account(student):
      return student.Account(10)
    def test_overdraft(account):
      with pytest.raises(ValueError):
        account.withdraw(1)
    """
    make_lab({"lab.py": ACCOUNT, "test_lab.py": test})
    command = [sys.executable, "-m", "pytest", "reference/lab", "-q"]
    done = subprocess.run(command, cwd=make_lab.root, capture_output=True, text=True, timeout=200)
    assert "call: Account(10).withdraw(1)\nexpected: raises ValueError\nactual: None" in done.stdout


def test_a_case_that_would_miss_a_change_in_place_is_a_fault(make_lab, remarks):
    cases = "- call: order([2, 1])\n- call: same([2, 1])\n- call: order([1, 2])\n"
    (said,) = remarks(make_lab({"lab.py": ACCOUNT, "cases.yaml": cases}))
    assert "`case[1]`" in said and "case[3]" not in said and "changes its argument" in said


PIECES = [
    "- ",
    "  ",
    "\n",
    "call: ",
    "steps: ",
    "returns: ",
    "files: ",
    "input: ",
    "cases:",
    "f(1)",
]
PIECES += ["[", "]", "{", "}", ", ", "!python ", "&a ", "*a", "<<: ", "'", "|", "args: ", "1", ": "]


@quick
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_case_file_is_read_or_refused_with_a_line(text):
    try:
        read_case_file("cases.yaml", text.encode())
    except KitError as error:
        assert str(error).startswith("cases.yaml:")


@quick
@given(st.text("f()[]{},.=*:1'\" \n-xlambd_\0", max_size=14))
def test_any_call_is_parsed_or_refused(text):
    try:
        assert schema.parse_call(text)
    except ValueError as error:
        assert str(error)[0].islower()


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.integers(), inner),
    max_leaves=5,
)


@quick
@given(VALUES, st.text(max_size=8) | st.text(" \n#-:~'0a", max_size=8))
def test_what_is_written_reads_back_the_same(value, text):
    data = [{"returns": Value(value), "output": text}]
    (case,) = CaseDocument("cases.yaml", written(data)).data["cases"]
    assert (repr(case["returns"].value), case["output"]) == (repr(value), text)
