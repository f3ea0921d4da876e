"""What a student is told when the code does not build, and when the fault is not theirs."""

import os
import shutil

import pytest
import support

from grader.core.errors import KitError
from grader.engine.pipeline import Grader

RUNS = "def test_run(student): student.run()"
CALLS = "def test_call(student): assert student.Shop().total(1) == 1"
SHOP = ["Shop.total(n: int) -> int"]
MACRO_BOMB = "".join(f"#define M{n} M{n - 1} M{n - 1}\n" for n in range(1, 25))


@pytest.mark.parametrize(
    ("language", "code", "line", "words"),
    [
        ("c", "int f(void) {\n  int a = 1\n  return a; }\nint g() { b; }", 3, "`;`"),
        ("c", "int x;\nint totl(int n) { return n; }", 2, "It has `totl`"),
        ("c", "int x;\nint total(char *s) { return 1; }", 2, "`int total(int n)`"),
        ("c", "int x;\nint total(int n) { return “1”; }", 2, "curly quote"),
        ("cpp", "struct Shop {\n  std::vector<int> v; };", 2, "#include <vector>"),
        ("cpp", "struct Shop {\n  int total(int n) { return n; }\n}", 3, "`;`"),
        ("cpp", "struct Shop {\n  int total(int n) { return n; };", 2, "no matching `}`"),
        ("cpp", "class Shop {\n  int total(int n) { return n; } };", 2, "`public:`"),
        ("cpp", "struct Shop {\n  int Total(int n) { return n; } };", 2, "It has `Total`"),
        ("cpp", "\n\nstruct shop { int total(int n) { return n; } };", 1, "It has `shop`"),
        ("cpp", "struct Shop {};\nint total(int n) { return n; }", 2, "inside the class Shop"),
        ("cpp", "struct Shop {\n  void total(int n) {} };", 2, "`int total(int n)`"),
        ("cpp", "struct Shop {\n  int total(int n); };", 2, "`ClassName::`"),
        ("java", "class Shop {\n  int total(int n) { return n } }", 2, "lacks the `;`"),
        ("java", "class Shop {\n  Scanner in; }", 2, "import java.util.Scanner;"),
        ("java", "class Shop {\n  private int total(int n) { return n; } }", 2, "`public`"),
        ("java", "class Shop {\n  int totl(int n) { return n; } }", 2, "It has `totl`"),
        ("java", "public class shop { int total(int n) { return n; } }", 1, "It has `shop`"),
        ("java", "class Shop {\n  int total(String n) { return 1; } }", 2, "int total(int n)`"),
    ],
)
def test_the_first_error_with_its_line_and_a_remedy(make_lab, grade, language, code, line, words):
    failure = grade(make_lab(language, CALLS, SHOP), code)["builds"]
    assert (failure.kind, failure.frames[0].line) == ("build", line)
    assert words in failure.remedy
    shown = repr((failure.message, failure.log, failure.remedy))
    assert "labgrader" not in shown and "/tmp" not in shown


def test_an_error_inside_the_library_goes_on_the_line_that_caused_it(make_lab, grade):
    code = "#include <utility>\nstruct A {};\nint main() { std::pair<A, A> p;\nreturn p < p; }"
    failure = grade(make_lab("cpp", RUNS), code)["builds"]
    assert failure.frames[0].line == 4
    assert "/usr" not in failure.log


@pytest.mark.parametrize(
    ("language", "code"), [("c", "int mian() {}"), ("java", "class Lab { void mian() {} }")]
)
def test_no_main(make_lab, grade, language, code):
    assert "no `main`" in grade(make_lab(language, RUNS), code)["builds"].message


def test_a_staff_file_cannot_be_included(make_lab, grade, tmp_path):
    secret = support.write(tmp_path, {"answers.h": "int main() { return SECRET; }"}) / "answers.h"
    for code in (f'#include "{secret}"', f'asm(".incbin \\"{secret}\\""); int main() {{}}'):
        failure = grade(make_lab("c", RUNS), code)["builds"]
        assert failure.kind == "build" and "SECRET" not in repr(failure)


def test_a_build_is_limited(make_lab, grade):
    lab = make_lab("c", RUNS, limits={"build_memory_mb": 128, "build_seconds": 1})
    bomb = f"#define M0 1,\n{MACRO_BOMB}int a[] = {{M24}}; int main() {{}}"
    assert "so it was stopped" in grade(lab, bomb)["builds"].message


@pytest.mark.parametrize(
    ("language", "flag", "code"),
    [("c", "-std=c1000", "int main() {}"), ("c", "-lnosuch", "int main() {}"),
     ("java", "--nosuch", "class Lab {}")],
)  # fmt: skip
def test_bad_flags_are_the_kits_fault(make_lab, grade, language, flag, code):
    with pytest.raises(KitError, match=f"flags `{flag}`"):
        grade(make_lab(language, RUNS, flags=flag), code)


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("c", "int total(int n);\nint total(int n) { return n; }"),
        ("cpp", "struct Shop { int total(int n) { return n; } };"),
    ],
)
def test_strict_flags_do_not_trip_over_the_harness(make_lab, grade, language, code):
    standard = "-std=c99 -Wmissing-prototypes" if language == "c" else "-std=c++11 -Wold-style-cast"
    flags = f"{standard} -Wall -Wextra -Wshadow -Wconversion -pedantic-errors -Werror -O2"
    lab = make_lab(language, CALLS, SHOP, flags=flags)
    assert grade(lab, code) == {}
    assert (
        "warnings as errors" in grade(lab, code.replace("return", "int x; return"))["builds"].remedy
    )


@pytest.mark.parametrize("language", ["c", "cpp", "java"])
def test_a_missing_compiler_is_our_error(make_lab, shared_grader, monkeypatch, tmp_path, language):
    lab = make_lab(language, RUNS)
    monkeypatch.setenv("PATH", str(tmp_path))
    outcome = shared_grader.grade(lab, {lab.languages[language].file: b"class Lab {};"})
    assert "install" in outcome.error and not outcome.checks


def test_missing_sanitizers_are_our_error(make_lab, monkeypatch, tmp_path):
    lab = make_lab("c", f"@bugs\n{RUNS}")
    script = '#!/bin/sh\ncase "$*" in *-fsanitize*) echo no libasan; exit 1;; esac\n'
    script += f'exec {shutil.which("gcc")} "$@"\n'
    (support.write(tmp_path, {"gcc": script}) / "gcc").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    with Grader(portable=True) as grader:
        assert "AddressSanitizer" in grader.grade(lab, {"lab.c": b"int main() {}"}).error


def test_one_java_program_is_not_seen_from_the_next(make_lab, grade):
    lab, shop = make_lab("java", CALLS, SHOP), "class Shop { int total(int n) { return Aid.N; } }"
    assert grade(lab, f"{shop} class Aid {{ static final int N = 1; }}") == {}
    assert "cannot find symbol: variable Aid" in grade(lab, shop)["builds"].message
