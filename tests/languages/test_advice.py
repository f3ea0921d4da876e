"""Advice is true or absent. Each pattern is held to what a real compiler says."""

import re
from types import SimpleNamespace

import pytest
import support

from grader.core.model import Failure
from grader.engine.api.values import text_remedy
from grader.kit.signature import parse_signature
from grader.languages.exit_reasons import unanswered
from grader.languages.java import advice as java
from grader.languages.native import advice as native
from grader.languages.notation import in_language
from grader.sandbox.job import Exit

RUN = "def test_it(student):\n  assert student.run('').stdout == 'x'"
C, JAVA = "int main(void) {\n%s\n}", "class Lab { public static void main(String[] a) {\n%s\n} }"
STREAM = "#include <ostream>\n"
# The language and its flags, a faulty program, and words of the advice: none if it must be absent.
ERRORS = [
    ("c -ansi", C % "for (int i = 0;;) {}", "Declare the variable at the top"),
    ("c -ansi", C % "// note", "no `//`"),
    ("c -ansi -pedantic-errors", C % "main(); int n; return n;", "top of its block"),
    ("c -ansi -pedantic-errors", "int f(int n) { int a[n]; return *a; }", "constant"),
    ("c -Wall -Werror", C % "int n;", "counts warnings"),
    ("c", C % "FILE *f;", "#include <stdio.h>"),
    ("c", "#include <conio.h>", "Windows"),
    ("c", '#include "none.h"', "files that you hand in"),
    ("c", C % "return count;", "`count` is not known"),
    ("c", C % "int n = 1\nreturn n;", "Line 2 lacks the `;`"),
    ("c", C % "If (1)\nreturn 0;", "`If` is not known|^$"),
    ("c", C % "for (int i = 0, i < 2, i++) {}", ""),
    ("c", C % "if (1) {", "`{` in this file"),
    ("c", C % "}\nreturn 0;", "`}` in this file"),
    ("c", C % "return (1;", r"`\(` on this line"),
    ("c", C % "return “a”;", "curly"),
    ("c", C % "return @;", ""),
    ("c", C % 'return "a;', "quote on this line"),
    ("c", C % "f(1.0);" + "double f(double x) { return x; }", "before it is declared"),
    ("c", "int f(int);\nint f(char *s) { return 0; }", "other types"),
    ("c", C % "int n; int n;", "twice"),
    ("c", C % "int n; if (n % 2 = 0) {}", "write `==`"),
    ("c", C % "int *p = &1;", ""),
    ("c", "#include <stdio.h>\n" + C % 'int n; scanf("%d" &n);', "`,` is missing"),
    ("c", "int f(int);\n" + C % "f();", "one argument for each"),
    ("c", C % "struct { int a; } s; s.b;", "before the dot"),
    ("c", C % 'print("a");', "Check its spelling"),
    ("cpp", STREAM + "struct S {} s;\nvoid f(std::ostream &o) { o << s; }", "types .* do not fit"),
    ("cpp", "#include <utility>\n#include <algorithm>\nint n = std::min(1, 2.0);", "don't fit"),
    ("cpp", STREAM + "std::ostringstream s;", "<sstream>"),
    ("cpp", STREAM + "std::ifstream s;", "<fstream>"),
    ("cpp", STREAM + "void f() { endl; }", "std::endl"),
    ("cpp", "vector<int> v;", "<vector>"),
    ("cpp", C % "set = 1;", "`set` is not known"),
    ("cpp", C % "count++;", "`count` is not known"),
    ("cpp", "template <class T> void g(T);\nstruct V { int begin(); } v;\n"
     + C % "sort(v.begin());", "<algorithm>"),
    ("cpp", "struct S {}\nint n;", "after its closing brace"),
    ("cpp", "void main() {}", "int main"),
    ("cpp", "class S { int a; } s;\nint n = s.a;", "public:"),
    ("cpp", C % "char c = 0; c == \"A\";", "one character"),
    ("java", JAVA % "Scanner s;", "import java.util.Scanner"),
    ("java", JAVA % "string s;", "`String`"),
    ("java", JAVA % "a.length();", "An array has"),
    ("java", JAVA % "size++;", "spelling of `size`"),
    ("java", JAVA % "system.out.println();", "`System`"),
    ("java", JAVA % "Sytem.out.println();", "`Sytem` is not known"),
    ("java", "import org.x.Y;", "can be imported"),
    ("java", JAVA % "int n = 1\nn++;", "Line 2 lacks the `;`"),
    ("java", JAVA % "if (true) {", "`{` in this file"),
    ("java", "class Lab { int f() {} }", "every path"),
    ("java", JAVA % "int n; n++;", "where you declare"),
    ("java", JAVA % "int n = 1.5;", "wider type"),
    ("java", JAVA % "return 1;", "`void`"),
    ("java", "class Lab { int f() { return; } }", "must give a value"),
    ("java", JAVA % "main();", "their number"),
    ("java", JAVA % 'int n = "";', "do not fit"),
    ("java", JAVA % "toString();", "on an object"),
    ("java", JAVA % "int a;", "twice"),
    ("java", JAVA % "return; int n;", "Nothing straight after"),
    ("java", JAVA % "System.in.read();", "throws"),
    ("java", JAVA % 'String s = "a;', "no partner"),
    ("java", JAVA % "String s = 'abc';", "one character"),
    ("java", JAVA % "String s = “a”;", "curly"),
    ("java", JAVA % "# note", ""),
    ("python", "if 1:\nx = 1", "needs an indented"),
    ("python", "if x = 1: pass", ""),
    ("python", "print((1)", "Pair up"),
    ("python", "x = 0\ndef f(): x += 1\nf()", "local variable"),
    ("python", "set().remove(1)", "with `in`"),
    ("python", "[].pop()", "nothing left"),
    ("python", "x = 1\nx[0] = 1", "types of the values"),
    ("python", "open('notes.txt')", "handed in"),
    ("python", "raise ValueError('mine')", ""),
    ("c", "#include <stdio.h>\n" + C % 'int n = 0; sscanf("1", "%d", n);', "`&n`"),
]  # fmt: skip


@pytest.mark.parametrize("way, code, words", ERRORS, ids=range(len(ERRORS)))
def test_advice_on_a_real_error(make_lab, grade, way, code, words):
    language, *flags = way.split()
    (failure,) = grade(make_lab(language, RUN, flags=flags), code).values()
    assert failure.kind != "wrong"
    assert re.search(words or "^$", failure.remedy), failure


@pytest.mark.parametrize("remedies, languages", [(native.REMEDIES, "c"), (java.REMEDIES, "j")])
def test_every_compiler_pattern_has_its_real_error_above(remedies, languages):
    words = [each for way, _, each in ERRORS if way[0] == languages and each]
    fixed = [row[-1] for row in remedies if "\\1" not in row[-1]]
    assert [text for text in fixed if not any(re.search(each, text) for each in words)] == []


@pytest.mark.parametrize(
    "expected, actual, words",
    [
        ("a, b\n", "a,b\n", "`a,·b` is expected, and yours has `a,b`"),
        ("Yes", "YES", "Capital letters"),
        ("Area 0.50", "Area 0.500000", "`0.50`, not `0.500000`"),
        ("It is 5.", "It is 5", "not the punctuation"),
        ("a", "a\0", "can't be seen"),
        ("0.0", "-0.0", "keeps its sign"),
        ("Sum 5", "Total 5", "not the text"),
        ("2.5", "2", ""),
        ("-5", "5", ""),
    ],
)
def test_a_difference_of_form_is_named(expected, actual, words):
    remedy = text_remedy(expected, actual)
    assert words in remedy
    assert bool(remedy) == bool(words)


def test_the_report_shows_what_differed_and_on_which_input(tmp_path):
    said = "Invited: A, B, C, D, E, F, G{} and H are coming to the party"
    asks = "[input('Please enter the next name: ') for _ in range(8)]\n"
    files = {
        "rubric.yaml": "labs: {lab: {points: 10, languages: {python: a.py}}}",
        "reference/lab/io/ex04_1.in": "A\nB\nC\nD\nE\nF\nG\nH\n",
        "reference/lab/io/ex04_1.out": said.format(","),
        "reference/lab/io/cases.yaml": "compare: contains",
        "class/comma/a.py": f"{asks}print({said.format('')!r})\nprint('Bye' * 200)",
        "class/space/a.py": f"print({said.format(' ,')!r})",
    }
    support.grader("grade", "class", "--jobs", "1", cwd=support.write(tmp_path, files))
    comma, space = (
        (tmp_path / f"grades/lab/reports/{name}.html").read_text() for name in ("comma", "space")
    )
    assert "F, G<mark>,</mark> and H" in comma
    assert re.search(r"Start here</span> With <code>A ↵ B.*G and H.*G, and H.* is expected", comma)
    assert "G<mark>·</mark>," in space
    assert "Only the spacing differs" in space


def test_a_difference_that_is_forgiven_does_not_hide_the_one_that_counts(make_lab, grade):
    case = '- {input: "", output: "' + "1.0\\n" * 20 + 'end", tolerance: 0.1}'
    lab = make_lab("python", "", files={"reference/lab/cases.yaml": case})
    (failure,) = grade(lab, "print('1.01\\n' * 20 + 'End')").values()
    assert (failure.expected.split("\n")[1:], failure.actual.split("\n")[1:]) == (["end"], ["End"])


@pytest.mark.parametrize(
    "language, call",
    [
        ("java", 'new A().f(new String[] {"it\'s", "[b]"}, true, new int[][] {{1}, {}})'),
        ("cpp", 'A().f({"it\'s", "[b]"}, true, {{1}, {}})'),
        ("c", 'f((char *[]){"it\'s", "[b]"}, 2, true, (int[][]){{1}, {}}, 2)'),
    ],
)
def test_a_call_is_shown_in_the_students_language(language, call):
    declared = parse_signature("A.f(a: list[str], b: bool, c: list[list[int]]) -> list[bool]")
    given = f"A().f{(['it' + chr(39) + 's', '[b]'], True, [[1], []])}"
    shown = in_language(Failure("wrong", "", given, expected="[True]"), language, [declared])
    assert (shown.call, shown.expected) == (call, "{true}")


@pytest.mark.parametrize(
    "code, words", [(0xC0000005, "not its own"), (0xC00000FD, "stack"), (0xC0000094, "by zero")]
)
def test_a_windows_crash_is_a_crash(code, words):
    job = SimpleNamespace(exit=Exit(code), stderr=b"", stdout=b"", text=bytes.decode)
    failure = unanswered(job, None)
    assert (words in failure.message, "exit" in failure.remedy) == (True, False)


def test_an_exception_is_asked_for_by_the_languages_own_name():
    wanted = Failure(
        "wrong", "Your code should raise ValueError here.", "f()", expected="raises ValueError"
    )
    shown = in_language(wanted, "java", [parse_signature("f() -> int")])
    assert shown.message == "Your code should throw IllegalArgumentException here."
    assert shown.expected == "throws IllegalArgumentException"


def test_fflush_on_stdin_is_named_unless_it_is_only_a_comment(outcome_of):
    code = "#include <stdio.h>\n" + C % "getchar();\nfflush(stdin);\nputchar(getchar());"
    outcome = outcome_of({"lab.c": code}, "- {input: [7, A], output: A}")
    assert "Line 4 of lab.c has `fflush(stdin)`" in outcome.notes[0]
    assert "fflush(stdin)" in outcome.checks[1].failure.remedy
    assert not outcome_of({"lab.c": code.replace("fflush", "// fflush")}).notes
