"""Python's runners and notebooks, held test by test to a plain run of each."""

import json
import re
import subprocess
import sys
from fractions import Fraction
from xml.etree import ElementTree

import nbformat
import pytest
import support
from nbclient import NotebookClient

from grader.core.model import Grade, Submission
from grader.kit.scoring import score
from grader.reports.view import student_view

pytestmark = pytest.mark.core

WORK = '''
import logging, os, time, warnings

OPEN = []

def add(a, b):
    """
    >>> add(1, 2)
    3
    >>> add("a", 1)
    Traceback (most recent call last):
    TypeError: can only concatenate str (not "int") to str
    """
    return a + b

def shout(text):
    """
    >>> shout("a  b")  # doctest: +NORMALIZE_WHITESPACE
    A B
    >>> shout("never")  # doctest: +SKIP
    """
    print(text.upper())

def low_level():
    os.write(1, b"raw")

def warn():
    logging.getLogger("lab").warning("careful")
    warnings.warn("old", DeprecationWarning)

def wait():
    time.sleep(0)

class Pool:
    """
    >>> Pool()  # doctest: +ELLIPSIS
    <...Pool object at ...>
    """
    def open(self):
        """
        >>> Pool().open().close(); OPEN
        []
        """
        OPEN.append(self)
        return self

    def close(self):
        OPEN.remove(self)

__test__ = {"listed": ">>> add(5, 5)\\n10"}
'''
CHANGES = [
    ("", ""),
    ("return a + b", "return a + b if a != 5 else 0"),
    ("return a + b", "return a - b"),
    ("print(text.upper())", "print(text)"),
    ("OPEN.remove(self)", "pass"),
    ('warning("careful")', 'info("careful")'),
    ("OPEN.append(self)", "raise OSError"),
]
CONFTEST = """
import pytest
import lab

def pytest_generate_tests(metafunc):
    if "generated" in metafunc.fixturenames:
        metafunc.parametrize("generated", [1, 5])

@pytest.fixture(scope="module")
def pool():
    opened = lab.Pool().open()
    yield opened
    opened.close()
    assert opened not in lab.OPEN

@pytest.fixture(params=[2, 5], ids=["two", "five"])
def number(request):
    return request.param
"""
PYTEST = """
import os, subprocess, sys, unittest
import pytest
import lab

def setup_module():
    assert lab.add(0, 0) == 0

def test_fixture(number):
    assert lab.add(number, 1) == pytest.approx(number + 1)

def test_generated(generated):
    assert lab.add(generated, 0) == generated

@pytest.mark.parametrize("a", [1, pytest.param(5, id="named")])
@pytest.mark.parametrize("b", [0, 1])
def test_stacked(a, b):
    assert lab.add(a, b) == a + b

def test_capsys(capsys):
    lab.shout("hi")
    assert capsys.readouterr().out == "HI\\n"

def test_capfd(capfd):
    lab.low_level()
    assert capfd.readouterr().out == "raw"

def test_caplog(caplog, recwarn):
    lab.warn()
    assert "careful" in caplog.text and len(recwarn) == 1

def test_warns():
    with pytest.warns(DeprecationWarning, match="old"):
        lab.warn()

def test_builtin_fixtures(tmp_path, monkeypatch, cache, record_property, pytestconfig):
    record_property("points", 2)
    cache.set("lab/sum", lab.add(1, 1))
    monkeypatch.chdir(tmp_path)
    assert cache.get("lab/sum", 0) == 2 and pytestconfig.rootpath.is_dir()

def test_subtests(subtests):
    for n in (1, 5):
        with subtests.test(n=n):
            assert lab.add(n, 1) == n + 1

def test_program():
    done = subprocess.run([sys.executable, "-c", "import lab; lab.shout('x')"], capture_output=True)
    assert done.stdout == b"X\\n"

@pytest.mark.skipif(os.name == "posix", reason="not here")
def test_skipped():
    assert False

@pytest.mark.xfail(strict=True)
def test_strictly_wrong():
    assert lab.add(5, 1) == 0

@pytest.mark.timeout(0.5)
def test_in_time():
    lab.wait()

class TestNested:
    @classmethod
    def setup_class(cls):
        cls.pool = lab.Pool().open()

    @pytest.fixture(autouse=True)
    def still_adds(self):
        yield
        assert lab.add(1, 1) == 2

    def test_outer(self):
        assert self.pool in lab.OPEN

    class TestInner:
        def test_inner(self):
            assert lab.add(5, 2) == 7

class Old(unittest.TestCase):
    def test_old(self):
        self.assertEqual(lab.add(2, 3), 5)

def test_with_pool(pool):
    assert pool in lab.OPEN
"""
UNITTEST = """
import contextlib, io, unittest
from unittest import mock
import lab

def tearDownModule():
    assert lab.add(5, 0) == 5

class Pools(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.pool = lab.Pool().open()

    @classmethod
    def tearDownClass(cls):
        cls.pool.close()
        assert cls.pool not in lab.OPEN

    def test_open(self):
        self.assertIn(self.pool, lab.OPEN)

    def test_clean_up(self):
        self.addCleanup(lambda: self.assertEqual(lab.add(1, 1), 2))

class Sums(unittest.TestCase):
    def test_subtests(self):
        for n in (1, 2, 3):
            with self.subTest(n=n):
                if n == 2:
                    self.skipTest("not two")
                self.assertEqual(lab.add(n, 1), n + 1)

    def test_raises(self):
        with self.assertRaisesRegex(TypeError, "concatenate"):
            lab.add("a", 1)

    def test_logs(self):
        with self.assertLogs("lab", "WARNING"), self.assertWarns(DeprecationWarning):
            lab.warn()

    def test_printing(self):
        with contextlib.redirect_stdout(io.StringIO()) as out:
            lab.shout("hi")
        self.assertEqual(out.getvalue(), "HI\\n")

    @mock.patch("lab.time.sleep")
    def test_mock(self, sleep):
        lab.wait()
        sleep.assert_called_once()

    @unittest.skip("later")
    def test_skipped(self):
        self.fail()

    @unittest.expectedFailure
    def test_expected(self):
        self.assertEqual(lab.add(3, 1), 2)

class Waiting(unittest.IsolatedAsyncioTestCase):
    async def test_async(self):
        self.assertEqual(lab.add(2, 2), 4)
"""
GRADESCOPE = """
import sys, unittest
from gradescope_utils.autograder_utils.decorators import *
import lab

class Tests(unittest.TestCase):
    @weight(2)
    @number("1.1")
    @tags("sums")
    def test_weighted(self):
        self.assertEqual(lab.add(2, 3), 5)

    @partial_credit(4)
    def test_partial(self, set_score=None):
        set_score(1)
        self.assertEqual(lab.add(1, 1), 2)
        set_score(4 if lab.add(5, 1) == 6 else 2.5)

    @partial_credit(0)
    def test_deduction(self, set_score=None):
        set_score(0 if lab.add(5, 5) == 10 else -1.5)

    @weight(3)
    def test_buffered(self):
        lab.shout("hi")
        self.assertIn("HI", sys.stdout.getvalue())

    @weight(1)
    def test_subtests(self):
        for n in (1, 5):
            with self.subTest(n=n):
                self.assertEqual(lab.add(n, 1), n + 1)

    @weight(2)
    def test_skips_a_part(self):
        with self.subTest():
            if lab.add(5, 1) != 6:
                self.skipTest("not there")

    @leaderboard("speed")
    def test_board(self, set_leaderboard_value=None):
        set_leaderboard_value(1)
"""


def python(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def labs(suite_lab):
    def lab(runner, tests, packages, **files):
        language = f"python: {{file: lab.py, packages: [{packages}]}}"
        suite = f"runner: {runner}, tests: {'test_lab.py' if tests else 'lab.py'}"
        suite += ", files: conftest.py" if files else ""
        files = {"lab.py": WORK, **({"test_lab.py": tests} if tests else {})}
        files |= {"conftest.py": CONFTEST} if runner == "pytest" else {}
        return suite_lab(language, suite, files)

    return {
        "pytest": lab("pytest", PYTEST, "pytest-timeout", conftest=True),
        "unittest": lab("unittest", UNITTEST, ""),
        "gradescope": lab("unittest", GRADESCOPE, "gradescope-utils"),
        "doctest": lab("doctest", "", ""),
    }


@pytest.mark.parametrize("change", [*CHANGES, ("sleep(0)", "sleep(0.9)")])
def test_pytest(labs, change, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    lab = labs["pytest"]
    python(lab.lay_out(tmp_path, *change), "-mpytest", "-ppytest_timeout", "--junitxml=r.xml")
    cases = list(ElementTree.parse(tmp_path / "r.xml").iter("testcase"))
    failed = {c.get("name") for c in cases for each in c if each.tag in ("failure", "error")}
    graded = lab.grade(*change)
    assert bool(failed) == bool(change[0])
    assert {*graded.unpassed} == failed
    assert len(graded.results) == 1 + len({c.get("name") for c in cases} - {"test_skipped"})


@pytest.mark.parametrize("change", CHANGES)
def test_unittest(labs, change, tmp_path):
    lab = labs["unittest"]
    said = python(lab.lay_out(tmp_path, *change), "-munittest", "-v", "test_lab")
    failed = set(re.findall(r"(?m)^(?:FAIL|ERROR): (\w+)", said))
    failed |= set(re.findall(r"(?m)^(test\w+) .* unexpected success", said))
    graded = lab.grade(*change)
    covered = {
        "setUpClass": {"test_open", "test_clean_up"},
        "tearDownClass": {"test_open", "test_clean_up"},
        "tearDownModule": {name.rpartition(".")[2] for name in graded.results} - {"builds"},
    }
    assert bool(failed) == bool(change[0])
    assert {*graded.unpassed} == {test for name in failed for test in covered.get(name, [name])}
    assert graded.score.status == "graded"


@pytest.mark.parametrize("change", CHANGES[:4])
def test_gradescope_utils(labs, change, tmp_path):
    lab = labs["gradescope"]
    script = (
        "import unittest; from gradescope_utils.autograder_utils.json_test_runner import *\n"
        "JSONTestRunner().run(unittest.defaultTestLoader.discover('.'))"
    )
    said = json.loads(python(lab.lay_out(tmp_path, *change), "-c", script))
    theirs = {each["name"].split()[0]: Fraction(each["score"]) for each in said["tests"]}
    points = lab.grade(*change).score
    ours = {each.result.check.id.rpartition(".")[2]: each.earned for each in points.checks[1:]}
    assert len(ours) == 6
    assert ours == dict.fromkeys(ours, 0) | theirs
    assert points.total == Fraction(said["score"])


@pytest.mark.parametrize("change", CHANGES[:5])
def test_doctest(labs, change, tmp_path):
    lab = labs["doctest"]
    said = python(lab.lay_out(tmp_path, *change), "-mdoctest", "-v", "lab.py")
    graded = lab.grade(*change)
    failed = {name for name, each in graded.results.items() if each.failure}
    assert failed == set(re.findall(r"(?m)^ +\d+ of +\d+ in (\S+)", said))
    assert {*graded.results} - failed == {"builds", *re.findall(r"\d tests? in (lab\S*)", said)}


CELLS = [
    "%matplotlib inline\nimport asyncio, inspect, pickle\nimport matplotlib.pyplot as plt",
    "timed = %time sum(range(10))",
    "%%time\nin_timed_cell = timed + 1",
    "%%capture captured\nprint('caught')",
    "caught = captured.stdout",
    "await asyncio.sleep(0)\nawaited = True",
    "   indented = 4",
    "6 * 7",
    "last_value = _",
    "if __name__ == '__main__':\n    guarded = True",
    "from IPython.display import display, Markdown\ndisplay(Markdown('x'))\nshown = True",
    "before_error = 1\n1 / 0\nafter_error = 1",
    "broken = (",
    "%%writefile made.py\nVALUE = 9",
    "from made import VALUE as written",
    "class Point:\n    x = 3\npickled = pickle.loads(pickle.dumps(Point())).x",
    "def double(n):\n    return 2 * n\nsource = inspect.getsource(double)",
    "plt.plot([1, 2]);",
    "plt.plot([3, 4])\nlines = len(plt.gca().lines)",
    "text = '''\n%d\n!x\n'''",
]
NAMES = """timed in_timed_cell caught awaited indented last_value guarded shown before_error
after_error broken written pickled source lines text""".split()


def notebook_of(cells):
    return nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(each) for each in cells])


def test_a_notebook_ends_as_it_does_in_a_jupyter_kernel(suite_lab, tmp_path):
    asking = f"import json; print(json.dumps({{n: globals().get(n) for n in {NAMES}}}))"
    book = notebook_of([*CELLS, asking])
    resources = {"metadata": {"path": str(tmp_path)}}
    settings = ["--KernelManager.transport=ipc"]
    NotebookClient(book, allow_errors=True, resources=resources, extra_arguments=settings).execute()
    values = json.loads(book.cells[-1].outputs[0].text)
    assert (values["timed"], values["lines"], values["after_error"]) == (45, 1, None)
    tests = f"""
        import pytest, lab
        @pytest.mark.parametrize("name, value", {list(values.items())!r})
        def test_value(name, value):
            assert getattr(lab, name, None) == value
    """
    files = {"lab.ipynb": nbformat.writes(notebook_of(CELLS)).encode(), "test_lab.py": tests}
    language = "python: {file: lab.ipynb, packages: matplotlib}"
    lab = suite_lab(language, "runner: pytest, tests: test_lab.py", files)
    assert lab.grade().score.total == 12


@pytest.fixture(scope="module")
def two_cells(suite_lab):
    tests = (
        "import lab\ndef test_a():\n    assert lab.a == 1\ndef test_b():\n    assert lab.b == 2\n"
    )
    files = {"lab.ipynb": nbformat.writes(notebook_of(["a = 1", "b = 2"])).encode()}
    suite = "runner: pytest, tests: test_lab.py"
    return suite_lab("python: lab.ipynb", suite, files | {"test_lab.py": tests}).lab


@pytest.mark.parametrize(
    ("cell", "said"),
    [("\nb = 1\nb = (2", "SyntaxError"), ("\nb = 1\nb = b / 0", "ZeroDivisionError")],
)
def test_a_cells_error_comes_first_before_and_after_release(two_cells, shared_grader, cell, said):
    work = nbformat.writes(notebook_of(["a = 1", cell])).encode()
    whole = shared_grader.grade(two_cells, {"lab.ipynb": work})
    assert score(two_cells, Submission(""), whole).total == 6
    for outcome, is_early in ((whole.before_release(), True), (whole, False)):
        points = score(two_cells, Submission(""), outcome, public_only=is_early)
        first = student_view(two_cells, Grade(Submission(""), outcome, points)).problems[0]
        assert said in first.check.evidence.message
        place = first.check.evidence.places[-1]
        assert (place.file, place.line) == ("lab.ipynb, cell 2", 3)


def test_notebooks_as_people_save_them(two_cells, tmp_path):
    book = notebook_of(["a = 1", "b = 2"])
    plain = nbformat.writes(book).encode()
    picture = nbformat.v4.new_output("display_data", {"image/png": "A" * 9_000_000})
    book.cells[0].outputs.append(picture)
    files = {
        "pictures/lab.ipynb": nbformat.writes(book).encode(),
        "text/lab.ipynb.txt": plain,
        "page/lab.ipynb": b"<!DOCTYPE html>\n<html><body>a = 1</body></html>",
    }
    kit = {f"reference/lab/{name}": data for name, data in two_cells.reference.items()}
    kit["rubric.yaml"] = """
        split: {correctness: 100}
        labs:
          lab:
            points: 12
            languages: {python: lab.ipynb}
            suites: {s: {runner: pytest, tests: test_lab.py}}
    """
    support.write(tmp_path, kit | {f"class/{name}": data for name, data in files.items()})
    support.grader("grade", "class", "--jobs", 1, cwd=tmp_path)
    rows = support.grades(tmp_path / "grades/lab")
    assert {name: (row["status"], row["score"]) for name, row in rows.items()} == {
        "pictures": ("graded", "12"),
        "text": ("graded", "12"),
        "page": ("needs-review", ""),
    }


def test_a_package_that_seeds_itself_draws_the_same_in_every_run(tmp_path):
    files = {
        "rubric.yaml": "split: {correctness: 100}\ncriteria: {works: {}}\nlabs: {x: {points: 1, "
        "languages: {python: {file: lab.py, packages: numpy}}, "
        "suites: {s: {runner: pytest, tests: test_lab.py}}}}",
        "reference/x/lab.py": "def f():\n    return 1\n",
        "reference/x/test_lab.py": (
            "import numpy.random, lab\ndef test_f():\n    assert lab.f() == 1"
        ),
        "class/ada/lab.py": "import numpy\ndef f():\n    return numpy.random.rand()\n",
    }
    support.write(tmp_path, files)
    drawn = set()
    for out in ("one", "two"):
        support.grader("grade", "class", "--out", out, "--jobs", 1, cwd=tmp_path)
        drawn |= set(re.findall(r"0\.\d{9,}", (tmp_path / out / "x/results/ada.json").read_text()))
    assert len(drawn) == 1
