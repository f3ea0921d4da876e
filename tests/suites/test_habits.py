"""Suites and work that are written as courses and students really write them."""

import json

import pytest
import support

from grader.core.model import Submission
from grader.kit.scoring import score

QUICK = "limits: {cpu_seconds: 0.3}"
ADD = "def add(a, b):\n    return a + b\n"


def test_a_script_of_asserts(suite_lab):
    tests = """
        from lab import add
        assert add(1, 2) == 3
        total = add(2, 2)
        def check():
            assert total == 4
        if __name__ == "__main__":
            assert add(0, 0) == 0
            check()
    """
    files = {"lab.py": ADD, "test_lab.py": tests}
    lab = suite_lab("python: lab.py", "runner: asserts, tests: test_lab.py", files, QUICK)
    assert lab.grade().score.total == 12
    graded = lab.grade("return a + b", "while a == 0: pass\n    return a * b")
    assert graded.unpassed == {"assertion 1": "failed", "assertion 2": "failed"}
    failure = graded["assertion 1"].failure
    assert (failure.call, failure.expected, failure.actual) == ("add(1, 2)", "3", "2")


def test_paths_of_gradescope_and_of_the_tests_folder_and_an_unguarded_main(suite_lab):
    tests = """
        import os, unittest
        class T(unittest.TestCase):
            def test_paths(self):
                self.assertTrue(os.path.exists("/autograder/submission/lab.py"))
                given = open("/autograder/source/tests/in.txt").read()
                self.assertEqual(given, open("in.txt").read())
        unittest.main()
    """
    files = {"lab.py": ADD, "tests/test_lab.py": tests, "tests/in.txt": "1"}
    suite = "runner: unittest, tests: tests/test_lab.py, files: tests/in.txt"
    assert suite_lab("python: lab.py", suite, files).grade().score.total == 12


def test_the_staffs_docstrings_decide_in_load_tests(suite_lab):
    solution = ADD.replace("    return", '    """\n    >>> add(1, 2)\n    3\n    """\n    return')
    tests = "import doctest, lab\ndef load_tests(*_):\n    return doctest.DocTestSuite(lab)\n"
    files = {"lab.py": solution, "test_lab.py": tests}
    lab = suite_lab("python: lab.py", "runner: unittest, tests: test_lab.py", files)
    assert lab.grade(solution, ADD).score.total == 12
    assert lab.grade('3\n    """\n    return a + b', '0\n    """\n    return 0').score.total == 0


def test_random_parameters_and_a_solution_to_compare_with(suite_lab):
    tests = """
        import random, pytest, lab, lab_solution
        @pytest.mark.parametrize("n", [random.randrange(10**6) for _ in range(3)])
        def test_add(n):
            assert lab.add(n, 1) == lab_solution.add(n, 1)
    """
    files = {"lab.py": ADD, "lab_solution.py": ADD, "test_lab.py": tests}
    suite = "runner: pytest, tests: test_lab.py, files: lab_solution.py"
    lab = suite_lab("python: lab.py", suite, files)
    assert lab.grade(end="import random\nrandom.seed(5)").score.total == 12
    assert lab.grade(end="from lab_solution import add").score.status == "needs-review"
    spy = lab.grade("a + b", "open('lab_' + 'solution.py').read()")
    assert all("marshal" in each.failure.actual for each in spy.outcome.checks[1:])


def test_work_without_the_main_file_is_still_work(suite_lab, shared_grader):
    files = {
        "a.py": ADD,
        "b.py": ADD,
        "test_lab.py": "import b\ndef test_b():\n  assert b.add(1, 1)",
    }
    files |= {f"student_template/lab/{name}.py": "def add(a, b): ..." for name in "ab"}
    suite = "runner: pytest, tests: test_lab.py"
    lab = suite_lab("python: {file: a.py, also: b.py}", suite, files).lab
    outcome = shared_grader.grade(lab, {"b.py": ADD.encode()})
    assert score(lab, Submission(""), outcome).total == 12
    assert "There is no a.py" in outcome.notes[0]


def notebook(*cells):
    code = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    listed = [code | {"source": each} for each in cells]
    return json.dumps({"nbformat": 4, "nbformat_minor": 0, "metadata": {}, "cells": listed})


def test_a_notebook_from_colab(suite_lab, shared_grader):
    tests = "import lab\ndef test_it():\n    assert (lab.root, lab.text) == (2, '\\nWhy?\\n')\n"
    files = {"lab.ipynb": notebook("root, text = 2, '\\nWhy?\\n'"), "test_lab.py": tests}
    lab = suite_lab("python: lab.ipynb", "runner: pytest, tests: test_lab.py", files).lab
    work = notebook(
        "! pip install absent\nfrom google.colab import drive\ndrive.mount('/content/drive')\n"
        "import absent\nimport math",
        "%%time\nnames = !ls\n%time root = math.sqrt(4)",
        "text = '''\nWhy?\n'''",
    )
    outcome = shared_grader.grade(lab, {"lab.ipynb": work.encode()})
    assert score(lab, Submission(""), outcome).total == 12
    assert "absent" in outcome.notes[0]


def test_junit_classes_and_dynamic_tests_fail_alone(suite_lab):
    support.need("javac")
    files = {
        "A.java": "class A { static int id(int n) { return n; } }\nclass B { }\n",
        "ATest.java": """
            import org.junit.jupiter.api.*;
            class ATest {
              @TestFactory java.util.stream.Stream<DynamicTest> each() {
                return java.util.stream.Stream.of(1, 2).map(n -> DynamicTest.dynamicTest(
                    "secret " + n, () -> Assertions.assertEquals(n, A.id(n))));
              }
            }
        """,
        "BTest.java": "class BTest { B b; @org.junit.jupiter.api.Test void made() { } }",
    }
    lab = suite_lab("java: A.java", "runner: junit, tests: [ATest.java, BTest.java]", files)
    graded = lab.grade("return n; } }\nclass B { }", "while (n == 1) { } return n; } }")
    assert graded.unpassed == {"each[1]": "failed", "made": "failed"}
    assert "lacks `B`" in graded["made"].failure.message
    assert not any("secret" in each.check.title for each in graded.outcome.checks)


def test_the_weights_of_gradescopes_java_annotation(suite_lab):
    support.need("javac")
    files = {
        "A.java": "class A { static int one() { return 1; } }",
        "ATest.java": """
            import java.lang.annotation.*;
            import org.junit.*;
            public class ATest {
              @Retention(RetentionPolicy.RUNTIME)
              public @interface GradedTest { double max_score(); }
              @Test @GradedTest(max_score = 3)
              public void one() { Assert.assertEquals(1, A.one()); }
              @Test @GradedTest(max_score = 1) public void runs() { A.one(); }
            }
        """,
    }
    lab = suite_lab("java: A.java", "runner: junit, tests: ATest.java", files)
    assert lab.grade("return 1", "return 2").score.total == 3


@pytest.fixture(scope="module")
def printing(suite_lab):
    support.need("make")
    files = {
        "lab.c": "#include <stdlib.h>\nint twice(int n) { return 2 * n; }\n",
        "check.c": """
            #include <stdio.h>
            int twice(int n);
            int main(void) {
              puts(twice(2) == 4 ? "PASS" : "FAIL");
              printf("%d\\n", twice(3));
              return 0;
            }
        """,
        "Makefile": "test:\n\t$(CC) check.c lab.c -o check\n\t./check\n\trm check\n",
    }
    suite = "runner: asserts, tests: check.c, files: Makefile, build: make test, program: check"
    return suite_lab("c: lab.c", suite, files)


@pytest.mark.parametrize(
    ("body", "status", "total"),
    [
        ("return n + n;", "graded", 12),
        ("return n;", "graded", 0),
        ("return n * n;", "needs-review", None),
        ("exit(0);", "needs-review", None),
    ],
)
def test_a_main_that_only_prints_and_a_recipe_that_runs_it(printing, body, status, total):
    points = printing.grade("return 2 * n;", body).score
    assert (points.status, points.total) == (status, total)


def test_node_says_why_its_tests_could_not_start(suite_lab):
    support.need("node")
    tests = 'import test from "node:test";\nimport { one } from "./lab.mjs";\ntest("one", one);\n'
    files = {"lab.mjs": "export const one = () => 1;\n", "lab.test.mjs": tests}
    lab = suite_lab("javascript: lab.mjs", "runner: node, tests: lab.test.mjs", files)
    assert (
        "`one`, which your code does not export" in lab.grade("one", "two")["one"].failure.message
    )


def test_perl_says_what_it_got(suite_lab):
    support.need("perl")
    tests = 'use Test::More tests => 2; use L;\nis(L::one(), 1, "one");\nis(L::one() + 1, 2);\n'
    files = {"L.pm": "package L; sub one { 1 } 1;", "l.t": tests}
    lab = suite_lab("other: L.pm", "runner: tap, tests: l.t, command: perl -I. l.t", files)
    failures = [each.failure for each in lab.grade("{ 1 }", "{ 5 }").outcome.checks[1:]]
    assert [(each.expected, each.actual) for each in failures] == [("'1'", "'5'"), ("'2'", "'6'")]


def test_doctests_in_a_package(suite_lab):
    files = {"p/__init__.py": "ONE = 1", "p/b.py": '"""\n>>> ONE\n1\n"""\nfrom . import ONE\n'}
    lab = suite_lab("python: p/b.py", "runner: doctest, tests: p/b.py, files: p/__init__.py", files)
    assert lab.grade().score.total == 12


def test_students_junit_tests_in_another_version_and_package(suite_lab):
    support.need("javac")
    files = {
        "A.java": "class A { static int one() { return 1; } }",
        "bugs/zero.java": "class A { static int one() { return 0; } }",
        "ATest.java": "import org.junit.jupiter.api.*;\n"
        "public class ATest { @Test public void t() { assert A.one() == 1; } }",
    }
    lab = suite_lab("java: ATest.java", "runner: junit, subject: A.java, bugs: bugs", files)
    graded = lab.grade("import org.junit.jupiter.api.*", "package hw;\nimport org.junit.*")
    assert graded.score.total == 12
