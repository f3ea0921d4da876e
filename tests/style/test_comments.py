import pytest
import support

from grader.analysis.attempt import has_code, same_code
from grader.languages import language as described


def rules(findings):
    return [each.rule for each in findings]


def commented(language, comment):
    if language == "python":
        return f"# About this file.\n\n\ndef f():\n  # {comment}\n  return 1\n"
    return f"// About this file.\n\nint f() {{\n  // {comment}\n  return 1;\n}}\n"


@pytest.mark.parametrize("language", ["python", "c"])
@pytest.mark.parametrize(
    "comment",
    [
        "Adds up the hand.",
        "helper",
        "計算",
        "点",
        "Считает очки",
        "हाथ का योग",
        "return the best hand",
        "if it's an ace, count 11",
        "Calls worth() for each card",
        "Time: O(n)",
        "aces count as 11; faces as 10;",
        "see https://example.org/rules",
        "TODO: handle a hand with no cards",
        "Returns max(n, 2n)",
        "Calculates f(x)",
        "Returns -1 if not found;",
        "return True if n is even",
        "print result",
        "n is even",
        "O(n)",
        "area = width * height",
        "n! = n * (n-1)!",
        "Skip any comments in the file",
        "Write the header row with each date",
        "Test function",
        "add",
        "BFS",
        "主函数",
        "求2n",
        "\ufffd\ufffdѯ\ufffd",
    ],
)
def test_words_count(judge, language, comment):
    assert judge(language, commented(language, comment), "comments") == []


@pytest.mark.parametrize(
    ("language", "comment"),
    [
        *[("python", each) for each in ["", "-----", "123", "x", "xxxx", "TODO", "noqa: E501"]],
        *[("python", each) for each in ['print("the best hand")', "total = 0  # start", "pass"]],
        *[("python", each) for each in ["for card in hand:", "return total", "import os"]],
        *[("c", each) for each in ['printf("the sum is %d", n);', "int total;", "} else {"]],
        *[("c", each) for each in ["struct card first;", "if (a > b)", "#include <math.h>"]],
        ("cpp", "cout << total << endl;"),
        ("java", "Card best = new Card(rank);"),
    ],
)
def test_dead_code_and_decoration_earn_nothing(judge, language, comment):
    assert rules(judge(language, commented(language, comment), "comments")) == ["functions"]


@pytest.mark.parametrize(
    "change",
    [
        str,
        str.upper,
        lambda text: text.replace("that says what the", "that\n    # says what the"),
        lambda text: text.replace(" that says what the method does.", ""),
    ],
    ids=["untouched", "capitals", "wrapped", "cut short"],
)
def test_the_stubs_comments_earn_nothing(judge, change):
    work = "".join(change(x) if "#" in x else x for x in support.STUB.splitlines(keepends=True))
    assert rules(judge("python", work, "comments", stub=support.STUB)) == ["header", "functions"]


def test_own_words_count_beside_the_stubs(judge):
    work = support.STUB.replace(
        "    return", '    """Return the index of the best hand."""\n    return'
    )
    assert judge("python", "# My game.\n" + work, "comments", stub=support.STUB) == []


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("python", "#!/usr/bin/env python3\n# -*- coding: utf-8 -*-\nx = 1\n", ["header"]),
        ("python", "#!/usr/bin/env python3\n# My game.\nx = 1\n", []),
        ("python", "x = 1\n# My game.\n", ["header"]),
        ("python", 'x = "# My game."\n', ["header"]),
        ("python", "# Adds one.\ndef f():\n  pass\n", ["header"]),
        ("python", "# My game.\n\ndef f():\n  pass\n", ["functions"]),
        ("python", '# My game.\ndef f():\n  """Does nothing."""\n', []),
        ("python", '"""My game."""\n# Does nothing.\n@g\ndef f():\n  pass\n', []),
        ("python", "# My game.\n\ndef f():\n  pass\n# About g.\ndef g():\n  pass\n", ["functions"]),
        ("c", '// My game.\n\nvoid f() { puts("// hello there"); }\n', ["functions"]),
        ("c", "// My game.\n\nvoid f() {}  // does nothing\n", []),
        ("c", "#include <stdio.h>  // for puts\nint x;\n", ["header"]),
        ("c", "#ifndef A_H\n#define A_H\n// My cards.\nstruct a;\n#endif\n", []),
        ("c", "// My game.\n\n/*****/\n/* Adds. */\n/*****/\nvoid f() {}\n", []),
        ("c", "// My game.\n\n////\n/*\n Adds.\n*/\n////\n\nvoid f() {}\n", []),
        ("c", "/*****/\n/* Adds. */\n/*****/\nvoid f() {}\n", ["header"]),
        ("c", "/*****/\n/* My game. */\n/*****/\n\nvoid f() {}\n", ["functions"]),
        ("c", "// My game.\n\n// Adds.\n// int g();\n\n// g();\nvoid f() {}\n", []),
        ("c", "// My game.\n\n// Adds.\n#ifdef A\nvoid f() {}\n#endif\n", []),
        ("c", "// My game.\n\nvoid f();\n// Adds.\n\nint x;\nvoid f() {}\n", []),
        ("c", "// My game.\n\nvoid f();\n// Adds.\nvoid g() {}\nvoid f() {}\n", ["functions"]),
        ("c", "// Function prototypes\nvoid f();\nvoid f() {}\n", ["header", "functions"]),
        ("c", "// Prototipos de funciones\nvoid f();\nvoid f() {}\n", ["header", "functions"]),
        ("c", "// Header files\n#include <math.h>\nint x;\n", ["header"]),
        ("c", "// My game.\n\n// void f();  // adds them up\nvoid f() {}\n", []),
        ("c", "// Adds.\nvoid f();\nvoid f() {}\n", ["header"]),
        ("c", "// My game.\nvoid f();\n// Adds.\nvoid f() {}\n", []),
        ("c", "// My game.\n\n// deal()\nvoid deal() {}\n", ["functions"]),
        ("java", "import a.B;\n/** My game. */\ninterface A {\n  int f();\n}\n", []),
    ],
)
def test_where_a_comment_belongs(judge, language, text, expected):
    assert rules(judge(language, text, "comments")) == expected


def test_a_comment_in_a_header_file_serves_the_definition(judge):
    files = {
        "a.hpp": "// The deck.\nstruct Deck {\n  // Deals a card.\n  int deal();\n};\n",
        "a.cpp": "// The deck.\n\nint Deck::deal() { return 1; }\nint other() { return 2; }\n",
        "empty.cpp": "",
    }
    (finding,) = judge("cpp", files, "comments")
    assert (finding.file, finding.line, finding.affected, finding.out_of) == ("a.cpp", 4, 1, 2)


@pytest.mark.parametrize(
    ("language", "stub", "work", "same"),
    [
        ("python", "def f():\n  return 1\n", '"""Hi."""\ndef f( ):\n\t"Doc"\n\treturn 1 # x', True),
        ("python", "def f():\n  return 1\n", "def f():\n  return 2\n", False),
        ("python", 'x = "# a"\n', 'x = "# b"\n', False),
        ("python", 'x = "a b"\n', 'x = "ab"\n', False),
        (
            "c",
            "#define N 1 // a\nint f() {}",
            "\ufeff#define N 1\r\nint f()/* b */\r\n{\r\n}",
            True,
        ),
        ("java", "class A {}", "class A { int b; }", False),
    ],
)
def test_same_code(language, stub, work, same):
    assert same_code(described(language).syntax, work, stub) is same


def test_has_code():
    assert not has_code(described("python").syntax, '\ufeff# Ada\n"""To do."""\n\n')
    assert not has_code(described("cpp").syntax, "/* int main() {} */\n// later\n")
    assert has_code(described("python").syntax, "def broken(:\n")


FILLER = """asdf|asdf jkl;|qwerty uiop|sdkfjh|ajsdklfj|aaa bbb|blah blah|hahaha|xyz|hi|ok|foo bar
|comment|This is a comment.|comment goes here|my function|test 123|some stuff|hello world|f
|Lorem ipsum dolor sit amet|esto es un comentario
|dies ist ein Kommentar|commentaire|hola|фыва
|это комментарий|йцукен|бла бла|这是一个注释
|啊啊啊|测试|コメントです|あいうえお|ㅁㄴㅇㄹ|ㅋㅋㅋ|주석|تعليق"""
REAL = """Adds up the hand.|Constructor|swap|base case|sum of n|test if ace|is it a tie?|HTML table
|Suma las cartas|Durchschnitt|Zählt die Punkte|spočítá čtvrtletí
|Считает очки|计算手牌的点数|求和
|手札の合計を返す|점수 계산|हाथ का योग|يحسب النقاط|מחשב ניקוד|คำนวณคะแนน
|Tính điểm|Strips comments from a line
|kijkt of de rij vol is|Adds flags"""


@pytest.mark.parametrize("language", ["python", "c"])
def test_filler_earns_nothing_in_any_human_language(judge, language):
    def counts(comment):
        text = commented(language, comment.strip())
        return not judge(language, text, "comments", comments={"ignore_filler": True})

    assert [each for each in FILLER.split("|") if counts(each)] == []
    assert [each for each in REAL.split("|") if not counts(each)] == []


def test_one_remark_pasted_everywhere_is_filler(judge):
    text = "// Works well.\n\n" + "".join(f"// Works well.\nint {f}() {{}}\n" for f in "ab")
    assert len(judge("c", text, "comments", comments={"ignore_filler": True})) == 3


@pytest.mark.parametrize("language", ["c", "cpp"])
@pytest.mark.parametrize(
    "loop",
    [
        "forv(i, score) {",
        "FOR(i, 0, n) {",
        "each(x) {",
        "if (n) rep(i, n) {",
        "rep(i, n) rep(j, n) {",
    ],
)
def test_a_loop_macro_is_no_function(judge, language, loop):
    text = f"// My game.\n\n// Adds up.\nint f() {{\n  {loop}\n    g();\n  }}\n  return 0;\n}}\n"
    assert judge(language, text) == []


@pytest.mark.parametrize("language", ["python", "c"])
def test_space_on_many_blank_lines_is_one_finding(judge, language):
    (finding,) = judge(language, {"main": "f()\n" + "  \nf()\n" * 19}, "guide")
    assert finding.affected == 19
