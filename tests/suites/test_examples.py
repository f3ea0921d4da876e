"""The example labs and `grader new --from`, through the commands."""

import json
import shutil
import zipfile

import pytest
import support

from grader.core.model import Submission
from grader.kit.load import load_kit
from grader.kit.scoring import score

EXAMPLES = support.ROOT / "examples"
KIT = EXAMPLES / "suites"


@pytest.mark.parametrize(
    ("lab", "bens", "told"),
    [
        ("temperature", "8", "to_fahrenheit(37)"),
        ("rainfall", "6.67", "rainfall.ipynb, cell 4"),
        ("queue", "5", "lacks <code>size</code>"),
        ("list", "7.5", "line 8 of list.c"),
        ("leap-tests", "7.5", "ignores every fourth century"),
    ],
)
def test_each_example_is_graded(lab, bens, told, tmp_path):
    support.need({"queue": "javac", "list": "make"}.get(lab, "sh"))
    support.grader("grade", f"classes/{lab}", "--lab", lab, "--out", tmp_path, "--jobs", 1, cwd=KIT)
    scores = {name: row["score"] for name, row in support.grades(tmp_path / lab).items()}
    assert scores == {"ada": "10", "ben": bens}
    assert told in (tmp_path / lab / "reports" / "ben.html").read_text(encoding="utf-8")


def test_a_handout_runs_the_public_suite_and_holds_no_hidden_one(tmp_path):
    support.grader("handout", "--lab", "temperature", "--zip", tmp_path / "h.zip", cwd=KIT)
    with zipfile.ZipFile(tmp_path / "h.zip") as archive:
        archive.extractall(tmp_path)
        assert not any(b"absolute_zero" in archive.read(name) for name in archive.namelist())
    work = tmp_path / "temperature"
    (work / "temperature.py").write_text("def to_fahrenheit(celsius):\n  return celsius\n")
    assert "to_fahrenheit(0)" in support.grader("check", cwd=work, expect=1).stdout
    shutil.copy(KIT / "classes/temperature/ada/temperature.py", work)
    support.grader("check", cwd=work)


@pytest.mark.parametrize(
    ("tests", "status"),
    [
        ("def test_nothing():\n  assert False\n", "graded"),
        ("import leap\n", "graded"),
        (
            "import leap\ndef test_code():\n  assert leap.is_leap.__code__.co_firstlineno == 4\n"
            "  assert leap.is_leap(4)\n",
            "needs-review",
        ),
    ],
)
def test_students_tests_earn_nothing_by_failing_or_by_reading_the_code(
    shared_grader, tests, status
):
    lab = load_kit(KIT / "rubric.yaml").lab("leap-tests")
    files = {"test_leap.py": tests.encode(), "leap.py": b"def is_leap(year): pass"}
    points = score(lab, Submission(""), shared_grader.grade(lab, files))
    assert (points.status, points.total or 0) == (status, 0)


def test_an_assignment_is_a_lab_after_one_command(tmp_path):
    support.grader("init", "--empty", "kit", cwd=tmp_path)
    kit = tmp_path / "kit"
    assert "grader new" in support.grader("verify", cwd=kit, expect=2).stderr
    said = support.grader("new", "bank", "--from", EXAMPLES / "assignment", cwd=kit).stdout
    assert "4 tests in test_bank.py (hidden, unittest)" in said
    stub = (kit / "student_template/bank/bank.py").read_text()
    assert "def withdraw(self, cents, on_refusal=None)" in stub and "balance -=" not in stub
    assert "No faults" in support.grader("verify", "--jobs", 1, cwd=kit).stdout
    support.grader("grade", EXAMPLES / "assignment_class", "--jobs", 1, cwd=kit)
    scores = {name: row["score"] for name, row in support.grades(kit / "grades/bank").items()}
    assert scores == {"ada": "100", "ben": "75"}


def as_a_course_has_it(lab, folder):
    for home in ("student_template", "reference"):
        shutil.copytree(KIT / home / lab, folder, dirs_exist_ok=True)
    return folder


@pytest.mark.parametrize(
    ("lab", "chosen"),
    [
        ("rainfall", ["rainfall.ipynb", "matplotlib and pandas", "given rainfall.csv", "pytest"]),
        ("queue", ["src/main/java/RingQueue.java", "junit"]),
        ("list", ["write list.c", "given list.h", "asserts, built by `make test_list`"]),
    ],
)
def test_language_runner_and_packages_are_found(lab, chosen, tmp_path):
    support.need({"queue": "javac", "list": "make"}.get(lab, "sh"))
    said = support.grader(
        "new", "x", "--from", as_a_course_has_it(lab, tmp_path / "a"), cwd=tmp_path
    ).stdout
    assert all(each in said for each in chosen), said
    if lab == "rainfall":
        cells = json.loads((tmp_path / "student_template/x/rainfall.ipynb").read_text())["cells"]
        assert len(cells) == 5 and "groupby" not in str(cells)


def test_the_courses_own_solution_and_stub_are_taken(tmp_path):
    files = {
        "a/solution/calc.py": "def add(a, b):\n    return a + b\n",
        "a/starter/calc.py": "def add(a, b):\n    ...  # ours\n",
        "a/last_year/calc.py": "def add(a, b):\n    return 0\n",
        "a/tests/test_calc.py": "from calc import add\ndef test_add():\n    assert add(1, 2) == "
        "3\n",
    }
    said = support.grader(
        "new", "x", "--from", "a", "--public", cwd=support.write(tmp_path, files)
    ).stdout
    assert "last_year/" in said
    assert "# ours" in (tmp_path / "student_template/x/calc.py").read_text()
    assert (tmp_path / "student_template/x/tests/test_calc.py").exists()
    assert "No faults" in support.grader("verify", "--mutate", "--jobs", 1, cwd=tmp_path).stdout


def test_a_solution_that_fails_its_tests_adds_nothing(tmp_path):
    files = {
        "a/calc.py": "ONE = 2\n",
        "a/test_calc.py": "import calc\ndef test_one():\n  assert calc.ONE == 1\n",
    }
    done = support.grader("new", "x", "--from", "a", cwd=support.write(tmp_path, files), expect=2)
    assert "test_one" in done.stderr
    assert [each.name for each in tmp_path.iterdir()] == ["a"]
