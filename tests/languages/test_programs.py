"""Whole programs: how they are put together, run, and explained when they crash."""

import pytest

from grader.engine.locate import locate
from grader.engine.pipeline import Grader
from grader.languages import language as described
from grader.sandbox.job import Meter
from grader.sandbox.linux import _Guards

DOUBLES = "def test_run(student): assert student.run('21\\n').stdout == '42'"
EACH_CASE = """
@pytest.mark.check(criterion="{criterion}")
@pytest.mark.parametrize("n", range({count}))
def test_case(student, n): student.run(str(n))
"""
C_BUGS = [
    ("int a[3] = {0}; return a[n + 3];", "position 3 of an array of 3"),
    ("int *p = malloc(8); return p[2];", "outside the bounds of an array"),
    ("int *p = malloc(8); free(p); return *p;", "already been released"),
    ("int *p = malloc(8); free(p); free(p);", "same memory twice"),
    ("return 2147483647 + n;", "is too large for the type `int`"),
    ("return 1 / (n - 5);", "divided an integer by zero"),
    ("int *p; return *p;", "pointer that was never set"),
    ('char s[4]; strcpy(s, n ? "too long" : ""); puts(s);', "outside the bounds of an array"),
]
CPP_BUGS = [
    ("vector<int> v(1); v.reserve(9); return v[1];", "outside a vector"),
    ('string s = "a"; return s[n + 1];', "outside a string"),
    ("vector<int> v; return v.back();", "empty container"),
    ("return [](int n) -> int { if (!n) return 1; }(n);", "without returning a value"),
    ('return stoi("K");', "threw std::invalid_argument: stoi"),
]
PLAIN_CRASHES = [
    ("return *(int *)0;", "null pointer"),
    ("return 7 / (n - 1);", "divided an integer by zero"),
    ("assert(n != 2);", "the assertion `n != 2` failed"),
    ("int deep(int n) { return deep(n + 1) + 1; } return deep(0);", "ran out of stack space"),
]


def with_cases(includes, cases):
    """A program whose case n stands on line n + 2."""
    lines = [f"case {n}: {{ {code} }} break;" for n, (code, _) in enumerate(cases)]
    start = 'int main() { int n; scanf("%d", &n); printf("so far"); switch (n) {'
    return {"all.h": includes + start}, "\n".join(['#include "all.h"', *lines, "}}"])


@pytest.mark.parametrize(
    ("language", "criterion", "cases"),
    [("c", "bugs", C_BUGS), ("cpp", "bugs", CPP_BUGS), ("c", "works", PLAIN_CRASHES)],
    ids=["c-sanitized", "cpp-sanitized", "plain"],
)
def test_a_crash_is_explained_on_its_line(make_lab, grade, language, criterion, cases):
    includes = "".join(f"#include <{each}.h>\n" for each in ("assert", "stdio", "stdlib", "string"))
    if language == "cpp":
        includes += "#include <string>\n#include <vector>\nusing namespace std;\n"
    header, main = with_cases(includes, cases)
    lab = make_lab(language, EACH_CASE.format(criterion=criterion, count=len(cases)))
    failures = grade(lab, {f"lab.{language}": main, **header})
    for n, (_, words) in enumerate(cases):
        failure = failures[f"test_case[{n}]"]
        assert words in failure.message
        assert (failure.frames[-1].line, failure.printed) == (n + 2, "so far")
        assert "0x" not in repr(failure).replace("0x…", "") and "/tmp" not in repr(failure)


def test_an_unset_variable_is_zero_but_not_under_the_bugs_criterion(make_lab, grade):
    tests = f"{DOUBLES}\n@bugs\n{DOUBLES.replace('test_run', 'test_bugs')}"
    code = '#include <stdio.h>\nint main() { int sum; printf("%d", sum + 42); }'
    assert list(grade(make_lab("c", tests), code)) == ["test_bugs"]


def test_a_huge_global_array_is_a_matter_of_memory(make_lab, grade):
    failures = grade(make_lab("c", DOUBLES), "int a[50000000]; int main() { return a[1]; }")
    assert failures["test_run"].kind == "memory"


def test_java_exceptions_and_exit_codes(make_lab, grade):
    code = """
        public class Main {
          static int deep(int n) { return deep(n + 1) + 1; }
          public static void main(String[] args) {
            int n = new java.util.Scanner(System.in).nextInt();
            System.out.print("so far ♥");
            if (n == 0) System.out.print(args[0]);
            if (n == 1) deep(0);
            if (n == 2) System.out.print(new long[20 << 20].length);
            System.exit(4);
          }
        }
    """
    tests = EACH_CASE.format(criterion="works", count=3)
    tests += "def test_code(student): assert student.run('3').code == 4"
    lab = make_lab("java", tests, limits={"cpu_seconds": 2})
    index, stack, memory = grade(lab, code).values()
    assert "ArrayIndexOutOfBoundsException" in index.message
    assert (index.frames[0].file, index.frames[0].line, index.printed) == (
        "Lab.java",
        6,
        "so far ♥",
    )
    assert "base case" in stack.remedy and [frame.line for frame in stack.frames] == [2]
    assert memory.kind == "memory"


@pytest.mark.parametrize(
    ("language", "code"),
    [
        (
            "cpp",
            """
            #include <cstdlib>
            #include <iostream>
            int main() {
              std::ios::sync_with_stdio(false); std::cin.tie(0);
              int n; std::cout << "Number? "; std::cin >> n; std::cout << 2 * n; system("pause");
            }""",
        ),
        (
            "java",
            """class Lab { public static void main(String[] args) {
              System.out.print("Number? ");
              System.out.print(2 * new java.util.Scanner(System.in).nextInt()); } }""",
        ),
    ],
    ids=["cpp", "java"],
)
def test_a_prompt_arrives_without_a_flush(make_lab, shared_grader, language, code):
    lab = make_lab(language, DOUBLES)
    work = locate(lab, {lab.languages[language].file: code.encode()}).work
    program = described(language).toolchain.build(work, lab, shared_grader.runner)
    meter = Meter.for_check(lab.settings.limits, 5)
    with program.start([], {}, meter, sanitize=False, dialogue=True) as job:
        assert job.wait(meter, lambda: job.wants_input)
        assert job.stdout == b"Number? "
        job.send(b"21\n")
        job.wait(meter)
        assert (job.stdout, program.explain(job, meter)) == (b"Number? 42", None)
    program.close()


def test_several_c_files_without_the_drafts(make_lab, grade):
    work = {
        "lab.c": '#include <stdio.h>\n#include "Deck.h"\n#include "part.c"\nint far(void);\n'
        'int main() { printf("%d", deal() + part() + far()); } // né',
        "deck.h": "int deal(void);",
        "deck.c": '#include "deck.h"\nint deal(void) { return 30; }',
        "a copy of deck.c": "int deal(void) { return 0; }",
        "part.c": "int part(void) { return 10; }",
        "more/-x.c": "int far(void) { return 2; } /* é */".encode("utf-16"),
        "scratch.c": "int far(void) { return 0; } int main() {}",
        "notes.c": "this is not C",
    }
    assert grade(make_lab("c", DOUBLES), work) == {}


def test_several_java_files_without_the_drafts(make_lab, grade):
    work = {
        "src/Lab.java": "package a; class Lab { static void main(String[] x) { Card.go(); } }",
        "src/Card.java": "package a; class Card { static void go() { System.out.print(42); } }",
        "src/Card (1).java": "package a; class Card { static void go() {} }",
        "src/Scratch.java": "class Scratch { broken",
    }
    assert grade(make_lab("java", DOUBLES), work) == {}


DRIVERS = {
    "c": (
        "driver.c",
        '#include <stdio.h>\nint twice(int);\nint main() { printf("%d", twice(21)); /* SECRET */ }',
        "int twice(int n) { return 2 * n; }\nint main() {}",
    ),
    "cpp": (
        "driver.cpp",
        '#include <cstdio>\n#include "lab.cpp"\nint main() { int SECRET = twice(21);\n'
        'printf("%d", SECRET); }',
        "int twice(int n) { return 2 * n; }\nint main() {}",
    ),
    "java": (
        "Driver.java",
        "class Driver { public static void main(String[] a) { int SECRET = Lab.twice(21);\n"
        'System.out.print(SECRET + new java.io.File(".").list().length); } }',
        "package p; class Lab { static int twice(int n) { return 2 * n; }\n"
        "public static void main(String[] a) {} }",
    ),
}


@pytest.mark.parametrize("language", DRIVERS)
def test_a_staff_driver_is_run_and_kept_out_of_sight(make_lab, grade, language):
    name, driver, code = DRIVERS[language]
    lab = make_lab(language, DOUBLES, files={f"reference/lab/{name}": driver}, driver=name)
    assert grade(lab, code) == {}
    failure = grade(lab, code.replace("twice", "double_it"))["builds"]
    assert "not with the program that tests it" in failure.message
    assert "SECRET" not in repr((failure.log, failure.remedy))


def test_the_students_code_cannot_read_the_driver_while_it_is_built(make_lab, grade):
    name, driver, code = DRIVERS["c"]
    lab = make_lab("c", DOUBLES, files={f"reference/lab/{name}": driver}, driver=name)
    assert "No such file" in grade(lab, f'#include "driver.c"\n{code}')["builds"].message


@pytest.mark.parametrize("way", ["broker", "portable"])
def test_every_language_works_without_landlock(make_lab, grade, way):
    calls = {
        "c": "int f(int n) { int a[2] = {0}; return a[n]; }",
        "cpp": "int f(int n) { int a[2] = {0}; return a[n]; }",
        "java": "class Lab { int f(int n) { return (new int[2])[n]; } }",
    }
    tests = f"{DOUBLES}\ndef test_f(student): assert student.f(1) == 0\n"
    tests += "@bugs\ndef test_bug(student): student.f(2)"
    with Grader(portable=way == "portable") as grader:
        if way == "broker":
            grader.runner._guards = _Guards(0, True, True)
        for language, code in calls.items():
            lab = make_lab(language, tests, ["f(n: int) -> int"], limits={"cpu_seconds": 2})
            failures = grade(lab, f"{described(language).self_test[1]}{code}", grader)
            assert list(failures) == ["test_bug"]
            assert failures["test_bug"].frames[-1].function == "f"
