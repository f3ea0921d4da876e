"""Spacing, blank lines and commented-out code in C, C++ and Java."""

import re
import textwrap

import pytest
import support
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.authoring.handout import style_rules
from grader.authoring.new import Addition
from grader.core.model import Outcome, Source, Submission
from grader.kit.schema import LAYOUT_RULES
from grader.kit.scoring import score

ON = dict.fromkeys(LAYOUT_RULES, "on")
TIDY = {"c": "tidy.c", "cpp": "tidy.cpp", "java": "Tidy.java"}


@pytest.fixture
def layout(judge):
    """The layout findings on some lines, which stand in a function from line 2 on."""

    def run(language, lines, **options):
        text = f"void f(int x) {{\n{lines}\n}}\n"
        found = judge(language, {"main": text}, guide=ON, **options)
        return [each for each in found if each.rule in LAYOUT_RULES]

    return run


@pytest.mark.parametrize("language", TIDY)
@pytest.mark.parametrize(
    ("rule", "written", "mended"),
    [
        ("operator_spacing", "x=-1;", "x = -1;"),
        ("operator_spacing", 'int y=g("é=1")<<x;', 'int y = g("é=1") << x;'),
        ("operator_spacing", "x = x>0&&x%2 ? 1:0;", "x = x > 0 && x % 2 ? 1 : 0;"),
        ("operator_spacing", "x = g(x) -1;", "x = g(x) - 1;"),
        ("comma_spacing", "g(x ,1,',');", "g(x, 1, ',');"),
        ("comma_spacing", "x++ ;", "x++;"),
        ("comma_spacing", "for (int i = 0;i < x;i++) g();", "for (int i = 0; i < x; i++) g();"),
        ("keyword_spacing", "if (x) while(x) g();", "if (x) while (x) g();"),
        ("keyword_spacing", "if(x) if(x) if (x) g();", "if(x) if(x) if(x) g();"),
        ("bracket_spacing", "g(h (x), h(x));", "g(h(x), h(x));"),
        ("bracket_spacing", "if ( x) g(x );", "if (x) g(x);"),
        ("brace_spacing", "if (x){g();}else{h();}", "if (x) { g(); } else { h(); }"),
    ],
)
def test_a_slip_is_shown_mended(layout, language, rule, written, mended):
    (finding,) = layout(language, written)
    assert (finding.rule, finding.mended) == (rule, ((2, mended),))
    assert layout(language, mended) == []


@pytest.mark.parametrize(
    ("language", "lines"),
    [
        ("c", "if(x) g(x);\nwhile(x) x--;"),
        ("c", "if (x)\n  {\n    g (x, h (1), k());\n  }"),
        ("c", "if ( x ) { g( x ); }"),
        ("c", "x = a*b + c/2 - -d[i+1];"),
        ("c", "int  a    = 1;\nchar *p, **q;"),
        ("c", "x = a +\n  b\n  - c\n  , d;"),
        ("c", "for (;;) ;\nfor (x = 0 ; x < 1 ; ) {}\nwhile (g()) ;"),
        ("c", "x = (size) -1;\np = (node) &x;\nint a[] = {1, 2,};"),
        ("c", "#define M(a,b) a=b\n#if A>1\n#endif\ng(/* a=b,c */x,// d\n  1);"),
        ("c", "switch (x) {\ncase 1: break;\n}\nstruct { int a:1; } b;"),
        ("cpp", "std::map<int,std::vector<int>> m;\nT<U> t{1};\nauto g = [=](int& a) { h(); };"),
        ("cpp", "Thread fork(void (*g)(T &a), T* b);"),
        ("cpp", "return !(x < 0 || y < 0 || v.has(w * x + y) || x >= h || y >= w);"),
        ("cpp", "try {\n} catch (Error& e) {\n}"),
        ("java", "Map<K,V> m = new HashMap<>() {{ put(1, 2); }};\nfor (int a: b) g(a -> a);"),
        ("java", "class B {\n  B(){};\n}"),
        ("java", "@A(b=1) List<? extends T> c;\nwhile (g()) ;"),
    ],
)
def test_any_common_manner_is_accepted(layout, language, lines):
    assert layout(language, lines) == []


def test_the_stubs_lines_neither_cost_nor_set_the_manner(layout):
    stub = "if (a==1) g();\nif (b) g();\n"
    assert layout("c", stub + "if(x) g();", stub=stub) == []


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("g();\n\n\ng();", []),
        ("g();\n\n \n\ng();", [6]),
        ("/* a\n\n\n\n b */", []),
    ],
)
def test_runs_of_blank_lines(layout, lines, expected):
    assert [each.line for each in layout("c", lines)] == expected


@pytest.mark.parametrize("language", TIDY)
@pytest.mark.parametrize(
    ("comment", "dead_lines"),
    [
        ('// printf("a; // b");', 1),
        ("// int old = x + x;  // the first try\n// return old;", 2),
        ("/* if (x)\n   {\n     g(x,\n       1);\n   } */", 5),
        ("// } else {", 1),
        ("// my first try\n// too slow\n// x++;\n// g(x);\n// x--;", 3),
        ("// Returns -1 if not found;", 0),
        ("// swap values;", 0),
        ("// Calculates f(x);", 0),
        ("// Time: O(n);", 0),
        ("// area = width * height", 0),
        ("// This is the same as\n// x = x + 1;", 0),
        ("// Use it so:\n// a();\n// b();\n// c();", 0),
        ("/**\n * g(1);\n */", 0),
        ("// #define DEBUG", 0),
        ("x++;  // x = x + 1;", 0),
    ],
)
def test_commented_out_code(layout, language, comment, dead_lines):
    assert sum(each.affected for each in layout(language, comment)) == dead_lines


@pytest.mark.parametrize("language", TIDY)
def test_a_syntax_error_alone_is_no_layout_fault(judge, language):
    text = (support.DATA / "style" / TIDY[language]).read_text(encoding="utf-8")
    assert judge(language, text, guide=ON) == []
    for slip in re.finditer(r";$|\)(?= \{$)|^ *\}\n", text, re.MULTILINE):
        broken = text[: slip.start()] + text[slip.end() :]
        assert [each for each in judge(language, broken, guide=ON) if each.rule in ON] == []


@pytest.mark.parametrize("language", TIDY)
@settings(derandomize=True, max_examples=15, deadline=None, database=None)
@given(st.randoms(use_true_random=True))
def test_mending_changes_only_spaces_and_ends_the_fault(judge, language, chance):
    tidy = (support.DATA / "style" / TIDY[language]).read_text(encoding="utf-8")
    text = re.sub(r"(?<=[,=)]) | (?=[={(])", lambda _: chance.choice(["", " "]), tidy)
    for finding in judge(language, {"main": text}, guide=ON):
        if finding.rule not in ("operator_spacing", "comma_spacing", "brace_spacing"):
            continue
        lines = text.split("\n")
        ((number, mended),) = finding.mended
        assert mended.replace(" ", "") == lines[number - 1].replace(" ", "")
        lines[number - 1] = mended
        after = judge(language, {"main": "\n".join(lines)}, guide={finding.rule: "on"})
        assert (finding.rule, number) not in [(each.rule, each.line) for each in after]


def test_only_so_many_comments_are_parsed(layout):
    assert sum(each.affected for each in layout("c", "// g();\n\n" * 2100)) == 2000


def test_a_rubric_that_does_not_name_the_rules_does_not_have_them(judge):
    assert judge("c", "void f(){\n  // g();\n\n\n\n  g(x=1,2);\n}\n", "guide") == []


def test_new_kits_and_labs_have_the_rules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lab = {"languages": {"c": "a.c"}, "points": 1}
    assert len(style_rules(Addition(None, "a", lab).lab)) == 10 + len(LAYOUT_RULES)
    older = "style: {guide: {blank_lines: off}}\nlabs:\n  z: {languages: {c: z.c}, points: 1}\n"
    rubric = support.write(tmp_path, {"rubric.yaml": older}) / "rubric.yaml"
    style = Addition(rubric, "a", lab).lab.settings.style
    assert [rule for rule in LAYOUT_RULES if not style.checks_rule(rule)] == ["blank_lines"]


CARELESS_C = """
    // Marks of a class.

    #include <stdio.h>

    // Finds the best.
    int best(int a[],int n){
      int top=0;
      for(int i=0;i<n;i++){
        if (a[i]>top){
          top=a[i];
        }
      }
      // printf("%d",top);
      return top;
    }




    int grade(int mark,int top){
      if(mark*2>=top){return 1;}
      else{
        return 0;
      }
    }
    int main(){
      int a[]={3,9,4};
      int top=best(a,3);
      printf ("%d",grade(a[0],top));
    }
"""
CARELESS = {
    "c": CARELESS_C,
    "cpp": CARELESS_C.replace("stdio.h", "iostream")
    .replace('printf ("%d",grade(a[0],top))', "std::cout<<grade (a[0],top)")
    .replace('printf("%d",top)', "std::cout<<top"),
    "java": "// Marks of a class.\n\nclass Marks{\n"
    + textwrap.indent(textwrap.dedent(CARELESS_C[CARELESS_C.index("    // Finds") :]), "  ")
    .replace("\n  int ", "\n  static int ")
    .replace("int main()", "void main(String[] args)")
    .replace("printf", "System.out.printf")
    + "}\n",
    "python": """
        # Marks of a class.

        # Finds the best.
        def best(a,n):
          top=0
          for i in range(0,n):
            if (a[i]>top):
              top=a[i]
          # print(top)
          return top




        def grade(mark,top):
          if(mark*2>=top):return 1
          else:
            return 0
        def main():
          a=[3,9,4]
          top=best(a,3)
          print (grade(a[0],top))
        main()
    """,
}


def test_the_same_careless_program_gets_much_the_same_points(judge, thirty_one):
    points = {}
    for language, text in CARELESS.items():
        findings = tuple(judge(language, text, guide=ON))
        outcome = Outcome(findings=findings, sources=(Source("main", text),))
        tallies = score(thirty_one, Submission("ada"), outcome).style_criteria
        points[language] = float(sum(each.earned for each in tallies))
    assert max(points.values()) - min(points.values()) <= 3
    assert 15 < min(points.values()) < 20
