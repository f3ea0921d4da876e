import re

import pytest
import support

from grader.core.model import Outcome, Source, Submission
from grader.kit.load import open_kit
from grader.kit.scoring import score

SAMPLES = {"python": "tidy.py", "c": "tidy.c", "cpp": "tidy.cpp", "java": "Tidy.java"}


def tidy(language):
    return (support.DATA / "style" / SAMPLES[language]).read_text(encoding="utf-8")


def reindented(text, level):
    return re.sub(r"(?m)^(?:  )+", lambda margin: level * (len(margin[0]) // 2), text)


def by_four(text):
    return re.sub(r"(?m)^ +", lambda margin: margin[0] * 2, text)


@pytest.fixture(scope="module")
def lab():
    return open_kit(support.RUBRIC).lab("thirty-one")


@pytest.mark.parametrize("language", SAMPLES)
@pytest.mark.parametrize(
    "save",
    [
        str,
        str.rstrip,
        lambda t: "\ufeff" + t.replace("\n", "\r\n"),
        lambda t: t.replace("\n", "\r"),
    ],
    ids=["plain", "no last line end", "windows", "old mac"],
)
def test_tidy_code_has_no_findings(judge, language, save):
    assert judge(language, {"main": save(tidy(language))}) == []


@pytest.mark.parametrize("language", SAMPLES)
@pytest.mark.parametrize("change", [by_four, lambda t: reindented(t, "\t")], ids=["four", "tabs"])
def test_another_step_costs_the_indentation_points_and_no_more(judge, lab, language, change):
    text = change(tidy(language))
    outcome = Outcome(findings=tuple(judge(language, text)), sources=(Source("main", text),))
    tallies = score(lab, Submission("ada"), outcome).style_criteria
    assert {each.id: each.earned for each in tallies} == {
        "indentation": 0,
        "comments": 10,
        "guide": 10,
    }


def test_the_rubric_sets_the_step(judge):
    text = "def f():\n    if f:\n        return 1\n"
    assert judge("python", text, "indentation", indentation={"spaces": 4}) == []
    assert judge("python", "def f():\n  return 1\n", "indentation", indentation={"spaces": 4})


def test_a_misplaced_block_is_one_finding(judge):
    text = "def f(x):\n  if x:\n     a = 1\n     if a:\n       b = 2\n     c = 3\n  return x\n"
    (finding,) = judge("python", text, "indentation")
    assert (finding.line, finding.affected, finding.out_of) == (3, 3, 6)
    assert "3 spaces to the right of line 2" in finding.message


@pytest.mark.parametrize(
    ("body", "lines"),
    [
        ("  if (x)\n  x++;\n", [3]),
        ("  if (x)\n    x++;\n    x++;\n", [4]),
        ("   if (x) {\n    x++;\n  }\n", [2]),
        ("  if (x) {\n    x++;\n    }\n", [4]),
        ("  if (x)\n    x++;\n    else\n    x--;\n", [4]),
        ("  switch (x) {\n  case 1:\n  break;\n  }\n", [4]),
        ("  if (x)\n   {\n    x++;\n  }\n", [3]),
        ("  if (x)\n  { x++;\n    x++;\n  }\n", []),
        ("  if (x)\n  { if (x)\n      x++;\n  }\n", []),
        ("  if (x)\n    {\n    x++;\n    }\n", []),
        ("// a note\n        x++; /* one\n two */\n", [3]),
    ],
)
@pytest.mark.parametrize("language", ["c", "cpp", "java"])
def test_only_the_misplaced_line_is_blamed(judge, language, body, lines):
    found = judge(language, f"void f(int x) {{\n{body}}}\n", "indentation")
    assert [each.line for each in found] == lines


def test_a_tab_costs_under_one_rule(judge):
    text = "void f() {\n  a();\n\tif (b) {\n    c();\n  }\n}\n"
    assert [(each.rule, each.line) for each in judge("c", text, "indentation")] == [("tabs", 3)]


def test_where_tabs_are_allowed_each_is_one_level(judge):
    rules = {"indentation": {"tabs": "off"}}
    assert judge("c", "void f() {\n\ta();\n}\n", "indentation", **rules) == []
    assert judge("c", "void f() {\n\t\ta();\n}\n", "indentation", **rules)[0].rule == "depth"


@pytest.mark.parametrize("language", ["c", "cpp"])
@pytest.mark.parametrize(
    "body",
    [
        "#ifdef A\n  if (a) {\n#elif B\n  if (b) {\n#else\n  if (c) {\n#endif\n    g();\n  }\n",
        "#if 0\n  if (a) {\n#else\n  while (b) {\n#endif\n    g();\n  }\n",
        "#ifdef A\n  if (a)\n#else\n  if (b)\n#endif\n    g();\n",
        "  if (a) {\n    g();\n#ifdef A\n  } else {\n    h();\n#endif\n  }\n",
    ],
)
def test_a_conditional_may_hold_part_of_a_statement(judge, language, body):
    assert judge(language, f"void f() {{\n{body}  g();\n}}\n", "indentation") == []
    (finding,) = judge(language, f"void f() {{\n{body}   g();\n}}\n", "indentation")
    assert (finding.line, finding.affected) == (body.count("\n") + 2, 1)


def test_a_macro_may_open_a_block(judge):
    text = "void f() {\n  EACH(i, n)\n    g(i);\n  EACH(i, n) {\n    g(i);\n  }\n}\n"
    assert judge("c", text, "indentation") == []


@pytest.mark.parametrize("language", SAMPLES)
def test_a_syntax_error_alone_costs_no_style(judge, language):
    text = tidy(language)
    slips = r":$|\)$" if language == "python" else r";$|\b \{$|(?<=\)) \{$|^ *\}\n"
    for slip in re.finditer(slips, text, re.MULTILINE):
        broken = text[: slip.start()] + text[slip.end() :]
        assert judge(language, broken) == [], f"line {text.count(chr(10), 0, slip.start()) + 1}"


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("python", "def f(x)\n    y = (x\n    return y\n"),
        ("c", "int f() {\n    int y = 1\n    return y;\n}\n"),
        ("java", "class A {\n    int f() {\n        return 1;\n}\n"),
    ],
)
def test_a_broken_file_is_judged_on_what_can_be_read(judge, language, text):
    (finding,) = judge(language, text, "indentation")
    assert finding.affected == finding.out_of


def test_lines_are_counted_over_all_files(judge):
    files = {"a.c": "void f() {\n   a();\n}\n", "b.h": "void g() {\n  a();\n  b();\n}\n"}
    (finding,) = judge("c", files, "indentation")
    assert (finding.file, finding.affected, finding.out_of) == ("a.c", 1, 3)
