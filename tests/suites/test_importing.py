"""What `grader new --from` makes of the ways in which courses keep an assignment."""

import json
import os
import pty
import shutil
import subprocess
import zipfile

import nbformat
import pytest
import support

CODE = "def f(x):\n    return x + 1\n"
WRONG = "def f(x):\n    return x + (x < 5)\n"
TESTS = (
    "from hw import f\ndef test_small():\n    assert f(1) == 2\ndef test_large():\n    "
    "assert f(777) == 778\n"
)


class Course:
    def __init__(self, folder):
        self.folder = folder

    def new(self, files, *flags, expect=0):
        support.write(self.folder / "a", files)
        done = support.grader("new", "x", "--from", "a", *flags, cwd=self.folder, expect=expect)
        if expect:
            assert not (self.folder / "rubric.yaml").exists()
        return done.stdout + done.stderr

    def scores(self, **students):
        for name, files in students.items():
            support.write(self.folder / "class" / name, files)
        support.grader("grade", "class", "--jobs", 1, cwd=self.folder)
        rows = support.grades(self.folder / "grades/x")
        return {name: row["score"] or row["status"] for name, row in rows.items()}

    def handout(self):
        support.grader("handout", "--lab", "x", "--zip", "h.zip", cwd=self.folder)
        with zipfile.ZipFile(self.folder / "h.zip") as archive:
            archive.extractall(self.folder / "home")
            return {n.removeprefix("x/"): archive.read(n).decode() for n in archive.namelist()}

    def check(self, files, expect):
        return support.grader(
            "check", cwd=support.write(self.folder / "home/x", files), expect=expect
        ).stdout


@pytest.fixture
def course(tmp_path):
    return Course(tmp_path)


WITH_KEY = {
    "hw.py": CODE,
    "key.py": "def f(x):\n    the_staffs_own = 1 + x\n    return the_staffs_own\n",
    "test_hw.py": "import hw, key\ndef test_f():\n    assert hw.f(7) == key.f(7)\n",
}


def test_it_asks_whose_files_are_whose(course):
    said = course.new(WITH_KEY, expect=2)
    assert "grader new x --from a --student-files hw.py key.py" in said
    course.new({}, "--student-files", "hw.py")
    assert "the_staffs_own" not in str(course.handout())
    rigged = {"hw.py": WRONG, "key.py": WRONG}
    borrower = {"hw.py": "def f(x):\n    import key\n    return key.f(x)\n"}
    scores = course.scores(right={"hw.py": CODE}, rigged=rigged, borrower=borrower)
    assert scores == {"right": "100", "rigged": "0", "borrower": "needs-review"}


def test_at_a_terminal_it_takes_an_answer(course):
    support.write(course.folder / "a", WITH_KEY)
    ours, theirs = pty.openpty()
    command = [*support.COMMAND, "new", "x", "--from", "a"]
    with subprocess.Popen(command, cwd=course.folder, stdin=theirs, stdout=theirs) as process:
        os.write(ours, b"1\n")
        assert process.wait(300) == 0
    assert b"Students write hw.py" in os.read(ours, 10_000)
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    ("files", "written", "given"),
    [
        (
            {
                "hw.py": "import aid\n" + CODE,
                "aid.py": "# Do not modify this file.\ndef g(): pass\n",
            },
            "hw.py",
            ["aid.py"],
        ),
        (
            {"starter/hw.py": "", "starter/aid.py": "A = 1", "solution/aid.py": "A = 1"}
            | {"solution/hw.py": "import aid\n" + CODE},
            "hw.py",
            ["aid.py"],
        ),
        ({"hw.py": "# ours\n", "hw_solution.py": CODE}, "hw.py", []),
        ({"starter/hw.py": CODE}, "hw.py", []),
        ({"hw.py": "# STUB: yours\n" + CODE, "unused.py": "A = 1"}, "hw.py", []),
        ({"src/hw.py": CODE, "tests/aid.py": "A = 1"}, "src/hw.py", []),
    ],
)
def test_evidence_settles_it_and_no_solution_is_handed_out(course, files, written, given):
    assert f"Students write {written}," in course.new(files | {"test_hw.py": TESTS})
    template = course.folder / "student_template/x"
    names = {each.relative_to(template).as_posix() for each in template.rglob("*.py")}
    assert names == {written, *given}
    assert "x + 1" not in (template / written).read_text()


@pytest.mark.parametrize(
    ("files", "flags", "said"),
    [
        ({"hw.py": CODE, "test_hw.py": "import hw\ndef test_f(): pass\n"}, [], "The stub passes"),
        ({"hw.py": CODE + "assert f(1) == 2\n"}, ["--command", "python hw.py"], "The stub passes"),
        ({"hw.py": CODE}, [], "--command COMMAND --student-files hw.py"),
        ({"hw.py": CODE, "test_hw.py": TESTS}, ["--student-files", "hv.py"], "hw.py"),
        (
            {"hw.py": "def f(x):\n    total = sum(n for n in (x, 1) if n)\n    return total\n"}
            | {
                "README.md": (
                    "def f(x):\n    total = sum(n for n in (x, 1) if n)\n    return total\n"
                )
            }
            | {"test_hw.py": TESTS},
            [],
            "README.md: holds the solution",
        ),
    ],
)
def test_what_cannot_be_proved_is_not_added(course, files, flags, said):
    assert said in course.new(files, *flags, expect=2)


def test_tests_that_are_handed_out_stay_public_and_count_alike(course):
    test = "from hw import f\ndef test_f():\n    assert f(%d) > 0\n"
    files = {"starter/hw.py": "", "starter/test_a.py": test % 1, "starter/README.md": "Ours"}
    course.new(
        files | {"solution/hw.py": CODE, "one/test_b.py": test % 2, "two/test_b.py": test % 3}
    )
    template = course.folder / "student_template/x"
    assert sorted(each.name for each in template.iterdir()) == ["README.md", "hw.py", "test_a.py"]
    assert (template / "README.md").read_text() == "Ours"
    assert course.scores(ada={"hw.py": "def f(x):\n    return x < 3\n"}) == {"ada": "66.67"}


def test_it_names_tests_that_no_step_runs_and_files_that_no_test_sees(course):
    files = {"hw.py": CODE, "more.py": CODE, "test_hw.py": TESTS, "test_old.py": TESTS}
    said = course.new(
        files, "--command", "pytest -x test_hw.py", "--student-files", "hw.py", "more.py"
    )
    assert "no step of the command runs them: test_old.py" in said
    assert "No test looks at more.py" in said
    assert "The handout holds: README.md (as handout.html), hw.py, more.py." in said


def test_a_lab_of_hidden_tests_says_what_was_tried(course):
    docstring = '"""Homework 1.\n\nWrite f.\n"""\n'
    course.new({"hw.py": docstring + CODE, "test_hw.py": TESTS})
    assert (course.folder / "student_template/x/hw.py").read_text().startswith(docstring)
    course.handout()
    said = course.check({"hw.py": WRONG}, expect=0)
    assert "0 / 0" not in said and "Every public check passed" not in said
    assert "no test was run" in said
    assert "NameError" in course.check({"hw.py": CODE + "print(y)\n"}, expect=1)


SINGLE = {
    "python": ({"hw.py": CODE, "test_hw.py": "LIMIT = 777\n" + TESTS}, WRONG.replace("<", ">")),
    "java": (
        {
            "A.java": "class A { static int f(int x) { return x + 1; } }",
            "ATest.java": """
                import org.junit.*;
                public class ATest {
                  private static final int LIMIT = 777;
                  @Test public void test_small() { Assert.assertEquals(2, A.f(1)); }
                  /** Tries 777. */
                  @Test public void test_large() { Assert.assertEquals(778, large()); }
                  private int large() { return A.f(LIMIT); }
                }
            """,
        },
        "class A { static int f(int x) { return x > 5 ? x + 1 : 0; } }",
    ),
    "c": (
        {
            "a.c": "int f(int x) { return x + 1; }",
            "test_a.c": """
                #include <assert.h>
                int f(int);
                static void test_small(void) { assert(f(1) == 2); }
                // Tries 777.
                static void test_large(void) { assert(f(777) == 778); }
                int main(void) {
                  test_small();
                  test_large();
                }
            """,
        },
        "int f(int x) { return x > 5 ? x + 1 : 0; }",
    ),
}


@pytest.mark.parametrize("language", SINGLE)
def test_a_single_test_is_made_public_and_no_mark_moves(course, language):
    support.need({"java": "javac", "c": "gcc"}.get(language, "sh"))
    files, wrong = SINGLE[language]
    main = next(iter(files))
    course.new(files, "--public", "test_small")
    handout = "".join(course.handout().values())
    assert "test_small" in handout and "777" not in handout and "test_large" not in handout
    assert "Small" in course.check({main: wrong}, expect=1)
    course.check({main: files[main]}, expect=0)
    assert course.scores(ada={main: wrong}) == {"ada": "50"}


CRATES = {
    "crates.h": "int crates(int jars);\nint lids(int jars);\n",
    "crates.c": '#include "crates.h"\nint crates(int jars) { return (jars + 5) / 6; }\n'
    "int lids(int jars) { return jars + 1; }\n",
    "packer.c": '#include <stdio.h>\n#include "crates.h"\n'
    'int main(void) { int n; scanf("%d", &n); printf("%d crates\\n", crates(n)); return 0; }\n',
    "tiny.h": "#define RUN(x) int main(void) { return !(x); }\n",
    "test_crates.c": '#include <assert.h>\n#include "crates.h"\n'
    "int main(void) { assert(crates(7) == 2); }\n",
    "test_lids.c": '#include "crates.h"\n#include "tiny.h"\nRUN(lids(4) == 5)\n',
    "cases/1.in": "6",
    "cases/1.out": "1 crates\n",
    "cases/2.in": "60",
    "cases/2.out": "10 crates\n",
    "Makefile": "SHELL := /bin/sh\nNOW := $(shell echo now)\ntest: test_crates test_lids packer\n"
    "\t./test_crates\n\t@./test_lids\n\t./packer < cases/1.in > got\n\tdiff got cases/1.out\n"
    "\t./packer < cases/2.in | diff - cases/2.out\n\trm got\n%: %.c crates.c\n\t$(CC) $^ -o $@\n",
}


def changed(files, name, old, new):
    assert old in files[name]
    return {n: files[n] for n in ("crates.c", "packer.c")} | {name: files[name].replace(old, new)}


def test_every_step_of_a_makefile_counts(course):
    support.need("make")
    course.new(CRATES, "--student-files", "crates.c", "packer.c")
    assert "scanf" not in course.handout()["packer.c"]
    scores = course.scores(
        right=changed(CRATES, "crates.c", "jars + 1", "1 + jars"),
        lids=changed(CRATES, "crates.c", "jars + 1", "jars"),
        words=changed(CRATES, "packer.c", " crates\\n", "\\n"),
        crash=changed(CRATES, "packer.c", "printf", "if (n == 6) *(int *)0 = 1; printf"),
        unbuilt=changed(CRATES, "packer.c", "return 0;", "return 0"),
    )
    assert scores == {"right": "100", "lids": "75", "words": "50", "crash": "75", "unbuilt": "50"}
    assert "Line 3 of packer.c" in (course.folder / "grades/x/reports/unbuilt.html").read_text(
        "utf-8"
    )


def test_a_script_of_comparisons_and_a_program_that_hangs(suite_lab):
    support.need("gcc")
    script = (
        "cc crates.c packer.c\nfor n in 1 2; do ./a.out < cases/$n.in | diff - cases/$n.out; done"
    )
    files = {n: text for n, text in CRATES.items() if n.startswith(("c", "p"))} | {"run.sh": script}
    suite = "runner: steps, steps: sh run.sh, files: cases"
    language = "c: {file: packer.c, also: [crates.c, crates.h]}"
    lab = suite_lab(language, suite, files, "limits: {check_seconds: 1}")
    others = {"crates__c": CRATES["crates.c"], "crates__h": CRATES["crates.h"]}
    assert lab.grade(**others).score.total == 12
    assert lab.grade("printf", "while (n == 6); printf", **others).score.total == 6


HARNESSES = {
    "words": (
        'puts(f(1) == 2 ? "small: passed" : "small: FAILED");\n'
        'puts(f(7) == 8 ? "large: passed" : "large: FAILED, wanted 8");\nputs("All tests passed");',
        "100",
        "50",
    ),
    "scores": (
        'printf("Question 1: %d/3\\n", 3 * (f(1) == 2));\n'
        'printf("Question 2: %d/7\\n", f(7) == 8 ? 7 : 2);\nputs("Total: 10/10");',
        "10",
        "5",
    ),
}


@pytest.mark.parametrize("kind", HARNESSES)
def test_a_harness_that_prints_its_verdicts(course, kind):
    support.need("gcc")
    lines, right, wrong = HARNESSES[kind]
    main = f"int main(int count, char **words) {{\nif (count > 1) return 1;\n{lines}\nreturn 0; }}"
    files = {
        "a.c": "int f(int x) { return x + 1; }",
        "test_a.c": f"#include <stdio.h>\nint f(int);\n{main}",
    }
    assert "is a check: see `pass_line`" in course.new(files)
    scores = course.scores(
        right={"a.c": "int f(int x) { return ++x; }"}, wrong={"a.c": "int f(int x) { return 2; }"}
    )
    assert scores == {"right": right, "wrong": wrong}


def test_python_tests_that_only_print(course):
    tests = 'from hw import f\ndef test_f():\n    print("SUCCESS: f" if f(7) == 8 else "FAILURE")\n'
    course.new({"hw.py": CODE, "test_hw.py": tests})
    assert course.scores(right={"hw.py": CODE}, wrong={"hw.py": WRONG}) == {
        "right": "100",
        "wrong": "0",
    }


def test_tests_that_need_a_buffer(course):
    tests = """
        import sys, unittest
        class T(unittest.TestCase):
            def test_hi(self):
                import hi
                self.assertIn("hi", sys.stdout.getvalue())
    """
    assert "-m unittest -b" in course.new({"hi.py": 'print("hi")', "test_hi.py": tests})


@pytest.mark.parametrize("imported", ["org.junit", "org.junit.jupiter.api"])
def test_the_points_of_a_java_annotation(course, imported):
    support.need("javac")
    files = {
        "A.java": "public class A { static int f(int x) { return x + 1; } }",
        "GradedTest.java": "import java.lang.annotation.*;\n"
        "@Retention(RetentionPolicy.RUNTIME) public @interface GradedTest { double points(); }",
        "ATest.java": f"""
            import {imported}.Test;
            public class ATest {{
              @Test @GradedTest(points = 9) public void small() {{ assert A.f(1) == 2; }}
              @Test @GradedTest(points = 1) public void large() {{ assert A.f(7) == 8; }}
            }}
        """,
    }
    course.new(files)
    assert course.scores(
        ada={"A.java": "public class A { static int f(int x) { return 2; } }"}
    ) == {"ada": "9"}


def ok_test(name, points, *cases, **suite):
    listed = [{"code": code, "hidden": hidden} for code, hidden in cases]
    return {
        "name": name,
        "points": points,
        "suites": [{"type": "doctest", "cases": listed, **suite}],
    }


def test_berkeleys_tests(course):
    documented = (
        'def g():\n    """\n    >>> g()\n    1\n    """\n    print("DEBUG: here")\n    return 1\n'
    )
    cases = (">>> f(1)\n2", False), (">>> f(None)\nTypeError", False), (">>> f(7)\n8", False)
    files = {
        "hw.py": CODE + documented,
        "aid.py": '"""\n>>> 1\n2\n"""',
        "hw.ok": json.dumps(
            {"src": ["hw.py"], "tests": {"hw.py": "doctest", "tests/*.py": "ok_test"}}
        ),
        "tests/q1.py": f"test = {ok_test('f', 5, *cases, setup='>>> from hw import *')}",
    }
    course.new(files)
    assert course.scores(ada={"hw.py": WRONG + documented}, ben={"hw.py": files["hw.py"]}) == {
        "ada": "1",
        "ben": "6",
    }


def notebook(*cells, **metadata):
    made = [each if isinstance(each, dict) else nbformat.v4.new_code_cell(each) for each in cells]
    return nbformat.writes(nbformat.v4.new_notebook(cells=made, metadata=metadata)).encode()


def cell(source, output="", **nbgrader):
    outputs = [nbformat.v4.new_output("execute_result", {"text/plain": output})] if output else []
    metadata = {"nbgrader": nbgrader} if nbgrader else {}
    return nbformat.v4.new_code_cell(source, outputs=outputs, metadata=metadata)


START = "import otter\ngrader = otter.Notebook()"
OTTER_TEST = ok_test("q1", 3, (">>> crates > 0\nTrue", False), (">>> crates\n777", True))
OTTER_FUNCTIONS = """
from otter.test_files import test_case
OK_FORMAT = False
name, points = "q1", 3
@test_case()
def test_some(crates):
    assert crates > 0
@test_case(hidden=True)
def test_all(env):
    assert env["crates"] == 777
"""
OTTER_CELLS = (START, "crates = 7 * 111 # SOLUTION", 'grader.check("q1")', "crates = None")
raw = nbformat.v4.new_raw_cell
NOTEBOOKS = {
    "otter files": {"hw.ipynb": notebook(*OTTER_CELLS), "tests/q1.py": f"test = {OTTER_TEST}"},
    "otter functions": {"hw.ipynb": notebook(*OTTER_CELLS), "tests/q1.py": OTTER_FUNCTIONS},
    "otter metadata": {"hw.ipynb": notebook(*OTTER_CELLS, otter={"tests": {"q1": OTTER_TEST}})},
    "otter master": {
        "hw.ipynb": notebook(
            raw("# BEGIN QUESTION\nname: q1\npoints: 3"),
            raw("# BEGIN SOLUTION"),
            "crates = 7 * 111 # SOLUTION",
            raw("# END SOLUTION"),
            raw("# BEGIN TESTS"),
            cell("crates > 0", "True"),
            cell("# HIDDEN\ncrates", "777"),
            raw("# END TESTS"),
            raw("# END QUESTION"),
        )
    },
    "nbgrader": {
        "hw.ipynb": notebook(
            cell(
                "### BEGIN SOLUTION\ncrates = 7 * 111\n### END SOLUTION",
                "777",
                grade_id="a",
                solution=True,
            ),
            cell("assert crates > 0", grade_id="b", grade=True, points=1.5),
            cell(
                "### BEGIN HIDDEN TESTS\nassert crates == 777\n### END HIDDEN TESTS",
                grade_id="c",
                grade=True,
                points=1.5,
            ),
            "crates = None",
        )
    },
}


@pytest.mark.parametrize("kind", NOTEBOOKS)
def test_notebook_formats_keep_their_points_hidden_tests_and_regions(course, kind):
    course.new(NOTEBOOKS[kind])
    handout = course.handout()
    assert "777" not in str(handout) and "111" not in str(handout)

    def answered(answer):
        book = nbformat.reads(handout["hw.ipynb"], 4)
        (blank,) = (each for each in book.cells if "TODO" in each.source or "..." in each.source)
        blank.source = f"crates = {answer}"
        return {"hw.ipynb": nbformat.writes(book).encode()}

    assert course.scores(right=answered(777), near=answered(5)) == {"right": "3", "near": "1.5"}
    course.check(answered(5), expect=0)
    course.check(answered(0), expect=1)


def test_a_marked_notebook_gets_its_stub_in_the_handout(course):
    answer = cell("def f(n):\n    # BEGIN SOLUTION\n    return 777 * n\n    # END SOLUTION", "777")
    rubric = (
        "labs: {x: {points: 1, languages: {python: hw.ipynb}, suites: {s: {runner: pytest, "
        "tests: t.py}}}}"
    )
    files = {"hw.ipynb": notebook(answer), "t.py": "import hw\ndef test_f():\n    assert hw.f(1)\n"}
    support.write(
        course.folder, {"rubric.yaml": rubric} | {f"reference/x/{n}": t for n, t in files.items()}
    )
    stub = course.handout()["hw.ipynb"]
    assert "def f(n)" in stub and "777" not in stub


def test_grading_refuses_a_lab_that_gives_its_solution_away(course):
    course.new({"hw.py": CODE, "test_hw.py": TESTS})
    support.write(course.folder, {"student_template/x/hw.py": CODE, "class/ada/hw.py": CODE})
    assert (
        "is the solution itself"
        in support.grader("grade", "class", cwd=course.folder, expect=2).stderr
    )


# The sandbox has no such variable, so only a plain run gets past the first line.
UNSTEADY = """
import os
from hw import f
def test_f():
    assert f(1) is not None
    if "TALLY" in os.environ and f(1) != 2:
        with open(os.environ["TALLY"], "a") as tally:
            tally.write("|")
            assert tally.tell() % {} == 0
"""


@pytest.mark.parametrize(
    ("period", "status", "said"), [(3, 0, "only sometimes"), (1000, 2, "the two disagree")]
)
def test_a_disagreement_refuses_the_lab_unless_it_is_by_chance(
    course, monkeypatch, period, status, said
):
    monkeypatch.setenv("TALLY", str(course.folder / "tally"))
    assert said in course.new({"hw.py": CODE, "test_hw.py": UNSTEADY.format(period)}, expect=status)


def test_a_script_that_prints_a_grade_keeps_it_and_needs_all_of_it(course):
    script = """
        grade=0
        python3 -c 'import hw; print(hw.f(1))' > out/small && grep -qx 2 out/small && grade=30
        python3 -c 'import hw; assert hw.f(777) == 778' && grade=$((grade + 20))
        echo "Grade: $grade"
    """
    files = {"hw.py": CODE, "grade.sh": script, "out/.gitkeep": ""}
    course.new(files, "--student-files", "hw.py", "--command", "bash grade.sh")
    assert course.scores(ada={"hw.py": CODE}, bob={"hw.py": WRONG}) == {"ada": "50", "bob": "30"}
    (course.folder / "reference/x/out/KEEP").unlink()
    said = support.grader("grade", cwd=course.folder, expect=None)
    assert said.returncode and "`at_least` asks for 50" in said.stderr


def test_examples_stay_in_the_stub_though_no_test_names_their_function(course):
    code = CODE + 'def more():\n    """\n    >>> f(9)\n    10\n    """\n'
    code += 'def g():\n    """\n    >>> f(1), g()\n    (2, 0)\n    """\n    return 0\n'
    assert "passes 2 tests in hw.py (public, doctest)" in course.new({"hw.py": code})


def test_tests_may_start_a_packages_program_and_leave_the_courses_folder_alone(course):
    tests = f"{TESTS}import subprocess\ndef test_tool():\n    open('.log', 'w').write('run')\n"
    tests += "    assert b'HtmlFormatter' not in subprocess.check_output(['pygmentize', 'hw.py'])\n"
    assert "Pygments" in course.new({"hw.py": CODE, "test_hw.py": tests, ".log": "mine"})
    assert course.scores(ada={"hw.py": CODE}) == {"ada": "100"}
    assert (course.folder / "a/.log").read_text() == "mine"


def test_the_compiler_that_the_command_names_builds_the_tests(course, monkeypatch):
    support.need("gcc")
    script = f'#!/bin/sh\nexec {shutil.which("gcc")} -DONE=1 "$@"\n'
    tools = support.write(course.folder / "tools", {"gcc-99": script})
    (tools / "gcc-99").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tools}:{os.environ['PATH']}")
    files = {
        "hw.c": "int f(void) { return 1; }\n",
        "t.c": "#include <assert.h>\nint f(void);\nint main(void) { assert(f() == ONE); }\n",
        "Makefile": "t:\n\t$(CC) t.c hw.c -o t\nclean:\n\trm -f t\n",
    }
    command = "make clean && make CC=gcc-99 && ./t"
    said = course.new(files, "--student-files", "hw.c", "--command", command)
    assert "asserts, built by `make CC=gcc-99 t`" in said


BY_GROUP = """
import os, signal, subprocess, sys
for n in (1, 2):
    work = subprocess.Popen(f"python3 hw.py {n}; exit $?", shell=True, start_new_session=True)
    try:
        print("PASS" if work.wait(1) == n + 1 else "FAIL", n, flush=True)
    except subprocess.TimeoutExpired:
        os.killpg(os.getpgid(work.pid), signal.SIGKILL)
        print("FAIL", n, flush=True)
"""
BY_TIMEOUT = (
    "for n in 1 2; do timeout 1 python3 hw.py $n; [ $? = $((n+1)) ] && echo PASS $n || "
    "echo FAIL $n; done"
)


@pytest.mark.parametrize("step", ["python3 by_group.py", "sh by_timeout.sh"])
def test_tests_that_stop_a_program_by_its_group_go_on(course, step):
    work = "import sys, time\nn = int(sys.argv[1])\ntime.sleep(4 * (n == %d))\nsys.exit(n + 1)\n"
    files = {
        "rubric.yaml": "split: {correctness: 100}\ncriteria: {works: {}}\nlabs: {x: {points: 2, "
        f"languages: {{python: hw.py}}, suites: {{s: {{runner: steps, steps: [{step}]}}}}}}}}",
        "reference/x/hw.py": work % 0,
        "reference/x/by_group.py": BY_GROUP,
        "reference/x/by_timeout.sh": BY_TIMEOUT,
    }
    support.write(course.folder, files)
    assert course.scores(ada={"hw.py": work % 1}) == {"ada": "1"}


def test_a_runner_package_of_the_courses_still_gives_a_check_for_each_test(course):
    tests = (
        "import unittest\nfrom hw import f\nclass T(unittest.TestCase):\n"
        "  def test_small(self): self.assertEqual(f(1), 2)\n"
        "  def test_large(self): self.assertEqual(f(777), 778)\n"
    )
    runner = "import unittest\nunittest.main(module=None)\n"
    files = {"hw.py": CODE, "test_hw.py": tests, "marker/__main__.py": runner}
    course.new(files, "--student-files", "hw.py", "--command", "python3 -m marker")
    assert course.scores(ada={"hw.py": WRONG}) == {"ada": "50"}


def test_a_cell_that_is_broken_on_purpose_hides_no_import(course):
    cells = ["6 + = 7", "import pygments\nx = len(pygments.__name__)", "assert x == 8"]
    book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(each) for each in cells])
    assert "Pygments" in course.new({"hw.ipynb": nbformat.writes(book)})


def test_a_tester_without_a_source_is_kept_and_an_old_build_is_not(course):
    gcc = support.need("gcc")
    tester = '#include <stdio.h>\n#include <stdlib.h>\nint main(void) { printf("MY_RESULTS=%d\\n", '
    tester += 'system("./prog") ? 1 : 4); }\n'
    work = "int main(void) {\n  return 1 - 1;\n}\n"
    folder = support.write(course.folder / "a", {"hw.c": work})
    subprocess.run([gcc, "-xc", "-", "-o", "tester"], input=tester.encode(), cwd=folder, check=True)
    subprocess.run([gcc, "hw.c", "-o", "prog"], cwd=folder, check=True)
    files = {"Makefile": "NAME = prog\n$(NAME):\n\t$(CC) hw.c -o $@\n"}
    files["starter/hw.c"] = "int main(void) { return 9; }\n"
    said = course.new(files, "--student-files", "hw.c", "--command", "make && ./tester")
    assert "start them: tester." in said
    assert "made by a build: prog." in said
    assert course.scores(ada={"hw.c": work.replace("-", "+")}) == {"ada": "1"}


@pytest.mark.parametrize(
    ("build", "run", "wrong"),
    [
        ("gcc hw.c", "sh memory.sh", ("free(p);", "p = 0;")),
        ("gcc -fsanitize=address hw.c", "env -i ./a.out", ("free(p);", "free(p); *p = 1;")),
    ],
)
def test_a_courses_own_checks_of_memory_work(course, build, run, wrong):
    support.need("gcc")
    support.need("valgrind")
    work = "#include <stdlib.h>\nint main(void) { char *p = malloc(9); free(p); }\n"
    files = {
        "rubric.yaml": "split: {correctness: 100}\ncriteria: {works: {}}\nlabs: {x: {points: 2, "
        f"languages: {{c: hw.c}}, suites: {{s: {{runner: steps, steps: [{build}, {run}]}}}}}}}}",
        "reference/x/hw.c": work,
        "reference/x/memory.sh": "valgrind --leak-check=full ./a.out 2>&1 | grep 'no leaks are'",
    }
    support.write(course.folder, files)
    scores = course.scores(ada={"hw.c": work + "\n"}, bob={"hw.c": work.replace(*wrong)})
    assert scores == {"ada": "2", "bob": "0"}


def test_tests_whose_report_is_only_printed_still_count(course):
    files = {
        "hw.py": CODE,
        "units.py": "from hw import f\nprint('Failures:', int(f(777) != 778))\n",
        "whole.py": "from hw import f\nfor n in 1, 2: print(n, 'pass' if f(n) > n else 'FAIL')\n",
        "Makefile": "test:\n\tpython3 units.py >units.txt\n\tcat units.txt\n\tpython3 whole.py\n",
    }
    course.new(files, "--student-files", "hw.py")
    assert course.scores(ada={"hw.py": WRONG}) == {"ada": "needs-review"}


def test_each_call_in_a_scripts_main_is_a_test(course):
    script = (
        TESTS.replace("test_", "try_") + "def main():\n    try_small()\n    try_large()\nmain()\n"
    )
    flags = ("--command", "python test_hw.py", "--public", "assertion 1")
    course.new({"hw.py": CODE, "test_hw.py": script}, *flags)
    assert course.scores(ada={"hw.py": WRONG}) == {"ada": "50"}
    assert "777" not in str(course.handout())


def test_a_command_that_sets_pythonpath_keeps_the_labs_packages(course):
    check = "import hw, pygments\nprint('PASS' if hw.f(777) == 778 else 'FAIL')\n"
    flags = ("--student-files", "src/hw.py", "--command", "PYTHONPATH=src python check.py")
    course.new({"src/hw.py": CODE, "check.py": check}, *flags)
    assert course.scores(ada={"hw.py": CODE}, bob={"hw.py": WRONG}) == {"ada": "100", "bob": "0"}


def test_a_solution_whose_tests_print_only_failures_is_refused(course):
    check = "import hw\nfor n in 8, 9: print(f'f({n})', 'PASSED' if hw.f(n) > n else 'FAILED')\n"
    flags = ("--student-files", "hw.py", "--command", "python check.py")
    assert "f(9) FAILED" in course.new({"hw.py": WRONG, "check.py": check}, *flags, expect=2)


def test_a_count_of_passes_comes_before_one_word_for_them_all(course):
    check = "import hw\nn = sum(hw.f(n) > n for n in (1, 2, 3, 9))\n"
    check += "print(f'cases: 4 | {n} passed')\nprint('SUCCESS' if n == 4 else 'FAILURE')\n"
    flags = ("--student-files", "hw.py", "--command", "python check.py")
    course.new({"hw.py": CODE, "check.py": check}, *flags)
    assert course.scores(ada={"hw.py": WRONG}) == {"ada": "75"}
