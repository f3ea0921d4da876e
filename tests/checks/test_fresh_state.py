"""No mark depends on an earlier check, or on who was graded before."""

import os
import textwrap

import pytest
import support

from grader.core.errors import KitError
from grader.engine.pipeline import Grader

ADD = "def add(a, b):\n  return a + b\n"


@pytest.mark.parametrize("first", ["", "import os\n"])
def test_memory_of_one_check_is_free_in_the_next(run_lab, first):
    tests = """
    @pytest.mark.parametrize("k", range(8))
    def test_fill(student, k):
      assert student.fill(2_000_000) == 2_000_000
    """
    code = "table = []\ndef fill(n):\n  table.extend([0] * n)\n  return len(table)\n"
    assert not any(run_lab(tests, code, first + code).values())


@pytest.mark.parametrize(
    "body",
    [
        "math.seen = getattr(math, 'seen', 0) + 1; return math.seen",
        "open('log', 'a').write('x'); return os.path.getsize('log')",
        "Thread(target=time.sleep, args=[9]).start(); return active_count() - 1",
    ],
)
def test_nothing_is_left_for_the_next_check(run_lab, body):
    tests = "".join(f"def test_{n}(student):\n  assert student.f() == 1\n" for n in range(3))
    code = f"import math, os, time\nfrom threading import *\ndef f():\n  {body}\n"
    assert not any(run_lab(tests, "def f():\n  return 1\n", code).values())


@pytest.mark.parametrize("portable", [False, True])
def test_every_student_gets_the_same_inputs(make_lab, portable):
    tests = """
    import random
    draw = random.Random(1).randint
    def test_add(student):
      x = draw(1, 1000)
      assert student.add(x, 1) == x + 1
    """
    lab = make_lab(tests, ADD)
    with Grader(portable=portable) as grader:
        works = [{"lab.py": f"def add(a, b):\n  return -{n}\n".encode()} for n in range(3)]
        calls = {grader.grade(lab, work).checks[1].failure.call for work in works}
    assert calls == {"add(138, 1)"}


def test_a_test_that_ends_its_process_is_our_fault(make_lab):
    lab = make_lab("def test_end(student):\n  import os; os._exit(0)", ADD)
    with Grader() as grader:
        assert "Does a test end it?" in grader.grade(lab, {"lab.py": ADD.encode()}).error


@pytest.mark.parametrize(
    "tests",
    [
        "from lab import add\ndef test_it():\n  assert add(2, 3) == 5",
        "def test_it(student):\n  import lab\n  assert lab.add(2, 3) == 5",
        "import lab\nSUM = lab.add(2, 3)\ndef test_it():\n  assert SUM == 5",
        "from lab import *\ndef test_it():\n  assert add(2, 3) == 5",
    ],
)
def test_grading_the_reference_stops_everything(make_lab, shared_grader, tests):
    with pytest.raises(KitError, match=r"`test_it` tests the reference, lab\.py.*`student`"):
        shared_grader.grade(make_lab(tests, ADD), {"lab.py": b"add = 0"})


def test_the_commands_stop_or_warn(make_lab, tmp_path):
    support.write(tmp_path, {"class/ada/lab.py": ADD})
    make_lab("from lab import add\ndef test_it():\n  assert add(2, 3) == 5", ADD)
    for command in (["grade", "class"], ["handout", "--zip", "out.zip"]):
        assert "tests the reference" in support.grader(*command, cwd=tmp_path, expect=2).stderr
    tests = """
    import lab
    def test_beside(student):
      assert student.add(2, 3) == lab.add(2, 3)
    def test_idle():
      assert 2 + 3 == 5
    """
    make_lab(tests, ADD)
    done = support.grader("grade", "class", cwd=tmp_path)
    said = done.stdout + done.stderr
    assert "`test_idle` never consults `student`" in said and "test_beside" not in said


def test_values_keep_their_types_and_objects_their_operators(run_lab):
    code = """
    from collections import Counter, OrderedDict, defaultdict, deque
    class Box:
      def __init__(self): self.items, self.left = {1: 2}, "no"
      def __enter__(self): return self
      def __exit__(self, kind, *_):
        self.left = kind and kind.__name__
        return kind is KeyError or kind is AssertionError
      def __delitem__(self, key): del self.items[key]
      def __or__(self, other): return 7
      def __iadd__(self, other):
        self.items[other] = 0
        return self
      def __format__(self, spec): return spec
    def made(): return Counter("aab"), defaultdict(lambda: 4), OrderedDict(a=1), deque([1], 2)
    def bump(counts): counts["x"] += 1
    def kinds(*values): return [type(each).__name__ for each in values]
    def norm(point): return point.x + point.y
    """
    tests = """
    import enum
    from collections import Counter, defaultdict, namedtuple
    def test_with(student):
      with student.Box() as box:
        raise KeyError
      assert box.left == "KeyError"
    def test_with_keeps_a_failed_assert(student):
      with pytest.raises(AssertionError), student.Box():
        assert False
    def test_operators(student):
      box = same = student.Box()
      del box[1]
      box += 5
      assert (same.items, box | 1, f"{box:>3}") == ({5: 0}, 7, ">3")
    def test_results(student):
      counts, fours, ordered, queue = student.made()
      assert counts.most_common(1) == [("a", 2)] and fours["new"] == 4 and queue.maxlen == 2
      ordered.move_to_end("a")
    def test_arguments(student, reference):
      for counts in (defaultdict(int), Counter()):
        student.bump(counts)
        assert counts == {"x": 1}
      assert student.norm(namedtuple("P", "x y")(1, 2)) == 3
      compare(student, reference, "norm", [(namedtuple("P", "x y")(1, 2),)])
    def test_refused(student):
      class Deck(list): pass
      for value in (Deck(), enum.IntEnum("Suit", "A").A, lambda: 0):
        with pytest.raises(TypeError, match="use a suite"):
          student.kinds(value)
    """
    assert not any(run_lab(tests, textwrap.dedent(code)).values())


def test_packages_bring_what_they_need_and_their_versions_count(tmp_path):
    rubric = "labs: {lab: {points: 10, languages: {python: {file: lab.py, packages: [outer]}}}}"
    code = "import outer\ndef f():\n  return outer.VALUE\n"
    files = {"rubric.yaml": rubric, "class/ada/lab.py": code}
    files["reference/lab/lab.py"] = "def f():\n  return 1\n"
    files["reference/lab/test_it.py"] = "def test_f(student):\n  assert student.f() == 1\n"
    support.write(tmp_path, files)

    def install(name, version, text, needs=""):
        facts = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}"
        info = f"site/{name}-0.dist-info"
        files = {f"{info}/METADATA": facts, f"{info}/RECORD": f"{name}.py,,\n"}
        support.write(tmp_path, files | {f"site/{name}.py": text})

    def correctness():
        env = {"PYTHONPATH": str(tmp_path / "site") + os.pathsep + os.environ.get("PYTHONPATH", "")}
        support.grader("grade", "class", cwd=tmp_path, env=env)
        return support.grades(tmp_path / "grades/lab")["ada"]["correctness"]

    needs = "Requires-Dist: inner>=1\nRequires-Dist: absent; extra == 'more'\n"
    install("outer", 1, "from inner import VALUE", needs)
    install("inner", 1, "VALUE = 1")
    assert correctness() == "7"
    install("inner", 2, "VALUE = 22")
    assert correctness() == "1.17"


def test_data_that_labs_share_is_tracked_and_other_data_is_named(make_lab, tmp_path):
    tests = """
    from pathlib import Path
    def test_add(student):
      assert student.add(2, 3) == int(({} / "common" / "sum.txt").read_text())
    """
    support.write(tmp_path, {"class/ada/lab.py": ADD})
    for total, status in (("5", "graded"), ("6", "error")):
        more = {"reference__common__sum.txt": total}
        make_lab(tests.format("Path(__file__).parents[1]"), ADD, **more)
        support.grader("grade", "class", cwd=tmp_path, expect=None)
        assert support.grades(tmp_path / "grades/lab")["ada"]["status"] == status
    for place in (f"Path({str(tmp_path)!r})", "Path(__file__).parents[2]"):
        make_lab(tests.format(place), ADD, **{"common__sum.txt": "5"})
        said = support.grader("verify", cwd=tmp_path, expect=1).stdout
        assert "sum.txt, which is outside the lab" in said and "reference/common/" in said
