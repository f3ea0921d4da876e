import pycodestyle
import pytest

from grader.core.errors import KitError
from grader.kit.load import parse_rubric

UNTIDY = """\
import os, sys
x=1;y = 2;
import re
def f( a,b = 1 ) :
  l = [a ,b]#note
  if a == None or b == True: return(a)
  def g(c: int=1):
    return not c in l



  try:
    print (type(a) == type(b),  "\\d")
  except:
    h = lambda: a  if  b else a%b
  return max(a,
    b, [1,
           2], \\
             3)
class A:
  ##note
  x  = 1
  def m(self):
    pass
#note
z = "a line that goes on and on and on and on and on, well past the eightieth column"
"""


def codes(findings):
    return [each.code or each.rule for each in findings]


def test_pycodestyle_run_plainly_finds_the_same(judge):
    class Collector(pycodestyle.BaseReport):
        def error(self, line, offset, text, check):
            if super().error(line, offset, text, check):
                plain.add((line, text[:4]))

    plain = set()
    text = UNTIDY + "y = 1 \n \n\n"
    options = pycodestyle.StyleGuide(indent_size=2, max_line_length=80, reporter=Collector).options
    pycodestyle.Checker(lines=text.splitlines(keepends=True), options=options).check_all()
    assert len({code for _, code in plain}) > 30
    for _ in ("first time", "from the cache"):
        found = judge("python", {"main": text}, "guide")
        assert {(each.line, each.code) for each in found} == plain
    assert not any("manual" in each.remedy for each in found)


def test_only_the_rubric_sets_pycodestyle(judge, tmp_path, monkeypatch):
    (tmp_path / "setup.cfg").write_text("[pycodestyle]\nignore = E225\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pycodestyle, "USER_CONFIG", str(tmp_path / "setup.cfg"))
    assert codes(judge("python", "unseen=1\n", "guide")) == ["E225"]


@pytest.mark.parametrize(
    ("guide", "expected"),
    [
        ({}, ["E225", "E231"]),
        ({"ignore": "e225, W391"}, ["E231"]),
        ({"ignore": ["E2"]}, []),
        ({"pycodestyle": False}, []),
        ({"codes": {"E231": "off", "E226": "on"}}, ["E225", "E226"]),
        ({"pycodestyle": {"weight": 0, "cap": 0}, "weight": 0}, ["E225", "E231"]),
        ({"max_columns": 20}, ["E225", "E231", "E501"]),
    ],
)
def test_the_rubric_chooses_the_codes(judge, guide, expected):
    assert codes(judge("python", "total=max(first+1,second)\n", "guide", guide=guide)) == expected


@pytest.mark.parametrize(
    ("language", "text", "before", "after"),
    [
        ("python", "x=y == None  # noqa\n", ["E225", "E711"], []),
        ("python", "x=y == None  # NOQA: E711\n", ["E225", "E711"], ["E225"]),
        ("python", 'x="# noqa"\n', ["E225"], ["E225"]),
        ("python", f'x = """\n{"a " * 50}b\n"""  # noqa\n', ["E501"], []),
        ("c", "int count;  // noqa\n", ["mutable_global"], []),
    ],
)
def test_noqa_works_only_if_allowed(judge, language, text, before, after):
    assert codes(judge(language, text, "guide")) == before
    assert codes(judge(language, text, "guide", allow_noqa=True)) == after


def test_a_no_break_space_may_start_a_comment(judge):
    assert judge("python", "#\xa0My game.\n") == []


def test_checking_goes_on_after_a_syntax_error(judge):
    found = judge("python", "def f(:\n  return 1\nx = 'open\ny=2\n", "guide")
    assert [(each.line, each.code) for each in found if each.code == "E225"] == [(4, "E225")]


def test_a_line_too_long_at_any_indentation_still_counts(judge):
    assert codes(judge("python", f"if x:\n    y = '{'a' * 73}'\n", "guide")) == ["E501"]
    assert codes(judge("python", f"if x:\n    y = '{'a' * 72}'\n", "guide")) == []


def test_many_faults_are_merged_without_losing_their_cost(judge):
    found = judge("python", "x=1\n" * 500, "guide")
    assert len(found) == 10
    assert sum(each.affected for each in found) == found[0].out_of == 500


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("c", f"// {'é' * 77}\n", []),
        ("c", f"// {'é' * 78}\n", ["line_length"]),
        ("c", "void f(); \n", ["trailing_space"]),
        ("c", "void f() {\n  a(); b(); c();\n}\n", ["one_statement"]),
        ("c", 'void f() {\n  for (;;) puts("a; b");;\n};\n', []),
        ("c", "void f() {\nend:\n  goto end;  // goto\n}\n", ["goto"]),
        ("c", "int count;\nint (*hook)(void);\n", ["mutable_global"] * 2),
        ("c", "struct a { int b; } c;\n", ["mutable_global"]),
        ("c", "const int N = 1;\nextern int n;\nint *f(void);\nchar *const P = 0;\n", []),
        ("cpp", "namespace a {\nint count = 0;\n}\n", ["mutable_global"]),
        ("java", "class A {\n  static int a;\n  static final int B = 1;\n}\n", ["mutable_global"]),
        ("java", "class A {\n  int a; int b;\n  enum C { D, E }\n}\n", ["one_statement"]),
    ],
)
def test_the_guide_for_brace_languages(judge, language, text, expected):
    assert codes(judge(language, {"main": text}, "guide")) == expected
    assert judge(language, {"main": text}, "guide", guide=dict.fromkeys(expected, "off")) == []


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("style: {guide: {ignore: [E7311]}}", "`E731`"),
        ("style: {guide: {codes: {E111: on}}}", "leaves alone"),
        ("style: {guide: {goto: 5}}", "`on`, `off`"),
        ("style: {guide: {gotoo: off}}", "Did you mean `goto`"),
        ("structure: {a: {title: A}}", "asks nothing"),
        ("structure: {a: {title: A, forbid_constructs: recursive}}", "Did you mean `recursion`"),
        ("structure: {a: {title: A, type: a, languages: [pyton]}}", "Did you mean `python`"),
        ("structure: {a: {title: A, type: a, function: b}}", "a rule for each"),
        ("structure: {a: {title: A, fields: [a]}}", "no `type` or `function`"),
        ("structure: {a: {title: A, type: a, fields: ['rank=1']}}", "`int rank`"),
    ],
)
def test_mistakes_in_the_rubric_are_explained(setting, words):
    rubric = f"labs:\n  a:\n    points: 1\n    languages: {{c: {{file: a.c}}}}\n    {setting}\n"
    with pytest.raises(KitError, match=r"^rubric\.yaml:5: ") as raised:
        parse_rubric("rubric.yaml", rubric.encode())
    assert words in str(raised.value)
