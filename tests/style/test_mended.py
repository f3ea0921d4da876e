"""A mended line is the student's own, without the fault."""

import ast

import pytest


@pytest.mark.parametrize(
    ("written", "mended"),
    [
        ("x=-1", "x = -1"),
        ("x =-1", "x = -1"),
        ('a["b=c"]+=x==1', 'a["b=c"] += x == 1'),
        ('f(a,"b,c",d)', 'f(a, "b,c", d)'),
        ('print(f"{x}",x)', 'print(f"{x}", x)'),
        ("f( a)", "f(a)"),
        ("f (a)", "f(a)"),
        ("f(a , b)", "f(a, b)"),
        ("f(end = 1)", "f(end=1)"),
        ("x  = 1", "x = 1"),
        ("return(x)", "return (x)"),
        ('x = "#" # note', 'x = "#"  # note'),
        ("x = 1  #note", "x = 1  # note"),
        ("if x[1:]: f()", "if x[1:]:\n    f()"),
        ("f(); g()", "f()\n  g()"),
        ("f();", "f()"),
        ("f()  ", "f()"),
    ],
)
def test_python(judge, written, mended):
    before, after = (f"def g():\n  {line}\n" for line in (written, mended))
    (finding,) = judge("python", before, "guide")
    assert finding.mended == ((2, f"  {mended}"),)
    assert judge("python", after, "guide") == []
    assert ast.dump(ast.parse(before)) == ast.dump(ast.parse(after))


def test_a_split_that_would_change_the_meaning_is_not_offered(judge):
    found = {each.code: each.mended for each in judge("python", "if x: f(); g()\n", "guide")}
    assert found["E702"] == ()


def test_braces(judge):
    found = judge("c", 'int f() {\n      g("é;"); h();\n}\n')
    assert {each.rule: dict(each.mended) for each in found if each.mended} == {
        "depth": {1: "int f() {", 2: '  g("é;"); h();'},
        "one_statement": {2: '      g("é;");\n      h();'},
    }
